/* Lets a capture be opened as a trace, by converting it into temporary files. */
#ifndef WEFT_FORMAT_RTEMS_FORMAT_H
#define WEFT_FORMAT_RTEMS_FORMAT_H

#include "trace/found.h"

extern const struct file_format weft_rtems_format;

#endif
