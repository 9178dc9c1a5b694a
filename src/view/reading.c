/* The one pass over a host that feeds its state, and so paints its tracks, and marks its events. */
#include "base/error.h"
#include "filter/filter.h"
#include "kernel/machine.h"
#include "trace/reader.h"
#include "view/events.h"
#include "view/states.h"

struct reading {
    const struct weft_timeline *timeline;
    const struct weft_host *host;
    struct weft_state *state;
    struct painter painter;
    struct marker marker;
    bool *wanted_classes;
    struct pool *pool;
    struct merge *merge;
    VECTOR(const struct weft_event *) kept;
};

/* The state needs the events outside the window too. */
static enum weft_status open_merge(struct reading *reading, struct weft_error **error)
{
    const struct weft_timeline *timeline = reading->timeline;
    const struct weft_traces *traces = timeline->traces;
    for (size_t i = 0; i < traces->streams.count; i++) {
        if (traces->streams.items[i]->trace->host == reading->host) {
            TRY(weft_reader_check_window(traces->streams.items[i], &timeline->window, error));
        }
    }
    for (size_t i = 0; i < traces->class_count; i++) {
        reading->wanted_classes[i] = weft_filter_verdict(timeline->filter, i) != FILTER_NEVER;
    }
    const bool feeds_state = weft_state_want_classes(reading->state, reading->wanted_classes);
    const struct merge_request request = {
        .host = reading->host,
        .window = feeds_state ? NULL : &timeline->window,
        .wanted_classes = reading->wanted_classes,
        .pool = reading->pool,
    };
    return weft_merge_open(traces, &request, &reading->merge, error);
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
            before = weft_filter_state_of(&activity);
        }
        count += weft_filter_test(filter, event, &before);
        weft_state_apply(reading->state, event);
    }
    *run = (struct event_run){reading->kept.items, count};
    return WEFT_OK;
}

static enum weft_status read_all(struct reading *reading, struct weft_error **error)
{
    const struct weft_timeline *timeline = reading->timeline;
    TRY(weft_state_create(timeline->traces, reading->host, TOPIC_CAUSES, &reading->state, error));
    TRY(weft_painter_start(&reading->painter, reading->state, error));
    TRY(open_merge(reading, error));
    struct event_run run = {0};
    enum weft_status status = WEFT_OK;
    while ((status = weft_merge_next(reading->merge, &run, error)) == WEFT_OK) {
        if (timeline->filter) {
            TRY(feed_and_filter(reading, &run, error));
        } else {
            weft_state_feed_run(reading->state, run, NULL);
        }
        TRY(weft_marker_mark(&reading->marker, run) ? weft_state_check(reading->state, error)
                                                    : weft_fail_memory(error));
    }
    TRY(status == WEFT_END ? weft_state_finish(reading->state, error) : status);
    weft_intervals_finish(reading->painter.intervals);
    return weft_painter_finish(&reading->painter, reading->state, error);
}

enum weft_status weft_timeline_read_host(const struct weft_timeline *timeline,
                                         struct shown_host *host, uint32_t threads,
                                         struct weft_error **error)
{
    struct reading reading = {
        .timeline = timeline,
        .host = host->host,
        .painter = {.timeline = timeline, .host = host},
        .marker = {.timeline = timeline, .host = host},
        .wanted_classes = calloc(timeline->traces->class_count + 1, sizeof(bool)),
        .pool = weft_pool_create(threads),
    };
    const enum weft_status status = reading.wanted_classes && reading.pool
                                        ? read_all(&reading, error)
                                        : weft_fail_memory(error);
    weft_merge_close(reading.merge);
    weft_pool_destroy(reading.pool);
    weft_marker_finish(&reading.marker);
    weft_painter_release(&reading.painter);
    weft_state_destroy(reading.state);
    free(reading.wanted_classes);
    VECTOR_RELEASE(&reading.kept);
    return status;
}
