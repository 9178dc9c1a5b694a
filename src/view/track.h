/* A track: intervals that follow one another without a gap, packed into a few bytes each.
 *
 * Running totals by state are kept at regular checkpoints. The summary of any stretch is then a
 * difference of two totals, so every resolution costs in proportion to its cells, and is exact.
 * Times are offsets from the timeline's origin.
 */
#ifndef WEFT_VIEW_TRACK_H
#define WEFT_VIEW_TRACK_H

#include <weft/api.h>

#include "base/buffer.h"
#include "base/vector.h"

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

/* What `name` and `other` number is up to the kind of track; 0 is nothing. */
struct label {
    enum shown_state state;
    uint32_t name;
    uint32_t other;
};

/* From here on, a name is a draft that weft_track_settle replaces. */
#define FIRST_DRAFT_NAME (UINT32_C(1) << 31)

enum {
    CHECKPOINT_STRIDE = 64 /* in intervals */
};

/* A place between two intervals, and all that lies before it. */
struct track_place {
    int64_t time_ns;
    size_t index;
    size_t offset_bytes;
    int64_t totals_ns[SHOWN_STATE_COUNT];
};

/* Zero is an empty track. `packed.failed` tells that memory ran out. */
struct track {
    int64_t begin_ns;
    struct track_place end;
    bool has_drafts;
    struct buffer packed;
    VECTOR(struct track_place) checkpoints;
};

/* Time since the last interval becomes unknown, and time before its end is dropped. */
void weft_track_add(struct track *track, int64_t begin_ns, int64_t end_ns, struct label label);

/* Moments that wait to be added to a track, each as the interval until the next. */
struct moments {
    size_t count;
    int64_t times_ns[CHECKPOINT_STRIDE + 1]; /* they never go back */
    uint32_t names[CHECKPOINT_STRIDE + 1];
};

/* Adds all but the last, which stays as the first. Until the track's last call they must be full,
 * and the track must get nothing else. */
void weft_track_add_moments(struct track *track, struct moments *moments);

/* Adds the intervals of `source` from `place` on, each with this `other`. */
void weft_track_add_from(struct track *track, const struct track *source,
                         const struct track_place *place, uint32_t other);

/* Drops the intervals after `place`. */
void weft_track_cut(struct track *track, const struct track_place *place);

/* `settle` may change the state and the name of a label whose name is a draft. */
void weft_track_settle(struct track *track, void (*settle)(void *context, struct label *label),
                       void *context);

/* Moves `place`, which must not be the end, past one interval. */
struct label weft_track_step(const struct track *track, struct track_place *place);

/* The time in each state within `window`. Returns how many intervals begin in it. */
size_t weft_track_total(const struct track *track, struct weft_window window,
                        int64_t totals_ns[SHOWN_STATE_COUNT]);

/* Appends the intervals that touch `window`, as viewer/src/spans.js reads them. Neighbours that are
 * shorter than `resolution_ns` and begin in the same multiple of it become one summary. */
void weft_track_summarise(const struct track *track, struct weft_window window,
                          int64_t resolution_ns, struct buffer *out);

void weft_track_release(struct track *track);

#endif
