#ifndef WEFT_TABLE_TALLY_H
#define WEFT_TABLE_TALLY_H

#include "table/grid.h"
#include "table/histogram.h"
#include "table/row_index.h"

enum {
    LIMIT_TALLY_COLUMNS = 64
};

/* One aggregate of one row. */
struct figure {
    struct wide value; /* the sum, the extreme, or the time of the latest text */
    union {
        const char *text;
        struct weft_histogram *histogram;
    };
    bool known;
};

struct weft_tally {
    struct arena arena;
    struct weft_tally_column columns[LIMIT_TALLY_COLUMNS];
    size_t column_count;
    size_t key_count;
    size_t keep;
    struct grid keys;
    struct row_index index;
    /* By column, then row. A column ends with its last figure that is known. */
    VECTOR(struct figure) figures[LIMIT_TALLY_COLUMNS];
    struct intern_set latest_texts;
};

/* A row apart from any tally, with both arrays by column. It owns nothing. */
struct loose_row {
    struct weft_cell keys[LIMIT_TALLY_COLUMNS];
    struct figure figures[LIMIT_TALLY_COLUMNS];
};

enum weft_status weft_tally_absorb(struct weft_tally *tally, const struct loose_row *row,
                                   struct weft_error **error);
void weft_tally_loosen(const struct weft_tally *tally, size_t number, struct loose_row *row);

void weft_tally_clear(struct weft_tally *tally);

bool weft_tally_has_shape(const struct weft_tally *tally, const struct weft_tally_column *columns,
                          size_t column_count, size_t keep);

/* Gives a tally the sums that were added at its end after it was stored. They are null. False when
 * memory runs out; a tally of any other shape is left alone. */
bool weft_tally_widen(struct weft_tally *tally, const struct weft_tally_column *columns,
                      size_t column_count);

/* How many rows count: a tally with a `keep` holds some more between prunings. */
size_t weft_tally_row_count(const struct weft_tally *tally);

/* Every row's number, in the order of visits. The caller frees the array. NULL when memory runs
 * out. */
uint32_t *weft_tally_sorted_rows(const struct weft_tally *tally);

#endif
