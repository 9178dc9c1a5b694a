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

/* A digit in each byte, the first lowest. It divides all the lanes of a word at once. */
static ALWAYS_INLINE uint64_t weft_spread_digits(uint32_t value)
{
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & 0x7f0000007f;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

static ALWAYS_INLINE char *weft_put_spread(char *out, uint64_t digits)
{
    const uint64_t text = htole64(digits | EACH_BYTE('0'));
    memcpy(out, &text, sizeof text);
    return out + sizeof text;
}

/* Two numbers of eight digits each, with leading zeros, for the price of one. */
static ALWAYS_INLINE void weft_put_two_eights(char *first_out, uint32_t first, char *second_out,
                                              uint32_t second)
{
#ifdef __SSE2__
    const __m128i eights = _mm_set_epi64x(second, first);
    const __m128i upper = _mm_srli_epi64(_mm_mul_epu32(eights, _mm_set1_epi64x(0xd1b71759)), 45);
    const __m128i lower = _mm_sub_epi32(eights, _mm_mul_epu32(upper, _mm_set1_epi64x(10000)));
    const __m128i fours = _mm_or_si128(upper, _mm_slli_epi64(lower, 32));
    const __m128i hundreds = _mm_srli_epi16(_mm_mulhi_epu16(fours, _mm_set1_epi16(5243)), 3);
    const __m128i rests = _mm_sub_epi16(fours, _mm_madd_epi16(hundreds, _mm_set1_epi16(100)));
    const __m128i twos = _mm_or_si128(hundreds, _mm_slli_epi32(rests, 16));
    const __m128i tens = _mm_mulhi_epu16(twos, _mm_set1_epi16(6554));
    const __m128i ones = _mm_sub_epi16(twos, _mm_mullo_epi16(tens, _mm_set1_epi16(10)));
    const __m128i text =
        _mm_or_si128(_mm_or_si128(tens, _mm_slli_epi16(ones, 8)), _mm_set1_epi8('0'));
    memcpy(first_out, &text, 8);
    memcpy(second_out, (const char *)&text + 8, 8);
#else
    weft_put_spread(first_out, weft_spread_digits(first));
    weft_put_spread(second_out, weft_spread_digits(second));
#endif
}

static ALWAYS_INLINE char *weft_put_up_to_eight(char *out, uint32_t value)
{
    const uint64_t digits = weft_spread_digits(value);
    const unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    return weft_put_spread(out, digits >> zeros * 8) - zeros;
}

/* For each number below 1000: its digits, and in the last byte how many they are. */
extern const char weft_small_numbers[1000][4];

static ALWAYS_INLINE char *weft_put_unsigned(char *out, uint64_t value)
{
    if (value < COUNT_OF(weft_small_numbers)) {
        memcpy(out, weft_small_numbers[value], sizeof weft_small_numbers[0]);
        return out + weft_small_numbers[value][3];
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
