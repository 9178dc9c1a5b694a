/* Counting for work that takes one host at a time, and must not pay for all the others' classes. */
#ifndef WEFT_ENGINE_COUNT_H
#define WEFT_ENGINE_COUNT_H

#include <weft/cursor.h>

#include "kernel/state.h"

/* Holds the classes of `host`, or all if that is NULL. */
struct class_range weft_selected_classes(const struct weft_traces *traces,
                                         const struct weft_host *host);

/* As weft_count, but adds to `counts`. */
enum weft_status weft_count_more(const struct weft_traces *traces,
                                 const struct weft_selection *selection, uint64_t *counts,
                                 struct weft_error **error);

#endif
