/* What threads do off the CPUs: why they left, who woke them, and for how long they waited. */
#include "kernel/machine.h"

#include "base/bisect.h"

enum {
    TASK_SLEEPING = 1,
    TASK_UNINTERRUPTIBLE = 2,
    TASK_STOPPED_OR_TRACED = 4 | 8,
    TASK_IDLE_RAW = 1026,                     /* uninterruptible, but only waiting for work */
    FLAGS_OF_INTERRUPTS = 0x08 | 0x10 | 0x40, /* in common_flags: hard, soft, non-maskable */
};

/* The meaning of `prev_state` has changed with kernels and tracers. */
static enum weft_thread_status status_after_switch(const struct binding *binding, int64_t bits)
{
    const bool is_reported = binding->has_new_states;
    switch (bits) {
    case 0:
    case 1024:
    case 2048:
    case 4096:
        return WEFT_THREAD_PREEMPTED;
    case 256:
        /* ftrace may not name its kernel. Before, this bit meant a state that no switch sees. */
        return is_reported || (binding->kernel_version == 0 && binding->context_tid)
                   ? WEFT_THREAD_PREEMPTED
                   : WEFT_THREAD_UNKNOWN;
    case 512:
        return binding->kernel_version < KERNEL_VERSION(3, 9, 0) ? WEFT_THREAD_PREEMPTED
                                                                 : WEFT_THREAD_BLOCKED;
    case 16:
    case 32:
        return WEFT_THREAD_DEAD;
    case 64:
        return is_reported ? WEFT_THREAD_BLOCKED : WEFT_THREAD_DEAD;
    case 128:
        return is_reported && binding->has_raw_wait_bits ? WEFT_THREAD_DEAD : WEFT_THREAD_BLOCKED;
    default:
        return bits > 0 && (bits & (TASK_SLEEPING | TASK_UNINTERRUPTIBLE | TASK_STOPPED_OR_TRACED))
                   ? WEFT_THREAD_BLOCKED
                   : WEFT_THREAD_UNKNOWN;
    }
}

bool weft_switch_may_kill(const struct binding *binding, int64_t prev_state)
{
    return status_after_switch(binding, prev_state) == WEFT_THREAD_DEAD;
}

void weft_thread_set_status(const struct weft_state *state, struct weft_thread *thread,
                            enum weft_thread_status status)
{
    if (thread->status == WEFT_THREAD_RUNNING && status != WEFT_THREAD_RUNNING &&
        status != WEFT_THREAD_DEAD) {
        thread->left_ns = state->now_ns;
        thread->has_left = true;
    }
    thread->status = status;
    thread->since_ns = state->now_ns;
    thread->saw_wait_begin = false;
    thread->has_status_from_dump = false;
    thread->is_uninterruptible = false;
    thread->is_away = false;
}

void weft_wait_begin(struct weft_state *state, struct weft_thread *thread, int64_t prev_state,
                     const struct binding *binding)
{
    enum weft_thread_status status =
        binding->has_wait_reasons ? status_after_switch(binding, prev_state) : WEFT_THREAD_UNKNOWN;
    if (status == WEFT_THREAD_DEAD && state->recording.has_faulty_wait_reasons) {
        status = WEFT_THREAD_UNKNOWN;
    }
    weft_thread_set_status(state, thread, status);
    thread->saw_wait_begin = true;
    thread->is_uninterruptible = status == WEFT_THREAD_BLOCKED &&
                                 (prev_state & TASK_UNINTERRUPTIBLE) && prev_state != TASK_IDLE_RAW;
    thread->was_woken_early &= status == WEFT_THREAD_BLOCKED;
    thread->target_cpu = -1;
    if (prev_state == TASK_SLEEPING) {
        state->recording.sleeps++;
        state->recording.user_sleeps += thread->submode->mode == WEFT_MODE_USER;
    }
}

