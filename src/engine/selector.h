/* The events of a selection, in time order: a merge, a filter, and the state that it may need. */
#ifndef WEFT_ENGINE_SELECTOR_H
#define WEFT_ENGINE_SELECTOR_H

#include <weft/cursor.h>

#include "trace/merge.h"

struct followed_host;

/* Zero may be released. It must not move while open. */
struct selector {
    struct merge *merge;
    const struct weft_filter *filter;
    bool needs_hindsight;
    struct weft_window window;
    struct followed_host *hosts; /* NULL unless the filter or the caller needs their states */
    size_t host_count;
    bool *wanted_classes;
    struct weft_window read_window;
    VECTOR(const struct weft_event *) kept;
    struct event_run unjudged;        /* while stepping */
    const struct weft_event *current; /* while stepping; not yet applied to its state */
};

/* Fills `known` from a caller's selection, which may be NULL. */
enum weft_status weft_selection_copy(struct weft_selection *known,
                                     const struct weft_selection *given, struct weft_error **error);

/* `selection` is a copy from above. `pool` may be NULL. Release it even on failure. */
enum weft_status weft_selector_open(struct selector *selector, const struct weft_traces *traces,
                                    const struct weft_selection *selection, struct pool *pool,
                                    struct weft_error **error);

/* The same, for weft_selector_step. */
enum weft_status weft_selector_open_stepping(struct selector *selector,
                                             const struct weft_traces *traces,
                                             const struct weft_selection *selection,
                                             bool needs_hindsight, struct pool *pool,
                                             struct weft_error **error);

/* Gives a run of one event, and leaves its host's state as it was before that event. */
enum weft_status weft_selector_step(struct selector *selector, struct event_run *run,
                                    struct weft_error **error);

/* That state, or NULL. */
struct weft_state *weft_selector_state(const struct selector *selector);

/* As weft_merge_next, but the run may be empty. */
enum weft_status weft_selector_next(struct selector *selector, struct event_run *run,
                                    struct weft_error **error);

void weft_selector_release(struct selector *selector);

#endif
