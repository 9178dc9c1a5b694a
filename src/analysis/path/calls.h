/* What the name of a system call says about a wait in it. */
#ifndef WEFT_ANALYSIS_PATH_CALLS_H
#define WEFT_ANALYSIS_PATH_CALLS_H

#include "kernel/state.h"

enum call_kind {
    CALL_WORKS,    /* any time in it is a delay */
    CALL_RECEIVES, /* may wait for an answer, or for work */
    CALL_LOCKS,    /* likewise, and does nothing but wait */
    CALL_IDLES,    /* waits for work, or for time to pass */
};

enum call_kind weft_call_kind(const char *name);
bool weft_call_result_is_timeout(const char *name, int64_t result);

/* Whether a call that has just ended left its CPU, and came back because its time was up. That
 * tells of a timer where the trace shows none. */
static inline bool weft_call_timed_out(const struct recording *recording,
                                       const struct weft_fact *call)
{
    const struct weft_thread *thread = call->activity.thread;
    /* Zero is the commonest result, and where timers are traced there is no need of it. */
    return (call->value < 0 || (call->value == 0 && !recording->has_timers)) && thread &&
           call->begin_ns != WEFT_TIME_UNKNOWN && thread->since_ns > call->begin_ns &&
           weft_call_result_is_timeout(call->activity.submode->name, call->value);
}

#endif
