/* Call the truth less the map a clock's error. A message limits the sender's error to the
 * receiver's plus its slack; the tolerance limits how fast an error changes from one message to the
 * next; and the reference has none. So the greatest error is a shortest path to the reference.
 */
#include "sync/reduce/tolerance.h"

#include "base/bisect.h"
#include "sync/reduce/jumps.h"
#include "sync/reduce/ties.h"

#define SWING_MARGIN 2 /* the tolerance, over the swing in rate that the messages showed */
/* Of a slew that passes for a step. The knots of a map follow a slower one. */
#define SLOWEST_RAMP_PPM 250
#define LONGEST_RAMP_NS 1e10

enum {
    LEAST_VERTICES = 16, /* of a clock */
    MOST_VERTICES = 4096,
    VERTEX_BUDGET = 1 << 14, /* for a whole cluster */
};

/* One end of a tie. */
struct node {
    int64_t local_ns;
    uint32_t clock;
    uint32_t end; /* twice the index of the tie, and 1 for its receive */
};

struct web {
    const struct fit *fit;
    struct outline *outlines;
    tie_vector ties;
    size_t count;
    struct node *nodes; /* by clock, then time */
    uint32_t *places;   /* of each end among the nodes */
    /* How far the error may leap to each side between a node and the next; or after it, if it is
     * its clock's last. */
    float *leaps_ns[SIDES];
    float (*first_leaps_ns)[SIDES]; /* likewise before the first, by clock */
    double *reaches_ns[SIDES];
};

/* The reference's map is the common clock, even after a step. */
static bool is_exact(const struct fit *fit, uint32_t clock)
{
    return fit->clocks.items[clock].host == fit->assumed.reference;
}

static void choose_tolerances(const struct fit *fit, struct outline *outlines)
{
    struct weft_sync *sync = fit->cluster->sync;
    for (uint32_t clock = 0; clock < fit->clocks.count; clock++) {
        const struct fit_clock *own = &fit->clocks.items[clock];
        struct sync_host *host = &sync->hosts.items[own->host];
        if (!is_exact(fit, clock)) {
            const double ppm =
                fmax(weft_rate_tolerance_ppm(sync, own->host, fit->assumed.reference),
                     floor(SWING_MARGIN * weft_fit_swing_ppm(fit, clock)));
            host->rate_tolerance_ppm = fmax(host->rate_tolerance_ppm, ppm);
        }
    }
    for (uint32_t clock = 0; clock < fit->clocks.count; clock++) {
        const struct fit_clock *own = &fit->clocks.items[clock];
        const double ppm = sync->hosts.items[own->host].rate_tolerance_ppm;
        outlines[clock].tolerance = ppm / 1e6;
        fit->cluster->island->rate_tolerance_ppm =
            fmax(fit->cluster->island->rate_tolerance_ppm, ppm);
    }
}

static int compare_nodes(const void *first, const void *second)
{
    const struct node *a = first;
    const struct node *b = second;
    return a->clock != b->clock ? COMPARE(a->clock, b->clock) : COMPARE(a->local_ns, b->local_ns);
}

static bool make_nodes(struct web *web)
{
    const size_t room = 2 * web->ties.count + 1;
    web->nodes = calloc(room, sizeof *web->nodes);
    web->places = calloc(room, sizeof *web->places);
    web->first_leaps_ns = calloc(web->fit->clocks.count, sizeof *web->first_leaps_ns);
    bool fits = web->nodes && web->places && web->first_leaps_ns;
    for (size_t side = 0; side < SIDES; side++) {
        web->leaps_ns[side] = calloc(room, sizeof(float));
        web->reaches_ns[side] = calloc(room, sizeof(double));
        fits = fits && web->leaps_ns[side] && web->reaches_ns[side];
    }
    if (!fits) {
        return false;
    }
    /* The reference needs none. */
    for (uint32_t end = 0; end + 1 < room; end++) {
        const struct tie *tie = &web->ties.items[end / 2];
        web->places[end] = UINT32_MAX;
        if (!is_exact(web->fit, tie->clocks[end % 2])) {
            web->nodes[web->count++] =
                (struct node){tie->local_ns[end % 2], tie->clocks[end % 2], end};
        }
    }
    qsort(web->nodes, web->count, sizeof *web->nodes, compare_nodes);
    for (uint32_t i = 0; i < web->count; i++) {
        web->places[web->nodes[i].end] = i;
    }
    return true;
}

