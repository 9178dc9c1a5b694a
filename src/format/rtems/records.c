#include "format/rtems/records.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/limits.h"
#include "decode/bits.h"
#include "format/rtems/index.h"

enum {
    EVENT_BITS = 10,
    MOST_HEADER_ITEMS = 1 << 21,
    MOST_RING_ITEMS = 1 << 30,
};

#define fail_here(records, error, status, format, ...)                                             \
    ((records)->is_wrapped ? weft_fail_in(error, status, (records)->path,                          \
                                          "byte %" PRIu64 " of the decoded records: " format,      \
                                          (records)->offset_bytes, __VA_ARGS__)                    \
                           : weft_fail_at(error, status, (records)->path, (records)->offset_bytes, \
                                          format, __VA_ARGS__))

/* The format word is 0x11111111 times: 1 and 2 for little-endian, 32 and 64 bits; 3 and 4, big. */
bool weft_rtems_is_preamble(const uint8_t bytes[RTEMS_PREAMBLE_BYTES])
{
    const uint32_t format = bytes[0] & 0xfU;
    return format >= 1 && format <= 4 && weft_load_32(bytes, false) == format * 0x11111111 &&
           weft_load_32(bytes + 4, format >= 3) == 0x82e14ec1;
}

static enum weft_status read_preamble(struct records *records, const uint8_t *bytes,
                                      struct weft_error **error)
{
    if (!weft_rtems_is_preamble(bytes)) {
        return fail_here(records, error, WEFT_ERROR_INVALID,
                         "not RTEMS records: %016" PRIx64 " is not their format word and magic",
                         weft_load_word(bytes, true));
    }
    records->big_endian = bytes[0] >= 0x33;
    records->target.word_bytes = bytes[0] % 2 == 0 ? 8 : 4;
    records->stage = RECORDS_VERSION;
    return WEFT_OK;
}

static enum weft_status read_version(struct records *records, const struct item *item,
                                     struct weft_error **error)
{
    if (item->event != RTEMS_VERSION_EVENT) {
        return fail_here(records, error, WEFT_ERROR_INVALID,
                         "the first item is event %u, not the format version", item->event);
    }
    if (item->data < 1 || item->data > RTEMS_NEWEST_VERSION) {
        return fail_here(records, error, WEFT_ERROR_UNSUPPORTED,
                         "record format %" PRIu64 " is unknown; formats 1 to %d can be read",
                         item->data, RTEMS_NEWEST_VERSION);
    }
    weft_rtems_vocabulary_load(&records->target.vocabulary, (unsigned)item->data);
    records->stage = RECORDS_HEADER;
    return WEFT_OK;
}

static const char *name_of(const struct records *records, enum item_kind kind)
{
    return records->target.vocabulary.names[records->target.vocabulary.numbers[kind]];
}

