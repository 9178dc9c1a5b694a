/* Finds the fatal errors of RTEMS, each of which is a record of its source and one of its code. */
#ifndef WEFT_CLI_REPORT_FATAL_H
#define WEFT_CLI_REPORT_FATAL_H

#include <weft/analysis.h>

/* Its rows, by host and CPU: host, cpu, time_ns, tid, thread, source, source_name, code. What the
 * records do not give is null. */
extern const struct weft_analysis weft_cli_fatal_finder;

#endif
