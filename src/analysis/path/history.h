/* The inside of a history and of a path. */
#ifndef WEFT_ANALYSIS_PATH_HISTORY_H
#define WEFT_ANALYSIS_PATH_HISTORY_H

#include <weft/path.h>

#include "base/intern.h"
#include "history/tracks.h"

/* Packets are first sought among those that the caller has. Loopback traffic is seldom there, so it
 * is then sought near the path. The rest takes a pass over the traces. */
enum packet_source {
    PACKETS_NONE,
    PACKETS_OF_CLOCKS,
    PACKETS_ALL,
};

/* In order, not overlapping, and at least one. */
struct windows {
    struct weft_window *items;
    size_t count;
};

struct tid_holder {
    int64_t tid;
    const struct weft_thread *thread;
};

/* A host that paths have reached. */
struct path_host {
    const struct weft_host *host;
    struct tracks *tracks; /* `own_tracks`, unless they are lent */
    struct tracks own_tracks;
    const struct recording *recording;
    struct map being_explained;        /* threads, by index */
    VECTOR(struct tid_holder) holders; /* of every tid, in its order */
};

struct weft_history {
    const struct weft_traces *traces;
    struct windows windows;
    const struct weft_sync *messages;
    const struct weft_sync *clocks;
    struct path_host **hosts; /* by index; NULL until it is reached */
    struct spill *spill;
    /* By receiver and time, with the hosts numbered as in `traces`. */
    VECTOR(struct weft_message) packets;
    enum packet_source packet_source;
    VECTOR(struct weft_window) searched; /* for loopback packets received in them */
    bool keeps_waits;                    /* in its paths */
};

/* A wait that a path went through. Waits are counted from 1, and 0 is none. */
struct path_wait {
    size_t outer; /* the wait that this one's thread was holding up */
    struct path_host *host;
    const struct weft_thread *thread;
    struct stretch stretch;
};

struct weft_path {
    struct weft_window window;
    VECTOR(struct weft_path_segment) segments;
    VECTOR(const struct path_host *) hosts; /* that it reached */
    struct intern_set details;
    VECTOR(struct path_wait) waits;
    VECTOR(size_t) innermost_waits; /* of each segment, if waits are kept */
    bool has_unmatched_packet;
    bool has_unseen_request; /* a disk was given a whole wait, for want of its requests */
};

enum weft_status weft_history_reach(struct weft_history *history, size_t index,
                                    struct path_host **host, struct weft_error **error);

/* Before any path: has the history search tracks that are loaded already, and that outlive it. */
enum weft_status weft_history_borrow(struct weft_history *history, struct tracks *tracks,
                                     struct weft_error **error);

/* The packet that `reception`, on a path over `window`, is about. Its `send_ns` is unknown if it
 * matches no send. */
enum weft_status weft_history_find_packet(struct weft_history *history, size_t receiver,
                                          const struct weft_cause *reception,
                                          struct weft_window window, struct weft_message *packet,
                                          struct weft_error **error);

/* Whether the clocks of the packet's two hosts can be compared. If so, sets how far its sending may
 * be from where it seems on the receiver's clock, or WEFT_TIME_UNKNOWN. */
bool weft_history_relate_clocks(const struct weft_history *history,
                                const struct weft_message *packet, int64_t *uncertainty_ns);

/* The thread that weft_path_create would take; NULL if there is none. */
enum weft_status weft_history_find_thread(struct path_host *host, int64_t tid,
                                          struct weft_window window,
                                          const struct weft_thread **thread,
                                          struct weft_error **error);

/* The greatest thing that keeps a path on this host from being whole; or NULL. */
const char *weft_path_host_lack(const struct path_host *host);

extern const char weft_unmatched_packet_warning[];

/* Fills an empty path, over its window. */
enum weft_status weft_path_walk(struct weft_path *path, struct weft_history *history,
                                struct path_host *host, const struct weft_thread *thread,
                                struct weft_error **error);

#endif
