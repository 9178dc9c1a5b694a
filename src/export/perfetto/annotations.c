/* An event's fields as debug annotations, nested as they are in the event. */
#include "base/error.h"
#include "export/perfetto/sequence.h"
#include "export/text/notation.h"

enum {
    /* Protobuf's parsers refuse deep messages, so what lies deeper is left out. */
    DEPTH_LIMIT = 32
};

struct annotator {
    struct sequence *sequence;
    struct buffer *fields;
    size_t starts[DEPTH_LIMIT]; /* of the open compound at each depth */
    bool is_array[DEPTH_LIMIT];
};

static void put_blob(struct buffer *fields, const struct weft_value *value)
{
    const size_t text = wire_open(fields, ANNOTATION_STRING);
    for (size_t i = 0; i < value->length; i++) {
        weft_buffer_printf(fields, "%02x", (unsigned char)value->bytes[i]);
    }
    wire_close(fields, text);
}

static void put_value(struct buffer *fields, const struct weft_value *value)
{
    const enum weft_kind kind = weft_type_kind(value->type);
    const char *label =
        kind <= WEFT_KIND_SIGNED ? weft_type_label(value->type, value->integer) : NULL;
    if (label) {
        weft_perfetto_put_name(fields, ANNOTATION_STRING, label);
    } else if (kind == WEFT_KIND_TEXT) {
        weft_perfetto_put_text(fields, ANNOTATION_STRING, value->bytes, value->length);
    } else if (kind == WEFT_KIND_BLOB) {
        put_blob(fields, value);
    } else if (kind == WEFT_KIND_REAL) {
        uint64_t bits = 0;
        memcpy(&bits, &value->real, sizeof bits);
        wire_fixed64(fields, ANNOTATION_DOUBLE, bits);
    } else if (kind == WEFT_KIND_BOOLEAN) {
        wire_number(fields, ANNOTATION_BOOL, value->integer != 0);
    } else {
        wire_number(fields, kind == WEFT_KIND_SIGNED ? ANNOTATION_INT : ANNOTATION_UINT,
                    value->integer);
    }
}

static enum weft_status annotate(void *context, const struct weft_value *value,
                                 struct weft_error **error)
{
    (void)error;
    struct annotator *annotator = context;
    struct buffer *fields = annotator->fields;
    const uint32_t depth = value->depth;
    if (depth == 0 || depth >= DEPTH_LIMIT) {
        return WEFT_OK;
    }
    if (value->step == WEFT_STEP_LEAVE) {
        wire_close(fields, annotator->starts[depth]);
        return WEFT_OK;
    }
    if (value->step == WEFT_STEP_VALUE && weft_type_is_hidden(value->type)) {
        return WEFT_OK;
    }
    const bool is_element = annotator->is_array[depth - 1];
    const unsigned nested = is_element ? ANNOTATION_ARRAY_VALUES : ANNOTATION_DICT_ENTRIES;
    annotator->starts[depth] = wire_open(fields, depth == 1 ? TRACK_EVENT_ANNOTATIONS : nested);
    if (!is_element) {
        wire_number(fields, ANNOTATION_NAME_IID,
                    weft_sequence_intern(annotator->sequence, INTERNED_ANNOTATION_NAMES,
                                         value->name ? value->name : "value"));
    }
    if (value->step == WEFT_STEP_ENTER) {
        annotator->is_array[depth] = weft_type_kind(value->type) == WEFT_KIND_ARRAY;
    } else {
        put_value(fields, value);
        wire_close(fields, annotator->starts[depth]);
    }
    return WEFT_OK;
}

enum weft_status weft_sequence_annotate(struct sequence *sequence, const struct weft_event *event,
                                        struct buffer *annotations, struct weft_error **error)
{
    struct annotator annotator = {.sequence = sequence, .fields = annotations};
    annotations->length = 0;
    for (int scope = WEFT_SCOPE_COMMON_CONTEXT; scope <= WEFT_SCOPE_PAYLOAD; scope++) {
        TRY(weft_event_visit(event, (enum weft_scope)scope, annotate, &annotator, error));
    }
    return annotations->failed ? weft_fail_memory(error) : WEFT_OK;
}
