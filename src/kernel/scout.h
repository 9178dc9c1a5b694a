/* Taking a state through a slice without giving it all the events.
 *
 * A scout runs the machine over a slice, on any thread, from an unknown state. Most of that heals
 * at once: a switch shows all about a CPU and its next thread, and a call shows a thread's mode.
 * The scout notes the few events that need more than it knows, and what the others did. Folding
 * those notes into the true state leaves it just as the whole slice would, and tells the same
 * crossings.
 */
#ifndef WEFT_KERNEL_SCOUT_H
#define WEFT_KERNEL_SCOUT_H

#include "base/buffer.h"
#include "kernel/state.h"
#include "trace/merge.h"

struct scout;

/* False if most events would need the true state, as in a recording of some threads only. */
bool weft_state_can_be_scouted(const struct weft_state *state);

/* `state` must outlive it, and may change meanwhile. NULL when memory runs out. */
struct scout *weft_scout_create(const struct weft_state *state);
void weft_scout_destroy(struct scout *scout);

/* Forgets all, before the event at `time_ns`. Running out of memory sets `notes->failed`. */
void weft_scout_begin(struct scout *scout, int64_t time_ns, struct buffer *notes);

/* Returns how many it took. It takes no more of the slice from an edge or a hole on. */
size_t weft_scout_feed(struct scout *scout, struct event_run run);

/* Notes all that the events since the last noted one did. */
void weft_scout_end(struct scout *scout);

/* What is carried between the notes of one slice. Zero may be released. */
struct fold {
    struct weft_state *state;
    VECTOR(struct weft_thread *) threads; /* by the scout's index */
    uint64_t user_sleeps; /* noted since the last event, and so noted again if that fails */
    uint64_t event_count; /* of the slice, up to where the notes held */
};

/* Once the state has advanced to the slice: false if no notes of it can hold. */
bool weft_fold_begin(struct fold *fold);

/* The scout must still exist, and READ_SLACK_BYTES must follow the notes. False if the state is not
 * as the scout assumed. It then needs what weft_scout_end notes after `event_count` events, and the
 * events from there on. */
bool weft_fold_notes(struct fold *fold, const char *notes, size_t length);
void weft_fold_release(struct fold *fold);

#endif
