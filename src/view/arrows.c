/* The messages between hosts. */
#include "base/bisect.h"
#include "base/error.h"
#include "view/timeline.h"
#include "view/values.h"

#define NOT_SHOWN UINT32_MAX

struct collector {
    struct weft_timeline *timeline;
    uint32_t *shown_hosts; /* by the index in the synchronisation */
};

enum weft_status weft_timeline_find_messages(struct weft_timeline *timeline,
                                             struct weft_error **error)
{
    const struct weft_timeline_options *options = &timeline->options;
    if (timeline->messages || !options->find_messages) {
        return WEFT_OK;
    }
    return options->find_messages(options->context, &timeline->messages, error);
}

static enum weft_status collect(void *context, const struct weft_message *message,
                                struct weft_error **error)
{
    const struct collector *collector = context;
    struct weft_timeline *timeline = collector->timeline;
    const struct weft_window window = timeline->window;
    struct weft_message arrow = *message;
    arrow.sender = collector->shown_hosts[message->sender];
    arrow.receiver = collector->shown_hosts[message->receiver];
    if (arrow.sender == arrow.receiver || arrow.sender == NOT_SHOWN ||
        arrow.receiver == NOT_SHOWN || MINIMUM(arrow.send_ns, arrow.receive_ns) < window.begin_ns ||
        MAXIMUM(arrow.send_ns, arrow.receive_ns) >= window.end_ns) {
        return WEFT_OK;
    }
    arrow.send_ns -= window.begin_ns;
    arrow.receive_ns -= window.begin_ns;
    const int64_t flight_ns = llabs(arrow.receive_ns - arrow.send_ns);
    timeline->longest_flight_ns = MAXIMUM(timeline->longest_flight_ns, flight_ns);
    return VECTOR_PUSH(&timeline->arrows, arrow) ? WEFT_OK : weft_fail_memory(error);
}

static int compare_arrows(const void *left, const void *right)
{
    const struct weft_message *a = left;
    const struct weft_message *b = right;
    if (a->send_ns != b->send_ns) {
        return COMPARE(a->send_ns, b->send_ns);
    }
    return a->sender != b->sender ? COMPARE(a->sender, b->sender)
                                  : COMPARE(a->receive_ns, b->receive_ns);
}

enum weft_status weft_timeline_read_arrows(struct weft_timeline *timeline,
                                           struct weft_error **error)
{
    TRY(weft_timeline_find_messages(timeline, error));
    if (!timeline->messages) {
        return WEFT_OK;
    }
    const size_t count = weft_sync_host_count(timeline->messages);
    struct collector collector = {timeline, calloc(count + 1, sizeof(uint32_t))};
    if (!collector.shown_hosts) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        collector.shown_hosts[i] = NOT_SHOWN;
    }
    for (size_t i = 0; i < timeline->host_count; i++) {
        size_t host = 0;
        if (weft_sync_find_host(timeline->messages, weft_host_name(timeline->hosts[i].host),
                                &host)) {
            collector.shown_hosts[host] = (uint32_t)i;
        }
    }
    const enum weft_status status =
        weft_sync_visit_messages(timeline->messages, collect, &collector, error);
    VECTOR_SORT(&timeline->arrows, compare_arrows);
    free(collector.shown_hosts);
    return status;
}

static size_t count_sent_before(const struct weft_timeline *timeline, int64_t time_ns)
{
    return BISECT(i, timeline->arrows.count, timeline->arrows.items[i].send_ns < time_ns);
}

static bool crosses(const struct weft_message *arrow, struct weft_window window)
{
    return MAXIMUM(arrow->send_ns, arrow->receive_ns) >= window.begin_ns &&
           MINIMUM(arrow->send_ns, arrow->receive_ns) < window.end_ns;
}

static void append_arrow(const struct weft_message *arrow, struct buffer *out)
{
    const int64_t numbers[] = {arrow->send_ns,    arrow->sender,   arrow->send_cpu,
                               arrow->receive_ns, arrow->receiver, arrow->receive_cpu};
    struct json_object *row = json_object_new_array();
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        add_number(out, row, NULL, numbers[i]);
    }
    weft_json_append(out, row);
}

void weft_timeline_list_arrows(const struct weft_timeline *timeline, struct weft_window window,
                               size_t most, struct buffer *out)
{
    const size_t first = count_sent_before(timeline, window.begin_ns - timeline->longest_flight_ns);
    const size_t last = count_sent_before(timeline, window.end_ns + timeline->longest_flight_ns);
    size_t count = 0;
    for (size_t i = first; i < last; i++) {
        count += crosses(&timeline->arrows.items[i], window);
    }
    /* An odd stride keeps both the requests and the replies of a strict exchange. */
    const size_t stride = ((count + most - 1) / most) | 1;
    weft_buffer_printf(out, "{\"stride\":%zu,\"arrows\":[", stride);
    size_t seen = 0;
    for (size_t i = first; i < last; i++) {
        if (crosses(&timeline->arrows.items[i], window) && seen++ % stride == 0) {
            weft_buffer_append_text(out, seen > 1 ? "," : "");
            append_arrow(&timeline->arrows.items[i], out);
        }
    }
    weft_buffer_append_text(out, "]}");
}
