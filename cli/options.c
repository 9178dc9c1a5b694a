/* The options that commands share. */
#include <string.h>

#include "frame.h"
#include "sync/clocks.h"

static const struct command_option window_options[] = {
    {.name = "begin",
     .argument = "TIME",
     .help = "start at TIME: +1.5s from the first event, 14:03:09.25, 2024-05-17T14:03, "
             "1700000000.5 or 1700000000123456789ns",
     .flags = OPTION_PER_PART},
    {.name = "end", .argument = "TIME", .help = "stop after TIME", .flags = OPTION_PER_PART},
    {.name = "timerange",
     .argument = "BEGIN,END",
     .help = "--begin and --end in one",
     .flags = OPTION_PER_PART},
    {.name = "clock-gmt", .help = "times of day are in UTC, not the local zone"},
    {.name = "stream-intersection", .help = "keep only the time in which all streams have data"},
    {0},
};

static const struct command_option filter_options[] = {
    {.name = "filter",
     .argument = "EXPR",
     .help = "keep the events that match, such as 'event == \"sched_*\" && prev_tid == 42'"},
    {0},
};

static const struct command_option table_options[] = {
    {.name = "format",
     .argument = "table|json|csv",
     .help = "how to write the result (default: table)",
     .flags = OPTION_PER_PART},
    {.name = "sort",
     .argument = "COLUMN,...",
     .help =
         "order the rows, greatest quantity first; COLUMN:asc or COLUMN:desc sets the direction",
     .flags = OPTION_PER_PART},
    {.name = "limit",
     .argument = "N",
     .help = "write at most N rows; 0 is all (default: all, but 40 with --format table)",
     .flags = OPTION_PER_PART},
    {.name = "fail-if",
     .argument = "EXPR",
     .help = "exit with status 4 if any row matches, such as 'p99_ns > 5ms'",
     .flags = OPTION_PER_PART},
    {0},
};

static const struct command_option flame_options[] = {
    {.name = "format",
     .argument = "table|json|csv|folded|pprof|svg|html",
     .help = "how to write the result (default: table, unless -o ends in one of the last four)",
     .flags = OPTION_PER_PART},
    {0},
};

static const struct command_option output_options[] = {
    {.name = "output",
     .argument = "PATH",
     .help = "write there, whole or not at all",
     .letter = 'o',
     .flags = OPTION_PER_PART},
    {0},
};

static const struct command_option partial_options[] = {
    {.name = "partial",
     .help = "with -o, store a result for 'weft merge'",
     .flags = OPTION_PER_PART},
    {.name = "part",
     .argument = "K/N",
     .help = "do only the Kth of N shares of the work, counting from 1",
     .flags = OPTION_PER_PART},
    {0},
};

static const struct command_option traces_options[] = {
    {.name = "salvage",
     .help = "read what is readable in a damaged trace, and list what was skipped",
     .flags = OPTION_PER_PART},
    {.name = "map",
     .argument = "FILE",
     .help = "read an RTOS's events as switches and interrupts, by a mapping file or 'zephyr'"},
    {.name = "symfs",
     .argument = "DIR",
     .help = "where the traced system's binaries are (default: root/ beside the recording)",
     .flags = OPTION_PER_PART},
    {.name = "kallsyms",
     .argument = "FILE",
     .help = "the traced kernel's symbols (default: kallsyms beside the recording)",
     .flags = OPTION_PER_PART},
    {.name = "no-index",
     .help = "neither read nor write an index in the cache folder",
     .flags = OPTION_PER_PART},
    {.name = "from-now", .help = "of a live session, leave out what the relay already holds"},
    {.name = "clock-offset", .argument = "SECONDS", .help = "add this to every clock"},
    {.name = "clock-offset-ns", .argument = "NS", .help = "the same, in nanoseconds"},
    {0},
};

static const struct command_option thread_options[] = {
    {.name = "jobs",
     .argument = "N",
     .help = "use N threads (default: one for each CPU)",
     .letter = 'j',
     .flags = OPTION_PER_PART},
    {0},
};

static const struct command_option general_options[] = {
    {.name = "plugin",
     .argument = "FILE",
     .help = "load analyses or synchronisation modules from a shared object",
     .flags = OPTION_PER_PART},
    {.name = "help", .help = "show this help", .letter = 'h', .flags = OPTION_PER_PART},
    {0},
};

static void add_options(struct option_list *list, const char *heading,
                        const struct command_option *options)
{
    for (const struct command_option *option = options; option && option->name; option++) {
        struct listed_option listed = {option, heading, option->letter};
        bool hidden = list->count == MOST_OPTIONS;
        for (size_t i = 0; i < list->count; i++) {
            hidden |= strcmp(list->items[i].option->name, option->name) == 0;
            if (list->items[i].letter == listed.letter) {
                listed.letter = 0;
            }
        }
        if (!hidden) {
            list->items[list->count++] = listed;
        }
    }
}

void weft_cli_list_options(const struct command *command, struct option_list *list)
{
    const struct {
        bool used;
        const char *heading;
        const struct command_option *options;
    } groups[] = {
        {true, "Options", command->options},
        {command->uses & USES_WINDOW, "Selecting events", window_options},
        {command->uses & USES_FILTER, "Selecting events", filter_options},
        {command->uses & USES_FLAME, "Output", flame_options},
        {command->uses & USES_TABLE, "Output", table_options},
        {command->uses & USES_OUTPUT, "Output", output_options},
        {command->collect, "Output", partial_options},
        {command->uses & USES_CLOCKS, "Clocks", weft_cli_clock_options},
        {command->uses & USES_TRACES, "Reading", traces_options},
        {command->uses & (USES_TRACES | USES_THREADS), "General", thread_options},
        {true, "General", general_options},
    };
    list->count = 0;
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (groups[i].used) {
            add_options(list, groups[i].heading, groups[i].options);
        }
    }
}
