#include "export/parquet/tables.h"

#include <string.h>

#include "base/error.h"
#include "export/folder.h"

struct parquet_table *weft_parquet_add_table(struct parquet_tables *tables, const char *stem,
                                             const struct table_column *columns, size_t count)
{
    struct parquet_table *table = ARENA_NEW(&tables->arena, struct parquet_table);
    if (!table || !VECTOR_PUSH(&tables->all, table) ||
        !(table->file_name = weft_arena_printf(&tables->arena, "%s.parquet", stem))) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        if (!VECTOR_PUSH(&table->footer.columns, columns[i])) {
            return NULL;
        }
    }
    return table;
}

static size_t end_of(struct cell cell)
{
    return (size_t)cell.offset_bytes + cell.size_bytes;
}

size_t weft_parquet_row_bytes(const struct parquet_table *table)
{
    size_t row_bytes = 0;
    for (size_t i = 0; i < table->footer.columns.count; i++) {
        const struct table_column *column = &table->footer.columns.items[i];
        row_bytes = MAXIMUM(row_bytes, MAXIMUM(end_of(column->cell), end_of(column->is_given)));
    }
    return row_bytes;
}

static void note_cell(struct row_batch *batch, struct cell cell)
{
    if (cell.size_bytes > 0) {
        batch->cell_sizes[cell.offset_bytes] = cell.size_bytes;
    }
}

bool weft_parquet_start_table(struct parquet_tables *tables, struct parquet_table *table)
{
    struct row_batch *batch = &table->batch;
    batch->row_bytes = weft_parquet_row_bytes(table);
    table->row = batch->rows = weft_arena_array(&tables->arena, BATCH_ROWS, batch->row_bytes);
    batch->cell_sizes = weft_arena_array(&tables->arena, batch->row_bytes, 1);
    for (size_t i = 0; batch->cell_sizes && i < table->footer.columns.count; i++) {
        const struct table_column *column = &table->footer.columns.items[i];
        note_cell(batch, column->cell);
        note_cell(batch, column->is_given);
        table->has_optional_cells |= column->is_given.size_bytes > 0;
    }
    return batch->rows && batch->cell_sizes;
}

static void take_batch(struct parquet_tables *tables, struct parquet_table *table)
{
    struct row_batch *batch = &table->batch;
    const size_t cell_bytes = batch->row_count * batch->row_bytes;
    if (cell_bytes == 0) {
        return;
    }
    weft_group_take_batch(&table->group, batch);
    if (table->has_optional_cells) {
        memset(batch->rows, 0, cell_bytes);
    }
    table->held_bytes += cell_bytes + table->batch_bytes;
    tables->held_bytes += cell_bytes + table->batch_bytes;
    table->batch_bytes = batch->row_count = 0;
    table->row = batch->rows;
}

static enum weft_status append(const struct parquet_tables *tables, struct parquet_table *table,
                               const struct buffer *bytes, struct weft_error **error)
{
    if (bytes->failed) {
        return weft_fail_memory(error);
    }
    const struct folder_file file = {tables->folder, table->file_name, tables->output_name};
    if (table->file_bytes == 0) {
        table->file_bytes = strlen(PARQUET_MAGIC);
        TRY(weft_folder_write(file, 0, PARQUET_MAGIC, strlen(PARQUET_MAGIC), error));
    }
    TRY(weft_folder_write(file, table->file_bytes, bytes->bytes, bytes->length, error));
    table->file_bytes += bytes->length;
    return WEFT_OK;
}

static void encode_group(struct task *task)
{
    struct group_job *job = (struct group_job *)task;
    const struct footer *footer = &job->table->footer;
    job->encoder.out.length = 0;
    job->is_encoded = VECTOR_RESERVE(&job->summaries, footer->columns.count);
    for (size_t i = 0; job->is_encoded && i < footer->columns.count; i++) {
        const struct table_column *column = &footer->columns.items[i];
        job->is_encoded =
            weft_chunk_load(&job->chunk, &job->group, column, i) &&
            weft_pages_encode(&job->encoder, column, &job->chunk, &job->summaries.items[i]);
    }
    weft_group_release(&job->group);
}

