#include "format/ctf/repair.h"

#include <string.h>

#include "base/error.h"
#include "format/ctf/first_event.h"
#include "format/ctf/index.h"
#include "format/ctf/probe.h"
#include "trace/reader.h"

#define UNKNOWN_FORMAT "unknown"

enum weft_status weft_repair_metadata(struct found_trace *found, struct weft_error *cause,
                                      struct weft_error **error)
{
    weft_error_destroy(found->damage);
    found->damage = cause;
    if (weft_error_status(cause) == WEFT_ERROR_MEMORY) {
        return weft_fail_memory(error);
    }
    for (; found->files.count > 0; found->files.count--) {
        found->skipped_bytes += found->files.items[found->files.count - 1].size_bytes;
    }
    found->format_name = UNKNOWN_FORMAT;
    found->schema = weft_schema_create();
    return found->schema ? weft_schema_seal(found->schema, found->path, error)
                         : weft_fail_memory(error);
}

enum weft_status weft_check_some_metadata(const struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->found.count; i++) {
        if (strcmp(set->found.items[i]->format_name, UNKNOWN_FORMAT) != 0) {
            return WEFT_OK;
        }
    }
    return set->found.count > 0 ? weft_fail_like(error, set->found.items[0]->damage) : WEFT_OK;
}

/* What scanning one packet showed. */
struct survey {
    uint64_t sound_bits;  /* up to the end of its last believable event */
    uint64_t last_cycles; /* of that event, or the packet's beginning */
};

static struct reader reader_of_packet(const struct stream *stream, size_t index)
{
    return (struct reader){
        .stream = stream, .packet_index = index, .packet_end = index + 1, .window = ALL_TIME};
}

/* Leaves its outcome in `batch`. */
static uint64_t scan_to_end(const struct stream *stream, size_t index, struct batch *batch)
{
    struct reader reader = reader_of_packet(stream, index);
    do {
        weft_reader_fill(&reader, batch);
    } while (batch->status == WEFT_OK);
    weft_reader_release(&reader);
    return reader.has_cycles ? reader.cycles : stream->packets.items[index].begin_cycles;
}

/* Overwritten bytes can decode for a while before they fail, so in a packet known to be damaged an
 * event is believed only while time goes forward inside the packet's range. The last
 * batch is read again with room for just those, to learn where they end. */
static struct survey survey_damaged(const struct stream *stream, size_t index, struct batch *batch)
{
    const struct packet *packet = &stream->packets.items[index];
    struct survey survey = {packet->head_bits, packet->begin_cycles};
    const uint64_t end_cycles = packet->roles & ROLE_PACKET_END ? packet->end_cycles : UINT64_MAX;
    const size_t event_capacity = batch->event_capacity;
    struct reader reader = reader_of_packet(stream, index);
    for (bool is_believed = true; is_believed;) {
        const struct reader before = reader;
        weft_reader_fill(&reader, batch);
        size_t count = 0;
        uint64_t cycles = survey.last_cycles;
        while (count < batch->event_count && batch->events[count].cycles >= cycles &&
               batch->events[count].cycles <= end_cycles) {
            cycles = batch->events[count++].cycles;
        }
        is_believed = count == batch->event_count && batch->status == WEFT_OK;
        if (count > 0 && !is_believed) {
            reader.packet_index = before.packet_index;
            reader.position_bits = before.position_bits;
            reader.cycles = before.cycles;
            batch->event_capacity = count;
            weft_reader_fill(&reader, batch);
        }
        if (count > 0) {
            const bool is_whole = reader.packet_index > index;
            survey =
                (struct survey){is_whole ? packet->content_bits : reader.position_bits, cycles};
        }
    }
    batch->event_capacity = event_capacity;
    weft_reader_release(&reader);
    return survey;
}

/* Damage that took a packet's first event may have begun in its context, whose counters would then
 * tell of losses that never were. */
