/* Who runs on each CPU: switches, and the edges at which that becomes known or unknown. */
#include <stdio.h>

#include "base/limits.h"
#include "kernel/checkpoint.h"
#include "kernel/mapping.h"
#include "trace/read_damage.h"

struct weft_thread *weft_state_new_idle_thread(struct weft_state *state, int32_t cpu)
{
    struct weft_thread *idle = weft_state_new_thread(state, 0);
    if (idle) {
        idle->is_idle = true;
        idle->pid = 0;
        idle->cpu = cpu;
        idle->submode = state->plain[WEFT_MODE_IDLE];
        idle->unproved = NULL;
        char name[32];
        const int length = snprintf(name, sizeof name, "idle/%d", (int)cpu);
        weft_thread_set_name(state, idle, name, (size_t)length);
    }
    return idle;
}

bool weft_state_list_cpu(struct weft_state *state, struct cpu *cpu)
{
    const int32_t number = cpu->activity.cpu;
    if (!VECTOR_REACH(&state->cpu_by_number, (size_t)number, NULL)) {
        return false;
    }
    if (!VECTOR_PUSH(&state->cpu_numbers, number)) {
        return false;
    }
    int32_t *numbers = state->cpu_numbers.items;
    for (size_t i = state->cpu_numbers.count - 1; i > 0 && numbers[i - 1] > number; i--) {
        numbers[i] = numbers[i - 1];
        numbers[i - 1] = number;
    }
    state->cpu_by_number.items[number] = cpu;
    return true;
}

struct cpu *weft_state_cpu(struct weft_state *state, int64_t number)
{
    if (number < 0 || number >= LIMIT_CPUS) {
        return NULL;
    }
    struct cpu *cpu = weft_state_known_cpu(state, (int32_t)number);
    if (cpu) {
        return cpu;
    }
    cpu = ARENA_NEW(&state->arena, struct cpu);
    struct weft_thread *idle = cpu ? weft_state_new_idle_thread(state, (int32_t)number) : NULL;
    if (idle) {
        cpu->idle = idle;
        cpu->activity = (struct weft_activity){idle->cpu, NULL, state->plain[WEFT_MODE_UNKNOWN]};
        cpu->held.begin_ns = cpu->stretch_begin_ns = cpu->run_begin_ns =
            state->recording.span.begin_ns;
        cpu->levels[POWER_FREQUENCY] = cpu->levels[POWER_IDLE_STATE] =
            (struct power_level){WEFT_NO_NUMBER, state->recording.span.begin_ns};
        weft_cpu_clear_stack(cpu);
    }
    if (!idle || !weft_state_list_cpu(state, cpu)) {
        state->out_of_memory = true;
        return NULL;
    }
    return cpu;
}

static void reset_frames(struct cpu *cpu)
{
    cpu->depth = 0;
    cpu->frames[0].in_timer = cpu->frames[0].in_reception = false;
    cpu->frames[0].received_ns = cpu->frames[0].completed_ns = WEFT_TIME_UNKNOWN;
}

void weft_cpu_clear_stack(struct cpu *cpu)
{
    reset_frames(cpu);
    for (size_t i = 0; i < SOFTIRQ_COUNT; i++) {
        cpu->raised_ns[i] = WEFT_TIME_UNKNOWN;
    }
}

void weft_cpu_end_run(struct weft_state *state, struct cpu *cpu, bool is_trusted)
{
    if (UNLIKELY(state->recording.is_filtered) && cpu->thread) {
        is_trusted &= cpu->thread->is_followed && !cpu->thread->is_idle;
    }
    struct weft_thread *thread = is_trusted ? cpu->thread : NULL;
    const bool has_left_another =
        thread && !thread->is_idle && thread->has_left && thread->left_ns > cpu->run_begin_ns;
    const int64_t left_ns = has_left_another ? thread->left_ns : WEFT_NO_NUMBER;
    weft_cpu_end_stretch(state, cpu);
    if (state->kinds & WEFT_FACT_MODE) {
        weft_cpu_release_stretches(state, cpu, is_trusted, left_ns);
    }
    if (weft_state_wants(state, WEFT_FACT_RUN, cpu->run_begin_ns)) {
        const struct weft_activity activity = {
            cpu->activity.cpu, thread, thread ? thread->submode : state->plain[WEFT_MODE_UNKNOWN]};
        struct weft_fact run =
            weft_fact_of(WEFT_FACT_RUN, activity, cpu->run_begin_ns, state->now_ns);
        run.peer = is_trusted ? NULL : cpu->thread;
        run.value = left_ns;
        weft_state_tell(state, &run);
    }
    if (thread) {
        thread->left_ns = state->now_ns;
        thread->has_left = true;
    }
    cpu->run_begin_ns = state->now_ns;
}

/* The CPU's thread has left it unseen. */
static void lose_thread(struct weft_state *state, struct cpu *cpu)
{
    if (cpu->thread && weft_thread_runs_on(cpu->thread, cpu)) {
        weft_thread_set_status(state, cpu->thread, WEFT_THREAD_UNKNOWN);
        weft_thread_forget_mode(state, cpu->thread);
    }
    cpu->thread = NULL;
    weft_cpu_abandon_frames(state, cpu, 0);
    weft_cpu_clear_stack(cpu);
    weft_cpu_refresh(state, cpu);
}

