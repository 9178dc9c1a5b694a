#include "history/lives.h"

#include "kernel/machine.h"

struct weft_window weft_thread_life(const struct weft_state *state,
                                    const struct weft_thread *thread)
{
    const struct weft_window span = state->recording.span;
    return (struct weft_window){
        MAXIMUM(thread->birth_ns, span.begin_ns),
        thread->status == WEFT_THREAD_DEAD ? thread->since_ns : span.end_ns,
    };
}

/* Returns until when the thread is now told, or NULL when memory runs out. */
static int64_t *tell_gap(struct lives *lives, const struct weft_thread *thread, int64_t end_ns,
                         const struct weft_cause *waker)
{
    if (!VECTOR_REACH(&lives->told_until_ns, thread->index, WEFT_TIME_UNKNOWN)) {
        lives->state->out_of_memory = true;
        return NULL;
    }
    int64_t *until_ns = &lives->told_until_ns.items[thread->index];
    if (*until_ns == WEFT_TIME_UNKNOWN) {
        *until_ns = weft_thread_life(lives->state, thread).begin_ns;
    }
    if (end_ns > *until_ns) {
        const struct weft_activity unknown = {-1, thread, lives->state->plain[WEFT_MODE_UNKNOWN]};
        struct weft_fact gap = weft_fact_of(WEFT_FACT_WAIT, unknown, *until_ns, end_ns);
        gap.cause = waker;
        *until_ns = end_ns;
        lives->take(lives->context, &gap);
    }
    return until_ns;
}

void weft_lives_take(void *context, const struct weft_fact *fact)
{
    struct lives *lives = context;
    const struct weft_thread *thread = fact->activity.thread;
    const int64_t begin_ns = fact->kind == WEFT_FACT_RUN ? weft_own_begin_ns(fact) : fact->begin_ns;
    int64_t *until_ns = thread && !thread->is_idle
                            ? tell_gap(lives, thread, begin_ns,
                                       fact->status == WEFT_THREAD_WOKEN ? fact->cause : NULL)
                            : NULL;
    if (until_ns && fact->end_ns > *until_ns) {
        struct weft_fact trimmed = *fact;
        trimmed.begin_ns = *until_ns;
        *until_ns = fact->end_ns;
        lives->take(lives->context, &trimmed);
    }
}

void weft_lives_finish(struct lives *lives)
{
    for (size_t i = 0; i < lives->state->threads.count; i++) {
        const struct weft_thread *thread = lives->state->threads.items[i];
        if (thread->first_scheduled_ns != WEFT_TIME_UNKNOWN && !thread->stands_for_idle) {
            (void)tell_gap(lives, thread, weft_thread_life(lives->state, thread).end_ns, NULL);
        }
    }
}

void weft_lives_release(struct lives *lives)
{
    VECTOR_RELEASE(&lives->told_until_ns);
}
