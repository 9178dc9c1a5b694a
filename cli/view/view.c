/* weft view */
#include "view/view.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sync/clocks.h"

enum {
    DEFAULT_MEGABYTES = 9,
    MOST_MEGABYTES = 400, /* a browser's strings end not far beyond */
};

static enum weft_status find_messages(void *context, struct weft_sync **messages,
                                      struct weft_error **error)
{
    return weft_cli_find_messages(context, messages, error);
}

/* The last name in a path, which tells nothing of where the user keeps it. */
static const char *last_name(const char *path)
{
    const char *name = path;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        name = slash[1] && slash[1] != '/' ? slash + 1 : name;
    }
    return name;
}

static void write_word(FILE *stream, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@";
    if (word[0] && !word[strspn(word, plain)]) {
        (void)fprintf(stream, " %s", word);
        return;
    }
    (void)fputs(" '", stream);
    for (; *word; word++) {
        (void)(*word == '\'' ? fputs("'\\''", stream) : fputc(*word, stream));
    }
    (void)fputc('\'', stream);
}

/* What another command needs to read the traces in the same way. A file that may be sent on gets no
 * folders. NULL when memory runs out. */
static char *make_operands(const struct job *job, bool is_for_file)
{
    static const char *const names[] = {
        "clocks",  "sync-reference", "sync-analysis",  "sync-reduction",      "send",
        "receive", "sync-address",   "sync-max-drift", "sync-rate-tolerance", "map",
        "symfs",   "kallsyms",       "clock-offset",   "clock-offset-ns"};
    char *text = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&text, &length);
    if (!stream) {
        return NULL;
    }
    (void)fputs(job->sync && !weft_cli_has(job, "clocks") ? " --sync" : "", stream);
    (void)fputs(weft_cli_has(job, "salvage") ? " --salvage" : "", stream);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = NULL;
        for (size_t j = 0; (value = weft_cli_value_at(job, names[i], j)); j++) {
            (void)fprintf(stream, " --%s", names[i]);
            write_word(stream, is_for_file ? last_name(value) : value);
        }
    }
    for (size_t i = 0; i < job->input_count; i++) {
        write_word(stream, is_for_file ? last_name(job->inputs[i]) : job->inputs[i]);
    }
    if (fclose(stream) != 0) {
        free(text);
        return NULL;
    }
    return text;
}

enum weft_status weft_cli_create_timeline(struct job *job, struct weft_timeline **timeline,
                                          struct weft_error **error)
{
    const bool is_for_file = weft_cli_has(job, "output");
    char *operands = make_operands(job, is_for_file);
    const struct weft_timeline_options options = {
        .size = sizeof options,
        .title = job->input_count == 1 ? last_name(job->inputs[0]) : NULL,
        .clocks = job->sync,
        .find_messages = find_messages,
        .context = job,
        .filter_text = weft_cli_value(job, "filter"),
        .operands = operands ? operands + 1 : NULL,
        .flags = is_for_file ? 0 : WEFT_TIMELINE_CACHED,
    };
    const enum weft_status status =
        operands ? weft_timeline_create(job->traces, &job->selection, &options, timeline, error)
                 : FAIL_MEMORY(error);
    free(operands);
    return status;
}

static enum weft_status write_page(struct job *job, struct weft_error **error)
{
    int64_t megabytes = DEFAULT_MEGABYTES;
    TRY(weft_cli_number(job, "max-size", 1, MOST_MEGABYTES, &megabytes, error));
    struct weft_timeline *timeline = NULL;
    TRY(weft_cli_create_timeline(job, &timeline, error));
    int64_t resolution_ns = 0;
    const enum weft_status status = weft_timeline_write_html(timeline, (size_t)megabytes * 1000000,
                                                             job->output, &resolution_ns, error);
    weft_timeline_destroy(timeline);
    if (status == WEFT_OK && resolution_ns > 0) {
        char text[WEFT_QUANTITY_BYTES];
        weft_cli_say("the page summarises intervals shorter than %s; for more detail, narrow the "
                     "window or raise --max-size",
                     weft_quantity_format(resolution_ns, WEFT_UNIT_DURATION, text));
    }
    return status;
}

static enum weft_status run_view(struct job *job, struct weft_error **error)
{
    if (weft_cli_has(job, "output")) {
        return write_page(job, error);
    }
    if (weft_cli_has(job, "max-size")) {
        return FAIL(error, WEFT_ERROR_USAGE, "--max-size needs -o FILE.html");
    }
    return weft_cli_serve_timeline(job, error);
}

static const struct command_option view_options[] = {
    {.name = "port", .argument = "N", .help = "serve on this port (default: any that is free)"},
    {.name = "no-open", .help = "print the address, but start no browser"},
    {.name = "max-size",
     .argument = "MB",
     .help = "with -o, keep as much detail as fits in so many megabytes (default: 9)"},
    {0},
};

const struct command weft_view_command = {
    .name = "view",
    .summary = "the timeline in a browser, or as one file to send",
    .description =
        "Shows what each CPU and thread did, with the program's spans and the messages between "
        "hosts. "
        "Lists the slow requests, and explains any span, wait or range by its critical path and "
        "its "
        "flame graph. Several hosts are put on one clock first.\n"
        "Serves the page on 127.0.0.1 until Ctrl-C, and opens it with $BROWSER or xdg-open. With "
        "-o, writes one HTML file that works offline. A filter selects the events that are marked "
        "and listed; the states stay whole.",
    .examples = "weft view client/ server/\n"
                "weft view --begin +2s --end +3s -o slow.html trace/\n",
    .topic = TOPIC_START,
    .uses = USES_EVENTS | USES_ONE_CLOCK | USES_OUTPUT,
    .options = view_options,
    .run = run_view,
};
