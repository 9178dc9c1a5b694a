#include "format/ftrace/records.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "format/ftrace/bprint.h"

enum rendering {
    RENDER_AS_IS,
    RENDER_STRING,  /* the address of a constant, as that text */
    RENDER_LINE,    /* a marker, without the newline that the kernel adds */
    RENDER_MESSAGE, /* bprint's arguments, put into its format */
    RENDER_CODE,    /* an address, and then NAME_symbol */
    RENDER_USER_STACK,
    RENDER_KERNEL_STACK, /* and then NAME_symbols */
};

struct record_format {
    struct tracepoint tracepoint;
    const uint8_t *renderings; /* by field; NULL if all are as they are */
    bool needs_symbols;
    const struct tracepoint_field *operand; /* bprint's format, or a stack's size; or NULL */
};

static bool is(const char *text, const char *other)
{
    return strcmp(text, other) == 0;
}

static bool is_number(const struct tracepoint_field *field)
{
    return !field->is_text && !field->is_array;
}

static bool points_to_string(const struct tracepoint_field *field, const char *text)
{
    char declaration[128];
    (void)snprintf(declaration, sizeof declaration, "field:const char * %s;", field->name);
    return is_number(field) && field->element.is_hexadecimal && strstr(text, declaration);
}

static enum rendering choose_rendering(const struct record_format *format,
                                       const struct tracepoint_field *field, const char *text)
{
    const char *event = format->tracepoint.name;
    if (field->is_common) {
        return RENDER_AS_IS;
    }
    if (points_to_string(field, text)) {
        return RENDER_STRING;
    }
    if (!is(format->tracepoint.system, "ftrace")) {
        return RENDER_AS_IS;
    }
    if (field->place != PLACE_TAIL) {
        return is_number(field) && field->element.is_hexadecimal && !is(event, "print")
                   ? RENDER_CODE
                   : RENDER_AS_IS;
    }
    if (is(event, "bprint") && format->operand) {
        return RENDER_MESSAGE;
    }
    if (field->is_array && is(field->name, "caller")) {
        return is(event, "kernel_stack") ? RENDER_KERNEL_STACK : RENDER_USER_STACK;
    }
    return field->is_text && is(event, "print") ? RENDER_LINE : RENDER_AS_IS;
}

static bool choose_renderings(struct arena *arena, struct record_format *format, const char *text)
{
    const struct tracepoint *tracepoint = &format->tracepoint;
    uint8_t renderings[LIMIT_TRACEPOINT_FIELDS];
    bool has_any = false;
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        const enum rendering rendering = choose_rendering(format, field, text);
        if (is_number(field) && (is(field->name, "fmt") || is(field->name, "size"))) {
            format->operand = field;
        }
        renderings[i] = (uint8_t)rendering;
        has_any |= rendering != RENDER_AS_IS;
        format->needs_symbols |= rendering == RENDER_CODE || rendering == RENDER_MESSAGE ||
                                 rendering == RENDER_KERNEL_STACK;
    }
    return !has_any ||
           (format->renderings = weft_arena_copy(arena, renderings, tracepoint->field_count));
}

static enum weft_status keep_format(struct dat *dat, const struct record_format *format,
                                    uint64_t offset_bytes, struct weft_error **error)
{
    const uint32_t id = format->tracepoint.id;
    if (id > UINT16_MAX) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, dat->file->path, offset_bytes,
                            "an event's format has the id %" PRIu32 ", which no record could hold",
                            id);
    }
    if (!VECTOR_REACH(&dat->formats, id, NULL)) {
        return weft_fail_memory(error);
    }
    const struct record_format *known = dat->formats.items[id];
    if (known && !is(known->tracepoint.name, format->tracepoint.name)) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, dat->file->path, offset_bytes,
                            "two events have the id %" PRIu32, id);
    }
    dat->formats.items[id] = known ? known : format;
    return WEFT_OK;
}

