/* The events of a range with their fields, read afresh from the traces. */
#include <inttypes.h>
#include <string.h>

#include <weft/filter.h>

#include "base/error.h"
#include "model/type.h"
#include "view/timeline.h"
#include "view/values.h"

enum {
    MOST_FIELD_BYTES = 2000, /* of one event */
};

static void append_scalar(struct buffer *text, const struct weft_value *value)
{
    const size_t length = MINIMUM(value->length, MOST_FIELD_BYTES);
    switch (weft_type_kind(value->type)) {
    case WEFT_KIND_TEXT:
        weft_buffer_printf(text, "\"%.*s\"", (int)length, length ? value->bytes : "");
        return;
    case WEFT_KIND_BLOB:
        for (size_t i = 0; i < length; i++) {
            weft_buffer_printf(text, "%02x", (unsigned char)value->bytes[i]);
        }
        return;
    case WEFT_KIND_REAL:
        weft_buffer_printf(text, "%g", value->real);
        return;
    case WEFT_KIND_SIGNED:
        weft_buffer_printf(text, "%" PRId64, (int64_t)value->integer);
        break;
    default:
        weft_buffer_printf(text, value->type->base == 16 ? "0x%" PRIx64 : "%" PRIu64,
                           value->integer);
    }
    const char *label = weft_type_label(value->type, value->integer);
    if (label) {
        weft_buffer_printf(text, " (%s)", label);
    }
}

static enum weft_status append_value(void *context, const struct weft_value *value,
                                     struct weft_error **error)
{
    (void)error;
    struct buffer *text = context;
    const bool is_array = weft_type_kind(value->type) == WEFT_KIND_ARRAY;
    if (value->depth == 0 || text->length > MOST_FIELD_BYTES) {
        return WEFT_OK;
    }
    if (value->step == WEFT_STEP_LEAVE) {
        weft_buffer_append_text(text, is_array ? "]" : "}");
        return WEFT_OK;
    }
    if (text->length > 0 && !strchr("[{", text->bytes[text->length - 1])) {
        weft_buffer_append_text(text, ", ");
    }
    if (value->name) {
        weft_buffer_printf(text, "%s = ", value->name);
    }
    if (value->step == WEFT_STEP_ENTER) {
        weft_buffer_append_text(text, is_array ? "[" : "{");
    } else {
        append_scalar(text, value);
    }
    return WEFT_OK;
}

enum weft_status weft_timeline_append_event(const struct weft_timeline *timeline,
                                            const struct weft_event *event, struct buffer *out,
                                            struct weft_error **error)
{
    static const enum weft_scope scopes[] = {WEFT_SCOPE_PAYLOAD, WEFT_SCOPE_SPECIFIC_CONTEXT,
                                             WEFT_SCOPE_COMMON_CONTEXT};
    struct buffer fields = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; i < COUNT_OF(scopes) && status == WEFT_OK; i++) {
        status = weft_event_visit(event, scopes[i], append_value, &fields, error);
    }
    weft_buffer_append_text(&fields, fields.length > MOST_FIELD_BYTES ? " ..." : "");
    out->failed |= fields.failed;

    struct json_object *row = json_object_new_object();
    add_number(out, row, "time", weft_timeline_offset(timeline, weft_event_time_ns(event)));
    add_text(out, row, "host", weft_host_name(weft_event_host(event)));
    add_number(out, row, "cpu", weft_event_cpu(event));
    add_text(out, row, "name", weft_class_name(weft_event_class(event)));
    add_text(out, row, "fields", fields.bytes);
    weft_json_append(out, row);
    weft_buffer_release(&fields);
    return status;
}

static enum weft_status list_page(const struct weft_timeline *timeline, struct event_query query,
                                  const struct weft_filter *filter, struct buffer *out,
                                  struct weft_error **error)
{
    const struct weft_window window = weft_timeline_absolute(timeline, query.window);
    const struct weft_selection selection = {sizeof selection, &window, filter,
                                             query.host ? query.host->host
                                                        : weft_timeline_only_host(timeline)};
    struct weft_cursor *cursor = NULL;
    const struct weft_event *event = NULL;
    enum weft_status status = weft_cursor_open(timeline->traces, &selection, &cursor, error);
    size_t count = 0;
    weft_buffer_append_text(out, "{\"events\":[");
    while (status == WEFT_OK && (status = weft_cursor_next(cursor, &event, error)) == WEFT_OK) {
        if (weft_event_time_ns(event) == WEFT_TIME_UNKNOWN ||
            (query.events && query.events->cpu != weft_event_cpu(event)) ||
            query.skipped_count-- > 0) {
            continue;
        }
        if (count == query.most) {
            break;
        }
        weft_buffer_append_text(out, count++ > 0 ? "," : "");
        status = weft_timeline_append_event(timeline, event, out, error);
    }
    weft_buffer_printf(out, "],\"hasMore\":%s}", status == WEFT_END ? "false" : "true");
    weft_cursor_close(cursor);
    return status == WEFT_END ? WEFT_OK : status;
}

/* It is first compiled alone, so that a mistake is shown as it was typed. */
static enum weft_status narrow_filter(const struct weft_timeline *timeline, const char *text,
                                      struct weft_filter **filter, struct weft_error **error)
{
    TRY(weft_filter_create(timeline->traces, text, filter, error));
    if (!timeline->filter) {
        return WEFT_OK;
    }
    weft_filter_destroy(*filter);
    *filter = NULL;
    if (!timeline->options.filter_text) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED, "this timeline takes no second filter");
    }
    struct buffer both = {0};
    weft_buffer_printf(&both, "(%s) && (%s)", timeline->options.filter_text, text);
    const enum weft_status status =
        both.failed ? weft_fail_memory(error)
                    : weft_filter_create(timeline->traces, both.bytes, filter, error);
    weft_buffer_release(&both);
    return status;
}

enum weft_status weft_timeline_list_events(const struct weft_timeline *timeline,
                                           struct event_query query, struct buffer *out,
                                           struct weft_error **error)
{
    struct weft_filter *filter = NULL;
    struct weft_error *failure = NULL;
    enum weft_status status =
        query.filter[0] ? narrow_filter(timeline, query.filter, &filter, &failure) : WEFT_OK;
    status = status == WEFT_OK
                 ? list_page(timeline, query, filter ? filter : timeline->filter, out, error)
                 : weft_timeline_append_failure(failure, out, error);
    weft_filter_destroy(filter);
    return status;
}
