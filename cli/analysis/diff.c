/* weft diff, which has two inputs or two windows. */
#include <stdlib.h>
#include <string.h>

#include <weft/filter.h>
#include <weft/spans.h>

#include "analysis/analysis.h"
#include "frame.h"

enum {
    MILLION = 1000000
};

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
    *side =
        (struct side){job->window,
                      job->selection,
                      {sizeof side->inquiry, job->traces, &side->selection, .clocks = job->sync}};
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

/* Its warnings become the job's. */
static enum weft_status ask(struct job *job, const struct weft_question *question,
                            const struct weft_inquiry *inquiry, struct weft_table **table,
                            struct weft_error **error)
{
    TRY(weft_analysis_answer(question, inquiry, table, error));
    for (size_t i = 0; i < weft_table_warning_count(*table); i++) {
        TRY(weft_cli_warn(job, error, "%s", weft_table_warning(*table, i)));
    }
    return WEFT_OK;
}

/* `tables` takes the changes, then the stacks before and after. */
static enum weft_status draw(struct job *job, const struct weft_inquiry *after, size_t format,
                             struct weft_table *tables[3], struct weft_error **error)
{
    static const struct command_option shared[] = {WEFT_SPAN_OPTIONS};
    const char *scale = weft_cli_value(job, "scale");
    const char *time = weft_cli_value(job, "time");
    struct weft_argument arguments[2 + COUNT_OF(shared)] = {{"all", ""},
                                                            {"scale", scale ? scale : "work"}};
    struct weft_question question = {job->command->data, arguments, 2, NULL};
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        const char *value = weft_cli_value(job, shared[i].name);
        arguments[question.argument_count] = (struct weft_argument){shared[i].name, value};
        question.argument_count += value != NULL;
    }
    TRY(ask(job, &question, after, &tables[0], error));
    question.analysis = weft_registry_find(job->catalog->registry, "flame");
    arguments[0] = (struct weft_argument){"no-idle", ""};
    arguments[1] = (struct weft_argument){"time", time ? time : "cpu"};
    struct weft_inquiry alone = *after;
    alone.before = NULL;
    TRY(ask(job, &question, after->before, &tables[1], error));
    TRY(ask(job, &question, &alone, &tables[2], error));
    const int64_t scale_ppm = weft_table_row_count(tables[0]) > 0
                                  ? weft_table_value(tables[0], 0, "scale_ppm").integer
                                  : MILLION;
    const struct weft_flame_options options = {
        .size = sizeof options,
        .format = format,
        .title = "What changed, for like work",
        .before = tables[1],
        .after_work = (uint64_t)(scale_ppm > 0 ? scale_ppm : 1),
        .before_work = MILLION,
    };
    weft_cli_clear_progress();
    return weft_flame_write(tables[2], &options, job->output, error);
}

static enum weft_status list(struct job *job, const struct weft_inquiry *after,
                             struct weft_table **table, struct weft_error **error)
{
    const struct weft_question question = weft_cli_question(job);
    const enum weft_status status = question.arguments
                                        ? weft_analysis_answer(&question, after, table, error)
                                        : FAIL_MEMORY(error);
    free((void *)question.arguments);
    return status == WEFT_OK ? weft_cli_show(job, *table, error) : status;
}

static enum weft_status compare(struct job *job, const struct job *earlier,
                                struct weft_error **error)
{
    struct side before;
    struct side after;
    TRY(select_side(earlier, "before", &before, error));
    TRY(select_side(job, "after", &after, error));
    after.inquiry.before = &before.inquiry;
    struct weft_table *tables[3] = {0};
    size_t format = 0;
    const enum weft_status status = weft_cli_flame_format(job, &format)
                                        ? draw(job, &after.inquiry, format, tables, error)
                                        : list(job, &after.inquiry, tables, error);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        weft_table_destroy(tables[i]);
    }
    return status;
}

static enum weft_status check_options(const struct job *job, struct weft_error **error)
{
    static const char *const of_tables[] = {"sort", "limit", "fail-if", "all"};
    if (!weft_cli_flame_format(job, &(size_t){0})) {
        return weft_cli_has(job, "time")
                   ? FAIL(error, WEFT_ERROR_USAGE,
                          "--time is for --format svg, html, folded and pprof")
                   : WEFT_OK;
    }
    for (size_t i = 0; i < COUNT_OF(of_tables); i++) {
        if (weft_cli_has(job, of_tables[i])) {
            return FAIL(error, WEFT_ERROR_USAGE, "--%s is for tables, JSON and CSV", of_tables[i]);
        }
    }
    return WEFT_OK;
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
    TRY(check_options(job, error));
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
    {.name = "time",
     .argument = "cpu|off|wall|path",
     .help = "what a flame graph shows (default: cpu)"},
    WEFT_SPAN_OPTIONS,
    {0},
};

const struct command weft_diff_command = {
    .name = "diff",
    .operands = "BEFORE [AFTER]",
    .topic = TOPIC_ANALYSE,
    .uses = USES_EVENTS | USES_INPUTS_APART | USES_OUTPUT | USES_TABLE | USES_FLAME,
    .options = options,
    .run = run,
};
