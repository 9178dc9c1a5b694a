/* All of a report that reads the traces: collecting, and following paths. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/slow.h>

#include "analysis/path/history.h"
#include "analysis/path/slow_calls.h"
#include "analysis/report/report.h"
#include "base/options.h"
#include "engine/analysis/collect.h"

enum {
    LEAST_FOR_A_MEDIAN = 10,
};

enum weft_status weft_report_collect(const struct weft_traces *traces,
                                     const struct weft_selection *selection,
                                     const struct weft_window *whole, struct weft_result *result,
                                     struct weft_error **error)
{
    struct weft_selection piece;
    TRY(weft_options_copy(&piece, sizeof piece, selection, error));
    /* Spans are counted from a host's start, so every piece would read all of it. */
    bool is_uncut = false;
    TRY(whole && piece.window && memcmp(whole, piece.window, sizeof *whole) != 0
            ? weft_traces_may_have_spans(traces, &is_uncut, error)
            : WEFT_OK);
    if (is_uncut && piece.window->begin_ns > whole->begin_ns) {
        return WEFT_OK;
    }
    piece.size = sizeof piece;
    piece.window = is_uncut ? whole : piece.window;
    const struct weft_window window =
        piece.window ? *piece.window : (struct weft_window){INT64_MIN, INT64_MAX};
    struct weft_question questions[QUESTION_COUNT];
    const size_t question_count = weft_report_list_questions(traces, questions);
    const bool seeks_marks = weft_span_count_seeks_marks(traces, &piece);
    const struct weft_argument marks = {"marks", ""};
    for (size_t i = 0; seeks_marks && i < question_count; i++) {
        if (questions[i].analysis == &weft_span_count_analysis) {
            questions[i] = (struct weft_question){questions[i].analysis, &marks, 1, NULL};
        }
    }
    uint64_t *counts = calloc(weft_traces_class_count(traces) + 1, sizeof *counts);
    enum weft_status status = counts ? weft_collect_and_count(traces, questions, question_count,
                                                              &piece, whole, result, counts, error)
                                     : weft_fail_memory(error);
    if (status == WEFT_OK && seeks_marks) {
        status = weft_span_count_pair_marks(traces, result, error);
    }
    status = status == WEFT_OK ? weft_slow_calls_thin(result, error) : status;
    if (status == WEFT_OK) {
        status = weft_report_tally(traces, piece.host, window, counts, result, error);
    }
    free(counts);
    return status;
}

/* A report in the making. */
struct inquiry {
    const struct weft_traces *traces;
    struct weft_report_options options;
    struct weft_selection selection;
    const struct weft_sync_team *team; /* or NULL */
    struct weft_sync_team team_copy;
    bool takes_all; /* waits, and not only those for an answer or a disk */
    struct weft_report *report;
};

/* The warnings of collecting are dropped. */
static enum weft_status find_waits(const struct inquiry *inquiry, const struct weft_host *host,
                                   const struct weft_argument *arguments, size_t count,
                                   struct weft_table **waits, struct weft_error **error)
{
    const struct weft_question question = {weft_path_wait_finder(), arguments, count, NULL};
    struct weft_selection selection = inquiry->selection;
    selection.host = host;
    struct weft_result *result = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status =
        weft_analysis_collect(inquiry->traces, &question, 1, &selection, NULL, result, error);
    if (status == WEFT_OK) {
        status = weft_analysis_present(&question, result, waits, error);
    }
    weft_result_destroy(result);
    return status;
}

static struct weft_window window_of(const struct weft_table *waits, size_t row)
{
    const int64_t begin_ns = weft_table_value(waits, row, "begin_ns").integer;
    const uint64_t length_ns = (uint64_t)weft_table_value(waits, row, "duration_ns").integer;
    return (struct weft_window){begin_ns, (int64_t)((uint64_t)begin_ns + length_ns)};
}

