#include "engine/analysis/pass.h"

#include "base/error.h"
#include "engine/analysis/pages.h"
#include "engine/analysis/sightings.h"
#include "filter/filter.h"
#include "filter/glob.h"
#include "history/annex.h"
#include "kernel/machine.h"
#include "trace/steps.h"

struct hook {
    weft_hook *call;
    void *data;
    struct hook *next;
};

struct class_hooks {
    struct hook *watchers;
    struct hook *by_moment[WEFT_AFTER_STATE + 1];
    enum filter_verdict verdict;
};

struct pass {
    const struct weft_event *event;
    struct weft_state *state;
    struct class_hooks *hooks; /* from `classes.first` on */
    struct class_range classes;
    const struct pass_request *request;
    struct sighting_log *log;
    bool filter_needs_state;
    bool has_hooks;
    bool has_watchers;
    bool only_logs;
    struct history history;
    struct pages **pages; /* by run; NULL where it has none of its own */
    bool *wanted_classes;
    struct weft_run *runs;
    struct pool *pool;
    struct arena arena;
};

static enum weft_status add_hook(struct pass *pass, struct hook **list, weft_hook *call, void *data,
                                 struct weft_error **error)
{
    while (*list) {
        list = &(*list)->next;
    }
    *list = ARENA_NEW(&pass->arena, struct hook);
    if (!*list) {
        return weft_fail_memory(error);
    }
    **list = (struct hook){call, data, NULL};
    pass->has_hooks = true;
    return WEFT_OK;
}

static enum weft_status check_hooking(const struct weft_run *run, struct weft_error **error)
{
    return run->pass && run->pass->hooks && !run->pass->event
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_USAGE, "%s adds a hook outside `start` and `bind`",
                           run->analysis.name);
}

enum weft_status weft_run_hook_class(struct weft_run *run, const struct weft_class *event_class,
                                     enum weft_moment moment, weft_hook *hook, void *data,
                                     struct weft_error **error)
{
    TRY(check_hooking(run, error));
    struct pass *pass = run->pass;
    const enum filter_verdict verdict = weft_filter_verdict(run->filter, event_class->index);
    if (event_class->trace->host != run->host || verdict == FILTER_NEVER) {
        return WEFT_OK;
    }
    struct class_hooks *hooks = &pass->hooks[event_class->index - pass->classes.first];
    hooks->verdict = verdict;
    run->has_hooks = true;
    pass->wanted_classes[event_class->index] = true;
    return add_hook(pass, &hooks->by_moment[moment != WEFT_BEFORE_STATE], hook, data, error);
}

