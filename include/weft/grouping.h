/* weft/grouping.h: figures summed by key: what most analyses come down to.
 *
 * A grouping reads the arguments `by` and `every`, and if it has durations `worst` and `histogram`,
 * of those that its analysis offers. It reads what threads and submodes stand for only when it is
 * stored.
 */
#ifndef WEFT_GROUPING_H
#define WEFT_GROUPING_H

#include <weft/facts.h>

struct weft_grouping;

/* What a figure is about. Texts are told apart by address at first, so equal ones should share it,
 * and they must last as long as the run. */
struct weft_subject {
    struct weft_activity activity; /* here the submode may be NULL */
    const char *text;
    const char *detail;
    int64_t number; /* WEFT_NO_NUMBER is null */
};

enum weft_key_kind {
    WEFT_KEY_HOST = 0,
    WEFT_KEY_CPU = 1,
    WEFT_KEY_COMMAND = 2, /* all processes of one name */
    WEFT_KEY_PROCESS = 3, /* the columns pid and process */
    WEFT_KEY_THREAD = 4,  /* the columns tid and thread */
    WEFT_KEY_PID = 5,
    WEFT_KEY_MODE = 6,
    WEFT_KEY_SUBMODE = 7,
    WEFT_KEY_SUBMODE_NUMBER = 8,
    WEFT_KEY_TEXT = 9,
    WEFT_KEY_DETAIL = 10,
    WEFT_KEY_NUMBER = 11,
    WEFT_KEY_VALUE = 12,   /* the detail, or if there is none the number */
    WEFT_KEY_INTEGER = 13, /* the number, never null; unsigned if there is a detail */
    /* These two are as of the figure's time. Without an index, the trace is then read twice. */
    WEFT_KEY_CGROUP = 14,
    WEFT_KEY_CONTAINER = 15,
    /* The detail points to cells: this is the first, and each of the next few kinds the next. */
    WEFT_KEY_CELL = 24,
};

enum {
    WEFT_KEY_CELL_COUNT = 7
};

/* A list of these ends with a NULL name. Neighbours of one name are chosen together. */
struct weft_key {
    const char *name;
    enum weft_key_kind kind;
    const char *column; /* if it differs from the name */
};

/* The places of a group's numbers. Where the grouping has times, the first are these. */
enum weft_group_number {
    WEFT_GROUP_ON_CPU = 0,
    WEFT_GROUP_WAIT_CPU = 1,
    WEFT_GROUP_BLOCKED = 2,
    WEFT_GROUP_UNINTERRUPTIBLE = 3, /* part of the last */
    WEFT_GROUP_IS_LISTED = 4,       /* it has a row, though it may have no time */
    WEFT_GROUP_FIRST_FREE = 5,
    WEFT_GROUP_NUMBERS = 8,
};

/* What it points to must outlive the grouping. */
struct weft_grouping_shape {
    size_t size;
    const struct weft_key *keys;
    const char *default_keys;          /* if there is no `by` */
    const struct weft_key *last_key;   /* always chosen; or NULL */
    const char *worst_keys;            /* that `worst` adds; NULL is all */
    const struct weft_column *figures; /* which are summed; at most WEFT_GROUP_NUMBERS */
    size_t figure_count;
    uint32_t told_apart; /* a bit for each kind of key that `convert` reads, chosen or not */
    bool has_times;      /* from weft_grouping_add_times */
    bool has_durations;
    bool has_figures_in_worst;
    bool needs_host;    /* whatever the other keys; a share does */
    bool may_mix_hosts; /* else a key that belongs to a host, such as a thread, brings the host */
    const char *sum;    /* a column for people, with all the figures added up; or NULL */
    const char *share;  /* a column for people: the first figure, as a share of the host's span */
    const char *order;  /* of the table, as for weft_table_sort; NULL is by key */
    /* Turns a group's numbers into its figures, or returns false to leave it out. If NULL, they are
     * the figures. `context` is the run's. */
    bool (*convert)(void *context, const struct weft_subject *subject, const int64_t *numbers,
                    struct weft_cell *figures);
};

/* In `prepare`. */
WEFT_API enum weft_status weft_grouping_create(struct weft_run *run,
                                               const struct weft_grouping_shape *shape,
                                               struct weft_grouping **grouping,
                                               struct weft_error **error);
WEFT_API void weft_grouping_destroy(struct weft_grouping *grouping);

/* The numbers to add to for `subject` at a time, which the caller has found to be in the window.
 * They are lent until the next call. Running out of memory is reported on storing. */
WEFT_API int64_t *weft_grouping_add(struct weft_grouping *grouping,
                                    const struct weft_subject *subject, int64_t time_ns);

/* The same, and adds a duration. It belongs to the window and period in which it ends. */
WEFT_API int64_t *weft_grouping_add_duration(struct weft_grouping *grouping,
                                             const struct weft_subject *subject, int64_t begin_ns,
                                             int64_t end_ns);

/* False if a duration would be dropped, being too short to be among the worst. */
WEFT_API bool weft_grouping_takes(const struct weft_grouping *grouping, int64_t duration_ns);

/* Adds the time of waits, and of runs or modes, as far as the window and the filter keep it, and
 * lists the threads that the scheduler names. Other facts are passed over. */
WEFT_API void weft_grouping_add_times(struct weft_grouping *grouping, const struct weft_fact *facts,
                                      size_t count);

/* Adds to one number the length of a span, as far as the window keeps it, period by period. */
WEFT_API void weft_grouping_add_span(struct weft_grouping *grouping,
                                     const struct weft_subject *subject, size_t number,
                                     struct weft_window span);

/* A bit for each figure that this host does not record, and that is to be null. */
WEFT_API void weft_grouping_set_unknown(struct weft_grouping *grouping, uint32_t figures);

/* In `finish`: adds the groups to the result. */
WEFT_API enum weft_status weft_grouping_store(struct weft_grouping *grouping,
                                              struct weft_error **error);

/* In `present`, which for a time series may be called again for each few periods. */
WEFT_API enum weft_status weft_grouping_tabulate(struct weft_grouping *grouping,
                                                 struct weft_table **table,
                                                 struct weft_error **error);

#endif
