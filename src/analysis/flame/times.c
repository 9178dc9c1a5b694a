/* One pass over a host: its threads' time on and off the CPUs, and their open spans. */
#include <string.h>

#include "analysis/flame/flame.h"
#include "engine/analysis/run.h"

/* A run finds this through its question. */
struct request {
    struct weft_question question;
    struct flame *flame;
};

struct pass {
    struct flame *flame;
    struct flame_host *host;
    struct weft_run *run;
    struct weft_spans *spans;
    bool takes_runs;
    bool takes_waits;
    bool takes_spans_alone; /* as nothing shows where threads were meanwhile */
    bool keeps_all_nests;
};

/* What one stretch of a thread's time was spent on. */
struct spent {
    const struct weft_activity *activity;
    struct track *track; /* NULL if the thread is unknown */
    const struct weft_stack *stack;
    const char *label;  /* or NULL */
    int64_t counted_ns; /* when it began, if it counts as one more */
};

/* Takes as much of `*span` as has one line. */
static void add_start(const struct pass *pass, const struct spent *spent, struct weft_window *span)
{
    struct flame *flame = pass->flame;
    const struct weft_activity *activity = spent->activity;
    int64_t until_ns = INT64_MAX;
    const struct nest *nest = weft_track_nest(spent->track, span->begin_ns, &until_ns);
    span->end_ns = MINIMUM(span->end_ns, until_ns);
    flame->line.count = 0;
    if (flame->selection.filter) {
        until_ns = weft_run_judges_alike_until(pass->run, activity->thread, span->begin_ns);
        span->end_ns = MINIMUM(span->end_ns, until_ns);
        weft_flame_put(flame, PIECE_ACTOR, activity->thread, until_ns);
        weft_flame_put(flame, PIECE_PLACE, activity->submode, activity->cpu);
    }
    if (flame->key >= BY_HOST) {
        weft_flame_put(flame, PIECE_ROOT, activity->thread, 0);
    }
    const bool has_chain = spent->stack && pass->host->has_user_chains;
    if (!nest && !has_chain && flame->key != BY_THREAD) {
        weft_flame_put(flame, PIECE_THREAD, activity->thread, 0);
    }
    weft_flame_put(flame, PIECE_NEST, nest, 0);
    weft_flame_put(flame, PIECE_STACK, spent->stack, 0);
    if (!nest && !spent->stack) {
        weft_flame_put(flame, PIECE_SUBMODE, activity->submode, 0);
        if (spent->label) {
            weft_flame_put(flame, PIECE_LABEL, spent->label, 0);
        }
    }
    const uint64_t length_ns = (uint64_t)span->end_ns - (uint64_t)span->begin_ns;
    weft_flame_add(flame, (struct amount){(int64_t)MINIMUM(length_ns, INT64_MAX),
                                          span->begin_ns == spent->counted_ns, 0});
}

static void add_time(const struct pass *pass, const struct spent *spent, struct weft_window whole)
{
    for (struct weft_window part = whole; weft_flame_first_part(pass->flame, spent->track, &part);
         part = (struct weft_window){part.end_ns, whole.end_ns}) {
        add_start(pass, spent, &part);
    }
}

/* A thread's facts come in order, so the spans that closed before this one are done with. */
static void forget_nests(struct track *track, int64_t time_ns)
{
    moments *nests = &track->nests;
    const size_t count = weft_moments_until(nests, time_ns);
    if (count > nests->count / 2 + 1) {
        nests->count -= count - 1;
        memmove(nests->items, nests->items + count - 1, nests->count * sizeof *nests->items);
    }
}

