/* Bounds for clocks whose rates stray from their maps, as those that NTP slews do. */
#ifndef WEFT_SYNC_REDUCE_TOLERANCE_H
#define WEFT_SYNC_REDUCE_TOLERANCE_H

#include "sync/reduce/fit.h"
#include "sync/reduce/outline.h"

/* Fills `outlines`, one for each clock of a fit that holds, and notes each host's tolerance. The
 * caller releases their vertices, even on failure. */
enum weft_status weft_fit_outline(const struct fit *fit, struct outline *outlines,
                                  struct weft_error **error);

#endif
