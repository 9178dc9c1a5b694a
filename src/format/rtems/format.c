#include "format/rtems/format.h"

#include "decode/bits.h"
#include "format/ctf/format.h"
#include "format/ctf/metadata/metadata.h"
#include "format/rtems/capture.h"
#include "format/rtems/replay.h"

enum {
    RECOGNISED_BYTES = 4 << 20 /* a console log can be long before its dump */
};

struct opening {
    struct found_trace *found;
    bool lost_warning;
};

static void keep_warning(void *context, const char *warning)
{
    struct opening *opening = context;
    const char *kept = weft_arena_text(&opening->found->arena, warning);
    opening->lost_warning |= !kept || !VECTOR_PUSH(&opening->found->warnings, kept);
}

/* A file for each CPU, of the size that its conversion has. */
static bool finish_index(struct capture_index *index)
{
    for (uint32_t cpu = 0; cpu < index->target.cpu_count; cpu++) {
        const struct cpu_index *own = &index->cpus[cpu];
        const struct packet *last = &own->packets.items[own->packets.count - 1];
        const struct input_file file = {.path = index->found->path,
                                        .size_bytes = last->offset_bytes + last->content_bits / 8,
                                        .descriptor = -1};
        weft_rtems_notes_sort(&index->notes[cpu]);
        if (!VECTOR_PUSH(&index->found->files, file)) {
            return false;
        }
    }
    return true;
}

static enum weft_status open_capture(const struct input_file *file, struct found_trace *found,
                                     bool *recognised, struct weft_error **error)
{
    struct opening opening = {.found = found};
    const struct weft_rtems_options options = {
        .input_path = file->path, .context = &opening, .warn = keep_warning};
    struct capture_index *index = found->format_state = calloc(1, sizeof *index);
    if (!index) {
        return weft_fail_memory(error);
    }
    index->found = found;
    index->records = *file;
    index->records.path = found->path;
    struct conversion conversion = {.index = index};
    struct weft_error *failure = NULL;
    enum weft_status status = weft_rtems_capture_convert(
        &options, file->is_member ? file : NULL, NULL,
        (struct packet_sink){weft_rtems_index_add_packet, index}, &conversion, &failure);
    *recognised = conversion.is_recognised;
    if (status == WEFT_OK) {
        found->stands_alone = true;
        found->metadata = conversion.metadata;
        found->damage = conversion.damage;
        found->skipped_bytes = conversion.skipped_bytes;
        return opening.lost_warning || !finish_index(index) ? weft_fail_memory(error) : WEFT_OK;
    }
    const bool is_other_format =
        !*recognised && (status == WEFT_ERROR_INVALID || status == WEFT_ERROR_TRUNCATED);
    status = is_other_format ? WEFT_OK : weft_fail_like(error, failure);
    weft_error_destroy(failure);
    weft_rtems_conversion_release(&conversion);
    return status;
}

static enum weft_status drop_packet(void *context, uint32_t cpu, const void *bytes, size_t length,
                                    struct weft_error **error)
{
    (void)context;
    (void)cpu;
    (void)bytes;
    (void)length;
    (void)error;
    return WEFT_OK;
}

static enum weft_status recognise_capture(const char *path, bool *recognised,
                                          struct weft_error **error)
{
    const struct weft_rtems_options options = {.input_path = path, .limit_bytes = RECOGNISED_BYTES};
    struct conversion conversion = {0};
    const enum weft_status status = weft_rtems_capture_convert(
        &options, NULL, NULL, (struct packet_sink){drop_packet, NULL}, &conversion, NULL);
    weft_rtems_conversion_release(&conversion);
    *recognised = status == WEFT_OK;
    return status == WEFT_ERROR_MEMORY ? weft_fail_memory(error) : WEFT_OK;
}

/* The classes are those that `weft rtems` declares, so one text serves both. */
static enum weft_status describe(const struct weft_traces *set, struct found_trace *found,
                                 struct schema_cache *cache, struct weft_error **error)
{
    (void)set;
    const struct metadata_input input = {found->path, found->metadata.bytes, found->metadata.length,
                                         NULL, cache};
    TRY(weft_metadata_parse(&input, &found->schema, error));
    weft_buffer_release(&found->metadata);
    found->format_name = "RTEMS";
    found->producer = weft_ctf_producer(found->schema);
    return WEFT_OK;
}

static enum weft_status read_file(const struct found_trace *found, size_t cpu, uint64_t limit_bytes,
                                  void (*take)(void *context, const void *bytes, size_t length),
                                  void *context, struct weft_error **error)
{
    struct capture_index *index = found->format_state;
    const struct cpu_index *own = &index->cpus[cpu];
    struct replay *replay = NULL;
    enum weft_status status =
        weft_rtems_replay_create(index, NULL, (uint32_t)cpu, 0, own->packets.count, &replay, error);
    for (size_t i = 0; status == WEFT_OK && limit_bytes > 0; i++) {
        const size_t length = (size_t)MINIMUM(own->packets.items[i].content_bits / 8, limit_bytes);
        const uint8_t *bytes = NULL;
        if ((status = weft_rtems_replay_packet(replay, i, &bytes, error)) == WEFT_OK) {
            take(context, bytes, length);
        }
        limit_bytes -= length;
    }
    weft_rtems_replay_destroy(replay);
    return status;
}

