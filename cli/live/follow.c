/* Runs a command on a live session: in steps as time settles, or once when the session ends. */
#include <stdlib.h>
#include <string.h>

#include <weft/filter.h>
#include <weft/live.h>

#include "frame.h"

struct follower {
    struct job *job;
    struct weft_live *live;
    int64_t period_ns; /* steps are whole multiples of it; 0 for a single step at the end */
    bool may_forget;   /* what earlier steps have read */

    bool has_window;           /* which takes a first event, since it may be relative to that */
    struct weft_window window; /* what is still to be done */
    int64_t settled_ns;
    bool has_performed;
    struct weft_result *said; /* warnings */
};

static bool should_stop(void *context)
{
    (void)context;
    return weft_cli_interrupted();
}

static bool prints_events(const struct job *job)
{
    return job->command->uses & USES_STEPS;
}

static enum weft_status choose_steps(struct follower *follower, struct weft_error **error)
{
    const struct job *job = follower->job;
    const char *every = weft_cli_value(job, "every");
    const char *filter = weft_cli_value(job, "filter");
    const char *path = weft_cli_value(job, "output");
    if (filter) {
        TRY(weft_filter_check_syntax(filter, error));
    }
    if (every) {
        TRY(weft_duration_parse(every, &follower->period_ns, error));
    }
    if (every && follower->period_ns == 0) {
        return FAIL(error, WEFT_ERROR_USAGE, "--every takes a duration above zero");
    }
    /* Nobody sees a file before it is whole, so it gets one table. */
    if (path && strcmp(path, "-") != 0) {
        follower->period_ns = 0;
    }
    if (prints_events(job)) {
        follower->period_ns = 1;
    }
    /* With these, a time of the output is not that of the packets, or depends on old ones. */
    static const char *const clock_options[] = {"clock-offset", "clock-offset-ns", "clocks", "sync",
                                                "stream-intersection"};
    follower->may_forget = follower->period_ns > 0;
    for (size_t i = 0; i < COUNT_OF(clock_options); i++) {
        follower->may_forget &= !weft_cli_has(job, clock_options[i]);
    }
    return WEFT_OK;
}

/* There is nothing to do until time has settled past this. */
static int64_t awaited_ns(const struct follower *follower)
{
    if (!follower->has_window) {
        return follower->settled_ns;
    }
    int64_t end_ns = follower->window.end_ns;
    int64_t period_end_ns = 0;
    if (follower->period_ns > 0 &&
        !__builtin_add_overflow(follower->window.begin_ns, follower->period_ns, &period_end_ns) &&
        period_end_ns < end_ns) {
        end_ns = period_end_ns;
    }
    return end_ns > follower->settled_ns ? end_ns - 1 : follower->settled_ns;
}

/* The whole periods that have settled. */
static struct weft_window step_window(const struct follower *follower)
{
    struct weft_window window = follower->window;
    if (follower->settled_ns >= window.end_ns) {
        return window;
    }
    window.end_ns = window.begin_ns;
    if (follower->period_ns > 0 && follower->settled_ns > window.begin_ns) {
        const uint64_t length_ns = (uint64_t)follower->settled_ns - (uint64_t)window.begin_ns;
        window.end_ns = follower->settled_ns - (int64_t)(length_ns % (uint64_t)follower->period_ns);
    }
    return window;
}

/* A filter may name events that the session has yet to declare, so until the end its mistakes only
 * make the output wait. */
static enum weft_status prepare(struct follower *follower, bool *is_ready,
                                struct weft_error **error)
{
    struct job *job = follower->job;
    if (job->command->uses & USES_WINDOW) {
        TRY(weft_cli_read_window(job, error));
    }
    const bool may_wait = follower->settled_ns < job->window.end_ns && weft_cli_has(job, "filter");
    struct weft_error *mistake = NULL;
    enum weft_status status = weft_cli_prepare_traces(job, may_wait ? &mistake : error);
    *is_ready = status == WEFT_OK;
    if (mistake) {
        const char *text = weft_error_message(mistake);
        status = status == WEFT_ERROR_USAGE
                     ? weft_cli_warn(job, error, "%.*s (waiting for the session to declare more)",
                                     (int)strcspn(text, "\n"), text)
                     : FAIL(error, status, "%s", text);
        weft_error_destroy(mistake);
    }
    return status;
}

