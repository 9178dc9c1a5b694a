/* From a command line to an exit status. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include <weft/symbols.h>

#include "frame.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_SALVAGED = 3,
    EXIT_MATCHED = 4,
};

static struct rlimit given_file_limit;

static void prepare_process(void)
{
    (void)setlocale(LC_CTYPE, "");
    tzset();
    weft_cli_catch_signals();
    if (getrlimit(RLIMIT_NOFILE, &given_file_limit) == 0) {
        const rlim_t most = given_file_limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    }
}

void weft_cli_restore_file_limit(void)
{
    if (given_file_limit.rlim_max > 0) {
        (void)setrlimit(RLIMIT_NOFILE, &given_file_limit);
    }
}

/* Only --plugin may come before it, since that can add the command. */
static int command_position(int argc, char **argv)
{
    int position = 1;
    while (position < argc && strncmp(argv[position], "--plugin", strlen("--plugin")) == 0) {
        position += strchr(argv[position], '=') ? 1 : 2;
    }
    return position;
}

static bool poses_as_rtems_tool(char **argv)
{
    return strcmp(basename(argv[0]), "rtems-record-lttng") == 0;
}

/* Leaves the command's name out of `argv`, so that options and inputs remain. */
static enum weft_status take_command(struct job *job, int *argc, char **argv,
                                     struct weft_error **error)
{
    if (poses_as_rtems_tool(argv)) {
        return weft_cli_catalog_choose(job->catalog, "rtems", &job->command, error);
    }
    const int position = command_position(*argc, argv);
    if (position >= *argc) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "no command given; 'weft report TRACE' is a good start");
    }
    const char *word = argv[position];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        word = "help";
    } else if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        word = "version";
    }
    memmove(&argv[position], &argv[position + 1], (size_t)(*argc - position) * sizeof *argv);
    --*argc;
    return weft_cli_catalog_choose(job->catalog, word, &job->command, error);
}

static enum weft_status run(const struct program *program, struct job *job, int argc, char **argv,
                            struct weft_error **error)
{
    job->sync_modules = job->catalog->sync_modules;
    TRY(weft_result_create(&job->findings, error));
    TRY(take_command(job, &argc, argv, error));
    TRY(weft_cli_parse(job, argc, argv, error));
    if (weft_cli_value_at(job, "plugin", job->catalog->plugin_count)) {
        return FAIL(error, WEFT_ERROR_USAGE, "--plugin cannot be shortened");
    }
    if (weft_cli_has(job, "help")) {
        TRY(weft_output_open_descriptor(STDOUT_FILENO, "standard output", &job->output, error));
        return program->silent ? WEFT_OK
                               : weft_cli_write_text(job, job->command, weft_cli_write_help,
                                                     job->output, error);
    }
    if (job->input_count == 0 && !job->command->operands) {
        return FAIL(error, WEFT_ERROR_USAGE, "no input given: name a folder that holds traces");
    }
    if (job->input_count > 0 && !weft_cli_operands(job->command)[0]) {
        return FAIL(error, WEFT_ERROR_USAGE, "%s takes no input", job->command->name);
    }
    TRY(weft_cli_read_common_options(job, error));
    return program->execute(job, error);
}

static enum exit_status exit_status_of(enum weft_status status, const struct job *job)
{
    if (job->failed_count > 0 && (status == WEFT_OK || status == WEFT_ERROR_CLOSED)) {
        return EXIT_MATCHED;
    }
    switch (status) {
    case WEFT_OK:
        return job->skipped_damage ? EXIT_SALVAGED : EXIT_DONE;
    case WEFT_ERROR_CLOSED:
        return EXIT_DONE;
    case WEFT_ERROR_USAGE:
        return EXIT_USAGE;
    default:
        return EXIT_FAILED;
    }
}

static void say_outcome(struct job *job, enum weft_status status, const struct weft_error *error)
{
    if (status == WEFT_ERROR_CLOSED) {
        return;
    }
    if (status != WEFT_ERROR_USAGE) {
        weft_cli_say_warnings(job);
    }
    if (status != WEFT_OK) {
        weft_cli_say_error(job, error);
    } else if (job->failed_count > 0) {
        weft_cli_say("%zu %s --fail-if", job->failed_count,
                     job->failed_count == 1 ? "row matches" : "rows match");
    }
}

int weft_cli_main(const struct program *program, int argc, char **argv)
{
    prepare_process();
    struct catalog catalog = {0};
    struct job job = {.catalog = &catalog, .previous_ns = WEFT_TIME_UNKNOWN};
    struct weft_error *error = NULL;
    enum weft_status status = weft_cli_catalog_open(&catalog, argc, argv, &error);
    if (status == WEFT_OK) {
        status = run(program, &job, argc, argv, &error);
    }
    if (program->conclude) {
        status = program->conclude(status, &error);
    }
    (void)weft_cli_close_traces(&job, NULL);
    weft_output_close(job.output);
    weft_cli_clear_progress();
    if (status != WEFT_OK) {
        weft_cli_die_if_interrupted();
    }
    if (!program->silent) {
        say_outcome(&job, status, error);
    }
    weft_error_destroy(error);
    weft_debug_info_destroy(job.debug_info);
    weft_result_destroy(job.findings);
    free(job.options);
    free(job.inputs);
    free(job.evidence);
    weft_cli_catalog_close(&catalog);
    /* That tool has no status of its own for wrong usage. */
    return status == WEFT_ERROR_USAGE && poses_as_rtems_tool(argv) ? EXIT_FAILED
                                                                   : exit_status_of(status, &job);
}
