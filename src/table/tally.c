/* Filling a tally. */
#include "table/tally.h"

#include <string.h>

#include "base/error.h"

static enum weft_status check_columns(const struct weft_tally_column *columns, size_t count,
                                      struct weft_error **error)
{
    if (count == 0 || count > LIMIT_TALLY_COLUMNS) {
        return weft_fail(error, WEFT_ERROR_USAGE, "a tally has 1 to %d columns, not %zu",
                         LIMIT_TALLY_COLUMNS, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (columns[i].aggregate > WEFT_AGGREGATE_HISTOGRAM) {
            return weft_fail(error, WEFT_ERROR_USAGE, "column '%s' has an unknown aggregate",
                             columns[i].name);
        }
        if (i > 0 && columns[i].aggregate == WEFT_AGGREGATE_KEY &&
            columns[i - 1].aggregate != WEFT_AGGREGATE_KEY) {
            return weft_fail(error, WEFT_ERROR_USAGE, "key '%s' must come before '%s'",
                             columns[i].name, columns[i - 1].name);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_tally_create(const struct weft_tally_column *columns, size_t column_count,
                                   size_t keep, struct weft_tally **tally,
                                   struct weft_error **error)
{
    TRY(check_columns(columns, column_count, error));
    struct weft_tally *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->column_count = column_count;
    made->keep = keep;
    for (size_t i = 0; i < column_count; i++) {
        made->key_count += columns[i].aggregate == WEFT_AGGREGATE_KEY;
        made->columns[i] = columns[i];
        made->columns[i].name = weft_arena_text(&made->arena, columns[i].name);
        if (!made->columns[i].name) {
            weft_tally_destroy(made);
            return weft_fail_memory(error);
        }
    }
    made->keys.width = made->key_count;
    *tally = made;
    return WEFT_OK;
}

static void release_rows(struct weft_tally *tally)
{
    for (size_t i = tally->key_count; i < tally->column_count; i++) {
        const bool has_histograms = tally->columns[i].aggregate == WEFT_AGGREGATE_HISTOGRAM;
        for (size_t row = 0; has_histograms && row < tally->figures[i].count; row++) {
            weft_histogram_destroy(tally->figures[i].items[row].histogram);
        }
        VECTOR_RELEASE(&tally->figures[i]);
    }
    weft_grid_release(&tally->keys);
    free(tally->index.slots);
    weft_intern_release(&tally->latest_texts);
}

/* What the tally held is now another's, or released. */
static void forget_rows(struct weft_tally *tally)
{
    tally->keys = (struct grid){.width = tally->key_count};
    tally->index = (struct row_index){0};
    memset(tally->figures, 0, sizeof tally->figures);
    tally->latest_texts = (struct intern_set){0};
}

void weft_tally_clear(struct weft_tally *tally)
{
    release_rows(tally);
    forget_rows(tally);
}

void weft_tally_destroy(struct weft_tally *tally)
{
    if (tally) {
        release_rows(tally);
        weft_arena_release(&tally->arena);
        free(tally);
    }
}

/* Makes the row if it is new. False when memory runs out. */
static bool find_row(struct weft_tally *tally, const struct weft_cell *keys, size_t *number)
{
    struct grid *grid = &tally->keys;
    const uint32_t *codes = weft_grid_draft(grid, keys);
    if (!codes || !weft_row_index_reserve(&tally->index, grid->row_count + 1)) {
        return false;
    }
    const size_t length = grid->width * sizeof *codes;
    const uint32_t hash = (uint32_t)weft_hash_bytes(codes, length);
    struct row_slot *slot = weft_row_index_seek(&tally->index, hash, hash);
    while (slot->row_end && memcmp(weft_grid_row(grid, slot->row_end - 1), codes, length) != 0) {
        slot = weft_row_index_seek_on(&tally->index, slot);
    }
    if (!slot->row_end) {
        *slot = (struct row_slot){hash, (uint32_t)++grid->row_count};
    }
    *number = slot->row_end - 1;
    return true;
}

/* NULL when memory runs out. */
static struct figure *figure_at(struct weft_tally *tally, size_t number, size_t column)
{
    while (tally->figures[column].count <= number) {
        if (!VECTOR_PUSH(&tally->figures[column], (struct figure){0})) {
            return NULL;
        }
    }
    return &tally->figures[column].items[number];
}

/* Equal times are settled by the text, so that the order of adding does not matter. */
static bool keep_latest(struct weft_tally *tally, struct figure *kept, const struct figure *added)
{
    const int sign = kept->known ? weft_wide_compare(added->value, kept->value) : 1;
    if (sign < 0 || (sign == 0 && strcmp(added->text, kept->text) <= 0)) {
        return true;
    }
    const struct interned *text =
        weft_intern(&tally->latest_texts, added->text, strlen(added->text));
    if (text) {
        *kept = (struct figure){.value = added->value, .text = text->bytes, .known = true};
    }
    return text;
}

/* An added figure without a histogram is a single value. */
static bool spread(struct figure *kept, const struct figure *added)
{
    if (!kept->histogram) {
        kept->histogram = weft_histogram_create();
        kept->known = kept->histogram;
    }
    return kept->histogram &&
           (added->histogram ? weft_histogram_merge(kept->histogram, added->histogram)
                             : weft_histogram_add(kept->histogram, added->value.low));
}

static bool combine(struct weft_tally *tally, uint32_t aggregate, struct figure *kept,
                    const struct figure *added)
{
    if (aggregate == WEFT_AGGREGATE_LATEST) {
        return keep_latest(tally, kept, added);
    }
    if (aggregate == WEFT_AGGREGATE_HISTOGRAM) {
        return spread(kept, added);
    }
    const int sign = weft_wide_compare(added->value, kept->value);
    if (aggregate == WEFT_AGGREGATE_SUM) {
        kept->value = weft_wide_add(kept->value, added->value);
    } else if (!kept->known || (aggregate == WEFT_AGGREGATE_LEAST ? sign < 0 : sign > 0)) {
        kept->value = added->value;
    }
    kept->known = true;
    return true;
}

static bool combine_row(struct weft_tally *tally, const struct loose_row *row)
{
    size_t number = 0;
    bool stored = find_row(tally, row->keys, &number);
    for (size_t i = tally->key_count; stored && i < tally->column_count; i++) {
        if (row->figures[i].known) {
            struct figure *kept = figure_at(tally, number, i);
            stored = kept && combine(tally, tally->columns[i].aggregate, kept, &row->figures[i]);
        }
    }
    return stored;
}

/* A dropped row has `keep` greater ones above it for good, so dropping early changes nothing. */
static bool prune(struct weft_tally *tally)
{
    uint32_t *sorted = weft_tally_sorted_rows(tally);
    if (!sorted) {
        return false;
    }
    struct weft_tally crowded = *tally;
    forget_rows(tally);
    bool stored = true;
    for (size_t i = 0; stored && i < tally->keep; i++) {
        struct loose_row row;
        weft_tally_loosen(&crowded, sorted[i], &row);
        stored = combine_row(tally, &row);
    }
    release_rows(&crowded);
    free(sorted);
    return stored;
}

enum weft_status weft_tally_absorb(struct weft_tally *tally, const struct loose_row *row,
                                   struct weft_error **error)
{
    enum {
        FEWEST_TO_PRUNE = 256
    };
    const size_t count = tally->keys.row_count;
    const bool crowded = tally->keep > 0 && count >= FEWEST_TO_PRUNE && count / 2 >= tally->keep;
    return (!crowded || prune(tally)) && combine_row(tally, row) ? WEFT_OK
                                                                 : weft_fail_memory(error);
}

static enum weft_status figure_of(const struct weft_tally_column *column, struct weft_cell cell,
                                  struct figure *figure, struct weft_error **error)
{
    *figure = (struct figure){weft_cell_widen(cell), {cell.text}, cell.kind != WEFT_CELL_NULL};
    if (!figure->known) {
        return WEFT_OK;
    }
    if (column->aggregate == WEFT_AGGREGATE_LATEST) {
        return cell.kind == WEFT_CELL_TEXT && cell.text
                   ? WEFT_OK
                   : weft_fail(error, WEFT_ERROR_USAGE, "column '%s' takes text", column->name);
    }
    figure->histogram = NULL;
    if (!weft_cell_is_number(cell)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "column '%s' takes numbers", column->name);
    }
    if (column->aggregate == WEFT_AGGREGATE_HISTOGRAM && figure->value.high != 0) {
        return weft_fail(error, WEFT_ERROR_USAGE, "column '%s' takes no negative number",
                         column->name);
    }
    return WEFT_OK;
}

enum weft_status weft_tally_add(struct weft_tally *tally, const struct weft_cell *cells,
                                const struct weft_histogram *const *histograms,
                                struct weft_error **error)
{
    struct loose_row row;
    memcpy(row.keys, cells, tally->key_count * sizeof *cells);
    for (size_t i = tally->key_count; i < tally->column_count; i++) {
        if (histograms && histograms[i] &&
            tally->columns[i].aggregate == WEFT_AGGREGATE_HISTOGRAM) {
            row.figures[i] = (struct figure){.histogram = (struct weft_histogram *)histograms[i],
                                             .known = histograms[i]->count > 0};
        } else {
            TRY(figure_of(&tally->columns[i], cells[i], &row.figures[i], error));
        }
    }
    return weft_tally_absorb(tally, &row, error);
}

bool weft_tally_has_shape(const struct weft_tally *tally, const struct weft_tally_column *columns,
                          size_t column_count, size_t keep)
{
    bool same = tally->column_count == column_count && tally->keep == keep;
    for (size_t i = 0; same && i < column_count; i++) {
        same = strcmp(tally->columns[i].name, columns[i].name) == 0 &&
               tally->columns[i].aggregate == columns[i].aggregate;
    }
    return same;
}

bool weft_tally_widen(struct weft_tally *tally, const struct weft_tally_column *columns,
                      size_t column_count)
{
    bool fits = tally->column_count < column_count && column_count <= LIMIT_TALLY_COLUMNS &&
                weft_tally_has_shape(tally, columns, tally->column_count, tally->keep);
    for (size_t i = tally->column_count; fits && i < column_count; i++) {
        fits = columns[i].aggregate == WEFT_AGGREGATE_SUM;
    }
    for (size_t i = tally->column_count; fits && i < column_count; i++) {
        tally->columns[i] = columns[i];
        tally->columns[i].name = weft_arena_text(&tally->arena, columns[i].name);
        if (!tally->columns[i].name) {
            return false;
        }
        tally->column_count++;
    }
    return true;
}

enum weft_status weft_tally_merge(struct weft_tally *tally, const struct weft_tally *other,
                                  struct weft_error **error)
{
    if (tally == other ||
        !weft_tally_has_shape(tally, other->columns, other->column_count, other->keep)) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "a tally merges only with another of the same columns");
    }
    for (size_t i = 0; i < other->keys.row_count; i++) {
        struct loose_row row;
        weft_tally_loosen(other, i, &row);
        TRY(weft_tally_absorb(tally, &row, error));
    }
    return WEFT_OK;
}
