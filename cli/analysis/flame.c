/* weft flame, and the formats that it shares with other commands. */
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "frame.h"

static bool ends_with(const char *text, const char *ending)
{
    return text && strlen(text) > strlen(ending) &&
           strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

bool weft_cli_flame_format(const struct job *job, size_t *format)
{
    static const struct {
        const char *name;
        const char *ending;
        enum weft_flame_format format;
    } formats[] = {
        {"folded", ".folded", WEFT_FLAME_FOLDED}, {"pprof", ".pprof", WEFT_FLAME_PPROF},
        {"pprof", ".pb.gz", WEFT_FLAME_PPROF},    {"svg", ".svg", WEFT_FLAME_SVG},
        {"html", ".html", WEFT_FLAME_HTML},
    };
    const char *name = weft_cli_value(job, "format");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (name ? strcmp(name, formats[i].name) == 0
                 : ends_with(weft_cli_value(job, "output"), formats[i].ending)) {
            *format = formats[i].format;
            return true;
        }
    }
    return false;
}

static void write_title(const struct job *job, char *title, size_t size)
{
    const char *time = weft_cli_value(job, "time");
    const char *event = weft_cli_value(job, "event");
    const char *span = weft_cli_value(job, weft_cli_has(job, "syscall") ? "syscall" : "span");
    const bool is_slow = weft_cli_has(job, "slow") || weft_cli_has(job, "above");
    (void)snprintf(title, size, "%s%s%s%s",
                   event                               ? event
                   : !time || strcmp(time, "cpu") == 0 ? "Time on a CPU"
                   : strcmp(time, "off") == 0          ? "Time off the CPUs"
                   : strcmp(time, "wall") == 0         ? "Time on and off the CPUs"
                                                       : "Time along the critical path",
                   span || is_slow ? ", in " : "", is_slow ? "slow " : "",
                   span      ? span
                   : is_slow ? "spans"
                             : "");
}

static enum weft_status present(struct job *job, struct weft_result *result,
                                struct weft_error **error)
{
    char title[256];
    struct weft_flame_options options = {.size = sizeof options, .title = title};
    if (!weft_cli_flame_format(job, &options.format)) {
        return weft_cli_present_analysis(job, result, error);
    }
    if (weft_cli_has(job, "sort") || weft_cli_has(job, "limit")) {
        return FAIL(error, WEFT_ERROR_USAGE, "--sort and --limit are for tables, JSON and CSV");
    }
    write_title(job, title, sizeof title);
    const struct weft_question question = weft_cli_question(job);
    struct weft_table *table = NULL;
    enum weft_status status = question.arguments
                                  ? weft_analysis_present(&question, result, &table, error)
                                  : FAIL_MEMORY(error);
    if (status == WEFT_OK) {
        status = weft_cli_copy_warnings(job->findings, result, error);
    }
    if (status == WEFT_OK) {
        status = weft_cli_judge(job, table, error);
    }
    if (status == WEFT_OK) {
        weft_cli_clear_progress();
        status = weft_flame_write(table, &options, job->output, error);
    }
    weft_table_destroy(table);
    free((void *)question.arguments);
    return status;
}

const struct command weft_flame_command = {
    .name = "flame",
    .topic = TOPIC_ANALYSE,
    .uses = USES_EVENTS | USES_OUTPUT | USES_TABLE | USES_FLAME,
    .collect = weft_cli_collect_analysis,
    .present = present,
};
