/* weft manual: the manual pages, from the same tables as --help. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "frame.h"

/* Text that roff must not interpret. `line_break` replaces each newline but a last one. */
static void write_roff(FILE *out, const char *text, const char *line_break)
{
    (void)fputs("\\&", out);
    for (; *text; text++) {
        if (*text == '\n') {
            (void)fprintf(out, "%s\\&", text[1] ? line_break : "");
        } else if (*text == '-') {
            (void)fputs("\\-", out);
        } else if (*text == '\\') {
            (void)fputs("\\e", out);
        } else if (*text == '\'') {
            (void)fputs("\\(aq", out);
        } else {
            (void)fputc(*text, out);
        }
    }
}

static void write_between(FILE *out, const char *before, const char *text, const char *after)
{
    (void)fputs(before, out);
    write_roff(out, text, "\n.PP\n");
    (void)fputs(after, out);
}

/* `name` is "" for the page of weft itself. */
static void write_title(FILE *out, const char *name, const char *summary)
{
    const char *dash = name[0] ? "\\-" : "";
    (void)fprintf(out, ".TH WEFT%s", dash);
    for (const char *letter = name; *letter; letter++) {
        (void)fputc(toupper((unsigned char)*letter), out);
    }
    (void)fprintf(out, " 1 \"\" \"Weft %s\" \"Weft manual\"\n.nh\n.ad l\n", weft_version());
    (void)fprintf(out, ".SH NAME\nweft%s%s", dash, name);
    write_between(out, " \\- ", summary, "\n.SH SYNOPSIS\n");
}

static void write_main_page(FILE *out, const struct catalog *catalog)
{
    write_title(out, "", weft_cli_summary);
    (void)fputs(".B weft\n.I COMMAND\n[\\fIOPTIONS\\fR]\n.IR INPUT ...\n", out);
    write_between(out, ".SH DESCRIPTION\n", weft_cli_inputs_help, "\n.SH COMMANDS\n");
    for (enum command_topic topic = 0; topic < TOPIC_COUNT; topic++) {
        (void)fprintf(out, ".SS %s\n", weft_cli_topic_headings[topic]);
        for (size_t i = 0; i < catalog->count; i++) {
            if (catalog->commands[i].topic == topic) {
                write_between(out, ".TP\n.BR weft\\-", catalog->commands[i].name, " (1)\n");
                write_between(out, "", catalog->commands[i].summary, "\n");
            }
        }
    }
}

static void write_option(FILE *out, const struct job *job, const struct listed_option *listed)
{
    const struct command_option *option = listed->option;
    (void)fputs(".TP\n", out);
    if (listed->letter) {
        (void)fprintf(out, "\\fB\\-%c\\fR, ", listed->letter);
    }
    write_between(out, "\\fB\\-\\-", option->name, "\\fR");
    if (option->argument) {
        const bool optional = option->flags & OPTION_ARGUMENT_OPTIONAL;
        write_between(out, optional ? "[=\\fI" : " \\fI", option->argument,
                      optional ? "\\fR]" : "\\fR");
    }
    write_between(out, "\n", option->help, "\n");
    for (size_t i = 0; option->choice; i++) {
        const char *summary = "";
        const char *name = option->choice(job, i, &summary);
        if (!name) {
            break;
        }
        write_between(out, ".br\n\\fB", name, "\\fR: ");
        write_between(out, "", summary, "\n");
    }
}

static void write_page(FILE *out, const struct job *job, const struct command *command)
{
    if (!command) {
        write_main_page(out, job->catalog);
        return;
    }
    write_title(out, command->name, command->summary);
    write_between(out, ".B weft ", command->name, "\n[\\fIOPTIONS\\fR]\n");
    write_between(out, "\\fI", weft_cli_operands(command), "\\fR\n");
    if (command->description) {
        write_between(out, ".SH DESCRIPTION\n", command->description, "\n");
    }
    (void)fputs(".SH OPTIONS\n", out);
    struct option_list list;
    weft_cli_list_options(command, &list);
    const char *heading = "Options";
    for (size_t i = 0; i < list.count; i++) {
        if (list.items[i].option->flags & OPTION_HIDDEN) {
            continue;
        }
        if (strcmp(heading, list.items[i].heading) != 0) {
            heading = list.items[i].heading;
            (void)fprintf(out, ".SS %s\n", heading);
        }
        write_option(out, job, &list.items[i]);
    }
    if (command->examples) {
        (void)fputs(".SH EXAMPLES\n", out);
        write_roff(out, command->examples, "\n.br\n");
        (void)fputc('\n', out);
    }
    (void)fputs(".SH SEE ALSO\n.BR weft (1)\n", out);
}

static enum weft_status save_page(const struct job *job, const struct command *command,
                                  const char *folder, struct weft_error **error)
{
    char *path = NULL;
    if (asprintf(&path, "%s/weft%s%s.1", folder, command ? "-" : "", command ? command->name : "") <
        0) {
        return FAIL_MEMORY(error);
    }
    struct weft_output *output = NULL;
    enum weft_status status = weft_cli_check_output_path(job, path, error);
    if (status == WEFT_OK) {
        status = weft_output_open(path, &output, error);
    }
    if (status == WEFT_OK) {
        status = weft_cli_write_text(job, command, write_page, output, error);
    }
    if (status == WEFT_OK) {
        status = weft_output_commit(output, error);
    }
    weft_output_close(output);
    free(path);
    return status;
}

static enum weft_status run_manual(struct job *job, struct weft_error **error)
{
    const char *folder = weft_cli_value(job, "into");
    if (!folder) {
        return weft_cli_write_about(job, write_page, error);
    }
    if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
        return FAIL(error, WEFT_ERROR_SYSTEM, "%s: cannot create: %m", folder);
    }
    for (size_t i = 0; i < job->catalog->count; i++) {
        TRY(save_page(job, &job->catalog->commands[i], folder, error));
    }
    return save_page(job, NULL, folder, error);
}

const struct command weft_manual_command = {
    .name = "manual",
    .summary = "write a manual page",
    .examples = "weft manual print | man -l -\n",
    .operands = "[COMMAND]",
    .topic = TOPIC_ABOUT,
    .uses = USES_OUTPUT,
    .options =
        (const struct command_option[]){
            {.name = "into", .argument = "DIR", .help = "write every page into this folder"},
            {0},
        },
    .run = run_manual,
};
