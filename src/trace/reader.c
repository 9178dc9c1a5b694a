#include "trace/reader.h"

#include "base/error.h"
#include "decode/bits.h"
#include "decode/scan.h"
#include "format/ctf/probe.h"
#include "trace/read_damage.h"
#include "trace/set.h"
#include "trace/timing.h"

/* The bytes of one read. */
struct block {
    const uint8_t *bytes;
    uint64_t offset_bytes; /* in the file */
    size_t length;
    bool is_short; /* the file has shrunk */
};

static uint64_t content_end_bytes(const struct packet *packet)
{
    return packet->offset_bytes + (packet->content_bits + 7) / 8;
}

/* Some tracers put events before their packet's beginning or after its end. None puts one after
 * the next packet's beginning, so that is what a seek goes by. */
static size_t count_packets_begun_before(const struct stream *stream, int64_t time_ns)
{
    size_t low = 0;
    for (size_t high = stream->packets.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const int64_t begin_ns =
            weft_stream_time_ns(stream, stream->packets.items[middle].begin_cycles);
        if (begin_ns != WEFT_TIME_UNKNOWN && begin_ns < time_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct reader weft_reader_for(const struct stream *stream, const struct weft_window *window)
{
    struct reader reader = {
        .stream = stream, .packet_end = stream->packets.count, .window = stream->trace->kept};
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
        reader.packet_end = MINIMUM(MAXIMUM(begun, reader.packet_index) + 1, stream->packets.count);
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
    weft_buffer_release(&reader->head);
}

/* Where in the current packet a read starts: positions must keep their alignment. */
static uint64_t origin_bits(const struct reader *reader)
{
    const uint64_t alignment_bits = reader->stream->trace->schema->largest_alignment_bits;
    return reader->position_bits & ~(alignment_bits - 1);
}

/* Reads on from the current position, through as many packets of the same file as fit. The head of
 * a packet that is under way is put before the block. */
static enum weft_status read_block(struct reader *reader, struct batch *batch, struct block *block)
{
    const struct packet *packets = reader->stream->packets.items;
    const struct packet *packet = &packets[reader->packet_index];
    const size_t head_bytes = reader->position_bits > 0 ? reader->head.length : 0;
    uint64_t wanted = reader->next_read_bytes > 0 ? reader->next_read_bytes : batch->read_bytes;
    wanted = MAXIMUM(wanted, reader->least_read_bytes);
    if (reader->position_bits == 0) {
        wanted = MAXIMUM(wanted, packet->head_bits / 8 + 1);
    }
    const uint64_t start = packet->offset_bytes + origin_bits(reader) / 8;
    uint64_t end = content_end_bytes(packet);
    for (const struct packet *next = packet + 1;
         next < packets + reader->packet_end && next < packet + batch->view_capacity &&
         next->file == packet->file && next->offset_bytes >= end &&
         next->offset_bytes + next->head_bits / 8 < start + wanted;
         next++) {
        end = content_end_bytes(next);
    }
    const size_t length = (size_t)MINIMUM(end - start, wanted);

    batch->bytes.length = 0;
    uint8_t *room =
        (uint8_t *)weft_buffer_reserve(&batch->bytes, head_bytes + length + READ_SLACK_BYTES);
    if (!room) {
        return weft_fail_memory(&batch->error);
    }
    if (head_bytes > 0) {
        memcpy(room, reader->head.bytes, head_bytes);
    }
    *block = (struct block){room + head_bytes, start, length, false};
    TRY(weft_file_read(reader->stream->trace->set->files, packet->file, start, room + head_bytes,
                       &block->length, &batch->error));
    memset(room + head_bytes + block->length, 0, READ_SLACK_BYTES);
    block->is_short = block->length < length;
    return WEFT_OK;
}

static enum weft_status fail_changed(struct batch *batch, const struct packet *packet,
                                     const struct block *block)
{
    if (block->is_short) {
        return weft_fail_at(&batch->error, WEFT_ERROR_TRUNCATED, packet->file->path,
                            block->offset_bytes + block->length,
                            "the file shrank while it was being read");
    }
    return weft_fail_at(&batch->error, WEFT_ERROR_DAMAGED, packet->file->path, packet->offset_bytes,
                        "the file changed while it was being read");
}

static enum weft_status open_view(struct reader *reader, struct batch *batch,
                                  const struct block *block, struct scan *scan)
{
    const struct stream *stream = reader->stream;
    const struct packet *packet = &stream->packets.items[reader->packet_index];
    const bool is_under_way = reader->position_bits > 0;
    const uint64_t origin = origin_bits(reader);
    const size_t start = (size_t)(packet->offset_bytes + origin / 8 - block->offset_bytes);
    const size_t head_bytes = (packet->head_bits + 7) / 8;
    const uint8_t *head_start =
        is_under_way ? (const uint8_t *)batch->bytes.bytes : block->bytes + start;

    struct packet_head head;
    if (start + (is_under_way ? 0 : head_bytes) > block->length ||
        weft_head_read(&stream->trace->decoder, head_start, head_bytes, &scan->walk, &head) !=
            HEAD_READ ||
        head.stream_class != stream->stream_class || head.size_bits != packet->head_bits) {
        return fail_changed(batch, packet, block);
    }
    const size_t slot_count = stream->trace->schema->packet_slots + 1U;
    uint64_t *slots = batch->slots.items + batch->view_count * slot_count;
    memcpy(slots, scan->walk.slots, slot_count * sizeof *slots);

    struct packet_view *view = &batch->views[batch->view_count++];
    *view = (struct packet_view){
        .bytes = block->bytes + start,
        .limit_bits = MINIMUM(packet->content_bits - origin, (uint64_t)(block->length - start) * 8),
        .origin_bits = origin,
        .head = head_start,
        .context_bits = head.context_bits,
        .head_bits = head.size_bits,
        .slots = slots,
        .classes = stream->trace->set->classes,
        .stream = stream,
        .packet = packet,
        .cpu = head.cpu,
    };
    if (reader->keeps_roll) {
        const bool may_list =
            head.cpu >= 0 && head.cpu == stream->cpu && weft_window_is_whole(reader->window);
        view->roll = may_list ? &batch->roll : NULL;
        scan->wanted_classes = may_list ? reader->wanted_classes : NULL;
    }
    weft_scan_enter(scan, view, is_under_way ? reader->position_bits - origin : packet->head_bits,
                    is_under_way ? reader->cycles : packet->begin_cycles);
    return WEFT_OK;
}

static void note_oddity(struct batch *batch, enum oddity_kind kind, const struct scan *scan)
{
    if (!batch->oddities[kind].packet) {
        batch->oddities[kind] =
            (struct oddity){scan->view->packet, scan->view->origin_bits + scan->odd_position_bits,
                            scan->odd_from_cycles, scan->cycles};
    }
}

/* A packet's first event is compared with the event before it, not with the packet's beginning. */
static enum scan_stop scan_first_event(const struct reader *reader, struct batch *batch,
                                       struct scan *scan)
{
    const enum scan_stop stop = weft_scan_one(scan);
    if (stop == SCAN_AT_LIMIT || stop == SCAN_FAULT) {
        return stop;
    }
    if (reader->has_cycles && scan->cycles < reader->cycles) {
        scan->odd_from_cycles = reader->cycles;
        note_oddity(batch, ODDITY_STEP_BACK, scan);
    }
    return SCAN_FULL;
}

static enum scan_stop scan_view(struct reader *reader, struct batch *batch, struct scan *scan)
{
    const struct packet_view *view = scan->view;
    const uint64_t start_bits = scan->position_bits;
    enum scan_stop stop = view->origin_bits + start_bits == view->head_bits
                              ? scan_first_event(reader, batch, scan)
                              : SCAN_FULL;
    while (stop != SCAN_AT_LIMIT && stop != SCAN_FAULT && (stop = weft_scan(scan)) != SCAN_FULL) {
        if (stop == SCAN_STEP_BACK || stop == SCAN_FALSE_WRAP) {
            note_oddity(batch, stop == SCAN_STEP_BACK ? ODDITY_STEP_BACK : ODDITY_FALSE_WRAP, scan);
        }
    }
    if (scan->position_bits > start_bits) {
        const uint64_t position_bits = view->origin_bits + scan->position_bits;
        batch->scanned_bytes += position_bits / 8 - reader->position_bits / 8;
        reader->position_bits = position_bits;
        reader->cycles = scan->cycles;
        reader->has_cycles = true;
        reader->least_read_bytes = 0;
    }
    return stop;
}

/* An event that the block merely cuts is taken by the next read, which may have to be longer. */
static enum weft_status settle_fault(struct reader *reader, struct batch *batch,
                                     const struct block *block, const struct scan *scan)
{
    const struct packet_view *view = scan->view;
    const struct packet *packet = view->packet;
    const uint64_t offset_bytes =
        packet->offset_bytes + (view->origin_bits + scan->position_bits) / 8;
    if (scan->walk.fault != FAULT_CUT ||
        scan->walk.fault_value > packet->content_bits - view->origin_bits) {
        return weft_walk_explain(&scan->walk, "the event", "its packet's content",
                                 packet->file->path, offset_bytes, &batch->error);
    }
    if (block->is_short) {
        return fail_changed(batch, packet, block);
    }
    if (batch->scanned_bytes == 0) {
        if (block->length >= LIMIT_EVENT_BYTES || scan->walk.fault_value / 8 > LIMIT_EVENT_BYTES) {
            return weft_fail_at(&batch->error, WEFT_ERROR_LIMIT, packet->file->path, offset_bytes,
                                "the event is larger than the limit of %d MiB",
                                LIMIT_EVENT_BYTES >> 20);
        }
        reader->least_read_bytes = MINIMUM(4 * block->length, LIMIT_EVENT_BYTES);
    }
    return WEFT_OK;
}

/* Scans the current packet. Returns WEFT_END if the block or the batch ends before it does. */
static enum weft_status scan_packet(struct reader *reader, struct batch *batch,
                                    const struct block *block, struct scan *scan)
{
    TRY(open_view(reader, batch, block, scan));
    const struct packet_view *view = scan->view;
    const enum scan_stop stop = scan_view(reader, batch, scan);
    if (view->origin_bits + scan->position_bits == view->packet->content_bits) {
        reader->packet_index++;
        reader->position_bits = 0;
        return WEFT_OK;
    }
    if (stop == SCAN_AT_LIMIT) {
        weft_walk_fail(&scan->walk, FAULT_CUT, view->limit_bits + 1);
    }
    if (stop != SCAN_FULL) {
        TRY(settle_fault(reader, batch, block, scan));
    }
    reader->head.length = 0;
    weft_buffer_append(&reader->head, view->head, (view->head_bits + 7) / 8);
    return reader->head.failed ? weft_fail_memory(&batch->error) : WEFT_END;
}

static bool can_scan_next_packet(const struct reader *reader, const struct batch *batch,
                                 const struct block *block, const struct scan *scan)
{
    if (reader->packet_index == reader->packet_end || scan->next == scan->end ||
        batch->view_count == batch->view_capacity) {
        return false;
    }
    const struct packet *packet = &reader->stream->packets.items[reader->packet_index];
    return packet->file == scan->view->packet->file &&
           packet->offset_bytes >= block->offset_bytes &&
           packet->offset_bytes + (packet->head_bits + 7) / 8 <=
               block->offset_bytes + block->length;
}

static enum weft_status scan_block(struct reader *reader, struct batch *batch)
{
    const size_t slot_count = reader->stream->trace->schema->packet_slots + 1U;
    if (!VECTOR_RESERVE(&batch->slots, batch->view_capacity * slot_count) ||
        (reader->keeps_roll && !weft_batch_open_roll(batch))) {
        return weft_fail_memory(&batch->error);
    }
    struct block block = {0};
    TRY(read_block(reader, batch, &block));

    struct scan scan; /* not cleared: the slots are many */
    scan.stream_class = reader->stream->stream_class;
    scan.wanted_classes = reader->wanted_classes;
    scan.counts = weft_window_is_whole(reader->window) ? reader->counts : NULL;
    scan.origin_ns = (uint64_t)weft_stream_local_ns(reader->stream, 0);
    scan.all_cycles = 0;
    scan.marks.part_bytes = reader->mark_bytes;
    scan.next = batch->events;
    scan.end = batch->events + batch->event_capacity;
    enum weft_status status = WEFT_OK;
    do {
        status = scan_packet(reader, batch, &block, &scan);
    } while (status == WEFT_OK && can_scan_next_packet(reader, batch, &block, &scan));
    batch->event_count = (size_t)(scan.next - batch->events);
    batch->all_cycles = scan.all_cycles;
    reader->mark_bytes = scan.marks.part_bytes;

    /* Small events fill the batch early, and what is left of the block would be read twice. */
    const size_t used_bytes = (size_t)MINIMUM(batch->scanned_bytes, batch->read_bytes);
    const size_t next_bytes = scan.next == scan.end ? used_bytes + 256 : reader->next_read_bytes;
    reader->next_read_bytes = MINIMUM(next_bytes + next_bytes / 8, batch->read_bytes);
    return status == WEFT_END ? WEFT_OK : status;
}

void weft_reader_fill(struct reader *reader, struct batch *batch)
{
    const struct stream *stream = reader->stream;
    weft_error_destroy(batch->error);
    batch->error = NULL;
    batch->event_count = batch->view_count = 0;
    batch->scanned_bytes = 0;
    memset(batch->oddities, 0, sizeof batch->oddities);

    batch->status = reader->packet_index < reader->packet_end ? scan_block(reader, batch) : WEFT_OK;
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
