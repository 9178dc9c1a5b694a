/* The pass over a host's events, and the tracks of its threads and CPUs. */
#include "export/perfetto/host.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/limits.h"
#include "filter/filter.h"
#include "trace/merge.h"

enum {
    DRAIN_BYTES = 1 << 18
};

struct exported_thread *weft_export_thread(struct host_export *exporter,
                                           const struct weft_thread *thread)
{
    while (exporter->threads.count <= thread->index) {
        if (!VECTOR_PUSH(&exporter->threads, (struct exported_thread){0})) {
            exporter->sequence.out->failed = true;
            return NULL;
        }
    }
    return &exporter->threads.items[thread->index];
}

struct exported_cpu *weft_export_cpu(struct host_export *exporter, int32_t number)
{
    if (number < 0 || number >= LIMIT_CPUS) {
        return NULL;
    }
    while (exporter->cpus.count <= (size_t)number) {
        if (!VECTOR_PUSH(&exporter->cpus, (struct exported_cpu){0})) {
            exporter->sequence.out->failed = true;
            return NULL;
        }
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
    return thread ? narrow_id(weft_intervals_final_thread(exporter->intervals, thread)->tid) : 0;
}

uint64_t weft_export_thread_track(struct host_export *exporter, const struct weft_thread *thread,
                                  int64_t time_ns)
{
    struct exported_thread *exported = weft_export_thread(exporter, thread);
    if (!exported || exported->track != 0) {
        return exported ? exported->track : 0;
    }
    const struct weft_thread *final = weft_intervals_final_thread(exporter->intervals, thread);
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
    const struct filter_state state = weft_filter_state_of(activity);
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
    weft_state_advance(exporter->state, event->time_ns);
    const struct weft_activity activity = weft_state_activity(exporter->state, event);
    exporter->is_event_kept = is_kept(exporter, event, &activity);
    exporter->call.activity.submode = NULL;
    const struct exported_class *exported =
        &exporter->classes[event->class_index - exporter->class_range.first];
    exporter->is_irq_unhandled = weft_event_integer(event, exported->irq_result, 1) == 0;
    weft_state_apply(exporter->state, event);
    if (exported->form == FORM_SWITCH) {
        weft_schedule_note_switch(exporter, event, exported);
    }
    const enum weft_status status = weft_events_write(exporter, event, &activity, error);
    exporter->is_event_kept = false;
    return status;
}

static enum weft_status take_events(struct host_export *exporter, struct merge *merge,
                                    struct weft_output *output, struct weft_error **error)
{
    struct event_run run = {0};
    enum weft_status status = WEFT_OK;
    while ((status = weft_merge_next(merge, &run, error)) == WEFT_OK) {
        for (size_t i = 0; i < run.count; i++) {
            TRY(take_event(exporter, run.events[i], error));
            TRY(weft_export_drain(exporter->sequence.out, DRAIN_BYTES, output, error));
        }
        TRY(weft_state_check(exporter->state, error));
    }
    return status == WEFT_END ? WEFT_OK : status;
}

static enum weft_status read_events(struct host_export *exporter, struct weft_output *output,
                                    struct weft_error **error)
{
    const struct weft_traces *traces = exporter->traces;
    bool *wanted = calloc(traces->class_count + 1, sizeof *wanted);
    struct pool *pool = weft_pool_create(traces->options.threads);
    struct merge *merge = NULL;
    enum weft_status status = wanted && pool ? WEFT_OK : weft_fail_memory(error);
    if (status == WEFT_OK) {
        for (size_t i = 0; i < exporter->class_range.count; i++) {
            const size_t index = exporter->class_range.first + i;
            wanted[index] = weft_filter_verdict(exporter->filter, index) != FILTER_NEVER;
        }
        const bool has_state = weft_state_want_classes(exporter->state, wanted);
        const struct merge_request request = {.host = exporter->sequence.host,
                                              .window = has_state ? NULL : &exporter->window,
                                              .wanted_classes = wanted,
                                              .pool = traces->options.threads > 1 ? pool : NULL};
        status = weft_merge_open(traces, &request, &merge, error);
    }
    if (status == WEFT_OK) {
        status = take_events(exporter, merge, output, error);
    }
    weft_merge_close(merge);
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

static enum weft_status write_host(struct host_export *exporter, struct weft_output *output,
                                   struct weft_error **error)
{
    const struct weft_traces *traces = exporter->traces;
    const struct weft_host *host = exporter->sequence.host;
    weft_sequence_start(&exporter->sequence);
    TRY(weft_state_create(traces, host, TOPIC_CAUSES, &exporter->state, error));
    TRY(weft_events_start(exporter, error));
    TRY(weft_schedule_start(exporter, error));
    TRY(read_events(exporter, output, error));
    TRY(weft_state_finish(exporter->state, error));
    weft_intervals_finish(exporter->intervals);
    weft_events_finish(exporter);
    weft_schedule_finish(exporter);
    for (size_t i = 0; i < traces->traces.count; i++) {
        if (traces->traces.items[i]->host == host) {
            write_losses(exporter, traces->traces.items[i]);
        }
    }
    return weft_export_drain(exporter->sequence.out, DRAIN_BYTES, output, error);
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
    weft_intervals_destroy(exporter->intervals);
    weft_state_destroy(exporter->state);
}

enum weft_status weft_export_host(const struct weft_traces *traces,
                                  const struct weft_selection *selection, struct buffer *out,
                                  struct weft_output *output, struct weft_error **error)
{
    struct host_export exporter = {
        .traces = traces,
        .filter = selection->filter,
        .window = selection->window ? *selection->window : ALL_TIME,
        .sequence = {.out = out, .host = selection->host},
        .class_range = weft_host_classes(traces, selection->host),
    };
    const enum weft_status status = write_host(&exporter, output, error);
    release(&exporter);
    return status;
}
