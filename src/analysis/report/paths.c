/* The paths of a report: of the wait that it explains, and of the slow ones like it. */
#include <string.h>

#include "analysis/path/history.h"
#include "analysis/report/report.h"
#include "base/windows.h"

enum {
    LEAST_WAITS_OF_RANK = MOST_PACKET_SEARCHES, /* nor would fewer repay reading their host */
    CAUSE_KEYS = 6,                             /* the first columns of a table of causes */
};

/* The time of paths by state, with both waits for a CPU under the first. */
struct kind_sums {
    int64_t ns[WEFT_PATH_INTERRUPT + 1];
    int64_t whole_ns;
};

static const char *kind_of(const char *state)
{
    const bool is_for_cpu = strcmp(state, weft_path_state_name(WEFT_PATH_PREEMPTED)) == 0 ||
                            strcmp(state, weft_path_state_name(WEFT_PATH_WOKEN)) == 0;
    return is_for_cpu ? "wait_cpu" : state;
}

static const char *kind_name(size_t state)
{
    return kind_of(weft_path_state_name((enum weft_path_state)state));
}

static void add_kinds(struct kind_sums *sums, const struct weft_path *path)
{
    for (size_t i = 0; i < weft_path_segment_count(path); i++) {
        const struct weft_path_segment *step = weft_path_segment(path, i);
        const struct weft_cell length_ns =
            weft_cell_unsigned((uint64_t)step->end_ns - (uint64_t)step->begin_ns);
        int64_t *sum =
            &sums->ns[step->state == WEFT_PATH_WOKEN ? WEFT_PATH_PREEMPTED : step->state];
        *sum = weft_report_sum(*sum, length_ns);
        sums->whole_ns = weft_report_sum(sums->whole_ns, length_ns);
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
                                          weft_report_share(sums->ns[i], sums->whole_ns)};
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
        if (strcmp(kind_of(weft_report_text(causes, row, "state")), kind_name(greatest)) == 0) {
            return row;
        }
    }
    return 0;
}

/* The paths of a series. Rank 0 follows the wait to explain, and the slow ones are shared out. */
struct following {
    const struct wait_series *series;
    struct weft_report *report;
    size_t first_slow; /* of this rank */
    struct weft_result *result;
    struct kind_sums kinds;
};

