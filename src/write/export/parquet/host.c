#include "write/export/parquet/host.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "filter/filter.h"
#include "source/set.h"

#define STATE_FOLDER "state"

#define NO_ID UINT64_MAX

/* What a row says of its thread. It never changes, since any thread may encode the row. */
struct who {
    uint64_t host;
    uint64_t pid;
    uint64_t tid;
    uint64_t name;
};

/* NOLINTBEGIN(performance-no-int-to-ptr): these cells hold addresses */
static void derive_from_who(const struct table_column *column, uint64_t *values, size_t count)
{
    const size_t offset = *(const size_t *)column->context;
    for (size_t i = 0; i < count; i++) {
        memcpy(&values[i], (const char *)(uintptr_t)values[i] + offset, sizeof *values);
    }
}

static void derive_mode(const struct table_column *column, uint64_t *values, size_t count)
{
    (void)column;
    uint64_t names[MODE_COUNT];
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        names[mode] = (uintptr_t)weft_mode_name((enum weft_mode)mode);
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = names[((const struct submode *)(uintptr_t)values[i])->mode];
    }
}

static void derive_submode(const struct table_column *column, uint64_t *values, size_t count)
{
    (void)column;
    for (size_t i = 0; i < count; i++) {
        values[i] = (uintptr_t)((const struct submode *)(uintptr_t)values[i])->name;
    }
}
/* NOLINTEND(performance-no-int-to-ptr) */

static void derive_constant(const struct table_column *column, uint64_t *values, size_t count)
{
    const uint64_t constant = (uintptr_t)column->context;
    for (size_t i = 0; i < count; i++) {
        values[i] = constant;
    }
}

/* Every table's rows begin with the first four. */
#define TIME_CELL                                                                                  \
    {                                                                                              \
        0, 8, true                                                                                 \
    }
#define WHO_CELL                                                                                   \
    {                                                                                              \
        8, 8, false                                                                                \
    }
#define SUBMODE_CELL                                                                               \
    {                                                                                              \
        16, 8, false                                                                               \
    }
#define CPU_CELL                                                                                   \
    {                                                                                              \
        24, 4, true                                                                                \
    }
#define END_CELL                                                                                   \
    {                                                                                              \
        28, 8, true                                                                                \
    }
#define STATUS_CELL                                                                                \
    {                                                                                              \
        36, 8, false                                                                               \
    }

#define TIME_COLUMN(title, cell)                                                                   \
    {                                                                                              \
        title, COLUMN_TIME, cell, true, (uint64_t)WEFT_TIME_UNKNOWN, .depth = 0                    \
    }
#define WHO_COLUMN(title, kind, member, null)                                                      \
    {                                                                                              \
        title, kind, WHO_CELL, true, null, derive_from_who, .context = &(const size_t)             \
        {                                                                                          \
            offsetof(struct who, member)                                                           \
        }                                                                                          \
    }
#define PLACE_COLUMNS                                                                              \
    WHO_COLUMN("host", COLUMN_NAME, host, 0),                                                      \
    {                                                                                              \
        "cpu", COLUMN_INT32, CPU_CELL, true, NO_ID, .depth = 0                                     \
    }
#define ACTIVITY_COLUMNS(prefix)                                                                   \
    WHO_COLUMN(prefix "pid", COLUMN_INT64, pid, NO_ID),                                            \
        WHO_COLUMN(prefix "tid", COLUMN_INT64, tid, NO_ID),                                        \
        WHO_COLUMN(prefix "thread", COLUMN_NAME, name, 0),                                         \
        {prefix "mode", COLUMN_NAME, SUBMODE_CELL, .derive = derive_mode},                         \
    {                                                                                              \
        prefix "submode", COLUMN_NAME, SUBMODE_CELL, true, 0, .derive = derive_submode             \
    }

/* That of the CPUs lacks the last. */
static const struct table_column interval_columns[] = {
    TIME_COLUMN("begin_ns", TIME_CELL),
    TIME_COLUMN("end_ns", END_CELL),
    PLACE_COLUMNS,
    ACTIVITY_COLUMNS(""),
    {"status", COLUMN_NAME, .cell = STATUS_CELL},
};

enum {
    EVENT_NAME_COLUMN = 3
};

