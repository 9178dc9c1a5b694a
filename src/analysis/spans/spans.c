/* The time between events that the user names as a begin and an end, or else between markers. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/spans/endpoints.h"
#include "analysis/spans/holes.h"
#include "analysis/spans/markers.h"
#include "analysis/spans/open.h"
#include "base/error.h"
#include "base/intern.h"
#include "decode/field.h"

/* The first two are also the grouping's figures. */
enum failure {
    UNMATCHED_BEGIN,
    UNMATCHED_END,
    ACROSS_LOSS,
    BACKWARDS,
    UNKNOWN_THREAD, /* measured all the same, as a program with one thread needs no key */
    FAILURE_KINDS,
};

static const char *const failure_names[] = {
    [UNMATCHED_BEGIN] = "begin events without an end",
    [UNMATCHED_END] = "end events without a begin",
    [ACROSS_LOSS] = "pairs left out because events were lost between them",
    [BACKWARDS] = "pairs left out because time went back between them",
    [UNKNOWN_THREAD] = ("pairs whose thread is unknown, and so may be wrong (record the contexts "
                        "vtid and vpid, or give --key)"),
};

static const struct weft_column figures[] = {
    {"unmatched_begins", WEFT_UNIT_COUNT, 0},
    {"unmatched_ends", WEFT_UNIT_COUNT, 0},
};

static const struct weft_key built_in_keys[] = {
    {"host", WEFT_KEY_HOST, NULL},     {"span", WEFT_KEY_TEXT, NULL},
    {"cpu", WEFT_KEY_CPU, NULL},       {"process", WEFT_KEY_PROCESS, NULL},
    {"thread", WEFT_KEY_THREAD, NULL}, {"command", WEFT_KEY_COMMAND, NULL},
};

struct spans {
    struct weft_grouping grouping;
    struct weft_key keys[COUNT_OF(built_in_keys) + 2]; /* then a field, if any, and the end */
    struct side begin;
    struct side end;
    bool follows_markers;
    struct open_spans open;
    struct holes holes;
    struct intern_set texts;
    struct buffer key;
    uint64_t failures[FAILURE_KINDS];
};

/* The data of one hook. */
struct watcher {
    struct spans *spans;
    struct mark mark;
    const char *span_name; /* interned */
    const struct weft_field *marker_text;
};

static void count_failure(struct spans *spans, enum failure failure,
                          const struct weft_subject *subject, int64_t time_ns)
{
    spans->failures[failure]++;
    if (failure < COUNT_OF(figures)) {
        weft_grouping_numbers(&spans->grouping, subject, time_ns)[failure]++;
    }
}

/* Leaves the event's key in `spans->key`. */
static enum weft_status read_event(const struct watcher *watcher, const struct weft_event *event,
                                   struct weft_subject *subject, struct weft_error **error)
{
    struct spans *spans = watcher->spans;
    struct weft_state *state = spans->grouping.run->state;
    if (event->time_ns == WEFT_TIME_UNKNOWN) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED, "the events %s have no time",
                         weft_class_of(event)->name);
    }
    *subject = (struct weft_subject){
        {weft_cpu_of(event), NULL, NULL}, watcher->span_name, NULL, WEFT_NO_NUMBER};
    if (state) {
        subject->activity = weft_state_activity(state, event);
    }
    spans->key.length = 0;
    weft_buffer_append(&spans->key, (const void *)&watcher->span_name, sizeof watcher->span_name);
    weft_mark_append_key(&watcher->mark, event, &subject->activity, &spans->key);
    return spans->key.failed ? weft_fail_memory(error) : WEFT_OK;
}

