/* System calls, which stay with their thread through switches. */
#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "kernel/machine.h"
#include "kernel/syscall_names.h"

/* The scheduler says who is calling, or failing that the event's context. */
static ALWAYS_INLINE struct weft_thread *caller(struct weft_state *state, const struct cpu *cpu,
                                                const struct binding *binding,
                                                const struct weft_event *event)
{
    if (LIKELY(cpu && cpu->thread)) {
        return LIKELY(!cpu->thread->is_idle) ? cpu->thread : NULL;
    }
    return weft_state_context_thread(state, binding, event);
}

static NEVER_INLINE const struct weft_submode *
name_call(struct weft_state *state, int64_t number, unsigned abis, bool is_compat, uint64_t key)
{
    const struct weft_submode *known = weft_map_get(&state->numbered_calls, key);
    if (known || number == -1) {
        return known;
    }
    const char *prefix = is_compat ? "compat_" : "";
    size_t length = 0;
    const char *found = weft_syscall_name(abis, number, &length);
    char name[64];
    if (found) {
        (void)snprintf(name, sizeof name, "%s%.*s", prefix, (int)length, found);
    } else {
        (void)snprintf(name, sizeof name, "%snr%" PRId64, prefix, number);
    }
    const struct weft_submode *call =
        weft_state_submode_of(state, WEFT_MODE_SYSCALL, -1, name, strlen(name));
    state->out_of_memory |= !weft_map_put(&state->numbered_calls, key, (void *)call);
    return call;
}

/* NULL if the event has no number either. Linux's own events have nothing but numbers. */
static ALWAYS_INLINE const struct weft_submode *numbered_call(struct weft_state *state,
                                                              const struct binding *binding,
                                                              const struct weft_event *event,
                                                              const struct weft_thread *thread)
{
    const int64_t number = weft_event_integer(event, binding->fields[SYSCALL_ID], -1);
    unsigned abis = binding->syscall_abis;
    bool is_compat = binding->is_compat;
    if (UNLIKELY(thread && weft_thread_is_compat(thread)) && binding->compat_abis) {
        abis = binding->compat_abis;
        is_compat = true;
    }
    const uint64_t key = (uint64_t)number << 8 | abis << 1 | is_compat;
    struct map_entry *recent =
        &state->recent_calls[(uint64_t)number % COUNT_OF(state->recent_calls)];
    if (UNLIKELY(recent->key != key || !recent->value)) {
        *recent = (struct map_entry){key, (void *)name_call(state, number, abis, is_compat, key)};
    }
    return recent->value;
}

static ALWAYS_INLINE void change_mode(struct weft_state *state, struct cpu *cpu,
                                      struct weft_thread *thread,
                                      const struct weft_submode *submode)
{
    thread->submode = submode;
    if (LIKELY(cpu && cpu->thread == thread)) {
        /* No interrupt makes a call, so one that seems open has lost its exit. */
        if (UNLIKELY(cpu->depth > 0)) {
            weft_cpu_abandon_frames(state, cpu, 0);
        }
        cpu->frames[0].in_timer = cpu->frames[0].in_reception = false;
        weft_cpu_end_stretch(state, cpu);
        cpu->activity.submode = submode;
    }
}

void weft_thread_abandon_call(struct weft_state *state, struct weft_thread *thread)
{
    if (thread->call_begin_ns != WEFT_TIME_UNKNOWN) {
        const struct weft_activity activity = {thread->cpu, thread, thread->submode};
        weft_state_tell_span(state, WEFT_FACT_SYSCALL, activity, thread->call_begin_ns,
                             WEFT_TIME_UNKNOWN);
        thread->call_begin_ns = WEFT_TIME_UNKNOWN;
    }
}

/* The thread is seen in another call than its open one. */
static NEVER_INLINE void miss_exit(struct weft_state *state, struct cpu *cpu,
                                   struct weft_thread *thread)
{
    weft_thread_abandon_call(state, thread);
    if (cpu && cpu->thread == thread) {
        weft_cpu_doubt_stretch(state, cpu);
    }
}

void weft_on_syscall_entry(struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    struct weft_thread *thread = caller(state, cpu, binding, event);
    if (UNLIKELY(!thread)) {
        return;
    }
    const struct weft_submode *call = binding->submode;
    bool has_exit = true;
    if (UNLIKELY(!call)) {
        call = numbered_call(state, binding, event, thread);
        has_exit = !(binding->lacks_signal_exits && call && strstr(call->name, "sigreturn"));
        call = call ? call : state->plain[WEFT_MODE_SYSCALL];
    }
    weft_thread_prove_mode(thread, state->plain[WEFT_MODE_USER]);
    if (UNLIKELY(thread->call_begin_ns != WEFT_TIME_UNKNOWN)) {
        miss_exit(state, cpu, thread);
    }
    if (UNLIKELY(!has_exit)) {
        change_mode(state, cpu, thread, state->plain[WEFT_MODE_USER]);
        return;
    }
    thread->call_begin_ns = state->now_ns;
    change_mode(state, cpu, thread, call);
    weft_thread_set_subcall(thread,
                            UNLIKELY(call->has_subcalls)
                                ? weft_event_integer(event, binding->fields[SYSCALL_SUBCALL], 0)
                                : 0);
    const struct weft_activity activity = {cpu ? cpu->activity.cpu : -1, thread, call};
    thread->is_call_unselected = weft_state_drops(state, WEFT_FACT_SYSCALL, activity);
    if (UNLIKELY(state->kinds & FACT_CALL_ENTRY)) {
        weft_state_tell_span(state, FACT_CALL_ENTRY, activity, state->now_ns, state->now_ns);
    }
    if (UNLIKELY(binding->lacks_exit)) {
        weft_thread_abandon_call(state, thread);
        change_mode(state, cpu, thread, state->plain[WEFT_MODE_UNKNOWN]);
    }
}

