/* The kernel state of one host: a machine that takes events in time order and tells observers.
 *
 * For each event: weft_state_advance, then whatever wants the state as it was before the event,
 * then weft_state_apply. It must be fed from the start of the trace, whatever the window.
 *
 * Two things are learnt only afterwards: that a run on a CPU cannot be trusted, and which mode a
 * thread was first in. Observers get both corrections; state/intervals.h hides them.
 */
#ifndef WEFT_KERNEL_STATE_H
#define WEFT_KERNEL_STATE_H

#include "decode/event.h"
#include "kernel/thread.h"

/* What to track beyond who runs on each CPU. Less is faster. */
enum state_topic {
    TOPIC_WAITS = 1 << 0,
    TOPIC_SYSCALLS = 1 << 1,
    TOPIC_INTERRUPTS = 1 << 2,
    TOPIC_CAUSES = 1 << 3, /* tells timers, disks and packets from other interrupts */
    TOPIC_RAISES = 1 << 4, /* of softirqs */
    TOPIC_MODES = TOPIC_SYSCALLS | TOPIC_INTERRUPTS,
    TOPIC_WAKERS = TOPIC_WAITS | TOPIC_MODES | TOPIC_CAUSES,
    TOPIC_ALL = TOPIC_WAKERS | TOPIC_RAISES,
};

/* A time that a thread is known to have spent off the CPUs. It may be empty. */
struct wait {
    const struct weft_thread *thread;
    enum weft_thread_status status;
    int64_t begin_ns;
    int64_t end_ns;
    int32_t left_cpu;                   /* or -1 */
    int32_t next_cpu;                   /* if a switch-in ended it; else -1 */
    const struct weft_submode *submode; /* that the thread left */
    bool is_whole;                      /* both ends were seen, so its length is a latency */
    bool is_cut_by_loss;
    bool is_uninterruptible;
    const struct weft_cause
        *waker; /* of a blocked wait that a wake ended, or a woken one; or NULL */
};

/* A system call or interrupt that has just ended. */
struct call {
    struct weft_activity activity; /* its submode is the call */
    int64_t begin_ns;              /* WEFT_TIME_UNKNOWN for an exit that pairs with no entry */
    int64_t end_ns;
    int64_t result;    /* of a system call; else 0 */
    int64_t raised_ns; /* of a softirq; else WEFT_TIME_UNKNOWN */
};

/* Any callback may be NULL. What it is given is lent for the call; threads and submodes last. */
struct state_observer {
    void *context;
    /* Slices tile each CPU's span, and none is empty. `activity` holds unless `run` denies it. */
    void (*slice)(void *context, const struct weft_activity *activity, int64_t begin_ns,
                  int64_t end_ns);
    /* Follows the slices between two switches. If `is_trusted` is false, they were all unknown. */
    void (*run)(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                int64_t end_ns, bool is_trusted);
    void (*wait)(void *context, const struct wait *wait);
    /* These come during weft_state_apply of the event that they are about. */
    void (*syscall_entry)(void *context, const struct weft_activity *activity);
    void (*syscall_exit)(void *context, const struct call *call);
    void (*interrupt_entry)(void *context, const struct weft_activity *activity);
    void (*interrupt_exit)(void *context, const struct call *call);
    /* A call or interrupt whose entry was seen, but whose exit will not be. */
    void (*unfinished)(void *context, const struct weft_activity *activity, int64_t begin_ns);
    void (*fork)(void *context, const struct weft_thread *child);
    void (*exec)(void *context, const struct weft_thread *thread);
    /* After the last of all the others. */
    void (*end)(void *context, int64_t end_ns);
    /* It may be spared the slices that weft_state_run_times adds up. */
    bool uses_run_times;
    /* It may be spared the exits of calls that never left their CPU. */
    bool needs_only_calls_that_waited;
};

