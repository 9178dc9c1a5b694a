/* How well the hosts' clocks are known. */
#include "base/error.h"
#include "sync/sync.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    BOUND_STEPS = 128,
    MOST_GRAPHS = 64,
};

void weft_timeline_describe_clock(const struct weft_timeline *timeline,
                                  const struct shown_host *host, struct buffer *out,
                                  struct json_object *entry)
{
    const struct weft_sync *clocks = timeline->options.clocks;
    size_t index = 0;
    if (!clocks || !weft_sync_find_host(clocks, weft_host_name(host->host), &index)) {
        return;
    }
    struct json_object *clock = add_object(out, entry, "clock");
    add_number(out, clock, "island", (int64_t)weft_sync_host_island(clocks, index));
    weft_json_add(out, clock, "isReference",
                  json_object_new_boolean(weft_sync_host_is_reference(clocks, index)));
    const int64_t first_ns = MINIMUM(host->span.begin_ns, host->span.end_ns);
    const int64_t length_ns = MAXIMUM(host->span.end_ns - 1 - first_ns, 0);
    add_number(out, clock, "begin", first_ns);
    add_number(out, clock, "end", host->span.end_ns);
    struct json_object *early = add_array(out, clock, "early");
    struct json_object *late = add_array(out, clock, "late");
    for (int64_t step = 0; step <= BOUND_STEPS; step++) {
        /* The worst up to both neighbours, since the page joins these by straight lines. */
        const int64_t begin_ns = timeline->window.begin_ns + first_ns;
        const struct clock_bounds errors = weft_sync_host_errors(
            clocks, index,
            (struct weft_window){begin_ns + length_ns * MAXIMUM(step - 1, 0) / BOUND_STEPS,
                                 begin_ns +
                                     length_ns * MINIMUM(step + 1, BOUND_STEPS) / BOUND_STEPS});
        add_number(out, early, NULL, errors.min_ns);
        add_number(out, late, NULL, errors.max_ns);
    }
}

static enum weft_status list_graphs(const struct weft_sync *sync, struct buffer *out,
                                    struct weft_error **error)
{
    const size_t count = sync ? weft_sync_link_count(sync) : 0;
    struct json_object *answer = json_object_new_object();
    add_number(out, answer, "linkCount", (int64_t)count);
    struct json_object *list = add_array(out, answer, "graphs");
    for (size_t i = 0; i < count && i < MOST_GRAPHS; i++) {
        char *svg = NULL;
        const enum weft_status status = weft_sync_draw_link(sync, i, &svg, error);
        if (status != WEFT_OK) {
            json_object_put(answer);
            return status;
        }
        size_t first = 0;
        size_t second = 0;
        weft_sync_link_hosts(sync, i, &first, &second);
        struct json_object *graph = add_object(out, list, NULL);
        add_text(out, graph, "first", weft_sync_host_name(sync, first));
        add_text(out, graph, "second", weft_sync_host_name(sync, second));
        add_text(out, graph, "svg", svg);
        free(svg);
    }
    weft_json_append(out, answer);
    return WEFT_OK;
}

enum weft_status weft_timeline_list_graphs(const struct weft_timeline *timeline, struct buffer *out,
                                           struct weft_error **error)
{
    struct weft_error *cause = NULL;
    const enum weft_status status = list_graphs(timeline->options.clocks, out, &cause);
    if (status != WEFT_OK && status != WEFT_ERROR_UNSUPPORTED) {
        (void)weft_fail(error, status, "%s", weft_error_message(cause));
    }
    weft_error_destroy(cause);
    /* Clocks from a file come without their messages. */
    return status == WEFT_ERROR_UNSUPPORTED ? list_graphs(timeline->messages, out, error) : status;
}
