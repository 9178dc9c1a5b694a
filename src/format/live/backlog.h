/* The packets of one stream that have arrived, in a temporary file. */
#ifndef WEFT_FORMAT_LIVE_BACKLOG_H
#define WEFT_FORMAT_LIVE_BACKLOG_H

#include <weft/api.h>

#include "base/vector.h"

struct backlog_packet {
    uint64_t size_bytes;
    uint64_t end_cycles;
};

/* Zero is an empty backlog. */
struct backlog {
    bool has_file;
    int descriptor;
    uint64_t size_bytes;    /* of the whole packets */
    uint64_t partial_bytes; /* after them */
    VECTOR(struct backlog_packet) packets;
};

enum weft_status weft_backlog_append(struct backlog *backlog, const void *bytes, size_t length,
                                     struct weft_error **error);

/* What was appended since the last packet is a packet. */
enum weft_status weft_backlog_end_packet(struct backlog *backlog, uint64_t end_cycles,
                                         struct weft_error **error);

/* Drops the first `count` packets, if that costs no more than keeping them did. */
enum weft_status weft_backlog_trim(struct backlog *backlog, size_t count,
                                   struct weft_error **error);

void weft_backlog_release(struct backlog *backlog);

#endif
