/* The inside of a grouping. The library's own analyses put one first in their context, and list the
 * two functions at the end of this file in their table. */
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

/* A thread's times by mode, which are found with no hashing, and reach its groups at the end. */
struct thread_times {
    const struct weft_thread *thread;
    int64_t by_mode_ns[WEFT_GROUP_IS_LISTED][MODE_COUNT];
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
    VECTOR(struct thread_times) times; /* by thread index */
    struct groups omissions;
    const char *field_column; /* or NULL */
    struct weft_tally *bases; /* of that field, as a merge has no classes to ask */
};

/* The shape is copied. */
enum weft_status weft_grouping_prepare(struct weft_grouping *grouping, struct weft_run *run,
                                       const struct weft_grouping_shape *shape,
                                       struct weft_error **error);

/* Whether WEFT_FACTS_SUMMED leaves it all that it needs. */
bool weft_grouping_takes_sums(const struct weft_grouping *grouping);

/* As weft_grouping_add. */
static inline int64_t *weft_grouping_numbers(struct weft_grouping *grouping,
                                             const struct weft_subject *subject, int64_t time_ns)
{
    return weft_groups_find(&grouping->groups, subject, time_ns)->numbers;
}

/* Where a key is the value of a field, it is shown in that field's base. The first names its
 * column, in `prepare`; the second takes the field of each class. */
enum weft_status weft_grouping_name_field_key(struct weft_grouping *grouping, const char *column,
                                              struct weft_error **error);
enum weft_status weft_grouping_note_field(struct weft_grouping *grouping,
                                          const struct weft_field *field,
                                          struct weft_error **error);

/* Counts something that is left out for the reason `why`, if the filter keeps time in `activity`.
 */
void weft_grouping_omit(struct weft_grouping *grouping, const struct weft_activity *activity,
                        const char *why);

/* A hook that adds times, for a context that starts with the grouping. */
weft_facts_hook weft_grouping_take_times;

/* grouping_time.c: both come before the groups are stored. */
enum weft_status weft_grouping_close_times(struct weft_grouping *grouping,
                                           struct weft_error **error);

/* Drops the times that the filter does. False if nothing is left of the group. */
bool weft_grouping_filter_times(const struct weft_grouping *grouping, struct group *group);

/* For sums without a series, of groups that are kept elsewhere: adds one to the result. */
enum weft_status weft_grouping_store_group(struct weft_grouping *grouping,
                                           const struct group *group, struct weft_error **error);

/* Counts rows that were not stored, being past `row_limit`. */
enum weft_status weft_grouping_leave_out(struct weft_grouping *grouping, size_t row_count,
                                         struct weft_error **error);

/* `context` starts with the grouping. */
enum weft_status weft_grouping_present(void *context, struct weft_run *run,
                                       struct weft_table **table, struct weft_error **error);
void weft_grouping_release(void *context);

#endif
