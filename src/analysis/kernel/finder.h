/* Finds several fields of a kernel class, with one status for them all. */
#ifndef WEFT_ANALYSIS_KERNEL_FINDER_H
#define WEFT_ANALYSIS_KERNEL_FINDER_H

#include "kernel/state.h"

struct finder {
    const struct weft_state *state;
    const struct weft_class *event_class;
    struct weft_error **error;
    enum weft_status status;
};

/* As weft_state_find_field. NULL for a NULL name, and after a failure. */
static inline const struct weft_field *weft_find(struct finder *finder, const char *name)
{
    const struct weft_field *field = NULL;
    if (name && finder->status == WEFT_OK) {
        finder->status =
            weft_state_find_field(finder->state, finder->event_class, name, &field, finder->error);
    }
    return field;
}

#endif
