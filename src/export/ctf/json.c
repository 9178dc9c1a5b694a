/* Writes a schema as the metadata of CTF 2. */
#include <string.h>

#include "export/ctf/copy.h"
#include "format/ctf/metadata/json/vocabulary.h"
#include "table/json.h"

/* Adds nothing for NULL. */
static void add_text(struct buffer *out, struct json_object *parent, const char *key,
                     const char *text)
{
    if (text) {
        weft_json_add(out, parent, key, json_object_new_string(text));
    }
}

static void add_unsigned(struct buffer *out, struct json_object *parent, const char *key,
                         uint64_t value)
{
    weft_json_add(out, parent, key, json_object_new_uint64(value));
}

static void add_signed(struct buffer *out, struct json_object *parent, const char *key,
                       int64_t value)
{
    weft_json_add(out, parent, key, json_object_new_int64(value));
}

static void add_ranges(struct buffer *out, struct json_object *parent, const char *key,
                       struct range_set ranges, bool is_signed)
{
    struct json_object *list = weft_json_add_array(out, parent, key);
    for (size_t i = 0; i < ranges.count; i++) {
        struct json_object *pair = weft_json_add_array(out, list, NULL);
        const struct value_range range = ranges.items[i];
        if (is_signed) {
            add_signed(out, pair, NULL, (int64_t)range.low);
            add_signed(out, pair, NULL, (int64_t)range.high);
        } else {
            add_unsigned(out, pair, NULL, range.low);
            add_unsigned(out, pair, NULL, range.high);
        }
    }
}

static void add_location(struct buffer *out, struct json_object *parent, const char *key,
                         const struct field_location *location)
{
    struct json_object *json = weft_json_add_object(out, parent, key);
    add_text(out, json, "origin", weft_json_origin(location->scope));
    struct json_object *path = weft_json_add_array(out, json, "path");
    for (size_t i = 0; i < location->name_count; i++) {
        add_text(out, path, NULL, location->names[i]);
    }
}

static const char *class_name(const struct weft_type *type)
{
    if (type->kind == WEFT_KIND_BITS && type->label_count > 0) {
        return "fixed-length-bit-map";
    }
    const bool is_leb128 = weft_type_is_integer(type) && type->size_bits == 0;
    const enum type_extent extent = is_leb128 ? EXTENT_DYNAMIC : type->extent;
    const struct class_word *word = NULL;
    size_t index = 0;
    while ((word = weft_json_class(index)) &&
           (word->kind != type->kind || word->extent != extent)) {
        index++;
    }
    return word ? word->text : NULL;
}

static void describe_number(struct buffer *out, struct json_object *json,
                            const struct weft_type *type)
{
    if (type->size_bits > 0) {
        add_unsigned(out, json, "length", type->size_bits);
        add_text(out, json, "byte-order", type->big_endian ? "big-endian" : "little-endian");
        add_unsigned(out, json, "alignment", type->alignment_bits);
    }
    if (type->reversed_bits) {
        add_text(out, json, "bit-order", type->big_endian ? "first-to-last" : "last-to-first");
    }
    if (type->base != 10 && type->kind <= WEFT_KIND_SIGNED) {
        add_unsigned(out, json, "preferred-display-base", type->base);
    }
    const char *key = type->kind == WEFT_KIND_BITS ? "flags" : "mappings";
    struct json_object *labels =
        type->label_count > 0 ? weft_json_add_object(out, json, key) : NULL;
    for (uint32_t i = 0; i < type->label_count; i++) {
        add_ranges(out, labels, type->labels[i].name, type->labels[i].ranges,
                   type->kind == WEFT_KIND_SIGNED);
    }
    struct json_object *roles = type->roles ? weft_json_add_array(out, json, "roles") : NULL;
    const struct role_word *role = NULL;
    for (size_t i = 0; type->roles && (role = weft_json_role(i)); i++) {
        add_text(out, roles, NULL, type->roles & role->role ? role->text : NULL);
    }
}

