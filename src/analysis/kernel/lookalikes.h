/* Threads, submodes and classes that the chosen keys show alike must share a row. */
#ifndef WEFT_ANALYSIS_KERNEL_LOOKALIKES_H
#define WEFT_ANALYSIS_KERNEL_LOOKALIKES_H

#include "analysis/grouping.h"
#include "analysis/kernel/books.h"

/* Leaves a count in just one slot for each row of the grouping's table. Returns a count that more
 * rows reach than the grouping shows, or 1; or 0 when memory runs out. */
uint64_t weft_join_lookalikes(struct books *books, const struct weft_grouping *grouping);

#endif
