/* How far the truth can be from one clock's map, as straight pieces. */
#ifndef WEFT_SYNC_REDUCE_OUTLINE_H
#define WEFT_SYNC_REDUCE_OUTLINE_H

#include "sync/store/message.h"

enum side {
    BELOW,
    ABOVE,
    SIDES
};

struct vertex {
    int64_t local_ns;
    double reach_ns[SIDES];
};

struct outline {
    VECTOR(struct vertex) vertices; /* in increasing order of time */
    double tolerance;               /* the slope beyond the ends */
    bool is_open[SIDES];            /* nothing bounds that side */
};

/* Makes `simple`, whose vertices are at most `most` of the times of `exact`, and which encloses it
 * closely. False when memory runs out. */
bool weft_outline_simplify(const struct outline *exact, size_t most, struct outline *simple);

/* The index of the first vertex after `local_ns`. */
size_t weft_outline_next(const struct outline *outline, int64_t local_ns);

/* INFINITY if there is no bound. */
double weft_outline_reach_ns(const struct outline *outline, int64_t local_ns, enum side side);

#endif
