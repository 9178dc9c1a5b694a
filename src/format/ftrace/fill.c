/* Fills a batch from one block, whose wanted records are packed into its bytes. */
#include "format/ftrace/format.h"
#include "format/ftrace/records.h"

/* A reader's `format_state`. Positions count unpacked bytes from the packet's first block. */
struct progress_in_packet {
    struct block block;
    uint64_t block_position;
    size_t next_page; /* in the block */
    struct page_walk walk;
    uint64_t last_time;
};

struct filling {
    struct dat *dat;
    struct reader *reader;
    struct batch *batch;
    struct progress_in_packet *state;
    const struct packet *packet;
    uint64_t begin_position;
    uint64_t end_position;
    uint64_t origin_ns;
};

static NEVER_INLINE void note_step_back(const struct filling *filling, const uint8_t *entry,
                                        uint64_t from, uint64_t to)
{
    struct oddity *oddity = &filling->batch->oddities[ODDITY_STEP_BACK];
    const struct block *block = &filling->state->block;
    const uint64_t offset_bytes =
        block->offset_bytes +
        (block->cpu->is_compressed ? 0 : (size_t)(entry - (const uint8_t *)block->pages.bytes));
    if (!oddity->packet) {
        *oddity =
            (struct oddity){filling->packet, (offset_bytes - filling->packet->offset_bytes) * 8,
                            weft_dat_clock_convert(&filling->dat->clock, block->cpu->cpu, from),
                            weft_dat_clock_convert(&filling->dat->clock, block->cpu->cpu, to)};
    }
}

static bool is_full(const struct batch *batch)
{
    return batch->event_count == batch->event_capacity || batch->bytes.length >= batch->read_bytes;
}

static const bool *wanted_of(const struct filling *filling)
{
    return filling->reader->keeps_roll ? NULL : filling->reader->wanted_classes;
}

/* Takes those records that are short and need only a copy, which are nearly all. */
static ALWAYS_INLINE void take_plain(const struct filling *filling, bool big_endian)
{
    const bool *wanted = wanted_of(filling);
    struct batch *batch = filling->batch;
    struct page_walk *walk = &filling->state->walk;
    const struct record_entry *entries = filling->dat->entries;
    const size_t id_count = filling->dat->formats.count;
    const uint32_t first_class = filling->reader->stream->trace->first_class_index;
    const struct packet_view *view = batch->views;
    const uint64_t origin_ns = filling->origin_ns;
    char *const bytes = batch->bytes.bytes;
    size_t length = batch->bytes.length;
    struct weft_event *event = batch->events + batch->event_count;
    const uint8_t *next = walk->next;
    const uint8_t *const end = walk->end;
    /* A record takes two words at least, and packing shortens it. */
    const size_t room =
        MINIMUM(batch->read_bytes - length, (batch->event_capacity - batch->event_count) * 8);
    const uint8_t *const stop = next + MINIMUM(room, (size_t)(end - next));
    uint64_t time = walk->time;
    while (next < stop) {
        const struct entry_header header = weft_entry_header(next, big_endian);
        const struct record record = {next, next + 4, (size_t)header.type * 4};
        const size_t id = weft_record_id(&record, big_endian);
        if (UNLIKELY(header.type - 1 >= TYPE_PADDING - 1) ||
            UNLIKELY(record.size_bytes + 4 > (size_t)(end - next)) || UNLIKELY(id >= id_count)) {
            break;
        }
        const uint32_t class_index = first_class + entries[id].class_index;
        const size_t is_wanted = wanted ? wanted[class_index] : 1;
        if (UNLIKELY(record.size_bytes < entries[id].plain_bytes[is_wanted])) {
            break;
        }
        time += header.delta;
        *event = (struct weft_event){(int64_t)(origin_ns + time), time, view, class_index,
                                     (uint32_t)length * 8};
        const size_t copied_bytes = entries[id].copied_bytes * is_wanted;
        memcpy(bytes + length, record.bytes + RECORD_ID_BYTES, MOST_COPIED_BYTES);
        length += copied_bytes;
        event += is_wanted;
        next = record.bytes + record.size_bytes;
    }
    if (next > walk->next) {
        walk->next = next;
        walk->time = filling->state->last_time = time;
    }
    batch->event_count = (size_t)(event - batch->events);
    batch->bytes.length = length;
}

