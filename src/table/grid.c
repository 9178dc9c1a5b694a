#include "table/grid.h"

#include <string.h>

#include "base/compiler.h"

enum {
    DIGIT_BITS = 11,
    DIGIT_VALUES = 1 << DIGIT_BITS,
};

/* Maps hold a code in place of a pointer. 0, which no listed cell has, means no memory. */
static void *list_cell(struct grid *grid, struct weft_cell cell)
{
    const size_t code = FIRST_LISTED_CODE + grid->dictionary.count;
    const bool fits = code < NULL_CODE && VECTOR_PUSH(&grid->dictionary, cell);
    return (void *)(uintptr_t)(fits ? code : 0); /* NOLINT(performance-no-int-to-ptr) */
}

static void *list_text(struct grid *grid, const char *text)
{
    struct interned *entry = weft_intern(&grid->texts, text, strlen(text));
    if (entry && !entry->value) {
        entry->value = list_cell(grid, weft_cell_text(entry->bytes));
    }
    return entry ? entry->value : NULL;
}

static void *list_number(struct grid *grid, struct weft_cell cell)
{
    const struct weft_cell number = weft_cell_narrow(weft_cell_widen(cell));
    struct map *map =
        number.kind == WEFT_CELL_SIGNED ? &grid->signed_numbers : &grid->unsigned_numbers;
    void *code = weft_map_get(map, (uint64_t)number.integer);
    if (code) {
        return code;
    }
    code = list_cell(grid, number);
    return code && weft_map_put(map, (uint64_t)number.integer, code) ? code : NULL;
}

/* `*code` starts as that of the cell above, which is often the same. */
static bool encode(struct grid *grid, const struct weft_cell *cell, uint32_t *code)
{
    const struct weft_cell above = weft_grid_decode(grid, *code);
    if (weft_cell_is_number(*cell)) {
        if ((uint64_t)cell->integer < FIRST_LISTED_CODE) {
            *code = (uint32_t)cell->integer;
        } else if (cell->kind != above.kind || cell->integer != above.integer) {
            *code = (uint32_t)(uintptr_t)list_number(grid, *cell);
            return *code != 0;
        }
    } else if (cell->kind != WEFT_CELL_TEXT || !cell->text) {
        *code = NULL_CODE;
    } else if (!above.text || strcmp(cell->text, above.text) != 0) {
        *code = (uint32_t)(uintptr_t)list_text(grid, cell->text);
        return *code != 0;
    }
    return true;
}

const uint32_t *weft_grid_draft(struct grid *grid, const struct weft_cell *cells)
{
    const size_t start = grid->row_count * grid->width;
    if (grid->row_count >= INT32_MAX || !VECTOR_RESERVE(&grid->codes, start + grid->width + 1)) {
        return NULL;
    }
    uint32_t *codes = &grid->codes.items[start];
    for (size_t i = 0; i < grid->width; i++) {
        codes[i] = start > 0 ? grid->codes.items[start - grid->width + i] : NULL_CODE;
        if (!encode(grid, &cells[i], &codes[i])) {
            return NULL;
        }
    }
    return codes;
}

/* A radix sort, a column at a time, of places: numbers that are in the order of their cells. */
struct sorter {
    const struct grid *grid;
    uint32_t *listed_places; /* by index in the dictionary */
    uint32_t negative_count; /* of the dictionary's numbers, which come before the small ones */
    uint64_t *items;         /* a place, then a row */
    uint64_t *spare_items;
};

static int compare_listed(const void *left, const void *right, void *dictionary)
{
    const struct weft_cell *cells = dictionary;
    return weft_cell_compare(cells[*(const uint32_t *)left], cells[*(const uint32_t *)right]);
}

static bool place_listed_cells(struct sorter *sorter)
{
    struct weft_cell *cells = sorter->grid->dictionary.items;
    const uint32_t count = (uint32_t)sorter->grid->dictionary.count;
    uint32_t *ranked = calloc((size_t)count + 1, sizeof *ranked);
    if (!ranked) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        ranked[i] = i;
        sorter->negative_count += cells[i].kind == WEFT_CELL_SIGNED && cells[i].integer < 0;
    }
    qsort_r(ranked, count, sizeof *ranked, compare_listed, cells);
    for (uint32_t rank = 0; rank < count; rank++) {
        sorter->listed_places[ranked[rank]] =
            rank < sorter->negative_count ? rank : FIRST_LISTED_CODE + rank;
    }
    free(ranked);
    return true;
}

static uint32_t place_of(const struct sorter *sorter, uint32_t code, bool descending)
{
    if (code == NULL_CODE) {
        return NULL_CODE;
    }
    const uint32_t place = code < FIRST_LISTED_CODE
                               ? sorter->negative_count + code
                               : sorter->listed_places[code - FIRST_LISTED_CODE];
    return descending ? NULL_CODE - 1 - place : place;
}

static void sort_by_digit(struct sorter *sorter, unsigned shift)
{
    const size_t count = sorter->grid->row_count;
    uint64_t *items = sorter->items;
    uint32_t starts[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[(items[i] >> shift) % DIGIT_VALUES + 1]++;
    }
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++) {
        starts[digit] += starts[digit - 1];
    }
    for (size_t i = 0; i < count; i++) {
        sorter->spare_items[starts[(items[i] >> shift) % DIGIT_VALUES]++] = items[i];
    }
    sorter->items = sorter->spare_items;
    sorter->spare_items = items;
}

static void sort_by_column(struct sorter *sorter, struct sort_key key, uint32_t *rows)
{
    const size_t count = sorter->grid->row_count;
    uint64_t varying_bits = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t code = weft_grid_row(sorter->grid, rows[i])[key.column];
        sorter->items[i] = (uint64_t)place_of(sorter, code, key.descending) << 32 | rows[i];
        varying_bits |= sorter->items[i] ^ sorter->items[0];
    }
    for (unsigned shift = 32; shift < 64; shift += DIGIT_BITS) {
        if ((varying_bits >> shift) % DIGIT_VALUES != 0) {
            sort_by_digit(sorter, shift);
        }
    }
    for (size_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)sorter->items[i];
    }
}

bool weft_grid_sort(const struct grid *grid, const struct sort_key *keys, size_t key_count,
                    uint32_t *rows)
{
    struct sorter sorter = {
        .grid = grid,
        .listed_places = calloc(grid->dictionary.count + 1, sizeof(uint32_t)),
        .items = calloc(grid->row_count + 1, sizeof(uint64_t)),
        .spare_items = calloc(grid->row_count + 1, sizeof(uint64_t)),
    };
    const bool fits =
        sorter.listed_places && sorter.items && sorter.spare_items && place_listed_cells(&sorter);
    for (size_t i = key_count; fits && i > 0; i--) {
        sort_by_column(&sorter, keys[i - 1], rows);
    }
    free(sorter.listed_places);
    free(sorter.items);
    free(sorter.spare_items);
    return fits;
}

void weft_grid_release(struct grid *grid)
{
    VECTOR_RELEASE(&grid->codes);
    VECTOR_RELEASE(&grid->dictionary);
    weft_intern_release(&grid->texts);
    weft_map_release(&grid->signed_numbers);
    weft_map_release(&grid->unsigned_numbers);
    grid->row_count = 0;
}
