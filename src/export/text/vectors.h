/* The commonest conversions again, for FOR_NEWER_CPU. Each gives what its namesake does. */
#ifndef WEFT_EXPORT_TEXT_VECTORS_H
#define WEFT_EXPORT_TEXT_VECTORS_H

#include "export/text/digits.h"
#include "export/text/quote.h"

#ifdef __x86_64__
#include <immintrin.h>

#define EACH_SHORT(value) (INT64_C(0x0001000100010001) * (value))
#define EACH_INT(value) (INT64_C(0x0000000100000001) * (value))
#define TWICE(...) __VA_ARGS__, __VA_ARGS__

struct vector_constants {
    __m256i ones, after_space, escaped_by_nibble;
    __m128i by_10000, carry_10000, by_100, carry_100, by_10, carry_10, zeros, reversal;
    __m128i nibble_mask, nibble_names;
};

/* Their values are hidden from gcc, which would build each in three steps rather than load it. */
static ALWAYS_INLINE const struct vector_constants *vector_constants(void)
{
    static const struct vector_constants constants = {
        .ones = {TWICE(TWICE(EACH_BYTE(1)))},
        .after_space = {TWICE(TWICE(EACH_BYTE('!')))},
        .escaped_by_nibble = {TWICE((int64_t)'"' << 16 | (int64_t)'\'' << 56,
                                    (int64_t)'\\' << 32 | (int64_t)'?' << 56)},
        .by_10000 = {TWICE(0xd1b71759)},
        .carry_10000 = {TWICE((INT64_C(1) << 32) - 10000)},
        .by_100 = {TWICE(EACH_SHORT(5243))},
        .carry_100 = {TWICE(EACH_INT((1 << 16) - 100))},
        .by_10 = {TWICE(EACH_SHORT(6554))},
        .carry_10 = {TWICE(EACH_SHORT((1 << 8) - 10))},
        .zeros = {TWICE(EACH_BYTE('0'))},
        .reversal = {0x0001020304050607, 0x08090a0b0c0d0e0f},
        .nibble_mask = {TWICE(EACH_BYTE(0xf))},
        .nibble_names = {0x3736353433323130, 0x4645444342413938},
    };
    const struct vector_constants *hidden = &constants;
    __asm__("" : "+r"(hidden));
    return hidden;
}

static inline FOR_NEWER_CPU void weft_vector_put_two_eights(char *first_out, uint32_t first,
                                                            char *second_out, uint32_t second)
{
    const struct vector_constants *known = vector_constants();
    __m128i digits = _mm_set_epi64x(second, first);
    const __m128i upper = _mm_srli_epi64(_mm_mul_epu32(digits, known->by_10000), 45);
    digits = _mm_add_epi64(digits, _mm_mul_epu32(upper, known->carry_10000));
    const __m128i hundreds = _mm_srli_epi16(_mm_mulhi_epu16(digits, known->by_100), 3);
    digits = _mm_add_epi32(digits, _mm_mullo_epi32(hundreds, known->carry_100));
    const __m128i tens = _mm_mulhi_epu16(digits, known->by_10);
    digits =
        _mm_add_epi16(_mm_add_epi16(digits, known->zeros), _mm_mullo_epi16(tens, known->carry_10));
    const __m128i text = _mm_shuffle_epi8(digits, known->reversal);
    memcpy(first_out, &text, 8);
    memcpy(second_out, (const char *)&text + 8, 8);
}

static inline FOR_NEWER_CPU char *weft_vector_put_hexadecimal(char *out, uint64_t value)
{
    const struct vector_constants *known = vector_constants();
    const uint64_t zeros = _lzcnt_u64(value | 1) / 4;
    const __m128i bytes = _mm_cvtsi64_si128((int64_t)htobe64(value << zeros * 4));
    const __m128i nibbles =
        _mm_and_si128(_mm_unpacklo_epi8(_mm_srli_epi16(bytes, 4), bytes), known->nibble_mask);
    const __m128i text = _mm_shuffle_epi8(known->nibble_names, nibbles);
    memcpy(out, &text, sizeof text);
    return out + 16 - zeros;
}

static inline FOR_NEWER_CPU size_t weft_vector_copy_plain_chunk(char *out, const uint8_t *text)
{
    const struct vector_constants *known = vector_constants();
    const __m256i bytes = _mm256_loadu_si256((const __m256i *)(const void *)text);
    _mm256_storeu_si256((__m256i *)(void *)out, bytes);
    /* Adding one makes 0x7f negative, like the bytes above it. */
    const __m256i special = _mm256_or_si256(
        _mm256_cmpgt_epi8(known->after_space, _mm256_add_epi8(bytes, known->ones)),
        _mm256_cmpeq_epi8(_mm256_shuffle_epi8(known->escaped_by_nibble, bytes), bytes));
    return _tzcnt_u32((uint32_t)_mm256_movemask_epi8(special));
}

#else
#define weft_vector_put_two_eights weft_put_two_eights
#define weft_vector_put_hexadecimal weft_put_hexadecimal
#define weft_vector_copy_plain_chunk weft_copy_plain_chunk
#endif

#endif
