/* Warnings about what a host's trace does not show, with the events that would show it. */
#ifndef WEFT_ANALYSIS_KERNEL_ADVICE_H
#define WEFT_ANALYSIS_KERNEL_ADVICE_H

#include "engine/analysis/run.h"

/* `subject` ends in "is" or "are"; `events` are arguments of `lttng enable-event --kernel`. */
enum weft_status weft_advise_events(struct weft_run *run, const char *subject, const char *events,
                                    struct weft_error **error);

#endif
