#include "export/parquet/fact_tables.h"

#include "analysis/fact_rows.h"
#include "base/error.h"

enum {
    CELL_BYTES = 8,
    COLUMN_BYTES = CELL_BYTES + 1, /* and whether it is given */
};

struct fact_writer {
    struct parquet_tables *tables;
    struct parquet_table *by_list[LIST_COUNT];
    struct intern_set *texts;
};

static bool add_table(struct fact_writer *writer, size_t list)
{
    struct fact_column listed[FACT_COLUMN_LIMIT];
    struct table_column columns[FACT_COLUMN_LIMIT];
    const size_t count = weft_fact_list_columns(list, listed);
    for (uint32_t i = 0; i < count; i++) {
        const enum column_kind of_number =
            listed[i].unit == WEFT_UNIT_INSTANT ? COLUMN_TIME : COLUMN_INT64;
        columns[i] = (struct table_column){listed[i].name,
                                           listed[i].is_text ? COLUMN_NAME : of_number,
                                           {i * COLUMN_BYTES, CELL_BYTES, !listed[i].is_text},
                                           .is_given = {i * COLUMN_BYTES + CELL_BYTES, 1, false}};
    }
    const char *stem =
        weft_arena_printf(&writer->tables->arena, STATE_FOLDER "/%s", weft_fact_list_name(list));
    writer->by_list[list] =
        stem ? weft_parquet_add_table(writer->tables, stem, columns, count) : NULL;
    return writer->by_list[list] && weft_parquet_start_table(writer->tables, writer->by_list[list]);
}

static enum weft_status add_row(void *context, size_t list, const struct weft_cell *cells,
                                struct weft_error **error)
{
    const struct fact_writer *writer = context;
    struct parquet_table *table = writer->by_list[list];
    for (size_t i = 0; i < table->footer.columns.count; i++) {
        const struct table_column *column = &table->footer.columns.items[i];
        uint64_t value = (uint64_t)cells[i].integer;
        if (cells[i].kind == WEFT_CELL_TEXT) {
            const struct interned *text =
                weft_intern(writer->texts, cells[i].text, strlen(cells[i].text));
            if (!text) {
                return weft_fail_memory(error);
            }
            value = (uintptr_t)text->bytes;
        }
        weft_cell_put(table->row, column->cell, value);
        weft_cell_put(table->row, column->is_given, cells[i].kind != WEFT_CELL_NULL);
    }
    return weft_parquet_end_row(writer->tables, table, 0, error);
}

enum weft_status weft_parquet_add_facts(struct parquet_tables *tables,
                                        const struct weft_traces *traces,
                                        const struct weft_selection *selection,
                                        struct intern_set *texts, struct weft_error **error)
{
    /* The tables `cpus` and `threads` hold the runs and modes. */
    const unsigned lists = ((1U << LIST_COUNT) - 1) & ~(1U << LIST_RUNS | 1U << LIST_MODES);
    struct fact_writer writer = {tables, .texts = texts};
    for (size_t list = 0; list < LIST_COUNT; list++) {
        if (lists >> list & 1 && !add_table(&writer, list)) {
            return weft_fail_memory(error);
        }
    }
    const struct fact_request request = {traces, selection, lists, add_row, &writer};
    struct weft_result *result = NULL;
    TRY(weft_result_create(&result, error));
    const enum weft_status status = weft_fact_rows_list(&request, result, error);
    weft_result_destroy(result);
    return status;
}
