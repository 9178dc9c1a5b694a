/* weft/view.h: the timeline that `weft view` shows. One thread uses a timeline at a time, but any
 * number may be in weft_timeline_answer. */
#ifndef WEFT_VIEW_H
#define WEFT_VIEW_H

#include <weft/cursor.h>
#include <weft/output.h>
#include <weft/sync.h>

struct weft_timeline;

enum weft_timeline_flag {
    /* For a server. If the cache has the first picture of these traces, they are read only by the
     * first request that needs more. Else that picture is put there, if they are worth an index. */
    WEFT_TIMELINE_CACHED = 1 << 0,
};

/* What these point to must outlive the timeline. */
struct weft_timeline_options {
    size_t size;
    const char *title;
    const struct weft_sync *clocks; /* the synchronisation that was applied, or NULL */
    /* Finds the packets, on the clocks that the traces have now. It is called when they are first
     * needed, and the timeline destroys the result. If NULL, no arrows are drawn. */
    enum weft_status (*find_messages)(void *context, struct weft_sync **messages,
                                      struct weft_error **error);
    void *context;
    const char *filter_text; /* of the selection's filter, which the page states and narrows */
    const char
        *operands; /* that end each command that the page offers, quoted for a shell; copied */
    size_t flags;
};

/* Reads the traces, which must outlive the timeline. A filter selects events, and leaves the states
 * of CPUs and threads whole. */
WEFT_API enum weft_status weft_timeline_create(const struct weft_traces *traces,
                                               const struct weft_selection *selection,
                                               const struct weft_timeline_options *options,
                                               struct weft_timeline **timeline,
                                               struct weft_error **error);
WEFT_API void weft_timeline_destroy(struct weft_timeline *timeline);

/* Writes a page that needs nothing else, with as much detail as fits in `most_bytes`. Intervals
 * shorter than `*resolution_ns` are summarised in it; 0 means that none is. */
WEFT_API enum weft_status weft_timeline_write_html(struct weft_timeline *timeline,
                                                   size_t most_bytes, struct weft_output *output,
                                                   int64_t *resolution_ns,
                                                   struct weft_error **error);

/* For a server: the page without data, in HTML. It asks for resources beside its own address. */
WEFT_API const char *weft_timeline_page(void);

/* Answers such a request. The resources are private to the page, and change with it. `query` is
 * what follows the page's address. The caller frees `*bytes`. WEFT_ERROR_USAGE is a bad query. */
WEFT_API enum weft_status weft_timeline_answer(struct weft_timeline *timeline, const char *query,
                                               char **bytes, size_t *length,
                                               struct weft_error **error);

#endif
