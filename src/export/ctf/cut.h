/* The events that a cut of a trace must carry, so that its state is that of the original.
 *
 * They are those of a state dump at the window's beginning, and at its end what only later events
 * showed. The state reads them from any stream of the host; they need no CPU.
 */
#ifndef WEFT_EXPORT_CTF_CUT_H
#define WEFT_EXPORT_CTF_CUT_H

#include "base/arena.h"
#include "base/vector.h"
#include "kernel/cut_format.h"

struct cut_event {
    enum cut_class_index class_index;
    int64_t time_ns; /* on the set's common clock */
    const struct cut_value *values;
    size_t serial; /* keeps the sort stable */
};

/* Zero is empty. A host without kernel events gets no events. */
struct state_cut {
    VECTOR(struct cut_event) events; /* in time order */
    struct arena arena;
};

/* Release `cut` even on failure. */
enum weft_status weft_state_cut(const struct weft_traces *traces, const struct weft_host *host,
                                struct weft_window window, bool names_files, struct state_cut *cut,
                                struct weft_error **error);
void weft_state_cut_release(struct state_cut *cut);

#endif
