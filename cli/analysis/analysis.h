/* The commands that come from the library's table of analyses. */
#ifndef WEFT_CLI_ANALYSIS_ANALYSIS_H
#define WEFT_CLI_ANALYSIS_ANALYSIS_H

#include <weft/analysis.h>
#include <weft/flame.h>

#include "command.h"

size_t weft_cli_analysis_option_count(const struct weft_analysis *analysis);

/* `own` is NULL, or a command of the same name that shows more than a table: it gets the analysis
 * as its `data`, and its words and options if it has none. `options` has room for those and a zero.
 */
struct command weft_cli_analysis_command(const struct weft_analysis *analysis,
                                         const struct command *own, struct command_option *options);

/* The rest is for such commands. The caller frees the arguments, which are NULL when memory runs
 * out. */
struct weft_question weft_cli_question(const struct job *job);

enum weft_status weft_cli_run_analysis(struct job *job, struct weft_error **error);
enum weft_status weft_cli_collect_analysis(struct job *job, const struct weft_selection *piece,
                                           struct weft_result *result, struct weft_error **error);
enum weft_status weft_cli_present_analysis(struct job *job, struct weft_result *result,
                                           struct weft_error **error);

/* Whether --format, or else the ending of -o, asks for a flame graph rather than a table. */
bool weft_cli_flame_format(const struct job *job, size_t *format);

#endif
