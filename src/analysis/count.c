/* How many events there are. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/built_in.h"
#include "base/error.h"
#include "base/text.h"
#include "engine/count.h"

enum {
    MILLION = 1000000
};

struct tallies {
    struct weft_tally *traces;
    struct weft_tally *names;
};

static enum weft_status open_tallies(struct weft_result *result, struct tallies *tallies,
                                     struct weft_error **error)
{
    static const struct weft_tally_column traces[] = {
        {"path", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"events", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    };
    static const struct weft_tally_column names[] = {
        {"event", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"events", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    };
    TRY(weft_result_open_tally(result, "traces", traces, COUNT_OF(traces), 0, &tallies->traces,
                               error));
    return weft_result_open_tally(result, "names", names, COUNT_OF(names), 0, &tallies->names,
                                  error);
}

static enum weft_status add_to_trace(struct weft_tally *tally, const struct weft_trace *trace,
                                     uint64_t count, struct weft_error **error)
{
    const struct weft_cell cells[] = {weft_cell_text(weft_trace_path(trace)),
                                      weft_cell_text(weft_host_name(weft_trace_host(trace))),
                                      weft_cell_unsigned(count)};
    return weft_tally_add(tally, cells, NULL, error);
}

static enum weft_status tally_counts(const struct weft_traces *traces, const struct weft_host *host,
                                     const uint64_t *counts, const struct tallies *tallies,
                                     struct weft_error **error)
{
    for (size_t i = 0; i < weft_traces_trace_count(traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(traces, i);
        if (!host || weft_trace_host(trace) == host) {
            TRY(add_to_trace(tallies->traces, trace, 0, error));
        }
    }
    const struct class_range classes = weft_selected_classes(traces, host);
    for (size_t i = classes.first; i < classes.first + classes.count; i++) {
        if (counts[i] > 0) {
            const struct weft_class *event_class = weft_traces_class(traces, i);
            const struct weft_cell cells[] = {weft_cell_text(weft_class_name(event_class)),
                                              weft_cell_unsigned(counts[i])};
            TRY(weft_tally_add(tallies->names, cells, NULL, error));
            TRY(add_to_trace(tallies->traces, weft_class_trace(event_class), counts[i], error));
        }
    }
    return WEFT_OK;
}

static enum weft_status collect(const struct weft_question *question,
                                const struct weft_inquiry *piece, struct weft_result *result,
                                struct weft_error **error)
{
    (void)question;
    struct tallies tallies;
    TRY(open_tallies(result, &tallies, error));
    uint64_t *counts = calloc(weft_traces_class_count(piece->traces) + 1, sizeof *counts);
    if (!counts) {
        return weft_fail_memory(error);
    }
    enum weft_status status = weft_count_more(piece->traces, piece->selection, counts, error);
    if (status == WEFT_OK) {
        status = tally_counts(piece->traces, piece->selection->host, counts, &tallies, error);
    }
    free(counts);
    return status;
}

struct summary {
    uint64_t events;
    size_t trace_count;
    struct weft_table *names;
};

static enum weft_status add_trace(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    (void)error;
    struct summary *summary = context;
    summary->events += (uint64_t)row->cells[2].integer;
    summary->trace_count++;
    return WEFT_OK;
}

static enum weft_status add_name(void *context, const struct weft_tally_row *row,
                                 struct weft_error **error)
{
    struct summary *summary = context;
    const uint64_t count = (uint64_t)row->cells[1].integer;
    const double share = count < summary->events ? (double)count / (double)summary->events : 1;
    const struct weft_cell cells[] = {row->cells[0], row->cells[1],
                                      weft_cell_signed((int64_t)(share * MILLION))};
    return weft_table_add_row(summary->names, cells, error);
}

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"event", WEFT_UNIT_LABEL, 0},
        {"events", WEFT_UNIT_COUNT, 0},
        {"share_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_PEOPLE},
    };
    struct tallies tallies;
    TRY(open_tallies(inquiry->result, &tallies, error));
    if (weft_question_argument(question, "traces")) {
        return weft_tally_to_table(tallies.traces, table, error);
    }
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    struct summary summary = {.names = *table};
    TRY(weft_tally_visit(tallies.traces, add_trace, &summary, error));
    TRY(weft_tally_visit(tallies.names, add_name, &summary, error));
    char events[WEFT_QUANTITY_BYTES];
    char total[128];
    (void)snprintf(total, sizeof total, "%s event%s in %zu trace%s.",
                   weft_quantity_format((int64_t)summary.events, WEFT_UNIT_COUNT, events),
                   weft_plural(summary.events), summary.trace_count,
                   weft_plural(summary.trace_count));
    TRY(weft_table_add_footnote(*table, total, error));
    return weft_table_sort(*table, "events", error);
}

const struct weft_analysis weft_count_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "count",
    .summary = "how many events there are, of each name",
    .description = "Walks every event, so it also shows whether a trace is sound. JSON gives the "
                   "count of each trace too.",
    .examples = "weft count trace/\n"
                "weft count --filter 'state.process == \"nginx\"' --format json trace/\n",
    .options =
        (const struct weft_analysis_option[]){
            {"traces", NULL, "give a row for each trace, not for each name"},
            {0},
        },
    .answer = answer,
    .collect = collect,
};
