/* Fills a batch with one read of a stream file, whose packets are scanned where they lie. */
#include "base/error.h"
#include "decode/bits.h"
#include "decode/head.h"
#include "decode/scan.h"
#include "format/ctf/format.h"

/* A reader's `format_state`. */
struct pace {
    size_t next_read_bytes; /* 0 for the batch's usual */
    size_t least_read_bytes;
    uint32_t mark_bytes; /* `part_bytes` of the last marks */
    struct buffer head;  /* of the packet that is under way */
};

static struct pace *pace_of(const struct reader *reader)
{
    return reader->format_state;
}

/* The bytes of one read. */
struct chunk {
    const uint8_t *bytes;
    uint64_t offset_bytes; /* in the file */
    size_t length;
    bool is_short; /* the file has shrunk */
};

static uint64_t content_end_bytes(const struct packet *packet)
{
    return packet->offset_bytes + (packet->content_bits + 7) / 8;
}

/* Where in the current packet a read starts: positions must keep their alignment. */
static uint64_t origin_bits(const struct reader *reader)
{
    const uint64_t alignment_bits = reader->stream->trace->schema->largest_alignment_bits;
    return reader->position_bits & ~(alignment_bits - 1);
}

/* Reads on from the current position, through as many packets of the same file as fit. The head of
 * a packet that is under way is put before the chunk. */
static enum weft_status read_chunk(struct reader *reader, struct batch *batch, struct chunk *chunk)
{
    const struct packet *packets = reader->stream->packets.items;
    const struct packet *packet = &packets[reader->packet_index];
    const size_t head_bytes = reader->position_bits > 0 ? pace_of(reader)->head.length : 0;
    uint64_t wanted =
        pace_of(reader)->next_read_bytes > 0 ? pace_of(reader)->next_read_bytes : batch->read_bytes;
    wanted = MAXIMUM(wanted, pace_of(reader)->least_read_bytes);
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
        memcpy(room, pace_of(reader)->head.bytes, head_bytes);
    }
    *chunk = (struct chunk){room + head_bytes, start, length, false};
    TRY(weft_file_read(reader->stream->trace->set->files, packet->file, start, room + head_bytes,
                       &chunk->length, &batch->error));
    memset(room + head_bytes + chunk->length, 0, READ_SLACK_BYTES);
    chunk->is_short = chunk->length < length;
    return WEFT_OK;
}

static enum weft_status fail_changed(struct batch *batch, const struct packet *packet,
                                     const struct chunk *chunk)
{
    if (chunk->is_short) {
        return weft_fail_at(&batch->error, WEFT_ERROR_TRUNCATED, packet->file->path,
                            chunk->offset_bytes + chunk->length,
                            "the file shrank while it was being read");
    }
    return weft_fail_at(&batch->error, WEFT_ERROR_DAMAGED, packet->file->path, packet->offset_bytes,
                        "the file changed while it was being read");
}

static enum weft_status open_view(struct reader *reader, struct batch *batch,
                                  const struct chunk *chunk, struct scan *scan)
{
    const struct stream *stream = reader->stream;
    const struct packet *packet = &stream->packets.items[reader->packet_index];
    const bool is_under_way = reader->position_bits > 0;
    const uint64_t origin = origin_bits(reader);
    const size_t start = (size_t)(packet->offset_bytes + origin / 8 - chunk->offset_bytes);
    const size_t head_bytes = (packet->head_bits + 7) / 8;
    const uint8_t *head_start =
        is_under_way ? (const uint8_t *)batch->bytes.bytes : chunk->bytes + start;

    struct packet_head head;
    if (start + (is_under_way ? 0 : head_bytes) > chunk->length ||
        weft_head_read(&stream->trace->decoder, head_start, head_bytes, &scan->walk, &head) !=
            HEAD_READ ||
        head.stream_class != stream->stream_class || head.size_bits != packet->head_bits) {
        return fail_changed(batch, packet, chunk);
    }
    const size_t slot_count = stream->trace->schema->packet_slots + 1U;
    uint64_t *slots = batch->slots.items + batch->view_count * slot_count;
    memcpy(slots, scan->walk.slots, slot_count * sizeof *slots);

    struct packet_view *view = weft_batch_add_view(batch, stream, packet);
    view->bytes = chunk->bytes + start;
    view->limit_bits =
        MINIMUM(packet->content_bits - origin, (uint64_t)(chunk->length - start) * 8);
    view->origin_bits = origin;
    view->head = head_start;
    view->context_bits = head.context_bits;
    view->slots = slots;
    view->cpu = head.cpu;
    scan->counts = weft_reader_counts_packet(reader) ? reader->counts : NULL;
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

static bool is_past_next_packet(const struct reader *reader)
{
    const struct stream *stream = reader->stream;
    return stream->is_seekable && reader->packet_index + 1 < stream->packets.count &&
           reader->cycles > stream->packets.items[reader->packet_index + 1].begin_cycles;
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
        pace_of(reader)->least_read_bytes = 0;
        if (UNLIKELY(is_past_next_packet(reader))) {
            note_oddity(batch, ODDITY_LATE, scan);
        }
    }
    return stop;
}

