/* What each CPU and thread did, as intervals that no later event corrects.
 *
 * Hindsight comes from a pass of its own over the host, so nothing is buffered.
 */
#ifndef WEFT_HISTORY_INTERVALS_H
#define WEFT_HISTORY_INTERVALS_H

#include "kernel/state.h"

struct wait {
    const struct weft_thread *thread;
    enum weft_thread_status status;
    int64_t begin_ns;
    int64_t end_ns;
    int32_t left_cpu;
    int32_t next_cpu;
    const struct weft_submode *submode;
    bool is_whole;
    bool is_uninterruptible;
    const struct weft_cause *waker;
};

struct state_observer {
    void *context;
    void (*slice)(void *context, const struct weft_activity *activity, int64_t begin_ns,
                  int64_t end_ns);
    void (*run)(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                int64_t end_ns, bool is_trusted);
    void (*wait)(void *context, const struct wait *wait);
    void (*syscall_entry)(void *context, const struct weft_activity *activity);
    void (*syscall_exit)(void *context, const struct weft_fact *call);
    void (*interrupt_exit)(void *context, const struct weft_fact *call);
    void (*fork)(void *context, const struct weft_thread *child);
};

enum weft_status weft_state_observe(struct weft_state *state, const struct state_observer *observer,
                                    struct weft_error **error);

struct intervals;
struct pool;

/* After the state is finished. */
void weft_intervals_finish(struct intervals *intervals);

/* Any callback may be NULL. Intervals come as they end: in order for one CPU or thread, never
 * empty, and over the whole trace, so the sink clips them to its window. */
struct interval_sink {
    void *context;
    /* Tile each CPU's span, with a border at each change of thread or submode. */
    void (*slice)(void *context, const struct weft_activity *activity, int64_t begin_ns,
                  int64_t end_ns);
    /* Tile it too, with a border at each switch. `thread` is NULL where it is unknown. */
    void (*run)(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                int64_t end_ns);
    /* Tile the life of each thread that a switch, wake or fork names, idle ones aside. Here the
     * status may also be WEFT_THREAD_RUNNING, on `left_cpu`. */
    void (*thread)(void *context, const struct wait *interval);
};

/* Attaches `sink` to a new state, which the caller then feeds, or gives to weft_state_replay. */
enum weft_status weft_intervals_create(struct weft_state *state, const struct interval_sink *sink,
                                       struct pool *pool, struct intervals **intervals,
                                       struct weft_error **error);

/* The same without that pass, for a sink that keeps the intervals and can correct them: it gets
 * unknown submodes unsettled, and must itself void the slices of a run whose thread is NULL. */
enum weft_status weft_intervals_create_draft(struct weft_state *state,
                                             const struct interval_sink *sink,
                                             struct intervals **intervals,
                                             struct weft_error **error);

/* A thread of that state as it will be at the end of the trace, with its last name. */
const struct weft_thread *weft_intervals_final_thread(const struct intervals *intervals,
                                                      const struct weft_thread *thread);

/* What a thread's submode turns out to be, if it is not known yet. */
const struct weft_submode *weft_intervals_settle(const struct intervals *intervals,
                                                 const struct weft_thread *thread,
                                                 const struct weft_submode *submode);

void weft_intervals_destroy(struct intervals *intervals);

#endif
