/* Synchronisation as a table: a row for each point of each host's map. */
#include <stdlib.h>

#include <weft/sync.h>

#include "analysis/built_in.h"
#include "base/error.h"

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    (void)question;
    if (inquiry->clocks) {
        return weft_sync_tabulate(inquiry->clocks, table, error);
    }
    struct weft_sync *sync = NULL;
    TRY(weft_sync_run(inquiry->traces, NULL, &sync, error));
    const enum weft_status status = weft_sync_tabulate(sync, table, error);
    weft_sync_destroy(sync);
    return status;
}

const struct weft_analysis weft_sync_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "sync",
    .summary = "each host's clock beside the common one, with the bounds of its error",
    .answer = answer,
    .flags = WEFT_ANALYSIS_NEEDS_ONE_CLOCK,
};
