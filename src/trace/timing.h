/* Gives scanned events their times, and applies a window to them. */
#ifndef WEFT_TRACE_TIMING_H
#define WEFT_TRACE_TIMING_H

#include "trace/batch.h"

/* A time that does not fit ends the batch there, with a failure. */
void weft_batch_set_times(struct batch *batch, const struct stream *stream);

/* Drops the events outside `window`. True if the last event lay beyond its end. */
bool weft_batch_keep_window(struct batch *batch, struct weft_window window);

#endif
