/* What a command declares, and what the frame does for it.
 *
 * A folder defines `const struct command weft_NAME_command` and adds NAME to `cli_commands` in its
 * meson.build. Parsing, --help, the manual pages and completion all follow from the declaration.
 */
#ifndef WEFT_CLI_COMMAND_H
#define WEFT_CLI_COMMAND_H

#include <weft/cursor.h>
#include <weft/result.h>
#include <weft/sync.h>

struct catalog;
struct job;
struct json_object;
struct weft_debug_info;

/* Returns from the calling function, which must hold nothing to release, unless `call` is OK. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const enum weft_status tried = (call);                                                     \
        if (tried != WEFT_OK) {                                                                    \
            return tried;                                                                          \
        }                                                                                          \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* As weft_fail, but analysers see that the result is never WEFT_OK. WEFT_ERROR_USAGE exits 2. */
#define FAIL(error, status, ...) ((void)weft_fail(error, status, __VA_ARGS__), status)
#define FAIL_MEMORY(error) FAIL(error, WEFT_ERROR_MEMORY, "out of memory")

enum option_flag {
    OPTION_HIDDEN = 1 << 0,            /* accepted, but not listed */
    OPTION_ARGUMENT_OPTIONAL = 1 << 1, /* given only as --name=VALUE */
    OPTION_PER_PART = 1 << 2,          /* may differ between partial results that are merged */
};

/* A list of these ends with a NULL name. */
struct command_option {
    const char *name; /* without dashes */
    /* NULL for a flag. "a|b|c" is checked and completed; FILE, DIR and PATH complete as paths. */
    const char *argument;
    const char *help; /* a phrase: lower case first, no full stop */
    char letter;      /* of the short form, or 0 */
    unsigned flags;
    /* Lists values that come from a table, for help and completion; NULL past the last. */
    const char *(*choice)(const struct job *job, size_t index, const char **summary);
};

/* Each brings options, and work that the frame does around the command. */
enum command_use {
    USES_THREADS = 1 << 0,   /* -j */
    USES_TRACES = 1 << 1,    /* -j, --salvage...: the inputs are opened as `job->traces` */
    USES_WINDOW = 1 << 2,    /* --begin, --end: in `job->selection` */
    USES_FILTER = 1 << 3,    /* --filter: in `job->selection` */
    USES_CLOCKS = 1 << 4,    /* --sync, --clocks: applied to `job->traces` */
    USES_OUTPUT = 1 << 5,    /* -o: `job->output` is opened, and committed on success */
    USES_TABLE = 1 << 6,     /* --format, --sort, --limit: for weft_cli_show */
    USES_STREAMING = 1 << 7, /* writes as it reads, so a progress bar could land in its output */
    USES_ONE_CLOCK = 1 << 8, /* several hosts are synchronised even without --sync */
    USES_STEPS = 1 << 9,     /* on a live session, runs again for each new stretch of time */
    USES_INPUTS_APART = 1 << 12, /* with USES_TRACES: it opens each input as a set of its own */
    USES_FLAME = 1 << 10,        /* --format also takes those of weft_cli_flame_format */
    USES_ONE_READING = 1 << 11,  /* see WEFT_TRACES_READ_ONCE */
    USES_TEAM = 1 << 13,         /* `run` shares its own work among `job->sync_team` */
    USES_EVENTS = USES_TRACES | USES_WINDOW | USES_FILTER | USES_CLOCKS,
};

/* The headings of `weft --help`. */
enum command_topic {
    TOPIC_START,
    TOPIC_READ,
    TOPIC_ANALYSE,
    TOPIC_WRITE,
    TOPIC_ABOUT,
    TOPIC_COUNT,
};

struct command {
    const char *name;
    const char *summary;     /* a phrase of at most 64 characters */
    const char *description; /* sentences; '\n' parts paragraphs */
    const char *examples;    /* command lines, each ending in '\n'; or NULL */
    const char *operands;    /* NULL is "INPUT...", of which there must then be one */
    enum command_topic topic;
    unsigned uses;
    /* One of these hides a common option of the same name or letter. */
    const struct command_option *options;

    /* A command has either `run`, or the two halves after it, which earn it --partial, `weft merge`
     * and MPI. `collect` adds one piece to `result`; `present` has no traces. */
    enum weft_status (*run)(struct job *job, struct weft_error **error);
    enum weft_status (*collect)(struct job *job, const struct weft_selection *piece,
                                struct weft_result *result, struct weft_error **error);
    enum weft_status (*present)(struct job *job, struct weft_result *result,
                                struct weft_error **error);
    /* Under MPI: what the other ranks do while rank 0 presents; or NULL. */
    enum weft_status (*assist)(struct job *job, struct weft_result *result,
                               struct weft_error **error);
    const void *data; /* the command's own */
};

struct given_option {
    const struct command_option *option;
    const char *value; /* "" for a flag */
};

/* One invocation. */
struct job {
    const struct catalog *catalog;
    const struct command *command;
    struct given_option *options; /* in the order given */
    size_t option_count;
    const char **inputs;
    size_t input_count;

