/* All hosts at once. Models are tried from the simplest up, and the first that the messages do not
 * contradict gives the maps and their bounds. */
#include "sync/limits.h"
#include "sync/reduce/fit.h"

#define USUAL_WANDER_PPM_PER_S 0.05
#define GREATEST_WANDER_PPM_PER_S 1000.0
#define WANDER_MARGIN 4 /* the limit stated, over one that is enough for the messages */
#define MILD_WANDER_PPM_PER_S (4 * USUAL_WANDER_PPM_PER_S)
#define CHORD_US 4.0 /* how far a clock should stray from the chord of a segment */

enum {
    KNOT_BUDGET = 2048,             /* for a whole cluster */
    GREATEST_KNOT_BUDGET = 1 << 15, /* for slews that the usual one cannot follow */
    LEAST_SEGMENTS = 4,
    HOPEFUL_RAISES = 2, /* of the limit on wander, before the greatest is tried */
    FEW_OUTLIERS = 2,
    GREAT_STEP_SHARE = 8, /* a step is great if it is at least one such part of the greatest */
};

struct search {
    const struct cluster *cluster;
    struct fit fit;
    struct clock_assumptions line;
    step_vector steps;
    step_vector great_steps;
    step_vector sure_steps;
    struct wander_signs signs;
    double knot_budget;
    bool keeps_near_misses; /* a fit that drops them does not hold */
};

double weft_global_weigh(const struct link *link)
{
    (void)link;
    return 1;
}

static enum weft_status attempt(struct search *search, struct clock_assumptions assumed,
                                bool may_drop, struct weft_error **error)
{
    TRY(weft_fit_reset(&search->fit, search->cluster, assumed, error));
    TRY(may_drop ? weft_fit_drop_outliers(&search->fit, error)
                 : weft_fit_try(&search->fit, false, error));
    if (search->keeps_near_misses && weft_fit_drops_near_misses(&search->fit)) {
        search->fit.violation_us = INFINITY;
    }
    return WEFT_OK;
}

/* A wrong frequency in a trace's metadata, or an oscillator without a crystal. */
static enum weft_status try_wider_drift(struct search *search, struct weft_error **error)
{
    struct clock_assumptions assumed = search->line;
    assumed.max_drift_ppm = LIMIT_DRIFT_PPM;
    TRY(attempt(search, assumed, false, error));
    if (!weft_fit_holds(&search->fit)) {
        return WEFT_OK;
    }
    assumed = search->line;
    do {
        assumed.max_drift_ppm = fmin(4 * assumed.max_drift_ppm, LIMIT_DRIFT_PPM);
        TRY(attempt(search, assumed, false, error));
    } while (!weft_fit_holds(&search->fit) && assumed.max_drift_ppm < LIMIT_DRIFT_PPM);
    search->line.max_drift_ppm = fmin(2 * assumed.max_drift_ppm, LIMIT_DRIFT_PPM);
    return attempt(search, search->line, false, error);
}

static bool was_set(const step_vector *steps, uint32_t host)
{
    for (size_t i = 0; i < steps->count; i++) {
        if (steps->items[i].host == host) {
            return true;
        }
    }
    return false;
}

/* A host that was not set, unless the user chose otherwise. */
static uint32_t steady_reference(const struct cluster *cluster, const step_vector *steps)
{
    uint32_t reference = cluster->island->reference;
    const bool is_fixed = cluster->sync->hosts.items[reference].is_wanted_reference;
    for (size_t i = 0; !is_fixed && i < cluster->hosts.count && was_set(steps, reference); i++) {
        reference = cluster->hosts.items[i];
    }
    return reference;
}

static enum weft_status try_steps(struct search *search, bool may_drop, struct weft_error **error)
{
    struct clock_assumptions assumed = search->line;
    assumed.steps = &search->steps;
    assumed.reference = steady_reference(search->cluster, assumed.steps);
    return search->steps.count > 0 ? attempt(search, assumed, may_drop, error) : WEFT_OK;
}

/* More segments than a host has messages would cost time, and follow nothing. */
static uint32_t choose_segments(const struct search *search, double wander_ppm_per_s)
{
    const struct cluster *cluster = search->cluster;
    double seconds = 0;
    double messages = 0;
    for (size_t i = 0; i < cluster->hosts.count; i++) {
        const struct sync_host *host = &cluster->sync->hosts.items[cluster->hosts.items[i]];
        const int64_t span_ns = weft_time_minus(host->last_message_ns, host->first_message_ns);
        seconds = fmax(seconds, (double)span_ns / NS_PER_SECOND);
        messages += (double)host->clock_message_count;
    }
    const step_vector *steps = weft_fit_allows_slews(&search->fit) ? search->line.steps : NULL;
    const size_t clocks = cluster->hosts.count + (steps ? steps->count : 0);
    const double wanted = fmax(16, ceil(seconds / sqrt(8 * CHORD_US / wander_ppm_per_s)));
    const double most = fmin(search->knot_budget, messages) / (double)clocks;
    return (uint32_t)fmax(LEAST_SEGMENTS, fmin(wanted, most));
}

