#include "export/parquet/layout.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "export/text/notation.h"
#include "table/text.h"
#include "trace/set.h"

/* Who has a column's name. */
struct claim {
    uint32_t column;
    const char *origin; /* the field's whole path; NULL for one of the export's own columns */
    bool may_be_negative;
    const struct weft_class *last_class;
};

struct column_namer {
    struct footer *footer;
    struct arena *arena;
    struct intern_set claims; /* by name in lower case, as SQL ignores it */
    struct buffer path;       /* of the field at hand, with its scope */
    struct buffer name;
    const struct weft_class *event_class;
    struct weft_error **error;
};

static enum column_kind kind_for(const struct weft_type *type)
{
    const unsigned value_bits =
        (type->size_bits > 0 ? type->size_bits : 64U) - (type->kind == WEFT_KIND_SIGNED);
    switch (type->kind) {
    case WEFT_KIND_BOOLEAN:
        return COLUMN_BOOLEAN;
    case WEFT_KIND_REAL:
        return COLUMN_DOUBLE;
    case WEFT_KIND_TEXT:
        return COLUMN_TEXT;
    case WEFT_KIND_BLOB:
        return COLUMN_BLOB;
    default:
        return value_bits < 32 ? COLUMN_INT32 : value_bits < 64 ? COLUMN_INT64 : COLUMN_UINT64;
    }
}

static struct cell cell_for(const struct weft_type *type)
{
    uint8_t size_bytes = sizeof(uint64_t);
    while (type->kind <= WEFT_KIND_SIGNED && type->size_bits > 0 && size_bytes > 1 &&
           type->size_bits <= 4 * size_bytes) {
        size_bytes /= 2;
    }
    return (struct cell){0, size_bytes, type->kind == WEFT_KIND_SIGNED};
}

/* The entry for `namer->name`, which is left in lower case. NULL when memory runs out. */
static struct claim *find_claim(struct column_namer *namer)
{
    for (char *next = namer->name.bytes; !namer->name.failed && *next; next++) {
        *next = (char)(*next >= 'A' && *next <= 'Z' ? *next - 'A' + 'a' : *next);
    }
    struct interned *entry =
        namer->name.failed ? NULL
                           : weft_intern(&namer->claims, namer->name.bytes, namer->name.length);
    if (entry && !entry->value) {
        entry->value = weft_arena_copy(&namer->claims.arena, &(struct claim){.column = NO_COLUMN},
                                       sizeof(struct claim));
    }
    return entry ? entry->value : NULL;
}

/* The path without its scope, then with it, then with a number too. */
static void propose_name(struct column_namer *namer, unsigned attempt)
{
    const char *path = namer->path.bytes;
    const char *own_path = strchr(path, '.') + 1;
    namer->name.length = 0;
    weft_buffer_append_text(&namer->name, attempt == 0 && *own_path ? own_path : path);
    if (attempt > 1) {
        weft_buffer_printf(&namer->name, "_%u", attempt);
    }
}

/* The same field of another class shares the column if one type can hold both. */
static bool join(const struct column_namer *namer, struct claim *claim, struct table_column wanted,
                 bool is_signed)
{
    struct table_column *column = &namer->footer->columns.items[claim->column];
    const enum column_kind wider = MAXIMUM(column->kind, wanted.kind);
    const bool fits = wider == COLUMN_UINT64 ? !claim->may_be_negative && !is_signed
                                             : wider < COLUMN_UINT64 || column->kind == wanted.kind;
    if (!fits || !claim->origin || strcmp(claim->origin, namer->path.bytes) != 0 ||
        claim->last_class == namer->event_class || column->depth != wanted.depth) {
        return false;
    }
    column->kind = wider;
    if (column->cell.size_bytes != wanted.cell.size_bytes ||
        column->cell.is_signed != wanted.cell.is_signed) {
        column->cell.size_bytes = sizeof(uint64_t);
    }
    return true;
}

