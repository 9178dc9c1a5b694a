/* Writing the stored form that result.h describes. */
#include "base/error.h"
#include "table/json.h"
#include "table/result.h"

static void add_unsigned(struct buffer *out, struct json_object *array, uint64_t value)
{
    weft_json_add_cell(out, array, NULL, weft_cell_unsigned(value));
}

static void add_wide(struct buffer *out, struct json_object *array, struct wide value)
{
    const struct weft_cell narrow = weft_cell_narrow(value);
    if (narrow.kind != WEFT_CELL_NULL) {
        weft_json_add_cell(out, array, NULL, narrow);
        return;
    }
    struct json_object *halves = weft_json_add_array(out, array, NULL);
    add_unsigned(out, halves, value.high);
    add_unsigned(out, halves, value.low);
}

static int compare_slots(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_histogram(struct buffer *out, struct json_object *array,
                          const struct weft_histogram *histogram)
{
    add_unsigned(out, array, histogram->least);
    add_unsigned(out, array, histogram->greatest);
    add_wide(out, array, histogram->total);
    /* Their order in the table follows that of the merges. */
    VECTOR(uint64_t) slots = {0};
    for (uint32_t i = 0; i < histogram->capacity; i++) {
        out->failed |= histogram->slots[i] != 0 && !VECTOR_PUSH(&slots, histogram->slots[i]);
    }
    VECTOR_SORT(&slots, compare_slots);
    for (size_t i = 0; i < slots.count; i++) {
        add_unsigned(out, array, slots.items[i] >> HISTOGRAM_COUNT_BITS);
        add_unsigned(out, array, slots.items[i] & HISTOGRAM_COUNT_LIMIT);
    }
    VECTOR_RELEASE(&slots);
}

static void append_line(struct buffer *out, struct json_object *value)
{
    weft_json_append(out, value);
    weft_buffer_append_text(out, "\n");
}

static void append_row(struct buffer *out, const struct weft_tally *tally, size_t number)
{
    struct loose_row row;
    weft_tally_loosen(tally, number, &row);
    struct json_object *line = json_object_new_array();
    for (size_t i = 0; i < tally->column_count; i++) {
        const struct figure *figure = &row.figures[i];
        if (!figure->known) {
            weft_json_add_cell(out, line, NULL, row.keys[i]);
        } else if (tally->columns[i].aggregate == WEFT_AGGREGATE_HISTOGRAM) {
            add_histogram(out, weft_json_add_array(out, line, NULL), figure->histogram);
        } else if (tally->columns[i].aggregate == WEFT_AGGREGATE_LATEST) {
            struct json_object *pair = weft_json_add_array(out, line, NULL);
            add_wide(out, pair, figure->value);
            weft_json_add_cell(out, pair, NULL, weft_cell_text(figure->text));
        } else {
            add_wide(out, line, figure->value);
        }
    }
    append_line(out, line);
}

static void append_tally(struct buffer *out, const char *name, const struct weft_tally *tally)
{
    const size_t row_count = weft_tally_row_count(tally);
    struct json_object *line = json_object_new_object();
    weft_json_add_cell(out, line, "name", weft_cell_text(name));
    weft_json_add_cell(out, line, "keep", weft_cell_unsigned(tally->keep));
    struct json_object *columns = weft_json_add_array(out, line, "columns");
    for (size_t i = 0; i < tally->column_count; i++) {
        struct json_object *column = weft_json_add_array(out, columns, NULL);
        weft_json_add_cell(out, column, NULL, weft_cell_text(tally->columns[i].name));
        add_unsigned(out, column, tally->columns[i].unit);
        add_unsigned(out, column, tally->columns[i].aggregate);
    }
    weft_json_add_cell(out, line, "rows", weft_cell_unsigned(row_count));
    append_line(out, line);

    uint32_t *sorted = weft_tally_sorted_rows(tally);
    out->failed |= !sorted;
    for (size_t i = 0; sorted && i < row_count; i++) {
        append_row(out, tally, sorted[i]);
    }
    free(sorted);
}

static void append_head(struct buffer *out, const struct weft_result *result)
{
    struct json_object *line = json_object_new_object();
    weft_json_add_cell(out, line, "weft_partial", weft_cell_signed(RESULT_VERSION));
    struct json_object *settings = weft_json_add_object(out, line, "settings");
    for (size_t i = 0; i < result->settings.by_number.count; i++) {
        const struct interned *setting = result->settings.by_number.items[i];
        weft_json_add_cell(out, settings, setting->bytes, weft_cell_text(setting->value));
    }
    struct json_object *pieces = weft_json_add_array(out, line, "pieces");
    for (size_t i = 0; i < result->pieces.count; i++) {
        const struct weft_piece *piece = &result->pieces.items[i];
        struct json_object *triple = weft_json_add_array(out, pieces, NULL);
        weft_json_add_cell(out, triple, NULL, weft_cell_text(piece->host));
        weft_json_add_cell(out, triple, NULL, weft_cell_signed(piece->window.begin_ns));
        weft_json_add_cell(out, triple, NULL, weft_cell_signed(piece->window.end_ns));
    }
    struct json_object *warnings = weft_json_add_array(out, line, "warnings");
    for (size_t i = 0; i < result->warnings.count; i++) {
        weft_json_add_cell(out, warnings, NULL, weft_cell_text(result->warnings.items[i]));
    }
    weft_json_add_cell(out, line, "tallies", weft_cell_unsigned(result->tallies.by_number.count));
    append_line(out, line);
}

enum weft_status weft_result_encode(const struct weft_result *result, char **bytes, size_t *length,
                                    struct weft_error **error)
{
    TRY(weft_result_check_whole(result, error));
    struct buffer out = {0};
    append_head(&out, result);
    for (size_t i = 0; i < result->tallies.by_number.count; i++) {
        const struct interned *entry = result->tallies.by_number.items[i];
        append_tally(&out, entry->bytes, entry->value);
    }
    if (out.failed) {
        weft_buffer_release(&out);
        return weft_fail_memory(error);
    }
    *bytes = out.bytes;
    *length = out.length;
    return WEFT_OK;
}
