/* Setting the tables of a report for people. */
#ifndef WEFT_CLI_REPORT_TABLES_H
#define WEFT_CLI_REPORT_TABLES_H

#include <weft/report.h>

#include "command.h"

enum {
    PHRASE_BYTES = 320,
    SECTION_COLUMN_LIMIT = 8,
};

/* These last to the end of the enclosing block. */
#define QUANTITY(value, unit) weft_quantity_format(value, unit, (char[WEFT_QUANTITY_BYTES]){0})
#define DURATION(value) QUANTITY(value, WEFT_UNIT_DURATION)
#define NUMBER(value) QUANTITY((int64_t)(value), WEFT_UNIT_COUNT)
#define THREAD_LABEL(name, tid) weft_cli_thread_label(name, tid, (char[PHRASE_BYTES]){0})

#define THREAD_CELL(table, row) weft_cli_thread_cell(table, row, (char[PHRASE_BYTES]){0})

#define PLURAL(count) ((count) == 1 ? "" : "s")

/* "NAME (TID)" */
const char *weft_cli_thread_label(const char *name, int64_t tid, char label[PHRASE_BYTES]);

struct section_column {
    const char *title;
    enum weft_unit unit;
    const char *source; /* the table's column, if the title is not its name */
    /* Or this makes the cell, whose text it may put in `text`. */
    struct weft_cell (*make)(const struct weft_table *table, size_t row, char text[PHRASE_BYTES]);
};

/* A table for people. Columns that say nothing are left out: those of only nulls and zeros, and
 * `host` where there is one host. */
struct section {
    const char *heading; /* or NULL; like the note, it is left out with an empty table */
    const struct weft_table *table;
    struct section_column columns[SECTION_COLUMN_LIMIT];
    size_t rows;      /* to show; 0 is all */
    const char *note; /* or NULL */
    bool has_one_host;
};

enum weft_status weft_cli_tell_section(struct job *job, const struct section *section,
                                       struct weft_error **error);

/* Writes one indented line. Unlike weft_cli_printf, it also escapes a line break in a name. */
enum weft_status weft_cli_tell_line(struct job *job, struct weft_error **error, const char *format,
                                    ...) __attribute__((format(printf, 3, 4)));

/* The label of the row's `thread` and `tid`; null if it has none. */
struct weft_cell weft_cli_thread_cell(const struct weft_table *table, size_t row,
                                      char label[PHRASE_BYTES]);

/* Never NULL. */
const char *weft_cli_text(const struct weft_table *table, size_t row, const char *column);

/* Makes the warnings of a table, which may be NULL, the job's; or those of the report's paths. */
enum weft_status weft_cli_adopt_table_warnings(struct job *job, const struct weft_table *table,
                                               struct weft_error **error);
enum weft_status weft_cli_adopt_warnings(struct job *job, const struct weft_report *report,
                                         struct weft_error **error);

#endif