static const struct table_column event_columns[] = {
    TIME_COLUMN("time_ns", TIME_CELL),
    PLACE_COLUMNS,
    [EVENT_NAME_COLUMN] = {"event", COLUMN_NAME, .derive = derive_constant},
    ACTIVITY_COLUMNS("state_"),
};

struct parquet_table *weft_parquet_add_event_table(struct parquet_tables *tables, const char *stem,
                                                   const char *event_name)
{
    struct parquet_table *table =
        weft_parquet_add_table(tables, stem, event_columns, COUNT_OF(event_columns));
    if (table) {
        table->footer.columns.items[EVENT_NAME_COLUMN].context = event_name;
    }
    return table;
}

static struct who who_is(const struct exported_host *host, const struct weft_thread *thread)
{
    return (struct who){
        .host = (uintptr_t)host->host->name,
        .pid = thread && thread->pid >= 0 ? (uint64_t)thread->pid : NO_ID,
        .tid = thread && thread->tid >= 0 ? (uint64_t)thread->tid : NO_ID,
        .name = thread ? (uintptr_t)thread->name : 0,
    };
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

static ALWAYS_INLINE void put_activity(uint8_t *row, int64_t time_ns, int32_t cpu,
                                       const struct who *who, const struct submode *submode)
{
    weft_cell_put(row, (struct cell)TIME_CELL, (uint64_t)time_ns);
    weft_cell_put(row, (struct cell)WHO_CELL, (uintptr_t)who);
    weft_cell_put(row, (struct cell)SUBMODE_CELL, (uintptr_t)submode);
    weft_cell_put(row, (struct cell)CPU_CELL, (uint64_t)MAXIMUM(cpu, -1));
}

void weft_exported_host_put_event(struct exported_host *host, uint8_t *row, int64_t time_ns,
                                  const struct activity *activity)
{
    const struct submode *submode = activity->submode;
    if (UNLIKELY(submode->unknown_serial > 0)) {
        submode = weft_intervals_settle(host->intervals, activity->thread, submode);
    }
    put_activity(row, time_ns, activity->cpu, know_thread(host, activity->thread).who, submode);
}

static void add_interval(struct exported_host *host, struct parquet_table *table,
                         struct activity activity, struct weft_window span, const char *status)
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
    put_activity(table->row, span.begin_ns, activity.cpu, known.who, activity.submode);
    weft_cell_put(table->row, (struct cell)END_CELL, (uint64_t)span.end_ns);
    if (status) {
        weft_cell_put(table->row, (struct cell)STATUS_CELL, (uintptr_t)status);
    }
    shared->status = weft_parquet_end_row(shared->tables, table, 0, shared->error);
}

static void add_slice(void *context, const struct activity *activity, int64_t begin_ns,
                      int64_t end_ns)
{
    struct exported_host *host = context;
    add_interval(host, host->shared->cpus, *activity, (struct weft_window){begin_ns, end_ns}, NULL);
}

static void add_thread_interval(void *context, const struct wait *interval)
{
    struct exported_host *host = context;
    add_interval(host, host->shared->threads,
                 (struct activity){interval->left_cpu, interval->thread, interval->submode},
                 (struct weft_window){interval->begin_ns, interval->end_ns},
                 weft_thread_status_name(interval->status));
}

enum weft_status weft_state_tables_add(struct state_tables *shared)
{
    struct parquet_tables *tables = shared->tables;
    const char *folder = weft_arena_printf(&tables->arena, "%s/" STATE_FOLDER, tables->folder);
    shared->cpus = weft_parquet_add_table(tables, STATE_FOLDER "/cpus", interval_columns,
                                          COUNT_OF(interval_columns) - 1);
    shared->threads = weft_parquet_add_table(tables, STATE_FOLDER "/threads", interval_columns,
                                             COUNT_OF(interval_columns));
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
    TRY(weft_state_create(traces, host->host, TOPIC_WAITS | TOPIC_MODES, &host->state, error));
    weft_state_lend_pool(host->state, host->shared->tables->pool);
    return weft_intervals_create(host->state, &sink, &host->intervals, error);
}

void weft_exported_host_release(struct exported_host *host)
{
    weft_intervals_destroy(host->intervals);
    weft_state_destroy(host->state);
    VECTOR_RELEASE(&host->threads);
    weft_arena_release(&host->arena);
}
