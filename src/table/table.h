#ifndef WEFT_TABLE_TABLE_H
#define WEFT_TABLE_TABLE_H

#include "base/buffer.h"
#include "table/grid.h"

struct weft_table {
    struct arena arena;
    struct weft_column *columns;
    size_t column_count;
    struct grid cells;
    VECTOR(uint32_t) rows; /* of the grid, in the table's order */
    size_t left_out_count; /* of further rows, which were never added */
    struct intern_set warnings;
    struct intern_set footnotes;
};

/* The length of the part of its name that people see. */
size_t weft_column_title_length(const struct weft_column *column);

/* A table on its way out, which is written a block at a time. */
struct table_writer {
    const struct weft_table *table;
    size_t row_count; /* to write */
    uint32_t indent;
    bool continues;
    struct buffer block;
    struct buffer scratch;
    struct weft_output *output;
    struct buffer *text; /* in place of the output; or NULL */
};

/* As weft_table_write to a terminal, for a table inside a longer text. */
void weft_table_append(struct buffer *text, const struct weft_table *table,
                       const struct weft_table_options *options);

/* Passes the block on if it is full. */
enum weft_status weft_table_end_row(struct table_writer *writer, struct weft_error **error);

enum weft_status weft_table_write_aligned(struct table_writer *writer, struct weft_error **error);

#endif
