/* Numbers that events carry, summed up by period for a chart. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analysis/spans/markers.h"
#include "base/error.h"
#include "filter/glob.h"
#include "trace/set.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    MOST_SERIES = 64,
    PATTERN_BYTES = 512,
};

/* Of one host and name, in the period of its latest value. */
struct series {
    const struct weft_host *host;
    int64_t begin_ns;
    int64_t count;
    double least, greatest, last;
};

struct levels {
    const struct weft_timeline *timeline;
    struct weft_window window;
    int64_t period_ns;
    const char *name; /* of the field; "" for counters */
    struct buffer *out;
    const struct weft_field **fields; /* by class index */
    bool has_fields;
    struct intern_set series; /* by host and name */
    struct buffer key;
    size_t row_count;
    bool has_more_series;
};

static enum weft_status find_counter(const struct weft_class *event_class,
                                     const struct weft_field **field, struct weft_error **error)
{
    const bool is_marker = weft_glob_matches_class("print", event_class) ||
                           weft_glob_matches_class("tracing_mark_write", event_class) ||
                           weft_glob_matches_class("0", event_class);
    return is_marker ? weft_class_find_field(event_class, "fields.buf", field, error) : WEFT_OK;
}

/* Both halves of EVENT.FIELD may hold dots. */
static enum weft_status find_number(const char *name, const struct weft_class *event_class,
                                    const struct weft_field **field, struct weft_error **error)
{
    char pattern[PATTERN_BYTES];
    for (const char *dot = strchr(name, '.'); dot && dot - name < PATTERN_BYTES && !*field;
         dot = strchr(dot + 1, '.')) {
        memcpy(pattern, name, (size_t)(dot - name));
        pattern[dot - name] = '\0';
        if (weft_glob_matches_class(pattern, event_class)) {
            TRY(weft_class_find_field(event_class, dot + 1, field, error));
            *field =
                *field && weft_type_kind(weft_field_type(*field)) <= WEFT_KIND_REAL ? *field : NULL;
        }
    }
    return WEFT_OK;
}

static enum weft_status find_fields(struct levels *levels, struct weft_error **error)
{
    const struct weft_traces *traces = levels->timeline->traces;
    for (size_t i = 0; i < traces->class_count; i++) {
        const struct weft_class *event_class = weft_traces_class(traces, i);
        TRY(levels->name[0] ? find_number(levels->name, event_class, &levels->fields[i], error)
                            : find_counter(event_class, &levels->fields[i], error));
        levels->has_fields |= levels->fields[i] != NULL;
    }
    return levels->has_fields || !levels->name[0]
               ? WEFT_OK
               : weft_fail(
                     error, WEFT_ERROR_USAGE,
                     "no event has a number '%s'; give EVENT.FIELD, as the Events tab names them",
                     levels->name);
}

static void append_row(struct levels *levels, const struct interned *entry)
{
    const struct series *series = entry->value;
    struct buffer *out = levels->out;
    struct json_object *row = json_object_new_object();
    add_number(out, row, "begin_ns", series->begin_ns);
    add_number(out, row, "end_ns",
               MINIMUM(series->begin_ns + levels->period_ns, levels->window.end_ns));
    add_text(out, row, "host", weft_host_name(series->host));
    add_text(out, row, "name", entry->bytes + sizeof(uintptr_t));
    add_number(out, row, "count", series->count);
    weft_json_add(out, row, "least", json_object_new_double(series->least));
    weft_json_add(out, row, "greatest", json_object_new_double(series->greatest));
    weft_json_add(out, row, "last", json_object_new_double(series->last));
    weft_buffer_append_text(out, levels->row_count++ > 0 ? "," : "");
    weft_json_append(out, row);
}

static bool read_value(const struct levels *levels, const struct weft_event *event,
                       struct atrace_text *name, double *value)
{
    const struct weft_field *field = levels->fields[weft_class_index(weft_event_class(event))];
    int64_t integer = 0;
    *name = (struct atrace_text){levels->name, strlen(levels->name)};
    if (weft_event_read_signed(event, field, &integer)) {
        const bool is_signed = weft_type_kind(weft_field_type(field)) == WEFT_KIND_SIGNED;
        *value = is_signed ? (double)integer : (double)(uint64_t)integer;
        return true;
    }
    if (weft_event_read_text(event, field, &name->bytes, &name->length)) {
        const struct atrace_marker marker = weft_atrace_parse(name->bytes, name->length);
        *name = marker.name;
        *value = (double)marker.value;
        return marker.kind == ATRACE_COUNTER && marker.value != WEFT_NO_NUMBER;
    }
    return weft_event_read_real(event, field, value) && isfinite(*value);
}

