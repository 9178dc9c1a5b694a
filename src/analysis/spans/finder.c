/* weft/spans.h: from a run's arguments to the hooks on its events. */
#include "analysis/spans/finder.h"

#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "decode/field.h"
#include "filter/glob.h"
#include "filter/names.h"
#include "trace/set.h"

enum {
    BASE_HEXADECIMAL = 1 << 0,
    BASE_OTHER = 1 << 1,
};

static const char *const oddity_names[] = {
    [UNMATCHED_BEGIN] = "begin events without an end",
    [UNMATCHED_END] = "end events without a begin",
    [ACROSS_LOSS] = "pairs left out because events were lost between them",
    [BACKWARDS] = "pairs left out because time went back between them",
    [UNKNOWN_THREAD] = ("pairs whose thread is unknown, and so may be wrong (record the contexts "
                        "vtid and vpid, or give --key)"),
    [ACROSS_HOSTS] = ("spans that end on another host, and so are off by as much as the clocks "
                      "differ (see --sync)"),
};

static enum weft_status read_sides(struct weft_spans *spans, struct weft_error **error)
{
    struct weft_run *run = spans->run;
    struct side *begin = &spans->sides[0];
    struct side *end = &spans->sides[1];
    begin->pattern = weft_run_argument(run, "begin-event");
    end->pattern = weft_run_argument(run, "end-event");
    if (!begin->pattern != !end->pattern) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "--begin-event and --end-event go together; 'weft count' lists the names");
    }
    const char *key = weft_run_argument(run, "key");
    const char *end_key = weft_run_argument(run, "end-key");
    spans->has_keys = key || end_key;
    key = key ? key : "state.tid";
    TRY(weft_side_set_keys(begin, &run->arena, key, error));
    TRY(weft_side_set_keys(end, &run->arena, end_key ? end_key : key, error));
    return begin->key_count == end->key_count
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_USAGE, "--key and --end-key need as many fields each");
}

static enum weft_status prepare(struct weft_spans *spans, const struct weft_spans_options *options,
                                struct weft_error **error)
{
    struct weft_run *run = spans->run;
    TRY(weft_options_copy(&spans->options, sizeof spans->options, options, error));
    if (spans->options.flags >= 2 * (size_t)WEFT_SPANS_QUIET) {
        return weft_fail(error, WEFT_ERROR_USAGE, "%s: a flag of its spans is unknown",
                         run->analysis.name);
    }
    spans->chosen_name = weft_run_argument(run, "span");
    spans->conventions.names = &spans->names;
    spans->cells =
        weft_arena_array(&run->arena, spans->options.field_count + 1, sizeof *spans->cells);
    spans->bases = weft_run_allocate(run, spans->options.field_count + 1);
    run->uses_state = true;
    /* A begin is unmatched only if no later event ends it. */
    run->needs_hindsight = true;
    return spans->cells && spans->bases ? read_sides(spans, error) : weft_fail_memory(error);
}

enum weft_status weft_spans_create(struct weft_run *run, const struct weft_spans_options *options,
                                   struct weft_spans **spans, struct weft_error **error)
{
    *spans = calloc(1, sizeof **spans);
    if (!*spans) {
        return weft_fail_memory(error);
    }
    (*spans)->run = run;
    const enum weft_status status = prepare(*spans, options, error);
    if (status != WEFT_OK) {
        weft_spans_destroy(*spans);
        *spans = NULL;
    }
    return status;
}

void weft_spans_destroy(struct weft_spans *spans)
{
    if (spans) {
        weft_conventions_release(&spans->conventions);
        weft_open_spans_release(&spans->open);
        weft_intern_release(&spans->names);
        weft_intern_release(&spans->names_by_key);
        weft_map_release(&spans->names_by_frame);
        weft_stacks_destroy(spans->stacks);
        weft_buffer_release(&spans->key);
        weft_buffer_release(&spans->texts);
        VECTOR_RELEASE(&spans->lone_ends);
        free(spans);
    }
}

/* With wildcards on both sides, what they stand for names the span and must agree. */
static enum weft_status mark_side(struct weft_spans *spans, const struct weft_class *event_class,
                                  bool is_end, struct mark *mark, struct weft_error **error)
{
    const struct side *side = &spans->sides[is_end];
    if (!weft_glob_matches_class(side->pattern, event_class)) {
        return WEFT_OK;
    }
    const char *name = spans->sides[0].pattern;
    size_t length = strlen(name);
    if (strpbrk(name, "*?") && strpbrk(spans->sides[1].pattern, "*?")) {
        const char *whole = event_class->name;
        const bool is_whole = weft_glob_matches(side->pattern, whole, strlen(whole));
        name = weft_side_stem(side, is_whole ? whole : weft_class_short_name(event_class), &length);
    }
    const struct interned *entry = weft_intern(&spans->names, name, length);
    if (!entry) {
        return weft_fail_memory(error);
    }
    mark->role = is_end ? MARK_END : MARK_BEGIN;
    mark->family = mark->name = entry->bytes;
    const char *id = weft_class_id_name(event_class);
    return id ? weft_class_find_value(event_class, id, &mark->key, error) : WEFT_OK;
}

