#include "table/series.h"

#include <string.h>

#include "base/error.h"

enum {
    STEP_ROWS = 8192, /* which stay in the caches */
    BEGIN = 0,
    END = 1,
};

struct series *weft_series_create(void)
{
    struct series *series = calloc(1, sizeof *series);
    if (series) {
        series->store = EMPTY_ROW_STORE;
    }
    return series;
}

void weft_series_destroy(struct series *series)
{
    if (!series) {
        return;
    }
    for (size_t i = 0; i < series->repeated.count; i++) {
        free(series->repeated.items[i]);
    }
    VECTOR_RELEASE(&series->repeated);
    VECTOR_RELEASE(&series->batches);
    weft_row_merge_release(&series->merge);
    weft_row_store_release(&series->store);
    free(series);
}

/* One allocation, with the texts after the cells. False when memory runs out. */
static bool keep_repeated(struct series *series, const struct weft_cell *cells)
{
    const size_t width = series->merge.width;
    size_t size = width * sizeof *cells;
    for (size_t i = 0; i < width; i++) {
        size += cells[i].text ? strlen(cells[i].text) + 1 : 0;
    }
    struct weft_cell *copy = malloc(size + 1);
    if (!copy || !VECTOR_PUSH(&series->repeated, copy)) {
        free(copy);
        return false;
    }
    char *text = (char *)(copy + width);
    for (size_t i = 0; i < width; i++) {
        copy[i] = cells[i];
        if (cells[i].text) {
            copy[i].text = text;
            text = stpcpy(text, cells[i].text) + 1;
        }
    }
    return true;
}

static enum weft_status add_repeated(struct series *series, struct weft_error **error)
{
    for (size_t i = series->repeated.count; i > 0; i--) {
        struct weft_cell *cells = series->repeated.items[i - 1];
        TRY(weft_tally_add(series->tally, cells, NULL, error));
        if (cells[series->tally->column_count].integer-- > 0) {
            const int64_t period_ns = cells[END].integer - cells[BEGIN].integer;
            cells[BEGIN].integer += period_ns;
            cells[END].integer += period_ns;
        } else {
            series->repeated.items[i - 1] = series->repeated.items[--series->repeated.count];
            free(cells);
        }
    }
    return WEFT_OK;
}

static enum weft_status add_period(struct series *series, struct weft_error **error)
{
    const struct stored_row *row = &series->merge.row;
    const size_t column_count = series->tally->column_count;
    const struct weft_cell begin =
        (series->repeated.count > 0 ? series->repeated.items[0] : row->cells)[BEGIN];
    const struct weft_histogram *histograms[LIMIT_TALLY_COLUMNS] = {0};
    while (row->cells && weft_cell_compare(row->cells[BEGIN], begin) == 0) {
        histograms[column_count - 1] = row->histogram;
        if (row->cells[column_count].integer == 0) {
            TRY(weft_tally_add(series->tally, row->cells, histograms, error));
        } else if (!keep_repeated(series, row->cells)) {
            return weft_fail_memory(error);
        }
        TRY(weft_row_merge_next(&series->merge, error));
    }
    return add_repeated(series, error);
}

enum weft_status weft_series_step(struct series *series, bool *is_last, struct weft_error **error)
{
    static const struct sort_key by_time = {.column = BEGIN};
    struct row_merge *merge = &series->merge;
    if (!merge->store) {
        *merge = (struct row_merge){&series->store, series->tally->column_count + 1, &by_time,
                                    .key_count = 1};
        TRY(weft_row_merge_start(merge, series->batches.items, series->batches.count, error));
    }
    weft_tally_clear(series->tally);
    for (;;) {
        *is_last = !merge->row.cells && series->repeated.count == 0;
        if (*is_last || weft_tally_row_count(series->tally) >= STEP_ROWS) {
            return WEFT_OK;
        }
        TRY(add_period(series, error));
    }
}
