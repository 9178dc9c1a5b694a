/* All of a report that reads the traces: collecting, and following paths. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/slow.h>

#include "analysis/report/report.h"
#include "base/options.h"
#include "engine/analysis/collect.h"

enum {
    LEAST_FOR_A_MEDIAN = 10,
    CAUSE_KEYS = 6, /* the first columns of a table of causes */
};

enum weft_status weft_report_collect(const struct weft_traces *traces,
                                     const struct weft_selection *selection,
                                     const struct weft_window *whole, struct weft_result *result,
                                     struct weft_error **error)
{
    struct weft_selection piece;
    TRY(weft_options_copy(&piece, sizeof piece, selection, error));
    const struct weft_window window =
        piece.window ? *piece.window : (struct weft_window){INT64_MIN, INT64_MAX};
    struct weft_question questions[QUESTION_COUNT];
    const size_t question_count = weft_report_list_questions(traces, questions);
    uint64_t *counts = calloc(weft_traces_class_count(traces) + 1, sizeof *counts);
    enum weft_status status = counts
                                  ? weft_collect_and_count(traces, questions, question_count,
                                                           selection, whole, result, counts, error)
                                  : weft_fail_memory(error);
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

/* The waits of one thread in one system call. */
struct series {
    const struct weft_host *host;
    int64_t tid;
    const char *syscall;
    int64_t median_ns;
    struct weft_window *slow; /* in order */
    size_t slow_count;
};

static struct weft_window window_of(const struct weft_table *waits, size_t row)
{
    const int64_t begin_ns = weft_table_value(waits, row, "begin_ns").integer;
    const uint64_t length_ns = (uint64_t)weft_table_value(waits, row, "duration_ns").integer;
    return (struct weft_window){begin_ns, (int64_t)((uint64_t)begin_ns + length_ns)};
}

static enum weft_status find_slow_waits(const struct inquiry *inquiry, struct series *series,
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
        {"all", ""},
    };
    struct weft_table *waits = NULL;
    TRY(find_waits(inquiry, series->host, arguments, COUNT_OF(arguments) - !inquiry->takes_all,
                   &waits, error));
    series->slow = calloc(weft_table_row_count(waits) + 1, sizeof *series->slow);
    const enum weft_status status =
        series->slow ? weft_table_sort(waits, "begin_ns", error) : weft_fail_memory(error);
    int64_t end_ns = INT64_MIN;
    for (size_t row = 0; series->slow && row < weft_table_row_count(waits); row++) {
        const struct weft_window window = window_of(waits, row);
        /* Only a trace that contradicts itself has a thread wait twice at once. */
        if (window.begin_ns >= end_ns) {
            series->slow[series->slow_count++] = window;
            end_ns = window.end_ns;
        }
    }
    weft_table_destroy(waits);
    return status;
}

/* The time of paths by state, with both waits for a CPU under the first. */
struct kind_sums {
    int64_t ns[WEFT_PATH_INTERRUPT + 1];
    int64_t whole_ns;
};

static const char *kind_of(const char *state)
{
    const bool is_for_cpu = strcmp(state, weft_path_state_name(WEFT_PATH_PREEMPTED)) == 0 ||
                            strcmp(state, weft_path_state_name(WEFT_PATH_WOKEN)) == 0;
    return is_for_cpu ? "wait_cpu" : state;
}

static const char *kind_name(size_t state)
{
    return kind_of(weft_path_state_name((enum weft_path_state)state));
}

static void add_kinds(struct kind_sums *sums, const struct weft_path *path)
{
    for (size_t i = 0; i < weft_path_segment_count(path); i++) {
        const struct weft_path_segment *step = weft_path_segment(path, i);
        const struct weft_cell length_ns =
            weft_cell_unsigned((uint64_t)step->end_ns - (uint64_t)step->begin_ns);
        int64_t *sum =
            &sums->ns[step->state == WEFT_PATH_WOKEN ? WEFT_PATH_PREEMPTED : step->state];
        *sum = weft_report_sum(*sum, length_ns);
        sums->whole_ns = weft_report_sum(sums->whole_ns, length_ns);
    }
}

static enum weft_status rank_kinds(const struct kind_sums *sums, struct weft_table **table,
                                   struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"kind", WEFT_UNIT_LABEL, 0},
        {"total_ns", WEFT_UNIT_DURATION, 0},
        {"share_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_PEOPLE},
    };
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t i = 0; i < COUNT_OF(sums->ns); i++) {
        const struct weft_cell cells[] = {weft_cell_text(kind_name(i)),
                                          weft_cell_signed(sums->ns[i]),
                                          weft_report_share(sums->ns[i], sums->whole_ns)};
        TRY(sums->ns[i] > 0 ? weft_table_add_row(*table, cells, error) : WEFT_OK);
    }
    return weft_table_sort(*table, "total_ns", error);
}

/* The row of the greatest cause of the greatest kind. */
static size_t main_cause(const struct weft_path *path, const struct weft_table *causes)
{
    struct kind_sums sums = {0};
    add_kinds(&sums, path);
    size_t greatest = 0;
    for (size_t i = 1; i < COUNT_OF(sums.ns); i++) {
        greatest = sums.ns[i] > sums.ns[greatest] ? i : greatest;
    }
    for (size_t row = 0; row < weft_table_row_count(causes); row++) {
        if (strcmp(kind_of(weft_report_text(causes, row, "state")), kind_name(greatest)) == 0) {
            return row;
        }
    }
    return 0;
}

