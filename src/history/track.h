/* A track: intervals that follow one another without a gap, packed into a few bytes each.
 *
 * Only its last page is in memory; the others are in a spill. Running totals by state are kept at
 * regular checkpoints, so the summary of any stretch is the difference of two totals.
 */
#ifndef WEFT_HISTORY_TRACK_H
#define WEFT_HISTORY_TRACK_H

#include "base/buffer.h"
#include "base/vector.h"
#include "io/spill.h"

enum {
    TRACK_STATES = 14,
    CHECKPOINT_STRIDE = 64, /* in intervals */
    PAGE_CHECKPOINTS = 8,
    PAGE_INTERVALS = PAGE_CHECKPOINTS * CHECKPOINT_STRIDE,
    MOST_INTERVAL_BYTES = 18,
};

/* What these number is up to the kind of track. All zero is time that is not known. */
struct label {
    uint32_t state;
    uint32_t name;
    uint32_t other;
};

/* From here on, a name is a draft that weft_track_settle replaces. */
#define FIRST_DRAFT_NAME (UINT32_C(1) << 31)

/* A place between two intervals, and all that lies before it. */
struct track_place {
    int64_t time_ns;
    size_t index;
    size_t offset_bytes; /* in its page */
    uint64_t totals_ns[TRACK_STATES];
};

struct spilled_page {
    int64_t end_ns;
    uint64_t offset;
    uint16_t length;
    bool has_drafts;
    uint32_t correction; /* to add to its totals: counts the track's from 1; or 0 */
};

struct correction {
    uint64_t totals_ns[TRACK_STATES];
};

/* Zero but for `spill` is empty. `packed.failed` tells that memory ran out. */
struct track {
    struct spill *spill;
    int64_t begin_ns;
    struct track_place end;
    struct buffer packed;                   /* the last page */
    VECTOR(struct track_place) checkpoints; /* of that page; none until the track needs two */
    bool has_drafts;                        /* in that page */
    VECTOR(struct spilled_page) pages;
    VECTOR(struct correction) corrections;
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

/* Once, after the last interval. `settle` may change the state and the name of a label whose name
 * is a draft. */
void weft_track_settle(struct track *track, void (*settle)(void *context, struct label *label),
                       void *context);

void weft_track_release(struct track *track);

struct track_page {
    struct track_place checkpoints[PAGE_CHECKPOINTS];
    uint8_t bytes[PAGE_INTERVALS * MOST_INTERVAL_BYTES + sizeof(uint64_t)];
};

/* Reads a track forwards. A page that cannot be read back is empty, and the spill notes that. */
struct track_reader {
    const struct track *track;
    struct track_place place;
    size_t page; /* that the rest is of; or SIZE_MAX */
    const struct track_place *checkpoints;
    size_t checkpoint_count;
    const uint8_t *bytes;
    struct track_page room;
};

void weft_track_open(const struct track *track, struct track_reader *reader);

static inline bool weft_track_is_at_end(const struct track_reader *reader)
{
    return reader->place.index >= reader->track->end.index;
}

/* Moves to the last interval that begins before `time_ns`, if there is one ahead. */
void weft_track_seek(struct track_reader *reader, int64_t time_ns);

/* These are of the next interval, which must exist. The second moves past it. */
struct label weft_track_peek(struct track_reader *reader, uint64_t *length_ns);
struct label weft_track_step(struct track_reader *reader);

/* The first interval that ends after `time_ns` and has a state. `track` may be NULL. */
bool weft_track_find(const struct track *track, int64_t time_ns, struct weft_window *span,
                     struct label *label);

#endif
