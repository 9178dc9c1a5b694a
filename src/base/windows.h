/* Windows in time, and lists of them. */
#ifndef WEFT_BASE_WINDOWS_H
#define WEFT_BASE_WINDOWS_H

#include <stdlib.h>
#include <weft/api.h>

#include "base/compiler.h"

static inline uint64_t weft_length_ns(struct weft_window window)
{
    return (uint64_t)window.end_ns - (uint64_t)window.begin_ns;
}

static inline int weft_windows_compare(const void *a, const void *b)
{
    return COMPARE(((const struct weft_window *)a)->begin_ns,
                   ((const struct weft_window *)b)->begin_ns);
}

/* Sorts them, and makes one of those that overlap. Returns how many are left. */
static inline size_t weft_windows_join(struct weft_window *windows, size_t count,
                                       bool ends_are_inclusive)
{
    if (count < 2) {
        return count;
    }
    qsort(windows, count, sizeof *windows, weft_windows_compare);
    struct weft_window *last = windows;
    for (size_t i = 1; i < count; i++) {
        if (ends_are_inclusive ? windows[i].begin_ns <= last->end_ns
                               : windows[i].begin_ns < last->end_ns) {
            last->end_ns = MAXIMUM(last->end_ns, windows[i].end_ns);
        } else {
            *++last = windows[i];
        }
    }
    return (size_t)(last - windows) + 1;
}

#endif
