/* Warnings about what a host's trace does not show, with the events that would show it. */
#ifndef WEFT_ANALYSIS_KERNEL_ADVICE_H
#define WEFT_ANALYSIS_KERNEL_ADVICE_H

#include "run/analysis/run.h"

enum need {
    NEED_SWITCHES = 1 << 0,
    NEED_WAITS = 1 << 1,
    NEED_MODES = 1 << 2, /* of time on a CPU */
    NEED_SYSCALLS = 1 << 3,
    NEED_IRQS = 1 << 4,
    NEED_SOFTIRQS = 1 << 5,
    NEED_THREADS = 1 << 6, /* of events, which a context gives as well as switches do */
};

/* In `finish`, of a run with hindsight. */
enum weft_status weft_advise(struct weft_run *run, unsigned needs, struct weft_error **error);

/* `subject` ends in "is" or "are"; `events` are arguments of `lttng enable-event --kernel`. */
enum weft_status weft_advise_events(struct weft_run *run, const char *subject, const char *events,
                                    struct weft_error **error);

/* Not where every call is entered and none left. A choice of calls has a warning of its own. */
static inline bool weft_shows_modes(const struct state_facts *facts)
{
    return facts->has_syscall_exits || facts->has_few_syscalls;
}

static inline bool weft_shows_waits(const struct state_facts *facts)
{
    return facts->has_wakes && facts->has_wait_reasons;
}

#endif
