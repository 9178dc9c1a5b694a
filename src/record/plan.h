/* From the options and what the host has, to the arguments of `perf record`. */
#ifndef WEFT_RECORD_PLAN_H
#define WEFT_RECORD_PLAN_H

#include "record/probes.h"

/* Adds all but where the output goes, and which process to follow if it reaches only that. */
void weft_plan_perf(const struct probes *probes, word_list *words);

/* Adds the tracepoints of a row that the host has, or its patterns if that cannot be known. */
void weft_plan_tracepoints(const struct probes *probes, const struct wanted_events *row,
                           word_list *names);

#endif
