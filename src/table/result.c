#include "table/result.h"

#include <string.h>

#include "base/bisect.h"
#include "base/buffer.h"
#include "base/error.h"
#include "table/series.h"

enum weft_status weft_result_create(struct weft_result **result, struct weft_error **error)
{
    *result = calloc(1, sizeof **result);
    return *result ? WEFT_OK : weft_fail_memory(error);
}

void weft_result_destroy(struct weft_result *result)
{
    if (!result) {
        return;
    }
    for (size_t i = 0; i < result->tallies.by_number.count; i++) {
        weft_tally_destroy(result->tallies.by_number.items[i]->value);
    }
    weft_series_destroy(result->owns_series ? result->series : NULL);
    weft_intern_release(&result->tallies);
    weft_intern_release(&result->settings);
    VECTOR_RELEASE(&result->warnings);
    VECTOR_RELEASE(&result->pieces);
    weft_arena_release(&result->arena);
    free(result);
}

enum weft_status weft_result_open_tally(struct weft_result *result, const char *name,
                                        const struct weft_tally_column *columns,
                                        size_t column_count, size_t keep, struct weft_tally **tally,
                                        struct weft_error **error)
{
    struct interned *entry = weft_intern_find(&result->tallies, name, strlen(name));
    if (entry && !weft_tally_has_shape(entry->value, columns, column_count, keep)) {
        return weft_fail(error, WEFT_ERROR_INVALID,
                         "tally '%s' has other columns than expected; it may come from another "
                         "version of the analysis",
                         name);
    }
    if (!entry) {
        struct weft_tally *made = NULL;
        TRY(weft_tally_create(columns, column_count, keep, &made, error));
        entry = weft_intern(&result->tallies, name, strlen(name));
        if (!entry) {
            weft_tally_destroy(made);
            return weft_fail_memory(error);
        }
        entry->value = made;
    }
    *tally = entry->value;
    return WEFT_OK;
}

/* The index of the first of `count` sorted items that is not less than `item`. */
static size_t place_of(const void *item, const void *items, size_t count, size_t item_size,
                       int (*compare)(const void *, const void *))
{
    return BISECT(i, count, compare((const char *)items + i * item_size, item) < 0);
}

