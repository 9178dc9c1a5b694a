/* A path as tables, with what its traces lack. */
#include "analysis/path/history.h"
#include "base/error.h"

enum {
    MILLION = 1000000
};

static struct weft_cell length_of(int64_t begin_ns, int64_t end_ns)
{
    return weft_cell_unsigned((uint64_t)end_ns - (uint64_t)begin_ns);
}

static enum weft_status list_segments(const struct weft_path *path, struct weft_table **table,
                                      struct weft_error **error)
{
    static const struct weft_column columns[] = {
        {"host", WEFT_UNIT_LABEL, 0},
        {"tid", WEFT_UNIT_THREAD, 0},
        {"thread", WEFT_UNIT_LABEL, 0},
        {"state", WEFT_UNIT_LABEL, 0},
        {"begin_ns", WEFT_UNIT_INSTANT, 0},
        {"end_ns", WEFT_UNIT_INSTANT, WEFT_COLUMN_FOR_SCRIPTS},
        {"duration_ns", WEFT_UNIT_DURATION, 0},
        {"syscall", WEFT_UNIT_LABEL, 0},
        {"detail", WEFT_UNIT_LABEL, 0},
        {"depth", WEFT_UNIT_LABEL, WEFT_COLUMN_FOR_SCRIPTS},
        {"holder_tid", WEFT_UNIT_THREAD, WEFT_COLUMN_FOR_SCRIPTS},
        {"sender", WEFT_UNIT_LABEL, WEFT_COLUMN_FOR_SCRIPTS},
        {"sector", WEFT_UNIT_LABEL, WEFT_COLUMN_FOR_SCRIPTS},
        {"uncertainty_ns", WEFT_UNIT_DURATION, 0},
    };
    const struct weft_cell none = {0};
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    for (size_t i = 0; i < path->segments.count; i++) {
        const struct weft_path_segment *segment = &path->segments.items[i];
        const struct weft_cell cells[COUNT_OF(columns)] = {
            weft_cell_text(weft_host_name(segment->host)),
            weft_cell_signed(segment->thread->tid),
            weft_cell_text(segment->thread->name),
            weft_cell_text(weft_path_state_name(segment->state)),
            weft_cell_time(segment->begin_ns),
            weft_cell_time(segment->end_ns),
            length_of(segment->begin_ns, segment->end_ns),
            weft_cell_text(segment->syscall),
            weft_cell_text(segment->detail),
            weft_cell_signed(segment->depth),
            segment->holder ? weft_cell_signed(segment->holder->tid) : none,
            segment->sender ? weft_cell_text(weft_host_name(segment->sender)) : none,
            segment->sector >= 0 ? weft_cell_signed(segment->sector) : none,
            weft_cell_time(segment->uncertainty_ns),
        };
        TRY(weft_table_add_row(*table, cells, error));
    }
    return WEFT_OK;
}

enum cause_column {
    CAUSE_TOTAL = 6, /* after the keys */
    CAUSE_SEGMENTS,
    CAUSE_UNCERTAINTY,
    CAUSE_UNBOUNDED,
    CAUSE_COLUMNS,
};