static void borrow_counters(struct stream *stream, size_t index)
{
    struct packet *packet = &stream->packets.items[index];
    if (index > 0) {
        packet->discarded_events = packet[-1].discarded_events;
        packet->number = packet[-1].number + 1;
    } else if (stream->packets.count > 1) {
        packet->discarded_events = packet[1].discarded_events;
        packet->number = packet[1].number - (packet[1].number > 0);
    } else {
        packet->discarded_events = packet->number = 0;
    }
}

/* Nor can its times be trusted, unless they lie between its neighbours'. */
static void borrow_times(struct stream *stream, size_t index)
{
    struct packet *packet = &stream->packets.items[index];
    const struct packet *before = index > 0 ? packet - 1 : NULL;
    const struct packet *next = index + 1 < stream->packets.count ? packet + 1 : NULL;
    const uint64_t least = before ? MAXIMUM(before->begin_cycles, before->end_cycles) : 0;
    uint64_t greatest = next ? next->begin_cycles : packet->end_cycles;
    greatest = MAXIMUM(least, greatest);
    if (packet->begin_cycles < least || packet->begin_cycles > greatest) {
        packet->begin_cycles = before ? least : greatest;
    }
    packet->end_cycles = MAXIMUM(packet->begin_cycles, MINIMUM(packet->end_cycles, greatest));
}

static enum weft_status repair_packet(struct stream *stream, size_t index, struct batch *batch,
                                      struct weft_error **error)
{
    struct packet *packet = &stream->packets.items[index];
    const uint64_t last_cycles = scan_to_end(stream, index, batch);
    if (batch->status == WEFT_END) {
        if (packet->skipped) {
            packet->skipped->last_cycles = last_cycles;
        }
        return WEFT_OK;
    }
    if (!weft_is_damage(batch->status)) {
        return weft_fail_like(error, batch->error);
    }
    TRY(weft_note_skipped(&stream->arena, &packet->skipped, 0, batch->error, error));
    const struct survey survey = survey_damaged(stream, index, batch);
    TRY(weft_batch_check_machine(batch, error));
    packet->skipped->bytes += (packet->content_bits - survey.sound_bits + 7) / 8;
    packet->skipped->cuts_packet = true;
    packet->skipped->last_cycles = survey.last_cycles;
    packet->content_bits = survey.sound_bits;
    if (survey.sound_bits == packet->head_bits) {
        borrow_counters(stream, index);
        borrow_times(stream, index);
        packet->skipped->last_cycles = packet->begin_cycles;
    }
    return WEFT_OK;
}

enum weft_status weft_repair_damage(struct stream *stream, struct weft_error **error)
{
    struct batch *batch = weft_batch_create(READ_BYTES);
    enum weft_status status = batch ? WEFT_OK : weft_fail_memory(error);
    if (status == WEFT_OK) {
        status = weft_skip_to_first_event(stream, error);
    }
    for (size_t i = 0; i < stream->packets.count && status == WEFT_OK; i++) {
        status = repair_packet(stream, i, batch, error);
    }
    weft_batch_destroy(batch);
    return status;
}

static bool may_end_early(const struct weft_trace *trace, const struct packet *packet)
{
    int64_t major = 0;
    int64_t minor = 0;
    if (trace->producer->dialect != DIALECT_LTTNG || !(packet->roles & ROLE_CLOCK)) {
        return false;
    }
    return !(packet->roles & ROLE_PACKET_END) ||
           (weft_trace_env_integer(trace, "tracer_major", &major) &&
            weft_trace_env_integer(trace, "tracer_minor", &minor) && major == 2 && minor < 11);
}

enum weft_status weft_repair_last_end(struct stream *stream, struct weft_error **error)
{
    if (stream->packets.count == 0) {
        return WEFT_OK;
    }
    struct packet *last = &stream->packets.items[stream->packets.count - 1];
    if (!may_end_early(stream->trace, last)) {
        return WEFT_OK;
    }
    struct batch *batch = weft_batch_create(READ_BYTES);
    if (!batch) {
        return weft_fail_memory(error);
    }
    const uint64_t last_cycles = scan_to_end(stream, stream->packets.count - 1, batch);
    if (batch->status == WEFT_END) {
        last->end_cycles = MAXIMUM(last->end_cycles, last_cycles);
        last->roles |= ROLE_PACKET_END;
    }
    const enum weft_status status = weft_batch_check_machine(batch, error);
    weft_batch_destroy(batch);
    return status;
}

