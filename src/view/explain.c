/* The critical path of any thread and window. */
#include <inttypes.h>

#include "analysis/path/history.h"
#include "base/error.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    MOST_CAUSES = 30
};

/* What segments have in common is written once, as a step. Returns its number. */
static size_t intern_step(struct intern_set *steps, struct buffer *text,
                          const struct weft_path_segment *segment)
{
    struct json_object *entry = json_object_new_object();
    text->length = 0;
    add_text(text, entry, "host", weft_host_name(segment->host));
    add_number(text, entry, "tid", weft_thread_tid(segment->thread));
    add_text(text, entry, "thread", weft_thread_name(segment->thread));
    add_text(text, entry, "state", weft_path_state_name(segment->state));
    add_text(text, entry, "syscall", segment->syscall);
    add_text(text, entry, "detail", segment->detail);
    weft_json_append(text, entry);
    const struct interned *step =
        text->failed ? NULL : weft_intern(steps, text->bytes, text->length);
    text->failed = !step;
    return step ? step->number : 0;
}

static void append_segments(const struct weft_timeline *timeline, const struct weft_path *path,
                            size_t most, struct buffer *out)
{
    const size_t count = weft_path_segment_count(path);
    struct intern_set steps = {0};
    struct buffer text = {0};
    weft_buffer_printf(out, "\"segmentCount\":%zu,\"begin\":%" PRId64 ",\"segments\":[", count,
                       count ? weft_timeline_offset(timeline, weft_path_segment(path, 0)->begin_ns)
                             : 0);
    for (size_t i = 0; i < count && i < most; i++) {
        const struct weft_path_segment *segment = weft_path_segment(path, i);
        weft_buffer_printf(out, "%s[%" PRId64 ",%zu", i > 0 ? "," : "",
                           segment->end_ns - segment->begin_ns,
                           intern_step(&steps, &text, segment));
        if (segment->uncertainty_ns != WEFT_TIME_UNKNOWN) {
            weft_buffer_printf(out, ",%" PRId64, segment->uncertainty_ns);
        }
        weft_buffer_append_text(out, "]");
    }
    weft_buffer_append_text(out, "],\"steps\":[");
    for (size_t i = 0; i < steps.by_number.count; i++) {
        weft_buffer_printf(out, "%s%s", i > 0 ? "," : "", steps.by_number.items[i]->bytes);
    }
    weft_buffer_append_text(out, "]");
    out->failed |= text.failed;
    weft_buffer_release(&text);
    weft_intern_release(&steps);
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
        weft_buffer_append_text(out, "{");
        append_segments(timeline, path, query.most_segments, out);
        weft_buffer_append_text(out, ",\"causes\":");
        weft_timeline_append_table(timeline, causes, MOST_CAUSES, out);
        weft_buffer_append_text(out, "}");
    }
    weft_table_destroy(causes);
    weft_path_destroy(path);
    return status;
}
