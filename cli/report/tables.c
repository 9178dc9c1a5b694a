#include "report/tables.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *weft_cli_thread_label(const char *name, int64_t tid, char label[PHRASE_BYTES])
{
    (void)snprintf(label, PHRASE_BYTES, name ? "%.100s (%s)" : "%s %s", name ? name : "thread",
                   QUANTITY(tid, WEFT_UNIT_THREAD));
    return label;
}

const char *weft_cli_text(const struct weft_table *table, size_t row, const char *column)
{
    const char *text = weft_table_value(table, row, column).text;
    return text ? text : "";
}

struct weft_cell weft_cli_thread_cell(const struct weft_table *table, size_t row,
                                      char label[PHRASE_BYTES])
{
    const struct weft_cell tid = weft_table_value(table, row, "tid");
    return weft_cell_text(tid.kind == WEFT_CELL_NULL
                              ? NULL
                              : weft_cli_thread_label(weft_table_value(table, row, "thread").text,
                                                      tid.integer, label));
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

static struct weft_cell cell_of(const struct section *section, size_t row, size_t index,
                                char text[PHRASE_BYTES])
{
    const struct section_column *column = &section->columns[index];
    return column->make ? column->make(section->table, row, text)
                        : weft_table_value(section->table, row,
                                           column->source ? column->source : column->title);
}

static bool says_something(const struct section *section, size_t column)
{
    if (section->has_one_host && strcmp(section->columns[column].title, "host") == 0) {
        return false;
    }
    for (size_t row = 0; row < weft_table_row_count(section->table); row++) {
        char text[PHRASE_BYTES];
        const struct weft_cell cell = cell_of(section, row, column, text);
        if (cell.kind == WEFT_CELL_TEXT || (cell.kind != WEFT_CELL_NULL && cell.integer != 0)) {
            return true;
        }
    }
    return false;
}

static enum weft_status write_section(struct job *job, const struct section *section,
                                      struct weft_table **shown, struct weft_error **error)
{
    struct weft_column columns[SECTION_COLUMN_LIMIT];
    size_t count = 0;
    for (; count < SECTION_COLUMN_LIMIT && section->columns[count].title; count++) {
        columns[count] =
            (struct weft_column){section->columns[count].title, section->columns[count].unit,
                                 says_something(section, count) ? 0 : WEFT_COLUMN_FOR_SCRIPTS};
    }
    TRY(weft_table_create(columns, count, shown, error));
    for (size_t row = 0; row < weft_table_row_count(section->table); row++) {
        struct weft_cell cells[SECTION_COLUMN_LIMIT] = {0};
        char texts[SECTION_COLUMN_LIMIT][PHRASE_BYTES];
        /* The later rows are only counted. */
        for (size_t i = 0; i < count && (section->rows == 0 || row < section->rows); i++) {
            cells[i] = cell_of(section, row, i, texts[i]);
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
    struct weft_table *shown = NULL;
    const enum weft_status status = weft_table_row_count(section->table) > 0
                                        ? write_section(job, section, &shown, error)
                                        : WEFT_OK;
    weft_table_destroy(shown);
    return status;
}

enum weft_status weft_cli_adopt_table_warnings(struct job *job, const struct weft_table *table,
                                               struct weft_error **error)
{
    for (size_t i = 0; table && i < weft_table_warning_count(table); i++) {
        TRY(weft_cli_warn(job, error, "%s", weft_table_warning(table, i)));
    }
    return WEFT_OK;
}

enum weft_status weft_cli_adopt_warnings(struct job *job, const struct weft_report *report,
                                         struct weft_error **error)
{
    TRY(weft_cli_adopt_table_warnings(job, weft_report_table(report, "slow_spans"), error));
    return weft_cli_adopt_table_warnings(job, weft_report_table(report, "causes"), error);
}