/* A wait begins with a switch, unless it is the rest of one that a wake-up ended. */
static void add_wait(const struct pass *pass, struct spent *spent, const struct weft_fact *wait)
{
    struct track *track = spent->track;
    const size_t count = weft_moments_until(&track->switches, wait->begin_ns);
    const struct moment last = count > 0 ? track->switches.items[count - 1] : (struct moment){0};
    const bool is_woken = wait->status == WEFT_THREAD_WOKEN;
    if (is_woken && track->last_block.time_ns == wait->begin_ns) {
        spent->stack = track->last_block.what;
    } else if (is_woken || last.time_ns == wait->begin_ns) {
        spent->stack = last.what;
    }
    track->last_block = (struct moment){wait->end_ns, spent->stack};
    spent->label = wait->status == WEFT_THREAD_BLOCKED ? "blocked" : "waiting for a CPU";
    spent->counted_ns = is_woken ? WEFT_TIME_UNKNOWN : wait->begin_ns;
    add_time(pass, spent, (struct weft_window){wait->begin_ns, wait->end_ns});
}

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    const struct pass *pass = context;
    struct flame *flame = pass->flame;
    for (const struct weft_fact *fact = facts; fact < facts + count; fact++) {
        const struct weft_thread *thread = fact->activity.thread;
        const bool is_wait = fact->kind == WEFT_FACT_WAIT;
        if (!(is_wait ? pass->takes_waits && fact->status != WEFT_THREAD_NEW : pass->takes_runs) ||
            !thread || weft_thread_is_idle(thread) || fact->begin_ns == WEFT_TIME_UNKNOWN ||
            (flame->tid >= 0 && weft_thread_tid(thread) != flame->tid)) {
            continue;
        }
        struct spent spent = {&fact->activity,
                              weft_flame_track(flame, pass->host, weft_thread_tid(thread)),
                              .counted_ns = WEFT_TIME_UNKNOWN};
        if (!spent.track) {
            break;
        }
        if (is_wait) {
            add_wait(pass, &spent, fact);
        } else {
            add_time(pass, &spent, (struct weft_window){fact->begin_ns, fact->end_ns});
        }
    }
    /* Only now, as the kinds of fact in one call are in no order. */
    for (size_t i = 0; !pass->keeps_all_nests && pass->spans && i < count; i++) {
        const struct weft_thread *thread = facts[i].activity.thread;
        struct track *track =
            thread ? weft_map_get(&pass->host->tracks, (uint64_t)weft_thread_tid(thread)) : NULL;
        if (track) {
            forget_nests(track, facts[i].begin_ns);
        }
    }
    return flame->failed ? weft_fail_memory(error) : WEFT_OK;
}