static NEVER_INLINE void take_plain_in_either_order(const struct filling *filling)
{
    if (filling->dat->abi.big_endian) {
        take_plain(filling, true);
    } else {
        take_plain(filling, false);
    }
}

static enum weft_status take_any(const struct filling *filling, const struct record *record)
{
    struct batch *batch = filling->batch;
    struct progress_in_packet *state = filling->state;
    const struct dat *dat = filling->dat;
    const size_t id = weft_record_id(record, dat->abi.big_endian);
    const uint32_t class_index = filling->reader->stream->trace->first_class_index +
                                 dat->entries[MINIMUM(id, dat->formats.count)].class_index;
    const bool is_wanted = !wanted_of(filling) || wanted_of(filling)[class_index];
    const uint64_t time = state->walk.time;
    batch->events[batch->event_count] =
        (struct weft_event){(int64_t)(filling->origin_ns + time), time, batch->views, class_index,
                            (uint32_t)batch->bytes.length * 8};
    TRY(weft_dat_pack(&state->block, record, is_wanted ? &batch->bytes : NULL, &batch->error));
    if (UNLIKELY(time < state->last_time)) {
        note_step_back(filling, record->entry, state->last_time, time);
    }
    state->last_time = time;
    batch->event_count += is_wanted;
    return WEFT_OK;
}

/* Takes the records of the page at hand, or as many as fit. */
static enum weft_status take_records(const struct filling *filling)
{
    struct batch *batch = filling->batch;
    struct progress_in_packet *state = filling->state;
    struct page_walk *walk = &state->walk;
    const bool big_endian = filling->dat->abi.big_endian;
    for (struct record record; !is_full(batch);) {
        if (walk->time >= state->last_time) { /* else the next record may step back */
            take_plain_in_either_order(filling);
        }
        if (is_full(batch) || !weft_page_next(walk, big_endian, &record)) {
            break;
        }
        TRY(take_any(filling, &record));
    }
    return walk->next < walk->end && !is_full(batch)
               ? weft_block_fail(&state->block, walk->next, ENTRY_OVERRUNS_PAGE, &batch->error)
               : WEFT_OK;
}

/* How much of the block belongs to the packet or comes before it. */
static size_t block_end(const struct filling *filling)
{
    const struct progress_in_packet *state = filling->state;
    return (size_t)MINIMUM(state->block.pages.length,
                           filling->end_position - state->block_position);
}

static enum weft_status open_page(const struct filling *filling)
{
    struct progress_in_packet *state = filling->state;
    const struct block *block = &state->block;
    const uint8_t *bytes = (const uint8_t *)block->pages.bytes;
    const size_t start = state->next_page;
    const bool is_first = state->block_position + start <= filling->begin_position;
    struct page page;
    const char *fault = weft_page_open(block, start, block_end(filling), &page);
    if (!fault && page.follows_loss && !is_first) {
        fault = "a page follows lost events, though the file's statistics count none";
    }
    if (fault) {
        return weft_block_fail(block, bytes + start, fault, &filling->batch->error);
    }
    /* After damage, a packet may start within a page. */
    for (struct record record; is_first && page.walk.next < bytes + filling->begin_position &&
                               weft_page_next(&page.walk, filling->dat->abi.big_endian, &record);) {
    }
    state->walk = page.walk;
    state->next_page += block->cpu->page_bytes;
    return WEFT_OK;
}

static enum weft_status load_block(const struct filling *filling)
{
    struct progress_in_packet *state = filling->state;
    struct block *block = &state->block;
    struct batch *batch = filling->batch;
    state->block_position += block->pages.length;
    const uint64_t rest = filling->end_position - state->block_position;
    TRY(weft_block_advance(block, (size_t)MINIMUM(rest, batch->read_bytes), &batch->error));
    state->next_page =
        state->block_position > 0
            ? 0
            : (size_t)(filling->begin_position - filling->begin_position % block->cpu->page_bytes);
    if (block->plain_bytes <= (state->block_position > 0 ? 0 : filling->begin_position)) {
        return weft_fail_at(&batch->error, WEFT_ERROR_DAMAGED, filling->dat->file->path,
                            block->offset_bytes, "the file changed while it was being read");
    }
    return weft_block_load(block, &batch->error);
}

