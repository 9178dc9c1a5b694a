/* weft/table.h: an answer as it is shown: typed columns, rows and warnings, in three formats. */
#ifndef WEFT_TABLE_H
#define WEFT_TABLE_H

#include <weft/output.h>

struct weft_table;

enum weft_cell_kind {
    WEFT_CELL_NULL = 0, /* unknown, or without meaning in this row */
    WEFT_CELL_SIGNED = 1,
    WEFT_CELL_UNSIGNED = 2, /* `integer` holds the bits; read back only for values past INT64_MAX */
    WEFT_CELL_TEXT = 3,
};

/* Zero is a null. Text ends in a NUL, need not be valid UTF-8, and is copied by whatever keeps it.
 */
struct weft_cell {
    enum weft_cell_kind kind;
    int64_t integer;
    const char *text;
};

WEFT_API struct weft_cell weft_cell_signed(int64_t value);
WEFT_API struct weft_cell weft_cell_unsigned(uint64_t value);
WEFT_API struct weft_cell weft_cell_time(int64_t time_ns);  /* null for WEFT_TIME_UNKNOWN */
WEFT_API struct weft_cell weft_cell_text(const char *text); /* null for NULL */

/* How people are shown a number. JSON and CSV always hold the integer itself. */
enum weft_unit {
    WEFT_UNIT_LABEL = 0,    /* text, or a number that names something: 13665 */
    WEFT_UNIT_COUNT = 1,    /* 134,500 */
    WEFT_UNIT_DURATION = 2, /* nanoseconds: 236.7 ms */
    WEFT_UNIT_INSTANT = 3,  /* nanoseconds from the origin: 1700000000.123456789 */
    WEFT_UNIT_DATE = 4,     /* the same, in local time: 2023-11-14T22:13:20.123456789; but the 1970s
                               count from a boot, so stay seconds */
    WEFT_UNIT_BYTES = 5,    /* 12.8 MiB */
    WEFT_UNIT_SHARE = 6,    /* parts per million: 12.3% */
    WEFT_UNIT_THREAD = 7,   /* a tid: 13665; past those of Linux, an RTOS's id: 0x0a010001 */
    WEFT_UNIT_HEXADECIMAL = 8, /* a number that names something, such as an address: 0x401000 */
};

enum weft_column_flag {
    WEFT_COLUMN_BAR = 1 << 0, /* people also get a bar, in proportion to the greatest value */
    WEFT_COLUMN_FOR_PEOPLE = 1 << 1, /* left out of JSON and CSV */
    WEFT_COLUMN_FOR_SCRIPTS = 1 << 2 /* only in JSON and CSV */
};

/* People see the name without a last `_ns`, `_bytes` or `_ppm`, as each value has its own unit. */
struct weft_column {
    const char *name;
    uint32_t unit;
    uint32_t flags;
};

WEFT_API enum weft_status weft_table_create(const struct weft_column *columns, size_t column_count,
                                            struct weft_table **table, struct weft_error **error);
WEFT_API void weft_table_destroy(struct weft_table *table);

/* `cells` has one for each column. */
WEFT_API enum weft_status weft_table_add_row(struct weft_table *table,
                                             const struct weft_cell *cells,
                                             struct weft_error **error);

