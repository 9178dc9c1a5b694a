/* Steps that show only in the delays: too small to invert a message, or on one-way links. */
#ifndef WEFT_SYNC_REDUCE_JUMPS_H
#define WEFT_SYNC_REDUCE_JUMPS_H

#include "sync/reduce/fit.h"

enum jump_kind {
    JUMPS_POSSIBLE,
    JUMPS_SHARP_ONE_WAY, /* unlike a slew, and seen on a one-way link */
};

/* Appends, by host and time, the moments at which a host may have been set. These are suspicions:
 * both ends of a link get one, and chance gives a few. Leaves out the fit's dropped messages. */
enum weft_status weft_find_jumps(const struct fit *fit, enum jump_kind kind, step_vector *jumps,
                                 struct weft_error **error);

#endif
