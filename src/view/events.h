/* Fills the tracks that mark each event of a host. */
#ifndef WEFT_VIEW_EVENTS_H
#define WEFT_VIEW_EVENTS_H

#include "trace/merge.h"
#include "view/timeline.h"

/* Set the first group and zero the rest. */
struct marker {
    const struct weft_timeline *timeline;
    struct shown_host *host;

    struct map by_cpu;
    struct shown_events *by_low_bits[64]; /* of the CPU; the last that was found */
    uint32_t *names;                      /* by class index; 0 until it is met */
};

/* Passes over the events outside the timeline. False when memory runs out. */
bool weft_marker_mark(struct marker *marker, struct event_run run);

/* Ends the tracks, and releases the marker. */
void weft_marker_finish(struct marker *marker);

#endif
