/* Integers as text, eight digits at a time and without a branch for each. Every function returns
 * the end of its text, and may write up to 24 bytes in all. */
#ifndef WEFT_EXPORT_TEXT_DIGITS_H
#define WEFT_EXPORT_TEXT_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/compiler.h"

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))
#define TEN_TO_THE_EIGHTH UINT32_C(100000000)

/* A digit in each byte, the last lowest. It divides all the lanes of a word at once, and one more
 * product both leaves the remainder and puts the quotient above it. */
static ALWAYS_INLINE uint64_t weft_spread_digits(uint32_t value)
{
    const uint64_t fours = value + value / 10000 * ((UINT64_C(1) << 32) - 10000);
    const uint64_t twos = fours + (fours * 10486 >> 20 & 0x7f0000007f) * ((1 << 16) - 100);
    return twos + (twos * 103 >> 10 & 0x000f000f000f000f) * ((1 << 8) - 10);
}

static ALWAYS_INLINE char *weft_put_spread(char *out, uint64_t digits)
{
    const uint64_t text = htobe64(digits | EACH_BYTE('0'));
    memcpy(out, &text, sizeof text);
    return out + sizeof text;
}

/* Two numbers of eight digits each, with leading zeros. */
static ALWAYS_INLINE void weft_put_two_eights(char *first_out, uint32_t first, char *second_out,
                                              uint32_t second)
{
    weft_put_spread(first_out, weft_spread_digits(first));
    weft_put_spread(second_out, weft_spread_digits(second));
}

static ALWAYS_INLINE char *weft_put_up_to_eight(char *out, uint32_t value)
{
    const uint64_t digits = weft_spread_digits(value);
    const unsigned zeros = (unsigned)__builtin_clzll(digits | 1) / 8;
    return weft_put_spread(out, digits << zeros * 8) - zeros;
}

/* For each number below 1000: its digits, and in the last byte how many they are. */
extern const char weft_small_numbers[1000][4];

static ALWAYS_INLINE char *weft_put_small(char *out, uint64_t value)
{
    memcpy(out, weft_small_numbers[value], sizeof weft_small_numbers[0]);
    return out + weft_small_numbers[value][3];
}

/* With leading zeros. */
static ALWAYS_INLINE char *weft_put_three_digits(char *out, uint32_t value)
{
    uint32_t text = 0;
    memcpy(&text, weft_small_numbers[value], sizeof text);
    text = htole32(le32toh(text) << (24 - 8 * weft_small_numbers[value][3]) | 0x303030);
    memcpy(out, &text, sizeof text);
    return out + 3;
}

static ALWAYS_INLINE char *weft_put_unsigned(char *out, uint64_t value)
{
    if (LIKELY(value < 1000)) {
        return weft_put_small(out, value);
    }
    if (value < 1000000) {
        return weft_put_three_digits(weft_put_small(out, (uint32_t)value / 1000),
                                     (uint32_t)value % 1000);
    }
    if (LIKELY(value < TEN_TO_THE_EIGHTH)) {
        return weft_put_up_to_eight(out, (uint32_t)value);
    }
    const uint64_t upper = value / TEN_TO_THE_EIGHTH;
    const uint32_t lower = (uint32_t)(value % TEN_TO_THE_EIGHTH);
    if (upper < TEN_TO_THE_EIGHTH) {
        out = weft_put_up_to_eight(out, (uint32_t)upper);
        return weft_put_spread(out, weft_spread_digits(lower));
    }
    out = weft_put_up_to_eight(out, (uint32_t)(upper / TEN_TO_THE_EIGHTH));
    weft_put_two_eights(out, (uint32_t)(upper % TEN_TO_THE_EIGHTH), out + 8, lower);
    return out + 16;
}

static ALWAYS_INLINE char *weft_put_signed(char *out, int64_t value)
{
    if (LIKELY((uint64_t)value < 1000)) {
        return weft_put_small(out, (uint64_t)value);
    }
    *out = '-';
    return weft_put_unsigned(out + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* With leading zeros: the nanoseconds of a second. */
static ALWAYS_INLINE char *weft_put_nine_digits(char *out, uint32_t value)
{
    *out = (char)('0' + value / TEN_TO_THE_EIGHTH);
    return weft_put_spread(out + 1, weft_spread_digits(value % TEN_TO_THE_EIGHTH));
}

static ALWAYS_INLINE void weft_put_sixteen_nibbles(char *out, uint64_t value)
{
#ifdef __SSE2__
    const __m128i bytes = _mm_set_epi64x(0, (int64_t)htobe64(value));
    const __m128i nibbles =
        _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi16(bytes, 4), bytes), _mm_set1_epi8(0xf));
    const __m128i letters =
        _mm_and_si128(_mm_cmpgt_epi8(nibbles, _mm_set1_epi8(9)), _mm_set1_epi8('A' - '9' - 1));
    const __m128i text = _mm_add_epi8(_mm_or_si128(nibbles, _mm_set1_epi8('0')), letters);
    memcpy(out, &text, sizeof text);
#else
    for (size_t i = 0; i < 16; i++) {
        out[i] = "0123456789ABCDEF"[value >> (60 - 4 * i) & 0xf];
    }
#endif
}

/* In capitals, with no prefix. */
static ALWAYS_INLINE char *weft_put_hexadecimal(char *out, uint64_t value)
{
    const unsigned zeros = (unsigned)__builtin_clzll(value | 1) / 4;
    weft_put_sixteen_nibbles(out, value << zeros * 4);
    return out + 16 - zeros;
}

#endif
