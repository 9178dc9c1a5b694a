/* What a scout writes and a fold reads. A thread is the scout's index for it. */
#ifndef WEFT_KERNEL_NOTES_H
#define WEFT_KERNEL_NOTES_H

#include "kernel/machine.h"

/* What of the state an event's handler depends on, or changes. */
enum reach {
    REACH_ANYTHING,  /* so a scout stops at it */
    REACH_NOTHING,   /* it only tells a fact */
    REACH_CONTEXT,   /* only that part of weft_on_context which makes and names threads */
    REACH_LABELS,    /* names and ids, which a scout does not keep */
    REACH_RENAME,    /* a thread's name */
    REACH_EXEC,      /* likewise, unless it moves a tid or ends kernel mode */
    REACH_CGROUP,    /* that of any thread */
    REACH_BIRTH,     /* who holds a tid, and the parent's mode */
    REACH_MIGRATION, /* a thread, if it goes to a CPU that the trace lacks */
    REACH_POWER,     /* one level of the CPU that it names */
    /* These also need the event's own CPU. */
    REACH_SWITCH,
    REACH_WAKE,
    REACH_CALL,
    REACH_STACK,     /* of interrupts */
    REACH_RAISE,     /* when a softirq was raised */
    REACH_SOFTIRQ,   /* both of those */
    REACH_RECEPTION, /* the stack, and the thread's mode where receptions have no exits */
    REACH_REQUEST,   /* the stack, and the disks' queues */
};

static inline bool weft_reach_needs_cpu(enum reach reach)
{
    return reach >= REACH_SWITCH;
}

enum note_kind {
    /* These need their thread. */
    NOTE_MODE,
    NOTE_STATUS,
    NOTE_WAKER,
    NOTE_BLIND_SLEEPS, /* whose mode only the true state knows */

    NOTE_EVENT,
    NOTE_STACK,
    NOTE_RAISES,
    NOTE_LEVEL,
    NOTE_SUBMODE,
    NOTE_SLEEPS,
};

static inline bool weft_note_needs_thread(enum note_kind kind)
{
    return kind < NOTE_EVENT;
}

#define NO_THREAD UINT32_MAX

/* Begins each note. */
struct note {
    enum note_kind kind;
    uint32_t subject; /* a thread or a CPU, as said below */
};

/* Of the thread that its CPU runs afterwards, or NO_THREAD. A kept event follows. */
struct event_note {
    uint64_t place; /* among the events of its slice */
    enum reach reach;
};

/* These are of a thread. */

struct mode_note {
    const struct weft_submode *submode;
    int64_t call_begin_ns;
    uint8_t subcall;
};

struct status_note {
    int64_t since_ns;
    int64_t left_ns;
    enum weft_thread_status status;
    int32_t cpu;
    int32_t target_cpu;
    bool has_left; /* in the slice; else `left_ns` and `target_cpu` are unknown */
    bool saw_wait_begin;
    bool is_uninterruptible;
    bool was_woken_early;
};

struct waker_note {
    struct weft_cause cause;
    uint32_t thread;
};

/* For NOTE_SLEEPS, of a whole slice. */
struct sleeps_note {
    uint64_t sleeps;
    uint64_t user_sleeps;
};

/* These are of a CPU. */

/* Its frames follow. */
struct stack_note {
    int64_t run_begin_ns; /* unknown before its first switch */
    int64_t stretch_begin_ns;
    uint32_t thread;
    uint32_t depth;
};

struct raise_note {
    int64_t raised_ns[SOFTIRQ_COUNT];
    uint32_t known_vectors;
};

struct level_note {
    struct power_level level;
    enum power_kind kind;
};

/* One that the scout has just made. The state is to make it at the same point. */
struct submode_note {
    const struct weft_submode *submode;
};

/* Without weft_on_context before it; or NULL. */
static inline role_handler *weft_binding_own_handler(const struct binding *binding)
{
    return binding->handle == weft_on_context ? binding->then_handle : binding->handle;
}

enum reach weft_binding_reach(const struct binding *binding);

/* Of an event with REACH_BIRTH; or -1. */
int64_t weft_birth_tid(const struct binding *binding, const struct weft_event *event);
int64_t weft_birth_parent_tid(const struct binding *binding, const struct weft_event *event);

#endif
