/* Where one host's threads were in their code: by call chains, or else by their open spans. */
#ifndef WEFT_ANALYSIS_LOCKS_SITES_H
#define WEFT_ANALYSIS_LOCKS_SITES_H

#include <weft/stacks.h>

#include "analysis/spans/nests.h"
#include "base/windows.h"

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
    struct nests nests;
    struct intern_set pairs;
    VECTOR(struct sighting_of_stack) wanted;
    VECTOR(struct sighting_of_stack) found;
};

/* Close them even on failure; zero may be closed. */
enum weft_status weft_sites_open(struct sites *sites, const struct weft_traces *traces,
                                 const struct weft_host *host, struct weft_error **error);
void weft_sites_close(struct sites *sites);

/* NULL when memory runs out, which is noted. A NULL text stays NULL. */
const char *weft_sites_keep(struct sites *sites, const char *text);

static inline bool weft_sites_have_failed(const struct sites *sites)
{
    return sites->out_of_memory || sites->nests.out_of_memory;
}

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

/* Missing symbols matter only where they leave a site without its function. */
enum weft_status weft_sites_warn(const struct sites *sites, const struct site *site,
                                 struct weft_result *result, struct weft_error **error);

#endif
