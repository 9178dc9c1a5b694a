/* A log of who caused which events, for counting them all at less than the cost of a hook. */
#ifndef WEFT_ENGINE_ANALYSIS_SIGHTINGS_H
#define WEFT_ENGINE_ANALYSIS_SIGHTINGS_H

#include "decode/marks.h"
#include "decode/roll.h"
#include "kernel/state.h"
#include "trace/merge.h"

enum {
    SIGHTING_SPARE_CLASSES = MARK_STEPS + ROLL_SLACK
};

/* Some events that came one after another. Without a state the two pointers are NULL. */
struct sighting {
    const struct weft_thread *thread;
    const struct weft_submode *submode;
    int32_t cpu;
    uint32_t event_count;
};

/* The events' class indexes go to an array of their own, with SIGHTING_SPARE_CLASSES past its end.
 */
struct sighting_log {
    struct sighting *next;
    struct sighting *end;
    uint32_t *next_class;
    uint32_t *class_end;
    int64_t latest_ns; /* how far the merge has come, which may be past the state's span */
    void (*turn_page)(struct sighting_log *log); /* makes room once either end is reached */
};

/* `state` may be NULL. */
void weft_log_event(struct sighting_log *log, struct weft_state *state,
                    const struct weft_event *event);

/* If most of the host's events can be logged from rolls, leaves only the others in
 * `wanted_classes`, and returns true. */
bool weft_log_want_few_classes(const struct weft_state *state, bool *wanted_classes);

/* Feeds the state, and logs the events of `window` with those listed before them. `*at_hand`
 * follows the events. */
void weft_log_run(struct sighting_log *log, struct weft_state *state, const struct merge *merge,
                  struct event_run run, struct weft_window window,
                  const struct weft_event **at_hand);

#endif
