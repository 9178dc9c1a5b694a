/* UTF-8 as editors save it. */
#ifndef WEFT_BASE_UTF8_H
#define WEFT_BASE_UTF8_H

#include <string.h>

/* Of the byte-order mark that `text` starts with, or 0. */
static inline size_t weft_bom_length(const char *text, size_t length)
{
    static const char mark[] = "\xef\xbb\xbf";
    return length >= strlen(mark) && memcmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

static inline const char *weft_skip_mark(const char *text)
{
    return text + weft_bom_length(text, strnlen(text, 3));
}

#endif
