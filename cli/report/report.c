/* weft report */
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"
#include "report/prose.h"

enum {
    DEFAULT_ROWS = 10,
    WORST_ROWS = 5,
};

/* A stored part must carry the clocks, as they are not at hand when it is merged. */
static const char *const clock_settings[] = {
    [WEFT_SYNC_FORM_JSON] = "synchronisation",
    [WEFT_SYNC_FORM_SUMMARY] = "summary of the synchronisation",
};

static enum weft_status store_clocks(const struct weft_sync *sync, struct weft_result *result,
                                     struct weft_error **error)
{
    for (size_t form = 0; form < COUNT_OF(clock_settings); form++) {
        if (!weft_result_setting(result, clock_settings[form])) {
            char *text = NULL;
            TRY(weft_sync_render(sync, (enum weft_sync_form)form, &text, error));
            const enum weft_status status =
                weft_result_set(result, clock_settings[form], text, error);
            free(text);
            TRY(status);
        }
    }
    return WEFT_OK;
}

static enum weft_status collect(struct job *job, const struct weft_selection *piece,
                                struct weft_result *result, struct weft_error **error)
{
    TRY(weft_report_collect(job->traces, piece, &job->window, result, error));
    return job->sync && weft_cli_has(job, "partial") ? store_clocks(job->sync, result, error)
                                                     : WEFT_OK;
}

static enum weft_status take_clocks(const struct job *job, const struct weft_result *result,
                                    char **clocks, struct weft_error **error)
{
    const enum weft_sync_form form =
        job->format == WEFT_TABLE_JSON ? WEFT_SYNC_FORM_JSON : WEFT_SYNC_FORM_SUMMARY;
    if (job->sync) {
        return weft_sync_render(job->sync, form, clocks, error);
    }
    const char *stored = weft_result_setting(result, clock_settings[form]);
    *clocks = stored ? strdup(stored) : NULL;
    return stored && !*clocks ? FAIL_MEMORY(error) : WEFT_OK;
}

static struct weft_table *ranked(const struct findings *findings)
{
    return FINDING(findings, findings->ranks_commands ? "commands" : "top");
}

static bool add_cell(struct json_object *object, const char *key, struct weft_cell cell)
{
    switch (cell.kind) {
    case WEFT_CELL_SIGNED:
        return weft_cli_json_add(object, key, json_object_new_int64(cell.integer));
    case WEFT_CELL_UNSIGNED:
        return weft_cli_json_add(object, key, json_object_new_uint64((uint64_t)cell.integer));
    case WEFT_CELL_TEXT:
        return weft_cli_json_add(object, key, weft_cli_json_text(cell.text));
    default:
        return json_object_object_add(object, key, NULL) == 0;
    }
}

static struct json_object *keep_if(bool is_complete, struct json_object *object)
{
    if (!is_complete) {
        json_object_put(object);
    }
    return is_complete ? object : NULL;
}

static struct json_object *json_row(const struct weft_table *table, size_t row)
{
    struct json_object *object = json_object_new_object();
    bool is_complete = object != NULL;
    for (size_t i = 0; is_complete && i < weft_table_column_count(table); i++) {
        const struct weft_column *column = weft_table_column(table, i);
        is_complete = (column->flags & WEFT_COLUMN_FOR_PEOPLE) ||
                      add_cell(object, column->name, weft_table_cell(table, row, i));
    }
    return keep_if(is_complete, object);
}

static struct json_object *json_rows(const struct weft_table *table, size_t limit)
{
    struct json_object *rows = json_object_new_array();
    bool is_complete = rows != NULL;
    const size_t count = weft_table_row_count(table);
    for (size_t i = 0; is_complete && i < count && (limit == 0 || i < limit); i++) {
        is_complete = weft_cli_json_add(rows, NULL, json_row(table, i));
    }
    return keep_if(is_complete, rows);
}

static struct json_object *json_table(const struct weft_table *table, size_t limit)
{
    struct json_object *object = json_object_new_object();
    bool is_complete = weft_cli_json_add(object, "rows", json_rows(table, limit)) &&
                       weft_cli_json_add(object, "warnings", json_object_new_array());
    struct json_object *warnings = json_object_object_get(object, "warnings");
    for (size_t i = 0; is_complete && i < weft_table_warning_count(table); i++) {
        is_complete =
            weft_cli_json_add(warnings, NULL, weft_cli_json_text(weft_table_warning(table, i)));
    }
    return keep_if(is_complete, object);
}

static bool add_table(struct json_object *object, const char *key, const struct weft_table *table)
{
    return table ? weft_cli_json_add(object, key, json_table(table, 0))
                 : add_cell(object, key, (struct weft_cell){0});
}

static bool add_worst(struct json_object *report, const struct findings *findings)
{
    static const char *const keys[] = {"syscalls", "sched", "irq", "disks", "io", "memory"};
    struct json_object *worst = json_object_new_object();
    bool is_complete = weft_cli_json_add(report, "worst", worst);
    for (size_t i = 0; is_complete && i < COUNT_OF(keys); i++) {
        is_complete =
            weft_cli_json_add(worst, keys[i], json_table(FINDING(findings, keys[i]), WORST_ROWS));
    }
    return is_complete;
}