const struct weft_window *weft_state_hole_since(const struct weft_state *state, int64_t since_ns)
{
    const size_t place = BISECT(i, state->holes.count, state->holes.items[i].end_ns <= since_ns);
    const bool has_begun =
        place < state->holes.count && state->holes.items[place].begin_ns <= state->now_ns;
    return has_begun ? &state->holes.items[place] : NULL;
}

/* Until when the thread's wait is certain: now, or the beginning of a hole. */
static int64_t certain_until(const struct weft_state *state, const struct weft_thread *thread)
{
    const struct weft_window *hole = weft_state_hole_since(state, thread->since_ns);
    return hole ? MAXIMUM(hole->begin_ns, thread->since_ns) : state->now_ns;
}

static bool wants_wait(const struct weft_state *state, const struct weft_thread *thread)
{
    return weft_state_wants(state, WEFT_FACT_WAIT, thread->since_ns);
}

/* The thread may have run unseen, so what it was in the middle of is no longer known. */
static void cut_wait(struct weft_state *state, struct weft_thread *thread, int64_t certain_ns)
{
    if (weft_status_is_wait(thread->status)) {
        struct weft_fact wait = weft_wait_of(state, thread, certain_ns);
        wait.flags |= WEFT_FACT_IS_CUT;
        weft_state_tell(state, &wait);
    }
    weft_thread_forget_mode(state, thread);
    weft_thread_set_status(state, thread, WEFT_THREAD_UNKNOWN);
    thread->was_woken_early = false;
}

static bool end_wait_at_hole(struct weft_state *state, struct weft_thread *thread)
{
    if (LIKELY(!weft_state_hole_since(state, thread->since_ns))) {
        return false;
    }
    cut_wait(state, thread, certain_until(state, thread));
    return true;
}

static void end_wait_away(struct weft_state *state, struct weft_thread *thread)
{
    if (UNLIKELY(thread->is_away)) {
        cut_wait(state, thread, thread->since_ns);
    }
}

void weft_wait_end_on_cpu(struct weft_state *state, struct weft_thread *thread, int32_t cpu,
                          int64_t priority)
{
    end_wait_away(state, thread);
    if (thread->status != WEFT_THREAD_RUNNING && !end_wait_at_hole(state, thread)) {
        if (thread->status == WEFT_THREAD_BLOCKED && thread->was_woken_early &&
            !state->has_late_wakes) {
            thread->status = WEFT_THREAD_WOKEN;
        }
        /* A thread that runs while blocked was woken, but nothing says when. */
        if (weft_status_is_wait(thread->status) && thread->status != WEFT_THREAD_BLOCKED &&
            wants_wait(state, thread)) {
            struct weft_fact wait = weft_wait_of(state, thread, state->now_ns);
            const struct weft_activity coming = {cpu, thread, thread->submode};
            wait.next_cpu = cpu;
            wait.value = priority;
            wait.flags |=
                weft_state_drops(state, WEFT_FACT_WAIT, coming) ? WEFT_FACT_IS_UNSELECTED : 0;
            wait.flags |= thread->saw_wait_begin ? WEFT_FACT_IS_WHOLE : 0;
            weft_state_tell(state, &wait);
        }
    }
    thread->was_woken_early = false;
}

void weft_wait_end_with_trace(struct weft_state *state, struct weft_thread *thread)
{
    if (!weft_status_is_wait(thread->status) || thread->first_scheduled_ns == WEFT_TIME_UNKNOWN ||
        !state->recording.has_switches) {
        return;
    }
    /* It may have run where the trace does not look: on another CPU, or after a stream's end. */
    const struct cpu *target = weft_state_known_cpu(state, thread->target_cpu);
    if (thread->is_away || (thread->status == WEFT_THREAD_WOKEN && thread->target_cpu >= 0 &&
                            !(target && target->is_covered))) {
        return;
    }
    const int64_t certain_ns = certain_until(state, thread);
    const int64_t end_ns = MINIMUM(certain_ns, state->first_cover_end_ns);
    if (end_ns > thread->since_ns) {
        const struct weft_fact wait = weft_wait_of(state, thread, end_ns);
        weft_state_tell(state, &wait);
    }
}

