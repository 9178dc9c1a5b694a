/* What one host's threads, CPUs and disks did, kept so that it can be searched by time.
 *
 * A search replays the slices that it needs and that are not loaded. If that fails it finds
 * nothing, as do all later ones, and weft_tracks_check says why. Between calls the state is at the
 * end of the trace.
 */
#ifndef WEFT_HISTORY_TRACKS_H
#define WEFT_HISTORY_TRACKS_H

#include "history/history.h"
#include "history/track.h"

enum {
    TRACKS_MEMORY_BYTES = 16 << 20, /* for their spill */
    TRACKS_FACTS =
        WEFT_FACT_RUN | WEFT_FACT_WAIT | WEFT_FACT_SYSCALL | WEFT_FACT_DISK | WEFT_FACT_PACKET,
};

/* Whether a call's result says that its time was up. */
typedef bool timeout_test(const struct recording *recording, const struct weft_fact *call);

struct tracks_part;

struct tracks {
    struct weft_state *state;
    struct history history;
    struct spill *spill;
    timeout_test *is_timeout;
    VECTOR(struct tracks_part *) parts; /* the last is the latest used */
    enum weft_status status;
    struct weft_error *error;
};

/* `spill` must outlive them. Close them even on failure; zero may be closed. */
enum weft_status weft_tracks_open(struct tracks *tracks, const struct weft_traces *traces,
                                  const struct weft_host *host, struct spill *spill,
                                  timeout_test *is_timeout, struct weft_error **error);
void weft_tracks_close(struct tracks *tracks);
enum weft_status weft_tracks_check(const struct tracks *tracks, struct weft_error **error);

/* In place of opening them, for one who replays the whole trace anyway. They take over `state`,
 * even on failure. It must follow TOPIC_CAUSES, and they must then be given all of TRACKS_FACTS. */
enum weft_status weft_tracks_adopt(struct tracks *tracks, struct weft_state *state,
                                   struct spill *spill, timeout_test *is_timeout,
                                   struct weft_error **error);
void weft_tracks_take(struct tracks *tracks, const struct weft_fact *fact);

/* Loads a window in one go, which is quicker than searches would. */
void weft_tracks_load(struct tracks *tracks, struct weft_window window);

/* The same by the caller's own replay, which must tell all. Whoever has subscribed to the state is
 * told its facts, and none later. */
void weft_tracks_replay(struct tracks *tracks, const struct replay *replay);

/* That replay alone, where there is an index from which searches can load what they need. */
void weft_tracks_replay_or_defer(struct tracks *tracks, const struct replay *replay);

/* A run or a wait of a thread. The time between two is unknown. */
struct stretch {
    struct weft_window span;
    enum weft_thread_status status;
    const struct weft_submode *submode; /* of a wait, settled; else NULL */
    int32_t cpu;                        /* that it waits for; or -1 */
    bool is_uninterruptible;
    bool has_waker;
    struct weft_cause waker;
};

/* The thread's first that overlaps `window`. */
bool weft_tracks_find_stretch(struct tracks *tracks, const struct weft_thread *thread,
                              struct weft_window window, struct stretch *stretch);

/* Whether a wait, which holds `time_ns`, is the last in a call that timed out. That tells of a
 * timer, whoever seemed to wake the thread. */
bool weft_tracks_has_timed_out(struct tracks *tracks, const struct weft_thread *thread,
                               const struct stretch *wait, int64_t time_ns);

/* The CPU's first run that ends after `time_ns`. Its thread is NULL if unknown. */
bool weft_tracks_find_run(struct tracks *tracks, int32_t cpu, int64_t time_ns,
                          struct weft_window *span, const struct weft_thread **thread);

/* Why a CPU sent a packet at that very time. */
bool weft_tracks_find_send(struct tracks *tracks, int32_t cpu, int64_t time_ns,
                           struct weft_cause *cause);

/* The last time with requests in a disk that begins before the end of `window`. It may be found in
 * several overlapping pieces, and not at all if it ends before the window. */
bool weft_tracks_find_busy(struct tracks *tracks, uint64_t device, struct weft_window window,
                           struct weft_window *busy);

#endif
