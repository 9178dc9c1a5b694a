/* The report's tables: their names, the questions that they answer, and its own tallies. */
#include <stdlib.h>
#include <string.h>

#include "analysis/built_in.h"
#include "analysis/report/report.h"
#include "engine/count.h"
#include "trace/set.h"

/* Enough to get past the tracer's own threads. */
static const struct weft_argument many[] = {{"worst", "1000"}, {"by", "process"}};
static const struct weft_argument few[] = {{"worst", "5"}};
static const struct weft_argument disks[] = {{"by", "disk"}, {"worst", "5"}};
static const struct weft_argument by_thread[] = {{"by", "process,thread"}};
static const struct weft_argument by_command[] = {{"by", "command"}};
static const struct weft_argument with_calls[] = {{"calls", ""}};

#define ARGUMENTS(list) list, COUNT_OF(list)

/* A question is left out unless some event's name holds its `clue`. Else a trace that was never
 * meant to answer it would draw a warning for each host. */
static const struct {
    const char *name;
    struct weft_question question; /* without an analysis, it is to the finder of waits */
    const char *clue;
} findings[FINDING_COUNT] = {
    [FINDING_TOP] = {"top", {.analysis = &weft_top_analysis}, NULL},
    [FINDING_CPUS] = {"cpus", {.analysis = &weft_cpus_analysis}, NULL},
    [FINDING_SYSCALLS] = {"syscalls", {&weft_syscalls_analysis, ARGUMENTS(many), NULL}, "syscall"},
    [FINDING_SCHED] = {"sched", {&weft_sched_analysis, ARGUMENTS(many), NULL}, NULL},
    [FINDING_IRQ] = {"irq", {&weft_irq_analysis, ARGUMENTS(few), NULL}, "irq"},
    [FINDING_DISKS] = {"disks",
                       {&weft_io_analysis, ARGUMENTS(disks), "disks"},
                       "block_rq_complete"},
    [FINDING_IO] = {"io", {&weft_io_analysis, ARGUMENTS(by_thread), NULL}, "syscall"},
    [FINDING_MEMORY] = {"memory",
                        {&weft_memory_analysis, ARGUMENTS(by_thread), NULL},
                        "mm_page_alloc"},
    [FINDING_COMMANDS] = {"commands",
                          {&weft_top_analysis, ARGUMENTS(by_command), "commands"},
                          NULL},
    [FINDING_FATAL] = {"fatal", {.analysis = &weft_fatal_analysis}, "FATAL_"},
    [FINDING_SPAN_COUNTS] = {"span_counts", {.analysis = &weft_span_count_analysis}, NULL},
    [FINDING_WAITS] = {.name = "waits"},
    [FINDING_CALLS] = {"calls", {NULL, ARGUMENTS(with_calls), NULL}, NULL},
    [FINDING_HOSTS] = {.name = "hosts"},
    [FINDING_DATES] = {.name = "dates"},
    [FINDING_NAMES] = {.name = "events"},
    [FINDING_LOSSES] = {.name = "losses"},
    [FINDING_SUMMARY] = {.name = "summary"},
    [FINDING_LOAD] = {.name = "load"},
    [FINDING_MISSING] = {.name = "missing"},
    [FINDING_QUEUES] = {.name = "cpu_queues"},
    [FINDING_OWN_TOP] = {.name = "top_without_tracer"},
    [FINDING_OWN_COMMANDS] = {.name = "commands_without_tracer"},
    [FINDING_LATENCIES] = {.name = "latencies"},
    [FINDING_USERS] = {.name = "users"},
    [FINDING_CAUSES] = {.name = "causes"},
    [FINDING_KINDS] = {.name = "kinds"},
    [FINDING_SLOW] = {.name = "slow"},
    [FINDING_SLOW_KINDS] = {.name = "slow_kinds"},
    [FINDING_COMPARED_SPANS] = {.name = "compared_spans"},
    [FINDING_SLOW_SPANS] = {.name = "slow_spans"},
};

static struct weft_question question_of(enum finding finding)
{
    struct weft_question question = findings[finding].question;
    question.analysis = question.analysis ? question.analysis : weft_path_wait_finder();
    return question;
}

static bool has_clue(const struct weft_traces *traces, const char *clue)
{
    const struct schema *searched = NULL;
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        const struct schema *types = weft_schema_owner(trace->schema);
        for (size_t k = 0; types != searched && k < trace->class_count; k++) {
            if (strstr(trace->classes[k].name, clue)) {
                return true;
            }
        }
        searched = trace->class_count > 0 ? types : searched;
    }
    return false;
}