/* False when memory runs out. */
static bool read_shown(const struct watcher *watcher, const struct weft_event *event,
                       struct weft_subject *subject)
{
    const struct weft_field *field = watcher->mark.shown;
    char digits[sizeof "-1.2345678901234567e-308"];
    const char *text = NULL;
    size_t length = 0;
    uint64_t bits = 0;
    double real = 0;
    if (weft_event_read_unsigned(event, field, &bits)) {
        text = weft_type_label(field->type, bits);
        const bool is_signed = field->type->kind == WEFT_KIND_SIGNED;
        if (!text && (is_signed ? (int64_t)bits != WEFT_NO_NUMBER : bits <= INT64_MAX)) {
            subject->number = (int64_t)bits;
            return true;
        }
        (void)snprintf(digits, sizeof digits, is_signed ? "-%" PRIu64 : "%" PRIu64, bits);
        text = text ? text : digits;
        length = strlen(text);
    } else if (weft_event_read_real(event, field, &real)) {
        text = digits;
        length = (size_t)snprintf(digits, sizeof digits, "%g", real);
    } else if (!weft_event_read_text(event, field, &text, &length)) {
        return true;
    }
    const struct interned *entry = weft_intern(&watcher->spans->texts, text, length);
    subject->detail = entry ? entry->bytes : NULL;
    return entry != NULL;
}

static enum weft_status begin_span(const struct watcher *watcher, const struct weft_event *event,
                                   struct weft_subject subject, struct weft_error **error)
{
    struct spans *spans = watcher->spans;
    struct open_span *span = weft_open_spans_add(&spans->open, &spans->key);
    if (!span || (watcher->mark.shown && !read_shown(watcher, event, &subject))) {
        return weft_fail_memory(error);
    }
    span->subject = subject;
    span->begin_ns = event->time_ns;
    span->is_selected = weft_run_filter_keeps(spans->grouping.run, NULL);
    return WEFT_OK;
}

static void measure(struct spans *spans, const struct open_span *span, int64_t end_ns)
{
    if (end_ns < span->begin_ns) {
        count_failure(spans, BACKWARDS, &span->subject, end_ns);
    } else if (weft_holes_interrupt(&spans->holes, span->begin_ns, end_ns)) {
        count_failure(spans, ACROSS_LOSS, &span->subject, end_ns);
    } else {
        spans->failures[UNKNOWN_THREAD] +=
            !span->subject.activity.thread && weft_side_needs_state(&spans->begin);
        weft_grouping_add_duration(&spans->grouping, &span->subject, span->begin_ns, end_ns);
    }
}

static void end_span(struct spans *spans, const struct weft_event *event,
                     const struct weft_subject *subject)
{
    const struct weft_run *run = spans->grouping.run;
    struct open_span *span = weft_open_spans_take(&spans->open, &spans->key);
    if (weft_run_covers(run, event->time_ns) &&
        ((span && span->is_selected) || weft_run_filter_keeps(run, NULL))) {
        if (span) {
            measure(spans, span, event->time_ns);
        } else {
            count_failure(spans, UNMATCHED_END, subject, event->time_ns);
        }
    }
    free(span);
}

static enum weft_status on_begin(void *data, const struct weft_event *event,
                                 struct weft_error **error)
{
    struct weft_subject subject;
    TRY(read_event(data, event, &subject, error));
    return begin_span(data, event, subject, error);
}

static enum weft_status on_end(void *data, const struct weft_event *event,
                               struct weft_error **error)
{
    const struct watcher *watcher = data;
    struct weft_subject subject;
    TRY(read_event(watcher, event, &subject, error));
    end_span(watcher->spans, event, &subject);
    return WEFT_OK;
}

static enum weft_status on_marker(void *data, const struct weft_event *event,
                                  struct weft_error **error)
{
    const struct watcher *watcher = data;
    struct spans *spans = watcher->spans;
    const char *text = NULL;
    size_t length = 0;
    struct marker marker;
    if (!weft_event_read_text(event, watcher->marker_text, &text, &length) ||
        !weft_marker_parse(text, length, &marker)) {
        return WEFT_OK;
    }
    struct weft_subject subject;
    TRY(read_event(watcher, event, &subject, error));
    if (marker.identity) {
        spans->key.length = 0;
        weft_buffer_append(&spans->key, marker.identity, marker.identity_length);
    }
    const struct interned *name =
        marker.name ? weft_intern(&spans->texts, marker.name, marker.name_length) : NULL;
    if (spans->key.failed || (marker.name && !name)) {
        return weft_fail_memory(error);
    }
    subject.text = name ? name->bytes : watcher->span_name;
    if (marker.is_begin) {
        return begin_span(watcher, event, subject, error);
    }
    end_span(spans, event, &subject);
    return WEFT_OK;
}

