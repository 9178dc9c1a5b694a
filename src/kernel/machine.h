/* The inside of a state: for the files of this folder, and for loops that must inline its steps. */
#ifndef WEFT_KERNEL_MACHINE_H
#define WEFT_KERNEL_MACHINE_H

#include "base/intern.h"
#include "decode/field.h"
#include "kernel/cgroups.h"
#include "kernel/requests.h"
#include "kernel/roles.h"
#include "kernel/state.h"
#include "trace/merge.h"
#include "trace/set.h"

enum frame_kind {
    FRAME_THREAD,
    FRAME_SOFTIRQ,
    FRAME_HANDLER,
    FRAME_VECTOR, /* an x86 interrupt that has no handler events */
};

/* One level of a CPU's stack. The lowest is the thread's own. */
struct frame {
    enum frame_kind kind;
    bool in_timer;
    bool in_reception;
    bool is_unselected; /* the filter dropped its entry */
    const struct weft_submode *submode;
    int64_t begin_ns;
    int64_t received_ns;
    int64_t completed_ns;
    uint64_t device;
    uint64_t sector;
};

enum {
    FRAME_LIMIT = 16,
    SOFTIRQ_COUNT = 10,
    FACT_KINDS = 16,
};

/* Of a run that the next switch may yet deny. */
struct held_stretches {
    int64_t begin_ns;
    VECTOR(struct held_stretch) latest;
    VECTOR(uint64_t) spilled; /* earlier pages of them, as offsets in the state's spill */
};

struct power_level {
    int64_t value; /* or WEFT_NO_NUMBER */
    int64_t since_ns;
};

struct cpu {
    struct weft_activity activity;
    struct weft_thread *thread; /* NULL if unknown */
    int64_t stretch_begin_ns;
    int64_t run_begin_ns;
    struct held_stretches held;
    uint32_t depth; /* the index of the top frame */
    bool is_covered;
    bool has_only_tasks; /* perf writes their records even for a CPU that -C leaves out */
    bool is_in_cover;    /* or past it */
    bool is_past_cover;
    struct weft_thread *idle;
    int64_t raised_ns[SOFTIRQ_COUNT];
    struct power_level levels[POWER_KINDS];
    struct frame frames[FRAME_LIMIT];
};

struct subscriber {
    fact_taker *take;
    stretch_taker *take_stretches; /* or NULL */
    void *context;
};

/* A fact that began before a border, and became final after it. */
struct crossing {
    struct weft_fact fact;
    struct weft_cause cause;
    uint64_t border_count; /* by then */
};

/* What is known beforehand to happen between events. At one time, edges come in this order. */
enum edge_kind {
    EDGE_FORGET, /* events of the CPU were lost, but not its switches */
    EDGE_VOID,   /* switches may have been lost, so the run at hand is unknown */
    EDGE_COVER_BEGIN,
    /* These come after the events of their time. */
    EDGE_COVER_END,
    EDGE_COVER_END_VOID,
    EDGE_CHECKPOINT, /* of no CPU */
};

struct edge {
    int64_t time_ns;
    enum edge_kind kind;
    int32_t cpu;
    int64_t tid; /* who runs from the beginning of a cover; or -1 */
};

static inline int64_t weft_edge_due_ns(const struct edge *edge)
{
    return edge->time_ns + (edge->kind >= EDGE_COVER_END && edge->time_ns < INT64_MAX);
}

/* What a cut says of a thread at the end of its window. */
struct fate;

struct event_map;

struct weft_state {
    int64_t now_ns; /* never goes back, and stays in the span */
    int64_t next_edge_ns;
    struct binding *bindings; /* from `first_class` on */
    size_t first_class;
    VECTOR(struct cpu *) cpu_by_number;
    unsigned kinds;    /* of fact that any subscriber takes */
    int64_t border_ns; /* the last at which a snapshot was saved; or INT64_MIN */
    VECTOR(struct subscriber) subscribers[FACT_KINDS]; /* by the number of a kind's bit */
    fact_filter *keeps;                                /* or NULL */
    void *keeps_context;
    struct recording recording;
    struct weft_submode *plain[MODE_COUNT]; /* each mode without a submode */
    bool out_of_memory;

    const struct weft_traces *traces;
    const struct weft_host *host;
    const struct event_map *event_map;
    const struct producer *namer; /* that has a table of task names; or NULL */
    size_t class_count;
    unsigned topics;
    bool has_late_wakes; /* sched_wakeup, which follows sched_waking */
    bool has_cut;
    bool may_preempt_softirqs;
    bool shows_own_events;    /* a thread that a filter chose has more than switches and wakes */
    bool shares_call_numbers; /* 32-bit programs give them other meanings, in the same events */
    bool has_compat_callers;  /* and one such has been seen */
    bool may_be_partial;      /* there are too few switches to tell */

