/* The facts of one kind as a table. */
#include <string.h>

#include "analysis/fact_rows.h"
#include "base/error.h"
#include "filter/nearest.h"

static enum weft_status add_row(void *table, size_t list, const struct weft_cell *cells,
                                struct weft_error **error)
{
    (void)list;
    return weft_table_add_row(table, cells, error);
}

static enum weft_status fill(struct fact_request *request, size_t list, struct weft_result *result,
                             struct weft_table **table, struct weft_error **error)
{
    struct fact_column listed[FACT_COLUMN_LIMIT];
    struct weft_column columns[FACT_COLUMN_LIMIT];
    const size_t count = weft_fact_list_columns(list, listed);
    for (size_t i = 0; i < count; i++) {
        columns[i] = (struct weft_column){listed[i].name, listed[i].unit, 0};
    }
    TRY(weft_table_create(columns, count, table, error));
    request->context = *table;
    TRY(weft_fact_rows_list(request, result, error));
    for (size_t i = 0; i < weft_result_warning_count(result); i++) {
        TRY(weft_table_warn(*table, error, "%s", weft_result_warning(result, i)));
    }
    return weft_table_sort(*table, "begin_ns", error);
}

enum weft_status weft_facts_tabulate(const struct weft_traces *traces,
                                     const struct weft_selection *selection, const char *kind,
                                     struct weft_table **table, struct weft_error **error)
{
    *table = NULL;
    struct nearest nearest = {.wanted = kind};
    size_t list = 0;
    for (; list < LIST_COUNT && strcmp(kind, weft_fact_list_name(list)) != 0; list++) {
        weft_nearest_offer(&nearest, weft_fact_list_name(list));
    }
    if (list == LIST_COUNT) {
        return weft_fail_unknown(error, "there are no facts called", &nearest);
    }
    struct fact_request request = {traces, selection, 1U << list, add_row, NULL};
    struct weft_result *result = NULL;
    TRY(weft_result_create(&result, error));
    const enum weft_status status = fill(&request, list, result, table, error);
    weft_result_destroy(result);
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}
