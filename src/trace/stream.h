/* A stream: packets in time order, from one file or several. Times here are cycles of its clock. */
#ifndef WEFT_TRACE_STREAM_H
#define WEFT_TRACE_STREAM_H

#include "decode/event.h"
#include "io/file.h"

/* What salvage skipped, from after the last whole event of a packet to the next good packet. */
struct skipped {
    uint64_t bytes;
    const char *cause;
    bool cuts_packet;
    uint64_t last_cycles; /* of the last event kept, if it cuts the packet */
};

/* A block at which reading can start: a packet of CTF, or what another format has in its place. */
struct packet {
    struct input_file *file;
    uint64_t offset_bytes;
    uint64_t content_bits; /* with the header and context */
    uint64_t begin_cycles;
    uint64_t end_cycles;
    uint64_t discarded_events; /* the tracer's running total */
    uint64_t number;
    struct skipped *skipped; /* or NULL */
    uint32_t head_bits;      /* the header and context */
    uint16_t roles;          /* which of the fields above the packet states */
    uint8_t discarded_size_bits;
};

struct stream_loss {
    enum weft_loss_kind kind;
    uint64_t count;
    bool is_of_all_cpus; /* though only one stream lists it */
    bool has_begin;
    bool has_end;
    uint64_t begin_cycles;
    uint64_t end_cycles;
    const char *path;
    const char *cause;
    const struct stream *stream;
};

enum oddity_kind {
    ODDITY_STEP_BACK,
    ODDITY_FALSE_WRAP, /* time jumped by almost exactly one period of a narrow stamp */
    ODDITY_LATE,       /* an event after the next packet's beginning, which a seek would miss */
    ODDITY_KINDS,
};

/* The first place of one kind. `packet` is NULL if there is none. */
struct oddity {
    const struct packet *packet;
    uint64_t position_bits;
    uint64_t from_cycles;
    uint64_t to_cycles;
};

struct stream {
    size_t index; /* in the set, whose order breaks ties in time */
    uint64_t id;
    int32_t cpu; /* of its first packet; -1 if that names none */
    const struct weft_trace *trace;
    const struct stream_class *stream_class; /* NULL if damage left it no packet */
    VECTOR(struct packet) packets;
    VECTOR(struct stream_loss) losses;
    uint64_t content_bytes;
    bool is_seekable;                     /* each packet states its beginning, and none goes back */
    struct weft_error *damage;            /* met after the last packet; or NULL */
    struct oddity oddities[ODDITY_KINDS]; /* under the set's lock */
    bool is_repaired;                     /* so any damage is later than the opening */
    struct read_damage *read_damage;      /* under the set's lock; or NULL */
    struct arena arena;
};

/* On its host's clock, and on the common clock. WEFT_TIME_UNKNOWN if the stream has no clock or the
 * time overflows. */
int64_t weft_stream_local_ns(const struct stream *stream, uint64_t cycles);
int64_t weft_stream_time_ns(const struct stream *stream, uint64_t cycles);

/* From the first packet's beginning to the last one's end; a side not stated is unknown. */
struct weft_window weft_stream_packet_span(const struct stream *stream);

struct weft_loss weft_stream_loss(const struct stream *stream, size_t index);

/* How many events the tracer discarded up to the end of `packet`. `before` is NULL for the first.
 */
uint64_t weft_packet_discarded_since(const struct packet *before, const struct packet *packet);

/* Works out, once its packets are final, its size, its losses and whether it can be sought. */
enum weft_status weft_stream_summarise(struct stream *stream, struct weft_error **error);

/* Keeps the earliest of each kind, for the set's warnings. Any thread may call it. */
void weft_stream_note_oddities(const struct stream *stream, const struct oddity *oddities);

void weft_stream_release(struct stream *stream);

static inline bool weft_window_is_whole(struct weft_window window)
{
    return window.begin_ns == INT64_MIN && window.end_ns == INT64_MAX;
}

/* Whether a status says that the bytes are wrong, rather than that the machine failed. */
static inline bool weft_is_damage(enum weft_status status)
{
    return status == WEFT_ERROR_DAMAGED || status == WEFT_ERROR_TRUNCATED ||
           status == WEFT_ERROR_LIMIT;
}

#endif