/* `causes` is of any path. */
static enum weft_status open_sums(struct weft_result *result, const struct weft_table *causes,
                                  struct weft_tally **sums, struct weft_error **error)
{
    struct weft_tally_column columns[] = {
        [CAUSE_KEYS] = {"waits", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
        {"total_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
        {"max_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_GREATEST},
    };
    for (size_t i = 0; i < CAUSE_KEYS; i++) {
        const struct weft_column *key = weft_table_column(causes, i);
        columns[i] = (struct weft_tally_column){key->name, key->unit, WEFT_AGGREGATE_KEY};
    }
    return weft_result_open_tally(result, "slow", columns, COUNT_OF(columns), 0, sums, error);
}

static enum weft_status add_main_cause(void *context, size_t index, struct weft_error **error)
{
    struct following *following = context;
    const struct wait_series *series = following->series;
    const struct weft_window wait = series->slow.items[following->first_slow + index];
    struct weft_path *path = NULL;
    struct weft_table *causes = NULL;
    struct weft_tally *sums = NULL;
    TRY(weft_path_create(following->report->history, series->host, series->tid, wait, &path,
                         error));
    enum weft_status status = weft_path_tabulate(path, WEFT_PATH_CAUSES, &causes, error);
    if (status == WEFT_OK) {
        status = open_sums(following->result, causes, &sums, error);
    }
    if (status == WEFT_OK) {
        const struct weft_cell length_ns = weft_cell_unsigned(weft_length_ns(wait));
        struct weft_cell cells[] = {[CAUSE_KEYS] = weft_cell_signed(1), length_ns, length_ns};
        const size_t row = main_cause(path, causes);
        for (size_t i = 0; i < CAUSE_KEYS; i++) {
            cells[i] = weft_table_cell(causes, row, i);
        }
        add_kinds(&following->kinds, path);
        status = weft_tally_add(sums, cells, NULL, error);
    }
    weft_table_destroy(causes);
    weft_path_destroy(path);
    return status;
}

static enum weft_status gather_kinds(const struct weft_sync_team *team, struct kind_sums *sums,
                                     struct weft_error **error)
{
    struct wire wire = {0};
    WIRE(&wire, *sums);
    *sums = (struct kind_sums){0};
    const enum weft_status status = weft_wire_share(&wire, team, TO_LEADER, error);
    while (status == WEFT_OK && weft_wire_has_more(&wire)) {
        struct kind_sums told;
        WIRE(&wire, told);
        for (size_t i = 0; i < COUNT_OF(told.ns); i++) {
            sums->ns[i] = weft_report_sum(sums->ns[i], weft_cell_signed(told.ns[i]));
        }
        sums->whole_ns = weft_report_sum(sums->whole_ns, weft_cell_signed(told.whole_ns));
    }
    weft_buffer_release(&wire.buffer);
    return status;
}

static enum weft_status rank_slow_causes(const struct weft_sync_team *team,
                                         struct following *following, struct weft_error **error)
{
    const struct wait_series *series = following->series;
    struct weft_report *report = following->report;
    const size_t total = series->slow.count;
    const size_t share = team ? MAXIMUM(total / team->rank_count + 1, LEAST_WAITS_OF_RANK) : total;
    following->first_slow = team ? MINIMUM(share * team->rank, total) : 0;
    const size_t count = MINIMUM(share, total - following->first_slow);
    TRY(team && count > 0
            ? weft_open_for_reading(report->history->traces, series->host, NULL, error)
            : WEFT_OK);
    TRY(weft_history_follow_each(report->history, count, add_main_cause, following, error));
    TRY(weft_result_gather(following->result, team, error));
    TRY(gather_kinds(team, &following->kinds, error));
    if (!weft_team_leads(team)) {
        return WEFT_OK;
    }
    struct weft_tally *sums = NULL;
    TRY(open_sums(following->result, report->tables[FINDING_CAUSES], &sums, error));
    TRY(weft_tally_to_table(sums, &report->tables[FINDING_SLOW], error));
    TRY(rank_kinds(&following->kinds, &report->tables[FINDING_SLOW_KINDS], error));
    return weft_table_sort(report->tables[FINDING_SLOW], "total_ns", error);
}

static enum weft_status follow_wait(void *context, size_t index, struct weft_error **error)
{
    (void)index;
    const struct following *following = context;
    const struct wait_series *series = following->series;
    struct weft_report *report = following->report;
    TRY(weft_path_create(report->history, series->host, series->tid, series->window, &report->path,
                         error));
    TRY(weft_path_tabulate(report->path, WEFT_PATH_CAUSES, &report->tables[FINDING_CAUSES], error));
    struct kind_sums sums = {0};
    add_kinds(&sums, report->path);
    return rank_kinds(&sums, &report->tables[FINDING_KINDS], error);
}

enum weft_status weft_report_follow(struct weft_report *report, const struct wait_series *series,
                                    const struct weft_inquiry *inquiry,
                                    const struct weft_sync_team *team, struct weft_error **error)
{
    bool has_slow = false;
    for (size_t i = 0; series->slow.count > 1 && i < series->slow.count; i++) {
        has_slow |= memcmp(&series->slow.items[i], &series->window, sizeof series->window) == 0;
    }
    const struct weft_history_options options = {.size = sizeof options,
                                                 .window = has_slow ? series->slow.items
                                                                    : &series->window,
                                                 .window_count = has_slow ? series->slow.count : 1,
                                                 .clocks = inquiry->clocks};
    TRY(weft_history_create(inquiry->traces, &options, &report->history, error));
    weft_history_join_team(report->history, team);
    struct following following = {.series = series, .report = report};
    TRY(weft_history_follow_each(report->history, weft_team_leads(team), follow_wait, &following,
                                 error));
    if (!has_slow) {
        return WEFT_OK;
    }
    TRY(weft_result_create(&following.result, error));
    const enum weft_status status = rank_slow_causes(team, &following, error);
    weft_result_destroy(following.result);
    return status;
}
