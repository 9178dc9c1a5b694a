#include "decode/scan.h"

#include "decode/packed.h"

enum {
    ZERO_RUN_BYTES = 32
};

static ALWAYS_INLINE uint64_t read_place(const struct walk *walk, struct header_place place,
                                         uint64_t first_bits, uint64_t second_bits)
{
    const struct weft_type *type = place.type;
    const uint64_t position_bits = (place.in_second ? second_bits : first_bits) + place.offset_bits;
    return type ? weft_load_top(walk->bytes, position_bits, type->size_bits, type->big_endian) >>
                      (64 - type->size_bits)
                : 0;
}

static ALWAYS_INLINE bool read_common_header(const struct common_header *header, struct walk *walk)
{
    const uint64_t first = weft_align_up(walk->position_bits, header->alignment_bits[0]);
    const uint64_t second = weft_align_up(first + header->size_bits[0], header->alignment_bits[1]);
    const uint64_t end_bits = second + header->size_bits[1];
    if (end_bits > walk->limit_bits) {
        return false;
    }
    const uint64_t id = read_place(walk, header->id_place, first, second);
    if (id >= header->id_limit) {
        return false;
    }
    const uint64_t stamp = read_place(walk, header->stamp_place, first, second);
    walk->roles.seen = header->id.mask != 0 ? ROLE_EVENT_CLASS_ID : 0;
    walk->roles.event_class_id = id;
    walk->roles.cycles = weft_clock_advance(walk->roles.cycles, stamp, header->stamp.mask);
    walk->roles.stamp_mask = header->stamp.mask;
    walk->position_bits = end_bits;
    return true;
}

static ALWAYS_INLINE bool read_header(const struct scan *scan, struct walk *walk)
{
    const struct stream_class *stream_class = scan->stream_class;
    if (stream_class->common_header.exists &&
        read_common_header(&stream_class->common_header, walk)) {
        return true;
    }
    walk->roles.seen = 0;
    walk->roles.event_class_id = 0;
    walk->roles.stamp_mask = 0;
    weft_walk_reset_slots(walk->slots, stream_class->trace_schema, scan->view);
    return weft_walk_run(walk, stream_class->event_header);
}

static ALWAYS_INLINE const struct weft_class *find_class(const struct scan *scan)
{
    const struct stream_class *stream_class = scan->stream_class;
    const uint64_t id = scan->walk.roles.event_class_id;
    if (LIKELY(id < stream_class->entry_count &&
               stream_class->entries[id].shape != SHAPE_UNDECLARED)) {
        return &scan->view->classes[stream_class->entries[id].class_index];
    }
    if (!(scan->walk.roles.seen & ROLE_EVENT_CLASS_ID) && stream_class->class_count == 1) {
        return stream_class->classes;
    }
    return weft_stream_class_event(stream_class, id);
}

/* Zeros decode as events of class 0. The sign of them is a stamp of zero on a clock that has run,
 * and nothing but zeros from there to the start of the next event. */
static bool is_run_of_zeros(const struct scan *scan, uint64_t first_bits)
{
    const uint64_t first = (first_bits + 7) / 8;
    const uint64_t end = MAXIMUM(scan->walk.position_bits / 8 + 8, first + ZERO_RUN_BYTES);
    if (end > scan->view->limit_bits / 8) {
        return false;
    }
    for (uint64_t i = first; i < end; i++) {
        if (scan->view->bytes[i] != 0) {
            return false;
        }
    }
    return true;
}

static ALWAYS_INLINE bool walk_body(struct scan *scan, const struct weft_class *event_class)
{
    struct walk *walk = &scan->walk;
    const struct step *steps = event_class->body.steps;
    if (weft_plan_is_fixed(event_class->body)) {
        walk->position_bits =
            weft_align_up(walk->position_bits, steps->alignment_bits) + steps->skip_bits;
        return walk->position_bits <= walk->limit_bits ||
               weft_walk_fail(walk, FAULT_CUT, walk->position_bits);
    }
    weft_walk_reset_slots(walk->slots, scan->stream_class->trace_schema, scan->view);
    return weft_walk_run(walk, event_class->body);
}

