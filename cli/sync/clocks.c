#include "sync/clocks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

enum {
    NAME_BYTES = 32
};

const struct command_option weft_cli_clock_options[] = {
    {.name = "clocks",
     .argument = "FILE",
     .help = "apply a clock file from 'weft sync -o FILE'",
     .flags = OPTION_PER_PART},
    {.name = "sync", .help = "put all hosts on one clock first; the options below imply it"},
    CHAIN_OPTIONS("sync-"),
    {0},
};

const char *weft_cli_list_analysis(const struct job *job, size_t index, const char **summary)
{
    const char *name = NULL;
    size_t built_in = 0;
    for (; weft_sync_describe_module(WEFT_SYNC_STAGE_ANALYSIS, built_in, &name, summary);
         built_in++) {
        if (built_in == index) {
            return name;
        }
    }
    for (size_t i = 0; job->sync_modules && job->sync_modules[i]; i++) {
        if (built_in + i == index) {
            *summary = job->sync_modules[i]->summary ? job->sync_modules[i]->summary : "";
            return job->sync_modules[i]->name;
        }
    }
    return NULL;
}

const char *weft_cli_list_reduction(const struct job *job, size_t index, const char **summary)
{
    (void)job;
    const char *name = NULL;
    return weft_sync_describe_module(WEFT_SYNC_STAGE_REDUCTION, index, &name, summary) ? name
                                                                                       : NULL;
}

enum weft_status weft_cli_take_evidence(struct job *job, struct weft_error **error)
{
    size_t kept = 0;
    size_t taken = 0;
    for (size_t i = 0; i < job->input_count; i++) {
        if (!weft_sync_is_evidence(job->inputs[i])) {
            job->inputs[kept++] = job->inputs[i];
            continue;
        }
        if (!job->evidence &&
            !(job->evidence = calloc(job->input_count + 1, sizeof *job->evidence))) {
            return FAIL_MEMORY(error);
        }
        bool is_repeat = false;
        TRY(weft_cli_check_repeat(job, job->inputs[i], job->evidence, taken, &is_repeat, error));
        if (!is_repeat) {
            job->evidence[taken++] = job->inputs[i];
        }
    }
    job->input_count = kept;
    if (kept == 0 && taken > 0 && (job->command->uses & USES_TRACES)) {
        return FAIL(error, WEFT_ERROR_UNSUPPORTED,
                    "%s: holds no events, and only serves to synchronise; add the traces, or run "
                    "'weft sync'",
                    job->evidence[0]);
    }
    return WEFT_OK;
}

/* The name that this command has for one of the chain's options. */
static const char *spell(const struct job *job, const char *name, char text[NAME_BYTES])
{
    (void)snprintf(text, NAME_BYTES, "%s%s", job->command->uses & USES_CLOCKS ? "sync-" : "", name);
    return text;
}

#define SPELL(job, name) spell(job, name, (char[NAME_BYTES]){0})

/* Writes the values and a NULL at `*room`, and moves that past them. */
static const char *const *list_values(const struct job *job, const char *name, const char ***room)
{
    const char **list = *room;
    size_t count = 0;
    while ((list[count] = weft_cli_value_at(job, name, count))) {
        count++;
    }
    *room += count + 1;
    return list;
}

static enum weft_status write_graphs(const struct job *job, const struct weft_sync *sync,
                                     struct weft_error **error)
{
    const char *folder = weft_cli_value(job, SPELL(job, "graphs-dir"));
    folder = folder ? folder : weft_cli_value(job, "eval-graphs-dir");
    char usual[NAME_BYTES];
    if (!folder && (weft_cli_has(job, SPELL(job, "graphs")) || weft_cli_has(job, "eval-graphs"))) {
        if (job->sync_team) {
            return FAIL(error, WEFT_ERROR_USAGE, "name a folder that all ranks share, with --%s",
                        SPELL(job, "graphs-dir"));
        }
        (void)snprintf(usual, sizeof usual, "graphs-%ld", (long)getpid());
        folder = usual;
    }
    if (!folder) {
        return WEFT_OK;
    }
    char *script = NULL;
    if (asprintf(&script, "%s/graphs.gnu", folder) < 0) {
        return FAIL_MEMORY(error);
    }
    const enum weft_status status =
        weft_cli_check_output_path(job, access(folder, F_OK) == 0 ? script : folder, error);
    free(script);
    TRY(status);
    TRY(weft_sync_write_graphs(sync, folder, error));
    if (folder == usual) {
        weft_cli_say("the graphs are in %s", folder);
    }
    return WEFT_OK;
}

static enum weft_status take_warnings(struct job *job, const struct weft_sync *sync,
                                      struct weft_error **error)
{
    for (size_t i = 0; i < weft_sync_warning_count(sync); i++) {
        TRY(weft_cli_warn(job, error, "%s", weft_sync_warning(sync, i)));
    }
    return WEFT_OK;
}

static enum weft_status run_with_lists(const struct job *job, struct weft_sync_options options,
                                       struct weft_sync **sync, struct weft_error **error)
{
    const char **values = calloc(job->option_count + 4, sizeof *values);
    if (!values) {
        return FAIL_MEMORY(error);
    }
    const char **room = values;
    options.sends = list_values(job, "send", &room);
    options.receives = list_values(job, "receive", &room);
    if (!(options.flags & WEFT_SYNC_MATCH_ONLY)) {
        options.references = list_values(job, SPELL(job, "reference"), &room);
        options.addresses = list_values(job, SPELL(job, "address"), &room);
    }
    const enum weft_status status = weft_sync_run(job->traces, &options, sync, error);
    free(values);
    return status;
}

