/* Rows of cells, four bytes to a cell: the body of a table, and the keys of a tally. */
#ifndef WEFT_TABLE_GRID_H
#define WEFT_TABLE_GRID_H

#include "base/intern.h"
#include "table/cell.h"

/* Equal cells have equal codes. A small number is its own; the rest are in a dictionary. */
#define FIRST_LISTED_CODE (UINT32_C(1) << 31)
#define NULL_CODE UINT32_MAX

/* Zero but for `width` is empty. */
struct grid {
    size_t width;
    size_t row_count;
    VECTOR(uint32_t) codes;
    VECTOR(struct weft_cell) dictionary;
    /* These lead to codes. */
    struct intern_set texts;
    struct map signed_numbers;
    struct map unsigned_numbers;
};

/* Puts the codes of `cells` after the last row, and lends them. To keep them as a row, add one to
 * `row_count`. NULL when memory runs out. */
const uint32_t *weft_grid_draft(struct grid *grid, const struct weft_cell *cells);

static inline const uint32_t *weft_grid_row(const struct grid *grid, size_t row)
{
    return &grid->codes.items[row * grid->width];
}

static inline struct weft_cell weft_grid_decode(const struct grid *grid, uint32_t code)
{
    if (code < FIRST_LISTED_CODE) {
        return (struct weft_cell){WEFT_CELL_SIGNED, code, NULL};
    }
    return code == NULL_CODE ? (struct weft_cell){0}
                             : grid->dictionary.items[code - FIRST_LISTED_CODE];
}

static inline struct weft_cell weft_grid_cell(const struct grid *grid, size_t row, size_t column)
{
    return weft_grid_decode(grid, weft_grid_row(grid, row)[column]);
}

struct sort_key {
    size_t column;
    bool descending; /* nulls still come last */
};

/* Sorts `rows`, which lists every row's number, as weft_cell_compare would. Ties keep their order.
 * False when memory runs out. */
bool weft_grid_sort(const struct grid *grid, const struct sort_key *keys, size_t key_count,
                    uint32_t *rows);

void weft_grid_release(struct grid *grid);

#endif
