/* One host's kernel state, as columns of its events and as rows of the two tables of intervals. */
#ifndef WEFT_EXPORT_PARQUET_HOST_H
#define WEFT_EXPORT_PARQUET_HOST_H

#include <weft/cursor.h>

#include "export/parquet/activity.h"
#include "history/history.h"
#include "history/lives.h"

/* What the hosts share. Set the first group and zero the rest. */
struct state_tables {
    struct parquet_tables *tables;
    struct weft_window window;
    const struct weft_filter *filter;
    struct weft_error **error;

    struct parquet_table *cpus;
    struct parquet_table *threads;
    enum weft_status status; /* as the state's callbacks cannot fail; ask now and then */
};

enum weft_status weft_state_tables_add(struct state_tables *shared);

struct known_thread {
    const struct weft_thread *final;
    const struct who *who;
};

/* Set the first group and zero the rest. It lends text to the tables, so it must outlast them. */
struct exported_host {
    struct state_tables *shared;
    const struct weft_host *host;

    struct weft_state *state;
    struct history history;
    struct lives lives;
    bool is_past_window;
    VECTOR(struct weft_fact) late_facts; /* of threads, whose order would depend on the slices */
    VECTOR(struct known_thread) threads; /* by index, as far as asked for */
    const struct who *nobody;
    struct arena arena;
};

enum weft_status weft_exported_host_open(struct exported_host *host,
                                         const struct weft_traces *traces);

/* After the events of the window: adds the intervals that end later. */
enum weft_status weft_exported_host_finish(struct exported_host *host);
void weft_exported_host_release(struct exported_host *host);

/* Fills the columns that every event has. */
void weft_exported_host_put_event(struct exported_host *host, uint8_t *row, int64_t time_ns,
                                  const struct weft_activity *activity);

#endif
