/* Reads a block, puts its records in order, and packs them into batches. */
#include "format/perf/records.h"

enum {
    LOAD_SLACK_BYTES = PREFETCH_BYTES,
    MOST_RUN_FIELD_BYTES = 2 * PACK_STEP_BYTES,
    RUN_SLACK_BYTES = 4 * PACK_STEP_BYTES + READ_SLACK_BYTES, /* for the last event of a run */
    /* Interrupts swap neighbours. More disorder than that is left to a real sort. */
    MOST_INSERTION_STEPS = 16,
};

struct entry {
    uint64_t time_ns;
    uint32_t offset_bytes; /* in `bytes` */
    uint32_t class_id;
};

/* The block at hand. */
struct perf_reader {
    const struct perf_recording *recording;
    const struct perf_block *block;
    struct buffer bytes;
    VECTOR(struct entry) entries;
    size_t next_entry;
    bool needs_sort;
    bool wants_samples;
    uint32_t first_class; /* the indexes of the trace's first class, and of its first attribute's */
    uint32_t first_attribute_class;
    bool wanted[]; /* by class id */
};

void weft_perf_release_reader(void *state)
{
    struct perf_reader *own = state;
    weft_buffer_release(&own->bytes);
    VECTOR_RELEASE(&own->entries);
    free(own);
}

static ALWAYS_INLINE uint32_t class_index_of(const struct perf_reader *own, uint32_t class_id)
{
    return LIKELY(class_id >= PERF_FIRST_ATTRIBUTE)
               ? own->first_attribute_class + class_id - PERF_FIRST_ATTRIBUTE
               : own->first_class + own->recording->other_places[class_id];
}

static enum weft_status fail_changed(const struct reader *reader, struct weft_error **error)
{
    const struct packet *packet = &reader->stream->packets.items[reader->packet_index];
    return weft_fail_at(error, WEFT_ERROR_DAMAGED, packet->file->path, packet->offset_bytes,
                        "the file has changed since it was opened");
}

static void move_back(struct perf_reader *own, struct entry *late)
{
    const struct entry entry = *late;
    for (int steps = 0; late > own->entries.items && late[-1].time_ns > entry.time_ns;
         late--, steps++) {
        if (own->needs_sort || steps == MOST_INSERTION_STEPS) {
            own->needs_sort = true;
            break;
        }
        *late = late[-1];
    }
    *late = entry;
}

/* Which records of an extent a reader takes. */
struct choice {
    uint32_t cpu;
    uint64_t begin_ns;
    uint64_t length_ns;
};

/* Lists the samples that are in order and are chosen, which are nearly all. Returns their end. */
static ALWAYS_INLINE size_t list_run(struct perf_reader *own, size_t offset, struct choice choice,
                                     bool big_endian)
{
    const struct sample_key key = weft_sample_key(own->recording);
    const uint8_t *const bytes = (const uint8_t *)own->bytes.bytes;
    const size_t end = own->bytes.length;
    struct entry *entry = own->entries.items + own->entries.count;
    uint64_t last_ns = MAXIMUM(own->entries.count > 0 ? entry[-1].time_ns : 0, choice.begin_ns);
    const uint64_t end_ns = choice.begin_ns + choice.length_ns;
    while (offset < end) {
        const uint8_t *record = bytes + offset;
        __builtin_prefetch(record + PREFETCH_BYTES);
        const struct perf_attribute *attribute = weft_usual_attribute(key, record, big_endian);
        if (UNLIKELY(!attribute) || UNLIKELY(!attribute->time_at)) {
            break;
        }
        const size_t size = weft_record_size(record, big_endian);
        const uint64_t time_ns = weft_load_word(record + attribute->time_at, big_endian);
        if (UNLIKELY(size < attribute->head_bytes) || UNLIKELY(offset + size > end) ||
            UNLIKELY(weft_usual_cpu(key, attribute, record, big_endian) != choice.cpu) ||
            UNLIKELY(time_ns < last_ns) || UNLIKELY(time_ns >= end_ns)) {
            break;
        }
        const uint32_t class_id = attribute->class_id;
        *entry = (struct entry){time_ns, (uint32_t)offset, class_id};
        entry += own->wanted[class_id];
        last_ns = time_ns;
        offset += size;
    }
    own->entries.count = (size_t)(entry - own->entries.items);
    return offset;
}

