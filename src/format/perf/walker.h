/* A place in the one walk over all records, and what takes the record that starts there. */
#ifndef WEFT_FORMAT_PERF_WALKER_H
#define WEFT_FORMAT_PERF_WALKER_H

#include <zstd.h>

#include "format/perf/records.h"

enum {
    WINDOW_BYTES = 3 * LARGEST_RECORD_BYTES
};

/* Over a file, or over what was decompressed of one. */
struct walker {
    struct perf_recording *recording;
    struct file_cache *files;
    uint32_t source;
    uint64_t offset_bytes; /* of the next record */
    uint64_t end_bytes;
    bool may_grow;
    bool is_of_state;
    bool is_continued;      /* what perf makes up at the start of a file is known already */
    uint64_t barrier_bytes; /* what lies just before is not to be read as records */
    uint8_t *window;
    uint64_t window_begin_bytes;
    uint64_t window_end_bytes;
    struct buffer long_record;

    const struct walker *outer; /* or NULL */
    struct walker *inner;       /* or NULL */
    ZSTD_DCtx *zstd;
};

static inline struct input_file *weft_walker_file(const struct walker *walker)
{
    return walker->recording->sources.items[walker->source];
}

static inline enum weft_status weft_walker_fail(const struct walker *walker,
                                                enum weft_status status, const char *cause,
                                                struct weft_error **error)
{
    return weft_fail_at(error, status, weft_walker_file(walker)->path,
                        (walker->outer ? walker->outer : walker)->offset_bytes, "%s%s",
                        walker->outer ? "in the compressed data, " : "", cause);
}

static inline size_t weft_walker_available(const struct walker *walker)
{
    return (size_t)(MAXIMUM(walker->window_end_bytes, walker->offset_bytes) - walker->offset_bytes);
}

static inline const uint8_t *weft_walker_here(const struct walker *walker)
{
    return walker->window + (walker->offset_bytes - walker->window_begin_bytes);
}

/* walk.c */
enum weft_status weft_walker_begin(struct walker *walker, struct input_file *file,
                                   struct weft_error **error);
enum weft_status weft_walker_run(struct walker *walker, struct weft_error **error);

/* extents.c: the kernel's records. Only taking samples moves the walker. */
enum weft_status weft_walker_take_samples(struct walker *walker, const uint8_t *record,
                                          uint32_t size, struct weft_error **error);
enum weft_status weft_walker_take_other(struct walker *walker, const uint8_t *record, uint32_t type,
                                        uint32_t size, struct weft_error **error);
bool weft_perf_close_extents(struct perf_recording *recording);

/* own_records.c: the recorder's. `*size` grows by any bytes that follow the record. */
enum weft_status weft_walker_take_own(struct walker *walker, uint32_t type, struct perf_bytes body,
                                      uint64_t *size, struct weft_error **error);

#endif
