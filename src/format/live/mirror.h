/* A copy of a live session's traces, which each round of requests brings up to date. */
#ifndef WEFT_FORMAT_LIVE_MIRROR_H
#define WEFT_FORMAT_LIVE_MIRROR_H

#include "base/map.h"
#include "format/live/trace.h"
#include "format/live/url.h"

enum {
    MIRROR_READ_BYTES = 1 << 20
};

/* The relay has one session of a name for each consumer daemon that feeds it. */
struct attached_session {
    uint64_t id;
    bool is_closed;
};

struct mirror {
    /* Set by the caller; the rest starts as zero. */
    struct relay relay;
    struct live_url url;
    bool from_now;

    relay_sessions listed;
    VECTOR(struct attached_session) sessions;
    VECTOR(struct live_trace *) traces;
    struct map known_streams; /* a set of ids, those of spent traces included */
    size_t stream_count;
    bool is_behind; /* the last round left packets at the relay */
    uint8_t bytes[MIRROR_READ_BYTES];
};

/* Fails, listing the sessions that there are, if none is that of the URL. */
enum weft_status weft_mirror_attach(struct mirror *mirror, struct weft_error **error);

enum weft_status weft_mirror_update(struct mirror *mirror, struct weft_error **error);

bool weft_mirror_has_ended(const struct mirror *mirror);

/* Fails if packets arrived and their metadata did not. */
enum weft_status weft_mirror_check_described(const struct mirror *mirror,
                                             struct weft_error **error);

/* Every event before this time has arrived and can be read. INT64_MIN if no time is such. */
int64_t weft_mirror_settled_ns(const struct mirror *mirror);

/* Gives up, where it pays, what ends before `time_ns`. All before `given_ns` has been given out. */
enum weft_status weft_mirror_trim(struct mirror *mirror, int64_t given_ns, int64_t time_ns,
                                  struct weft_error **error);

void weft_mirror_release(struct mirror *mirror);

#endif
