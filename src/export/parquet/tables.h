/* The Parquet files of one folder, filled side by side within one budget of memory.
 *
 * Other threads encode the row groups. Where those end follows from the rows alone, so the files
 * are the same for every thread count.
 */
#ifndef WEFT_EXPORT_PARQUET_TABLES_H
#define WEFT_EXPORT_PARQUET_TABLES_H

#include "base/pool.h"
#include "export/parquet/footer.h"

enum {
    GROUP_ROWS = 64 << 10,
    GROUP_BYTES = 6 << 20, /* bounds the memory of the groups that are being encoded */
    HELD_BYTES = 32 << 20,
    BATCH_BYTES = 64 << 10,
    MOST_GROUP_JOBS = 8,
};

struct parquet_table {
    uint8_t *row; /* in the batch; the one that is being filled */
    struct row_batch batch;
    size_t batch_bytes;
    bool has_optional_cells;
    struct row_group group;
    size_t held_bytes;
    const char *file_name;
    struct footer footer;
    uint64_t file_bytes;
};

struct group_job {
    struct task task;
    struct parquet_table *table; /* NULL if the job is free */
    size_t row_count;
    struct row_group group;
    struct chunk chunk;
    VECTOR(struct chunk_summary) summaries;
    struct page_encoder encoder;
    bool is_encoded;
};

/* Set the first group and zero the rest. */
struct parquet_tables {
    const char *folder;
    const char *output_name; /* for messages */
    struct pool *pool;

    VECTOR(struct parquet_table *) all;
    size_t held_bytes;
    struct group_job jobs[MOST_GROUP_JOBS];
    size_t next_job;
    struct arena arena;
};

/* `stem` is a path inside the folder. Add any further columns to the footer, then start the table.
 * These give NULL and false when memory runs out. */
struct parquet_table *weft_parquet_add_table(struct parquet_tables *tables, const char *stem,
                                             const struct table_column *columns, size_t count);
bool weft_parquet_start_table(struct parquet_tables *tables, struct parquet_table *table);

/* Where the cells of its columns end. */
size_t weft_parquet_row_bytes(const struct parquet_table *table);

enum weft_status weft_parquet_end_batch(struct parquet_tables *tables, struct parquet_table *table,
                                        struct weft_error **error);

/* `bytes` is about how much memory the row's lists and strings take. */
static ALWAYS_INLINE enum weft_status weft_parquet_end_row(struct parquet_tables *tables,
                                                           struct parquet_table *table,
                                                           size_t bytes, struct weft_error **error)
{
    table->batch_bytes += bytes;
    if (UNLIKELY(++table->batch.row_count == BATCH_ROWS || table->batch_bytes >= BATCH_BYTES)) {
        return weft_parquet_end_batch(tables, table, error);
    }
    table->row += table->batch.row_bytes;
    /* The batches of all tables together outgrow the cache. */
    __builtin_prefetch(table->row + table->batch.row_bytes - 1, 1);
    return WEFT_OK;
}

enum weft_status weft_parquet_finish(struct parquet_tables *tables, struct weft_error **error);
void weft_parquet_release(struct parquet_tables *tables);

#endif
