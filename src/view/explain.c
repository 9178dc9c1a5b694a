/* The waits that are worth explaining, and the critical path of any. */
#include "analysis/path/history.h"
#include "base/error.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    MOST_CAUSES = 30,
    MOST_WAITS = 50,
};

static void add_segment(struct buffer *out, struct json_object *list,
                        const struct weft_timeline *timeline,
                        const struct weft_path_segment *segment)
{
    struct json_object *entry = add_object(out, list, NULL);
    add_number(out, entry, "begin", weft_timeline_offset(timeline, segment->begin_ns));
    add_number(out, entry, "end", weft_timeline_offset(timeline, segment->end_ns));
    add_text(out, entry, "host", weft_host_name(segment->host));
    add_number(out, entry, "tid", weft_thread_tid(segment->thread));
    add_text(out, entry, "thread", weft_thread_name(segment->thread));
    add_text(out, entry, "state", weft_path_state_name(segment->state));
    add_text(out, entry, "syscall", segment->syscall);
    add_text(out, entry, "detail", segment->detail);
    add_number(out, entry, "uncertainty", segment->uncertainty_ns);
}

/* Is keyed by the names of the columns. */
static void add_row(struct buffer *out, struct json_object *list,
                    const struct weft_timeline *timeline, const struct weft_table *table,
                    size_t row)
{
    struct json_object *entry = add_object(out, list, NULL);
    for (size_t i = 0; i < weft_table_column_count(table); i++) {
        const struct weft_column *column = weft_table_column(table, i);
        const struct weft_cell cell = weft_table_cell(table, row, i);
        if (column->unit == WEFT_UNIT_INSTANT) {
            add_number(out, entry, column->name, weft_timeline_offset(timeline, cell.integer));
        } else {
            weft_json_add_cell(out, entry, column->name, cell);
        }
    }
}

static void add_causes(struct buffer *out, struct json_object *answer,
                       const struct weft_timeline *timeline, const struct weft_table *causes)
{
    struct json_object *list = add_array(out, answer, "causes");
    for (size_t row = 0; row < weft_table_row_count(causes) && row < MOST_CAUSES; row++) {
        add_row(out, list, timeline, causes, row);
    }
    list = add_array(out, answer, "warnings");
    for (size_t i = 0; i < weft_table_warning_count(causes); i++) {
        add_text(out, list, NULL, weft_table_warning(causes, i));
    }
}

static enum weft_status open_history(struct weft_timeline *timeline, struct weft_error **error)
{
    TRY(weft_timeline_find_messages(timeline, error));
    const struct weft_history_options options = {
        .size = sizeof options,
        .window = &timeline->window,
        .messages = timeline->messages,
        .clocks = timeline->options.clocks,
    };
    TRY(weft_history_create(timeline->traces, &options, &timeline->history, error));
    for (size_t i = 0; i < timeline->host_count; i++) {
        TRY(weft_history_borrow(timeline->history, &timeline->hosts[i].tracks, error));
    }
    return WEFT_OK;
}

enum weft_status weft_timeline_explain(struct weft_timeline *timeline, struct path_query query,
                                       struct buffer *out, struct weft_error **error)
{
    if (!timeline->history) {
        TRY(open_history(timeline, error));
    }
    struct weft_path *path = NULL;
    struct weft_table *causes = NULL;
    TRY(weft_path_create(timeline->history, query.host->host, query.tid,
                         weft_timeline_absolute(timeline, query.window), &path, error));
    const enum weft_status status = weft_path_tabulate(path, WEFT_PATH_CAUSES, &causes, error);
    if (status == WEFT_OK) {
        const size_t count = weft_path_segment_count(path);
        struct json_object *answer = json_object_new_object();
        add_number(out, answer, "segmentCount", (int64_t)count);
        struct json_object *segments = add_array(out, answer, "segments");
        for (size_t i = 0; i < count && i < query.most_segments; i++) {
            add_segment(out, segments, timeline, weft_path_segment(path, i));
        }
        add_causes(out, answer, timeline, causes);
        weft_json_append(out, answer);
    }
    weft_table_destroy(causes);
    weft_path_destroy(path);
    return status;
}

enum weft_status weft_timeline_list_waits(const struct weft_timeline *timeline, struct buffer *out,
                                          struct weft_error **error)
{
    const struct weft_question question = {.analysis = weft_path_wait_finder()};
    const struct weft_selection selection = {
        .size = sizeof selection,
        .window = &timeline->window,
        .host = timeline->host_count == 1 ? timeline->hosts->host : NULL,
    };
    struct weft_result *result = NULL;
    struct weft_table *waits = NULL;
    TRY(weft_result_create(&result, error));
    enum weft_status status =
        weft_analysis_collect(timeline->traces, &question, 1, &selection, NULL, result, error);
    if (status == WEFT_OK) {
        status = weft_analysis_present(&question, result, &waits, error);
    }
    if (status == WEFT_OK) {
        struct json_object *list = json_object_new_array();
        for (size_t row = 0; row < weft_table_row_count(waits) && row < MOST_WAITS; row++) {
            add_row(out, list, timeline, waits, row);
        }
        weft_json_append(out, list);
    }
    weft_table_destroy(waits);
    weft_result_destroy(result);
    return status;
}
