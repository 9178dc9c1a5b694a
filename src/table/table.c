#include "table/table.h"

#include <string.h>

#include "base/error.h"

static bool copy_columns(struct weft_table *table, const struct weft_column *columns, size_t count)
{
    table->columns = weft_arena_array(&table->arena, count, sizeof *columns);
    table->column_count = table->cells.width = count;
    for (size_t i = 0; table->columns && i < count; i++) {
        table->columns[i] = columns[i];
        table->columns[i].name = weft_arena_text(&table->arena, columns[i].name);
        if (!table->columns[i].name) {
            return false;
        }
    }
    return table->columns;
}

enum weft_status weft_table_create(const struct weft_column *columns, size_t column_count,
                                   struct weft_table **table, struct weft_error **error)
{
    if (column_count == 0) {
        return weft_fail(error, WEFT_ERROR_USAGE, "a table needs a column");
    }
    struct weft_table *made = calloc(1, sizeof *made);
    if (!made || !copy_columns(made, columns, column_count)) {
        weft_table_destroy(made);
        return weft_fail_memory(error);
    }
    *table = made;
    return WEFT_OK;
}

void weft_table_destroy(struct weft_table *table)
{
    if (table) {
        VECTOR_RELEASE(&table->rows);
        weft_grid_release(&table->cells);
        weft_intern_release(&table->warnings);
        weft_intern_release(&table->footnotes);
        weft_arena_release(&table->arena);
        free(table);
    }
}

enum weft_status weft_table_add_row(struct weft_table *table, const struct weft_cell *cells,
                                    struct weft_error **error)
{
    if (!weft_grid_draft(&table->cells, cells) ||
        !VECTOR_PUSH(&table->rows, (uint32_t)table->cells.row_count)) {
        return weft_fail_memory(error);
    }
    table->cells.row_count++;
    return WEFT_OK;
}

enum weft_status weft_table_warn(struct weft_table *table, struct weft_error **error,
                                 const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    weft_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    const bool stored = !text.failed && weft_intern(&table->warnings, text.bytes, text.length);
    weft_buffer_release(&text);
    return stored ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_table_add_footnote(struct weft_table *table, const char *text,
                                         struct weft_error **error)
{
    return weft_intern(&table->footnotes, text, strlen(text)) ? WEFT_OK : weft_fail_memory(error);
}

void weft_table_restyle(struct weft_table *table, const struct weft_column *column)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (strcmp(table->columns[i].name, column->name) == 0) {
            table->columns[i].unit = column->unit;
            table->columns[i].flags = column->flags;
        }
    }
}

size_t weft_table_column_count(const struct weft_table *table)
{
    return table->column_count;
}

const struct weft_column *weft_table_column(const struct weft_table *table, size_t index)
{
    return &table->columns[index];
}

size_t weft_table_row_count(const struct weft_table *table)
{
    return table->rows.count;
}

struct weft_cell weft_table_cell(const struct weft_table *table, size_t row, size_t column)
{
    return weft_grid_cell(&table->cells, table->rows.items[row], column);
}

struct weft_cell weft_table_value(const struct weft_table *table, size_t row, const char *column)
{
    for (size_t i = 0; i < weft_table_column_count(table); i++) {
        const char *name = weft_table_column(table, i)->name;
        if (name[0] == column[0] && strcmp(name, column) == 0) {
            return weft_table_cell(table, row, i);
        }
    }
    return (struct weft_cell){0};
}

size_t weft_table_warning_count(const struct weft_table *table)
{
    return table->warnings.by_number.count;
}

const char *weft_table_warning(const struct weft_table *table, size_t index)
{
    return table->warnings.by_number.items[index]->bytes;
}

size_t weft_column_title_length(const struct weft_column *column)
{
    static const char *const suffixes[] = {"_ns", "_bytes", "_ppm"};
    const char *last = strrchr(column->name, '_');
    for (size_t i = 0; last && i < COUNT_OF(suffixes); i++) {
        if (strcmp(last, suffixes[i]) == 0) {
            return (size_t)(last - column->name);
        }
    }
    return strlen(column->name);
}

void weft_table_keep_rows(struct weft_table *table, size_t count)
{
    const size_t kept_count = MINIMUM(count, table->rows.count);
    table->left_out_count += table->rows.count - kept_count;
    table->rows.count = kept_count;
}
