/* Each CPU's stack of interrupts, and what the innermost one is doing. */
#include <inttypes.h>
#include <stdio.h>

#include "kernel/machine.h"

enum softirq {
    SOFTIRQ_TIMER = 1,
    SOFTIRQ_NET_RX = 3,
    SOFTIRQ_BLOCK = 4,
    SOFTIRQ_HRTIMER = 8,
};

/* Its own name, or else one made of its number. */
static const struct weft_submode *name_interrupt(struct weft_state *state, enum weft_mode mode,
                                                 int64_t number, const char *name, size_t length)
{
    char numbered[32];
    if (length == 0 && number != -1) {
        length =
            (size_t)snprintf(numbered, sizeof numbered, "%s%" PRId64, weft_mode_name(mode), number);
        name = numbered;
    }
    return weft_state_submode_of(state, mode, number, name, length);
}

static const struct weft_submode *softirq_submode(struct weft_state *state, int64_t vector)
{
    static const char *const names[SOFTIRQ_COUNT] = {
        "HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
        "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU",
    };
    if (UNLIKELY(vector < 0 || vector >= SOFTIRQ_COUNT)) {
        return name_interrupt(state, WEFT_MODE_SOFTIRQ, vector, NULL, 0);
    }
    if (UNLIKELY(!state->softirqs[vector])) {
        state->softirqs[vector] =
            name_interrupt(state, WEFT_MODE_SOFTIRQ, vector, names[vector], strlen(names[vector]));
    }
    return state->softirqs[vector];
}

struct frame *weft_cpu_push_frame(struct cpu *cpu, enum frame_kind kind,
                                  const struct weft_submode *submode, int64_t begin_ns)
{
    cpu->depth += cpu->depth + 1 < FRAME_LIMIT;
    struct frame *frame = &cpu->frames[cpu->depth];
    *frame = (struct frame){
        .kind = kind,
        .submode = submode,
        .begin_ns = begin_ns,
        .received_ns = WEFT_TIME_UNKNOWN,
        .completed_ns = WEFT_TIME_UNKNOWN,
    };
    return frame;
}

void weft_cpu_abandon_frames(struct weft_state *state, struct cpu *cpu, uint32_t depth)
{
    for (; cpu->depth > depth; cpu->depth--) {
        const struct frame *frame = &cpu->frames[cpu->depth];
        const struct weft_activity activity = {cpu->activity.cpu, cpu->thread, frame->submode};
        if (frame->begin_ns != WEFT_TIME_UNKNOWN) {
            weft_state_tell_span(state, WEFT_FACT_INTERRUPT, activity, frame->begin_ns,
                                 WEFT_TIME_UNKNOWN);
        }
        weft_cpu_doubt_stretch(state, cpu);
    }
}

static struct frame *enter(struct weft_state *state, struct cpu *cpu, enum frame_kind kind,
                           const struct weft_submode *submode)
{
    /* An open one that this cannot nest in has lost its exit. */
    for (uint32_t level = 1; level <= cpu->depth; level++) {
        const struct frame *open = &cpu->frames[level];
        const bool may_nest =
            state->recording.is_rtos && kind != FRAME_SOFTIRQ
                ? open->submode != submode || submode->number == -1
                : open->kind != kind && open->kind != FRAME_HANDLER && kind != FRAME_SOFTIRQ;
        if (!may_nest) {
            weft_cpu_abandon_frames(state, cpu, level - 1);
        }
    }
    struct frame *frame = weft_cpu_push_frame(cpu, kind, submode, state->now_ns);
    weft_cpu_refresh(state, cpu);
    const struct weft_activity activity = {cpu->activity.cpu, cpu->thread, submode};
    frame->is_unselected = weft_state_drops(state, WEFT_FACT_INTERRUPT | WEFT_FACT_RAISE, activity);
    return frame;
}

