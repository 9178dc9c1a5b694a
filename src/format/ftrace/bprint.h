/* trace_printk() records only the address of its format, and its arguments in binary. */
#ifndef WEFT_FORMAT_FTRACE_BPRINT_H
#define WEFT_FORMAT_FTRACE_BPRINT_H

#include "format/ftrace/dat.h"

/* Appends the message, which holds no NUL. From the first conversion that is unknown or has no
 * argument, the format is appended as it is. `arguments` have READ_SLACK_BYTES after them. */
void weft_bprint_append(const struct dat *dat, const char *format, const uint8_t *arguments,
                        size_t size_bytes, struct buffer *text);

#endif
