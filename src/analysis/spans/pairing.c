/* From events to spans. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/spans/finder.h"
#include "analysis/spans/markers.h"
#include "base/error.h"
#include "decode/field.h"
#include "filter/glob.h"

/* A begin or an end. What is compared of it is in `spans->key`. */
struct sighting {
    const struct span_watcher *watcher;
    const struct weft_event *event;
    struct span_sought sought;
    struct weft_span span;
    bool has_id;
};

static bool take_name(struct weft_spans *spans, struct interned *name, struct weft_span *span)
{
    static const bool verdicts[] = {false, true};
    if (!name) {
        return false;
    }
    if (!name->value) {
        name->value =
            (void *)&verdicts[!spans->chosen_name ||
                              weft_glob_matches(spans->chosen_name, name->bytes, name->length)];
    }
    span->name = name->bytes;
    span->flags &= ~(uint32_t)WEFT_SPAN_IS_UNCHOSEN;
    span->flags |= *(const bool *)name->value ? 0 : WEFT_SPAN_IS_UNCHOSEN;
    return true;
}

/* The entry of an address in the event's process. NULL when memory runs out. */
static struct interned *find_address(const struct sighting *sighting, uint64_t address)
{
    const struct weft_thread *thread = sighting->span.activity.thread;
    const uint64_t words[] = {(uintptr_t)sighting->watcher->mark.family, address,
                              (uint64_t)(thread ? thread->pid : -1)};
    return weft_intern(&sighting->watcher->spans->names_by_key, words, sizeof words);
}

static enum weft_status name_function(struct sighting *sighting, uint64_t address,
                                      struct interned **name, struct weft_error **error)
{
    struct weft_spans *spans = sighting->watcher->spans;
    const struct weft_frame *frame = NULL;
    TRY(spans->stacks ? WEFT_OK : weft_stacks_create(spans->run->traces, &spans->stacks, error));
    TRY(weft_stacks_name(spans->stacks, sighting->event, address, &frame, error));
    *name = weft_map_get(&spans->names_by_frame, (uintptr_t)frame);
    if (!*name && (*name = weft_intern(&spans->names, frame->name, strlen(frame->name))) &&
        !weft_map_put(&spans->names_by_frame, (uintptr_t)frame, *name)) {
        *name = NULL;
    }
    return WEFT_OK;
}

/* One that was registered before the recording began has only its address. */
static struct interned *name_callback(const struct sighting *sighting, uint64_t address)
{
    struct interned *entry = find_address(sighting, address);
    if (entry && !entry->value) {
        char name[sizeof "callback 0x0123456789abcdef"];
        const int length = snprintf(name, sizeof name, "callback 0x%" PRIx64, address);
        entry->value = weft_intern(&sighting->watcher->spans->names, name, (size_t)length);
    }
    return entry ? entry->value : NULL;
}

static enum weft_status find_name(struct sighting *sighting, struct weft_error **error)
{
    struct weft_spans *spans = sighting->watcher->spans;
    const struct mark *mark = &sighting->watcher->mark;
    const struct weft_event *event = sighting->event;
    struct interned *name = NULL;
    const char *text = NULL;
    size_t length = 0;
    uint64_t address = 0;
    if (mark->naming == NAME_FIXED) {
        return WEFT_OK;
    }
    if ((weft_event_read_text(event, mark->label, &text, &length) && length > 0) ||
        weft_event_read_text(event, mark->key, &text, &length)) {
        name = weft_intern(&spans->names, text, length);
    } else if (mark->is_keyed_by_depth || !weft_event_read_unsigned(event, mark->key, &address)) {
        return WEFT_OK;
    } else if (mark->naming == NAME_BY_ADDRESS) {
        TRY(name_function(sighting, address, &name, error));
    } else {
        name = name_callback(sighting, address);
    }
    return take_name(spans, name, &sighting->span) ? WEFT_OK : weft_fail_memory(error);
}

