/* The one replay of a host, which loads its tracks, paints its lanes and marks its events. */
#include "analysis/path/calls.h"
#include "base/error.h"
#include "filter/filter.h"
#include "kernel/machine.h"
#include "trace/reader.h"
#include "view/events.h"
#include "view/states.h"

struct reading {
    const struct weft_timeline *timeline;
    struct shown_host *host;
    struct weft_state *state;
    struct painter painter;
    struct marker marker;
    bool *wanted_classes;
    struct pool *pool;
    VECTOR(const struct weft_event *) kept;
};

static enum weft_status choose_events(struct reading *reading, struct weft_error **error)
{
    const struct weft_timeline *timeline = reading->timeline;
    const struct weft_traces *traces = timeline->traces;
    for (size_t i = 0; i < traces->streams.count; i++) {
        if (traces->streams.items[i]->trace->host == reading->host->host) {
            TRY(weft_reader_check_window(traces->streams.items[i], &timeline->window, error));
        }
    }
    for (size_t i = 0; i < traces->class_count; i++) {
        reading->wanted_classes[i] = weft_filter_verdict(timeline->filter, i) != FILTER_NEVER;
    }
    return WEFT_OK;
}

/* Leaves in `run` the events that pass the filter. */
static enum weft_status feed_and_filter(struct reading *reading, struct event_run *run,
                                        struct weft_error **error)
{
    const struct weft_filter *filter = reading->timeline->filter;
    if (!VECTOR_RESERVE(&reading->kept, run->count)) {
        return weft_fail_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < run->count; i++) {
        const struct weft_event *event = reading->kept.items[count] = run->events[i];
        weft_state_advance(reading->state, event->time_ns);
        struct filter_state before = {0};
        if (weft_filter_needs_state(filter)) {
            const struct weft_activity activity = weft_state_activity(reading->state, event);
            before = weft_filter_state_at(reading->state, &activity, event->time_ns);
        }
        count += weft_filter_test(filter, event, &before);
        weft_state_apply(reading->state, event);
    }
    *run = (struct event_run){reading->kept.items, count};
    return WEFT_OK;
}

static enum weft_status feed(void *context, const struct merge *merge, struct event_run run,
                             struct weft_error **error)
{
    (void)merge;
    struct reading *reading = context;
    if (reading->timeline->filter) {
        TRY(feed_and_filter(reading, &run, error));
    } else {
        weft_state_feed_run(reading->state, run, NULL);
    }
    return weft_marker_mark(&reading->marker, run) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status read_all(struct reading *reading, struct weft_error **error)
{
    const struct weft_timeline *timeline = reading->timeline;
    struct tracks *tracks = &reading->host->tracks;
    TRY(weft_tracks_open(tracks, timeline->traces, reading->host->host, timeline->spill,
                         weft_call_has_timeout_result, error));
    reading->state = tracks->state;
    TRY(choose_events(reading, error));
    if (weft_filter_needs_hindsight(timeline->filter)) {
        TRY(weft_host_history_gain_hindsight(&tracks->history, reading->pool, error));
    }
    TRY(weft_painter_start(&reading->painter, reading->state, error));
    const struct replay replay = {
        .window = timeline->window,
        .tells_all = true,
        .reading = {.wanted_classes = reading->wanted_classes, .pool = reading->pool},
        .feed = feed,
        .context = reading,
    };
    /* A server is asked for few paths, but a file holds thousands. */
    if (timeline->options.flags & WEFT_TIMELINE_CACHED) {
        weft_tracks_replay_or_defer(tracks, &replay);
    } else {
        weft_tracks_replay(tracks, &replay);
    }
    TRY(weft_tracks_check(tracks, error));
    return weft_painter_finish(&reading->painter, reading->state, error);
}

enum weft_status weft_timeline_read_host(const struct weft_timeline *timeline,
                                         struct shown_host *host, uint32_t threads,
                                         struct weft_error **error)
{
    struct reading reading = {
        .timeline = timeline,
        .host = host,
        .painter = {.timeline = timeline, .host = host},
        .marker = {.timeline = timeline, .host = host},
        .wanted_classes = calloc(timeline->traces->class_count + 1, sizeof(bool)),
        .pool = weft_pool_create(threads),
    };
    const enum weft_status status = reading.wanted_classes && reading.pool
                                        ? read_all(&reading, error)
                                        : weft_fail_memory(error);
    weft_pool_destroy(reading.pool);
    weft_marker_finish(&reading.marker);
    weft_painter_release(&reading.painter);
    free(reading.wanted_classes);
    VECTOR_RELEASE(&reading.kept);
    return status;
}
