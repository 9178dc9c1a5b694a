/* Copies one stream, packet for packet, so that its losses stay where they were. */
#ifndef WEFT_EXPORT_CTF_STREAM_H
#define WEFT_EXPORT_CTF_STREAM_H

#include "export/ctf/packets.h"
#include "trace/reader.h"

struct stream_copier {
    struct packet_writer writer;
    struct reader reader;
    struct progress *progress;
    struct batch *batch; /* NULL before the first read and after the last */
    size_t next_view;
    size_t next_event;
    const struct packet *packet; /* the original of the open one; or NULL */
};

/* The stream will have the id `stream_id`, and add the bytes that it has to read to `progress`. */
struct stream_copier weft_stream_copier(const struct trace_copy *copy, const struct stream *stream,
                                        uint64_t stream_id, struct progress *progress);

/* Goes on to `event`, which another reader of the stream found, and copies it alone. */
enum weft_status weft_stream_copy_event(struct stream_copier *copier,
                                        const struct weft_event *event, struct weft_error **error);

/* Goes on to the end. With `selects` it copies the events that the filter keeps; else none. */
enum weft_status weft_stream_copy_rest(struct stream_copier *copier, bool selects,
                                       struct weft_error **error);

/* May be called twice. */
void weft_stream_copier_release(struct stream_copier *copier);

#endif
