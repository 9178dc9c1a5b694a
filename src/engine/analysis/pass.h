/* One reading of one host, for any number of runs. */
#ifndef WEFT_ENGINE_ANALYSIS_PASS_H
#define WEFT_ENGINE_ANALYSIS_PASS_H

#include "engine/analysis/run.h"
#include "trace/merge.h"

struct pass_request {
    const struct weft_traces *traces;
    const struct weft_host *host;
    const struct weft_question *questions;
    size_t question_count;
    const struct weft_filter *filter;
    struct weft_window window;
    struct weft_window whole;
    uint32_t threads;
    struct progress *progress;
    size_t row_limit;
    uint64_t *counts; /* as for a merge; only if all time is selected, with no filter */
};

enum weft_status weft_pass_host(const struct pass_request *request, struct weft_result *result,
                                struct weft_error **error);

#endif
