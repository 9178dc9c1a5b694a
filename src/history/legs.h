/* Cutting a host's trace into legs of about one size, by its packets alone. */
#ifndef WEFT_HISTORY_LEGS_H
#define WEFT_HISTORY_LEGS_H

#include "history/history.h"

struct legs {
    VECTOR(int64_t) ends_ns; /* one more than the legs, from INT64_MIN to INT64_MAX */
    uint64_t bytes;          /* of each, about */
};

/* On zero, for so many scouts. False when memory runs out. The caller releases `ends_ns`. */
bool weft_legs_plan(struct legs *legs, const struct history *history, size_t scout_count);

#endif