static enum weft_status attempt_knots(struct search *search, double limit_ppm_per_s, bool may_drop,
                                      struct weft_error **error)
{
    struct clock_assumptions assumed = search->line;
    assumed.segments = choose_segments(search, limit_ppm_per_s);
    assumed.max_wander_ppm_per_s = may_drop ? limit_ppm_per_s : limit_ppm_per_s / WANDER_MARGIN;
    TRY(attempt(search, assumed, may_drop, error));
    search->fit.assumed.max_wander_ppm_per_s = limit_ppm_per_s;
    return WEFT_OK;
}

/* Raises the limit on wander, up to `most_ppm_per_s`, until the messages leave it a margin. */
static enum weft_status try_knots(struct search *search, double most_ppm_per_s, bool may_drop,
                                  struct weft_error **error)
{
    double limit = USUAL_WANDER_PPM_PER_S;
    while (limit < fmin(search->signs.least_ppm_per_s, GREATEST_WANDER_PPM_PER_S)) {
        limit *= 2;
    }
    TRY(attempt_knots(search, limit, may_drop, error));
    for (int raises = 0; !weft_fit_holds(&search->fit) && 2 * limit <= most_ppm_per_s; raises++) {
        if (raises == HOPEFUL_RAISES) {
            /* What the greatest limit cannot explain, none on the way to it can. */
            TRY(attempt_knots(search, most_ppm_per_s, may_drop, error));
            if (!weft_fit_holds(&search->fit)) {
                break;
            }
        }
        limit *= 2;
        TRY(attempt_knots(search, limit, may_drop, error));
    }
    return WEFT_OK;
}

/* Dropping the worst violators also makes a line fit a slight bend, so that must be ruled out. */
static enum weft_status try_outliers(struct search *search, struct weft_error **error)
{
    const bool has_local_inversions = search->signs.has_local_inversions;
    TRY(attempt(search, search->line, true, error));
    TRY(weft_find_wander(&search->fit, &search->signs, error));
    if (search->signs.wanders) {
        return try_knots(search, 0, true, error);
    }
    if (weft_fit_holds(&search->fit) && search->fit.dropped.count > FEW_OUTLIERS &&
        !has_local_inversions) {
        TRY(try_knots(search, 2 * USUAL_WANDER_PPM_PER_S, false, error));
        if (!weft_fit_holds(&search->fit)) {
            return attempt(search, search->line, true, error);
        }
    }
    return WEFT_OK;
}

/* Knots between `steps`, which may be NULL. A step exaggerates the signs of wander, so they are
 * believed only up to a mild limit. */
static enum weft_status try_knots_between(struct search *search, const step_vector *steps,
                                          double most_ppm_per_s, bool may_drop,
                                          struct weft_error **error)
{
    struct search mild = *search;
    mild.signs.least_ppm_per_s = fmin(search->signs.least_ppm_per_s, MILD_WANDER_PPM_PER_S);
    mild.line.steps = steps;
    mild.line.reference = steps ? steady_reference(search->cluster, steps) : mild.line.reference;
    const enum weft_status status = try_knots(&mild, most_ppm_per_s, may_drop, error);
    search->fit = mild.fit;
    return status;
}

static enum weft_status try_mild_knots(struct search *search, const step_vector *steps,
                                       struct weft_error **error)
{
    return try_knots_between(search, steps, MILD_WANDER_PPM_PER_S, false, error);
}

static enum weft_status try_slews(struct search *search, const step_vector *steps, bool may_drop,
                                  struct weft_error **error)
{
    return try_knots_between(search, steps, GREATEST_WANDER_PPM_PER_S, may_drop, error);
}

/* Wander breaks links too, though by little. */
static bool keep_great_steps(const step_vector *steps, step_vector *great)
{
    double greatest_ns = 0;
    for (size_t i = 0; i < steps->count; i++) {
        greatest_ns = fmax(greatest_ns, fabs((double)steps->items[i].size_ns));
    }
    for (size_t i = 0; i < steps->count; i++) {
        if (GREAT_STEP_SHARE * fabs((double)steps->items[i].size_ns) >= greatest_ns &&
            !VECTOR_PUSH(great, steps->items[i])) {
            return false;
        }
    }
    return true;
}

