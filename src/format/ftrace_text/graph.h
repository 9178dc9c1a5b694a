/* The kernel's drawing of function_graph. It is rewritten, line for line, as trace-cmd prints it.
 */
#ifndef WEFT_FORMAT_FTRACE_TEXT_GRAPH_H
#define WEFT_FORMAT_FTRACE_TEXT_GRAPH_H

#include "format/ftrace_text/scan.h"
#include "io/file.h"

/* Whether a line is part of a drawing, and if so whether it is an event. */
bool weft_graph_has_line(struct text_span line, bool *is_event);

/* Set the first three members and zero the rest. */
struct redrawing {
    struct input_file *text;
    uint64_t start_bytes;
    int descriptor; /* takes the new text */

    uint64_t size_bytes;
    bool lacks_times;
    uint64_t left_out_count; /* of other events, for want of times */
};

enum weft_status weft_graph_rewrite(struct redrawing *redrawing, struct weft_error **error);

#endif
