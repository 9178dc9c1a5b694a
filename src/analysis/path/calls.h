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

/* Whether it is poll, select or one of their successors. */
bool weft_call_is_poll(const char *name);

/* Whether a result says that a signal ended the wait, so that the waker is only its sender. */
static inline bool weft_result_is_of_signal(int64_t result)
{
    enum {
        LINUX_EINTR = 4,
        LINUX_ERESTARTSYS = 512,
        LINUX_ERESTART_RESTARTBLOCK = 516,
    };
    return result == -LINUX_EINTR ||
           (result <= -LINUX_ERESTARTSYS && result >= -LINUX_ERESTART_RESTARTBLOCK);
}

/* Whether a call's result says that its time was up. */
bool weft_call_has_timeout_result(const struct recording *recording, const struct weft_fact *call);

/* Whether a call that has just ended left its CPU, and came back with such a result. That tells of
 * a timer where the trace shows none. */
static inline bool weft_call_timed_out(const struct recording *recording,
                                       const struct weft_fact *call)
{
    const struct weft_thread *thread = call->activity.thread;
    return call->value <= 0 && thread && call->begin_ns != WEFT_TIME_UNKNOWN &&
           thread->since_ns > call->begin_ns && weft_call_has_timeout_result(recording, call);
}

#endif
