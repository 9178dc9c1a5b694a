/* Finds the waits that are worth explaining.
 *
 * The longest wait in a trace is nearly always a daemon's with nothing to do. So waits for an
 * answer are kept apart: those for a disk, and those that follow a request, which is a wake or a
 * packet.
 */
#include <string.h>

#include <weft/filter.h>
#include <weft/path.h>

#include "analysis/path/waiters.h"
#include "base/error.h"

struct waits {
    struct weft_run *run;
    struct wait_ranking ranking;
    int64_t tid;         /* asked about; or -1 */
    const char *syscall; /* likewise; or NULL */
    const char *name;    /* of the threads; likewise */
    int64_t least_ns;
    bool takes_all;
    bool takes_only_replies;
    struct slow_calls calls; /* without a tally if they are not wanted */
    struct cues cues;
    struct waiters waiters;
    bool out_of_memory;
};

static fact_taker watch_fact;

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct waits *waits = context;
    const char *tid = weft_run_argument(run, "tid");
    char *rest = NULL;
    waits->run = run;
    waits->syscall = weft_run_argument(run, "syscall");
    waits->takes_all = weft_run_argument(run, "all") != NULL;
    waits->takes_only_replies = weft_run_argument(run, "replies") != NULL;
    waits->tid = tid ? strtoll(tid, &rest, 10) : -1;
    if (tid && (rest == tid || *rest || waits->tid < 0)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "'%s' is not a tid", tid);
    }
    waits->name = weft_run_argument(run, "thread");
    const char *least = weft_run_argument(run, "least");
    TRY(least ? weft_duration_parse(least, &waits->least_ns, error) : WEFT_OK);
    weft_run_watch_facts(run, FACTS_OF_CUES | WEFT_FACTS_WITH_WAKERS | WEFT_FACTS_ADD_UP,
                         watch_fact);
    weft_waiters_open(&waits->waiters, run);
    TRY(weft_ranking_open(&waits->ranking, run, error));
    return weft_run_argument(run, "calls") ? weft_slow_calls_open(&waits->calls, run, error)
                                           : WEFT_OK;
}

static bool is_wanted(const struct waits *waits, const struct weft_thread *thread,
                      const struct waiter *waiter)
{
    const struct weft_submode *call = weft_waiter_call(waiter);
    const enum awaited least = waits->takes_only_replies        ? AWAITS_REPLY
                               : waits->ranking.worst_count > 0 ? AWAITS_ANSWER
                                                                : AWAITS_WORK;
    return (waits->takes_all || waiter->awaited >= least) &&
           (waits->tid < 0 || thread->tid == waits->tid) &&
           (!waits->syscall || strcmp(waits->syscall, call ? call->name : "") == 0);
}

static bool add_to_series(struct waits *waits, struct waiter *waiter, struct weft_window span)
{
    const struct weft_submode *call = weft_waiter_call(waiter);
    const bool is_for_work = !waits->takes_all && waiter->awaited == AWAITS_WORK;
    const bool is_for_reply = !waits->takes_all && waiter->awaited == AWAITS_REPLY && call &&
                              weft_call_is_poll(call->name);
    struct series *series = waiter->series;
    while (series && (series->call != call || series->is_for_work != is_for_work ||
                      series->is_for_reply != is_for_reply)) {
        series = series->next;
    }
    if (!series) {
        series = weft_run_allocate(waits->run, sizeof *series);
        if (!series) {
            return false;
        }
        *series = (struct series){call, is_for_work,   is_for_reply, false, weft_histogram_create(),
                                  span, waiter->series};
        waiter->series = series;
    }
    series->is_of_server |= waiter->has_served;
    const uint64_t length_ns = (uint64_t)span.end_ns - (uint64_t)span.begin_ns;
    if (length_ns > (uint64_t)series->longest.end_ns - (uint64_t)series->longest.begin_ns) {
        series->longest = span;
    }
    return series->durations && weft_histogram_add(series->durations, length_ns);
}

/* The wait before a run is over, as far as it can be known. */
static void rank_wait(struct waits *waits, const struct weft_fact *run)
{
    const struct weft_thread *thread = run->activity.thread ? run->activity.thread : run->peer;
    const int64_t begin_ns = run->begin_ns;
    struct waiter *waiter = weft_waiter_at(&waits->waiters, thread->index);
    const struct weft_activity activity = {run->activity.cpu, thread,
                                           waiter->submode ? waiter->submode : thread->submode};
    if (is_wanted(waits, thread, waiter) && waiter->left_ns != WEFT_TIME_UNKNOWN &&
        waiter->left_ns < begin_ns &&
        (uint64_t)begin_ns - (uint64_t)waiter->left_ns >= (uint64_t)waits->least_ns &&
        weft_run_covers(waits->run, begin_ns) &&
        weft_run_filter_keeps_time(waits->run, &activity,
                                   weft_state_cgroup_at(waits->run->state, thread, begin_ns))) {
        const struct weft_window span = {waiter->left_ns, begin_ns};
        waits->out_of_memory |= waits->ranking.worst_count > 0
                                    ? !weft_ranking_add_wait(&waits->ranking, thread, span)
                                    : !add_to_series(waits, waiter, span);
    }
}

