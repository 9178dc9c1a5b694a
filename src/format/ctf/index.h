/* Lists the packets of a stream file, from the packets themselves. LTTng's index would save
 * nothing, as each entry would have to be checked against its packet. */
#ifndef WEFT_FORMAT_CTF_INDEX_H
#define WEFT_FORMAT_CTF_INDEX_H

#include "trace/set.h"

struct file_index {
    struct weft_trace *trace;
    struct input_file *file;
    size_t order; /* among the trace's files */

    bool is_unrelated; /* not a stream at all */
    bool has_foreign_uuid;
    const struct stream_class *stream_class; /* NULL if no packet is readable */
    bool has_stream_id;
    uint64_t stream_id;
    int32_t cpu;
    uint64_t first_size_bytes; /* of a packet, with its padding */
    VECTOR(struct packet) packets;

    struct weft_error *damage;        /* what ended the list, without salvage */
    struct skipped *skipped_at_start; /* with salvage */
    struct arena arena;
};

/* Fills in all but the first three members. Damage is recorded, and is no failure. */
enum weft_status weft_index_file(struct file_index *index, struct weft_error **error);

/* Adds to `*skipped`, which keeps its first cause. */
enum weft_status weft_note_skipped(struct arena *arena, struct skipped **skipped, uint64_t bytes,
                                   const struct weft_error *cause, struct weft_error **error);

#endif
