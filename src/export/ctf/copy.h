/* The plan of one trace's copy: its schema, and how each field relates to the original's.
 *
 * Events keep their contexts and payloads. The frame around them (headers, sizes, times) is the
 * writer's own, since the original's may have no room for other times or for gaps.
 */
#ifndef WEFT_EXPORT_CTF_COPY_H
#define WEFT_EXPORT_CTF_COPY_H

#include "base/map.h"
#include "export/ctf/cut.h"
#include "export/ctf/redact.h"
#include "format/origin.h"

#define STREAM_FILE_PREFIX "weft_stream_"

enum {
    EXTENDED_HEADER_ID = UINT16_MAX /* says that a wide id and a whole time follow */
};

struct copied_type {
    struct weft_type type; /* its `source` is the original's */
    const struct weft_type *original;
    struct copied_type **parts; /* by the original's children; NULL for one that is left out */
    bool is_blank;
    bool is_changed; /* it, or a part, may have other bits than the original */
};

/* Lengths and selectors from the original's frame, which the copy's header carries instead. */
struct carried_fields {
    VECTOR(struct copied_type *) types;
    struct map locations; /* by the address of the original */
};

struct stream_class_copy {
    struct stream_schema *schema;
    struct copied_type *packet_context; /* what follows the frame's own members; or NULL */
    struct copied_type *common_context;
    struct carried_fields carried;
    unsigned id_bits; /* of an id that is written in full */
    bool has_numbers;
    bool has_discards;
    bool counts_ns; /* its clock counts from `origin_ns` on the common clock; else as before */
    int64_t origin_ns;
};

struct class_copy {
    bool is_kept;
    bool is_verbatim;
    struct copied_type *specific_context;
    struct copied_type *payload;
};

/* Set the first group and zero the rest. */
struct trace_copy {
    const struct weft_trace *trace;
    const struct weft_selection *selection;
    struct redaction *redaction;
    int ctf_version;
    const char *output_name; /* for messages */
    const char *folder;
    struct state_cut cut; /* empty unless this trace carries its host's state */

    struct schema *schema;                    /* not sealed; its arena holds the rest */
    struct stream_class_copy *stream_classes; /* as the original's, then that of the state */
    struct class_copy *classes;               /* as the original's */
    struct carried_fields carried;
};

enum weft_status weft_copy_plan(struct trace_copy *copy, struct weft_error **error);
void weft_copy_release(struct trace_copy *copy);

/* `*copied` is NULL if `original` is. */
enum weft_status weft_copy_scope(struct trace_copy *copy, struct stream_class_copy *stream_class,
                                 enum weft_scope scope, const struct weft_type *original,
                                 struct copied_type **copied, struct weft_error **error);

/* Adds to the environment what the copy is of, and what its packets cannot show to be missing. */
enum weft_status weft_copy_state_origin(struct trace_copy *copy, struct weft_error **error);

/* Once every scope that may add a carried field is copied. False when memory runs out. */
bool weft_copy_frame_trace(struct trace_copy *copy);
bool weft_copy_frame_stream_class(struct trace_copy *copy, struct stream_class_copy *stream_class);

/* Declares the events of the state in `stream_class`, and writes their stream. */
enum weft_status weft_copy_declare_state(struct trace_copy *copy,
                                         struct stream_class_copy *stream_class,
                                         struct weft_error **error);
enum weft_status weft_copy_write_state(const struct trace_copy *copy, struct weft_error **error);

/* Each appends the text of a `metadata` file. `path` names the original in messages. */
enum weft_status weft_tsdl_write(const struct schema *schema, const char *path, struct buffer *text,
                                 struct weft_error **error);
void weft_json_write(const struct schema *schema, struct buffer *text);

/* The cycles of the copy's clock at a time on the common one. */
static inline uint64_t weft_copy_cycles(const struct stream_class_copy *stream_class,
                                        int64_t time_ns)
{
    return (uint64_t)MAXIMUM(time_ns, stream_class->origin_ns) - (uint64_t)stream_class->origin_ns;
}

/* The label that stands for the values of an option, and if possible has its name; or NULL. */
const char *weft_copy_find_label(const struct weft_type *selector, const struct type_child *option,
                                 uint32_t likely_index);

#endif
