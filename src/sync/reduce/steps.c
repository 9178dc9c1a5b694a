/* From breaks in links to steps of clocks: a host that was set breaks all its links at once. */
#include "sync/reduce/breaks.h"
#include "sync/reduce/jumps.h"

enum {
    LEAST_ONE_WAY_STEP_NS = 100000 /* delays alone jump by less */
};

static int compare_breaks(const void *first, const void *second)
{
    const struct link_break *a = first;
    const struct link_break *b = second;
    int order = COMPARE(a->hosts[0], b->hosts[0]);
    order = order ? order : COMPARE(a->hosts[1], b->hosts[1]);
    return order ? order : COMPARE(a->after_ns[0], b->after_ns[0]);
}

static struct clock_step as_step(const struct link_break *found, size_t side)
{
    return (struct clock_step){found->hosts[side], found->after_ns[side], found->before_ns[side],
                               side == 1 ? found->size_ns : -found->size_ns};
}

/* Narrows `step` if the break can be the same event. */
static bool absorb(struct clock_step *step, const struct link_break *found)
{
    const struct clock_step other = as_step(found, found->hosts[1] == step->host);
    const double reach_ns = fmax(0, (double)-step->size_ns);
    const int64_t after_ns = MAXIMUM(step->after_ns, other.after_ns);
    const int64_t before_ns = MINIMUM(step->before_ns, other.before_ns);
    if (other.host != step->host || (other.size_ns < 0) != (step->size_ns < 0) ||
        (double)weft_time_minus(after_ns, before_ns) > reach_ns) {
        return false;
    }
    if (after_ns < before_ns) {
        step->after_ns = after_ns;
        step->before_ns = before_ns;
    }
    return true;
}

static bool overlap(const struct clock_step *a, const struct clock_step *b)
{
    return a->host == b->host && a->after_ns <= b->before_ns && b->after_ns <= a->before_ns;
}

/* The links of the step's host that broke or jumped with it, less those that were busy and did not.
 */
static int64_t support(const struct cluster *cluster, const break_vector *breaks,
                       const step_vector *jumps, struct clock_step step)
{
    int64_t busy = 0;
    for (size_t i = 0; i < cluster->links.count; i++) {
        const struct link *link = cluster->links.items[i];
        const size_t side = weft_clock_owner(cluster->sync, link->hosts[1]) == step.host;
        busy += weft_clock_owner(cluster->sync, link->hosts[side]) == step.host &&
                !isnan(link->round_trip_ns) && link->first_ns[side] <= step.after_ns &&
                link->last_ns[side] >= step.before_ns;
    }
    /* A link whose round trip exceeds the step only jumps. */
    int64_t jumped = 0;
    for (size_t i = 0; i < jumps->count; i++) {
        const double ratio = (double)jumps->items[i].size_ns / (double)step.size_ns;
        jumped += jumped < busy && overlap(&jumps->items[i], &step) && ratio > 0.5 && ratio < 2;
    }
    int64_t broken = 0;
    for (size_t i = 0; i < breaks->count; i++) {
        broken += absorb(&step, &breaks->items[i]);
    }
    return 2 * MAXIMUM(broken, jumped) - busy;
}

/* Explains the first break, and removes it with all the others of the same cause. */
static struct clock_step take_step(const struct cluster *cluster, uint32_t reference,
                                   const step_vector *jumps, break_vector *breaks)
{
    const struct clock_step first = as_step(&breaks->items[0], 0);
    const struct clock_step second = as_step(&breaks->items[0], 1);
    const int64_t lead =
        support(cluster, breaks, jumps, first) - support(cluster, breaks, jumps, second);
    struct clock_step step = lead > 0 || (lead == 0 && second.host == reference) ? first : second;
    size_t kept = 0;
    for (size_t i = 1; i < breaks->count; i++) {
        if (!absorb(&step, &breaks->items[i])) {
            breaks->items[kept++] = breaks->items[i];
        }
    }
    breaks->count = kept;
    return weft_step_with_repeats(step);
}

static void merge_overlaps(step_vector *steps)
{
    VECTOR_SORT(steps, weft_step_order);
    size_t kept = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const struct clock_step step = steps->items[i];
        struct clock_step *last = kept > 0 ? &steps->items[kept - 1] : NULL;
        if (last && last->host == step.host && step.after_ns <= last->before_ns) {
            last->before_ns = MAXIMUM(last->before_ns, step.before_ns);
            last->size_ns = weft_time_plus(last->size_ns, step.size_ns);
        } else {
            steps->items[kept++] = step;
        }
    }
    steps->count = kept;
}

static bool is_known(const step_vector *steps, const struct clock_step *step)
{
    for (size_t i = 0; i < steps->count; i++) {
        if (overlap(&steps->items[i], step)) {
            return true;
        }
    }
    return false;
}

/* A one-way link never breaks, but its delays jump. */
static enum weft_status add_one_way_steps(const struct fit *fit, step_vector *steps,
                                          struct weft_error **error)
{
    step_vector jumps = {0};
    enum weft_status status = weft_find_jumps(fit, JUMPS_SHARP_ONE_WAY, &jumps, error);
    for (size_t i = 0; status == WEFT_OK && i < jumps.count; i++) {
        const struct clock_step step = jumps.items[i];
        const double slewed_ns =
            weft_rate_tolerance_ppm(fit->cluster->sync, step.host, fit->assumed.reference) / 1e6 *
            (double)weft_time_minus(step.before_ns, step.after_ns);
        if (fabs((double)step.size_ns) > fmax(slewed_ns, LEAST_ONE_WAY_STEP_NS) &&
            !is_known(steps, &step) && !VECTOR_PUSH(steps, step)) {
            status = weft_fail_memory(error);
        }
    }
    VECTOR_RELEASE(&jumps);
    return status;
}

enum weft_status weft_find_steps(const struct fit *fit, step_vector *steps,
                                 struct weft_error **error)
{
    const struct cluster *cluster = fit->cluster;
    break_vector breaks = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < cluster->links.count; i++) {
        const struct link *link = cluster->links.items[i];
        if (link->round_trip_ns < 0 && weft_link_is_held(cluster->sync, link)) {
            status = weft_find_breaks(cluster->sync, link, &breaks, error);
        }
    }
    if (status == WEFT_OK) {
        TEAM_GATHER(cluster->sync->team, &breaks, &status, error);
    }
    VECTOR_SORT(&breaks, compare_breaks);
    step_vector jumps = {0};
    if (status == WEFT_OK && breaks.count > 0 && weft_fit_allows_slews(fit)) {
        status = weft_find_jumps(fit, JUMPS_POSSIBLE, &jumps, error);
    }
    while (status == WEFT_OK && breaks.count > 0) {
        if (!VECTOR_PUSH(steps, take_step(cluster, fit->assumed.reference, &jumps, &breaks))) {
            status = weft_fail_memory(error);
        }
    }
    VECTOR_RELEASE(&breaks);
    VECTOR_RELEASE(&jumps);
    if (status == WEFT_OK && weft_fit_allows_slews(fit)) {
        status = add_one_way_steps(fit, steps, error);
    }
    merge_overlaps(steps);
    return status;
}
