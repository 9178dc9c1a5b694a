/* weft/filter.h: expressions that select events, such as
 *
 *     event == "sched_*" && (prev_tid == 42 || state.process == "nginx")
 *
 * docs/filters.md gives the language. A filter is used through struct weft_selection. It never
 * changes once made, so any number of threads may share it.
 */
#ifndef WEFT_FILTER_H
#define WEFT_FILTER_H

#include <weft/cursor.h>

struct weft_filter;

/* Compiles `expression` for `traces`, which must outlive the filter and already have its clock
 * maps. A mistake fails with WEFT_ERROR_USAGE; the message then has further lines, which repeat the
 * expression and point at the column. */
WEFT_API enum weft_status weft_filter_create(const struct weft_traces *traces,
                                             const char *expression, struct weft_filter **filter,
                                             struct weft_error **error);
WEFT_API void weft_filter_destroy(struct weft_filter *filter);

/* Finds the mistakes that do not depend on any trace. */
WEFT_API enum weft_status weft_filter_check_syntax(const char *expression,
                                                   struct weft_error **error);

/* Reads a time as a user writes it:
 *
 *     1700000000123456789ns, 1700000000.5     from the clock's origin; without a unit, seconds
 *     +1.5s, +200ms                           from the first event of `traces`
 *     2024-05-17 14:03:09.25, 2024-05-17      in the local zone, or in UTC if `utc`
 *     14:03:09.25, 14:03                      on the day of the first event, or past its midnight
 *
 * An amount such as 1.5s that lies before the traces, and so lacks its +, is a usage error.
 */
WEFT_API enum weft_status weft_time_parse(const struct weft_traces *traces, const char *text,
                                          bool utc, int64_t *time_ns, struct weft_error **error);

/* Reads a number that is not negative, and one of the units ns, us, ms, s, min and h. */
WEFT_API enum weft_status weft_duration_parse(const char *text, int64_t *duration_ns,
                                              struct weft_error **error);

#endif