static enum weft_status refuse(const struct column_namer *namer, const char *what, int limit)
{
    return weft_fail_in(namer->error, WEFT_ERROR_LIMIT, namer->event_class->trace->path,
                        "the table of the event `%s` would pass the limit of %d %s",
                        namer->event_class->name, limit, what);
}

static enum weft_status add_column(struct column_namer *namer, struct claim *claim,
                                   struct table_column wanted, unsigned attempt)
{
    if (namer->footer->columns.count == LIMIT_EXPORT_COLUMNS) {
        return refuse(namer, "columns", LIMIT_EXPORT_COLUMNS);
    }
    propose_name(namer, attempt);
    wanted.name = weft_arena_text(namer->arena, namer->name.bytes);
    claim->column = (uint32_t)namer->footer->columns.count;
    claim->origin = weft_arena_text(&namer->claims.arena, namer->path.bytes);
    return wanted.name && claim->origin && VECTOR_PUSH(&namer->footer->columns, wanted)
               ? WEFT_OK
               : weft_fail_memory(namer->error);
}

static enum weft_status choose_column(struct column_namer *namer, struct field_layout *field,
                                      uint8_t depth)
{
    const struct table_column wanted = {
        .kind = kind_for(field->type), .cell = cell_for(field->type), .depth = depth};
    const bool is_signed = field->type->kind == WEFT_KIND_SIGNED;
    for (unsigned attempt = 0;; attempt++) {
        propose_name(namer, attempt);
        struct claim *claim = find_claim(namer);
        if (!claim) {
            return weft_fail_memory(namer->error);
        }
        if (claim->column == NO_COLUMN) {
            TRY(add_column(namer, claim, wanted, attempt));
        } else if (!join(namer, claim, wanted, is_signed)) {
            continue;
        }
        claim->may_be_negative |= is_signed;
        claim->last_class = namer->event_class;
        field->column = claim->column;
        return WEFT_OK;
    }
}

static enum weft_status extend_path(struct column_namer *namer, const struct weft_type *compound,
                                    uint32_t index)
{
    const char *name = compound->children[index].name;
    if (name) {
        weft_buffer_append_text(&namer->path, ".");
        weft_text_append_clean(&namer->path, name, WEFT_TEXT_FOR_JSON);
    } else if (compound->kind == WEFT_KIND_VARIANT) {
        weft_buffer_printf(&namer->path, ".%" PRIu32, index);
    }
    if (namer->path.length > LIMIT_EXPORT_NAME_BYTES) {
        return refuse(namer, "bytes in a column's name", LIMIT_EXPORT_NAME_BYTES);
    }
    return namer->path.failed ? weft_fail_memory(namer->error) : WEFT_OK;
}

/* The packet's CPU is among the export's own columns. */
static bool is_left_out(const struct column_namer *namer, const struct weft_type *type)
{
    return weft_type_is_hidden(type) || strcmp(namer->path.bytes, "packet.cpu_id") == 0;
}

static enum weft_status lay_out_field(struct column_namer *namer, const struct weft_type *type,
                                      uint8_t depth, struct field_layout *field)
{
    *field = (struct field_layout){.type = type, .column = NO_COLUMN};
    if (!weft_type_is_compound(type)) {
        return is_left_out(namer, type) ? WEFT_OK : choose_column(namer, field, depth);
    }
    field->parts = weft_arena_array(namer->arena, type->child_count, sizeof *field->parts);
    if (!field->parts) {
        return weft_fail_memory(namer->error);
    }
    const size_t path_length = namer->path.length;
    for (uint32_t i = 0; i < type->child_count; i++) {
        TRY(extend_path(namer, type, i));
        TRY(lay_out_field(namer, type->children[i].type, depth + (type->kind == WEFT_KIND_ARRAY),
                          &field->parts[i]));
        namer->path.bytes[namer->path.length = path_length] = '\0';
    }
    return WEFT_OK;
}

