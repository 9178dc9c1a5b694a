#include "export/parquet/host.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "filter/filter.h"
#include "trace/set.h"

#define STATE_FOLDER "state"

static struct who who_is(const struct exported_host *host, const struct weft_thread *thread)
{
    return thread ? (struct who){host->host->name, thread->name, thread->pid, thread->tid}
                  : (struct who){host->host->name, NULL, -1, -1};
}

/* As in the other commands' tables, a thread has the name and process that it ends up with. */
static NEVER_INLINE struct known_thread learn_thread(struct exported_host *host,
                                                     const struct weft_thread *thread)
{
    bool fits = true;
    while (fits && host->threads.count <= thread->index) {
        fits = VECTOR_PUSH(&host->threads, (struct known_thread){0});
    }
    struct known_thread *known = fits ? &host->threads.items[thread->index] : NULL;
    if (known) {
        known->final =
            known->final ? known->final : weft_intervals_final_thread(host->intervals, thread);
        const struct who now = who_is(host, known->final);
        if (!known->who || memcmp(known->who, &now, sizeof now) != 0) {
            known->who = weft_arena_copy(&host->arena, &now, sizeof now);
        }
    }
    if (!known || !known->who) {
        host->shared->status = weft_fail_memory(host->shared->error);
        return (struct known_thread){thread, host->nobody};
    }
    return *known;
}

/* A thread that only its events' contexts name is its own final one, and so may yet change. */
static ALWAYS_INLINE struct known_thread know_thread(struct exported_host *host,
                                                     const struct weft_thread *thread)
{
    if (UNLIKELY(!thread)) {
        return (struct known_thread){NULL, host->nobody};
    }
    const struct known_thread *known =
        thread->index < host->threads.count ? &host->threads.items[thread->index] : NULL;
    return LIKELY(known && known->who && (known->final != thread || thread->is_idle))
               ? *known
               : learn_thread(host, thread);
}

void weft_exported_host_put_event(struct exported_host *host, uint8_t *row, int64_t time_ns,
                                  const struct weft_activity *activity)
{
    const struct weft_submode *submode = activity->submode;
    if (UNLIKELY(submode->is_provisional)) {
        submode = weft_intervals_settle(host->intervals, activity->thread, submode);
    }
    weft_put_activity(row, time_ns, activity->cpu, know_thread(host, activity->thread).who,
                      submode);
}

static void add_interval(struct exported_host *host, struct parquet_table *table,
                         struct weft_activity activity, struct weft_window span, const char *status)
{
    struct state_tables *shared = host->shared;
    span.begin_ns = MAXIMUM(span.begin_ns, shared->window.begin_ns);
    span.end_ns = MINIMUM(span.end_ns, shared->window.end_ns);
    const struct known_thread known = know_thread(host, activity.thread);
    activity.thread = known.final;
    if (span.end_ns <= span.begin_ns || shared->status != WEFT_OK) {
        return;
    }
    if (shared->filter) {
        const struct filter_state state = weft_filter_state_of(&activity);
        if (!weft_filter_test_interval(shared->filter, host->host, activity.cpu, &state)) {
            return;
        }
    }
    weft_put_activity(table->row, span.begin_ns, activity.cpu, known.who, activity.submode);
    weft_cell_put(table->row, end_cell, (uint64_t)span.end_ns);
    if (status) {
        weft_cell_put(table->row, status_cell, (uintptr_t)status);
    }
    shared->status = weft_parquet_end_row(shared->tables, table, 0, shared->error);
}

static void add_slice(void *context, const struct weft_activity *activity, int64_t begin_ns,
                      int64_t end_ns)
{
    struct exported_host *host = context;
    add_interval(host, host->shared->cpus, *activity, (struct weft_window){begin_ns, end_ns}, NULL);
}

static void add_thread_interval(void *context, const struct wait *interval)
{
    struct exported_host *host = context;
    add_interval(host, host->shared->threads,
                 (struct weft_activity){interval->left_cpu, interval->thread, interval->submode},
                 (struct weft_window){interval->begin_ns, interval->end_ns},
                 weft_thread_status_name(interval->status));
}

enum weft_status weft_state_tables_add(struct state_tables *shared)
{
    struct parquet_tables *tables = shared->tables;
    const char *folder = weft_arena_printf(&tables->arena, "%s/" STATE_FOLDER, tables->folder);
    shared->cpus = weft_parquet_add_interval_table(tables, STATE_FOLDER "/cpus", false);
    shared->threads = weft_parquet_add_interval_table(tables, STATE_FOLDER "/threads", true);
    if (!folder || !shared->cpus || !shared->threads ||
        !weft_parquet_start_table(tables, shared->cpus) ||
        !weft_parquet_start_table(tables, shared->threads)) {
        return weft_fail_memory(shared->error);
    }
    return mkdir(folder, 0777) == 0
               ? WEFT_OK
               : weft_fail_errno(shared->error, errno, tables->output_name, "write");
}

enum weft_status weft_exported_host_open(struct exported_host *host,
                                         const struct weft_traces *traces)
{
    struct weft_error **error = host->shared->error;
    const struct interval_sink sink = {host, .slice = add_slice, .thread = add_thread_interval};
    const struct who nobody = who_is(host, NULL);
    host->nobody = weft_arena_copy(&host->arena, &nobody, sizeof nobody);
    TRY(host->nobody ? WEFT_OK : weft_fail_memory(error));
    TRY(weft_state_create(traces, host->host, 0, &host->state, error));
    return weft_intervals_create(host->state, &sink, host->shared->tables->pool, &host->intervals,
                                 error);
}

void weft_exported_host_release(struct exported_host *host)
{
    weft_intervals_destroy(host->intervals);
    weft_state_destroy(host->state);
    VECTOR_RELEASE(&host->threads);
    weft_arena_release(&host->arena);
}
