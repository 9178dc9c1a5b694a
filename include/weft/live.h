/* weft/live.h: following an LTTng live session through its relay daemon.
 *
 * A trace set never changes, so a follower waits until time has settled, opens a set of what has
 * arrived, reads the newly settled window of it, closes it, and waits again. One thread does so. */
#ifndef WEFT_LIVE_H
#define WEFT_LIVE_H

#include <weft/traces.h>

struct weft_live;

enum weft_live_flag {
    WEFT_LIVE_FROM_NOW = 1, /* leaves out what the relay already holds */
    /* Promises that every set is asked the same question, with its clocks as they are, on a window
     * that begins no earlier than the time last forgotten. The kernel's state is then carried from
     * set to set, and forgetting keeps whatever that question still needs. */
    WEFT_LIVE_IN_STEPS = 2,
};

struct weft_live_options {
    size_t size;
    size_t flags;
    /* Asked about ten times a second. True ends the following, with what the relay has by then. */
    bool (*should_stop)(void *context);
    void *context;
};

/* Whether an input is meant as such a URL, be it well formed or not. */
WEFT_API bool weft_live_is_url(const char *input);

/* `url` is net://RELAY[:PORT]/host/HOSTNAME/SESSION. */
WEFT_API enum weft_status weft_live_open(const char *url, const struct weft_live_options *options,
                                         struct weft_live **live, struct weft_error **error);

/* Receives until every event before some time later than `after_ns` has arrived, and gives that
 * time. Returns WEFT_END once the session is destroyed or the follower stopped. What has arrived
 * can be read after that, and after an error too. */
WEFT_API enum weft_status weft_live_wait(struct weft_live *live, int64_t after_ns,
                                         int64_t *settled_ns, struct weft_error **error);

/* Opens what has arrived, or gives NULL if that is nothing. Close the set before the next call. */
WEFT_API enum weft_status weft_live_open_traces(struct weft_live *live,
                                                const struct weft_traces_options *options,
                                                struct weft_traces **traces,
                                                struct weft_error **error);

/* Lets later sets lack the events and losses before `time_ns`. Until then all that arrives is kept,
 * in temporary files. */
WEFT_API enum weft_status weft_live_forget(struct weft_live *live, int64_t time_ns,
                                           struct weft_error **error);

WEFT_API void weft_live_close(struct weft_live *live);

#endif
