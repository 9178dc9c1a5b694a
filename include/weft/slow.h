/* weft/slow.h: why the slow spans were slow: their critical paths, beside those of typical ones.
 *
 * docs/slow.md has the rules, and the columns of the tables.
 */
#ifndef WEFT_SLOW_H
#define WEFT_SLOW_H

#include <weft/spans.h>
#include <weft/sync.h>

/* The arguments that weft_slow_options takes, as for the list of an analysis's options. */
#define WEFT_SLOW_OPTIONS                                                                          \
    WEFT_SPAN_OPTIONS, {"syscall", "NAME", "take the calls of this name in place of spans"},       \
    {                                                                                              \
        "above", "DURATION", "slow is longer than this (default: far beyond the median)"           \
    }

enum weft_slow_flag {
    /* Follows no path, so every cause is unknown. */
    WEFT_SLOW_ONLY_CHOOSE = 1 << 0,
    /* Finds nothing in a set without spans. Else, if no argument says what to take, it takes the
     * system call whose waits stand out. */
    WEFT_SLOW_ONLY_SPANS = 1 << 1,
};

struct weft_slow_options {
    size_t size;
    size_t flags;
    const struct weft_selection *selection; /* of the spans; their paths may lead anywhere */
    const struct weft_sync *clocks;         /* as in weft_history_options */
    const struct weft_argument *arguments;  /* any but those above are passed over */
    size_t argument_count;
    /* Processes that all make this call at once, each for a share of the hosts. Only rank 0 gets
     * the spans and tables. It may open more hosts, so nothing else may use the set or the filter.
     */
    const struct weft_sync_team *team;
};

struct weft_slow;

/* `traces` must outlive it. */
WEFT_API enum weft_status weft_slow_create(const struct weft_traces *traces,
                                           const struct weft_slow_options *options,
                                           struct weft_slow **slow, struct weft_error **error);
WEFT_API void weft_slow_destroy(struct weft_slow *slow);

/* Where a slow span's path begins: what to give to weft_path_create. */
struct weft_slow_span {
    const struct weft_host *host;
    int64_t tid; /* of the thread that ends it; or -1 */
    struct weft_window window;
};

/* They are in the order of their beginnings. */
WEFT_API size_t weft_slow_count(const struct weft_slow *slow);
WEFT_API struct weft_slow_span weft_slow_span(const struct weft_slow *slow, size_t index);

enum weft_slow_view {
    WEFT_SLOW_CAUSES = 0,   /* a row for each cause, from the greatest `excess_ns` down */
    WEFT_SLOW_EACH = 1,     /* a row for each slow span, from the longest down */
    WEFT_SLOW_COMPARED = 2, /* a row for each name, with its median and threshold */
};

/* Its warnings say which events the traces lack for a better answer. */
WEFT_API enum weft_status weft_slow_tabulate(const struct weft_slow *slow, enum weft_slow_view view,
                                             struct weft_table **table, struct weft_error **error);

#endif
