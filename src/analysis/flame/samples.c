/* A profiler's samples, of one event. */
#include <string.h>

#include "analysis/flame/flame.h"
#include "table/result.h"

/* As perf's options name it: without its system before, or its terms and modifiers after. */
static bool is_called(const char *name, const char *wanted)
{
    const char *colon = strchr(name, ':');
    const size_t length = strlen(wanted);
    return (strncmp(name, wanted, length) == 0 && strchr(":/", name[length])) ||
           (colon && strcmp(colon + 1, wanted) == 0);
}

enum merit {
    MERIT_NONE,
    MERIT_COUNTS,
    MERIT_MEASURES_TIME,
};

static enum weft_status merit_of(const struct weft_class *event_class, enum merit *merit,
                                 struct weft_error **error)
{
    static const char *const paths[] = {"fields.sampled_ns", "fields.cpumode", "fields.perf_ip"};
    const struct weft_field *field = NULL;
    *merit = MERIT_NONE;
    for (size_t i = 0; !field && i < COUNT_OF(paths); i++) {
        TRY(weft_class_find_field(event_class, paths[i], &field, error));
        *merit = !field ? MERIT_NONE : i == 0 ? MERIT_MEASURES_TIME : MERIT_COUNTS;
    }
    return WEFT_OK;
}

/* Where no event measures time: the one with the most samples, if any. */
static enum weft_status find_default(struct flame *flame, const char **name,
                                     struct weft_error **error)
{
    const struct weft_traces *traces = flame->inquiry->traces;
    const size_t count = weft_traces_class_count(traces);
    enum merit best = MERIT_NONE;
    enum merit merit = MERIT_NONE;
    for (size_t i = 0; i < count; i++) {
        TRY(merit_of(weft_traces_class(traces, i), &merit, error));
        best = MAXIMUM(best, merit);
    }
    if (best != MERIT_COUNTS) {
        return WEFT_OK;
    }
    uint64_t *counts = weft_arena_array(&flame->arena, count, sizeof *counts);
    TRY(counts ? weft_count(traces, NULL, counts, error) : weft_fail_memory(error));
    uint64_t most = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(merit_of(weft_traces_class(traces, i), &merit, error));
        if (merit == MERIT_COUNTS && counts[i] > most) {
            most = counts[i];
            *name = weft_class_name(weft_traces_class(traces, i));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_flame_choose_event(struct flame *flame, struct weft_error **error)
{
    const struct weft_traces *traces = flame->inquiry->traces;
    const size_t count = weft_traces_class_count(traces);
    const char *name = weft_question_argument(flame->question, "event");
    if (!(flame->is_sampled = calloc(count + 1, sizeof(bool)))) {
        return weft_fail_memory(error);
    }
    TRY(!name && flame->time == TIME_CPU ? find_default(flame, &name, error) : WEFT_OK);
    const char *chosen = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct weft_class *event_class = weft_traces_class(traces, i);
        const char *own = weft_class_name(event_class);
        enum merit merit = MERIT_NONE;
        TRY(merit_of(event_class, &merit, error));
        if (name ? !is_called(own, name) : merit != MERIT_MEASURES_TIME) {
            continue;
        }
        if (name && chosen && strcmp(chosen, own) != 0) {
            return weft_fail(error, WEFT_ERROR_USAGE, "--event %s may be %s or %s", name, chosen,
                             own);
        }
        chosen = own;
        flame->is_sampled[i] = true;
        flame->is_untimed |= merit != MERIT_MEASURES_TIME;
        flame->hosts[weft_host_index(weft_trace_host(weft_class_trace(event_class)))].has_samples =
            true;
    }
    if (name && !chosen) {
        return weft_fail(error, WEFT_ERROR_USAGE, "there is no event '%s'; 'weft count' lists them",
                         name);
    }
    return flame->is_untimed
               ? weft_result_warnf(
                     flame->result, error,
                     "%s measures no time, so stacks are weighted by `period`, its count", chosen)
               : WEFT_OK;
}

struct sampling {
    struct flame *flame;
    struct flame_host *host;
    uint64_t met_count;
};

static enum weft_status add_sample(void *context, const struct weft_capture *capture,
                                   struct weft_error **error)
{
    struct sampling *sampling = context;
    struct flame *flame = sampling->flame;
    const struct track *track = weft_map_get(&sampling->host->tracks, (uint64_t)capture->tid);
    const struct weft_stack *stack = capture->stack;
    /* From a container, all threads outside it have the id 0. */
    const bool is_idle = capture->tid == 0 && stack->frames[0]->origin == WEFT_FRAME_KERNEL;
    struct weft_window instant = {capture->time_ns, MINIMUM(capture->time_ns, INT64_MAX - 1) + 1};
    const bool is_of_event = flame->is_sampled[weft_class_index(capture->event_class)];
    sampling->met_count += is_of_event;
    if (!is_of_event || (is_idle && flame->drops_idle) ||
        !weft_flame_first_part(flame, track, &instant)) {
        return WEFT_OK;
    }
    flame->line.count = 0;
    if (flame->key >= BY_HOST) {
        weft_flame_put(flame, PIECE_ROOT_TID, NULL, flame->key == BY_HOST ? 0 : capture->tid);
    }
    if (is_idle) {
        weft_flame_put(flame, PIECE_IDLE, NULL, 0);
    }
    weft_flame_put(flame, PIECE_NEST, weft_track_nest(track, capture->time_ns, &instant.end_ns), 0);
    weft_flame_put(flame, PIECE_STACK, stack, 0);
    weft_flame_add(flame, (struct amount){capture->sampled_ns, 1, capture->period});
    return flame->failed ? weft_fail_memory(error) : WEFT_OK;
}

static enum weft_status count_sampled(struct flame *flame, const struct weft_selection *selection,
                                      uint64_t *total, struct weft_error **error)
{
    const size_t count = weft_traces_class_count(flame->inquiry->traces);
    uint64_t *counts = calloc(count + 1, sizeof *counts);
    const enum weft_status status =
        counts ? weft_count(flame->inquiry->traces, selection, counts, error)
               : weft_fail_memory(error);
    for (size_t i = 0; status == WEFT_OK && i < count; i++) {
        *total += flame->is_sampled[i] ? counts[i] : 0;
    }
    free(counts);
    return status;
}

enum weft_status weft_flame_add_samples(struct flame *flame, struct flame_host *host,
                                        struct weft_error **error)
{
    struct weft_selection selection = flame->selection;
    selection.host = host->host;
    const struct weft_capture_choice choice = {sizeof choice,
                                               flame->is_untimed ? 0 : WEFT_CAPTURE_SAMPLE,
                                               flame->tid >= 0, &flame->tid, flame->capture_flags};
    struct sampling sampling = {flame, host, 0};
    TRY(host->has_samples
            ? weft_stacks_visit(flame->stacks, &selection, &choice, add_sample, &sampling, error)
            : WEFT_OK);
    if (!flame->is_untimed || !host->has_samples || selection.filter || flame->tid >= 0) {
        return WEFT_OK;
    }
    uint64_t bare_count = 0;
    TRY(sampling.met_count == 0 ? count_sampled(flame, &selection, &bare_count, error) : WEFT_OK);
    const struct weft_cell cells[EVENT_COLUMNS] = {
        [EVENT_HOST] = weft_cell_text(weft_host_name(host->host)),
        [EVENT_WITH_STACKS] = weft_cell_unsigned(sampling.met_count),
        [EVENT_WITHOUT_STACKS] = weft_cell_unsigned(bare_count),
    };
    return weft_tally_add(flame->event_tally, cells, NULL, error);
}
