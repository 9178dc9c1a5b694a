#include "format/live/trace.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "base/error.h"
#include "format/ctf/metadata/metadata.h"

enum {
    MOST_WARNINGS = 100
};

static void take_schema(struct live_trace *trace, const struct schema *schema)
{
    const struct clock_schema *clock = schema->clocks.items[0];
    trace->described_length = trace->metadata.length;
    trace->clock = (struct clock_schema){
        .frequency = clock->frequency,
        .offset_seconds = clock->offset_seconds,
        .offset_cycles = clock->offset_cycles,
    };
    trace->names_digest = 0;
    for (size_t index = 0; index < schema->streams.count; index++) {
        const struct stream_schema *stream = schema->streams.items[index];
        for (size_t place = 0; place < stream->events.count; place++) {
            const char *name = stream->events.items[place].name;
            trace->names_digest += name ? crc32_z(0, (const Bytef *)name, strlen(name)) : 0;
        }
    }
}

/* Metadata that ends inside a declaration is still on its way. */
static enum weft_status check_metadata(struct live_trace *trace, struct weft_error **error)
{
    struct weft_error *cut = NULL;
    struct schema *schema = NULL;
    const struct metadata_input input = {trace->path, trace->metadata.bytes, trace->metadata.length,
                                         &cut, NULL};
    struct weft_error *failure = NULL;
    const enum weft_status status = weft_metadata_parse(&input, &schema, &failure);
    const bool is_unfinished = cut || status == WEFT_ERROR_TRUNCATED;
    trace->checked_length = trace->metadata.length;
    if (status == WEFT_OK && !cut && schema->clocks.count > 0) {
        take_schema(trace, schema);
    }
    const enum weft_status outcome =
        status == WEFT_OK || is_unfinished ? WEFT_OK : weft_fail_like(error, failure);
    weft_schema_destroy(schema);
    weft_error_destroy(cut);
    weft_error_destroy(failure);
    return outcome;
}

enum weft_status weft_live_trace_describe(struct live_trace *trace, struct weft_error **error)
{
    if (trace->metadata.length != trace->checked_length) {
        TRY(check_metadata(trace, error));
    }
    const bool is_whole =
        trace->described_length > 0 && trace->described_length == trace->metadata.length;
    for (size_t index = 0; is_whole && index < trace->streams.count; index++) {
        struct live_stream *stream = &trace->streams.items[index];
        stream->described_bytes = stream->backlog.size_bytes;
        stream->described_cycles = stream->arrived_cycles;
    }
    return WEFT_OK;
}

bool weft_live_trace_is_closed(const struct live_trace *trace)
{
    for (size_t index = 0; index < trace->streams.count; index++) {
        if (!trace->streams.items[index].is_closed) {
            return false;
        }
    }
    return true;
}

static int64_t time_of(const struct live_trace *trace, uint64_t cycles)
{
    int64_t time_ns = 0;
    return weft_clock_to_ns(&trace->clock, cycles, &time_ns) ? time_ns : INT64_MIN;
}

/* A thread can be held up between stamping an event and storing it, while its stream passes for
 * idle. A stream's first packet begins before any event, so it shows nothing of the kind. */
static bool is_late(const struct live_trace *trace, const struct live_stream *stream)
{
    return stream->described_bytes > 0 && stream->next.begin_cycles < stream->arrived_cycles &&
           time_of(trace, stream->next.begin_cycles) < trace->forgotten_ns;
}

enum weft_status weft_live_trace_add_packet(struct live_trace *trace, struct live_stream *stream,
                                            struct weft_error **error)
{
    if (is_late(trace, stream) && trace->warnings.count < MOST_WARNINGS) {
        const char *warning = weft_arena_printf(
            &trace->arena,
            "%s: a packet arrived after its time had been given out, so any events from %" PRId64
            "ns to %" PRId64 "ns are left out; the relay's copy has them",
            stream->path, time_of(trace, stream->next.begin_cycles), trace->forgotten_ns);
        if (!warning || !VECTOR_PUSH(&trace->warnings, warning)) {
            return weft_fail_memory(error);
        }
    }
    stream->next.answer = RELAY_NOT_YET;
    stream->arrived_cycles = MAXIMUM(stream->arrived_cycles, stream->next.end_cycles);
    return stream->backlog.partial_bytes > 0
               ? weft_backlog_end_packet(&stream->backlog, stream->arrived_cycles, error)
               : WEFT_OK;
}

int64_t weft_live_stream_settled_ns(const struct live_trace *trace,
                                    const struct live_stream *stream)
{
    return stream->described_cycles > 0 ? time_of(trace, stream->described_cycles) : INT64_MIN;
}

bool weft_live_stream_is_complete(const struct live_stream *stream)
{
    return stream->is_closed && stream->described_bytes == stream->backlog.size_bytes;
}

static size_t packets_before(const struct live_trace *trace, const struct live_stream *stream,
                             int64_t time_ns)
{
    size_t count = 0;
    for (uint64_t bytes = 0; bytes < stream->described_bytes; count++) {
        const struct backlog_packet *packet = &stream->backlog.packets.items[count];
        if (time_of(trace, packet->end_cycles) >= time_ns) {
            break;
        }
        bytes += packet->size_bytes;
    }
    return count;
}

/* One packet stays before those still needed, since a loss is the difference between two. */
enum weft_status weft_live_trace_trim(struct live_trace *trace, int64_t time_ns, bool *is_spent,
                                      struct weft_error **error)
{
    *is_spent = weft_live_trace_is_closed(trace) && !trace->has_metadata_stream &&
                trace->described_length > 0;
    for (size_t index = 0; index < trace->streams.count; index++) {
        struct live_stream *stream = &trace->streams.items[index];
        const size_t count = packets_before(trace, stream, time_ns);
        const uint64_t size_bytes = stream->backlog.size_bytes;
        *is_spent = *is_spent && count == stream->backlog.packets.count;
        TRY(weft_backlog_trim(&stream->backlog, count - (count > 0), error));
        stream->described_bytes -= size_bytes - stream->backlog.size_bytes;
    }
    return WEFT_OK;
}

void weft_live_trace_destroy(struct live_trace *trace)
{
    for (size_t index = 0; index < trace->streams.count; index++) {
        weft_backlog_release(&trace->streams.items[index].backlog);
    }
    VECTOR_RELEASE(&trace->streams);
    VECTOR_RELEASE(&trace->warnings);
    weft_buffer_release(&trace->metadata);
    weft_arena_release(&trace->arena);
    free(trace);
}