/* A warning that the table already has is dropped. */
WEFT_API enum weft_status weft_table_warn(struct weft_table *table, struct weft_error **error,
                                          const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A line for people under the table, such as the error bound of its percentiles. */
WEFT_API enum weft_status weft_table_add_footnote(struct weft_table *table, const char *text,
                                                  struct weft_error **error);

/* Gives the table's column of that name, if there is one, this unit and these flags. */
WEFT_API void weft_table_restyle(struct weft_table *table, const struct weft_column *column);

WEFT_API size_t weft_table_column_count(const struct weft_table *table);
WEFT_API const struct weft_column *weft_table_column(const struct weft_table *table, size_t index);
WEFT_API size_t weft_table_row_count(const struct weft_table *table);
WEFT_API struct weft_cell weft_table_cell(const struct weft_table *table, size_t row,
                                          size_t column);
WEFT_API struct weft_cell weft_table_value(const struct weft_table *table, size_t row,
                                           const char *column); /* null if there is none so named */

/* Fills two arrays that have an entry for each row, and says what the items are. A column that is
 * not all numbers is WEFT_CELL_TEXT: its items are then labels, which only equal cells share. */
WEFT_API enum weft_cell_kind weft_table_read_column(const struct weft_table *table, size_t column,
                                                    int64_t *items, bool *missing);

/* Copies the columns that JSON has into a stream of Arrow's C data interface, as 64-bit integers
 * and large strings. The caller releases it. */
struct ArrowArrayStream;
WEFT_API enum weft_status weft_table_export_arrow(const struct weft_table *table,
                                                  struct ArrowArrayStream *stream,
                                                  struct weft_error **error);

WEFT_API size_t weft_table_warning_count(const struct weft_table *table);
WEFT_API const char *weft_table_warning(const struct weft_table *table, size_t index);

/* `order` lists columns with commas. Quantities go from the greatest down, labels and times from
 * the least up, and `:asc` or `:desc` after a name overrides that. Nulls come last, and rows that
 * tie keep their order. */
WEFT_API enum weft_status weft_table_sort(struct weft_table *table, const char *order,
                                          struct weft_error **error);

/* Drops the rows after the first `count`. */
WEFT_API void weft_table_keep_rows(struct weft_table *table, size_t count);

/* Counts the rows that match an expression over the columns, such as `p99_ns > 5ms`, in the
 * language of weft/filter.h; and those others for which it read a null. */
WEFT_API enum weft_status weft_table_count_matches(const struct weft_table *table,
                                                   const char *expression, size_t *count,
                                                   size_t *unknown_count,
                                                   struct weft_error **error);

enum weft_table_format {
    WEFT_TABLE_ALIGNED = 0, /* for people; control characters are escaped; no warnings */
    WEFT_TABLE_JSON = 1,    /* {"rows": [...], "warnings": [...]}; bad UTF-8 becomes U+FFFD */
    WEFT_TABLE_CSV = 2,     /* text that a spreadsheet would run as a formula gets a ' first */
};

struct weft_table_options {
    size_t size;
    size_t limit; /* rows to write; 0 is all. People are told how many more there are. */
    uint32_t format;
    uint32_t indent;  /* spaces before each aligned line */
    size_t continues; /* not 0 if the rows follow others, so that CSV has no second header */
};

WEFT_API enum weft_status weft_table_write(const struct weft_table *table,
                                           const struct weft_table_options *options,
                                           struct weft_output *output, struct weft_error **error);

/* Writes tables of the same columns as if they were one, in little memory. Rows wait in a temporary
 * file if they are aligned, or if there is an `order`, by which each table must already be sorted.
 */
struct weft_table_stream;

WEFT_API enum weft_status weft_table_stream_create(const struct weft_table_options *options,
                                                   const char *order, struct weft_output *output,
                                                   struct weft_table_stream **stream,
                                                   struct weft_error **error);
WEFT_API enum weft_status weft_table_stream_add(struct weft_table_stream *stream,
                                                const struct weft_table *table, bool is_last,
                                                struct weft_error **error);
WEFT_API void weft_table_stream_destroy(struct weft_table_stream *stream);

/* The two below serve prose that stands beside tables. */
enum {
    WEFT_QUANTITY_BYTES = 40
};

/* Writes `value` as an aligned table shows it, and returns `text`. */
WEFT_API const char *weft_quantity_format(int64_t value, enum weft_unit unit,
                                          char text[WEFT_QUANTITY_BYTES]);

enum weft_text_use {
    WEFT_TEXT_FOR_TERMINAL = 0, /* control characters and bad UTF-8 become \xNN */
    WEFT_TEXT_FOR_JSON = 1,     /* bad UTF-8 becomes U+FFFD; quoting is left to the JSON library */
};

/* A safe copy, which the caller frees. NULL when memory runs out. */
WEFT_API char *weft_text_clean(const char *text, enum weft_text_use use);

#endif
