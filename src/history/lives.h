/* Tiles the life of each thread that the scheduler names, idle ones aside.
 *
 * Its runs and waits are passed on in order, trimmed so that none overlaps or is empty. The time
 * between them becomes a wait whose status is unknown. After a replay of a window, only what lies
 * in that window is right.
 */
#ifndef WEFT_HISTORY_LIVES_H
#define WEFT_HISTORY_LIVES_H

#include "base/vector.h"
#include "kernel/state.h"

/* Set the first group and zero the rest. Running out of memory is noted in the state. */
struct lives {
    struct weft_state *state;
    fact_taker *take;
    void *context;

    VECTOR(int64_t) told_until_ns; /* by thread index */
};

/* A fact_taker for WEFT_FACT_RUN and WEFT_FACT_WAIT, whose context is the lives. */
void weft_lives_take(void *context, const struct weft_fact *fact);

/* Once the state is at the end of the trace: tells the unknown time at the end of each life. */
void weft_lives_finish(struct lives *lives);
void weft_lives_release(struct lives *lives);

/* Two CPUs may claim a thread at once. Its run, or a stretch of one, counts for it only from when
 * it left the other: a replay that stops before then knows that too. */
static inline int64_t weft_own_begin_ns(const struct weft_fact *run)
{
    return MAXIMUM(run->begin_ns, run->value);
}

/* The part of a thread's life that the trace covers, as far as the state knows. */
struct weft_window weft_thread_life(const struct weft_state *state,
                                    const struct weft_thread *thread);

#endif
