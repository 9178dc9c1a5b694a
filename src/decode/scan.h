/* Finds where each event of a packet starts, and when it happened. No field is decoded. */
#ifndef WEFT_DECODE_SCAN_H
#define WEFT_DECODE_SCAN_H

#include "decode/marks.h"

enum scan_stop {
    SCAN_AT_LIMIT,
    SCAN_FULL,
    SCAN_FAULT,     /* `walk` says which; the position is still that of the event */
    SCAN_STEP_BACK, /* these two come after the odd event was taken; scanning can go on */
    SCAN_FALSE_WRAP,
};

struct scan {
    const struct stream_class *stream_class;
    const struct packet_view *view;
    const bool *wanted_classes; /* NULL wants them all */
    /* These two as in `struct reader`; the counts are by class from `first_class` on. */
    uint64_t *counts;
    const bool *kept_classes;
    size_t first_class;
    uint64_t position_bits;
    uint64_t cycles;
    struct weft_event *next;
    struct weft_event *end;
    /* An event's time is set as if a cycle were a nanosecond, which it usually is. */
    uint64_t origin_ns;
    uint64_t all_cycles; /* the bits of all events' cycles together: none is above it */

    uint64_t odd_position_bits;
    uint64_t odd_from_cycles;
    struct walk walk;
    struct marks marks;
    uint32_t mark_walk; /* the next mark to try */
    uint32_t mark_step;
    bool is_trail_odd;
};

/* Stands at `position_bits` of another view. */
static inline void weft_scan_enter(struct scan *scan, const struct packet_view *view,
                                   uint64_t position_bits, uint64_t cycles)
{
    scan->view = view;
    scan->position_bits = position_bits;
    scan->cycles = cycles;
    scan->marks.end_bytes = 0;
}

/* Those of the events, not listed in a roll, that are stored. NULL is all. */
static inline const bool *weft_scan_stored_classes(const struct scan *scan)
{
    return scan->view->roll ? NULL : scan->wanted_classes;
}

enum scan_stop weft_scan(struct scan *scan);

/* Takes one event, for which there must be room. SCAN_FULL means that it was an ordinary one. */
enum scan_stop weft_scan_one(struct scan *scan);

#endif