static const struct weft_tally_column cause_columns[CAUSE_COLUMNS] = {
    {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"tid", WEFT_UNIT_THREAD, WEFT_AGGREGATE_KEY},
    {"thread", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"state", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"syscall", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"detail", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"total_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
    {"segments", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    {"uncertainty_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
    {"unbounded", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
};

struct ranking {
    struct weft_table *table;
    uint64_t whole_ns;
};

static enum weft_status add_cause(void *context, const struct weft_tally_row *row,
                                  struct weft_error **error)
{
    const struct ranking *ranking = context;
    const struct weft_cell *sums = row->cells;
    const double share = (double)(uint64_t)sums[CAUSE_TOTAL].integer / (double)ranking->whole_ns;
    struct weft_cell cells[CAUSE_COLUMNS] = {0};
    for (size_t i = 0; i <= CAUSE_TOTAL; i++) {
        cells[i] = sums[i];
    }
    cells[CAUSE_TOTAL + 1] = weft_cell_signed((int64_t)(share * MILLION));
    cells[CAUSE_TOTAL + 2] = sums[CAUSE_SEGMENTS];
    if (sums[CAUSE_UNBOUNDED].integer == 0) {
        cells[CAUSE_TOTAL + 3] = sums[CAUSE_UNCERTAINTY];
    }
    return weft_table_add_row(ranking->table, cells, error);
}

static enum weft_status rank_causes(const struct weft_path *path, struct weft_tally *sums,
                                    struct weft_table **table, struct weft_error **error)
{
    for (size_t i = 0; i < path->segments.count; i++) {
        const struct weft_path_segment *segment = &path->segments.items[i];
        const struct weft_cell cells[CAUSE_COLUMNS] = {
            weft_cell_text(weft_host_name(segment->host)),
            weft_cell_signed(segment->thread->tid),
            weft_cell_text(segment->thread->name),
            weft_cell_text(weft_path_state_name(segment->state)),
            weft_cell_text(segment->syscall),
            weft_cell_text(segment->detail),
            length_of(segment->begin_ns, segment->end_ns),
            weft_cell_signed(1),
            weft_cell_time(segment->uncertainty_ns),
            weft_cell_signed(segment->uncertainty_ns == WEFT_TIME_UNKNOWN),
        };
        TRY(weft_tally_add(sums, cells, NULL, error));
    }
    struct weft_column columns[CAUSE_COLUMNS] = {
        [CAUSE_TOTAL + 1] = {"share_ppm", WEFT_UNIT_SHARE, WEFT_COLUMN_FOR_PEOPLE},
        {"segments", WEFT_UNIT_COUNT, 0},
        {"uncertainty_ns", WEFT_UNIT_DURATION, 0},
    };
    for (size_t i = 0; i <= CAUSE_TOTAL; i++) {
        columns[i] = (struct weft_column){cause_columns[i].name, cause_columns[i].unit, 0};
    }
    TRY(weft_table_create(columns, COUNT_OF(columns), table, error));
    struct ranking ranking = {*table,
                              (uint64_t)path->window.end_ns - (uint64_t)path->window.begin_ns};
    TRY(weft_tally_visit(sums, add_cause, &ranking, error));
    return weft_table_sort(*table, "total_ns", error);
}

static enum weft_status list_causes(const struct weft_path *path, struct weft_table **table,
                                    struct weft_error **error)
{
    struct weft_tally *sums = NULL;
    TRY(weft_tally_create(cause_columns, CAUSE_COLUMNS, 0, &sums, error));
    const enum weft_status status = rank_causes(path, sums, table, error);
    weft_tally_destroy(sums);
    return status;
}

const char weft_unmatched_packet_warning[] =
    "the path ends at a packet whose sending is in no trace; record "
    "net_dev_queue and net_if_receive_skb on both hosts (with perf or "
    "ftrace, the probes weft:packet_out and weft:packet_in)";

const char *weft_path_host_lack(const struct path_host *host)
{
    const struct recording *recording = host->recording;
    if (!recording->has_switches) {
        return "the trace does not show which thread sent a packet; record sched_switch";
    }
    if (!recording->has_wait_reasons) {
        return "the trace does not say why a thread left its CPU, so its waits are unknown";
    }
    if (!recording->has_wakes) {
        return "the trace does not show who ends a wait; record sched_waking";
    }
    if (!recording->has_waking) {
        return "without sched_waking, a wake from another CPU may be credited to the wrong thread";
    }
    if (!recording->has_softirqs || !recording->has_irqs || !recording->has_timers) {
        return "a wake by a timer or an interrupt may be credited to the thread that it "
               "interrupted; record irq_* and timer_*";
    }
    return NULL;
}

static enum weft_status warn_of_lacks(const struct weft_path *path, struct weft_table *table,
                                      struct weft_error **error)
{
    for (size_t i = 0; i < path->hosts.count; i++) {
        const struct path_host *host = path->hosts.items[i];
        const char *lack = weft_path_host_lack(host);
        if (lack) {
            TRY(weft_table_warn(table, error, "%s: %s", weft_host_name(host->host), lack));
        }
    }
    if (path->has_unseen_request) {
        TRY(weft_table_warn(
            table, error,
            "a disk may be credited with time in which it had no request; record block_rq_*"));
    }
    return path->has_unmatched_packet
               ? weft_table_warn(table, error, "%s", weft_unmatched_packet_warning)
               : WEFT_OK;
}

enum weft_status weft_path_tabulate(const struct weft_path *path, enum weft_path_view view,
                                    struct weft_table **table, struct weft_error **error)
{
    *table = NULL;
    enum weft_status status = view == WEFT_PATH_CAUSES ? list_causes(path, table, error)
                                                       : list_segments(path, table, error);
    if (status == WEFT_OK) {
        status = warn_of_lacks(path, *table, error);
    }
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}
