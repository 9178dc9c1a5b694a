#include "live/debug_info.h"

#include <weft/symbols.h>

bool weft_cli_wants_debug_info(const struct job *job)
{
    return weft_cli_has(job, "debug-info") || weft_cli_has(job, "debug-info-dir") ||
           weft_cli_has(job, "debug-info-target-prefix") ||
           weft_cli_has(job, "debug-info-full-path") || weft_cli_has(job, "symfs") ||
           weft_cli_has(job, "kallsyms");
}

enum weft_status weft_cli_learn_debug_info(struct job *job, struct weft_error **error)
{
    if (!weft_cli_wants_debug_info(job)) {
        return WEFT_OK;
    }
    if (!job->debug_info) {
        const struct weft_debug_info_options options = {
            .size = sizeof options,
            .flags = weft_cli_has(job, "debug-info-full-path") ? WEFT_DEBUG_INFO_FULL_PATH : 0,
            .folder = weft_cli_value(job, "debug-info-dir"),
            .target_prefix = weft_cli_value(job, "debug-info-target-prefix"),
        };
        TRY(weft_debug_info_create(&options, &job->debug_info, error));
        job->debug_info_end_ns = INT64_MIN;
    }
    /* What is mapped in the window was loaded before it. */
    const struct weft_window news = {job->debug_info_end_ns, job->window.end_ns};
    job->debug_info_end_ns = news.end_ns;
    return weft_debug_info_learn(job->debug_info, job->traces, &news, error);
}

enum weft_status weft_cli_warn_of_debug_info(struct job *job, struct weft_error **error)
{
    const size_t count = job->debug_info ? weft_debug_info_warning_count(job->debug_info) : 0;
    for (size_t i = 0; i < count; i++) {
        TRY(weft_cli_warn(job, error, "%s", weft_debug_info_warning(job->debug_info, i)));
    }
    return WEFT_OK;
}