static void describe_extent(struct buffer *out, struct json_object *json,
                            const struct weft_type *type)
{
    if (type->extent == EXTENT_STATIC) {
        add_unsigned(out, json, "length", type->length);
    } else if (type->extent == EXTENT_DYNAMIC) {
        add_location(out, json, "length-field-location", type->location);
    }
    const struct encoding_word *word = NULL;
    for (size_t i = 0; type->unit_bytes > 1 && (word = weft_json_encoding(i)); i++) {
        if (word->unit_bytes == type->unit_bytes && word->big_endian == type->big_endian) {
            add_text(out, json, "encoding", word->text);
        }
    }
}

static void add_type(struct buffer *out, struct json_object *parent, const char *key,
                     const struct weft_type *type);

/* Trace Compass chooses an option by the selector's label, and TSDL's reader has taken the leading
 * underscore from the option alone. The option gets it back, and an attribute keeps its name. */
static void name_child(struct buffer *out, struct json_object *json,
                       const struct weft_type *compound, const struct type_child *child)
{
    const char *label =
        compound->kind == WEFT_KIND_VARIANT && child->name
            ? weft_copy_find_label(compound->source, child, (uint32_t)(child - compound->children))
            : NULL;
    const bool is_escaped = label && label[0] == '_' && strcmp(label + 1, child->name) == 0 &&
                            weft_type_find_child(compound, label, strlen(label)) < 0;
    add_text(out, json, "name", is_escaped ? label : child->name);
    if (is_escaped) {
        add_text(out,
                 weft_json_add_object(out, weft_json_add_object(out, json, "attributes"),
                                      WEFT_NAMESPACE),
                 "name", child->name);
    }
}

static void describe_child(struct buffer *out, struct json_object *json,
                           const struct weft_type *compound, const struct type_child *child)
{
    name_child(out, json, compound, child);
    if (child->ranges.count > 0) {
        add_ranges(out, json, "selector-field-ranges", child->ranges,
                   compound->source->kind == WEFT_KIND_SIGNED);
    }
    add_type(out, json, "field-class", child->type);
}

static void describe_compound(struct buffer *out, struct json_object *json,
                              const struct weft_type *type)
{
    if (type->kind >= WEFT_KIND_OPTIONAL) {
        add_location(out, json, "selector-field-location", type->location);
    } else if (type->alignment_bits > 1) {
        add_unsigned(out, json, "minimum-alignment", type->alignment_bits);
    }
    if (type->kind == WEFT_KIND_ARRAY) {
        describe_extent(out, json, type);
        add_type(out, json, "element-field-class", type->children[0].type);
    } else if (type->kind == WEFT_KIND_OPTIONAL) {
        describe_child(out, json, type, type->children);
    } else {
        const bool is_variant = type->kind == WEFT_KIND_VARIANT;
        struct json_object *list =
            weft_json_add_array(out, json, is_variant ? "options" : "member-classes");
        for (uint32_t i = 0; i < type->child_count; i++) {
            /* TSDL allows an option that no value chooses. */
            if (!is_variant || type->children[i].ranges.count > 0) {
                describe_child(out, weft_json_add_object(out, list, NULL), type,
                               &type->children[i]);
            }
        }
    }
}

static void add_type(struct buffer *out, struct json_object *parent, const char *key,
                     const struct weft_type *type)
{
    struct json_object *json = weft_json_add_object(out, parent, key);
    add_text(out, json, "type", class_name(type));
    if (type->kind <= WEFT_KIND_REAL) {
        describe_number(out, json, type);
    } else if (weft_type_is_compound(type)) {
        describe_compound(out, json, type);
    } else {
        describe_extent(out, json, type);
    }
}

static void add_scope(struct buffer *out, struct json_object *fragment, enum weft_scope scope,
                      const struct weft_type *type)
{
    if (type) {
        add_type(out, fragment, weft_json_scope_property(scope), type);
    }
}

static struct json_object *begin_fragment(struct buffer *out, const char *type)
{
    struct json_object *fragment = json_object_new_object();
    add_text(out, fragment, "type", type);
    return fragment;
}

