/* Writes a schema as the metadata of CTF 1.8, or names what that cannot express. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "export/ctf/copy.h"
#include "format/ctf/metadata/expand.h"
#include "format/ctf/metadata/tsdl/special.h"

struct open_structure {
    const struct weft_type *type;
    const char *member; /* the one being written */
};

struct tsdl_writer {
    struct buffer *out;
    const struct schema *schema;
    const char *path;
    struct weft_error **error;
    const struct clock_schema *clock; /* of the stream */
    const char *event_name;           /* or NULL */
    enum weft_scope scope;
    struct open_structure open[LIMIT_TYPE_DEPTH + 1];
    size_t depth;
    int indent;
};

static enum weft_status refuse(const struct tsdl_writer *writer, const char *what)
{
    struct buffer place = {0};
    for (size_t i = 0; i < writer->depth; i++) {
        weft_buffer_printf(&place, "%s%s", i > 0 ? "." : "`", writer->open[i].member);
    }
    weft_buffer_printf(&place, "` in the %s", weft_scope_phrase(writer->scope));
    if (writer->event_name) {
        weft_buffer_printf(&place, " of `%s`", writer->event_name);
    }
    const enum weft_status status =
        place.failed ? weft_fail_memory(writer->error)
                     : weft_fail_in(writer->error, WEFT_ERROR_UNSUPPORTED, writer->path,
                                    "CTF 1.8 cannot express %s: %s; convert to ctf2 instead", what,
                                    place.bytes);
    weft_buffer_release(&place);
    return status;
}

static void put(const struct tsdl_writer *writer, const char *text)
{
    weft_buffer_append_text(writer->out, text);
}

static void put_quoted(const struct tsdl_writer *writer, const char *text)
{
    put(writer, "\"");
    for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
        if (*next < ' ' || *next == 0x7f) {
            weft_buffer_printf(writer->out, "\\%03o", *next);
        } else {
            put(writer, *next == '"' || *next == '\\' ? "\\" : "");
            weft_buffer_append(writer->out, next, 1);
        }
    }
    put(writer, "\"");
}

/* Writes nothing for NULL. */
static void put_text_attribute(const struct tsdl_writer *writer, const char *name, const char *text)
{
    if (text) {
        weft_buffer_printf(writer->out, "\t%s = ", name);
        put_quoted(writer, text);
        put(writer, ";\n");
    }
}

static void put_indent(const struct tsdl_writer *writer)
{
    for (int i = 0; i < writer->indent; i++) {
        put(writer, "\t");
    }
}

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

static bool is_word(const char *text)
{
    return text[strspn(text, WORD_CHARACTERS)] == '\0';
}

static bool is_identifier(const char *text)
{
    return is_word(text) && *text && (*text < '0' || *text > '9') && !weft_tsdl_is_keyword(text);
}

/* Readers drop one leading underscore. */
static void put_member_name(const struct tsdl_writer *writer, const char *name)
{
    put(writer, *name == '_' || !is_identifier(name) ? "_" : "");
    put(writer, name);
}

static void put_clock_name(const struct tsdl_writer *writer, const struct clock_schema *clock)
{
    size_t index = 0;
    while (writer->schema->clocks.items[index] != clock) {
        index++;
    }
    if (is_identifier(clock->name)) {
        put(writer, clock->name);
    } else {
        weft_buffer_printf(writer->out, "weft_clock_%zu", index);
    }
}

/* How many names of a location a relative path can leave out; -1 if it needs an absolute one. */
static int64_t count_implied_names(const struct tsdl_writer *writer,
                                   const struct field_location *location)
{
    if (location->scope != writer->scope) {
        return -1;
    }
    size_t shared = 0;
    while (shared + 1 < MINIMUM(location->name_count, writer->depth) &&
           strcmp(location->names[shared], writer->open[shared].member) == 0) {
        shared++;
    }
    const char *first = location->names[shared];
    for (size_t i = shared + 1; i < writer->depth; i++) {
        if (weft_type_find_child(writer->open[i].type, first, strlen(first)) >= 0) {
            return -1;
        }
    }
    return (int64_t)shared;
}

