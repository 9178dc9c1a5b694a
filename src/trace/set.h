/* The inside of a trace set. */
#ifndef WEFT_TRACE_SET_H
#define WEFT_TRACE_SET_H

#include "trace/found.h"
#include "trace/stream.h"

#define ALL_TIME ((struct weft_window){INT64_MIN, INT64_MAX})

struct event_map;

struct weft_host {
    size_t index;
    const char *name;
    const char *plain_name; /* without the number that tells namesakes apart */
    bool has_namesake;
    bool has_kernel;
    struct clock_identity clock;
    const struct weft_host *clock_owner; /* the same for all hosts that read one clock */
    struct clock_map map;
};

struct weft_trace {
    size_t index;
    struct weft_traces *set;
    struct weft_host *host;
    const char *path;
    const char *name; /* hostname and path below the input, as babeltrace2 names it */
    const char *format;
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
    struct weft_window kept; /* narrowed by weft_traces_intersect_streams */
};

/* An index that is in no cache folder. */
struct kept_index {
    uint8_t key[32];
    int descriptor;
};

struct weft_traces {
    struct weft_traces_options options; /* with `threads` resolved */
    VECTOR(struct found_trace *) found;
    VECTOR(struct weft_trace *) traces;
    VECTOR(struct weft_host *) hosts;
    VECTOR(struct stream *) streams;
    struct weft_class *classes;
    size_t class_count;
    int64_t shift_ns;
    const struct event_map *event_map; /* for the state; in `arena`, or NULL */
    VECTOR(const char *) warnings;     /* of no single trace; in `arena` */
    struct file_cache *files;
    VECTOR(struct kept_index) indexes;
    struct steps *steps;  /* lent by a live session that is read in steps; or NULL */
    pthread_mutex_t lock; /* for those, oddities and progress */
    struct arena arena;
};

static inline pthread_mutex_t *weft_traces_lock(const struct weft_traces *traces)
{
    return (pthread_mutex_t *)&traces->lock;
}

enum weft_status weft_traces_warn(struct weft_traces *traces, struct weft_error **error,
                                  const char *format, ...) PRINTF_LIKE(3);

/* One pass over events, which may be shared by several merges. */
struct progress {
    uint64_t done_bytes; /* under the set's lock */
    uint64_t total_bytes;
};

/* Tells the set's callback. Fails with WEFT_ERROR_CANCELLED if that asks to stop. */
enum weft_status weft_progress_advance(const struct weft_traces *traces, struct progress *progress,
                                       uint64_t bytes, struct weft_error **error);

#endif
