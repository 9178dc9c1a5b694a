#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "base/wide.h"
#include "export/flame/profile.h"
#include "table/text.h"

/* A frame's end comes before any character, so that all that is under one frame is together. */
static int compare_rows(const void *left, const void *right)
{
    const uint8_t *a = (const uint8_t *)((const struct profile_row *)left)->stack;
    const uint8_t *b = (const uint8_t *)((const struct profile_row *)right)->stack;
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return (*a == ';' ? 1 : 2 * *a) - (*b == ';' ? 1 : 2 * *b);
}

static bool has_column(const struct weft_table *table, const char *name)
{
    for (size_t i = 0; i < weft_table_column_count(table); i++) {
        if (strcmp(weft_table_column(table, i)->name, name) == 0) {
            return true;
        }
    }
    return false;
}

static uint64_t scale(struct weft_cell cell, const struct weft_flame_options *options)
{
    const uint64_t value =
        cell.kind == WEFT_CELL_SIGNED && cell.integer < 0 ? 0 : (uint64_t)cell.integer;
    if (!options) {
        return value;
    }
    const struct wide scaled =
        weft_wide_divide(weft_wide_multiply_unsigned(value, MAXIMUM(options->after_work, 1)),
                         MAXIMUM(options->before_work, 1));
    return scaled.high ? UINT64_MAX : scaled.low;
}

/* `before` is NULL for the table that is not compared with. */
static enum weft_status add_rows(struct profile *profile, const struct weft_table *table,
                                 const struct weft_flame_options *before, struct weft_error **error)
{
    if (!has_column(table, "stack")) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "a flame graph needs whole stacks, not --by function");
    }
    for (size_t i = 0; i < weft_table_row_count(table); i++) {
        struct profile_row row = {.stack = weft_table_value(table, i, "stack").text};
        *(before ? &row.before : &row.after) = (struct weights){
            scale(weft_table_value(table, i, profile->is_untimed ? "period" : "total_ns"), before),
            scale(weft_table_value(table, i, "samples"), before)};
        if (row.stack && *row.stack && !VECTOR_PUSH(&profile->rows, row)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static void join_equal_rows(struct profile *profile)
{
    VECTOR_SORT(&profile->rows, compare_rows);
    struct profile_row *rows = profile->rows.items;
    size_t kept = 0;
    for (size_t i = 0; i < profile->rows.count; i++) {
        if (kept == 0 || strcmp(rows[kept - 1].stack, rows[i].stack) != 0) {
            rows[kept++] = rows[i];
            continue;
        }
        struct profile_row *row = &rows[kept - 1];
        row->after.weight += rows[i].after.weight;
        row->after.samples += rows[i].after.samples;
        row->before.weight += rows[i].before.weight;
        row->before.samples += rows[i].before.samples;
    }
    profile->rows.count = kept;
}

static void fold(const struct profile *profile, struct buffer *out)
{
    for (size_t i = 0; i < profile->rows.count; i++) {
        const struct profile_row *row = &profile->rows.items[i];
        weft_text_append_clean(out, row->stack, WEFT_TEXT_FOR_TERMINAL);
        if (profile->is_differential) {
            weft_buffer_printf(out, " %" PRIu64, row->before.weight);
        }
        weft_buffer_printf(out, " %" PRIu64 "\n", row->after.weight);
    }
}

enum weft_status weft_flame_write(const struct weft_table *table,
                                  const struct weft_flame_options *options,
                                  struct weft_output *output, struct weft_error **error)
{
    struct weft_flame_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    if (known.format > WEFT_FLAME_HTML) {
        return weft_fail(error, WEFT_ERROR_USAGE, "%zu is no format of a flame graph",
                         known.format);
    }
    if (known.format == WEFT_FLAME_PPROF && weft_output_is_terminal(output)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "pprof's format is not text; give -o FILE");
    }
    struct profile profile = {
        .title = known.title ? known.title : "Flame graph",
        .is_untimed =
            has_column(table, "period") || (known.before && has_column(known.before, "period")),
        .is_differential = known.before != NULL,
    };
    enum weft_status status = add_rows(&profile, table, NULL, error);
    if (status == WEFT_OK && known.before) {
        status = add_rows(&profile, known.before, &known, error);
    }
    struct buffer out = {0};
    if (status == WEFT_OK) {
        join_equal_rows(&profile);
        if (known.format == WEFT_FLAME_FOLDED) {
            fold(&profile, &out);
        } else if (known.format == WEFT_FLAME_PPROF) {
            weft_profile_write_pprof(&profile, &out);
        } else {
            weft_profile_draw(&profile, known.format == WEFT_FLAME_HTML, &out);
        }
        status = out.failed ? weft_fail_memory(error)
                            : weft_output_write(output, out.bytes, out.length, error);
    }
    weft_buffer_release(&out);
    VECTOR_RELEASE(&profile.rows);
    return status;
}
