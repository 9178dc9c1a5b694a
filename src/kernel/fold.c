/* Folding a scout's notes into the true state. */
#include "decode/kept.h"
#include "kernel/notes.h"
#include "kernel/scout.h"
#include "trace/set.h"

/* Notes are aligned to 8 bytes, and so are their sizes. */
#define TAKE(next, type)                                                                           \
    (*(next) += weft_align_up(sizeof(type), 8),                                                    \
     (const type *)(const void *)(*(next)-weft_align_up(sizeof(type), 8)))

static struct weft_thread *thread_of(const struct fold *fold, uint32_t index)
{
    return index < fold->threads.count ? fold->threads.items[index] : NULL;
}

/* A scout shares those that the state had when it was made. */
static const struct weft_submode *own_submode(struct weft_state *state,
                                              const struct weft_submode *submode)
{
    if (!submode || (submode->index < state->submode_list.count &&
                     state->submode_list.items[submode->index] == submode)) {
        return submode;
    }
    return weft_state_submode_of(state, submode->mode, submode->number, submode->name,
                                 submode->name ? strlen(submode->name) : 0);
}

static void fold_mode(struct weft_state *state, struct weft_thread *thread,
                      const struct mode_note *note)
{
    thread->submode = own_submode(state, note->submode);
    thread->call_begin_ns = note->call_begin_ns;
    thread->subcall = note->subcall;
    thread->is_call_unselected = false; /* as one from before a cut is */
}

static void fold_status(struct weft_thread *thread, const struct status_note *note)
{
    thread->status = note->status;
    thread->since_ns = note->since_ns;
    thread->cpu = note->cpu;
    thread->saw_wait_begin = note->saw_wait_begin;
    thread->is_uninterruptible = note->is_uninterruptible;
    thread->was_woken_early = note->was_woken_early;
    if (note->has_left) {
        thread->has_left = thread->is_followed = true;
        thread->left_ns = note->left_ns;
        thread->target_cpu = note->target_cpu;
    }
}

static void fold_waker(const struct fold *fold, struct weft_thread *thread,
                       const struct waker_note *note)
{
    thread->waker = note->cause;
    thread->waker.thread = thread_of(fold, note->thread);
    thread->waker.interrupt = own_submode(fold->state, note->cause.interrupt);
}

static void count_sleeps(struct fold *fold, struct sleeps_note note)
{
    fold->state->recording.sleeps += note.sleeps;
    fold->state->recording.user_sleeps += note.user_sleeps + fold->user_sleeps;
    fold->user_sleeps = 0;
}

static void fold_stack(const struct fold *fold, struct cpu *cpu, const char **next)
{
    const struct stack_note *note = TAKE(next, struct stack_note);
    cpu->thread = thread_of(fold, note->thread);
    cpu->depth = note->depth;
    for (uint32_t level = 0; level <= note->depth; level++) {
        cpu->frames[level] = *TAKE(next, struct frame);
        cpu->frames[level].submode = own_submode(fold->state, cpu->frames[level].submode);
    }
    weft_cpu_refresh(fold->state, cpu);
    cpu->stretch_begin_ns = note->stretch_begin_ns;
    if (note->run_begin_ns != WEFT_TIME_UNKNOWN) {
        cpu->run_begin_ns = note->run_begin_ns;
    }
}

static void fold_raises(struct cpu *cpu, const struct raise_note *note)
{
    for (size_t vector = 0; vector < SOFTIRQ_COUNT; vector++) {
        if (note->known_vectors >> vector & 1) {
            cpu->raised_ns[vector] = note->raised_ns[vector];
        }
    }
}

static void fold_level(struct cpu *cpu, const struct level_note *note)
{
    cpu->levels[note->kind] = note->level;
}

static bool is_running(const struct weft_thread *thread)
{
    return thread && thread->status == WEFT_THREAD_RUNNING;
}

static bool is_plain_switch(const struct weft_state *state, const struct cpu *cpu,
                            const struct binding *binding, const struct weft_event *event)
{
    const int64_t prev_tid = weft_event_integer(event, binding->fields[SWITCH_PREV_TID], -1);
    const int64_t next_tid = weft_event_integer(event, binding->fields[SWITCH_NEXT_TID], -1);
    if (!cpu->thread || cpu->thread->tid != prev_tid || cpu->depth > 0 || next_tid < 0) {
        return false;
    }
    const struct weft_thread *next = next_tid > 0 ? weft_state_find_thread(state, next_tid) : NULL;
    return !next || !((is_running(next) && next != cpu->thread) || next->suspended_softirq ||
                      next->is_ending);
}

static bool is_plain_birth(const struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    const struct weft_thread *parent =
        weft_state_find_thread(state, weft_birth_parent_tid(binding, event));
    return !is_running(weft_state_find_thread(state, weft_birth_tid(binding, event))) &&
           !(is_running(parent) && parent->cpu != weft_cpu_of(event));
}

