/* What the name of a system call says about a wait in it. */
#ifndef WEFT_ANALYSIS_PATH_CALLS_H
#define WEFT_ANALYSIS_PATH_CALLS_H

#include "state/state.h"

enum call_kind {
    CALL_WORKS,    /* any time in it is a delay */
    CALL_RECEIVES, /* may wait for an answer, or for work */
    CALL_LOCKS,    /* likewise, and does nothing but wait */
    CALL_IDLES,    /* waits for work, or for time to pass */
};

enum call_kind weft_call_kind(const char *name);

/* Whether a call that has just ended left its CPU, and came back because its time was up. That
 * tells of a timer where the trace shows none. */
bool weft_call_timed_out(const struct state_facts *facts, const struct call *call);

#endif
