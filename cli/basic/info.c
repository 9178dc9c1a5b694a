/* weft info */
#include "analysis/analysis.h"

static enum weft_status present_info(struct job *job, struct weft_result *result,
                                     struct weft_error **error)
{
    /* This list is for searching, and no row matters more than another. */
    if (weft_cli_has(job, "events") && !weft_cli_has(job, "limit")) {
        job->limit = 0;
    }
    return weft_cli_present_analysis(job, result, error);
}

const struct command weft_info_command = {
    .name = "info",
    .topic = TOPIC_READ,
    .uses = USES_TRACES | USES_CLOCKS | USES_OUTPUT | USES_TABLE,
    .collect = weft_cli_collect_analysis,
    .present = present_info,
};