static void put_location(const struct tsdl_writer *writer, const struct field_location *location)
{
    static const char *const prefixes[SCOPE_COUNT] = {
        "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
        "stream.event.context.", "event.context.",         "event.fields.",
    };
    const int64_t implied = count_implied_names(writer, location);
    put(writer, implied < 0 ? prefixes[location->scope] : "");
    for (size_t i = (size_t)MAXIMUM(implied, 0); i < location->name_count; i++) {
        put_member_name(writer, location->names[i]);
        put(writer, i + 1 < location->name_count ? "." : "");
    }
}

static void put_layout(const struct tsdl_writer *writer, const struct weft_type *type)
{
    weft_buffer_printf(writer->out, "align = %" PRIu32 "; %s}", type->alignment_bits,
                       type->big_endian ? "byte_order = be; " : "");
}

static void put_labels(const struct tsdl_writer *writer, const struct weft_type *type)
{
    const char *separator = " { ";
    for (uint32_t i = 0; i < type->label_count; i++) {
        const struct range_set ranges = type->labels[i].ranges;
        for (size_t k = 0; k < ranges.count; k++, separator = ", ") {
            const struct value_range range = ranges.items[k];
            const bool is_signed = type->kind == WEFT_KIND_SIGNED;
            put(writer, separator);
            put_quoted(writer, type->labels[i].name);
            weft_buffer_printf(writer->out, is_signed ? " = %" PRId64 : " = %" PRIu64, range.low);
            if (range.high != range.low) {
                weft_buffer_printf(writer->out, is_signed ? " ... %" PRId64 : " ... %" PRIu64,
                                   range.high);
            }
        }
    }
    put(writer, " }");
}

static void put_integer(const struct tsdl_writer *writer, const struct weft_type *type)
{
    weft_buffer_printf(writer->out, "%sinteger { size = %d; signed = %d; base = %d; ",
                       type->label_count > 0 ? "enum : " : "", type->size_bits,
                       type->kind == WEFT_KIND_SIGNED, type->base);
    if (type->roles & (ROLE_CLOCK | ROLE_PACKET_END)) {
        put(writer, "map = clock.");
        put_clock_name(writer, writer->clock);
        put(writer, ".value; ");
    }
    put_layout(writer, type);
    if (type->label_count > 0) {
        put_labels(writer, type);
    }
}

static enum weft_status put_field(struct tsdl_writer *writer, const struct weft_type *type,
                                  const char *name, bool is_option);

static bool is_frame_name(const struct tsdl_writer *writer, const struct type_child *member)
{
    return writer->depth == 1 && weft_tsdl_role_of_name(writer->scope, member->name);
}

static enum weft_status put_structure(struct tsdl_writer *writer, const struct weft_type *type)
{
    struct open_structure *open = &writer->open[writer->depth++];
    open->type = type;
    put(writer, "struct {\n");
    writer->indent++;
    for (uint32_t i = 0; i < type->child_count; i++) {
        const struct type_child *member = &type->children[i];
        open->member = member->name;
        if (!is_word(member->name)) {
            return refuse(writer, "a name that is not letters, digits and underscores");
        }
        if (is_frame_name(writer, member) && !member->type->roles) {
            return refuse(writer, "an ordinary field with a name that it reserves");
        }
        TRY(put_field(writer, member->type, member->name, false));
    }
    writer->indent--;
    writer->depth--;
    put_indent(writer);
    weft_buffer_printf(writer->out, "} align(%" PRIu32 ")", type->alignment_bits);
    return WEFT_OK;
}