static struct weft_thread *thread_to_wake(struct weft_state *state, const struct binding *binding,
                                          const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->fields[WAKE_TID], -1);
    if (UNLIKELY(tid == 0 && !state->event_map)) {
        return NULL;
    }
    struct weft_thread *thread = weft_state_schedule_thread(state, tid);
    if (thread) {
        weft_thread_read_name(state, thread, event, binding->fields[WAKE_COMM]);
    }
    return thread && !thread->stands_for_idle ? thread : NULL;
}

/* A thread in user mode wakes nobody, unless by a fault or on its way out of a call. Where some
 * interrupts do not show, one of them is as likely. Only uninterruptible waits seldom have timers.
 */
static bool may_be_bystander(const struct recording *recording, int64_t flags,
                             bool is_uninterruptible)
{
    const bool shows_interrupts = recording->has_irqs && recording->has_softirqs &&
                                  (recording->has_timers || is_uninterruptible);
    return !(recording->has_waking && (flags >= 0 || shows_interrupts)) &&
           !recording->has_few_syscalls;
}

bool weft_waker_depends_on_mode(const struct weft_state *state, const struct binding *binding,
                                const struct weft_event *event)
{
    return (state->recording.has_syscalls || state->has_cut) &&
           may_be_bystander(&state->recording,
                            weft_event_integer(event, binding->context_flags, -1), false);
}

static void note_waker(struct weft_state *state, struct weft_thread *thread,
                       const struct binding *binding, const struct weft_event *event)
{
    if (!(state->topics & TOPIC_CAUSES)) {
        return;
    }
    struct weft_cause *waker = &thread->waker;
    *waker = weft_state_cause(state, weft_state_cpu_number(state, event));
    const int64_t flags = weft_event_integer(event, binding->context_flags, -1);
    const bool is_of_thread = waker->kind == WEFT_CAUSE_THREAD || waker->kind == WEFT_CAUSE_UNKNOWN;
    if (flags >= 0 && flags & FLAGS_OF_INTERRUPTS) {
        waker->kind = is_of_thread ? WEFT_CAUSE_INTERRUPT : waker->kind;
    } else if (waker->kind == WEFT_CAUSE_THREAD && waker->thread->submode->mode == WEFT_MODE_USER &&
               may_be_bystander(&state->recording, flags, thread->is_uninterruptible)) {
        waker->kind = WEFT_CAUSE_UNKNOWN;
    }
}

bool weft_state_lacks_cpu(const struct weft_state *state, int32_t cpu)
{
    const struct cpu *known = weft_state_known_cpu(state, cpu);
    return known ? known->has_only_tasks && !known->is_covered
                 : cpu >= 0 && !weft_map_get(&state->cpus_with_streams, (uint64_t)cpu);
}

static void go_away(struct weft_state *state, struct weft_thread *thread, int32_t cpu)
{
    struct recording *recording = &state->recording;
    thread->is_away = true;
    /* sched_waking names the CPU of the thread's last run, which may be from before the trace. */
    if (!recording->has_dark_cpu && recording->recorder != RECORDER_UNKNOWN && thread->has_left) {
        recording->has_dark_cpu = true;
        recording->dark_cpu = cpu;
        recording->dark_since_ns = WEFT_TIME_UNKNOWN;
    }
}

/* The recorders of a machine's CPUs stop some milliseconds apart, which is no news. */
static NEVER_INLINE void note_dark_cpu(struct weft_state *state, int32_t number)
{
    struct recording *recording = &state->recording;
    const struct cpu *cpu = weft_state_known_cpu(state, number);
    const uint64_t left_ns = (uint64_t)recording->span.end_ns - (uint64_t)state->now_ns;
    if (!recording->has_dark_cpu && cpu && cpu->is_past_cover && left_ns > NS_PER_SECOND / 10) {
        recording->has_dark_cpu = true;
        recording->dark_cpu = number;
        recording->dark_since_ns = cpu->run_begin_ns;
    }
}

