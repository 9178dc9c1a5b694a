#include "decode/kept.h"

#include <string.h>

#include "decode/bits.h"
#include "decode/walk.h"

/* The packet's slots follow it, and then the bytes. */
struct kept_event {
    int64_t time_ns;
    uint64_t cycles;
    uint32_t class_index;
    uint32_t body_bits;
    uint32_t limit_bits;
    int32_t cpu;
};

uint64_t weft_event_body_size_bits(const struct weft_event *event)
{
    struct walk walk;
    weft_walk_begin(&walk, event, WEFT_SCOPE_PAYLOAD);
    return weft_walk_run(&walk, weft_class_of(event)->body) ? walk.position_bits - event->body_bits
                                                            : 0;
}

/* Slots count from 1. */
static size_t slot_bytes_of(const struct weft_class *event_class)
{
    const size_t count = event_class->stream_class->trace_schema->packet_slots;
    return count > 0 ? (count + 1) * sizeof(uint64_t) : 0;
}

static size_t body_bytes_of(const struct kept_event *kept)
{
    return (size_t)weft_align_up(kept->limit_bits, 64) / 8;
}

void weft_event_keep(const struct weft_event *event, struct buffer *out)
{
    const struct weft_class *event_class = weft_class_of(event);
    const uint64_t alignment_bits = event_class->stream_class->trace_schema->largest_alignment_bits;
    const uint32_t origin_bits = (uint32_t)(event->body_bits & ~(alignment_bits - 1));
    const uint32_t body_bits = event->body_bits - origin_bits;
    const struct kept_event kept = {event->time_ns,
                                    event->cycles,
                                    event->class_index,
                                    body_bits,
                                    body_bits + (uint32_t)weft_event_body_size_bits(event),
                                    event->view->cpu};
    const size_t slot_bytes = slot_bytes_of(event_class);
    const size_t length = sizeof kept + slot_bytes + body_bytes_of(&kept);
    char *room = weft_buffer_reserve(out, length);
    if (!room) {
        return;
    }
    memcpy(room, &kept, sizeof kept);
    if (slot_bytes > 0) {
        memcpy(room + sizeof kept, event->view->slots, slot_bytes);
    }
    memcpy(room + sizeof kept + slot_bytes, event->view->bytes + origin_bits / 8,
           body_bytes_of(&kept));
    out->length += length;
}

const char *weft_event_revive(const char *bytes, const struct weft_class *classes,
                              struct weft_event *event, struct packet_view *view)
{
    struct kept_event kept;
    memcpy(&kept, bytes, sizeof kept);
    const char *slots = bytes + sizeof kept;
    const char *body = slots + slot_bytes_of(&classes[kept.class_index]);
    *view = (struct packet_view){.bytes = (const uint8_t *)body,
                                 .limit_bits = kept.limit_bits,
                                 .cpu = kept.cpu,
                                 .slots = (const uint64_t *)(const void *)slots,
                                 .classes = classes};
    *event = (struct weft_event){kept.time_ns, kept.cycles, view, kept.class_index, kept.body_bits};
    return body + body_bytes_of(&kept);
}
