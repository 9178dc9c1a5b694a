#include "kernel/intervals.h"

#include "base/error.h"
#include "kernel/machine.h"

struct cpu_span {
    int32_t cpu;
    int64_t begin_ns;
    int64_t end_ns;
};

/* Finds a thread, or one of its unknown modes, in the other pass. Indexes would not do: asking the
 * state about an event's context may make a thread sooner. */
struct identity {
    int64_t first_tid;
    int64_t birth_ns;
    int64_t unknown_serial; /* 0 for the thread itself */
};

struct intervals {
    struct interval_sink sink;
    struct weft_state *state;
    struct weft_state *hindsight;      /* the earlier pass; NULL for a draft */
    VECTOR(struct cpu_span) void_runs; /* by CPU and time */
    struct intern_set identities;
    VECTOR(int64_t) told_until_ns; /* by thread index */
};

static struct identity identity_of(const struct weft_thread *thread, uint32_t unknown_serial)
{
    return (struct identity){thread->first_tid, thread->birth_ns, unknown_serial};
}

static void remember(struct intervals *intervals, struct identity identity, const void *what)
{
    struct interned *entry = weft_intern(&intervals->identities, &identity, sizeof identity);
    if (entry) {
        entry->value = (void *)what;
    }
    intervals->hindsight->out_of_memory |= !entry;
}

static const void *recall(const struct intervals *intervals, struct identity identity)
{
    const struct interned *entry =
        weft_intern_find(&intervals->identities, &identity, sizeof identity);
    return entry ? entry->value : NULL;
}

static void note_submode(struct intervals *intervals, const struct weft_thread *thread,
                         const struct weft_submode *submode)
{
    if (submode->unknown_serial > 0) {
        remember(intervals, identity_of(thread, submode->unknown_serial), submode);
    }
}

static void note_slice(void *context, const struct weft_activity *activity, int64_t begin_ns,
                       int64_t end_ns)
{
    (void)begin_ns, (void)end_ns;
    note_submode(context, activity->thread, activity->submode);
}

static void note_wait(void *context, const struct wait *wait)
{
    note_submode(context, wait->thread, wait->submode);
}

static void note_run(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                     int64_t end_ns, bool is_trusted)
{
    struct intervals *intervals = context;
    if (!is_trusted && thread && end_ns > begin_ns) {
        intervals->hindsight->out_of_memory |=
            !VECTOR_PUSH(&intervals->void_runs, (struct cpu_span){cpu, begin_ns, end_ns});
    }
}

/* Spans that overlap are equal. */
static int compare_spans(const void *left, const void *right)
{
    const struct cpu_span *a = left;
    const struct cpu_span *b = right;
    return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu)
                            : (a->begin_ns >= b->end_ns) - (a->end_ns <= b->begin_ns);
}

static enum weft_status gain_hindsight(struct intervals *intervals, struct weft_error **error)
{
    const struct weft_state *state = intervals->state;
    const struct state_observer observer = {intervals, note_slice, note_run, .wait = note_wait};
    TRY(weft_state_create(state->traces, state->host, state->topics, &intervals->hindsight, error));
    weft_state_lend_pool(intervals->hindsight, state->pool);
    TRY(weft_state_observe(intervals->hindsight, &observer, error));
    TRY(weft_state_replay(intervals->hindsight, error));
    VECTOR_SORT(&intervals->void_runs, compare_spans);
    for (size_t i = 0; i < intervals->hindsight->threads.count; i++) {
        const struct weft_thread *thread = intervals->hindsight->threads.items[i];
        remember(intervals, identity_of(thread, 0), thread);
    }
    return weft_state_check(intervals->hindsight, error);
}

const struct weft_submode *weft_intervals_settle(const struct intervals *intervals,
                                                 const struct weft_thread *thread,
                                                 const struct weft_submode *submode)
{
    if (LIKELY(submode->unknown_serial == 0) || !intervals->hindsight) {
        return submode;
    }
    const struct weft_submode *earlier =
        recall(intervals, identity_of(thread, submode->unknown_serial));
    const struct weft_submode *proved = earlier ? earlier->proved : NULL;
    if (!proved) {
        return intervals->state->plain[WEFT_MODE_UNKNOWN];
    }
    return weft_state_submode_of(intervals->state, proved->mode, proved->number, proved->name,
                                 proved->name ? strlen(proved->name) : 0);
}

static void tell_slice(void *context, const struct weft_activity *activity, int64_t begin_ns,
                       int64_t end_ns)
{
    const struct intervals *intervals = context;
    const struct cpu_span span = {activity->cpu, begin_ns, end_ns};
    struct weft_activity final = {activity->cpu, NULL, intervals->state->plain[WEFT_MODE_UNKNOWN]};
    if (intervals->void_runs.count == 0 ||
        !bsearch(&span, intervals->void_runs.items, intervals->void_runs.count, sizeof span,
                 compare_spans)) {
        final.thread = activity->thread;
        final.submode = weft_intervals_settle(intervals, activity->thread, activity->submode);
    }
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

static void tell_last_gaps(void *context, int64_t end_ns)
{
    struct intervals *intervals = context;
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
                               bool is_draft, struct intervals **intervals,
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
                                            tell_wait, .end = tell_last_gaps};
    enum weft_status status = is_draft ? WEFT_OK : gain_hindsight(made, error);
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
                                       struct intervals **intervals, struct weft_error **error)
{
    return create(state, sink, false, intervals, error);
}

enum weft_status weft_intervals_create_draft(struct weft_state *state,
                                             const struct interval_sink *sink,
                                             struct intervals **intervals,
                                             struct weft_error **error)
{
    return create(state, sink, true, intervals, error);
}

const struct weft_thread *weft_intervals_final_thread(const struct intervals *intervals,
                                                      const struct weft_thread *thread)
{
    const struct weft_thread *final =
        thread->is_idle ? NULL : recall(intervals, identity_of(thread, 0));
    return final ? final : thread;
}

void weft_intervals_destroy(struct intervals *intervals)
{
    if (!intervals) {
        return;
    }
    weft_state_destroy(intervals->hindsight);
    VECTOR_RELEASE(&intervals->void_runs);
    VECTOR_RELEASE(&intervals->told_until_ns);
    weft_intern_release(&intervals->identities);
    free(intervals);
}
