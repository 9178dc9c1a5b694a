/* One stream inside a merge: the batch being consumed, and the next one being read. */
#ifndef WEFT_TRACE_LANE_H
#define WEFT_TRACE_LANE_H

#include "base/pool.h"
#include "trace/reader.h"
#include "trace/set.h"

/* What the lanes of a merge share. Only the merging thread touches it. */
struct supply {
    const struct weft_traces *traces;
    struct pool *pool; /* NULL if nothing is read ahead */
    struct progress *progress;
    size_t read_bytes;
    uint64_t scanned_bytes;
    uint64_t *counts; /* or NULL */
    struct batch *spare;
    bool sets_aside; /* spent batches wait in `spent` rather than become spare */
    struct batch *spent;
    size_t spent_count;
};

struct lane {
    struct task task;
    struct reader reader;
    uint64_t *counts; /* for its reader; or NULL */
    struct batch *current;
    struct batch *coming;
    /* The reading thread writes the members above, so keep those of the next lane away. */
    char separation[64];
};

/* Starts the first read, if reading is done ahead. */
enum weft_status weft_lane_start(struct lane *lane, struct supply *supply,
                                 struct weft_error **error);

/* Makes `current` the next batch that has events, or returns WEFT_END. */
enum weft_status weft_lane_advance(struct lane *lane, struct supply *supply,
                                   struct weft_error **error);

void weft_lane_release(struct lane *lane, struct supply *supply);
void weft_supply_release(struct supply *supply);

#endif