void weft_cpu_lose_run(struct weft_state *state, struct cpu *cpu)
{
    weft_cpu_end_run(state, cpu, false);
    lose_thread(state, cpu);
}

bool weft_cpu_goes_by(struct weft_state *state, struct cpu *cpu, int64_t tid)
{
    struct weft_thread *thread = cpu->thread;
    if (thread->tid == tid) {
        return true;
    }
    /* The kernel swaps the two tids once the leader has exited, long before the exec is traced. */
    if (thread->status == WEFT_THREAD_DEAD) {
        const struct weft_thread *heir = weft_state_find_thread(state, thread->tid);
        return heir && heir->first_tid == tid;
    }
    if (thread->pid != tid || !thread->leader || thread->leader->status != WEFT_THREAD_DEAD) {
        return false;
    }
    weft_thread_take_tid(state, thread, tid);
    return true;
}

void weft_cpu_begin_run(struct weft_state *state, struct cpu *cpu, struct weft_thread *thread)
{
    cpu->thread = thread;
    if (LIKELY(thread)) {
        weft_thread_set_status(state, thread, WEFT_THREAD_RUNNING);
        thread->cpu = cpu->activity.cpu;
        if (UNLIKELY(thread->suspended_softirq && cpu->depth == 0)) {
            (void)weft_cpu_push_frame(cpu, FRAME_SOFTIRQ, thread->suspended_softirq,
                                      thread->suspended_softirq_begin_ns);
            thread->suspended_softirq = NULL;
        }
    }
    weft_cpu_refresh(state, cpu);
}

struct weft_thread *weft_cpu_thread(struct weft_state *state, struct cpu *cpu, int64_t tid)
{
    const bool is_idle =
        UNLIKELY(state->event_map) ? weft_event_map_is_idle(state->event_map, tid, NULL) : tid == 0;
    if (is_idle) {
        return cpu->idle;
    }
    struct weft_thread *thread = weft_state_schedule_thread(state, tid);
    return UNLIKELY(thread && thread->stands_for_idle) ? cpu->idle : thread;
}

/* One side of a switch. */
static struct weft_thread *switched_thread(struct weft_state *state, struct cpu *cpu,
                                           const struct weft_event *event, int64_t tid,
                                           const struct weft_field *name)
{
    struct weft_thread *thread = cpu->thread && cpu->thread->tid == tid && !cpu->thread->is_idle &&
                                         weft_thread_runs_on(cpu->thread, cpu)
                                     ? cpu->thread
                                     : weft_cpu_thread(state, cpu, tid);
    if (!thread || thread->is_idle) {
        return thread;
    }
    weft_thread_read_name(state, thread, event, name);
    return UNLIKELY(thread->stands_for_idle) ? cpu->idle : thread;
}

static bool is_same_tid(const struct weft_thread *a, const struct weft_thread *b)
{
    return a == b || (a && b && a->tid == b->tid && a->is_idle == b->is_idle);
}

static void contradict(struct weft_state *state, struct cpu *cpu)
{
    if (state->recording.contradicted_switches++ == 0) {
        state->recording.first_contradiction_ns = state->now_ns;
    }
    weft_cpu_lose_run(state, cpu);
}

/* With PREEMPT_RT, a softirq can be switched out. Any other open interrupt has lost its exit. */
static NEVER_INLINE void switch_in_interrupt(struct weft_state *state, struct cpu *cpu,
                                             struct weft_thread *thread)
{
    const bool is_suspended = state->may_preempt_softirqs && thread && !thread->is_idle &&
                              cpu->frames[1].kind == FRAME_SOFTIRQ;
    if (is_suspended) {
        thread->suspended_softirq = cpu->frames[1].submode;
        thread->suspended_softirq_begin_ns = cpu->frames[1].begin_ns;
    }
    weft_cpu_abandon_frames(state, cpu, is_suspended);
}

static void leave_cpu(struct weft_state *state, struct cpu *cpu, struct weft_thread *thread,
                      const struct binding *binding, const struct weft_event *event)
{
    if (UNLIKELY(thread != cpu->thread)) {
        weft_thread_forget_mode(state, thread);
    } else if (UNLIKELY(thread->status == WEFT_THREAD_RUNNING &&
                        !weft_thread_runs_on(thread, cpu))) {
        return; /* Another CPU has already recorded taking it. */
    }
    if (UNLIKELY(thread->pid < 0 && binding->context_pid)) {
        weft_thread_set_pid(state, thread, weft_event_integer(event, binding->context_pid, -1));
    }
    if (UNLIKELY(binding->context_cgroup)) {
        weft_thread_see_cgroup(state, thread,
                               weft_event_integer(event, binding->context_cgroup, 0));
    }
    thread->cpu = cpu->activity.cpu;
    thread->is_followed |= !state->recording.is_filtered;
    if (thread->is_idle) {
        thread->status = WEFT_THREAD_UNKNOWN;
    } else if (UNLIKELY(thread->is_ending)) {
        weft_thread_set_status(state, thread, WEFT_THREAD_DEAD);
    } else {
        weft_wait_begin(state, thread,
                        weft_event_integer(event, binding->fields[SWITCH_PREV_STATE], -1), binding);
    }
    if (UNLIKELY(thread->status == WEFT_THREAD_DEAD)) {
        weft_thread_abandon_call(state, thread);
    }
}