size_t weft_report_list_questions(const struct weft_traces *traces, struct weft_question *questions)
{
    size_t count = 0;
    for (enum finding finding = 0; finding < QUESTION_COUNT; finding++) {
        const char *clue = findings[finding].clue;
        /* A mapping file may call interrupts anything. */
        const bool is_found =
            !clue || (finding == FINDING_IRQ && traces->event_map) || has_clue(traces, clue);
        if (is_found && finding != FINDING_WAITS) {
            questions[count++] = question_of(finding);
        }
    }
    return count;
}

struct tallies {
    struct weft_tally *hosts;
    struct weft_tally *dates;
    struct weft_tally *names;
    struct weft_tally *losses;
};

static enum weft_status open_tallies(struct weft_result *result, struct tallies *tallies,
                                     struct weft_error **error)
{
    static const struct weft_tally_column hosts[] = {
        {"name", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"events", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"begin_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_LEAST},
        {"end_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_GREATEST},
        {"kernel", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    };
    /* Of the hosts whose clock is not the wall's, but that say when they began by it. */
    static const struct weft_tally_column dates[] = {
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"wall_begin_ns", WEFT_UNIT_DATE, WEFT_AGGREGATE_LEAST},
    };
    static const struct weft_tally_column names[] = {
        {"event", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"events", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    };
    /* A row for each loss, so that one which lies in two pieces counts once. */
    static const struct weft_tally_column losses[] = {
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"begin_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_KEY},
        {"end_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_KEY},
        {"kind", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"path", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"index", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"count", WEFT_UNIT_COUNT, WEFT_AGGREGATE_GREATEST},
    };
    TRY(weft_result_open_tally(result, "hosts", hosts, COUNT_OF(hosts), 0, &tallies->hosts, error));
    TRY(weft_result_open_tally(result, "dates", dates, COUNT_OF(dates), 0, &tallies->dates, error));
    TRY(weft_result_open_tally(result, "names", names, COUNT_OF(names), 0, &tallies->names, error));
    return weft_result_open_tally(result, "losses", losses, COUNT_OF(losses), 0, &tallies->losses,
                                  error);
}

static enum weft_status add_losses(const struct weft_trace *trace, struct weft_window window,
                                   struct weft_tally *losses, struct weft_error **error)
{
    for (size_t i = 0; i < weft_trace_loss_count(trace); i++) {
        const struct weft_loss loss = weft_trace_loss(trace, i);
        const struct weft_cell cells[] = {
            weft_cell_text(weft_host_name(weft_trace_host(trace))),
            weft_cell_time(loss.begin_ns),
            weft_cell_time(loss.end_ns),
            weft_cell_signed(loss.kind),
            weft_cell_text(loss.path),
            weft_cell_unsigned(i),
            weft_cell_unsigned(loss.count),
        };
        if (loss.begin_ns < window.end_ns &&
            (loss.end_ns == WEFT_TIME_UNKNOWN || loss.end_ns >= window.begin_ns)) {
            TRY(weft_tally_add(losses, cells, NULL, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status add_date(const struct weft_trace *trace, int64_t begin_ns,
                                 struct weft_tally *dates, struct weft_error **error)
{
    int64_t wall_ns = 0;
    const int64_t first_ns = weft_trace_packet_span(trace).begin_ns;
    if (first_ns == WEFT_TIME_UNKNOWN ||
        !weft_trace_env_integer(trace, "wall_begin_ns", &wall_ns)) {
        return WEFT_OK;
    }
    const struct weft_cell cells[] = {
        weft_cell_text(weft_host_name(weft_trace_host(trace))),
        weft_cell_time((int64_t)((uint64_t)wall_ns + (uint64_t)begin_ns - (uint64_t)first_ns)),
    };
    return weft_tally_add(dates, cells, NULL, error);
}

static enum weft_status add_trace(const struct weft_trace *trace, struct weft_window window,
                                  const struct tallies *tallies, struct weft_error **error)
{
    struct weft_window span;
    TRY(weft_trace_event_span(trace, &span, error));
    span.begin_ns = span.begin_ns > window.begin_ns ? span.begin_ns : window.begin_ns;
    span.end_ns = span.end_ns < window.end_ns ? span.end_ns : window.end_ns;
    const bool has_span = span.begin_ns < span.end_ns;
    const struct weft_cell cells[] = {
        weft_cell_text(weft_host_name(weft_trace_host(trace))),
        weft_cell_signed(0),
        weft_cell_time(has_span ? span.begin_ns : WEFT_TIME_UNKNOWN),
        weft_cell_time(has_span ? span.end_ns : WEFT_TIME_UNKNOWN),
        weft_cell_text(weft_trace_kernel_release(trace)),
    };
    TRY(weft_tally_add(tallies->hosts, cells, NULL, error));
    TRY(has_span ? add_date(trace, span.begin_ns, tallies->dates, error) : WEFT_OK);
    return add_losses(trace, window, tallies->losses, error);
}

enum weft_status weft_report_tally(const struct weft_traces *traces, const struct weft_host *host,
                                   struct weft_window window, const uint64_t *counts,
                                   struct weft_result *result, struct weft_error **error)
{
    struct tallies tallies;
    TRY(open_tallies(result, &tallies, error));
    const struct class_range classes = weft_selected_classes(traces, host);
    for (size_t i = classes.first; i < classes.first + classes.count; i++) {
        if (counts[i] > 0) {
            const struct weft_class *event_class = weft_traces_class(traces, i);
            struct weft_cell cells[5] = {weft_cell_text(weft_class_name(event_class)),
                                         weft_cell_unsigned(counts[i])};
            TRY(weft_tally_add(tallies.names, cells, NULL, error));
            cells[0].text = weft_host_name(weft_trace_host(weft_class_trace(event_class)));
            TRY(weft_tally_add(tallies.hosts, cells, NULL, error));
        }
    }
    for (size_t i = 0; i < weft_traces_trace_count(traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(traces, i);
        if (!host || weft_trace_host(trace) == host) {
            TRY(add_trace(trace, window, &tallies, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status rank_names(const struct weft_table *names, struct weft_table **table,
                                   struct weft_error **error)
{
    static const struct weft_column columns[] = {{"event", WEFT_UNIT_LABEL, 0},
                                                 {"events", WEFT_UNIT_COUNT, 0},
                                                 {"share_ppm", WEFT_UNIT_SHARE, 0}};
    int64_t events = 0;
    for (size_t row = 0; row < weft_table_row_count(names); row++) {
        events = weft_report_sum(events, weft_table_value(names, row, "events"));
    }
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t row = 0; row < weft_table_row_count(names); row++) {
        const struct weft_cell count = weft_table_value(names, row, "events");
        const struct weft_cell cells[] = {weft_table_value(names, row, "event"), count,
                                          weft_report_share(count.integer, events)};
        TRY(weft_table_add_row(*table, cells, error));
    }
    return weft_table_sort(*table, "events", error);
}

enum weft_status weft_report_present(struct weft_report *report, struct weft_result *result,
                                     struct weft_error **error)
{
    for (enum finding i = 0; i < QUESTION_COUNT; i++) {
        const struct weft_question question = question_of(i);
        TRY(weft_analysis_present(&question, result, &report->tables[i], error));
    }
    struct tallies tallies;
    struct weft_table *names = NULL;
    TRY(open_tallies(result, &tallies, error));
    TRY(weft_tally_to_table(tallies.hosts, &report->tables[FINDING_HOSTS], error));
    TRY(weft_tally_to_table(tallies.dates, &report->tables[FINDING_DATES], error));
    TRY(weft_tally_to_table(tallies.losses, &report->tables[FINDING_LOSSES], error));
    TRY(weft_tally_to_table(tallies.names, &names, error));
    const enum weft_status status = rank_names(names, &report->tables[FINDING_NAMES], error);
    weft_table_destroy(names);
    return status;
}

struct weft_table *weft_report_table(const struct weft_report *report, const char *name)
{
    for (size_t i = 0; i < FINDING_COUNT; i++) {
        if (strcmp(findings[i].name, name) == 0) {
            return report->tables[i];
        }
    }
    return NULL;
}

const struct weft_path *weft_report_path(const struct weft_report *report)
{
    return report->path;
}

void weft_report_destroy(struct weft_report *report)
{
    if (report) {
        for (size_t i = 0; i < FINDING_COUNT; i++) {
            weft_table_destroy(report->tables[i]);
        }
        weft_path_destroy(report->path);
        weft_history_destroy(report->history);
        free(report);
    }
}
