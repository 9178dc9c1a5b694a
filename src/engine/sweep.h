/* Events in no order, so threads share out ranges of packets and nothing is merged. */
#ifndef WEFT_ENGINE_SWEEP_H
#define WEFT_ENGINE_SWEEP_H

#include "trace/reader.h"
#include "trace/set.h"

struct sweep_range {
    struct reader reader;
    struct oddity oddities[ODDITY_KINDS];
    bool has_failed;
};

/* Set the first group, leave the rest zero, add streams, run, and release it even on failure. */
struct sweep {
    const struct weft_traces *traces;
    const struct weft_window *window; /* or NULL */
    const bool *wanted_classes;       /* or NULL */
    uint64_t *const *counts;          /* by worker, for its reader; or NULL */
    /* `worker` is below the set's thread count, and no two calls at once share it. */
    enum weft_status (*visit)(void *context, const struct batch *batch, uint32_t worker,
                              struct weft_error **error);
    void *context;

    VECTOR(struct sweep_range) ranges;
    struct batch **batches; /* by worker */
    struct progress progress;
};

enum weft_status weft_sweep_add(struct sweep *sweep, const struct stream *stream,
                                struct weft_error **error);
enum weft_status weft_sweep_run(struct sweep *sweep, struct weft_error **error);
void weft_sweep_release(struct sweep *sweep);

#endif