static int compare_warnings(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

enum weft_status weft_result_warn(struct weft_result *result, const char *warning,
                                  struct weft_error **error)
{
    const size_t count = result->warnings.count;
    const size_t place =
        place_of(&warning, result->warnings.items, count, sizeof warning, compare_warnings);
    if (place < count && strcmp(result->warnings.items[place], warning) == 0) {
        return WEFT_OK;
    }
    const char *copy = weft_arena_text(&result->arena, warning);
    if (!copy || !VECTOR_PUSH(&result->warnings, copy)) {
        return weft_fail_memory(error);
    }
    const char **slot = &result->warnings.items[place];
    memmove(slot + 1, slot, (count - place) * sizeof copy);
    *slot = copy;
    return WEFT_OK;
}

enum weft_status weft_result_vwarnf(struct weft_result *result, struct weft_error **error,
                                    const char *format, va_list arguments)
{
    struct buffer text = {0};
    weft_buffer_vprintf(&text, format, arguments);
    const enum weft_status status =
        text.failed ? weft_fail_memory(error)
                    : weft_result_warn(result, text.bytes ? text.bytes : "", error);
    weft_buffer_release(&text);
    return status;
}

enum weft_status weft_result_warnf(struct weft_result *result, struct weft_error **error,
                                   const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const enum weft_status status = weft_result_vwarnf(result, error, format, arguments);
    va_end(arguments);
    return status;
}

size_t weft_result_warning_count(const struct weft_result *result)
{
    return result->warnings.count;
}

const char *weft_result_warning(const struct weft_result *result, size_t index)
{
    return result->warnings.items[index];
}

enum weft_status weft_result_set(struct weft_result *result, const char *name, const char *value,
                                 struct weft_error **error)
{
    char *copy = weft_arena_text(&result->arena, value);
    struct interned *entry = copy ? weft_intern(&result->settings, name, strlen(name)) : NULL;
    if (!entry) {
        return weft_fail_memory(error);
    }
    entry->value = copy;
    return WEFT_OK;
}

const char *weft_result_setting(const struct weft_result *result, const char *name)
{
    const struct interned *entry = weft_intern_find(&result->settings, name, strlen(name));
    return entry ? entry->value : NULL;
}

/* Pieces that overlap compare as equal. */
static int compare_pieces(const void *first, const void *second)
{
    const struct weft_piece *a = first;
    const struct weft_piece *b = second;
    const int sign = strverscmp(a->host, b->host);
    if (sign != 0) {
        return sign;
    }
    return (a->window.begin_ns >= b->window.end_ns) - (a->window.end_ns <= b->window.begin_ns);
}

enum weft_status weft_result_cover(struct weft_result *result, struct weft_piece piece,
                                   struct weft_error **error)
{
    if (piece.window.begin_ns >= piece.window.end_ns) {
        return WEFT_OK;
    }
    const size_t count = result->pieces.count;
    const size_t place =
        place_of(&piece, result->pieces.items, count, sizeof piece, compare_pieces);
    if (place < count && compare_pieces(&result->pieces.items[place], &piece) == 0) {
        return weft_fail(error, WEFT_ERROR_INVALID,
                         "it overlaps an earlier part on host '%s': the same part is given twice, "
                         "or parts were made of different traces under that name, for which give "
                         "each all the inputs and --part K/N",
                         piece.host);
    }
    piece.host = weft_arena_text(&result->arena, piece.host);
    if (!piece.host || !VECTOR_PUSH(&result->pieces, piece)) {
        return weft_fail_memory(error);
    }
    struct weft_piece *slot = &result->pieces.items[place];
    memmove(slot + 1, slot, (count - place) * sizeof piece);
    *slot = piece;
    return WEFT_OK;
}

size_t weft_result_piece_count(const struct weft_result *result)
{
    return result->pieces.count;
}

struct weft_piece weft_result_piece(const struct weft_result *result, size_t index)
{
    return result->pieces.items[index];
}

void weft_result_limit_rows(struct weft_result *result, size_t row_count)
{
    result->row_limit = row_count;
}

enum weft_status weft_result_use_steps(struct weft_result *result, struct weft_error **error)
{
    result->series = result->series ? result->series : weft_series_create();
    result->owns_series = result->series;
    return result->series ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_result_next_step(struct weft_result *result, bool *is_last,
                                       struct weft_error **error)
{
    *is_last = true;
    return result->series && result->series->tally
               ? weft_series_step(result->series, is_last, error)
               : WEFT_OK;
}

struct series *weft_result_series(struct weft_result *result, struct weft_tally *tally)
{
    struct series *series = result->series;
    for (size_t i = 0; series && i < result->tallies.by_number.count; i++) {
        const struct interned *entry = result->tallies.by_number.items[i];
        if (entry->value == tally && result->owns_series && !series->tally) {
            series->tally = tally;
            series->name = entry->bytes;
        }
        if (entry->value == tally && series->tally && strcmp(entry->bytes, series->name) == 0) {
            return series;
        }
    }
    return NULL;
}

enum weft_status weft_result_check_whole(const struct weft_result *result,
                                         struct weft_error **error)
{
    if (result->owns_series) {
        return weft_fail(error, WEFT_ERROR_USAGE, "a result in steps cannot be stored or merged");
    }
    return result->row_limit == 0
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_USAGE,
                           "a result with a limit on its rows cannot be stored or merged");
}

/* Compares the settings that `named` has. */
static enum weft_status check_settings(const struct weft_result *named,
                                       const struct weft_result *result,
                                       const struct weft_result *other, struct weft_error **error)
{
    for (size_t i = 0; i < named->settings.by_number.count; i++) {
        const char *name = named->settings.by_number.items[i]->bytes;
        const char *ours = weft_result_setting(result, name);
        const char *theirs = weft_result_setting(other, name);
        if (!ours || !theirs || strcmp(ours, theirs) != 0) {
            return weft_fail(error, WEFT_ERROR_INVALID,
                             "it differs from the earlier parts in its %s: '%s', not '%s'", name,
                             theirs ? theirs : "", ours ? ours : "");
        }
    }
    return WEFT_OK;
}

enum weft_status weft_result_merge(struct weft_result *result, const struct weft_result *other,
                                   struct weft_error **error)
{
    TRY(weft_result_check_whole(other, error));
    TRY(check_settings(result, result, other, error));
    TRY(check_settings(other, result, other, error));
    for (size_t i = 0; i < other->pieces.count; i++) {
        TRY(weft_result_cover(result, other->pieces.items[i], error));
    }
    for (size_t i = 0; i < other->warnings.count; i++) {
        TRY(weft_result_warn(result, other->warnings.items[i], error));
    }
    for (size_t i = 0; i < other->tallies.by_number.count; i++) {
        const struct interned *entry = other->tallies.by_number.items[i];
        const struct weft_tally *added = entry->value;
        struct weft_tally *tally = NULL;
        TRY(weft_result_open_tally(result, entry->bytes, added->columns, added->column_count,
                                   added->keep, &tally, error));
        TRY(weft_tally_merge(tally, added, error));
    }
    return WEFT_OK;
}
