/* Writing a table, and its two formats for scripts. */
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "table/json.h"
#include "table/table.h"
#include "table/text.h"

enum {
    BLOCK_BYTES = 64 << 10
};

static enum weft_status flush(struct table_writer *writer, struct weft_error **error)
{
    if (writer->block.failed || writer->scratch.failed) {
        return weft_fail_memory(error);
    }
    if (writer->text) {
        weft_buffer_append(writer->text, writer->block.bytes, writer->block.length);
    } else {
        TRY(weft_output_write(writer->output, writer->block.bytes, writer->block.length, error));
    }
    writer->block.length = 0;
    return WEFT_OK;
}

/* Lends valid UTF-8 until the scratch buffer is next used. */
static const char *clean(struct table_writer *writer, const char *text)
{
    writer->scratch.length = 0;
    weft_text_append_clean(&writer->scratch, text, WEFT_TEXT_FOR_JSON);
    return writer->scratch.failed ? "" : writer->scratch.bytes;
}

static enum weft_status begin_json(struct table_writer *writer, struct weft_error **error)
{
    (void)error;
    weft_buffer_append_text(&writer->block, "{\"rows\": [");
    return WEFT_OK;
}

/* json-c sees a row at a time: a tree of them all would take twenty times the table's memory. */
static void append_json_row(struct table_writer *writer, const struct weft_cell *cells)
{
    weft_buffer_append_text(&writer->block, writer->row > 0 ? ",\n" : "\n");
    const struct weft_table *table = writer->table;
    struct json_object *object = json_object_new_object();
    for (size_t i = 0; i < table->column_count; i++) {
        struct weft_cell cell = cells[i];
        if (cell.kind == WEFT_CELL_TEXT) {
            cell.text = clean(writer, cell.text);
        }
        if (!(table->columns[i].flags & WEFT_COLUMN_FOR_PEOPLE)) {
            weft_json_add_cell(&writer->block, object, table->columns[i].name, cell);
        }
    }
    weft_json_append(&writer->block, object);
}

static void end_json(struct table_writer *writer)
{
    struct buffer *out = &writer->block;
    weft_buffer_append_text(out, "\n], \"warnings\": ");
    struct json_object *warnings = json_object_new_array();
    for (size_t i = 0; i < weft_table_warning_count(writer->table); i++) {
        const char *text = clean(writer, weft_table_warning(writer->table, i));
        weft_json_add_cell(out, warnings, NULL, weft_cell_text(text));
    }
    weft_json_append(out, warnings);
    weft_buffer_append_text(out, "}\n");
}

/* NULL `cells` are the header. */
static void append_csv_row(struct table_writer *writer, const struct weft_cell *cells)
{
    const struct weft_table *table = writer->table;
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].flags & WEFT_COLUMN_FOR_PEOPLE) {
            continue;
        }
        const struct weft_cell cell = cells ? cells[i] : weft_cell_text(table->columns[i].name);
        weft_buffer_append_text(&writer->block, separator);
        separator = ",";
        if (cell.kind == WEFT_CELL_TEXT) {
            weft_text_append_csv(&writer->block, cell.text, writer->csv_use, &writer->scratch);
        } else if (cell.kind != WEFT_CELL_NULL) {
            weft_quantity_append(&writer->block, cell, WEFT_UNIT_LABEL);
        }
    }
    weft_buffer_append_text(&writer->block, "\n");
}

static enum weft_status begin_csv(struct table_writer *writer, struct weft_error **error)
{
    (void)error;
    writer->csv_use = writer->text || weft_output_is_terminal(writer->output)
                          ? WEFT_TEXT_FOR_TERMINAL
                          : WEFT_TEXT_FOR_JSON;
    if (!writer->continues) {
        append_csv_row(writer, NULL);
    }
    return WEFT_OK;
}

static const struct {
    enum weft_status (*begin)(struct table_writer *writer, struct weft_error **error);
    void (*append_row)(struct table_writer *writer, const struct weft_cell *cells);
    void (*end)(struct table_writer *writer); /* or NULL */
} formats[] = {
    [WEFT_TABLE_ALIGNED] = {weft_aligned_begin, weft_aligned_append_row, weft_aligned_end},
    [WEFT_TABLE_JSON] = {begin_json, append_json_row, end_json},
    [WEFT_TABLE_CSV] = {begin_csv, append_csv_row, NULL},
};

static enum weft_status visit_table(struct table_writer *writer, row_visitor *visit,
                                    struct weft_error **error)
{
    const struct weft_table *table = writer->rows;
    struct weft_cell *cells = calloc(table->column_count, sizeof *cells);
    enum weft_status status = cells ? WEFT_OK : weft_fail_memory(error);
    for (size_t row = 0;
         status == WEFT_OK && row < table->rows.count && writer->row < writer->limit;
         row++, writer->row++) {
        for (size_t i = 0; i < table->column_count; i++) {
            cells[i] = weft_table_cell(table, row, i);
        }
        status = visit(writer, cells, error);
    }
    free(cells);
    return status;
}

enum weft_status weft_table_writer_start(struct table_writer *writer,
                                         const struct weft_table_options *options,
                                         struct weft_error **error)
{
    struct weft_table_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    if (known.format >= COUNT_OF(formats)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "there is no table format %u", known.format);
    }
    writer->visit_rows = visit_table;
    writer->limit = known.limit > 0 ? known.limit : UINT64_MAX;
    writer->format = known.format;
    writer->indent = known.indent;
    writer->continues = known.continues != 0;
    return WEFT_OK;
}

void weft_table_writer_release(struct table_writer *writer)
{
    weft_buffer_release(&writer->block);
    weft_buffer_release(&writer->scratch);
    free(writer->layouts);
}

static enum weft_status write_row(struct table_writer *writer, const struct weft_cell *cells,
                                  struct weft_error **error)
{
    formats[writer->format].append_row(writer, cells);
    return writer->block.length >= BLOCK_BYTES ? flush(writer, error) : WEFT_OK;
}

enum weft_status weft_table_write_rows(struct table_writer *writer, bool is_first, bool is_last,
                                       struct weft_error **error)
{
    TRY(is_first ? formats[writer->format].begin(writer, error) : WEFT_OK);
    TRY(writer->visit_rows(writer, write_row, error));
    if (is_last && formats[writer->format].end) {
        formats[writer->format].end(writer);
    }
    return flush(writer, error);
}

static enum weft_status write_table(const struct weft_table *table,
                                    const struct weft_table_options *options,
                                    struct weft_output *output, struct buffer *text,
                                    struct weft_error **error)
{
    struct table_writer writer = {table, table,
                                  .total_count = table->rows.count + table->left_out_count,
                                  .output = output, .text = text};
    TRY(weft_table_writer_start(&writer, options, error));
    const enum weft_status status = weft_table_write_rows(&writer, true, true, error);
    weft_table_writer_release(&writer);
    return status;
}

enum weft_status weft_table_write(const struct weft_table *table,
                                  const struct weft_table_options *options,
                                  struct weft_output *output, struct weft_error **error)
{
    return write_table(table, options, output, NULL, error);
}

void weft_table_append(struct buffer *text, const struct weft_table *table,
                       const struct weft_table_options *options)
{
    const bool failed = write_table(table, options, NULL, text, NULL) != WEFT_OK;
    text->failed |= failed;
}