/* 0 if there is none. Leaves its outcome in `batch`. */
static uint64_t first_dated_cycles(const struct stream *stream, struct batch *batch)
{
    struct reader reader = {
        .stream = stream, .packet_end = stream->packets.count, .window = ALL_TIME};
    uint64_t cycles = 0;
    do {
        weft_reader_fill(&reader, batch);
        for (size_t i = 0; i < batch->event_count && cycles == 0; i++) {
            cycles = batch->events[i].cycles;
        }
    } while (batch->status == WEFT_OK && cycles == 0);
    weft_reader_release(&reader);
    return cycles;
}

enum weft_status weft_repair_first_begin(struct stream *stream, struct weft_error **error)
{
    struct packet *packets = stream->packets.items;
    if (stream->packets.count == 0 || packets->begin_cycles > 0 ||
        !stream->trace->producer->has_undated_events) {
        return WEFT_OK;
    }
    struct batch *batch = weft_batch_create(READ_BYTES);
    if (!batch) {
        return weft_fail_memory(error);
    }
    const uint64_t cycles = first_dated_cycles(stream, batch);
    for (size_t i = 0; i < stream->packets.count && packets[i].begin_cycles == 0; i++) {
        packets[i].begin_cycles = cycles;
        packets[i].end_cycles = MAXIMUM(packets[i].end_cycles, cycles);
        if (cycles == 0) {
            packets[i].roles &= (uint16_t) ~(ROLE_CLOCK | ROLE_PACKET_END);
        }
    }
    const enum weft_status status = weft_batch_check_machine(batch, error);
    weft_batch_destroy(batch);
    return status;
}

/* The greatest from `low` to `high` whose time is before `end_ns`. */
static uint64_t last_cycles_before(const struct stream *stream, uint64_t low, uint64_t high,
                                   int64_t end_ns)
{
    while (low < high) {
        const uint64_t middle = high - (high - low) / 2;
        if (weft_stream_time_ns(stream, middle) < end_ns) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    return low;
}

static void cut_losses_short(struct stream *stream, uint64_t last_cycles)
{
    size_t kept = 0;
    for (size_t i = 0; i < stream->losses.count; i++) {
        struct stream_loss loss = stream->losses.items[i];
        loss.end_cycles = MINIMUM(loss.end_cycles, last_cycles);
        if (!loss.has_begin || loss.begin_cycles <= last_cycles || loss.kind == WEFT_LOSS_DAMAGE) {
            stream->losses.items[kept++] = loss;
        }
    }
    stream->losses.count = kept;
}

enum weft_status weft_repair_cut_short(struct stream *stream, int64_t end_ns,
                                       struct weft_error **error)
{
    const struct packet *packets = stream->packets.items;
    while (stream->packets.count > 0 &&
           weft_stream_time_ns(stream, packets[stream->packets.count - 1].begin_cycles) >= end_ns) {
        stream->packets.count--;
    }
    if (stream->packets.count == 0) {
        return WEFT_OK;
    }
    struct packet *last = &stream->packets.items[stream->packets.count - 1];
    struct batch *batch = weft_batch_create(READ_BYTES);
    if (!batch) {
        return weft_fail_memory(error);
    }
    /* Damage must not pass for the end. */
    (void)scan_to_end(stream, stream->packets.count - 1, batch);
    enum weft_status status =
        batch->status == WEFT_END ? WEFT_OK : weft_fail_like(error, batch->error);
    if (status == WEFT_OK) {
        last->end_cycles = last_cycles_before(stream, last->begin_cycles, last->end_cycles, end_ns);
        last->content_bits = survey_damaged(stream, stream->packets.count - 1, batch).sound_bits;
        cut_losses_short(stream, last->end_cycles);
        status = weft_batch_check_machine(batch, error);
    }
    weft_batch_destroy(batch);
    return status;
}
