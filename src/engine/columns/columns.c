#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "decode/field.h"
#include "decode/unicode.h"
#include "engine/columns/column.h"
#include "engine/cursor.h"
#include "filter/filter.h"
#include "filter/names.h"
#include "kernel/state.h"

struct weft_columns {
    struct weft_cursor *cursor;
    struct filter_state state; /* of the event at hand, if a column needs it */
    bool needs_state;
    /* How reading stopped, which waits while the rows before it are delivered. */
    enum weft_status stop;
    struct weft_error *stop_error;
    size_t count;
    struct column columns[];
};

enum weft_status weft_columns_open(const struct weft_traces *traces,
                                   const struct weft_selection *selection, const char *const *names,
                                   size_t name_count, struct weft_columns **columns,
                                   struct weft_error **error)
{
    *columns = NULL;
    struct weft_selection known;
    TRY(weft_options_copy(&known, sizeof known, selection, error));
    struct weft_columns *made = calloc(1, sizeof *made + name_count * sizeof made->columns[0]);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->count = name_count;
    enum weft_status status = WEFT_OK;
    bool needs_hindsight = false;
    for (size_t index = 0; index < name_count && status == WEFT_OK; index++) {
        status = weft_column_bind(&made->columns[index], traces, &known, names[index], error);
        made->columns[index].state = &made->state;
        made->needs_state |= made->columns[index].source == SOURCE_STATE;
        needs_hindsight |= made->columns[index].property >= PROPERTY_MODE;
    }
    if (status == WEFT_OK) {
        const enum cursor_state state = needs_hindsight ? CURSOR_WITH_HINDSIGHT : CURSOR_WITH_STATE;
        status = weft_cursor_open_as(
            traces, selection, made->needs_state ? state : CURSOR_STATELESS, &made->cursor, error);
    }
    if (status != WEFT_OK) {
        weft_columns_close(made);
        return status;
    }
    *columns = made;
    return WEFT_OK;
}

void weft_columns_close(struct weft_columns *columns)
{
    if (!columns) {
        return;
    }
    for (size_t index = 0; index < columns->count; index++) {
        weft_column_release(&columns->columns[index]);
    }
    weft_cursor_close(columns->cursor);
    weft_error_destroy(columns->stop_error);
    free(columns);
}

enum weft_kind weft_columns_kind(const struct weft_columns *columns, size_t column)
{
    return columns->columns[column].kind;
}

static bool read_integer(const struct column *column, const struct weft_event *event,
                         int64_t *value)
{
    switch (column->source) {
    case SOURCE_TIME:
        *value = event->time_ns;
        return *value != WEFT_TIME_UNKNOWN;
    case SOURCE_CPU:
        *value = weft_cpu_of(event);
        return *value >= 0;
    case SOURCE_STATE:
        *value = weft_filter_state_number(column->state, column->property);
        return *value >= 0;
    default:
        return weft_event_read_signed(event, column->by_class[event->class_index], value);
    }
}

static bool read_real(const struct column *column, const struct weft_event *event, double *value)
{
    const struct weft_field *field = column->by_class[event->class_index];
    uint64_t bits = 0;
    if (weft_event_read_unsigned(event, field, &bits)) {
        *value = field->type->kind == WEFT_KIND_SIGNED ? (double)(int64_t)bits : (double)bits;
        return true;
    }
    return weft_event_read_real(event, field, value);
}

/* WEFT_END if the event has none. */
static enum weft_status read_text(struct column *column, const struct weft_event *event,
                                  const char **text, size_t *length, struct weft_error **error)
{
    if (column->source == SOURCE_FIELD) {
        return weft_event_read_utf8(event, column->by_class[event->class_index], &column->scratch,
                                    text, length, error);
    }
    if (column->source == SOURCE_STATE) {
        *text = weft_filter_state_text(column->state, column->property);
        *length = *text ? strlen(*text) : 0;
        return *text ? WEFT_OK : WEFT_END;
    }
    *text = column->source == SOURCE_HOST ? weft_host_name(weft_event_host(event))
                                          : weft_class_of(event)->name;
    *length = strlen(*text);
    return WEFT_OK;
}

static enum weft_status fill_cell(struct column *column, const struct weft_event *event, size_t row,
                                  void *items, bool *missing, struct weft_error **error)
{
    if (column->kind == WEFT_KIND_REAL) {
        double real = 0;
        missing[row] = !read_real(column, event, &real);
        ((double *)items)[row] = missing[row] ? 0 : real;
        return WEFT_OK;
    }
    if (column->kind == WEFT_KIND_SIGNED || column->kind == WEFT_KIND_UNSIGNED) {
        int64_t integer = 0;
        missing[row] = !read_integer(column, event, &integer);
        ((int64_t *)items)[row] = missing[row] ? 0 : integer;
        return WEFT_OK;
    }
    const char *text = NULL;
    size_t length = 0;
    const enum weft_status status = read_text(column, event, &text, &length, error);
    if (status > WEFT_END) {
        return status;
    }
    missing[row] = status == WEFT_END;
    const struct interned *entry = missing[row] ? NULL : weft_intern(&column->texts, text, length);
    ((uint64_t *)items)[row] = entry ? entry->number : 0;
    return entry || missing[row] ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status fill_row(struct weft_columns *columns, size_t row, void *const *items,
                                 bool *const *missing)
{
    const struct weft_event *event = NULL;
    TRY(weft_cursor_next(columns->cursor, &event, &columns->stop_error));
    if (columns->needs_state) {
        struct weft_state *state = weft_cursor_state(columns->cursor);
        const struct weft_activity activity = weft_state_activity(state, event);
        columns->state = weft_filter_state_at(state, &activity, event->time_ns);
    }
    for (size_t index = 0; index < columns->count; index++) {
        TRY(fill_cell(&columns->columns[index], event, row, items[index], missing[index],
                      &columns->stop_error));
    }
    return WEFT_OK;
}

enum weft_status weft_columns_read(struct weft_columns *columns, size_t capacity,
                                   void *const *items, bool *const *missing, size_t *row_count,
                                   struct weft_error **error)
{
    *row_count = 0;
    if (capacity == 0) {
        return weft_fail(error, WEFT_ERROR_USAGE, "columns need room for at least one row");
    }
    for (size_t index = 0; index < columns->count; index++) {
        weft_intern_release(&columns->columns[index].texts);
    }
    size_t row = 0;
    while (row < capacity && columns->stop == WEFT_OK) {
        columns->stop = fill_row(columns, row, items, missing);
        row += columns->stop == WEFT_OK;
    }
    *row_count = row;
    if (row > 0) {
        return WEFT_OK;
    }
    return columns->stop_error ? weft_fail_like(error, columns->stop_error) : columns->stop;
}

size_t weft_columns_text_count(const struct weft_columns *columns, size_t column)
{
    return columns->columns[column].texts.by_number.count;
}

const char *weft_columns_text(const struct weft_columns *columns, size_t column, size_t index,
                              size_t *length)
{
    const struct interned *entry = columns->columns[column].texts.by_number.items[index];
    *length = entry->length;
    return entry->bytes;
}