enum weft_status weft_cli_find_messages(struct job *job, struct weft_sync **messages,
                                        struct weft_error **error)
{
    const struct weft_sync_options options = {.size = sizeof options,
                                              .flags = WEFT_SYNC_MATCH_ONLY | WEFT_SYNC_LOOPBACK};
    return run_with_lists(job, options, messages, error);
}

static enum weft_status read_tolerance(const struct job *job, struct weft_sync_options *options,
                                       struct weft_error **error)
{
    const char *text = weft_cli_value(job, SPELL(job, "rate-tolerance"));
    if (!text) {
        return WEFT_OK;
    }
    char *end = NULL;
    const double ppm = strtod(text, &end);
    if (end == text || *end || !(ppm >= 0 && ppm <= WEFT_SYNC_GREATEST_DRIFT_PPM)) {
        return FAIL(error, WEFT_ERROR_USAGE, "--%s takes a number of ppm from 0 to %d, not '%s'",
                    SPELL(job, "rate-tolerance"), WEFT_SYNC_GREATEST_DRIFT_PPM, text);
    }
    options->rate_tolerance_ppm = ppm;
    options->flags |= ppm > 0 ? 0 : WEFT_SYNC_STEADY_CLOCKS;
    return WEFT_OK;
}

enum weft_status weft_cli_run_chain(struct job *job, uint32_t flags, const struct weft_sync *clocks,
                                    struct weft_sync **sync, struct weft_error **error)
{
    int64_t max_drift_ppm = 0;
    TRY(weft_cli_number(job, SPELL(job, "max-drift"), 1, WEFT_SYNC_GREATEST_DRIFT_PPM,
                        &max_drift_ppm, error));
    struct weft_sync_options options = {
        .size = sizeof options,
        .flags = flags,
        .max_drift_ppm = (uint32_t)max_drift_ppm,
        .analysis = weft_cli_value(job, SPELL(job, "analysis")),
        .reduction = weft_cli_value(job, SPELL(job, "reduction")),
        .evidence = job->evidence,
        .round_trips_path = weft_cli_value(job, "eval-rtt-file"),
        .modules = job->sync_modules,
        .team = job->sync_team,
        .clocks = clocks,
    };
    TRY(read_tolerance(job, &options, error));
    if (weft_cli_has(job, SPELL(job, "null"))) {
        options.flags |= WEFT_SYNC_READ_ONLY | WEFT_SYNC_STATISTICS;
    }
    if (weft_cli_has(job, SPELL(job, "stats"))) {
        options.flags |= WEFT_SYNC_STATISTICS;
    }
    if (!options.analysis && (clocks || options.round_trips_path)) {
        options.analysis = "eval";
    }
    TRY(run_with_lists(job, options, sync, error));
    TRY(take_warnings(job, *sync, error));
    return write_graphs(job, *sync, error);
}

enum weft_status weft_cli_say_sync(const struct job *job, const struct weft_sync *sync,
                                   enum weft_sync_form form, struct weft_error **error)
{
    char *text = NULL;
    TRY(weft_sync_render(sync, form, &text, error));
    if (!job->sync_team || job->sync_team->rank == 0) {
        weft_cli_clear_progress();
        (void)fputs(text, stderr);
    }
    free(text);
    return WEFT_OK;
}

static bool evaluates(const struct job *job)
{
    const char *analysis = weft_cli_value(job, "sync-analysis");
    return analysis ? strcasecmp(analysis, "eval") == 0 : weft_cli_has(job, "eval-rtt-file");
}

enum weft_status weft_cli_synchronise(struct job *job, uint32_t flags, struct weft_error **error)
{
    TRY(weft_cli_run_chain(job, flags, NULL, &job->sync, error));
    if (evaluates(job)) {
        TRY(weft_cli_say_sync(job, job->sync, WEFT_SYNC_FORM_TEXT, error));
    }
    if (weft_cli_has(job, "sync-stats")) {
        TRY(weft_cli_say_sync(job, job->sync, WEFT_SYNC_FORM_STATISTICS, error));
    }
    return weft_sync_apply(job->sync, job->traces, error);
}

enum weft_status weft_cli_apply_clocks(struct job *job, struct weft_error **error)
{
    const char *asked = NULL;
    for (const struct command_option *option = weft_cli_clock_options + 1; option->name; option++) {
        for (size_t i = 0; i < job->option_count; i++) {
            asked = !asked && job->options[i].option == option ? option->name : asked;
        }
    }
    const char *path = weft_cli_value(job, "clocks");
    if (!path) {
        return asked || job->evidence ? weft_cli_synchronise(job, 0, error) : WEFT_OK;
    }
    if (asked) {
        return FAIL(error, WEFT_ERROR_USAGE, "--%s finds new clocks, so it cannot go with --clocks",
                    asked);
    }
    if (job->evidence) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "%s only serves to find new clocks, so it cannot go with --clocks",
                    job->evidence[0]);
    }
    return weft_sync_apply_file(path, job->traces, &job->sync, error);
}
