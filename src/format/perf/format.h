/* perf.data, of perf, simpleperf and hiperf. */
#ifndef WEFT_FORMAT_PERF_FORMAT_H
#define WEFT_FORMAT_PERF_FORMAT_H

#include "trace/format.h"

extern const struct format weft_perf_format;

#endif
