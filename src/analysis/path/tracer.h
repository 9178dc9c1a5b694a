/* Knows the tracer's own threads, by name. */
#ifndef WEFT_ANALYSIS_PATH_TRACER_H
#define WEFT_ANALYSIS_PATH_TRACER_H

#include <weft/state.h>

bool weft_name_is_tracer(const char *name); /* of a thread or process; may be NULL */
bool weft_thread_is_tracer(const struct weft_thread *thread);

#endif
