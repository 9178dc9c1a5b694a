/* weft merge */
#include <stdlib.h>

#include "analysis/analysis.h"
#include "frame.h"

static enum weft_status merge_file(struct weft_result *merged, const char *path,
                                   struct weft_error **error)
{
    struct weft_result *part = NULL;
    struct weft_error *refusal = NULL;
    TRY(weft_result_load(path, &part, error));
    const enum weft_status status = weft_result_merge(merged, part, &refusal);
    if (status != WEFT_OK) {
        (void)weft_fail(error, status, "%s: %s", path, weft_error_message(refusal));
    }
    weft_error_destroy(refusal);
    weft_result_destroy(part);
    return status;
}

/* Adds the options that the parts were made with to those of the merge. */
static void restore_options(struct job *replay, const struct weft_result *merged)
{
    struct option_list list;
    weft_cli_list_options(replay->command, &list);
    for (size_t i = 0; i < list.count; i++) {
        const struct command_option *option = list.items[i].option;
        char name[OPTION_SETTING_BYTES];
        const char *value = weft_result_setting(merged, weft_cli_option_setting(option, name));
        if (value && !(option->flags & OPTION_PER_PART)) {
            replay->options[replay->option_count++] =
                (struct given_option){option, option->argument ? value : ""};
        }
    }
}

static enum weft_status deliver_as_command(struct job *job, struct weft_result *merged,
                                           struct weft_error **error)
{
    const char *name = weft_result_setting(merged, SETTING_COMMAND);
    struct job replay = *job;
    replay.command = name ? weft_cli_catalog_find(job->catalog, name) : NULL;
    if (!replay.command || !replay.command->present) {
        return FAIL(error, WEFT_ERROR_UNSUPPORTED,
                    "%s: it is a result of '%s', which is no analysis here; if a plugin made it, "
                    "give that --plugin",
                    job->inputs[0], name ? name : "");
    }
    if (!(replay.command->uses & USES_FLAME) && weft_cli_has(job, "format") &&
        weft_cli_flame_format(job, &(size_t){0})) {
        return FAIL(error, WEFT_ERROR_USAGE, "a result of '%s' is a table, JSON or CSV", name);
    }
    replay.options = calloc(job->option_count + MOST_OPTIONS, sizeof *replay.options);
    if (!replay.options) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < job->option_count; i++) {
        replay.options[i] = job->options[i];
    }
    restore_options(&replay, merged);
    const enum weft_status status = weft_cli_deliver(&replay, merged, error);
    job->skipped_damage = replay.skipped_damage;
    job->failed_count = replay.failed_count;
    job->groups_warnings = replay.groups_warnings;
    free(replay.options);
    return status;
}

static enum weft_status run_merge(struct job *job, struct weft_error **error)
{
    if (job->input_count == 0) {
        return FAIL(error, WEFT_ERROR_USAGE, "no input given: name the files that --partial wrote");
    }
    struct weft_result *merged = NULL;
    enum weft_status status = weft_result_load(job->inputs[0], &merged, error);
    for (size_t i = 1; status == WEFT_OK && i < job->input_count; i++) {
        status = weft_cli_interrupted() ? FAIL(error, WEFT_ERROR_CANCELLED, "interrupted")
                                        : merge_file(merged, job->inputs[i], error);
    }
    if (status == WEFT_OK) {
        status = deliver_as_command(job, merged, error);
    }
    weft_result_destroy(merged);
    return status;
}

const struct command weft_merge_command = {
    .name = "merge",
    .summary = "join results stored with --partial into one answer",
    .description = "Gives exactly the answer that one run over all the parts would give, in "
                   "whatever order they are named. Parts made with different commands or options "
                   "are refused, and so are parts that overlap or leave a gap.",
    .examples = "weft top --part 1/2 --partial -o 1.part traces/\n"
                "weft top --part 2/2 --partial -o 2.part traces/\n"
                "weft merge 1.part 2.part\n",
    .operands = "FILE...",
    .topic = TOPIC_WRITE,
    .uses = USES_OUTPUT | USES_TABLE | USES_FLAME,
    .options =
        (const struct command_option[]){
            {.name = "partial", .help = "with -o, store the result for a further merge"},
            {.name = "salvage", .help = "if a share is missing, give the total of the rest"},
            {0},
        },
    .run = run_merge,
};
