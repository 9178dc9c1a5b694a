/* atrace's convention for what programs write to ftrace's `trace_marker`. */
#ifndef WEFT_ANALYSIS_SPANS_MARKERS_H
#define WEFT_ANALYSIS_SPANS_MARKERS_H

#include <weft/event.h>

enum atrace_kind {
    ATRACE_OTHER,
    ATRACE_BEGIN,
    ATRACE_END, /* of the thread's latest slice */
    ATRACE_ASYNC_BEGIN,
    ATRACE_ASYNC_END,
    ATRACE_COUNTER,
};

struct atrace_text {
    const char *bytes;
    size_t length;
};

struct atrace_marker {
    enum atrace_kind kind;
    struct atrace_text name;
    struct atrace_text pid; /* these two and the value identify an async slice */
    struct atrace_text track;
    int64_t value; /* the counter's, or the cookie; or WEFT_NO_NUMBER */
    struct atrace_text cookie;
};

struct atrace_marker weft_atrace_parse(const char *text, size_t length);

#endif