static bool learn_name(const struct sighting *sighting)
{
    const struct mark *mark = &sighting->watcher->mark;
    const char *text = NULL;
    size_t length = 0;
    uint64_t address = 0;
    if (!weft_event_read_unsigned(sighting->event, mark->key, &address) ||
        !weft_event_read_text(sighting->event, mark->label, &text, &length)) {
        return true;
    }
    struct interned *entry = find_address(sighting, address);
    return entry && (entry->value = weft_intern(&sighting->watcher->spans->names, text, length));
}

/* Several fields make one text, with commas. */
static struct weft_cell read_key(const struct sighting *sighting, struct buffer *texts)
{
    const struct mark *mark = &sighting->watcher->mark;
    size_t count = 0;
    for (size_t i = 0; mark->side && i < mark->side->key_count; i++) {
        count += mark->keys[i] != NULL;
    }
    if (count < 2) {
        return mark->key && mark->naming != NAME_BY_ADDRESS
                   ? weft_cell_of_field(sighting->event, mark->key, texts)
                   : sighting->span.key;
    }
    const struct weft_cell whole = {WEFT_CELL_TEXT, (int64_t)texts->length, NULL};
    for (size_t i = 0; i < mark->side->key_count; i++) {
        if (!mark->keys[i]) {
            continue;
        }
        const struct weft_cell cell = weft_cell_of_field(sighting->event, mark->keys[i], texts);
        if (cell.kind == WEFT_CELL_TEXT) {
            texts->length -= !texts->failed;
        } else if (cell.kind == WEFT_CELL_SIGNED) {
            weft_buffer_printf(texts, "%" PRId64, cell.integer);
        } else if (cell.kind == WEFT_CELL_UNSIGNED) {
            weft_buffer_printf(texts, "%" PRIu64, (uint64_t)cell.integer);
        }
        weft_buffer_append(texts, --count > 0 ? "," : "", 1);
    }
    return whole;
}

static struct weft_cell place_text(struct weft_cell cell, const char *texts)
{
    return cell.kind == WEFT_CELL_TEXT ? weft_cell_text(texts + cell.integer) : cell;
}

static enum weft_status begin_span(struct sighting *sighting, struct weft_error **error)
{
    const struct span_watcher *watcher = sighting->watcher;
    struct weft_spans *spans = watcher->spans;
    struct buffer *texts = &spans->texts;
    const size_t field_count = spans->options.field_count;
    const struct weft_cell key = read_key(sighting, texts);
    for (size_t i = 0; i < field_count; i++) {
        spans->cells[i] = weft_cell_of_field(sighting->event, watcher->fields[i], texts);
    }
    TRY(find_name(sighting, error));
    const size_t key_length = spans->key.length;
    struct open_span *span =
        texts->failed
            ? NULL
            : malloc(sizeof *span + field_count * sizeof *span->cells + key_length + texts->length);
    if (!span) {
        return weft_fail_memory(error);
    }
    *span = (struct open_span){
        .span = sighting->span,
        .mark = &watcher->mark,
        .lane = sighting->sought.lane,
        .family = sighting->sought.family,
        .is_keyed = sighting->sought.pairing != PAIR_BY_THREAD,
        .has_id = sighting->has_id,
        .is_selected = weft_run_filter_keeps(spans->run, NULL),
        .key_length = key_length,
        .key = (char *)&span->cells[field_count],
    };
    if (key_length > 0) {
        memcpy(span->key, spans->key.bytes, key_length);
    }
    if (texts->length > 0) {
        memcpy(span->key + key_length, texts->bytes, texts->length);
    }
    for (size_t i = 0; i < field_count; i++) {
        span->cells[i] = place_text(spans->cells[i], span->key + key_length);
    }
    span->span.key = place_text(key, span->key + key_length);
    span->span.fields = span->cells;
    span->span.begin_ns = sighting->event->time_ns;
    if (!weft_open_spans_add(&spans->open, span)) {
        return weft_fail_memory(error);
    }
    return spans->options.on_open
               ? spans->options.on_open(spans->options.context, &span->span, error)
               : WEFT_OK;
}

