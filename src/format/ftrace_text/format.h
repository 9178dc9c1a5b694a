/* ftrace's events as the kernel, trace-cmd, atrace and systrace print them. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_FORMAT_H
#define WEFT_FORMAT_FTRACE_TEXT_FORMAT_H

#include "trace/format.h"

extern const struct format weft_ftrace_text_format;

#endif
