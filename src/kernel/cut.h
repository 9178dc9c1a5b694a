/* The events that a cut of a trace must carry, so that its state is that of the original.
 *
 * They are those of a state dump at the window's beginning, and at its end what only later events
 * showed. The state reads them from any stream of the host; they need no CPU.
 */
#ifndef WEFT_KERNEL_CUT_H
#define WEFT_KERNEL_CUT_H

#include "base/arena.h"
#include "base/vector.h"
#include "kernel/state.h"

struct cut_field {
    const char *name;
    bool is_text; /* a string; else a signed integer of 64 bits */
};

struct cut_class {
    const char *name;
    const struct cut_field *fields; /* the payload */
    size_t field_count;
};

struct cut_value {
    int64_t integer;
    const char *text;
};

struct cut_event {
    size_t class_index; /* into `classes` */
    int64_t time_ns;    /* on the set's common clock */
    const struct cut_value *values;
    size_t serial; /* keeps the sort stable */
};

/* Zero is empty. A host without kernel events gets no events. */
struct state_cut {
    const struct cut_class *classes;
    size_t class_count;
    VECTOR(struct cut_event) events; /* in time order */
    struct arena arena;
};

/* Release `cut` even on failure. */
enum weft_status weft_state_cut(const struct weft_traces *traces, const struct weft_host *host,
                                struct weft_window window, struct state_cut *cut,
                                struct weft_error **error);
void weft_state_cut_release(struct state_cut *cut);

#endif
