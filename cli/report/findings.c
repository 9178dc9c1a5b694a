#include "report/findings.h"

#include <stdlib.h>
#include <string.h>

#include "frame.h"
#include "report/fatal.h"
#include "report/verdicts.h"

enum {
    QUESTION_COUNT = FINDING_CALLS + 1
};

/* Enough to get past the tracer's own threads. */
static const struct weft_argument many[] = {{"worst", "1000"}, {"by", "process"}};
static const struct weft_argument few[] = {{"worst", "5"}};
static const struct weft_argument disks[] = {{"by", "disk"}, {"worst", "5"}};
static const struct weft_argument by_thread[] = {{"by", "process,thread"}};
static const struct weft_argument by_command[] = {{"by", "command"}};
static const struct weft_argument with_calls[] = {{"calls", ""}};

/* A view is left out unless some event's name holds its `clue`. Else a trace that was never meant
 * to answer it would draw a warning for each host. */
static const struct {
    const char *analysis; /* NULL for one that is no command */
    const char *clue;
    const struct weft_argument *arguments;
    size_t argument_count;
    const char *label;
} views[QUESTION_COUNT] = {
    [FINDING_TOP] = {.analysis = "top"},
    [FINDING_CPUS] = {.analysis = "cpus"},
    [FINDING_SYSCALLS] = {"syscalls", "syscall", many, COUNT_OF(many), NULL},
    [FINDING_SCHED] = {"sched", NULL, many, COUNT_OF(many), NULL},
    [FINDING_IRQ] = {"irq", "irq", few, COUNT_OF(few), NULL},
    [FINDING_DISKS] = {"io", "block_rq_complete", disks, COUNT_OF(disks), "disks"},
    [FINDING_IO] = {"io", "syscall", by_thread, COUNT_OF(by_thread), NULL},
    [FINDING_MEMORY] = {"memory", "mm_page_alloc", by_thread, COUNT_OF(by_thread), NULL},
    [FINDING_COMMANDS] = {"top", NULL, by_command, COUNT_OF(by_command), "commands"},
    [FINDING_FATAL] = {.clue = "FATAL_"},
    [FINDING_CALLS] = {.arguments = with_calls, .argument_count = COUNT_OF(with_calls)},
};

static struct weft_question question_of(const struct job *job, size_t finding)
{
    const char *name = views[finding].analysis;
    const struct weft_analysis *unlisted =
        finding == FINDING_FATAL ? &weft_cli_fatal_finder : weft_path_wait_finder();
    return (struct weft_question){
        .analysis = name ? weft_registry_find(job->catalog->registry, name) : unlisted,
        .arguments = views[finding].arguments,
        .argument_count = views[finding].argument_count,
        .label = views[finding].label,
    };
}

static bool is_worth_asking(const struct job *job, size_t finding)
{
    const char *clue = views[finding].clue;
    /* A mapping file may call interrupts anything. */
    bool is_found = !clue || (finding == FINDING_IRQ && weft_cli_has(job, "map"));
    for (size_t i = 0; !is_found && i < weft_traces_class_count(job->traces); i++) {
        is_found = strstr(weft_class_name(weft_traces_class(job->traces, i)), clue) != NULL;
    }
    return is_found;
}

struct tallies {
    struct weft_tally *hosts;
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
    return add_losses(trace, window, tallies->losses, error);
}

static enum weft_status add_counts(const struct weft_traces *traces,
                                   const struct weft_selection *piece, uint64_t *counts,
                                   const struct tallies *tallies, struct weft_error **error)
{
    TRY(weft_count(traces, piece, counts, error));
    for (size_t i = 0; i < weft_traces_class_count(traces); i++) {
        if (counts[i] > 0) {
            const struct weft_class *event_class = weft_traces_class(traces, i);
            struct weft_cell cells[5] = {weft_cell_text(weft_class_name(event_class)),
                                         weft_cell_unsigned(counts[i])};
            TRY(weft_tally_add(tallies->names, cells, NULL, error));
            cells[0].text = weft_host_name(weft_trace_host(weft_class_trace(event_class)));
            TRY(weft_tally_add(tallies->hosts, cells, NULL, error));
        }
    }
    return WEFT_OK;
}

/* A stored part must carry the clocks, as they are not at hand when it is merged. */
static const char *const clock_settings[] = {
    [WEFT_SYNC_FORM_JSON] = "synchronisation",
    [WEFT_SYNC_FORM_SUMMARY] = "summary of the synchronisation",
};