/* Ends the innermost frame of a kind that has the submode or number, where the event gives one. */
static void leave(struct weft_state *state, const struct weft_event *event, enum frame_kind kind,
                  const struct weft_submode *submode, int64_t number)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    if (UNLIKELY(!cpu)) {
        return;
    }
    struct weft_activity activity = {cpu->activity.cpu, cpu->thread,
                                     submode ? submode : state->plain[WEFT_MODE_IRQ]};
    int64_t begin_ns = WEFT_TIME_UNKNOWN;
    bool has_kept_entry = false;
    for (uint32_t level = cpu->depth; level > 0; level--) {
        const struct frame *frame = &cpu->frames[level];
        if (frame->kind == kind && (!submode || frame->submode == submode) &&
            (number == -1 || frame->submode->number == number)) {
            activity.submode = frame->submode;
            begin_ns = frame->begin_ns;
            has_kept_entry = begin_ns != WEFT_TIME_UNKNOWN && !frame->is_unselected;
            if (UNLIKELY(cpu->depth > level)) {
                weft_cpu_abandon_frames(state, cpu, level);
            }
            cpu->depth = level - 1;
            weft_cpu_refresh(state, cpu);
            break;
        }
    }
    if (weft_state_wants(state, WEFT_FACT_INTERRUPT, begin_ns)) {
        struct weft_fact fact =
            weft_fact_of(WEFT_FACT_INTERRUPT, activity, begin_ns, state->now_ns);
        if (!has_kept_entry && weft_state_drops(state, WEFT_FACT_INTERRUPT, activity)) {
            fact.flags = WEFT_FACT_IS_UNSELECTED;
        }
        weft_state_tell(state, &fact);
    }
}

static int64_t number_of(const struct binding *binding, const struct weft_event *event)
{
    return weft_event_integer(event, binding->fields[INTERRUPT_NUMBER], -1);
}

void weft_on_handler_entry(struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    const char *name = NULL;
    size_t length = 0;
    if (!weft_event_read_text(event, binding->fields[INTERRUPT_NAME], &name, &length)) {
        length = 0;
    }
    if (LIKELY(cpu)) {
        (void)enter(state, cpu, FRAME_HANDLER,
                    name_interrupt(state, WEFT_MODE_IRQ, number_of(binding, event), name, length));
    }
}

void weft_on_handler_exit(struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event)
{
    leave(state, event, FRAME_HANDLER, NULL, number_of(binding, event));
}

void weft_on_vector_entry(struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    if (LIKELY(cpu && binding->submode)) {
        (void)enter(state, cpu, FRAME_VECTOR, binding->submode);
    }
}

void weft_on_vector_exit(struct weft_state *state, const struct binding *binding,
                         const struct weft_event *event)
{
    leave(state, event, FRAME_VECTOR, binding->submode, -1);
}

/* A topic must not make a CPU, as the threads would then have other indexes than without it. */
static struct cpu *cpu_for_topic(const struct weft_state *state, const struct weft_event *event)
{
    return weft_state_known_cpu(state, weft_state_cpu_number(state, event));
}

void weft_on_softirq_raise(struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    struct cpu *cpu = cpu_for_topic(state, event);
    const int64_t vector = number_of(binding, event);
    if (cpu && vector >= 0 && vector < SOFTIRQ_COUNT &&
        cpu->raised_ns[vector] == WEFT_TIME_UNKNOWN) {
        cpu->raised_ns[vector] = state->now_ns;
    }
}

void weft_on_softirq_entry(struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    const int64_t vector = number_of(binding, event);
    if (UNLIKELY(!cpu)) {
        return;
    }
    const struct frame *frame = enter(state, cpu, FRAME_SOFTIRQ, softirq_submode(state, vector));
    if (vector >= 0 && vector < SOFTIRQ_COUNT && cpu->raised_ns[vector] != WEFT_TIME_UNKNOWN) {
        const struct weft_activity activity = {cpu->activity.cpu, cpu->thread, frame->submode};
        struct weft_fact raise =
            weft_fact_of(WEFT_FACT_RAISE, activity, cpu->raised_ns[vector], state->now_ns);
        raise.flags = frame->is_unselected ? WEFT_FACT_IS_UNSELECTED : 0;
        weft_state_tell(state, &raise);
        cpu->raised_ns[vector] = WEFT_TIME_UNKNOWN;
    }
}

void weft_on_softirq_exit(struct weft_state *state, const struct binding *binding,
                          const struct weft_event *event)
{
    leave(state, event, FRAME_SOFTIRQ, softirq_submode(state, number_of(binding, event)), -1);
}

/* An event without a CPU writes to a frame that nothing reads. */
static struct frame *top_frame(struct weft_state *state, const struct weft_event *event)
{
    struct cpu *cpu = cpu_for_topic(state, event);
    return LIKELY(cpu) ? &cpu->frames[cpu->depth] : &state->frame_of_no_cpu;
}

void weft_on_timer_entry(struct weft_state *state, const struct binding *binding,
                         const struct weft_event *event)
{
    (void)binding;
    top_frame(state, event)->in_timer = true;
}

