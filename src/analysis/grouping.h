/* A grouping sums figures by key, and may measure durations: what most analyses come down to.
 *
 * It gives them --by and --every, and for durations the percentiles, --histogram and --worst. A
 * module puts a grouping first in its context, prepares it, adds to it, and lists the three
 * functions at the end of this file in its table.
 */
#ifndef WEFT_ANALYSIS_GROUPING_H
#define WEFT_ANALYSIS_GROUPING_H

#include "analysis/groups.h"

#define EVERY_OPTION                                                                               \
    {                                                                                              \
        "every", "DURATION", "make a time series, with periods such as 100ms"                      \
    }
#define DURATION_OPTIONS                                                                           \
    {"worst", "N", "list the N longest, each with its times"},                                     \
        {"histogram", NULL, "count the durations by powers of two"}, EVERY_OPTION

enum {
    FIGURE_LIMIT = 8,
    GROUPING_COLUMN_LIMIT = 4 + KEY_COLUMN_LIMIT + FIGURE_LIMIT + 1,
};

struct weft_grouping_shape {
    const struct weft_key *keys;
    const char *default_keys;          /* if there is no --by */
    const struct weft_key *last_key;   /* always chosen; or NULL */
    const char *worst_keys;            /* that --worst adds; NULL is all */
    const struct weft_column *figures; /* which are summed */
    size_t figure_count;
    bool has_durations;
    bool has_figures_in_worst;
    const char *sum;    /* a column for people, with all the figures added up; or NULL */
    const char *share;  /* a column for people: the first figure, as a share of the host's span */
    bool needs_host;    /* whatever the other keys; a share does */
    bool may_mix_hosts; /* else a key that belongs to a host, such as a thread, brings the host */
    const char *order;  /* of the table, as for weft_table_sort; NULL is by key */
    /* Turns a group's numbers into its figures, or returns false to leave it out. If NULL, they are
     * the figures. */
    bool (*convert)(void *context, const struct group *group, struct weft_cell *figures);
};

enum grouping_form {
    GROUPING_SUMS,
    GROUPING_DURATIONS,
    GROUPING_HISTOGRAM,
    GROUPING_WORST,
};

struct occurrence {
    struct group group;
    struct weft_window span;
};

struct weft_grouping {
    struct weft_run *run;
    struct weft_grouping_shape shape;
    enum grouping_form form;
    struct keys keys;
    bool is_host_implied; /* the user did not ask for that key */
    struct groups groups;
    struct weft_tally *tally;
    struct weft_tally *spans;    /* for the share */
    struct weft_tally *left_out; /* counts rows, if the result has a limit */
    size_t row_limit;            /* if not 0, only so many of this host's rows can be shown */
    struct weft_tally_column columns[GROUPING_COLUMN_LIMIT];
    size_t column_count;
    size_t first_figure;
    unsigned unknown_figures; /* a bit for each that this host does not record */
    size_t worst_count;
    VECTOR(struct occurrence) worst;
    size_t worst_crowd;     /* how many are gathered before the lesser ones are dropped */
    int64_t worst_least_ns; /* a shorter one cannot be among the worst */
};

/* The shape is copied. */
enum weft_status weft_grouping_prepare(struct weft_grouping *grouping, struct weft_run *run,
                                       const struct weft_grouping_shape *shape,
                                       struct weft_error **error);

/* The numbers to add to for `subject` at a time, which the caller has found to be in the window.
 * They are lent until the next call. Running out of memory is reported on finishing. */
static inline int64_t *weft_grouping_numbers(struct weft_grouping *grouping,
                                             const struct weft_subject *subject, int64_t time_ns)
{
    return weft_groups_find(&grouping->groups, subject, time_ns)->numbers;
}

/* As the above, and adds a duration. It belongs to the window and period in which it ends. */
int64_t *weft_grouping_add_duration(struct weft_grouping *grouping,
                                    const struct weft_subject *subject, int64_t begin_ns,
                                    int64_t end_ns);

/* For sums without a series, of groups that are kept elsewhere: adds one to the result. */
enum weft_status weft_grouping_store(struct weft_grouping *grouping, const struct group *group,
                                     struct weft_error **error);

/* Counts rows that were not stored, being past `row_limit`. */
enum weft_status weft_grouping_leave_out(struct weft_grouping *grouping, size_t row_count,
                                         struct weft_error **error);

/* `context` starts with the grouping. */
enum weft_status weft_grouping_finish(void *context, struct weft_run *run,
                                      struct weft_error **error);
enum weft_status weft_grouping_present(void *context, struct weft_run *run,
                                       struct weft_table **table, struct weft_error **error);
void weft_grouping_release(void *context);

#endif