/* False if the record is not as the walk saw it. */
static bool list_one(struct perf_reader *own, size_t offset, struct choice choice)
{
    const struct perf_recording *recording = own->recording;
    const bool big_endian = recording->big_endian;
    const uint8_t *record = (const uint8_t *)own->bytes.bytes + offset;
    const uint32_t size = weft_record_size(record, big_endian);
    if (size < RECORD_HEADER_BYTES || size > own->bytes.length - offset) {
        return false;
    }
    struct record_place place;
    uint32_t class_id = 0;
    if (weft_load_32(record, big_endian) == RECORD_SAMPLE) {
        const struct perf_attribute *attribute =
            weft_sample_attribute(recording, record, size, big_endian);
        if (!attribute) {
            return false;
        }
        place = weft_sample_place(recording, attribute, record, big_endian);
        class_id = attribute->class_id;
    } else {
        const struct other_record other = weft_other_record(recording, record);
        if (other.class_id < 0) {
            return true;
        }
        place = other.place;
        class_id = (uint32_t)other.class_id;
    }
    if (place.cpu == choice.cpu && place.time_ns - choice.begin_ns < choice.length_ns &&
        own->wanted[class_id]) {
        struct entry *entry = &own->entries.items[own->entries.count++];
        *entry = (struct entry){place.time_ns, (uint32_t)offset, class_id};
        move_back(own, entry);
    }
    return true;
}

/* Of the bytes from `offset` on. There is room for all. */
static bool list_records(struct perf_reader *own, size_t offset, struct choice choice)
{
    const bool big_endian = own->recording->big_endian;
    while ((offset = big_endian ? list_run(own, offset, choice, true)
                                : list_run(own, offset, choice, false)) < own->bytes.length) {
        if (!list_one(own, offset, choice)) {
            return false;
        }
        offset += weft_record_size((const uint8_t *)own->bytes.bytes + offset, big_endian);
    }
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                    : COMPARE(a->offset_bytes, b->offset_bytes);
}

static enum weft_status load_extent(const struct reader *reader, const struct perf_extent *extent,
                                    struct choice choice, struct weft_error **error)
{
    struct perf_reader *own = reader->format_state;
    const size_t start = own->bytes.length;
    size_t length = extent->size_bytes;
    char *room = weft_buffer_reserve(&own->bytes, length + LOAD_SLACK_BYTES);
    if (!room ||
        !VECTOR_RESERVE(&own->entries, own->entries.count + length / RECORD_HEADER_BYTES + 1)) {
        return weft_fail_memory(error);
    }
    TRY(weft_file_read(reader->stream->trace->set->files,
                       own->recording->sources.items[extent->source], extent->offset_bytes, room,
                       &length, error));
    memset(room + length, 0, LOAD_SLACK_BYTES);
    own->bytes.length += length;
    return list_records(own, start, choice) && length == extent->size_bytes
               ? WEFT_OK
               : fail_changed(reader, error);
}

static enum weft_status load_block(const struct reader *reader, const struct perf_cpu *cpu,
                                   struct weft_error **error)
{
    struct perf_reader *own = reader->format_state;
    const struct perf_block *block = &cpu->blocks.items[reader->packet_index];
    own->bytes.length = own->entries.count = 0;
    own->needs_sort = false;
    for (size_t i = 0; i < block->carried_count + block->extent_count; i++) {
        const struct perf_extent *extent =
            &cpu->extents.items[weft_perf_block_extent(cpu, block, i)];
        /* Records at the very end belong to the next block only if their extent goes on there. */
        const uint64_t end_ns = extent->last_ns > block->end_ns ? block->end_ns : INT64_MAX;
        const struct choice choice = {(uint32_t)MAXIMUM(cpu->number, 0), block->begin_ns,
                                      end_ns - block->begin_ns};
        TRY(own->wants_samples || extent->has_others ? load_extent(reader, extent, choice, error)
                                                     : WEFT_OK);
    }
    if (own->needs_sort) {
        VECTOR_SORT(&own->entries, compare_entries);
    }
    own->block = block;
    return WEFT_OK;
}

