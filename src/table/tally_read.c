/* Reading a tally: in order, regrouped, or as a table. */
#include <string.h>

#include "base/error.h"
#include "table/tally.h"

void weft_tally_loosen(const struct weft_tally *tally, size_t number, struct loose_row *row)
{
    for (size_t i = 0; i < tally->column_count; i++) {
        row->keys[i] =
            i < tally->key_count ? weft_grid_cell(&tally->keys, number, i) : (struct weft_cell){0};
        row->figures[i] =
            number < tally->figures[i].count ? tally->figures[i].items[number] : (struct figure){0};
    }
}

uint32_t *weft_tally_sorted_rows(const struct weft_tally *tally)
{
    struct sort_key keys[LIMIT_TALLY_COLUMNS] = {0};
    for (size_t i = 0; i < tally->key_count; i++) {
        keys[i].column = i;
    }
    const size_t count = tally->keys.row_count;
    uint32_t *sorted = calloc(count + 1, sizeof *sorted);
    for (size_t i = 0; sorted && i < count; i++) {
        sorted[i] = (uint32_t)i;
    }
    if (!sorted || !weft_grid_sort(&tally->keys, keys, tally->key_count, sorted)) {
        free(sorted);
        return NULL;
    }
    for (size_t i = 0; tally->keep > 0 && i < count / 2; i++) {
        const uint32_t lesser = sorted[i];
        sorted[i] = sorted[count - 1 - i];
        sorted[count - 1 - i] = lesser;
    }
    return sorted;
}

size_t weft_tally_row_count(const struct weft_tally *tally)
{
    const size_t count = tally->keys.row_count;
    return tally->keep > 0 ? MINIMUM(count, tally->keep) : count;
}

static enum weft_status visit_row(const struct weft_tally *tally, size_t number,
                                  weft_tally_visitor *visit, void *context,
                                  struct weft_error **error)
{
    const struct weft_histogram *histograms[LIMIT_TALLY_COLUMNS] = {0};
    struct loose_row row;
    weft_tally_loosen(tally, number, &row);
    struct weft_cell *cells = row.keys;
    for (size_t i = tally->key_count; i < tally->column_count; i++) {
        const struct figure *figure = &row.figures[i];
        if (tally->columns[i].aggregate == WEFT_AGGREGATE_HISTOGRAM) {
            histograms[i] = figure->histogram;
            cells[i] = weft_cell_unsigned(weft_histogram_count(figure->histogram));
        } else if (figure->known && tally->columns[i].aggregate == WEFT_AGGREGATE_LATEST) {
            cells[i] = (struct weft_cell){WEFT_CELL_TEXT, (int64_t)figure->value.low, figure->text};
        } else if (figure->known) {
            cells[i] = weft_cell_narrow(figure->value);
            if (cells[i].kind == WEFT_CELL_NULL) {
                return weft_fail(error, WEFT_ERROR_LIMIT, "a sum in '%s' needs more than 64 bits",
                                 tally->columns[i].name);
            }
        }
    }
    return visit(context, &(struct weft_tally_row){cells, histograms}, error);
}

enum weft_status weft_tally_visit(const struct weft_tally *tally, weft_tally_visitor *visit,
                                  void *context, struct weft_error **error)
{
    uint32_t *sorted = weft_tally_sorted_rows(tally);
    if (!sorted) {
        return weft_fail_memory(error);
    }
    const size_t count = weft_tally_row_count(tally);
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < count; i++) {
        status = visit_row(tally, sorted[i], visit, context, error);
    }
    free(sorted);
    return status;
}

struct projection {
    size_t sources[LIMIT_TALLY_COLUMNS]; /* the column that each one is taken from */
    weft_tally_test *test;
    void *context;
};

static enum weft_status create_projected(const struct weft_tally *tally, const char *const *names,
                                         size_t count, struct projection *projection,
                                         struct weft_tally **projected, struct weft_error **error)
{
    struct weft_tally_column columns[LIMIT_TALLY_COLUMNS];
    for (size_t i = 0; i < MINIMUM(count, LIMIT_TALLY_COLUMNS); i++) {
        size_t source = 0;
        while (source < tally->column_count && strcmp(tally->columns[source].name, names[i]) != 0) {
            source++;
        }
        if (source == tally->column_count) {
            return weft_fail(error, WEFT_ERROR_USAGE, "the tally has no column '%s'", names[i]);
        }
        projection->sources[i] = source;
        columns[i] = tally->columns[source];
    }
    return weft_tally_create(columns, count, 0, projected, error);
}

static enum weft_status project_row(const struct loose_row *row,
                                    const struct projection *projection,
                                    struct weft_tally *projected, struct weft_error **error)
{
    if (projection->test && !projection->test(projection->context, row->keys)) {
        return WEFT_OK;
    }
    struct loose_row narrowed;
    for (size_t i = 0; i < projected->column_count; i++) {
        narrowed.keys[i] = row->keys[projection->sources[i]];
        narrowed.figures[i] = row->figures[projection->sources[i]];
    }
    return weft_tally_absorb(projected, &narrowed, error);
}

enum weft_status weft_tally_select(const struct weft_tally *tally, const char *const *names,
                                   size_t name_count, weft_tally_test *test, void *context,
                                   struct weft_tally **selected, struct weft_error **error)
{
    struct projection projection = {.test = test, .context = context};
    struct weft_tally *made = NULL;
    TRY(create_projected(tally, names, name_count, &projection, &made, error));
    uint32_t *sorted = weft_tally_sorted_rows(tally);
    enum weft_status status = sorted ? WEFT_OK : weft_fail_memory(error);
    for (size_t i = 0; status == WEFT_OK && i < weft_tally_row_count(tally); i++) {
        struct loose_row row;
        weft_tally_loosen(tally, sorted[i], &row);
        status = project_row(&row, &projection, made, error);
    }
    free(sorted);
    if (status != WEFT_OK) {
        weft_tally_destroy(made);
        return status;
    }
    *selected = made;
    return WEFT_OK;
}

static enum weft_status add_to_table(void *table, const struct weft_tally_row *row,
                                     struct weft_error **error)
{
    return weft_table_add_row(table, row->cells, error);
}

enum weft_status weft_tally_to_table(const struct weft_tally *tally, struct weft_table **table,
                                     struct weft_error **error)
{
    struct weft_column columns[LIMIT_TALLY_COLUMNS];
    for (size_t i = 0; i < tally->column_count; i++) {
        const struct weft_tally_column *column = &tally->columns[i];
        const bool counts = column->aggregate == WEFT_AGGREGATE_HISTOGRAM;
        columns[i] = (struct weft_column){column->name, counts ? WEFT_UNIT_COUNT : column->unit, 0};
    }
    struct weft_table *made = NULL;
    TRY(weft_table_create(columns, tally->column_count, &made, error));
    const enum weft_status status = weft_tally_visit(tally, add_to_table, made, error);
    if (status != WEFT_OK) {
        weft_table_destroy(made);
        return status;
    }
    *table = made;
    return WEFT_OK;
}