static enum weft_status add_main_cause(const struct series *series, struct weft_window wait,
                                       struct weft_history *history, struct weft_tally *sums,
                                       struct kind_sums *kinds, struct weft_error **error)
{
    struct weft_path *path = NULL;
    struct weft_table *causes = NULL;
    TRY(weft_path_create(history, series->host, series->tid, wait, &path, error));
    enum weft_status status = weft_path_tabulate(path, WEFT_PATH_CAUSES, &causes, error);
    if (status == WEFT_OK) {
        const struct weft_cell length_ns =
            weft_cell_unsigned((uint64_t)wait.end_ns - (uint64_t)wait.begin_ns);
        struct weft_cell cells[] = {[CAUSE_KEYS] = weft_cell_signed(1), length_ns, length_ns};
        const size_t row = main_cause(path, causes);
        for (size_t i = 0; i < CAUSE_KEYS; i++) {
            cells[i] = weft_table_cell(causes, row, i);
        }
        add_kinds(kinds, path);
        status = weft_tally_add(sums, cells, NULL, error);
    }
    weft_table_destroy(causes);
    weft_path_destroy(path);
    return status;
}

static enum weft_status rank_slow_causes(const struct series *series, struct weft_report *report,
                                         struct weft_error **error)
{
    struct weft_tally_column columns[] = {
        [CAUSE_KEYS] = {"waits", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"total_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
        {"max_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_GREATEST},
    };
    for (size_t i = 0; i < CAUSE_KEYS; i++) {
        const struct weft_column *key = weft_table_column(report->tables[FINDING_CAUSES], i);
        columns[i] = (struct weft_tally_column){key->name, key->unit, WEFT_AGGREGATE_KEY};
    }
    struct weft_tally *sums = NULL;
    TRY(weft_tally_create(columns, COUNT_OF(columns), 0, &sums, error));
    struct kind_sums kinds = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < series->slow_count; i++) {
        status = add_main_cause(series, series->slow[i], report->history, sums, &kinds, error);
    }
    if (status == WEFT_OK) {
        status = weft_tally_to_table(sums, &report->tables[FINDING_SLOW], error);
    }
    weft_tally_destroy(sums);
    TRY(status);
    TRY(rank_kinds(&kinds, &report->tables[FINDING_SLOW_KINDS], error));
    return weft_table_sort(report->tables[FINDING_SLOW], "total_ns", error);
}

static enum weft_status follow(const struct inquiry *inquiry, const struct series *series,
                               struct weft_window window, struct weft_error **error)
{
    struct weft_report *report = inquiry->report;
    bool has_slow = false;
    for (size_t i = 0; series->slow_count > 1 && i < series->slow_count; i++) {
        has_slow |= memcmp(&series->slow[i], &window, sizeof window) == 0;
    }
    const struct weft_history_options options = {.size = sizeof options,
                                                 .window = has_slow ? series->slow : &window,
                                                 .window_count = has_slow ? series->slow_count : 1,
                                                 .clocks = inquiry->options.clocks};
    TRY(weft_history_create(inquiry->traces, &options, &report->history, error));
    TRY(weft_path_create(report->history, series->host, series->tid, window, &report->path, error));
    TRY(weft_path_tabulate(report->path, WEFT_PATH_CAUSES, &report->tables[FINDING_CAUSES], error));
    struct kind_sums sums = {0};
    add_kinds(&sums, report->path);
    TRY(rank_kinds(&sums, &report->tables[FINDING_KINDS], error));
    return has_slow ? rank_slow_causes(series, report, error) : WEFT_OK;
}

static enum weft_status explain_first_wait(const struct inquiry *inquiry, struct weft_error **error)
{
    const struct weft_table *waits = inquiry->report->tables[FINDING_WAITS];
    if (!inquiry->traces || weft_table_row_count(waits) == 0) {
        return WEFT_OK;
    }
    struct series series = {
        .host = weft_traces_find_host(inquiry->traces, weft_report_text(waits, 0, "host")),
        .tid = weft_table_value(waits, 0, "tid").integer,
        .syscall = weft_report_text(waits, 0, "syscall"),
        .median_ns = weft_table_value(waits, 0, "p50_ns").integer,
    };
    if (!series.host) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "the result is of a host '%s' that the traces lack",
                         weft_report_text(waits, 0, "host"));
    }
    /* To find them takes a pass, which one alone is not worth. */
    const bool has_slow =
        !inquiry->options.omits_slow &&
        weft_table_value(waits, 0, "count").integer >= LEAST_FOR_A_MEDIAN &&
        weft_table_value(waits, 0, "runner_up_ns").integer / WEFT_REPORT_SLOW_FACTOR >=
            series.median_ns;
    enum weft_status status = has_slow ? find_slow_waits(inquiry, &series, error) : WEFT_OK;
    if (status == WEFT_OK) {
        status = follow(inquiry, &series, window_of(waits, 0), error);
    }
    free(series.slow);
    return status;
}

static enum weft_status explain(struct inquiry *inquiry, struct weft_error **error)
{
    const struct weft_report_options *options = &inquiry->options;
    const struct weft_host *host = inquiry->selection.host;
    if (options->path_window) {
        return host && options->tid
                   ? follow(inquiry, &(struct series){.host = host, .tid = *options->tid},
                            *options->path_window, error)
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
    if (!inquiry->traces || weft_table_row_count(tables[FINDING_SPAN_COUNTS]) == 0) {
        return WEFT_OK;
    }
    const struct weft_slow_options options = {.size = sizeof options,
                                              .flags = WEFT_SLOW_ONLY_SPANS,
                                              .selection = &inquiry->selection,
                                              .clocks = inquiry->options.clocks};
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

static enum weft_status conclude(const struct inquiry *inquiry, struct weft_result *result,
                                 struct weft_error **error)
{
    TRY(weft_report_present(inquiry->report, result, error));
    TRY(weft_report_judge(inquiry->report, error));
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
