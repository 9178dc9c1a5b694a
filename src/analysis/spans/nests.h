/* The spans that are open on a thread, kept to serve as its stack. */
#ifndef WEFT_ANALYSIS_SPANS_NESTS_H
#define WEFT_ANALYSIS_SPANS_NESTS_H

#include <weft/spans.h>

#include "base/buffer.h"
#include "base/intern.h"

/* Equal ones are one object; NULL is none. */
struct nest {
    const struct nest *outer;
    const char *name;
    uint32_t depth; /* 1 without an outer one */
    uint32_t number;
};

/* Of one weft_spans, which they outlive. Zero is empty. */
struct nests {
    struct intern_set all;
    struct intern_set names;
    struct map copies;  /* of each span's name */
    bool out_of_memory; /* the functions below then give NULL */
};

void weft_nests_release(struct nests *nests);

const char *weft_nests_name(struct nests *nests, const struct weft_span *span);

/* `innermost`, which may be NULL, and its parents. */
const struct nest *weft_nests_of(struct nests *nests, const struct weft_span *innermost);

/* In `on_open` or `on_close`: what becomes of the nest of that span's thread. */
const struct nest *weft_nests_after(struct nests *nests, const struct nest *nest,
                                    const struct weft_spans *spans, const struct weft_span *changed,
                                    bool is_opening);

const struct nest *weft_nests_at(const struct nests *nests, uint32_t number);

/* These add to a stack's text. A name cannot break it into more frames or lines. */
void weft_append_frame(struct buffer *text, const char *name, bool is_in_brackets);
void weft_append_nest(struct buffer *text, const struct nest *nest, uint32_t most_frames);

#endif
