#include "engine/columns/column.h"

#include <string.h>

#include "base/error.h"
#include "filter/filter.h"
#include "filter/names.h"

static const struct {
    const char *name;
    enum weft_kind kind;
} built_in[] = {
    [SOURCE_TIME] = {"time_ns", WEFT_KIND_SIGNED},
    [SOURCE_CPU] = {"cpu", WEFT_KIND_SIGNED},
    [SOURCE_HOST] = {"host", WEFT_KIND_TEXT},
    [SOURCE_EVENT] = {"event", WEFT_KIND_TEXT},
};

/* What a field is across the classes. The first three are examples for messages, or NULL. */
struct sightings {
    const struct weft_class *number;
    const struct weft_class *text;
    const struct weft_class *compound;
    bool has_signed;
    bool has_wide_unsigned;
    bool has_real;
    bool has_blob;
};

static void note(struct sightings *seen, const struct weft_class *event_class,
                 const struct weft_type *type)
{
    if (weft_type_is_compound(type)) {
        seen->compound = event_class;
    } else if (type->kind == WEFT_KIND_TEXT || type->kind == WEFT_KIND_BLOB) {
        seen->text = event_class;
        seen->has_blob |= type->kind == WEFT_KIND_BLOB;
    } else {
        seen->number = event_class;
        seen->has_signed |= type->kind == WEFT_KIND_SIGNED;
        seen->has_real |= type->kind == WEFT_KIND_REAL;
        seen->has_wide_unsigned |= type->size_bits % 64 == 0;
    }
}

static enum weft_kind common_kind(const struct sightings *seen)
{
    if (seen->text) {
        return seen->has_blob ? WEFT_KIND_BLOB : WEFT_KIND_TEXT;
    }
    if (seen->has_real) {
        return WEFT_KIND_REAL;
    }
    return seen->has_wide_unsigned && !seen->has_signed ? WEFT_KIND_UNSIGNED : WEFT_KIND_SIGNED;
}

/* NULL if the selection rules the class out. */
static const struct weft_class *selected_class(const struct weft_traces *traces,
                                               const struct weft_selection *selection, size_t index)
{
    const struct weft_class *event_class = weft_traces_class(traces, index);
    const bool is_selected =
        weft_filter_verdict(selection->filter, index) != FILTER_NEVER &&
        (!selection->host || selection->host == weft_trace_host(event_class->trace));
    return is_selected ? event_class : NULL;
}

static enum weft_status fail_unknown(const struct weft_traces *traces,
                                     const struct weft_selection *selection, const char *name,
                                     struct weft_error **error)
{
    struct nearest nearest = {.wanted = name};
    for (size_t index = 0; index < COUNT_OF(built_in); index++) {
        weft_nearest_offer(&nearest, built_in[index].name);
    }
    for (size_t index = 0; index < weft_traces_class_count(traces); index++) {
        const struct weft_class *event_class = selected_class(traces, selection, index);
        if (event_class) {
            weft_nearest_offer_fields(&nearest, event_class);
        }
    }
    return weft_fail_unknown(error, "no selected event has a field", &nearest);
}

static enum weft_status bind_field(struct column *column, const struct weft_traces *traces,
                                   const struct weft_selection *selection, const char *name,
                                   struct weft_error **error)
{
    const size_t class_count = weft_traces_class_count(traces);
    column->by_class = calloc(class_count + 1, sizeof(const struct weft_field *));
    if (!column->by_class) {
        return weft_fail_memory(error);
    }
    struct sightings seen = {0};
    for (size_t index = 0; index < class_count; index++) {
        const struct weft_class *event_class = selected_class(traces, selection, index);
        if (event_class) {
            TRY(weft_class_find_field(event_class, name, &column->by_class[index], error));
        }
        if (column->by_class[index]) {
            note(&seen, event_class, weft_field_type(column->by_class[index]));
        }
    }
    if (seen.compound) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' of %s holds other fields; name one, as in %s.MEMBER or %s[0]", name,
                         seen.compound->name, name, name);
    }
    if (seen.number && seen.text) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' is a number in %s but text in %s; select fewer events", name,
                         seen.number->name, seen.text->name);
    }
    column->kind = common_kind(&seen);
    return seen.number || seen.text ? WEFT_OK : fail_unknown(traces, selection, name, error);
}

enum weft_status weft_column_bind(struct column *column, const struct weft_traces *traces,
                                  const struct weft_selection *selection, const char *name,
                                  struct weft_error **error)
{
    column->property = weft_property_of(name);
    if (column->property >= PROPERTY_TID) {
        column->source = SOURCE_STATE;
        column->kind =
            weft_property_kind(column->property) == VALUE_TEXT ? WEFT_KIND_TEXT : WEFT_KIND_SIGNED;
        return WEFT_OK;
    }
    for (size_t index = 0; index < COUNT_OF(built_in); index++) {
        if (strcmp(name, built_in[index].name) == 0) {
            column->source = (enum column_source)index;
            column->kind = built_in[index].kind;
            return WEFT_OK;
        }
    }
    column->source = SOURCE_FIELD;
    return bind_field(column, traces, selection, name, error);
}

void weft_column_release(struct column *column)
{
    free(column->by_class);
    weft_intern_release(&column->texts);
    weft_buffer_release(&column->scratch);
}
