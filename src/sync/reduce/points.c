/* From a fit to the points of the hosts' maps. Within a segment the upper bound is convex and the
 * lower concave, so interpolating between points is safe. Extrapolating is not, so there are points
 * at the ends of each host's traces. */
#include "sync/reduce/bounds.h"
#include "sync/reduce/tolerance.h"

enum {
    LINE_INTERVALS = 16,
    ROUNDING_NS = 3, /* of the map, the outline and whoever interpolates */
};

struct writer {
    const struct fit *fit;
    struct bounder *bounder;  /* NULL if there are no bounds */
    struct outline *outlines; /* by clock; NULL if the clocks are steady */
    int64_t last_ns;          /* the last point that the bounder was asked about */
    struct clock_bounds last_bounds;
};

static struct clock_bounds bounds_at(const struct writer *writer, uint32_t clock, int64_t local_ns)
{
    return writer->bounder ? weft_bounder_find(writer->bounder, clock, local_ns)
                           : (struct clock_bounds){WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
}

static struct sync_host *host_of(const struct fit *fit, uint32_t clock)
{
    return &fit->cluster->sync->hosts.items[fit->clocks.items[clock].host];
}

/* Widens the bounds of the fit's model to those of a rate that strays. */
static struct clock_bounds widen(const struct writer *writer, uint32_t clock, int64_t local_ns,
                                 struct clock_bounds bounds)
{
    if (!writer->outlines ||
        writer->fit->clocks.items[clock].host == writer->fit->assumed.reference) {
        return bounds;
    }
    const int64_t synced_ns = weft_fit_synced_ns(writer->fit, clock, local_ns);
    int64_t *const ends_ns[SIDES] = {&bounds.min_ns, &bounds.max_ns};
    for (enum side side = 0; side < SIDES; side++) {
        const double reach_ns = weft_outline_reach_ns(&writer->outlines[clock], local_ns, side);
        const int sign = side == ABOVE ? 1 : -1;
        const int64_t end_ns =
            weft_time_plus(synced_ns, sign * weft_round_ns(reach_ns + ROUNDING_NS));
        if (isinf(reach_ns)) {
            *ends_ns[side] = WEFT_TIME_UNKNOWN;
        } else if (*ends_ns[side] != WEFT_TIME_UNKNOWN && COMPARE(end_ns, *ends_ns[side]) == sign) {
            *ends_ns[side] = end_ns;
        }
    }
    return bounds;
}

static bool put_point(const struct writer *writer, uint32_t clock, int64_t local_ns,
                      struct clock_bounds bounds)
{
    const struct weft_clock_point point = {local_ns,
                                           weft_fit_synced_ns(writer->fit, clock, local_ns)};
    return weft_host_add_point(host_of(writer->fit, clock), point,
                               widen(writer, clock, local_ns, bounds));
}

/* The outline's vertices since the last point come first. */
static bool add_point(struct writer *writer, uint32_t clock, int64_t local_ns)
{
    const struct clock_bounds ends[2] = {writer->last_bounds, bounds_at(writer, clock, local_ns)};
    const int64_t last_ns = writer->last_ns;
    const struct outline *outline = writer->outlines ? &writer->outlines[clock] : NULL;
    for (size_t i = outline ? weft_outline_next(outline, last_ns) : 0;
         outline && i < outline->vertices.count && outline->vertices.items[i].local_ns < local_ns;
         i++) {
        const int64_t vertex_ns = outline->vertices.items[i].local_ns;
        const double share = (double)weft_time_minus(vertex_ns, last_ns) /
                             (double)weft_time_minus(local_ns, last_ns);
        if (!put_point(writer, clock, vertex_ns, weft_bounds_between(ends, share))) {
            return false;
        }
    }
    writer->last_ns = local_ns;
    writer->last_bounds = ends[1];
    return put_point(writer, clock, local_ns, ends[1]);
}

/* While a host was being set, a time may belong to the clock before or to the one after. */
static bool add_step_point(const struct writer *writer, uint32_t before, int64_t local_ns,
                           int64_t synced_ns)
{
    const struct clock_bounds a =
        widen(writer, before, local_ns, bounds_at(writer, before, local_ns));
    const struct clock_bounds b =
        widen(writer, before + 1, local_ns, bounds_at(writer, before + 1, local_ns));
    const bool has_max = a.max_ns != WEFT_TIME_UNKNOWN && b.max_ns != WEFT_TIME_UNKNOWN;
    const struct clock_bounds either = {MINIMUM(a.min_ns, b.min_ns),
                                        has_max ? MAXIMUM(a.max_ns, b.max_ns) : WEFT_TIME_UNKNOWN};
    return weft_host_add_point(host_of(writer->fit, before),
                               (struct weft_clock_point){local_ns, synced_ns}, either);
}

static bool write_clock(struct writer *writer, uint32_t clock)
{
    const struct fit *fit = writer->fit;
    const struct fit_clock *own = &fit->clocks.items[clock];
    const struct sync_host *host = host_of(fit, clock);
    const int64_t first_ns = MAXIMUM(own->from_ns, host->first_ns);
    const int64_t last_ns = MINIMUM(own->to_ns, MAXIMUM(host->last_ns, first_ns + 1));
    const uint32_t segments = fit->assumed.segments;
    const int64_t intervals = segments > 1 ? 2 * segments : LINE_INTERVALS;
    writer->last_ns = first_ns;
    bool fits = add_point(writer, clock, first_ns);
    for (int64_t i = 0; fits && own->column != NO_COLUMN && i <= intervals; i++) {
        const int64_t local_ns = weft_time_plus(
            own->first_ns, own->span_ns / intervals * i + own->span_ns % intervals * i / intervals);
        if (local_ns > first_ns && local_ns < last_ns) {
            fits = add_point(writer, clock, local_ns);
        }
    }
    fits = fits && add_point(writer, clock, last_ns);
    if (fits && own->to_ns != INT64_MAX && weft_time_minus(own[1].from_ns, own->to_ns) > 1) {
        const int64_t next_ns = own[1].from_ns;
        fits =
            add_step_point(writer, clock, own->to_ns + 1,
                           weft_fit_synced_ns(fit, clock, own->to_ns)) &&
            add_step_point(writer, clock, next_ns - 1, weft_fit_synced_ns(fit, clock + 1, next_ns));
    }
    return fits;
}

static bool write_clocks(struct writer *writer)
{
    const struct fit *fit = writer->fit;
    struct bounder bounder = {0};
    writer->bounder = weft_fit_holds(fit) ? &bounder : NULL;
    bool fits = !writer->bounder || weft_bounder_prepare(&bounder, fit);
    for (uint32_t clock = 0; fits && clock < fit->clocks.count; clock++) {
        const struct fit_clock *own = &fit->clocks.items[clock];
        fits = (own->column == NO_COLUMN && own->to_ns == INT64_MAX) || write_clock(writer, clock);
    }
    weft_bounder_release(&bounder);
    writer->bounder = NULL;
    return fits;
}

enum weft_status weft_fit_write_points(const struct fit *fit, struct weft_error **error)
{
    struct writer writer = {.fit = fit};
    enum weft_status status = WEFT_OK;
    if (weft_fit_holds(fit) && weft_fit_allows_slews(fit)) {
        writer.outlines = calloc(fit->clocks.count, sizeof *writer.outlines);
        status = writer.outlines ? weft_fit_outline(fit, writer.outlines, error)
                                 : weft_fail_memory(error);
    }
    if (status == WEFT_OK && !write_clocks(&writer)) {
        status = weft_fail_memory(error);
    }
    for (size_t i = 0; writer.outlines && i < fit->clocks.count; i++) {
        VECTOR_RELEASE(&writer.outlines[i].vertices);
    }
    free(writer.outlines);
    return status;
}