static enum weft_status store_clocks(const struct weft_sync *sync, struct weft_result *result,
                                     struct weft_error **error)
{
    for (size_t form = 0; form < COUNT_OF(clock_settings); form++) {
        if (!weft_result_setting(result, clock_settings[form])) {
            char *text = NULL;
            TRY(weft_sync_render(sync, (enum weft_sync_form)form, &text, error));
            const enum weft_status status =
                weft_result_set(result, clock_settings[form], text, error);
            free(text);
            TRY(status);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_cli_collect_findings(struct job *job, const struct weft_selection *piece,
                                           struct weft_result *result, struct weft_error **error)
{
    struct tallies tallies;
    TRY(open_tallies(result, &tallies, error));
    uint64_t *counts = calloc(weft_traces_class_count(job->traces) + 1, sizeof *counts);
    const enum weft_status status =
        counts ? add_counts(job->traces, piece, counts, &tallies, error) : FAIL_MEMORY(error);
    free(counts);
    TRY(status);
    struct weft_question questions[QUESTION_COUNT];
    size_t question_count = 0;
    for (size_t i = 0; i < QUESTION_COUNT; i++) {
        if (i != FINDING_WAITS && is_worth_asking(job, i)) {
            questions[question_count++] = question_of(job, i);
        }
    }
    TRY(weft_analysis_collect(job->traces, questions, question_count, piece, &job->window, result,
                              error));
    for (size_t i = 0; i < weft_traces_trace_count(job->traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(job->traces, i);
        if (!piece->host || weft_trace_host(trace) == piece->host) {
            TRY(add_trace(trace, piece->window ? *piece->window : job->window, &tallies, error));
        }
    }
    return job->sync && weft_cli_has(job, "partial") ? store_clocks(job->sync, result, error)
                                                     : WEFT_OK;
}

static enum weft_status take_clocks(const struct job *job, const struct weft_result *result,
                                    char **clocks, struct weft_error **error)
{
    const enum weft_sync_form form =
        job->format == WEFT_TABLE_JSON ? WEFT_SYNC_FORM_JSON : WEFT_SYNC_FORM_SUMMARY;
    if (job->sync) {
        return weft_sync_render(job->sync, form, clocks, error);
    }
    const char *stored = weft_result_setting(result, clock_settings[form]);
    *clocks = stored ? strdup(stored) : NULL;
    return stored && !*clocks ? FAIL_MEMORY(error) : WEFT_OK;
}

enum weft_status weft_cli_take_findings(struct job *job, struct weft_result *result,
                                        struct findings *findings, struct weft_error **error)
{
    struct weft_table **tables = findings->tables;
    for (size_t i = 0; i < QUESTION_COUNT; i++) {
        const struct weft_question question = question_of(job, i);
        TRY(weft_analysis_present(&question, result, &tables[i], error));
    }
    struct tallies tallies;
    TRY(open_tallies(result, &tallies, error));
    TRY(weft_tally_to_table(tallies.hosts, &tables[FINDING_HOSTS], error));
    TRY(weft_tally_to_table(tallies.names, &tables[FINDING_NAMES], error));
    TRY(weft_tally_to_table(tallies.losses, &tables[FINDING_LOSSES], error));
    TRY(weft_table_sort(tables[FINDING_NAMES], "events", error));
    const char *by = weft_cli_value(job, "by");
    findings->ranked = by && strcmp(by, "command") == 0 ? FINDING_COMMANDS : FINDING_TOP;
    if (weft_cli_has(job, "sort")) {
        TRY(weft_table_sort(tables[findings->ranked], weft_cli_value(job, "sort"), error));
    }
    for (size_t row = 0; row < weft_table_row_count(tables[FINDING_HOSTS]); row++) {
        findings->events =
            weft_cli_sum(findings->events, weft_cli_cell(tables[FINDING_HOSTS], row, "events"));
    }
    TRY(weft_cli_judge_findings(findings, error));
    TRY(take_clocks(job, result, &findings->clocks, error));
    return job->traces && job->format != WEFT_TABLE_CSV &&
                   weft_table_row_count(tables[FINDING_WAITS]) > 0
               ? weft_cli_story_open_wait(job, tables[FINDING_WAITS], STORY_AMONG_ANSWERS,
                                          &findings->story, error)
               : WEFT_OK;
}

void weft_cli_release_findings(struct findings *findings)
{
    for (size_t i = 0; i < FINDING_COUNT; i++) {
        weft_table_destroy(findings->tables[i]);
    }
    free(findings->clocks);
    weft_cli_story_close(&findings->story);
}
