/* One host's past: the one way to feed a state, for any window.
 *
 * The first replay that reaches the end of a large trace saves a snapshot at the border of each
 * slice, and with them its hindsight: that is the index. A later one reads only the slices of its
 * window. Either way the subscribers are told the same facts of that window.
 */
#ifndef WEFT_HISTORY_HISTORY_H
#define WEFT_HISTORY_HISTORY_H

#include "history/index.h"
#include "trace/merge.h"

enum {
    /* Fewer do not make up for a pass that only prepares the others. */
    LEAST_THREADS_TO_READ_AGAIN = 6
};

struct annex;

/* Zero may be closed. */
struct history {
    struct weft_state *state;
    uint64_t slice_bytes;
    bool is_large;
    struct index_key key;
    struct index index;
    struct buffer beginning; /* a snapshot from before any event */
    struct buffer hindsight; /* empty until it is known */
    bool has_loaded_hindsight;
    bool has_moved; /* the state is no longer at the beginning */
    bool is_at_end;
    int64_t reached_ns; /* the last replay read the events before it */
};

/* Whether a host is worth an index, and can have one. */
bool weft_host_is_large(const struct weft_traces *traces, const struct weft_host *host);

/* `state` is new and follows all its topics, and must outlive the history. It may be made to follow
 * more, so that the index goes on serving earlier questions. Close the history even on failure. */
enum weft_status weft_host_history_open(struct history *history, struct weft_state *state,
                                        struct weft_error **error);
void weft_host_history_close(struct history *history);

/* On a new history, which is then good only for its `index`: makes that on so many threads, where
 * this is quicker than on the way. */
enum weft_status weft_host_history_scout(struct history *history, uint32_t threads,
                                         struct weft_error **error);

/* Of such a pass: any failure but an interruption only leaves its work undone. The pass proper will
 * report it. */
enum weft_status weft_history_excuse(enum weft_status status, struct weft_error **error);

/* Before anyone subscribes: settles every submode and gives weft_state_final_thread its answers.
 * Without an index that takes a pass of its own. `pool` may be NULL. */
enum weft_status weft_host_history_gain_hindsight(struct history *history, struct pool *pool,
                                                  struct weft_error **error);

/* For a caller who feeds the state itself: puts it at the last border that is not after `time_ns`,
 * and gives the time from which it needs events. */
enum weft_status weft_host_history_seek(struct history *history, int64_t time_ns, int64_t *from_ns,
                                        struct weft_error **error);

/* Advances the state to each event and applies it. The events may lie outside the window. */
typedef enum weft_status replay_feed(void *context, const struct merge *merge, struct event_run run,
                                     struct weft_error **error);

/* A reader of facts whose memory is kept in an annex to the index (annex.h). */
struct annex_keeper {
    const char *name; /* of what it remembers, which must depend on nothing but the trace */
    void (*save)(void *context, struct buffer *bytes);
    /* Before the first event. `bytes` is NULL at the beginning of the trace. */
    enum weft_status (*load)(void *context, const struct buffer *bytes, struct weft_error **error);
    void *context;
    /* Or NULL. Fills an empty annex on so many threads, for a history that has its index. */
    enum weft_status (*make)(struct annex *annex, struct history *history, uint32_t threads);
};

struct replay {
    struct weft_window window;
    /* Tells every fact that touches the window, however late it ends. Else the state is left at the
     * window's end. */
    bool tells_all;
    /* The last replay left the state at or before this window: goes on from there, unless a border
     * is nearer. */
    bool goes_on;
    bool needs_entries; /* starts before the entry of each call that ends in the window */
    /* Or NULL; not with `goes_on`. With `tells_all`, reads on until each thread's run that begins
     * in the window has ended. */
    const struct annex_keeper *keeper;
    /* Earlier times, in order, whose slices the feed must be given first. */
    const int64_t *moments_ns;
    size_t moment_count;
    /* Its host and window are set by the replay. So are the state's own classes, in
     * `wanted_classes`, which may be NULL. */
    struct merge_request reading;
    replay_feed *feed; /* NULL does only that */
    void *context;
};

/* A history may be replayed again, once it has hindsight. Handles stay the same. */
enum weft_status weft_host_history_replay(struct history *history, const struct replay *replay,
                                          struct weft_error **error);

/* Feeds exactly the window, with the events of several hosts in one order of time. The replay names
 * its wanted classes and its feed. Each history may then go on alone, to tell the rest. */
enum weft_status weft_host_histories_replay(struct history *const *histories, size_t count,
                                            const struct replay *replay, struct weft_error **error);

/* After a replay that told all: puts the state at the end of the trace, where threads have their
 * last names. */
enum weft_status weft_host_history_conclude(struct history *history, struct weft_error **error);

#endif
