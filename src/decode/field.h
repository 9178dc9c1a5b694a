/* Field handles, and inline readers for the library's own hot loops. */
#ifndef WEFT_DECODE_FIELD_H
#define WEFT_DECODE_FIELD_H

#include "decode/bits.h"
#include "decode/event.h"

enum {
    SHORT_TEXT_BYTES = 16 /* as Linux has for a thread's name */
};

struct weft_field {
    /* The place is the same in every event: `offset_bits` after the body's start, once that is
     * aligned to `alignment_bits`. */
    bool is_fixed;
    /* And it is a whole number of bytes, little-endian, which one load and two shifts give. */
    bool is_plain_integer;
    bool is_short_text; /* fixed, of SHORT_TEXT_BYTES 8-bit code units */
    bool is_signed;
    uint8_t unused_bits;
    uint32_t alignment_bits;
    uint32_t offset_bits;
    const struct weft_type *type;

    /* For any other place: the way there. */
    enum weft_scope scope;
    struct plan approach;
    const char *path;
    struct weft_field *next;
};

static ALWAYS_INLINE uint64_t weft_fixed_field_bits(const struct weft_event *event,
                                                    const struct weft_field *field)
{
    return weft_align_up(event->body_bits, field->alignment_bits) + field->offset_bits;
}

/* As weft_event_read_signed, but gives `absent` where that is false. */
static ALWAYS_INLINE int64_t weft_event_integer(const struct weft_event *event,
                                                const struct weft_field *field, int64_t absent)
{
    if (LIKELY(field && field->is_plain_integer)) {
        const uint8_t *bytes = event->view->bytes + weft_fixed_field_bits(event, field) / 8;
        const uint64_t top = weft_load_word(bytes, false) << field->unused_bits;
        return field->is_signed ? (int64_t)top >> field->unused_bits
                                : (int64_t)(top >> field->unused_bits);
    }
    int64_t value = 0;
    return weft_event_read_signed(event, field, &value) ? value : absent;
}

/* Whether a field of any kind is there: its option is chosen, its index inside the array. */
bool weft_event_has(const struct weft_event *event, const struct weft_field *field);

/* The same, and where a field of the body starts in the bytes of the event's view. */
bool weft_event_locate(const struct weft_event *event, const struct weft_field *field,
                       uint64_t *position_bits);

/* The same for an array of integers with no gaps between them, and how many it has. */
bool weft_event_locate_numbers(const struct weft_event *event, const struct weft_field *field,
                               uint64_t *count, uint64_t *position_bits);

/* Lends a BLOB, or text in its own encoding. */
bool weft_event_read_bytes(const struct weft_event *event, const struct weft_field *field,
                           const char **bytes, size_t *length);

static ALWAYS_INLINE int32_t weft_cpu_of(const struct weft_event *event)
{
    return LIKELY(event->view->cpu >= 0) ? event->view->cpu : weft_event_cpu(event);
}

#endif
