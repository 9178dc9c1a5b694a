#ifndef WEFT_ENGINE_ANALYSIS_COLLECT_H
#define WEFT_ENGINE_ANALYSIS_COLLECT_H

#include <weft/analysis.h>

/* As weft_analysis_collect, and unless `counts` is NULL also weft_count: in one pass, if it can. */
enum weft_status weft_collect_and_count(const struct weft_traces *traces,
                                        const struct weft_question *questions,
                                        size_t question_count,
                                        const struct weft_selection *selection,
                                        const struct weft_window *whole, struct weft_result *result,
                                        uint64_t *counts, struct weft_error **error);

#endif
