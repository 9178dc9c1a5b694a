#ifndef WEFT_TABLE_HISTOGRAM_H
#define WEFT_TABLE_HISTOGRAM_H

#include <weft/tally.h>

#include "base/wide.h"

enum {
    HISTOGRAM_COUNT_BITS = 51
};
#define HISTOGRAM_COUNT_LIMIT ((UINT64_C(1) << HISTOGRAM_COUNT_BITS) - 1)

/* Most histograms use few of the buckets, so those in use stand in a small hash table. */
struct weft_histogram {
    uint64_t count;
    uint64_t least;
    uint64_t greatest;
    struct wide total;
    uint64_t *slots; /* the bucket above HISTOGRAM_COUNT_BITS, its count below; 0 if free */
    uint32_t capacity;
    uint32_t used;
};

uint32_t weft_histogram_bucket_of(uint64_t value);

/* Changes only the buckets and the count. False when memory runs out or the count is too great. */
bool weft_histogram_fill_bucket(struct weft_histogram *histogram, uint32_t bucket, uint64_t count);
bool weft_histogram_merge(struct weft_histogram *histogram, const struct weft_histogram *other);

#endif
