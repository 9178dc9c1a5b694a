/* Tables for people. Cells are formatted twice, to measure and to write, rather than kept. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "table/table.h"
#include "table/text.h"

enum {
    GAP_WIDTH = 2,
    BAR_WIDTH = 30,
    /* A longer text pushes its own row out of line, and does not widen all the others. */
    WIDEST_COLUMN = 72,
};

#define TITLE_ROW SIZE_MAX

struct layout {
    size_t width;
    bool has_text;
    double greatest;
};

/* A key past 2^63, such as an address in the kernel, is decimal text in stored results. */
static struct weft_cell as_number(struct weft_cell cell)
{
    const bool is_decimal = cell.text && *cell.text && !cell.text[strspn(cell.text, "0123456789")];
    return is_decimal ? weft_cell_unsigned(strtoull(cell.text, NULL, 10)) : cell;
}

/* Leaves the cell in the scratch buffer, and returns its width. */
static size_t format_cell(struct table_writer *writer, size_t row, size_t index)
{
    const struct weft_column *column = &writer->table->columns[index];
    struct buffer *text = &writer->scratch;
    text->length = 0;
    if (row == TITLE_ROW) {
        const size_t suffix_length = strlen(column->name) - weft_column_title_length(column);
        const size_t width = weft_text_append_clean(text, column->name, WEFT_TEXT_FOR_TERMINAL);
        text->length -= MINIMUM(suffix_length, text->length);
        return width - suffix_length;
    }
    struct weft_cell cell = weft_table_cell(writer->table, row, index);
    cell = column->unit == WEFT_UNIT_HEXADECIMAL ? as_number(cell) : cell;
    if (!weft_cell_is_number(cell)) {
        return weft_text_append_clean(text, cell.text ? cell.text : "-", WEFT_TEXT_FOR_TERMINAL);
    }
    weft_quantity_append(text, cell, (enum weft_unit)column->unit);
    return text->length;
}

static double height_of(struct weft_cell cell)
{
    return cell.kind == WEFT_CELL_UNSIGNED ? (double)(uint64_t)cell.integer : (double)cell.integer;
}

static struct layout measure(struct table_writer *writer, size_t index)
{
    struct layout layout = {.width = format_cell(writer, TITLE_ROW, index)};
    for (size_t row = 0; row < writer->row_count; row++) {
        const struct weft_cell cell = weft_table_cell(writer->table, row, index);
        const size_t width = format_cell(writer, row, index);
        layout.width = MAXIMUM(layout.width, MINIMUM(width, WIDEST_COLUMN));
        layout.has_text |= cell.kind == WEFT_CELL_TEXT;
        layout.greatest = MAXIMUM(layout.greatest, height_of(cell));
    }
    return layout;
}

/* Spaces are owed until something follows them, so that no line ends in any. */
static void append_after_spaces(struct buffer *line, size_t *owed, const char *text, size_t length)
{
    if (length > 0) {
        weft_buffer_printf(line, "%*s", (int)*owed, "");
        weft_buffer_append(line, text, length);
        *owed = 0;
    }
}

/* Anything above zero shows. */
static size_t bar_length(struct weft_cell cell, const struct layout *layout)
{
    if (height_of(cell) <= 0) {
        return 0;
    }
    const size_t length = (size_t)(height_of(cell) / layout->greatest * BAR_WIDTH);
    return MAXIMUM(length, 1);
}

static void append_line(struct table_writer *writer, const struct layout *layouts, size_t row)
{
    static const char full_bar[BAR_WIDTH + 1] = "##############################";
    const struct weft_table *table = writer->table;
    size_t owed = writer->indent;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].flags & WEFT_COLUMN_FOR_SCRIPTS) {
            continue;
        }
        const size_t width = format_cell(writer, row, i);
        const size_t padding = layouts[i].width - MINIMUM(width, layouts[i].width);
        owed += layouts[i].has_text ? 0 : padding;
        append_after_spaces(&writer->block, &owed, writer->scratch.bytes, writer->scratch.length);
        owed += (layouts[i].has_text ? padding : 0) + GAP_WIDTH;
        if (table->columns[i].flags & WEFT_COLUMN_BAR) {
            const size_t length =
                row == TITLE_ROW ? 0 : bar_length(weft_table_cell(table, row, i), &layouts[i]);
            append_after_spaces(&writer->block, &owed, full_bar, length);
            owed += BAR_WIDTH - length + GAP_WIDTH;
        }
    }
    weft_buffer_append_text(&writer->block, "\n");
}

static void append_footer(struct table_writer *writer)
{
    const struct weft_table *table = writer->table;
    const int indent = (int)writer->indent;
    const size_t left_out = table->rows.count - writer->row_count + table->left_out_count;
    char count[WEFT_QUANTITY_BYTES];
    if (table->rows.count == 0) {
        weft_buffer_printf(&writer->block, "%*s(no rows)\n", indent, "");
    } else if (left_out > 0) {
        weft_buffer_printf(&writer->block, "%*s... and %s more row%s\n", indent, "",
                           weft_quantity_format((int64_t)left_out, WEFT_UNIT_COUNT, count),
                           left_out == 1 ? "" : "s");
    }
    for (size_t i = 0; i < table->footnotes.by_number.count; i++) {
        weft_buffer_printf(&writer->block, "%*s", indent, "");
        weft_text_append_clean(&writer->block, table->footnotes.by_number.items[i]->bytes,
                               WEFT_TEXT_FOR_TERMINAL);
        weft_buffer_append_text(&writer->block, "\n");
    }
}

enum weft_status weft_table_write_aligned(struct table_writer *writer, struct weft_error **error)
{
    struct layout *layouts = calloc(writer->table->column_count, sizeof *layouts);
    if (!layouts) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < writer->table->column_count; i++) {
        layouts[i] = measure(writer, i);
    }
    append_line(writer, layouts, TITLE_ROW);
    enum weft_status status = WEFT_OK;
    for (size_t row = 0; status == WEFT_OK && row < writer->row_count; row++) {
        append_line(writer, layouts, row);
        status = weft_table_end_row(writer, error);
    }
    append_footer(writer);
    free(layouts);
    return status;
}