static enum weft_status explain_by_steps(struct search *search, struct weft_error **error)
{
    struct fit *fit = &search->fit;
    search->steps.count = search->great_steps.count = 0;
    TRY(weft_find_steps(fit, &search->steps, error));
    /* A bend with few messages on it looks like several steps. */
    if (search->steps.count > 1 && !weft_fit_allows_slews(fit)) {
        TRY(try_mild_knots(search, NULL, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(try_steps(search, false, error));
    }
    return keep_great_steps(&search->steps, &search->great_steps) ? WEFT_OK
                                                                  : weft_fail_memory(error);
}

/* Each of these runs only while no model holds. */
static enum weft_status explain_contradiction(struct search *search, struct weft_error **error)
{
    const struct fit *fit = &search->fit;
    const struct wander_signs first_signs = search->signs;
    TRY(explain_by_steps(search, error));
    if (!weft_fit_holds(fit) && first_signs.wanders && !first_signs.has_local_inversions) {
        TRY(try_knots(search, GREATEST_WANDER_PPM_PER_S, false, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(try_outliers(search, error));
    }
    if (!weft_fit_holds(fit) && search->great_steps.count > 0) {
        TRY(try_mild_knots(search, NULL, error));
        TRY(weft_fit_holds(fit) ? WEFT_OK : try_mild_knots(search, &search->great_steps, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(try_steps(search, true, error));
    }
    if (!weft_fit_holds(fit) && !first_signs.wanders && !first_signs.has_local_inversions) {
        TRY(try_knots(search, GREATEST_WANDER_PPM_PER_S, false, error));
    }
    if (!weft_fit_holds(fit) && first_signs.has_local_inversions) {
        TRY(try_knots(search, 0, true, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(weft_fit_reset(&search->fit, search->cluster, search->line, error));
        TRY(weft_fit_try(&search->fit, true, error));
    }
    return WEFT_OK;
}

static bool swings_within(const struct fit *fit, double ppm)
{
    for (uint32_t clock = 0; clock < fit->clocks.count; clock++) {
        if (weft_fit_swing_ppm(fit, clock) > ppm) {
            return false;
        }
    }
    return true;
}

/* A long trace can need more knots than is usual. The solver's matrix limits them. */
static enum weft_status try_finer_slews(struct search *search, struct weft_error **error)
{
    const double most = fmin(GREATEST_KNOT_BUDGET,
                             LIMIT_FACTOR_ENTRIES / (8 * (double)search->cluster->hosts.count));
    while (!weft_fit_holds(&search->fit) && 4 * search->knot_budget <= most) {
        search->knot_budget *= 4;
        TRY(try_slews(search, NULL, false, error));
    }
    search->knot_budget = KNOT_BUDGET;
    return WEFT_OK;
}

/* Those too quick for a slew, and any others of their size. A bend can make the rest. */
static bool keep_sure_steps(const step_vector *steps, step_vector *sure)
{
    double least_ns = INFINITY;
    for (size_t i = 0; i < steps->count; i++) {
        const struct clock_step *step = &steps->items[i];
        const double size_ns = fabs((double)step->size_ns);
        const double zone_ns = (double)weft_time_minus(step->before_ns, step->after_ns);
        least_ns = size_ns > FASTEST_SLEW_PPM / 1e6 * zone_ns ? fmin(least_ns, size_ns) : least_ns;
    }
    for (size_t i = 0; i < steps->count; i++) {
        if (2 * fabs((double)steps->items[i].size_ns) >= least_ns &&
            !VECTOR_PUSH(sure, steps->items[i])) {
            return false;
        }
    }
    return true;
}

/* NTP slews every server, so a slew within the tolerance goes before any other cause, and a faster
 * one before messages that it would explain are dropped. */
static enum weft_status explain_with_slews(struct search *search, struct weft_error **error)
{
    const struct fit *fit = &search->fit;
    const struct wander_signs first_signs = search->signs;
    const double ppm = fmax(search->cluster->sync->rate_tolerance_ppm, USUAL_TOLERANCE_PPM);
    bool is_sudden = false;
    TRY(weft_find_sudden_change(fit, ppm, &is_sudden, error));
    bool may_be_slews = true;
    if (!is_sudden) {
        TRY(try_knots(search, GREATEST_WANDER_PPM_PER_S, false, error));
        may_be_slews = weft_fit_holds(fit);
        if (weft_fit_holds(fit) && swings_within(fit, ppm)) {
            return WEFT_OK;
        }
        TRY(weft_fit_reset(&search->fit, search->cluster, search->line, error));
    }
    search->keeps_near_misses = true;
    TRY(explain_by_steps(search, error));
    TRY(keep_sure_steps(&search->steps, &search->sure_steps) ? WEFT_OK : weft_fail_memory(error));
    const step_vector *steps = search->sure_steps.count > 0 ? &search->sure_steps : NULL;
    if (!weft_fit_holds(fit) && steps) {
        bool is_too_sudden = false;
        TRY(weft_find_sudden_change(fit, FASTEST_SLEW_PPM, &is_too_sudden, error));
        TRY(is_too_sudden || !may_be_slews ? WEFT_OK : try_slews(search, NULL, false, error));
        TRY(weft_fit_holds(fit) ? WEFT_OK : try_slews(search, steps, false, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(try_outliers(search, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(may_be_slews ? try_slews(search, NULL, false, error) : WEFT_OK);
        TRY(is_sudden ? WEFT_OK : try_finer_slews(search, error));
    }
    if (!weft_fit_holds(fit) && search->steps.count > search->sure_steps.count) {
        TRY(try_slews(search, &search->steps, false, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(try_steps(search, true, error));
    }
    if (!weft_fit_holds(fit)) {
        TRY(try_slews(search, steps, true, error));
    }
    if (weft_fit_holds(fit)) {
        return WEFT_OK;
    }
    search->keeps_near_misses = false;
    search->signs = first_signs;
    TRY(weft_fit_reset(&search->fit, search->cluster, search->line, error));
    return explain_contradiction(search, error);
}

static enum weft_status find_model(struct search *search, struct weft_error **error)
{
    TRY(attempt(search, search->line, false, error));
    TRY(weft_find_wander(&search->fit, &search->signs, error));
    if (!weft_fit_holds(&search->fit) && !search->signs.has_local_inversions) {
        TRY(try_wider_drift(search, error));
    }
    if (!weft_fit_holds(&search->fit)) {
        return weft_fit_allows_slews(&search->fit) ? explain_with_slews(search, error)
                                                   : explain_contradiction(search, error);
    }
    return search->signs.wanders ? try_knots(search, GREATEST_WANDER_PPM_PER_S, false, error)
                                 : WEFT_OK;
}

static enum weft_status adopt(struct search *search, struct weft_error **error)
{
    struct fit *fit = &search->fit;
    struct weft_sync *sync = search->cluster->sync;
    struct island *island = search->cluster->island;
    *island = (struct island){fit->assumed.reference,     MODEL_CONTRADICTED,
                              fit->assumed.max_drift_ppm, fit->assumed.max_wander_ppm_per_s,
                              fit->assumed.segments,      0};
    if (weft_fit_holds(fit)) {
        island->model = fit->assumed.steps ? MODEL_STEPPED : MODEL_LINEAR;
        island->model = island->segments > 1 ? MODEL_PIECEWISE : island->model;
        TRY(weft_fit_centre(fit, error));
    }
    for (size_t i = 0; fit->assumed.steps && i < fit->assumed.steps->count; i++) {
        if (!VECTOR_PUSH(&sync->steps, fit->assumed.steps->items[i])) {
            return weft_fail_memory(error);
        }
    }
    if (island->model == MODEL_CONTRADICTED && search->steps.count == 1) {
        TRY(weft_sync_warn(sync, error, "the clock of %s seems to have been set by %.6f s",
                           sync->hosts.items[search->steps.items[0].host].name,
                           (double)search->steps.items[0].size_ns / NS_PER_SECOND));
    }
    if (!weft_messages_append(&sync->outliers, &fit->dropped)) {
        return weft_fail_memory(error);
    }
    TRY(weft_fit_write_points(fit, error));
    return weft_fit_doubt_ends(fit, error);
}

enum weft_status weft_global_reduce(const struct cluster *cluster, const struct graph *paths,
                                    struct weft_error **error)
{
    (void)paths;
    struct search search = {.cluster = cluster,
                            .knot_budget = KNOT_BUDGET,
                            .line = {.reference = cluster->island->reference,
                                     .segments = 1,
                                     .max_drift_ppm = cluster->sync->max_drift_ppm}};
    enum weft_status status = find_model(&search, error);
    if (status == WEFT_OK) {
        status = adopt(&search, error);
    }
    weft_fit_release(&search.fit);
    VECTOR_RELEASE(&search.steps);
    VECTOR_RELEASE(&search.great_steps);
    VECTOR_RELEASE(&search.sure_steps);
    return status;
}