static bool has_columns(const struct field_layout *field)
{
    bool found = field->column != NO_COLUMN;
    for (uint32_t i = 0; !found && field->parts && i < field->type->child_count; i++) {
        found = has_columns(&field->parts[i]);
    }
    return found;
}

static enum weft_status lay_out_scope(struct column_namer *namer, struct class_layout *layout,
                                      enum weft_scope scope)
{
    const bool is_packet = scope == WEFT_SCOPE_PACKET_CONTEXT;
    const struct weft_type *type = weft_class_scope(layout->event_class, scope);
    if (!layout->scopes &&
        !(layout->scopes = weft_arena_array(namer->arena, SCOPE_COUNT, sizeof *layout->scopes))) {
        return weft_fail_memory(namer->error);
    }
    if (!type) {
        return WEFT_OK;
    }
    namer->event_class = layout->event_class;
    namer->path.length = 0;
    weft_buffer_append_text(&namer->path, scope == WEFT_SCOPE_PAYLOAD ? "fields"
                                          : is_packet                 ? "packet"
                                                                      : "context");
    return namer->path.failed ? weft_fail_memory(namer->error)
                              : lay_out_field(namer, type, 0, &layout->scopes[scope]);
}

/* As in a filter, a plain name goes to the most specific scope that has it. */
static enum weft_status lay_out_scopes(struct column_namer *namer, struct class_layout *first)
{
    static const enum weft_scope scopes[] = {WEFT_SCOPE_PAYLOAD, WEFT_SCOPE_SPECIFIC_CONTEXT,
                                             WEFT_SCOPE_COMMON_CONTEXT, WEFT_SCOPE_PACKET_CONTEXT};
    for (uint32_t i = 0; i < namer->footer->columns.count; i++) {
        namer->name.length = 0;
        weft_buffer_append_text(&namer->name, namer->footer->columns.items[i].name);
        struct claim *claim = find_claim(namer);
        if (!claim) {
            return weft_fail_memory(namer->error);
        }
        claim->column = i;
    }
    for (size_t i = 0; i < COUNT_OF(scopes); i++) {
        for (struct class_layout *layout = first; layout; layout = layout->next_of_name) {
            TRY(lay_out_scope(namer, layout, scopes[i]));
        }
    }
    return WEFT_OK;
}

/* Counts the columns that every event of the class gives a value. */
static void count_sure_columns(const struct field_layout *field, size_t *classes_by_column)
{
    if (field->type && field->column != NO_COLUMN) {
        classes_by_column[field->column]++;
    }
    for (uint32_t i = 0;
         field->type && field->type->kind == WEFT_KIND_STRUCTURE && i < field->type->child_count;
         i++) {
        count_sure_columns(&field->parts[i], classes_by_column);
    }
}

/* The fields' cells follow those of the table's own columns, which end at `row_bytes`. */
static bool place_cells(const struct class_layout *first, size_t own_columns, uint32_t row_bytes)
{
    struct footer *footer = &first->table->footer;
    size_t *sure_classes = calloc(footer->columns.count, sizeof *sure_classes);
    if (!sure_classes) {
        return false;
    }
    size_t class_count = 0;
    for (const struct class_layout *layout = first; layout; layout = layout->next_of_name) {
        class_count++;
        for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
            count_sure_columns(&layout->scopes[scope], sure_classes);
        }
    }
    for (size_t i = own_columns; i < footer->columns.count; i++) {
        struct table_column *column = &footer->columns.items[i];
        if (column->depth > 0) {
            column->cell = (struct cell){0};
            continue;
        }
        column->cell.offset_bytes = row_bytes;
        row_bytes += column->cell.size_bytes;
        if (sure_classes[i] < class_count) {
            column->is_given = (struct cell){row_bytes++, 1, false};
        }
    }
    free(sure_classes);
    return true;
}

static void note_cells(struct field_layout *field, const struct footer *footer)
{
    if (field->type && field->column != NO_COLUMN) {
        field->cell = footer->columns.items[field->column].cell;
        field->is_given = footer->columns.items[field->column].is_given;
    }
    for (uint32_t i = 0; field->type && field->parts && i < field->type->child_count; i++) {
        note_cells(&field->parts[i], footer);
    }
}