static bool add_streams(struct weft_trace *trace)
{
    const struct found_trace *found = trace->folders.items[0];
    const struct capture_index *index = found->format_state;
    for (uint32_t cpu = 0; cpu < index->target.cpu_count; cpu++) {
        if (!VECTOR_PUSH(&trace->streams,
                         (struct stream){.id = cpu,
                                         .cpu = (int32_t)cpu,
                                         .trace = trace,
                                         .stream_class = trace->decoder.stream_classes})) {
            return false;
        }
        for (size_t i = 0; i < index->cpus[cpu].packets.count; i++) {
            struct packet packet = index->cpus[cpu].packets.items[i];
            packet.file = &found->files.items[cpu];
            if (!VECTOR_PUSH(&trace->streams.items[cpu].packets, packet)) {
                return false;
            }
        }
    }
    return true;
}

static enum weft_status list_streams(struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        if (weft_format_of(trace) == &weft_rtems_format && !add_streams(trace)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static size_t payload_bytes(const struct vocabulary *vocabulary, uint32_t id,
                            const uint8_t *payload)
{
    if (id < WEFT_RTEMS_EVENT_COUNT) {
        return vocabulary->kinds[id] == ITEM_CODE ? strlen((const char *)payload) + 1
                                                  : RTEMS_WORD_BYTES;
    }
    return id == RTEMS_SCHED_SWITCH_ID ? RTEMS_SCHED_SWITCH_BYTES
           : id == RTEMS_IRQ_ENTRY_ID  ? RTEMS_IRQ_ENTRY_BYTES
                                       : RTEMS_WORD_BYTES;
}

/* Takes the events that start in the first `length` bytes, or as many as fit. They were made here,
 * so nothing needs checking. Returns where they end. */
static size_t take_events(struct reader *reader, struct batch *batch,
                          const struct vocabulary *vocabulary, const uint8_t *bytes, size_t length)
{
    const uint32_t first_class = reader->stream->trace->first_class_index;
    const uint64_t origin_ns = (uint64_t)weft_stream_local_ns(reader->stream, 0);
    const bool *wanted = reader->keeps_roll ? NULL : reader->wanted_classes;
    struct weft_event *event = batch->events;
    size_t offset = 0;
    uint64_t cycles = 0;
    while (offset < length && event < batch->events + batch->event_capacity) {
        const uint32_t id = (uint32_t)weft_load_word(bytes + offset + 1, false);
        cycles = weft_load_word(bytes + offset + 1 + sizeof id, false);
        offset += RTEMS_EVENT_HEADER_BYTES;
        *event = (struct weft_event){(int64_t)(origin_ns + cycles), cycles, batch->views,
                                     first_class + id, (uint32_t)offset * 8};
        event += !wanted || wanted[first_class + id];
        offset += payload_bytes(vocabulary, id, bytes + offset);
    }
    batch->event_count = (size_t)(event - batch->events);
    batch->all_cycles = cycles; /* the latest */
    reader->cycles = offset > 0 ? cycles : reader->cycles;
    return offset;
}

static enum weft_status find_packet(struct reader *reader, const uint8_t **bytes,
                                    struct weft_error **error)
{
    const struct weft_trace *trace = reader->stream->trace;
    if (!reader->format_state) {
        struct replay *replay = NULL;
        const enum weft_status status = weft_rtems_replay_create(
            trace->folders.items[0]->format_state, trace->set->files, (uint32_t)reader->stream->cpu,
            reader->packet_index, reader->packet_end, &replay, error);
        reader->format_state = replay;
        TRY(status);
    }
    return weft_rtems_replay_packet(reader->format_state, reader->packet_index, bytes, error);
}

static enum weft_status fill(struct reader *reader, struct batch *batch)
{
    const struct capture_index *index = reader->stream->trace->folders.items[0]->format_state;
    const struct packet *packet = &reader->stream->packets.items[reader->packet_index];
    const uint8_t *bytes = NULL;
    if (reader->keeps_roll && !weft_batch_open_roll(batch)) {
        return weft_fail_memory(&batch->error);
    }
    TRY(find_packet(reader, &bytes, &batch->error));
    const size_t start = (size_t)MAXIMUM(reader->position_bits / 8, RTEMS_PACKET_HEAD_BYTES);
    const size_t rest = (size_t)packet->content_bits / 8 - start;
    const size_t length = take_events(reader, batch, &index->target.vocabulary, bytes + start,
                                      MINIMUM(rest, batch->read_bytes));
    batch->bytes.length = 0;
    uint8_t *room = (uint8_t *)weft_buffer_reserve(&batch->bytes, RTEMS_PACKET_HEAD_BYTES + length +
                                                                      READ_SLACK_BYTES);
    if (!room) {
        batch->event_count = 0;
        return weft_fail_memory(&batch->error);
    }
    struct packet_view *view = weft_batch_add_view(batch, reader->stream, packet);
    view->head = memcpy(room, bytes, RTEMS_PACKET_HEAD_BYTES);
    view->context_bits = RTEMS_PACKET_HEADER_BYTES * 8;
    view->bytes = memcpy(room + RTEMS_PACKET_HEAD_BYTES, bytes + start, length);
    view->origin_bits = (uint64_t)start * 8;
    view->limit_bits = (uint64_t)length * 8;
    memset(room + RTEMS_PACKET_HEAD_BYTES + length, 0, READ_SLACK_BYTES);

    batch->scanned_bytes = start + length - reader->position_bits / 8;
    reader->packet_index += length == rest;
    reader->position_bits = length == rest ? 0 : (uint64_t)(start + length) * 8;
    return WEFT_OK;
}

const struct format weft_rtems_format = {
    .open = open_capture,
    .recognise = recognise_capture,
    .describe = describe,
    .read_file = read_file,
    .list_streams = list_streams,
    .fill = fill,
    .release_reader = weft_rtems_replay_destroy,
    .release_found = weft_rtems_index_destroy,
};
