/* The report's worst of each view, in words. */
#include <stdio.h>

#include "report/findings.h"

static enum weft_status list_latencies(const void *findings, struct weft_table *table,
                                       struct weft_error **error)
{
    const struct weft_table *worst = ((const struct findings *)findings)->tables[FINDING_LATENCIES];
    for (size_t row = 0; row < weft_table_row_count(worst); row++) {
        const char *name = weft_cli_text(worst, row, "name");
        char what[PHRASE_BYTES];
        (void)snprintf(what, sizeof what, "%s%s%s", weft_cli_text(worst, row, "kind"),
                       name[0] ? ": " : "", name);
        const struct weft_cell cells[] = {
            weft_cell_text(what),
            weft_cli_cell(worst, row, "duration_ns"),
            weft_cli_cell(worst, row, "host"),
            THREAD_CELL(worst, row),
            weft_cli_cell(worst, row, "begin_ns"),
        };
        TRY(weft_table_add_row(table, cells, error));
    }
    return WEFT_OK;
}

static enum weft_status list_uses(const void *findings, struct weft_table *table,
                                  struct weft_error **error)
{
    const struct weft_table *users = ((const struct findings *)findings)->tables[FINDING_USERS];
    for (size_t row = 0; row < weft_table_row_count(users); row++) {
        const struct weft_cell bytes = weft_cli_cell(users, row, "bytes");
        const int64_t threads = weft_cli_cell(users, row, "threads").integer;
        char several[PHRASE_BYTES];
        (void)snprintf(several, sizeof several, "%.100s, in %s threads",
                       weft_cli_text(users, row, "command"), NUMBER(threads));
        const struct weft_cell cells[] = {
            weft_cli_cell(users, row, "kind"),
            weft_cell_text(bytes.kind ? QUANTITY(bytes.integer, WEFT_UNIT_BYTES)
                                      : NUMBER(weft_cli_cell(users, row, "pages").integer)),
            weft_cli_cell(users, row, "host"),
            threads > 1 ? weft_cell_text(several) : THREAD_CELL(users, row),
        };
        TRY(weft_table_add_row(table, cells, error));
    }
    return WEFT_OK;
}

enum weft_status weft_cli_tell_worst(struct job *job, const struct findings *findings,
                                     struct weft_error **error)
{
    static const struct weft_column latencies[] = {
        {"what", WEFT_UNIT_LABEL, 0},   {"took", WEFT_UNIT_DURATION, 0},
        {"host", WEFT_UNIT_LABEL, 0},   {"thread", WEFT_UNIT_LABEL, 0},
        {"from", WEFT_UNIT_INSTANT, 0},
    };
    static const struct weft_column uses[] = {
        {"most", WEFT_UNIT_LABEL, 0},
        {"amount", WEFT_UNIT_LABEL, 0},
        {"host", WEFT_UNIT_LABEL, 0},
        {"by", WEFT_UNIT_LABEL, 0},
    };
    const struct section of_latencies = {
        .heading = "Worst latencies",
        .columns = latencies,
        .column_count = COUNT_OF(latencies),
        .fill = list_latencies,
        .source = findings,
        .note = weft_table_row_count(findings->tables[FINDING_SYSCALLS]) > 0
                    ? "Not shown: the tracer itself, calls that only wait, and reads that waited "
                      "for work."
                    : NULL,
        .has_one_host = weft_cli_found_one_host(findings),
    };
    const struct section of_uses = {
        .heading = "Heaviest users",
        .columns = uses,
        .column_count = COUNT_OF(uses),
        .fill = list_uses,
        .source = findings,
        .has_one_host = weft_cli_found_one_host(findings),
    };
    TRY(weft_cli_tell_section(job, &of_latencies, error));
    return weft_cli_tell_section(job, &of_uses, error);
}
