/* weft/analysis.h: analyses: modules that turn events into a table.
 *
 * An analysis has two halves. Collecting runs it over each host and adds to a result; presenting
 * makes a table of a result, without the traces. So results of pieces can be stored and merged.
 */
#ifndef WEFT_ANALYSIS_H
#define WEFT_ANALYSIS_H

#include <weft/cursor.h>
#include <weft/result.h>
#include <weft/state.h>

/* Writing an analysis. */

struct weft_run; /* one analysis at work, on one host or on presenting */

struct weft_question;
struct weft_sync;

/* What a question is put to. */
struct weft_inquiry {
    size_t size;
    const struct weft_traces *traces;
    const struct weft_selection *selection; /* or NULL */
    const struct weft_sync *clocks;         /* that were applied to the traces; or NULL */
    const struct weft_inquiry *before;      /* for an analysis that compares; or NULL */
    struct weft_result *result; /* the library sets this alone, to present what `collect` added */
};

enum weft_analysis_flag {
    WEFT_ANALYSIS_NEEDS_ONE_CLOCK = 1 << 0, /* several hosts should be synchronised first */
};

/* A list of these ends with a NULL name. */
struct weft_analysis_option {
    const char *name;     /* without dashes */
    const char *argument; /* such as "N" or "a|b|c"; NULL for a flag */
    const char *help;
};

/* Each run has its own `context`, of `context_bytes` zeros at first. Runs of different hosts may be
 * at work in different threads. Any function may be NULL. */
struct weft_analysis {
    size_t size;
    const char *name;
    const char *summary;     /* a phrase */
    const char *description; /* sentences; or NULL */
    const char *examples;    /* command lines, each ending in '\n'; or NULL */
    const struct weft_analysis_option *options;
    size_t context_bytes;

    /* First in both halves: reads the arguments, opens the tallies, and may ask for the state. */
    enum weft_status (*prepare)(void *context, struct weft_run *run, struct weft_error **error);

    /* Before a host's events, then for each of its classes; these two add the hooks. */
    enum weft_status (*start)(void *context, struct weft_run *run, struct weft_error **error);
    enum weft_status (*bind)(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error);
    /* After a host's events. */
    enum weft_status (*finish)(void *context, struct weft_run *run, struct weft_error **error);

    /* If NULL, the table is that of the first tally opened. */
    enum weft_status (*present)(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error);

    /* Last in both halves, also after a failure. */
    void (*release)(void *context);

    /* These two replace all the functions above, for an analysis that reads the set as it sees
     * fit. Without `collect`, its results cannot be stored or merged. */
    enum weft_status (*answer)(const struct weft_question *question,
                               const struct weft_inquiry *inquiry, struct weft_table **table,
                               struct weft_error **error);
    enum weft_status (*collect)(const struct weft_question *question,
                                const struct weft_inquiry *piece, struct weft_result *result,
                                struct weft_error **error);
    size_t flags;
};

/* NULL if the option was not given, and "" for a flag that was. Of several, the last counts. */
WEFT_API const char *weft_run_argument(const struct weft_run *run, const char *name);

/* As weft_result_open_tally, in the result that this run adds to or presents. */
WEFT_API enum weft_status weft_run_open_tally(struct weft_run *run, const char *name,
                                              const struct weft_tally_column *columns,
                                              size_t column_count, size_t keep,
                                              struct weft_tally **tally, struct weft_error **error);

/* Zeroed memory that lasts as long as the run. NULL when memory runs out. */
WEFT_API void *weft_run_allocate(struct weft_run *run, size_t bytes);

/* Adds a warning to the result. A figure that depends on the window belongs in a tally instead. */
WEFT_API enum weft_status weft_run_warn(struct weft_run *run, struct weft_error **error,
                                        const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Called in `prepare`, this makes weft_run_state work from `start` to `finish`. */
WEFT_API void weft_run_use_state(struct weft_run *run);
WEFT_API struct weft_state *weft_run_state(const struct weft_run *run);

/* From `start` to `finish`: the host, and the window that is being collected. */
WEFT_API const struct weft_host *weft_run_host(const struct weft_run *run);
WEFT_API struct weft_window weft_run_window(const struct weft_run *run);

/* Hooks get the selected events in time order, and run in the order added. */
typedef enum weft_status weft_hook(void *data, const struct weft_event *event,
                                   struct weft_error **error);

enum weft_moment {
    WEFT_BEFORE_STATE = 0, /* the state is as it was before the event */
    WEFT_AFTER_STATE = 1,
};

WEFT_API enum weft_status weft_run_hook_class(struct weft_run *run,
                                              const struct weft_class *event_class,
                                              enum weft_moment moment, weft_hook *hook, void *data,
                                              struct weft_error **error);

/* Hooks every class whose name matches a pattern with `*` and `?`; "*" is every event. */
WEFT_API enum weft_status weft_run_hook_name(struct weft_run *run, const char *pattern,
                                             enum weft_moment moment, weft_hook *hook, void *data,
                                             struct weft_error **error);

/* Finding an analysis. */

struct weft_registry;

/* It starts with the analyses that are built in. */
WEFT_API enum weft_status weft_registry_create(struct weft_registry **registry,
                                               struct weft_error **error);
WEFT_API void weft_registry_destroy(struct weft_registry *registry);

/* Copies the table, but not what it points to. A name that is taken is refused. */
WEFT_API enum weft_status weft_registry_add(struct weft_registry *registry,
                                            const struct weft_analysis *analysis,
                                            struct weft_error **error);
WEFT_API size_t weft_registry_count(const struct weft_registry *registry);
WEFT_API const struct weft_analysis *weft_registry_at(const struct weft_registry *registry,
                                                      size_t index);
WEFT_API const struct weft_analysis *weft_registry_find(const struct weft_registry *registry,
                                                        const char *name); /* or NULL */

/* Running an analysis. */

struct weft_argument {
    const char *name;
    const char *value; /* "" for a flag */
};

struct weft_question {
    const struct weft_analysis *analysis;
    const struct weft_argument *arguments;
    size_t argument_count;
    const char *label; /* tells apart questions to one analysis in one result; or NULL */
};

/* As weft_run_argument. */
WEFT_API const char *weft_question_argument(const struct weft_question *question, const char *name);

/* The table of any analysis, with its warnings, though not those of the traces. */
WEFT_API enum weft_status weft_analysis_answer(const struct weft_question *question,
                                               const struct weft_inquiry *inquiry,
                                               struct weft_table **table,
                                               struct weft_error **error);

/* Answers all the questions in one pass over `selection`, and adds to `result`. If the selection is
 * a piece of a larger job, `whole` is that job's window, at whose beginning the periods of a time
 * series start; else NULL. An open side of it stands for the set's first or last event. */
WEFT_API enum weft_status
weft_analysis_collect(const struct weft_traces *traces, const struct weft_question *questions,
                      size_t question_count, const struct weft_selection *selection,
                      const struct weft_window *whole, struct weft_result *result,
                      struct weft_error **error);

/* The table is in the analysis's own order. The result's warnings are not copied into it. */
WEFT_API enum weft_status weft_analysis_present(const struct weft_question *question,
                                                struct weft_result *result,
                                                struct weft_table **table,
                                                struct weft_error **error);

#endif
