/* Declares the classes of a format that makes its events itself. Fields are packed to bytes.
 *
 * What the Linux dialect reads of an event's context, by name:
 *   common_flags   the kernel's: 0x08 hard interrupt, 0x10 soft interrupt, 0x40 NMI
 *   common_pid     the current thread
 *   common_tgid    its process, if above 0
 *   common_comm    a name for it, if it has no other
 * Each is optional. A class is called `system:event` or `event`, and has the kernel's own fields.
 */
#ifndef WEFT_FORMAT_TRACEPOINT_MEMBERS_H
#define WEFT_FORMAT_TRACEPOINT_MEMBERS_H

#include "model/schema.h"

/* Set the first group and leave the rest zero. A failure shows when it is finished. Names must last
 * as long as the schema. */
struct members {
    struct schema *schema;
    enum weft_scope scope;
    bool big_endian;

    VECTOR(struct type_child) children;
    bool failed;
};

struct number_shape {
    uint8_t size_bytes;
    bool is_signed;
    bool is_hexadecimal;
};

void weft_members_add_number(struct members *members, const char *name, struct number_shape shape);

/* With a `size_bytes` of 0, it ends after its NUL. */
void weft_members_add_text(struct members *members, const char *name, uint32_t size_bytes);

/* With a `length` of 0, an unsigned count of `count_bytes` comes first, as `_NAME_length`. */
void weft_members_add_array(struct members *members, const char *name, struct number_shape element,
                            uint32_t length, uint8_t count_bytes);

/* Gives the structure, or NULL if it has no member, and releases the rest. */
enum weft_status weft_members_finish(struct members *members, const char *path,
                                     struct weft_type **structure, struct weft_error **error);

/* Gives `schema` a clock of nanoseconds and one stream class, whose packets have a head of
 * CPU_HEAD_BYTES: `cpu_id`, little-endian. Without `has_cpus` they have none. */
enum weft_status weft_schema_add_cpu_stream(struct schema *schema, const char *clock_name,
                                            bool has_cpus, const char *path,
                                            struct stream_schema **stream,
                                            struct weft_error **error);

enum {
    CPU_HEAD_BYTES = 4
};

#endif