    VECTOR(int32_t) cpu_numbers;
    struct map cpus_with_streams; /* even empty ones */
    VECTOR(struct weft_thread *) threads;
    size_t
        made_thread_count; /* `threads` has so many, of which hindsight may have made the later */
    uint64_t tid_serial;
    struct map thread_by_tid;
    VECTOR(int64_t) vacated_tids; /* by execs; another thread may have taken one since */
    struct map thread_by_vtid;    /* of threads in containers */
    struct intern_set names;
    struct intern_set submodes;
    VECTOR(const struct weft_submode *) submode_list; /* with those of unknown modes */
    VECTOR(struct weft_submode *) provisional_modes;
    size_t provisional_count; /* of those in use; hindsight knows the later ones too */
    struct map numbered_calls;
    struct map_entry recent_calls[128]; /* of those, by the low bits of their numbers */
    const struct weft_submode *softirqs[SOFTIRQ_COUNT];
    struct frame frame_of_no_cpu;
    struct requests requests;
    struct cgroups cgroups;

    VECTOR(struct edge) edges;
    size_t next_edge;
    VECTOR(struct weft_window) holes; /* in order and apart; here the end is inclusive */
    int64_t first_cover_end_ns;
    VECTOR(struct fate *) fates;
    VECTOR(const struct stream *) cut_streams;

    struct spill *spill;  /* or NULL */
    size_t spilled_count; /* of pages that are still held */
    bool has_lost_spill;

    int64_t start_ns;         /* of the checkpoint that it was made from; or INT64_MIN */
    struct recording earlier; /* as that knew it */

    uint64_t border_count;
    VECTOR(struct crossing) crossings;
    struct weft_thread *final_threads; /* with hindsight, by index; else NULL */
    size_t final_count;
    struct cpu *restored_cpus; /* room that each restoring uses again */
    size_t restored_cpu_count;
    struct arena arena;
};

/* facts.c */

/* Whether a fact is worth making. */
static inline bool weft_state_wants(const struct weft_state *state, unsigned kind, int64_t begin_ns)
{
    return state->kinds & kind ||
           UNLIKELY(begin_ns < state->border_ns && begin_ns != WEFT_TIME_UNKNOWN);
}

/* Whether a subscriber takes facts of `kind`, and the filter drops the event at hand. */
static ALWAYS_INLINE bool weft_state_drops(const struct weft_state *state, unsigned kind,
                                           struct weft_activity activity)
{
    return UNLIKELY(state->keeps) && state->kinds & kind &&
           !state->keeps(state->keeps_context,
                         &(struct weft_activity){activity.cpu, activity.thread, activity.submode});
}

void weft_state_tell(struct weft_state *state, const struct weft_fact *fact);

/* Tells a fact that has no more to it than this. */
static ALWAYS_INLINE void weft_state_tell_span(struct weft_state *state, unsigned kind,
                                               struct weft_activity activity, int64_t begin_ns,
                                               int64_t end_ns)
{
    if (weft_state_wants(state, kind, begin_ns)) {
        const struct weft_fact fact = weft_fact_of(kind, activity, begin_ns, end_ns);
        weft_state_tell(state, &fact);
    }
}

/* False when memory runs out. */
bool weft_cpu_make_room(struct weft_state *state, struct cpu *cpu);

/* Tells the stretches that the CPU holds, with the `value` of their run. */
void weft_cpu_release_stretches(struct weft_state *state, struct cpu *cpu, bool is_trusted,
                                int64_t value);
void weft_cpu_destroy(struct cpu *cpu);

/* The mode of the stretch at hand has ended unseen. The caller refreshes the CPU. */
void weft_cpu_doubt_stretch(struct weft_state *state, struct cpu *cpu);

/* At a border, in place of the events after it: tells the facts that were open there. They are
 * listed from the last to become final. */
void weft_state_tell_crossings(struct weft_state *state, const struct crossing *crossings,
                               size_t count);

static inline void weft_binding_follow_context(struct binding *binding)
{
    if (binding->handle != weft_on_context) {
        binding->then_handle = binding->handle;
        binding->handle = weft_on_context;
    }
}

static inline const struct binding *weft_state_binding(const struct weft_state *state,
                                                       size_t class_index)
{
    return &state->bindings[class_index - state->first_class];
}