void weft_on_timer_exit(struct weft_state *state, const struct binding *binding,
                        const struct weft_event *event)
{
    (void)binding;
    top_frame(state, event)->in_timer = false;
}

void weft_on_reception_entry(struct weft_state *state, const struct binding *binding,
                             const struct weft_event *event)
{
    (void)binding;
    struct frame *frame = top_frame(state, event);
    /* Where it has no exit, only the end of a context bounds it: user mode could last for ever. */
    const struct cpu *cpu = cpu_for_topic(state, event);
    const enum weft_mode mode = cpu ? cpu->activity.submode->mode : WEFT_MODE_UNKNOWN;
    frame->in_reception = state->recording.has_reception_exits || frame->kind != FRAME_THREAD ||
                          (mode != WEFT_MODE_USER && mode != WEFT_MODE_UNKNOWN);
    frame->received_ns = WEFT_TIME_UNKNOWN;
}

void weft_on_reception_exit(struct weft_state *state, const struct binding *binding,
                            const struct weft_event *event)
{
    (void)binding;
    top_frame(state, event)->in_reception = false;
}

void weft_on_packet_received(struct weft_state *state, const struct binding *binding,
                             const struct weft_event *event)
{
    (void)binding;
    top_frame(state, event)->received_ns = event->time_ns;
}

void weft_on_packet_sent(struct weft_state *state, const struct binding *binding,
                         const struct weft_event *event)
{
    (void)binding;
    if (state->kinds & WEFT_FACT_PACKET) {
        const struct weft_cause cause =
            weft_state_cause(state, weft_state_cpu_number(state, event));
        struct weft_fact packet =
            weft_fact_of(WEFT_FACT_PACKET, weft_state_cpu_activity(state, cause.cpu), state->now_ns,
                         state->now_ns);
        packet.cause = &cause;
        weft_state_tell(state, &packet);
    }
}

void weft_state_note_completion(struct weft_state *state, const struct binding *binding,
                                const struct weft_event *event)
{
    struct frame *frame = top_frame(state, event);
    frame->completed_ns = event->time_ns;
    frame->device = (uint64_t)weft_event_integer(event, binding->fields[REQUEST_DEVICE], 0);
    frame->sector = (uint64_t)weft_event_integer(event, binding->fields[REQUEST_SECTOR], 0);
}

static enum weft_cause_kind cause_in(const struct cpu *cpu, const struct frame *frame)
{
    if (frame->in_timer) {
        return WEFT_CAUSE_TIMER;
    }
    if (frame->in_reception) {
        return WEFT_CAUSE_NETWORK;
    }
    if (frame->kind == FRAME_THREAD) {
        if (!cpu->thread) {
            return WEFT_CAUSE_UNKNOWN;
        }
        return cpu->thread->is_idle ? WEFT_CAUSE_INTERRUPT : WEFT_CAUSE_THREAD;
    }
    const int64_t vector = frame->kind == FRAME_SOFTIRQ ? frame->submode->number : -1;
    if (vector == SOFTIRQ_TIMER || vector == SOFTIRQ_HRTIMER) {
        return WEFT_CAUSE_TIMER;
    }
    if (vector == SOFTIRQ_BLOCK || frame->completed_ns != WEFT_TIME_UNKNOWN) {
        return WEFT_CAUSE_DISK;
    }
    return vector == SOFTIRQ_NET_RX ? WEFT_CAUSE_NETWORK : WEFT_CAUSE_INTERRUPT;
}

struct weft_cause weft_state_cause(const struct weft_state *state, int32_t cpu_number)
{
    struct weft_cause cause = {
        .cpu = cpu_number,
        .time_ns = state->now_ns,
        .source_ns = WEFT_TIME_UNKNOWN,
    };
    const struct cpu *cpu = weft_state_known_cpu(state, cpu_number);
    if (!cpu) {
        return cause;
    }
    const struct frame *frame = &cpu->frames[cpu->depth];
    cause.kind = cause_in(cpu, frame);
    cause.thread = cpu->thread;
    cause.interrupt = frame->submode;
    if (cause.kind == WEFT_CAUSE_NETWORK) {
        cause.source_ns = frame->received_ns;
    } else if (cause.kind == WEFT_CAUSE_DISK) {
        cause.source_ns = frame->completed_ns;
        cause.device = frame->device;
        cause.sector = frame->sector;
    }
    return cause;
}
