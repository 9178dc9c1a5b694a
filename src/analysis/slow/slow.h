/* The stages of weft_slow_create: survey.c lists the spans, choice.c picks slow and typical ones,
 * causes.c cuts their paths into pieces, and blame.c finds functions and culprits. */
#ifndef WEFT_ANALYSIS_SLOW_SLOW_H
#define WEFT_ANALYSIS_SLOW_SLOW_H

#include "analysis/path/history.h"
#include "analysis/slow/survey.h"

enum cause {
    CAUSE_RUNNING,
    CAUSE_PREEMPTED,
    CAUSE_THROTTLED,
    CAUSE_LOCK,
    CAUSE_DISK,
    CAUSE_NETWORK,
    CAUSE_TIMER,
    CAUSE_INTERRUPT,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
};

const char *weft_cause_name(enum cause cause);

/* The spans that are compared with each other: of one name, and for system calls one command. */
struct kind {
    const char *name;
    const char *command; /* or NULL */
    size_t number;
    uint64_t listed; /* those inside others included */
    bool is_taken;
    struct weft_histogram *durations;
    uint64_t above_ns; /* UINT64_MAX if there are too few to tell */
    uint64_t median_ns;
    uint64_t slow_count;
    uint64_t excess_ns;
    uint64_t least_typical_ns, greatest_typical_ns;
    uint64_t typical_seen;
    /* Of the typical ones that were picked. */
    uint64_t typical_count;
    uint64_t typical_ns[CAUSE_COUNT];
    struct map typical_functions[CAUSE_COUNT]; /* to their time */
    uint64_t main_cause_counts[CAUSE_COUNT];   /* of the slow ones */
};

/* Where a thread's stack is to be found for a piece. */
struct place {
    const struct weft_host *host;     /* NULL if there is no such thread */
    const struct weft_thread *thread; /* NULL where no path could be followed */
    int64_t tid;
    int64_t left_ns;   /* its CPU; unknown if it is on one, so that samples tell */
    int64_t waking_ns; /* when it let go of the lock; or unknown */
};

/* Some of a span's time. Pieces may share a window, but their times add up to the span's. */
struct piece {
    struct weft_window window;
    uint64_t ns;
    enum cause cause;
    bool is_unmatched; /* a packet whose sending is in no trace */
    uint32_t lacks;    /* a bit for each lack of `host` that kept it from being better known */
    const struct weft_host *host;
    struct place own;
    struct place by;
    const char *cgroup;  /* of the culprit, or that was throttled */
    const char *syscall; /* in which the delay arose */
    const char *detail;
    const char *behind; /* the cause of a lock's holder */
    bool hides_holder;
};

enum account_text {
    TEXT_THREAD,
    TEXT_FUNCTION,
    TEXT_STACK,
    TEXT_BY_THREAD,
    TEXT_BY_CGROUP,
    TEXT_BY_FUNCTION,
    TEXT_BY_STACK,
    TEXT_SYSCALL,
    TEXT_DETAIL,
    TEXT_BEHIND,
    TEXT_COUNT,
};

/* What is told of a slow span, in a form that needs none of its hosts' tracks. */
struct account {
    const char *texts[TEXT_COUNT];
    const struct weft_host *by_host; /* NULL if there is no culprit */
    int64_t by_tid;
    int64_t by_pid;
    bool lacks_name; /* as its site does */
    bool by_lacks_name;
};

struct pick {
    struct kind *kind;
    const struct weft_host *host; /* of its begin */
    int64_t tid;
    struct weft_slow_span path;
    struct weft_cell key;
    size_t serial;
    bool is_slow;
    uint64_t ns[CAUSE_COUNT];
    size_t first_piece, piece_count;

    /* Of a slow one. */
    enum cause cause;
    uint64_t excess_ns;        /* of that */
    const struct piece *piece; /* the one that stands for it; or NULL */
    struct account account;
};

