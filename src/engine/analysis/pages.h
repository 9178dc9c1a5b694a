/* Hands the facts of a window to hooks a page at a time, on other threads if there are any. */
#ifndef WEFT_ENGINE_ANALYSIS_PAGES_H
#define WEFT_ENGINE_ANALYSIS_PAGES_H

#include "base/pool.h"
#include "kernel/state.h"

struct pages;

/* Subscribes to `state`. With a NULL `pool`, hooks run on the thread that feeds it. */
enum weft_status weft_pages_create(struct weft_state *state, unsigned kinds,
                                   struct weft_window window, struct pool *pool,
                                   struct pages **pages, struct weft_error **error);

/* Before the first fact. */
enum weft_status weft_pages_add_hook(struct pages *pages, weft_facts_hook *hook, void *context,
                                     struct weft_error **error);

/* Fails if a hook has been seen to. */
enum weft_status weft_pages_check(const struct pages *pages, struct weft_error **error);

/* Returns once the hooks have had every fact so far. */
enum weft_status weft_pages_drain(struct pages *pages, struct weft_error **error);

void weft_pages_destroy(struct pages *pages);

#endif
