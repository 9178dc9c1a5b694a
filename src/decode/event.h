/* The event view: a place in bytes that a reader holds, already checked to be a whole event. */
#ifndef WEFT_DECODE_EVENT_H
#define WEFT_DECODE_EVENT_H

#include "decode/class.h"

struct stream;
struct packet;
struct roll;

/* The part of one packet that is in memory. */
struct packet_view {
    const uint8_t *bytes; /* positions count from here, and are aligned as in the packet */
    uint64_t limit_bits;
    int32_t cpu;           /* from the packet context; else -1 */
    uint64_t origin_bits;  /* the place of `bytes` in the packet */
    const uint8_t *head;   /* the packet's header and context */
    uint32_t context_bits; /* where its header ends */
    uint32_t head_bits;
    const uint64_t *slots;            /* as the header and context left them */
    const struct weft_class *classes; /* of the whole set */
    const struct stream *stream;
    const struct packet *packet;
    struct roll *roll; /* or NULL */
};

struct weft_event {
    int64_t time_ns;
    uint64_t cycles;
    const struct packet_view *view;
    uint32_t class_index; /* dense across the set: the index for tables of hooks */
    uint32_t body_bits;   /* where the class's body starts, before any alignment */
};

static inline const struct weft_class *weft_class_of(const struct weft_event *event)
{
    return &event->view->classes[event->class_index];
}

#endif
