#include "report/tables.h"

#include <assert.h>
#include <json-c/json.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"

enum {
    MILLION = 1000000
};

const char *weft_cli_thread_label(const char *name, int64_t tid, char label[PHRASE_BYTES])
{
    (void)snprintf(label, PHRASE_BYTES, name ? "%.100s (%s)" : "%s %s", name ? name : "thread",
                   QUANTITY(tid, WEFT_UNIT_THREAD));
    return label;
}

struct weft_cell weft_cli_cell(const struct weft_table *table, size_t row, const char *column)
{
    for (size_t i = 0; i < weft_table_column_count(table); i++) {
        if (strcmp(weft_table_column(table, i)->name, column) == 0) {
            return weft_table_cell(table, row, i);
        }
    }
    return (struct weft_cell){0};
}

int64_t weft_cli_sum(int64_t sum, struct weft_cell quantity)
{
    return (uint64_t)quantity.integer > (uint64_t)(INT64_MAX - sum) ? INT64_MAX
                                                                    : sum + quantity.integer;
}

struct weft_cell weft_cli_share(int64_t part, int64_t whole)
{
    return whole > 0 && part >= 0 && part / whole < MILLION
               ? weft_cell_signed((int64_t)((double)part / (double)whole * MILLION))
               : (struct weft_cell){0};
}

const char *weft_cli_text(const struct weft_table *table, size_t row, const char *column)
{
    const char *text = weft_cli_cell(table, row, column).text;
    return text ? text : "";
}

struct weft_cell weft_cli_thread_cell(const struct weft_table *table, size_t row,
                                      char label[PHRASE_BYTES])
{
    const struct weft_cell tid = weft_cli_cell(table, row, "tid");
    return weft_cell_text(
        tid.kind == WEFT_CELL_NULL
            ? NULL
            : weft_cli_thread_label(weft_cli_cell(table, row, "thread").text, tid.integer, label));
}

