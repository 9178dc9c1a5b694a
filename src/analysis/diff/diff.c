/* The table of what changed. */
#include "analysis/diff/diff.h"

#include <math.h>
#include <string.h>

#include <weft/spans.h>

#include "analysis/built_in.h"
#include "base/error.h"
#include "base/options.h"

static const struct weft_column columns[] = {
    {"table", WEFT_UNIT_LABEL, 0},
    {"name", WEFT_UNIT_LABEL, 0},
    {"command", WEFT_UNIT_LABEL, 0},
    {"column", WEFT_UNIT_LABEL, 0},
    {"before", WEFT_UNIT_DURATION, 0},
    {"after", WEFT_UNIT_DURATION, 0},
    {"change_ns", WEFT_UNIT_DURATION, 0},
    {"count_before", WEFT_UNIT_COUNT, 0},
    {"count_after", WEFT_UNIT_COUNT, 0},
    {"weight_ns", WEFT_UNIT_DURATION, WEFT_COLUMN_FOR_SCRIPTS},
    {"scale_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_SCRIPTS},
};

/* A table is named for the command that shows more of it. */
static const struct source {
    const char *table;
    const char *column;
    const char *what; /* if one side may lack it */
} sources[MEASURE_COUNT] = {
    [MEASURE_SPAN] = {"spans", "total_ns", "spans"},
    [MEASURE_CALL] = {"syscalls", "total_ns", "system calls"},
    [MEASURE_IDLE_CALL] = {"syscalls", "p50_ns", NULL},
    [MEASURE_CPU] = {"top", "cpu_ns", "times on the CPUs"},
    [MEASURE_WAIT_CPU] = {"top", "wait_cpu_ns", "waits"},
    [MEASURE_UNINTERRUPTIBLE] = {"top", "uninterruptible_ns", NULL},
    [MEASURE_BLOCKED_IN_SPAN] = {"top", "asleep_in_spans_ns", NULL},
    [MEASURE_FUNCTION] = {"flame", "self_ns", "samples of functions"},
};

struct change {
    const char *column;
    double before_ns;
    int64_t after_ns;
    double times; /* how often the difference was paid */
};

static int64_t rounded(double value)
{
    return (int64_t)fmin(value + 0.5, 0x1p62);
}

static enum weft_status add_row(const struct comparison *comparison, const struct item *item,
                                struct change change, struct weft_table *table,
                                struct weft_error **error)
{
    const int64_t before_ns = rounded(change.before_ns);
    const struct weft_cell cells[COUNT_OF(columns)] = {
        weft_cell_text(sources[item->measure].table),
        weft_cell_text(item->name ? item->name : item->command),
        weft_cell_text(item->name ? item->command : NULL),
        weft_cell_text(change.column),
        weft_cell_signed(before_ns),
        weft_cell_signed(change.after_ns),
        weft_cell_signed(change.after_ns - before_ns),
        weft_cell_signed(item->sides[BEFORE].count),
        weft_cell_signed(item->sides[AFTER].count),
        weft_cell_signed(rounded(fabs((double)(change.after_ns - before_ns)) * change.times)),
        weft_cell_signed(rounded(comparison->scale * 1e6)),
    };
    return weft_table_add_row(table, cells, error);
}

static enum weft_status compare(struct comparison *comparison, const struct item *item,
                                struct weft_table *table, struct weft_error **error)
{
    const struct figure *before = &item->sides[BEFORE];
    const struct figure *after = &item->sides[AFTER];
    const char *column = sources[item->measure].column;
    /* Where spans say what the work is, a sleep outside them is none of it. */
    if (item->measure == MEASURE_IDLE_CALL) {
        const struct change median = {column, (double)before->p50_ns, after->p50_ns,
                                      (double)after->count};
        return !comparison->work_name && weft_median_has_changed(comparison, item)
                   ? add_row(comparison, item, median, table, error)
                   : WEFT_OK;
    }
    if (item->measure == MEASURE_CALL &&
        weft_comparison_find(comparison, MEASURE_IDLE_CALL, item->name, item->command)) {
        column = "active_ns";
    }
    const struct change total = {column, (double)before->total_ns * comparison->scale,
                                 after->total_ns, 1};
    const struct change tail = {"p99_ns", (double)before->p99_ns, after->p99_ns,
                                (double)after->count / 100};
    if (comparison->lists_all || weft_total_has_changed(comparison, item)) {
        TRY(add_row(comparison, item, total, table, error));
    }
    return item->measure == MEASURE_SPAN && weft_tail_has_changed(comparison, item)
               ? add_row(comparison, item, tail, table, error)
               : WEFT_OK;
}

static enum weft_status explain_scale(const struct comparison *comparison, struct weft_table *table,
                                      struct weft_error **error)
{
    char amounts[2][WEFT_QUANTITY_BYTES];
    for (int side = BEFORE; side <= AFTER; side++) {
        if (comparison->work_name) {
            weft_quantity_format(comparison->work_counts[side], WEFT_UNIT_COUNT, amounts[side]);
        } else {
            weft_quantity_format(comparison->length_ns[side], WEFT_UNIT_DURATION, amounts[side]);
        }
    }
    struct buffer text = {0};
    weft_buffer_append_text(
        &text, weft_table_row_count(table) == 0 ? "Nothing changed beyond noise. " : "");
    const int64_t hundredths = rounded(comparison->scale * 100);
    weft_buffer_printf(&text, "Totals before are multiplied by %lld.%02d",
                       (long long)(hundredths / 100), (int)(hundredths % 100));
    if (comparison->work_name) {
        weft_buffer_printf(&text, ", for like work: %s of '%s' before and %s after.",
                           amounts[BEFORE], comparison->work_name, amounts[AFTER]);
    } else if (comparison->is_scaled_by_calls) {
        weft_buffer_append_text(&text, ", for like work: as most system calls are in number.");
    } else {
        weft_buffer_printf(&text, ": %s were recorded before and %s after.", amounts[BEFORE],
                           amounts[AFTER]);
    }
    const enum weft_status status =
        text.failed ? weft_fail_memory(error) : weft_table_add_footnote(table, text.bytes, error);
    weft_buffer_release(&text);
    return status;
}

/* A trace.dat declares the event of markers, whether or not any was written. */
static bool has_items(const struct comparison *comparison, enum measure measure)
{
    for (size_t i = 0; i < comparison->items.by_number.count; i++) {
        if (weft_comparison_item(comparison, i)->measure == measure) {
            return true;
        }
    }
    return false;
}

static enum weft_status warn_of_gaps(const struct comparison *comparison, struct weft_table *table,
                                     struct weft_error **error)
{
    const unsigned *recorded = comparison->recorded;
    if ((recorded[BEFORE] & recorded[AFTER]) == 0) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         "the two have nothing that can be compared: each needs spans, switches, "
                         "system calls or samples, and of the same kind");
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (sources[measure].what && (recorded[BEFORE] ^ recorded[AFTER]) >> measure & 1 &&
            (measure != MEASURE_SPAN || has_items(comparison, measure))) {
            TRY(weft_table_warn(table, error, "%s are not compared, as they were recorded only %s",
                                sources[measure].what,
                                recorded[BEFORE] >> measure & 1 ? "before" : "after"));
        }
    }
    return WEFT_OK;
}

