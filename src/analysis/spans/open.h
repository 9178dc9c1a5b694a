/* The spans that have begun and not yet ended: how they nest, and which an end closes. */
#ifndef WEFT_ANALYSIS_SPANS_OPEN_H
#define WEFT_ANALYSIS_SPANS_OPEN_H

#include "analysis/spans/holes.h"
#include "analysis/spans/marks.h"

enum span_list {
    LIST_OF_KEY,    /* those whose keys have one hash */
    LIST_OF_FAMILY, /* those of one family in one lane */
    LIST_OF_NEST,   /* those of one lane that may be inside each other */
    LIST_OF_ALL,
    LIST_COUNT,
};

/* A thread; or for events without one, a CPU or the whole host. */
struct lane {
    struct open_span *innermost[2]; /* the kernel's own pairs nest apart */
    struct map latest_by_family;
    int64_t coming_key; /* from a counter just before; or WEFT_NO_NUMBER */
};

struct open_span {
    struct weft_span span;
    struct span_link {
        struct open_span *older;
        struct open_span *newer;
    } links[LIST_COUNT];
    const struct mark *mark;
    struct lane *lane;
    const char *family;
    uint64_t hash;
    int64_t covered_ns; /* by the spans inside it */
    int64_t covered_until_ns;
    bool is_keyed;
    bool has_id;
    bool is_selected;
    bool is_overlapped; /* by an older one of its name, which covers its time in their parent */
    size_t key_length;
    char *key;
    struct weft_cell cells[]; /* the fields; the key's bytes and the cells' texts follow */
};

/* Zero is empty. */
struct open_spans {
    struct map lanes;
    struct map latest_by_hash;
    struct open_span *latest;
    struct holes holes;
    struct arena arena;
};

/* What an end has to go by. */
struct span_sought {
    struct lane *lane;
    const char *family;
    enum pairing pairing;
    const struct buffer *key;
    const struct weft_thread *thread;
};

static inline uint64_t weft_lane_number(const struct weft_thread *thread, int32_t cpu)
{
    return thread ? 2 * (uint64_t)thread->index : 2 * (uint64_t)(uint32_t)cpu + 1;
}

/* NULL when memory runs out. */
struct lane *weft_open_spans_lane(struct open_spans *spans, uint64_t number);

/* Takes over a span from malloc, and finds its parent. False when memory runs out. */
bool weft_open_spans_add(struct open_spans *spans, struct open_span *span);

/* NULL if there is none. */
struct open_span *weft_open_spans_find(const struct open_spans *spans,
                                       const struct span_sought *sought);

/* Sets the span's times, and takes them from its parent's own. */
void weft_open_span_end(struct open_span *span, int64_t end_ns);

/* Frees it. */
void weft_open_spans_remove(struct open_spans *spans, struct open_span *span);
void weft_open_spans_release(struct open_spans *spans);

#endif
