/* The options --debug-info, --debug-info-*, --symfs and --kallsyms, of which each implies the
 * first. */
#ifndef WEFT_CLI_LIVE_DEBUG_INFO_H
#define WEFT_CLI_LIVE_DEBUG_INFO_H

#include "command.h"

bool weft_cli_wants_debug_info(const struct job *job);

/* If it is wanted, makes `job->debug_info` serve the job's traces to the end of its window. */
enum weft_status weft_cli_learn_debug_info(struct job *job, struct weft_error **error);

/* Says why code was left without a name. */
enum weft_status weft_cli_warn_of_debug_info(struct job *job, struct weft_error **error);

#endif
