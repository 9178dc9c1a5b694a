/* A thread that times out on a futex and waits for it again, as for Python's interpreter lock, was
 * all along waiting for the one that wakes it in the end. */
#ifndef WEFT_ANALYSIS_PATH_RETRIES_H
#define WEFT_ANALYSIS_PATH_RETRIES_H

#include "analysis/path/history.h"

/* Of one thread, so that a long row of them is looked through once. */
struct retries {
    int64_t known_ns;           /* until then */
    struct weft_cause releaser; /* who ended them, if any thread did */
};

#define NO_RETRIES ((struct retries){.known_ns = INT64_MIN})

/* If `wait` is retried within `segment`, makes the last waker its own, and returns true. */
bool weft_retries_follow(struct retries *retries, const struct weft_history *history,
                         const struct path_host *host, const struct weft_path_segment *segment,
                         struct stretch *wait);

#endif
