#include "analysis/path/ranking.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/locks/watch.h"
#include "analysis/path/calls.h"
#include "analysis/path/tracer.h"
#include "base/error.h"

enum {
    WORST_LIMIT = 1000000,
    /* A thread that waits this often in one call is surely at work. */
    STEADY_COUNT = 100,
    PER_MILLE = 1000,
    FOR_REPLY = 2,
};

enum series_column {
    SERIES_HOST,
    SERIES_TID,
    SERIES_BIRTH,
    SERIES_SYSCALL,
    SERIES_FOR_WORK, /* 0, 1 or FOR_REPLY */
    SERIES_THREAD,
    SERIES_INTEREST,
    SERIES_DURATIONS,
    SERIES_LONGEST, /* its countdown as text, which the greatest duration wins */
    SERIES_COLUMNS,
};

enum single_column {
    SINGLE_DURATION,
    SINGLE_COUNTDOWN,
    SINGLE_HOST,
    SINGLE_TID,
    SINGLE_COLUMNS,
};

enum interest {
    INTEREST_TRACER,
    INTEREST_IDLE, /* most likely waiting for work to come */
    INTEREST_KERNEL,
    INTEREST_PROGRAM,
    /* A server's thread in a futex may just be idle in its pool, so it yields to a steady client.
     * The kernel's threads make no calls, which tells the two apart. */
    INTEREST_POOL = INTEREST_KERNEL,
};