enum weft_status weft_dat_add_format(struct dat *dat, const char *system, const struct buffer *text,
                                     uint64_t offset_bytes, struct weft_error **error)
{
    struct arena *arena = &dat->found->arena;
    struct record_format *format = ARENA_NEW(arena, struct record_format);
    if (!format) {
        return weft_fail_memory(error);
    }
    const struct error_place place = {dat->file->path, (int64_t)offset_bytes, 0};
    struct weft_error *failure = NULL;
    enum weft_status status = weft_tracepoint_parse(
        arena, dat->abi, system, text->bytes, text->length, place, &format->tracepoint, &failure);
    if (status == WEFT_OK) {
        return choose_renderings(arena, format, text->bytes)
                   ? keep_format(dat, format, offset_bytes, error)
                   : weft_fail_memory(error);
    }
    if (status == WEFT_ERROR_DAMAGED) {
        const char *warning = weft_arena_text(arena, weft_error_message(failure));
        status = warning && VECTOR_PUSH(&dat->found->warnings, warning) ? WEFT_OK
                                                                        : weft_fail_memory(error);
    } else {
        status = weft_fail_like(error, failure);
    }
    weft_error_destroy(failure);
    return status;
}

static const struct record_entry never_plain = {.plain_bytes = {UINT8_MAX, UINT8_MAX}};

bool weft_dat_list_entries(struct dat *dat)
{
    dat->entries =
        weft_arena_array(&dat->found->arena, dat->formats.count + 1, sizeof *dat->entries);
    for (size_t id = 0; dat->entries && id <= dat->formats.count; id++) {
        struct record_entry *entry = &dat->entries[id];
        *entry = never_plain;
        const struct record_format *format =
            id < dat->formats.count ? dat->formats.items[id] : NULL;
        if (!format || format->renderings || format->tracepoint.varying_count > 0) {
            continue;
        }
        const struct tracepoint_field *run = format->tracepoint.runs;
        entry->plain_bytes[false] = (uint8_t)MINIMUM(format->tracepoint.least_bytes, UINT8_MAX);
        if (format->tracepoint.run_count == 1 && run->offset_bytes == RECORD_ID_BYTES &&
            run->size_bytes <= MOST_COPIED_BYTES) {
            entry->plain_bytes[true] = entry->plain_bytes[false];
            entry->copied_bytes = (uint8_t)run->size_bytes;
        }
    }
    return dat->entries;
}

static void declare_fields(const struct record_format *format, struct members *context,
                           struct members *payload)
{
    struct tracepoint one = format->tracepoint;
    one.field_count = 1;
    for (uint32_t i = 0; i < format->tracepoint.field_count; i++, one.fields++) {
        const enum rendering rendering = format->renderings ? format->renderings[i] : RENDER_AS_IS;
        const char *name = one.fields->name;
        if (rendering == RENDER_STRING || rendering == RENDER_MESSAGE) {
            weft_members_add_text(payload, name, 0);
        } else {
            weft_tracepoint_declare(&one, context, payload);
        }
        if (rendering == RENDER_CODE || rendering == RENDER_KERNEL_STACK) {
            weft_members_add_text(payload,
                                  weft_arena_printf(&payload->schema->arena, "%s_symbol%s", name,
                                                    rendering == RENDER_CODE ? "" : "s"),
                                  0);
        }
    }
}

static bool was_met(const struct dat *dat, size_t id)
{
    bool is_met = false;
    for (size_t i = 0; !is_met && i < dat->cpus.count; i++) {
        is_met = dat->cpus.items[i].has_records[id];
    }
    return is_met;
}

