/* trace-cmd's trace.dat, versions 6 and 7. */
#ifndef WEFT_FORMAT_FTRACE_FORMAT_H
#define WEFT_FORMAT_FTRACE_FORMAT_H

#include "trace/format.h"

extern const struct format weft_dat_format;

enum weft_status weft_dat_fill(struct reader *reader, struct batch *batch);
void weft_dat_release_reader(void *state);

#endif
