/* --help, weft help and weft version. */
#include <stdlib.h>
#include <string.h>

#include "frame.h"

enum {
    LINE_WIDTH = 80,
    OPTION_HELP_COLUMN = 30,
    SUMMARY_COLUMN = 14,
};

const char weft_cli_summary[] =
    "read traces, put their hosts on one clock, and say where the time went";

const char weft_cli_inputs_help[] =
    "An INPUT is a folder, searched for traces at any depth; a recording by perf or ftrace, or an "
    "RTEMS record capture, also as - for standard input; an archive of any; or a live "
    "LTTng session, as net://HOST/host/NAME/SESSION. Options may come before or after the inputs.\n"
    "The exit status is 0 when done, 1 for bad input or a failure, 2 for wrong usage, and 3 when "
    "--salvage skipped something.";

const char *const weft_cli_topic_headings[TOPIC_COUNT] = {
    [TOPIC_START] = "Start here", [TOPIC_READ] = "Read traces",
    [TOPIC_ANALYSE] = "Analyse",  [TOPIC_WRITE] = "Convert and combine",
    [TOPIC_ABOUT] = "About Weft",
};

const char *weft_cli_operands(const struct command *command)
{
    return command->operands ? command->operands : "INPUT...";
}

/* Continues a line that has reached `column`, keeping the text right of `margin`. */
static void write_wrapped(FILE *out, int column, int margin, const char *text)
{
    if (column > 0 && column + 2 > margin) {
        (void)fputc('\n', out);
        column = 0;
    }
    while (*text) {
        const int length = (int)strcspn(text, " \n");
        if (column > margin && column + 1 + length > LINE_WIDTH) {
            (void)fputc('\n', out);
            column = 0;
        }
        const int spaces = column <= margin ? margin - column : 1;
        column += fprintf(out, "%*s%.*s", spaces, "", length, text);
        text += length;
        if (text[0] == '\n' && text[1]) {
            (void)fputs("\n\n", out);
            column = 0;
        }
        text += strspn(text, " \n");
    }
    (void)fputc('\n', out);
}

static void write_overview(FILE *out, const struct job *job)
{
    (void)fprintf(out, "weft: %s\n\nUsage: weft COMMAND [OPTIONS] INPUT...\n", weft_cli_summary);
    for (enum command_topic topic = 0; topic < TOPIC_COUNT; topic++) {
        (void)fprintf(out, "\n%s:\n", weft_cli_topic_headings[topic]);
        for (size_t i = 0; i < job->catalog->count; i++) {
            const struct command *command = &job->catalog->commands[i];
            if (command->topic == topic) {
                write_wrapped(out, fprintf(out, "  %s", command->name), SUMMARY_COLUMN,
                              command->summary);
            }
        }
    }
    (void)fputc('\n', out);
    write_wrapped(out, 0, 0, weft_cli_inputs_help);
    (void)fputs("\n'weft COMMAND --help' gives the options of a command, and examples.\n", out);
}

static void write_option(FILE *out, const struct job *job, const struct listed_option *listed)
{
    const struct command_option *option = listed->option;
    int column = listed->letter ? fprintf(out, "  -%c, --%s", listed->letter, option->name)
                                : fprintf(out, "      --%s", option->name);
    if (option->argument) {
        column += fprintf(out, option->flags & OPTION_ARGUMENT_OPTIONAL ? "[=%s]" : " %s",
                          option->argument);
    }
    write_wrapped(out, column, OPTION_HELP_COLUMN, option->help);
    for (size_t i = 0; option->choice; i++) {
        const char *summary = "";
        const char *name = option->choice(job, i, &summary);
        if (!name) {
            break;
        }
        write_wrapped(out, fprintf(out, "%*s%s", OPTION_HELP_COLUMN + 2, "", name),
                      OPTION_HELP_COLUMN + SUMMARY_COLUMN, summary);
    }
}

void weft_cli_write_help(FILE *out, const struct job *job, const struct command *command)
{
    if (!command) {
        write_overview(out, job);
        return;
    }
    (void)fprintf(out, "weft %s: %s\n\nUsage: weft %s [OPTIONS] %s\n", command->name,
                  command->summary, command->name, weft_cli_operands(command));
    if (command->description) {
        (void)fputc('\n', out);
        write_wrapped(out, 0, 0, command->description);
    }
    if (command->examples) {
        (void)fputs("\nExamples:\n", out);
    }
    for (const char *line = command->examples; line && *line; line += *line == '\n') {
        const int length = (int)strcspn(line, "\n");
        (void)fprintf(out, "  %.*s\n", length, line);
        line += length;
    }
    struct option_list list;
    weft_cli_list_options(command, &list);
    const char *heading = "";
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i].option->flags & OPTION_HIDDEN) {
            continue;
        }
        if (strcmp(heading, list.items[i].heading) != 0) {
            heading = list.items[i].heading;
            (void)fprintf(out, "\n%s:\n", heading);
        }
        write_option(out, job, &list.items[i]);
    }
}

struct sink {
    struct weft_output *output;
    enum weft_status status;
    struct weft_error **error;
};

static ssize_t write_to_sink(void *cookie, const char *bytes, size_t length)
{
    struct sink *sink = cookie;
    if (sink->status == WEFT_OK) {
        sink->status = weft_output_write(sink->output, bytes, length, sink->error);
    }
    return (ssize_t)length;
}

/* Not through open_memstream, whose ferror stays silent when memory runs out. */
enum weft_status weft_cli_write_text(const struct job *job, const struct command *command,
                                     text_writer *write, struct weft_output *output,
                                     struct weft_error **error)
{
    struct sink sink = {output, WEFT_OK, error};
    FILE *out = fopencookie(&sink, "w", (cookie_io_functions_t){.write = write_to_sink});
    if (!out) {
        return FAIL_MEMORY(error);
    }
    write(out, job, command);
    (void)fclose(out);
    return sink.status;
}

enum weft_status weft_cli_write_about(struct job *job, text_writer *write,
                                      struct weft_error **error)
{
    const struct command *command = NULL;
    if (job->input_count > 0) {
        TRY(weft_cli_catalog_choose(job->catalog, job->inputs[0], &command, error));
    }
    return weft_cli_write_text(job, command, write, job->output, error);
}

static enum weft_status run_help(struct job *job, struct weft_error **error)
{
    return weft_cli_write_about(job, weft_cli_write_help, error);
}

const struct command weft_help_command = {
    .name = "help",
    .summary = "list the commands, or the options of one",
    .operands = "[COMMAND]",
    .topic = TOPIC_ABOUT,
    .uses = USES_OUTPUT,
    .run = run_help,
};

static enum weft_status run_version(struct job *job, struct weft_error **error)
{
    return weft_cli_printf(job, error, "weft %s\n", weft_version());
}

const struct command weft_version_command = {
    .name = "version",
    .summary = "show the version",
    .operands = "",
    .topic = TOPIC_ABOUT,
    .uses = USES_OUTPUT,
    .run = run_version,
};
