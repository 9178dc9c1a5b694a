/* The kernel machine of one host: it takes events in time order, and tells facts to subscribers.
 *
 * For each event: weft_state_advance, then whatever wants the state as it was before the event,
 * then weft_state_apply. It is fed from the start of the trace, or from a snapshot;
 * history/history.h does either.
 */
#ifndef WEFT_KERNEL_STATE_H
#define WEFT_KERNEL_STATE_H

#include "decode/event.h"
#include "kernel/thread.h"
#include "trace/producer.h"

/* What to follow beyond switches, wakes, calls and interrupts. The first two change no other fact.
 */
enum state_topic {
    TOPIC_CAUSES = 1 << 0,   /* follows timers, disk requests and packets */
    TOPIC_RAISES = 1 << 1,   /* of softirqs */
    TOPIC_CONTEXTS = 1 << 2, /* learns of the threads that only the context of an event names */
    TOPIC_ISSUERS = 1 << 3,  /* TOPIC_CONTEXTS, if only they show who issues disk requests */
};

enum {
    /* The entry of a system call. It is no fact yet, and only for those who also read the event. */
    FACT_CALL_ENTRY = 1 << 15
};

/* These two go member by member, as a wide load of what narrow stores have just written stalls. */
static ALWAYS_INLINE struct weft_fact weft_fact_of(unsigned kind, struct weft_activity activity,
                                                   int64_t begin_ns, int64_t end_ns)
{
    return (struct weft_fact){
        begin_ns,       end_ns,         {activity.cpu, activity.thread, activity.submode},
        (uint16_t)kind, .next_cpu = -1, .value = WEFT_NO_NUMBER};
}

static ALWAYS_INLINE void weft_fact_copy(struct weft_fact *copy, const struct weft_fact *fact)
{
    copy->begin_ns = fact->begin_ns;
    copy->end_ns = fact->end_ns;
    copy->activity.cpu = fact->activity.cpu;
    copy->activity.thread = fact->activity.thread;
    copy->activity.submode = fact->activity.submode;
    copy->kind = fact->kind;
    copy->flags = fact->flags;
    copy->status = fact->status;
    copy->next_cpu = fact->next_cpu;
    copy->value = fact->value;
    copy->peer = fact->peer;
    copy->cause = fact->cause;
}

/* Called at the moment when a fact becomes final. The fact is lent for the call. */
typedef void fact_taker(void *context, const struct weft_fact *fact);

/* Part of a run, from where the one before ends. */
struct held_stretch {
    int64_t end_ns;
    const struct weft_submode *submode;
};

/* Takes many facts of WEFT_FACT_MODE at once. They are like `first`, whose end is not set. */
typedef void stretch_taker(void *context, const struct weft_fact *first,
                           const struct held_stretch *stretches, size_t count);

/* Whether the filter keeps the event at hand, with `activity` as its state. */
typedef bool fact_filter(void *context, const struct weft_activity *activity);

enum power_kind {
    POWER_FREQUENCY,
    POWER_IDLE_STATE,
    POWER_KINDS,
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
    bool has_disk_issues;
    bool has_disk_requeues;
    bool has_disk_completions;
    bool has_reception_exits; /* since Linux 5.0 */
    bool has_thread_contexts; /* kernel events name their thread */
    bool has_power[POWER_KINDS];
    bool has_cgroups; /* or containers */
    bool has_cgroup_paths;
    bool has_unified_cgroups; /* so far; the hierarchies of version 1 are then left aside */
    bool is_rtos;
    bool has_samples;       /* of threads on CPUs, and no switches */
    enum recorder recorder; /* unknown, unless the dialect is Linux's */
    bool is_partial;        /* only the events of some threads were recorded */
    bool is_filtered;       /* partial, but with the switches both to and from those */
    bool may_need_mapping;  /* neither LTTng nor perf recorded it */
    bool has_faulty_wait_reasons;
    uint64_t contradicted_switches;
    int64_t first_contradiction_ns;
    uint64_t sleeps;      /* that a signal can end, which only system calls begin */
    uint64_t user_sleeps; /* of those, by a thread that seemed to be in user mode */
    bool has_dark_cpu;    /* threads are woken there long after its last event */
    int32_t dark_cpu;
    int64_t dark_since_ns; /* unknown if it has no switch at all */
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

/* These come before the first event. */
void weft_state_follow(struct weft_state *state, unsigned topics);
enum weft_status weft_state_subscribe(struct weft_state *state, unsigned kinds, fact_taker *take,
                                      void *context, struct weft_error **error);
void weft_state_unsubscribe_all(struct weft_state *state);
/* For the last subscriber, which takes modes: most facts are of that kind, and a call for each
 * would show. */
void weft_state_take_stretches(struct weft_state *state, stretch_taker *take);
void weft_state_filter_facts(struct weft_state *state, fact_filter *keeps, void *context);

/* Follows TOPIC_CONTEXTS if asking who caused an event of those classes needs it. */
void weft_state_follow_contexts_for(struct weft_state *state, const bool *asked_classes);

void weft_state_advance(struct weft_state *state, int64_t time_ns);
void weft_state_apply(struct weft_state *state, const struct weft_event *event);

/* The two above cannot fail, but stop learning if memory runs out. Ask now and then. */
enum weft_status weft_state_check(const struct weft_state *state, struct weft_error **error);

/* After the host's last event: ends every open run and wait. */
enum weft_status weft_state_finish(struct weft_state *state, struct weft_error **error);

/* Of the current event. One from user space belongs to the thread that its context names. */
struct weft_activity weft_state_activity(struct weft_state *state, const struct weft_event *event);

/* Of a kernel event on that CPU now, if it is no trap and has no context. */
struct weft_activity weft_state_cpu_activity(const struct weft_state *state, int32_t number);

/* Of the current moment. Needs TOPIC_CAUSES. */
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

/* The thread as it will be at the end of the trace, if the state has hindsight; else itself. */
const struct weft_thread *weft_state_final_thread(const struct weft_state *state,
                                                  const struct weft_thread *thread);

/* The CPUs that have kernel events, in increasing order. */
size_t weft_state_cpu_count(const struct weft_state *state);
int32_t weft_state_cpu_at(const struct weft_state *state, size_t index);

#endif