static inline bool weft_state_is_kernel_trace(const struct weft_state *state,
                                              const struct weft_trace *trace)
{
    return trace->host == state->host && trace->class_count > 0 &&
           weft_state_binding(state, trace->classes->index)->is_kernel;
}

/* Below, NULL also comes of running out of memory, which sets `out_of_memory`. */

/* cpus.c */

/* False when memory runs out. */
bool weft_state_list_cpu(struct weft_state *state, struct cpu *cpu);

struct weft_thread *weft_state_new_idle_thread(struct weft_state *state, int32_t cpu);

/* Makes the CPU if it is new. NULL for a number that is no CPU's. */
struct cpu *weft_state_cpu(struct weft_state *state, int64_t number);

static inline struct cpu *weft_state_known_cpu(const struct weft_state *state, int32_t number)
{
    return (uint32_t)number < state->cpu_by_number.count ? state->cpu_by_number.items[number]
                                                         : NULL;
}

static inline int32_t weft_state_cpu_number(const struct weft_state *state,
                                            const struct weft_event *event)
{
    const int32_t number = weft_cpu_of(event);
    if (LIKELY(number >= 0 || !state->event_map)) {
        return number;
    }
    /* A small system has one CPU, and does not say so. */
    return (int32_t)weft_event_integer(
        event, weft_state_binding(state, event->class_index)->mapped_cpu, 0);
}

static inline struct cpu *weft_state_event_cpu(struct weft_state *state,
                                               const struct weft_event *event)
{
    const int32_t number = weft_state_cpu_number(state, event);
    struct cpu *cpu = weft_state_known_cpu(state, number);
    return LIKELY(cpu) ? cpu : weft_state_cpu(state, number);
}

static inline void weft_cpu_end_stretch(struct weft_state *state, struct cpu *cpu)
{
    if (UNLIKELY(state->now_ns <= cpu->stretch_begin_ns)) {
        return;
    }
    if (state->kinds & WEFT_FACT_MODE &&
        (LIKELY(cpu->held.latest.count < cpu->held.latest.capacity) ||
         weft_cpu_make_room(state, cpu))) {
        cpu->held.latest.items[cpu->held.latest.count++] =
            (struct held_stretch){state->now_ns, cpu->activity.submode};
    }
    cpu->stretch_begin_ns = state->now_ns;
}

/* To be called after any change to the CPU's thread, that thread's mode, or its stack. */
static inline void weft_cpu_refresh(struct weft_state *state, struct cpu *cpu)
{
    weft_cpu_end_stretch(state, cpu);
    cpu->activity.thread = cpu->thread;
    if (UNLIKELY(!cpu->thread)) {
        cpu->activity.submode = state->plain[WEFT_MODE_UNKNOWN];
    } else {
        cpu->activity.submode =
            cpu->depth > 0 ? cpu->frames[cpu->depth].submode : cpu->thread->submode;
    }
}

static inline bool weft_thread_runs_on(const struct weft_thread *thread, const struct cpu *cpu)
{
    return thread->status == WEFT_THREAD_RUNNING && thread->cpu == cpu->activity.cpu;
}

void weft_cpu_end_run(struct weft_state *state, struct cpu *cpu, bool is_trusted);
void weft_cpu_begin_run(struct weft_state *state, struct cpu *cpu, struct weft_thread *thread);
void weft_cpu_clear_stack(struct cpu *cpu);

/* The CPU's thread has left it unseen, so the run at hand is unknown. */
void weft_cpu_lose_run(struct weft_state *state, struct cpu *cpu);

/* Whether `tid` means the thread that the CPU has, whose tid an exec may have changed unseen. */
bool weft_cpu_goes_by(struct weft_state *state, struct cpu *cpu, int64_t tid);

/* The thread that a switch means by `tid`. */
struct weft_thread *weft_cpu_thread(struct weft_state *state, struct cpu *cpu, int64_t tid);

/* Applies the edges that come before an event at `time_ns`. */
void weft_state_pass_edges(struct weft_state *state, int64_t time_ns);

/* interrupts.c */

/* The caller refreshes the CPU. */
struct frame *weft_cpu_push_frame(struct cpu *cpu, enum frame_kind kind,
                                  const struct weft_submode *submode, int64_t begin_ns);

/* Drops the frames above `depth`, whose exits are missing. The caller refreshes the CPU. */
void weft_cpu_abandon_frames(struct weft_state *state, struct cpu *cpu, uint32_t depth);

/* Of a disk request: it is then the cause of what this interrupt wakes. */
void weft_state_note_completion(struct weft_state *state, const struct binding *binding,
                                const struct weft_event *event);

