/* What is a change. It must be large enough to matter, and more than chance would give. */
#include <math.h>
#include <string.h>

#include "analysis/diff/diff.h"

/* Two runs of one program differ by some percent however long they are. */
#define LEAST_RATIO 1.1
#define LEAST_SHARE 0.01 /* of the budget */
#define DEVIATIONS 4.0

/* Too few pieces for statistics still count if they are this large. */
#define RARE_RATIO 3.0
#define RARE_SHARE 0.02
#define LARGE_RATIO 1.25
#define LARGE_SHARE 0.1

#define MEDIAN_RATIO 1.5
#define TAIL_RATIO 2.0

enum {
    LEAST_FOR_MEAN = 5,
    LEAST_FOR_MEDIAN = 10,
    LEAST_FOR_TAIL = 100,
    LEAST_FAR_PIECES = 3,
};

static bool differ_by(double a, double b, double ratio)
{
    return a != b && fmax(a, b) >= ratio * fmin(a, b);
}

static double squared(double value)
{
    return value * value;
}

/* Of the total, if pieces like these came at random. */
static double variance_of(const struct figure *side)
{
    return side->count == 0 ? 0
                            : squared((double)side->scatter_ns) +
                                  squared((double)side->total_ns) / (double)side->count;
}

/* Welch's test, which sees what the other cannot: a small change in many pieces that are alike. */
static bool has_other_mean(const struct figure *more, const struct figure *less)
{
    if (MINIMUM(more->count, less->count) < LEAST_FOR_MEAN) {
        return false;
    }
    const double counts[] = {(double)more->count, (double)less->count};
    const double variance = squared((double)more->scatter_ns) / (counts[0] * (counts[0] - 1)) +
                            squared((double)less->scatter_ns) / (counts[1] * (counts[1] - 1));
    return (double)more->total_ns / counts[0] - (double)less->total_ns / counts[1] >
           DEVIATIONS * sqrt(variance);
}

/* A command that takes no part in the work may go with the clock instead. */
static double kindest_scale(const struct comparison *comparison, const struct item *item)
{
    const char *command = item->command;
    if (!command || weft_intern_find(&comparison->workers, command, strlen(command)) ||
        item->sides[BEFORE].total_ns == 0) {
        return comparison->scale;
    }
    const double ratio = (double)item->sides[AFTER].total_ns / (double)item->sides[BEFORE].total_ns;
    return fmin(fmax(ratio, fmin(comparison->scale, comparison->time_scale)),
                fmax(comparison->scale, comparison->time_scale));
}

bool weft_total_has_changed(const struct comparison *comparison, const struct item *item)
{
    const double scale = kindest_scale(comparison, item);
    const double before_ns = (double)item->sides[BEFORE].total_ns * scale;
    const double after_ns = (double)item->sides[AFTER].total_ns;
    const double change_ns = fabs(after_ns - before_ns);
    const struct figure *more = &item->sides[after_ns > before_ns];
    const struct figure *less = &item->sides[after_ns <= before_ns];
    if (!differ_by(before_ns, after_ns, LEAST_RATIO) ||
        change_ns < LEAST_SHARE * comparison->budget_ns) {
        return false;
    }
    const double variance =
        variance_of(&item->sides[AFTER]) + squared(scale) * variance_of(&item->sides[BEFORE]);
    const bool is_one_piece = more->count < 2 || more->max_ns > more->total_ns / 10 * 9;
    return change_ns > DEVIATIONS * sqrt(variance) || has_other_mean(more, less) ||
           (less->count >= LEAST_FOR_MEAN && more->far_count >= LEAST_FAR_PIECES) ||
           (!is_one_piece && differ_by(before_ns, after_ns, RARE_RATIO) &&
            change_ns >= RARE_SHARE * comparison->budget_ns) ||
           (differ_by(before_ns, after_ns, LARGE_RATIO) &&
            change_ns >= LARGE_SHARE * comparison->budget_ns);
}

bool weft_median_has_changed(const struct comparison *comparison, const struct item *item)
{
    const struct figure *before = &item->sides[BEFORE];
    const struct figure *after = &item->sides[AFTER];
    const bool has_grown = after->p50_ns > before->p50_ns;
    return MINIMUM(before->count, after->count) >= LEAST_FOR_MEDIAN &&
           differ_by((double)before->p50_ns, (double)after->p50_ns, MEDIAN_RATIO) &&
           fabs((double)after->p50_ns - (double)before->p50_ns) * (double)after->count >=
               LEAST_SHARE * comparison->budget_ns &&
           has_other_mean(has_grown ? after : before, has_grown ? before : after);
}

bool weft_tail_has_changed(const struct comparison *comparison, const struct item *item)
{
    const struct figure *before = &item->sides[BEFORE];
    const struct figure *after = &item->sides[AFTER];
    const struct figure *more = after->p99_ns > before->p99_ns ? after : before;
    return MINIMUM(before->count, after->count) >= LEAST_FOR_TAIL &&
           differ_by((double)before->p99_ns, (double)after->p99_ns, TAIL_RATIO) &&
           !differ_by((double)before->p50_ns, (double)after->p50_ns, MEDIAN_RATIO) &&
           more->far_count >= LEAST_FAR_PIECES &&
           fabs((double)after->p99_ns - (double)before->p99_ns) * (double)after->count / 100 >=
               LEAST_SHARE * comparison->budget_ns;
}
