/* Reads a block and packs its records into batches: as they lie, or else by a sorted list. */
#include "format/perf/records.h"

enum {
    LOAD_SLACK_BYTES = PREFETCH_BYTES,
    RUN_FIELD_BYTES = 1024, /* the most that a run packs of one event */
    IDS_BYTES = 2 * sizeof(int32_t),
    RUN_SLACK_BYTES = IDS_BYTES + sizeof(uint64_t) + RUN_FIELD_BYTES + READ_SLACK_BYTES,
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
    uint32_t cpu;
    uint64_t origin_ns;
    const struct perf_block *block;
    struct buffer bytes;
    VECTOR(struct entry) entries; /* only if the block has disorder */
    size_t position;              /* in those if so, and else in `bytes` */
    size_t end;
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

static void insert(struct perf_reader *own, struct entry entry)
{
    struct entry *late = &own->entries.items[own->entries.count++];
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

enum finding {
    FOUND_CHOSEN,
    FOUND_OTHER,
    FOUND_CHANGE, /* the record is not as the walk saw it */
};

static ALWAYS_INLINE enum finding judge(const struct perf_reader *own, struct choice choice,
                                        struct entry entry)
{
    return entry.time_ns - choice.begin_ns < choice.length_ns && own->wanted[entry.class_id]
               ? FOUND_CHOSEN
               : FOUND_OTHER;
}

/* Of the record at `*offset`, which it passes. */
static ALWAYS_INLINE enum finding find_entry(const struct perf_reader *own, size_t *offset,
                                             struct choice choice, struct entry *entry)
{
    const struct perf_recording *recording = own->recording;
    const bool big_endian = recording->big_endian;
    const uint8_t *record = (const uint8_t *)own->bytes.bytes + *offset;
    const uint32_t size = weft_record_size(record, big_endian);
    if (size < RECORD_HEADER_BYTES || size > own->bytes.length - *offset) {
        return FOUND_CHANGE;
    }
    entry->offset_bytes = (uint32_t)*offset;
    *offset += size;
    struct record_place place;
    if (LIKELY(weft_load_32(record, big_endian) == RECORD_SAMPLE)) {
        const struct perf_attribute *attribute =
            weft_sample_attribute(recording, record, size, big_endian);
        if (!attribute) {
            return FOUND_CHANGE;
        }
        place = weft_sample_place(recording, attribute, record, big_endian);
        entry->class_id = attribute->class_id;
    } else {
        const struct other_record other = weft_other_record(recording, record);
        if (other.class_id < 0) {
            return FOUND_OTHER;
        }
        place = other.place;
        entry->class_id = (uint32_t)other.class_id;
    }
    entry->time_ns = place.time_ns;
    return place.cpu == choice.cpu ? judge(own, choice, *entry) : FOUND_OTHER;
}

/* Of the bytes from `offset` on. There is room for all. */
static bool list_records(struct perf_reader *own, size_t offset, struct choice choice)
{
    const bool is_usual = weft_perf_is_usual(own->recording);
    const struct sample_key key = weft_sample_key(own->recording, true, false);
    const uint8_t *const records = (const uint8_t *)own->bytes.bytes;
    const size_t length = own->bytes.length;
    while (offset < length) {
        struct entry entry;
        struct plain_sample sample;
        enum finding finding = FOUND_OTHER;
        if (is_usual &&
            weft_plain_sample(key, records + offset, records + length, choice.cpu, &sample) &&
            sample.size_bytes >= USUAL_HEAD_BYTES) {
            entry = (struct entry){weft_load_word(sample.time, false), (uint32_t)offset,
                                   sample.attribute->class_id};
            finding = judge(own, choice, entry);
            offset += sample.size_bytes;
        } else {
            finding = find_entry(own, &offset, choice, &entry);
        }
        if (finding == FOUND_CHOSEN) {
            insert(own, entry);
        } else if (finding == FOUND_CHANGE) {
            return false;
        }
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

/* `listed` is NULL if no list is needed. */
static enum weft_status load_extent(const struct reader *reader, const struct perf_extent *extent,
                                    const struct choice *listed, struct weft_error **error)
{
    struct perf_reader *own = reader->format_state;
    const size_t start = own->bytes.length;
    size_t length = extent->size_bytes;
    char *room = weft_buffer_reserve(&own->bytes, length + LOAD_SLACK_BYTES);
    if (!room || (listed && !VECTOR_RESERVE(&own->entries, own->entries.count +
                                                               length / RECORD_HEADER_BYTES + 1))) {
        return weft_fail_memory(error);
    }
    TRY(weft_file_read(reader->stream->trace->set->files,
                       own->recording->sources.items[extent->source], extent->offset_bytes, room,
                       &length, error));
    memset(room + length, 0, LOAD_SLACK_BYTES);
    own->bytes.length += length;
    return length == extent->size_bytes && (!listed || list_records(own, start, *listed))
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
        const struct choice choice = {own->cpu, block->begin_ns, end_ns - block->begin_ns};
        TRY(own->wants_samples || extent->has_others
                ? load_extent(reader, extent, block->has_disorder ? &choice : NULL, error)
                : WEFT_OK);
    }
    if (own->needs_sort) {
        VECTOR_SORT(&own->entries, compare_entries);
    }
    own->block = block;
    own->end = block->has_disorder ? own->entries.count : own->bytes.length;
    return WEFT_OK;
}

/* Returns the end of its body; NULL if it takes more than a run allows, or has changed. */
static NEVER_INLINE uint8_t *pack_long(struct plain_sample sample, bool big_endian, uint8_t *fields)
{
    const struct tracepoint *tracepoint = sample.attribute->tracepoint;
    size_t raw_bytes = 0;
    return weft_plain_raw_bytes(&sample, big_endian, &raw_bytes) &&
                   weft_tracepoint_room(tracepoint, raw_bytes) <= RUN_FIELD_BYTES
               ? weft_tracepoint_pack(tracepoint, sample.raw, raw_bytes, fields)
               : NULL;
}

/* Packs plain samples while there is room. */
static ALWAYS_INLINE void pack_run(struct perf_reader *own, struct batch *batch,
                                   struct sample_key key, bool is_listed)
{
    const uint8_t *const records = (const uint8_t *)own->bytes.bytes;
    const uint8_t *const end = records + own->bytes.length;
    const struct entry *entry = is_listed ? own->entries.items + own->position : NULL;
    const uint8_t *record = is_listed ? NULL : records + own->position;
    struct weft_event *event = batch->events + batch->event_count;
    const struct weft_event *const events_end = batch->events + batch->event_capacity;
    uint8_t *const start = (uint8_t *)batch->bytes.bytes;
    uint8_t *const limit = start + batch->read_bytes;
    uint8_t *out = start + batch->bytes.length;
    for (struct plain_sample sample;
         is_listed ? entry < own->entries.items + own->end : record < end;
         record += sample.size_bytes, entry = is_listed ? entry + 1 : NULL) {
        record = is_listed ? records + entry->offset_bytes : record;
        if (!weft_plain_sample(key, record, end, own->cpu, &sample) ||
            UNLIKELY(sample.size_bytes < RECORD_HEADER_BYTES)) {
            break;
        }
        const struct perf_attribute *attribute = sample.attribute;
        if (!is_listed && !own->wanted[attribute->class_id]) {
            continue;
        }
        if (UNLIKELY(out >= limit) || UNLIKELY(event == events_end)) {
            break;
        }
        const uint64_t time_ns = weft_load_word(sample.time, key.big_endian);
        *event = (struct weft_event){(int64_t)(own->origin_ns + time_ns), time_ns, batch->views,
                                     own->first_attribute_class + attribute->class_id -
                                         PERF_FIRST_ATTRIBUTE,
                                     (uint32_t)(out - start) * 8};
        uint8_t *fields = out + IDS_BYTES + attribute->cgroup_bytes;
        uint8_t *after = out + attribute->short_packed_bytes;
        memcpy(out, sample.time - IDS_BYTES, IDS_BYTES);
        /* The cgroup is the last word. Without one, the fields overwrite this. */
        memcpy(out + IDS_BYTES, record + sample.size_bytes - sizeof(uint64_t), sizeof(uint64_t));
        if (LIKELY(sample.size_bytes >= attribute->short_bytes)) {
            memcpy(fields, sample.raw + attribute->tracepoint->short_offset_bytes, PACK_STEP_BYTES);
        } else if (!(after = pack_long(sample, key.big_endian, fields))) {
            break;
        }
        event++;
        out = after;
    }
    batch->bytes.length = (size_t)(out - start);
    batch->event_count = (size_t)(event - batch->events);
    own->position = (size_t)(is_listed ? entry - own->entries.items : record - records);
}

static NEVER_INLINE void pack_run_in_any_layout(struct perf_reader *own, struct batch *batch)
{
    const struct perf_recording *recording = own->recording;
    const bool is_listed = own->block->has_disorder;
    if (!weft_perf_is_usual(recording)) {
        pack_run(own, batch, weft_sample_key(recording, false, recording->big_endian), is_listed);
    } else if (is_listed) {
        pack_run(own, batch, weft_sample_key(recording, true, false), true);
    } else {
        pack_run(own, batch, weft_sample_key(recording, true, false), false);
    }
}

static enum weft_status pack_one(const struct reader *reader, struct batch *batch,
                                 const struct entry *entry)
{
    const struct perf_reader *own = reader->format_state;
    const struct perf_recording *recording = own->recording;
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
    batch->events[batch->event_count++] = (struct weft_event){
        (int64_t)(own->origin_ns + time_ns), time_ns, batch->views,
        class_index_of(own, entry->class_id), (uint32_t)(body - (uint8_t *)batch->bytes.bytes) * 8};
    batch->bytes.length += (size_t)(end - out);
    return WEFT_OK;
}

static enum weft_status pack_block(const struct reader *reader, struct batch *batch)
{
    struct perf_reader *own = reader->format_state;
    const struct choice all = {own->cpu, 0, INT64_MAX};
    while (own->position < own->end && batch->event_count < batch->event_capacity &&
           batch->bytes.length < batch->read_bytes) {
        struct entry entry;
        enum finding finding = FOUND_CHOSEN;
        if (own->block->has_disorder) {
            entry = own->entries.items[own->position++];
        } else if ((finding = find_entry(own, &own->position, all, &entry)) == FOUND_CHANGE) {
            return fail_changed(reader, &batch->error);
        }
        TRY(finding == FOUND_CHOSEN ? pack_one(reader, batch, &entry) : WEFT_OK);
        if (own->recording->has_cpus) {
            pack_run_in_any_layout(own, batch);
        }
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
    own->cpu = (uint32_t)MAXIMUM(reader->stream->cpu, 0);
    own->origin_ns = (uint64_t)weft_stream_local_ns(reader->stream, 0);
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
    own->position = (size_t)reader->position_bits;
    const uint32_t head = htole32((uint32_t)stream->cpu);
    weft_buffer_append(&batch->bytes, &head, CPU_HEAD_BYTES);
    const enum weft_status status = pack_block(reader, batch);
    if (batch->event_count > 0) {
        batch->all_cycles = reader->cycles = batch->events[batch->event_count - 1].cycles;
    }

    const struct packet *packet = &stream->packets.items[reader->packet_index];
    struct packet_view *view = weft_batch_add_view(batch, stream, packet);
    view->head = view->bytes = (const uint8_t *)batch->bytes.bytes;
    view->limit_bits = (uint64_t)batch->bytes.length * 8;
    memset(batch->bytes.bytes + batch->bytes.length, 0, READ_SLACK_BYTES);
    const bool is_done = status == WEFT_OK && own->position == own->end;
    batch->scanned_bytes = is_done ? packet->content_bits / 8 : 0;
    reader->packet_index += is_done;
    reader->position_bits = is_done ? 0 : own->position;
    return status;
}