static NEVER_INLINE void take_cue_of(struct waits *waits, const struct weft_fact *fact)
{
    struct cue cue;
    if (weft_cue_of_fact(&waits->cues, fact, &cue)) {
        if (fact->kind == WEFT_FACT_RUN) {
            rank_wait(waits, fact);
        }
        weft_waiters_take(&waits->waiters, &cue);
    }
}

static void watch_fact(void *context, const struct weft_fact *fact)
{
    struct waits *waits = context;
    if (fact->kind != WEFT_FACT_SYSCALL) {
        take_cue_of(waits, fact);
        return;
    }
    const struct weft_thread *thread = fact->activity.thread;
    if (!thread || fact->begin_ns == WEFT_TIME_UNKNOWN || fact->end_ns == WEFT_TIME_UNKNOWN) {
        return;
    }
    if (UNLIKELY(weft_call_timed_out(waits->waiters.recording, fact))) {
        take_cue_of(waits, fact);
    }
    if (waits->calls.tally && UNLIKELY(weft_slow_calls_may_take(&waits->calls, fact))) {
        waits->out_of_memory |= !weft_slow_calls_offer(
            &waits->calls, fact, &weft_waiter_at(&waits->waiters, thread->index)->progress);
    }
}

static enum weft_status watch_event(void *context, const struct weft_event *event,
                                    struct weft_error **error)
{
    (void)error;
    struct waits *waits = context;
    struct cue cue;
    if (weft_cue_of_event(&waits->cues, event, &cue)) {
        weft_waiters_take(&waits->waiters, &cue);
    }
    return WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)error;
    struct waits *waits = context;
    waits->cues.state = run->state;
    weft_waiters_start(&waits->waiters, run->state);
    return WEFT_OK;
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    bool has_cues = false;
    TRY(weft_cues_bind(&((struct waits *)context)->cues, event_class, &has_cues, error));
    return has_cues ? weft_run_watch_class(run, event_class, watch_event, context, error) : WEFT_OK;
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct waits *waits = context;
    if (waits->out_of_memory || waits->waiters.out_of_memory) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < waits->waiters.all.count; i++) {
        const struct weft_thread *thread = weft_state_thread_at(run->state, i);
        if (waits->name && (!thread->name || strcmp(thread->name, waits->name) != 0)) {
            continue;
        }
        for (const struct series *each = waits->waiters.all.items[i].series; each;
             each = each->next) {
            TRY(weft_ranking_add_series(&waits->ranking, thread, each, error));
        }
    }
    return waits->calls.tally ? weft_slow_calls_store(&waits->calls, error) : WEFT_OK;
}

static enum weft_status present(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    (void)run;
    const struct waits *waits = context;
    return waits->calls.tally
               ? weft_slow_calls_tabulate(&waits->calls, table, error)
               : weft_ranking_tabulate(&waits->ranking, waits->takes_all, table, error);
}

static void release(void *context)
{
    struct waits *waits = context;
    weft_cues_release(&waits->cues);
    weft_waiters_release(&waits->waiters);
    weft_slow_calls_release(&waits->calls);
}

const struct weft_analysis *weft_path_wait_finder(void)
{
    static const struct weft_analysis_option options[] = {
        {"all", NULL, "take every wait, sleeps included, and rank them by length"},
        {"replies", NULL, "take only a client's waits for a packet"},
        {"tid", "TID", "take only the waits of this thread"},
        {"syscall", "NAME", "take only the waits in this system call"},
        {"thread", "NAME", "take only the series of threads with this name"},
        {"least", "DURATION", "take only waits that last so long"},
        {"calls", NULL, "also collect the slowest system calls, and present those"},
        {"worst", "N", "list the N longest waits"},
        {0},
    };
    static const struct weft_analysis analysis = {
        .size = sizeof analysis,
        .name = "waits",
        .summary = "the waits that are worth explaining",
        .options = options,
        .context_bytes = sizeof(struct waits),
        .prepare = prepare,
        .start = start,
        .bind = bind,
        .finish = finish,
        .present = present,
        .release = release,
    };
    return &analysis;
}
