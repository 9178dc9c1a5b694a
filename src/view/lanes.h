/* A track as the page sees it. Every resolution costs in proportion to its cells, and is exact.
 * Times are offsets from the timeline's origin. */
#ifndef WEFT_VIEW_LANES_H
#define WEFT_VIEW_LANES_H

#include "history/track.h"

/* viewer/src/states.js has the same order. */
enum shown_state {
    SHOWN_UNKNOWN,
    SHOWN_USER,
    SHOWN_SYSCALL,
    SHOWN_TRAP,
    SHOWN_IRQ,
    SHOWN_SOFTIRQ,
    SHOWN_KERNEL,
    SHOWN_RUNNING, /* in a mode that is not known, or not told */
    SHOWN_IDLE,
    SHOWN_PREEMPTED,
    SHOWN_WOKEN,
    SHOWN_NEW,
    SHOWN_BLOCKED,
    SHOWN_UNINTERRUPTIBLE,
    SHOWN_STATE_COUNT,
};

_Static_assert((int)SHOWN_STATE_COUNT == (int)TRACK_STATES, "a track totals each state");

/* The time in each state within `window`. Returns how many intervals begin in it. */
size_t weft_lane_total(const struct track *track, struct weft_window window,
                       int64_t totals_ns[SHOWN_STATE_COUNT]);

/* Appends the intervals that touch `window`, as viewer/src/spans.js reads them. Neighbours that are
 * shorter than `resolution_ns` and begin in the same multiple of it become one summary. */
void weft_lane_summarise(const struct track *track, struct weft_window window,
                         int64_t resolution_ns, struct buffer *out);

#endif
