/* The messages that bound the clocks. Any share of them gives true bounds. Only the quickest of
 * each short while is kept, so that memory does not follow the length of the traces. */
#ifndef WEFT_SYNC_REDUCE_TIES_H
#define WEFT_SYNC_REDUCE_TIES_H

#include "sync/reduce/fit.h"
#include "sync/reduce/outline.h"

/* A kept message. Index 0 is its send, and 1 its receive. */
struct tie {
    int64_t local_ns[2];
    uint32_t clocks[2];
    double slack_ns;
};

typedef VECTOR(struct tie) tie_vector;

/* Of all ranks. `outlines` give each clock's tolerance. The caller releases `ties`, even on
 * failure. */
enum weft_status weft_fit_ties(const struct fit *fit, const struct outline *outlines,
                               tie_vector *ties, struct weft_error **error);

#endif
