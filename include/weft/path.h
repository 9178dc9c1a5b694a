/* weft/path.h: the critical path: what a thread was waiting for, across threads and hosts.
 *
 * One thread uses a history, and the paths made from it, at a time.
 */
#ifndef WEFT_PATH_H
#define WEFT_PATH_H

#include <weft/analysis.h>
#include <weft/sync.h>

/* What threads did and who woke them. It reads of a host what paths need, as they reach it. */
struct weft_history;
struct weft_path;

/* What these point to must outlive the history, apart from the window. */
struct weft_history_options {
    size_t size;
    /* Paths must lie inside it. NULL is all time. */
    const struct weft_window *window;
    /* The packets, on the clocks that the traces have now. If NULL, the history finds them. */
    const struct weft_sync *messages;
    /* The synchronisation that was applied, for its bounds; or NULL. */
    const struct weft_sync *clocks;
    /* If more than 1, `window` points to that many, in order and not overlapping. */
    size_t window_count;
};

/* `traces` must outlive the history, and keep its clocks. */
WEFT_API enum weft_status weft_history_create(const struct weft_traces *traces,
                                              const struct weft_history_options *options,
                                              struct weft_history **history,
                                              struct weft_error **error);
WEFT_API void weft_history_destroy(struct weft_history *history);

enum weft_path_state {
    WEFT_PATH_UNKNOWN = 0,
    WEFT_PATH_RUNNING = 1,
    WEFT_PATH_PREEMPTED = 2,
    WEFT_PATH_WOKEN = 3, /* and waiting for a CPU */
    WEFT_PATH_TIMER = 4,
    WEFT_PATH_DISK = 5,
    WEFT_PATH_NETWORK = 6,
    WEFT_PATH_INTERRUPT = 7,
};

/* In lower case, such as "timer". NULL for a number that is none of them. */
WEFT_API const char *weft_path_state_name(enum weft_path_state state);

/* A wait for another thread has no segment of its own: that thread's segments take its place. */
struct weft_path_segment {
    int64_t begin_ns;
    int64_t end_ns;
    const struct weft_host *host;
    const struct weft_thread *thread; /* never NULL; lent by the history */
    uint32_t state;
    uint32_t depth;      /* 0 for the thread asked about, 1 for one that it waits for, and so on */
    const char *syscall; /* that the thread is waiting in; or NULL */
    /* The CPU's holder, the disk, the sending host, the interrupt, or what is missing; or NULL. */
    const char *detail;
    const struct weft_thread *holder; /* of the CPU that the thread is waiting for; or NULL */
    const struct weft_host *sender;   /* of a matched packet; or NULL */
    /* How far the clocks may have put that packet's sending from its true time; or unknown. */
    int64_t uncertainty_ns;
    int64_t sector; /* of the disk's request; or -1 */
};

/* The path of the thread that has `tid` in `window`, or of the one that has it for longest there.
 * The segments tile the window. An open side of it stands for that end of the thread's life in the
 * trace. The history must outlive the path. */
WEFT_API enum weft_status weft_path_create(struct weft_history *history,
                                           const struct weft_host *host, int64_t tid,
                                           struct weft_window window, struct weft_path **path,
                                           struct weft_error **error);
WEFT_API void weft_path_destroy(struct weft_path *path);

WEFT_API size_t weft_path_segment_count(const struct weft_path *path);
WEFT_API const struct weft_path_segment *weft_path_segment(const struct weft_path *path,
                                                           size_t index);

enum weft_path_view {
    WEFT_PATH_SEGMENTS = 0, /* in time order: host, tid, thread, state, begin_ns, end_ns... */
    WEFT_PATH_CAUSES = 1,   /* the same summed, from the greatest `total_ns` down */
};

/* Its warnings say which events the trace lacks for a better answer. */
WEFT_API enum weft_status weft_path_tabulate(const struct weft_path *path, enum weft_path_view view,
                                             struct weft_table **table, struct weft_error **error);

/* An analysis that finds waits to explain. A wait is the time between two runs of a thread. Each
 * row is the longest of one thread in one system call, the most telling first: host, tid, thread,
 * syscall, begin_ns, end_ns, duration_ns, and the count and p50_ns of its like.
 *
 * Waits for a disk or for an answer come first; sleeps and the tracer are left out. The argument
 * `all` takes every wait instead, the longest first. `tid`, `syscall` ("" for none), `least` (a
 * duration) and, without `worst`, `thread` (a name) narrow the choice. With `worst`, the rows are
 * that many single waits, for a disk or an answer unless `all` is given, from the longest down:
 * duration_ns, begin_ns, host, tid.
 *
 * With `calls` it also collects the longest system calls of a few names, leaving out those that
 * were idle. Presenting then gives them: duration_ns, begin_ns, host, tid, thread, syscall. */
WEFT_API const struct weft_analysis *weft_path_wait_finder(void);

#endif
