/* The inside of a weft_spans. */
#ifndef WEFT_ANALYSIS_SPANS_FINDER_H
#define WEFT_ANALYSIS_SPANS_FINDER_H

#include <weft/stacks.h>

#include "analysis/spans/open.h"

enum span_oddity {
    UNMATCHED_BEGIN,
    UNMATCHED_END,
    ACROSS_LOSS,
    BACKWARDS,
    UNKNOWN_THREAD, /* measured all the same, as a program with one thread needs no key */
    ACROSS_HOSTS,
    SPAN_ODDITY_COUNT,
};

/* An end without a begin, which another host may yet have. */
struct lone_end {
    struct weft_span span;
    const char *family;
    const char *key;
    size_t key_length;
    bool is_selected;
};

struct weft_spans {
    struct weft_run *run;
    struct weft_spans_options options;
    const char *chosen_name; /* a pattern; or NULL */
    struct side sides[2];    /* without patterns, the conventions apply */
    bool has_keys;           /* from the user */
    /* Or NULL. It is given the marks with `options.context`, and none is paired. */
    weft_hook *mark_hook;
    bool is_possible;
    struct conventions conventions;
    struct open_spans open;
    struct intern_set names;        /* a value points to whether it is chosen */
    struct intern_set names_by_key; /* of callbacks: a value is one of `names` */
    struct map names_by_frame;      /* of functions; likewise */
    struct weft_stacks *stacks;     /* or NULL */
    struct buffer key;              /* of the event at hand */
    struct buffer texts;
    struct weft_cell *cells;
    uint8_t *bases; /* of the key, then of each field: a bit for hexadecimal, and one for others */
    VECTOR(struct lone_end) lone_ends;
    uint64_t paired_count; /* of those that might have ended on another host */
    uint64_t oddities[SPAN_ODDITY_COUNT];
};

/* The data of one hook. */
struct span_watcher {
    struct weft_spans *spans;
    struct mark mark;
    bool is_chosen;               /* if its name is fixed */
    bool may_cross;               /* to another host */
    const struct weft_field *tid; /* that ftrace gives to the kernel's code; or NULL */
    const struct weft_field *fields[];
};

/* finder.c. `mark->role` stays MARK_NONE unless the class has `role` under the user's arguments. */
enum weft_status weft_spans_find_mark(struct weft_spans *spans,
                                      const struct weft_class *event_class, bool is_end,
                                      struct mark *mark, struct weft_error **error);
bool weft_spans_may_cross(const struct weft_spans *spans, const struct mark *mark);

/* pairing.c */
weft_hook weft_spans_take_event;

/* Tells the hooks of a span that has ended, whole or not. */
enum weft_status weft_spans_tell_end(struct weft_spans *spans, struct open_span *span,
                                     int64_t end_ns, bool is_end_selected,
                                     struct weft_error **error);
enum weft_status weft_spans_tell_unmatched(struct weft_spans *spans, const struct weft_span *span,
                                           struct weft_error **error);

/* hosts.c: pairs what is left on this host with what is left on the others. */
enum weft_status weft_spans_cross_hosts(struct weft_spans *spans, struct weft_error **error);

#endif
