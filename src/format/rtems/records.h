/* From the bytes of a record stream, in pieces of any size, to the items of each CPU. */
#ifndef WEFT_FORMAT_RTEMS_RECORDS_H
#define WEFT_FORMAT_RTEMS_RECORDS_H

#include "base/vector.h"
#include "format/rtems/timeline.h"

enum {
    RTEMS_PREAMBLE_BYTES = 8,
    RTEMS_LARGEST_ITEM_BYTES = 12,
};

/* Before format 10 the reader works out overflows, from where each block lay in the CPU's ring. */
struct ring {
    uint32_t tail;
    uint32_t head;
    uint32_t room_items; /* that the last block left free */
    bool has_block;
    bool is_full; /* the last block was the whole ring, and waits in `suspects` */
    VECTOR(struct item) suspects;
};

enum records_stage {
    RECORDS_PREAMBLE,
    RECORDS_VERSION,
    RECORDS_HEADER,
    RECORDS_BLOCKS,
};

struct records {
    /* Set by the caller, as are the first members of `emitter`; the rest starts as zero. */
    const char *path;
    bool is_wrapped;             /* so a place in the records is not that place in the file */
    struct capture_index *index; /* to fill in; or NULL */

    enum records_stage stage;
    bool big_endian;
    uint64_t offset_bytes; /* of the next item */
    uint64_t marked_bytes; /* up to where the index has been told */
    uint8_t partial[RTEMS_LARGEST_ITEM_BYTES];
    size_t partial_length;
    VECTOR(struct item) header;
    struct target target;
    struct ring *rings;
    uint32_t cpu;
    uint64_t timed_items;
    struct timeline timeline;
    struct emitter emitter;
};

/* For a replay, which has its target, and no bytes of a header. */
enum weft_status weft_rtems_records_start(struct records *records, struct weft_error **error);
enum weft_status weft_rtems_records_add_header(struct records *records, const struct item *header,
                                               size_t count, struct weft_error **error);

bool weft_rtems_is_preamble(const uint8_t bytes[RTEMS_PREAMBLE_BYTES]);

enum weft_status weft_rtems_records_feed(struct records *records, const uint8_t *bytes,
                                         size_t length, struct weft_error **error);

/* Fails if the bytes so far end inside the header or an item. */
enum weft_status weft_rtems_records_check_end(const struct records *records,
                                              struct weft_error **error);

/* Writes all that is still held. The stage must be RECORDS_BLOCKS; damage does not matter. */
enum weft_status weft_rtems_records_finish(struct records *records, struct weft_error **error);

void weft_rtems_records_release(struct records *records);

#endif
