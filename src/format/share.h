/* Opening by a team. Each rank opens a share of the folders and tells the others their outlines:
 * enough to name and order every host as one process would, and to put it on a clock. */
#ifndef WEFT_FORMAT_SHARE_H
#define WEFT_FORMAT_SHARE_H

#include "base/team.h"
#include "trace/set.h"

/* Salvaging may mend one folder by another, so it is not shared. */
static inline bool weft_shares_opening(const struct weft_traces_options *options)
{
    return options->team && !(options->flags & WEFT_TRACES_SALVAGE);
}

/* For a set that has only found its folders. */
enum weft_status weft_open_shared(struct weft_traces *set, struct weft_error **error);

void weft_sharing_destroy(struct sharing *sharing);

#endif
