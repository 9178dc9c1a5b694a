/* weft print */
#include <stdlib.h>
#include <string.h>

#include <weft/print.h>

#include "command.h"
#include "live/debug_info.h"

static bool wants_color(const struct job *job)
{
    const char *when = weft_cli_value(job, "color");
    if (when && strcmp(when, "auto") != 0) {
        return strcmp(when, "always") == 0;
    }
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return weft_output_is_terminal(job->output) && !(refusal && refusal[0]) && terminal &&
           strcmp(terminal, "dumb") != 0;
}

static enum weft_status run_print(struct job *job, struct weft_error **error)
{
    static const struct {
        const char *option;
        enum weft_print_flag flag;
    } flags[] = {
        {"clock-seconds", WEFT_PRINT_CLOCK_SECONDS}, {"clock-gmt", WEFT_PRINT_CLOCK_GMT},
        {"clock-date", WEFT_PRINT_CLOCK_DATE},       {"clock-cycles", WEFT_PRINT_CLOCK_CYCLES},
        {"no-delta", WEFT_PRINT_NO_DELTA},
    };
    const char *format = weft_cli_value(job, "format");
    if (format && strcmp(format, "jsonl") == 0) {
        return weft_cli_wants_debug_info(job)
                   ? FAIL(error, WEFT_ERROR_USAGE, "--debug-info needs --format text")
                   : weft_print_jsonl(job->traces, &job->selection, job->output, error);
    }
    struct weft_print_options options = {
        .size = sizeof options,
        .flags = wants_color(job) ? WEFT_PRINT_COLOR : 0,
        .names = weft_cli_value(job, "names"),
        .fields = weft_cli_value(job, "fields"),
        .previous_ns = &job->previous_ns,
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        options.flags |= weft_cli_has(job, flags[i].option) ? flags[i].flag : 0;
    }
    TRY(weft_cli_learn_debug_info(job, error));
    options.debug_info = job->debug_info;
    TRY(weft_print(job->traces, &job->selection, &options, job->output, error));
    return weft_cli_warn_of_debug_info(job, error);
}

static const struct command_option print_options[] = {
    {.name = "format",
     .argument = "text|jsonl",
     .help = "babeltrace2's text (the default), or a JSON object a line"},
    {.name = "clock-seconds", .help = "show times as seconds from the clock's origin"},
    {.name = "clock-date", .help = "show the date with each time"},
    {.name = "clock-cycles", .help = "show times as the clock's own cycles"},
    {.name = "no-delta", .help = "leave out the time since the previous event"},
    {.name = "names",
     .argument = "LIST",
     .help = "show the names of these parts: payload, context, scope, header, all or none",
     .letter = 'n'},
    {.name = "fields",
     .argument = "LIST",
     .help = "show these too: trace, trace:hostname, trace:domain, trace:procname, trace:vpid, "
             "loglevel, emf, callsite or all",
     .letter = 'f'},
    {.name = "color",
     .argument = "never|auto|always",
     .help = "when to use colour (default: auto, on a terminal)"},
    {.name = "debug-info",
     .help = "name the functions of each stack, and the code that emitted each user-space event"},
    {.name = "debug-info-dir",
     .argument = "DIR",
     .help = "where separate debug files are (default: /usr/lib/debug)"},
    {.name = "debug-info-target-prefix",
     .argument = "DIR",
     .help = "where the traced system's root folder is"},
    {.name = "debug-info-full-path", .help = "show whole paths of binaries and sources"},
    /* Weft merges traces of unrelated clocks without being asked. */
    {.name = "clock-force-correlate", .help = "", .flags = OPTION_HIDDEN},
    {0},
};

const struct command weft_print_command = {
    .name = "print",
    .summary = "every event in time order, as babeltrace2 prints it",
    .description = "Merges all the traces and writes a line for each event. On a terminal, control "
                   "characters from a trace are escaped.",
    .examples = "weft print trace/ | less\n"
                "weft print --begin +1.5s --end +1.6s --filter 'event == \"sched_*\"' trace/\n"
                "weft print --sync --format jsonl client/ server/\n",
    .topic = TOPIC_READ,
    .uses = USES_EVENTS | USES_OUTPUT | USES_STREAMING | USES_STEPS,
    .options = print_options,
    .run = run_print,
};
