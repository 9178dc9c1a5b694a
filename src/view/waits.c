/* The critical paths that a page without a server carries: of the busiest threads' longest waits.
 */
#include <inttypes.h>

#include "base/error.h"
#include "view/timeline.h"

enum {
    MOST_THREADS = 64,
    MOST_WAITS = 64, /* of a thread */
    MOST_SEGMENTS = 200,
};

struct candidate {
    const struct shown_host *host;
    const struct shown_thread *thread;
    struct weft_window waits[MOST_WAITS]; /* the longest first */
};

static int64_t length_of(struct weft_window window)
{
    return window.end_ns - window.begin_ns;
}

static size_t activity_of(const struct shown_thread *thread)
{
    return thread ? thread->lane.track.end.index : 0;
}

static void choose_threads(const struct shown_host *host, struct candidate candidates[MOST_THREADS])
{
    for (size_t i = 0; i < host->threads.count; i++) {
        struct candidate moved = {.host = host, .thread = &host->threads.items[i]};
        for (size_t rank = 0; rank < MOST_THREADS; rank++) {
            if (activity_of(moved.thread) > activity_of(candidates[rank].thread)) {
                const struct candidate displaced = candidates[rank];
                candidates[rank] = moved;
                moved = displaced;
            }
        }
    }
}

static void choose_waits(struct candidate *candidate)
{
    struct track_reader reader;
    weft_track_open(&candidate->thread->lane.track, &reader);
    while (!weft_track_is_at_end(&reader)) {
        struct weft_window wait = {reader.place.time_ns, 0};
        const bool is_wait = weft_track_step(&reader).state >= SHOWN_PREEMPTED;
        wait.end_ns = reader.place.time_ns;
        for (size_t rank = MOST_WAITS;
             is_wait && rank > 0 && length_of(wait) > length_of(candidate->waits[rank - 1]);
             rank--) {
            if (rank < MOST_WAITS) {
                candidate->waits[rank] = candidate->waits[rank - 1];
            }
            candidate->waits[rank - 1] = wait;
        }
    }
}

enum weft_status weft_timeline_explain_longest(struct weft_timeline *timeline, size_t enough_bytes,
                                               struct buffer *out, struct weft_error **error)
{
    struct candidate *candidates = calloc(MOST_THREADS, sizeof *candidates);
    if (!candidates) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < timeline->host_count; i++) {
        choose_threads(&timeline->hosts[i], candidates);
    }
    for (size_t i = 0; i < MOST_THREADS && candidates[i].thread; i++) {
        choose_waits(&candidates[i]);
    }
    weft_buffer_append_text(out, "{");
    const size_t start = out->length;
    enum weft_status status = WEFT_OK;
    /* Every thread's longest wait, then every thread's second longest, and so on. */
    for (size_t i = 0;
         i < MOST_THREADS * MOST_WAITS && status == WEFT_OK && out->length - start < enough_bytes;
         i++) {
        const struct candidate *candidate = &candidates[i % MOST_THREADS];
        const struct weft_window wait = candidate->waits[i / MOST_THREADS];
        if (candidate->thread && length_of(wait) > 0) {
            weft_buffer_printf(out,
                               "%s\"%" PRId64 "/%" PRId64 "/%zu\":", out->length > start ? "," : "",
                               wait.begin_ns, wait.end_ns, candidate->thread->lane.number);
            const struct path_query query = {candidate->host, candidate->thread->tid, wait,
                                             MOST_SEGMENTS};
            status = weft_timeline_explain(timeline, query, out, error);
        }
    }
    weft_buffer_append_text(out, "}");
    free(candidates);
    return status;
}