struct weft_slow {
    const struct weft_traces *traces;
    const struct weft_sync_team *team; /* or NULL */
    struct weft_sync_team team_copy;
    size_t first_host, end_host; /* whose spans this rank lists */
    struct weft_result *result;  /* has the warnings */
    struct spill *spill;
    struct survey *surveys; /* by host */
    struct weft_history *history;
    bool is_of_calls;
    struct intern_set kinds;
    size_t kind_count; /* of the first, which have spans and are the same on every rank */
    struct intern_set texts;
    VECTOR(struct pick) picks; /* in the order of their beginnings */
    VECTOR(const struct pick *) slow;
    VECTOR(struct piece) pieces;
    struct intern_set habits; /* see throttling.c */
    struct arena arena;
    bool out_of_memory;
};

static inline struct survey *weft_slow_survey(const struct weft_slow *slow,
                                              const struct weft_host *host)
{
    return &slow->surveys[weft_host_index(host)];
}

/* A copy whose address equal texts share. NULL stays NULL, and running out of memory is noted. */
const char *weft_slow_keep(struct weft_slow *slow, const char *text);

static inline struct kind *weft_slow_kind_at(const struct weft_slow *slow, size_t index)
{
    return slow->kinds.by_number.items[index]->value;
}

/* Adds it if it is new. NULL when memory runs out, which is noted. */
struct kind *weft_slow_kind_named(struct weft_slow *slow, const char *name, const char *command);

/* Sorts the picks, and lists the slow ones. */
enum weft_status weft_slow_order_picks(struct weft_slow *slow, struct weft_error **error);

/* team.c, in the order of their use. All ranks call each at once; one process calls them too. */
enum weft_status weft_slow_take_hosts(struct weft_slow *slow, struct weft_error **error);
enum weft_status weft_slow_share_kinds(struct weft_slow *slow, struct weft_error **error);
enum weft_status weft_slow_share_durations(struct weft_slow *slow, struct weft_error **error);

enum summed {
    OF_ALL_RANKS,
    OF_EARLIER_RANKS,
};

/* Replaces a member of each kind, which is one or more uint64_t, with its sum. */
enum weft_status weft_slow_sum(struct weft_slow *slow, size_t offset, size_t bytes,
                               enum summed summed, struct weft_error **error);
#define SLOW_SUM(slow, member, summed, error)                                                      \
    weft_slow_sum(slow, offsetof(struct kind, member), sizeof((struct kind *)NULL)->member,        \
                  summed, error)

/* Leaves rank 0 with all the slow ones and the warnings. */
enum weft_status weft_slow_gather_picks(struct weft_slow *slow, struct weft_error **error);

/* Of all ranks, once they are chosen. */
uint64_t weft_slow_total(const struct weft_slow *slow);

struct choice {
    bool is_of_calls;
    bool is_named;    /* the user said which spans */
    int64_t above_ns; /* or -1 */
    /* Of calls: only those of this thread's command, if there is a host. */
    const struct weft_host *host;
    int64_t tid;
    bool takes_only_waits; /* the calls that left their CPU */
};

enum weft_status weft_slow_choose(struct weft_slow *slow, const struct choice *choice,
                                  struct weft_error **error);

/* For that: warns of spans that may be slow, but are not picked. */
enum weft_status weft_slow_warn_of_unlisted(struct weft_slow *slow, const struct choice *choice,
                                            struct weft_error **error);

/* Adds the pieces of one pick, and sums them in it. */
enum weft_status weft_slow_cut(struct weft_slow *slow, struct pick *pick,
                               struct weft_error **error);

/* Until when a wait for a CPU was one for new quota; INT64_MIN if it never was. */
int64_t weft_slow_throttled_until(struct weft_slow *slow, const struct path_wait *wait);

/* Whether the thread was real-time, and left its CPU to one that is not, as the wait began. */
bool weft_slow_gave_way(const struct weft_slow *slow, const struct path_wait *wait);

/* Once the typical ones are cut: gives a slow pick, whose pieces are the last, its cause. */
void weft_slow_settle_cause(struct weft_slow *slow, struct pick *pick);

/* Once all are cut, in this order. */
enum weft_status weft_slow_blame(struct weft_slow *slow, struct weft_error **error);
enum weft_status weft_slow_warn(struct weft_slow *slow, struct weft_error **error);

enum {
    /* A CPU that stays idle for longer than this, with a thread ready, is not just waking up. */
    SLOW_IDLE_EXIT_NS = 1000000,
    SLOW_LEAST_EXCESS_NS = 100000, /* any interrupt makes a short span several times as long */
};

#endif
