/* The near end of the wire to one host. */
#ifndef WEFT_RECORD_PEER_H
#define WEFT_RECORD_PEER_H

#include "record/child.h"
#include "record/relay.h"
#include "record/store.h"
#include "record/wire.h"

enum peer_stage {
    PEER_CONNECTING,
    PEER_PREPARING,
    PEER_READY,
    PEER_STARTED,
    PEER_ENDED, /* its command has */
    PEER_SENDING,
    PEER_DONE,
};

struct peer {
    const struct store *store;
    const char *host; /* as it was given */
    const char *name; /* without the user; that of its folder */
    struct child ssh;
    int requests;
    int answers;
    int remarks; /* ssh's standard error */
    struct inbox inbox;
    struct inbox remark_inbox;
    char last_remark[256];
    enum peer_stage stage;
    int64_t heard_ns;
    const char *failure; /* or NULL */
    struct weft_record_figures figures;
    struct relay relay; /* for its recording, so that a cut one can be read */

    const char *file_name; /* of the file that is coming; or NULL */
    int file;              /* -1 for the recording, and for a file that is dropped */
    bool is_recording;
    uint64_t left_bytes;
    uint64_t fetched_bytes;

    void (*on_stamp)(void *context, int64_t key);
    void *context;
};

/* A failure of any of these is the peer's, which is then done. */
void weft_peer_connect(struct peer *peer, const struct store *store, const char *host);
void weft_peer_send(struct peer *peer, struct message message);
void weft_peer_read_answers(struct peer *peer);
void weft_peer_read_remarks(struct peer *peer);

/* Hangs up, and keeps what can be read of its recording. `failure` may be NULL. */
void weft_peer_close(struct peer *peer, const char *failure);

#endif