static void end_fragment(struct buffer *out, struct json_object *fragment)
{
    weft_buffer_printf(out, "%c", FRAGMENT_SEPARATOR);
    weft_json_append(out, fragment);
    weft_buffer_append_text(out, "\n");
}

static void write_trace(struct buffer *out, const struct schema *schema)
{
    struct json_object *fragment = begin_fragment(out, "trace-class");
    struct json_object *environment = weft_json_add_object(out, fragment, "environment");
    for (size_t i = 0; i < schema->env.count; i++) {
        const struct env_entry *entry = &schema->env.items[i];
        if (entry->text) {
            add_text(out, environment, entry->name, entry->text);
        } else {
            add_signed(out, environment, entry->name, entry->integer);
        }
    }
    add_scope(out, fragment, WEFT_SCOPE_PACKET_HEADER, schema->packet_header);
    end_fragment(out, fragment);
}

static void write_clock(struct buffer *out, const struct clock_schema *clock)
{
    struct json_object *fragment = begin_fragment(out, "clock-class");
    add_text(out, fragment, "id", clock->name);
    add_text(out, fragment, "name", clock->name);
    add_text(out, fragment, "uid", clock->uid);
    add_text(out, fragment, "description", clock->description);
    add_text(out, fragment, "origin", clock->from_unix_epoch ? "unix-epoch" : NULL);
    add_unsigned(out, fragment, "frequency", clock->frequency);
    if (clock->precision_cycles > 0) {
        add_unsigned(out, fragment, "precision", clock->precision_cycles);
    }
    struct json_object *offset = weft_json_add_object(out, fragment, "offset-from-origin");
    add_signed(out, offset, "seconds", clock->offset_seconds);
    add_unsigned(out, offset, "cycles", clock->offset_cycles);
    end_fragment(out, fragment);
}

static void write_event(struct buffer *out, uint64_t stream_id, const struct event_schema *event)
{
    struct json_object *fragment = begin_fragment(out, "event-record-class");
    add_unsigned(out, fragment, "id", event->id);
    add_unsigned(out, fragment, "data-stream-class-id", stream_id);
    add_text(out, fragment, "name", event->name);
    if (event->log_level >= 0 || event->emf_uri) {
        struct json_object *known = weft_json_add_object(
            out, weft_json_add_object(out, fragment, "attributes"), BABELTRACE_NAMESPACE);
        add_text(out, known, "log-level", weft_json_log_level((size_t)event->log_level));
        add_text(out, known, "emf-uri", event->emf_uri);
    }
    add_scope(out, fragment, WEFT_SCOPE_SPECIFIC_CONTEXT, event->specific_context);
    add_scope(out, fragment, WEFT_SCOPE_PAYLOAD, event->payload);
    end_fragment(out, fragment);
}

static void write_stream(struct buffer *out, const struct stream_schema *stream)
{
    struct json_object *fragment = begin_fragment(out, "data-stream-class");
    add_unsigned(out, fragment, "id", stream->id);
    add_text(out, fragment, "default-clock-class-id", stream->clock ? stream->clock->name : NULL);
    add_scope(out, fragment, WEFT_SCOPE_PACKET_CONTEXT, stream->packet_context);
    add_scope(out, fragment, WEFT_SCOPE_EVENT_HEADER, stream->event_header);
    add_scope(out, fragment, WEFT_SCOPE_COMMON_CONTEXT, stream->common_context);
    end_fragment(out, fragment);
    for (size_t i = 0; i < stream->events.count; i++) {
        write_event(out, stream->id, &stream->events.items[i]);
    }
}

void weft_json_write(const struct schema *schema, struct buffer *text)
{
    struct json_object *preamble = begin_fragment(text, "preamble");
    add_unsigned(text, preamble, "version", 2);
    end_fragment(text, preamble);
    write_trace(text, schema);
    for (size_t i = 0; i < schema->clocks.count; i++) {
        write_clock(text, schema->clocks.items[i]);
    }
    for (size_t i = 0; i < schema->streams.count; i++) {
        write_stream(text, schema->streams.items[i]);
    }
}
