/* The parts of the analysis `flame`. Time is added to lines, which are lists of pieces. Only once a
 * host has been read do those become text, as only then are its threads' names known. */
#ifndef WEFT_ANALYSIS_FLAME_FLAME_H
#define WEFT_ANALYSIS_FLAME_FLAME_H

#include <weft/stacks.h>

#include "analysis/spans/nests.h"
#include "base/error.h"

enum flame_time {
    TIME_CPU,
    TIME_OFF,
    TIME_WALL,
    TIME_PATH,
};

enum flame_key {
    BY_STACK,
    BY_FUNCTION,
    BY_HOST,
    BY_COMMAND,
    BY_PROCESS,
    BY_THREAD,
};

/* From `time_ns` on, or at that time. */
struct moment {
    int64_t time_ns;
    const void *what;
};

typedef VECTOR(struct moment) moments;

/* What is kept of one tid. Each list is in time order. */
struct track {
    int64_t tid;
    moments switches; /* the stacks with which it left a CPU */
    moments samples;  /* for paths */
    moments nests;
    VECTOR(struct weft_window) chosen; /* by spans; they do not overlap */
    struct moment last_block;          /* when it ended, and its stack */
};

struct flame_host {
    const struct weft_host *host;
    struct map tracks;
    struct nests nests;
    bool is_loaded;
    bool has_user_chains; /* so spans need not stand in for them */
    bool has_samples;
};

struct flame {
    const struct weft_question *question;
    const struct weft_inquiry *inquiry;
    struct weft_selection selection;
    struct weft_window window;
    struct weft_result *result;
    struct weft_tally *stack_tally;
    struct weft_tally *pool_tally;
    struct weft_tally *event_tally;

    enum flame_time time;
    enum flame_key key;
    int64_t tid; /* or -1 */
    size_t capture_flags;
    bool drops_idle;
    bool is_chosen; /* only the time of some spans counts */
    bool may_have_spans;
    bool *is_sampled; /* by class */
    bool is_untimed;  /* that event measures no time */

    struct weft_stacks *stacks;
    struct flame_host *hosts;
    struct intern_set lines;
    VECTOR(struct piece) line; /* being made */
    struct intern_set texts;
    struct arena arena;
    bool failed; /* for lack of memory */
};

/* lines.c */

enum piece_kind {
    PIECE_STACK,
    PIECE_NEST,
    PIECE_LABEL,   /* a text, in brackets */
    PIECE_THREAD,  /* its name, likewise */
    PIECE_SUBMODE, /* its name, if it has one */
    PIECE_ROOT,    /* a thread, as --by shows it */
    PIECE_ROOT_TID,
    PIECE_POOL, /* the time of what is before it is shared among the samples after it */
    /* These have no text, and are for the filter: */
    PIECE_ACTOR, /* a thread, and the end of the time in which the filter sees it as one */
    PIECE_PLACE, /* a submode and a CPU */
    PIECE_IDLE,
};

struct piece {
    int64_t kind;
    int64_t number;
    union {
        const void *what;
        uint64_t padded; /* lines are compared as bytes */
    };
};

struct amount {
    int64_t total_ns;
    uint64_t samples;
    uint64_t period;
};

/* Adds to the line being made. With a NULL `what`, a stack or nest adds nothing. */
void weft_flame_put(struct flame *flame, enum piece_kind kind, const void *what, int64_t number);
void weft_flame_add(struct flame *flame, struct amount amount);

/* Moves the lines to the tallies. `run` is NULL, or the pass that is finishing. */
enum weft_status weft_flame_store(struct flame *flame, const struct weft_host *host,
                                  struct weft_run *run, struct weft_error **error);

/* tracks.c */

/* NULL, and `failed`, when memory runs out. */
struct track *weft_flame_track(struct flame *flame, struct flame_host *host, int64_t tid);

/* How many of them are no later than `time_ns`. */
size_t weft_moments_until(const moments *list, int64_t time_ns);

/* The open spans at a time, and until when they stay so. `track` may be NULL. */
const struct nest *weft_track_nest(const struct track *track, int64_t time_ns, int64_t *until_ns);

/* Cuts `*span` down to the first part of it that counts. False if none does. */
bool weft_flame_first_part(const struct flame *flame, const struct track *track,
                           struct weft_window *span);

enum weft_status weft_flame_choose_spans(struct flame *flame, struct weft_error **error);

/* Keeps the host's switches, and for paths its samples, once. */
enum weft_status weft_flame_load(struct flame *flame, struct flame_host *host,
                                 struct weft_error **error);
void weft_flame_release_tracks(struct flame_host *host);

/* samples.c */

enum weft_status weft_flame_choose_event(struct flame *flame, struct weft_error **error);
enum weft_status weft_flame_add_samples(struct flame *flame, struct flame_host *host,
                                        struct weft_error **error);

/* times.c: all that takes the kernel's state or the spans. It stores the host's lines. */
enum weft_status weft_flame_pass(struct flame *flame, struct flame_host *host,
                                 struct weft_error **error);

/* path.c */
enum weft_status weft_flame_add_paths(struct flame *flame, struct weft_error **error);

/* table.c */

enum flame_column {
    COLUMN_STACK,
    COLUMN_TOTAL,
    COLUMN_SAMPLES,
    COLUMN_PERIOD,
    COLUMN_IDLE,
    COLUMN_BRIEF,
    FLAME_COLUMNS,
};

/* A pool's first row has no stack, and has the time and the count of all its samples. */
enum pool_column {
    POOL_PREFIX,
    POOL_STACK,
    POOL_TOTAL,
    POOL_SAMPLES,
    POOL_BRIEF,
    POOL_COLUMNS,
};

/* Of an event that measures no time, on each host. No one piece can tell that it never has a stack.
 */
enum event_column {
    EVENT_HOST,
    EVENT_WITH_STACKS,
    EVENT_WITHOUT_STACKS, /* counted only in pieces where none has one */
    EVENT_COLUMNS,
};

enum weft_status weft_flame_open_tallies(struct flame *flame, struct weft_error **error);
enum weft_status weft_flame_tabulate(struct flame *flame, struct weft_table **table,
                                     struct weft_error **error);

static inline bool weft_flame_uses_spans(const struct flame *flame, const struct flame_host *host)
{
    return !host->has_user_chains && flame->may_have_spans;
}

#endif