/* False when memory runs out. */
static bool add_value(struct levels *levels, const struct weft_event *event,
                      struct atrace_text name, double value)
{
    struct buffer *key = &levels->key;
    key->length = 0;
    weft_buffer_append(key, &(uintptr_t){(uintptr_t)weft_event_host(event)}, sizeof(uintptr_t));
    weft_buffer_append(key, name.bytes, name.length);
    if (!key->failed && levels->series.by_number.count == MOST_SERIES &&
        !weft_intern_find(&levels->series, key->bytes, key->length)) {
        levels->has_more_series = true;
        return true;
    }
    struct interned *entry =
        key->failed ? NULL : weft_intern(&levels->series, key->bytes, key->length);
    if (!entry ||
        (!entry->value && !(entry->value = ARENA_NEW(&levels->series.arena, struct series)))) {
        return false;
    }
    struct series *series = entry->value;
    const int64_t time_ns = weft_timeline_offset(levels->timeline, weft_event_time_ns(event));
    const int64_t begin_ns = time_ns - (time_ns - levels->window.begin_ns) % levels->period_ns;
    if (series->count > 0 && series->begin_ns < begin_ns) {
        append_row(levels, entry);
        series->count = 0;
    }
    if (series->count++ == 0) {
        *series = (struct series){weft_event_host(event), begin_ns, 1, value, value, value};
    }
    series->least = MINIMUM(series->least, value);
    series->greatest = MAXIMUM(series->greatest, value);
    series->last = value;
    return true;
}

static enum weft_status read_levels(struct levels *levels, struct weft_error **error)
{
    const struct weft_window window = weft_timeline_absolute(levels->timeline, levels->window);
    const struct weft_selection selection = {sizeof selection, &window, NULL,
                                             weft_timeline_only_host(levels->timeline)};
    struct weft_cursor *cursor = NULL;
    const struct weft_event *event = NULL;
    enum weft_status status =
        levels->has_fields ? weft_cursor_open(levels->timeline->traces, &selection, &cursor, error)
                           : WEFT_END;
    weft_buffer_append_text(levels->out, "{\"rows\":[");
    while (status == WEFT_OK && (status = weft_cursor_next(cursor, &event, error)) == WEFT_OK) {
        struct atrace_text name;
        double value = 0;
        if (levels->fields[weft_class_index(weft_event_class(event))] &&
            weft_event_time_ns(event) != WEFT_TIME_UNKNOWN &&
            read_value(levels, event, &name, &value) && !add_value(levels, event, name, value)) {
            status = weft_fail_memory(error);
        }
    }
    weft_cursor_close(cursor);
    TRY(status == WEFT_END ? WEFT_OK : status);
    for (size_t i = 0; i < levels->series.by_number.count; i++) {
        append_row(levels, levels->series.by_number.items[i]);
    }
    weft_buffer_printf(levels->out, "],\"rowCount\":%zu,\"warnings\":[", levels->row_count);
    if (levels->has_more_series) {
        weft_buffer_printf(levels->out, "\"only the first %d series are charted\"", MOST_SERIES);
    }
    weft_buffer_append_text(levels->out, "]}");
    return WEFT_OK;
}

enum weft_status weft_timeline_list_levels(const struct weft_timeline *timeline,
                                           struct weft_window window, int64_t period_ns,
                                           const char *field, struct buffer *out,
                                           struct weft_error **error)
{
    struct levels levels = {
        timeline, window, period_ns,
        field,    out,    .fields = calloc(timeline->traces->class_count + 1, sizeof(void *))};
    if (!levels.fields) {
        return weft_fail_memory(error);
    }
    struct weft_error *failure = NULL;
    enum weft_status status = find_fields(&levels, &failure);
    status = status == WEFT_OK ? read_levels(&levels, error)
                               : weft_timeline_append_failure(failure, out, error);
    free((void *)levels.fields);
    weft_intern_release(&levels.series);
    weft_buffer_release(&levels.key);
    return status;
}
