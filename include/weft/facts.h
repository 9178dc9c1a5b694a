/* weft/facts.h: what a host's kernel did, as rows that no later event corrects.
 *
 * A fact names its thread and submode by handles, which last as long as the run. Later events may
 * still give a thread another name, or show which mode it was first in. So use a handle as a key,
 * and read what it stands for only in `finish`; weft/grouping.h does so.
 */
#ifndef WEFT_FACTS_H
#define WEFT_FACTS_H

#include <weft/analysis.h>

struct weft_submode; /* a mode with its system call, trap or interrupt */

WEFT_API enum weft_mode weft_submode_mode(const struct weft_submode *submode);
WEFT_API const char *weft_submode_name(const struct weft_submode *submode); /* or NULL */

/* Who is doing what, and where. */
struct weft_activity {
    int32_t cpu;                      /* or -1 */
    const struct weft_thread *thread; /* NULL if unknown */
    const struct weft_submode *submode;
};

enum weft_cause_kind {
    WEFT_CAUSE_UNKNOWN = 0,
    WEFT_CAUSE_THREAD = 1,
    WEFT_CAUSE_TIMER = 2,
    WEFT_CAUSE_DISK = 3,
    WEFT_CAUSE_NETWORK = 4,
    WEFT_CAUSE_INTERRUPT = 5, /* any other; `interrupt` is NULL if it was not traced */
};

/* The innermost context of a CPU at one moment: why it woke a thread, or sent a packet. */
struct weft_cause {
    enum weft_cause_kind kind;
    int32_t cpu;
    int64_t time_ns;
    const struct weft_thread *thread;     /* on the CPU, if only interrupted; or NULL */
    const struct weft_submode *interrupt; /* the innermost one open; or NULL */
    /* When this CPU received the packet or completed the request; or WEFT_TIME_UNKNOWN. */
    int64_t source_ns;
    uint64_t device; /* of that request */
    uint64_t sector;
};

enum weft_fact_kind {
    /* A CPU's time between two switches, clipped to the window. Runs tile that time, and may be
     * empty. Where events are missing, the thread is NULL and `peer` is who began the run. Where
     * two CPUs claim a thread at once, `value` is when it last left the other. */
    WEFT_FACT_RUN = 1 << 0,
    /* The same time, cut at each change of submode too, and never empty. */
    WEFT_FACT_MODE = 1 << 1,
    /* A thread's time off the CPUs with one `status`, in the submode and from the CPU that it left.
     * If a switch ended it, `value` is the priority that the switch gives; else it is the CPU that
     * the thread was woken to, if any. */
    WEFT_FACT_WAIT = 1 << 2,
    /* These two lack a side whose event is missing. A call's `value` is its result, and the
     * `status` of a socketcall is its first argument, or 0 if that is unknown. */
    WEFT_FACT_SYSCALL = 1 << 3,
    WEFT_FACT_INTERRUPT = 1 << 4,
    /* From the raising of a softirq to its entry. */
    WEFT_FACT_RAISE = 1 << 5,
    /* The moment at which the scheduler first names a thread. After a fork, `peer` is the parent.
     */
    WEFT_FACT_THREAD = 1 << 6,
    /* The moment at which a thread starts another program. */
    WEFT_FACT_EXEC = 1 << 7,
    /* A request's time in a disk, from its issue until it, or its front, is given back. It lacks a
     * side whose event is missing. The activity is that of the issue, with no thread in an
     * interrupt or on an idle CPU. `value` is the bytes moved, and `cause` has the device and
     * sector. */
    WEFT_FACT_DISK = 1 << 8,
    /* The moment at which a packet is queued for sending. `cause` says why. */
    WEFT_FACT_PACKET = 1 << 9,
    /* The moment at which a profiler found a thread on a CPU, where no switches were recorded.
     * `value` is the time that it stands for. */
    WEFT_FACT_SAMPLE = 1 << 10,
    /* Where they were recorded, each of these two tiles a CPU's time. `value` is in kHz, or is the
     * number of an idle state, with -1 for none; it is WEFT_NO_NUMBER while unknown. */
    WEFT_FACT_FREQUENCY = 1 << 13,
    WEFT_FACT_IDLE_STATE = 1 << 14,
};

enum weft_request_kind {
    WEFT_REQUEST_READ = 0,
    WEFT_REQUEST_WRITE = 1,
    WEFT_REQUEST_FLUSH = 2, /* of the disk's cache */
    WEFT_REQUEST_OTHER = 3, /* a discard, or a command for the device itself */
};

/* In lower case. NULL for a number that is none of them. */
WEFT_API const char *weft_request_kind_name(enum weft_request_kind kind);

/* In `finish`: the name that the state dump gave to a disk; or NULL. */
WEFT_API const char *weft_state_disk_name(const struct weft_state *state, uint64_t device);