static enum weft_status step(struct follower *follower, struct weft_error **error)
{
    struct job *job = follower->job;
    const bool is_last = follower->settled_ns == INT64_MAX;
    struct weft_window events = {0};
    TRY(weft_traces_event_span(job->traces, &events, error));
    const bool has_events =
        events.begin_ns != WEFT_TIME_UNKNOWN && events.begin_ns < follower->settled_ns;
    if (!has_events && (!is_last || follower->has_performed)) {
        return WEFT_OK;
    }
    bool is_ready = false;
    TRY(prepare(follower, &is_ready, error));
    if (!is_ready) {
        return WEFT_OK;
    }
    if (!follower->has_window) {
        follower->has_window = true;
        follower->window = job->window;
        if (follower->period_ns > 1 && job->window.begin_ns == INT64_MIN) {
            follower->window.begin_ns = events.begin_ns;
        }
    }
    job->window = step_window(follower);
    follower->window.begin_ns = job->window.end_ns;
    const bool is_only_answer =
        !follower->has_performed && job->window.end_ns == follower->window.end_ns;
    if (!is_only_answer &&
        (job->window.begin_ns == job->window.end_ns || job->window.begin_ns >= events.end_ns)) {
        return WEFT_OK;
    }
    const bool is_all = job->window.begin_ns == INT64_MIN && job->window.end_ns == INT64_MAX;
    job->selection.window = is_all ? NULL : &job->window;
    job->continues_output = follower->has_performed;
    follower->has_performed = true;
    if (job->continues_output && !prints_events(job) && job->format == WEFT_TABLE_ALIGNED) {
        TRY(weft_cli_printf(job, error, "\n"));
    }
    return weft_cli_perform(job, error);
}

/* The end may be hours away, so each warning is said as it is first met. */
static enum weft_status say_warnings(struct follower *follower, struct weft_error **error)
{
    struct job *job = follower->job;
    for (size_t i = 0; i < weft_result_warning_count(job->findings); i++) {
        const char *warning = weft_result_warning(job->findings, i);
        const size_t said_count = weft_result_warning_count(follower->said);
        TRY(weft_result_warn(follower->said, warning, error));
        if (weft_result_warning_count(follower->said) > said_count) {
            weft_cli_say("warning: %s", warning);
        }
    }
    weft_result_destroy(job->findings);
    job->findings = NULL;
    return weft_result_create(&job->findings, error);
}

static enum weft_status read_arrivals(struct follower *follower, struct weft_error **error)
{
    struct job *job = follower->job;
    struct weft_traces_options options = job->traces_options;
    if (follower->settled_ns == INT64_MAX) {
        weft_cli_resume();
    } else {
        options.progress = NULL; /* Ctrl-C lets the step finish */
    }
    TRY(weft_live_open_traces(follower->live, &options, &job->traces, error));
    if (job->traces) {
        TRY(step(follower, error));
        TRY(weft_cli_close_traces(job, error));
    }
    TRY(say_warnings(follower, error));
    return follower->has_performed && follower->may_forget
               ? weft_live_forget(follower->live, follower->window.begin_ns, error)
               : WEFT_OK;
}

static bool is_done(const struct follower *follower)
{
    return follower->settled_ns == INT64_MAX ||
           (follower->has_window && follower->window.begin_ns >= follower->window.end_ns);
}

/* What arrived before the relay failed is still given, and a file with it is still kept. */
static enum weft_status follow(struct follower *follower, struct weft_error **failure,
                               struct weft_error **error)
{
    struct job *job = follower->job;
    while (!is_done(follower)) {
        if (weft_live_wait(follower->live, awaited_ns(follower), &follower->settled_ns, failure) !=
            WEFT_OK) {
            follower->settled_ns = INT64_MAX;
        }
        TRY(read_arrivals(follower, error));
    }
    weft_cli_resume();
    if (*failure) {
        TRY(follower->has_performed ? weft_cli_commit_output(job, error) : WEFT_OK);
        return weft_fail(error, weft_error_status(*failure), "%s", weft_error_message(*failure));
    }
    if (follower->has_performed) {
        return WEFT_OK;
    }
    return prints_events(job)
               ? weft_cli_warn(job, error, "%s: nothing was recorded", job->inputs[0])
               : FAIL(error, WEFT_ERROR_INVALID, "%s: nothing was recorded", job->inputs[0]);
}

enum weft_status weft_cli_follow(struct job *job, struct weft_error **error)
{
    if (job->input_count > 1) {
        return FAIL(error, WEFT_ERROR_USAGE, "a live session must be the only input");
    }
    struct follower follower = {.job = job, .settled_ns = INT64_MIN};
    TRY(choose_steps(&follower, error));
    const struct weft_live_options options = {
        .size = sizeof options,
        .flags = (weft_cli_has(job, "from-now") ? WEFT_LIVE_FROM_NOW : 0) |
                 (follower.may_forget ? WEFT_LIVE_IN_STEPS : 0),
        .should_stop = should_stop,
    };
    TRY(weft_live_open(job->inputs[0], &options, &follower.live, error));
    struct weft_error *failure = NULL;
    enum weft_status status = weft_result_create(&follower.said, error);
    if (status == WEFT_OK) {
        status = follow(&follower, &failure, error);
    }
    /* The traces read the follower's files. */
    (void)weft_cli_close_traces(job, NULL);
    weft_error_destroy(failure);
    weft_result_destroy(follower.said);
    weft_live_close(follower.live);
    return status;
}