static enum weft_status fill(struct comparison *comparison, const struct weft_question *question,
                             const struct weft_inquiry *inquiry, struct weft_table *table,
                             struct weft_error **error)
{
    const char *by = weft_question_argument(question, "scale");
    if (by && strcmp(by, "work") != 0 && strcmp(by, "time") != 0 && strcmp(by, "none") != 0) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--scale takes work, time or none, not '%s'", by);
    }
    comparison->lists_all = weft_question_argument(question, "all") != NULL;
    TRY(weft_comparison_measure(comparison, question, inquiry, table, error));
    TRY(warn_of_gaps(comparison, table, error));
    TRY(weft_comparison_scale(comparison, by, error));
    for (size_t i = 0; i < comparison->items.by_number.count; i++) {
        const struct item *item = weft_comparison_item(comparison, i);
        if (sources[item->measure].table && weft_comparison_has(comparison, item->measure)) {
            TRY(compare(comparison, item, table, error));
        }
    }
    if (comparison->key.failed) {
        return weft_fail_memory(error);
    }
    TRY(explain_scale(comparison, table, error));
    return weft_table_sort(table, "weight_ns,table,name,command,column", error);
}

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    struct weft_inquiry before;
    TRY(weft_options_copy(&before, sizeof before, inquiry->before, error));
    if (!before.traces) {
        return weft_fail(error, WEFT_ERROR_USAGE, "diff needs something before to compare with");
    }
    struct weft_inquiry after = *inquiry;
    struct comparison comparison = {0};
    after.before = &before;
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    const enum weft_status status = fill(&comparison, question, &after, *table, error);
    weft_comparison_release(&comparison);
    return status;
}

const struct weft_analysis_option weft_diff_options[] = {
    {"scale", "work|time|none", "what to make alike on the two sides (default: work)"},
    {"all", NULL, "also what is within noise"},
    WEFT_SPAN_OPTIONS,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_diff_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "diff",
    .summary = "what changed between two recordings or two windows",
    .description =
        "Spans, system calls, each command's time and waits, and sampled functions are matched by "
        "name. Totals before are scaled to the work after, which is counted in spans, else in "
        "system calls, else in time. What is within noise is left out, and so is sleep while a "
        "thread has no work. The change that cost or saved the most time comes first.",
    .examples = "weft diff good/ bad/\n"
                "weft diff --before +0s,+10s --after +50s,+60s TRACE\n"
                "weft diff --fail-if 'table == \"spans\" && change_ns > 0' good/ new/\n"
                "weft diff --format svg -o change.svg good/ bad/\n",
    .options = weft_diff_options,
    .answer = answer,
};
