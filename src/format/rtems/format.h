/* Reads a capture as a trace. Opening dates all its items once, and keeps an index. A stream then
 * makes its events from its own CPU's items, as they are read. */
#ifndef WEFT_FORMAT_RTEMS_FORMAT_H
#define WEFT_FORMAT_RTEMS_FORMAT_H

#include "trace/format.h"

extern const struct format weft_rtems_format;

#endif
