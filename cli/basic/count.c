/* weft count */
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>

#include "command.h"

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
    for (size_t i = 0; i < weft_traces_class_count(traces); i++) {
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

static enum weft_status collect_count(struct job *job, const struct weft_selection *piece,
                                      struct weft_result *result, struct weft_error **error)
{
    struct tallies tallies;
    TRY(open_tallies(result, &tallies, error));
    uint64_t *counts = calloc(weft_traces_class_count(job->traces) + 1, sizeof *counts);
    if (!counts) {
        return FAIL_MEMORY(error);
    }
    enum weft_status status = weft_count(job->traces, piece, counts, error);
    if (status == WEFT_OK) {
        status = tally_counts(job->traces, piece->host, counts, &tallies, error);
    }
    free(counts);
    return status;
}

struct summary {
    uint64_t events;
    size_t trace_count;
    struct json_object *traces;
    struct weft_table *names;
};

static const char *text_of(struct weft_cell cell)
{
    return cell.text ? cell.text : "";
}

static enum weft_status add_trace(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    struct summary *summary = context;
    summary->events += (uint64_t)row->cells[2].integer;
    summary->trace_count++;
    struct json_object *trace = json_object_new_object();
    const bool added =
        weft_cli_json_add(summary->traces, NULL, trace) &&
        weft_cli_json_add(trace, "path", weft_cli_json_text(text_of(row->cells[0]))) &&
        weft_cli_json_add(trace, "host", weft_cli_json_text(text_of(row->cells[1]))) &&
        weft_cli_json_add(trace, "events", json_object_new_int64(row->cells[2].integer));
    return added ? WEFT_OK : FAIL_MEMORY(error);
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

static enum weft_status summarise(const struct tallies *tallies, struct summary *summary,
                                  struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"event", WEFT_UNIT_LABEL, 0},
        {"events", WEFT_UNIT_COUNT, 0},
        {"share_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_PEOPLE},
    };
    TRY(weft_tally_visit(tallies->traces, add_trace, summary, error));
    TRY(weft_table_create(columns, COUNT_OF(columns), &summary->names, error));
    TRY(weft_tally_visit(tallies->names, add_name, summary, error));
    return weft_table_sort(summary->names, "events", error);
}

/* Names that differ only in bytes that are not UTF-8 share a key, and so add up. */
static bool add_json_name(struct json_object *names, const struct weft_table *table, size_t row)
{
    char *key = weft_text_clean(text_of(weft_table_cell(table, row, 0)), WEFT_TEXT_FOR_JSON);
    const bool added =
        key && weft_cli_json_add(names, key,
                                 json_object_new_uint64(
                                     json_object_get_uint64(json_object_object_get(names, key)) +
                                     (uint64_t)weft_table_cell(table, row, 1).integer));
    free(key);
    return added;
}

static enum weft_status show_json(struct job *job, const struct summary *summary,
                                  struct weft_error **error)
{
    if (weft_cli_has(job, "sort")) {
        TRY(weft_table_sort(summary->names, weft_cli_value(job, "sort"), error));
    }
    TRY(weft_cli_judge(job, summary->names, error));
    struct json_object *object = json_object_new_object();
    bool complete = weft_cli_json_add(object, "events", json_object_new_uint64(summary->events)) &&
                    weft_cli_json_add(object, "traces", json_object_get(summary->traces)) &&
                    weft_cli_json_add(object, "names", json_object_new_object());
    const size_t count = weft_table_row_count(summary->names);
    for (size_t row = 0; complete && row < count && (job->limit == 0 || row < job->limit); row++) {
        complete = add_json_name(json_object_object_get(object, "names"), summary->names, row);
    }
    if (!complete) {
        json_object_put(object);
        return FAIL_MEMORY(error);
    }
    return weft_cli_show_json(job, object, error);
}

static enum weft_status show_table(struct job *job, const struct summary *summary,
                                   struct weft_error **error)
{
    char events[WEFT_QUANTITY_BYTES];
    char total[128];
    (void)snprintf(total, sizeof total, "%s event%s in %zu trace%s.",
                   weft_quantity_format((int64_t)summary->events, WEFT_UNIT_COUNT, events),
                   summary->events == 1 ? "" : "s", summary->trace_count,
                   summary->trace_count == 1 ? "" : "s");
    TRY(weft_table_add_footnote(summary->names, total, error));
    return weft_cli_show(job, summary->names, error);
}

static enum weft_status present_count(struct job *job, struct weft_result *result,
                                      struct weft_error **error)
{
    struct tallies tallies;
    TRY(open_tallies(result, &tallies, error));
    struct summary summary = {.traces = json_object_new_array()};
    enum weft_status status = summarise(&tallies, &summary, error);
    if (status == WEFT_OK) {
        status = job->format == WEFT_TABLE_JSON ? show_json(job, &summary, error)
                                                : show_table(job, &summary, error);
    }
    json_object_put(summary.traces);
    weft_table_destroy(summary.names);
    return status;
}

const struct command weft_count_command = {
    .name = "count",
    .summary = "how many events there are, of each name",
    .description = "Walks every event, so it also shows whether a trace is sound. JSON gives the "
                   "count of each trace too.",
    .examples = "weft count trace/\n"
                "weft count --filter 'state.process == \"nginx\"' --format json trace/\n",
    .topic = TOPIC_READ,
    .uses = USES_EVENTS | USES_OUTPUT | USES_TABLE,
    .collect = collect_count,
    .present = present_count,
};
