/* The inside of a timeline. Times in it, and in all that the page gets, are offsets from its
 * origin: a JavaScript number cannot hold the nanoseconds since 1970. */
#ifndef WEFT_VIEW_TIMELINE_H
#define WEFT_VIEW_TIMELINE_H

#include <pthread.h>
#include <stdatomic.h>

#include <weft/path.h>
#include <weft/stacks.h>
#include <weft/view.h>

#include "base/intern.h"
#include "history/tracks.h"
#include "table/json.h"
#include "view/lanes.h"
#include "view/sketch.h"

#define LONGEST_TIMELINE_NS (INT64_C(1) << 53)

enum {
    MOST_SPAN_LANES = 32, /* of a thread */
    MOST_CHART_PERIODS = 1024,
    MOST_LISTED_WAITS = 50,
    MOST_LISTED_SLOW = 2000,
    MOST_SEGMENTS = 20000, /* of a path that a server gives */
};

/* A numbered track. Those that the page is never told of have the number 0. */
struct view_lane {
    struct track track;
    size_t number;
};

/* In both tracks `other` is the thread's index + 1. */
struct shown_cpu {
    int32_t cpu;
    struct view_lane runs;
    struct view_lane modes;
};

/* `other` is the CPU + 1 of a run or of the wait for one. For a blocked thread it is the waker:
 * (its thread's index + 1) * 8 + its enum weft_cause_kind. */
struct shown_thread {
    int64_t tid;
    int64_t pid;
    const char *name; /* or NULL, as are the next two */
    const char *process;
    const char *cgroup;
    int64_t cpu_ns; /* more than its lane's, where two CPUs claim it at once */
    struct view_lane lane;
};

/* The spans of a thread, or of none, with a lane for each depth. A span is SHOWN_RUNNING and the
 * time between two SHOWN_IDLE. `other` is its key + 1, if that is a number that fits. */
struct shown_spans {
    const struct weft_thread *thread; /* only while they are read */
    int64_t tid;                      /* or -1 */
    const char *name;
    struct view_lane *lanes[MOST_SPAN_LANES];
    size_t lane_count;
};

/* The value of each of `span_names`. */
struct span_kind {
    uint64_t count;
    const struct view_lane *longest_lane;
    struct weft_window longest;
};

/* Each event of a CPU, or of none, as the interval until the next. */
struct shown_events {
    int32_t cpu;
    struct view_lane lane;
    int64_t last_ns;
    struct moments latest;
};

/* A label's `name` is the number + 1 in `names`, `event_names` or `span_names`. */
struct shown_host {
    const struct weft_host *host;
    struct weft_window span; /* of its events, whatever the filter */
    struct tracks tracks;    /* for paths; loaded by the replay that paints the lanes */
    VECTOR(struct shown_cpu *) cpus;
    VECTOR(struct shown_thread) threads; /* by their index in the kernel state */
    VECTOR(struct shown_events *) events;
    VECTOR(struct shown_spans *) spans;
    uint64_t hidden_span_count; /* for want of a lane */
    struct intern_set names;
    struct intern_set span_names;
    struct intern_set event_names;
    struct arena arena;
};

/* Each is NULL until it is found, and stays so if `failure` says why there is none. */
struct slow_tables {
    struct weft_table *causes;
    struct weft_table *each;
    struct weft_table *compared;
    struct weft_error *failure;
};

struct weft_timeline {
    const struct weft_traces *traces;
    uint64_t undated_count; /* of selected events that have no place on it */
    const struct weft_filter *filter;
    struct weft_timeline_options options;
    char *operands;
    struct weft_window window; /* on the common clock; it begins at the origin */
    struct spill *spill;       /* of every track */
    struct shown_host *hosts;
    size_t host_count;
    VECTOR(const struct track *) tracks; /* by lane number - 1 */

    VECTOR(struct weft_message) arrows; /* by sending time; hosts index `hosts` */
    int64_t longest_flight_ns;          /* forwards or backwards */
    struct buffer overview;
    struct sketch sketch;
    atomic_bool is_read; /* all of the above then stays as it is */

    pthread_mutex_t lock;       /* for the rest, and for reading the traces */
    struct weft_error *failure; /* of the reading */
    struct weft_sync *messages;
    struct weft_history *history;
    struct weft_stacks *stacks;
    struct weft_table *waits;
    struct slow_tables slow;
};

static inline struct weft_window weft_timeline_whole(const struct weft_timeline *timeline)
{
    return (struct weft_window){0, timeline->window.end_ns - timeline->window.begin_ns};
}

/* The nearest offset within the timeline. */
static inline int64_t weft_timeline_offset(const struct weft_timeline *timeline, int64_t time_ns)
{
    const struct weft_window window = timeline->window;
    return MINIMUM(MAXIMUM(time_ns, window.begin_ns), window.end_ns) - window.begin_ns;
}

/* On the common clock. */
static inline struct weft_window weft_timeline_absolute(const struct weft_timeline *timeline,
                                                        struct weft_window offsets)
{
    const int64_t origin_ns = timeline->window.begin_ns;
    return (struct weft_window){origin_ns + offsets.begin_ns, origin_ns + offsets.end_ns};
}

