/* weft report */
#include <json-c/json.h>

#include "frame.h"
#include "report/findings.h"

enum {
    WORST_ROWS = 5
};

static bool add_null(struct json_object *object, const char *key)
{
    return json_object_object_add(object, key, NULL) == 0;
}

static bool add_table(struct json_object *object, const char *key, const struct weft_table *table)
{
    return table ? weft_cli_json_add(object, key, weft_cli_json_table(table, 0))
                 : add_null(object, key);
}

static bool add_hosts(struct json_object *report, const struct weft_table *table)
{
    struct json_object *hosts = json_object_new_array();
    bool is_complete = weft_cli_json_add(report, "hosts", hosts);
    for (size_t row = 0; is_complete && row < weft_table_row_count(table); row++) {
        is_complete = weft_cli_json_add(hosts, NULL, weft_cli_json_row(table, row));
    }
    return is_complete;
}

static bool add_worst(struct json_object *report, struct weft_table *const *tables)
{
    static const char *const keys[] = {
        [FINDING_SYSCALLS] = "syscalls", [FINDING_SCHED] = "sched", [FINDING_IRQ] = "irq",
        [FINDING_DISKS] = "disks",       [FINDING_IO] = "io",       [FINDING_MEMORY] = "memory",
    };
    struct json_object *worst = json_object_new_object();
    bool is_complete = weft_cli_json_add(report, "worst", worst);
    for (size_t i = FINDING_SYSCALLS; is_complete && i < COUNT_OF(keys); i++) {
        is_complete = weft_cli_json_add(worst, keys[i], weft_cli_json_table(tables[i], WORST_ROWS));
    }
    return is_complete;
}

static bool add_why(struct json_object *report, const struct findings *findings)
{
    const struct story *story = &findings->story;
    if (weft_table_row_count(findings->tables[FINDING_WAITS]) == 0) {
        return add_null(report, "why");
    }
    struct json_object *why = weft_cli_json_row(findings->tables[FINDING_WAITS], 0);
    if (!weft_cli_json_add(report, "why", why)) {
        return false;
    }
    if (!story->path) {
        return add_null(why, "causes") && add_null(why, "path") && add_null(why, "slow") &&
               add_null(why, "kinds") && add_null(why, "slow_kinds");
    }
    struct weft_table *segments = NULL;
    const bool is_complete =
        weft_path_tabulate(story->path, WEFT_PATH_SEGMENTS, &segments, NULL) == WEFT_OK &&
        add_table(why, "causes", story->causes) && add_table(why, "path", segments) &&
        add_table(why, "slow", story->slow_causes) && add_table(why, "kinds", story->kinds) &&
        add_table(why, "slow_kinds", story->slow_kinds);
    weft_table_destroy(segments);
    return is_complete;
}

static enum weft_status show_json(struct job *job, const struct findings *findings,
                                  struct weft_error **error)
{
    struct weft_table *const *tables = findings->tables;
    struct json_object *report = json_object_new_object();
    const bool is_complete =
        weft_cli_json_add(report, "events", json_object_new_int64(findings->events)) &&
        add_hosts(report, tables[FINDING_HOSTS]) &&
        (findings->clocks ? weft_cli_json_add(report, "sync", json_tokener_parse(findings->clocks))
                          : add_null(report, "sync")) &&
        weft_cli_json_add(report, "top",
                          weft_cli_json_table(tables[findings->ranked], job->limit)) &&
        weft_cli_json_add(report, "commands",
                          weft_cli_json_table(tables[FINDING_COMMANDS], job->limit)) &&
        add_table(report, "cpus", tables[FINDING_CPUS]) &&
        add_table(report, "cpu_queues", tables[FINDING_QUEUES]) &&
        add_table(report, "fatal", tables[FINDING_FATAL]) &&
        add_table(report, "latencies", tables[FINDING_LATENCIES]) && add_worst(report, tables) &&
        add_why(report, findings);
    if (!is_complete) {
        json_object_put(report);
        return FAIL_MEMORY(error);
    }
    return weft_cli_show_json(job, report, error);
}

static enum weft_status show(struct job *job, const struct findings *findings,
                             struct weft_error **error)
{
    switch (job->format) {
    case WEFT_TABLE_JSON:
        return show_json(job, findings, error);
    case WEFT_TABLE_CSV:
        return weft_cli_show(job, findings->tables[findings->ranked], error);
    default:
        job->groups_warnings = true;
        return weft_cli_tell_findings(job, findings, error);
    }
}

static enum weft_status present_report(struct job *job, struct weft_result *result,
                                       struct weft_error **error)
{
    struct findings findings = {0};
    enum weft_status status = weft_cli_take_findings(job, result, &findings, error);
    if (status == WEFT_OK) {
        status = show(job, &findings, error);
    }
    weft_cli_release_findings(&findings);
    return status;
}

const struct command weft_report_command = {
    .name = "report",
    .summary = "start here: hosts, clocks, missing data, where the time went",
    .description =
        "Puts several hosts on one clock and says how well that is known. Then it shows what the "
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
    .collect = weft_cli_collect_findings,
    .present = present_report,
};
