/* Counts the programs' spans in the report's own pass, so that a trace without any is spared the
 * passes of weft/slow.h. */
#include <weft/spans.h>

#include "analysis/report/report.h"
#include "analysis/spans/finder.h"
#include "history/history.h"
#include "table/result.h"

static const struct weft_tally_column columns[] = {
    {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"spans", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
};

struct span_count {
    struct weft_tally *tally;
    struct weft_spans *spans;
    uint64_t count;
};

static enum weft_status count_span(void *context, const struct weft_span *span,
                                   struct weft_error **error)
{
    (void)span;
    (void)error;
    ((struct span_count *)context)->count++;
    return WEFT_OK;
}

static enum weft_status count_mark(void *context, const struct weft_event *event,
                                   struct weft_error **error)
{
    (void)event;
    return count_span(context, NULL, error);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct span_count *counting = context;
    const struct weft_spans_options asked = {.size = sizeof asked,
                                             .flags = WEFT_SPANS_OF_PROGRAMS | WEFT_SPANS_QUIET,
                                             .context = counting,
                                             .on_span = count_span};
    TRY(weft_run_open_tally(run, "spans", columns, COUNT_OF(columns), 0, &counting->tally, error));
    /* A span may begin in any earlier slice. Several hosts are not cut, so need no survey. */
    const bool counts_marks = weft_run_argument(run, "marks") != NULL;
    bool may_have_spans = !counts_marks;
    if (may_have_spans && run->traces && !run->pass && weft_traces_host_count(run->traces) == 1) {
        TRY(weft_traces_may_have_spans(run->traces, &may_have_spans, error));
    }
    weft_run_use_facts(run, may_have_spans ? 0 : WEFT_FACTS_ADD_UP, NULL);
    TRY(weft_spans_create(run, &asked, &counting->spans, error));
    counting->spans->mark_hook = counts_marks ? count_mark : NULL;
    return WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    return weft_spans_start(((struct span_count *)context)->spans, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct span_count *counting = context;
    TRY(weft_spans_finish(counting->spans, error));
    const struct weft_cell cells[] = {weft_cell_text(weft_host_name(weft_run_host(run))),
                                      weft_cell_unsigned(counting->count)};
    return counting->count > 0 ? weft_tally_add(counting->tally, cells, NULL, error) : WEFT_OK;
}

static void release(void *context)
{
    weft_spans_destroy(((struct span_count *)context)->spans);
}

static const struct weft_analysis_option options[] = {
    {"marks", NULL, "count the events that may begin or end a span, which windows can share"},
    {0},
};

const struct weft_analysis weft_span_count_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "span-count",
    .options = options,
    .context_bytes = sizeof(struct span_count),
    .prepare = prepare,
    .start = start,
    .finish = finish,
    .release = release,
};

/* trace-cmd declares the markers whether or not anything writes one, and spans would keep the whole
 * report on one thread. */
bool weft_span_count_seeks_marks(const struct weft_traces *traces,
                                 const struct weft_selection *selection)
{
    return traces->options.threads >= LEAST_THREADS_TO_READ_AGAIN && traces->traces.count == 1 &&
           traces->traces.items[0]->producer->recorder == RECORDER_TRACE_CMD &&
           !selection->filter && (!selection->window || weft_window_is_whole(*selection->window)) &&
           weft_host_is_large(traces, traces->hosts.items[0]);
}

enum weft_status weft_span_count_pair_marks(const struct weft_traces *traces,
                                            struct weft_result *result, struct weft_error **error)
{
    const struct weft_question question = {.analysis = &weft_span_count_analysis};
    struct weft_tally *tally = NULL;
    TRY(weft_result_open_tally(result, "span-count/spans", columns, COUNT_OF(columns), 0, &tally,
                               error));
    if (weft_tally_row_count(tally) == 0) {
        return WEFT_OK;
    }
    weft_tally_clear(tally);
    return weft_analysis_collect(traces, &question, 1, NULL, NULL, result, error);
}
