/* The stacks with which waits begin, and those of their wakers. */
#include <inttypes.h>

#include "base/error.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    MOST_CAPTURES = 200000
};

struct listing {
    struct weft_timeline *timeline;
    struct buffer *out;
    size_t host; /* its index */
    size_t count;
    struct map listed;         /* stacks, by number */
    struct json_object *texts; /* each a number and a text */
};

static enum weft_status add_capture(void *context, const struct weft_capture *capture,
                                    struct weft_error **error)
{
    struct listing *listing = context;
    const struct weft_stack *stack = capture->stack;
    const bool is_waking = capture->kind == WEFT_CAPTURE_WAKING;
    const int64_t tid = is_waking ? capture->peer_tid : capture->tid;
    if (tid <= 0) {
        return WEFT_OK;
    }
    if (listing->count == MOST_CAPTURES) {
        return WEFT_END;
    }
    if (!weft_map_get(&listing->listed, stack->number)) {
        const char *text = weft_stacks_text(listing->timeline->stacks, stack);
        if (!text || !weft_map_put(&listing->listed, stack->number, listing)) {
            return weft_fail_memory(error);
        }
        struct json_object *entry = add_array(listing->out, listing->texts, NULL);
        add_number(listing->out, entry, NULL, (int64_t)stack->number);
        add_text(listing->out, entry, NULL, text);
    }
    weft_buffer_printf(listing->out, "%s[%zu,%" PRId64 ",%" PRId64 ",%d,%zu]",
                       listing->count++ > 0 ? "," : "", listing->host, tid,
                       weft_timeline_offset(listing->timeline, capture->time_ns), is_waking,
                       stack->number);
    return WEFT_OK;
}

enum weft_status weft_timeline_list_stacks(struct weft_timeline *timeline,
                                           struct weft_window window, struct buffer *out,
                                           struct weft_error **error)
{
    const struct weft_capture_choice choice = {.size = sizeof choice,
                                               .kinds = WEFT_CAPTURE_SWITCH | WEFT_CAPTURE_WAKING};
    struct listing listing = {timeline, out, .texts = json_object_new_array()};
    enum weft_status status = WEFT_OK;
    window = weft_timeline_absolute(timeline, window);
    weft_buffer_append_text(out, "{\"captures\":[");
    for (; status == WEFT_OK && listing.host < timeline->host_count; listing.host++) {
        const struct weft_selection selection = {sizeof selection, &window, NULL,
                                                 timeline->hosts[listing.host].host};
        if (weft_stacks_kinds(timeline->stacks, selection.host) & choice.kinds) {
            status = weft_stacks_visit(timeline->stacks, &selection, &choice, add_capture, &listing,
                                       error);
        }
    }
    weft_buffer_printf(
        out, "],\"isCut\":%s,\"texts\":", listing.count == MOST_CAPTURES ? "true" : "false");
    weft_json_append(out, listing.texts);
    weft_buffer_append_text(out, "}");
    weft_map_release(&listing.listed);
    return status;
}
