/* weft/report.h: what `weft report` and `weft why` find, as named tables. */
#ifndef WEFT_REPORT_H
#define WEFT_REPORT_H

#include <weft/path.h>

struct weft_report;

/* As weft_analysis_collect, so the results of pieces can be stored and merged. */
WEFT_API enum weft_status weft_report_collect(const struct weft_traces *traces,
                                              const struct weft_selection *selection,
                                              const struct weft_window *whole,
                                              struct weft_result *result,
                                              struct weft_error **error);

struct weft_report_options {
    size_t size;
    const struct weft_selection *selection; /* of the waits; to conclude, all that was collected */
    const struct weft_sync *clocks;         /* as in weft_history_options */
    size_t omits_slow; /* not 0 saves the pass that "slow" and "slow_kinds" take */

    /* For weft_report_explain. Either takes the longest wait, of any kind, of such a thread. */
    const char *thread_name;
    const int64_t *tid;
    /* With `tid` and the selection's host: no wait, but the path as weft_path_create makes it. */
    const struct weft_window *path_window;

    /* For weft_report_conclude, as in weft_slow_options. Only rank 0 needs the whole result, and
     * only its report is whole. */
    const struct weft_sync_team *team;
};

/* Makes every table; if `traces` is NULL, all but those of the path. Here and below, the traces and
 * the clocks must outlive the report. The result's warnings are not copied into it. */
WEFT_API enum weft_status weft_report_conclude(const struct weft_traces *traces,
                                               struct weft_result *result,
                                               const struct weft_report_options *options,
                                               struct weft_report **report,
                                               struct weft_error **error);

/* A report of only "waits" and, if that has a row, the tables of the first one's path. */
WEFT_API enum weft_status weft_report_explain(const struct weft_traces *traces,
                                              const struct weft_report_options *options,
                                              struct weft_report **report,
                                              struct weft_error **error);

/* The same for a question to the analysis `why`, whose own table is only that of the path. */
WEFT_API enum weft_status weft_report_why(const struct weft_question *question,
                                          const struct weft_inquiry *inquiry, bool omits_slow,
                                          struct weft_report **report, struct weft_error **error);

/* The thread that this found to be meant; NULL if it explained a wait. */
WEFT_API const struct weft_host *weft_report_subject(const struct weft_report *report,
                                                     int64_t *tid);

WEFT_API void weft_report_destroy(struct weft_report *report);

/* Lends one of the tables that docs/library.md lists; NULL if the report lacks it. You may sort it.
 */
WEFT_API struct weft_table *weft_report_table(const struct weft_report *report, const char *name);

/* The path that "causes" sums, whose warnings that table has; or NULL. */
WEFT_API const struct weft_path *weft_report_path(const struct weft_report *report);

enum {
    WEFT_REPORT_SLOW_FACTOR = 10,     /* a slow wait takes at least this many times the median */
    WEFT_REPORT_SLOW_LIMIT = 1000000, /* of slow waits that are explained */
};

#endif
