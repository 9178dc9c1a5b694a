/* The viewer's side of LTTng's live protocol, 2.4 to 2.15: one request, then its reply. */
#ifndef WEFT_FORMAT_LIVE_RELAY_H
#define WEFT_FORMAT_LIVE_RELAY_H

#include "base/buffer.h"
#include "base/vector.h"
#include "io/socket.h"

enum {
    RELAY_NAME_BYTES = 255,
    RELAY_PATH_BYTES = 4096,
};

struct relay {
    int descriptor;
    const char *name; /* for messages */
    struct stop_request stop;
    bool has_sized_names; /* in its list of sessions */
};

struct relay_session {
    uint64_t id;
    bool is_live;
    char hostname[RELAY_NAME_BYTES + 1];
    char name[RELAY_NAME_BYTES + 1];
};

typedef VECTOR(struct relay_session) relay_sessions;

struct relay_stream {
    uint64_t id;
    uint64_t trace_id;
    bool is_metadata;
    char folder[RELAY_PATH_BYTES + 1];
    char name[RELAY_NAME_BYTES + 1];
};

struct relay_stream_visitor {
    enum weft_status (*visit)(void *context, const struct relay_stream *stream,
                              struct weft_error **error);
    void *context;
};

enum relay_answer {
    RELAY_DATA,
    RELAY_NOT_YET,
    RELAY_IDLE,   /* the stream has nothing more up to `end_cycles` */
    RELAY_CLOSED, /* and never will */
};

struct relay_index {
    enum relay_answer answer;
    uint64_t offset_bytes;
    uint64_t size_bytes;
    uint64_t begin_cycles;
    uint64_t end_cycles;
};

enum weft_status weft_relay_greet(struct relay *relay, struct weft_error **error);

/* Replaces the content of `sessions`. */
enum weft_status weft_relay_list(const struct relay *relay, relay_sessions *sessions,
                                 struct weft_error **error);

/* These two visit the streams that are new to this viewer, and tell of a closed session. */
enum weft_status weft_relay_attach(const struct relay *relay, uint64_t session, bool from_now,
                                   struct relay_stream_visitor visitor, bool *is_closed,
                                   struct weft_error **error);
enum weft_status weft_relay_new_streams(const struct relay *relay, uint64_t session,
                                        struct relay_stream_visitor visitor, bool *is_closed,
                                        struct weft_error **error);

enum weft_status weft_relay_next_index(const struct relay *relay, uint64_t stream,
                                       struct relay_index *index, struct weft_error **error);

/* `*length` is how much to ask for, and becomes how much came: 0 if it is not there yet. */
enum weft_status weft_relay_read(const struct relay *relay, uint64_t stream, uint64_t offset_bytes,
                                 void *bytes, uint32_t *length, struct weft_error **error);

/* Appends the next piece of a metadata stream. */
enum weft_status weft_relay_metadata(const struct relay *relay, uint64_t stream,
                                     struct buffer *metadata, enum relay_answer *answer,
                                     struct weft_error **error);

#endif
