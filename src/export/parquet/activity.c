#include "export/parquet/activity.h"

/* NOLINTBEGIN(performance-no-int-to-ptr): these keys are addresses */
static const struct who *who_at(uint64_t key)
{
    return (const struct who *)(uintptr_t)key;
}

static const struct weft_submode *submode_at(uint64_t key)
{
    return (const struct weft_submode *)(uintptr_t)key;
}
/* NOLINTEND(performance-no-int-to-ptr) */

static uint64_t id_value(int64_t id)
{
    return id >= 0 ? (uint64_t)id : DERIVED_NULL;
}

static uint64_t name_value(const char *name)
{
    return name ? (uintptr_t)name : DERIVED_NULL;
}

static uint64_t host_of(const void *context, uint64_t key)
{
    (void)context;
    return name_value(who_at(key)->host);
}

static uint64_t cpu_of(const void *context, uint64_t key)
{
    (void)context;
    return id_value((int64_t)key);
}

/* Every row of a table has the same, so any key will do. */
static uint64_t event_of(const void *context, uint64_t key)
{
    (void)key;
    return name_value(context);
}

static uint64_t pid_of(const void *context, uint64_t key)
{
    (void)context;
    return id_value(who_at(key)->pid);
}

static uint64_t tid_of(const void *context, uint64_t key)
{
    (void)context;
    return id_value(who_at(key)->tid);
}

static uint64_t thread_of(const void *context, uint64_t key)
{
    (void)context;
    return name_value(who_at(key)->name);
}

static uint64_t mode_of(const void *context, uint64_t key)
{
    (void)context;
    return name_value(weft_mode_name(submode_at(key)->mode));
}

static uint64_t submode_of(const void *context, uint64_t key)
{
    (void)context;
    return name_value(submode_at(key)->name);
}

struct parquet_table *weft_parquet_add_event_table(struct parquet_tables *tables, const char *stem,
                                                   const char *event_name)
{
    const struct table_column columns[] = {
        {"time_ns", COLUMN_TIME, .cell = time_cell},
        {"host", COLUMN_NAME, who_cell, .derive = host_of},
        {"cpu", COLUMN_INT32, cpu_cell, .derive = cpu_of},
        {"event", COLUMN_NAME, cpu_cell, .derive = event_of, .context = event_name},
        {"state_pid", COLUMN_INT64, who_cell, .derive = pid_of},
        {"state_tid", COLUMN_INT64, who_cell, .derive = tid_of},
        {"state_thread", COLUMN_NAME, who_cell, .derive = thread_of},
        {"state_mode", COLUMN_NAME, submode_cell, .derive = mode_of},
        {"state_submode", COLUMN_NAME, submode_cell, .derive = submode_of},
    };
    return weft_parquet_add_table(tables, stem, columns, COUNT_OF(columns));
}

struct parquet_table *weft_parquet_add_interval_table(struct parquet_tables *tables,
                                                      const char *stem, bool has_status)
{
    const struct table_column columns[] = {
        {"begin_ns", COLUMN_TIME, .cell = time_cell},
        {"end_ns", COLUMN_TIME, .cell = end_cell},
        {"host", COLUMN_NAME, who_cell, .derive = host_of},
        {"cpu", COLUMN_INT32, cpu_cell, .derive = cpu_of},
        {"pid", COLUMN_INT64, who_cell, .derive = pid_of},
        {"tid", COLUMN_INT64, who_cell, .derive = tid_of},
        {"thread", COLUMN_NAME, who_cell, .derive = thread_of},
        {"mode", COLUMN_NAME, submode_cell, .derive = mode_of},
        {"submode", COLUMN_NAME, submode_cell, .derive = submode_of},
        {"status", COLUMN_NAME, .cell = status_cell},
    };
    return weft_parquet_add_table(tables, stem, columns, COUNT_OF(columns) - !has_status);
}
