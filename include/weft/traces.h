/* weft/traces.h: a set of traces, and what is known of it without reading events.
 *
 * Any number of threads may read a set at once. A time is on its host's own clock until that host
 * is given a clock map, and on the common clock from then on.
 */
#ifndef WEFT_TRACES_H
#define WEFT_TRACES_H

#include <weft/api.h>

struct weft_sync_team;
struct weft_traces;
struct weft_host;  /* one clock: the traces that share a hostname and a clock identity */
struct weft_trace; /* the streams that one metadata describes, in one folder or several */
struct weft_class; /* one kind of event of one trace; see weft/event.h */

enum weft_traces_flag {
    /* Reads around damage, and lists what was skipped as losses of kind WEFT_LOSS_DAMAGE. */
    WEFT_TRACES_SALVAGE = 1,
    /* Neither reads nor writes an index in $XDG_CACHE_HOME/weft. Answers are the same. */
    WEFT_TRACES_NO_INDEX = 2,
    /* With that: the set will be read once, so not even a temporary index is worth making. */
    WEFT_TRACES_READ_ONCE = 4,
};

struct weft_traces_options {
    size_t size;
    uint32_t flags;
    uint32_t threads; /* for all work on this set; 0 is every CPU that the process may use */
    /* Called now and then during each pass over the events, by any thread but never by two at once.
     * It must not call into the set. Returning false ends the work with WEFT_ERROR_CANCELLED. */
    bool (*progress)(void *context, uint64_t done_bytes, uint64_t total_bytes);
    void *progress_context;
    /* How much of a trace lies between two snapshots of its index; 0 is 4 MiB or more. */
    uint64_t slice_bytes;
    /* For weft/stacks.h, and they must outlive the set: a folder that stands for the traced
     * system's root, and a copy of its /proc/kallsyms. By default they are `root` and `kallsyms`
     * beside each recording. */
    const char *symfs;
    const char *kallsyms;
    /* Processes that all open the same inputs at once; see weft/sync.h. It must outlive the set.
     * Each then knows every host and trace, with its name, clock and span, but may have the
     * classes, streams and warnings of only a share. To read another fails with
     * WEFT_ERROR_UNSUPPORTED. */
    const struct weft_sync_team *team;
};

/* A `progress` for a caller that cannot afford a callback of its own. `flag` points to an int,
 * which any thread may set to other than 0 to end the work. */
WEFT_API bool weft_progress_until_flag(void *flag, uint64_t done_bytes, uint64_t total_bytes);

/* Each path is a folder to search at any depth, a file of a CTF trace, a file in another format
 * that Weft knows, or an archive of these. */
WEFT_API enum weft_status weft_traces_open(const char *const *paths, size_t path_count,
                                           const struct weft_traces_options *options,
                                           struct weft_traces **traces, struct weft_error **error);
WEFT_API void weft_traces_close(struct weft_traces *traces);

/* Of a set that a team opened: opens what this process lacks of `host`, or of all if that is NULL.
 * Nothing may be reading the set. If that adds classes, a filter must be made anew. After a failure
 * the set is fit only to be closed. */
WEFT_API enum weft_status weft_traces_open_host(struct weft_traces *traces,
                                                const struct weft_host *host,
                                                struct weft_error **error);

/* Called by all of that team at once, while nothing reads the set. Whoever names a host as `wanted`
 * will use the index that another, which alone names it as `given`, has last used or made. It is
 * sent unless both see one cache folder. Either host may be NULL. */
WEFT_API enum weft_status weft_traces_hand_over_index(struct weft_traces *traces,
                                                      const struct weft_host *given,
                                                      const struct weft_host *wanted,
                                                      struct weft_error **error);

/* Hosts are in the order of their names, and traces in the order that breaks ties in time. */
WEFT_API size_t weft_traces_host_count(const struct weft_traces *traces);
WEFT_API const struct weft_host *weft_traces_host(const struct weft_traces *traces, size_t index);
WEFT_API const struct weft_host *weft_traces_find_host(const struct weft_traces *traces,
                                                       const char *name); /* or NULL */
WEFT_API size_t weft_traces_trace_count(const struct weft_traces *traces);
WEFT_API const struct weft_trace *weft_traces_trace(const struct weft_traces *traces, size_t index);
WEFT_API size_t weft_traces_class_count(const struct weft_traces *traces);
WEFT_API const struct weft_class *weft_traces_class(const struct weft_traces *traces, size_t index);

