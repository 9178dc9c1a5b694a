/* What goes to standard error. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"

static char *format_text(const char *format, va_list arguments)
{
    char *text = NULL;
    return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

char *weft_cli_format_lines(const char *format, va_list arguments)
{
    char *text = format_text(format, arguments);
    char *lines = NULL;
    size_t length = 0;
    FILE *out = text ? open_memstream(&lines, &length) : NULL;
    bool complete = out;
    for (char *rest = text; complete && rest;) {
        char *clean = weft_text_clean(strsep(&rest, "\n"), WEFT_TEXT_FOR_TERMINAL);
        complete = clean && fprintf(out, "%s%s", clean, rest ? "\n" : "") >= 0;
        free(clean);
    }
    free(text);
    if (out && (fclose(out) != 0 || !complete)) {
        free(lines);
        return NULL;
    }
    return lines;
}

static void say_line(char *clean)
{
    weft_cli_clear_progress();
    (void)fprintf(stderr, "weft: %s\n", clean ? clean : "out of memory");
    free(clean);
}

void weft_cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    say_line(text ? weft_text_clean(text, WEFT_TEXT_FOR_TERMINAL) : NULL);
    free(text);
}

__attribute__((format(printf, 1, 2))) static void say_lines(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_line(weft_cli_format_lines(format, arguments));
    va_end(arguments);
}

enum weft_status weft_cli_warn(struct job *job, struct weft_error **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    const enum weft_status status =
        text ? weft_result_warn(job->findings, text, error) : FAIL_MEMORY(error);
    free(text);
    return status;
}

enum weft_status weft_cli_copy_warnings(struct weft_result *to, const struct weft_result *from,
                                        struct weft_error **error)
{
    for (size_t i = 0; i < weft_result_warning_count(from); i++) {
        TRY(weft_result_warn(to, weft_result_warning(from, i), error));
    }
    return WEFT_OK;
}

void weft_cli_say_error(const struct job *job, const struct weft_error *error)
{
    if (!error) {
        weft_cli_say("the command failed without giving a cause");
        return;
    }
    const enum weft_status status = weft_error_status(error);
    if (status == WEFT_ERROR_USAGE) {
        /* Its further lines point into what the user typed. */
        say_lines("%s", weft_error_message(error));
        (void)fprintf(stderr, "See 'weft %s%s--help'.\n", job->command ? job->command->name : "",
                      job->command ? " " : "");
        return;
    }
    weft_cli_say("%s", weft_error_message(error));
    if ((status == WEFT_ERROR_DAMAGED || status == WEFT_ERROR_TRUNCATED) && job->command &&
        (job->command->uses & USES_TRACES) && !weft_cli_has(job, "salvage")) {
        weft_cli_say("--salvage reads what is intact and lists what it skips");
    }
}
