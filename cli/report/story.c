#include "report/story.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_FOR_A_MEDIAN = 10
};

const char *weft_cli_kind_of(const char *state)
{
    const bool is_for_cpu = strcmp(state, weft_path_state_name(WEFT_PATH_PREEMPTED)) == 0 ||
                            strcmp(state, weft_path_state_name(WEFT_PATH_WOKEN)) == 0;
    return is_for_cpu ? "wait_cpu" : state;
}

/* By state, with both waits for a CPU under the first. */
struct kind_sums {
    int64_t ns[WEFT_PATH_INTERRUPT + 1];
    int64_t whole_ns;
};

static const char *kind_name(size_t state)
{
    return weft_cli_kind_of(weft_path_state_name((enum weft_path_state)state));
}

static void add_kinds(struct kind_sums *sums, const struct weft_path *path)
{
    for (size_t i = 0; i < weft_path_segment_count(path); i++) {
        const struct weft_path_segment *step = weft_path_segment(path, i);
        const struct weft_cell length_ns =
            weft_cell_unsigned((uint64_t)step->end_ns - (uint64_t)step->begin_ns);
        int64_t *sum =
            &sums->ns[step->state == WEFT_PATH_WOKEN ? WEFT_PATH_PREEMPTED : step->state];
        *sum = weft_cli_sum(*sum, length_ns);
        sums->whole_ns = weft_cli_sum(sums->whole_ns, length_ns);
    }
}

static enum weft_status rank_kinds(const struct kind_sums *sums, struct weft_table **table,
                                   struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"kind", WEFT_UNIT_LABEL, 0},
        {"total_ns", WEFT_UNIT_DURATION, 0},
        {"share_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_PEOPLE},
    };
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t i = 0; i < COUNT_OF(sums->ns); i++) {
        const struct weft_cell cells[] = {weft_cell_text(kind_name(i)),
                                          weft_cell_signed(sums->ns[i]),
                                          weft_cli_share(sums->ns[i], sums->whole_ns)};
        TRY(sums->ns[i] > 0 ? weft_table_add_row(*table, cells, error) : WEFT_OK);
    }
    return weft_table_sort(*table, "total_ns", error);
}

/* The row of the greatest cause of the greatest kind. */
static size_t main_cause(const struct weft_path *path, const struct weft_table *causes)
{
    struct kind_sums sums = {0};
    add_kinds(&sums, path);
    size_t greatest = 0;
    for (size_t i = 1; i < COUNT_OF(sums.ns); i++) {
        greatest = sums.ns[i] > sums.ns[greatest] ? i : greatest;
    }
    for (size_t row = 0; row < weft_table_row_count(causes); row++) {
        if (strcmp(weft_cli_kind_of(weft_cli_text(causes, row, "state")), kind_name(greatest)) ==
            0) {
            return row;
        }
    }
    return 0;
}

static enum weft_status follow(struct job *job, const struct weft_host *host, int64_t tid,
                               struct weft_window window, struct story *story,
                               struct weft_error **error)
{
    TRY(weft_path_create(story->history, host, tid, window, &story->path, error));
    TRY(weft_path_tabulate(story->path, WEFT_PATH_CAUSES, &story->causes, error));
    struct kind_sums sums = {0};
    add_kinds(&sums, story->path);
    TRY(rank_kinds(&sums, &story->kinds, error));
    return weft_cli_adopt_warnings(job, story->causes, error);
}

static enum weft_status open_history(const struct job *job, const struct weft_window *windows,
                                     size_t count, struct story *story, struct weft_error **error)
{
    const struct weft_history_options options = {
        .size = sizeof options, .window = windows, .window_count = count, .clocks = job->sync};
    return weft_history_create(job->traces, &options, &story->history, error);
}

enum weft_status weft_cli_story_open(struct job *job, const struct weft_host *host, int64_t tid,
                                     struct weft_window window, struct story *story,
                                     struct weft_error **error)
{
    TRY(open_history(job, &window, 1, story, error));
    return follow(job, host, tid, window, story, error);
}

/* The waits of one thread in one system call. */
struct series {
    const struct weft_host *host;
    int64_t tid;
    const char *syscall;
    int64_t median_ns;
    struct weft_window *slow; /* in order */
    size_t slow_count;
};

static struct weft_window window_of(const struct weft_table *waits, size_t row)
{
    const int64_t begin_ns = weft_cli_cell(waits, row, "begin_ns").integer;
    const uint64_t length_ns = (uint64_t)weft_cli_cell(waits, row, "duration_ns").integer;
    return (struct weft_window){begin_ns, (int64_t)((uint64_t)begin_ns + length_ns)};
}

static enum weft_status find_slow_waits(const struct job *job, enum story_scope scope,
                                        struct series *series, struct weft_error **error)
{
    char least[WEFT_QUANTITY_BYTES];
    (void)snprintf(least, sizeof least, "%" PRId64 "ns", series->median_ns * SLOW_FACTOR);
    const struct weft_argument arguments[] = {
        {"least", least},
        {"tid", QUANTITY(series->tid, WEFT_UNIT_LABEL)},
        {"syscall", series->syscall},
        {"worst", QUANTITY(SLOW_LIMIT, WEFT_UNIT_LABEL)},
        {"all", ""},
    };
    const struct weft_question question = {
        .analysis = weft_path_wait_finder(),
        .arguments = arguments,
        .argument_count = COUNT_OF(arguments) - (scope != STORY_AMONG_ALL),
    };
    struct weft_selection selection = job->selection;
    selection.host = series->host;
    struct weft_table *waits = NULL;
    TRY(weft_cli_ask(job, &question, &selection, &waits, error));
    series->slow = calloc(weft_table_row_count(waits) + 1, sizeof *series->slow);
    const enum weft_status status =
        series->slow ? weft_table_sort(waits, "begin_ns", error) : FAIL_MEMORY(error);
    int64_t end_ns = INT64_MIN;
    for (size_t row = 0; series->slow && row < weft_table_row_count(waits); row++) {
        const struct weft_window window = window_of(waits, row);
        /* Only a trace that contradicts itself has a thread wait twice at once. */
        if (window.begin_ns >= end_ns) {
            series->slow[series->slow_count++] = window;
            end_ns = window.end_ns;
        }
    }
    weft_table_destroy(waits);
    return status;
}

