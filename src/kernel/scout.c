/* Which events a scout can take alone: those whose handlers read only what it knows. Any other is
 * noted for the true state to apply, after all that its handler reads. */
#include "decode/kept.h"
#include "kernel/scout_machine.h"

/* An event, and what the scout has for it. */
struct bound_event {
    const struct weft_event *event;
    const struct binding *binding;
    enum reach reach;
    struct cpu *cpu; /* or NULL */
};

static int64_t integer_at(const struct bound_event *bound, int field)
{
    return weft_event_integer(bound->event, bound->binding->fields[field], -1);
}

static struct weft_thread *find_thread(const struct scout *scout, int64_t tid)
{
    return weft_map_get(&scout->state->thread_by_tid, (uint64_t)tid);
}

static void apply(struct scout *scout, const struct bound_event *bound)
{
    weft_binding_own_handler(bound->binding)(scout->state, bound->binding, bound->event);
}

static void note_event(struct scout *scout, const struct bound_event *bound,
                       const struct weft_thread *running)
{
    const struct event_note note = {scout->event_count, bound->reach};
    weft_scout_write(scout, NOTE_EVENT, running ? running->index : NO_THREAD, &note, sizeof note);
    weft_event_keep(bound->event, scout->notes);
}

/* It has been noted. The next event to name the tid finds a new one, of which nothing is known. */
static void forget_thread(struct scout *scout, const struct weft_thread *thread)
{
    if (thread && thread->status != WEFT_THREAD_RUNNING) {
        (void)weft_map_remove(&scout->state->thread_by_tid, (uint64_t)thread->tid);
    }
}

static bool is_known_as(const struct scout *scout, const struct weft_thread *thread,
                        const struct bound_event *bound, int name_field)
{
    return thread && weft_scout_thread(scout, thread)->has_status &&
           thread->status != WEFT_THREAD_DEAD &&
           (thread->is_idle ||
            weft_thread_has_name(thread, bound->event, bound->binding->fields[name_field]));
}

/* Whether a switch may teach the true state the process or the cgroup of the thread that leaves. */
static bool may_teach(const struct scout *scout, const struct bound_event *bound)
{
    const struct weft_thread *thread = bound->cpu->thread;
    const struct binding *binding = bound->binding;
    return (thread->pid < 0 && binding->context_pid &&
            weft_event_integer(bound->event, binding->context_pid, -1) > 0) ||
           (binding->context_cgroup &&
            weft_scout_thread(scout, thread)->cgroup_id !=
                weft_event_integer(bound->event, binding->context_cgroup, 0));
}

static bool knows_switch(const struct scout *scout, const struct bound_event *bound,
                         const struct weft_thread *next)
{
    const struct weft_thread *prev = bound->cpu->thread;
    return is_known_as(scout, prev, bound, SWITCH_PREV_COMM) &&
           prev->tid == integer_at(bound, SWITCH_PREV_TID) && bound->cpu->depth == 0 &&
           is_known_as(scout, next, bound, SWITCH_NEXT_COMM) &&
           (next->status != WEFT_THREAD_RUNNING || next == prev) &&
           !weft_switch_may_kill(bound->binding, integer_at(bound, SWITCH_PREV_STATE)) &&
           !may_teach(scout, bound);
}

static void note_switch(struct scout *scout, const struct bound_event *bound,
                        struct weft_thread *next)
{
    struct cpu *cpu = bound->cpu;
    struct known_cpu *known = weft_scout_cpu(scout, cpu);
    weft_scout_note_thread(scout, next);
    weft_scout_note_thread(scout, cpu->thread);
    weft_scout_note_cpu(scout, cpu);
    struct weft_thread *prev = cpu->thread = known->has_switched ? cpu->thread : NULL;
    const struct recording counted = scout->state->recording;
    apply(scout, bound);
    scout->state->recording = counted;
    note_event(scout, bound, cpu->thread);
    if (!weft_scout_meet_threads(scout) || !cpu->thread) {
        scout->stop_ns = INT64_MIN;
        known->has_stack = false;
        return;
    }
    known->has_switched = known->has_stack = true;
    weft_scout_thread(scout, cpu->thread)->has_status = true;
    cpu->thread->waker.time_ns = WEFT_TIME_UNKNOWN;
    if (prev) {
        weft_scout_thread(scout, prev)->cgroup_id =
            weft_event_integer(bound->event, bound->binding->context_cgroup, 0);
    }
}

static void take_switch(struct scout *scout, const struct bound_event *bound)
{
    const int64_t next_tid = integer_at(bound, SWITCH_NEXT_TID);
    struct weft_thread *next = next_tid == 0 ? bound->cpu->idle : find_thread(scout, next_tid);
    if (UNLIKELY(!knows_switch(scout, bound, next))) {
        note_switch(scout, bound, next);
        return;
    }
    const struct weft_thread *prev = bound->cpu->thread;
    struct known_thread *known = weft_scout_thread(scout, prev);
    const uint64_t sleeps = scout->state->recording.sleeps;
    apply(scout, bound);
    known->blind_sleeps += prev->unproved ? scout->state->recording.sleeps - sleeps : 0;
    known->has_changed = weft_scout_thread(scout, next)->has_changed = true;
    struct known_cpu *known_cpu = weft_scout_cpu(scout, bound->cpu);
    known_cpu->has_changed = known_cpu->has_stack = true;
}