/* Takes any event. Returns SCAN_FULL if nothing about it is worth a stop. */
static ALWAYS_INLINE enum scan_stop scan_one(struct scan *scan)
{
    struct walk *walk = &scan->walk;
    walk->position_bits = scan->position_bits;
    weft_walk_renew_limits(walk);
    walk->roles.cycles = scan->cycles;
    if (!read_header(scan, walk)) {
        return SCAN_FAULT;
    }
    const uint64_t cycles = walk->roles.cycles;
    const uint64_t stamp_mask = walk->roles.stamp_mask;
    const uint64_t step = cycles - scan->cycles;
    const struct weft_class *event_class = find_class(scan);
    if (UNLIKELY(!event_class)) {
        const bool is_zeros = is_run_of_zeros(scan, scan->position_bits);
        weft_walk_fail(walk, is_zeros ? FAULT_ZEROS : FAULT_UNDECLARED_CLASS,
                       walk->roles.event_class_id);
        return SCAN_FAULT;
    }
    if (UNLIKELY(scan->stream_class->body_has_header)) {
        walk->position_bits = scan->position_bits;
        walk->roles.cycles = scan->cycles;
    }
    scan->all_cycles |= cycles;
    *scan->next = (struct weft_event){.time_ns = (int64_t)(cycles + scan->origin_ns),
                                      .cycles = cycles,
                                      .view = scan->view,
                                      .class_index = event_class->index,
                                      .body_bits = (uint32_t)walk->position_bits};
    if (!walk_body(scan, event_class)) {
        return SCAN_FAULT;
    }
    if (UNLIKELY(walk->position_bits == scan->position_bits)) {
        weft_walk_fail(walk, FAULT_EMPTY_EVENT, 0);
        return SCAN_FAULT;
    }
    if (UNLIKELY((cycles & stamp_mask) == 0) && (cycles | step) != 0 && stamp_mask >= UINT16_MAX &&
        is_run_of_zeros(scan, scan->next->body_bits)) {
        weft_walk_fail(walk, FAULT_ZEROS, 0);
        return SCAN_FAULT;
    }
    scan->odd_position_bits = scan->position_bits;
    scan->odd_from_cycles = scan->cycles;
    const bool *stored_classes = weft_scan_stored_classes(scan);
    scan->next += !stored_classes || stored_classes[event_class->index];
    scan->position_bits = walk->position_bits;
    scan->cycles = walk->roles.cycles;
    if (UNLIKELY(cycles < scan->odd_from_cycles)) {
        return SCAN_STEP_BACK;
    }
    const bool looks_wrapped = stamp_mask != UINT64_MAX && step <= stamp_mask &&
                               step > weft_longest_usual_step(stamp_mask) &&
                               scan->odd_from_cycles > 0;
    return UNLIKELY(looks_wrapped) ? SCAN_FALSE_WRAP : SCAN_FULL;
}

enum scan_stop weft_scan_one(struct scan *scan)
{
    scan->walk.bytes = scan->view->bytes;
    scan->walk.limit_bits = scan->view->limit_bits;
    return scan->position_bits < scan->view->limit_bits ? scan_one(scan) : SCAN_AT_LIMIT;
}

enum scan_stop weft_scan(struct scan *scan)
{
    const struct common_header *header = &scan->stream_class->common_header;
    const bool is_packed = header->is_packed && header->stamp.mask != 0;
    const uint64_t limit_bits = scan->view->limit_bits;
    scan->walk.bytes = scan->view->bytes;
    scan->walk.limit_bits = limit_bits;

    enum scan_stop stop = SCAN_FULL;
    while (stop == SCAN_FULL) {
        if (is_packed && scan->position_bits % 8 == 0) {
            weft_scan_packed(scan);
        }
        if (scan->position_bits >= limit_bits) {
            return SCAN_AT_LIMIT;
        }
        if (scan->next == scan->end) {
            return SCAN_FULL;
        }
        stop = scan_one(scan);
    }
    return stop;
}
