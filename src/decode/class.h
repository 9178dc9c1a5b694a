/* Event and stream classes, compiled for decoding. */
#ifndef WEFT_DECODE_CLASS_H
#define WEFT_DECODE_CLASS_H

#include <pthread.h>

#include "decode/header.h"
#include "decode/plan.h"
#include "model/schema.h"

/* Where the handles of a trace live, since any thread may ask for one at any time. */
struct field_store {
    pthread_mutex_t lock;
    struct arena arena;
};

/* What the scanning loop needs to know of a class id, in a few bytes. */
struct class_entry {
    uint32_t class_index;
    uint32_t fixed_bytes; /* all but the text and its terminator */
    /* The sizes that those two may have, a bit for each: 0 for SHAPE_FIXED, any other for
     * SHAPE_ONE_TEXT, and none for the rest. */
    uint32_t text_sizes;
    uint8_t text_offset_bytes;
    uint8_t shape;
};

enum class_shape {
    SHAPE_FIXED,
    SHAPE_ONE_TEXT,
    SHAPE_PLANNED,
    SHAPE_CLOCKED, /* its body sets the clock */
    SHAPE_UNDECLARED,
};

struct stream_class {
    const struct schema *trace_schema;
    const struct stream_schema *schema;
    struct plan packet_context;
    struct plan event_header;
    struct common_header common_header;
    /* Some field of a body depends on the event header, so bodies start with the header. */
    bool body_has_header;
    const struct weft_field *packet_cpu;
    const struct weft_field **event_cpus; /* for each class, if there is no `packet_cpu` */
    struct field_store *fields;
    struct weft_field **field_lists; /* for each class */

    const struct weft_class *classes; /* in the order of their ids */
    size_t class_count;
    const struct class_entry *entries; /* by id, for ids below `entry_count` */
    uint32_t entry_count;
};

/* A large set has millions of these, so what traces can share is kept elsewhere. */
struct weft_class {
    uint32_t index;
    const char *name;
    const struct event_schema *schema;
    const struct stream_class *stream_class;
    const struct weft_trace *trace;
    struct plan body; /* the contexts and the payload */
};

/* One schema, compiled. */
struct decoder {
    const struct schema *schema;
    struct plan packet_header;
    struct stream_class *stream_classes; /* in the order of their ids */
    size_t stream_class_count;
    struct field_store fields;
    struct arena arena;
};

size_t weft_schema_class_count(const struct schema *schema);

/* Fills `classes`, from `first_index` on, with those of `schema`. Release it even on failure. */
enum weft_status weft_decoder_compile(struct decoder *decoder, const struct schema *schema,
                                      const struct weft_trace *trace, struct weft_class *classes,
                                      uint32_t first_index, struct weft_error **error);

/* The same for a schema with the types of `like`, whose plans and handles it shares. */
enum weft_status weft_decoder_share(struct decoder *decoder, const struct decoder *like,
                                    const struct schema *schema, const struct weft_trace *trace,
                                    struct weft_class *classes, uint32_t first_index,
                                    struct weft_error **error);

void weft_decoder_release(struct decoder *decoder);

/* NULL if the id is not declared. */
const struct stream_class *weft_decoder_stream_class(const struct decoder *decoder, uint64_t id);
const struct weft_class *weft_stream_class_event(const struct stream_class *stream_class,
                                                 uint64_t id);

/* Passes over those scopes of a body that come before `end`. */
void weft_planner_pass_scopes(struct planner *planner, const struct weft_class *event_class,
                              enum weft_scope end);

/* Among those of its stream class. */
static inline size_t weft_class_place(const struct weft_class *event_class)
{
    return event_class->index - event_class->stream_class->classes->index;
}

/* The first scope of a body. */
static inline enum weft_scope weft_body_scope(const struct stream_class *stream_class)
{
    return stream_class->body_has_header ? WEFT_SCOPE_EVENT_HEADER : WEFT_SCOPE_COMMON_CONTEXT;
}

#endif