/* Where the scheduler's events are missing, a call may span a hole that no switch reveals. */
static bool spans_hole(const struct weft_state *state, const struct cpu *cpu,
                       const struct weft_thread *thread)
{
    return UNLIKELY(!cpu || cpu->thread != thread) &&
           weft_state_hole_since(state, thread->call_begin_ns);
}

static ALWAYS_INLINE void tell_exit(struct weft_state *state, const struct binding *binding,
                                    const struct weft_event *event, struct weft_activity activity,
                                    int64_t begin_ns, bool was_in_user_mode)
{
    struct weft_fact call = weft_fact_of(WEFT_FACT_SYSCALL, activity, begin_ns, state->now_ns);
    /* A return from a signal handler leaves with the number -1: it ends a call, but not as one. */
    if (binding->fields[SYSCALL_ID] &&
        weft_event_integer(event, binding->fields[SYSCALL_ID], 0) == -1) {
        call.begin_ns = WEFT_TIME_UNKNOWN;
    }
    call.value = weft_event_integer(event, binding->fields[SYSCALL_RESULT], 0);
    /* A call that seccomp traps is never entered, and leaves with its own number. */
    if (UNLIKELY(was_in_user_mode) && binding->fields[SYSCALL_ID] &&
        call.value == weft_event_integer(event, binding->fields[SYSCALL_ID], -1)) {
        call.value = 0;
    }
    call.status = call.begin_ns != WEFT_TIME_UNKNOWN ? activity.thread->subcall : 0;
    if (UNLIKELY(state->keeps) &&
        (call.begin_ns == WEFT_TIME_UNKNOWN || call.activity.thread->is_call_unselected) &&
        weft_state_drops(state, WEFT_FACT_SYSCALL, call.activity)) {
        call.flags = WEFT_FACT_IS_UNSELECTED;
    }
    weft_state_tell(state, &call);
}

/* An exec may return as another call: execveat as execve, or in the new program's numbering. */
static NEVER_INLINE bool ends_exec(struct weft_state *state, const struct binding *binding,
                                   const struct weft_event *event, struct weft_thread *thread)
{
    const char *open = thread->submode->native->name;
    if (!open || !weft_starts_with(open, "execve")) {
        return false;
    }
    if (binding->compat_abis) {
        bool is_compat = thread->is_compat;
        weft_syscall_judge_exec(binding->syscall_abis,
                                weft_event_integer(event, binding->fields[SYSCALL_ID], -1),
                                &is_compat);
        weft_thread_set_compat(state, thread, is_compat);
    }
    return true;
}

void weft_on_syscall_exit(struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    struct weft_thread *thread = caller(state, cpu, binding, event);
    const struct weft_submode *open =
        thread && thread->submode->mode == WEFT_MODE_SYSCALL ? thread->submode : NULL;
    const struct weft_submode *named =
        LIKELY(binding->submode) ? binding->submode : numbered_call(state, binding, event, thread);
    const bool matches = open && (!named || LIKELY(named->native == open->native) ||
                                  ends_exec(state, binding, event, thread));
    const struct weft_submode *unmatched = named ? named : state->plain[WEFT_MODE_SYSCALL];
    const struct weft_submode *ended = matches ? open : unmatched;
    const int64_t begin_ns =
        matches && !spans_hole(state, cpu, thread) ? thread->call_begin_ns : WEFT_TIME_UNKNOWN;
    const bool was_in_user_mode = !open && thread && thread->submode->mode == WEFT_MODE_USER;
    if (LIKELY(thread)) {
        weft_thread_prove_mode(thread, ended);
        if (UNLIKELY(thread->call_begin_ns != begin_ns)) {
            miss_exit(state, cpu, thread);
        }
        thread->call_begin_ns = WEFT_TIME_UNKNOWN;
        change_mode(state, cpu, thread, state->plain[WEFT_MODE_USER]);
    }
    if (weft_state_wants(state, WEFT_FACT_SYSCALL, begin_ns)) {
        const struct weft_activity activity = {cpu ? cpu->activity.cpu : -1, thread, ended};
        tell_exit(state, binding, event, activity, begin_ns, was_in_user_mode);
    }
}
