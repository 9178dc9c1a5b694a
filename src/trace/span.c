/* The stretches of time that traces cover. */
#include "base/error.h"
#include "trace/reader.h"
#include "trace/set.h"
#include "trace/steps.h"

#define NO_SPAN ((struct weft_window){WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN})

static void widen(struct weft_window *span, struct weft_window part)
{
    if (part.begin_ns != WEFT_TIME_UNKNOWN &&
        (span->begin_ns == WEFT_TIME_UNKNOWN || part.begin_ns < span->begin_ns)) {
        span->begin_ns = part.begin_ns;
    }
    span->end_ns = MAXIMUM(span->end_ns, part.end_ns);
}

/* A time of an outline, as weft_stream_time_ns would give it. */
static int64_t common_ns(const struct weft_trace *trace, int64_t time_ns)
{
    return time_ns == WEFT_TIME_UNKNOWN ||
                   __builtin_add_overflow(time_ns, trace->set->shift_ns, &time_ns) ||
                   __builtin_add_overflow(time_ns, trace->shift_ns, &time_ns) ||
                   time_ns == INT64_MAX
               ? WEFT_TIME_UNKNOWN
               : weft_clock_map_apply(trace->host->map, time_ns);
}

struct weft_window weft_trace_packet_span(const struct weft_trace *trace)
{
    if (trace->outline) {
        return (struct weft_window){common_ns(trace, trace->outline->packet_span.begin_ns),
                                    common_ns(trace, trace->outline->packet_span.end_ns)};
    }
    struct weft_window span = NO_SPAN;
    for (size_t i = 0; i < trace->streams.count; i++) {
        widen(&span, weft_stream_packet_span(&trace->streams.items[i]));
    }
    return span;
}

/* Widens `span` by the events that `reader` gives: all, or those of its first useful batch. Damage
 * merely ends them, and is reported by whatever reads that far. */
static enum weft_status widen_by_events(struct weft_window *span, struct reader reader,
                                        bool first_only, struct batch *batch,
                                        struct weft_error **error)
{
    const bool has_undated = reader.stream->trace->producer->has_undated_events;
    bool is_widened = false;
    do {
        weft_reader_fill(&reader, batch);
        for (size_t i = 0; i < batch->event_count; i++) {
            const int64_t time_ns = batch->events[i].time_ns;
            if (!has_undated || batch->events[i].cycles > 0) {
                widen(span, (struct weft_window){time_ns, time_ns + 1});
                is_widened = true;
            }
        }
    } while (batch->status == WEFT_OK && !(first_only && is_widened));
    weft_reader_release(&reader);
    const bool machine_failed =
        batch->status == WEFT_ERROR_MEMORY || batch->status == WEFT_ERROR_SYSTEM;
    return machine_failed ? weft_fail_like(error, batch->error) : WEFT_OK;
}

static enum weft_status widen_by_stream(struct weft_window *span, const struct stream *stream,
                                        struct batch *batch, struct weft_error **error)
{
    if (!stream->stream_class || !stream->stream_class->schema->clock) {
        return WEFT_OK;
    }
    const struct reader whole = weft_reader_for(stream, NULL);
    TRY(widen_by_events(span, whole, stream->is_seekable, batch, error));

    struct weft_window tail = NO_SPAN;
    for (size_t end = whole.packet_end;
         stream->is_seekable && end > whole.packet_index && tail.end_ns == WEFT_TIME_UNKNOWN;
         end--) {
        struct reader last = whole;
        last.packet_index = end - 1;
        last.packet_end = end;
        TRY(widen_by_events(&tail, last, false, batch, error));
    }
    widen(span, tail);
    return WEFT_OK;
}

enum weft_status weft_trace_event_span(const struct weft_trace *trace, struct weft_window *span,
                                       struct weft_error **error)
{
    *span = NO_SPAN;
    if (trace->outline) {
        const struct weft_window own = trace->outline->event_span;
        if (own.begin_ns != WEFT_TIME_UNKNOWN) {
            *span = (struct weft_window){common_ns(trace, own.begin_ns),
                                         common_ns(trace, own.end_ns - 1) + 1};
        }
        return WEFT_OK;
    }
    struct batch *batch = weft_batch_create(READ_BYTES / 4);
    enum weft_status status = batch ? WEFT_OK : weft_fail_memory(error);
    for (size_t i = 0; i < trace->streams.count && status == WEFT_OK; i++) {
        status = widen_by_stream(span, &trace->streams.items[i], batch, error);
    }
    weft_batch_destroy(batch);
    return status;
}

enum weft_status weft_traces_event_span(const struct weft_traces *traces, struct weft_window *span,
                                        struct weft_error **error)
{
    *span = NO_SPAN;
    for (size_t i = 0; i < traces->traces.count; i++) {
        struct weft_window part;
        TRY(weft_trace_event_span(traces->traces.items[i], &part, error));
        widen(span, part);
    }
    if (traces->steps && span->begin_ns != WEFT_TIME_UNKNOWN) {
        widen(span, (struct weft_window){traces->steps->first_event_ns, span->end_ns});
    }
    return WEFT_OK;
}

enum weft_status weft_traces_intersect_streams(struct weft_traces *traces,
                                               struct weft_error **error)
{
    TRY(weft_traces_check_open(traces, NULL, error));
    for (size_t i = 0; i < traces->streams.count; i++) {
        const struct stream *stream = traces->streams.items[i];
        struct weft_trace *trace = traces->traces.items[stream->trace->index];
        const struct weft_window span = weft_stream_packet_span(stream);
        if (stream->packets.count == 0) {
            continue;
        }
        if (span.begin_ns == WEFT_TIME_UNKNOWN || span.end_ns == WEFT_TIME_UNKNOWN) {
            return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, stream->packets.items[0].file->path,
                                "cannot intersect streams: the packets do not state their times");
        }
        trace->kept.begin_ns = MAXIMUM(trace->kept.begin_ns, span.begin_ns);
        trace->kept.end_ns = MINIMUM(trace->kept.end_ns, span.end_ns + 1);
    }
    return WEFT_OK;
}