enum weft_status weft_dat_declare(struct dat *dat, bool only_met, struct stream_schema *stream,
                                  struct weft_error **error)
{
    struct schema *schema = dat->found->schema;
    for (size_t id = 0; id < dat->formats.count; id++) {
        const struct record_format *format = dat->formats.items[id];
        if (!format || (only_met && !was_met(dat, id))) {
            dat->formats.items[id] = NULL;
            dat->entries[id] = never_plain;
            continue;
        }
        struct members context = {.schema = schema, .scope = WEFT_SCOPE_SPECIFIC_CONTEXT};
        struct members payload = {.schema = schema, .scope = WEFT_SCOPE_PAYLOAD};
        struct event_schema event = {.id = id, .name = format->tracepoint.name, .log_level = -1};
        declare_fields(format, &context, &payload);
        const enum weft_status status =
            weft_members_finish(&context, dat->file->path, &event.specific_context, error);
        TRY(weft_members_finish(&payload, dat->file->path, &event.payload, error));
        TRY(status);
        dat->entries[id].class_index = (uint32_t)stream->events.count;
        if (!VECTOR_PUSH(&stream->events, event)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

/* One record on its way into `out`. */
struct packing {
    const struct dat *dat;
    const struct record_format *format;
    const struct record *record;
    struct buffer *out;
};

static uint64_t number_at(const struct packing *packing, const struct tracepoint_field *field,
                          size_t index)
{
    const size_t size_bytes = field->element.size_bytes;
    return weft_dat_load(packing->record->bytes + field->offset_bytes + index * size_bytes,
                         size_bytes, packing->dat->abi.big_endian);
}

static void end_text(struct buffer *out)
{
    weft_buffer_append(out, "", 1);
}

static void end_line(struct buffer *out, size_t start)
{
    out->length -= out->length > start && out->bytes[out->length - 1] == '\n';
    end_text(out);
}

/* `size_bytes` may be less than the record's, to end a tail early. */
static bool append_as_is(const struct packing *packing, const struct tracepoint_field *field,
                         size_t size_bytes)
{
    const uint8_t *bytes = packing->record->bytes;
    if (field->place == PLACE_FIXED) {
        weft_buffer_append(packing->out, bytes + field->offset_bytes, field->size_bytes);
        return true;
    }
    uint8_t *room = (uint8_t *)weft_buffer_reserve(packing->out, size_bytes + sizeof(uint32_t));
    const uint8_t *end = room ? weft_tracepoint_pack_varying(field, packing->dat->abi.big_endian,
                                                             bytes, size_bytes, room)
                              : NULL;
    packing->out->length += end ? (size_t)(end - room) : 0;
    return end || !room;
}

/* A stack may have room for more callers than it has; then zero or all ones ends it. */
static void append_stack(const struct packing *packing, const struct tracepoint_field *field,
                         bool with_symbols)
{
    const size_t size_bytes = field->element.size_bytes;
    const struct tracepoint_field *stated = packing->format->operand;
    uint64_t most = (packing->record->size_bytes - field->offset_bytes) / size_bytes;
    if (stated && number_at(packing, stated, 0) > 0) {
        most = MINIMUM(most, number_at(packing, stated, 0));
    }
    const uint64_t ones = weft_low_mask(8 * (unsigned)size_bytes);
    size_t count = 0;
    while (count < most && number_at(packing, field, count) - 1 < ones - 1) {
        count++;
    }
    (void)append_as_is(packing, field, field->offset_bytes + count * size_bytes);
    if (with_symbols) {
        for (size_t i = 0; i < count; i++) {
            weft_buffer_append(packing->out, " ", i > 0);
            weft_addresses_append_symbol(&packing->dat->symbols, number_at(packing, field, i),
                                         false, packing->out);
        }
        end_text(packing->out);
    }
}

/* `arguments` is NULL for a string that is no format. */
static void append_constant(const struct packing *packing, uint64_t address,
                            const struct tracepoint_field *arguments)
{
    const struct record *record = packing->record;
    const char *string = weft_addresses_string(&packing->dat->strings, address);
    const size_t start = packing->out->length;
    if (!string) {
        weft_buffer_printf(packing->out, arguments ? "(no format at 0x%" PRIx64 ")" : "0x%" PRIx64,
                           address);
    } else if (arguments) {
        weft_bprint_append(packing->dat, string, record->bytes + arguments->offset_bytes,
                           record->size_bytes - arguments->offset_bytes, packing->out);
    } else {
        weft_buffer_append(packing->out, string, strnlen(string, LIMIT_FTRACE_MESSAGE_BYTES));
    }
    end_line(packing->out, start);
}

static bool append_field(const struct packing *packing, const struct tracepoint_field *field,
                         enum rendering rendering)
{
    struct buffer *out = packing->out;
    const size_t start = out->length;
    const size_t size_bytes = packing->record->size_bytes;
    switch (rendering) {
    case RENDER_AS_IS:
        return append_as_is(packing, field, size_bytes);
    case RENDER_STRING:
        append_constant(packing, number_at(packing, field, 0), NULL);
        break;
    case RENDER_LINE: {
        const char *line = (const char *)packing->record->bytes + field->offset_bytes;
        weft_buffer_append(out, line, strnlen(line, size_bytes - field->offset_bytes));
        end_line(out, start);
        break;
    }
    case RENDER_MESSAGE:
        append_constant(packing, number_at(packing, packing->format->operand, 0), field);
        break;
    case RENDER_CODE:
        (void)append_as_is(packing, field, size_bytes);
        weft_addresses_append_symbol(&packing->dat->symbols, number_at(packing, field, 0), false,
                                     out);
        end_text(out);
        break;
    case RENDER_USER_STACK:
    case RENDER_KERNEL_STACK:
        append_stack(packing, field, rendering == RENDER_KERNEL_STACK);
        break;
    }
    return true;
}

static enum weft_status find_format(const struct block *block, const struct record *record,
                                    const struct record_format **format, struct weft_error **error)
{
    const struct dat *dat = block->dat;
    const uint32_t id = weft_record_id(record, dat->abi.big_endian);
    *format = id < dat->formats.count ? dat->formats.items[id] : NULL;
    if (LIKELY(*format &&
               record->size_bytes >= MAXIMUM((*format)->tracepoint.least_bytes, RECORD_ID_BYTES))) {
        return WEFT_OK;
    }
    char cause[128];
    if (*format) {
        (void)snprintf(cause, sizeof cause, "a record of %zu bytes is too short for event %" PRIu32,
                       record->size_bytes, id);
    } else {
        (void)snprintf(cause, sizeof cause, "the file has no format for event %" PRIu32, id);
    }
    (void)weft_block_fail(block, record->entry, cause, error);
    return WEFT_ERROR_DAMAGED;
}

static enum weft_status fail_outside(const struct block *block, const struct record *record,
                                     struct weft_error **error)
{
    return weft_block_fail(block, record->entry, "a field lies outside its record", error);
}

static enum weft_status pack_plainly(const struct block *block, const struct tracepoint *tracepoint,
                                     const struct record *record, struct buffer *out,
                                     struct weft_error **error)
{
    const size_t most_bytes = weft_tracepoint_room(tracepoint, record->size_bytes);
    if (most_bytes > LIMIT_EVENT_BYTES) {
        return weft_block_fail(block, record->entry, "an event is too large to be read", error);
    }
    uint8_t *room = (uint8_t *)weft_buffer_reserve(out, most_bytes);
    if (!room) {
        return weft_fail_memory(error);
    }
    const uint8_t *end = weft_tracepoint_pack(tracepoint, record->bytes, record->size_bytes, room);
    out->length += end ? (size_t)(end - room) : 0;
    return end ? WEFT_OK : fail_outside(block, record, error);
}

enum weft_status weft_dat_pack(const struct block *block, const struct record *record,
                               struct buffer *out, struct weft_error **error)
{
    const struct record_format *format = NULL;
    TRY(find_format(block, record, &format, error));
    if (!out) {
        return weft_tracepoint_fits(&format->tracepoint, record->bytes, record->size_bytes)
                   ? WEFT_OK
                   : fail_outside(block, record, error);
    }
    struct dat *dat = block->dat;
    if (!format->renderings) {
        return pack_plainly(block, &format->tracepoint, record, out, error);
    }
    TRY(format->needs_symbols ? weft_dat_need_symbols(dat, error) : WEFT_OK);
    const struct packing packing = {dat, format, record, out};
    for (uint32_t i = 0; i < format->tracepoint.field_count; i++) {
        if (!append_field(&packing, &format->tracepoint.fields[i], format->renderings[i])) {
            return fail_outside(block, record, error);
        }
        if (out->length > LIMIT_EVENT_BYTES) {
            return weft_block_fail(block, record->entry, "an event is too large to be read", error);
        }
    }
    return out->failed ? weft_fail_memory(error) : WEFT_OK;
}