static void wake(struct weft_state *state, struct weft_thread *thread,
                 const struct binding *binding, const struct weft_event *event)
{
    end_wait_away(state, thread);
    (void)end_wait_at_hole(state, thread);
    const bool is_runnable =
        thread->status == WEFT_THREAD_WOKEN ||
        (thread->status == WEFT_THREAD_PREEMPTED && !thread->has_status_from_dump);
    if (!is_runnable) {
        if (!thread->was_woken_early) {
            note_waker(state, thread, binding, event);
        }
        if ((thread->status == WEFT_THREAD_BLOCKED || thread->status == WEFT_THREAD_NEW) &&
            wants_wait(state, thread)) {
            struct weft_fact wait = weft_wait_of(state, thread, state->now_ns);
            wait.flags |= thread->saw_wait_begin ? WEFT_FACT_IS_WHOLE : 0;
            wait.cause = state->topics & TOPIC_CAUSES ? &thread->waker : NULL;
            weft_state_tell(state, &wait);
        }
        weft_thread_set_status(state, thread, WEFT_THREAD_WOKEN);
        thread->saw_wait_begin = true;
        thread->was_woken_early = false;
    }
    thread->target_cpu = (int32_t)weft_event_integer(event, binding->fields[WAKE_TARGET_CPU], -1);
    if (thread->status == WEFT_THREAD_WOKEN && weft_state_lacks_cpu(state, thread->target_cpu)) {
        go_away(state, thread, thread->target_cpu);
    }
    if (UNLIKELY(state->now_ns > state->first_cover_end_ns)) {
        note_dark_cpu(state, thread->target_cpu);
    }
}

void weft_on_waking(struct weft_state *state, const struct binding *binding,
                    const struct weft_event *event)
{
    struct weft_thread *thread = thread_to_wake(state, binding, event);
    if (thread && thread->status == WEFT_THREAD_RUNNING) {
        /* It may be on its way off the CPU, and only this event is in the waker's context. */
        note_waker(state, thread, binding, event);
        thread->was_woken_early = true;
    } else if (thread) {
        /* It needs waking again, so it has run. */
        thread->is_away |= state->recording.is_filtered && thread->status != WEFT_THREAD_BLOCKED;
        thread->was_woken_early = false;
        wake(state, thread, binding, event);
    }
}

void weft_on_wakeup(struct weft_state *state, const struct binding *binding,
                    const struct weft_event *event)
{
    struct weft_thread *thread = thread_to_wake(state, binding, event);
    if (thread && thread->status == WEFT_THREAD_RUNNING) {
        thread->was_woken_early = false;
    } else if (thread) {
        wake(state, thread, binding, event);
    }
}

void weft_on_migration(struct weft_state *state, const struct binding *binding,
                       const struct weft_event *event)
{
    const int32_t cpu = (int32_t)weft_event_integer(event, binding->fields[MIGRATION_CPU], -1);
    if (LIKELY(!weft_state_lacks_cpu(state, cpu))) {
        return;
    }
    const int64_t tid = weft_event_integer(event, binding->fields[MIGRATION_TID], -1);
    struct weft_thread *thread = weft_map_get(&state->thread_by_tid, (uint64_t)tid);
    if (thread &&
        (thread->status == WEFT_THREAD_WOKEN || thread->status == WEFT_THREAD_PREEMPTED)) {
        go_away(state, thread, cpu);
    }
}

enum weft_thread_status weft_state_thread_status(const struct weft_state *state,
                                                 const struct weft_thread *thread)
{
    return weft_status_is_wait(thread->status) && weft_state_hole_since(state, thread->since_ns)
               ? WEFT_THREAD_UNKNOWN
               : thread->status;
}

const char *weft_thread_status_name(enum weft_thread_status status)
{
    static const char *const names[] = {
        "unknown", "new", "running", "preempted", "woken", "blocked", "dead",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : NULL;
}
