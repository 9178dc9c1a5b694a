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

typedef VECTOR(struct sort_key) sort_keys;

/* Reads an order as weft_table_sort does. */
enum weft_status weft_table_parse_order(const struct weft_table *table, const char *text,
                                        sort_keys *keys, struct weft_error **error);

struct table_writer;
typedef enum weft_status row_visitor(struct table_writer *writer, const struct weft_cell *cells,
                                     struct weft_error **error);

/* A table on its way out, which is written a block at a time. */
struct table_writer {
    const struct weft_table *table; /* for all but the rows */
    const struct weft_table *rows;
    /* Goes through those, or others, counting in `row` until that reaches the limit. */
    enum weft_status (*visit_rows)(struct table_writer *writer, row_visitor *visit,
                                   struct weft_error **error);
    uint64_t row;
    uint64_t limit;
    uint64_t total_count; /* of rows, written or not */
    uint32_t format;
    uint32_t indent;
    bool continues;
    enum weft_text_use csv_use;
    struct layout *layouts; /* by column, if aligned */
    struct buffer block;
    struct buffer scratch;
    struct weft_output *output;
    struct buffer *text; /* in place of the output; or NULL */
};

/* The writer has its output or text. */
enum weft_status weft_table_writer_start(struct table_writer *writer,
                                         const struct weft_table_options *options,
                                         struct weft_error **error);
void weft_table_writer_release(struct table_writer *writer);

/* With what comes before the first, and after the last. An aligned table needs all at once. */
enum weft_status weft_table_write_rows(struct table_writer *writer, bool is_first, bool is_last,
                                       struct weft_error **error);

/* As weft_table_write to a terminal, for a table inside a longer text. */
void weft_table_append(struct buffer *text, const struct weft_table *table,
                       const struct weft_table_options *options);

/* aligned.c */
enum weft_status weft_aligned_begin(struct table_writer *writer, struct weft_error **error);
void weft_aligned_append_row(struct table_writer *writer, const struct weft_cell *cells);
void weft_aligned_end(struct table_writer *writer);

/* A whole name wins over a title, in any letter case. The column count if neither matches. */
size_t weft_table_find_column(const struct weft_table *table, const char *name, size_t length);

#endif
