/* atrace's convention for what programs write to ftrace's `trace_marker`. */
#ifndef WEFT_ANALYSIS_SPANS_MARKERS_H
#define WEFT_ANALYSIS_SPANS_MARKERS_H

#include <weft/event.h>

struct marker {
    bool is_begin;
    const char *name; /* NULL in the end of a thread's latest slice */
    size_t name_length;
    const char *identity; /* of a slice that any thread may end; else NULL */
    size_t identity_length;
};

/* `*text` is NULL unless the class is one of markers. */
enum weft_status weft_marker_find_text(const struct weft_class *event_class,
                                       const struct weft_field **text, struct weft_error **error);

/* False for one that neither begins nor ends a slice. */
bool weft_marker_parse(const char *text, size_t length, struct marker *marker);

#endif
