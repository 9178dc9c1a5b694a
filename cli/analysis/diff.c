/* weft diff, which has two inputs or two windows. */
#include <stdlib.h>
#include <string.h>

#include <weft/filter.h>
#include <weft/spans.h>

#include "analysis/analysis.h"
#include "frame.h"

struct side {
    struct weft_window window;
    struct weft_selection selection;
    struct weft_inquiry inquiry;
};

/* An empty time leaves that end as --begin or --end has it. */
static enum weft_status read_range(const struct job *job, char *range, struct weft_window *window,
                                   struct weft_error **error)
{
    const bool utc = weft_cli_has(job, "clock-gmt");
    const char *begin = strsep(&range, ",");
    if (begin[0] != '\0') {
        TRY(weft_time_parse(job->traces, begin, utc, &window->begin_ns, error));
    }
    if (range[0] != '\0') {
        TRY(weft_time_parse(job->traces, range, utc, &window->end_ns, error));
    }
    return WEFT_OK;
}

static enum weft_status select_side(const struct job *job, const char *option, struct side *side,
                                    struct weft_error **error)
{
    const char *range = weft_cli_value(job, option);
    *side = (struct side){job->window,
                          job->selection,
                          {sizeof side->inquiry, job->traces, .selection = &side->selection}};
    if (!range) {
        return WEFT_OK;
    }
    if (!strchr(range, ',')) {
        return FAIL(error, WEFT_ERROR_USAGE, "--%s takes BEGIN,END, such as +0s,+10s", option);
    }
    char *copy = strdup(range);
    const enum weft_status status =
        copy ? read_range(job, copy, &side->window, error) : FAIL_MEMORY(error);
    free(copy);
    side->selection.window = &side->window;
    return status;
}

static enum weft_status compare(struct job *job, const struct job *earlier,
                                struct weft_error **error)
{
    struct side before;
    struct side after;
    TRY(select_side(earlier, "before", &before, error));
    TRY(select_side(job, "after", &after, error));
    after.inquiry.before = &before.inquiry;
    const struct weft_question question = weft_cli_question(job);
    struct weft_table *table = NULL;
    enum weft_status status = question.arguments
                                  ? weft_analysis_answer(&question, &after.inquiry, &table, error)
                                  : FAIL_MEMORY(error);
    status = status == WEFT_OK ? weft_cli_show(job, table, error) : status;
    weft_table_destroy(table);
    free((void *)question.arguments);
    return status;
}

static enum weft_status open_side(struct job *job, size_t index, struct weft_error **error)
{
    const char *output = weft_cli_value(job, "output");
    TRY(weft_cli_open_traces(job, &job->inputs[index], 1, error));
    return output && strcmp(output, "-") != 0 ? weft_cli_check_output_path(job, output, error)
                                              : WEFT_OK;
}

static enum weft_status run(struct job *job, struct weft_error **error)
{
    if (job->input_count == 1 && weft_cli_has(job, "before") && weft_cli_has(job, "after")) {
        TRY(open_side(job, 0, error));
        return compare(job, job, error);
    }
    if (job->input_count != 2) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "diff takes two inputs, or one with both --before and --after");
    }
    struct job earlier = *job;
    enum weft_status status = open_side(&earlier, 0, error);
    status = status == WEFT_OK ? open_side(job, 1, error) : status;
    status = status == WEFT_OK ? weft_cli_take_warnings(&earlier, error) : status;
    status = status == WEFT_OK ? compare(job, &earlier, error) : status;
    const enum weft_status closed =
        weft_cli_close_traces(&earlier, status == WEFT_OK ? error : NULL);
    job->skipped_damage |= earlier.skipped_damage;
    return status == WEFT_OK ? closed : status;
}

static const struct command_option options[] = {
    {.name = "before", .argument = "BEGIN,END", .help = "the window of the first input"},
    {.name = "after", .argument = "BEGIN,END", .help = "that of the second, or of the same"},
    {.name = "scale",
     .argument = "work|time|none",
     .help = "what to make alike on the two sides (default: work)"},
    {.name = "all", .help = "also what is within noise"},
    WEFT_SPAN_OPTIONS,
    {0},
};

const struct command weft_diff_command = {
    .name = "diff",
    .operands = "BEFORE [AFTER]",
    .topic = TOPIC_ANALYSE,
    .uses = USES_TRACES | USES_INPUTS_APART | USES_WINDOW | USES_FILTER | USES_OUTPUT | USES_TABLE,
    .options = options,
    .run = run,
};