/* Packs those that are short and plain, which are nearly all, while there is room. */
static ALWAYS_INLINE size_t pack_run(const struct perf_reader *own, struct batch *batch,
                                     size_t count, uint64_t origin_ns, bool big_endian)
{
    struct perf_attribute *const *const attributes = own->recording->attributes.items;
    const uint8_t *const records = (const uint8_t *)own->bytes.bytes;
    const uint32_t first_class = own->first_attribute_class;
    const struct packet_view *const view = batch->views;
    const struct entry *const first = own->entries.items + own->next_entry;
    const struct entry *entry = first;
    struct weft_event *event = batch->events + batch->event_count;
    uint8_t *const start = (uint8_t *)batch->bytes.bytes;
    uint8_t *const limit = start + batch->read_bytes;
    uint8_t *out = start + batch->bytes.length;
    for (; entry < first + count && out < limit; entry++, event++) {
        const struct entry next = *entry;
        if (UNLIKELY(next.class_id < PERF_FIRST_ATTRIBUTE)) {
            break;
        }
        const uint32_t index = next.class_id - PERF_FIRST_ATTRIBUTE;
        const struct perf_attribute *attribute = attributes[index];
        const struct tracepoint *tracepoint = attribute->tracepoint;
        if (UNLIKELY(!attribute->is_plain_tracepoint || tracepoint->varying_count > 0 ||
                     tracepoint->fixed_bytes > MOST_RUN_FIELD_BYTES)) {
            break;
        }
        const uint8_t *record = records + next.offset_bytes;
        const size_t raw_at = attribute->head_bytes + sizeof(uint32_t);
        const size_t size = weft_record_size(record, big_endian);
        if (UNLIKELY(raw_at + tracepoint->least_bytes > size)) {
            break;
        }
        const uint8_t *ids = record + attribute->tid_at;
        /* The cgroup is the last word. Without one, the fields overwrite this. */
        memcpy(out + 2 * sizeof(int32_t), record + size - sizeof(uint64_t), sizeof(uint64_t));
        uint8_t *end = weft_tracepoint_pack(tracepoint, record + raw_at, tracepoint->least_bytes,
                                            out + 2 * sizeof(int32_t) + attribute->cgroup_bytes);
        memcpy(out, ids, 2 * sizeof(int32_t));
        *event = (struct weft_event){(int64_t)(origin_ns + next.time_ns), next.time_ns, view,
                                     first_class + index, (uint32_t)(out - start) * 8};
        out = end;
    }
    batch->bytes.length = (size_t)(out - start);
    return (size_t)(entry - first);
}

static enum weft_status pack_one(const struct reader *reader, struct batch *batch,
                                 uint64_t origin_ns)
{
    const struct perf_reader *own = reader->format_state;
    const struct perf_recording *recording = own->recording;
    const struct entry *entry = &own->entries.items[own->next_entry];
    const uint8_t *record = (const uint8_t *)own->bytes.bytes + entry->offset_bytes;
    const size_t size = weft_record_size(record, recording->big_endian);
    const struct perf_attribute *attribute =
        entry->class_id >= PERF_FIRST_ATTRIBUTE
            ? recording->attributes.items[entry->class_id - PERF_FIRST_ATTRIBUTE]
            : NULL;
    const size_t room =
        size + PERF_PACKED_EXTRA_BYTES + READ_SLACK_BYTES +
        (attribute && attribute->tracepoint ? weft_tracepoint_room(attribute->tracepoint, size)
                                            : 0);
    uint8_t *out = (uint8_t *)weft_buffer_reserve(&batch->bytes, room);
    if (!out) {
        return weft_fail_memory(&batch->error);
    }
    uint8_t *body = attribute ? weft_perf_pack_dump(recording, attribute, record, out) : out;
    const uint8_t *end =
        attribute ? weft_perf_pack_sample(recording, attribute, record, body)
                  : weft_perf_pack_other(recording, (enum perf_class)entry->class_id, record, out);
    if (!end) {
        return fail_changed(reader, &batch->error);
    }
    const uint64_t time_ns = weft_perf_shown_ns(recording, entry->time_ns);
    batch->events[batch->event_count] = (struct weft_event){
        (int64_t)(origin_ns + time_ns), time_ns, batch->views, class_index_of(own, entry->class_id),
        (uint32_t)(body - (uint8_t *)batch->bytes.bytes) * 8};
    batch->bytes.length += (size_t)(end - out);
    return WEFT_OK;
}

