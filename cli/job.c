/* The work that the frame does around a command. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <weft/filter.h>
#include <weft/live.h>

#include "frame.h"
#include "sync/clocks.h"

enum {
    DEFAULT_ROW_LIMIT = 40,
    MOST_THREADS = 1024,
};

static enum weft_status read_table_options(struct job *job, struct weft_error **error)
{
    const char *format = weft_cli_value(job, "format");
    if (format && strcmp(format, "json") == 0) {
        job->format = WEFT_TABLE_JSON;
    } else if (format && strcmp(format, "csv") == 0) {
        job->format = WEFT_TABLE_CSV;
    }
    if (job->command->uses & USES_TABLE) {
        int64_t limit = job->format == WEFT_TABLE_ALIGNED ? DEFAULT_ROW_LIMIT : 0;
        TRY(weft_cli_number(job, "limit", 0, INT32_MAX, &limit, error));
        job->limit = (size_t)limit;
    }
    if (weft_cli_has(job, "partial") && !weft_cli_has(job, "output")) {
        return FAIL(error, WEFT_ERROR_USAGE, "--partial needs -o FILE");
    }
    const char *check = weft_cli_value(job, "fail-if");
    if (check && weft_cli_has(job, "partial")) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "--fail-if judges a whole answer; give it to 'weft merge'");
    }
    return check ? weft_filter_check_syntax(check, error) : WEFT_OK;
}

enum weft_status weft_cli_read_common_options(struct job *job, struct weft_error **error)
{
    int64_t threads = 0;
    TRY(weft_cli_number(job, "jobs", 1, MOST_THREADS, &threads, error));
    const char *slice_bytes = getenv("WEFT_SLICE_BYTES");
    job->traces_options = (struct weft_traces_options){
        .size = sizeof job->traces_options,
        .flags = (weft_cli_has(job, "salvage") ? WEFT_TRACES_SALVAGE : 0) |
                 (weft_cli_has(job, "no-index") ? WEFT_TRACES_NO_INDEX : 0) |
                 (job->command->uses & USES_ONE_READING ? WEFT_TRACES_READ_ONCE : 0),
        .slice_bytes = slice_bytes ? strtoull(slice_bytes, NULL, 10) : 0,
        .threads = (uint32_t)threads,
        .progress = weft_cli_progress,
        .symfs = weft_cli_value(job, "symfs"),
        .kallsyms = weft_cli_value(job, "kallsyms"),
    };
    job->window = (struct weft_window){INT64_MIN, INT64_MAX};
    job->selection.size = sizeof job->selection;
    return read_table_options(job, error);
}

/* NULL for standard output. */
static const char *output_path(const struct job *job)
{
    const char *path = weft_cli_value(job, "output");
    return path && strcmp(path, "-") != 0 ? path : NULL;
}

enum weft_status weft_cli_open_output(struct job *job, struct weft_error **error)
{
    if (!(job->command->uses & USES_OUTPUT)) {
        return WEFT_OK;
    }
    if (!output_path(job)) {
        return weft_output_open_descriptor(STDOUT_FILENO, "standard output", &job->output, error);
    }
    TRY(weft_cli_check_output_path(job, output_path(job), error));
    return weft_output_open(output_path(job), &job->output, error);
}

enum weft_status weft_cli_commit_output(struct job *job, struct weft_error **error)
{
    if (!job->output) {
        return WEFT_OK;
    }
    return weft_cli_interrupted() ? FAIL(error, WEFT_ERROR_CANCELLED, "interrupted")
                                  : weft_output_commit(job->output, error);
}

enum weft_status weft_cli_perform(struct job *job, struct weft_error **error)
{
    if (job->command->run) {
        return job->command->run(job, error);
    }
    struct part part = {0};
    struct weft_result *result = NULL;
    TRY(weft_cli_read_part(job, &part, error));
    TRY(weft_result_create(&result, error));
    if (part.count == 1 && !weft_cli_has(job, "partial") && !weft_cli_has(job, "sort") &&
        !weft_cli_has(job, "fail-if")) {
        weft_result_limit_rows(result, job->limit);
    }
    const bool has_steps = weft_cli_has(job, "every") && !weft_cli_has(job, "partial");
    enum weft_status status = has_steps ? weft_result_use_steps(result, error) : WEFT_OK;
    if (status == WEFT_OK) {
        status = weft_cli_collect(job, part, result, error);
    }
    if (status == WEFT_OK) {
        status = weft_cli_seal(job, result, error);
    }
    if (status == WEFT_OK) {
        status = weft_cli_deliver(job, result, error);
    }
    weft_result_destroy(result);
    return status;
}

bool weft_cli_is_live(const struct job *job)
{
    bool live = false;
    for (size_t i = 0; i < job->input_count; i++) {
        live |= weft_live_is_url(job->inputs[i]);
    }
    return live && (job->command->uses & (USES_TRACES | USES_INPUTS_APART)) == USES_TRACES;
}

/* What goes down a pipe usually comes out on the terminal too. */
static bool streams_to_terminal(const struct job *job)
{
    struct stat output;
    return (job->command->uses & USES_STREAMING) && !output_path(job) &&
           (isatty(STDOUT_FILENO) || fstat(STDOUT_FILENO, &output) != 0 ||
            S_ISFIFO(output.st_mode));
}

enum weft_status weft_cli_open_inputs(struct job *job, struct weft_error **error)
{
    if ((job->command->uses & (USES_TRACES | USES_INPUTS_APART)) != USES_TRACES) {
        return WEFT_OK;
    }
    if (job->command->uses & USES_CLOCKS) {
        TRY(weft_cli_take_evidence(job, error));
    }
    TRY(weft_cli_open_traces(job, job->inputs, job->input_count, error));
    return output_path(job) ? weft_cli_check_output_path(job, output_path(job), error) : WEFT_OK;
}

static enum weft_status perform_on_inputs(struct job *job, struct weft_error **error)
{
    weft_cli_allow_progress(!streams_to_terminal(job));
    if (!output_path(job) && (job->command->uses & (USES_TABLE | USES_STREAMING))) {
        weft_cli_die_at_first_signal();
    }
    TRY(weft_cli_open_inputs(job, error));
    return weft_cli_perform(job, error);
}

enum weft_status weft_cli_execute(struct job *job, struct weft_error **error)
{
    TRY(weft_cli_open_output(job, error));
    TRY(weft_cli_is_live(job) ? weft_cli_follow(job, error) : perform_on_inputs(job, error));
    if (!job->output) {
        /* The command has put its own files in place, so it must not seem to have failed. */
        if (weft_cli_close_traces(job, NULL) != WEFT_OK) {
            weft_cli_say("warning: out of memory while listing the warnings");
        }
        return WEFT_OK;
    }
    TRY(weft_cli_close_traces(job, error));
    return weft_cli_commit_output(job, error);
}
