/* What the library's own analyses may ask of a run, beyond weft/analysis.h. */
#ifndef WEFT_ENGINE_ANALYSIS_RUN_H
#define WEFT_ENGINE_ANALYSIS_RUN_H

#include <weft/analysis.h>

#include "base/arena.h"
#include "kernel/state.h"

struct annex_keeper;
struct cgroup;
struct pass;
struct pool;
struct sighting_log;

struct weft_run {
    const struct weft_question *question;
    struct weft_analysis analysis;
    void *context;
    struct weft_result *result;
    struct weft_tally *first_tally;
    struct weft_tally *oddities;
    struct arena arena;
    int64_t period_ns; /* of a time series; else 0 */
    size_t row_limit;  /* see weft_result_limit_rows; else 0 */

    /* `prepare` may set these. */
    bool uses_state;
    unsigned topics;
    bool needs_hindsight;       /* in `finish`, the state is as at the end of the trace */
    bool needs_cgroups;         /* weft_state_cgroup_at is right from the first event on */
    bool starts_with_hindsight; /* so are weft_state_final_thread, and every submode */
    unsigned kinds;             /* of fact, with their options */
    weft_facts_hook *facts_hook;
    fact_taker *fact_watcher;
    /* Or NULL. With it, watching starts at a border, and ends once the window's runs have. */
    const struct annex_keeper *keeper;

    bool has_taken_state; /* in `start`: the analysis destroys it, once collecting is over */
    bool has_hooks;       /* of events */
    bool has_watchers;    /* of events or facts */

    /* While collecting. The first `prepare`, which only checks the arguments, has just `traces`. */
    struct pass *pass;
    struct pool *pool; /* which also reads ahead; lasts past the release */
    const struct weft_traces *traces;
    const struct weft_host *host;
    const struct weft_filter *filter;
    struct weft_state *state;
    struct weft_window window;
    struct weft_window whole; /* closed if there is a period */
};

/* Copies its analysis, and refuses an argument that this does not know. */
enum weft_status weft_question_check(const struct weft_question *question,
                                     struct weft_analysis *analysis, struct weft_error **error);

/* Calls `prepare`. Release the run even on failure. */
enum weft_status weft_run_prepare(struct weft_run *run, const struct weft_question *question,
                                  struct weft_result *result, struct weft_error **error);
void weft_run_release(struct weft_run *run);

/* A whole number from 1 to `greatest`. Leaves `*number` alone if the option was not given. */
enum weft_status weft_run_count_argument(const struct weft_run *run, const char *name,
                                         size_t greatest, size_t *number,
                                         struct weft_error **error);

/* Adds to a count, which presenting turns into the warning "HOST: WHAT: COUNT" unless it is 0. */
enum weft_status weft_run_count_oddity(struct weft_run *run, const char *what, uint64_t count,
                                       struct weft_error **error);

static inline bool weft_run_covers(const struct weft_run *run, int64_t time_ns)
{
    return time_ns >= run->window.begin_ns && time_ns < run->window.end_ns;
}

/* Whether a call, interrupt or wait counts: it ends in the window, and the filter keeps it. */
static inline bool weft_run_selects(const struct weft_run *run, const struct weft_fact *fact)
{
    return fact->end_ns != WEFT_TIME_UNKNOWN && weft_run_covers(run, fact->end_ns) &&
           !(fact->flags & WEFT_FACT_IS_UNSELECTED);
}

/* The part of `span` in the window. If there is none, it does not end after it begins. */
static inline struct weft_window weft_run_clip(const struct weft_run *run, struct weft_window span)
{
    return (struct weft_window){MAXIMUM(span.begin_ns, run->window.begin_ns),
                                MINIMUM(span.end_ns, run->window.end_ns)};
}

/* Sets `period_ns` from the argument `every`, if it was given. */
enum weft_status weft_run_read_period(struct weft_run *run, struct weft_error **error);

/* The period of the time series that holds a time; all time if there is no series. */
struct weft_window weft_run_period(const struct weft_run *run, int64_t time_ns);

/* As weft_run_hook_class, before the state, but for every event, selected or not. Reading then
 * starts at the beginning of the trace, so that a pair may begin before the window. */
enum weft_status weft_run_watch_class(struct weft_run *run, const struct weft_class *event_class,
                                      weft_hook *hook, void *data, struct weft_error **error);

/* In `prepare`, in place of weft_run_use_facts: has `watcher` called with every fact from the
 * beginning of the trace, in step with the events, so that it may use the state. */
void weft_run_watch_facts(struct weft_run *run, unsigned kinds, fact_taker *watcher);

/* In `start`: has every selected event written to `log`, which costs less than a hook. False if
 * another run of the pass has asked first. */
bool weft_run_log_sightings(struct weft_run *run, struct sighting_log *log);

/* For watchers: the event at hand, or NULL once the state is being finished. */
const struct weft_event *weft_run_event(const struct weft_run *run);

/* Whether the filter keeps the event at hand, with `activity` as its state; NULL is its own. */
bool weft_run_filter_keeps(const struct weft_run *run, const struct weft_activity *activity);

/* Whether the filter leaves time spent in `activity` and `cgroup`, which may be NULL. */
bool weft_run_filter_keeps_time(const struct weft_run *run, const struct weft_activity *activity,
                                const struct cgroup *cgroup);

/* For a question of one's own: copies the arguments that `options` lists, and gives their count. */
size_t weft_question_forward(const struct weft_question *question,
                             const struct weft_analysis_option *options,
                             struct weft_argument *arguments);

#endif
