/* The pass over a host's events, and the tracks of its threads and CPUs. */
#include "export/perfetto/host.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/limits.h"
#include "filter/filter.h"
#include "kernel/machine.h"

enum {
    DRAIN_BYTES = 1 << 18
};

struct exported_thread *weft_export_thread(struct host_export *exporter,
                                           const struct weft_thread *thread)
{
    if (!VECTOR_REACH(&exporter->threads, thread->index,
                      (struct exported_thread){.entry_ns = WEFT_TIME_UNKNOWN})) {
        exporter->sequence.out->failed = true;
        return NULL;
    }
    return &exporter->threads.items[thread->index];
}

struct exported_cpu *weft_export_cpu(struct host_export *exporter, int32_t number)
{
    if (number < 0 || number >= LIMIT_CPUS) {
        return NULL;
    }
    if (!VECTOR_REACH(&exporter->cpus, (size_t)number,
                      (struct exported_cpu){.priority = NORMAL_PRIORITY})) {
        exporter->sequence.out->failed = true;
        return NULL;
    }
    return &exporter->cpus.items[number];
}

/* An RTOS may use an address, and Perfetto's ids are signed. */
static uint32_t narrow_id(int64_t id)
{
    return (uint32_t)id & INT32_MAX;
}

uint32_t weft_export_tid(const struct host_export *exporter, const struct weft_thread *thread)
{
    return thread ? narrow_id(weft_state_final_thread(exporter->state, thread)->tid) : 0;
}

uint64_t weft_export_thread_track(struct host_export *exporter, const struct weft_thread *thread,
                                  int64_t time_ns)
{
    struct exported_thread *exported = weft_export_thread(exporter, thread);
    if (!exported || exported->track != 0) {
        return exported ? exported->track : 0;
    }
    const struct weft_thread *final = weft_state_final_thread(exporter->state, thread);
    const uint32_t pid = narrow_id(final->pid > 0 ? final->pid : final->tid);
    if (!weft_map_get(&exporter->processes, pid)) {
        exporter->sequence.out->failed |= !weft_map_put(&exporter->processes, pid, exporter);
        (void)weft_sequence_add_process(&exporter->sequence, time_ns, pid,
                                        weft_thread_process_name(final));
    }
    exported->track = weft_sequence_add_thread(&exporter->sequence, time_ns, pid,
                                               narrow_id(final->tid), final->name);
    return exported->track;
}

uint64_t weft_export_cpu_track(struct host_export *exporter, int32_t number)
{
    const uint64_t host_track = weft_perfetto_host_track(exporter->sequence.host);
    struct exported_cpu *cpu = weft_export_cpu(exporter, number);
    if (cpu && cpu->track == 0) {
        char name[32];
        (void)snprintf(name, sizeof name, "CPU %" PRId32, number);
        cpu->track = weft_sequence_add_track(&exporter->sequence, host_track, name);
    }
    return cpu ? cpu->track : host_track;
}

enum weft_status weft_export_drain(struct buffer *out, size_t least_bytes,
                                   struct weft_output *output, struct weft_error **error)
{
    if (out->failed) {
        return weft_fail_memory(error);
    }
    if (out->length >= least_bytes) {
        TRY(weft_output_write(output, out->bytes, out->length, error));
        out->length = 0;
    }
    return WEFT_OK;
}

static bool is_kept(const struct host_export *exporter, const struct weft_event *event,
                    const struct weft_activity *activity)
{
    if (!exporter->filter) {
        return true;
    }
    const struct filter_state state =
        weft_filter_state_at(exporter->state, activity, event->time_ns);
    return weft_filter_test(exporter->filter, event, &state);
}

