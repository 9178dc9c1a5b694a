/* The time at the start of a line, and the time since the line before. */
#ifndef WEFT_EXPORT_TEXT_STAMP_H
#define WEFT_EXPORT_TEXT_STAMP_H

#include "engine/render.h"
#include "export/text/program.h"
#include "export/text/vectors.h"

enum {
    STAMP_BYTES = 8 * LITERAL_CHUNK_BYTES /* more than any stamp, with its padding */
};

struct stamp_style {
    size_t flags;    /* of weft_print_options */
    bool is_integer; /* nanoseconds, or null, as JSON has it */
    struct literal before_time;
    struct literal before_delta;
};

/* One thread's. Set the first two members, and zero the rest. */
struct stamper {
    const struct stamp_style *style;
    struct moment previous;

    /* Within a tenth of a second, stamps differ from this one in two runs of eight digits. */
    int64_t pattern_begin_ns;
    uint64_t pattern_span_ns; /* 0 while there is none */
    size_t pattern_length;
    size_t time_place;
    size_t delta_place; /* past the end if no delta is shown */
    char pattern[STAMP_BYTES];

    /* All that comes before the nanoseconds, for one second. */
    int64_t second_begin_ns;
    size_t prefix_length;
    char prefix[STAMP_BYTES];
};

/* Writes any stamp, and makes it the pattern if it can be one. */
char *weft_put_new_stamp(struct stamper *stamper, char *out, const struct weft_event *event);

/* `out` has STAMP_BYTES. Returns the end. */
static ALWAYS_INLINE char *weft_put_stamp(struct stamper *stamper, char *out,
                                          const struct weft_event *event, bool is_newer_cpu)
{
    const uint64_t within_ns = (uint64_t)event->time_ns - (uint64_t)stamper->pattern_begin_ns;
    const uint64_t delta_ns = (uint64_t)event->time_ns - (uint64_t)stamper->previous.time_ns;
    if (UNLIKELY(within_ns >= stamper->pattern_span_ns || delta_ns >= TEN_TO_THE_EIGHTH)) {
        return weft_put_new_stamp(stamper, out, event);
    }
    stamper->previous.time_ns = event->time_ns;
    char *time = out + stamper->time_place;
    char *end = out + stamper->pattern_length;
    char *delta = weft_put_literal(out, (struct literal){stamper->pattern, stamper->delta_place});
    if (is_newer_cpu) {
        weft_vector_put_two_eights(time, (uint32_t)within_ns, delta, (uint32_t)delta_ns);
    } else {
        weft_put_two_eights(time, (uint32_t)within_ns, delta, (uint32_t)delta_ns);
    }
    return end;
}

#endif
