/* Knows the tracer's own threads, by name. */
#ifndef WEFT_ANALYSIS_PATH_TRACER_H
#define WEFT_ANALYSIS_PATH_TRACER_H

#include <weft/state.h>

bool weft_thread_is_tracer(const struct weft_thread *thread);

#endif
