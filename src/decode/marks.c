#include "decode/marks.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "decode/bits.h"

enum {
    MOST_PART_BYTES = 64 << 10,
    LEAST_PART_BYTES = 2048,
    /* No marked event is longer, which bounds the cost of a guess and the reach of a load. */
    LONGEST_EVENT_BYTES = 2 * UINT8_MAX + 34,
    GUESS_BYTES = 192,
    FREE_MISSES = 16, /* after these, one in each round at most: more would not repay the marks */
};

_Static_assert((LEAST_PART_BYTES - LONGEST_EVENT_BYTES) / MARK_WALKS > GUESS_BYTES,
               "a guess must stay in its walk's share");

struct marking {
    const struct stream_class *stream_class;
    const struct packet_view *view;
    struct walk *walk;
    uint32_t misses;
};

static ALWAYS_INLINE const struct class_entry *entry_at(const struct marking *marking,
                                                        size_t position)
{
    const struct stream_class *stream_class = marking->stream_class;
    const struct common_header *header = &stream_class->common_header;
    const uint64_t id =
        weft_header_part(marking->view->bytes + position, header->id, header->big_endian);
    const bool is_declared =
        id < stream_class->entry_count && stream_class->entries[id].shape != SHAPE_UNDECLARED;
    return is_declared ? &stream_class->entries[id] : NULL;
}

static ALWAYS_INLINE uint64_t stamp_at(const struct marking *marking, size_t position)
{
    const struct common_header *header = &marking->stream_class->common_header;
    return weft_header_part(marking->view->bytes + position, header->stamp, header->big_endian);
}

/* Where an event of the two commonest shapes ends; else 0. */
static ALWAYS_INLINE size_t end_by_entry(const struct marking *marking,
                                         const struct class_entry *entry, size_t position)
{
    const size_t end = position + entry->fixed_bytes;
    if (entry->shape != SHAPE_ONE_TEXT) {
        return entry->shape == SHAPE_FIXED ? end : 0;
    }
    const size_t room = LONGEST_EVENT_BYTES - entry->fixed_bytes;
    const size_t length =
        weft_find_zero(marking->view->bytes + position + entry->text_offset_bytes, room);
    return length < room ? end + length + 1 : 0;
}

static size_t end_by_plan(const struct marking *marking, const struct class_entry *entry,
                          size_t position)
{
    const struct stream_class *stream_class = marking->stream_class;
    struct walk *walk = marking->walk;
    walk->position_bits = (uint64_t)(position + stream_class->common_header.size_bytes) * 8;
    walk->limit_bits = (uint64_t)(position + LONGEST_EVENT_BYTES) * 8;
    weft_walk_renew_limits(walk);
    weft_walk_reset_slots(walk->slots, stream_class->trace_schema, marking->view);
    const bool is_whole = weft_walk_run(walk, marking->view->classes[entry->class_index].body) &&
                          walk->position_bits % 8 == 0;
    return is_whole ? (size_t)(walk->position_bits / 8) : 0;
}

/* The first place where an event would be followed by another, a moment later. */
static size_t guess_start(const struct marking *marking, size_t from)
{
    for (size_t position = from; position < from + GUESS_BYTES; position++) {
        const struct class_entry *entry = entry_at(marking, position);
        const size_t next = entry ? end_by_entry(marking, entry, position) : 0;
        const uint64_t stamp = stamp_at(marking, position);
        if (next > 0 && stamp_at(marking, next) - stamp - 1 < MINIMUM(stamp / 16, UINT32_MAX) &&
            entry_at(marking, next)) {
            return position;
        }
    }
    return from;
}

/* Measures an event the slow way. Failing that, moves on to where another could start. */
static NEVER_INLINE size_t take_detour(struct marking *marking, struct trail *trail, size_t step)
{
    size_t position = trail->starts[step];
    const struct class_entry *entry = entry_at(marking, position);
    if (entry) {
        const size_t after = entry->shape == SHAPE_PLANNED ? end_by_plan(marking, entry, position)
                                                           : end_by_entry(marking, entry, position);
        trail->class_indexes[step] = entry->class_index;
        if (after > 0) {
            return after;
        }
    }
    marking->misses++;
    trail->stamps[step] = 0;
    do {
        position++;
    } while (position < trail->end_bytes && !entry_at(marking, position));
    return position;
}

/* What the hot loop keeps in registers, or knows as it is compiled. */
struct table {
    const uint8_t *bytes;
    const struct class_entry *entries;
    uint64_t entry_count;
    struct header_load id;
    size_t stamp_offset_bytes;
    uint32_t stamp_shift;
    bool big_endian;
    uint32_t (*zero_bytes)(const uint8_t *bytes);
};

/* False if the event needs a detour. Whether it holds a text is a coin toss, so one is always
 * sought, and its entry then says whether to use what was found. */
