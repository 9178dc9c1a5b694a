/* Threads, submodes and classes that the chosen keys show alike must share a row. */
#ifndef WEFT_ANALYSIS_KERNEL_LOOKALIKES_H
#define WEFT_ANALYSIS_KERNEL_LOOKALIKES_H

#include "analysis/kernel/books.h"
#include "analysis/sheet.h"

/* Leaves a count in just one slot for each row of the sheet's table. Returns a count that more rows
 * reach than the sheet shows, or 1; or 0 when memory runs out. */
uint64_t weft_join_lookalikes(struct books *books, const struct sheet *sheet);

#endif
