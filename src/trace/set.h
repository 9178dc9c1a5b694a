/* The inside of a trace set. */
#ifndef WEFT_TRACE_SET_H
#define WEFT_TRACE_SET_H

#include <weft/sync.h>

#include "io/cache_folder.h"
#include "trace/found.h"
#include "trace/stream.h"

#define ALL_TIME ((struct weft_window){INT64_MIN, INT64_MAX})

struct event_map;
struct sharing;

/* The key of a host's latest index, in a set that has a team. */
struct index_name {
    uint8_t content[INDEX_KEY_BYTES]; /* that part of it which is the same on any node */
    uint8_t key[INDEX_KEY_BYTES];
    bool is_lasting;
    bool is_borrowed; /* from another rank, so it serves for that content here too */
};

struct weft_host {
    size_t index;
    const char *name;
    const char *plain_name; /* without the number that tells namesakes apart */
    bool has_namesake;
    bool has_kernel;
    struct clock_identity clock;
    const struct weft_host *clock_owner; /* the same for all hosts that read one clock */
    struct clock_map map;
    struct index_name index_name; /* under the set's lock */
    uint32_t opener;              /* the rank that has all its traces, if the set has openers */
};

/* Stands for the streams of a trace that another rank opened. Times are on its own clock. */
struct trace_outline {
    uint64_t packet_count;
    uint64_t fingerprint;
    struct weft_window packet_span;
    struct weft_window event_span;
};

struct weft_trace {
    size_t index;
    struct weft_traces *set;
    struct weft_host *host;
    const char *path;
    const char *name; /* hostname and path below the input, as babeltrace2 names it */
    const char *format;
    const struct found_trace *fullest; /* the folder that has these two */
    const struct producer *producer;
    const struct schema *schema;
    struct decoder decoder;
    VECTOR(struct found_trace *) folders;
    VECTOR(struct stream) streams;
    VECTOR(const struct stream_loss *) losses;
    const struct weft_class *classes;
    size_t class_count;
    uint32_t first_class_index;
    VECTOR(const char *) warnings; /* of opening */
    struct arena arena;
    int64_t skew_ns;  /* what would give it the offset of the other traces of its clock */
    int64_t shift_ns; /* what is added to that end, once it is aligned */
    bool is_aligned;
    struct weft_window kept;             /* narrowed by weft_traces_intersect_streams */
    const struct trace_outline *outline; /* NULL once it is open */
};

typedef VECTOR(struct weft_trace *) trace_list;

/* An index that is in no cache folder. */
struct kept_index {
    uint8_t key[INDEX_KEY_BYTES];
    int descriptor;
};

/* The packets of a file, as its format would have the cache keep them. */
struct packet_list {
    uint8_t key[INDEX_KEY_BYTES];
    struct buffer bytes;
};

struct weft_traces {
    struct weft_traces_options options; /* with `threads` resolved */
    found_list found;
    trace_list traces;
    VECTOR(struct weft_host *) hosts;
    VECTOR(struct stream *) streams;
    struct weft_class *classes;
    size_t class_count;
    int64_t shift_ns;
    const struct event_map *event_map; /* for the state; in `arena`, or NULL */
    VECTOR(const char *) warnings;     /* of no single trace; in `arena` */
    struct file_cache *files;
    VECTOR(struct kept_index) indexes;
    VECTOR(struct kept_index) sought_indexes; /* only their keys, and only for a team */
    VECTOR(struct packet_list)
    packet_lists; /* that the cache lacks; it takes them once an index is sought */
    const struct weft_sync_team *team; /* that opened it; or NULL */
    struct weft_sync_team team_copy;
    struct sharing *sharing; /* or NULL */
    bool has_openers;        /* so a trace may be only an outline */
    struct steps *steps;     /* lent by a live session that is read in steps; or NULL */
    pthread_mutex_t lock;    /* for those, oddities and progress */
    struct arena arena;
};

static inline pthread_mutex_t *weft_traces_lock(const struct weft_traces *traces)
{
    return (pthread_mutex_t *)&traces->lock;
}

enum weft_status weft_traces_warn(struct weft_traces *traces, struct weft_error **error,
                                  const char *format, ...) PRINTF_LIKE(3);

/* Fails with WEFT_ERROR_UNSUPPORTED if a trace of `host`, or any if that is NULL, is an outline. */
enum weft_status weft_traces_check_open(const struct weft_traces *traces,
                                        const struct weft_host *host, struct weft_error **error);

/* Of `host`, or of all if that is NULL. */
uint64_t weft_traces_content_bytes(const struct weft_traces *traces, const struct weft_host *host);

/* One pass over events, which may be shared by several merges. */
struct progress {
    uint64_t done_bytes; /* under the set's lock */
    uint64_t total_bytes;
};

/* Tells the set's callback. Fails with WEFT_ERROR_CANCELLED if that asks to stop. */
enum weft_status weft_progress_advance(const struct weft_traces *traces, struct progress *progress,
                                       uint64_t bytes, struct weft_error **error);

#endif