enum weft_status weft_cli_tell_line(struct job *job, struct weft_error **error, const char *format,
                                    ...)
{
    char line[4 * PHRASE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char *clean = weft_text_clean(line, WEFT_TEXT_FOR_TERMINAL);
    const enum weft_status status =
        clean ? weft_cli_printf(job, error, "  %s\n", clean) : FAIL_MEMORY(error);
    free(clean);
    return status;
}

static bool says_something(const struct section *section, const struct weft_table *table,
                           size_t column)
{
    if (section->has_one_host && strcmp(section->columns[column].name, "host") == 0) {
        return false;
    }
    for (size_t row = 0; row < weft_table_row_count(table); row++) {
        const struct weft_cell cell = weft_table_cell(table, row, column);
        if (cell.kind == WEFT_CELL_TEXT || (cell.kind != WEFT_CELL_NULL && cell.integer != 0)) {
            return true;
        }
    }
    return false;
}

static enum weft_status write_section(struct job *job, const struct section *section,
                                      const struct weft_table *whole, struct weft_table **shown,
                                      struct weft_error **error)
{
    struct weft_column columns[SECTION_COLUMN_LIMIT];
    for (size_t i = 0; i < section->column_count; i++) {
        columns[i] = section->columns[i];
        columns[i].flags |= says_something(section, whole, i) ? 0 : WEFT_COLUMN_FOR_SCRIPTS;
    }
    TRY(weft_table_create(columns, section->column_count, shown, error));
    for (size_t row = 0; row < weft_table_row_count(whole); row++) {
        struct weft_cell cells[SECTION_COLUMN_LIMIT];
        for (size_t i = 0; i < section->column_count; i++) {
            cells[i] = weft_table_cell(whole, row, i);
        }
        TRY(weft_table_add_row(*shown, cells, error));
    }
    if (section->note) {
        TRY(weft_table_add_footnote(*shown, section->note, error));
    }
    TRY(section->heading ? weft_cli_printf(job, error, "\n%s\n", section->heading)
                         : weft_cli_printf(job, error, "\n"));
    const struct weft_table_options options = {
        .size = sizeof options, .limit = section->rows, .indent = 2};
    return weft_table_write(*shown, &options, job->output, error);
}

enum weft_status weft_cli_tell_section(struct job *job, const struct section *section,
                                       struct weft_error **error)
{
    assert(section->column_count <= SECTION_COLUMN_LIMIT);
    struct weft_table *whole = NULL;
    struct weft_table *shown = NULL;
    TRY(weft_table_create(section->columns, section->column_count, &whole, error));
    enum weft_status status = section->fill(section->source, whole, error);
    if (status == WEFT_OK && weft_table_row_count(whole) > 0) {
        status = write_section(job, section, whole, &shown, error);
    }
    weft_table_destroy(shown);
    weft_table_destroy(whole);
    return status;
}

enum weft_status weft_cli_adopt_warnings(struct job *job, const struct weft_table *table,
                                         struct weft_error **error)
{
    for (size_t i = 0; i < weft_table_warning_count(table); i++) {
        TRY(weft_cli_warn(job, error, "%s", weft_table_warning(table, i)));
    }
    return WEFT_OK;
}

static bool add_cell(struct json_object *object, const char *key, struct weft_cell cell)
{
    switch (cell.kind) {
    case WEFT_CELL_SIGNED:
        return weft_cli_json_add(object, key, json_object_new_int64(cell.integer));
    case WEFT_CELL_UNSIGNED:
        return weft_cli_json_add(object, key, json_object_new_uint64((uint64_t)cell.integer));
    case WEFT_CELL_TEXT:
        return weft_cli_json_add(object, key, weft_cli_json_text(cell.text));
    default:
        return json_object_object_add(object, key, NULL) == 0;
    }
}

static struct json_object *keep_if(bool is_complete, struct json_object *object)
{
    if (!is_complete) {
        json_object_put(object);
    }
    return is_complete ? object : NULL;
}

struct json_object *weft_cli_json_row(const struct weft_table *table, size_t row)
{
    struct json_object *object = json_object_new_object();
    bool is_complete = object != NULL;
    for (size_t i = 0; is_complete && i < weft_table_column_count(table); i++) {
        const struct weft_column *column = weft_table_column(table, i);
        is_complete = (column->flags & WEFT_COLUMN_FOR_PEOPLE) ||
                      add_cell(object, column->name, weft_table_cell(table, row, i));
    }
    return keep_if(is_complete, object);
}

struct json_object *weft_cli_json_table(const struct weft_table *table, size_t limit)
{
    struct json_object *object = json_object_new_object();
    bool is_complete = weft_cli_json_add(object, "rows", json_object_new_array()) &&
                       weft_cli_json_add(object, "warnings", json_object_new_array());
    struct json_object *rows = json_object_object_get(object, "rows");
    struct json_object *warnings = json_object_object_get(object, "warnings");
    const size_t count = weft_table_row_count(table);
    for (size_t i = 0; is_complete && i < count && (limit == 0 || i < limit); i++) {
        is_complete = weft_cli_json_add(rows, NULL, weft_cli_json_row(table, i));
    }
    for (size_t i = 0; is_complete && i < weft_table_warning_count(table); i++) {
        is_complete =
            weft_cli_json_add(warnings, NULL, weft_cli_json_text(weft_table_warning(table, i)));
    }
    return keep_if(is_complete, object);
}

enum weft_status weft_cli_ask(const struct job *job, const struct weft_question *question,
                              const struct weft_selection *selection, struct weft_table **table,
                              struct weft_error **error)
{
    struct weft_result *result = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status =
        weft_analysis_collect(job->traces, question, 1, selection, NULL, result, error);
    if (status == WEFT_OK) {
        status = weft_analysis_present(question, result, table, error);
    }
    weft_result_destroy(result);
    return status;
}

const struct weft_host *weft_cli_find_host(const struct weft_traces *traces, const char *name)
{
    for (size_t i = 0; name && i < weft_traces_host_count(traces); i++) {
        if (strcmp(weft_host_name(weft_traces_host(traces, i)), name) == 0) {
            return weft_traces_host(traces, i);
        }
    }
    return NULL;
}