static enum weft_status change_nest(struct pass *pass, const struct weft_span *changed,
                                    bool is_opening, struct weft_error **error)
{
    struct flame *flame = pass->flame;
    const struct weft_thread *thread = changed->activity.thread;
    if (!thread || weft_thread_is_idle(thread) || changed->flags & WEFT_SPAN_IS_ASYNC) {
        return WEFT_OK;
    }
    struct track *track = weft_flame_track(flame, pass->host, weft_thread_tid(thread));
    if (!track) {
        return weft_fail_memory(error);
    }
    moments *nests = &track->nests;
    const struct moment last =
        nests->count > 0 ? nests->items[nests->count - 1] : (struct moment){INT64_MIN, NULL};
    /* One that was cut short has no end, and is open only as long as it is known to be. */
    const int64_t time_ns = MAXIMUM(is_opening ? changed->begin_ns : changed->end_ns, last.time_ns);
    const struct nest *nest =
        weft_nests_after(&pass->host->nests, last.what, pass->spans, changed, is_opening);
    flame->failed |= pass->host->nests.out_of_memory;
    if (pass->takes_spans_alone && last.what && (flame->tid < 0 || track->tid == flame->tid)) {
        const struct spent spent = {&changed->activity, track, .counted_ns = WEFT_TIME_UNKNOWN};
        add_time(pass, &spent, (struct weft_window){last.time_ns, time_ns});
    }
    nests->count = pass->takes_spans_alone ? 0 : nests->count;
    return VECTOR_PUSH(nests, ((struct moment){time_ns, nest})) && !flame->failed
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status on_open(void *context, const struct weft_span *span,
                                struct weft_error **error)
{
    return change_nest(context, span, true, error);
}

static enum weft_status on_close(void *context, const struct weft_span *span,
                                 struct weft_error **error)
{
    return change_nest(context, span, false, error);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct pass *pass = context;
    struct flame *flame = pass->flame = ((const struct request *)run->question)->flame;
    pass->run = run;
    pass->host = &flame->hosts[weft_host_index(flame->selection.host)];
    pass->takes_runs = (flame->time == TIME_CPU || flame->time == TIME_WALL) &&
                       !pass->host->has_samples && !flame->is_untimed;
    pass->takes_waits = flame->time == TIME_OFF || flame->time == TIME_WALL;
    pass->keeps_all_nests = flame->time == TIME_PATH || pass->host->has_samples;
    weft_run_use_state(run);
    if (pass->takes_runs || pass->takes_waits) {
        weft_run_use_facts(
            run, (pass->takes_runs ? WEFT_FACT_MODE : 0) | (pass->takes_waits ? WEFT_FACT_WAIT : 0),
            take_facts);
    }
    const struct weft_spans_options options = {
        .size = sizeof options,
        .flags = WEFT_SPANS_OF_PROGRAMS | WEFT_SPANS_QUIET,
        .context = pass,
        .on_open = on_open,
        .on_close = on_close,
    };
    return weft_flame_uses_spans(flame, pass->host)
               ? weft_spans_create(run, &options, &pass->spans, error)
               : WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct pass *pass = context;
    TRY(pass->spans ? weft_spans_start(pass->spans, error) : WEFT_OK);
    pass->takes_spans_alone = pass->takes_runs && pass->spans &&
                              weft_spans_are_possible(pass->spans) &&
                              !weft_run_shows(run, WEFT_NEED_SWITCHES);
    pass->takes_runs &= !pass->takes_spans_alone;
    pass->takes_waits &= weft_run_shows(run, WEFT_NEED_WAITS);
    return pass->takes_waits ? weft_flame_load(pass->flame, pass->host, error) : WEFT_OK;
}

static enum weft_status advise(const struct pass *pass, struct weft_error **error)
{
    const struct flame *flame = pass->flame;
    const char *host = weft_host_name(pass->host->host);
    const bool is_off = flame->time == TIME_OFF || flame->time == TIME_WALL;
    if (pass->takes_spans_alone) {
        return flame->time == TIME_WALL
                   ? WEFT_OK
                   : weft_run_warn(
                         pass->run, error,
                         "%s: there are no switches, so this is all the time in spans, on a "
                         "CPU or not",
                         host);
    }
    TRY(weft_run_advise(pass->run,
                        (pass->takes_runs || is_off ? WEFT_NEED_SWITCHES : 0) |
                            (is_off ? WEFT_NEED_WAITS : 0),
                        error));
    if (pass->takes_runs && weft_run_shows(pass->run, WEFT_NEED_SWITCHES)) {
        TRY(weft_run_warn(
            pass->run, error,
            "%s: there are no samples, so time on a CPU has no functions; record with "
            "`weft record --stacks` or `perf record -g`",
            host));
    }
    return pass->takes_waits &&
                   !(weft_stacks_kinds(flame->stacks, pass->host->host) & WEFT_CAPTURE_SWITCH)
               ? weft_run_warn(pass->run, error,
                               "%s: switches have no stacks, so time off a CPU has no functions; "
                               "record with `weft record --stacks`",
                               host)
               : WEFT_OK;
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct pass *pass = context;
    struct flame *flame = pass->flame;
    TRY(pass->spans ? weft_spans_finish(pass->spans, error) : WEFT_OK);
    if (flame->time == TIME_PATH) {
        return WEFT_OK;
    }
    TRY(advise(pass, error));
    TRY(flame->time != TIME_OFF ? weft_flame_add_samples(flame, pass->host, error) : WEFT_OK);
    return weft_flame_store(flame, pass->host->host, run, error);
}

static void release(void *context)
{
    struct pass *pass = context;
    weft_spans_destroy(pass->spans);
}

enum weft_status weft_flame_pass(struct flame *flame, struct flame_host *host,
                                 struct weft_error **error)
{
    static const struct weft_analysis_option options[] = {WEFT_SPAN_OPTIONS, {0}};
    static const struct weft_analysis analysis = {
        .size = sizeof analysis,
        .name = "flame",
        .options = options,
        .context_bytes = sizeof(struct pass),
        .prepare = prepare,
        .start = start,
        .finish = finish,
        .release = release,
    };
    struct weft_argument arguments[COUNT_OF(options)];
    const size_t count = weft_question_forward(flame->question, options, arguments);
    const struct request request = {{&analysis, arguments, count, "flame-pass"}, flame};
    const struct weft_host *selected = flame->selection.host;
    flame->selection.host = host->host;
    /* A span that is open at the window's end counts up to there, but is told only as it closes. */
    struct weft_selection selection = flame->selection;
    const struct weft_window onward = {flame->window.begin_ns, INT64_MAX};
    selection.window = weft_flame_uses_spans(flame, host) ? &onward : selection.window;
    const enum weft_status status = weft_analysis_collect(
        flame->inquiry->traces, &request.question, 1, &selection, NULL, flame->result, error);
    flame->selection.host = selected;
    return status;
}
