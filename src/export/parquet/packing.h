/* Parquet's ways to make integers small. Each function appends to `out`. */
#ifndef WEFT_EXPORT_PARQUET_PACKING_H
#define WEFT_EXPORT_PARQUET_PACKING_H

#include <stdint.h>

#include "base/buffer.h"

static inline unsigned weft_bits_for(uint64_t largest)
{
    return largest == 0 ? 0 : 64 - (unsigned)__builtin_clzll(largest);
}

void weft_pack_varint(struct buffer *out, uint64_t value);
void weft_pack_zigzag(struct buffer *out, int64_t value);

/* The lowest bit first, and zeros up to a whole byte. Every value must fit `width_bits`. */
void weft_pack_bits(struct buffer *out, const uint64_t *values, size_t count, unsigned width_bits);

/* The encoding RLE, a hybrid of runs and packed bits; and one run of it. */
void weft_pack_runs(struct buffer *out, const uint64_t *values, size_t count, unsigned width_bits);
void weft_pack_run(struct buffer *out, uint64_t value, size_t count, unsigned width_bits);

/* The encoding DELTA_BINARY_PACKED, for at least one value. */
void weft_pack_deltas(struct buffer *out, const uint64_t *values, size_t count);

#endif