static enum weft_status take_event(struct host_export *exporter, const struct weft_event *event,
                                   struct weft_error **error)
{
    if (UNLIKELY(event->time_ns < 0 && event->time_ns >= exporter->window.begin_ns)) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, weft_class_of(event)->trace->path, "%s",
                            event->time_ns == WEFT_TIME_UNKNOWN
                                ? "its events have no times, which Perfetto needs"
                                : "Perfetto cannot show a time before the clock's origin; move the "
                                  "clock with --clock-offset");
    }
    const struct exported_class *exported =
        &exporter->classes[event->class_index - exporter->class_range.first];
    const bool is_late = event->time_ns >= exporter->window.end_ns;
    const bool is_inside = !is_late && event->time_ns >= exporter->window.begin_ns;
    const bool is_written = is_inside || (!is_late && exported->form == FORM_SYSCALL_ENTRY);
    weft_state_advance_inline(exporter->state, event->time_ns);
    if (!is_written && exported->form != FORM_SWITCH && !(is_late && exporter->filter)) {
        weft_state_apply_inline(exporter->state, event);
        return WEFT_OK;
    }
    const struct weft_activity activity = weft_state_activity(exporter->state, event);
    exporter->is_event_kept = is_kept(exporter, event, &activity);
    exporter->call.activity.submode = NULL;
    exporter->is_irq_unhandled =
        is_inside && weft_event_integer(event, exported->irq_result, 1) == 0;
    weft_state_apply_inline(exporter->state, event);
    if (exported->form == FORM_SWITCH) {
        weft_schedule_note_switch(exporter, event, exported);
    }
    const enum weft_status status =
        is_written ? weft_events_write(exporter, event, &activity, error) : WEFT_OK;
    exporter->is_event_kept = exporter->is_irq_unhandled = false;
    return status;
}

static enum weft_status take_events(void *context, const struct merge *merge, struct event_run run,
                                    struct weft_error **error)
{
    (void)merge;
    struct host_export *exporter = context;
    for (size_t i = 0; i < run.count; i++) {
        TRY(take_event(exporter, run.events[i], error));
        TRY(weft_export_drain(exporter->sequence.out, DRAIN_BYTES, exporter->output, error));
    }
    return WEFT_OK;
}

