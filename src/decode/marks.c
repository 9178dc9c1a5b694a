#include "decode/marks.h"

#include "decode/bits.h"

enum {
    MOST_PART_BYTES = 64 << 10,
    LEAST_PART_BYTES = 2048,
    OVERLAP_BYTES = 128, /* in which the next walk finds its feet */
    /* No marked event is longer, which bounds the cost of a guess and the reach of a load. */
    LONGEST_EVENT_BYTES = 2 * UINT8_MAX + 34,
    FREE_DETOURS = 32, /* after these, one in each step at most: more would not repay the marks */
};

struct marking {
    const struct stream_class *stream_class;
    const struct packet_view *view;
    struct walk *walk;
    uint32_t detours;
};

static const struct class_entry *entry_at(const struct marking *marking, size_t position)
{
    const struct stream_class *stream_class = marking->stream_class;
    const struct common_header *header = &stream_class->common_header;
    const uint64_t id =
        weft_header_part(marking->view->bytes + position, header->id, header->big_endian);
    const bool is_declared =
        id < stream_class->entry_count && stream_class->entries[id].shape != SHAPE_UNDECLARED;
    return is_declared ? &stream_class->entries[id] : NULL;
}

/* Measures an event by its plan. Failing that, moves on to where another could start. */
static NEVER_INLINE size_t take_detour(struct marking *marking, size_t position, size_t end,
                                       uint32_t *start)
{
    const struct stream_class *stream_class = marking->stream_class;
    const struct class_entry *entry = entry_at(marking, position);
    struct walk *walk = marking->walk;
    marking->detours++;
    if (entry && entry->shape != SHAPE_CLOCKED) {
        walk->position_bits = (uint64_t)(position + stream_class->common_header.size_bytes) * 8;
        walk->limit_bits = (uint64_t)(position + LONGEST_EVENT_BYTES) * 8;
        weft_walk_renew_limits(walk);
        weft_walk_reset_slots(walk->slots, stream_class->trace_schema, marking->view);
        if (weft_walk_run(walk, marking->view->classes[entry->class_index].body) &&
            walk->position_bits % 8 == 0) {
            return (size_t)(walk->position_bits / 8);
        }
    }
    *start |= MARK_UNMEASURED;
    do {
        position++;
    } while (position < end && !entry_at(marking, position));
    return position;
}

/* What the hot loop keeps in registers. */
struct table {
    const uint8_t *bytes;
    const struct class_entry *entries;
    uint64_t entry_count;
    struct header_load id;
};

/* Whether an event holds a text is a coin toss, so one is always sought, and a shape without one
 * puts its end at once. */
static ALWAYS_INLINE size_t step(struct marking *marking, struct table table, size_t position,
                                 size_t end, uint32_t *start, bool big_endian)
{
    *start = (uint32_t)position;
    const uint64_t id = weft_header_part(table.bytes + position, table.id, big_endian);
    if (LIKELY(id < table.entry_count && table.entries[id].shape <= SHAPE_FIXED)) {
        const struct class_entry *entry = &table.entries[id];
        const size_t text = position + entry->skip_bytes;
        const unsigned zeros = weft_zero_bytes(table.bytes + text) |
                               weft_zero_bytes(table.bytes + text + 16) << 16 | entry->shape;
        if (LIKELY(zeros != 0)) {
            return text + entry->tail_bytes + (unsigned)__builtin_ctz(zeros);
        }
    }
    return take_detour(marking, position, end, start);
}

static ALWAYS_INLINE void walk_side_by_side(struct marks *marks, struct marking *marking,
                                            size_t first, size_t last, bool big_endian)
{
    const struct stream_class *stream_class = marking->stream_class;
    const struct table table = {marking->view->bytes, stream_class->entries,
                                stream_class->entry_count, stream_class->common_header.id};
    const size_t share = (last - first) / MARK_WALKS;
    size_t positions[MARK_WALKS];
    size_t ends[MARK_WALKS];
    for (size_t i = 0; i < MARK_WALKS; i++) {
        positions[i] = first + i * share;
        ends[i] = MINIMUM(positions[i] + share + OVERLAP_BYTES, last);
    }
    size_t count = 0;
    for (unsigned finished = 0; finished != (1U << MARK_WALKS) - 1 && count < MARK_STEPS &&
                                marking->detours <= FREE_DETOURS + count;
         count++) {
#pragma GCC unroll 8
        for (size_t i = 0; i < MARK_WALKS; i++) {
            if (LIKELY(positions[i] < ends[i])) {
                positions[i] = step(marking, table, positions[i], ends[i], &marks->starts[i][count],
                                    big_endian);
            } else if (!(finished & 1U << i)) {
                finished |= 1U << i;
                marks->step_counts[i] = (uint32_t)count;
            }
        }
    }
    for (size_t i = 0; i < MARK_WALKS; i++) {
        marks->step_counts[i] = marks->step_counts[i] > 0 ? marks->step_counts[i] : (uint32_t)count;
        marks->starts[i][marks->step_counts[i]] = (uint32_t)positions[i] | MARK_UNMEASURED;
    }
}

static FOR_NEWER_CPU void walk_on_newer_cpu(struct marks *marks, struct marking *marking,
                                            size_t first, size_t last)
{
    walk_side_by_side(marks, marking, first, last, false);
}

void weft_mark_events(struct marks *marks, const struct stream_class *stream_class,
                      const struct packet_view *view, size_t position_bytes, struct walk *walk)
{
    const size_t limit = (size_t)(view->limit_bits / 8);
    memset(marks->step_counts, 0, sizeof marks->step_counts);
    marks->end_bytes = (uint32_t)MINIMUM(limit + 1, position_bytes + MOST_PART_BYTES);
    if (limit - position_bytes < LEAST_PART_BYTES) {
        return;
    }
    struct marking marking = {stream_class, view, walk, 0};
    const size_t last = MINIMUM(marks->end_bytes, limit - LONGEST_EVENT_BYTES);
    if (stream_class->common_header.big_endian) {
        walk_side_by_side(marks, &marking, position_bytes, last, true);
    } else if (HAS_NEWER_CPU()) {
        walk_on_newer_cpu(marks, &marking, position_bytes, last);
    } else {
        walk_side_by_side(marks, &marking, position_bytes, last, false);
    }
    walk->limit_bits = view->limit_bits;
}
