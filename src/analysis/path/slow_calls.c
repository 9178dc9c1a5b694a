#include "analysis/path/slow_calls.h"

#include "analysis/path/tracer.h"
#include "base/error.h"
#include "table/result.h"

enum {
    /* Of a host or a piece. So many of the longest names in all are then right. */
    STORED_NAMES = 5
};

enum {
    HOST = 2,
    SYSCALL = 5,
};

static const struct weft_tally_column columns[] = {
    {"duration_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_KEY},
    {"begin_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_KEY},
    [HOST] = {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"tid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"thread", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [SYSCALL] = {"syscall", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
};

enum weft_status weft_slow_calls_open(struct slow_calls *calls, struct weft_run *run,
                                      struct weft_error **error)
{
    calls->run = run;
    return weft_run_open_tally(run, "calls", columns, COUNT_OF(columns), 0, &calls->tally, error);
}

/* Without the scheduler's events nothing is known to be active. */
static bool was_mostly_idle(const struct weft_fact *call, struct call_progress progress,
                            uint64_t duration_ns)
{
    const struct weft_thread *thread = call->activity.thread;
    if (thread->status != WEFT_THREAD_RUNNING) {
        return true;
    }
    const uint64_t earlier_ns = progress.call_begin_ns == call->begin_ns ? progress.active_ns : 0;
    const uint64_t last_run_ns =
        (uint64_t)call->end_ns - (uint64_t)MAXIMUM(thread->since_ns, call->begin_ns);
    return earlier_ns + last_run_ns < duration_ns / 2;
}

bool weft_slow_calls_offer(struct slow_calls *calls, const struct weft_fact *call,
                           const struct call_progress *progress)
{
    const struct weft_submode *submode = call->activity.submode;
    if (!VECTOR_REACH(&calls->by_submode, submode->index, (struct longest_call){0})) {
        return false;
    }
    struct longest_call *longest = &calls->by_submode.items[submode->index];
    const uint64_t duration_ns = (uint64_t)call->end_ns - (uint64_t)call->begin_ns;
    if (!longest->submode) {
        longest->submode = submode;
        longest->kind = weft_call_kind(submode->name);
    }
    const bool is_delay =
        longest->kind == CALL_WORKS ||
        (longest->kind == CALL_RECEIVES && !was_mostly_idle(call, *progress, duration_ns));
    if (is_delay && duration_ns > longest->duration_ns &&
        weft_run_covers(calls->run, call->end_ns) &&
        !weft_thread_is_tracer(call->activity.thread) &&
        weft_run_filter_keeps(calls->run, &call->activity)) {
        longest->duration_ns = duration_ns;
        longest->begin_ns = call->begin_ns;
        longest->thread = call->activity.thread;
    }
    return true;
}

static int compare_calls(const void *left, const void *right)
{
    const struct longest_call *a = left;
    const struct longest_call *b = right;
    return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
                                            : COMPARE(a->begin_ns, b->begin_ns);
}

enum weft_status weft_slow_calls_store(struct slow_calls *calls, struct weft_error **error)
{
    VECTOR_SORT(&calls->by_submode, compare_calls);
    for (size_t i = 0; i < MINIMUM(calls->by_submode.count, (size_t)STORED_NAMES); i++) {
        const struct longest_call *call = &calls->by_submode.items[i];
        if (call->thread) {
            const struct weft_cell cells[COUNT_OF(columns)] = {
                weft_cell_unsigned(call->duration_ns),
                weft_cell_signed(call->begin_ns),
                weft_cell_text(weft_host_name(calls->run->host)),
                weft_cell_signed(call->thread->tid),
                weft_cell_text(call->thread->name),
                weft_cell_text(call->submode->name),
            };
            TRY(weft_tally_add(calls->tally, cells, NULL, error));
        }
    }
    return WEFT_OK;
}

/* The other rows depend on how the work was cut. */
static enum weft_status list_names(const struct weft_table *sorted, bool is_by_host,
                                   struct weft_table **table, struct weft_error **error)
{
    struct weft_column shown[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        shown[i] = *weft_table_column(sorted, i);
    }
    TRY(weft_table_create(shown, COUNT_OF(shown), table, error));
    const char *names[STORED_NAMES + 1]; /* a table holds each text once */
    const char *host = NULL;
    for (size_t row = 0, count = 0; row < weft_table_row_count(sorted); row++) {
        struct weft_cell cells[COUNT_OF(columns)];
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            cells[i] = weft_table_cell(sorted, row, i);
        }
        count = is_by_host && cells[HOST].text != host ? 0 : count;
        host = cells[HOST].text;
        names[count] = cells[SYSCALL].text;
        size_t first = 0;
        while (names[first] != names[count]) {
            first++;
        }
        if (first == count && count < STORED_NAMES) {
            TRY(weft_table_add_row(*table, cells, error));
            count++;
        }
    }
    return WEFT_OK;
}

static enum weft_status tabulate(const struct weft_tally *tally, bool is_by_host,
                                 struct weft_table **table, struct weft_error **error)
{
    struct weft_table *all = NULL;
    *table = NULL;
    TRY(weft_tally_to_table(tally, &all, error));
    enum weft_status status = weft_table_sort(
        all, is_by_host ? "host,duration_ns,begin_ns" : "duration_ns,begin_ns", error);
    status = status == WEFT_OK ? list_names(all, is_by_host, table, error) : status;
    weft_table_destroy(all);
    if (status != WEFT_OK) {
        weft_table_destroy(*table);
        *table = NULL;
    }
    return status;
}

enum weft_status weft_slow_calls_tabulate(const struct slow_calls *calls, struct weft_table **table,
                                          struct weft_error **error)
{
    return tabulate(calls->tally, false, table, error);
}

enum weft_status weft_slow_calls_thin(struct weft_result *result, struct weft_error **error)
{
    struct weft_tally *tally = NULL;
    struct weft_table *kept = NULL;
    TRY(weft_result_open_tally(result, "waits/calls", columns, COUNT_OF(columns), 0, &tally,
                               error));
    TRY(tabulate(tally, true, &kept, error));
    weft_tally_clear(tally);
    enum weft_status status = WEFT_OK;
    for (size_t row = 0; status == WEFT_OK && row < weft_table_row_count(kept); row++) {
        struct weft_cell cells[COUNT_OF(columns)];
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            cells[i] = weft_table_cell(kept, row, i);
        }
        status = weft_tally_add(tally, cells, NULL, error);
    }
    weft_table_destroy(kept);
    return status;
}

void weft_slow_calls_release(struct slow_calls *calls)
{
    VECTOR_RELEASE(&calls->by_submode);
}
