/* libtraceevent leaks, or drops fields in silence, on text that it does not expect. So it is given
 * a format only in the plainest form that the kernel writes. */
#ifndef WEFT_FORMAT_TRACEPOINT_TIDY_H
#define WEFT_FORMAT_TRACEPOINT_TIDY_H

#include "base/buffer.h"

/* Appends that form of `text`, which ends before its print format. False if it is no format. The
 * event's name, which may be any text, is replaced. */
bool weft_format_tidy(const char *text, struct buffer *tidy);

#endif
