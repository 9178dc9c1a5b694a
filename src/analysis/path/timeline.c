#include "analysis/path/timeline.h"

#include <string.h>

#include "analysis/path/calls.h"
#include "base/error.h"
#include "history/history.h"
#include "history/intervals.h"
#include "trace/merge.h"

/* Each item starts with its span. */
static const void *first_ending_after(const void *items, size_t count, size_t item_size,
                                      int64_t time_ns)
{
    const struct weft_window *found = NULL;
    size_t low = 0;
    while (low < count) {
        const size_t middle = low + (count - low) / 2;
        const struct weft_window *span = (const void *)((const char *)items + middle * item_size);
        if (span->end_ns > time_ns) {
            found = span;
            count = middle;
        } else {
            low = middle + 1;
        }
    }
    return found;
}

static const struct weft_window *window_after(struct windows windows, int64_t time_ns)
{
    return first_ending_after(windows.items, windows.count, sizeof *windows.items, time_ns);
}

static bool overlaps(struct windows windows, int64_t begin_ns, int64_t end_ns)
{
    const struct weft_window *window = window_after(windows, begin_ns);
    return window && window->begin_ns < end_ns;
}

bool weft_windows_hold(struct windows windows, struct weft_window span)
{
    const struct weft_window *window = window_after(windows, span.begin_ns);
    return span.begin_ns == span.end_ns ||
           (span.begin_ns < span.end_ns && window && window->begin_ns <= span.begin_ns &&
            span.end_ns <= window->end_ns);
}

/* Both are NULL when memory runs out. */
static struct thread_line *line_of_thread(struct timeline *timeline, size_t index)
{
    while (timeline->threads.count <= index) {
        if (!VECTOR_PUSH(&timeline->threads, (struct thread_line){0})) {
            timeline->out_of_memory = true;
            return NULL;
        }
    }
    return &timeline->threads.items[index];
}

static struct cpu_line *line_of_cpu(struct timeline *timeline, size_t number)
{
    while (timeline->cpus.count <= number) {
        if (!VECTOR_PUSH(&timeline->cpus, (struct cpu_line){0})) {
            timeline->out_of_memory = true;
            return NULL;
        }
    }
    return &timeline->cpus.items[number];
}

static void add_stretch(struct timeline *timeline, const struct weft_thread *thread,
                        struct stretch stretch)
{
    struct thread_line *line = line_of_thread(timeline, thread->index);
    if (!line) {
        return;
    }
    /* Two CPUs may claim a thread at once. */
    if (line->stretches.count > 0) {
        const int64_t told_ns = line->stretches.items[line->stretches.count - 1].span.end_ns;
        stretch.span.begin_ns = MAXIMUM(stretch.span.begin_ns, told_ns);
    }
    if (stretch.span.begin_ns < stretch.span.end_ns) {
        timeline->out_of_memory |= !VECTOR_PUSH(&line->stretches, stretch);
        if (stretch.status == WEFT_THREAD_BLOCKED) {
            line->last_block = line->stretches.count;
        }
    }
}

static void note_run(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                     int64_t end_ns, bool is_trusted)
{
    struct timeline *timeline = context;
    const struct weft_window span = {begin_ns, end_ns};
    const bool is_inside = overlaps(timeline->windows, begin_ns, end_ns);
    /* A later run that cannot be trusted casts doubt on the wakes in it. */
    if (begin_ns >= end_ns || end_ns <= timeline->windows.items[0].begin_ns ||
        (!is_inside && is_trusted)) {
        return;
    }
    struct cpu_line *line = line_of_cpu(timeline, (size_t)cpu);
    timeline->out_of_memory |=
        !line || !VECTOR_PUSH(&line->tenures, (struct tenure){span, is_trusted ? thread : NULL});
    if (is_trusted && thread && !thread->is_idle) {
        add_stretch(timeline, thread,
                    (struct stretch){.span = span, .cpu = -1, .status = WEFT_THREAD_RUNNING});
    }
}

static int32_t awaited_cpu(const struct wait *wait)
{
    if (wait->status == WEFT_THREAD_PREEMPTED && wait->left_cpu >= 0) {
        return wait->left_cpu;
    }
    return wait->next_cpu >= 0 ? wait->next_cpu : wait->thread->target_cpu;
}

static void note_wait(void *context, const struct wait *wait)
{
    struct timeline *timeline = context;
    if (!overlaps(timeline->windows, wait->begin_ns, wait->end_ns)) {
        if (wait->status == WEFT_THREAD_BLOCKED && wait->thread->index < timeline->threads.count) {
            timeline->threads.items[wait->thread->index].last_block = 0;
        }
        return;
    }
    const int32_t cpu = awaited_cpu(wait);
    struct stretch stretch = {
        .span = {wait->begin_ns, wait->end_ns},
        .submode = wait->submode,
        .cpu = (int16_t)(cpu >= 0 && cpu <= INT16_MAX ? cpu : -1),
        .status = (uint8_t)wait->status,
        .is_uninterruptible = wait->is_uninterruptible,
    };
    if (wait->waker && wait->status != WEFT_THREAD_WOKEN) {
        if (timeline->wakes.count == UINT32_MAX || !VECTOR_PUSH(&timeline->wakes, *wait->waker)) {
            timeline->out_of_memory = true;
            return;
        }
        stretch.wake = (uint32_t)timeline->wakes.count;
    }
    add_stretch(timeline, wait->thread, stretch);
}

