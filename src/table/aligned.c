/* Tables for people. Cells are formatted twice, to measure and to write, rather than kept. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "table/table.h"
#include "table/text.h"

enum {
    GAP_WIDTH = 2,
    BAR_WIDTH = 30,
    /* A longer text pushes its own row out of line, and does not widen all the others. */
    WIDEST_COLUMN = 72,
};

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

/* Leaves the cell in the scratch buffer, and returns its width. NULL `cells` are the titles. */
static size_t format_cell(struct table_writer *writer, const struct weft_cell *cells, size_t index)
{
    const struct weft_column *column = &writer->table->columns[index];
    struct buffer *text = &writer->scratch;
    text->length = 0;
    if (!cells) {
        const size_t suffix_length = strlen(column->name) - weft_column_title_length(column);
        const size_t width = weft_text_append_clean(text, column->name, WEFT_TEXT_FOR_TERMINAL);
        text->length -= MINIMUM(suffix_length, text->length);
        return width - suffix_length;
    }
    const struct weft_cell cell =
        column->unit == WEFT_UNIT_HEXADECIMAL ? as_number(cells[index]) : cells[index];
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

static enum weft_status measure(struct table_writer *writer, const struct weft_cell *cells,
                                struct weft_error **error)
{
    (void)error;
    for (size_t i = 0; i < writer->table->column_count; i++) {
        struct layout *layout = &writer->layouts[i];
        const size_t width = format_cell(writer, cells, i);
        layout->width = MAXIMUM(layout->width, MINIMUM(width, WIDEST_COLUMN));
        layout->has_text |= cells[i].kind == WEFT_CELL_TEXT;
        layout->greatest = MAXIMUM(layout->greatest, height_of(cells[i]));
    }
    return WEFT_OK;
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

void weft_aligned_append_row(struct table_writer *writer, const struct weft_cell *cells)
{
    static const char full_bar[BAR_WIDTH + 1] = "##############################";
    const struct weft_table *table = writer->table;
    const struct layout *layouts = writer->layouts;
    size_t owed = writer->indent;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].flags & WEFT_COLUMN_FOR_SCRIPTS) {
            continue;
        }
        const size_t width = format_cell(writer, cells, i);
        const size_t padding = layouts[i].width - MINIMUM(width, layouts[i].width);
        owed += layouts[i].has_text ? 0 : padding;
        append_after_spaces(&writer->block, &owed, writer->scratch.bytes, writer->scratch.length);
        owed += (layouts[i].has_text ? padding : 0) + GAP_WIDTH;
        if (table->columns[i].flags & WEFT_COLUMN_BAR) {
            const size_t length = cells ? bar_length(cells[i], &layouts[i]) : 0;
            append_after_spaces(&writer->block, &owed, full_bar, length);
            owed += BAR_WIDTH - length + GAP_WIDTH;
        }
    }
    weft_buffer_append_text(&writer->block, "\n");
}

void weft_aligned_end(struct table_writer *writer)
{
    const struct weft_table *table = writer->table;
    const int indent = (int)writer->indent;
    const uint64_t left_out = writer->total_count - writer->row;
    char count[WEFT_QUANTITY_BYTES];
    if (writer->row == 0) {
        weft_buffer_printf(&writer->block, "%*s(no rows)\n", indent, "");
    } else if (left_out > 0) {
        weft_buffer_printf(&writer->block, "%*s... and %s more row%s\n", indent, "",
                           weft_quantity_format((int64_t)left_out, WEFT_UNIT_COUNT, count),
                           weft_plural(left_out));
    }
    for (size_t i = 0; i < table->footnotes.by_number.count; i++) {
        weft_buffer_printf(&writer->block, "%*s", indent, "");
        weft_text_append_clean(&writer->block, table->footnotes.by_number.items[i]->bytes,
                               WEFT_TEXT_FOR_TERMINAL);
        weft_buffer_append_text(&writer->block, "\n");
    }
}

enum weft_status weft_aligned_begin(struct table_writer *writer, struct weft_error **error)
{
    writer->layouts = calloc(writer->table->column_count, sizeof *writer->layouts);
    if (!writer->layouts) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < writer->table->column_count; i++) {
        writer->layouts[i].width = format_cell(writer, NULL, i);
    }
    TRY(writer->visit_rows(writer, measure, error));
    writer->row = 0;
    weft_aligned_append_row(writer, NULL);
    return WEFT_OK;
}
