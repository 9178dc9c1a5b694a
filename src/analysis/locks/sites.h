/* Where one host's threads were in their code: by call chains, or else by their open spans. */
#ifndef WEFT_ANALYSIS_LOCKS_SITES_H
#define WEFT_ANALYSIS_LOCKS_SITES_H

#include <weft/spans.h>
#include <weft/stacks.h>

#include "base/intern.h"

/* The names of the spans that are open on a thread. Equal ones are one object; NULL is none. */
struct nest {
    const struct nest *outer;
    const char *name;
    uint32_t depth; /* 1 without an outer one */
    uint32_t number;
};

/* Either may be NULL. Equal functions of one host share an address. */
struct site {
    const char *function;
    const char *stack;
    bool lacks_name; /* it has a call chain, which names no function of the program */
};

struct sighting_of_stack {
    int64_t tid;
    struct weft_window when; /* a capture is at its beginning */
    uint32_t kind;
    const struct weft_stack *stack;
};

struct sites {
    const struct weft_traces *traces;
    const struct weft_host *host;
    struct weft_stacks *stacks;
    bool out_of_memory;
    struct intern_set texts;
    struct intern_set nests;
    struct intern_set pairs;
    struct map names; /* the copy of each span's */
    VECTOR(struct sighting_of_stack) wanted;
    VECTOR(struct sighting_of_stack) found;
};

/* Close them even on failure; zero may be closed. */
enum weft_status weft_sites_open(struct sites *sites, const struct weft_traces *traces,
                                 const struct weft_host *host, struct weft_error **error);
void weft_sites_close(struct sites *sites);

/* These give NULL when memory runs out, and note that. A NULL text stays NULL. */
const char *weft_sites_keep(struct sites *sites, const char *text);
const char *weft_sites_name(struct sites *sites, const struct weft_span *span);
const struct nest *weft_sites_nest(struct sites *sites, const struct nest *outer,
                                   const struct weft_span *span);
const struct nest *weft_sites_nest_at(const struct sites *sites, uint32_t number);

/* Seeking is dear, so first say which captures will be asked for, then read them all. */
void weft_sites_want(struct sites *sites, int64_t tid, enum weft_capture_kind kind,
                     struct weft_window when);
enum weft_status weft_sites_read(struct sites *sites, struct weft_error **error);

/* Lends those that were wanted and found, in time order. */
const struct sighting_of_stack *weft_sites_find(const struct sites *sites, int64_t tid,
                                                enum weft_capture_kind kind,
                                                struct weft_window when, size_t *count);

/* The same for one instant; or NULL. */
const struct weft_stack *weft_sites_stack_at(const struct sites *sites, int64_t tid,
                                             enum weft_capture_kind kind, int64_t time_ns);

static inline struct weft_window weft_instant(int64_t time_ns)
{
    return (struct weft_window){time_ns, time_ns + (time_ns < INT64_MAX)};
}

/* Never NULL. Both arguments may be. */
const struct site *weft_sites_site(struct sites *sites, const struct weft_stack *stack,
                                   const struct nest *nest);

#endif