enum {
    CAUSE_KEYS = 6 /* the first columns of a table of causes */
};

static enum weft_status add_main_cause(const struct series *series, struct weft_window wait,
                                       struct weft_history *history, struct weft_tally *sums,
                                       struct kind_sums *kinds, struct weft_error **error)
{
    struct weft_path *path = NULL;
    struct weft_table *causes = NULL;
    TRY(weft_path_create(history, series->host, series->tid, wait, &path, error));
    enum weft_status status = weft_path_tabulate(path, WEFT_PATH_CAUSES, &causes, error);
    if (status == WEFT_OK) {
        const struct weft_cell length_ns =
            weft_cell_unsigned((uint64_t)wait.end_ns - (uint64_t)wait.begin_ns);
        struct weft_cell cells[] = {[CAUSE_KEYS] = weft_cell_signed(1), length_ns, length_ns};
        const size_t row = main_cause(path, causes);
        for (size_t i = 0; i < CAUSE_KEYS; i++) {
            cells[i] = weft_table_cell(causes, row, i);
        }
        add_kinds(kinds, path);
        status = weft_tally_add(sums, cells, NULL, error);
    }
    weft_table_destroy(causes);
    weft_path_destroy(path);
    return status;
}

static enum weft_status rank_slow_causes(const struct series *series, struct story *story,
                                         struct weft_error **error)
{
    struct weft_tally_column columns[] = {
        [CAUSE_KEYS] = {"waits", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"total_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
        {"max_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_GREATEST},
    };
    for (size_t i = 0; i < CAUSE_KEYS; i++) {
        const struct weft_column *key = weft_table_column(story->causes, i);
        columns[i] = (struct weft_tally_column){key->name, key->unit, WEFT_AGGREGATE_KEY};
    }
    struct weft_tally *sums = NULL;
    TRY(weft_tally_create(columns, COUNT_OF(columns), 0, &sums, error));
    struct kind_sums kinds = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < series->slow_count; i++) {
        status = add_main_cause(series, series->slow[i], story->history, sums, &kinds, error);
    }
    if (status == WEFT_OK) {
        status = weft_tally_to_table(sums, &story->slow_causes, error);
    }
    weft_tally_destroy(sums);
    story->slow_count = series->slow_count;
    TRY(status);
    TRY(rank_kinds(&kinds, &story->slow_kinds, error));
    return weft_table_sort(story->slow_causes, "total_ns", error);
}

static bool is_among_slow(const struct series *series, struct weft_window wait)
{
    for (size_t i = 0; i < series->slow_count; i++) {
        if (series->slow[i].begin_ns == wait.begin_ns && series->slow[i].end_ns == wait.end_ns) {
            return true;
        }
    }
    return false;
}

static enum weft_status open_among(struct job *job, const struct series *series,
                                   struct weft_window longest, struct story *story,
                                   struct weft_error **error)
{
    if (series->slow_count < 2 || !is_among_slow(series, longest)) {
        return weft_cli_story_open(job, series->host, series->tid, longest, story, error);
    }
    TRY(open_history(job, series->slow, series->slow_count, story, error));
    TRY(follow(job, series->host, series->tid, longest, story, error));
    return rank_slow_causes(series, story, error);
}

enum weft_status weft_cli_story_open_wait(struct job *job, const struct weft_table *waits,
                                          enum story_scope scope, struct story *story,
                                          struct weft_error **error)
{
    struct series series = {
        .host = weft_cli_find_host(job->traces, weft_cli_text(waits, 0, "host")),
        .tid = weft_cli_cell(waits, 0, "tid").integer,
        .syscall = weft_cli_text(waits, 0, "syscall"),
        .median_ns = weft_cli_cell(waits, 0, "p50_ns").integer,
    };
    /* To find them takes a pass, which one alone is not worth. */
    const bool has_slow =
        scope != STORY_ALONE && weft_cli_cell(waits, 0, "count").integer >= LEAST_FOR_A_MEDIAN &&
        weft_cli_cell(waits, 0, "runner_up_ns").integer / SLOW_FACTOR >= series.median_ns;
    enum weft_status status = has_slow ? find_slow_waits(job, scope, &series, error) : WEFT_OK;
    if (status == WEFT_OK) {
        status = open_among(job, &series, window_of(waits, 0), story, error);
    }
    free(series.slow);
    return status;
}

void weft_cli_story_close(struct story *story)
{
    weft_table_destroy(story->slow_causes);
    weft_table_destroy(story->slow_kinds);
    weft_table_destroy(story->causes);
    weft_table_destroy(story->kinds);
    weft_path_destroy(story->path);
    weft_history_destroy(story->history);
}
