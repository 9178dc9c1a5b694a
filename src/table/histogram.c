#include "table/histogram.h"

#include <stdlib.h>

#include "base/bisect.h"
#include "base/map.h"
#include "table/cell.h"

enum {
    PRECISION_BITS = 8,
    BUCKETS_PER_OCTAVE = 1 << (PRECISION_BITS - 1),
    LINE_SLOTS = 8,
};

uint32_t weft_histogram_bucket_of(uint64_t value)
{
    const uint32_t width_bits = 64 - (uint32_t)__builtin_clzll(value | 1);
    const uint32_t shift = width_bits > PRECISION_BITS ? width_bits - PRECISION_BITS : 0;
    return shift * BUCKETS_PER_OCTAVE + (uint32_t)(value >> shift);
}

static uint64_t middle_of(uint32_t bucket)
{
    const uint32_t shift = bucket >= 2 * BUCKETS_PER_OCTAVE ? bucket / BUCKETS_PER_OCTAVE - 1 : 0;
    const uint64_t first = (uint64_t)(bucket - shift * BUCKETS_PER_OCTAVE) << shift;
    return first + (UINT64_C(1) << shift) / 2;
}

struct weft_histogram *weft_histogram_create(void)
{
    struct weft_histogram *histogram = calloc(1, sizeof *histogram);
    if (histogram) {
        histogram->least = UINT64_MAX;
    }
    return histogram;
}

void weft_histogram_destroy(struct weft_histogram *histogram)
{
    if (histogram) {
        free(histogram->slots);
        free(histogram);
    }
}

/* Neighbouring buckets are used together, so they share a cache line. */
static uint64_t *probe(uint64_t *slots, uint32_t capacity, uint32_t bucket)
{
    uint32_t index = (uint32_t)weft_hash_integer(bucket / LINE_SLOTS) * LINE_SLOTS + bucket;
    for (;; index += LINE_SLOTS + 1) {
        uint64_t *slot = &slots[index & (capacity - 1)];
        if (*slot == 0 || *slot >> HISTOGRAM_COUNT_BITS == bucket) {
            return slot;
        }
    }
}

static bool grow(struct weft_histogram *histogram)
{
    const uint32_t capacity = histogram->capacity > 0 ? histogram->capacity * 2 : 4;
    uint64_t *slots = calloc(capacity, sizeof *slots);
    if (!slots) {
        return false;
    }
    for (uint32_t i = 0; i < histogram->capacity; i++) {
        const uint64_t slot = histogram->slots[i];
        if (slot != 0) {
            *probe(slots, capacity, (uint32_t)(slot >> HISTOGRAM_COUNT_BITS)) = slot;
        }
    }
    free(histogram->slots);
    histogram->slots = slots;
    histogram->capacity = capacity;
    return true;
}

bool weft_histogram_fill_bucket(struct weft_histogram *histogram, uint32_t bucket, uint64_t count)
{
    if (UNLIKELY(count > HISTOGRAM_COUNT_LIMIT - histogram->count) ||
        (UNLIKELY(histogram->used >= histogram->capacity / 2) && !grow(histogram))) {
        return false;
    }
    uint64_t *slot = probe(histogram->slots, histogram->capacity, bucket);
    histogram->used += *slot == 0;
    *slot = (*slot | (uint64_t)bucket << HISTOGRAM_COUNT_BITS) + count;
    histogram->count += count;
    return true;
}

bool weft_histogram_add(struct weft_histogram *histogram, uint64_t value)
{
    if (!weft_histogram_fill_bucket(histogram, weft_histogram_bucket_of(value), 1)) {
        return false;
    }
    histogram->least = MINIMUM(histogram->least, value);
    histogram->greatest = MAXIMUM(histogram->greatest, value);
    histogram->total = weft_wide_add(histogram->total, (struct wide){value, 0});
    return true;
}

bool weft_histogram_merge(struct weft_histogram *histogram, const struct weft_histogram *other)
{
    for (uint32_t i = 0; i < other->capacity; i++) {
        const uint64_t slot = other->slots[i];
        if (slot != 0 &&
            !weft_histogram_fill_bucket(histogram, (uint32_t)(slot >> HISTOGRAM_COUNT_BITS),
                                        slot & HISTOGRAM_COUNT_LIMIT)) {
            return false;
        }
    }
    histogram->least = MINIMUM(histogram->least, other->least);
    histogram->greatest = MAXIMUM(histogram->greatest, other->greatest);
    histogram->total = weft_wide_add(histogram->total, other->total);
    return true;
}

uint64_t weft_histogram_count(const struct weft_histogram *histogram)
{
    return histogram ? histogram->count : 0;
}

static bool is_empty(const struct weft_histogram *histogram)
{
    return weft_histogram_count(histogram) == 0;
}

struct weft_cell weft_histogram_total(const struct weft_histogram *histogram)
{
    return is_empty(histogram) ? (struct weft_cell){0} : weft_cell_narrow(histogram->total);
}

struct weft_cell weft_histogram_mean(const struct weft_histogram *histogram)
{
    return is_empty(histogram)
               ? (struct weft_cell){0}
               : weft_cell_narrow(weft_wide_divide(histogram->total, histogram->count));
}

struct weft_cell weft_histogram_least(const struct weft_histogram *histogram)
{
    return is_empty(histogram) ? (struct weft_cell){0} : weft_cell_unsigned(histogram->least);
}

struct weft_cell weft_histogram_greatest(const struct weft_histogram *histogram)
{
    return is_empty(histogram) ? (struct weft_cell){0} : weft_cell_unsigned(histogram->greatest);
}

static uint64_t count_up_to(const struct weft_histogram *histogram, uint32_t last_bucket)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < histogram->capacity; i++) {
        if (histogram->slots[i] >> HISTOGRAM_COUNT_BITS <= last_bucket) {
            count += histogram->slots[i] & HISTOGRAM_COUNT_LIMIT;
        }
    }
    return count;
}

struct weft_cell weft_histogram_percentile(const struct weft_histogram *histogram,
                                           uint32_t per_mille)
{
    const uint64_t count = weft_histogram_count(histogram);
    const uint64_t rank = (count * MINIMUM(per_mille, 1000) + 999) / 1000;
    if (rank == count) {
        return weft_histogram_greatest(histogram);
    }
    if (rank <= 1) {
        return weft_histogram_least(histogram);
    }
    const uint32_t low = weft_histogram_bucket_of(histogram->least);
    const uint32_t high = weft_histogram_bucket_of(histogram->greatest);
    const size_t below = BISECT(i, high - low, count_up_to(histogram, low + (uint32_t)i) < rank);
    const uint64_t value = MAXIMUM(middle_of(low + (uint32_t)below), histogram->least);
    return weft_cell_unsigned(MINIMUM(value, histogram->greatest));
}

static uint64_t count_within(const struct weft_histogram *histogram, uint32_t bits)
{
    return count_up_to(histogram,
                       weft_histogram_bucket_of(bits > 0 ? UINT64_MAX >> (64 - bits) : 0));
}

uint64_t weft_histogram_count_of_width(const struct weft_histogram *histogram, uint32_t bits)
{
    if (is_empty(histogram) || bits > 64) {
        return 0;
    }
    return count_within(histogram, bits) - (bits > 0 ? count_within(histogram, bits - 1) : 0);
}
