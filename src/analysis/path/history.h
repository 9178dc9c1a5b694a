/* The inside of a history and of a path. */
#ifndef WEFT_ANALYSIS_PATH_HISTORY_H
#define WEFT_ANALYSIS_PATH_HISTORY_H

#include <weft/path.h>

#include "base/intern.h"
#include "base/team.h"
#include "history/tracks.h"

enum {
    /* Up to so many windows are each searched for their own packets. One rank must follow them. */
    MOST_PACKET_SEARCHES = 8
};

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
    bool has_packets; /* from the team: all that it received, of the present source */
    bool wants_packets;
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
    const struct weft_sync_team *team;   /* or NULL */
    struct weft_sync *matched;           /* this rank's share of all packets; or NULL */
    /* NULL, or is asked first for a host that is newly reached, to lend its tracks. */
    enum weft_status (*lend)(void *context, const struct weft_host *host,
                             struct weft_error **error);
    /* NULL, or tells whether two of a thread's waits are known to be for one futex. */
    bool (*share_futex)(void *context, const struct weft_host *host, int64_t tid,
                        struct weft_window first, struct weft_window second);
    void *lender;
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

/* Has the history search tracks that are loaded already, and that outlive it. */
enum weft_status weft_history_borrow(struct weft_history *history, struct tracks *tracks,
                                     struct weft_error **error);

/* As weft_traces_open_host, for work that a team does at once. It keeps `filter` fit for use. */
enum weft_status weft_open_for_reading(const struct weft_traces *traces,
                                       const struct weft_host *host,
                                       const struct weft_filter *filter, struct weft_error **error);

/* Before any path. `team` may be NULL; else paths must be made within weft_history_follow_each. */
void weft_history_join_team(struct weft_history *history, const struct weft_sync_team *team);

/* What making a path may then return. A follower passes it on, and is called again later. */
#define PATH_IS_PUT_OFF WEFT_END

typedef enum weft_status path_follower(void *context, size_t index, struct weft_error **error);

/* Called by all of the team at once, each with its own count. */
enum weft_status weft_history_follow_each(struct weft_history *history, size_t count,
                                          path_follower *follow, void *context,
                                          struct weft_error **error);

/* Matches the packets in `window`, or all if that is NULL; with the team, if there is one. */
enum weft_status weft_history_match(const struct weft_history *history,
                                    const struct weft_window *window, struct weft_sync **sync,
                                    struct weft_error **error);

/* Those that a path could need, with the hosts numbered as in the traces. */
enum weft_status weft_history_visit_packets(const struct weft_history *history,
                                            const struct weft_sync *sync,
                                            weft_message_visitor *visit, void *context,
                                            struct weft_error **error);

int weft_compare_receptions(const void *left, const void *right);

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
