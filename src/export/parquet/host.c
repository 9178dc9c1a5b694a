#include "export/parquet/host.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "export/parquet/fact_tables.h"
#include "filter/filter.h"
#include "trace/set.h"

static struct who who_is(const struct exported_host *host, const struct weft_thread *thread)
{
    return thread ? (struct who){host->host->name, thread->name, thread->pid, thread->tid}
                  : (struct who){host->host->name, NULL, -1, -1};
}

/* As in the other commands' tables, a thread has the name and process that it ends up with. */
static NEVER_INLINE struct known_thread learn_thread(struct exported_host *host,
                                                     const struct weft_thread *thread)
{
    const bool fits = VECTOR_REACH(&host->threads, thread->index, (struct known_thread){0});
    struct known_thread *known = fits ? &host->threads.items[thread->index] : NULL;
    if (known) {
        known->final = known->final ? known->final : weft_state_final_thread(host->state, thread);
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

static ALWAYS_INLINE const struct weft_submode *settle(const struct exported_host *host,
                                                       const struct weft_submode *submode)
{
    if (LIKELY(!submode->is_provisional)) {
        return submode;
    }
    return submode->proved ? submode->proved
                           : weft_state_plain_modes(host->state)[WEFT_MODE_UNKNOWN];
}

void weft_exported_host_put_event(struct exported_host *host, uint8_t *row, int64_t time_ns,
                                  const struct weft_activity *activity)
{
    weft_put_activity(row, time_ns, activity->cpu, know_thread(host, activity->thread).who,
                      settle(host, activity->submode));
}

static void add_interval(struct exported_host *host, struct parquet_table *table,
                         const struct weft_fact *fact, const char *status)
{
    struct state_tables *shared = host->shared;
    const struct weft_window span = {MAXIMUM(fact->begin_ns, shared->window.begin_ns),
                                     MINIMUM(fact->end_ns, shared->window.end_ns)};
    if (span.end_ns <= span.begin_ns || shared->status != WEFT_OK) {
        return;
    }
    const struct known_thread known = know_thread(host, fact->activity.thread);
    const struct weft_activity activity = {fact->activity.cpu, known.final,
                                           settle(host, fact->activity.submode)};
    if (shared->filter) {
        const struct filter_state state =
            weft_filter_state_at(host->state, &activity, span.begin_ns);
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

static void add_cpu_interval(void *context, const struct weft_fact *fact)
{
    struct exported_host *host = context;
    add_interval(host, host->shared->cpus, fact, NULL);
}

static void add_thread_interval(void *context, const struct weft_fact *fact)
{
    struct exported_host *host = context;
    if (!host->is_past_window) {
        const enum weft_thread_status status =
            fact->kind == WEFT_FACT_RUN ? WEFT_THREAD_RUNNING : fact->status;
        add_interval(host, host->shared->threads, fact, weft_thread_status_name(status));
    } else if (fact->begin_ns < host->shared->window.end_ns &&
               !VECTOR_PUSH(&host->late_facts, *fact) && host->shared->status == WEFT_OK) {
        host->shared->status = weft_fail_memory(host->shared->error);
    }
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
    const struct who nobody = who_is(host, NULL);
    host->nobody = weft_arena_copy(&host->arena, &nobody, sizeof nobody);
    TRY(host->nobody ? WEFT_OK : weft_fail_memory(error));
    TRY(weft_state_create(traces, host->host, TOPIC_CONTEXTS, &host->state, error));
    TRY(weft_host_history_open(&host->history, host->state, error));
    TRY(weft_host_history_gain_hindsight(&host->history, host->shared->tables->pool, error));
    host->lives = (struct lives){host->state, add_thread_interval, .context = host};
    TRY(weft_state_subscribe(host->state, WEFT_FACT_MODE, add_cpu_interval, host, error));
    return weft_state_subscribe(host->state, WEFT_FACT_RUN | WEFT_FACT_WAIT, weft_lives_take,
                                &host->lives, error);
}

static int compare_facts(const void *left, const void *right)
{
    const struct weft_fact *a = left;
    const struct weft_fact *b = right;
    return a->activity.thread != b->activity.thread
               ? COMPARE(a->activity.thread->index, b->activity.thread->index)
               : COMPARE(a->begin_ns, b->begin_ns);
}

enum weft_status weft_exported_host_finish(struct exported_host *host)
{
    struct state_tables *shared = host->shared;
    const int64_t end_ns = host->history.reached_ns;
    const struct replay rest = {
        {end_ns, end_ns}, .tells_all = true, .goes_on = true, .reading.pool = shared->tables->pool};
    host->is_past_window = end_ns != INT64_MAX;
    TRY(weft_host_history_replay(&host->history, &rest, shared->error));
    TRY(shared->status);
    TRY(weft_host_history_conclude(&host->history, shared->error));
    weft_lives_finish(&host->lives);
    host->is_past_window = false;
    VECTOR_SORT(&host->late_facts, compare_facts);
    for (size_t i = 0; i < host->late_facts.count; i++) {
        add_thread_interval(host, &host->late_facts.items[i]);
    }
    TRY(shared->status);
    return weft_state_check(host->state, shared->error);
}

void weft_exported_host_release(struct exported_host *host)
{
    VECTOR_RELEASE(&host->late_facts);
    weft_lives_release(&host->lives);
    weft_host_history_close(&host->history);
    weft_state_destroy(host->state);
    VECTOR_RELEASE(&host->threads);
    weft_arena_release(&host->arena);
}
