/* Looking at text 16 bytes at a time. A line is followed by a CR or LF, which ends every run and
 * matches no literal, and then by READ_SLACK_BYTES that may be read. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_SCAN_H
#define WEFT_FORMAT_FTRACE_TEXT_SCAN_H

#include "decode/bits.h"

enum {
    SCAN_BYTES = 16
};

struct text_span {
    const char *begin;
    const char *end;
};

static ALWAYS_INLINE size_t weft_span_length(struct text_span span)
{
    return (size_t)(span.end - span.begin);
}

/* A bit for each byte from `low` to `high`, which are ASCII; the first is lowest. */
static ALWAYS_INLINE unsigned weft_bytes_between(const char *bytes, char low, char high)
{
#ifdef __SSE2__
    const __m128i block = _mm_loadu_si128((const __m128i *)(const void *)bytes);
    if (__builtin_constant_p(low == high) && low == high) {
        return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8(low)));
    }
    const __m128i above = _mm_sub_epi8(block, _mm_set1_epi8(low));
    const __m128i capped = _mm_min_epu8(above, _mm_set1_epi8((char)(high - low)));
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(above, capped));
#else
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const uint64_t tops = ones << 7;
    unsigned bits = 0;
    for (unsigned start = 0; start < SCAN_BYTES; start += sizeof(uint64_t)) {
        const uint64_t word = weft_load_word((const uint8_t *)bytes + start, false);
        const uint64_t inside = ((word | tops) - ones * (uint8_t)low) &
                                ~((word & ~tops) + ones * (uint8_t)(127 - high)) & ~word & tops;
        bits |= (unsigned)(inside * UINT64_C(0x0002040810204081) >> 56) << start;
    }
    return bits;
#endif
}

static ALWAYS_INLINE const char *weft_skip_between(const char *next, char low, char high)
{
    unsigned run = 0;
    do {
        run = (unsigned)__builtin_ctz(~weft_bytes_between(next, low, high));
        next += run;
    } while (run == SCAN_BYTES);
    return next;
}

static ALWAYS_INLINE const char *weft_skip_spaces(const char *next)
{
    return weft_skip_between(next, ' ', ' ');
}

/* `end` if there is none before it. */
static ALWAYS_INLINE const char *weft_find_byte(const char *next, const char *end, char byte)
{
    for (; next < end; next += SCAN_BYTES) {
        const unsigned found = weft_bytes_between(next, byte, byte);
        if (LIKELY(found != 0)) {
            return MINIMUM(next + __builtin_ctz(found), end);
        }
    }
    return end;
}

static ALWAYS_INLINE bool weft_is_digit(char byte)
{
    return (unsigned char)(byte - '0') < 10;
}

static ALWAYS_INLINE bool weft_is_letter(char byte)
{
    return (unsigned char)((byte | ' ') - 'a') < 26;
}

static ALWAYS_INLINE bool weft_is_word_byte(char byte)
{
    return weft_is_letter(byte) || weft_is_digit(byte) || byte == '_';
}

/* Returns the end of the digits. The value wraps if there are more than 19. */
static ALWAYS_INLINE const char *weft_read_digits(const char *next, uint64_t *value)
{
    uint64_t sum = 0;
    for (; weft_is_digit(*next); next++) {
        sum = sum * 10 + (uint64_t)(*next - '0');
    }
    *value = sum;
    return next;
}

/* What follows `prefix`, or NULL. */
static inline const char *weft_after(const char *text, const char *prefix)
{
    const size_t length = strlen(prefix);
    return text && strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* Text that is compared often. */
struct literal {
    uint64_t words[2];
    uint64_t masks[2];
    const char *text; /* lent */
    size_t length;
};

static inline struct literal weft_literal(const char *text, size_t length)
{
    struct literal literal = {.text = text, .length = length};
    memcpy(literal.words, text, MINIMUM(length, sizeof literal.words));
    memset(literal.masks, 0xff, MINIMUM(length, sizeof literal.masks));
    return literal;
}

static ALWAYS_INLINE bool weft_literal_is_at(const struct literal *literal, const char *next)
{
    uint64_t words[2];
    memcpy(words, next, sizeof words);
    return (((words[0] ^ literal->words[0]) & literal->masks[0]) |
            ((words[1] ^ literal->words[1]) & literal->masks[1])) == 0 &&
           (LIKELY(literal->length <= sizeof words) ||
            strncmp(next + sizeof words, literal->text + sizeof words,
                    literal->length - sizeof words) == 0);
}

#endif
