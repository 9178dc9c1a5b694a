/* Reading the slices of a window into a state. */
#include "base/error.h"
#include "history/annex.h"
#include "history/slices.h"

enum {
    TYPICAL_EVENT_BYTES = 32
};

struct replayer {
    struct history *history;
    const struct replay *replay;
    struct weft_window reading; /* from one border to another */
    bool stops_at_border;
    struct buffer crossings; /* of that border */
    struct indexing indexing;
    struct annex annex;
    bool *own_classes;
};

/* Moves `*begin_ns` back to the entry of any call that is open at its border and ends in time. */
static enum weft_status reach_entries(struct replayer *replayer, int64_t *begin_ns,
                                      struct weft_error **error)
{
    const struct weft_window window = replayer->replay->window;
    const size_t count = weft_history_borders_until(replayer->history, *begin_ns);
    bool is_read = false;
    if (count > 0) {
        TRY(weft_history_read_crossings(replayer->history, count - 1, &replayer->crossings,
                                        &is_read, error));
    }
    const struct crossing *crossings = (const struct crossing *)replayer->crossings.bytes;
    for (size_t i = 0; is_read && i < replayer->crossings.length / sizeof *crossings; i++) {
        const struct weft_fact *fact = &crossings[i].fact;
        if (fact->kind & (WEFT_FACT_SYSCALL | WEFT_FACT_INTERRUPT | WEFT_FACT_DISK) &&
            fact->end_ns >= window.begin_ns && fact->end_ns < window.end_ns) {
            *begin_ns = MINIMUM(*begin_ns, fact->begin_ns);
        }
    }
    return WEFT_OK;
}

static enum weft_status choose_beginning(struct replayer *replayer, struct weft_error **error)
{
    struct history *history = replayer->history;
    const struct replay *replay = replayer->replay;
    int64_t *from_ns = &replayer->reading.begin_ns;
    int64_t begin_ns = replay->window.begin_ns;
    TRY(replay->needs_entries ? reach_entries(replayer, &begin_ns, error) : WEFT_OK);
    if (replay->keeper) {
        weft_annex_open(&replayer->annex, history, replay->keeper);
        return weft_annex_seek(&replayer->annex, history, begin_ns, from_ns, error);
    }
    if (replay->goes_on && weft_history_borders_until(history, history->reached_ns) ==
                               weft_history_borders_until(history, begin_ns)) {
        *from_ns = history->reached_ns;
        return WEFT_OK;
    }
    return weft_host_history_seek(history, begin_ns, from_ns, error);
}

/* At the first border after `last_ns`, or else at the end of the trace. */
static enum weft_status stop_after(struct replayer *replayer, int64_t last_ns,
                                   struct weft_error **error)
{
    struct history *history = replayer->history;
    const size_t border = weft_history_borders_until(history, last_ns);
    replayer->stops_at_border = false;
    if (border < history->index.borders.count) {
        TRY(weft_history_read_crossings(history, border, &replayer->crossings,
                                        &replayer->stops_at_border, error));
    }
    replayer->reading.end_ns =
        replayer->stops_at_border ? history->index.borders.items[border].time_ns : INT64_MAX;
    return WEFT_OK;
}

static int64_t last_run_end_ns(const struct replayer *replayer)
{
    int64_t end_ns = INT64_MIN;
    const struct crossing *crossings = (const struct crossing *)replayer->crossings.bytes;
    for (size_t i = 0; i < replayer->crossings.length / sizeof *crossings; i++) {
        const struct weft_fact *run = &crossings[i].fact;
        const struct weft_thread *thread = run->activity.thread ? run->activity.thread : run->peer;
        if (run->kind == WEFT_FACT_RUN && run->begin_ns < replayer->replay->window.end_ns &&
            thread && !weft_state_final_thread(replayer->history->state, thread)->is_idle) {
            end_ns = MAXIMUM(end_ns, run->end_ns);
        }
    }
    return end_ns;
}

static enum weft_status choose_slices(struct replayer *replayer, struct weft_error **error)
{
    const struct replay *replay = replayer->replay;
    TRY(choose_beginning(replayer, error));
    if (!replay->tells_all) {
        replayer->reading.end_ns = replay->window.end_ns;
        return WEFT_OK;
    }
    const bool is_empty = replay->window.end_ns <= replayer->reading.begin_ns;
    TRY(stop_after(replayer, is_empty ? replayer->reading.begin_ns : replay->window.end_ns - 1,
                   error));
    const int64_t end_ns =
        replay->keeper && replayer->stops_at_border ? last_run_end_ns(replayer) : INT64_MIN;
    return end_ns >= replayer->reading.end_ns ? stop_after(replayer, end_ns, error) : WEFT_OK;
}

enum weft_status weft_history_read(const struct history *history,
                                   const struct merge_request *request, run_taker *take,
                                   void *context, struct weft_error **error)
{
    const size_t most_events =
        (size_t)MINIMUM(history->slice_bytes / TYPICAL_EVENT_BYTES, INT32_MAX) + 1;
    struct merge *merge = NULL;
    enum weft_status status = weft_merge_open(history->state->traces, request, &merge, error);
    uint64_t event_count = 0;
    uint64_t skipped_bytes = 0;
    struct event_run run = {0};
    while (status == WEFT_OK &&
           (run.count > 0 || (status = weft_merge_next(merge, &run, error)) == WEFT_OK)) {
        const struct event_run part = {run.events, MINIMUM(run.count, most_events)};
        const uint64_t scanned_bytes = weft_merge_scanned_bytes(merge);
        skipped_bytes = event_count == 0 ? scanned_bytes : skipped_bytes;
        status = take(context, merge, part, scanned_bytes - skipped_bytes + event_count, error);
        event_count += part.count;
        run = (struct event_run){run.events + part.count, run.count - part.count};
    }
    weft_merge_close(merge);
    return status == WEFT_END ? WEFT_OK : status;
}

