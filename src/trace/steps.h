/* What the sets of a live session hand on from step to step, so that old packets can go. */
#ifndef WEFT_TRACE_STEPS_H
#define WEFT_TRACE_STEPS_H

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/vector.h"

/* A host's state after all events before `time_ns`; see kernel/checkpoint.h. */
struct checkpoint {
    int64_t time_ns; /* INT64_MIN if there is none */
    struct buffer bytes;
};

/* The last two change under the set's lock. */
struct host_steps {
    const char *name;
    struct checkpoint start; /* of every state in this step */
    struct checkpoint next;
    bool has_state;
};

struct steps {
    int64_t first_event_ns; /* of the session; or WEFT_TIME_UNKNOWN */
    int64_t begin_ns;       /* no later window begins before this */
    int64_t settled_ns;     /* every stream has reported up to this; INT64_MIN at the end */
    atomic_bool needs_all;  /* a question follows its hosts from their start */
    VECTOR(struct host_steps) hosts;
};

static inline struct host_steps *weft_steps_host(const struct steps *steps, const char *name)
{
    for (size_t i = 0; steps && i < steps->hosts.count; i++) {
        if (strcmp(steps->hosts.items[i].name, name) == 0) {
            return &steps->hosts.items[i];
        }
    }
    return NULL;
}

#endif
