/* The state as bytes, which only this very build reads.
 *
 * Threads, submodes and names have the same indexes in every pass over a host. So what one pass
 * knew at its end, its hindsight, names all that any snapshot refers to.
 */
#ifndef WEFT_KERNEL_SNAPSHOT_H
#define WEFT_KERNEL_SNAPSHOT_H

#include "base/buffer.h"
#include "kernel/machine.h"

/* A snapshot leaves out the dead, and a state that is restored takes them from hindsight. */
struct thread_roster {
    VECTOR(uint32_t) living;  /* by index */
    VECTOR(uint32_t) digests; /* of each thread, from when it was left out; else 0 */
};

/* Brings `living` up to date. False when memory runs out. */
bool weft_roster_update(struct thread_roster *roster, const struct weft_state *state);

/* Running out of memory sets `out->failed`. A NULL `roster` saves every thread. */
void weft_snapshot_save(struct weft_state *state, struct thread_roster *roster, struct buffer *out);

/* Before the state is finished: whether no event has changed a thread since it was left out. */
bool weft_roster_holds(const struct thread_roster *roster, const struct weft_state *state);
void weft_roster_release(struct thread_roster *roster);

/* Of a finished state; or for a checkpoint, of one as far as it has got. */
void weft_hindsight_save(struct weft_state *state, struct buffer *out);

/* Changes pointers to indexes, or back. */
void weft_crossing_pack(struct weft_state *state, struct crossing *crossing);
bool weft_crossing_unpack(struct weft_state *state, struct crossing *crossing);

/* These are false if the bytes do not fit the state, or memory runs out, which the state notes.
 * Hindsight comes first, and leaves the state where it was. */
bool weft_hindsight_load(struct weft_state *state, const struct buffer *bytes);
bool weft_snapshot_restore(struct weft_state *state, const struct buffer *bytes);

/* Puts the state at the end of the trace. */
bool weft_hindsight_restore(struct weft_state *state, const struct buffer *bytes);

#endif
