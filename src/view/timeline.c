#include "view/timeline.h"

#include <stdlib.h>
#include <string.h>

#include <weft/cursor.h>

#include "base/error.h"
#include "base/options.h"
#include "base/pool.h"
#include "symbol/stacks.h"
#include "trace/set.h"

static enum weft_status choose_window(struct weft_timeline *timeline,
                                      const struct weft_window *asked, struct weft_error **error)
{
    struct weft_window span;
    TRY(weft_traces_event_span(timeline->traces, &span, error));
    if (span.begin_ns == WEFT_TIME_UNKNOWN) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         "no event has a time, so there is no timeline to show");
    }
    if (asked) {
        span.begin_ns = MAXIMUM(span.begin_ns, asked->begin_ns);
        span.end_ns = MINIMUM(span.end_ns, asked->end_ns);
    }
    if (span.begin_ns >= span.end_ns) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED, "the window lies outside the traces");
    }
    if ((uint64_t)span.end_ns - (uint64_t)span.begin_ns > (uint64_t)LONGEST_TIMELINE_NS) {
        return weft_fail(error, WEFT_ERROR_LIMIT,
                         "the events span more than the 104 days that a timeline can show; "
                         "choose a shorter window");
    }
    timeline->window = span;
    return WEFT_OK;
}

/* perf gives no time to its records of what was there before it began. */
static enum weft_status count_undated(struct weft_timeline *timeline,
                                      struct weft_selection selection, struct weft_error **error)
{
    const struct weft_window before = {selection.window ? selection.window->begin_ns : INT64_MIN,
                                       timeline->window.begin_ns};
    if (before.begin_ns >= before.end_ns) {
        return WEFT_OK;
    }
    selection.size = sizeof selection;
    selection.window = &before;
    const size_t class_count = weft_traces_class_count(timeline->traces);
    uint64_t *counts = calloc(class_count + 1, sizeof *counts);
    TRY(counts ? WEFT_OK : weft_fail_memory(error));
    const enum weft_status status = weft_count(timeline->traces, &selection, counts, error);
    for (size_t i = 0; i < class_count; i++) {
        timeline->undated_count += counts[i];
    }
    free(counts);
    return status;
}

