#include "analysis/analysis.h"

#include <stdlib.h>

#include "frame.h"

size_t weft_cli_analysis_option_count(const struct weft_analysis *analysis)
{
    size_t count = 0;
    while (analysis->options && analysis->options[count].name) {
        count++;
    }
    return count;
}

/* The caller frees the arguments, which are NULL when memory runs out. */
static struct weft_question question_of(const struct job *job)
{
    struct weft_argument *arguments = calloc(job->option_count + 1, sizeof *arguments);
    struct weft_question question = {.analysis = job->command->data, .arguments = arguments};
    for (size_t i = 0; arguments && i < job->option_count; i++) {
        for (const struct command_option *own = job->command->options; own->name; own++) {
            if (job->options[i].option == own) {
                arguments[question.argument_count++] =
                    (struct weft_argument){own->name, job->options[i].value};
            }
        }
    }
    return question;
}

static enum weft_status collect(struct job *job, const struct weft_selection *piece,
                                struct weft_result *result, struct weft_error **error)
{
    const struct weft_question question = question_of(job);
    if (!question.arguments) {
        return FAIL_MEMORY(error);
    }
    const enum weft_status status =
        weft_analysis_collect(job->traces, &question, 1, piece, &job->window, result, error);
    free((void *)question.arguments);
    return status;
}

static enum weft_status present(struct job *job, struct weft_result *result,
                                struct weft_error **error)
{
    const struct weft_question question = question_of(job);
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

struct command weft_cli_analysis_command(const struct weft_analysis *analysis,
                                         struct command_option *options)
{
    for (size_t i = 0; i < weft_cli_analysis_option_count(analysis); i++) {
        const struct weft_analysis_option *own = &analysis->options[i];
        options[i] = (struct command_option){
            .name = own->name, .argument = own->argument, .help = own->help ? own->help : ""};
    }
    return (struct command){
        .name = analysis->name,
        .summary = analysis->summary ? analysis->summary : "",
        .description = analysis->description,
        .examples = analysis->examples,
        .topic = TOPIC_ANALYSE,
        .uses = USES_EVENTS | USES_OUTPUT | USES_TABLE,
        .options = options,
        .collect = collect,
        .present = present,
        .data = analysis,
    };
}