enum weft_status weft_ranking_open(struct wait_ranking *ranking, struct weft_run *run,
                                   struct weft_error **error)
{
    static const struct weft_tally_column series[SERIES_COLUMNS] = {
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"tid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"birth_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_KEY},
        {"syscall", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"for_work", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"thread", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
        {"interest", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LEAST},
        {"durations", WEFT_UNIT_DURATION, WEFT_AGGREGATE_HISTOGRAM},
        {"longest", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    };
    static const struct weft_tally_column singles[SINGLE_COLUMNS] = {
        {"duration_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_KEY},
        {"countdown", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
        {"tid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    };
    ranking->run = run;
    TRY(weft_run_count_argument(run, "worst", WORST_LIMIT, &ranking->worst_count, error));
    return ranking->worst_count > 0
               ? weft_run_open_tally(run, "waits", singles, SINGLE_COLUMNS, ranking->worst_count,
                                     &ranking->tally, error)
               : weft_run_open_tally(run, "series", series, SERIES_COLUMNS, 0, &ranking->tally,
                                     error);
}

/* A tally keeps the greatest, and of equal waits the earliest is to win. Its own inverse. */
static uint64_t countdown_of(uint64_t time_ns)
{
    return (uint64_t)INT64_MAX - time_ns;
}

bool weft_ranking_add_wait(const struct wait_ranking *ranking, const struct weft_thread *thread,
                           struct weft_window span)
{
    const struct weft_cell cells[SINGLE_COLUMNS] = {
        weft_cell_unsigned((uint64_t)span.end_ns - (uint64_t)span.begin_ns),
        weft_cell_unsigned(countdown_of((uint64_t)span.begin_ns)),
        weft_cell_text(weft_host_name(ranking->run->host)),
        weft_cell_signed(thread->tid),
    };
    return weft_tally_add(ranking->tally, cells, NULL, NULL) == WEFT_OK;
}

static enum interest interest_of(const struct recording *recording,
                                 const struct weft_thread *thread, const struct series *series)
{
    if (weft_thread_is_tracer(thread)) {
        return INTEREST_TRACER;
    }
    if (series->is_for_work || (series->call && !series->is_for_reply &&
                                weft_call_kind(series->call->name) == CALL_IDLES)) {
        return INTEREST_IDLE;
    }
    if (series->is_of_server && series->call && weft_call_is_futex(series->call->name)) {
        return INTEREST_POOL;
    }
    /* Without a state dump, a kernel thread is known only by making no calls. */
    const enum weft_mode mode = thread->submode->mode;
    const bool is_without_calls = mode == WEFT_MODE_UNKNOWN && !series->call &&
                                  recording->has_syscalls && !recording->has_few_syscalls;
    return mode == WEFT_MODE_KERNEL || is_without_calls ? INTEREST_KERNEL : INTEREST_PROGRAM;
}

enum weft_status weft_ranking_add_series(const struct wait_ranking *ranking,
                                         const struct weft_thread *thread,
                                         const struct series *series, struct weft_error **error)
{
    char countdown[WEFT_QUANTITY_BYTES];
    (void)snprintf(countdown, sizeof countdown, "%020" PRIu64,
                   countdown_of((uint64_t)series->longest.begin_ns));
    const struct weft_cell cells[SERIES_COLUMNS] = {
        weft_cell_text(weft_host_name(ranking->run->host)),
        weft_cell_signed(thread->tid),
        weft_cell_time(thread->birth_ns),
        weft_cell_text(series->call ? series->call->name : NULL),
        weft_cell_signed(series->is_for_reply ? FOR_REPLY : series->is_for_work),
        weft_cell_text(thread->name),
        weft_cell_signed(interest_of(weft_state_recording(ranking->run->state), thread, series)),
        [SERIES_LONGEST] = {WEFT_CELL_TEXT, weft_histogram_greatest(series->durations).integer,
                            countdown},
    };
    const struct weft_histogram *histograms[SERIES_COLUMNS] = {
        [SERIES_DURATIONS] = series->durations,
    };
    return weft_tally_add(ranking->tally, cells, histograms, error);
}

static enum weft_status list_single(void *table, const struct weft_tally_row *row,
                                    struct weft_error **error)
{
    const struct weft_cell cells[] = {
        row->cells[SINGLE_DURATION],
        weft_cell_signed((int64_t)countdown_of((uint64_t)row->cells[SINGLE_COUNTDOWN].integer)),
        row->cells[SINGLE_HOST],
        row->cells[SINGLE_TID],
    };
    return weft_table_add_row(table, cells, error);
}

/* A daemon's few waits are long because nothing happens, so a thread that waits often gains. */
static uint64_t weight_of(const struct weft_histogram *durations)
{
    const uint64_t count = MINIMUM(weft_histogram_count(durations), STEADY_COUNT);
    uint64_t weight = 0;
    return __builtin_mul_overflow((uint64_t)weft_histogram_greatest(durations).integer,
                                  count * count, &weight)
               ? UINT64_MAX
               : weight;
}

/* The second longest, as exact as the median. Of very many, percentiles give only the longest. */
static struct weft_cell runner_up_of(const struct weft_histogram *durations)
{
    const uint64_t count = weft_histogram_count(durations);
    const uint64_t per_mille =
        count > 1 && count <= PER_MILLE ? (count - 1) * PER_MILLE / count : PER_MILLE;
    return weft_histogram_percentile(durations, (uint32_t)per_mille);
}

struct listing {
    struct weft_table *table;
    bool has_steady_client;
};

static enum weft_status seek_client(void *context, const struct weft_tally_row *row,
                                    struct weft_error **error)
{
    (void)error;
    const char *call = row->cells[SERIES_SYSCALL].text;
    ((struct listing *)context)->has_steady_client |=
        row->cells[SERIES_INTEREST].integer == INTEREST_PROGRAM && call &&
        (weft_call_kind(call) == CALL_RECEIVES || weft_call_is_poll(call)) &&
        weft_histogram_count(row->histograms[SERIES_DURATIONS]) >= STEADY_COUNT;
    return WEFT_OK;
}

static enum weft_status list_series(void *context, const struct weft_tally_row *row,
                                    struct weft_error **error)
{
    const struct listing *listing = context;
    const bool is_promoted = !listing->has_steady_client &&
                             row->cells[SERIES_INTEREST].integer == INTEREST_POOL &&
                             weft_call_is_futex(row->cells[SERIES_SYSCALL].text);
    const struct weft_histogram *durations = row->histograms[SERIES_DURATIONS];
    const struct weft_cell longest = weft_histogram_greatest(durations);
    const char *countdown = row->cells[SERIES_LONGEST].text;
    const uint64_t begin_ns = countdown_of(strtoull(countdown ? countdown : "", NULL, 10));
    const struct weft_cell cells[] = {
        row->cells[SERIES_HOST],
        row->cells[SERIES_TID],
        row->cells[SERIES_THREAD],
        row->cells[SERIES_SYSCALL],
        weft_cell_signed((int64_t)begin_ns),
        weft_cell_signed((int64_t)(begin_ns + (uint64_t)longest.integer)),
        longest,
        weft_cell_unsigned(weft_histogram_count(durations)),
        weft_histogram_percentile(durations, 500),
        is_promoted ? weft_cell_signed(INTEREST_PROGRAM) : row->cells[SERIES_INTEREST],
        weft_cell_unsigned(weight_of(durations)),
        runner_up_of(durations),
        weft_cell_signed(row->cells[SERIES_FOR_WORK].integer == FOR_REPLY),
    };
    return weft_table_add_row(listing->table, cells, error);
}

static enum weft_status list_telling_series(void *context, const struct weft_tally_row *row,
                                            struct weft_error **error)
{
    return row->cells[SERIES_INTEREST].integer == INTEREST_TRACER
               ? WEFT_OK
               : list_series(context, row, error);
}

static enum weft_status fill(const struct wait_ranking *ranking, bool by_length,
                             struct weft_table **table, struct weft_error **error)
{
    static const struct weft_column singles[] = {
        {"duration_ns", WEFT_UNIT_DURATION, 0},
        {"begin_ns", WEFT_UNIT_INSTANT, 0},
        {"host", WEFT_UNIT_LABEL, 0},
        {"tid", WEFT_UNIT_THREAD, 0},
    };
    static const struct weft_column series[] = {
        {"host", WEFT_UNIT_LABEL, 0},
        {"tid", WEFT_UNIT_THREAD, 0},
        {"thread", WEFT_UNIT_LABEL, 0},
        {"syscall", WEFT_UNIT_LABEL, 0},
        {"begin_ns", WEFT_UNIT_INSTANT, 0},
        {"end_ns", WEFT_UNIT_INSTANT, WEFT_COLUMN_FOR_SCRIPTS},
        {"duration_ns", WEFT_UNIT_DURATION, 0},
        {"count", WEFT_UNIT_COUNT, 0},
        {"p50_ns", WEFT_UNIT_DURATION, 0},
        {"interest", WEFT_UNIT_COUNT, WEFT_COLUMN_FOR_PEOPLE},
        {"weight", WEFT_UNIT_COUNT, WEFT_COLUMN_FOR_PEOPLE},
        {"runner_up_ns", WEFT_UNIT_DURATION, WEFT_COLUMN_FOR_PEOPLE},
        {"for_reply", WEFT_UNIT_COUNT, WEFT_COLUMN_FOR_PEOPLE},
    };
    if (ranking->worst_count > 0) {
        TRY(weft_table_create(singles, COUNT_OF(singles), table, error));
        return weft_tally_visit(ranking->tally, list_single, *table, error);
    }
    TRY(weft_table_create(series, COUNT_OF(series), table, error));
    struct listing listing = {*table, false};
    TRY(weft_tally_visit(ranking->tally, seek_client, &listing, error));
    TRY(weft_tally_visit(ranking->tally, by_length ? list_series : list_telling_series, &listing,
                         error));
    return weft_table_sort(*table, by_length ? "duration_ns,begin_ns" : "interest,weight,begin_ns",
                           error);
}

enum weft_status weft_ranking_tabulate(const struct wait_ranking *ranking, bool by_length,
                                       struct weft_table **table, struct weft_error **error)
{
    *table = NULL;
    const enum weft_status status = fill(ranking, by_length, table, error);
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}