static int compare_times(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

/* The arguments of a call and the priority of a run are only in the event that began it. */
static enum weft_status find_moments(struct host_export *exporter, struct pool *pool,
                                     struct weft_error **error)
{
    const struct weft_state *state = exporter->state;
    const int64_t begin_ns = exporter->window.begin_ns;
    const struct replay approach = {{begin_ns, begin_ns}, .reading.pool = pool};
    TRY(weft_host_history_replay(&exporter->history, &approach, error));
    bool fits = true;
    for (size_t i = 0; fits && i < weft_state_thread_count(state); i++) {
        const struct weft_thread *thread = weft_state_thread_at(state, i);
        if (thread->call_begin_ns != WEFT_TIME_UNKNOWN) {
            struct exported_thread *exported = weft_export_thread(exporter, thread);
            fits = exported &&
                   VECTOR_PUSH(&exporter->moments_ns, exported->entry_ns = thread->call_begin_ns);
        }
    }
    for (size_t i = 0; fits && i < weft_state_cpu_count(state); i++) {
        const struct cpu *cpu = weft_state_known_cpu(state, weft_state_cpu_at(state, i));
        fits = !cpu->thread || cpu->thread->is_idle ||
               VECTOR_PUSH(&exporter->moments_ns, cpu->run_begin_ns);
    }
    VECTOR_SORT(&exporter->moments_ns, compare_times);
    return fits ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status replay_window(struct host_export *exporter, struct merge_request reading,
                                      struct weft_error **error)
{
    TRY(weft_host_history_open(&exporter->history, exporter->state, error));
    TRY(weft_host_history_gain_hindsight(&exporter->history, reading.pool, error));
    TRY(find_moments(exporter, reading.pool, error));
    TRY(weft_events_start(exporter, error));
    TRY(weft_schedule_subscribe(exporter, error));
    struct replay replay = {exporter->window, .tells_all = true, .reading = reading, take_events,
                            exporter};
    const struct recording *recording = weft_state_recording(exporter->state);
    if (recording->is_partial) {
        replay.window.begin_ns = INT64_MIN; /* its runs do not begin with switches */
    } else {
        replay.moments_ns = exporter->moments_ns.items;
        replay.moment_count = exporter->moments_ns.count;
    }
    /* A switch at the very end says how its thread left, and a filter may keep what is open there
     * by the event that ends it. */
    if (replay.window.end_ns <= recording->span.end_ns && replay.window.end_ns < INT64_MAX) {
        replay.window.end_ns = exporter->filter ? INT64_MAX : replay.window.end_ns + 1;
    }
    TRY(weft_host_history_replay(&exporter->history, &replay, error));
    return weft_host_history_conclude(&exporter->history, error);
}

static enum weft_status read_events(struct host_export *exporter, struct weft_error **error)
{
    const struct weft_traces *traces = exporter->traces;
    bool *wanted = calloc(traces->class_count + 1, sizeof *wanted);
    for (size_t i = 0; wanted && i < exporter->class_range.count; i++) {
        const size_t index = exporter->class_range.first + i;
        wanted[index] = weft_filter_verdict(exporter->filter, index) != FILTER_NEVER;
    }
    struct pool *pool = weft_pool_create(traces->options.threads);
    const struct merge_request reading = {.wanted_classes = wanted,
                                          .pool = traces->options.threads > 1 ? pool : NULL};
    const enum weft_status status =
        wanted && pool ? replay_window(exporter, reading, error) : weft_fail_memory(error);
    weft_pool_destroy(pool);
    free(wanted);
    return status;
}

static void write_losses(struct host_export *exporter, const struct weft_trace *trace)
{
    static const char *const names[] = {
        [WEFT_LOSS_EVENTS] = "events lost",
        [WEFT_LOSS_PACKETS] = "packets lost",
        [WEFT_LOSS_DAMAGE] = "damaged bytes skipped",
    };
    struct buffer *count = &exporter->annotations;
    for (size_t i = 0; i < weft_trace_loss_count(trace); i++) {
        const struct weft_loss loss = weft_trace_loss(trace, i);
        const struct weft_window span =
            weft_export_clip(exporter, loss.begin_ns, MAXIMUM(loss.begin_ns, loss.end_ns));
        if (span.begin_ns < 0 || span.begin_ns > span.end_ns) {
            continue;
        }
        const uint64_t name =
            weft_sequence_intern(&exporter->sequence, INTERNED_ANNOTATION_NAMES, "count");
        count->length = 0;
        const size_t annotation = wire_open(count, TRACK_EVENT_ANNOTATIONS);
        wire_number(count, ANNOTATION_NAME_IID, name);
        wire_number(count, ANNOTATION_UINT, loss.count);
        wire_close(count, annotation);
        weft_sequence_write(&exporter->sequence,
                            (struct track_event){weft_export_cpu_track(exporter, loss.cpu),
                                                 span.begin_ns, INSTANT, names[loss.kind], count});
    }
}

static enum weft_status write_host(struct host_export *exporter, struct weft_error **error)
{
    const struct weft_traces *traces = exporter->traces;
    const struct weft_host *host = exporter->sequence.host;
    weft_sequence_start(&exporter->sequence);
    TRY(weft_state_create(traces, host, TOPIC_CAUSES | TOPIC_CONTEXTS, &exporter->state, error));
    TRY(read_events(exporter, error));
    weft_events_finish(exporter);
    weft_schedule_finish(exporter);
    for (size_t i = 0; i < traces->traces.count; i++) {
        if (traces->traces.items[i]->host == host) {
            write_losses(exporter, traces->traces.items[i]);
        }
    }
    return weft_export_drain(exporter->sequence.out, DRAIN_BYTES, exporter->output, error);
}

static void release(struct host_export *exporter)
{
    for (size_t i = 0; i < exporter->threads.count; i++) {
        weft_buffer_release(&exporter->threads.items[i].arguments);
    }
    for (size_t i = 0; i < exporter->cpus.count; i++) {
        weft_buffer_release(&exporter->cpus.items[i].bundle);
    }
    VECTOR_RELEASE(&exporter->threads);
    VECTOR_RELEASE(&exporter->cpus);
    free(exporter->classes);
    weft_map_release(&exporter->processes);
    weft_intern_release(&exporter->span_names);
    weft_intern_release(&exporter->span_tracks);
    weft_holes_release(&exporter->holes);
    weft_buffer_release(&exporter->annotations);
    weft_sequence_release(&exporter->sequence);
    VECTOR_RELEASE(&exporter->moments_ns);
    weft_host_history_close(&exporter->history);
    weft_state_destroy(exporter->state);
}

enum weft_status weft_export_host(const struct weft_traces *traces,
                                  const struct weft_selection *selection, struct buffer *out,
                                  struct weft_output *output, struct weft_error **error)
{
    struct host_export exporter = {
        .traces = traces,
        .output = output,
        .filter = selection->filter,
        .window = selection->window ? *selection->window : ALL_TIME,
        .sequence = {.out = out, .host = selection->host},
        .class_range = weft_host_classes(traces, selection->host),
    };
    const enum weft_status status = write_host(&exporter, error);
    release(&exporter);
    return status;
}
