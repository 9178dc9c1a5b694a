#include "decode/walk.h"

#include <inttypes.h>

#include "base/error.h"
#include "decode/bits.h"

void weft_walk_begin(struct walk *walk, const struct weft_event *event, enum weft_scope scope)
{
    const struct packet_view *view = event->view;
    if (scope <= WEFT_SCOPE_PACKET_CONTEXT) {
        walk->bytes = view->head;
        walk->position_bits = scope == WEFT_SCOPE_PACKET_CONTEXT ? view->context_bits : 0;
        walk->limit_bits = view->head_bits;
    } else {
        walk->bytes = view->bytes;
        walk->position_bits = event->body_bits;
        walk->limit_bits = view->limit_bits;
    }
    walk->empty_elements = 0;
    walk->steps_left = INT64_MAX; /* the scan has held the event to the limit */
    walk->roles.seen = 0;
    walk->roles.cycles = 0;
    weft_walk_reset_slots(walk->slots, weft_class_of(event)->stream_class->trace_schema, view);
}

static ALWAYS_INLINE bool advance(struct walk *walk, uint64_t bits)
{
    if (UNLIKELY(bits > walk->limit_bits - walk->position_bits)) {
        return weft_walk_fail(walk, FAULT_CUT, MAXIMUM(walk->position_bits + bits, bits));
    }
    walk->position_bits += bits;
    return true;
}

static ALWAYS_INLINE bool take_number(struct walk *walk, const struct weft_type *type,
                                      uint64_t *value)
{
    if (LIKELY(type->size_bits > 0)) {
        *value = weft_load_number(type, walk->bytes, walk->position_bits);
        return advance(walk, type->size_bits);
    }
    const enum leb128_outcome outcome = weft_load_leb128(
        walk->bytes, &walk->position_bits, walk->limit_bits, type->kind == WEFT_KIND_SIGNED, value);
    return outcome == LEB128_DONE ||
           weft_walk_fail(walk, outcome == LEB128_CUT ? FAULT_CUT : FAULT_LARGE_INTEGER,
                          walk->limit_bits + 1);
}

bool weft_walk_number(struct walk *walk, const struct weft_type *type, uint64_t *value)
{
    return take_number(walk, type, value);
}

static NEVER_INLINE void note_roles(struct role_values *values, unsigned roles, uint64_t value,
                                    unsigned size_bits)
{
    const uint64_t mask = weft_low_mask(size_bits);
    values->seen |= roles;
    for (; roles != 0; roles &= roles - 1) {
        switch (roles & -roles) {
        case ROLE_CLOCK:
            values->cycles = weft_clock_advance(values->cycles, value, mask);
            values->stamp_mask = mask;
            break;
        case ROLE_EVENT_CLASS_ID:
            values->event_class_id = value;
            break;
        case ROLE_MAGIC:
            values->magic = value;
            break;
        case ROLE_STREAM_CLASS_ID:
            values->stream_class_id = value;
            break;
        case ROLE_STREAM_ID:
            values->stream_id = value;
            break;
        case ROLE_PACKET_SIZE:
            values->packet_bits = value;
            break;
        case ROLE_CONTENT_SIZE:
            values->content_bits = value;
            break;
        case ROLE_PACKET_END:
            values->end_cycles = weft_clock_advance(values->cycles, value, mask);
            break;
        case ROLE_DISCARDED_EVENTS:
            values->discarded_events = value;
            values->discarded_size_bits = (uint8_t)size_bits;
            break;
        case ROLE_PACKET_NUMBER:
            values->packet_number = value;
            break;
        default:
            break;
        }
    }
}

static ALWAYS_INLINE bool read_number(struct walk *walk, const struct weft_type *type)
{
    const uint64_t start_bits = walk->position_bits;
    uint64_t value = 0;
    if (!take_number(walk, type, &value)) {
        return false;
    }
    walk->slots[type->slot] = value;
    if (type->roles) {
        const uint64_t taken_bits = walk->position_bits - start_bits;
        const uint64_t size_bits = type->size_bits > 0 ? taken_bits : taken_bits / 8 * 7;
        note_roles(&walk->roles, type->roles, value, (unsigned)MINIMUM(size_bits, 64));
    }
    return true;
}