static enum weft_status pack_entries(struct reader *reader, struct batch *batch)
{
    struct perf_reader *own = reader->format_state;
    const uint64_t origin_ns = (uint64_t)weft_stream_local_ns(reader->stream, 0);
    const size_t count = MINIMUM(own->entries.count - own->next_entry, batch->event_capacity);
    while (batch->event_count < count && batch->bytes.length < batch->read_bytes) {
        const size_t left = own->recording->has_cpus ? count - batch->event_count : 0;
        size_t done = own->recording->big_endian ? pack_run(own, batch, left, origin_ns, true)
                                                 : pack_run(own, batch, left, origin_ns, false);
        if (done == 0) {
            TRY(pack_one(reader, batch, origin_ns));
            done = 1;
        }
        own->next_entry += done;
        batch->event_count += done;
        batch->all_cycles = reader->cycles = batch->events[batch->event_count - 1].cycles;
    }
    return WEFT_OK;
}

void weft_perf_add_counts(const struct weft_trace *trace, uint64_t *counts)
{
    const struct perf_recording *recording = trace->folders.items[0]->format_state;
    for (uint32_t id = 0; id < PERF_FIRST_ATTRIBUTE; id++) {
        if (recording->other_counts[id] > 0) {
            counts[recording->other_places[id]] += recording->other_counts[id];
        }
    }
    for (size_t i = 0; i < recording->attributes.count; i++) {
        counts[recording->other_places[PERF_FIRST_ATTRIBUTE] + i] +=
            recording->attributes.items[i]->sample_count;
    }
}

static bool begin_reader(struct reader *reader)
{
    const struct weft_trace *trace = reader->stream->trace;
    const struct perf_recording *recording = trace->folders.items[0]->format_state;
    const size_t id_count = PERF_FIRST_ATTRIBUTE + recording->attributes.count;
    struct perf_reader *own = reader->format_state = calloc(1, sizeof *own + id_count);
    if (!own) {
        return false;
    }
    own->recording = recording;
    own->first_class = trace->first_class_index;
    own->first_attribute_class = own->first_class + recording->other_places[PERF_FIRST_ATTRIBUTE];
    const bool *wanted = reader->keeps_roll ? NULL : reader->wanted_classes;
    for (uint32_t id = 0; id < id_count; id++) {
        const bool is_sample = id >= PERF_FIRST_ATTRIBUTE;
        own->wanted[id] = (is_sample || recording->other_counts[id] > 0) &&
                          (!wanted || wanted[class_index_of(own, id)]);
        own->wants_samples |= is_sample && own->wanted[id];
    }
    return true;
}

enum weft_status weft_perf_fill(struct reader *reader, struct batch *batch)
{
    const struct stream *stream = reader->stream;
    batch->bytes.length = 0;
    if ((!reader->format_state && !begin_reader(reader)) ||
        (reader->keeps_roll && !weft_batch_open_roll(batch)) ||
        !weft_buffer_reserve(&batch->bytes, batch->read_bytes + RUN_SLACK_BYTES)) {
        return weft_fail_memory(&batch->error);
    }
    struct perf_reader *own = reader->format_state;
    const struct perf_cpu *cpu = own->recording->cpus.items[stream->id];
    if (own->block != &cpu->blocks.items[reader->packet_index]) {
        TRY(load_block(reader, cpu, &batch->error));
    }
    own->next_entry = (size_t)reader->position_bits;
    const uint32_t head = htole32((uint32_t)stream->cpu);
    weft_buffer_append(&batch->bytes, &head, CPU_HEAD_BYTES);
    const enum weft_status status = pack_entries(reader, batch);

    const struct packet *packet = &stream->packets.items[reader->packet_index];
    struct packet_view *view = weft_batch_add_view(batch, stream, packet);
    view->head = view->bytes = (const uint8_t *)batch->bytes.bytes;
    view->limit_bits = (uint64_t)batch->bytes.length * 8;
    memset(batch->bytes.bytes + batch->bytes.length, 0, READ_SLACK_BYTES);
    const bool is_done = status == WEFT_OK && own->next_entry == own->entries.count;
    batch->scanned_bytes = is_done ? packet->content_bits / 8 : 0;
    reader->packet_index += is_done;
    reader->position_bits = is_done ? 0 : own->next_entry;
    return status;
}
