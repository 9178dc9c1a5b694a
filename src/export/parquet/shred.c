/* Takes an event apart into columns. The scan has checked it, so no read runs out of bounds. */
#include "base/error.h"
#include "decode/bits.h"
#include "decode/unicode.h"
#include "decode/walk.h"
#include "export/parquet/layout.h"
#include "trace/set.h"

struct shredder {
    struct parquet_table *table;
    size_t bytes;
    bool failed;
    struct buffer utf8;
    struct walk walk;
};

/* Where a value stands among the lists around it. */
struct nesting {
    uint8_t depth;
    uint8_t repetition;
};

static void put_listed(struct shredder *shredder, uint32_t column, struct levels levels,
                       const uint64_t *value)
{
    struct parquet_table *table = shredder->table;
    weft_group_put_listed(&table->group, column, table->group.row_count + table->batch.row_count,
                          levels, value);
    shredder->bytes += sizeof levels + (value ? sizeof *value : 0);
}

/* Marks a null or an empty list in every column under `field`. */
static void put_absent(struct shredder *shredder, const struct field_layout *field,
                       struct levels levels)
{
    if (field->column != NO_COLUMN) {
        put_listed(shredder, field->column, levels, NULL);
    }
    for (uint32_t i = 0; field->parts && i < field->type->child_count; i++) {
        put_absent(shredder, &field->parts[i], levels);
    }
}

static uint64_t read_string(struct shredder *shredder, const struct field_layout *field)
{
    const uint8_t *bytes = NULL;
    size_t length = 0;
    weft_walk_bytes(&shredder->walk, field->type, &bytes, &length);
    if (field->column == NO_COLUMN) {
        return 0;
    }
    if (UNLIKELY(field->type->unit_bytes > 1)) {
        shredder->failed |=
            weft_text_to_utf8(field->type, bytes, length, &shredder->utf8, NULL) != WEFT_OK;
        bytes = (const uint8_t *)shredder->utf8.bytes;
        length = shredder->utf8.length;
    }
    shredder->bytes += length + sizeof(uint64_t);
    return weft_group_copy(&shredder->table->group, bytes, length);
}

static ALWAYS_INLINE uint64_t read_number(struct walk *walk, const struct weft_type *type)
{
    uint64_t value = 0;
    if (LIKELY(type->size_bits > 0)) {
        value = weft_load_number(type, walk->bytes, walk->position_bits);
        walk->position_bits += type->size_bits;
    } else {
        weft_walk_number(walk, type, &value);
    }
    walk->slots[type->slot] = value;
    if (UNLIKELY(type->kind == WEFT_KIND_REAL)) {
        const double real = weft_real_from_bits(value, type->size_bits);
        memcpy(&value, &real, sizeof value);
    }
    return type->kind == WEFT_KIND_BOOLEAN ? value != 0 : value;
}

static void shred_compound(struct shredder *shredder, const struct field_layout *field,
                           struct nesting nesting);

static ALWAYS_INLINE void shred(struct shredder *shredder, const struct field_layout *field,
                                struct nesting nesting)
{
    const struct weft_type *type = field->type;
    struct walk *walk = &shredder->walk;
    walk->position_bits = weft_align_up(walk->position_bits, type->alignment_bits);
    if (weft_type_is_compound(type)) {
        shred_compound(shredder, field, nesting);
        return;
    }
    const uint64_t value =
        type->kind <= WEFT_KIND_REAL ? read_number(walk, type) : read_string(shredder, field);
    if (field->column == NO_COLUMN) {
        return;
    }
    if (LIKELY(nesting.depth == 0)) {
        weft_cell_put(shredder->table->row, field->cell, value);
        if (field->is_given.size_bytes > 0) {
            shredder->table->row[field->is_given.offset_bytes] = true;
        }
        return;
    }
    put_listed(shredder, field->column,
               (struct levels){nesting.repetition, (uint8_t)(2 * nesting.depth + 1)},
               &(uint64_t){value});
}

static void shred_array(struct shredder *shredder, const struct field_layout *field,
                        struct nesting nesting)
{
    const uint64_t count = weft_type_length(field->type, shredder->walk.slots);
    if (count == 0) {
        put_absent(shredder, field,
                   (struct levels){nesting.repetition, (uint8_t)(2 * nesting.depth + 1)});
    }
    nesting.depth++;
    for (uint64_t i = 0; i < count && shredder->bytes <= LIMIT_EXPORT_ROW_BYTES; i++) {
        shred(shredder, field->parts, nesting);
        nesting.repetition = nesting.depth;
    }
}

