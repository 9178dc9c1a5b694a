/* Loading integers from packet bytes. Every buffer has READ_SLACK_BYTES readable bytes after its
 * end, so that a load of a whole word never needs a check. */
#ifndef WEFT_DECODE_BITS_H
#define WEFT_DECODE_BITS_H

#include <endian.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/compiler.h"
#include "model/type.h"

enum {
    READ_SLACK_BYTES = 64
};

static ALWAYS_INLINE uint64_t weft_load_word(const uint8_t *bytes, bool big_endian)
{
    uint64_t word = 0;
    memcpy(&word, bytes, sizeof word);
    return big_endian ? be64toh(word) : le64toh(word);
}

/* `size_bits` is 1 to 64. */
static ALWAYS_INLINE uint64_t weft_low_mask(unsigned size_bits)
{
    return UINT64_MAX >> (64 - size_bits);
}

/* The field at the top of the result, and anything below it. */
static ALWAYS_INLINE uint64_t weft_load_top(const uint8_t *bytes, uint64_t position_bits,
                                            unsigned size_bits, bool big_endian)
{
    const uint8_t *first = bytes + (position_bits >> 3);
    const unsigned phase = position_bits & 7;
    const bool nine_bytes = phase + size_bits > 64;
    if (big_endian) {
        const uint64_t word = weft_load_word(first, true) << phase;
        return UNLIKELY(nine_bytes) ? word | first[8] >> (8 - phase) : word;
    }
    uint64_t word = weft_load_word(first, false) >> phase;
    if (UNLIKELY(nine_bytes)) {
        word |= (uint64_t)first[8] << (64 - phase);
    }
    return word << (64 - size_bits);
}

uint64_t weft_reverse_bits(uint64_t value);

/* The bits of a fixed-length number, sign-extended if it is signed. */
static ALWAYS_INLINE uint64_t weft_load_number(const struct weft_type *type, const uint8_t *bytes,
                                               uint64_t position_bits)
{
    const unsigned unused = 64U - type->size_bits;
    uint64_t top = weft_load_top(bytes, position_bits, type->size_bits, type->big_endian);
    if (UNLIKELY(type->reversed_bits)) {
        top = weft_reverse_bits(top >> unused);
    }
    return type->kind == WEFT_KIND_SIGNED ? (uint64_t)((int64_t)top >> unused) : top >> unused;
}

enum leb128_outcome {
    LEB128_DONE,
    LEB128_CUT,
    LEB128_TOO_LARGE,
};

/* Advances `*position_bits`, which is on a byte, but not past `limit_bits`. */
enum leb128_outcome weft_load_leb128(const uint8_t *bytes, uint64_t *position_bits,
                                     uint64_t limit_bits, bool is_signed, uint64_t *value);

double weft_real_from_bits(uint64_t bits, unsigned size_bits);

/* A bit for each of 32 bytes that is zero, the first lowest. Bits above the lowest may be false. */
static inline uint32_t weft_zero_bytes(const uint8_t *bytes)
{
#ifdef __SSE2__
    uint32_t zeros = 0;
    for (size_t start = 0; start < 32; start += sizeof(__m128i)) {
        const __m128i block = _mm_loadu_si128((const __m128i *)(const void *)(bytes + start));
        zeros |= (uint32_t)_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_setzero_si128())) << start;
    }
    return zeros;
#else
    for (size_t start = 0; start < 32; start += sizeof(uint64_t)) {
        const uint64_t word = weft_load_word(bytes + start, false);
        const uint64_t zeros = (word - 0x0101010101010101) & ~word & 0x8080808080808080;
        if (zeros != 0) {
            return UINT32_C(1) << (start + (unsigned)__builtin_ctzll(zeros) / 8);
        }
    }
    return 0;
#endif
}

/* The index of the first zero byte, or `length`. Most texts are too short to repay a call. */
static ALWAYS_INLINE size_t weft_find_zero(const uint8_t *bytes, size_t length)
{
    const uint32_t zeros = weft_zero_bytes(bytes);
    if (LIKELY(zeros != 0)) {
        return MINIMUM((size_t)__builtin_ctz(zeros), length);
    }
    return strnlen((const char *)bytes, length);
}

/* How many bytes come before the first zero code unit; `length` if there is none. */
size_t weft_text_length(const uint8_t *bytes, size_t length, unsigned unit_bytes);

#endif
