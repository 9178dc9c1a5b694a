/* A report and its path, told to people. */
#ifndef WEFT_CLI_REPORT_PROSE_H
#define WEFT_CLI_REPORT_PROSE_H

#include <weft/slow.h>

#include "report/tables.h"

struct findings {
    struct job *job;
    struct weft_report *report;
    size_t rows;         /* of hosts and of threads in the text; 0 is all */
    bool ranks_commands; /* by --by */
    char *clocks;        /* the clock file for JSON, else its summary; NULL if there is none */
};

#define FINDING(findings, name) weft_report_table((findings)->report, name)
#define SUMMARY(findings, column) weft_table_value(FINDING(findings, "summary"), 0, column).integer

enum weft_status weft_cli_tell_findings(const struct findings *findings, struct weft_error **error);

/* Says who waited in the first row of a table of weft_path_wait_finder, when, and how that compares
 * with its other waits. */
enum weft_status weft_cli_introduce_wait(struct job *job, const struct weft_table *waits,
                                         struct weft_error **error);

/* What was compared, and then `table`: the causes, or each slow span. 0 rows is all. */
enum weft_status weft_cli_tell_slow(struct job *job, const struct weft_table *compared,
                                    const struct weft_table *table, size_t rows,
                                    struct weft_error **error);

enum narration_length {
    NARRATION_BRIEF, /* leaves the causes out if the steps say as much */
    NARRATION_FULL,
};

/* The main cause, the steps, the ranking of causes, and the causes of the slow waits like it. */
enum weft_status weft_cli_narrate(struct job *job, const struct weft_report *report,
                                  enum narration_length length, struct weft_error **error);

#endif
