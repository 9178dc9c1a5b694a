/* Text from a trace, escaped to stand between double quotes. */
#ifndef WEFT_EXPORT_TEXT_QUOTE_H
#define WEFT_EXPORT_TEXT_QUOTE_H

#include "base/buffer.h"
#include "decode/bits.h"

enum quoting {
    QUOTE_AS_C,         /* bytes from 0x80 on pass unchanged */
    QUOTE_FOR_TERMINAL, /* the same, but for controls and invalid UTF-8 among them */
    QUOTE_AS_JSON,      /* invalid UTF-8 becomes U+FFFD */
};

enum {
    QUOTE_CHUNK_BYTES = 32
};

/* As one vector where the processor has them so wide, which memcpy would not be. */
static ALWAYS_INLINE void weft_copy_chunk(void *out, const void *bytes)
{
    typedef char chunk __attribute__((vector_size(QUOTE_CHUNK_BYTES), aligned(1), may_alias));
    *(chunk *)out = *(const chunk *)bytes;
}

/* Copies a whole chunk, and returns how many of its first bytes no quoting would change. */
static ALWAYS_INLINE size_t weft_copy_plain_chunk(char *out, const uint8_t *text)
{
    weft_copy_chunk(out, text);
#ifdef __SSE2__
    uint64_t special = UINT64_C(1) << QUOTE_CHUNK_BYTES;
    for (size_t start = 0; start < QUOTE_CHUNK_BYTES; start += sizeof(__m128i)) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)(text + start));
        /* Adding one makes 0x7f negative, like the bytes above it. */
        __m128i found = _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8(1)), _mm_set1_epi8('!'));
        found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')));
        found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\'')));
        found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8('?')));
        special |= (uint64_t)_mm_movemask_epi8(found) << start;
    }
    return (size_t)__builtin_ctzll(special);
#else
    size_t count = 0;
    while (count < QUOTE_CHUNK_BYTES && text[count] >= ' ' && text[count] < 0x7f &&
           text[count] != '\\' && text[count] != '"' && text[count] != '\'' && text[count] != '?') {
        count++;
    }
    return count;
#endif
}

/* `text` holds no zero. `scratch` is overwritten. */
void weft_quote(struct buffer *out, const char *text, size_t length, enum quoting quoting,
                struct buffer *scratch);

#endif
