/* A plugin that reads the traces again and again, until it is cancelled. */
#include <stdio.h>
#include <stdlib.h>

#include <weft/plugin.h>

static enum weft_status answer(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error)
{
    (void)question;
    (void)table;
    uint64_t *counts = calloc(weft_traces_class_count(inquiry->traces), sizeof *counts);
    enum weft_status status = counts && puts("reading") >= 0 && fflush(stdout) == 0
                                  ? WEFT_OK
                                  : weft_fail(error, WEFT_ERROR_SYSTEM, "cannot start");
    while (status == WEFT_OK) {
        status = weft_count(inquiry->traces, NULL, counts, error);
    }
    free(counts);
    return status;
}

static const struct weft_analysis endless = {
    .size = sizeof endless, .name = "endless", .answer = answer};
static const struct weft_analysis *const analyses[] = {&endless, NULL};

WEFT_PLUGIN(.analyses = analyses);