static enum weft_status read_header_item(struct records *records, struct item item,
                                         struct weft_error **error)
{
    struct target *target = &records->target;
    bool is_valid = true;
    if (item.kind == ITEM_PROCESSOR_MAXIMUM) {
        is_valid = item.data < LIMIT_CPUS;
        target->cpu_count = (uint32_t)item.data + 1;
    } else if (item.kind == ITEM_RING_SIZE) {
        is_valid = item.data <= MOST_RING_ITEMS && __builtin_popcountll(item.data) == 1;
        target->ring_items = (uint32_t)item.data;
    } else if (item.kind == ITEM_FREQUENCY) {
        is_valid = item.data > 0 && item.data <= UINT32_MAX;
        target->frequency_hz = (uint32_t)item.data;
    } else if (item.kind >= ITEM_OVERFLOW || records->header.count == MOST_HEADER_ITEMS) {
        return fail_here(records, error, WEFT_ERROR_INVALID,
                         "event %u comes before any PROCESSOR item has ended the header",
                         item.event);
    }
    if (!is_valid) {
        return fail_here(records, error, WEFT_ERROR_INVALID, "%s cannot be %" PRIu64,
                         name_of(records, item.kind), item.data);
    }
    item.is_timed = false;
    const bool is_kept = item.kind != ITEM_PROCESSOR_MAXIMUM;
    return !is_kept || VECTOR_PUSH(&records->header, item) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status check_header(const struct records *records, struct weft_error **error)
{
    const struct target *target = &records->target;
    const enum item_kind missing = target->cpu_count == 0      ? ITEM_PROCESSOR_MAXIMUM
                                   : target->ring_items == 0   ? ITEM_RING_SIZE
                                   : target->frequency_hz == 0 ? ITEM_FREQUENCY
                                                               : ITEM_DATA;
    return missing == ITEM_DATA ? WEFT_OK
                                : fail_here(records, error, WEFT_ERROR_INVALID,
                                            "the header has no %s", name_of(records, missing));
}

/* Thread names hold for all CPUs from the start. The other items become the first of CPU 0. */
enum weft_status weft_rtems_records_add_header(struct records *records, const struct item *header,
                                               size_t count, struct weft_error **error)
{
    for (const struct item *item = header; count > 0; item++, count--) {
        TRY(item->kind == ITEM_THREAD || item->kind == ITEM_THREAD_NAME
                ? weft_rtems_emitter_name(&records->emitter, 0, item, error)
                : weft_rtems_timeline_add(&records->timeline, 0, item, error));
    }
    return WEFT_OK;
}

static enum weft_status end_header(struct records *records, struct weft_error **error)
{
    TRY(check_header(records, error));
    TRY(weft_rtems_records_start(records, error));
    TRY(records->index ? weft_rtems_index_start(records->index, records, error) : WEFT_OK);
    TRY(weft_rtems_records_add_header(records, records->header.items, records->header.count,
                                      error));
    VECTOR_RELEASE(&records->header);
    return WEFT_OK;
}

enum weft_status weft_rtems_records_start(struct records *records, struct weft_error **error)
{
    records->rings = calloc(records->target.cpu_count, sizeof *records->rings);
    if (!records->rings) {
        return weft_fail_memory(error);
    }
    records->stage = RECORDS_BLOCKS;
    TRY(weft_rtems_emitter_start(&records->emitter, &records->target, error));
    return weft_rtems_timeline_start(&records->timeline, &records->target, &records->emitter,
                                     error);
}

/* The target went on writing while it sent a full ring, so the oldest items may be newer ones. */
static enum weft_status release_suspects(struct records *records, uint32_t cpu, size_t overwritten,
                                         struct weft_error **error)
{
    struct ring *ring = &records->rings[cpu];
    const size_t dropped = MINIMUM(overwritten, ring->suspects.count);
    if (dropped > 0) {
        TRY(weft_rtems_timeline_lose(&records->timeline, cpu, dropped, error));
    }
    for (size_t index = dropped; index < ring->suspects.count; index++) {
        TRY(weft_rtems_timeline_add(&records->timeline, cpu, &ring->suspects.items[index], error));
    }
    VECTOR_RELEASE(&ring->suspects);
    return WEFT_OK;
}

static enum weft_status read_head(struct records *records, uint32_t head, struct weft_error **error)
{
    struct ring *ring = &records->rings[records->cpu];
    const uint32_t capacity = records->target.ring_items - 1;
    const uint32_t block_items = head - ring->tail;
    const uint32_t newer_items = head - ring->head;
    uint32_t lost = 0;
    if (block_items > capacity) {
        lost = block_items - capacity;
    } else if (ring->has_block && !ring->is_full && newer_items > ring->room_items) {
        lost = newer_items - ring->room_items;
    }
    TRY(release_suspects(records, records->cpu, newer_items, error));
    ring->head = head;
    ring->has_block = true;
    ring->is_full = block_items > capacity;
    ring->room_items = capacity - MINIMUM(block_items, capacity);
    return lost > 0 ? weft_rtems_timeline_lose(&records->timeline, records->cpu, lost, error)
                    : WEFT_OK;
}

static size_t unit_bytes(const struct records *records)
{
    return records->stage == RECORDS_PREAMBLE ? RTEMS_PREAMBLE_BYTES
                                              : 4 + records->target.word_bytes;
}

/* Tells the index of the current CPU's items up to there, which have all been taken. */
static enum weft_status mark(struct records *records, uint64_t end_bytes, struct weft_error **error)
{
    const struct extent extent = {records->marked_bytes, end_bytes};
    records->marked_bytes = end_bytes;
    return records->index && records->stage == RECORDS_BLOCKS && extent.begin_bytes < end_bytes
               ? weft_rtems_index_add_items(records->index, records, extent, error)
               : WEFT_OK;
}

static enum weft_status read_structure(struct records *records, const struct item *item,
                                       struct weft_error **error)
{
    switch (item->kind) {
    case ITEM_PROCESSOR:
        if (item->data >= records->target.cpu_count) {
            return fail_here(records, error, WEFT_ERROR_DAMAGED,
                             "a block is for CPU %" PRIu64 ", but the last CPU is %" PRIu32,
                             item->data, records->target.cpu_count - 1);
        }
        TRY(mark(records, records->offset_bytes, error));
        records->cpu = (uint32_t)item->data;
        records->marked_bytes = records->offset_bytes + unit_bytes(records);
        return WEFT_OK;
    case ITEM_TAIL:
        records->rings[records->cpu].tail = (uint32_t)item->data;
        return WEFT_OK;
    case ITEM_HEAD:
        TRY(read_head(records, (uint32_t)item->data, error));
        return mark(records, records->offset_bytes + unit_bytes(records), error);
    case ITEM_OVERFLOW:
        return weft_rtems_timeline_lose(&records->timeline, records->cpu, item->data, error);
    default:
        return fail_here(records, error, WEFT_ERROR_DAMAGED,
                         "%s belongs in the header: bytes are missing, or a second capture starts",
                         name_of(records, item->kind));
    }
}

static enum weft_status keep_suspect(struct records *records, const struct item *item,
                                     struct weft_error **error)
{
    struct ring *ring = &records->rings[records->cpu];
    if (ring->suspects.count == records->target.ring_items) {
        return fail_here(records, error, WEFT_ERROR_DAMAGED,
                         "a block is longer than the ring of %" PRIu32 " items",
                         records->target.ring_items);
    }
    return VECTOR_PUSH(&ring->suspects, *item) ? WEFT_OK : weft_fail_memory(error);
}

static ALWAYS_INLINE struct item load_item(const struct records *records, const uint8_t *bytes)
{
    const struct vocabulary *vocabulary = &records->target.vocabulary;
    const uint32_t word = weft_load_32(bytes, records->big_endian);
    const uint16_t event = word & (WEFT_RTEMS_EVENT_COUNT - 1);
    return (struct item){
        .data = records->target.word_bytes == 4 ? weft_load_32(bytes + 4, records->big_endian)
                                                : weft_load_word(bytes + 4, records->big_endian),
        .stamp = word >> EVENT_BITS,
        .event = event,
        .kind = vocabulary->kinds[event],
        .is_timed = event >= vocabulary->first_timed,
    };
}

static NEVER_INLINE enum weft_status read_start(struct records *records, const uint8_t *bytes,
                                                struct weft_error **error)
{
    if (records->stage == RECORDS_PREAMBLE) {
        return read_preamble(records, bytes, error);
    }
    const struct item item = load_item(records, bytes);
    if (records->stage == RECORDS_VERSION) {
        return read_version(records, &item, error);
    }
    if (item.kind != ITEM_PROCESSOR) {
        return read_header_item(records, item, error);
    }
    TRY(end_header(records, error));
    records->marked_bytes = records->offset_bytes;
    return read_structure(records, &item, error);
}

static ALWAYS_INLINE enum weft_status read_unit(struct records *records, const uint8_t *bytes,
                                                struct weft_error **error)
{
    if (UNLIKELY(records->stage != RECORDS_BLOCKS)) {
        return read_start(records, bytes, error);
    }
    const struct item item = load_item(records, bytes);
    if (UNLIKELY(item.kind >= ITEM_OVERFLOW)) {
        return read_structure(records, &item, error);
    }
    records->timed_items += item.is_timed;
    return UNLIKELY(records->rings[records->cpu].is_full)
               ? keep_suspect(records, &item, error)
               : weft_rtems_timeline_add(&records->timeline, records->cpu, &item, error);
}

enum weft_status weft_rtems_records_feed(struct records *records, const uint8_t *bytes,
                                         size_t length, struct weft_error **error)
{
    if (records->index && records->is_wrapped) {
        TRY(weft_rtems_index_keep(records->index, bytes, length, error));
    }
    while (length > 0) {
        const size_t size = unit_bytes(records);
        const uint8_t *unit = bytes;
        size_t taken = size;
        if (UNLIKELY(records->partial_length > 0 || length < size)) {
            taken = MINIMUM(size - records->partial_length, length);
            memcpy(records->partial + records->partial_length, bytes, taken);
            records->partial_length = (records->partial_length + taken) % size;
            if (records->partial_length > 0) {
                break;
            }
            unit = records->partial;
        }
        TRY(read_unit(records, unit, error));
        records->offset_bytes += size;
        bytes += taken;
        length -= taken;
    }
    return mark(records, records->offset_bytes, error);
}

enum weft_status weft_rtems_records_check_end(const struct records *records,
                                              struct weft_error **error)
{
    if (records->stage != RECORDS_BLOCKS) {
        return fail_here(records, error, WEFT_ERROR_TRUNCATED, "the records end %s",
                         records->stage == RECORDS_HEADER ? "with their header, before any event"
                                                          : "before their header");
    }
    if (records->partial_length > 0) {
        return fail_here(records, error, WEFT_ERROR_TRUNCATED,
                         "the last item is cut off after %zu of its %zu bytes",
                         records->partial_length, unit_bytes(records));
    }
    return WEFT_OK;
}

enum weft_status weft_rtems_records_finish(struct records *records, struct weft_error **error)
{
    TRY(mark(records, records->offset_bytes, error));
    for (uint32_t cpu = 0; cpu < records->target.cpu_count; cpu++) {
        TRY(release_suspects(records, cpu, 0, error));
    }
    TRY(weft_rtems_timeline_finish(&records->timeline, error));
    return weft_rtems_emitter_finish(&records->emitter, error);
}

void weft_rtems_records_release(struct records *records)
{
    for (uint32_t cpu = 0; records->rings && cpu < records->target.cpu_count; cpu++) {
        VECTOR_RELEASE(&records->rings[cpu].suspects);
    }
    free(records->rings);
    VECTOR_RELEASE(&records->header);
    weft_rtems_timeline_release(&records->timeline);
    weft_rtems_emitter_release(&records->emitter);
}
