#include "sync/reduce/outline.h"

#include "base/bisect.h"

/* The share of the width that a piece may add at its worst, if there is room for the pieces. */
#define USUAL_LOSS 0.05

static double chord_ns(const struct vertex *from, const struct vertex *to, int64_t local_ns,
                       size_t side)
{
    const double share = (double)weft_time_minus(local_ns, from->local_ns) /
                         (double)weft_time_minus(to->local_ns, from->local_ns);
    return from->reach_ns[side] + share * (to->reach_ns[side] - from->reach_ns[side]);
}

/* One straight piece in place of several. */
struct piece {
    double lifts_ns[SIDES]; /* by which its chords must move out */
    bool is_close;
    const struct vertex *corner; /* where to cut it */
};

static struct piece try_piece(const struct vertex *from, const struct vertex *to, double loss)
{
    /* Cuts stay off the ends, or a regular saw would take quadratic time. */
    const ptrdiff_t margin = (to - from) / 8;
    struct piece piece = {.is_close = true, .corner = from + (to - from) / 2};
    const double length_ns = (double)weft_time_minus(to->local_ns, from->local_ns);
    const double slopes[SIDES] = {(to->reach_ns[BELOW] - from->reach_ns[BELOW]) / length_ns,
                                  (to->reach_ns[ABOVE] - from->reach_ns[ABOVE]) / length_ns};
    double farthest_ns = 0;
    for (const struct vertex *at = from + 1; at < to; at++) {
        const double run_ns = (double)weft_time_minus(at->local_ns, from->local_ns);
        for (size_t side = 0; side < SIDES; side++) {
            const double excess_ns =
                at->reach_ns[side] - from->reach_ns[side] - slopes[side] * run_ns;
            piece.lifts_ns[side] = MAXIMUM(piece.lifts_ns[side], excess_ns);
            if (fabs(excess_ns) > farthest_ns && at - from > margin && to - at > margin) {
                farthest_ns = fabs(excess_ns);
                piece.corner = at;
            }
        }
    }
    const double first_ns = from->reach_ns[BELOW] + from->reach_ns[ABOVE] + piece.lifts_ns[BELOW] +
                            piece.lifts_ns[ABOVE];
    for (const struct vertex *at = from; piece.is_close && at <= to; at++) {
        const double run_ns = (double)weft_time_minus(at->local_ns, from->local_ns);
        piece.is_close = first_ns + (slopes[BELOW] + slopes[ABOVE]) * run_ns <=
                         (1 + loss) * (at->reach_ns[BELOW] + at->reach_ns[ABOVE] + 1);
    }
    return piece;
}

/* `simple` ends at the time of `from`. Stops adding once it has more than `most`. */
static bool enclose(const struct vertex *from, const struct vertex *to, double loss, size_t most,
                    struct outline *simple)
{
    while (from < to && simple->vertices.count <= most) {
        const struct piece piece = try_piece(from, to, loss);
        if (!piece.is_close && to - from > 1) {
            if (!enclose(from, piece.corner, loss, most, simple)) {
                return false;
            }
            from = piece.corner;
            continue;
        }
        struct vertex *last = &simple->vertices.items[simple->vertices.count - 1];
        struct vertex next = *to;
        for (size_t side = 0; side < SIDES; side++) {
            last->reach_ns[side] =
                fmax(last->reach_ns[side], from->reach_ns[side] + piece.lifts_ns[side]);
            next.reach_ns[side] += piece.lifts_ns[side];
        }
        return VECTOR_PUSH(&simple->vertices, next);
    }
    return true;
}

bool weft_outline_simplify(const struct outline *exact, size_t most, struct outline *simple)
{
    *simple = (struct outline){.tolerance = exact->tolerance,
                               .is_open = {exact->is_open[BELOW], exact->is_open[ABOVE]}};
    const struct vertex *first = exact->vertices.items;
    double loss = USUAL_LOSS;
    while (exact->vertices.count > 0 &&
           (simple->vertices.count == 0 || simple->vertices.count > most)) {
        simple->vertices.count = 0;
        if (!VECTOR_PUSH(&simple->vertices, *first) ||
            !enclose(first, first + exact->vertices.count - 1, loss, most, simple)) {
            return false;
        }
        loss *= 2;
    }
    return true;
}

size_t weft_outline_next(const struct outline *outline, int64_t local_ns)
{
    return BISECT(i, outline->vertices.count, outline->vertices.items[i].local_ns <= local_ns);
}

double weft_outline_reach_ns(const struct outline *outline, int64_t local_ns, enum side side)
{
    if (outline->is_open[side] || outline->vertices.count == 0) {
        return INFINITY;
    }
    const size_t next = weft_outline_next(outline, local_ns);
    const struct vertex *near = &outline->vertices.items[next - (next > 0)];
    if (next > 0 && next < outline->vertices.count) {
        return chord_ns(near, near + 1, local_ns, side);
    }
    return near->reach_ns[side] +
           outline->tolerance * fabs((double)weft_time_minus(local_ns, near->local_ns));
}
