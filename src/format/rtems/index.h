/* What the first reading of a capture keeps, so that any packet of any CPU can be made again from
 * the records: where each CPU's items lie, and its state at some places among them. */
#ifndef WEFT_FORMAT_RTEMS_INDEX_H
#define WEFT_FORMAT_RTEMS_INDEX_H

#include "format/rtems/records.h"
#include "trace/found.h"
#include "trace/stream.h"

/* Of the records, once they are unwrapped. */
struct extent {
    uint64_t begin_bytes;
    uint64_t end_bytes;
};

struct checkpoint {
    size_t extent_index; /* of the items that follow */
    size_t packet_index; /* of the first that starts after it */
    struct ring ring;
    struct timeline_cpu timeline; /* its held items are in the index's arena */
    struct emitter_cpu emitter;   /* without the bytes of its open packet */
};

struct cpu_index {
    VECTOR(struct extent) extents;
    VECTOR(struct checkpoint) checkpoints; /* the first is before the header's items */
    VECTOR(struct packet) packets;         /* as they would lie in a stream file */
    uint64_t unchecked_bytes;              /* since the last checkpoint */
};

/* It starts as zero, but for the first two members. */
struct capture_index {
    struct found_trace *found;
    struct input_file records; /* the capture; or if that is wrapped, a nameless file */
    bool is_unwrapped;
    bool big_endian;
    struct target target;
    const struct item *header;
    size_t header_count;
    struct cpu_index *cpus;
    struct cpu_notes *notes;
    struct arena arena;
};

/* Keeps records that came out of a wrapping, which cannot be entered in the middle. */
enum weft_status weft_rtems_index_keep(struct capture_index *index, const void *bytes,
                                       size_t length, struct weft_error **error);

/* At the end of the header. From then on the emitter takes notes. */
enum weft_status weft_rtems_index_start(struct capture_index *index, struct records *records,
                                        struct weft_error **error);

enum weft_status weft_rtems_index_add_items(struct capture_index *index,
                                            const struct records *records, struct extent extent,
                                            struct weft_error **error);

/* A sink for the emitter. */
enum weft_status weft_rtems_index_add_packet(void *index, uint32_t cpu, const void *bytes,
                                             size_t length, struct weft_error **error);

/* All that a packet's head states, which leaves out its place. */
struct packet weft_rtems_packet_of(const uint8_t *head);

void weft_rtems_index_destroy(void *index);

#endif
