/* Counting needs no order, unless its filter names the state. */
#include "engine/count.h"

#include <string.h>

#include "base/error.h"
#include "engine/selector.h"
#include "engine/sweep.h"
#include "filter/filter.h"

struct census {
    const struct weft_filter *filter;
    size_t class_count;
    uint64_t **counts; /* by worker, then class */
};

struct class_range weft_selected_classes(const struct weft_traces *traces,
                                         const struct weft_host *host)
{
    return host ? weft_host_classes(traces, host) : (struct class_range){0, traces->class_count};
}

static void count_batch(const struct batch *batch, const struct weft_filter *filter,
                        uint64_t *counts)
{
    const struct weft_event *end = batch->events + batch->event_count;
    if (filter) {
        for (const struct weft_event *event = batch->events; event < end; event++) {
            counts[event->class_index] += weft_filter_test(filter, event, NULL);
        }
        return;
    }
    for (const struct weft_event *event = batch->events; event < end; event++) {
        counts[event->class_index]++;
    }
}

static enum weft_status visit(void *context, const struct batch *batch, uint32_t worker,
                              struct weft_error **error)
{
    (void)error;
    struct census *census = context;
    count_batch(batch, census->filter, census->counts[worker]);
    return WEFT_OK;
}

static enum weft_status count_in_any_order(const struct weft_traces *traces,
                                           const struct weft_selection *selection, uint64_t *counts,
                                           struct weft_error **error)
{
    const uint32_t threads = traces->options.threads;
    struct census census = {selection->filter, traces->class_count,
                            calloc(threads, sizeof(uint64_t *))};
    if (!census.counts) {
        return weft_fail_memory(error);
    }
    struct sweep sweep = {.traces = traces,
                          .window = selection->window,
                          .wanted_classes = weft_filter_wanted_classes(selection->filter),
                          .counts = census.filter ? NULL : census.counts,
                          .visit = visit,
                          .context = &census};
    enum weft_status status = WEFT_OK;
    for (uint32_t worker = 0; worker < threads && status == WEFT_OK; worker++) {
        census.counts[worker] =
            worker == 0 ? counts : calloc(census.class_count + 1, sizeof(uint64_t));
        status = census.counts[worker] ? WEFT_OK : weft_fail_memory(error);
    }
    for (size_t i = 0; i < traces->streams.count && status == WEFT_OK; i++) {
        const struct stream *stream = traces->streams.items[i];
        if (!selection->host || stream->trace->host == selection->host) {
            status = weft_sweep_add(&sweep, stream, error);
        }
    }
    if (status == WEFT_OK) {
        status = weft_sweep_run(&sweep, error);
    }
    const struct class_range classes = weft_selected_classes(traces, selection->host);
    for (uint32_t worker = 1; worker < threads; worker++) {
        for (size_t i = classes.first; census.counts[worker] && i < classes.first + classes.count;
             i++) {
            counts[i] += census.counts[worker][i];
        }
        free(census.counts[worker]);
    }
    free(census.counts);
    weft_sweep_release(&sweep);
    return status;
}

static enum weft_status count_in_time_order(const struct weft_traces *traces,
                                            const struct weft_selection *selection,
                                            uint64_t *counts, struct weft_error **error)
{
    struct weft_cursor *cursor = NULL;
    TRY(weft_cursor_open(traces, selection, &cursor, error));
    const struct weft_event *event = NULL;
    enum weft_status status = WEFT_OK;
    while ((status = weft_cursor_next(cursor, &event, error)) == WEFT_OK) {
        counts[event->class_index]++;
    }
    weft_cursor_close(cursor);
    return status == WEFT_END ? WEFT_OK : status;
}

enum weft_status weft_count_more(const struct weft_traces *traces,
                                 const struct weft_selection *selection, uint64_t *counts,
                                 struct weft_error **error)
{
    struct weft_selection known;
    TRY(weft_selection_copy(&known, selection, error));
    TRY(weft_traces_check_open(traces, known.host, error));
    return weft_filter_needs_state(known.filter)
               ? count_in_time_order(traces, &known, counts, error)
               : count_in_any_order(traces, &known, counts, error);
}

enum weft_status weft_count(const struct weft_traces *traces,
                            const struct weft_selection *selection, uint64_t *counts,
                            struct weft_error **error)
{
    memset(counts, 0, traces->class_count * sizeof *counts);
    return weft_count_more(traces, selection, counts, error);
}
