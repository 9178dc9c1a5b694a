/* Sorting a table by columns that a user names. */
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "table/table.h"

static enum weft_status fail_unknown(const struct weft_table *table, const char *name,
                                     size_t length, struct weft_error **error)
{
    struct buffer names = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        weft_buffer_printf(&names, "%s%s", i > 0 ? ", " : "", table->columns[i].name);
    }
    const enum weft_status status =
        names.failed
            ? weft_fail_memory(error)
            : weft_fail(error, WEFT_ERROR_USAGE, "cannot sort by '%.*s': the columns are %s",
                        (int)length, name, names.bytes);
    weft_buffer_release(&names);
    return status;
}

static bool spells(const char *given, size_t length, const char *word, size_t word_length)
{
    return length == word_length && strncasecmp(given, word, length) == 0;
}

size_t weft_table_find_column(const struct weft_table *table, const char *name, size_t length)
{
    size_t found = table->column_count;
    for (size_t i = table->column_count; i-- > 0;) {
        const struct weft_column *column = &table->columns[i];
        if (spells(name, length, column->name, strlen(column->name))) {
            return i;
        }
        if (spells(name, length, column->name, weft_column_title_length(column))) {
            found = i;
        }
    }
    return found;
}

static enum weft_status parse_key(const struct weft_table *table, const char *text, size_t length,
                                  struct sort_key *key, struct weft_error **error)
{
    const char *colon = memrchr(text, ':', length);
    const size_t name_length = colon ? (size_t)(colon - text) : length;
    const bool up = colon && spells(colon, length - name_length, ":asc", 4);
    const bool down = colon && spells(colon, length - name_length, ":desc", 5);
    key->column = weft_table_find_column(table, text, up || down ? name_length : length);
    if (key->column == table->column_count &&
        weft_table_find_column(table, text, name_length) < table->column_count) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "cannot sort by '%.*s': a direction is :asc or :desc", (int)length, text);
    }
    if (key->column == table->column_count) {
        return fail_unknown(table, text, length, error);
    }
    const uint32_t unit = table->columns[key->column].unit;
    const bool quantity = unit != WEFT_UNIT_LABEL && unit != WEFT_UNIT_THREAD &&
                          unit != WEFT_UNIT_HEXADECIMAL && unit != WEFT_UNIT_INSTANT &&
                          unit != WEFT_UNIT_DATE;
    key->descending = down || (quantity && !up);
    return WEFT_OK;
}

enum weft_status weft_table_parse_order(const struct weft_table *table, const char *text,
                                        sort_keys *keys, struct weft_error **error)
{
    do {
        text += strspn(text, " ");
        const size_t length = strcspn(text, ", ");
        struct sort_key key = {0};
        TRY(parse_key(table, text, length, &key, error));
        if (!VECTOR_PUSH(keys, key)) {
            return weft_fail_memory(error);
        }
        text += length + strspn(text + length, ", ");
    } while (*text);
    return WEFT_OK;
}

enum weft_status weft_table_sort(struct weft_table *table, const char *order,
                                 struct weft_error **error)
{
    sort_keys keys = {0};
    enum weft_status status = weft_table_parse_order(table, order, &keys, error);
    if (status == WEFT_OK &&
        !weft_grid_sort(&table->cells, keys.items, keys.count, table->rows.items)) {
        status = weft_fail_memory(error);
    }
    VECTOR_RELEASE(&keys);
    return status;
}
