/* The options of a trace.dat: where its parts are, and what it knows of the machine and clock. */
#ifndef WEFT_FORMAT_FTRACE_OPTIONS_H
#define WEFT_FORMAT_FTRACE_OPTIONS_H

#include "format/ftrace/cursor.h"

#define DAT_HOLDS_TEXT                                                                             \
    "it holds a latency tracer's text in place of events; print it with `trace-cmd report`"

/* Reads options up to the one that ends them. Returns the offset of the next list, or 0. */
uint64_t weft_dat_take_options(struct dat_cursor *cursor);

/* Version 6's table of one instance's CPUs, from after its label. */
void weft_dat_take_cpu_table(struct dat_cursor *cursor, uint32_t instance);

void weft_dat_check_page_size(struct dat_cursor *cursor, uint64_t page_bytes);

/* `text` is that of tracefs's trace_clock. */
void weft_dat_read_clock_name(struct dat_cursor *cursor, const char *text);

#endif
