/* Finds the longest system call of each name, but for those that were only waiting for work. */
#ifndef WEFT_ANALYSIS_PATH_SLOW_CALLS_H
#define WEFT_ANALYSIS_PATH_SLOW_CALLS_H

#include "analysis/path/calls.h"
#include "base/vector.h"
#include "engine/analysis/run.h"

/* How much of a thread's open call has been other than idle. */
struct call_progress {
    int64_t call_begin_ns;
    uint64_t active_ns;
};

/* Counts a run or a wait of the thread as active, if it is in a call. */
static inline void weft_call_progress_add(struct call_progress *progress, int64_t call_begin_ns,
                                          int64_t begin_ns, int64_t end_ns)
{
    if (progress->call_begin_ns != call_begin_ns) {
        *progress = (struct call_progress){call_begin_ns, 0};
    }
    begin_ns = MAXIMUM(begin_ns, call_begin_ns);
    progress->active_ns += end_ns > begin_ns ? (uint64_t)end_ns - (uint64_t)begin_ns : 0;
}

struct longest_call {
    uint64_t duration_ns; /* 0 if there is none */
    int64_t begin_ns;
    const struct weft_thread *thread;
    const struct weft_submode *submode; /* NULL until the first such call */
    enum call_kind kind;
};

struct slow_calls {
    struct weft_run *run;
    struct weft_tally *tally;
    VECTOR(struct longest_call) by_submode;
};

enum weft_status weft_slow_calls_open(struct slow_calls *calls, struct weft_run *run,
                                      struct weft_error **error);

/* A quick test that few calls pass. */
static inline bool weft_slow_calls_may_take(const struct slow_calls *calls,
                                            const struct weft_fact *call)
{
    const uint32_t index = call->activity.submode->index;
    return index >= calls->by_submode.count || (uint64_t)call->end_ns - (uint64_t)call->begin_ns >
                                                   calls->by_submode.items[index].duration_ns;
}

/* `progress` is that of the call's thread, up to its present run. False when memory runs out. */
bool weft_slow_calls_offer(struct slow_calls *calls, const struct weft_fact *call,
                           const struct call_progress *progress);

/* After a host's events. */
enum weft_status weft_slow_calls_store(struct slow_calls *calls, struct weft_error **error);

/* After collecting: drops the rows that a host has only from being read in pieces. */
enum weft_status weft_slow_calls_thin(struct weft_result *result, struct weft_error **error);

/* The longest of each of a few names, and the longest first. */
enum weft_status weft_slow_calls_tabulate(const struct slow_calls *calls, struct weft_table **table,
                                          struct weft_error **error);
void weft_slow_calls_release(struct slow_calls *calls);

#endif