/* The jobs form a ring, so the groups of a table reach its file in order. */
static enum weft_status take_job(struct parquet_tables *tables, struct group_job **taken,
                                 struct weft_error **error)
{
    const size_t job_count = MINIMUM(2 * weft_pool_threads(tables->pool) - 1, MOST_GROUP_JOBS);
    struct group_job *job = *taken = &tables->jobs[tables->next_job++ % job_count];
    weft_pool_wait(tables->pool, &job->task);
    struct parquet_table *table = job->table;
    if (!table) {
        return WEFT_OK;
    }
    job->table = NULL;
    TRY(job->is_encoded ? append(tables, table, &job->encoder.out, error)
                        : weft_fail_memory(error));
    weft_footer_add_row_group(&table->footer, job->summaries.items, job->row_count,
                              table->file_bytes - job->encoder.out.length);
    return WEFT_OK;
}

static enum weft_status close_group(struct parquet_tables *tables, struct parquet_table *table,
                                    struct weft_error **error)
{
    take_batch(tables, table);
    if (table->group.row_count == 0) {
        return WEFT_OK;
    }
    struct group_job *job = NULL;
    TRY(take_job(tables, &job, error));
    job->task.run = encode_group;
    job->table = table;
    job->row_count = table->group.row_count;
    job->group = table->group;
    weft_pool_submit(tables->pool, &job->task);

    tables->held_bytes -= table->held_bytes;
    table->held_bytes = 0;
    table->group = (struct row_group){0};
    return WEFT_OK;
}

/* The largest groups go first, which keeps groups few. */
enum weft_status weft_parquet_end_batch(struct parquet_tables *tables, struct parquet_table *table,
                                        struct weft_error **error)
{
    const size_t goal_bytes = HELD_BYTES - HELD_BYTES / 8;
    take_batch(tables, table);
    if (table->group.row_count >= GROUP_ROWS || table->held_bytes >= GROUP_BYTES) {
        TRY(close_group(tables, table, error));
    }
    if (tables->held_bytes < HELD_BYTES) {
        return WEFT_OK;
    }
    for (size_t least_bytes = HELD_BYTES / 2; tables->held_bytes > goal_bytes; least_bytes /= 2) {
        for (size_t i = 0; i < tables->all.count && tables->held_bytes > goal_bytes; i++) {
            if (tables->all.items[i]->held_bytes > least_bytes) {
                TRY(close_group(tables, tables->all.items[i], error));
            }
        }
    }
    return WEFT_OK;
}

enum weft_status weft_parquet_finish(struct parquet_tables *tables, struct weft_error **error)
{
    for (size_t i = 0; i < tables->all.count; i++) {
        TRY(close_group(tables, tables->all.items[i], error));
    }
    struct group_job *job = NULL;
    for (size_t i = 0; i < MOST_GROUP_JOBS; i++) {
        TRY(take_job(tables, &job, error));
    }
    struct buffer *bytes = &job->encoder.out;
    for (size_t i = 0; i < tables->all.count; i++) {
        bytes->length = 0;
        weft_footer_write(&tables->all.items[i]->footer, bytes);
        TRY(append(tables, tables->all.items[i], bytes, error));
    }
    return WEFT_OK;
}

void weft_parquet_release(struct parquet_tables *tables)
{
    for (struct group_job *job = tables->jobs; job < tables->jobs + MOST_GROUP_JOBS; job++) {
        if (job->table) {
            weft_pool_wait(tables->pool, &job->task);
        }
        VECTOR_RELEASE(&job->summaries);
        weft_chunk_release(&job->chunk);
        weft_page_encoder_release(&job->encoder);
    }
    for (size_t i = 0; i < tables->all.count; i++) {
        weft_group_release(&tables->all.items[i]->group);
        weft_footer_release(&tables->all.items[i]->footer);
    }
    VECTOR_RELEASE(&tables->all);
    weft_arena_release(&tables->arena);
}
