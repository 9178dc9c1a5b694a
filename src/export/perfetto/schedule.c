/* Switches, wakes, forks and interrupts, as the ftrace events that Perfetto draws them from.
 *
 * They are made from the state rather than copied, so they are alike for every producer, and they
 * agree with each other at the edges of a window, a filter or a loss.
 */
#include "base/error.h"
#include "decode/field.h"
#include "export/perfetto/host.h"
#include "filter/filter.h"
#include "kernel/machine.h"

enum {
    BUNDLE_BYTES = 1 << 13,
    CLONES_THREAD = 0x10000,
    IN_HARD_IRQ = 0x08,
    IN_SOFTIRQ = 0x10,
};

/* As Linux reports them from 4.14 on. */
enum reported_state {
    REPORT_RUNNABLE = 0,
    REPORT_SLEEPING = 1,
    REPORT_UNINTERRUPTIBLE = 2,
    REPORT_DEAD = 16,
};

/* An ftrace event that is being written. */
struct record {
    int32_t number;
    struct exported_cpu *cpu;
    struct buffer *bundle;
    size_t event;
    size_t body;
};

static void flush_bundle(struct host_export *exporter, int32_t number, struct buffer *bundle)
{
    struct buffer *out = exporter->sequence.out;
    const size_t packet =
        weft_perfetto_open_packet(out, exporter->sequence.host, WEFT_TIME_UNKNOWN);
    const size_t events = wire_open(out, PACKET_FTRACE_EVENTS);
    wire_number(out, BUNDLE_CPU, (uint64_t)number);
    wire_append(out, bundle);
    wire_close(out, events);
    wire_close(out, packet);
    bundle->length = 0;
}

/* `context` is who and what was on the CPU. False if that CPU is not known. */
static bool open_record(struct host_export *exporter, struct weft_activity context, int64_t time_ns,
                        enum proto_field kind, struct record *record)
{
    struct exported_cpu *cpu = weft_export_cpu(exporter, context.cpu);
    if (!cpu) {
        return false;
    }
    struct buffer *bundle = &cpu->bundle;
    const size_t event = wire_open(bundle, BUNDLE_EVENT);
    wire_number(bundle, FTRACE_TIMESTAMP, (uint64_t)time_ns);
    wire_number(bundle, FTRACE_PID, weft_export_tid(exporter, context.thread));
    if (context.submode) {
        wire_number(bundle, FTRACE_COMMON_FLAGS,
                    context.submode->mode == WEFT_MODE_SOFTIRQ ? IN_SOFTIRQ : IN_HARD_IRQ);
    }
    *record = (struct record){context.cpu, cpu, bundle, event, wire_open(bundle, kind)};
    return true;
}

static void close_record(struct host_export *exporter, const struct record *record)
{
    wire_close(record->bundle, record->body);
    wire_close(record->bundle, record->event);
    if (record->bundle->length >= BUNDLE_BYTES || record->bundle->failed) {
        flush_bundle(exporter, record->number, record->bundle);
    }
}

static const char *name_of(const struct host_export *exporter, const struct weft_thread *thread)
{
    return thread ? weft_state_final_thread(exporter->state, thread)->name : "swapper";
}

static void put_occupant(const struct host_export *exporter, struct buffer *bundle,
                         unsigned first_field, struct occupant occupant)
{
    weft_perfetto_put_name(bundle, first_field, name_of(exporter, occupant.thread));
    wire_number(bundle, first_field + 1, weft_export_tid(exporter, occupant.thread));
    wire_number(bundle, first_field + 2,
                (uint64_t)(occupant.thread ? occupant.priority : NORMAL_PRIORITY));
}

static void write_switch(struct host_export *exporter, int32_t number, int64_t time_ns,
                         struct occupant next)
{
    const struct weft_activity context = {number, exporter->cpus.items[number].shown.thread, NULL};
    struct record record;
    if (open_record(exporter, context, time_ns, FTRACE_SCHED_SWITCH, &record)) {
        put_occupant(exporter, record.bundle, SCHED_SWITCH_PREV_COMM, record.cpu->shown);
        wire_number(record.bundle, SCHED_SWITCH_PREV_STATE, record.cpu->shown_state);
        put_occupant(exporter, record.bundle, SCHED_SWITCH_NEXT_COMM, next);
        record.cpu->shown = next;
        record.cpu->shown_state = REPORT_RUNNABLE;
        close_record(exporter, &record);
    }
}