static enum weft_status apply_keys(struct weft_spans *spans, const struct weft_class *event_class,
                                   struct mark *mark, struct weft_error **error)
{
    const struct side *side = &spans->sides[mark->role == MARK_END];
    TRY(weft_mark_bind_keys(mark, side, event_class, error));
    mark->role = mark->side ? mark->role : MARK_NONE;
    mark->pairing = PAIR_BY_KEY;
    mark->has_id = false;
    for (size_t i = side->key_count; i > 0; i--) {
        mark->key = mark->keys[i - 1] ? mark->keys[i - 1] : mark->key;
        mark->has_id |= weft_names_an_id(side->keys[i - 1], strlen(side->keys[i - 1]));
    }
    return WEFT_OK;
}

static bool takes_kernel_spans(const struct weft_spans *spans)
{
    return spans->chosen_name ||
           !(spans->conventions.has_own_spans || spans->options.flags & WEFT_SPANS_OF_PROGRAMS);
}

enum weft_status weft_spans_find_mark(struct weft_spans *spans,
                                      const struct weft_class *event_class, bool is_end,
                                      struct mark *mark, struct weft_error **error)
{
    *mark = (struct mark){0};
    const bool is_named = spans->sides[0].pattern != NULL;
    TRY(is_named ? mark_side(spans, event_class, is_end, mark, error)
                 : weft_conventions_find(&spans->conventions, event_class, mark, error));
    if ((mark->role == MARK_END) != is_end ||
        (mark->flags & WEFT_SPAN_IS_OF_KERNEL && !takes_kernel_spans(spans))) {
        mark->role = MARK_NONE;
    }
    const bool is_plain =
        (mark->role == MARK_BEGIN || mark->role == MARK_END) && mark->naming == NAME_FIXED;
    return is_plain && (is_named || spans->has_keys) ? apply_keys(spans, event_class, mark, error)
                                                     : WEFT_OK;
}

bool weft_spans_may_cross(const struct weft_spans *spans, const struct mark *mark)
{
    return spans->run->traces->hosts.count > 1 && !(mark->flags & WEFT_SPAN_IS_OF_KERNEL) &&
           (mark->side ? weft_side_has_only_fields(mark->side) : mark->pairing == PAIR_BY_ID);
}

static bool chooses(const struct weft_spans *spans, const char *name)
{
    return name &&
           (!spans->chosen_name || weft_glob_matches(spans->chosen_name, name, strlen(name)));
}

static void note_base(uint8_t *bases, const struct weft_field *field)
{
    if (field &&
        (field->type->kind == WEFT_KIND_SIGNED || field->type->kind == WEFT_KIND_UNSIGNED)) {
        *bases |= field->type->base == 16 ? BASE_HEXADECIMAL : BASE_OTHER;
    }
}

enum weft_unit weft_spans_unit(const struct weft_spans *spans, const char *field)
{
    uint8_t bases = field ? 0 : spans->bases[0];
    for (size_t i = 0; field && i < spans->options.field_count; i++) {
        bases |= strcmp(field, spans->options.fields[i]) == 0 ? spans->bases[i + 1] : 0;
    }
    return bases == BASE_HEXADECIMAL ? WEFT_UNIT_HEXADECIMAL : WEFT_UNIT_LABEL;
}

static enum weft_status watch(struct weft_spans *spans, const struct weft_class *event_class,
                              bool is_end, struct weft_error **error)
{
    struct mark mark;
    TRY(weft_spans_find_mark(spans, event_class, is_end, &mark, error));
    const bool is_chosen = chooses(spans, mark.name) || chooses(spans, mark.full_name);
    if (mark.role == MARK_NONE || (mark.flags & WEFT_SPAN_IS_OF_KERNEL && !is_chosen)) {
        return WEFT_OK;
    }
    if (spans->mark_hook) {
        return weft_run_hook_class(spans->run, event_class, WEFT_BEFORE_STATE, spans->mark_hook,
                                   spans->options.context, error);
    }
    const size_t field_count = spans->options.field_count;
    struct span_watcher *watcher =
        weft_run_allocate(spans->run, sizeof *watcher + field_count * sizeof(struct weft_field *));
    if (!watcher || !weft_holes_add_class(&spans->open.holes, event_class)) {
        return weft_fail_memory(error);
    }
    *watcher =
        (struct span_watcher){spans, mark, is_chosen, weft_spans_may_cross(spans, &mark), NULL};
    if (mark.is_of_cpu) {
        TRY(weft_class_find_value(event_class, "context.common_pid", &watcher->tid, error));
    }
    for (size_t i = 0; i < field_count; i++) {
        TRY(weft_class_find_value(event_class, spans->options.fields[i], &watcher->fields[i],
                                  error));
        note_base(&spans->bases[i + 1], watcher->fields[i]);
    }
    note_base(spans->bases, is_chosen && mark.naming != NAME_BY_ADDRESS ? mark.key : NULL);
    spans->is_possible |= mark.role == MARK_BEGIN || mark.role == MARK_ATRACE;
    return weft_run_watch_class(spans->run, event_class, weft_spans_take_event, watcher, error);
}

