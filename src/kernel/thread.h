/* Threads, and the modes that they run in. */
#ifndef WEFT_KERNEL_THREAD_H
#define WEFT_KERNEL_THREAD_H

#include <weft/facts.h>

#include "decode/field.h"

enum {
    MODE_COUNT = WEFT_MODE_IDLE + 1
};

/* A mode with its system call, trap or interrupt. A state has one object for each, except that
 * every stretch of a thread's life in an unknown mode has its own, for a later event to settle. */
struct weft_submode {
    enum weft_mode mode;
    bool is_provisional;               /* such an unknown mode */
    bool has_subcalls;                 /* socketcall, whose first argument says what it does */
    uint32_t index;                    /* dense in its state */
    const char *name;                  /* or NULL */
    int64_t number;                    /* of an interrupt or softirq; else -1 */
    const struct weft_submode *native; /* a system call without its `compat_` */
    const struct weft_submode *proved; /* what an unknown mode turned out to be; or NULL */
};

static inline const struct weft_submode *weft_submode_settled(const struct weft_submode *submode)
{
    return submode->proved ? submode->proved : submode;
}

struct membership;

struct weft_thread {
    int64_t tid;
    const struct weft_submode *submode; /* under any interrupts */
    struct weft_submode *unproved;      /* the same, while a later event may still settle it */
    int64_t call_begin_ns;              /* of the open system call, if its entry was seen */
    int64_t since_ns;
    int64_t left_ns;                /* when it last left a CPU, if `has_left` */
    enum weft_thread_status status; /* holes aside: see weft_state_thread_status */
    int32_t cpu;                    /* where it runs or last ran; or -1 */
    int32_t target_cpu;             /* where it was woken to; or -1 */
    uint32_t index;                 /* dense in its state, in the order first seen */
    uint8_t subcall;                /* of the open call, if it has such; 0 if unknown */
    bool is_idle;
    bool is_compat;          /* see weft_thread_is_compat */
    bool stands_for_idle;    /* an RTOS thread in whose place its CPU's idle thread is run */
    bool is_call_unselected; /* the filter dropped the entry of its open call */
    bool is_followed;        /* in a partial recording: its events are there */
    bool is_ending;          /* an RTOS has deleted it, and it has yet to leave its CPU */
    bool has_left;
    bool saw_wait_begin;
    bool has_status_from_dump;
    bool is_uninterruptible;
    bool is_away;         /* woken or moved to a CPU that the trace lacks, so it may have run */
    bool was_woken_early; /* by `waker`, before it had left its CPU */
    char raw_name[SHORT_TEXT_BYTES]; /* a field that is known to leave the name as it is */
    int64_t first_scheduled_ns;      /* when a switch, wake or fork first named it; or unknown */
    int64_t pid;                     /* or -1 */
    const struct weft_submode *suspended_softirq;

    /* Few switches and calls need those from here on. */
    const char *name; /* lasts as long as the state; or NULL */
    size_t name_length;
    int64_t parent_pid;
    int64_t vtid;                        /* in its innermost namespace */
    const struct weft_thread *leader;    /* of its process, perhaps itself; or NULL */
    const struct weft_thread *parent;    /* which forked it; or NULL */
    const struct membership *membership; /* its latest; or NULL */
    bool has_led;                        /* other threads */
    int64_t birth_ns;
    int64_t first_tid;   /* an exec may change `tid` */
    uint64_t tid_serial; /* counts all takings of a tid up to its last; 0 for an idle thread */
    int64_t suspended_softirq_begin_ns;
    struct weft_cause waker;
};

/* Whether it is known to run a 32-bit program. */
static inline bool weft_thread_is_compat(const struct weft_thread *thread)
{
    return thread->is_compat || (thread->leader && thread->leader->is_compat);
}

#endif