/* From a node to the next; negative if that is on another clock. */
static double gap_ns(const struct web *web, size_t index)
{
    const struct node *node = &web->nodes[index];
    return index + 1 < web->count && node[1].clock == node->clock
               ? (double)weft_time_minus(node[1].local_ns, node->local_ns)
               : -1;
}

/* Lets a clock's error change by `size_ns` anywhere in a window of the common clock. */
static void allow_leap(struct web *web, uint32_t clock, struct weft_window window, float size_ns)
{
    const enum side side = size_ns > 0 ? ABOVE : BELOW;
    const struct node *nodes = web->nodes;
    size_t at =
        BISECT(i, web->count,
               nodes[i].clock < clock ||
                   (nodes[i].clock == clock &&
                    weft_fit_synced_ns(web->fit, clock, nodes[i].local_ns) <= window.begin_ns));
    const bool is_before_first = at == 0 || nodes[at - 1].clock != clock;
    if (is_before_first) {
        web->first_leaps_ns[clock][side] = fmaxf(web->first_leaps_ns[clock][side], fabsf(size_ns));
    }
    for (at -= !is_before_first;
         at < web->count && nodes[at].clock == clock &&
         weft_fit_synced_ns(web->fit, clock, nodes[at].local_ns) < window.end_ns;
         at++) {
        web->leaps_ns[side][at] = fmaxf(web->leaps_ns[side][at], fabsf(size_ns));
    }
}

static bool meets_a_step(const struct fit *fit, struct weft_window window)
{
    for (uint32_t clock = 0; clock < fit->clocks.count; clock++) {
        const struct fit_clock *own = &fit->clocks.items[clock];
        if (own->to_ns != INT64_MAX &&
            weft_fit_synced_ns(fit, clock, own->to_ns) <= window.end_ns &&
            weft_fit_synced_ns(fit, clock + 1, own[1].from_ns) >= window.begin_ns) {
            return true;
        }
    }
    return false;
}

/* No rate covers a step, so those that the fit lacks get room of their own. */
static enum weft_status allow_jumps(struct web *web, struct weft_error **error)
{
    const struct fit *fit = web->fit;
    step_vector jumps = {0};
    const enum weft_status status = weft_find_jumps(fit, JUMPS_POSSIBLE, &jumps, error);
    for (size_t i = 0; status == WEFT_OK && i < jumps.count; i++) {
        const struct clock_step *jump = &jumps.items[i];
        const uint32_t clock = weft_fit_locate(fit, jump->host, jump->after_ns).clock;
        if (clock == NO_CLOCK || clock != weft_fit_locate(fit, jump->host, jump->before_ns).clock) {
            continue;
        }
        const struct weft_window window = {weft_fit_synced_ns(fit, clock, jump->after_ns),
                                           weft_fit_synced_ns(fit, clock, jump->before_ns)};
        if (fit->assumed.steps && meets_a_step(fit, window)) {
            continue;
        }
        /* When the reference steps, all the others do against it. */
        const bool is_of_all = is_exact(fit, clock);
        const size_t end = is_of_all ? fit->clocks.count : clock + 1;
        for (uint32_t other = is_of_all ? 0 : clock; other < end; other++) {
            allow_leap(web, other, window, (float)jump->size_ns);
            allow_leap(web, other, window, -(float)jump->size_ns);
        }
    }
    VECTOR_RELEASE(&jumps);
    return status;
}

/* What passes for a step may be a slew too quick for the messages to follow, such as chrony's. It
 * goes one way, so near it a message still bounds each side, but only before or only after itself.
 */