static bool shows_cpu(const struct scout *scout, int64_t number)
{
    const struct cpu *cpu = weft_state_known_cpu(scout->state, (int32_t)number);
    return cpu ? scout->state->now_ns <= weft_scout_cpu(scout, cpu)->shown_until_ns
               : (int32_t)number < 0;
}

static bool knows_waker(const struct scout *scout, const struct bound_event *bound)
{
    const struct cpu *cpu = bound->cpu;
    return !(scout->state->topics & TOPIC_CAUSES) ||
           (weft_scout_cpu(scout, cpu)->has_stack &&
            (!cpu->thread->unproved || cpu->depth > 0 ||
             !weft_waker_depends_on_mode(scout->state, bound->binding, bound->event)));
}

static void take_wake(struct scout *scout, const struct bound_event *bound)
{
    const int64_t tid = integer_at(bound, WAKE_TID);
    struct weft_thread *thread = find_thread(scout, tid);
    const bool is_shown = shows_cpu(scout, integer_at(bound, WAKE_TARGET_CPU));
    if (LIKELY(is_shown && is_known_as(scout, thread, bound, WAKE_COMM) &&
               knows_waker(scout, bound))) {
        apply(scout, bound);
        weft_scout_thread(scout, thread)->has_changed = true;
        return;
    }
    weft_scout_note_thread(scout, thread);
    weft_scout_note_cpu(scout, scout->state->topics & TOPIC_CAUSES ? bound->cpu : NULL);
    if (!is_shown) {
        /* That reads the CPU's last run, and may leave the thread away. */
        weft_scout_note_cpu(
            scout, weft_state_known_cpu(scout->state, (int32_t)integer_at(bound, WAKE_TARGET_CPU)));
    }
    note_event(scout, bound, NULL);
    apply(scout, bound);
    if (weft_scout_meet_threads(scout) && (thread = find_thread(scout, tid))) {
        thread->waker.time_ns = WEFT_TIME_UNKNOWN;
        forget_thread(scout, is_shown ? NULL : thread);
    }
}

static void take_migration(struct scout *scout, const struct bound_event *bound)
{
    if (UNLIKELY(!shows_cpu(scout, integer_at(bound, MIGRATION_CPU)))) {
        struct weft_thread *thread = find_thread(scout, integer_at(bound, MIGRATION_TID));
        weft_scout_note_thread(scout, thread);
        note_event(scout, bound, NULL);
        forget_thread(scout, thread);
    }
}

/* For an event that concerns only `cpu` and its thread. */
static ALWAYS_INLINE void apply_or_note(struct scout *scout, const struct bound_event *bound,
                                        const struct cpu *cpu, bool is_known)
{
    if (LIKELY(is_known)) {
        weft_scout_cpu(scout, cpu)->has_changed = true;
    } else {
        weft_scout_note_cpu(scout, cpu);
        note_event(scout, bound, bound->reach == REACH_CALL ? cpu->thread : NULL);
    }
    apply(scout, bound);
}

static void take_softirq(struct scout *scout, const struct bound_event *bound)
{
    struct known_cpu *known = weft_scout_cpu(scout, bound->cpu);
    const int64_t vector = integer_at(bound, INTERRUPT_NUMBER);
    const uint32_t bit = (uint64_t)vector < SOFTIRQ_COUNT ? 1U << vector : 0;
    const bool is_entry = bound->reach == REACH_SOFTIRQ;
    apply_or_note(scout, bound, bound->cpu,
                  (known->raise_vectors & bit) == bit && (known->has_stack || !is_entry));
    known->raise_vectors |= is_entry ? bit : 0;
}

static void take_reception(struct scout *scout, const struct bound_event *bound)
{
    const struct cpu *cpu = bound->cpu;
    struct known_cpu *known = weft_scout_cpu(scout, cpu);
    const bool is_known = known->has_stack && (scout->state->recording.has_reception_exits ||
                                               cpu->depth > 0 || !cpu->thread->unproved);
    apply_or_note(scout, bound, cpu, is_known);
    known->has_stack = is_known;
}

static void take_power(struct scout *scout, const struct bound_event *bound)
{
    const struct cpu *cpu =
        weft_state_known_cpu(scout->state, (int32_t)integer_at(bound, POWER_CPU));
    if (!cpu) {
        note_event(scout, bound, NULL);
        return;
    }
    struct known_cpu *known = weft_scout_cpu(scout, cpu);
    const uint32_t bit =
        1U << (weft_binding_own_handler(bound->binding) == weft_on_frequency ? POWER_FREQUENCY
                                                                             : POWER_IDLE_STATE);
    apply_or_note(scout, bound, cpu, known->power_kinds & bit);
    known->power_kinds |= bit;
}

