/* A report is collected and explained in passes.c and paths.c, which alone read events. */
#ifndef WEFT_ANALYSIS_REPORT_REPORT_H
#define WEFT_ANALYSIS_REPORT_REPORT_H

#include <weft/report.h>

#include "base/error.h"
#include "base/vector.h"

enum finding {
    /* Of analyses. */
    FINDING_TOP,
    FINDING_CPUS,
    FINDING_SYSCALLS,
    FINDING_SCHED,
    FINDING_IRQ,
    FINDING_DISKS,
    FINDING_IO,
    FINDING_MEMORY,
    FINDING_COMMANDS,
    FINDING_FATAL,
    FINDING_SPAN_COUNTS,
    FINDING_WAITS,
    FINDING_CALLS, /* the worst that were not idle; collecting these also collects the waits */
    /* Of the report's own tallies. */
    FINDING_HOSTS,
    FINDING_DATES,
    FINDING_NAMES,
    FINDING_LOSSES,
    /* Of verdicts.c. */
    FINDING_SUMMARY,
    FINDING_LOAD,
    FINDING_MISSING,
    FINDING_QUEUES,
    FINDING_OWN_TOP,
    FINDING_OWN_COMMANDS,
    FINDING_LATENCIES,
    FINDING_USERS,
    /* Of paths. */
    FINDING_CAUSES,
    FINDING_KINDS,
    FINDING_SLOW,
    FINDING_SLOW_KINDS,
    /* Of weft/slow.h. */
    FINDING_COMPARED_SPANS,
    FINDING_SLOW_SPANS,
    FINDING_COUNT,
    QUESTION_COUNT = FINDING_CALLS + 1,
};

struct weft_report {
    struct weft_table *tables[FINDING_COUNT];
    struct weft_history *history;
    struct weft_path *path;
    const struct weft_host *host; /* see weft_report_subject */
    int64_t tid;
};

extern const struct weft_analysis weft_fatal_analysis;
extern const struct weft_analysis weft_span_count_analysis;

/* If so, that is first asked for "marks", and the spans are counted afterwards if there are any. */
bool weft_span_count_seeks_marks(const struct weft_traces *traces,
                                 const struct weft_selection *selection);
enum weft_status weft_span_count_pair_marks(const struct weft_traces *traces,
                                            struct weft_result *result, struct weft_error **error);

/* Those worth asking, of QUESTION_COUNT at most. */
size_t weft_report_list_questions(const struct weft_traces *traces,
                                  struct weft_question *questions);

/* Makes the tables of analyses and tallies; then those that follow from them. */
enum weft_status weft_report_present(struct weft_report *report, struct weft_result *result,
                                     struct weft_error **error);
enum weft_status weft_report_judge(struct weft_report *report, struct weft_error **error);

/* Adds spans, losses and the `counts` of weft_count, for `host`, or all if that is NULL. */
enum weft_status weft_report_tally(const struct weft_traces *traces, const struct weft_host *host,
                                   struct weft_window window, const uint64_t *counts,
                                   struct weft_result *result, struct weft_error **error);

/* The waits of one thread in one system call. */
struct wait_series {
    const struct weft_host *host;
    int64_t tid;
    const char *syscall;
    int64_t median_ns;
    struct weft_window window;       /* of the one to explain */
    VECTOR(struct weft_window) slow; /* in order */
    bool is_for_reply;               /* a client's, in a poll */
};

/* Makes the tables of paths. Of the inquiry it reads the traces and clocks. `team` may be NULL. */
enum weft_status weft_report_follow(struct weft_report *report, const struct wait_series *series,
                                    const struct weft_inquiry *inquiry,
                                    const struct weft_sync_team *team, struct weft_error **error);

/* Adds a quantity, which is never negative, and stops at INT64_MAX. */
static inline int64_t weft_report_sum(int64_t sum, struct weft_cell quantity)
{
    return (uint64_t)quantity.integer > (uint64_t)(INT64_MAX - sum) ? INT64_MAX
                                                                    : sum + quantity.integer;
}

/* In parts per million; null if `whole` is not positive. */
static inline struct weft_cell weft_report_share(int64_t part, int64_t whole)
{
    return whole > 0 && part >= 0 && part / whole < 1000000
               ? weft_cell_signed((int64_t)((double)part / (double)whole * 1000000))
               : (struct weft_cell){0};
}

static inline const char *weft_report_text(const struct weft_table *table, size_t row,
                                           const char *column)
{
    const char *text = weft_table_value(table, row, column).text;
    return text ? text : "";
}

#endif