static void allow_ramps(struct web *web)
{
    const struct fit *fit = web->fit;
    const struct clock_step *step = fit->assumed.steps ? fit->assumed.steps->items : NULL;
    for (uint32_t clock = 0; step && clock < fit->clocks.count; clock++) {
        if (fit->clocks.items[clock].to_ns == INT64_MAX) {
            continue;
        }
        const float size_ns = (float)step->size_ns;
        const int64_t ramp_ns =
            weft_round_ns(fmin(fabs((double)size_ns) / SLOWEST_RAMP_PPM * 1e6, LONGEST_RAMP_NS));
        const struct weft_window zone = {weft_fit_synced_ns(fit, clock, step->after_ns),
                                         weft_fit_synced_ns(fit, clock + 1, step->before_ns)};
        const struct weft_window near = {weft_time_plus(zone.begin_ns, -ramp_ns),
                                         weft_time_plus(zone.end_ns, ramp_ns)};
        step++;
        if (!is_exact(fit, clock)) {
            allow_leap(web, clock, near, -size_ns);
            allow_leap(web, clock + 1, near, -size_ns);
            continue;
        }
        /* The common clock has the ramp too, and takes it back in the zone. */
        for (uint32_t other = 0; other < fit->clocks.count; other++) {
            allow_leap(web, other, near, size_ns);
            allow_leap(web, other, zone, -size_ns);
        }
    }
}

static enum side opposite(enum side side)
{
    return side == ABOVE ? BELOW : ABOVE;
}

/* How far the error may move to `side`, from a node to the next. */
static double stride_ns(const struct web *web, size_t index, enum side side)
{
    const double length_ns = gap_ns(web, index);
    return length_ns < 0 ? INFINITY
                         : length_ns * web->outlines[web->nodes[index].clock].tolerance +
                               (double)web->leaps_ns[side][index];
}

static bool offer(double *reaches_ns, struct heap *queue, size_t index, double reach_ns)
{
    if (reach_ns >= reaches_ns[index]) {
        return true;
    }
    reaches_ns[index] = reach_ns;
    return weft_heap_push(queue, reach_ns, (uint32_t)index);
}

static bool find_reaches(const struct web *web, enum side side)
{
    double *reaches_ns = web->reaches_ns[side];
    /* A receive limits its send from above, and a send its receive from below. */
    const uint32_t limited = side == ABOVE ? 0 : 1;
    struct heap queue = {0};
    bool fits = true;
    for (size_t i = 0; i < web->count; i++) {
        const uint32_t end = web->nodes[i].end;
        reaches_ns[i] = INFINITY;
        if (end % 2 == limited && web->places[end ^ 1] == UINT32_MAX) {
            fits = fits && offer(reaches_ns, &queue, i, web->ties.items[end / 2].slack_ns);
        }
    }
    for (struct heap_entry next; fits && weft_heap_pop(&queue, &next);) {
        const size_t at = next.item;
        const uint32_t end = web->nodes[at].end;
        if (next.key > reaches_ns[at]) {
            continue;
        }
        fits = (at == 0 || offer(reaches_ns, &queue, at - 1,
                                 next.key + stride_ns(web, at - 1, opposite(side)))) &&
               offer(reaches_ns, &queue, at + 1, next.key + stride_ns(web, at, side)) &&
               (end % 2 == limited || web->places[end ^ 1] == UINT32_MAX ||
                offer(reaches_ns, &queue, web->places[end ^ 1],
                      next.key + web->ties.items[end / 2].slack_ns));
    }
    VECTOR_RELEASE(&queue.entries);
    return fits;
}

/* Between two nodes each side rises from both, and peaks where the slopes meet. */
struct roof {
    double length_ns; /* negative after a clock's last node */
    double feet_ns[SIDES][2];
};

static struct roof roof_after(const struct web *web, size_t index)
{
    struct roof roof = {.length_ns = gap_ns(web, index)};
    for (enum side side = 0; side < SIDES; side++) {
        const double *reaches_ns = &web->reaches_ns[side][index];
        roof.feet_ns[side][0] = reaches_ns[0] + (double)web->leaps_ns[side][index];
        roof.feet_ns[side][1] = roof.length_ns < 0
                                    ? INFINITY
                                    : reaches_ns[1] + (double)web->leaps_ns[opposite(side)][index];
    }
    return roof;
}

static double height_ns(const struct roof *roof, enum side side, double tolerance, double after_ns)
{
    return fmin(roof->feet_ns[side][0] + tolerance * after_ns,
                roof->feet_ns[side][1] + tolerance * (roof->length_ns - after_ns));
}

