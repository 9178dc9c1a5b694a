/* Makes events that the inputs hold twice count once. Packets that two folders of one trace both
 * hold are left to ctf/streams.c. */
#ifndef WEFT_FORMAT_REPEATS_H
#define WEFT_FORMAT_REPEATS_H

#include "trace/set.h"

/* Leaves out each found trace whose bytes are those of an earlier one. Their metadata is parsed. */
enum weft_status weft_leave_out_duplicates(struct weft_traces *set, struct weft_error **error);

/* Leaves out the folders of each trace that is a part of another, by way of `weft convert`. The
 * set's traces must then be made again. If there is none, it joins cuts that overlap, and fails for
 * any other overlap. */
enum weft_status weft_settle_copies(struct weft_traces *set, bool *has_left_out,
                                    struct weft_error **error);

/* Whether weft_leave_out_duplicates compares a described folder with others. */
bool weft_may_be_duplicate(const struct found_trace *found);

#endif