static enum weft_status find_slow_waits(const struct inquiry *inquiry, struct wait_series *series,
                                        struct weft_error **error)
{
    char least[WEFT_QUANTITY_BYTES];
    (void)snprintf(least, sizeof least, "%" PRId64 "ns",
                   series->median_ns * WEFT_REPORT_SLOW_FACTOR);
    char tid[WEFT_QUANTITY_BYTES];
    char worst[WEFT_QUANTITY_BYTES];
    const struct weft_argument arguments[] = {
        {"least", least},
        {"tid", weft_quantity_format(series->tid, WEFT_UNIT_LABEL, tid)},
        {"syscall", series->syscall},
        {"worst", weft_quantity_format(WEFT_REPORT_SLOW_LIMIT, WEFT_UNIT_LABEL, worst)},
        {inquiry->takes_all ? "all" : "replies", ""},
    };
    const bool has_kind = inquiry->takes_all || series->is_for_reply;
    struct weft_table *waits = NULL;
    TRY(find_waits(inquiry, series->host, arguments, COUNT_OF(arguments) - !has_kind, &waits,
                   error));
    enum weft_status status = weft_table_sort(waits, "begin_ns", error);
    int64_t end_ns = INT64_MIN;
    for (size_t row = 0; status == WEFT_OK && row < weft_table_row_count(waits); row++) {
        const struct weft_window window = window_of(waits, row);
        /* Only a trace that contradicts itself has a thread wait twice at once. */
        if (window.begin_ns >= end_ns) {
            status = VECTOR_PUSH(&series->slow, window) ? WEFT_OK : weft_fail_memory(error);
            end_ns = window.end_ns;
        }
    }
    weft_table_destroy(waits);
    return status;
}

static enum weft_status follow(const struct inquiry *inquiry, const struct wait_series *series,
                               struct weft_error **error)
{
    const struct weft_inquiry given = {sizeof given, inquiry->traces,
                                       .clocks = inquiry->options.clocks};
    return weft_report_follow(inquiry->report, series, &given, inquiry->team, error);
}

/* Leaves the series without a host if there is no wait. */
static enum weft_status choose_series(const struct inquiry *inquiry, struct wait_series *series,
                                      struct weft_error **error)
{
    const struct weft_table *waits = inquiry->report->tables[FINDING_WAITS];
    if (weft_table_row_count(waits) == 0) {
        return WEFT_OK;
    }
    *series = (struct wait_series){
        .host = weft_traces_find_host(inquiry->traces, weft_report_text(waits, 0, "host")),
        .tid = weft_table_value(waits, 0, "tid").integer,
        .syscall = weft_report_text(waits, 0, "syscall"),
        .median_ns = weft_table_value(waits, 0, "p50_ns").integer,
        .window = window_of(waits, 0),
    };
    if (!series->host) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "the result is of a host '%s' that the traces lack",
                         weft_report_text(waits, 0, "host"));
    }
    TRY(inquiry->team
            ? weft_open_for_reading(inquiry->traces, series->host, inquiry->selection.filter, error)
            : WEFT_OK);
    series->is_for_reply = weft_table_value(waits, 0, "for_reply").integer != 0;
    /* To find them takes a pass, which one alone is not worth. */
    const bool has_slow =
        !inquiry->options.omits_slow &&
        weft_table_value(waits, 0, "count").integer >= LEAST_FOR_A_MEDIAN &&
        weft_table_value(waits, 0, "runner_up_ns").integer / WEFT_REPORT_SLOW_FACTOR >=
            series->median_ns;
    return has_slow ? find_slow_waits(inquiry, series, error) : WEFT_OK;
}

/* From rank 0 to the others, whose series are zero. */
static enum weft_status share_series(const struct inquiry *inquiry, struct wait_series *series,
                                     struct weft_error **error)
{
    uint64_t values[] = {series->host ? weft_host_index(series->host) + 1 : 0,
                         (uint64_t)series->tid, (uint64_t)series->window.begin_ns,
                         (uint64_t)series->window.end_ns};
    TRY(weft_team_sum(inquiry->team, values, COUNT_OF(values), error));
    series->host = values[0] > 0 ? weft_traces_host(inquiry->traces, (size_t)values[0] - 1) : NULL;
    series->tid = (int64_t)values[1];
    series->window = (struct weft_window){(int64_t)values[2], (int64_t)values[3]};
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(inquiry->team, &series->slow, &status, error);
    return status;
}

static enum weft_status explain_first_wait(const struct inquiry *inquiry, struct weft_error **error)
{
    struct wait_series series = {0};
    enum weft_status status =
        weft_team_leads(inquiry->team) ? choose_series(inquiry, &series, error) : WEFT_OK;
    if (status == WEFT_OK) {
        status = share_series(inquiry, &series, error);
    }
    if (status == WEFT_OK && series.host) {
        status = follow(inquiry, &series, error);
    }
    VECTOR_RELEASE(&series.slow);
    return status;
}