static bool is_built_in(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(built_in_keys); index++) {
        if (strcasecmp(name, built_in_keys[index].name) == 0) {
            return true;
        }
    }
    return false;
}

/* A name in --by that is not built in is a field of the begin event. */
static enum weft_status offer_keys(struct spans *spans, struct weft_run *run,
                                   struct weft_error **error)
{
    memcpy(spans->keys, built_in_keys, sizeof built_in_keys);
    const char *list = weft_run_argument(run, "by");
    struct side named = {0};
    if (list) {
        TRY(weft_side_set_keys(&named, &run->arena, list, error));
    }
    for (size_t index = 0; index < named.key_count; index++) {
        const char *name = named.keys[index];
        if (is_built_in(name)) {
            continue;
        }
        if (spans->begin.shown) {
            return weft_fail(
                error, WEFT_ERROR_USAGE,
                "--by takes host, span, cpu, process, thread, command and one field, but got "
                "both '%s' and '%s'",
                spans->begin.shown, name);
        }
        spans->begin.shown = name;
        spans->keys[COUNT_OF(built_in_keys)] = (struct weft_key){name, WEFT_KEY_VALUE, NULL};
    }
    return WEFT_OK;
}

static enum weft_status fail_unnamed(struct weft_error **error)
{
    return weft_fail(error, WEFT_ERROR_USAGE,
                     "spans needs --begin-event and --end-event; 'weft count' lists the names");
}

static enum weft_status read_sides(struct spans *spans, struct weft_run *run,
                                   struct weft_error **error)
{
    spans->begin.pattern = weft_run_argument(run, "begin-event");
    spans->end.pattern = weft_run_argument(run, "end-event");
    spans->follows_markers = !spans->begin.pattern && !spans->end.pattern;
    if (spans->follows_markers) {
        spans->begin.pattern = spans->end.pattern = "*";
    }
    if (!spans->begin.pattern || !spans->end.pattern) {
        return fail_unnamed(error);
    }
    const char *key = weft_run_argument(run, "key");
    const char *end_key = weft_run_argument(run, "end-key");
    key = key ? key : "state.tid";
    TRY(weft_side_set_keys(&spans->begin, &run->arena, key, error));
    TRY(weft_side_set_keys(&spans->end, &run->arena, end_key ? end_key : key, error));
    if (spans->begin.key_count != spans->end.key_count) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--key and --end-key need as many fields each");
    }
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct spans *spans = context;
    TRY(read_sides(spans, run, error));
    TRY(offer_keys(spans, run, error));
    const struct weft_grouping_shape shape = {
        .keys = spans->keys,
        .default_keys = "span",
        .figures = figures,
        .figure_count = COUNT_OF(figures),
        .has_durations = true,
        .order = "total_ns",
    };
    TRY(weft_grouping_prepare(&spans->grouping, run, &shape, error));
    TRY(spans->begin.shown
            ? weft_grouping_name_field_key(&spans->grouping, spans->begin.shown, error)
            : WEFT_OK);
    run->needs_hindsight = true; /* a begin is unmatched only if no later event ends it */
    run->uses_state |= weft_side_needs_state(&spans->begin) || weft_side_needs_state(&spans->end) ||
                       (spans->grouping.keys.kinds & KINDS_OF_THREAD) != 0;
    return WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct spans *spans = context;
    const struct weft_field *text = NULL;
    for (size_t i = 0; spans->follows_markers && !text; i++) {
        TRY(i < weft_traces_class_count(run->traces)
                ? weft_marker_find_text(weft_traces_class(run->traces, i), &text, error)
                : fail_unnamed(error));
    }
    TRY(weft_side_check(&spans->begin, run->traces, error));
    return weft_side_check(&spans->end, run->traces, error);
}

