#include "format/ctf/metadata/json/vocabulary.h"

#include "base/compiler.h"

enum {
    IN_PACKET_HEADER = 1 << WEFT_SCOPE_PACKET_HEADER,
    IN_PACKET_CONTEXT = 1 << WEFT_SCOPE_PACKET_CONTEXT,
    IN_EVENT_HEADER = 1 << WEFT_SCOPE_EVENT_HEADER,
};

const struct role_word *weft_json_role(size_t index)
{
    static const struct role_word roles[] = {
        {"packet-magic-number", ROLE_MAGIC, IN_PACKET_HEADER},
        {"metadata-stream-uuid", ROLE_METADATA_UUID, IN_PACKET_HEADER},
        {"data-stream-class-id", ROLE_STREAM_CLASS_ID, IN_PACKET_HEADER},
        {"data-stream-id", ROLE_STREAM_ID, IN_PACKET_HEADER},
        {"packet-total-length", ROLE_PACKET_SIZE, IN_PACKET_CONTEXT},
        {"packet-content-length", ROLE_CONTENT_SIZE, IN_PACKET_CONTEXT},
        {"default-clock-timestamp", ROLE_CLOCK, IN_PACKET_CONTEXT | IN_EVENT_HEADER},
        {"packet-end-default-clock-timestamp", ROLE_PACKET_END, IN_PACKET_CONTEXT},
        {"discarded-event-record-counter-snapshot", ROLE_DISCARDED_EVENTS, IN_PACKET_CONTEXT},
        {"packet-sequence-number", ROLE_PACKET_NUMBER, IN_PACKET_CONTEXT},
        {"event-record-class-id", ROLE_EVENT_CLASS_ID, IN_EVENT_HEADER},
    };
    return index < COUNT_OF(roles) ? &roles[index] : NULL;
}

#define FIXED_LENGTH "length", "byte-order", "bit-order", "alignment"
#define INTEGER "preferred-display-base", "mappings"
#define ARRAY "element-field-class", "minimum-alignment"

static const struct class_word classes[] = {
    {"fixed-length-unsigned-integer", WEFT_KIND_UNSIGNED, EXTENT_STATIC,
     PROPERTIES(FIXED_LENGTH, INTEGER, "roles")},
    {"fixed-length-signed-integer", WEFT_KIND_SIGNED, EXTENT_STATIC,
     PROPERTIES(FIXED_LENGTH, INTEGER)},
    {"structure", WEFT_KIND_STRUCTURE, EXTENT_STATIC,
     PROPERTIES("member-classes", "minimum-alignment")},
    {"fixed-length-boolean", WEFT_KIND_BOOLEAN, EXTENT_STATIC, PROPERTIES(FIXED_LENGTH)},
    {"fixed-length-bit-array", WEFT_KIND_BITS, EXTENT_STATIC, PROPERTIES(FIXED_LENGTH)},
    {"fixed-length-bit-map", WEFT_KIND_BITS, EXTENT_STATIC, PROPERTIES(FIXED_LENGTH, "flags")},
    {"fixed-length-floating-point-number", WEFT_KIND_REAL, EXTENT_STATIC, PROPERTIES(FIXED_LENGTH)},
    {"variable-length-unsigned-integer", WEFT_KIND_UNSIGNED, EXTENT_DYNAMIC,
     PROPERTIES(INTEGER, "roles")},
    {"variable-length-signed-integer", WEFT_KIND_SIGNED, EXTENT_DYNAMIC, PROPERTIES(INTEGER)},
    {"null-terminated-string", WEFT_KIND_TEXT, EXTENT_TERMINATED, PROPERTIES("encoding")},
    {"static-length-string", WEFT_KIND_TEXT, EXTENT_STATIC, PROPERTIES("encoding", "length")},
    {"dynamic-length-string", WEFT_KIND_TEXT, EXTENT_DYNAMIC,
     PROPERTIES("encoding", "length-field-location")},
    {"static-length-blob", WEFT_KIND_BLOB, EXTENT_STATIC,
     PROPERTIES("media-type", "length", "roles")},
    {"dynamic-length-blob", WEFT_KIND_BLOB, EXTENT_DYNAMIC,
     PROPERTIES("media-type", "length-field-location")},
    {"static-length-array", WEFT_KIND_ARRAY, EXTENT_STATIC, PROPERTIES(ARRAY, "length")},
    {"dynamic-length-array", WEFT_KIND_ARRAY, EXTENT_DYNAMIC,
     PROPERTIES(ARRAY, "length-field-location")},
    {"optional", WEFT_KIND_OPTIONAL, EXTENT_STATIC,
     PROPERTIES("field-class", "selector-field-location", "selector-field-ranges")},
    {"variant", WEFT_KIND_VARIANT, EXTENT_STATIC, PROPERTIES("options", "selector-field-location")},
};

const struct class_word *weft_json_class(size_t index)
{
    return index < COUNT_OF(classes) ? &classes[index] : NULL;
}

const struct encoding_word *weft_json_encoding(size_t index)
{
    static const struct encoding_word encodings[] = {
        {"utf-8", 1, false},    {"utf-16le", 2, false}, {"utf-16be", 2, true},
        {"utf-32le", 4, false}, {"utf-32be", 4, true},
    };
    return index < COUNT_OF(encodings) ? &encodings[index] : NULL;
}

const char *weft_json_origin(size_t scope)
{
    static const char *const origins[SCOPE_COUNT] = {
        "packet-header",
        "packet-context",
        "event-record-header",
        "event-record-common-context",
        "event-record-specific-context",
        "event-record-payload",
    };
    return scope < SCOPE_COUNT ? origins[scope] : NULL;
}

const char *weft_json_log_level(size_t level)
{
    static const char *const levels[] = {
        "emergency",    "alert",      "critical",       "error",         "warning",
        "notice",       "info",       "debug:system",   "debug:program", "debug:process",
        "debug:module", "debug:unit", "debug:function", "debug:line",    "debug",
    };
    return level < COUNT_OF(levels) ? levels[level] : NULL;
}

const char *weft_json_scope_property(enum weft_scope scope)
{
    static const char *const properties[SCOPE_COUNT] = {
        "packet-header-field-class",       "packet-context-field-class",
        "event-record-header-field-class", "event-record-common-context-field-class",
        "specific-context-field-class",    "payload-field-class",
    };
    return properties[scope];
}