static bool are_same_ranges(struct range_set a, struct range_set b)
{
    return a.count == b.count &&
           (a.items == b.items || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

const char *weft_copy_find_label(const struct weft_type *selector, const struct type_child *option,
                                 uint32_t likely_index)
{
    const char *found = NULL;
    for (uint32_t i = 0; i < selector->label_count; i++) {
        const struct type_label *label =
            &selector->labels[(likely_index + i) % selector->label_count];
        if (are_same_ranges(label->ranges, option->ranges) && is_word(label->name)) {
            if (option->name && strcmp(label->name + (*label->name == '_'), option->name) == 0) {
                return label->name;
            }
            found = found ? found : label->name;
        }
    }
    return found;
}

static enum weft_status put_variant(struct tsdl_writer *writer, const struct weft_type *type)
{
    put(writer, "variant <");
    put_location(writer, type->location);
    put(writer, "> {\n");
    writer->indent++;
    for (uint32_t i = 0; i < type->child_count; i++) {
        const struct type_child *option = &type->children[i];
        const char *label =
            option->ranges.count > 0 ? weft_copy_find_label(type->source, option, i) : option->name;
        if (!label) {
            return refuse(writer, "a variant whose selector has no label for each option");
        }
        TRY(put_field(writer, option->type, label, option->ranges.count > 0));
    }
    writer->indent--;
    put_indent(writer);
    put(writer, "}");
    return WEFT_OK;
}

static enum weft_status put_type(struct tsdl_writer *writer, const struct weft_type *type)
{
    switch (type->kind) {
    case WEFT_KIND_UNSIGNED:
    case WEFT_KIND_SIGNED:
        put_integer(writer, type);
        return WEFT_OK;
    case WEFT_KIND_REAL:
        put(writer, type->size_bits == 32 ? "floating_point { exp_dig = 8; mant_dig = 24; "
                                          : "floating_point { exp_dig = 11; mant_dig = 53; ");
        put_layout(writer, type);
        return WEFT_OK;
    case WEFT_KIND_TEXT:
        put(writer, type->extent == EXTENT_TERMINATED
                        ? "string"
                        : "integer { size = 8; align = 8; encoding = UTF8; }");
        return WEFT_OK;
    case WEFT_KIND_ARRAY:
        return put_type(writer, type->children[0].type);
    case WEFT_KIND_STRUCTURE:
        return put_structure(writer, type);
    case WEFT_KIND_VARIANT:
        return put_variant(writer, type);
    case WEFT_KIND_BOOLEAN:
        return refuse(writer, "a boolean");
    case WEFT_KIND_BITS:
        return refuse(writer, type->label_count > 0 ? "a bit map" : "a bit array");
    case WEFT_KIND_BLOB:
        return refuse(writer, "a BLOB");
    default:
        return refuse(writer, "an optional field");
    }
}

static void put_dimensions(const struct tsdl_writer *writer, const struct weft_type *type)
{
    if (type->kind != WEFT_KIND_ARRAY &&
        (type->kind != WEFT_KIND_TEXT || type->extent == EXTENT_TERMINATED)) {
        return;
    }
    put(writer, "[");
    if (type->extent == EXTENT_STATIC) {
        weft_buffer_printf(writer->out, "%" PRIu64, type->length);
    } else {
        put_location(writer, type->location);
    }
    put(writer, "]");
    if (type->kind == WEFT_KIND_ARRAY) {
        put_dimensions(writer, type->children[0].type);
    }
}

static enum weft_status put_field(struct tsdl_writer *writer, const struct weft_type *type,
                                  const char *name, bool is_option)
{
    put_indent(writer);
    TRY(put_type(writer, type));
    put(writer, " ");
    if (is_option && is_identifier(name)) {
        put(writer, name);
    } else {
        put_member_name(writer, name);
    }
    put_dimensions(writer, type);
    put(writer, ";\n");
    return WEFT_OK;
}

static enum weft_status put_scope(struct tsdl_writer *writer, enum weft_scope scope,
                                  const struct weft_type *type)
{
    static const char *const names[SCOPE_COUNT] = {
        "packet.header", "packet.context", "event.header", "event.context", "context", "fields",
    };
    if (type) {
        writer->scope = scope;
        weft_buffer_printf(writer->out, "\t%s := ", names[scope]);
        TRY(put_structure(writer, type));
        put(writer, ";\n");
    }
    return WEFT_OK;
}

static enum weft_status put_env(const struct tsdl_writer *writer)
{
    put(writer, "env {\n");
    for (size_t i = 0; i < writer->schema->env.count; i++) {
        const struct env_entry *entry = &writer->schema->env.items[i];
        const char *name = entry->name;
        if (name[strspn(name, WORD_CHARACTERS ".")] != '\0' || strchr("0123456789.", *name)) {
            return weft_fail_in(writer->error, WEFT_ERROR_UNSUPPORTED, writer->path,
                                "CTF 1.8 cannot express the name `%s` in the environment; convert "
                                "to ctf2 instead",
                                name);
        }
        if (entry->text) {
            put_text_attribute(writer, name, entry->text);
        } else {
            weft_buffer_printf(writer->out, "\t%s = %" PRId64 ";\n", name, entry->integer);
        }
    }
    put(writer, "};\n\n");
    return WEFT_OK;
}

static void put_clock(const struct tsdl_writer *writer, const struct clock_schema *clock)
{
    put(writer, "clock {\n\tname = \"");
    put_clock_name(writer, clock);
    put(writer, "\";\n");
    put_text_attribute(writer, "uuid", clock->uid);
    put_text_attribute(writer, "description", clock->description);
    weft_buffer_printf(writer->out,
                       "\tfreq = %" PRIu64 ";\n\tprecision = %" PRIu64 ";\n\toffset_s = %" PRId64
                       ";\n\toffset = %" PRIu64 ";\n\tabsolute = %s;\n};\n\n",
                       clock->frequency, clock->precision_cycles, clock->offset_seconds,
                       clock->offset_cycles, clock->from_unix_epoch ? "true" : "false");
}

static enum weft_status put_event(struct tsdl_writer *writer, uint64_t stream_id,
                                  const struct event_schema *event)
{
    writer->event_name = event->name;
    put(writer, "event {\n");
    put_text_attribute(writer, "name", event->name);
    weft_buffer_printf(writer->out, "\tid = %" PRIu64 ";\n\tstream_id = %" PRIu64 ";\n", event->id,
                       stream_id);
    if (event->log_level >= 0) {
        weft_buffer_printf(writer->out, "\tloglevel = %d;\n", event->log_level);
    }
    put_text_attribute(writer, "model.emf.uri", event->emf_uri);
    TRY(put_scope(writer, WEFT_SCOPE_SPECIFIC_CONTEXT, event->specific_context));
    TRY(put_scope(writer, WEFT_SCOPE_PAYLOAD, event->payload));
    put(writer, "};\n\n");
    return WEFT_OK;
}

static enum weft_status put_stream(struct tsdl_writer *writer, const struct stream_schema *stream)
{
    writer->clock = stream->clock;
    writer->event_name = NULL;
    weft_buffer_printf(writer->out, "stream {\n\tid = %" PRIu64 ";\n", stream->id);
    TRY(put_scope(writer, WEFT_SCOPE_PACKET_CONTEXT, stream->packet_context));
    TRY(put_scope(writer, WEFT_SCOPE_EVENT_HEADER, stream->event_header));
    TRY(put_scope(writer, WEFT_SCOPE_COMMON_CONTEXT, stream->common_context));
    put(writer, "};\n\n");
    for (size_t i = 0; i < stream->events.count; i++) {
        TRY(put_event(writer, stream->id, &stream->events.items[i]));
    }
    return WEFT_OK;
}

enum weft_status weft_tsdl_write(const struct schema *schema, const char *path, struct buffer *text,
                                 struct weft_error **error)
{
    struct tsdl_writer writer = {
        .out = text, .schema = schema, .path = path, .error = error, .indent = 1};
    put(&writer, "/* CTF 1.8 */\n\ntrace {\n\tmajor = 1;\n\tminor = 8;\n\tbyte_order = le;\n");
    TRY(put_scope(&writer, WEFT_SCOPE_PACKET_HEADER, schema->packet_header));
    put(&writer, "};\n\n");
    TRY(put_env(&writer));
    for (size_t i = 0; i < schema->clocks.count; i++) {
        put_clock(&writer, schema->clocks.items[i]);
    }
    for (size_t i = 0; i < schema->streams.count; i++) {
        TRY(put_stream(&writer, schema->streams.items[i]));
    }
    return WEFT_OK;
}
