/* Reads single fields of an event through their handles. */
#include "decode/field.h"
#include "decode/walk.h"

static bool approach(struct walk *walk, const struct weft_event *event,
                     const struct weft_field *field)
{
    weft_walk_begin(walk, event, field->scope);
    return weft_walk_run(walk, field->approach);
}

static NEVER_INLINE bool walk_to_number(const struct weft_event *event,
                                        const struct weft_field *field, uint64_t *value)
{
    struct walk walk;
    return approach(&walk, event, field) && weft_walk_number(&walk, field->type, value);
}

static bool read_number(const struct weft_event *event, const struct weft_field *field,
                        uint64_t *value)
{
    if (LIKELY(field->is_fixed && field->type->size_bits > 0)) {
        *value =
            weft_load_number(field->type, event->view->bytes, weft_fixed_field_bits(event, field));
        return true;
    }
    return walk_to_number(event, field, value);
}

bool weft_event_read_unsigned(const struct weft_event *event, const struct weft_field *field,
                              uint64_t *value)
{
    if (!field || !weft_type_is_integer(field->type) || !read_number(event, field, value)) {
        return false;
    }
    if (field->type->kind == WEFT_KIND_BOOLEAN) {
        *value = *value != 0;
    }
    return true;
}

bool weft_event_read_signed(const struct weft_event *event, const struct weft_field *field,
                            int64_t *value)
{
    return weft_event_read_unsigned(event, field, (uint64_t *)value);
}

bool weft_event_read_real(const struct weft_event *event, const struct weft_field *field,
                          double *value)
{
    uint64_t bits = 0;
    if (!field || field->type->kind != WEFT_KIND_REAL || !read_number(event, field, &bits)) {
        return false;
    }
    *value = weft_real_from_bits(bits, field->type->size_bits);
    return true;
}

bool weft_event_has(const struct weft_event *event, const struct weft_field *field)
{
    struct walk walk;
    return field && (field->is_fixed || approach(&walk, event, field));
}

bool weft_event_locate(const struct weft_event *event, const struct weft_field *field,
                       uint64_t *position_bits)
{
    struct walk walk;
    if (!field || field->scope == WEFT_SCOPE_PACKET_CONTEXT || !approach(&walk, event, field)) {
        return false;
    }
    *position_bits = walk.position_bits;
    return true;
}

bool weft_event_locate_numbers(const struct weft_event *event, const struct weft_field *field,
                               uint64_t *count, uint64_t *position_bits)
{
    struct walk walk;
    if (!field || field->type->kind != WEFT_KIND_ARRAY ||
        field->scope == WEFT_SCOPE_PACKET_CONTEXT) {
        return false;
    }
    const struct weft_type *element = field->type->children->type;
    if (!weft_type_is_integer(element) || element->size_bits == 0 ||
        element->size_bits % element->alignment_bits != 0 || !approach(&walk, event, field)) {
        return false;
    }
    *count = weft_type_length(field->type, walk.slots);
    *position_bits = weft_align_up(walk.position_bits, field->type->alignment_bits);
    return true;
}

NEVER_INLINE bool weft_event_read_bytes(const struct weft_event *event,
                                        const struct weft_field *field, const char **bytes,
                                        size_t *length)
{
    struct walk walk;
    const uint8_t *start = NULL;
    if (!field || (field->type->kind != WEFT_KIND_TEXT && field->type->kind != WEFT_KIND_BLOB) ||
        !approach(&walk, event, field) || !weft_walk_bytes(&walk, field->type, &start, length)) {
        return false;
    }
    *bytes = (const char *)start;
    return true;
}

bool weft_event_read_text(const struct weft_event *event, const struct weft_field *field,
                          const char **text, size_t *length)
{
    const struct weft_type *type = field ? field->type : NULL;
    const bool is_text = type && type->kind == WEFT_KIND_TEXT && type->unit_bytes == 1;
    if (is_text && field->is_fixed && type->extent != EXTENT_DYNAMIC) {
        const uint64_t position_bits = weft_fixed_field_bits(event, field);
        const uint8_t *bytes = event->view->bytes + position_bits / 8;
        const uint64_t room = (event->view->limit_bits - position_bits) / 8;
        *length =
            weft_find_zero(bytes, (size_t)(type->extent == EXTENT_STATIC ? type->length : room));
        *text = (const char *)bytes;
        return true;
    }
    return (is_text || (type && type->kind == WEFT_KIND_BLOB)) &&
           weft_event_read_bytes(event, field, text, length);
}

int64_t weft_event_time_ns(const struct weft_event *event)
{
    return event->time_ns;
}

const struct weft_class *weft_event_class(const struct weft_event *event)
{
    return weft_class_of(event);
}

int32_t weft_event_cpu(const struct weft_event *event)
{
    uint64_t cpu = 0;
    const struct weft_class *event_class = weft_class_of(event);
    const struct weft_field **fields = event_class->stream_class->event_cpus;
    if (event->view->cpu < 0 && fields &&
        weft_event_read_unsigned(event, fields[weft_class_place(event_class)], &cpu) &&
        cpu < LIMIT_CPUS) {
        return (int32_t)cpu;
    }
    return event->view->cpu;
}