/* A filter on events keeps a time if it keeps an event at its edge. */
static bool keeps_time(const struct host_export *exporter, const struct weft_activity *activity,
                       bool is_edge_kept)
{
    if (!exporter->filter || weft_filter_tests_events(exporter->filter)) {
        return !exporter->filter || is_edge_kept;
    }
    const struct filter_state state =
        weft_filter_state_at(exporter->state, activity, exporter->state->now_ns);
    return weft_filter_test_interval(exporter->filter, exporter->sequence.host, activity->cpu,
                                     &state);
}

static void write_unknown(struct host_export *exporter, int32_t cpu, struct weft_window span)
{
    const uint64_t track = weft_export_cpu_track(exporter, cpu);
    weft_sequence_write(&exporter->sequence,
                        (struct track_event){track, span.begin_ns, SLICE_BEGIN, "unknown", NULL});
    weft_sequence_write(&exporter->sequence,
                        (struct track_event){track, span.end_ns, SLICE_END, NULL, NULL});
}

/* The switch to a thread is written when its run has ended and proved sound. */
static void note_run(struct host_export *exporter, const struct weft_fact *run)
{
    const int32_t number = run->activity.cpu;
    const struct weft_thread *thread = run->activity.thread;
    const struct weft_window span = weft_export_clip(exporter, run->begin_ns, run->end_ns);
    struct exported_cpu *cpu = weft_export_cpu(exporter, number);
    if (!cpu || span.begin_ns >= span.end_ns ||
        !weft_state_recording(exporter->state)->has_switches) {
        return;
    }
    if (cpu->switch_ns != run->begin_ns && !weft_state_recording(exporter->state)->is_partial) {
        cpu->priority = NORMAL_PRIORITY;
        cpu->is_switch_kept = false;
    }
    if (!thread) {
        write_unknown(exporter, number, span);
    } else if (thread->is_idle || !keeps_time(exporter, &run->activity,
                                              cpu->is_switch_kept || exporter->is_event_kept)) {
        thread = NULL;
    } else {
        (void)weft_export_thread_track(exporter, thread, span.begin_ns);
    }
    if (thread || cpu->shown.thread) {
        write_switch(exporter, number, span.begin_ns, (struct occupant){thread, cpu->priority});
    }
    cpu->shown_until_ns = span.end_ns;
    cpu->is_state_due = thread && span.end_ns == run->end_ns;
}

static enum reported_state state_of(const struct weft_thread *thread)
{
    if (thread->status == WEFT_THREAD_DEAD) {
        return REPORT_DEAD;
    }
    if (thread->status == WEFT_THREAD_PREEMPTED || thread->status == WEFT_THREAD_RUNNING) {
        return REPORT_RUNNABLE;
    }
    return thread->is_uninterruptible ? REPORT_UNINTERRUPTIBLE : REPORT_SLEEPING;
}

void weft_schedule_note_switch(struct host_export *exporter, const struct weft_event *event,
                               const struct exported_class *exported)
{
    struct exported_cpu *cpu =
        weft_export_cpu(exporter, weft_state_activity(exporter->state, event).cpu);
    if (!cpu) {
        return;
    }
    if (cpu->is_state_due && cpu->shown.thread && cpu->shown_until_ns == event->time_ns) {
        cpu->shown_state = state_of(cpu->shown.thread);
    }
    cpu->is_state_due = false;
    cpu->switch_ns = event->time_ns;
    cpu->is_switch_kept = exporter->is_event_kept;
    cpu->priority = exported->priority ? (int16_t)weft_event_integer(event, exported->priority, 0) +
                                             exported->priority_offset
                                       : NORMAL_PRIORITY;
}

/* Perfetto ignores a wake before its thread has left the CPU, so it gets the one that counts. */
static void note_wait(struct host_export *exporter, const struct weft_fact *wait)
{
    const struct weft_thread *thread = wait->activity.thread;
    const struct weft_cause *waker = wait->cause;
    const struct weft_activity activity = {wait->next_cpu, thread, wait->activity.submode};
    const struct weft_window span = weft_export_clip(exporter, wait->begin_ns, wait->end_ns);
    if (wait->status != WEFT_THREAD_WOKEN || !waker ||
        wait->begin_ns < weft_state_recording(exporter->state)->span.begin_ns ||
        span.begin_ns != wait->begin_ns || span.begin_ns >= span.end_ns ||
        !keeps_time(exporter, &activity, exporter->is_event_kept)) {
        return;
    }
    (void)weft_export_thread_track(exporter, thread, wait->begin_ns);
    struct record record;
    if (open_record(exporter, (struct weft_activity){waker->cpu, waker->thread, waker->interrupt},
                    wait->begin_ns, FTRACE_SCHED_WAKING, &record)) {
        weft_perfetto_put_name(record.bundle, SCHED_WAKING_COMM, name_of(exporter, thread));
        wire_number(record.bundle, SCHED_WAKING_PID, weft_export_tid(exporter, thread));
        if (wait->next_cpu >= 0) {
            wire_number(record.bundle, SCHED_WAKING_TARGET_CPU, (uint64_t)wait->next_cpu);
        }
        close_record(exporter, &record);
    }
}

