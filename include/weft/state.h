/* weft/state.h: what a host's kernel was doing, as far as the events so far show.
 *
 * A state is lent by the run of an analysis or by a cursor: see weft_run_state and
 * weft_cursor_state.
 */
#ifndef WEFT_STATE_H
#define WEFT_STATE_H

#include <weft/event.h>

struct weft_state;
struct weft_thread; /* one life of a tid; lasts as long as its state */

enum weft_mode {
    WEFT_MODE_UNKNOWN = 0,
    WEFT_MODE_USER = 1,
    WEFT_MODE_SYSCALL = 2,
    WEFT_MODE_TRAP = 3,
    WEFT_MODE_IRQ = 4,
    WEFT_MODE_SOFTIRQ = 5,
    WEFT_MODE_KERNEL = 6, /* a kernel thread */
    WEFT_MODE_IDLE = 7,
};

enum weft_thread_status {
    WEFT_THREAD_UNKNOWN = 0,
    WEFT_THREAD_NEW = 1, /* forked, and not yet woken */
    WEFT_THREAD_RUNNING = 2,
    WEFT_THREAD_PREEMPTED = 3,
    WEFT_THREAD_WOKEN = 4, /* and waiting for a CPU */
    WEFT_THREAD_BLOCKED = 5,
    WEFT_THREAD_DEAD = 6,
};

/* In lower case, such as "softirq" and "preempted". NULL for a number that is none of them. */
WEFT_API const char *weft_mode_name(enum weft_mode mode);
WEFT_API const char *weft_thread_status_name(enum weft_thread_status status);

/* Who caused `event`, which must be the current one, and in which mode. The thread is NULL if it is
 * unknown. The submode names the system call, trap or interrupt, and is otherwise NULL. */
WEFT_API const struct weft_thread *weft_state_thread(struct weft_state *state,
                                                     const struct weft_event *event);
WEFT_API enum weft_mode weft_state_mode(struct weft_state *state, const struct weft_event *event);
WEFT_API const char *weft_state_submode(struct weft_state *state, const struct weft_event *event);

/* The thread that last had this tid, or NULL. */
WEFT_API const struct weft_thread *weft_state_find_thread(const struct weft_state *state,
                                                          int64_t tid);
WEFT_API enum weft_thread_status weft_state_thread_status(const struct weft_state *state,
                                                          const struct weft_thread *thread);

/* Each CPU's idle thread has tid 0. An unknown id is -1, and an unknown name is NULL. */
WEFT_API int64_t weft_thread_tid(const struct weft_thread *thread);
WEFT_API int64_t weft_thread_pid(const struct weft_thread *thread);
WEFT_API int64_t weft_thread_parent_pid(const struct weft_thread *thread);
WEFT_API const char *weft_thread_name(const struct weft_thread *thread);
WEFT_API const char *weft_thread_process_name(const struct weft_thread *thread);

/* The path of the cgroup that it was in at that time, such as "/shop"; or NULL. Read it once the
 * trace has been: a later sample may be the first to show it. */
WEFT_API const char *weft_thread_cgroup(const struct weft_thread *thread, int64_t time_ns);

WEFT_API bool weft_thread_is_idle(const struct weft_thread *thread);

/* WEFT_TIME_UNKNOWN for a thread that is older than the trace. */
WEFT_API int64_t weft_thread_birth_ns(const struct weft_thread *thread);

/* Reads a mapping file, which says which events of an RTOS are thread switches and interrupts, and
 * applies it to every state made of the set from then on. `name` is a path, or "zephyr" for the
 * mapping that is built in. Nothing may be reading the set. */
WEFT_API enum weft_status weft_traces_map_events(struct weft_traces *traces, const char *name,
                                                 struct weft_error **error);

#endif