/* With wildcards on both sides, what they stand for names the span and must agree. */
static const char *name_span(struct spans *spans, const struct side *side, const char *class_name)
{
    const char *name = spans->begin.pattern;
    size_t length = strlen(name);
    if (spans->follows_markers) {
        return "(unknown)"; /* of an end whose begin is missing */
    }
    if (strpbrk(spans->begin.pattern, "*?") && strpbrk(spans->end.pattern, "*?")) {
        name = weft_side_stem(side, class_name, &length);
    }
    const struct interned *entry = weft_intern(&spans->texts, name, length);
    return entry ? entry->bytes : NULL;
}

static enum weft_status watch(struct spans *spans, const struct side *side,
                              const struct weft_class *event_class, weft_hook *hook,
                              struct weft_error **error)
{
    struct mark mark;
    const struct weft_field *text = NULL;
    TRY(weft_mark_bind(&mark, side, event_class, error));
    TRY(spans->follows_markers ? weft_marker_find_text(event_class, &text, error) : WEFT_OK);
    if (!mark.side || (spans->follows_markers && !text)) {
        return WEFT_OK;
    }
    struct watcher *watcher = weft_run_allocate(spans->grouping.run, sizeof *watcher);
    const char *name = name_span(spans, side, event_class->name);
    if (!watcher || !name || !weft_holes_add_class(&spans->holes, event_class)) {
        return weft_fail_memory(error);
    }
    *watcher = (struct watcher){spans, mark, name, text};
    if (mark.shown) {
        TRY(weft_grouping_note_field(&spans->grouping, mark.shown, error));
    }
    return weft_run_watch_class(spans->grouping.run, event_class, hook, watcher, error);
}

/* The end goes first, so that one event can close a period and open the next. */
static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    (void)run;
    struct spans *spans = context;
    if (spans->follows_markers) {
        return watch(spans, &spans->begin, event_class, on_marker, error);
    }
    TRY(watch(spans, &spans->end, event_class, on_end, error));
    return watch(spans, &spans->begin, event_class, on_begin, error);
}

static void count_unended(void *context, struct open_span *span)
{
    struct spans *spans = context;
    if (span->is_selected && weft_run_covers(spans->grouping.run, span->begin_ns)) {
        count_failure(spans, UNMATCHED_BEGIN, &span->subject, span->begin_ns);
    }
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct spans *spans = context;
    weft_open_spans_visit(&spans->open, count_unended, spans);
    for (size_t failure = 0; failure < FAILURE_KINDS; failure++) {
        TRY(weft_run_count_oddity(run, failure_names[failure], spans->failures[failure], error));
    }
    return weft_grouping_store(context, error);
}

static void release(void *context)
{
    struct spans *spans = context;
    weft_open_spans_release(&spans->open);
    weft_holes_release(&spans->holes);
    weft_intern_release(&spans->texts);
    weft_buffer_release(&spans->key);
    weft_grouping_release(context);
}

static const struct weft_analysis_option options[] = {
    {"begin-event", "NAME", "the event that begins a span; may have * and ?"},
    {"end-event", "NAME", "the event that ends it"},
    {"key", "FIELDS", "what must be equal in the two (default: the thread, state.tid)"},
    {"end-key", "FIELDS", "the same fields, if the end event names them differently"},
    {"by", "KEYS",
     "any of host, span, cpu, process, thread, command, and a field of the begin event"},
    DURATION_OPTIONS,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_spans_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "spans",
    .summary = "time between your own begin and end events",
    .description = "An end closes the latest open begin of its host with the same key, so spans "
                   "may nest and overlap. If both names have wildcards, what these stand for must "
                   "agree too, and names the span. A span is kept if --filter keeps either of its "
                   "events. Events without a partner are counted, and nothing is paired across "
                   "lost events. With no events named, it measures the slices of atrace's markers.",
    .examples = "weft spans --begin-event app:request_begin --end-event app:request_end --key id "
                "--worst 5 TRACE\n"
                "weft spans --begin-event 'app:*_begin' --end-event 'app:*_end' TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct spans),
    .prepare = prepare,
    .start = start,
    .bind = bind,
    .finish = finish,
    .present = weft_grouping_present,
    .release = release,
};
