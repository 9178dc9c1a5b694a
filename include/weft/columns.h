/* weft/columns.h: the selected events as arrays, a row for each in time order.
 *
 * It is for callers to whom a call for each event costs too much, such as scripting languages. One
 * thread uses it at a time.
 */
#ifndef WEFT_COLUMNS_H
#define WEFT_COLUMNS_H

#include <weft/cursor.h>

struct weft_columns;

/* Each name is `time_ns`, `cpu`, `host`, `event`, a `state.*` of the filters or, as for
 * weft_class_find_field, the path of a number, text or BLOB. It is WEFT_ERROR_USAGE if no selected
 * class has that field, or if it is a number in one and text in another. `traces` must outlive the
 * columns. */
WEFT_API enum weft_status weft_columns_open(const struct weft_traces *traces,
                                            const struct weft_selection *selection,
                                            const char *const *names, size_t name_count,
                                            struct weft_columns **columns,
                                            struct weft_error **error);
WEFT_API void weft_columns_close(struct weft_columns *columns);

/* What the 8-byte items of a column are:
 *
 *     WEFT_KIND_SIGNED     int64_t; if classes differ in sign, converted as by a C cast
 *     WEFT_KIND_UNSIGNED   uint64_t, for a field that is unsigned everywhere and somewhere 64 bits
 *     WEFT_KIND_REAL       double
 *     WEFT_KIND_TEXT       uint64_t, an index for weft_columns_text
 *     WEFT_KIND_BLOB       the same
 */
WEFT_API enum weft_kind weft_columns_kind(const struct weft_columns *columns, size_t column);

/* Fills the next rows, from 1 to `capacity` of them, or returns WEFT_END. `items` and `missing`
 * have for each column an array of `capacity` entries. Where an event lacks the value, its item is
 * 0 and `missing` is true. Damage is reported once every row before it has been delivered. */
WEFT_API enum weft_status weft_columns_read(struct weft_columns *columns, size_t capacity,
                                            void *const *items, bool *const *missing,
                                            size_t *row_count, struct weft_error **error);

/* The distinct texts of a column in the rows last read, lent until the next read. */
WEFT_API size_t weft_columns_text_count(const struct weft_columns *columns, size_t column);
WEFT_API const char *weft_columns_text(const struct weft_columns *columns, size_t column,
                                       size_t index, size_t *length);

#endif
