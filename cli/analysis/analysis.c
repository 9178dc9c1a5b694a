#include "analysis/analysis.h"

#include <stdlib.h>
#include <string.h>

#include "frame.h"

size_t weft_cli_analysis_option_count(const struct weft_analysis *analysis)
{
    size_t count = 0;
    while (analysis->options && analysis->options[count].name) {
        count++;
    }
    return count;
}

struct weft_question weft_cli_question(const struct job *job)
{
    struct weft_argument *arguments = calloc(job->option_count + 1, sizeof *arguments);
    struct weft_question question = {.analysis = job->command->data, .arguments = arguments};
    for (size_t i = 0; arguments && i < job->option_count; i++) {
        for (const struct weft_analysis_option *own = question.analysis->options; own && own->name;
             own++) {
            if (strcmp(job->options[i].option->name, own->name) == 0) {
                arguments[question.argument_count++] =
                    (struct weft_argument){own->name, job->options[i].value};
            }
        }
    }
    return question;
}

enum weft_status weft_cli_collect_analysis(struct job *job, const struct weft_selection *piece,
                                           struct weft_result *result, struct weft_error **error)
{
    const struct weft_question question = weft_cli_question(job);
    if (!question.arguments) {
        return FAIL_MEMORY(error);
    }
    const enum weft_status status =
        weft_analysis_collect(job->traces, &question, 1, piece, &job->window, result, error);
    free((void *)question.arguments);
    return status;
}

enum weft_status weft_cli_present_analysis(struct job *job, struct weft_result *result,
                                           struct weft_error **error)
{
    const struct weft_question question = weft_cli_question(job);
    if (!question.arguments) {
        return FAIL_MEMORY(error);
    }
    struct showing showing = {0};
    enum weft_status status = WEFT_OK;
    for (bool is_last = false; status == WEFT_OK && !is_last;) {
        struct weft_table *table = NULL;
        status = weft_result_next_step(result, &is_last, error);
        if (status == WEFT_OK) {
            status = weft_analysis_present(&question, result, &table, error);
        }
        if (status == WEFT_OK) {
            status = weft_cli_copy_warnings(job->findings, result, error);
        }
        if (status == WEFT_OK) {
            status = weft_cli_show_step(job, &showing, table, is_last, error);
        }
        weft_table_destroy(table);
        if (status == WEFT_OK && !is_last && !weft_cli_is_live(job) && weft_cli_interrupted()) {
            status = FAIL(error, WEFT_ERROR_CANCELLED, "interrupted");
        }
    }
    weft_table_stream_destroy(showing.stream);
    free((void *)question.arguments);
    return status;
}

static enum weft_status answer(struct job *job, struct weft_table **table,
                               struct weft_error **error)
{
    const struct weft_question question = weft_cli_question(job);
    const struct weft_inquiry inquiry = {sizeof inquiry, job->traces, &job->selection,
                                         .clocks = job->sync};
    const enum weft_status status = question.arguments
                                        ? weft_analysis_answer(&question, &inquiry, table, error)
                                        : FAIL_MEMORY(error);
    free((void *)question.arguments);
    return status;
}

enum weft_status weft_cli_run_analysis(struct job *job, struct weft_error **error)
{
    struct weft_table *table = NULL;
    TRY(answer(job, &table, error));
    const enum weft_status status = weft_cli_show(job, table, error);
    weft_table_destroy(table);
    return status;
}

struct command weft_cli_analysis_command(const struct weft_analysis *analysis,
                                         const struct command *own, struct command_option *options)
{
    for (size_t i = 0; i < weft_cli_analysis_option_count(analysis); i++) {
        const struct weft_analysis_option *option = &analysis->options[i];
        options[i] = (struct command_option){.name = option->name,
                                             .argument = option->argument,
                                             .help = option->help ? option->help : ""};
    }
    const bool has_halves = !analysis->answer || analysis->collect;
    const struct command usual = {
        .name = analysis->name,
        .topic = TOPIC_ANALYSE,
        .uses = USES_EVENTS | USES_OUTPUT | USES_TABLE | (has_halves ? USES_ONE_READING : 0) |
                (analysis->flags & WEFT_ANALYSIS_NEEDS_ONE_CLOCK ? USES_ONE_CLOCK : 0),
        .run = has_halves ? NULL : weft_cli_run_analysis,
        .collect = has_halves ? weft_cli_collect_analysis : NULL,
        .present = has_halves ? weft_cli_present_analysis : NULL,
    };
    struct command command = own ? *own : usual;
    if (!command.summary) {
        command.summary = analysis->summary ? analysis->summary : "";
        command.description = analysis->description;
        command.examples = analysis->examples;
    }
    command.options = command.options ? command.options : options;
    command.data = analysis;
    return command;
}
