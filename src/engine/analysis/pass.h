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
    uint64_t *counts; /* as for a merge; only for all time or a piece of it, with no filter */
};

enum weft_status weft_pass_host(const struct pass_request *request, struct weft_result *result,
                                struct weft_error **error);

typedef VECTOR(int64_t) border_times;

/* Lists the times at which a pass for these questions can begin at no cost. With enough threads it
 * makes the index for that. The runs are started, since hooks decide which index serves them, but
 * are given nothing and never finished. */
enum weft_status weft_pass_find_borders(const struct pass_request *request, border_times *times_ns,
                                        struct weft_error **error);

#endif
