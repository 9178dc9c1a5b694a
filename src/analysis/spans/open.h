/* The spans that have begun and not yet ended, found by key. Zero is empty. */
#ifndef WEFT_ANALYSIS_SPANS_OPEN_H
#define WEFT_ANALYSIS_SPANS_OPEN_H

#include "analysis/keys.h"
#include "base/buffer.h"
#include "base/map.h"

struct open_span {
    struct open_span *older; /* with the same hash */
    struct weft_subject subject;
    int64_t begin_ns;
    bool is_selected;
    size_t key_length;
    char key[];
};

struct open_spans {
    struct map by_hash;
};

/* The caller fills in the rest. NULL when memory runs out. */
struct open_span *weft_open_spans_add(struct open_spans *spans, const struct buffer *key);

/* Takes out the latest with that key, so that spans nest. The caller frees it. NULL if none. */
struct open_span *weft_open_spans_take(struct open_spans *spans, const struct buffer *key);

void weft_open_spans_visit(const struct open_spans *spans,
                           void (*visit)(void *context, struct open_span *span), void *context);
void weft_open_spans_release(struct open_spans *spans);

#endif
