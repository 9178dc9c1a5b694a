/* Writes several tables as one. Rows wait in a store if later ones decide their order or widths. */
#include <string.h>

#include "base/error.h"
#include "table/row_store.h"
#include "table/table.h"

struct weft_table_stream {
    struct table_writer writer;
    char *order;              /* or NULL */
    struct weft_table *whole; /* without its rows; NULL at first */
    sort_keys keys;
    struct row_store store;
    batch_places batches;
    struct buffer batch;
};

enum weft_status weft_table_stream_create(const struct weft_table_options *options,
                                          const char *order, struct weft_output *output,
                                          struct weft_table_stream **stream,
                                          struct weft_error **error)
{
    struct table_writer writer = {.output = output};
    TRY(weft_table_writer_start(&writer, options, error));
    struct weft_table_stream *made = calloc(1, sizeof *made);
    char *copy = order ? strdup(order) : NULL;
    if (!made || (order && !copy)) {
        free(made);
        free(copy);
        return weft_fail_memory(error);
    }
    *made = (struct weft_table_stream){writer, copy, .store = EMPTY_ROW_STORE};
    *stream = made;
    return WEFT_OK;
}

void weft_table_stream_destroy(struct weft_table_stream *stream)
{
    if (stream) {
        weft_table_writer_release(&stream->writer);
        weft_table_destroy(stream->whole);
        weft_row_store_release(&stream->store);
        weft_buffer_release(&stream->batch);
        VECTOR_RELEASE(&stream->batches);
        VECTOR_RELEASE(&stream->keys);
        free(stream->order);
        free(stream);
    }
}

static bool copy_texts(struct intern_set *to, const struct intern_set *from)
{
    bool fits = true;
    for (size_t i = 0; fits && i < from->by_number.count; i++) {
        fits = weft_intern(to, from->by_number.items[i]->bytes, from->by_number.items[i]->length);
    }
    return fits;
}

static enum weft_status take_all_but_rows(struct weft_table_stream *stream,
                                          const struct weft_table *table, struct weft_error **error)
{
    if (!stream->whole) {
        TRY(weft_table_create(table->columns, table->column_count, &stream->whole, error));
        TRY(stream->order ? weft_table_parse_order(table, stream->order, &stream->keys, error)
                          : WEFT_OK);
    }
    struct weft_table *whole = stream->whole;
    if (table->column_count != whole->column_count) {
        return weft_fail(error, WEFT_ERROR_USAGE, "the tables of a stream differ in their columns");
    }
    stream->writer.table = whole;
    stream->writer.total_count += table->rows.count + table->left_out_count;
    return copy_texts(&whole->warnings, &table->warnings) &&
                   copy_texts(&whole->footnotes, &table->footnotes)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status pack_row(struct table_writer *writer, const struct weft_cell *cells,
                                 struct weft_error **error)
{
    (void)error;
    struct weft_table_stream *stream = (struct weft_table_stream *)writer;
    weft_row_pack(&stream->batch, (struct stored_row){cells, NULL}, writer->table->column_count);
    return WEFT_OK;
}

static enum weft_status visit_store(struct table_writer *writer, row_visitor *visit,
                                    struct weft_error **error)
{
    struct weft_table_stream *stream = (struct weft_table_stream *)writer;
    struct row_merge merge = {&stream->store, writer->table->column_count, stream->keys.items,
                              .key_count = stream->keys.count};
    enum weft_status status =
        weft_row_merge_start(&merge, stream->batches.items, stream->batches.count, error);
    for (; status == WEFT_OK && merge.row.cells && writer->row < writer->limit; writer->row++) {
        status = visit(writer, merge.row.cells, error);
        status = status == WEFT_OK ? weft_row_merge_next(&merge, error) : status;
    }
    weft_row_merge_release(&merge);
    return status;
}

enum weft_status weft_table_stream_add(struct weft_table_stream *stream,
                                       const struct weft_table *table, bool is_last,
                                       struct weft_error **error)
{
    struct table_writer *writer = &stream->writer;
    const bool is_first = !stream->whole;
    TRY(take_all_but_rows(stream, table, error));
    writer->rows = table;
    if ((is_first && is_last) || (!stream->order && writer->format != WEFT_TABLE_ALIGNED)) {
        return weft_table_write_rows(writer, is_first, is_last, error);
    }
    /* In another order, the first rows may all be of this table. */
    writer->row = stream->order ? 0 : writer->row;
    TRY(writer->visit_rows(writer, pack_row, error));
    TRY(weft_row_store_add(&stream->store, &stream->batch, &stream->batches, error));
    if (!is_last) {
        return WEFT_OK;
    }
    writer->row = 0;
    writer->visit_rows = visit_store;
    return weft_table_write_rows(writer, true, true, error);
}
