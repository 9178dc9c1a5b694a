/* A thread's name may hold newlines, and is printed as it is. One among an event's fields is known
 * by what stands before and after it; for one in the task's column, see line.h. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_NAMES_H
#define WEFT_FORMAT_FTRACE_TEXT_NAMES_H

#include "format/ftrace_text/scan.h"

enum {
    /* How far these look from a line's end: a path, and what ends it. */
    NAME_REACH_BYTES = 4096 + 256
};

/* Whether `newline` is inside the name of a thread. `text` is what may be looked at. */
bool weft_name_goes_on(struct text_span text, const char *newline);

/* Or inside the path that an exec names its thread after. `text` begins with the event's name. */
bool weft_path_goes_on(struct text_span text, const char *newline);

/* The first newline that is inside no name, or `text.end`. `text` begins with a line, which may be
 * of a drawing by function_graph. */
const char *weft_names_find_newline(struct text_span text);

#endif
