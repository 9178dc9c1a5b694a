/* Paints the tracks of a host's CPUs and threads while its kernel state is fed. */
#ifndef WEFT_VIEW_STATES_H
#define WEFT_VIEW_STATES_H

#include "history/lives.h"
#include "view/timeline.h"

/* Set the first group and zero the rest. It must not move once started. */
struct painter {
    const struct weft_timeline *timeline;
    struct shown_host *host;

    struct lives lives;
    struct map cpus;                            /* by number */
    struct map names;                           /* by submode */
    VECTOR(const struct weft_submode *) drafts; /* by name, from FIRST_DRAFT_NAME on */
    struct arena arena;
    bool out_of_memory;
};

enum weft_status weft_painter_start(struct painter *painter, struct weft_state *state,
                                    struct weft_error **error);

/* Once the state is at the end of the trace. */
enum weft_status weft_painter_finish(struct painter *painter, const struct weft_state *state,
                                     struct weft_error **error);

void weft_painter_release(struct painter *painter);

#endif