/* linux.c */

/* In the recorder's table, if there is one. */
void weft_thread_look_up_name(struct weft_state *state, struct weft_thread *thread);

const struct weft_field *weft_rename_tid_field(const struct binding *binding);

/* power.c */

/* At the end of the trace. */
void weft_cpu_end_levels(struct weft_state *state, struct cpu *cpu);

/* syscalls.c */

/* Gives up the thread's open call, if it has one, as one whose exit is missing. */
void weft_thread_abandon_call(struct weft_state *state, struct weft_thread *thread);

static inline void weft_thread_set_subcall(struct weft_thread *thread, int64_t argument)
{
    const int32_t number = (int32_t)argument;
    thread->subcall =
        thread->submode->has_subcalls && number > 0 && number <= UINT8_MAX ? (uint8_t)number : 0;
}

/* threads.c */

/* A thread that executes takes over the tid of its leader, which is gone. */
void weft_thread_take_tid(struct weft_state *state, struct weft_thread *thread, int64_t tid);

/* What an event says of a new thread. An id that it does not give is -1. */
struct birth {
    int64_t tid;
    int64_t pid;
    struct weft_thread *parent; /* or NULL */
    int64_t parent_pid;
    const struct weft_field *name;         /* or NULL */
    const struct weft_field *const *vtids; /* or NULL */
    int64_t pid_namespace;                 /* its inode; or 0 */
};

void weft_state_give_birth(struct weft_state *state, const struct birth *birth,
                           const struct weft_event *event);

/* Raises `made_thread_count`. False when memory runs out. */
bool weft_state_make_threads(struct weft_state *state, size_t count);

struct weft_thread *weft_state_new_thread(struct weft_state *state, int64_t tid);

/* Makes the thread if the tid is new. NULL for -1. */
struct weft_thread *weft_state_get_thread(struct weft_state *state, int64_t tid);

/* As the above, for a thread that is being scheduled, and so cannot be dead. */
struct weft_thread *weft_state_schedule_thread(struct weft_state *state, int64_t tid);

/* The thread that the event's context names, or NULL. */
struct weft_thread *weft_state_context_thread(struct weft_state *state,
                                              const struct binding *binding,
                                              const struct weft_event *event);
void weft_thread_set_name(struct weft_state *state, struct weft_thread *thread, const char *name,
                          size_t length);
void weft_thread_read_name(struct weft_state *state, struct weft_thread *thread,
                           const struct weft_event *event, const struct weft_field *field);

/* Whether reading that name would change nothing. */
bool weft_thread_has_name(const struct weft_thread *thread, const struct weft_event *event,
                          const struct weft_field *field);
void weft_thread_set_compat(struct weft_state *state, struct weft_thread *thread, bool is_compat);
void weft_thread_set_pid(struct weft_state *state, struct weft_thread *thread, int64_t pid);
void weft_thread_set_vtid(struct weft_state *state, struct weft_thread *thread, int64_t vtid);

/* submodes.c */

struct weft_submode *weft_state_new_submode(struct weft_state *state, enum weft_mode mode);

/* The one object for these three. `name` may be NULL. */
const struct weft_submode *weft_state_submode_of(struct weft_state *state, enum weft_mode mode,
                                                 int64_t number, const char *name, size_t length);

/* False when memory runs out. */
bool weft_state_add_provisional_mode(struct weft_state *state);

/* Leaves the thread in a new unknown mode, with no open call. */
void weft_thread_forget_mode(struct weft_state *state, struct weft_thread *thread);

static inline void weft_thread_prove_mode(struct weft_thread *thread,
                                          const struct weft_submode *proved)
{
    if (UNLIKELY(thread->unproved)) {
        thread->unproved->proved = proved;
        thread->unproved = NULL;
    }
}

/* waits.c */

/* The first hole that has overlapped the time since `since_ns`, or NULL. */
const struct weft_window *weft_state_hole_since(const struct weft_state *state, int64_t since_ns);

static ALWAYS_INLINE struct weft_fact weft_wait_of(const struct weft_state *state,
                                                   const struct weft_thread *thread, int64_t end_ns)
{
    const struct weft_activity left = {thread->cpu, thread, thread->submode};
    struct weft_fact wait = weft_fact_of(WEFT_FACT_WAIT, left, thread->since_ns, end_ns);
    wait.status = (uint8_t)thread->status;
    wait.value = thread->target_cpu >= 0 ? thread->target_cpu : WEFT_NO_NUMBER;
    wait.flags = thread->is_uninterruptible ? WEFT_FACT_IS_UNINTERRUPTIBLE : 0;
    if (thread->status == WEFT_THREAD_WOKEN && state->topics & TOPIC_CAUSES) {
        wait.cause = &thread->waker;
    }
    return wait;
}