static void forget_name(struct weft_thread *thread)
{
    if (thread) {
        thread->name = NULL;
        memset(thread->raw_name, 0, sizeof thread->raw_name);
    }
}

/* These only the true state applies. The scout forgets what they may change. */
static void leave_to_fold(struct scout *scout, const struct bound_event *bound)
{
    const struct binding *binding = bound->binding;
    if (bound->reach == REACH_BIRTH) {
        struct weft_thread *former = find_thread(scout, weft_birth_tid(binding, bound->event));
        weft_scout_note_thread(scout, former);
        weft_scout_note_thread(scout,
                               find_thread(scout, weft_birth_parent_tid(binding, bound->event)));
        weft_scout_note_cpu(scout, bound->cpu);
        forget_thread(scout, former);
    } else if (bound->reach == REACH_REQUEST) {
        weft_scout_note_cpu(scout, bound->cpu);
        if (weft_binding_own_handler(binding) == weft_on_request_complete) {
            weft_state_note_completion(scout->state, binding, bound->event);
        }
    } else if (bound->reach == REACH_EXEC) {
        forget_name(find_thread(scout, integer_at(bound, EXEC_TID)));
    } else if (bound->reach == REACH_RENAME) {
        forget_name(find_thread(
            scout, weft_event_integer(bound->event, weft_rename_tid_field(binding), -1)));
    }
    for (size_t i = 0; bound->reach == REACH_CGROUP && i < scout->threads.count; i++) {
        scout->threads.items[i].cgroup_id = 0;
    }
    note_event(scout, bound, NULL);
}

/* A context says nothing new where the scheduler knows who runs. */
static void take_context(struct scout *scout, const struct bound_event *bound)
{
    const struct cpu *cpu = bound->cpu;
    if (!cpu || !weft_scout_cpu(scout, cpu)->has_stack ||
        (cpu->thread->is_idle && !bound->binding->is_kernel)) {
        weft_scout_note_cpu(scout, cpu);
        note_event(scout, &(struct bound_event){bound->event, .reach = REACH_CONTEXT}, NULL);
    }
}

static ALWAYS_INLINE void take_on_own_cpu(struct scout *scout, const struct bound_event *bound)
{
    switch (bound->reach) {
    case REACH_CALL:
        apply_or_note(scout, bound, bound->cpu, !bound->cpu->thread->unproved);
        weft_scout_cpu(scout, bound->cpu)->has_stack = true;
        break;
    case REACH_STACK:
        apply_or_note(scout, bound, bound->cpu, weft_scout_cpu(scout, bound->cpu)->has_stack);
        break;
    case REACH_SWITCH:
        take_switch(scout, bound);
        break;
    case REACH_WAKE:
        take_wake(scout, bound);
        break;
    case REACH_RAISE:
    case REACH_SOFTIRQ:
        take_softirq(scout, bound);
        break;
    case REACH_RECEPTION:
        take_reception(scout, bound);
        break;
    default:
        leave_to_fold(scout, bound);
    }
}

static ALWAYS_INLINE void take(struct scout *scout, const struct bound_event *bound)
{
    if (UNLIKELY(bound->binding->handle == weft_on_context)) {
        take_context(scout, bound);
    }
    if (LIKELY(bound->cpu && weft_reach_needs_cpu(bound->reach))) {
        take_on_own_cpu(scout, bound);
    } else if (bound->reach == REACH_MIGRATION) {
        take_migration(scout, bound);
    } else if (bound->reach == REACH_POWER) {
        take_power(scout, bound);
    } else if (bound->reach != REACH_NOTHING) {
        leave_to_fold(scout, bound);
    }
}

size_t weft_scout_feed(struct scout *scout, struct event_run run)
{
    struct weft_state *state = scout->state;
    for (size_t i = 0; i < run.count; i++, scout->event_count++) {
        const struct weft_event *event = run.events[i];
        weft_event_run_prefetch(run, i);
        const size_t place = event->class_index - state->first_class;
        const struct bound_event bound = {event, &state->bindings[place], scout->reaches[place],
                                          weft_state_known_cpu(state, weft_cpu_of(event))};
        if (UNLIKELY(event->time_ns >= scout->stop_ns || bound.reach == REACH_ANYTHING ||
                     (!bound.cpu && weft_reach_needs_cpu(bound.reach)) || state->out_of_memory)) {
            scout->stop_ns = INT64_MIN;
            return i;
        }
        weft_state_advance_inline(state, event->time_ns);
        take(scout, &bound);
        /* Only the true state knows which threads then number their calls so. */
        if (UNLIKELY(state->has_compat_callers)) {
            scout->stop_ns = INT64_MIN;
            return i;
        }
        if (UNLIKELY(state->submode_list.count > scout->noted_submode_count)) {
            weft_scout_note_submodes(scout);
        }
    }
    return run.count;
}
