#include "history/intervals.h"

#include "base/error.h"
#include "history/history.h"
#include "kernel/machine.h"

struct intervals {
    struct interval_sink sink;
    struct weft_state *state;
    bool is_draft;
    VECTOR(int64_t) told_until_ns; /* by thread index */
};

static void tell_observer(void *context, const struct weft_fact *fact)
{
    const struct state_observer *observer = context;
    const struct weft_activity *activity = &fact->activity;
    if (fact->kind == WEFT_FACT_MODE) {
        observer->slice(observer->context, activity, fact->begin_ns, fact->end_ns);
    } else if (fact->kind == WEFT_FACT_RUN) {
        observer->run(observer->context, activity->cpu, fact->peer ? fact->peer : activity->thread,
                      fact->begin_ns, fact->end_ns, !fact->peer);
    } else if (fact->kind == WEFT_FACT_WAIT) {
        observer->wait(observer->context,
                       &(struct wait){activity->thread, fact->status, fact->begin_ns, fact->end_ns,
                                      activity->cpu, fact->next_cpu, activity->submode,
                                      fact->flags & WEFT_FACT_IS_WHOLE,
                                      fact->flags & WEFT_FACT_IS_UNINTERRUPTIBLE, fact->cause});
    } else if (fact->kind == FACT_CALL_ENTRY) {
        observer->syscall_entry(observer->context, activity);
    } else if (fact->kind == WEFT_FACT_THREAD) {
        observer->fork(observer->context, activity->thread);
    } else if (fact->end_ns != WEFT_TIME_UNKNOWN) {
        (fact->kind == WEFT_FACT_SYSCALL ? observer->syscall_exit
                                         : observer->interrupt_exit)(observer->context, fact);
    }
}

enum weft_status weft_state_observe(struct weft_state *state, const struct state_observer *observer,
                                    struct weft_error **error)
{
    const unsigned kinds =
        (observer->slice ? WEFT_FACT_MODE : 0) | (observer->run ? WEFT_FACT_RUN : 0) |
        (observer->wait ? WEFT_FACT_WAIT : 0) | (observer->syscall_entry ? FACT_CALL_ENTRY : 0) |
        (observer->syscall_exit ? WEFT_FACT_SYSCALL : 0) |
        (observer->interrupt_exit ? WEFT_FACT_INTERRUPT : 0) |
        (observer->fork ? WEFT_FACT_THREAD : 0);
    void *copy = weft_arena_copy(&state->arena, observer, sizeof *observer);
    return copy ? weft_state_subscribe(state, kinds, tell_observer, copy, error)
                : weft_fail_memory(error);
}

const struct weft_submode *weft_intervals_settle(const struct intervals *intervals,
                                                 const struct weft_thread *thread,
                                                 const struct weft_submode *submode)
{
    (void)thread;
    if (LIKELY(!submode->is_provisional) || intervals->is_draft) {
        return submode;
    }
    return submode->proved ? submode->proved : intervals->state->plain[WEFT_MODE_UNKNOWN];
}

static void tell_slice(void *context, const struct weft_activity *activity, int64_t begin_ns,
                       int64_t end_ns)
{
    const struct intervals *intervals = context;
    struct weft_activity final = *activity;
    final.submode = weft_intervals_settle(intervals, activity->thread, activity->submode);
    intervals->sink.slice(intervals->sink.context, &final, begin_ns, end_ns);
}

/* NULL when memory runs out. */
static int64_t *told_until(struct intervals *intervals, const struct weft_thread *thread)
{
    while (intervals->told_until_ns.count <= thread->index) {
        if (!VECTOR_PUSH(&intervals->told_until_ns, WEFT_TIME_UNKNOWN)) {
            intervals->state->out_of_memory = true;
            return NULL;
        }
    }
    int64_t *until_ns = &intervals->told_until_ns.items[thread->index];
    if (*until_ns == WEFT_TIME_UNKNOWN) {
        *until_ns = MAXIMUM(thread->birth_ns, intervals->state->recording.span.begin_ns);
    }
    return until_ns;
}