/* Whether a thread may be on that CPU unseen. */
bool weft_state_lacks_cpu(const struct weft_state *state, int32_t cpu);

bool weft_switch_may_kill(const struct binding *binding, int64_t prev_state);

/* Whether the mode of the CPU's thread may decide if it is taken for the waker. */
bool weft_waker_depends_on_mode(const struct weft_state *state, const struct binding *binding,
                                const struct weft_event *event);

void weft_thread_set_status(const struct weft_state *state, struct weft_thread *thread,
                            enum weft_thread_status status);
void weft_wait_begin(struct weft_state *state, struct weft_thread *thread, int64_t prev_state,
                     const struct binding *binding);
void weft_wait_end_on_cpu(struct weft_state *state, struct weft_thread *thread, int32_t cpu,
                          int64_t priority);
void weft_wait_end_with_trace(struct weft_state *state, struct weft_thread *thread);

static inline bool weft_status_is_wait(enum weft_thread_status status)
{
    return status != WEFT_THREAD_UNKNOWN && status != WEFT_THREAD_RUNNING &&
           status != WEFT_THREAD_DEAD;
}

/* bind.c */

enum weft_status weft_state_bind(struct weft_state *state, struct weft_error **error);

/* state.c */

/* `at_hand`, unless it is NULL, follows the events for subscribers to see. */
void weft_state_feed_run(struct weft_state *state, struct event_run run,
                         const struct weft_event **at_hand);

static ALWAYS_INLINE void weft_state_advance_inline(struct weft_state *state, int64_t time_ns)
{
    if (UNLIKELY(time_ns >= state->next_edge_ns)) {
        weft_state_pass_edges(state, time_ns);
    }
    const int64_t within_ns = MINIMUM(time_ns, state->recording.span.end_ns);
    state->now_ns = MAXIMUM(state->now_ns, within_ns);
}

static ALWAYS_INLINE void weft_state_apply_inline(struct weft_state *state,
                                                  const struct weft_event *event)
{
    const struct binding *binding = weft_state_binding(state, event->class_index);
    if (binding->handle) {
        binding->handle(state, binding, event);
    }
}

/* What weft_state_activity gives, where that is simply the activity of the CPU; else NULL. */
static ALWAYS_INLINE const struct weft_activity *
weft_state_plain_activity(const struct weft_state *state, const struct weft_event *event)
{
    const struct binding *binding = weft_state_binding(state, event->class_index);
    const struct cpu *cpu = weft_state_known_cpu(state, event->view->cpu);
    return LIKELY(binding->is_plain && cpu && cpu->thread) ? &cpu->activity : NULL;
}

static ALWAYS_INLINE struct weft_activity weft_state_activity_inline(struct weft_state *state,
                                                                     const struct weft_event *event)
{
    const struct weft_activity *plain = weft_state_plain_activity(state, event);
    return LIKELY(plain) ? *plain : weft_state_activity(state, event);
}

/* filtered.c */

/* Sets `is_filtered`. */
enum weft_status weft_state_judge_filtered(struct weft_state *state, struct weft_error **error);

/* Has every tracepoint's event call weft_check_context. */
void weft_state_check_contexts(struct weft_state *state);
void weft_check_context(struct weft_state *state, const struct binding *binding,
                        const struct weft_event *event);

/* partial.c */

/* Sets `is_partial`, and if so has every event with a context put its thread on its CPU. */
enum weft_status weft_state_judge_partial(struct weft_state *state, struct weft_error **error);

/* survey.c */

typedef enum weft_status event_step(void *context, const struct weft_event *event,
                                    struct weft_error **error);

/* Calls `step` until it returns other than WEFT_OK; WEFT_END is no failure. Nor is damage, which
 * the pass proper will report when it gets there. */
enum weft_status weft_state_walk(const struct weft_state *state,
                                 const struct merge_request *request, event_step *step,
                                 void *context, struct weft_error **error);

/* Finds the span, the CPUs, the edges and the holes. */
enum weft_status weft_state_survey(struct weft_state *state, struct weft_error **error);

/* resume.c: reads what cut.c wrote. */

enum weft_status weft_state_resume(struct weft_state *state, const struct stream *stream,
                                   struct weft_error **error);
void weft_state_meet_fates(struct weft_state *state);

#endif
