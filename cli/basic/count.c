/* weft count, whose JSON is more than a table. */
#include <json-c/json.h>
#include <stdlib.h>

#include "analysis/analysis.h"
#include "report/tables.h"

/* Names that differ only in bytes that are not UTF-8 share a key, and so add up. */
static bool add_json_name(struct json_object *names, const struct weft_table *table, size_t row)
{
    char *key = weft_text_clean(weft_cli_text(table, row, "event"), WEFT_TEXT_FOR_JSON);
    const bool added =
        key && weft_cli_json_add(names, key,
                                 json_object_new_uint64(
                                     json_object_get_uint64(json_object_object_get(names, key)) +
                                     (uint64_t)weft_table_cell(table, row, 1).integer));
    free(key);
    return added;
}

static bool add_json_trace(struct json_object *traces, const struct weft_table *table, size_t row)
{
    struct json_object *trace = json_object_new_object();
    return weft_cli_json_add(traces, NULL, trace) &&
           weft_cli_json_add(trace, "path",
                             weft_cli_json_text(weft_cli_text(table, row, "path"))) &&
           weft_cli_json_add(trace, "host",
                             weft_cli_json_text(weft_cli_text(table, row, "host"))) &&
           weft_cli_json_add(trace, "events",
                             json_object_new_int64(weft_table_value(table, row, "events").integer));
}

static enum weft_status show_json(struct job *job, struct weft_table *names,
                                  const struct weft_table *traces, struct weft_error **error)
{
    TRY(weft_cli_has(job, "sort") ? weft_table_sort(names, weft_cli_value(job, "sort"), error)
                                  : WEFT_OK);
    TRY(weft_cli_judge(job, names, error));
    uint64_t events = 0;
    for (size_t row = 0; row < weft_table_row_count(traces); row++) {
        events += (uint64_t)weft_table_value(traces, row, "events").integer;
    }
    struct json_object *object = json_object_new_object();
    bool complete = weft_cli_json_add(object, "events", json_object_new_uint64(events)) &&
                    weft_cli_json_add(object, "traces", json_object_new_array()) &&
                    weft_cli_json_add(object, "names", json_object_new_object());
    for (size_t row = 0; complete && row < weft_table_row_count(traces); row++) {
        complete = add_json_trace(json_object_object_get(object, "traces"), traces, row);
    }
    const size_t count = weft_table_row_count(names);
    for (size_t row = 0; complete && row < count && (job->limit == 0 || row < job->limit); row++) {
        complete = add_json_name(json_object_object_get(object, "names"), names, row);
    }
    if (!complete) {
        json_object_put(object);
        return FAIL_MEMORY(error);
    }
    return weft_cli_show_json(job, object, error);
}

static enum weft_status present_count(struct job *job, struct weft_result *result,
                                      struct weft_error **error)
{
    if (job->format != WEFT_TABLE_JSON || weft_cli_has(job, "traces")) {
        return weft_cli_present_analysis(job, result, error);
    }
    const struct weft_argument of_traces = {"traces", ""};
    struct weft_question question = {.analysis = job->command->data, .arguments = &of_traces};
    struct weft_table *names = NULL;
    struct weft_table *traces = NULL;
    TRY(weft_analysis_present(&question, result, &names, error));
    question.argument_count = 1;
    enum weft_status status = weft_analysis_present(&question, result, &traces, error);
    status = status == WEFT_OK ? show_json(job, names, traces, error) : status;
    weft_table_destroy(traces);
    weft_table_destroy(names);
    return status;
}

const struct command weft_count_command = {
    .name = "count",
    .topic = TOPIC_READ,
    .uses = USES_EVENTS | USES_OUTPUT | USES_TABLE,
    .collect = weft_cli_collect_analysis,
    .present = present_count,
};
