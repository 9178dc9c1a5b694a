#include "trace/timing.h"

#include <inttypes.h>

#include "base/error.h"
#include "trace/set.h"

/* The scan has added the cycles to the origin. That is right at 1 GHz, if no time overflows. */
static bool has_right_times(const struct batch *batch, const struct stream *stream)
{
    return stream->stream_class->schema->clock->frequency == NS_PER_SECOND &&
           weft_stream_local_ns(stream, 0) != WEFT_TIME_UNKNOWN &&
           weft_stream_local_ns(stream, batch->all_cycles) != WEFT_TIME_UNKNOWN;
}

static void convert_each(struct batch *batch, const struct stream *stream)
{
    for (size_t i = 0; i < batch->event_count; i++) {
        struct weft_event *event = &batch->events[i];
        event->time_ns = weft_stream_local_ns(stream, event->cycles);
        if (UNLIKELY(event->time_ns == WEFT_TIME_UNKNOWN)) {
            const struct packet *packet = event->view->packet;
            weft_error_destroy(batch->error);
            batch->error = NULL;
            batch->event_count = i;
            batch->status = weft_fail_at(
                &batch->error, WEFT_ERROR_DAMAGED, packet->file->path,
                packet->offset_bytes + (event->view->origin_bits + event->body_bits) / 8,
                "the event's time, %" PRIu64 " cycles, does not fit 64 bits of nanoseconds",
                event->cycles);
        }
    }
}

void weft_batch_set_times(struct batch *batch, const struct stream *stream)
{
    if (batch->event_count == 0) {
        return;
    }
    if (!stream->stream_class->schema->clock) {
        for (size_t i = 0; i < batch->event_count; i++) {
            batch->events[i].time_ns = WEFT_TIME_UNKNOWN;
        }
        return;
    }
    if (!has_right_times(batch, stream)) {
        convert_each(batch, stream);
    }
    const struct clock_map map = stream->trace->host->map;
    size_t piece = 0;
    for (size_t i = 0; map.count > 0 && i < batch->event_count; i++) {
        batch->events[i].time_ns = weft_clock_map_follow(map, batch->events[i].time_ns, &piece);
    }
}

bool weft_batch_keep_window(struct batch *batch, struct weft_window window)
{
    if (batch->event_count == 0 || weft_window_is_whole(window)) {
        return false;
    }
    const bool has_passed = batch->events[batch->event_count - 1].time_ns >= window.end_ns;
    size_t kept = 0;
    for (size_t i = 0; i < batch->event_count; i++) {
        const int64_t time_ns = batch->events[i].time_ns;
        if (time_ns >= window.begin_ns && time_ns < window.end_ns) {
            batch->events[kept++] = batch->events[i];
        }
    }
    batch->event_count = kept;
    return has_passed;
}
