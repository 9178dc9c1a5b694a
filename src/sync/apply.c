/* Puts a trace set on the clocks of a result. */
#include "source/set.h"
#include "sync/sync.h"

enum weft_status weft_sync_apply(const struct weft_sync *sync, struct weft_traces *traces,
                                 struct weft_error **error)
{
    const struct sync_host *host = NULL;
    for (size_t i = 0; i < traces->hosts.count; i++) {
        TRY(weft_sync_find_clock(sync, traces->hosts.items[i]->name, &host, error));
    }
    for (size_t i = 0; i < traces->hosts.count; i++) {
        TRY(weft_sync_find_clock(sync, traces->hosts.items[i]->name, &host, error));
        TRY(weft_traces_map_clock(traces, i, host->points.items, host->points.count, error));
    }
    return WEFT_OK;
}

/* Finds a trace that shares no instant with its host's points, if there is one. */
static enum weft_status find_stray(const struct weft_sync *sync, const struct weft_traces *traces,
                                   const struct weft_trace **stray, struct weft_error **error)
{
    for (size_t i = 0; !*stray && i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        struct weft_window span = weft_trace_packet_span(trace);
        if (span.begin_ns == WEFT_TIME_UNKNOWN || span.end_ns == WEFT_TIME_UNKNOWN) {
            TRY(weft_trace_event_span(trace, &span, error));
        }
        size_t host = 0;
        if (span.begin_ns != WEFT_TIME_UNKNOWN &&
            weft_sync_find_host(sync, trace->host->name, &host)) {
            const struct weft_window known = weft_sync_host_span(sync, host);
            *stray = span.end_ns <= known.begin_ns || span.begin_ns >= known.end_ns ? trace : NULL;
        }
    }
    return WEFT_OK;
}

static enum weft_status apply_and_warn(const struct weft_sync *sync, const char *path,
                                       struct weft_traces *traces, const struct weft_trace **stray,
                                       struct weft_error **error)
{
    TRY(find_stray(sync, traces, stray, error));
    TRY(weft_sync_apply(sync, traces, error));
    for (size_t i = 0; i < sync->warnings.count; i++) {
        TRY(weft_traces_warn(traces, error, "%s", sync->warnings.items[i]));
    }
    if (!*stray) {
        return WEFT_OK;
    }
    return weft_traces_warn(
        traces, error,
        "%s: a trace of %s lies outside the time that this file covers, so the clocks are "
        "extrapolated and have no bounds; is it of another recording?",
        path, (*stray)->host->name);
}

enum weft_status weft_sync_apply_file(const char *path, struct weft_traces *traces,
                                      struct weft_sync **sync, struct weft_error **error)
{
    struct weft_sync *loaded = NULL;
    const struct weft_trace *stray = NULL;
    TRY(weft_sync_load(path, &loaded, error));
    const enum weft_status status = apply_and_warn(loaded, path, traces, &stray, error);
    if (status != WEFT_OK || stray || !sync) {
        weft_sync_destroy(loaded);
        loaded = NULL;
    }
    if (sync) {
        *sync = loaded;
    }
    return status;
}
