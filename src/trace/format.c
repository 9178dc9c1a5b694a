#include "trace/format.h"

struct stream *weft_trace_add_stream(struct weft_trace *trace, uint64_t id, int32_t cpu,
                                     const struct packet *packets, size_t packet_count,
                                     const struct stream_loss *losses, size_t loss_count)
{
    const struct stream empty = {
        .id = id, .cpu = cpu, .trace = trace, .stream_class = trace->decoder.stream_classes};
    if (!VECTOR_PUSH(&trace->streams, empty)) {
        return NULL;
    }
    struct stream *stream = &trace->streams.items[trace->streams.count - 1];
    bool fits = VECTOR_RESERVE(&stream->packets, packet_count);
    for (size_t i = 0; fits && i < packet_count; i++) {
        fits = VECTOR_PUSH(&stream->packets, packets[i]);
    }
    for (size_t i = 0; fits && i < loss_count; i++) {
        fits = VECTOR_PUSH(&stream->losses, losses[i]);
    }
    return fits ? stream : NULL;
}