enum weft_fact_flag {
    /* Both ends of a wait were seen, so its length is a latency; or a request is complete. */
    WEFT_FACT_IS_WHOLE = 1 << 0,
    WEFT_FACT_IS_CUT = 1 << 1, /* a wait ends where events were lost; or a request is requeued */
    WEFT_FACT_IS_UNINTERRUPTIBLE = 1 << 2,
    WEFT_FACT_IS_UNSELECTED = 1 << 3, /* see WEFT_FACTS_FILTERED */
    WEFT_FACT_HAS_FAILED = 1 << 4,    /* some part of a request, so far */
};

#define WEFT_NO_NUMBER INT64_MIN

struct weft_fact {
    int64_t begin_ns; /* either may be WEFT_TIME_UNKNOWN, but not both */
    int64_t end_ns;
    struct weft_activity activity;
    uint16_t kind;
    uint8_t flags;
    uint8_t status;   /* enum weft_thread_status of a wait, weft_request_kind of a request */
    int32_t next_cpu; /* of a wait that a switch ended; else -1 */
    int64_t value;    /* or WEFT_NO_NUMBER */
    const struct weft_thread *peer;
    const struct weft_cause *cause; /* with WEFT_FACTS_WITH_WAKERS: who ended a wait; or NULL */
};

/* These go with the kinds. */
enum weft_facts_option {
    WEFT_FACTS_WITH_WAKERS = 1 << 16,
    /* Flags the calls, interrupts and requests of which the filter keeps neither event, and the
     * waits whose last switch it drops. */
    WEFT_FACTS_FILTERED = 1 << 17,
    /* Promises that the results of adjacent windows add up, as those of a grouping do. The window
     * may then be cut into several runs, which are at work at once. */
    WEFT_FACTS_ADD_UP = 1 << 18,
    /* The opposite: where a job is cut in time, its first piece takes all of it. */
    WEFT_FACTS_UNCUT = 1 << 19,
    /* Promises that modes only go to weft_grouping_add_times, of a grouping that is made
     * afterwards. If that needs no more, a run's time in each mode then comes as one fact. */
    WEFT_FACTS_SUMMED = 1 << 20,
};

/* The facts are lent for the call, and come in no particular order. */
typedef enum weft_status weft_facts_hook(void *context, const struct weft_fact *facts, size_t count,
                                         struct weft_error **error);

/* In `prepare`: has `hook` called with the facts of `kinds` that touch the window, and makes
 * weft_run_state work. Unless the run also hooks events, the calls may come from another thread
 * while later events are read, so they must not use the state. No two come at once. */
WEFT_API void weft_run_use_facts(struct weft_run *run, uint32_t kinds, weft_facts_hook *hook);

/* For a run that sums time, and so must apply the filter itself. In the hook: until when the filter
 * sees a thread as it does at `time_ns`, which a move to another cgroup ends. In `finish`: whether
 * the filter keeps what was done at that time, which without a submode is in no known mode. Its
 * tests of events do not apply, as this warns. */
WEFT_API int64_t weft_run_judges_alike_until(const struct weft_run *run,
                                             const struct weft_thread *thread, int64_t time_ns);
WEFT_API enum weft_status weft_run_keeps_time(struct weft_run *run,
                                              const struct weft_activity *activity, int64_t time_ns,
                                              bool *is_kept, struct weft_error **error);

/* A row for each fact of a kind that docs/python.md lists, such as "waits", in the order of their
 * beginnings. */
WEFT_API enum weft_status weft_facts_tabulate(const struct weft_traces *traces,
                                              const struct weft_selection *selection,
                                              const char *kind, struct weft_table **table,
                                              struct weft_error **error);

/* What an answer needs from a host's traces. */
enum weft_need {
    WEFT_NEED_SWITCHES = 1 << 0,
    WEFT_NEED_WAITS = 1 << 1,
    WEFT_NEED_MODES = 1 << 2, /* of time on a CPU */
    WEFT_NEED_SYSCALLS = 1 << 3,
    WEFT_NEED_IRQS = 1 << 4,
    WEFT_NEED_SOFTIRQS = 1 << 5,
    WEFT_NEED_THREADS = 1 << 6, /* of events, which a context gives as well as switches do */
    WEFT_NEED_SAMPLES = 1 << 7, /* of a profiler, in place of switches */
};

/* For a run that uses facts, from `start` on: whether the traces have the events for all `needs`.
 */
WEFT_API bool weft_run_shows(const struct weft_run *run, uint32_t needs);

/* In its `finish`: warns of each need that they do not meet, with what to record. */
WEFT_API enum weft_status weft_run_advise(struct weft_run *run, uint32_t needs,
                                          struct weft_error **error);

#endif