enum weft_status weft_spans_tell_unmatched(struct weft_spans *spans, const struct weft_span *span,
                                           struct weft_error **error)
{
    const bool is_end = span->begin_ns == WEFT_TIME_UNKNOWN;
    if (span->flags & WEFT_SPAN_IS_UNCHOSEN ||
        !weft_run_covers(spans->run, is_end ? span->end_ns : span->begin_ns)) {
        return WEFT_OK;
    }
    spans->oddities[is_end ? UNMATCHED_END : UNMATCHED_BEGIN]++;
    return spans->options.on_unmatched
               ? spans->options.on_unmatched(spans->options.context, span, error)
               : WEFT_OK;
}

static bool may_be_mispaired(const struct open_span *span)
{
    const struct mark *mark = span->mark;
    return !span->span.activity.thread && !mark->is_of_cpu &&
           !(span->span.flags & (WEFT_SPAN_IS_ASYNC | WEFT_SPAN_IS_OF_KERNEL)) &&
           (mark->side ? weft_side_needs_state(mark->side) : mark->pairing != PAIR_BY_ID);
}

enum weft_status weft_spans_tell_end(struct weft_spans *spans, struct open_span *span,
                                     int64_t end_ns, bool is_end_selected,
                                     struct weft_error **error)
{
    const struct weft_spans_options *options = &spans->options;
    const int64_t begin_ns = span->span.begin_ns;
    int64_t duration_ns = 0;
    const bool is_backwards =
        __builtin_sub_overflow(end_ns, begin_ns, &duration_ns) || duration_ns < 0;
    const bool is_whole =
        !is_backwards && !weft_holes_interrupt(&spans->open.holes, begin_ns, end_ns);
    if (is_whole) {
        weft_open_span_end(span, end_ns);
    }
    span->span.end_ns = end_ns;
    if (weft_run_covers(spans->run, end_ns) && !(span->span.flags & WEFT_SPAN_IS_UNCHOSEN) &&
        (span->is_selected || is_end_selected)) {
        if (is_whole) {
            spans->oddities[UNKNOWN_THREAD] += may_be_mispaired(span);
            spans->oddities[ACROSS_HOSTS] += span->span.end_host != spans->run->host;
            TRY(options->on_span ? options->on_span(options->context, &span->span, error)
                                 : WEFT_OK);
        } else {
            spans->oddities[is_backwards ? BACKWARDS : ACROSS_LOSS]++;
        }
    }
    return options->on_close ? options->on_close(options->context, &span->span, error) : WEFT_OK;
}

static enum weft_status end_nothing(struct sighting *sighting, struct weft_error **error)
{
    struct weft_spans *spans = sighting->watcher->spans;
    const bool is_selected = weft_run_filter_keeps(spans->run, NULL);
    memset(spans->cells, 0, spans->options.field_count * sizeof *spans->cells);
    sighting->span.fields = spans->cells;
    sighting->span.end_ns = sighting->event->time_ns;
    TRY(find_name(sighting, error));
    if (!sighting->watcher->may_cross) {
        return is_selected ? weft_spans_tell_unmatched(spans, &sighting->span, error) : WEFT_OK;
    }
    const struct lone_end end = {
        sighting->span, sighting->sought.family,
        weft_arena_copy(&spans->open.arena, spans->key.bytes, spans->key.length), spans->key.length,
        is_selected};
    return end.key && VECTOR_PUSH(&spans->lone_ends, end) ? WEFT_OK : weft_fail_memory(error);
}