static enum weft_status feed(void *context, const struct merge *merge, struct event_run run,
                             uint64_t work, struct weft_error **error)
{
    struct replayer *replayer = context;
    struct history *history = replayer->history;
    const struct replay *replay = replayer->replay;
    weft_indexing_offer(history, &replayer->indexing, run.events[0]->time_ns, work);
    while (run.count > 0) {
        const struct event_run part = {run.events,
                                       weft_annex_offer(&replayer->annex, history, run)};
        if (replay->feed) {
            TRY(replay->feed(replay->context, merge, part, error));
        } else {
            weft_state_feed_run(history->state, part, NULL);
        }
        run = (struct event_run){run.events + part.count, run.count - part.count};
    }
    return weft_state_check(history->state, error);
}

static enum weft_status read_slices(struct replayer *replayer, bool *wanted_classes,
                                    struct weft_error **error)
{
    struct weft_state *state = replayer->history->state;
    struct merge_request request = replayer->replay->reading;
    const bool feeds_state = weft_state_want_classes(state, wanted_classes);
    request.host = state->host;
    request.wanted_classes = wanted_classes;
    request.window = feeds_state ? &replayer->reading : &replayer->replay->window;
    replayer->history->reached_ns = replayer->reading.end_ns;
    return request.window->begin_ns < request.window->end_ns
               ? weft_history_read(replayer->history, &request, feed, replayer, error)
               : WEFT_OK;
}

static enum weft_status tell_the_rest(struct replayer *replayer, struct weft_error **error)
{
    struct history *history = replayer->history;
    struct weft_state *state = history->state;
    if (replayer->stops_at_border) {
        weft_state_advance(state, replayer->reading.end_ns);
        weft_state_tell_crossings(state, (const struct crossing *)replayer->crossings.bytes,
                                  replayer->crossings.length / sizeof(struct crossing));
        return weft_state_check(state, error);
    }
    return weft_history_finish(history, &replayer->indexing, error);
}

static enum weft_status replay_window(struct replayer *replayer, struct weft_error **error)
{
    const struct replay *replay = replayer->replay;
    bool *wanted_classes = (bool *)replay->reading.wanted_classes;
    if (!wanted_classes) {
        wanted_classes = replayer->own_classes =
            calloc(replayer->history->state->traces->class_count + 1, sizeof(bool));
    }
    TRY(wanted_classes ? choose_slices(replayer, error) : weft_fail_memory(error));
    const unsigned needless = WEFT_TRACES_NO_INDEX | WEFT_TRACES_READ_ONCE;
    if (replay->tells_all && weft_window_is_whole(replayer->reading) &&
        (replayer->history->state->traces->options.flags & needless) != needless) {
        weft_indexing_start(replayer->history, &replayer->indexing);
    }
    TRY(read_slices(replayer, wanted_classes, error));
    return replay->tells_all ? tell_the_rest(replayer, error) : WEFT_OK;
}

static enum weft_status replay_moments(struct history *history, const struct replay *replay,
                                       struct weft_error **error)
{
    for (size_t i = 0; i < replay->moment_count; i++) {
        const int64_t time_ns = replay->moments_ns[i];
        const int64_t next_ns =
            i + 1 < replay->moment_count ? replay->moments_ns[i + 1] : replay->window.begin_ns;
        if (weft_history_borders_until(history, time_ns) !=
            weft_history_borders_until(history, next_ns)) {
            const struct replay slice = {
                {time_ns, time_ns + 1}, .reading = replay->reading, replay->feed, replay->context};
            TRY(weft_host_history_replay(history, &slice, error));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_host_history_replay(struct history *history, const struct replay *replay,
                                          struct weft_error **error)
{
    TRY(replay_moments(history, replay, error));
    struct replayer replayer = {history, replay, .stops_at_border = false};
    const enum weft_status status = replay_window(&replayer, error);
    weft_indexing_release(history, &replayer.indexing);
    if (status == WEFT_OK) {
        weft_annex_keep(&replayer.annex, history);
    }
    weft_annex_release(&replayer.annex);
    weft_buffer_release(&replayer.crossings);
    free(replayer.own_classes);
    return status;
}

enum weft_status weft_host_histories_replay(struct history *const *histories, size_t count,
                                            const struct replay *replay, struct weft_error **error)
{
    const struct weft_window window = replay->window;
    const struct replay approach = {{window.begin_ns, window.begin_ns},
                                    .reading.pool = replay->reading.pool};
    for (size_t i = 0; i < count; i++) {
        TRY(weft_host_history_replay(histories[i], &approach, error));
        (void)weft_state_want_classes(histories[i]->state, (bool *)replay->reading.wanted_classes);
        histories[i]->reached_ns = MAXIMUM(window.begin_ns, window.end_ns);
    }
    struct merge_request request = replay->reading;
    request.window = &window;
    struct merge *merge = NULL;
    enum weft_status status =
        count > 0 ? weft_merge_open(histories[0]->state->traces, &request, &merge, error)
                  : WEFT_END;
    struct event_run run = {0};
    while (status == WEFT_OK && (status = weft_merge_next(merge, &run, error)) == WEFT_OK) {
        status = replay->feed(replay->context, merge, run, error);
    }
    weft_merge_close(merge);
    return status == WEFT_END ? WEFT_OK : status;
}