static enum weft_status explain(struct inquiry *inquiry, struct weft_error **error)
{
    const struct weft_report_options *options = &inquiry->options;
    const struct weft_host *host = inquiry->selection.host;
    if (options->path_window) {
        return host && options->tid
                   ? follow(inquiry,
                            &(struct wait_series){.host = host,
                                                  .tid = *options->tid,
                                                  .window = *options->path_window},
                            error)
                   : weft_fail(error, WEFT_ERROR_USAGE, "a path needs a host and a tid");
    }
    char tid[WEFT_QUANTITY_BYTES];
    struct weft_argument of_thread[] = {{"all", ""}, {"thread", options->thread_name}};
    if (options->tid) {
        of_thread[1] = (struct weft_argument){
            "tid", weft_quantity_format(*options->tid, WEFT_UNIT_LABEL, tid)};
    }
    inquiry->takes_all = of_thread[1].value != NULL;
    TRY(find_waits(inquiry, host, of_thread, inquiry->takes_all ? COUNT_OF(of_thread) : 0,
                   &inquiry->report->tables[FINDING_WAITS], error));
    return explain_first_wait(inquiry, error);
}

static enum weft_status explain_spans(const struct inquiry *inquiry, struct weft_error **error)
{
    struct weft_table **tables = inquiry->report->tables;
    uint64_t host_count =
        weft_team_leads(inquiry->team) ? weft_table_row_count(tables[FINDING_SPAN_COUNTS]) : 0;
    TRY(weft_team_sum(inquiry->team, &host_count, 1, error));
    if (host_count == 0) {
        return WEFT_OK;
    }
    const struct weft_slow_options options = {.size = sizeof options,
                                              .flags = WEFT_SLOW_ONLY_SPANS,
                                              .selection = &inquiry->selection,
                                              .clocks = inquiry->options.clocks,
                                              .team = inquiry->team};
    struct weft_slow *slow = NULL;
    TRY(weft_slow_create(inquiry->traces, &options, &slow, error));
    enum weft_status status =
        weft_slow_tabulate(slow, WEFT_SLOW_COMPARED, &tables[FINDING_COMPARED_SPANS], error);
    if (status == WEFT_OK) {
        status = weft_slow_tabulate(slow, WEFT_SLOW_CAUSES, &tables[FINDING_SLOW_SPANS], error);
    }
    weft_slow_destroy(slow);
    return status;
}

static enum weft_status conclude(struct inquiry *inquiry, struct weft_result *result,
                                 struct weft_error **error)
{
    TRY(weft_team_copy(&inquiry->team_copy, inquiry->options.team, &inquiry->team, error));
    if (weft_team_leads(inquiry->team)) {
        TRY(weft_report_present(inquiry->report, result, error));
        TRY(weft_report_judge(inquiry->report, error));
    }
    if (!inquiry->traces) {
        return WEFT_OK;
    }
    TRY(explain_spans(inquiry, error));
    return explain_first_wait(inquiry, error);
}

/* Without a result, it only explains. */
enum weft_status weft_report_conclude(const struct weft_traces *traces, struct weft_result *result,
                                      const struct weft_report_options *options,
                                      struct weft_report **report, struct weft_error **error)
{
    struct inquiry inquiry = {.traces = traces};
    *report = NULL;
    TRY(weft_options_copy(&inquiry.options, sizeof inquiry.options, options, error));
    TRY(weft_options_copy(&inquiry.selection, sizeof inquiry.selection, inquiry.options.selection,
                          error));
    inquiry.selection.size = sizeof inquiry.selection;
    inquiry.report = calloc(1, sizeof *inquiry.report);
    if (!inquiry.report) {
        return weft_fail_memory(error);
    }
    const enum weft_status status =
        result ? conclude(&inquiry, result, error) : explain(&inquiry, error);
    *report = status == WEFT_OK ? inquiry.report : NULL;
    weft_report_destroy(status == WEFT_OK ? NULL : inquiry.report);
    return status;
}

enum weft_status weft_report_explain(const struct weft_traces *traces,
                                     const struct weft_report_options *options,
                                     struct weft_report **report, struct weft_error **error)
{
    return weft_report_conclude(traces, NULL, options, report, error);
}
