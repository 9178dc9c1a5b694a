/* What the two halves of a history share: history.c moves a state between borders, and replay.c
 * reads the slices between them. */
#ifndef WEFT_HISTORY_SLICES_H
#define WEFT_HISTORY_SLICES_H

#include "history/history.h"
#include "kernel/snapshot.h"

/* How many borders are not after `time_ns`. */
size_t weft_history_borders_until(const struct history *history, int64_t time_ns);

/* The bytes of trace that should follow a border at which so much was saved. With many threads
 * alive, slices grow so that the index stays small. */
uint64_t weft_history_slice_after(const struct history *history, uint64_t saved_bytes);

/* Replaces `crossings` with those of a border. If the index proves corrupt it is dropped, and
 * `*is_read` is false. */
enum weft_status weft_history_read_crossings(struct history *history, size_t border,
                                             struct buffer *crossings, bool *is_read,
                                             struct weft_error **error);

/* `work` counts the bytes and events so far. WEFT_END stops the reading, and is no failure. */
typedef enum weft_status run_taker(void *context, const struct merge *merge, struct event_run run,
                                   uint64_t work, struct weft_error **error);

/* Gives `take` the events in runs that are short beside a slice. */
enum weft_status weft_history_read(const struct history *history,
                                   const struct merge_request *request, run_taker *take,
                                   void *context, struct weft_error **error);

/* The making of an index, by a replay of the whole trace. Zero may be released. */
struct indexing {
    bool is_going;
    uint64_t next_work; /* bytes and events after which the next border is due */
    struct thread_roster roster;
    struct buffer bytes;
};

void weft_indexing_start(struct history *history, struct indexing *indexing);

/* Before the event at `time_ns`, with so much `work` done: makes a border if one is due and fits.
 */
void weft_indexing_offer(struct history *history, struct indexing *indexing, int64_t time_ns,
                         uint64_t work);

/* Whether the host has shown any so far, and so can have no index. */
bool weft_history_has_oddities(const struct history *history);

/* After the host's last event: finishes the state, and keeps the index if one is being made. */
enum weft_status weft_history_finish(struct history *history, struct indexing *indexing,
                                     struct weft_error **error);
void weft_indexing_release(struct history *history, struct indexing *indexing);

#endif