static enum weft_status take_block(const struct filling *filling)
{
    const struct progress_in_packet *state = filling->state;
    if (state->walk.next == state->walk.end && state->next_page >= block_end(filling)) {
        TRY(load_block(filling));
    }
    while (!is_full(filling->batch)) {
        if (state->walk.next == state->walk.end) {
            if (state->next_page >= block_end(filling)) {
                break;
            }
            TRY(open_page(filling));
        }
        TRY(take_records(filling));
    }
    return WEFT_OK;
}

static void finish_times(const struct filling *filling)
{
    struct batch *batch = filling->batch;
    const struct dat_clock *clock = &filling->dat->clock;
    batch->all_cycles = filling->state->last_time;
    if (!weft_dat_clock_converts(clock) && !batch->oddities[ODDITY_STEP_BACK].packet) {
        return;
    }
    for (size_t i = 0; i < batch->event_count; i++) {
        struct weft_event *event = &batch->events[i];
        event->cycles =
            weft_dat_clock_convert(clock, filling->state->block.cpu->cpu, event->cycles);
        event->time_ns = (int64_t)(filling->origin_ns + event->cycles);
        batch->all_cycles |= event->cycles;
    }
}

static void move_reader(const struct filling *filling, bool has_failed)
{
    const struct progress_in_packet *state = filling->state;
    struct reader *reader = filling->reader;
    const size_t reached =
        state->walk.next < state->walk.end
            ? (size_t)(state->walk.next - (const uint8_t *)state->block.pages.bytes)
            : state->next_page;
    const uint64_t position = MAXIMUM(
        filling->begin_position, MINIMUM(state->block_position + reached, filling->end_position));
    const uint64_t position_bits = (position - filling->begin_position) * 8;
    const bool is_done = position == filling->end_position && !has_failed;
    filling->batch->scanned_bytes =
        (position_bits - MINIMUM(reader->position_bits, position_bits)) / 8;
    reader->cycles =
        weft_dat_clock_convert(&filling->dat->clock, state->block.cpu->cpu, state->last_time);
    reader->packet_index += is_done;
    reader->position_bits = is_done ? 0 : position_bits;
}

enum weft_status weft_dat_fill(struct reader *reader, struct batch *batch)
{
    const struct stream *stream = reader->stream;
    struct dat *dat = stream->trace->folders.items[0]->format_state;
    const struct cpu_data *cpu = &dat->cpus.items[stream->id];
    const struct packet *packet = &stream->packets.items[reader->packet_index];
    if (!reader->format_state) {
        reader->format_state = calloc(1, sizeof(struct progress_in_packet));
    }
    struct progress_in_packet *state = reader->format_state;
    batch->bytes.length = 0;
    if (!state || (reader->keeps_roll && !weft_batch_open_roll(batch)) ||
        !weft_buffer_reserve(&batch->bytes,
                             batch->read_bytes + MOST_COPIED_BYTES + READ_SLACK_BYTES)) {
        return weft_fail_memory(&batch->error);
    }
    if (reader->position_bits == 0) {
        state->block.pages.length = 0;
        *state = (struct progress_in_packet){.block = {dat, cpu,
                                                       .next_offset_bytes = packet->offset_bytes,
                                                       .pages = state->block.pages},
                                             .last_time = state->last_time};
    }
    const uint64_t lead_bytes = cpu->lead_bytes.items[reader->packet_index];
    const struct filling filling = {dat,
                                    reader,
                                    batch,
                                    state,
                                    packet,
                                    lead_bytes,
                                    lead_bytes + packet->content_bits / 8,
                                    (uint64_t)weft_stream_local_ns(stream, 0)};
    struct packet_view *view = weft_batch_add_view(batch, stream, packet);
    const enum weft_status status = packet->content_bits > 0 ? take_block(&filling) : WEFT_OK;

    char *slack = weft_buffer_reserve(&batch->bytes, READ_SLACK_BYTES);
    if (!slack) {
        batch->event_count = batch->view_count = 0;
        return weft_fail_memory(&batch->error);
    }
    memset(slack, 0, READ_SLACK_BYTES);
    view->head = cpu->head;
    view->bytes = (const uint8_t *)batch->bytes.bytes;
    view->limit_bits = (uint64_t)batch->bytes.length * 8;
    finish_times(&filling);
    move_reader(&filling, status != WEFT_OK);
    return status;
}

void weft_dat_release_reader(void *state)
{
    weft_block_release(&((struct progress_in_packet *)state)->block);
    free(state);
}
