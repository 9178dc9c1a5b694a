/* Stacks with their figures, as the writers take them. */
#ifndef WEFT_EXPORT_FLAME_PROFILE_H
#define WEFT_EXPORT_FLAME_PROFILE_H

#include <weft/flame.h>

#include "base/buffer.h"
#include "base/vector.h"

struct weights {
    uint64_t weight;
    uint64_t samples;
};

struct profile_row {
    const char *stack;
    struct weights after;
    struct weights before;
};

struct profile {
    VECTOR(struct profile_row) rows; /* each stack once, in the order of their frames */
    const char *title;
    bool is_untimed;
    bool is_differential;
};

/* A failure for lack of memory shows in `out`. */
void weft_profile_write_pprof(const struct profile *profile, struct buffer *out);
void weft_profile_draw(const struct profile *profile, bool is_page, struct buffer *out);

#endif