/* What the state has not spoken of since the thread's last interval is unknown. */
static void tell_thread(struct intervals *intervals, struct wait interval)
{
    int64_t *until_ns = intervals->sink.thread ? told_until(intervals, interval.thread) : NULL;
    if (!until_ns) {
        return;
    }
    if (interval.begin_ns > *until_ns) {
        const struct wait gap = {
            .thread = interval.thread,
            .begin_ns = *until_ns,
            .end_ns = interval.begin_ns,
            .left_cpu = -1,
            .next_cpu = -1,
            .submode = intervals->state->plain[WEFT_MODE_UNKNOWN],
            .waker = interval.status == WEFT_THREAD_WOKEN ? interval.waker : NULL,
        };
        intervals->sink.thread(intervals->sink.context, &gap);
    }
    interval.begin_ns = *until_ns = MAXIMUM(*until_ns, interval.begin_ns);
    if (interval.end_ns > interval.begin_ns) {
        *until_ns = interval.end_ns;
        interval.submode = weft_intervals_settle(intervals, interval.thread, interval.submode);
        intervals->sink.thread(intervals->sink.context, &interval);
    }
}

static void tell_wait(void *context, const struct wait *wait)
{
    tell_thread(context, *wait);
}

static void tell_run(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                     int64_t end_ns, bool is_trusted)
{
    struct intervals *intervals = context;
    if (end_ns > begin_ns && intervals->sink.run) {
        intervals->sink.run(intervals->sink.context, cpu, is_trusted ? thread : NULL, begin_ns,
                            end_ns);
    }
    if (is_trusted && thread && !thread->is_idle) {
        tell_thread(intervals, (struct wait){thread, WEFT_THREAD_RUNNING, begin_ns, end_ns, cpu, -1,
                                             thread->submode, .is_whole = true});
    }
}

void weft_intervals_finish(struct intervals *intervals)
{
    const int64_t end_ns = intervals->state->now_ns;
    for (size_t i = 0; i < intervals->state->threads.count; i++) {
        const struct weft_thread *thread = intervals->state->threads.items[i];
        const int64_t last_ns = thread->status == WEFT_THREAD_DEAD ? thread->since_ns : end_ns;
        if (thread->first_scheduled_ns != WEFT_TIME_UNKNOWN && !thread->stands_for_idle) {
            tell_thread(intervals, (struct wait){.thread = thread,
                                                 .begin_ns = last_ns,
                                                 .end_ns = last_ns,
                                                 .submode = thread->submode});
        }
    }
}

static enum weft_status create(struct weft_state *state, const struct interval_sink *sink,
                               bool is_draft, struct pool *pool, struct intervals **intervals,
                               struct weft_error **error)
{
    *intervals = NULL;
    struct intervals *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->sink = *sink;
    made->state = state;
    const struct state_observer observer = {made, sink->slice ? tell_slice : NULL, tell_run,
                                            .wait = tell_wait};
    made->is_draft = is_draft;
    struct history history = {0};
    int64_t from_ns = 0;
    weft_state_follow(state, TOPIC_CONTEXTS);
    enum weft_status status = is_draft ? WEFT_OK : weft_host_history_open(&history, state, error);
    if (status == WEFT_OK && !is_draft) {
        status = weft_host_history_gain_hindsight(&history, pool, error);
    }
    if (status == WEFT_OK && !is_draft) {
        status = weft_host_history_seek(&history, INT64_MIN, &from_ns, error);
    }
    weft_host_history_close(&history);
    if (status == WEFT_OK) {
        status = weft_state_observe(state, &observer, error);
    }
    if (status != WEFT_OK) {
        weft_intervals_destroy(made);
        return status;
    }
    *intervals = made;
    return WEFT_OK;
}

enum weft_status weft_intervals_create(struct weft_state *state, const struct interval_sink *sink,
                                       struct pool *pool, struct intervals **intervals,
                                       struct weft_error **error)
{
    return create(state, sink, false, pool, intervals, error);
}

enum weft_status weft_intervals_create_draft(struct weft_state *state,
                                             const struct interval_sink *sink,
                                             struct intervals **intervals,
                                             struct weft_error **error)
{
    return create(state, sink, true, NULL, intervals, error);
}

const struct weft_thread *weft_intervals_final_thread(const struct intervals *intervals,
                                                      const struct weft_thread *thread)
{
    return weft_state_final_thread(intervals->state, thread);
}

void weft_intervals_destroy(struct intervals *intervals)
{
    if (!intervals) {
        return;
    }
    VECTOR_RELEASE(&intervals->told_until_ns);
    free(intervals);
}
