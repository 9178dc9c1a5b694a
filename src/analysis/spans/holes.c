#include "analysis/spans/holes.h"

#include "base/bisect.h"
#include "base/windows.h"
#include "trace/set.h"

static bool add_stream(struct holes *holes, const struct stream *stream)
{
    for (size_t index = 0; index < stream->losses.count; index++) {
        const struct weft_loss loss = weft_stream_loss(stream, index);
        if (loss.kind == WEFT_LOSS_DAMAGE && loss.count == 0 &&
            loss.begin_ns == WEFT_TIME_UNKNOWN) {
            continue; /* Cut metadata: what it costs the streams is listed apart. */
        }
        const int64_t end_ns = loss.end_ns == WEFT_TIME_UNKNOWN ? INT64_MAX : loss.end_ns;
        if (!VECTOR_PUSH(&holes->windows, (struct weft_window){loss.begin_ns, end_ns})) {
            return false;
        }
    }
    /* In a snapshot, each stream has overwritten its own stretch of the past. */
    if (stream->packets.count > 0 && stream->packets.items[0].number > 0) {
        const struct weft_window past = {INT64_MIN, weft_stream_packet_span(stream).begin_ns};
        return VECTOR_PUSH(&holes->windows, past);
    }
    return true;
}

bool weft_holes_add_class(struct holes *holes, const struct weft_class *event_class)
{
    const uint64_t key = (uintptr_t)event_class->stream_class;
    if (weft_map_get(&holes->seen_stream_classes, key)) {
        return true;
    }
    holes->is_ordered = false;
    for (size_t index = 0; index < event_class->trace->streams.count; index++) {
        const struct stream *stream = &event_class->trace->streams.items[index];
        if (stream->stream_class == event_class->stream_class && !add_stream(holes, stream)) {
            return false;
        }
    }
    return weft_map_put(&holes->seen_stream_classes, key, holes);
}

bool weft_holes_interrupt(struct holes *holes, int64_t begin_ns, int64_t end_ns)
{
    if (!holes->is_ordered) {
        holes->windows.count = weft_windows_join(holes->windows.items, holes->windows.count, false);
        holes->is_ordered = true;
    }
    const size_t place =
        BISECT(i, holes->windows.count, holes->windows.items[i].end_ns <= begin_ns);
    return place < holes->windows.count && holes->windows.items[place].begin_ns < end_ns;
}

void weft_holes_release(struct holes *holes)
{
    VECTOR_RELEASE(&holes->windows);
    weft_map_release(&holes->seen_stream_classes);
}