static bool is_plain_exec(const struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event)
{
    const int64_t tid = weft_event_integer(event, binding->fields[EXEC_TID], -1);
    const struct weft_thread *thread = weft_state_find_thread(state, tid);
    return weft_event_integer(event, binding->fields[EXEC_OLD_TID], tid) == tid &&
           !(thread && thread->submode->mode == WEFT_MODE_KERNEL);
}

/* A scout takes it that each CPU runs a thread of its own, and that no event contradicts that. */
static bool is_as_assumed(const struct weft_state *state, const struct cpu *cpu, enum reach reach,
                          const struct weft_event *event)
{
    const struct binding *binding = weft_state_binding(state, event->class_index);
    switch (reach) {
    case REACH_SWITCH:
        return is_plain_switch(state, cpu, binding, event);
    case REACH_CALL:
        return cpu->thread && !cpu->thread->is_idle;
    case REACH_REQUEST: /* or its issuer is the context's thread, whose mode is not noted */
        return cpu->thread || !binding->context_tid;
    case REACH_BIRTH:
        return is_plain_birth(state, binding, event);
    case REACH_EXEC:
        return is_plain_exec(state, binding, event);
    default:
        return true;
    }
}

static bool fold_event(struct fold *fold, uint32_t thread, const char **next)
{
    struct weft_state *state = fold->state;
    const struct event_note *note = TAKE(next, struct event_note);
    struct weft_event event;
    struct packet_view view;
    *next = weft_event_revive(*next, state->traces->classes, &event, &view);
    const struct cpu *cpu = weft_state_known_cpu(state, weft_cpu_of(&event));
    fold->event_count = note->place;
    if (!is_as_assumed(state, cpu, note->reach, &event)) {
        fold->user_sleeps = 0;
        return false;
    }
    count_sleeps(fold, (struct sleeps_note){0});
    weft_state_advance_inline(state, event.time_ns);
    if (note->reach == REACH_CONTEXT) {
        (void)weft_state_activity(state, &event);
        return !state->out_of_memory;
    }
    weft_state_apply_inline(state, &event);
    fold->event_count++;
    if (thread != NO_THREAD) {
        if (!VECTOR_REACH(&fold->threads, thread, NULL)) {
            state->out_of_memory = true;
            return false;
        }
        fold->threads.items[thread] = cpu->thread;
    }
    return !state->has_compat_callers && !state->out_of_memory;
}

bool weft_fold_begin(struct fold *fold)
{
    const struct weft_state *state = fold->state;
    fold->threads.count = 0;
    fold->event_count = 0;
    bool holds = !state->has_compat_callers;
    for (size_t i = 0; holds && i < state->cpu_numbers.count; i++) {
        const struct cpu *cpu = weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        holds = !cpu->thread || (weft_thread_runs_on(cpu->thread, cpu) && !cpu->thread->is_ending);
    }
    return holds;
}

bool weft_fold_notes(struct fold *fold, const char *notes, size_t length)
{
    struct weft_state *state = fold->state;
    bool holds = !state->out_of_memory;
    for (const char *next = notes; holds && length > 0 && next < notes + length;) {
        const struct note *note = TAKE(&next, struct note);
        struct weft_thread *thread = thread_of(fold, note->subject);
        struct cpu *cpu = weft_state_known_cpu(state, (int32_t)note->subject);
        /* A slice that is read again may have changed meanwhile. */
        if (!thread && weft_note_needs_thread(note->kind)) {
            return false;
        }
        switch (note->kind) {
        case NOTE_EVENT:
            holds = fold_event(fold, note->subject, &next);
            break;
        case NOTE_MODE:
            fold_mode(state, thread, TAKE(&next, struct mode_note));
            break;
        case NOTE_STATUS:
            fold_status(thread, TAKE(&next, struct status_note));
            break;
        case NOTE_WAKER:
            fold_waker(fold, thread, TAKE(&next, struct waker_note));
            break;
        case NOTE_SLEEPS:
            count_sleeps(fold, *TAKE(&next, struct sleeps_note));
            break;
        case NOTE_BLIND_SLEEPS:
            fold->user_sleeps +=
                TAKE(&next, struct sleeps_note)->sleeps * (thread->submode->mode == WEFT_MODE_USER);
            break;
        case NOTE_STACK:
            fold_stack(fold, cpu, &next);
            break;
        case NOTE_RAISES:
            fold_raises(cpu, TAKE(&next, struct raise_note));
            break;
        case NOTE_LEVEL:
            fold_level(cpu, TAKE(&next, struct level_note));
            break;
        case NOTE_SUBMODE:
            (void)own_submode(state, TAKE(&next, struct submode_note)->submode);
            break;
        }
    }
    return holds;
}

void weft_fold_release(struct fold *fold)
{
    VECTOR_RELEASE(&fold->threads);
}
