/* How much more work was done after than before. */
#include <math.h>
#include <string.h>

#include "analysis/diff/diff.h"
#include "base/error.h"

enum {
    LEAST_SPANS = 5,
    LEAST_CALLS = 20,
    LEAST_KINDS_OF_CALL = 3,
    LEAST_SHARE_OF_CLOCK = 10, /* the budget of a machine that is nearly idle is this part of it */
};

#define AGREEMENT 1.25

static bool add_worker(struct comparison *comparison, const char *command)
{
    return !command || weft_intern(&comparison->workers, command, strlen(command));
}

static int64_t lesser_count(const struct item *item)
{
    return MINIMUM(item->sides[BEFORE].count, item->sides[AFTER].count);
}

static int64_t lesser_total(const struct item *item)
{
    return MINIMUM(item->sides[BEFORE].total_ns, item->sides[AFTER].total_ns);
}

static double ratio_of_counts(const struct item *item)
{
    return (double)item->sides[AFTER].count / (double)item->sides[BEFORE].count;
}

/* The outer span with the most time, of those that both sides have enough of. */
static const struct item *find_work(struct comparison *comparison, int64_t least_count)
{
    const struct item *best = NULL;
    for (size_t i = 0; i < comparison->items.by_number.count; i++) {
        const struct item *outer = weft_comparison_item(comparison, i);
        const struct item *item =
            outer->measure == MEASURE_OUTER_SPAN
                ? weft_comparison_find(comparison, MEASURE_SPAN, outer->name, NULL)
                : NULL;
        if (item && lesser_count(item) >= least_count &&
            (!best || lesser_total(item) > lesser_total(best))) {
            best = item;
        }
    }
    return best;
}

static bool scale_by_span(struct comparison *comparison, const struct item *work)
{
    comparison->scale = ratio_of_counts(work);
    comparison->work_name = work->name;
    bool fits = true;
    for (int side = BEFORE; side <= AFTER; side++) {
        comparison->work_counts[side] = work->sides[side].count;
    }
    for (size_t i = 0; i < comparison->items.by_number.count; i++) {
        const struct item *item = weft_comparison_item(comparison, i);
        if (item->measure == MEASURE_OUTER_SPAN && strcmp(item->name, work->name) == 0) {
            fits &= add_worker(comparison, item->command);
        }
    }
    return fits;
}

static bool counts_work(const struct item *item)
{
    return item->measure == MEASURE_CALL && lesser_count(item) >= LEAST_CALLS;
}

static bool agrees(double ratio, double other)
{
    return ratio <= other * AGREEMENT && other <= ratio * AGREEMENT;
}

static int compare_ratios(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Where most kinds of call grew in number by one factor, so did the work. */
static bool scale_by_calls(struct comparison *comparison)
{
    VECTOR(double) ratios = {0};
    bool fits = true;
    for (size_t i = 0; i < comparison->items.by_number.count; i++) {
        const struct item *item = weft_comparison_item(comparison, i);
        fits &= !counts_work(item) || VECTOR_PUSH(&ratios, ratio_of_counts(item));
    }
    VECTOR_SORT(&ratios, compare_ratios);
    const double median = ratios.count > 0 ? ratios.items[(ratios.count - 1) / 2] : 0;
    size_t agreeing = 0;
    for (size_t i = 0; i < ratios.count; i++) {
        agreeing += agrees(ratios.items[i], median);
    }
    comparison->is_scaled_by_calls = agreeing >= LEAST_KINDS_OF_CALL && 2 * agreeing > ratios.count;
    VECTOR_RELEASE(&ratios);
    if (!comparison->is_scaled_by_calls) {
        return fits;
    }
    comparison->scale = median;
    for (size_t i = 0; i < comparison->items.by_number.count; i++) {
        const struct item *item = weft_comparison_item(comparison, i);
        if (counts_work(item) && agrees(ratio_of_counts(item), median)) {
            fits &= add_worker(comparison, item->command);
        }
    }
    return fits;
}

static double greater_total(const struct comparison *comparison, const struct item *item)
{
    return fmax((double)item->sides[BEFORE].total_ns * comparison->scale,
                (double)item->sides[AFTER].total_ns);
}

/* The time of the work; without that, of all that the machine did. */
static void set_budget(struct comparison *comparison, const struct item *work)
{
    double totals[MEASURE_COUNT] = {0};
    for (size_t i = 0; i < comparison->items.by_number.count; i++) {
        const struct item *item = weft_comparison_item(comparison, i);
        totals[item->measure] += greater_total(comparison, item);
    }
    const double busy_ns = fmax(totals[MEASURE_CPU], totals[MEASURE_FUNCTION]);
    comparison->budget_ns =
        work ? greater_total(comparison, work)
        : busy_ns > 0
            ? fmax(busy_ns, (double)comparison->length_ns[AFTER] / LEAST_SHARE_OF_CLOCK)
            : fmin(totals[MEASURE_CALL] + totals[MEASURE_IDLE_CALL] + totals[MEASURE_SPAN],
                   (double)comparison->length_ns[AFTER]);
}

enum weft_status weft_comparison_scale(struct comparison *comparison, const char *by,
                                       struct weft_error **error)
{
    const struct item *work = find_work(comparison, LEAST_SPANS);
    const bool is_by_work = !by || strcmp(by, "work") == 0;
    comparison->time_scale =
        (double)comparison->length_ns[AFTER] / (double)comparison->length_ns[BEFORE];
    /* A few long spans, such as one for a whole job, count the work if there are as many of each.
     */
    if (!work && (work = find_work(comparison, 1)) && ratio_of_counts(work) != 1) {
        work = NULL;
    }
    if (by && strcmp(by, "none") == 0) {
        comparison->time_scale = 1;
    }
    comparison->scale = comparison->time_scale;
    const bool fits =
        !is_by_work || (work ? scale_by_span(comparison, work) : scale_by_calls(comparison));
    set_budget(comparison, work);
    return fits && !comparison->key.failed ? WEFT_OK : weft_fail_memory(error);
}
