/* weft/result.h: all that a piece of work found, in a form that can be stored and merged.
 *
 * Work is cut by host and by time. Each piece fills a result; merged in any order they equal the
 * result of the whole, which is then turned into a table without the traces.
 */
#ifndef WEFT_RESULT_H
#define WEFT_RESULT_H

#include <weft/tally.h>

struct weft_result;

WEFT_API enum weft_status weft_result_create(struct weft_result **result,
                                             struct weft_error **error);
WEFT_API void weft_result_destroy(struct weft_result *result);

/* Promises that a new result is filled by one weft_analysis_collect, and that at most `row_count`
 * rows of its table are wanted, in the analysis's own order. Later rows may then be left out, which
 * saves much of the time of a large table. Such a result cannot be stored or merged. 0 is all. */
WEFT_API void weft_result_limit_rows(struct weft_result *result, size_t row_count);

/* Lets a new result keep the rows of one time series in a temporary file. Once it is filled, call
 * weft_result_next_step before each weft_analysis_present, which then gives the next few periods.
 * Such a result cannot be stored or merged. Any other is a single step. */
WEFT_API enum weft_status weft_result_use_steps(struct weft_result *result,
                                                struct weft_error **error);
WEFT_API enum weft_status weft_result_next_step(struct weft_result *result, bool *is_last,
                                                struct weft_error **error);

/* Lends the tally of that name, made as by weft_tally_create if it is new. One that exists with
 * other columns is an error. */
WEFT_API enum weft_status weft_result_open_tally(struct weft_result *result, const char *name,
                                                 const struct weft_tally_column *columns,
                                                 size_t column_count, size_t keep,
                                                 struct weft_tally **tally,
                                                 struct weft_error **error);

/* Warnings are a sorted set, so a figure that differs from piece to piece belongs in a tally. */
WEFT_API enum weft_status weft_result_warn(struct weft_result *result, const char *warning,
                                           struct weft_error **error);
WEFT_API size_t weft_result_warning_count(const struct weft_result *result);
WEFT_API const char *weft_result_warning(const struct weft_result *result, size_t index);

/* Records what was asked, such as the command or an option. Only results that agree merge. */
WEFT_API enum weft_status weft_result_set(struct weft_result *result, const char *name,
                                          const char *value, struct weft_error **error);
WEFT_API const char *weft_result_setting(const struct weft_result *result, const char *name);

struct weft_piece {
    const char *host;
    struct weft_window window;
};

/* Records a piece that the result holds. One that overlaps another is refused, here and on merging.
 * Pieces are listed by host, then by time. */
WEFT_API enum weft_status weft_result_cover(struct weft_result *result, struct weft_piece piece,
                                            struct weft_error **error);
WEFT_API size_t weft_result_piece_count(const struct weft_result *result);
WEFT_API struct weft_piece weft_result_piece(const struct weft_result *result, size_t index);

/* After a failure `result` is fit only to be destroyed. */
WEFT_API enum weft_status weft_result_merge(struct weft_result *result,
                                            const struct weft_result *other,
                                            struct weft_error **error);

struct weft_sync_team;

/* Called by all of a team at once: merges their results into that of rank 0. The others' are then
 * fit only to be destroyed, or gathered again for their warnings. A NULL team changes nothing. */
WEFT_API enum weft_status weft_result_gather(struct weft_result *result,
                                             const struct weft_sync_team *team,
                                             struct weft_error **error);

/* The stored form, which has a version and is the same on every machine. The caller frees it. */
WEFT_API enum weft_status weft_result_encode(const struct weft_result *result, char **bytes,
                                             size_t *length, struct weft_error **error);

/* `name` stands for the bytes in messages. */
WEFT_API enum weft_status weft_result_decode(const char *bytes, size_t length, const char *name,
                                             struct weft_result **result,
                                             struct weft_error **error);
WEFT_API enum weft_status weft_result_load(const char *path, struct weft_result **result,
                                           struct weft_error **error);

#endif