/* A function that returns has left those that it called, as by longjmp or an exception. */
static enum weft_status unwind(struct weft_spans *spans, const struct open_span *span,
                               int64_t time_ns, struct weft_error **error)
{
    while (span->links[LIST_OF_FAMILY].newer) {
        struct open_span *inner =
            weft_map_get(&span->lane->latest_by_family, (uintptr_t)span->family);
        TRY(inner->is_selected ? weft_spans_tell_unmatched(spans, &inner->span, error) : WEFT_OK);
        inner->span.end_ns = time_ns;
        if (spans->options.on_close) {
            TRY(spans->options.on_close(spans->options.context, &inner->span, error));
        }
        weft_open_spans_remove(&spans->open, inner);
    }
    return WEFT_OK;
}

/* The function-graph tracer times a call itself, and leaves out the cost of its own events. */
static bool read_duration(const struct sighting *sighting, int64_t *duration_ns)
{
    const struct mark *mark = &sighting->watcher->mark;
    int64_t call_ns = 0;
    int64_t return_ns = 0;
    if (mark->call_ns && weft_event_read_signed(sighting->event, mark->call_ns, &call_ns) &&
        weft_event_read_signed(sighting->event, mark->return_ns, &return_ns)) {
        return !__builtin_sub_overflow(return_ns, call_ns, duration_ns) && *duration_ns >= 0;
    }
    return mark->duration_ns &&
           weft_event_read_signed(sighting->event, mark->duration_ns, duration_ns) &&
           *duration_ns >= 0;
}

static enum weft_status end_span(struct sighting *sighting, struct weft_error **error)
{
    struct weft_spans *spans = sighting->watcher->spans;
    const struct mark *mark = &sighting->watcher->mark;
    int64_t end_ns = sighting->event->time_ns;
    struct open_span *span = weft_open_spans_find(&spans->open, &sighting->sought);
    if (!span) {
        return end_nothing(sighting, error);
    }
    TRY(mark->pairing == PAIR_BY_FRAME ? unwind(spans, span, end_ns, error) : WEFT_OK);
    int64_t duration_ns = 0;
    if (read_duration(sighting, &duration_ns) && end_ns >= 0 && end_ns < INT64_MAX - duration_ns) {
        end_ns += mark->role == MARK_BEGIN ? duration_ns : 0;
        span->span.begin_ns = end_ns - duration_ns;
    }
    span->span.end_thread = sighting->span.activity.thread;
    span->span.end_tid = span->span.end_thread ? span->span.end_thread->tid : -1;
    spans->paired_count += sighting->watcher->may_cross;
    TRY(weft_spans_tell_end(spans, span, end_ns,
                            !span->is_selected && weft_run_filter_keeps(spans->run, NULL), error));
    weft_open_spans_remove(&spans->open, span);
    return WEFT_OK;
}

static void identify_async_slice(struct sighting *sighting, const struct atrace_marker *marker)
{
    struct weft_spans *spans = sighting->watcher->spans;
    const struct atrace_text parts[] = {marker->pid, marker->track, marker->cookie};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        weft_buffer_append(&spans->key, parts[i].bytes, parts[i].length);
        weft_buffer_append(&spans->key, "|", 1);
    }
    sighting->sought.pairing = PAIR_BY_KEY;
    sighting->sought.family++; /* any other address than that of the slices of threads */
    sighting->span.flags |= WEFT_SPAN_IS_ASYNC;
}