/* At `after_ns` past a node, and no lower than `least_ns`. */
static bool add_vertex(const struct roof *roof, int64_t node_ns, double after_ns,
                       const double least_ns[SIDES], struct outline *exact)
{
    struct vertex vertex = {weft_time_plus(node_ns, (int64_t)after_ns), {0, 0}};
    for (enum side side = 0; side < SIDES; side++) {
        const double reach_ns = height_ns(roof, side, exact->tolerance, after_ns);
        vertex.reach_ns[side] = exact->is_open[side] ? 0 : fmax(reach_ns, least_ns[side]);
    }
    const size_t count = exact->vertices.count;
    return (count > 0 && exact->vertices.items[count - 1].local_ns >= vertex.local_ns) ||
           VECTOR_PUSH(&exact->vertices, vertex);
}

/* `arrivals_ns` are the heights at which the last roof ended, and then this one. */
static bool add_roof(const struct web *web, size_t index, double arrivals_ns[SIDES],
                     struct outline *exact)
{
    static const double ground_ns[SIDES];
    const struct roof roof = roof_after(web, index);
    const int64_t node_ns = web->nodes[index].local_ns;
    const bool fits = add_vertex(&roof, node_ns, 0, arrivals_ns, exact);
    double peaks_ns[SIDES] = {0, 0};
    for (enum side side = 0; side < SIDES && roof.length_ns > 0; side++) {
        const double *feet_ns = roof.feet_ns[side];
        const double peak_ns =
            round((roof.length_ns + (feet_ns[1] - feet_ns[0]) / exact->tolerance) / 2);
        peaks_ns[side] = peak_ns > 0 && peak_ns < roof.length_ns ? peak_ns : 0;
        arrivals_ns[side] = height_ns(&roof, side, exact->tolerance, roof.length_ns);
    }
    return fits && add_vertex(&roof, node_ns, fmin(peaks_ns[0], peaks_ns[1]), ground_ns, exact) &&
           add_vertex(&roof, node_ns, fmax(peaks_ns[0], peaks_ns[1]), ground_ns, exact);
}

static bool draw_outlines(const struct web *web)
{
    const size_t share = VERTEX_BUDGET / web->fit->clocks.count;
    size_t first = 0;
    struct outline exact = {0};
    bool fits = true;
    double arrivals_ns[SIDES] = {0, 0};
    for (size_t i = 0; fits && i < web->count; i++) {
        if (gap_ns(web, i) == 0) {
            continue;
        }
        struct outline *outline = &web->outlines[web->nodes[i].clock];
        exact.tolerance = outline->tolerance;
        for (enum side side = 0; side < SIDES && exact.vertices.count == 0; side++) {
            exact.is_open[side] = isinf(web->reaches_ns[side][i]);
            arrivals_ns[side] = web->reaches_ns[side][i] +
                                (double)web->first_leaps_ns[web->nodes[i].clock][opposite(side)];
        }
        fits = add_roof(web, i, arrivals_ns, &exact);
        if (fits && gap_ns(web, i) < 0) {
            /* A map with knots at most messages needs few more points. */
            const size_t spare = i - first - MINIMUM(i - first, web->fit->assumed.segments);
            const size_t most = MINIMUM(MINIMUM(share, MOST_VERTICES), 3 * spare);
            fits = weft_outline_simplify(&exact, MAXIMUM(most, LEAST_VERTICES), outline);
            first = i + 1;
            exact.vertices.count = 0;
        }
    }
    VECTOR_RELEASE(&exact.vertices);
    return fits;
}

static enum weft_status weave(struct web *web, struct weft_error **error)
{
    TRY(weft_fit_ties(web->fit, web->outlines, &web->ties, error));
    TRY(make_nodes(web) ? WEFT_OK : weft_fail_memory(error));
    TRY(allow_jumps(web, error));
    allow_ramps(web);
    return find_reaches(web, BELOW) && find_reaches(web, ABOVE) && draw_outlines(web)
               ? WEFT_OK
               : weft_fail_memory(error);
}

enum weft_status weft_fit_outline(const struct fit *fit, struct outline *outlines,
                                  struct weft_error **error)
{
    struct web web = {.fit = fit, .outlines = outlines};
    choose_tolerances(fit, outlines);
    const enum weft_status status = weave(&web, error);
    VECTOR_RELEASE(&web.ties);
    free(web.nodes);
    free(web.places);
    free(web.first_leaps_ns);
    for (size_t side = 0; side < SIDES; side++) {
        free(web.leaps_ns[side]);
        free(web.reaches_ns[side]);
    }
    return status;
}