/* This also tells Perfetto that a tid has passed to another thread. */
static void note_fork(struct host_export *exporter, const struct weft_fact *fact)
{
    if (fact->begin_ns < exporter->window.begin_ns || fact->begin_ns >= exporter->window.end_ns) {
        return;
    }
    const struct weft_thread *child = fact->activity.thread;
    const struct weft_thread *parent = fact->peer;
    struct record record;
    if (parent && exporter->is_event_kept &&
        open_record(exporter, (struct weft_activity){parent->cpu, parent, NULL}, child->birth_ns,
                    FTRACE_TASK_NEWTASK, &record)) {
        wire_number(record.bundle, NEWTASK_PID, weft_export_tid(exporter, child));
        weft_perfetto_put_name(record.bundle, NEWTASK_COMM, name_of(exporter, child));
        wire_number(record.bundle, NEWTASK_CLONE_FLAGS,
                    child->pid > 0 && child->pid != child->tid ? CLONES_THREAD : 0);
        close_record(exporter, &record);
    }
    (void)weft_map_remove(&exporter->processes, weft_export_tid(exporter, child));
}

static void note_interrupt(struct host_export *exporter, const struct weft_fact *call)
{
    const struct weft_submode *interrupt = call->activity.submode;
    const struct weft_activity interrupted = {call->activity.cpu, call->activity.thread, NULL};
    const struct weft_window span = weft_export_clip(
        exporter, MAXIMUM(call->begin_ns, weft_state_recording(exporter->state)->span.begin_ns),
        call->end_ns);
    if (call->begin_ns == WEFT_TIME_UNKNOWN || call->end_ns == WEFT_TIME_UNKNOWN ||
        call->begin_ns >= exporter->window.end_ns || span.begin_ns > span.end_ns ||
        !keeps_time(exporter, &call->activity, exporter->is_event_kept)) {
        return;
    }
    const bool is_soft = interrupt->mode == WEFT_MODE_SOFTIRQ;
    const uint64_t number = (uint64_t)(int32_t)interrupt->number;
    struct record record;
    if (open_record(exporter, interrupted, span.begin_ns,
                    is_soft ? FTRACE_SOFTIRQ_ENTRY : FTRACE_IRQ_ENTRY, &record)) {
        wire_number(record.bundle, IRQ_NUMBER, number);
        weft_perfetto_put_name(record.bundle, IRQ_NAME, is_soft ? NULL : interrupt->name);
        close_record(exporter, &record);
    }
    if (open_record(exporter, interrupted, span.end_ns,
                    is_soft ? FTRACE_SOFTIRQ_EXIT : FTRACE_IRQ_EXIT, &record)) {
        wire_number(record.bundle, IRQ_NUMBER, number);
        if (!is_soft) {
            /* Perfetto shows all but 1 as unhandled, though 2 hands over to the handler's thread.
             */
            wire_number(record.bundle, IRQ_EXIT_RET, !exporter->is_irq_unhandled);
        }
        close_record(exporter, &record);
    }
}

static void take_fact(void *exporter, const struct weft_fact *fact)
{
    if (fact->kind == WEFT_FACT_RUN) {
        note_run(exporter, fact);
    } else if (fact->kind == WEFT_FACT_WAIT) {
        note_wait(exporter, fact);
    } else if (fact->kind == WEFT_FACT_INTERRUPT) {
        note_interrupt(exporter, fact);
    } else {
        note_fork(exporter, fact);
    }
}

enum weft_status weft_schedule_subscribe(struct host_export *exporter, struct weft_error **error)
{
    return weft_state_subscribe(
        exporter->state, WEFT_FACT_RUN | WEFT_FACT_WAIT | WEFT_FACT_INTERRUPT | WEFT_FACT_THREAD,
        take_fact, exporter, error);
}

void weft_schedule_finish(struct host_export *exporter)
{
    for (size_t number = 0; number < exporter->cpus.count; number++) {
        struct exported_cpu *cpu = &exporter->cpus.items[number];
        if (cpu->shown.thread) {
            write_switch(exporter, (int32_t)number, cpu->shown_until_ns, (struct occupant){0});
        }
        if (cpu->bundle.length > 0) {
            flush_bundle(exporter, (int32_t)number, &cpu->bundle);
        }
    }
}