/* Fails with WEFT_ERROR_USAGE if writing to `path` would replace a file of `traces`, which may be
 * NULL, or of any other recording. */
WEFT_API enum weft_status weft_traces_check_output(const struct weft_traces *traces,
                                                   const char *path, struct weft_error **error);

/* Fails with the first damage that opening found. Reading reports it on reaching it. */
WEFT_API enum weft_status weft_traces_check(const struct weft_traces *traces,
                                            struct weft_error **error);

/* Calls `visit` with a sentence for each loss, each doubt about a clock file, and each oddity that
 * reading has met so far. */
WEFT_API enum weft_status weft_traces_visit_warnings(const struct weft_traces *traces,
                                                     void (*visit)(void *context,
                                                                   const char *warning),
                                                     void *context, struct weft_error **error);

/* From the first event to just past the last; both are WEFT_TIME_UNKNOWN if no event has a time. */
WEFT_API enum weft_status weft_traces_event_span(const struct weft_traces *traces,
                                                 struct weft_window *span,
                                                 struct weft_error **error);

/* Unique in its set. */
WEFT_API const char *weft_host_name(const struct weft_host *host);
WEFT_API size_t weft_host_index(const struct weft_host *host);

struct weft_clock_point {
    int64_t local_ns;
    int64_t synced_ns;
};

/* Gives a host a map that is linear between and beyond two or more points, or takes it away if
 * `count` is 0. `local_ns` must increase and `synced_ns` must not decrease. Nothing may be reading
 * the set meanwhile. */
WEFT_API enum weft_status weft_traces_map_clock(struct weft_traces *traces, size_t host_index,
                                                const struct weft_clock_point *points, size_t count,
                                                struct weft_error **error);

/* Sets what is added to every host's own clock, before any map. Nothing may be reading the set. */
WEFT_API void weft_traces_shift_clocks(struct weft_traces *traces, int64_t offset_ns);

/* Makes reading keep, of each trace, only the time in which all its streams have packets. */
WEFT_API enum weft_status weft_traces_intersect_streams(struct weft_traces *traces,
                                                        struct weft_error **error);

WEFT_API const char *weft_trace_path(const struct weft_trace *trace);
WEFT_API const char *weft_trace_format(const struct weft_trace *trace); /* such as "CTF 1.8" */
WEFT_API const struct weft_host *weft_trace_host(const struct weft_trace *trace);
WEFT_API size_t weft_trace_stream_count(const struct weft_trace *trace);
WEFT_API uint64_t weft_trace_packet_count(const struct weft_trace *trace);

/* Such as "6.1.0", under whichever name its tracer states that; else NULL. */
WEFT_API const char *weft_trace_kernel_release(const struct weft_trace *trace);

/* An entry of the trace's environment; NULL or false if it has none of that name and type. */
WEFT_API const char *weft_trace_env_text(const struct weft_trace *trace, const char *name);
WEFT_API bool weft_trace_env_integer(const struct weft_trace *trace, const char *name,
                                     int64_t *value);

/* What the packets say that they cover. A side that they do not state is WEFT_TIME_UNKNOWN. */
WEFT_API struct weft_window weft_trace_packet_span(const struct weft_trace *trace);

/* As weft_traces_event_span, for one trace. */
WEFT_API enum weft_status weft_trace_event_span(const struct weft_trace *trace,
                                                struct weft_window *span,
                                                struct weft_error **error);

enum weft_loss_kind {
    WEFT_LOSS_EVENTS = 0,  /* the tracer discarded events */
    WEFT_LOSS_PACKETS = 1, /* packets are missing from the sequence */
    WEFT_LOSS_DAMAGE = 2,  /* salvage skipped bytes */
};

struct weft_loss {
    uint32_t kind;
    int32_t cpu;      /* -1 if the stream belongs to none */
    uint64_t count;   /* of events, packets or bytes; 0 for packets from before the trace began */
    int64_t begin_ns; /* the loss lies between these two; either may be WEFT_TIME_UNKNOWN */
    int64_t end_ns;
    const char *path; /* the stream file */
    const char
        *cause; /* of damage, with its place; of packets that the tracer did not lose; else NULL */
};

/* Losses are ordered by stream, then by time. */
WEFT_API size_t weft_trace_loss_count(const struct weft_trace *trace);
WEFT_API struct weft_loss weft_trace_loss(const struct weft_trace *trace, size_t index);

#endif
