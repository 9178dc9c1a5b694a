/* A profiler's samples, of one event. */
#include <string.h>

#include "analysis/flame/flame.h"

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

/* What no option has chosen: the events that measure time; or without switches, the first other. */
static enum weft_status find_default(const struct flame *flame, const char **name,
                                     struct weft_error **error)
{
    const struct weft_traces *traces = flame->inquiry->traces;
    for (size_t i = 0; i < weft_traces_class_count(traces); i++) {
        const char *own = weft_class_name(weft_traces_class(traces, i));
        enum merit merit = MERIT_NONE;
        TRY(merit_of(weft_traces_class(traces, i), &merit, error));
        if (merit == MERIT_MEASURES_TIME || is_called(own, "sched_switch")) {
            *name = NULL;
            break;
        }
        *name = !*name && merit == MERIT_COUNTS && !is_called(own, "dummy") ? own : *name;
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
    const char *warning = flame->is_untimed
                              ? weft_arena_printf(&flame->arena,
                                                  "%s measures no time, so stacks are weighted by "
                                                  "`period`, its count",
                                                  chosen)
                              : "";
    return !warning   ? weft_fail_memory(error)
           : *warning ? weft_result_warn(flame->result, warning, error)
                      : WEFT_OK;
}

struct sampling {
    struct flame *flame;
    struct flame_host *host;
};

static enum weft_status add_sample(void *context, const struct weft_capture *capture,
                                   struct weft_error **error)
{
    const struct sampling *sampling = context;
    struct flame *flame = sampling->flame;
    const struct track *track = weft_map_get(&sampling->host->tracks, (uint64_t)capture->tid);
    const struct weft_stack *stack = capture->stack;
    /* From a container, all threads outside it have the id 0. */
    const bool is_idle = capture->tid == 0 && stack->frames[0]->origin == WEFT_FRAME_KERNEL;
    struct weft_window instant = {capture->time_ns, MINIMUM(capture->time_ns, INT64_MAX - 1) + 1};
    if (!flame->is_sampled[weft_class_index(capture->event_class)] ||
        (is_idle && flame->drops_idle) || !weft_flame_first_part(flame, track, &instant)) {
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

enum weft_status weft_flame_add_samples(struct flame *flame, struct flame_host *host,
                                        struct weft_error **error)
{
    struct weft_selection selection = flame->selection;
    selection.host = host->host;
    const struct weft_capture_choice choice = {sizeof choice,
                                               flame->is_untimed ? 0 : WEFT_CAPTURE_SAMPLE,
                                               flame->tid >= 0, &flame->tid, flame->capture_flags};
    return host->has_samples ? weft_stacks_visit(flame->stacks, &selection, &choice, add_sample,
                                                 &(struct sampling){flame, host}, error)
                             : WEFT_OK;
}