    struct weft_traces_options traces_options; /* threads, salvage, progress and Ctrl-C */
    struct weft_traces *traces;
    struct weft_window window;
    struct weft_filter *filter;
    struct weft_selection selection; /* points to the two above where they were given */
    struct weft_output *output;
    enum weft_table_format format;
    size_t limit;        /* of a table's rows; 0 is all */
    int64_t previous_ns; /* of the last event printed */

    bool continues_output;              /* of an earlier step of a live session */
    struct weft_debug_info *debug_info; /* lasts from step to step; or NULL */
    int64_t debug_info_end_ns;          /* of what that has learnt */

    struct weft_sync *sync; /* the clocks that were applied, or NULL */
    const char **evidence; /* inputs that only serve synchronisation; ends with a NULL, or is one */
    const struct weft_sync_module *const *sync_modules; /* of plugins; likewise */
    const struct weft_sync_team *sync_team;             /* under MPI; else NULL */

    struct weft_result *findings; /* holds the warnings so far */
    bool groups_warnings;         /* that are alike, wherever they go */
    bool skipped_damage;          /* success is then exit status 3 */
    size_t failed_count;          /* of rows that match --fail-if; success is then exit status 4 */
};

/* Options are named without dashes. A value is NULL if not given; of several, the last counts. */
bool weft_cli_has(const struct job *job, const char *name);
const char *weft_cli_value(const struct job *job, const char *name);
const char *weft_cli_value_at(const struct job *job, const char *name, size_t index);

/* Leaves `*number` alone if the option was not given. */
enum weft_status weft_cli_number(const struct job *job, const char *name, int64_t least,
                                 int64_t greatest, int64_t *number, struct weft_error **error);

/* For a command that lacks USES_TRACES since it sorts its inputs out first. Opens `job->traces`,
 * then applies clocks, window and filter as far as the command uses them. */
enum weft_status weft_cli_open_traces(struct job *job, const char *const *paths, size_t path_count,
                                      struct weft_error **error);

/* Takes the warnings of `job->traces`, and closes them. The frame does so after the command. */
enum weft_status weft_cli_close_traces(struct job *job, struct weft_error **error);

/* Runs the command on the open traces, into the open output. */
enum weft_status weft_cli_perform(struct job *job, struct weft_error **error);

/* Refuses an output that is an input, holds one, would join its files or replace a recording. */
enum weft_status weft_cli_check_output_path(const struct job *job, const char *path,
                                            struct weft_error **error);

/* Warns, and sets `*is_repeat`, if the file has the bytes of one of the `count` earlier ones. */
enum weft_status weft_cli_check_repeat(struct job *job, const char *path,
                                       const char *const *earlier, size_t count, bool *is_repeat,
                                       struct weft_error **error);

/* Warnings go to standard error when the command ends, each once, and into JSON. */
enum weft_status weft_cli_warn(struct job *job, struct weft_error **error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Under MPI, called by all ranks at once: gives rank 0 the warnings and damage that all have met.
 */
enum weft_status weft_cli_pool_warnings(struct job *job, struct weft_error **error);

/* Writes "weft: ..." to standard error at once. */
void weft_cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sorts, limits and writes a table as the options ask, with the warnings of the job. */
enum weft_status weft_cli_show(struct job *job, struct weft_table *table,
                               struct weft_error **error);

/* The same for a table that comes in steps. Start with zero, and destroy the stream at the end. */
struct showing {
    struct weft_table_stream *stream;
    uint64_t row_count;
};

enum weft_status weft_cli_show_step(struct job *job, struct showing *showing,
                                    struct weft_table *table, bool is_last,
                                    struct weft_error **error);

/* Writes prose to `job->output`, with control characters other than '\n' escaped. */
enum weft_status weft_cli_printf(struct job *job, struct weft_error **error, const char *format,
                                 ...) __attribute__((format(printf, 3, 4)));

/* A JSON string of text from a trace. NULL when memory runs out. */
struct json_object *weft_cli_json_text(const char *text);

/* Adds a member, or an element if `key` is NULL, and takes `value` whatever happens. False if
 * `parent` or `value` is NULL or memory runs out, so that calls can be chained with &&. */
bool weft_cli_json_add(struct json_object *parent, const char *key, struct json_object *value);

/* Adds the job's "warnings" to `object`, writes it to `job->output` and releases it. */
enum weft_status weft_cli_show_json(struct job *job, struct json_object *object,
                                    struct weft_error **error);

/* Ctrl-C and SIGTERM set a flag, interrupt system calls and cancel reading; a second one kills. A
 * command that then fails ends by the signal. One for which the signal is the normal way to stop
 * calls weft_cli_resume, finishes its work and succeeds. */
bool weft_cli_interrupted(void);
void weft_cli_resume(void);

/* Applies --fail-if to a table that is written by other means than weft_cli_show. */
enum weft_status weft_cli_judge(struct job *job, const struct weft_table *table,
                                struct weft_error **error);

#endif
