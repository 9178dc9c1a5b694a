/* The inside of a timeline. Times in it, and in all that the page gets, are offsets from its
 * origin: a JavaScript number cannot hold the nanoseconds since 1970. */
#ifndef WEFT_VIEW_TIMELINE_H
#define WEFT_VIEW_TIMELINE_H

#include <weft/path.h>
#include <weft/view.h>

#include "base/intern.h"
#include "history/tracks.h"
#include "table/json.h"
#include "view/lanes.h"

#define LONGEST_TIMELINE_NS (INT64_C(1) << 53)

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
    const char *name; /* or NULL, as is `process` */
    const char *process;
    struct view_lane lane;
};

/* Each event of a CPU, or of none, as the interval until the next. */
struct shown_events {
    int32_t cpu;
    struct view_lane lane;
    int64_t last_ns;
    struct moments latest;
};

/* A label's `name` is the number + 1 in `names`, or for an event in `event_names`. */
struct shown_host {
    const struct weft_host *host;
    struct weft_window span; /* of its events, whatever the filter */
    struct tracks tracks;    /* for paths; loaded by the replay that paints the lanes */
    VECTOR(struct shown_cpu *) cpus;
    VECTOR(struct shown_thread) threads; /* by their index in the kernel state */
    VECTOR(struct shown_events *) events;
    struct intern_set names;
    struct intern_set event_names;
    struct arena arena;
};

struct weft_timeline {
    const struct weft_traces *traces;
    const struct weft_filter *filter;
    struct weft_timeline_options options;
    struct weft_window window; /* on the common clock; it begins at the origin */
    struct spill *spill;       /* of every track */
    struct shown_host *hosts;
    size_t host_count;
    VECTOR(const struct track *) tracks; /* by lane number - 1 */

    VECTOR(struct weft_message) arrows; /* by sending time; hosts index `hosts` */
    int64_t longest_flight_ns;          /* forwards or backwards */
    struct weft_sync *messages;
    struct weft_history *history;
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

/* Building. */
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
enum weft_status weft_timeline_list_waits(const struct weft_timeline *timeline, struct buffer *out,
                                          struct weft_error **error);
void weft_timeline_list_arrows(const struct weft_timeline *timeline, struct weft_window window,
                               size_t most, struct buffer *out);

/* Adds "clock" to the host's `entry` in the overview, if it has been synchronised. */
void weft_timeline_describe_clock(const struct weft_timeline *timeline,
                                  const struct shown_host *host, struct buffer *out,
                                  struct json_object *entry);

struct event_query {
    struct weft_window window;
    const struct shown_host *host;     /* NULL is all */
    const struct shown_events *events; /* of that host; NULL is all */
    size_t most;
};

enum weft_status weft_timeline_list_events(const struct weft_timeline *timeline,
                                           struct event_query query, struct buffer *out,
                                           struct weft_error **error);

struct path_query {
    const struct shown_host *host;
    int64_t tid;
    struct weft_window window;
    size_t most_segments;
};

enum weft_status weft_timeline_explain(struct weft_timeline *timeline, struct path_query query,
                                       struct buffer *out, struct weft_error **error);

/* An object of paths, keyed by BEGIN/END/LANE. It stops growing once past `enough_bytes`. */
enum weft_status weft_timeline_explain_longest(struct weft_timeline *timeline, size_t enough_bytes,
                                               struct buffer *out, struct weft_error **error);

#endif