static ALWAYS_INLINE bool mark(struct table table, struct trail *trail, size_t step)
{
    const uint32_t start = trail->starts[step];
    const uint8_t *event = table.bytes + start;
    trail->stamps[step] =
        weft_load_word(event + table.stamp_offset_bytes, table.big_endian) >> table.stamp_shift;
    const uint64_t id = weft_header_part(event, table.id, table.big_endian);
    if (UNLIKELY(id >= table.entry_count)) {
        return false;
    }
    const struct class_entry *entry = &table.entries[id];
    const uint32_t zeros = table.zero_bytes(event + entry->text_offset_bytes);
    const uint32_t sizes = (2 * zeros + 1) & entry->text_sizes;
    if (UNLIKELY(sizes == 0)) {
        return false;
    }
    trail->starts[step + 1] = start + entry->fixed_bytes + (uint32_t)__builtin_ctz(sizes);
    trail->class_indexes[step] = entry->class_index;
    return true;
}

static ALWAYS_INLINE struct table table_of(const struct marking *marking, bool big_endian,
                                           uint32_t (*zero_bytes)(const uint8_t *bytes))
{
    const struct stream_class *stream_class = marking->stream_class;
    return (struct table){marking->view->bytes,
                          stream_class->entries,
                          stream_class->entry_count,
                          stream_class->common_header.id,
                          stream_class->common_header.stamp.offset_bytes,
                          stream_class->common_header.stamp.shift,
                          big_endian,
                          zero_bytes};
}

static ALWAYS_INLINE void walk_side_by_side(struct marks *marks, struct marking *marking,
                                            struct table table)
{
    size_t step = 0;
    size_t last_step = MARK_STEPS;
    for (unsigned finished = 0; step < last_step; step++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < MARK_WALKS; i++) {
            struct trail *trail = &marks->trails[i];
            if (UNLIKELY(trail->starts[step] >= trail->end_bytes)) {
                trail->starts[step + 1] = UINT32_MAX;
                if (!(finished & 1U << i)) {
                    finished |= 1U << i;
                    trail->count = (uint32_t)step;
                    last_step = finished == (1U << MARK_WALKS) - 1 ? step : last_step;
                }
            } else if (UNLIKELY(!mark(table, trail, step))) {
                trail->starts[step + 1] = (uint32_t)take_detour(marking, trail, step);
                last_step = marking->misses > FREE_MISSES + step ? step : last_step;
            }
        }
    }
    for (struct trail *trail = marks->trails; trail < marks->trails + MARK_WALKS; trail++) {
        trail->count = trail->count > 0 ? trail->count : (uint32_t)step;
    }
}

static inline FOR_NEWER_CPU uint32_t zero_bytes_on_newer_cpu(const uint8_t *bytes)
{
#ifdef __x86_64__
    const __m256i block = _mm256_loadu_si256((const __m256i *)(const void *)bytes);
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(block, _mm256_setzero_si256()));
#else
    return weft_zero_bytes(bytes);
#endif
}

/* Nearly every header starts with its id, and knowing that frees two registers. */
static FOR_NEWER_CPU void walk_on_newer_cpu(struct marks *marks, struct marking *marking)
{
    struct table table = table_of(marking, false, zero_bytes_on_newer_cpu);
    table.id.offset_bytes = table.id.shift = 0;
    walk_side_by_side(marks, marking, table);
}

/* As many bytes as would fill three quarters of the trails. */
static uint32_t next_part_bytes(const struct marks *marks)
{
    size_t bytes = 0;
    size_t steps = 0;
    for (const struct trail *trail = marks->trails; trail < marks->trails + MARK_WALKS; trail++) {
        bytes += trail->starts[trail->count] - trail->starts[0];
        steps += trail->count;
    }
    const size_t fitting = bytes * (MARK_WALKS * MARK_STEPS / 4 * 3) / MAXIMUM(steps, 1);
    return (uint32_t)MAXIMUM(MINIMUM(fitting, MOST_PART_BYTES), LEAST_PART_BYTES);
}

void weft_mark_events(struct marks *marks, const struct stream_class *stream_class,
                      const struct packet_view *view, size_t position_bytes, struct walk *walk)
{
    const size_t limit = (size_t)(view->limit_bits / 8);
    for (size_t i = 0; i < MARK_WALKS; i++) {
        marks->trails[i].count = 0;
    }
    const size_t part_bytes = marks->part_bytes > 0 ? marks->part_bytes : MOST_PART_BYTES;
    marks->end_bytes = (uint32_t)MINIMUM(limit + 1, position_bytes + part_bytes);
    if (limit - position_bytes < LEAST_PART_BYTES) {
        return;
    }
    struct marking marking = {.stream_class = stream_class, .view = view, .walk = walk};
    const size_t last = MINIMUM(marks->end_bytes, limit - LONGEST_EVENT_BYTES);
    const size_t share = (last - position_bytes) / MARK_WALKS;
    for (size_t i = 0, start = position_bytes; i < MARK_WALKS; i++) {
        marks->trails[i].starts[0] = (uint32_t)start;
        start = i + 1 < MARK_WALKS ? guess_start(&marking, position_bytes + (i + 1) * share) : last;
        marks->trails[i].end_bytes = (uint32_t)start;
    }
    const struct common_header *header = &stream_class->common_header;
    if (HAS_NEWER_CPU() && !header->big_endian && header->id.offset_bytes + header->id.shift == 0) {
        walk_on_newer_cpu(marks, &marking);
    } else {
        walk_side_by_side(marks, &marking, table_of(&marking, header->big_endian, weft_zero_bytes));
    }
    walk->limit_bits = view->limit_bits;
    marks->part_bytes = next_part_bytes(marks);
}