static void shred_choice(struct shredder *shredder, const struct field_layout *field,
                         struct nesting nesting)
{
    const struct weft_type *type = field->type;
    const int64_t chosen = weft_type_select(type, shredder->walk.slots[type->source->slot]);
    if (chosen >= 0) {
        shred(shredder, &field->parts[chosen], nesting);
    }
    /* Outside lists, to give a column nothing is enough. */
    for (uint32_t i = 0; nesting.depth > 0 && i < type->child_count; i++) {
        if (i != chosen) {
            put_absent(shredder, &field->parts[i],
                       (struct levels){nesting.repetition, (uint8_t)(2 * nesting.depth)});
        }
    }
}

static void shred_compound(struct shredder *shredder, const struct field_layout *field,
                           struct nesting nesting)
{
    const struct weft_type *type = field->type;
    if (type->kind == WEFT_KIND_STRUCTURE) {
        for (uint32_t i = 0; i < type->child_count; i++) {
            shred(shredder, &field->parts[i], nesting);
        }
    } else if (type->kind == WEFT_KIND_ARRAY) {
        shred_array(shredder, field, nesting);
    } else {
        shred_choice(shredder, field, nesting);
    }
}

static NEVER_INLINE void shred_field(struct shredder *shredder, const struct field_layout *field)
{
    shred(shredder, field, (struct nesting){0});
}

/* Returns the position after them. */
static ALWAYS_INLINE uint64_t copy_cells(const struct class_layout *layout,
                                         const struct weft_event *event,
                                         const struct member_step *step, uint64_t position_bits)
{
    position_bits += -position_bits & step->alignment_mask;
    memcpy(layout->table->row + step->offset_bytes, event->view->bytes + position_bits / 8,
           step->size_bytes);
    return position_bits + 8 * (uint64_t)step->size_bytes;
}

static NEVER_INLINE enum weft_status shred_members(const struct class_layout *layout,
                                                   const struct weft_event *event, size_t *bytes,
                                                   struct weft_error **error)
{
    struct shredder shredder; /* not cleared: the slots are many */
    shredder.table = layout->table;
    shredder.bytes = 0;
    shredder.failed = false;
    shredder.utf8 = (struct buffer){0};
    struct walk *walk = &shredder.walk;
    if (layout->has_packet_columns) {
        weft_walk_begin(walk, event, WEFT_SCOPE_PACKET_CONTEXT);
        shred_field(&shredder, &layout->scopes[WEFT_SCOPE_PACKET_CONTEXT]);
    }
    walk->bytes = event->view->bytes;
    walk->limit_bits = event->view->limit_bits;
    walk->position_bits = event->body_bits;
    if (layout->needs_slots) {
        const struct stream_class *stream_class = layout->event_class->stream_class;
        weft_walk_begin(walk, event, WEFT_SCOPE_PAYLOAD);
        if (stream_class->body_has_header) {
            weft_walk_run(walk, stream_class->event_header);
        }
    }
    for (const struct member_step *step = layout->steps; step < layout->steps + layout->step_count;
         step++) {
        if (step->other) {
            walk->position_bits += -walk->position_bits & step->alignment_mask;
            shred_field(&shredder, step->other);
        } else {
            walk->position_bits = copy_cells(layout, event, step, walk->position_bits);
        }
    }
    if (shredder.utf8.bytes) {
        weft_buffer_release(&shredder.utf8);
    }
    *bytes = shredder.bytes;
    if (UNLIKELY(shredder.bytes > LIMIT_EXPORT_ROW_BYTES)) {
        const struct packet *packet = event->view->packet;
        return weft_fail_at(error, WEFT_ERROR_LIMIT, packet->file->path, packet->offset_bytes,
                            "an event `%s` takes more than the limit of %d MiB as a row",
                            layout->event_class->name, LIMIT_EXPORT_ROW_BYTES >> 20);
    }
    return shredder.failed ? weft_fail_memory(error) : WEFT_OK;
}

enum weft_status weft_shred_event(const struct class_layout *layout, const struct weft_event *event,
                                  size_t *bytes, struct weft_error **error)
{
    if (!layout->is_plain) {
        return shred_members(layout, event, bytes, error);
    }
    uint64_t position_bits = event->body_bits;
    for (uint32_t i = 0; i < layout->step_count; i++) {
        position_bits = copy_cells(layout, event, &layout->steps[i], position_bits);
    }
    *bytes = 0;
    return WEFT_OK;
}
