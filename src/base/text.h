/* Small questions about strings. */
#ifndef WEFT_BASE_TEXT_H
#define WEFT_BASE_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool weft_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* `bytes` need not end in a NUL. */
static inline bool weft_is_text(const char *bytes, size_t length, const char *text)
{
    return length == strlen(text) && memcmp(bytes, text, length) == 0;
}

/* What follows `start` in `text`, or all of `text` if it starts otherwise. */
static inline const char *weft_skip_start(const char *text, const char *start)
{
    return weft_starts_with(text, start) ? text + strlen(start) : text;
}

/* The ending of a noun that follows `count`. */
static inline const char *weft_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
