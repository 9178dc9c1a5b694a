/* The parts of the frame, as they see each other and as weft-mpi sees them. */
#ifndef WEFT_CLI_FRAME_H
#define WEFT_CLI_FRAME_H

#include <stdarg.h>
#include <stdio.h>

#include "command.h"

/* catalog.c: every command, those of plugins included. */
struct catalog {
    struct weft_registry *registry;
    struct weft_plugin **plugins;
    size_t plugin_count;
    const struct weft_sync_module **sync_modules; /* ends with a NULL, or is one */
    size_t sync_module_count;
    struct command *commands;
    size_t count;
    struct command_option *analysis_options;
};

enum weft_status weft_cli_catalog_open(struct catalog *catalog, int argc, char **argv,
                                       struct weft_error **error);
void weft_cli_catalog_close(struct catalog *catalog);
const struct command *weft_cli_catalog_find(const struct catalog *catalog, const char *name);
/* The same for a word that a user typed, which may be wrong. */
enum weft_status weft_cli_catalog_choose(const struct catalog *catalog, const char *word,
                                         const struct command **command, struct weft_error **error);

/* options.c: the options of one command, its own first. */
enum {
    MOST_OPTIONS = 128
};

struct option_list {
    struct listed_option {
        const struct command_option *option;
        const char *heading;
        char letter; /* 0 if it has none, or an earlier option took it */
    } items[MOST_OPTIONS];
    size_t count;
};

void weft_cli_list_options(const struct command *command, struct option_list *list);

/* parse.c. `argv[0]` is passed over. The caller frees `job->options` and `job->inputs`. */
enum weft_status weft_cli_parse(struct job *job, int argc, char **argv, struct weft_error **error);

/* nearest.c: offer each name in turn; `name` is then the likeliest meant, or NULL. */
struct nearest {
    const char *typed;
    size_t typed_length;
    const char *name;
    size_t distance;
};

void weft_cli_offer(struct nearest *nearest, const char *name);

/* help.c */
extern const char weft_cli_summary[];
extern const char weft_cli_inputs_help[];
extern const char *const weft_cli_topic_headings[TOPIC_COUNT];
const char *weft_cli_operands(const struct command *command);

/* Writes about one command, or about them all if it is NULL. */
typedef void text_writer(FILE *out, const struct job *job, const struct command *command);
text_writer weft_cli_write_help;
enum weft_status weft_cli_write_text(const struct job *job, const struct command *command,
                                     text_writer *write, struct weft_output *output,
                                     struct weft_error **error);
/* The same about the command that the operand names, into the job's output. */
enum weft_status weft_cli_write_about(struct job *job, text_writer *write,
                                      struct weft_error **error);

/* terminal.c */
void weft_cli_catch_signals(void);
/* For work that would leave nothing behind, and so need not notice the signal first. */
void weft_cli_die_at_first_signal(void);
void weft_cli_die_if_interrupted(void);
void weft_cli_allow_progress(bool allowed);
bool weft_cli_progress(void *context, uint64_t done_bytes, uint64_t total_bytes);
void weft_cli_show_status(const char *line); /* in the bar's place, for work of no known size */
void weft_cli_clear_progress(void);

/* message.c */
/* The text, with control characters other than newlines escaped. NULL when memory runs out. */
char *weft_cli_format_lines(const char *format, va_list arguments);
void weft_cli_say_warnings(const struct job *job);

/* Goes through warnings from the most serious down, with `*place` 0 at first. NULL at the end. */
const char *weft_cli_next_warning(const struct weft_result *findings, size_t *place);
void weft_cli_say_error(const struct job *job, const struct weft_error *error);
enum weft_status weft_cli_copy_warnings(struct weft_result *to, const struct weft_result *from,
                                        struct weft_error **error);

/* job.c */
enum weft_status weft_cli_read_common_options(struct job *job, struct weft_error **error);
enum weft_status weft_cli_open_inputs(struct job *job, struct weft_error **error);
enum weft_status weft_cli_open_output(struct job *job, struct weft_error **error);
enum weft_status weft_cli_commit_output(struct job *job, struct weft_error **error);
bool weft_cli_is_live(const struct job *job);
enum weft_status weft_cli_execute(struct job *job, struct weft_error **error);

/* live/follow.c: in place of opening the inputs and performing. */
enum weft_status weft_cli_follow(struct job *job, struct weft_error **error);

/* traces.c. Preparing is all that weft_cli_open_traces does once `job->traces` is open. */
enum weft_status weft_cli_prepare_traces(struct job *job, struct weft_error **error);
/* Under MPI, once weft_traces_open_host may have added classes. */
enum weft_status weft_cli_compile_filter(struct job *job, struct weft_error **error);
enum weft_status weft_cli_read_window(struct job *job, struct weft_error **error);
bool weft_cli_has_relative_time(const struct job *job); /* a side of the window is +TIME */
enum weft_status weft_cli_take_warnings(struct job *job, struct weft_error **error);

/* parts.c: the work is cut into `count` parts, the same way by whoever has the same traces. */
struct part {
    uint32_t index;
    uint32_t count;
};

enum weft_status weft_cli_read_part(const struct job *job, struct part *part,
                                    struct weft_error **error);
enum weft_status weft_cli_collect(struct job *job, struct part part, struct weft_result *result,
                                  struct weft_error **error);

/* The same for this rank of `job->sync_team`, called by all at once. The caller destroys `*result`,
 * even on failure. */
enum weft_status weft_cli_collect_in_team(struct job *job, struct weft_result **result,
                                          struct weft_error **error);

/* partial.c */
#define SETTING_COMMAND "command"
enum {
    OPTION_SETTING_BYTES = 128
};

/* The name under which a result records an option. Returns `name`. */
const char *weft_cli_option_setting(const struct command_option *option,
                                    char name[OPTION_SETTING_BYTES]);

/* Adds what a result needs to stand alone: what was asked, the warnings, and any damage. */
enum weft_status weft_cli_seal(struct job *job, struct weft_result *result,
                               struct weft_error **error);
/* Takes those warnings and that damage back. If the command has `present`, it then presents the
 * result or stores it. */
enum weft_status weft_cli_deliver(struct job *job, struct weft_result *result,
                                  struct weft_error **error);

/* program.c. Returns the exit status. `execute` does the work once the command line is understood;
 * a silent program says nothing, as another process speaks for it. */
struct program {
    enum weft_status (*execute)(struct job *job, struct weft_error **error);
    /* NULL, or has the last word on the outcome, however early that came. */
    enum weft_status (*conclude)(enum weft_status status, struct weft_error **error);
    bool silent;
};

/* The limit on open files is raised at the start, which a user's command must not inherit. */
void weft_cli_restore_file_limit(void);

int weft_cli_main(const struct program *program, int argc, char **argv);

#endif