enum weft_status weft_run_hook_name(struct weft_run *run, const char *pattern,
                                    enum weft_moment moment, weft_hook *hook, void *data,
                                    struct weft_error **error)
{
    TRY(check_hooking(run, error));
    const struct class_range classes = run->pass->classes;
    for (size_t i = 0; i < classes.count; i++) {
        const struct weft_class *event_class = &run->traces->classes[classes.first + i];
        if (weft_glob_matches_class(pattern, event_class)) {
            TRY(weft_run_hook_class(run, event_class, moment, hook, data, error));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_run_watch_class(struct weft_run *run, const struct weft_class *event_class,
                                      weft_hook *hook, void *data, struct weft_error **error)
{
    struct pass *pass = run->pass;
    run->has_watchers = run->has_hooks = true;
    pass->wanted_classes[event_class->index] = true;
    return add_hook(pass, &pass->hooks[event_class->index - pass->classes.first].watchers, hook,
                    data, error);
}

bool weft_run_log_sightings(struct weft_run *run, struct sighting_log *log)
{
    struct pass *pass = run->pass;
    if (pass->log) {
        return false;
    }
    pass->log = log;
    log->latest_ns = INT64_MIN;
    for (size_t i = 0; i < pass->classes.count; i++) {
        const size_t index = pass->classes.first + i;
        pass->hooks[i].verdict = weft_filter_verdict(run->filter, index);
        pass->wanted_classes[index] |= pass->hooks[i].verdict != FILTER_NEVER;
    }
    return true;
}

const struct weft_event *weft_run_event(const struct weft_run *run)
{
    return run->pass->event;
}

static bool filter_keeps(const struct pass *pass, const struct weft_activity *activity)
{
    const struct weft_filter *filter = pass->request->filter;
    if (!pass->filter_needs_state) {
        return weft_filter_test(filter, pass->event, NULL);
    }
    const struct weft_activity chosen =
        activity ? *activity : weft_state_activity(pass->state, pass->event);
    const struct filter_state state =
        weft_filter_state_at(pass->state, &chosen, pass->event->time_ns);
    return weft_filter_test(filter, pass->event, &state);
}

bool weft_run_filter_keeps(const struct weft_run *run, const struct weft_activity *activity)
{
    return !run->filter || (run->pass->event && filter_keeps(run->pass, activity));
}

bool weft_run_filter_keeps_time(const struct weft_run *run, const struct weft_activity *activity,
                                const struct cgroup *cgroup)
{
    if (!run->filter) {
        return true;
    }
    const struct filter_state state = weft_filter_state_of(activity, cgroup);
    return weft_filter_test_interval(run->filter, run->host, activity->cpu, &state);
}

static ALWAYS_INLINE enum weft_status
call_hooks(const struct hook *hook, const struct weft_event *event, struct weft_error **error)
{
    for (; hook; hook = hook->next) {
        TRY(hook->call(hook->data, event, error));
    }
    return WEFT_OK;
}

static enum weft_status deliver_event(struct pass *pass, const struct class_hooks *hooks,
                                      struct weft_error **error)
{
    const struct weft_event *event = pass->event;
    const struct weft_window window = pass->request->window;
    TRY(call_hooks(hooks->watchers, event, error));
    const bool is_selected = hooks->verdict != FILTER_NEVER && event->time_ns >= window.begin_ns &&
                             event->time_ns < window.end_ns &&
                             (hooks->verdict == FILTER_ALWAYS || filter_keeps(pass, NULL));
    if (is_selected) {
        TRY(call_hooks(hooks->by_moment[WEFT_BEFORE_STATE], event, error));
        if (pass->log) {
            weft_log_event(pass->log, pass->state, event);
        }
    }
    if (pass->state) {
        weft_state_apply_inline(pass->state, event);
    }
    return is_selected ? call_hooks(hooks->by_moment[WEFT_AFTER_STATE], event, error) : WEFT_OK;
}

static enum weft_status deliver(struct pass *pass, struct event_run run, struct weft_error **error)
{
    struct weft_state *state = pass->state;
    for (size_t i = 0; i < run.count; i++) {
        const struct weft_event *event = pass->event = run.events[i];
        weft_event_run_prefetch(run, i);
        if (state) {
            weft_state_advance_inline(state, event->time_ns);
        }
        const struct class_hooks *hooks = &pass->hooks[event->class_index - pass->classes.first];
        if (state && !hooks->watchers && hooks->verdict == FILTER_NEVER) {
            weft_state_apply_inline(state, event);
        } else {
            TRY(deliver_event(pass, hooks, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status feed(void *context, const struct merge *merge, struct event_run run,
                             struct weft_error **error)
{
    struct pass *pass = context;
    if (pass->only_logs) {
        weft_log_run(pass->log, pass->state, merge, run, pass->request->window, &pass->event);
    } else if (pass->has_hooks || pass->log) {
        TRY(deliver(pass, run, error));
    } else if (pass->state) {
        weft_state_feed_run(pass->state, run, &pass->event);
    }
    pass->event = NULL;
    for (size_t i = 0; i < pass->request->question_count; i++) {
        TRY(pass->pages[i] ? weft_pages_check(pass->pages[i], error) : WEFT_OK);
    }
    return WEFT_OK;
}

static enum weft_status read_without_state(struct pass *pass, const struct replay *replay,
                                           struct weft_error **error)
{
    struct merge_request reading = replay->reading;
    reading.host = pass->request->host;
    reading.window = &replay->window;
    struct merge *merge = NULL;
    enum weft_status status = weft_merge_open(pass->request->traces, &reading, &merge, error);
    struct event_run run = {0};
    while (status == WEFT_OK && (status = weft_merge_next(merge, &run, error)) == WEFT_OK) {
        status = feed(pass, merge, run, error);
    }
    weft_merge_close(merge);
    return status == WEFT_END ? WEFT_OK : status;
}

static bool keeps_fact(void *pass, const struct weft_activity *activity)
{
    return filter_keeps(pass, activity);
}

/* A run that also hooks events must get its facts on the same thread. */
static bool reads_aside(const struct pass *pass, const struct weft_run *run)
{
    return !run->has_hooks && weft_pool_threads(pass->pool) > 1;
}

static enum weft_status subscribe(struct pass *pass, size_t index, struct weft_error **error)
{
    struct weft_run *run = &pass->runs[index];
    if (run->fact_watcher) {
        return weft_state_subscribe(pass->state, run->kinds, run->fact_watcher, run->context,
                                    error);
    }
    size_t owner = 0;
    while (owner < index && !(pass->pages[owner] && pass->runs[owner].kinds == run->kinds &&
                              reads_aside(pass, &pass->runs[owner]) == reads_aside(pass, run))) {
        owner++;
    }
    if (owner == index) {
        TRY(weft_pages_create(pass->state, run->kinds, run->window,
                              reads_aside(pass, run) ? pass->pool : NULL, &pass->pages[index],
                              error));
    }
    return weft_pages_add_hook(pass->pages[owner], run->facts_hook, run->context, error);
}

static enum weft_status open_history(struct pass *pass, struct weft_error **error)
{
    weft_state_follow_contexts_for(pass->state, pass->wanted_classes);
    return weft_host_history_open(&pass->history, pass->state, error);
}

static enum weft_status join_history(struct pass *pass, bool filters_facts,
                                     struct weft_error **error)
{
    const struct pass_request *request = pass->request;
    TRY(open_history(pass, error));
    bool needs_cgroups = weft_filter_tests_cgroups(request->filter);
    bool is_asked = false;
    for (size_t i = 0; i < request->question_count; i++) {
        needs_cgroups |= pass->runs[i].needs_cgroups;
        is_asked |= pass->runs[i].starts_with_hindsight;
    }
    if (is_asked || (needs_cgroups && pass->state->recording.has_cgroups) ||
        (weft_filter_tests_modes(request->filter) &&
         (filters_facts || pass->has_hooks || pass->has_watchers || pass->log))) {
        TRY(weft_host_history_gain_hindsight(&pass->history, pass->pool, error));
    }
    if (filters_facts) {
        weft_state_filter_facts(pass->state, keeps_fact, pass);
    }
    for (size_t i = 0; i < request->question_count; i++) {
        const bool takes_facts = pass->runs[i].facts_hook || pass->runs[i].fact_watcher;
        TRY(takes_facts ? subscribe(pass, i, error) : WEFT_OK);
    }
    return WEFT_OK;
}

static enum weft_status read_events(struct pass *pass, struct weft_error **error)
{
    const struct pass_request *request = pass->request;
    struct replay replay = {
        .window = request->window,
        .reading = {.wanted_classes = pass->wanted_classes,
                    .counts = request->counts,
                    .counted = request->window,
                    .pool = pass->pool,
                    .progress = request->progress},
        .feed = feed,
        .context = pass,
    };
    bool needs_all = false;
    for (size_t i = 0; i < request->question_count; i++) {
        const struct weft_run *run = &pass->runs[i];
        replay.tells_all |= run->needs_hindsight;
        replay.needs_entries |= request->filter && run->kinds & WEFT_FACTS_FILTERED;
        pass->has_watchers |= run->has_watchers;
        needs_all |= run->has_watchers && (!run->keeper || replay.keeper);
        replay.keeper = replay.keeper ? replay.keeper : run->keeper;
    }
    if (pass->has_watchers && request->traces->steps) {
        request->traces->steps->needs_all = true;
    }
    if (needs_all) {
        replay.window.begin_ns = INT64_MIN;
        replay.window.end_ns = replay.tells_all ? INT64_MAX : replay.window.end_ns;
    }
    if (!pass->state) {
        return read_without_state(pass, &replay, error);
    }
    TRY(join_history(pass, replay.needs_entries, error));
    pass->only_logs = pass->log && !pass->has_hooks && !request->filter;
    replay.reading.keeps_rolls = pass->only_logs && !request->counts &&
                                 weft_window_is_whole(request->window) &&
                                 weft_log_want_few_classes(pass->state, pass->wanted_classes);
    TRY(weft_host_history_replay(&pass->history, &replay, error));
    for (size_t i = 0; i < request->question_count; i++) {
        TRY(pass->pages[i] ? weft_pages_drain(pass->pages[i], error) : WEFT_OK);
    }
    return replay.tells_all ? weft_host_history_conclude(&pass->history, error) : WEFT_OK;
}

static enum weft_status prepare_runs(struct pass *pass, struct weft_result *result,
                                     struct weft_error **error)
{
    const struct pass_request *request = pass->request;
    bool uses_state = pass->filter_needs_state = weft_filter_needs_state(request->filter);
    unsigned topics = 0;
    for (size_t i = 0; i < request->question_count; i++) {
        struct weft_run *run = &pass->runs[i];
        *run = (struct weft_run){
            .row_limit = request->row_limit,
            .pass = pass,
            .pool = pass->pool,
            .traces = request->traces,
            .host = request->host,
            .filter = request->filter,
            .window = request->window,
            .whole = request->whole,
        };
        TRY(weft_run_prepare(run, &request->questions[i], result, error));
        uses_state |= run->uses_state;
        topics |= run->topics;
    }
    return uses_state
               ? weft_state_create(request->traces, request->host, topics, &pass->state, error)
               : WEFT_OK;
}

static enum weft_status start_run(struct pass *pass, struct weft_run *run,
                                  struct weft_error **error)
{
    run->state = pass->state;
    if (run->analysis.start) {
        TRY(run->analysis.start(run->context, run, error));
    }
    for (size_t i = 0; run->analysis.bind && i < pass->classes.count; i++) {
        const struct weft_class *event_class = &run->traces->classes[pass->classes.first + i];
        if (event_class->trace->host == run->host) {
            TRY(run->analysis.bind(run->context, run, event_class, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status start_runs(struct pass *pass, struct weft_result *result,
                                   struct weft_error **error)
{
    const struct pass_request *request = pass->request;
    TRY(prepare_runs(pass, result, error));
    pass->hooks = weft_arena_array(&pass->arena, pass->classes.count + 1, sizeof *pass->hooks);
    if (!pass->hooks) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < request->question_count; i++) {
        TRY(start_run(pass, &pass->runs[i], error));
    }
    return WEFT_OK;
}

static enum weft_status perform(struct pass *pass, void *unused, struct weft_error **error)
{
    (void)unused;
    const struct pass_request *request = pass->request;
    TRY(read_events(pass, error));
    for (size_t i = 0; i < request->question_count; i++) {
        struct weft_run *run = &pass->runs[i];
        if (run->analysis.finish) {
            TRY(run->analysis.finish(run->context, run, error));
        }
    }
    return WEFT_OK;
}

struct border_search {
    uint32_t threads;
    border_times *times_ns;
};

static enum weft_status find_borders(struct pass *pass, void *context, struct weft_error **error)
{
    const struct border_search *search = context;
    struct history *history = &pass->history;
    const struct annex_keeper *keeper = NULL;
    for (size_t i = 0; i < pass->request->question_count; i++) {
        keeper = keeper ? keeper : pass->runs[i].keeper;
    }
    TRY(open_history(pass, error));
    TRY(!keeper || keeper->make ? weft_host_history_scout(history, search->threads, error)
                                : WEFT_OK);
    struct annex annex = {0};
    enum weft_status status = WEFT_OK;
    if (keeper) {
        weft_annex_open(&annex, history, keeper);
        status = weft_annex_make(&annex, history, search->threads, error);
    }
    const struct index *index = keeper ? &annex.saved : &history->index;
    for (size_t i = 0; status == WEFT_OK && i < index->borders.count; i++) {
        if (!VECTOR_PUSH(search->times_ns, index->borders.items[i].time_ns)) {
            status = weft_fail_memory(error);
        }
    }
    weft_annex_release(&annex);
    return status;
}

/* Starts the runs, calls `work`, and releases all. */
static enum weft_status with_pass(const struct pass_request *request, struct weft_result *result,
                                  enum weft_status (*work)(struct pass *pass, void *context,
                                                           struct weft_error **error),
                                  void *context, struct weft_error **error)
{
    struct pass pass = {
        .request = request,
        .classes = weft_host_classes(request->traces, request->host),
        .wanted_classes = calloc(request->traces->class_count + 1, sizeof(bool)),
        .runs = calloc(request->question_count + 1, sizeof(struct weft_run)),
        .pages = calloc(request->question_count + 1, sizeof(struct pages *)),
        .pool = weft_pool_create(MAXIMUM(request->threads, 1)),
    };
    enum weft_status status = pass.wanted_classes && pass.runs && pass.pages && pass.pool
                                  ? start_runs(&pass, result, error)
                                  : weft_fail_memory(error);
    status = status == WEFT_OK ? work(&pass, context, error) : status;
    for (size_t i = 0; pass.pages && i < request->question_count; i++) {
        weft_pages_destroy(pass.pages[i]);
    }
    bool is_state_taken = false;
    for (size_t i = 0; pass.runs && i < request->question_count; i++) {
        is_state_taken |= pass.runs[i].has_taken_state;
        weft_run_release(&pass.runs[i]);
    }
    weft_pool_destroy(pass.pool);
    weft_host_history_close(&pass.history);
    weft_state_destroy(is_state_taken ? NULL : pass.state);
    weft_arena_release(&pass.arena);
    free(pass.wanted_classes);
    free(pass.pages);
    free(pass.runs);
    return status;
}

enum weft_status weft_pass_host(const struct pass_request *request, struct weft_result *result,
                                struct weft_error **error)
{
    return with_pass(request, result, perform, NULL, error);
}

enum weft_status weft_pass_find_borders(const struct pass_request *request, border_times *times_ns,
                                        struct weft_error **error)
{
    struct border_search search = {request->threads, times_ns};
    struct pass_request alone = *request;
    alone.threads = 1;
    struct weft_result *unused = NULL;
    TRY(weft_result_create(&unused, error));
    const enum weft_status status = with_pass(&alone, unused, find_borders, &search, error);
    weft_result_destroy(unused);
    return status;
}
