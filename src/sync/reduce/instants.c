/* A limit is linear in its times, so a line through two gives more: between two messages of one
 * way, and beyond a message as seen from one of the way back. */
#include "sync/reduce/instants.h"

enum {
    INTERVALS = 16,
    MOST_PAIRED = 64, /* of each way's messages, since all pairs are tried */
};

/* A way's constraints, in time order. */
struct run {
    const struct constraint *items;
    size_t count;
};

/* The limits that lie on the line through two. */
struct ray {
    struct line_limit start;
    struct line_limit other;
    bool exists;
};

static struct run run_of(const struct fit *fit, size_t way)
{
    const size_t first = fit->ways.edges.items[way].tag;
    return (struct run){fit->constraints.items + first, weft_fit_way_end(fit, way) - first};
}

static int compare_ways(const void *first, const void *second)
{
    const struct edge *a = first;
    const struct edge *b = second;
    return a->from != b->from ? COMPARE(a->from, b->from) : COMPARE(a->to, b->to);
}

static struct run run_back(const struct fit *fit, size_t way)
{
    const struct edge *ways = fit->ways.edges.items;
    const struct edge wanted = {.from = ways[way].to, .to = ways[way].from};
    const struct edge *back =
        bsearch(&wanted, ways, fit->ways.edges.count, sizeof *ways, compare_ways);
    return back ? run_of(fit, (size_t)(back - ways)) : (struct run){0};
}

static struct line_limit limit_of(const struct constraint *own)
{
    return (struct line_limit){own->from.clock, own->to.clock, own->from.share, own->to.share,
                               own->slack_us};
}

/* What a message of the way back says that the same difference is at least. */
static struct line_limit floor_of(const struct constraint *back)
{
    return (struct line_limit){back->to.clock, back->from.clock, back->to.share, back->from.share,
                               -back->slack_us};
}

static struct line_limit limit_between(struct line_limit a, struct line_limit b, double from_at)
{
    const double share = (from_at - a.from_at) / (b.from_at - a.from_at);
    return (struct line_limit){a.from, a.to, from_at, a.to_at + share * (b.to_at - a.to_at),
                               a.most + share * (b.most - a.most)};
}

/* The ray that rises least towards later times, or with a `sign` of -1 towards earlier ones. */
static struct ray lowest_ray(struct run out, struct run back, double sign)
{
    struct ray ray = {0};
    double least_slope = INFINITY;
    for (size_t i = 0; i < out.count; i += out.count / MOST_PAIRED + 1) {
        for (size_t j = 0; j < back.count; j += back.count / MOST_PAIRED + 1) {
            const struct line_limit start = limit_of(&out.items[i]);
            const struct line_limit other = floor_of(&back.items[j]);
            const double distance = sign * (start.from_at - other.from_at);
            if (distance > 0 && start.most - other.most < least_slope * distance) {
                least_slope = (start.most - other.most) / distance;
                ray = (struct ray){start, other, true};
            }
        }
    }
    return ray;
}

/* Without the correction: the instants need to agree only roughly. */
static double common_ns(const struct fit_clock *clock, double share)
{
    return (double)clock->first_ns + (double)clock->shift_ns + share * (double)clock->span_ns;
}

static bool add_for_way(const struct fit *fit, size_t way, double first_ns, double last_ns,
                        struct polygons *polygons)
{
    const struct run out = run_of(fit, way);
    const struct run back = run_back(fit, way);
    const struct ray earlier = lowest_ray(out, back, -1);
    const struct ray later = lowest_ray(out, back, 1);
    const struct fit_clock *sender = &fit->clocks.items[out.items->from.clock];
    size_t next = 0;
    for (int i = 0; i <= INTERVALS; i++) {
        const double at = (first_ns - common_ns(sender, 0) + (last_ns - first_ns) * i / INTERVALS) /
                          (double)sender->span_ns;
        while (next < out.count && out.items[next].from.share <= at) {
            next++;
        }
        struct line_limit limit = {.most = INFINITY};
        if (later.exists && at > later.start.from_at) {
            limit = limit_between(later.start, later.other, at);
        } else if (earlier.exists && at < earlier.start.from_at) {
            limit = limit_between(earlier.start, earlier.other, at);
        } else if (next > 0 && next < out.count) {
            limit = limit_between(limit_of(&out.items[next - 1]), limit_of(&out.items[next]), at);
        }
        if (isfinite(limit.most) && !VECTOR_PUSH(&polygons->limits, limit)) {
            return false;
        }
    }
    return true;
}

bool weft_add_instant_limits(const struct fit *fit, struct polygons *polygons)
{
    double first_ns = INFINITY;
    double last_ns = -INFINITY;
    for (size_t i = 0; i < fit->clocks.count; i++) {
        first_ns = fmin(first_ns, common_ns(&fit->clocks.items[i], 0));
        last_ns = fmax(last_ns, common_ns(&fit->clocks.items[i], 1));
    }
    for (size_t way = 0; way < fit->ways.edges.count; way++) {
        if (!add_for_way(fit, way, first_ns, last_ns, polygons)) {
            return false;
        }
    }
    return true;
}
