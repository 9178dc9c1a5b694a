/* What `weft report` finds: collected into a result, and taken out of it as tables. */
#ifndef WEFT_CLI_REPORT_FINDINGS_H
#define WEFT_CLI_REPORT_FINDINGS_H

#include "report/story.h"

enum finding {
    /* Of analyses. */
    FINDING_TOP,
    FINDING_CPUS,
    FINDING_SYSCALLS, /* this and the next three list their worst */
    FINDING_SCHED,
    FINDING_IRQ,
    FINDING_DISKS,
    FINDING_IO,
    FINDING_MEMORY,
    FINDING_COMMANDS,
    FINDING_FATAL, /* see fatal.h */
    FINDING_WAITS,
    FINDING_CALLS, /* the worst that were not idle; the finder of waits collects them */
    /* Of the report's own tallies. */
    FINDING_HOSTS,  /* name, events, begin_ns, end_ns, kernel */
    FINDING_NAMES,  /* event, events; the most frequent first */
    FINDING_LOSSES, /* host, begin_ns, end_ns, kind, count; `kind` is a weft_loss_kind */
    /* Of verdicts.h. */
    FINDING_LATENCIES,
    FINDING_USERS,
    FINDING_QUEUES,
    FINDING_COUNT,
};

struct findings {
    struct weft_table *tables[FINDING_COUNT];
    enum finding ranked; /* what --by chose: FINDING_TOP or FINDING_COMMANDS */
    int64_t events;
    char *clocks;       /* the clock file for JSON, else its summary; NULL if there is none */
    struct story story; /* of the first wait; empty if there is none, or the traces are not here */
};

enum weft_status weft_cli_collect_findings(struct job *job, const struct weft_selection *piece,
                                           struct weft_result *result, struct weft_error **error);

/* Release the findings, which start as zero, even on failure. */
enum weft_status weft_cli_take_findings(struct job *job, struct weft_result *result,
                                        struct findings *findings, struct weft_error **error);
void weft_cli_release_findings(struct findings *findings);

/* The report for people; and of it, the alarms, and the worst latencies and heaviest users. */
enum weft_status weft_cli_tell_findings(struct job *job, const struct findings *findings,
                                        struct weft_error **error);
enum weft_status weft_cli_tell_alarms(struct job *job, const struct findings *findings,
                                      struct weft_error **error);
enum weft_status weft_cli_tell_worst(struct job *job, const struct findings *findings,
                                     struct weft_error **error);

static inline bool weft_cli_found_one_host(const struct findings *findings)
{
    return weft_table_row_count(findings->tables[FINDING_HOSTS]) == 1;
}

#endif
