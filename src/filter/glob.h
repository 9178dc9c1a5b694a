/* Patterns in which `*` is any text, `?` is any character, and `\` takes the next one as it is. */
#ifndef WEFT_FILTER_GLOB_H
#define WEFT_FILTER_GLOB_H

#include <stdbool.h>
#include <stddef.h>

bool weft_glob_matches(const char *pattern, const char *text, size_t length);

struct weft_class;

/* Linux's `system:event` without its system; any other name whole. */
const char *weft_class_short_name(const struct weft_class *event_class);

/* By either of its names. */
bool weft_glob_matches_class(const char *pattern, const struct weft_class *event_class);

/* Whether a byte of UTF-8 goes on with a character rather than starts one. */
static inline bool weft_continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

#endif