/* What a host's traces record, and where they do not add up. */
struct recording {
    /* From the first kernel event to the last one's time; empty if there are none. */
    struct weft_window span;
    bool has_switches;
    bool has_wakes;
    bool has_waking;       /* sched_waking, the only one that is always in the waker's context */
    bool has_wait_reasons; /* a switch says whether the thread could still run */
    bool has_syscalls;
    bool has_syscall_exits;
    bool has_few_syscalls; /* only some were traced */
    bool has_irqs;
    bool has_softirqs;
    bool has_raises; /* of softirqs */
    bool has_timers;
    bool has_reception_exits; /* since Linux 5.0 */
    bool has_thread_contexts; /* kernel events name their thread */
    bool is_rtos;
    bool is_perf;
    bool is_partial;       /* only the events of some threads were recorded */
    bool may_need_mapping; /* neither LTTng nor perf recorded it */
    bool has_faulty_wait_reasons;
    uint64_t contradicted_switches;
    int64_t first_contradiction_ns;
};

struct class_range {
    size_t first;
    size_t count;
};

/* Holds all of a host's classes, and perhaps others' between them. */
struct class_range weft_host_classes(const struct weft_traces *traces,
                                     const struct weft_host *host);

/* Reads a little of each stream, to learn who was running at its start. */
enum weft_status weft_state_create(const struct weft_traces *traces, const struct weft_host *host,
                                   unsigned topics, struct weft_state **state,
                                   struct weft_error **error);
void weft_state_destroy(struct weft_state *state);

/* Sets the entries, by class index, of the classes that must be applied; others may be. False if
 * there are none, so that reading may begin anywhere. */
bool weft_state_want_classes(const struct weft_state *state, bool *wanted_classes);

/* Before the first event. The table is copied. */
enum weft_status weft_state_observe(struct weft_state *state, const struct state_observer *observer,
                                    struct weft_error **error);

void weft_state_advance(struct weft_state *state, int64_t time_ns);
void weft_state_apply(struct weft_state *state, const struct weft_event *event);

/* The two above cannot fail, but stop learning if memory runs out. Ask now and then. */
enum weft_status weft_state_check(const struct weft_state *state, struct weft_error **error);

/* After the host's last event: ends every open run and wait. */
enum weft_status weft_state_finish(struct weft_state *state, struct weft_error **error);

struct pool;

/* The passes that are made for this state then read ahead on `pool`. */
void weft_state_lend_pool(struct weft_state *state, struct pool *pool);

/* Feeds a new state all of its host's events, and finishes it. */
enum weft_status weft_state_replay(struct weft_state *state, struct weft_error **error);

/* Of the current event. One from user space belongs to the thread that its context names. */
struct weft_activity weft_state_activity(struct weft_state *state, const struct weft_event *event);

/* Of a kernel event on that CPU now, if it is no trap and has no context. */
struct weft_activity weft_state_cpu_activity(const struct weft_state *state, int32_t number);

/* During `run`: its time by mode, but for slices whose submode has an `unknown_serial`. */
const int64_t *weft_state_run_times(const struct weft_state *state, int32_t cpu);

/* Of the current moment. Needs TOPIC_WAKERS. */
struct weft_cause weft_state_cause(const struct weft_state *state, int32_t cpu);

/* The name that current LTTng gives to a class of a kernel trace that Weft has a use for; NULL for
 * any other class. A system call is "syscall_entry" or "syscall_exit". */
const char *weft_state_class_role(const struct weft_state *state,
                                  const struct weft_class *event_class);

bool weft_state_class_is(const struct weft_state *state, const struct weft_class *event_class,
                         const char *role);

/* A field of such a class, by the name that current LTTng gives it. */
enum weft_status weft_state_find_field(const struct weft_state *state,
                                       const struct weft_class *event_class, const char *name,
                                       const struct weft_field **field, struct weft_error **error);

const struct recording *weft_state_recording(const struct weft_state *state);

/* By mode, each without a submode. */
const struct weft_submode *const *weft_state_plain_modes(const struct weft_state *state);

size_t weft_state_submode_count(const struct weft_state *state);
const struct weft_submode *weft_state_submode_at(const struct weft_state *state, size_t index);

/* Idle threads included. */
size_t weft_state_thread_count(const struct weft_state *state);
const struct weft_thread *weft_state_thread_at(const struct weft_state *state, size_t index);

/* The CPUs that have kernel events, in increasing order. */
size_t weft_state_cpu_count(const struct weft_state *state);
int32_t weft_state_cpu_at(const struct weft_state *state, size_t index);

#endif
