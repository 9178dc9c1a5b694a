/* The columns that the tables begin with: when and where something happened, and who did what. */
#ifndef WEFT_EXPORT_PARQUET_ACTIVITY_H
#define WEFT_EXPORT_PARQUET_ACTIVITY_H

#include "export/parquet/tables.h"
#include "kernel/thread.h"

/* What a row says of its thread. It must not change, since any thread may encode the row. */
struct who {
    const char *host;
    const char *name; /* or NULL */
    int64_t pid;      /* or -1, as is `tid` */
    int64_t tid;
};

static const struct cell time_cell = {0, 8, true};
static const struct cell who_cell = {8, 8, false};
static const struct cell submode_cell = {16, 8, false};
static const struct cell cpu_cell = {24, 4, true};

/* Intervals have this too, and those of threads the status. */
static const struct cell end_cell = {28, 8, true};
static const struct cell status_cell = {36, 8, false};

/* These give NULL when memory runs out. `event_name` must outlast the tables. */
struct parquet_table *weft_parquet_add_event_table(struct parquet_tables *tables, const char *stem,
                                                   const char *event_name);
struct parquet_table *weft_parquet_add_interval_table(struct parquet_tables *tables,
                                                      const char *stem, bool has_status);

/* `who` and `submode` must outlast the tables. */
static ALWAYS_INLINE void weft_put_activity(uint8_t *row, int64_t time_ns, int32_t cpu,
                                            const struct who *who,
                                            const struct weft_submode *submode)
{
    weft_cell_put(row, time_cell, (uint64_t)time_ns);
    weft_cell_put(row, who_cell, (uintptr_t)who);
    weft_cell_put(row, submode_cell, (uintptr_t)submode);
    weft_cell_put(row, cpu_cell, (uint64_t)cpu);
}

#endif