static enum weft_status take_marker(struct sighting *sighting, struct weft_error **error)
{
    struct weft_spans *spans = sighting->watcher->spans;
    const char *text = NULL;
    size_t length = 0;
    if (!weft_event_read_text(sighting->event, sighting->watcher->mark.label, &text, &length)) {
        return WEFT_OK;
    }
    const struct atrace_marker marker = weft_atrace_parse(text, length);
    int64_t *coming_key = &sighting->sought.lane->coming_key;
    int64_t key = *coming_key;
    if (marker.kind == ATRACE_COUNTER || marker.kind == ATRACE_OTHER) {
        const bool is_id = marker.kind == ATRACE_COUNTER &&
                           weft_names_an_id(marker.name.bytes, marker.name.length);
        *coming_key = is_id ? marker.value : key;
        return WEFT_OK;
    }
    *coming_key = WEFT_NO_NUMBER;
    if (marker.kind == ATRACE_END) {
        return end_span(sighting, error);
    }
    if (marker.kind != ATRACE_BEGIN) {
        identify_async_slice(sighting, &marker);
        key = marker.value;
    }
    struct interned *name = weft_intern(&spans->names, marker.name.bytes, marker.name.length);
    if (spans->key.failed || !take_name(spans, name, &sighting->span)) {
        return weft_fail_memory(error);
    }
    if (marker.kind == ATRACE_ASYNC_END) {
        return end_span(sighting, error);
    }
    sighting->span.key = key == WEFT_NO_NUMBER ? (struct weft_cell){0} : weft_cell_signed(key);
    return begin_span(sighting, error);
}

/* A thread still runs a few of the scheduler's functions after the event of its switch. */
static struct weft_activity find_activity(const struct span_watcher *watcher,
                                          const struct weft_event *event)
{
    struct weft_state *state = watcher->spans->run->state;
    struct weft_activity activity = weft_state_activity(state, event);
    int64_t tid = 0;
    if (watcher->tid && weft_event_read_signed(event, watcher->tid, &tid) && tid >= 0 &&
        (!activity.thread || activity.thread->tid != tid)) {
        activity.thread = tid > 0 ? weft_state_find_thread(state, tid) : NULL;
    }
    return activity;
}

enum weft_status weft_spans_take_event(void *data, const struct weft_event *event,
                                       struct weft_error **error)
{
    const struct span_watcher *watcher = data;
    const struct mark *mark = &watcher->mark;
    struct weft_spans *spans = watcher->spans;
    if (event->time_ns == WEFT_TIME_UNKNOWN) {
        return mark->side ? weft_fail(error, WEFT_ERROR_UNSUPPORTED, "the events %s have no time",
                                      weft_class_of(event)->name)
                          : WEFT_OK;
    }
    const struct weft_activity activity = find_activity(watcher, event);
    /* The kernel's code stays on its CPU for the most part, and a program's does not. */
    const bool is_of_cpu = (mark->flags & WEFT_SPAN_IS_OF_KERNEL || mark->is_of_cpu) &&
                           (!activity.thread || activity.thread->is_idle);
    const uint64_t lane_number =
        is_of_cpu ? weft_lane_number(NULL, activity.cpu) : weft_lane_number(activity.thread, -1);
    struct sighting sighting = {
        watcher,
        event,
        {weft_open_spans_lane(&spans->open, lane_number), mark->family, mark->pairing, &spans->key,
         activity.thread},
        {WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN, .name = mark->name, .activity = activity,
         .end_host = spans->run->host, .end_tid = -1,
         .flags = mark->flags | (watcher->is_chosen ? 0 : WEFT_SPAN_IS_UNCHOSEN)},
        mark->has_id,
    };
    spans->key.length = spans->texts.length = 0;
    if (mark->pairing == PAIR_BY_FRAME) {
        weft_key_append_integer(&spans->key, lane_number);
    }
    weft_mark_append_key(mark, event, &activity, &spans->key);
    if (!sighting.sought.lane || spans->key.failed) {
        return weft_fail_memory(error);
    }
    switch (mark->role) {
    case MARK_BEGIN:
        TRY(begin_span(&sighting, error));
        return mark->duration_ns ? end_span(&sighting, error) : WEFT_OK;
    case MARK_END:
        return end_span(&sighting, error);
    case MARK_ATRACE:
        return take_marker(&sighting, error);
    default:
        return learn_name(&sighting) ? WEFT_OK : weft_fail_memory(error);
    }
}
