/* weft/spans.h: spans: the time between a program's own begin and end events, as facts.
 *
 * Spans are found by the conventions that docs/spans.md lists, or chosen by the arguments below. An
 * analysis creates a `weft_spans` in `prepare`, and calls its namesakes in `start` and `finish`.
 */
#ifndef WEFT_SPANS_H
#define WEFT_SPANS_H

#include <weft/facts.h>

/* For the list of an analysis's options. */
/* clang-format off */
#define WEFT_SPAN_OPTIONS \
    {.name = "span", .argument = "NAME", .help = "only the spans of this name; may have * and ?"}, \
    {.name = "begin-event", .argument = "NAME", \
     .help = "the event that begins a span, if no convention says so"}, \
    {.name = "end-event", .argument = "NAME", .help = "the event that ends it"}, \
    {.name = "key", .argument = "FIELDS", \
     .help = "what must be equal in the two (default: the thread, or their id)"}, \
    {.name = "end-key", .argument = "FIELDS", \
     .help = "the same fields, if the end event names them differently"}
/* clang-format on */

enum weft_span_flag {
    WEFT_SPAN_IS_FUNCTION = 1 << 0,  /* one call, of a function that a compiler or tracer marked */
    WEFT_SPAN_IS_OF_KERNEL = 1 << 1, /* between two tracepoints that came with the kernel */
    WEFT_SPAN_IS_ASYNC = 1 << 2,     /* declared to belong to no thread, so it does not nest */
    WEFT_SPAN_IS_UNCHOSEN = 1 << 3,  /* by the argument `span` */
};

struct weft_span {
    int64_t begin_ns;
    int64_t end_ns;  /* WEFT_TIME_UNKNOWN while it is open */
    int64_t self_ns; /* once it has ended: what the spans inside it leave */
    /* Equal names share an address, and last until weft_spans_destroy. */
    const char *name;
    struct weft_cell key;          /* such as a request's number; or null */
    struct weft_activity activity; /* of the begin */
    /* NULL if it is unknown, or on another host. */
    const struct weft_thread *end_thread;
    const struct weft_host *end_host;
    int64_t end_tid;                /* on another host, as the event's context gives it; or -1 */
    const struct weft_span *parent; /* the open span around it on its thread; or NULL */
    uint32_t depth;                 /* 0 without a parent */
    uint32_t flags;
    const struct weft_cell *fields; /* of the begin event: those that the options name */
};

/* The span, its parents and its cells' texts are lent for the call. It comes in step with the
 * events, so the state may be used. */
typedef enum weft_status weft_span_hook(void *context, const struct weft_span *span,
                                        struct weft_error **error);

enum weft_spans_flag {
    /* The kernel's own pairs of tracepoints count only if `span` is given. Without this they also
     * do in a set that has no other spans. */
    WEFT_SPANS_OF_PROGRAMS = 1 << 0,
    WEFT_SPANS_REQUIRED = 1 << 1, /* starting fails, with advice, if the set can have none */
    WEFT_SPANS_QUIET = 1 << 2,    /* no warnings of what could not be paired */
};

/* Any hook may be NULL. What this points to must outlive the spans. */
struct weft_spans_options {
    size_t size;
    size_t flags;
    void *context; /* of the hooks */
    /* The fact: each whole span that `span` chooses, that ends in the window, and of which the
     * filter keeps either event. They come as they end, so inner ones first; those that end on
     * another host come from weft_spans_finish. */
    weft_span_hook *on_span;
    /* Each begin or end in the window that has no partner. Its other time is unknown. */
    weft_span_hook *on_unmatched;
    /* Every span from the start of the trace, chosen or not, as it opens and just before it closes,
     * whole or not. One that never closes is not told again. */
    weft_span_hook *on_open;
    weft_span_hook *on_close;
    const char *const *fields;
    size_t field_count;
};

struct weft_spans;

/* In `prepare`: reads the arguments of WEFT_SPAN_OPTIONS, and makes weft_run_state work. */
WEFT_API enum weft_status weft_spans_create(struct weft_run *run,
                                            const struct weft_spans_options *options,
                                            struct weft_spans **spans, struct weft_error **error);
WEFT_API enum weft_status weft_spans_start(struct weft_spans *spans, struct weft_error **error);
WEFT_API enum weft_status weft_spans_finish(struct weft_spans *spans, struct weft_error **error);
WEFT_API void weft_spans_destroy(struct weft_spans *spans);

/* After starting: whether this host has events that can begin a span. */
WEFT_API bool weft_spans_are_possible(const struct weft_spans *spans);

/* The innermost span that is open on a thread, chosen or not; or NULL. With its parents it serves
 * as a stack. It is lent until the next event. */
WEFT_API const struct weft_span *weft_spans_innermost(const struct weft_spans *spans,
                                                      const struct weft_thread *thread);

/* After starting: how people should see one of the options' fields, or the key if that is NULL. */
WEFT_API enum weft_unit weft_spans_unit(const struct weft_spans *spans, const char *field);

/* Whether, by the conventions, some class of the set begins or ends a span of a program. */
WEFT_API enum weft_status weft_traces_may_have_spans(const struct weft_traces *traces, bool *may,
                                                     struct weft_error **error);

#endif
