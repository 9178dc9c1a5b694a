/* Cuts what `perf record -o -` writes into records, and learns their layouts on the way. */
#ifndef WEFT_RECORD_STREAM_H
#define WEFT_RECORD_STREAM_H

#include "format/perf/records.h"

/* Zero but for `name` is empty. */
struct splitter {
    const char *name;      /* for errors */
    struct buffer pending; /* the caller appends to it */
    size_t whole_bytes;    /* of those, that have been given as records */
    uint64_t offset_bytes; /* of the first */
    struct found_trace found;
    struct perf_recording *recording; /* NULL until the header has come */
};

struct piece {
    uint8_t *bytes; /* NULL if no whole record is left */
    size_t size;
    uint32_t type;                          /* RECORD_ATTRIBUTE for the stream's header too */
    const struct perf_attribute *attribute; /* of a sample */
};

/* Lends the next record until `pending` changes. */
enum weft_status weft_splitter_next(struct splitter *splitter, struct piece *piece,
                                    struct weft_error **error);

/* Takes the last record out of those that have been given. */
void weft_splitter_cut(struct splitter *splitter, const struct piece *piece);

/* Drops the bytes that have been given. */
void weft_splitter_advance(struct splitter *splitter);
void weft_splitter_release(struct splitter *splitter);

#endif