static enum weft_status find_span(const struct weft_timeline *timeline, struct shown_host *host,
                                  struct weft_error **error)
{
    host->span = (struct weft_window){weft_timeline_whole(timeline).end_ns, 0};
    for (size_t i = 0; i < weft_traces_trace_count(timeline->traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(timeline->traces, i);
        struct weft_window span = {WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
        if (weft_trace_host(trace) == host->host) {
            TRY(weft_trace_event_span(trace, &span, error));
        }
        if (span.begin_ns != WEFT_TIME_UNKNOWN) {
            host->span.begin_ns =
                MINIMUM(host->span.begin_ns, weft_timeline_offset(timeline, span.begin_ns));
            host->span.end_ns =
                MAXIMUM(host->span.end_ns, weft_timeline_offset(timeline, span.end_ns));
        }
    }
    return WEFT_OK;
}

static enum weft_status choose_hosts(struct weft_timeline *timeline, const struct weft_host *only,
                                     struct weft_error **error)
{
    const size_t count = only ? 1 : weft_traces_host_count(timeline->traces);
    timeline->hosts = calloc(count, sizeof *timeline->hosts);
    if (!timeline->hosts) {
        return weft_fail_memory(error);
    }
    timeline->host_count = count;
    for (size_t i = 0; i < count; i++) {
        timeline->hosts[i].host = only ? only : weft_traces_host(timeline->traces, i);
        TRY(find_span(timeline, &timeline->hosts[i], error));
    }
    return WEFT_OK;
}

/* Threads that no host would keep busy help with reading. */
static enum weft_status read_host(void *context, size_t index, uint32_t worker,
                                  struct weft_error **error)
{
    (void)worker;
    const struct weft_timeline *timeline = context;
    const size_t threads = timeline->traces->options.threads / timeline->host_count;
    return weft_timeline_read_host(timeline, &timeline->hosts[index], (uint32_t)MAXIMUM(threads, 1),
                                   error);
}

static bool number_lane(struct weft_timeline *timeline, struct view_lane *lane)
{
    if (lane->track.packed.failed) {
        return false;
    }
    if (lane->track.end.index == 0) {
        return true;
    }
    lane->number = timeline->tracks.count + 1;
    return VECTOR_PUSH(&timeline->tracks, &lane->track);
}

static enum weft_status number_lanes(struct weft_timeline *timeline, struct shown_host *host,
                                     struct weft_error **error)
{
    bool is_whole = true;
    for (size_t i = 0; i < host->cpus.count; i++) {
        is_whole &= number_lane(timeline, &host->cpus.items[i]->runs);
        is_whole &= number_lane(timeline, &host->cpus.items[i]->modes);
    }
    for (size_t i = 0; i < host->events.count; i++) {
        is_whole &= number_lane(timeline, &host->events.items[i]->lane);
    }
    for (size_t i = 0; i < host->threads.count; i++) {
        is_whole &= number_lane(timeline, &host->threads.items[i].lane);
    }
    for (size_t i = 0; i < host->spans.count; i++) {
        for (size_t j = 0; j < host->spans.items[i]->lane_count; j++) {
            is_whole &= number_lane(timeline, host->spans.items[i]->lanes[j]);
        }
    }
    return is_whole ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status read_all(struct weft_timeline *timeline, struct weft_error **error)
{
    TRY(weft_parallel_for(timeline->traces->options.threads, timeline->host_count, read_host,
                          timeline, error));
    TRY(weft_timeline_read_spans(timeline, error));
    for (size_t i = 0; i < timeline->host_count; i++) {
        TRY(number_lanes(timeline, &timeline->hosts[i], error));
    }
    TRY(timeline->host_count > 1 ? weft_timeline_read_arrows(timeline, error) : WEFT_OK);
    TRY(weft_stacks_create(timeline->traces, &timeline->stacks, error));
    /* The overview asks for their kinds, which cannot tell of a failure. */
    for (size_t i = 0; i < weft_traces_trace_count(timeline->traces); i++) {
        TRY(weft_stacks_bind(timeline->stacks, weft_traces_trace(timeline->traces, i), error));
    }
    TRY(weft_timeline_describe(timeline, &timeline->overview, error));
    return timeline->overview.failed ? weft_fail_memory(error) : WEFT_OK;
}

enum weft_status weft_timeline_read(struct weft_timeline *timeline, struct weft_error **error)
{
    if (!timeline->is_read && !timeline->failure) {
        timeline->is_read = read_all(timeline, &timeline->failure) == WEFT_OK;
    }
    return timeline->is_read ? WEFT_OK : weft_fail_like(error, timeline->failure);
}

static enum weft_status build(struct weft_timeline *timeline, const struct weft_selection *given,
                              const struct weft_timeline_options *options,
                              struct weft_error **error)
{
    struct weft_selection selection;
    TRY(weft_options_copy(&selection, sizeof selection, given, error));
    TRY(weft_options_copy(&timeline->options, sizeof timeline->options, options, error));
    TRY(weft_options_check_flags(timeline->options.flags, WEFT_TIMELINE_CACHED, error));
    timeline->filter = selection.filter;
    timeline->spill = weft_spill_create(TRACKS_MEMORY_BYTES);
    timeline->operands = strdup(timeline->options.operands ? timeline->options.operands : "TRACE");
    if (!timeline->spill || !timeline->operands) {
        return weft_fail_memory(error);
    }
    TRY(choose_window(timeline, selection.window, error));
    TRY(count_undated(timeline, selection, error));
    TRY(choose_hosts(timeline, selection.host, error));
    TRY(timeline->options.flags & WEFT_TIMELINE_CACHED ? weft_sketch_find(timeline, error)
                                                       : WEFT_OK);
    return timeline->sketch.is_found ? WEFT_OK : weft_timeline_read(timeline, error);
}

enum weft_status weft_timeline_create(const struct weft_traces *traces,
                                      const struct weft_selection *selection,
                                      const struct weft_timeline_options *options,
                                      struct weft_timeline **timeline, struct weft_error **error)
{
    *timeline = NULL;
    struct weft_timeline *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->traces = traces;
    pthread_mutex_init(&made->lock, NULL);
    const enum weft_status status = build(made, selection, options, error);
    if (status != WEFT_OK) {
        weft_timeline_destroy(made);
        return status;
    }
    *timeline = made;
    return WEFT_OK;
}

static void release_host(struct shown_host *host)
{
    for (size_t i = 0; i < host->cpus.count; i++) {
        weft_track_release(&host->cpus.items[i]->runs.track);
        weft_track_release(&host->cpus.items[i]->modes.track);
    }
    for (size_t i = 0; i < host->threads.count; i++) {
        weft_track_release(&host->threads.items[i].lane.track);
    }
    for (size_t i = 0; i < host->events.count; i++) {
        weft_track_release(&host->events.items[i]->lane.track);
        free(host->events.items[i]);
    }
    for (size_t i = 0; i < host->spans.count; i++) {
        for (size_t j = 0; j < host->spans.items[i]->lane_count; j++) {
            weft_track_release(&host->spans.items[i]->lanes[j]->track);
        }
    }
    VECTOR_RELEASE(&host->spans);
    weft_intern_release(&host->span_names);
    VECTOR_RELEASE(&host->cpus);
    VECTOR_RELEASE(&host->threads);
    VECTOR_RELEASE(&host->events);
    weft_intern_release(&host->names);
    weft_intern_release(&host->event_names);
    weft_arena_release(&host->arena);
    weft_tracks_close(&host->tracks);
}

void weft_timeline_destroy(struct weft_timeline *timeline)
{
    if (!timeline) {
        return;
    }
    weft_table_destroy(timeline->waits);
    weft_table_destroy(timeline->slow.causes);
    weft_table_destroy(timeline->slow.each);
    weft_table_destroy(timeline->slow.compared);
    weft_error_destroy(timeline->slow.failure);
    weft_error_destroy(timeline->failure);
    weft_stacks_destroy(timeline->stacks);
    weft_buffer_release(&timeline->overview);
    weft_sketch_release(&timeline->sketch);
    pthread_mutex_destroy(&timeline->lock);
    weft_history_destroy(timeline->history);
    weft_sync_destroy(timeline->messages);
    for (size_t i = 0; i < timeline->host_count; i++) {
        release_host(&timeline->hosts[i]);
    }
    free(timeline->hosts);
    free(timeline->operands);
    weft_spill_destroy(timeline->spill);
    VECTOR_RELEASE(&timeline->tracks);
    VECTOR_RELEASE(&timeline->arrows);
    free(timeline);
}