static bool is_like_its_cell(const struct field_layout *field)
{
    const struct weft_type *type = field->type;
    return type->kind <= WEFT_KIND_SIGNED && field->column != NO_COLUMN &&
           type->size_bits == 8 * field->cell.size_bytes && field->is_given.size_bytes == 0 &&
           type->alignment_bits >= 8 && !type->big_endian && !type->reversed_bits &&
           !type->is_source;
}

static void add_step(struct member_step *steps, uint32_t *count, const struct field_layout *field,
                     uint32_t alignment_bits)
{
    const struct member_step step = {MAXIMUM(alignment_bits, field->type->alignment_bits) - 1,
                                     field->cell.offset_bytes, field->cell.size_bytes,
                                     is_like_its_cell(field) ? NULL : field};
    struct member_step *last = *count > 0 ? &steps[*count - 1] : NULL;
    if (last && !last->other && !step.other && step.alignment_mask < 8 &&
        last->offset_bytes + last->size_bytes == step.offset_bytes) {
        last->size_bytes += step.size_bytes;
    } else {
        steps[(*count)++] = step;
    }
}

static bool list_steps(struct class_layout *layout, struct arena *arena)
{
    const struct field_layout *packet = &layout->scopes[WEFT_SCOPE_PACKET_CONTEXT];
    const struct field_layout *body = &layout->scopes[WEFT_SCOPE_COMMON_CONTEXT];
    const struct field_layout *end = layout->scopes + SCOPE_COUNT;
    size_t count = 0;
    for (const struct field_layout *scope = body; scope < end; scope++) {
        count += scope->type ? scope->type->child_count : 0;
    }
    struct member_step *steps = weft_arena_array(arena, count, sizeof *steps);
    uint32_t alignment_bits = 1; /* of the scopes since the last member */
    for (const struct field_layout *scope = body; steps && scope < end; scope++) {
        alignment_bits = MAXIMUM(alignment_bits, scope->type ? scope->type->alignment_bits : 1);
        for (uint32_t i = 0; scope->type && i < scope->type->child_count; i++) {
            const struct weft_type *type = scope->parts[i].type;
            layout->needs_slots |= type->source || weft_type_is_compound(type);
            add_step(steps, &layout->step_count, &scope->parts[i], alignment_bits);
            alignment_bits = 1;
        }
    }
    layout->steps = steps;
    layout->needs_slots |= layout->event_class->stream_class->body_has_header;
    layout->has_packet_columns = packet->type && has_columns(packet);
    layout->is_plain = !layout->needs_slots && !layout->has_packet_columns;
    for (uint32_t i = 0; steps && i < layout->step_count; i++) {
        layout->is_plain &= !steps[i].other;
    }
    return steps;
}

enum weft_status weft_lay_out_classes(struct class_layout *first, struct arena *arena,
                                      struct weft_error **error)
{
    struct column_namer namer = {.footer = &first->table->footer, .arena = arena, .error = error};
    const size_t own_columns = namer.footer->columns.count;
    const size_t own_bytes = weft_parquet_row_bytes(first->table);
    enum weft_status status = lay_out_scopes(&namer, first);
    if (status == WEFT_OK && !place_cells(first, own_columns, (uint32_t)own_bytes)) {
        status = weft_fail_memory(error);
    }
    for (struct class_layout *layout = first; status == WEFT_OK && layout;
         layout = layout->next_of_name) {
        for (size_t scope = 0; scope < SCOPE_COUNT; scope++) {
            note_cells(&layout->scopes[scope], namer.footer);
        }
        status = list_steps(layout, arena) ? WEFT_OK : weft_fail_memory(error);
    }
    weft_intern_release(&namer.claims);
    weft_buffer_release(&namer.path);
    weft_buffer_release(&namer.name);
    return status;
}