/* An event that the chunk merely cuts is taken by the next read, which may have to be longer. */
static enum weft_status settle_fault(struct reader *reader, struct batch *batch,
                                     const struct chunk *chunk, const struct scan *scan)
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
    if (chunk->is_short) {
        return fail_changed(batch, packet, chunk);
    }
    if (batch->scanned_bytes == 0) {
        if (chunk->length >= LIMIT_EVENT_BYTES || scan->walk.fault_value / 8 > LIMIT_EVENT_BYTES) {
            return weft_fail_at(&batch->error, WEFT_ERROR_LIMIT, packet->file->path, offset_bytes,
                                "the event is larger than the limit of %d MiB",
                                LIMIT_EVENT_BYTES >> 20);
        }
        pace_of(reader)->least_read_bytes = MINIMUM(4 * chunk->length, LIMIT_EVENT_BYTES);
    }
    return WEFT_OK;
}

/* Scans the current packet. Returns WEFT_END if the chunk or the batch ends before it does. */
static enum weft_status scan_packet(struct reader *reader, struct batch *batch,
                                    const struct chunk *chunk, struct scan *scan)
{
    TRY(open_view(reader, batch, chunk, scan));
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
        TRY(settle_fault(reader, batch, chunk, scan));
    }
    pace_of(reader)->head.length = 0;
    weft_buffer_append(&pace_of(reader)->head, view->head, (view->head_bits + 7) / 8);
    return pace_of(reader)->head.failed ? weft_fail_memory(&batch->error) : WEFT_END;
}

static bool can_scan_next_packet(const struct reader *reader, const struct batch *batch,
                                 const struct chunk *chunk, const struct scan *scan)
{
    if (reader->packet_index == reader->packet_end || scan->next == scan->end ||
        batch->view_count == batch->view_capacity) {
        return false;
    }
    const struct packet *packet = &reader->stream->packets.items[reader->packet_index];
    return packet->file == scan->view->packet->file &&
           packet->offset_bytes >= chunk->offset_bytes &&
           packet->offset_bytes + (packet->head_bits + 7) / 8 <=
               chunk->offset_bytes + chunk->length;
}

enum weft_status weft_ctf_fill(struct reader *reader, struct batch *batch)
{
    const size_t slot_count = reader->stream->trace->schema->packet_slots + 1U;
    if (!reader->format_state) {
        reader->format_state = calloc(1, sizeof(struct pace));
    }
    if (!reader->format_state ||
        !VECTOR_RESERVE(&batch->slots, batch->view_capacity * slot_count) ||
        (reader->keeps_roll && !weft_batch_open_roll(batch))) {
        return weft_fail_memory(&batch->error);
    }
    struct chunk chunk = {0};
    TRY(read_chunk(reader, batch, &chunk));

    struct scan scan; /* not cleared: the slots are many */
    scan.stream_class = reader->stream->stream_class;
    scan.wanted_classes = reader->wanted_classes;
    scan.kept_classes = reader->kept_classes;
    scan.first_class = reader->stream->trace->first_class_index;
    scan.origin_ns = (uint64_t)weft_stream_local_ns(reader->stream, 0);
    scan.all_cycles = 0;
    scan.marks.part_bytes = pace_of(reader)->mark_bytes;
    scan.next = batch->events;
    scan.end = batch->events + batch->event_capacity;
    enum weft_status status = WEFT_OK;
    do {
        status = scan_packet(reader, batch, &chunk, &scan);
    } while (status == WEFT_OK && can_scan_next_packet(reader, batch, &chunk, &scan));
    batch->event_count = (size_t)(scan.next - batch->events);
    batch->all_cycles = scan.all_cycles;
    pace_of(reader)->mark_bytes = scan.marks.part_bytes;

    /* Small events fill the batch early, and what is left of the chunk would be read twice. */
    const size_t used_bytes = (size_t)MINIMUM(batch->scanned_bytes, batch->read_bytes);
    const size_t next_bytes =
        scan.next == scan.end ? used_bytes + 256 : pace_of(reader)->next_read_bytes;
    pace_of(reader)->next_read_bytes = MINIMUM(next_bytes + next_bytes / 8, batch->read_bytes);
    return status == WEFT_END ? WEFT_OK : status;
}

void weft_ctf_release_reader(void *state)
{
    struct pace *pace = state;
    weft_buffer_release(&pace->head);
    free(pace);
}
