/* The stored form is a JSON value a line, so that neither side holds a tree of the whole:
 *
 *   {"weft_partial": VERSION, "settings": {}, "pieces": [[HOST, BEGIN, END]], "warnings": [],
 *    "tallies": COUNT}
 *   then for each tally   {"name", "keep", "columns": [[NAME, UNIT, AGGREGATE]], "rows": COUNT}
 *   and for each row      [KEY..., FIGURE...]
 *
 * A figure is null, a WIDE, [TIME, TEXT] or [LEAST, GREATEST, WIDE total, BUCKET, COUNT...], where
 * a WIDE is an integer or [HIGH, LOW]. Text keeps its bytes, even those that are not UTF-8.
 */
#ifndef WEFT_TABLE_RESULT_H
#define WEFT_TABLE_RESULT_H

#include <stdarg.h>

#include <weft/result.h>

#include "table/tally.h"

enum {
    RESULT_VERSION = 1
};

struct weft_result {
    struct arena arena;
    struct intern_set tallies;  /* by name */
    struct intern_set settings; /* by name */
    VECTOR(const char *) warnings;
    VECTOR(struct weft_piece) pieces;
    size_t row_limit;      /* or 0 */
    struct series *series; /* or NULL; the result of a piece borrows that of the whole */
    bool owns_series;
};

/* Where the rows of that tally of the result go in its place, if it is the first to ask; or NULL.
 */
struct series *weft_result_series(struct weft_result *result, struct weft_tally *tally);

/* Refuses a result that has a limit, or steps. */
enum weft_status weft_result_check_whole(const struct weft_result *result,
                                         struct weft_error **error);

enum weft_status weft_result_vwarnf(struct weft_result *result, struct weft_error **error,
                                    const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));
enum weft_status weft_result_warnf(struct weft_result *result, struct weft_error **error,
                                   const char *format, ...) __attribute__((format(printf, 3, 4)));

#endif