/* An RTOS may trace the two sides of a switch as two events. Then the first only confirms who ran.
 */
void weft_on_switch(struct weft_state *state, const struct binding *binding,
                    const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    struct cpu *cpu = weft_state_event_cpu(state, event);
    if (UNLIKELY(!cpu)) {
        return;
    }
    struct weft_thread *leaving = cpu->thread;
    if (LIKELY(fields[SWITCH_PREV_TID])) {
        const int64_t tid = weft_event_integer(event, fields[SWITCH_PREV_TID], -1);
        /* One that has lost its tid to another thread is still the one to leave. */
        const bool is_unusual =
            leaving && (leaving->tid != tid || leaving->status == WEFT_THREAD_DEAD);
        if (UNLIKELY(is_unusual) && weft_cpu_goes_by(state, cpu, tid) &&
            leaving->status == WEFT_THREAD_DEAD) {
            leaving->is_ending = true;
        } else {
            leaving = switched_thread(state, cpu, event, tid, fields[SWITCH_PREV_COMM]);
        }
    }
    if (UNLIKELY(cpu->thread && !is_same_tid(cpu->thread, leaving))) {
        contradict(state, cpu);
    }
    if (UNLIKELY(!fields[SWITCH_NEXT_TID])) {
        return;
    }
    if (UNLIKELY(cpu->depth > 0)) {
        switch_in_interrupt(state, cpu, leaving);
    }
    weft_cpu_end_run(state, cpu, true);
    if (LIKELY(leaving)) {
        leave_cpu(state, cpu, leaving, binding, event);
    }
    reset_frames(cpu);
    const int64_t tid = weft_event_integer(event, fields[SWITCH_NEXT_TID], -1);
    struct weft_thread *entering =
        switched_thread(state, cpu, event, tid, fields[SWITCH_NEXT_COMM]);
    if (entering && !entering->is_idle) {
        /* One whose events are not recorded may have run since it began to wait. */
        entering->is_away |= state->recording.is_partial && !entering->is_followed;
        weft_wait_end_on_cpu(
            state, entering, cpu->activity.cpu,
            weft_event_integer(event, fields[SWITCH_NEXT_PRIORITY], WEFT_NO_NUMBER));
    }
    weft_cpu_begin_run(state, cpu, entering);
}

static void apply_edge(struct weft_state *state, const struct edge *edge, struct cpu *cpu)
{
    const bool is_whole_end = edge->kind == EDGE_COVER_END &&
                              !weft_read_damage_hits_cpu(state->traces, state->host, edge->cpu);
    switch (edge->kind) {
    case EDGE_FORGET:
        if (cpu->thread) {
            weft_thread_forget_mode(state, cpu->thread);
        }
        weft_cpu_abandon_frames(state, cpu, 0);
        weft_cpu_clear_stack(cpu);
        weft_cpu_refresh(state, cpu);
        break;
    case EDGE_CHECKPOINT:
        break;
    case EDGE_COVER_BEGIN:
        cpu->is_in_cover = true;
        cpu->is_past_cover = false;
        weft_cpu_end_run(state, cpu, true);
        weft_cpu_begin_run(state, cpu, weft_cpu_thread(state, cpu, edge->tid));
        break;
    case EDGE_VOID:
    case EDGE_COVER_END:
    case EDGE_COVER_END_VOID:
        cpu->is_past_cover |= edge->kind != EDGE_VOID;
        if (!state->has_cut || state->now_ns < state->recording.span.end_ns) {
            weft_cpu_abandon_frames(state, cpu, 0);
        }
        weft_cpu_end_run(state, cpu, is_whole_end);
        /* At the end of the trace the thread stays as it is, for whoever asks. */
        if (!is_whole_end || state->now_ns < state->recording.span.end_ns) {
            lose_thread(state, cpu);
        }
        break;
    }
}

void weft_state_pass_edges(struct weft_state *state, int64_t time_ns)
{
    for (; state->next_edge < state->edges.count; state->next_edge++) {
        const struct edge *edge = &state->edges.items[state->next_edge];
        state->next_edge_ns = weft_edge_due_ns(edge);
        if (state->next_edge_ns > time_ns) {
            return;
        }
        state->now_ns =
            MAXIMUM(state->now_ns, MINIMUM(edge->time_ns, state->recording.span.end_ns));
        struct cpu *cpu = weft_state_known_cpu(state, edge->cpu);
        if (cpu) {
            apply_edge(state, edge, cpu);
        } else if (edge->kind == EDGE_CHECKPOINT) {
            weft_checkpoint_save(state, edge->time_ns + 1);
        }
    }
    state->next_edge_ns = INT64_MAX;
}
