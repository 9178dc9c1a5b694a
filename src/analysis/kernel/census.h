/* Counts events by activity and name, for a grouping with the key event.
 *
 * The pass only notes them down, and they are counted a page at a time, on another thread if any.
 * A group for each of half a million rows would take four times the time and the memory.
 */
#ifndef WEFT_ANALYSIS_KERNEL_CENSUS_H
#define WEFT_ANALYSIS_KERNEL_CENSUS_H

#include "analysis/grouping.h"

struct census;

/* In `start`. Leaves `*census` NULL if the pass has another already. */
enum weft_status weft_census_start(struct weft_grouping *grouping, struct census **census,
                                   struct weft_error **error);
void weft_census_destroy(struct census *census);

/* Stores a group for each key, with its count as the number `count_index`. The table must be in the
 * order of the counts, greatest first. */
enum weft_status weft_census_finish(struct census *census, size_t count_index,
                                    struct weft_error **error);

#endif
