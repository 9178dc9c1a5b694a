/* Running a plan over bytes. Every step checks its bounds. */
#ifndef WEFT_DECODE_WALK_H
#define WEFT_DECODE_WALK_H

#include "base/buffer.h"
#include "decode/event.h"

enum fault_kind {
    FAULT_CUT, /* the value goes on to the position `fault_value` at least, past the limit */
    FAULT_ABSENT,
    FAULT_NO_OPTION,
    FAULT_LARGE_INTEGER,
    FAULT_EMPTY_ELEMENTS,
    FAULT_MANY_STEPS,
    FAULT_BYTE_ORDER,
    FAULT_HALF_CODE_UNIT,
    FAULT_UNDECLARED_CLASS,
    FAULT_EMPTY_EVENT,
    FAULT_ZEROS,
};

struct role_values {
    uint16_t seen;
    uint8_t discarded_size_bits;
    uint64_t cycles;
    uint64_t stamp_mask;
    uint64_t event_class_id;
    uint64_t magic;
    uint64_t uuid_position_bits;
    uint64_t stream_class_id;
    uint64_t stream_id;
    uint64_t packet_bits;
    uint64_t content_bits;
    uint64_t end_cycles;
    uint64_t discarded_events;
    uint64_t packet_number;
};

struct walk {
    const uint8_t *bytes;
    uint64_t position_bits;
    uint64_t limit_bits;
    uint64_t empty_elements;
    int64_t steps_left;
    enum fault_kind fault;
    uint64_t fault_value;
    struct role_values roles;
    uint64_t slots[LIMIT_SLOTS + 1];
};

/* Each event, and each packet's head, has the limits to itself. */
static inline void weft_walk_renew_limits(struct walk *walk)
{
    walk->empty_elements = 0;
    walk->steps_left = LIMIT_EVENT_STEPS;
}

/* Slots that an event has not filled are zero, so that every walk over it takes the same way. */
static inline void weft_walk_reset_slots(uint64_t *slots, const struct schema *schema,
                                         const struct packet_view *view)
{
    for (size_t i = 1; i <= schema->slot_count; i++) {
        slots[i] = i <= schema->packet_slots ? view->slots[i] : 0;
    }
}

/* Stands at the start of the packet's head or of the event's body, whichever holds `scope`. */
void weft_walk_begin(struct walk *walk, const struct weft_event *event, enum weft_scope scope);

/* False on a fault. */
bool weft_walk_run(struct walk *walk, struct plan plan);

/* Reads the number at the position, and goes past it. */
bool weft_walk_number(struct walk *walk, const struct weft_type *type, uint64_t *value);

/* Lends the text or BLOB at the position, and goes past it. Text stops at its first zero. */
bool weft_walk_bytes(struct walk *walk, const struct weft_type *type, const uint8_t **bytes,
                     size_t *length);

static inline uint64_t weft_type_length(const struct weft_type *type, const uint64_t *slots)
{
    return type->extent == EXTENT_DYNAMIC ? slots[type->source->slot] : type->length;
}

static inline bool weft_walk_fail(struct walk *walk, enum fault_kind fault, uint64_t value)
{
    walk->fault = fault;
    walk->fault_value = value;
    return false;
}

/* `what` is what was being read, such as "the event"; `end` is what its limit was. */
enum weft_status weft_walk_explain(const struct walk *walk, const char *what, const char *end,
                                   const char *path, uint64_t offset_bytes,
                                   struct weft_error **error);

#endif