/* The least power of two of which `count` cover the timeline. */
static inline int64_t weft_timeline_period(const struct weft_timeline *timeline, int64_t count)
{
    int64_t period_ns = 1;
    while (period_ns * count < weft_timeline_whole(timeline).end_ns) {
        period_ns *= 2;
    }
    return period_ns;
}

/* Of the charts of the whole timeline. They have no more periods than it has intervals. */
static inline int64_t weft_timeline_chart_period(const struct weft_timeline *timeline)
{
    size_t count = 1;
    for (size_t i = 0; i < timeline->tracks.count && count < MOST_CHART_PERIODS; i++) {
        count += timeline->tracks.items[i]->end.index;
    }
    return weft_timeline_period(timeline, (int64_t)MINIMUM(count, MOST_CHART_PERIODS));
}

/* The one host that is shown; NULL if all are. */
static inline const struct weft_host *weft_timeline_only_host(const struct weft_timeline *timeline)
{
    return timeline->host_count == 1 ? timeline->hosts->host : NULL;
}

/* Building. The first does all of it, once, and needs the lock. */
enum weft_status weft_timeline_read(struct weft_timeline *timeline, struct weft_error **error);
enum weft_status weft_timeline_read_spans(struct weft_timeline *timeline,
                                          struct weft_error **error);
enum weft_status weft_timeline_read_host(const struct weft_timeline *timeline,
                                         struct shown_host *host, uint32_t threads,
                                         struct weft_error **error);
enum weft_status weft_timeline_find_messages(struct weft_timeline *timeline,
                                             struct weft_error **error);
enum weft_status weft_timeline_read_arrows(struct weft_timeline *timeline,
                                           struct weft_error **error);

/* Answering: each appends one JSON value, of a type in viewer/src/types.d.ts. The caller checks
 * `out->failed`. */
enum weft_status weft_timeline_describe(const struct weft_timeline *timeline, struct buffer *out,
                                        struct weft_error **error);
enum weft_status weft_timeline_list_graphs(const struct weft_timeline *timeline, struct buffer *out,
                                           struct weft_error **error);
enum weft_status weft_timeline_list_waits(struct weft_timeline *timeline, struct buffer *out,
                                          struct weft_error **error);
enum weft_status weft_timeline_list_slow(struct weft_timeline *timeline, struct buffer *out,
                                         struct weft_error **error);
void weft_timeline_list_spans(const struct weft_timeline *timeline, const char *name,
                              struct buffer *out);
void weft_timeline_list_arrows(const struct weft_timeline *timeline, struct weft_window window,
                               size_t most, struct buffer *out);

/* Adds "clock" to the host's `entry` in the overview, if it has been synchronised. */
void weft_timeline_describe_clock(const struct weft_timeline *timeline,
                                  const struct shown_host *host, struct buffer *out,
                                  struct json_object *entry);

void weft_timeline_describe_spans(const struct shown_host *host, struct buffer *out,
                                  struct json_object *entry);

/* At most so many rows, with their instants as offsets. */
void weft_timeline_append_table(const struct weft_timeline *timeline,
                                const struct weft_table *table, size_t most_rows,
                                struct buffer *out);

/* Takes `failure`, which ended a question. If it says that the question is mistaken
 * or that the traces cannot answer it, that is the answer; else it is passed on. */
enum weft_status weft_timeline_append_failure(struct weft_error *failure, struct buffer *out,
                                              struct weft_error **error);

/* `words` is an analysis, then its arguments as NAME=VALUE, a line each. `host` may be NULL. */
enum weft_status weft_timeline_tabulate(const struct weft_timeline *timeline,
                                        struct weft_window window, const struct weft_host *host,
                                        const char *words, struct buffer *out,
                                        struct weft_error **error);

/* The values of EVENT.FIELD in each period, or for "" those of atrace's counters. */
enum weft_status weft_timeline_list_levels(const struct weft_timeline *timeline,
                                           struct weft_window window, int64_t period_ns,
                                           const char *field, struct buffer *out,
                                           struct weft_error **error);

/* Those of switches and wake-ups. */
enum weft_status weft_timeline_list_stacks(struct weft_timeline *timeline,
                                           struct weft_window window, struct buffer *out,
                                           struct weft_error **error);

struct event_query {
    struct weft_window window;
    const struct shown_host *host;     /* NULL is all */
    const struct shown_events *events; /* of that host; NULL is all */
    const char *filter;                /* beside the timeline's; or "" */
    int64_t skipped_count;             /* at the start */
    size_t most;
};

enum weft_status weft_timeline_list_events(const struct weft_timeline *timeline,
                                           struct event_query query, struct buffer *out,
                                           struct weft_error **error);
enum weft_status weft_timeline_append_event(const struct weft_timeline *timeline,
                                            const struct weft_event *event, struct buffer *out,
                                            struct weft_error **error);

struct path_query {
    const struct shown_host *host;
    int64_t tid;
    struct weft_window window;
    size_t most_segments;
};

enum weft_status weft_timeline_explain(struct weft_timeline *timeline, struct path_query query,
                                       struct buffer *out, struct weft_error **error);

#endif