static bool add_why(struct json_object *report, const struct findings *findings)
{
    const struct weft_path *path = weft_report_path(findings->report);
    if (weft_table_row_count(FINDING(findings, "waits")) == 0) {
        return add_cell(report, "why", (struct weft_cell){0});
    }
    struct json_object *why = json_row(FINDING(findings, "waits"), 0);
    if (!weft_cli_json_add(report, "why", why)) {
        return false;
    }
    struct weft_table *segments = NULL;
    const bool is_complete =
        (!path || weft_path_tabulate(path, WEFT_PATH_SEGMENTS, &segments, NULL) == WEFT_OK) &&
        add_table(why, "causes", FINDING(findings, "causes")) && add_table(why, "path", segments) &&
        add_table(why, "slow", FINDING(findings, "slow")) &&
        add_table(why, "kinds", FINDING(findings, "kinds")) &&
        add_table(why, "slow_kinds", FINDING(findings, "slow_kinds"));
    weft_table_destroy(segments);
    return is_complete;
}

static enum weft_status show_json(struct job *job, const struct findings *findings,
                                  struct weft_error **error)
{
    struct json_object *report = json_object_new_object();
    const bool is_complete =
        weft_cli_json_add(report, "events", json_object_new_int64(SUMMARY(findings, "events"))) &&
        weft_cli_json_add(report, "hosts", json_rows(FINDING(findings, "hosts"), 0)) &&
        (findings->clocks ? weft_cli_json_add(report, "sync", json_tokener_parse(findings->clocks))
                          : add_cell(report, "sync", (struct weft_cell){0})) &&
        weft_cli_json_add(report, "top", json_table(ranked(findings), job->limit)) &&
        weft_cli_json_add(report, "commands",
                          json_table(FINDING(findings, "commands"), job->limit)) &&
        add_table(report, "cpus", FINDING(findings, "cpus")) &&
        add_table(report, "cpu_queues", FINDING(findings, "cpu_queues")) &&
        add_table(report, "fatal", FINDING(findings, "fatal")) &&
        add_table(report, "latencies", FINDING(findings, "latencies")) &&
        add_table(report, "compared", FINDING(findings, "compared_spans")) &&
        add_table(report, "slow", FINDING(findings, "slow_spans")) && add_worst(report, findings) &&
        add_why(report, findings);
    if (!is_complete) {
        json_object_put(report);
        return FAIL_MEMORY(error);
    }
    return weft_cli_show_json(job, report, error);
}

static enum weft_status conclude(struct job *job, struct weft_result *result,
                                 struct weft_report **report, struct weft_error **error)
{
    const struct weft_report_options options = {.size = sizeof options,
                                                .selection = &job->selection,
                                                .clocks = job->sync,
                                                .team = job->sync_team};
    TRY(weft_report_conclude(job->format == WEFT_TABLE_CSV ? NULL : job->traces, result, &options,
                             report, error));
    return weft_cli_pool_warnings(job, error);
}

static enum weft_status assist(struct job *job, struct weft_result *result,
                               struct weft_error **error)
{
    struct weft_report *report = NULL;
    const enum weft_status status = conclude(job, result, &report, error);
    weft_report_destroy(report);
    return status;
}

static enum weft_status show(struct job *job, struct weft_result *result, struct findings *findings,
                             struct weft_error **error)
{
    TRY(conclude(job, result, &findings->report, error));
    if (weft_cli_has(job, "sort")) {
        TRY(weft_table_sort(ranked(findings), weft_cli_value(job, "sort"), error));
    }
    TRY(weft_cli_adopt_warnings(job, findings->report, error));
    TRY(take_clocks(job, result, &findings->clocks, error));
    TRY(job->format != WEFT_TABLE_CSV ? weft_cli_judge(job, ranked(findings), error) : WEFT_OK);
    switch (job->format) {
    case WEFT_TABLE_JSON:
        return show_json(job, findings, error);
    case WEFT_TABLE_CSV:
        return weft_cli_show(job, ranked(findings), error);
    default:
        job->groups_warnings = true;
        return weft_cli_tell_findings(findings, error);
    }
}

static enum weft_status present_report(struct job *job, struct weft_result *result,
                                       struct weft_error **error)
{
    const char *by = weft_cli_value(job, "by");
    struct findings findings = {.job = job,
                                .rows = weft_cli_has(job, "limit") ? job->limit : DEFAULT_ROWS,
                                .ranks_commands = by && strcmp(by, "command") == 0};
    const enum weft_status status = show(job, result, &findings, error);
    weft_report_destroy(findings.report);
    free(findings.clocks);
    return status;
}

const struct command weft_report_command = {
    .name = "report",
    .summary = "start here: hosts, clocks, missing data, where the time went",
    .description =
        "In a trace with spans, it first says why the slow ones were slow. It "
        "puts several hosts on one clock and says how well that is known. Then it shows what the "
        "tracer lost, who used the CPUs, the worst latencies, and the critical path of the wait "
        "that stands out most.\n"
        "--sort orders the threads, and --limit sets how many hosts, commands and threads are "
        "shown "
        "(10). CSV holds only the threads.",
    .examples = "weft report traces/\n"
                "weft report --begin +2s --end +3s --format json client/ server/\n",
    .topic = TOPIC_START,
    .uses = USES_EVENTS | USES_ONE_CLOCK | USES_OUTPUT | USES_TABLE,
    .options =
        (const struct command_option[]){
            {.name = "by",
             .argument = "command|thread",
             .help = "what to rank in JSON's top and in CSV, and first in the text"},
            {0},
        },
    .collect = collect,
    .present = present_report,
    .assist = assist,
};
