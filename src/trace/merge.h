/* Merges streams by corrected time, and equal times by the streams' order in the set.
 *
 * Other threads read and scan ahead, while the caller's thread orders and consumes. So what is done
 * with the events is plain sequential code, and the same for every thread count.
 */
#ifndef WEFT_TRACE_MERGE_H
#define WEFT_TRACE_MERGE_H

#include "base/pool.h"
#include "trace/set.h"

struct merge;

enum {
    PREFETCH_EVENTS = 8
};

/* Zero asks for everything. What it points to must outlive the merge. */
struct merge_request {
    const struct weft_host *host;
    const struct weft_trace *trace;
    const struct stream *stream;
    const struct weft_window *window; /* its beginning is reached by seeking */
    const bool *wanted_classes;       /* by class index; the others cost no merging */
    bool keeps_rolls;                 /* of those others: see `struct reader` */
    /* By class index, or NULL: closing adds to them. Needs `wanted_classes`. Merges whose `counted`
     * windows tile all time, and lie in their own, together add every event. */
    uint64_t *counts;
    struct weft_window counted;
    struct pool *pool;         /* for reading ahead; NULL reads on the caller's thread */
    struct progress *progress; /* NULL makes this merge a pass of its own */
};

struct event_run {
    const struct weft_event *const *events;
    size_t count;
};

/* For the event at `index`. The bytes were read a while ago, perhaps by another CPU. */
static ALWAYS_INLINE void weft_event_run_prefetch(struct event_run run, size_t index)
{
    const struct weft_event *coming = run.events[MINIMUM(index + PREFETCH_EVENTS, run.count - 1)];
    __builtin_prefetch(coming->view->bytes + coming->body_bits / 8);
}

enum weft_status weft_merge_open(const struct weft_traces *traces,
                                 const struct merge_request *request, struct merge **merge,
                                 struct weft_error **error);

/* Lends the next events, at least one, until the next call. Returns WEFT_END after the last. */
enum weft_status weft_merge_next(struct merge *merge, struct event_run *run,
                                 struct weft_error **error);

/* Of the batches that it has come to. */
uint64_t weft_merge_scanned_bytes(const struct merge *merge);

bool weft_merge_keeps_rolls(const struct merge *merge);

/* The batch that each stream is at, in the streams' order; NULL for one that has ended. */
size_t weft_merge_lane_count(const struct merge *merge);
struct batch *weft_merge_lane_batch(const struct merge *merge, size_t index);

void weft_merge_close(struct merge *merge);

/* To use events after the next call: from the first weft_merge_take_spent on, the merge sets aside
 * the batches that it has finished with, and reuses them only once they are given back. Events that
 * were lent before a take lie in the batches taken so far, or in batches still in use. */
struct batch *weft_merge_take_spent(struct merge *merge);
size_t weft_merge_spent_bytes(const struct merge *merge);
void weft_merge_give_back(struct merge *merge, struct batch *spent);

#endif
