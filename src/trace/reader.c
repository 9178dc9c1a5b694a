#include "trace/reader.h"

#include "base/bisect.h"
#include "base/error.h"
#include "trace/format.h"
#include "trace/read_damage.h"
#include "trace/set.h"
#include "trace/timing.h"

static bool begins_before(const struct stream *stream, size_t index, int64_t time_ns)
{
    const int64_t begin_ns = weft_stream_time_ns(stream, stream->packets.items[index].begin_cycles);
    return begin_ns != WEFT_TIME_UNKNOWN && begin_ns < time_ns;
}

/* Some tracers put events before their packet's beginning or after its end. None puts one after
 * the next packet's beginning, so that is what a seek goes by. */
static size_t count_packets_begun_before(const struct stream *stream, int64_t time_ns)
{
    return BISECT(i, stream->packets.count, begins_before(stream, i, time_ns));
}

/* Each of the packets that begin together may have events from before, as perf's first ones do. */
static size_t pass_packets_begun_with(const struct stream *stream, size_t index)
{
    const struct packet *packets = stream->packets.items;
    size_t end = MINIMUM(index + 1, stream->packets.count);
    while (end < stream->packets.count &&
           packets[end].begin_cycles == packets[index].begin_cycles) {
        end++;
    }
    return end;
}

struct reader weft_reader_for(const struct stream *stream, const struct weft_window *window)
{
    struct reader reader = {.stream = stream,
                            .packet_end = stream->packets.count,
                            .window = stream->trace->kept,
                            .counted = ALL_TIME};
    if (window) {
        reader.window.begin_ns = MAXIMUM(reader.window.begin_ns, window->begin_ns);
        reader.window.end_ns = MINIMUM(reader.window.end_ns, window->end_ns);
    }
    if (stream->is_seekable) {
        const size_t begun = count_packets_begun_before(stream, reader.window.begin_ns);
        reader.packet_index = begun > 0 ? begun - 1 : 0;
    }
    if (stream->is_seekable && reader.window.end_ns != INT64_MAX) {
        const size_t begun = count_packets_begun_before(stream, reader.window.end_ns);
        reader.packet_end = pass_packets_begun_with(stream, MAXIMUM(begun, reader.packet_index));
    }
    return reader;
}

enum weft_status weft_reader_check_window(const struct stream *stream,
                                          const struct weft_window *window,
                                          struct weft_error **error)
{
    if (window && !weft_window_is_whole(*window) && stream->stream_class &&
        !stream->stream_class->schema->clock) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, stream->trace->path,
                            "its events have no clock, so they cannot be selected by time");
    }
    return WEFT_OK;
}

uint64_t weft_reader_remaining_bytes(const struct reader *reader)
{
    uint64_t bits = 0;
    for (size_t i = reader->packet_index; i < reader->packet_end; i++) {
        bits += reader->stream->packets.items[i].content_bits;
    }
    return bits / 8;
}

void weft_reader_release(struct reader *reader)
{
    if (reader->format_state) {
        weft_format_of(reader->stream->trace)->release_reader(reader->format_state);
        reader->format_state = NULL;
    }
}

static bool counts_share_of_all(const struct reader *reader)
{
    return weft_window_is_whole(reader->window) ||
           (!weft_window_is_whole(reader->counted) &&
            weft_window_is_whole(reader->stream->trace->kept));
}

bool weft_reader_counts_packet(const struct reader *reader)
{
    const struct stream *stream = reader->stream;
    const struct weft_window counted = reader->counted;
    const size_t next = reader->packet_index + 1;
    return reader->counts && counts_share_of_all(reader) &&
           (counted.begin_ns == INT64_MIN ||
            (reader->has_cycles &&
             weft_stream_time_ns(stream, reader->cycles) >= counted.begin_ns)) &&
           (counted.end_ns == INT64_MAX || (stream->is_seekable && next < stream->packets.count &&
                                            begins_before(stream, next, counted.end_ns)));
}

/* The reader of the trace's first packet answers for all, and then only the kept are read. */
static void take_known_counts(struct reader *reader, struct batch *batch)
{
    const struct weft_trace *trace = reader->stream->trace;
    const struct stream *first = trace->streams.items;
    while (first->packets.count == 0) {
        first++;
    }
    if (reader->stream == first && reader->packet_index == 0 &&
        reader->counted.begin_ns == INT64_MIN) {
        weft_format_of(trace)->add_counts(trace, reader->counts);
    }
    reader->counts = NULL;
    reader->wanted_classes = reader->kept_classes;
    if (!reader->kept_classes) {
        batch->scanned_bytes = weft_reader_remaining_bytes(reader);
        reader->packet_index = reader->packet_end;
    }
}

void weft_reader_fill(struct reader *reader, struct batch *batch)
{
    const struct stream *stream = reader->stream;
    weft_error_destroy(batch->error);
    batch->error = NULL;
    batch->event_count = batch->view_count = 0;
    batch->scanned_bytes = 0;
    memset(batch->oddities, 0, sizeof batch->oddities);
    if (reader->counts && weft_format_of(stream->trace)->add_counts &&
        counts_share_of_all(reader) && reader->packet_index < reader->packet_end) {
        take_known_counts(reader, batch);
    }

    batch->status = reader->packet_index < reader->packet_end
                        ? weft_format_of(stream->trace)->fill(reader, batch)
                        : WEFT_OK;
    if (stream->is_repaired && weft_is_damage(batch->status)) {
        weft_read_damage_skip(reader, batch);
    }
    weft_batch_set_times(batch, stream);
    if (weft_batch_keep_window(batch, reader->window) && stream->is_seekable) {
        batch->status = WEFT_END;
    } else if (batch->status == WEFT_OK && reader->packet_index >= reader->packet_end) {
        const bool meets_damage = stream->damage && reader->packet_end == stream->packets.count;
        batch->status = meets_damage ? weft_fail_like(&batch->error, stream->damage) : WEFT_END;
    }
}