/* Fails, with the nearest names, unless an event of the set that may begin a span has the field. */
static enum weft_status check_field(struct weft_spans *spans, const char *name,
                                    struct weft_error **error)
{
    const struct weft_traces *traces = spans->run->traces;
    const char *pattern = spans->sides[0].pattern;
    struct nearest nearest = {.wanted = name};
    for (size_t i = 0; i < traces->class_count; i++) {
        const struct weft_field *field = NULL;
        struct mark mark;
        TRY(weft_spans_find_mark(spans, &traces->classes[i], false, &mark, error));
        if (mark.role != MARK_NONE) {
            TRY(weft_class_find_value(&traces->classes[i], name, &field, error));
            weft_nearest_offer_fields(&nearest, &traces->classes[i]);
        }
        if (field) {
            return WEFT_OK;
        }
    }
    const char *complaint = weft_arena_printf(&spans->run->arena, "%s has no number or text named",
                                              pattern ? pattern : "the begin of a span");
    return complaint ? weft_fail_unknown(error, complaint, &nearest) : weft_fail_memory(error);
}

static enum weft_status check_arguments(struct weft_spans *spans, struct weft_error **error)
{
    const struct weft_traces *traces = spans->run->traces;
    const struct conventions *conventions = &spans->conventions;
    if (spans->sides[0].pattern) {
        TRY(weft_side_check(&spans->sides[0], traces, error));
        TRY(weft_side_check(&spans->sides[1], traces, error));
    } else if (spans->options.flags & WEFT_SPANS_REQUIRED && !conventions->has_own_spans &&
               !(conventions->has_kernel_spans && takes_kernel_spans(spans))) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "no events here are named as a begin and its end are, so %s needs "
                         "--begin-event and --end-event; 'weft count' lists the names",
                         spans->run->analysis.name);
    } else if (spans->has_keys) {
        struct side any = spans->sides[0];
        any.pattern = "*";
        TRY(weft_side_check(&any, traces, error));
    }
    for (size_t i = 0; i < spans->options.field_count; i++) {
        TRY(check_field(spans, spans->options.fields[i], error));
    }
    return WEFT_OK;
}

enum weft_status weft_spans_start(struct weft_spans *spans, struct weft_error **error)
{
    const struct weft_run *run = spans->run;
    if (!run->state) {
        return weft_fail(error, WEFT_ERROR_USAGE, "%s starts its spans outside `start`",
                         run->analysis.name);
    }
    if (!spans->sides[0].pattern) {
        TRY(weft_conventions_survey(&spans->conventions, run->traces, run, error));
    }
    TRY(check_arguments(spans, error));
    const struct class_range classes = weft_host_classes(run->traces, run->host);
    for (size_t i = 0; i < classes.count; i++) {
        const struct weft_class *event_class = &run->traces->classes[classes.first + i];
        /* The end goes first, so that one event can close a period and open the next. */
        if (event_class->trace->host == run->host) {
            TRY(watch(spans, event_class, true, error));
            TRY(watch(spans, event_class, false, error));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_spans_finish(struct weft_spans *spans, struct weft_error **error)
{
    TRY(weft_spans_cross_hosts(spans, error));
    for (size_t i = 0; i < spans->lone_ends.count; i++) {
        const struct lone_end *end = &spans->lone_ends.items[i];
        TRY(end->is_selected ? weft_spans_tell_unmatched(spans, &end->span, error) : WEFT_OK);
    }
    for (struct open_span *span = spans->open.latest; span; span = span->links[LIST_OF_ALL].older) {
        if (span->is_selected) {
            TRY(weft_spans_tell_unmatched(spans, &span->span, error));
        }
    }
    for (size_t i = 0; spans->stacks && i < weft_stacks_warning_count(spans->stacks); i++) {
        TRY(weft_run_warn(spans->run, error, "%s", weft_stacks_warning(spans->stacks, i)));
    }
    for (size_t i = 0; !(spans->options.flags & WEFT_SPANS_QUIET) && i < SPAN_ODDITY_COUNT; i++) {
        TRY(weft_run_count_oddity(spans->run, oddity_names[i], spans->oddities[i], error));
    }
    return WEFT_OK;
}

enum weft_status weft_traces_may_have_spans(const struct weft_traces *traces, bool *may,
                                            struct weft_error **error)
{
    struct conventions conventions = {0};
    const enum weft_status status = weft_conventions_survey(&conventions, traces, NULL, error);
    *may = conventions.has_own_spans;
    weft_conventions_release(&conventions);
    return status;
}

bool weft_spans_are_possible(const struct weft_spans *spans)
{
    return spans->is_possible;
}

const struct weft_span *weft_spans_innermost(const struct weft_spans *spans,
                                             const struct weft_thread *thread)
{
    const struct lane *lane = weft_map_get(&spans->open.lanes, weft_lane_number(thread, -1));
    const struct open_span *span = !lane                ? NULL
                                   : lane->innermost[0] ? lane->innermost[0]
                                                        : lane->innermost[1];
    return span ? &span->span : NULL;
}
