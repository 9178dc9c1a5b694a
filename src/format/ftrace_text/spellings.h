/* How the kernel and trace-cmd print the events whose fields `key=value` does not give rightly. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_SPELLINGS_H
#define WEFT_FORMAT_FTRACE_TEXT_SPELLINGS_H

#include <stdbool.h>

enum {
    MOST_SPELLINGS = 8
};

enum event_trait {
    TRAIT_NEEDED = 1 << 0,    /* answers suffer if it is spelt otherwise */
    TRAIT_FREE_TEXT = 1 << 1, /* which may have several lines */
};

struct spellings {
    const char *events; /* each followed by a space; a * before that stands for any ending */
    unsigned traits;
    const char *patterns[MOST_SPELLINGS]; /* the first that matches holds */
};

/* NULL for any other event. */
const struct spellings *weft_spellings_of(const char *event);

#endif