static ALWAYS_INLINE bool pass_text(struct walk *walk, const struct weft_type *type, size_t *length)
{
    const uint8_t *start = walk->bytes + walk->position_bits / 8;
    const size_t available = (size_t)((walk->limit_bits - walk->position_bits) / 8);
    *length = LIKELY(type->unit_bytes == 1) ? weft_find_zero(start, available)
                                            : weft_text_length(start, available, type->unit_bytes);
    return advance(walk, ((uint64_t)*length + type->unit_bytes) * 8);
}

static ALWAYS_INLINE bool pass_elements(struct walk *walk, uint64_t count, uint64_t stride_bits,
                                        uint64_t element_bits)
{
    uint64_t bits = 0;
    if (UNLIKELY(__builtin_mul_overflow(count, stride_bits, &bits))) {
        return weft_walk_fail(walk, FAULT_CUT, UINT64_MAX);
    }
    return advance(walk, count > 0 ? bits - (stride_bits - element_bits) : 0);
}

bool weft_walk_bytes(struct walk *walk, const struct weft_type *type, const uint8_t **bytes,
                     size_t *length)
{
    *bytes = walk->bytes + walk->position_bits / 8;
    if (type->extent == EXTENT_TERMINATED) {
        return pass_text(walk, type, length);
    }
    const uint64_t size = weft_type_length(type, walk->slots);
    if (!pass_elements(walk, size, 8, 8)) {
        return false;
    }
    *length = type->kind == WEFT_KIND_TEXT
                  ? weft_text_length(*bytes, (size_t)size, type->unit_bytes)
                  : (size_t)size;
    return true;
}

/* No bytes limit how many empty elements a length may claim, yet whoever prints them must loop. */
static bool count_empty_elements(struct walk *walk, uint64_t count, uint64_t each)
{
    if (count > (LIMIT_EMPTY_ELEMENTS - walk->empty_elements) / each) {
        return weft_walk_fail(walk, FAULT_EMPTY_ELEMENTS, count);
    }
    walk->empty_elements += count * each;
    return true;
}

static NEVER_INLINE bool repeat(struct walk *walk, const struct step *step, uint64_t count)
{
    const uint32_t alignment_bits = step->type->children[0].type->alignment_bits;
    for (uint64_t done = 0; count > 0; count--, done++) {
        const uint64_t start_bits = walk->position_bits;
        if (done == 2) {
            /* The first may have been only padding. If the second took room too, then all do, and
             * a count that cannot fit is known without walking them. */
            if (!pass_elements(walk, count, alignment_bits, 1)) {
                return false;
            }
            walk->position_bits = start_bits;
        }
        const uint64_t empty_before = walk->empty_elements;
        if (!advance(walk, weft_align_up(start_bits, alignment_bits) - start_bits) ||
            !weft_walk_run(walk, *step->inner)) {
            return false;
        }
        if (UNLIKELY(walk->steps_left < 0)) {
            return weft_walk_fail(walk, FAULT_MANY_STEPS, 0);
        }
        if (walk->position_bits == start_bits) {
            /* An element that read nothing is the same as all that follow. */
            const uint64_t each = walk->empty_elements - empty_before + 1;
            walk->empty_elements = empty_before;
            return count_empty_elements(walk, count, each);
        }
    }
    return true;
}

static ALWAYS_INLINE bool pass_counted(struct walk *walk, const struct step *step)
{
    const uint64_t count = weft_type_length(step->type, walk->slots);
    if (UNLIKELY(count & (step->type->unit_bytes - 1U))) {
        return weft_walk_fail(walk, FAULT_HALF_CODE_UNIT, count);
    }
    return step->element_bits > 0 ? pass_elements(walk, count, step->amount, step->element_bits)
                                  : count_empty_elements(walk, count, 1);
}

static bool pass_chosen(struct walk *walk, const struct step *step)
{
    const uint64_t selector = walk->slots[step->type->source->slot];
    const int64_t chosen = weft_type_select(step->type, selector);
    if (chosen >= 0) {
        return weft_walk_run(walk, step->inner[chosen]);
    }
    return step->type->kind == WEFT_KIND_OPTIONAL ||
           weft_walk_fail(walk, FAULT_NO_OPTION, selector);
}

