/* Carrying a state from one set of a live session to the next.
 *
 * A snapshot fits only the set that it was made of. The next set has other classes, edges and ends,
 * and lacks old packets, so a checkpoint is loaded first and the set is then surveyed on top of it.
 * For any other set these do nothing.
 */
#ifndef WEFT_KERNEL_CHECKPOINT_H
#define WEFT_KERNEL_CHECKPOINT_H

#include "kernel/machine.h"

/* Before the classes are bound. */
enum weft_status weft_checkpoint_load(struct weft_state *state, unsigned topics,
                                      struct weft_error **error);

/* After the survey: goes on from the checkpoint, and adds the edge for the next one. */
void weft_checkpoint_join(struct weft_state *state);

/* At that edge. */
void weft_checkpoint_save(struct weft_state *state, int64_t time_ns);

#endif
