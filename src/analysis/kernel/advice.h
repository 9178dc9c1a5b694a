/* Warnings about what a host's trace does not show, with the events that would show it. */
#ifndef WEFT_ANALYSIS_KERNEL_ADVICE_H
#define WEFT_ANALYSIS_KERNEL_ADVICE_H

#include "engine/analysis/run.h"

enum need {
    WEFT_NEED_SWITCHES = 1 << 0,
    WEFT_NEED_WAITS = 1 << 1,
    WEFT_NEED_MODES = 1 << 2, /* of time on a CPU */
    WEFT_NEED_SYSCALLS = 1 << 3,
    WEFT_NEED_IRQS = 1 << 4,
    WEFT_NEED_SOFTIRQS = 1 << 5,
    WEFT_NEED_THREADS = 1 << 6, /* of events, which a context gives as well as switches do */
};

/* In `finish`, of a run with hindsight. */
enum weft_status weft_run_advise(struct weft_run *run, unsigned needs, struct weft_error **error);

/* `subject` ends in "is" or "are"; `events` are arguments of `lttng enable-event --kernel`. */
enum weft_status weft_advise_events(struct weft_run *run, const char *subject, const char *events,
                                    struct weft_error **error);

/* Not where every call is entered and none left. A choice of calls has a warning of its own. */
static inline bool weft_shows_modes(const struct recording *recording)
{
    return recording->has_syscall_exits || recording->has_few_syscalls;
}

static inline bool weft_shows_waits(const struct recording *recording)
{
    return recording->has_wakes && recording->has_wait_reasons;
}

#endif