static bool require(struct walk *walk, const struct step *step)
{
    const uint64_t source = walk->slots[step->type->source->slot];
    const bool is_there = step->type->kind == WEFT_KIND_ARRAY
                              ? step->amount < source
                              : weft_type_select(step->type, source) == (int64_t)step->amount;
    return is_there || weft_walk_fail(walk, FAULT_ABSENT, 0);
}

static ALWAYS_INLINE bool act(struct walk *walk, const struct step *step)
{
    size_t length = 0;
    switch (step->kind) {
    case STEP_READ:
        return read_number(walk, step->type);
    case STEP_TEXT:
        return pass_text(walk, step->type, &length);
    case STEP_COUNTED:
        return pass_counted(walk, step);
    case STEP_REPEAT:
        return repeat(walk, step, weft_type_length(step->type, walk->slots));
    case STEP_REPEAT_UNTIL:
        return repeat(walk, step, step->amount);
    case STEP_SELECT:
        return pass_chosen(walk, step);
    case STEP_REQUIRE:
        return require(walk, step);
    case STEP_NOTE_UUID:
        walk->roles.seen |= ROLE_METADATA_UUID;
        walk->roles.uuid_position_bits = walk->position_bits;
        return true;
    case STEP_NEW_ORDER:
        return walk->position_bits % 8 == 0 || weft_walk_fail(walk, FAULT_BYTE_ORDER, 0);
    default:
        return true;
    }
}

bool weft_walk_run(struct walk *walk, struct plan plan)
{
    for (const struct step *step = plan.steps;; step++) {
        const uint64_t position_bits =
            weft_align_up(walk->position_bits, step->alignment_bits) + step->skip_bits;
        if (UNLIKELY(position_bits > walk->limit_bits)) {
            return weft_walk_fail(walk, FAULT_CUT, position_bits);
        }
        walk->position_bits = position_bits;
        if (step->kind == STEP_END) {
            walk->steps_left -= step + 1 - plan.steps;
            return true;
        }
        if (!act(walk, step)) {
            return false;
        }
    }
}

enum weft_status weft_walk_explain(const struct walk *walk, const char *what, const char *end,
                                   const char *path, uint64_t offset_bytes,
                                   struct weft_error **error)
{
    const enum weft_status damaged = WEFT_ERROR_DAMAGED;
    switch (walk->fault) {
    case FAULT_NO_OPTION:
        return weft_fail_at(error, damaged, path, offset_bytes,
                            "%s has a variant whose selector, %" PRId64 ", chooses no option", what,
                            (int64_t)walk->fault_value);
    case FAULT_LARGE_INTEGER:
        return weft_fail_at(error, damaged, path, offset_bytes,
                            "%s has a variable-length integer of more than 64 bits", what);
    case FAULT_EMPTY_ELEMENTS:
        return weft_fail_at(error, WEFT_ERROR_LIMIT, path, offset_bytes,
                            "%s has more than the limit of %d array elements that take no bits",
                            what, LIMIT_EMPTY_ELEMENTS);
    case FAULT_MANY_STEPS:
        return weft_fail_at(error, WEFT_ERROR_LIMIT, path, offset_bytes,
                            "%s has more than the limit of %d elements and fields of varying size",
                            what, LIMIT_EVENT_STEPS);
    case FAULT_BYTE_ORDER:
        return weft_fail_at(error, damaged, path, offset_bytes,
                            "%s changes byte order inside a byte", what);
    case FAULT_HALF_CODE_UNIT:
        return weft_fail_at(error, damaged, path, offset_bytes,
                            "%s has a string of %" PRIu64 " bytes, which ends inside a code unit",
                            what, walk->fault_value);
    case FAULT_UNDECLARED_CLASS:
        return weft_fail_at(error, damaged, path, offset_bytes,
                            "event id %" PRIu64
                            " is not declared: the metadata may be from another "
                            "build, or the stream may hold other bytes, such as console text",
                            walk->fault_value);
    case FAULT_EMPTY_EVENT:
        return weft_fail_at(error, damaged, path, offset_bytes,
                            "%s takes no bits, so the packet would never end", what);
    case FAULT_ZEROS:
        return weft_fail_at(error, damaged, path, offset_bytes,
                            "zeros stand where an event should start");
    default:
        return weft_fail_at(error, damaged, path, offset_bytes, "%s runs past the end of %s", what,
                            end);
    }
}