static void note_call(void *context, const struct weft_fact *call)
{
    struct timeline *timeline = context;
    if (!weft_call_timed_out(timeline->recording, call)) {
        return;
    }
    struct thread_line *line = line_of_thread(timeline, call->activity.thread->index);
    if (line && line->last_block > 0) {
        struct stretch *block = &line->stretches.items[line->last_block - 1];
        block->has_timed_out |= block->span.begin_ns >= call->begin_ns;
    }
}

static void note_device(void *context, const struct weft_fact *fact)
{
    struct timeline *timeline = context;
    if (fact->kind == WEFT_FACT_DISK) {
        timeline->out_of_memory |=
            weft_disk_lines_note_request(&timeline->disks, fact, NULL) != WEFT_OK;
    } else if (fact->end_ns >= timeline->windows.items[0].begin_ns &&
               fact->cause->kind != WEFT_CAUSE_UNKNOWN) {
        struct cpu_line *line = line_of_cpu(timeline, (size_t)fact->cause->cpu);
        timeline->out_of_memory |= !line || !VECTOR_PUSH(&line->sends, *fact->cause);
    }
}

bool weft_class_is_packet_send(const struct weft_class *event_class)
{
    return strcmp(event_class->name, "net_dev_queue") == 0 ||
           strcmp(event_class->name, "net:net_dev_queue") == 0;
}

enum weft_status weft_timeline_read(struct timeline *timeline, const struct weft_traces *traces,
                                    const struct weft_host *host, struct windows windows,
                                    struct weft_error **error)
{
    *timeline = (struct timeline){.host = host, .windows = windows};
    const struct state_observer observer = {timeline, .run = note_run, .wait = note_wait,
                                            .syscall_exit = note_call};
    TRY(weft_state_create(traces, host, TOPIC_CAUSES, &timeline->state, error));
    timeline->recording = weft_state_recording(timeline->state);
    timeline->disks = (struct disk_lines){.begin_ns = windows.items[0].begin_ns};
    TRY(weft_state_observe(timeline->state, &observer, error));
    if (timeline->recording->has_switches) {
        struct history history = {0};
        TRY(weft_state_subscribe(timeline->state, WEFT_FACT_DISK | WEFT_FACT_PACKET, note_device,
                                 timeline, error));
        enum weft_status status = weft_host_history_open(&history, timeline->state, error);
        if (status == WEFT_OK) {
            status = weft_host_history_replay(&history,
                                              &(struct replay){ALL_TIME, .tells_all = true}, error);
        }
        weft_host_history_close(&history);
        TRY(status);
    }
    (void)line_of_thread(timeline, weft_state_thread_count(timeline->state));
    return timeline->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

void weft_timeline_release(struct timeline *timeline)
{
    for (size_t i = 0; i < timeline->threads.count; i++) {
        VECTOR_RELEASE(&timeline->threads.items[i].stretches);
    }
    for (size_t i = 0; i < timeline->cpus.count; i++) {
        VECTOR_RELEASE(&timeline->cpus.items[i].tenures);
        VECTOR_RELEASE(&timeline->cpus.items[i].sends);
    }
    VECTOR_RELEASE(&timeline->threads);
    VECTOR_RELEASE(&timeline->cpus);
    VECTOR_RELEASE(&timeline->wakes);
    VECTOR_RELEASE(&timeline->holders);
    weft_disk_lines_release(&timeline->disks);
    weft_state_destroy(timeline->state);
}

const struct stretch *weft_timeline_stretch(const struct timeline *timeline,
                                            const struct weft_thread *thread, int64_t time_ns)
{
    const struct thread_line *line = &timeline->threads.items[thread->index];
    return first_ending_after(line->stretches.items, line->stretches.count, sizeof(struct stretch),
                              time_ns);
}

static const struct cpu_line *known_cpu(const struct timeline *timeline, int32_t cpu)
{
    static const struct cpu_line empty;
    return cpu >= 0 && (size_t)cpu < timeline->cpus.count ? &timeline->cpus.items[cpu] : &empty;
}

const struct tenure *weft_timeline_tenure(const struct timeline *timeline, int32_t cpu,
                                          int64_t time_ns)
{
    const struct cpu_line *line = known_cpu(timeline, cpu);
    return first_ending_after(line->tenures.items, line->tenures.count, sizeof(struct tenure),
                              time_ns);
}

static int compare_send(const void *time_ns, const void *send)
{
    return COMPARE(*(const int64_t *)time_ns, ((const struct weft_cause *)send)->time_ns);
}

const struct weft_cause *weft_timeline_send(const struct timeline *timeline, int32_t cpu,
                                            int64_t time_ns)
{
    const struct cpu_line *line = known_cpu(timeline, cpu);
    return line->sends.count > 0 ? bsearch(&time_ns, line->sends.items, line->sends.count,
                                           sizeof(struct weft_cause), compare_send)
                                 : NULL;
}

struct weft_window weft_timeline_life(const struct timeline *timeline,
                                      const struct weft_thread *thread)
{
    const struct weft_window span = timeline->recording->span;
    return (struct weft_window){
        MAXIMUM(thread->birth_ns, span.begin_ns),
        thread->status == WEFT_THREAD_DEAD ? thread->since_ns : span.end_ns,
    };
}
