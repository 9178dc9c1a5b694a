#include "sync/reduce/bounds.h"

#include "sync/reduce/instants.h"

enum {
    ALWAYS_EXACT_CLOCKS = 24,
    MAX_EXACT_CLOCKS = 64, /* the work grows as the fourth power */
    PROBES = 5,
};

#define TOLERATED_EXCESS 1.06

/* How far a smooth clock can be from the line of a segment: an eighth of the bend within it. */
static double stray_us(const struct fit *fit, struct clock_place place)
{
    return weft_fit_max_bend_us(fit, place.clock) *
           fmax(0.125, place.share * (place.share - 1) / 2);
}

static uint32_t line_at(const struct fit *fit, struct clock_place place)
{
    return place.clock * fit->assumed.segments + place.segment;
}

/* The lines of two segments meet at their knot, and part by at most the bend for each segment away
 * from it. A few such distances stand for them all. */
static bool join_segments(struct polygons *polygons, uint32_t later, double bend_us)
{
    static const double distances[] = {-32, -8, -4, -2, -1, -0.5, 0, 0.5, 1, 2, 4, 8, 32};
    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        const double at = distances[i];
        const double most_us = bend_us * fabs(at);
        if (!VECTOR_PUSH(&polygons->limits,
                         (struct line_limit){later - 1, later, 1 + at, at, most_us}) ||
            !VECTOR_PUSH(&polygons->limits,
                         (struct line_limit){later, later - 1, at, 1 + at, most_us})) {
            return false;
        }
    }
    return true;
}

static bool prepare_polygons(struct polygons *polygons, const struct fit *fit)
{
    for (uint32_t clock = 0; clock < fit->clocks.count; clock++) {
        const bool is_reference = fit->clocks.items[clock].column == NO_COLUMN;
        for (uint32_t i = 0; i < fit->assumed.segments; i++) {
            if (!weft_polygons_add_line(polygons, weft_fit_max_rise_us(fit, clock), is_reference) ||
                (i > 0 && !is_reference &&
                 !join_segments(polygons, (uint32_t)polygons->lines.count - 1,
                                weft_fit_max_bend_us(fit, clock)))) {
                return false;
            }
        }
    }
    for (size_t i = 0; i < fit->constraints.count; i++) {
        const struct constraint *own = &fit->constraints.items[i];
        const struct line_limit limit = {
            line_at(fit, own->from), line_at(fit, own->to), own->from.share, own->to.share,
            own->slack_us + stray_us(fit, own->from) + stray_us(fit, own->to)};
        if (!VECTOR_PUSH(&polygons->limits, limit)) {
            return false;
        }
    }
    return (fit->assumed.segments > 1 || weft_add_instant_limits(fit, polygons)) &&
           weft_polygons_narrow(polygons);
}

static double width_ns(struct bounder *bounder, uint32_t clock, bool is_exact)
{
    const struct fit_clock *own = &bounder->fit->clocks.items[clock];
    bounder->is_exact = is_exact;
    const struct clock_bounds bounds =
        weft_bounder_find(bounder, clock, weft_time_plus(own->first_ns, own->span_ns / 4));
    return bounds.min_ns == WEFT_TIME_UNKNOWN || bounds.max_ns == WEFT_TIME_UNKNOWN
               ? 0
               : (double)weft_time_minus(bounds.max_ns, bounds.min_ns);
}

/* Polygons are nearly exact on steady traffic, and far quicker. A few clocks tell. */
static bool polygons_are_loose(struct bounder *bounder)
{
    const size_t count = bounder->fit->clocks.count;
    double sums_ns[2] = {0, 0};
    for (size_t i = 0; i < (size_t)2 * PROBES; i++) {
        sums_ns[i % 2] += width_ns(bounder, (uint32_t)(i / 2 * count / PROBES), i % 2);
    }
    return sums_ns[0] > TOLERATED_EXCESS * sums_ns[1];
}

bool weft_bounder_prepare(struct bounder *bounder, const struct fit *fit)
{
    *bounder = (struct bounder){.fit = fit, .last_clock = NO_CLOCK};
    if (!prepare_polygons(&bounder->polygons, fit)) {
        return false;
    }
    if (fit->assumed.segments > 1 || fit->clocks.count > MAX_EXACT_CLOCKS) {
        return true;
    }
    if (!weft_fit_build_program(fit, &bounder->program) ||
        !weft_simplex_prepare(&bounder->searches[0], &bounder->program, fit->corrections_us) ||
        !weft_simplex_prepare(&bounder->searches[1], &bounder->program, fit->corrections_us)) {
        return false;
    }
    bounder->is_exact = fit->clocks.count <= ALWAYS_EXACT_CLOCKS || polygons_are_loose(bounder);
    return true;
}

void weft_bounder_release(struct bounder *bounder)
{
    weft_polygons_release(&bounder->polygons);
    VECTOR_RELEASE(&bounder->program.rows);
    weft_simplex_release(&bounder->searches[0]);
    weft_simplex_release(&bounder->searches[1]);
}

static int64_t find_side(struct bounder *bounder, uint32_t clock, int64_t local_ns, int sign)
{
    const struct fit *fit = bounder->fit;
    const struct fit_clock *own = &fit->clocks.items[clock];
    const struct clock_place place = weft_fit_place(fit, clock, local_ns);
    double most_us =
        weft_polygons_extreme(&bounder->polygons, line_at(fit, place), place.share, sign);
    if (isinf(most_us)) {
        return WEFT_TIME_UNKNOWN;
    }
    if (bounder->is_exact) {
        struct row function = {0};
        weft_fit_add_terms(fit, place, sign, &function);
        most_us = fmin(most_us, weft_simplex_maximise(&bounder->searches[sign > 0], &function));
    }
    /* Outward, and a nanosecond more for the rounding of whoever interpolates. */
    const double outward_ns = ceil((most_us + stray_us(fit, place)) * NS_PER_US) + 1;
    const int64_t correction_ns = own->column == NO_COLUMN ? 0 : weft_round_ns(sign * outward_ns);
    return weft_time_plus(weft_time_plus(local_ns, own->shift_ns), correction_ns);
}

struct clock_bounds weft_bounder_find(struct bounder *bounder, uint32_t clock, int64_t local_ns)
{
    if (bounder->is_exact && clock != bounder->last_clock) {
        weft_simplex_restart(&bounder->searches[0]);
        weft_simplex_restart(&bounder->searches[1]);
        bounder->last_clock = clock;
    }
    return (struct clock_bounds){find_side(bounder, clock, local_ns, -1),
                                 find_side(bounder, clock, local_ns, 1)};
}
