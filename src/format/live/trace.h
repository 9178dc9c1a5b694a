/* What has arrived of one trace of a live session. */
#ifndef WEFT_FORMAT_LIVE_TRACE_H
#define WEFT_FORMAT_LIVE_TRACE_H

#include "base/arena.h"
#include "format/live/backlog.h"
#include "format/live/relay.h"
#include "model/clock.h"

struct live_stream {
    uint64_t id;
    const char *path;
    struct backlog backlog;
    struct relay_index next; /* a packet that is announced but not whole, if it is RELAY_DATA */
    uint64_t arrived_cycles; /* all before has arrived; 0 until the relay says */
    /* The part of the backlog, and of the time, that the metadata is known to describe. */
    uint64_t described_bytes;
    uint64_t described_cycles;
    bool is_closed;
};

struct live_trace {
    uint64_t id;
    struct arena arena;
    const char *path;
    const char *folder; /* at the relay */
    VECTOR(struct live_stream) streams;
    uint64_t metadata_stream;
    bool has_metadata_stream; /* that is still open */
    struct buffer metadata;
    size_t checked_length;   /* of the metadata, when it was last parsed */
    size_t described_length; /* when it was last found whole, which gave the two below; or 0 */
    struct clock_schema clock;
    uint64_t names_digest; /* of its events */
    int64_t forgotten_ns;
    VECTOR(const char *) warnings;
};

/* Call it when the stream's next packet has arrived in full. */
enum weft_status weft_live_trace_add_packet(struct live_trace *trace, struct live_stream *stream,
                                            struct weft_error **error);

/* Call it when the relay has no more metadata. If that is whole, it describes all that arrived. */
enum weft_status weft_live_trace_describe(struct live_trace *trace, struct weft_error **error);

bool weft_live_trace_is_closed(const struct live_trace *trace);

/* Every event of the stream before this time can be read. INT64_MIN if no time is such. */
int64_t weft_live_stream_settled_ns(const struct live_trace *trace,
                                    const struct live_stream *stream);

/* Nothing more can come, and all that came can be read. */
bool weft_live_stream_is_complete(const struct live_stream *stream);

/* Gives up, where it pays, what ends before `time_ns`. A spent trace has nothing later. */
enum weft_status weft_live_trace_trim(struct live_trace *trace, int64_t time_ns, bool *is_spent,
                                      struct weft_error **error);

void weft_live_trace_destroy(struct live_trace *trace);

#endif
