/* What is kept of each thread: its stacks, its open spans, and which of its time counts. */
#include <weft/slow.h>

#include "analysis/flame/flame.h"
#include "base/bisect.h"
#include "engine/analysis/run.h"

struct track *weft_flame_track(struct flame *flame, struct flame_host *host, int64_t tid)
{
    struct track *track = weft_map_get(&host->tracks, (uint64_t)tid);
    if (track) {
        return track;
    }
    if (!(track = ARENA_NEW(&flame->arena, struct track)) ||
        !weft_map_put(&host->tracks, (uint64_t)tid, track)) {
        flame->failed = true;
        return NULL;
    }
    track->tid = tid;
    return track;
}

size_t weft_moments_until(const moments *list, int64_t time_ns)
{
    return BISECT(i, list->count, list->items[i].time_ns <= time_ns);
}

const struct nest *weft_track_nest(const struct track *track, int64_t time_ns, int64_t *until_ns)
{
    const size_t count = track ? weft_moments_until(&track->nests, time_ns) : 0;
    *until_ns = track && count < track->nests.count ? track->nests.items[count].time_ns : INT64_MAX;
    return count > 0 ? track->nests.items[count - 1].what : NULL;
}

bool weft_flame_first_part(const struct flame *flame, const struct track *track,
                           struct weft_window *span)
{
    span->begin_ns = MAXIMUM(span->begin_ns, flame->window.begin_ns);
    span->end_ns = MINIMUM(span->end_ns, flame->window.end_ns);
    if (flame->is_chosen) {
        const size_t place = BISECT(i, track ? track->chosen.count : 0,
                                    track->chosen.items[i].end_ns <= span->begin_ns);
        if (!track || place == track->chosen.count) {
            return false;
        }
        span->begin_ns = MAXIMUM(span->begin_ns, track->chosen.items[place].begin_ns);
        span->end_ns = MINIMUM(span->end_ns, track->chosen.items[place].end_ns);
    }
    return span->begin_ns < span->end_ns;
}

static enum weft_status take_spans(struct flame *flame, const struct weft_slow *slow,
                                   bool wants_slow, struct weft_error **error)
{
    for (size_t i = 0; i < weft_slow_count(slow); i++) {
        const struct weft_slow_span span = weft_slow_span(slow, i);
        if (span.tid < 0 || (flame->tid >= 0 && span.tid != flame->tid)) {
            continue;
        }
        struct track *track =
            weft_flame_track(flame, &flame->hosts[weft_host_index(span.host)], span.tid);
        const size_t count = track ? track->chosen.count : 0;
        if (count > 0 && span.window.begin_ns < track->chosen.items[count - 1].end_ns) {
            int64_t *end_ns = &track->chosen.items[count - 1].end_ns;
            *end_ns = MAXIMUM(*end_ns, span.window.end_ns);
        } else if (!track || !VECTOR_PUSH(&track->chosen, span.window)) {
            return weft_fail_memory(error);
        }
    }
    return weft_slow_count(slow) > 0
               ? WEFT_OK
               : weft_result_warn(flame->result,
                                  wants_slow ? "no span is slow"
                                             : "there are no such spans; 'weft spans' lists them, "
                                               "and --tid or --syscall takes a thread or its calls",
                                  error);
}

/* Over all time, so that windows add up. */
enum weft_status weft_flame_choose_spans(struct flame *flame, struct weft_error **error)
{
    static const struct weft_analysis_option known[] = {WEFT_SLOW_OPTIONS, {0}};
    struct weft_argument arguments[COUNT_OF(known)];
    const bool is_slow = weft_question_argument(flame->question, "slow");
    const struct weft_selection selection = {.size = sizeof selection,
                                             .filter = flame->selection.filter};
    struct weft_slow_options options = {
        sizeof options, WEFT_SLOW_ONLY_CHOOSE | (is_slow ? 0 : WEFT_SLOW_ONLY_SPANS), &selection,
        flame->inquiry->clocks, .arguments = arguments};
    options.argument_count = weft_question_forward(flame->question, known, arguments);
    if (!is_slow && !weft_question_argument(flame->question, "above")) {
        arguments[options.argument_count++] = (struct weft_argument){"above", "0ns"};
    }
    struct weft_slow *slow = NULL;
    TRY(weft_slow_create(flame->inquiry->traces, &options, &slow, error));
    const enum weft_status status =
        take_spans(flame, slow, is_slow || weft_question_argument(flame->question, "above"), error);
    weft_slow_destroy(slow);
    return status;
}

struct loading {
    struct flame *flame;
    struct flame_host *host;
};

static enum weft_status keep_capture(void *context, const struct weft_capture *capture,
                                     struct weft_error **error)
{
    const struct loading *loading = context;
    const struct flame *flame = loading->flame;
    const bool is_switch = capture->kind == WEFT_CAPTURE_SWITCH;
    if (capture->tid <= 0 ||
        (!is_switch && !flame->is_sampled[weft_class_index(capture->event_class)])) {
        return WEFT_OK;
    }
    struct track *track = weft_flame_track(loading->flame, loading->host, capture->tid);
    moments *list = !track ? NULL : is_switch ? &track->switches : &track->samples;
    /* Of the switches before the window, only the last can begin a wait in it. */
    if (list && list->count > 0 && capture->time_ns < flame->window.begin_ns &&
        list->items[list->count - 1].time_ns <= capture->time_ns) {
        list->count--;
    }
    if (!list || !VECTOR_RESERVE(list, list->count + 1)) {
        return weft_fail_memory(error);
    }
    size_t place = list->count++;
    for (; place > 0 && list->items[place - 1].time_ns > capture->time_ns; place--) {
        list->items[place] = list->items[place - 1];
    }
    list->items[place] = (struct moment){capture->time_ns, capture->stack};
    return WEFT_OK;
}

enum weft_status weft_flame_load(struct flame *flame, struct flame_host *host,
                                 struct weft_error **error)
{
    if (host->is_loaded) {
        return WEFT_OK;
    }
    host->is_loaded = true;
    const bool is_path = flame->time == TIME_PATH;
    const struct weft_window window = {INT64_MIN, flame->window.end_ns};
    const struct weft_selection selection = {sizeof selection, &window, NULL, host->host};
    const struct weft_capture_choice choice = {
        sizeof choice, WEFT_CAPTURE_SWITCH | (is_path ? WEFT_CAPTURE_SAMPLE : 0),
        !is_path && flame->tid >= 0, &flame->tid, flame->capture_flags};
    return weft_stacks_visit(flame->stacks, &selection, &choice, keep_capture,
                             &(struct loading){flame, host}, error);
}

void weft_flame_release_tracks(struct flame_host *host)
{
    for (size_t i = 0; i < host->tracks.capacity; i++) {
        struct track *track = host->tracks.entries[i].value;
        if (track) {
            VECTOR_RELEASE(&track->switches);
            VECTOR_RELEASE(&track->samples);
            VECTOR_RELEASE(&track->nests);
            VECTOR_RELEASE(&track->chosen);
        }
    }
    weft_map_release(&host->tracks);
    weft_nests_release(&host->nests);
}
