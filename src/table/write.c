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

enum weft_status weft_table_end_row(struct table_writer *writer, struct weft_error **error)
{
    return writer->block.length >= BLOCK_BYTES ? flush(writer, error) : WEFT_OK;
}

/* Lends valid UTF-8 until the scratch buffer is next used. */
static const char *clean(struct table_writer *writer, const char *text)
{
    writer->scratch.length = 0;
    weft_text_append_clean(&writer->scratch, text, WEFT_TEXT_FOR_JSON);
    return writer->scratch.failed ? "" : writer->scratch.bytes;
}

static void append_json_row(struct table_writer *writer, size_t row)
{
    const struct weft_table *table = writer->table;
    struct json_object *object = json_object_new_object();
    for (size_t i = 0; i < table->column_count; i++) {
        struct weft_cell cell = weft_table_cell(table, row, i);
        if (cell.kind == WEFT_CELL_TEXT) {
            cell.text = clean(writer, cell.text);
        }
        if (!(table->columns[i].flags & WEFT_COLUMN_FOR_PEOPLE)) {
            weft_json_add_cell(&writer->block, object, table->columns[i].name, cell);
        }
    }
    weft_json_append(&writer->block, object);
}

/* json-c sees a row at a time: a tree of them all would take twenty times the table's memory. */
static enum weft_status write_json(struct table_writer *writer, struct weft_error **error)
{
    struct buffer *out = &writer->block;
    weft_buffer_append_text(out, "{\"rows\": [");
    for (size_t row = 0; row < writer->row_count; row++) {
        weft_buffer_append_text(out, row > 0 ? ",\n" : "\n");
        append_json_row(writer, row);
        TRY(weft_table_end_row(writer, error));
    }
    weft_buffer_append_text(out, "\n], \"warnings\": ");
    struct json_object *warnings = json_object_new_array();
    for (size_t i = 0; i < weft_table_warning_count(writer->table); i++) {
        const char *text = clean(writer, weft_table_warning(writer->table, i));
        weft_json_add_cell(out, warnings, NULL, weft_cell_text(text));
    }
    weft_json_append(out, warnings);
    weft_buffer_append_text(out, "}\n");
    return WEFT_OK;
}

/* Line 0 is the header. */
static void append_csv_line(struct table_writer *writer, size_t line, enum weft_text_use use)
{
    const struct weft_table *table = writer->table;
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].flags & WEFT_COLUMN_FOR_PEOPLE) {
            continue;
        }
        const struct weft_cell cell = line == 0 ? weft_cell_text(table->columns[i].name)
                                                : weft_table_cell(table, line - 1, i);
        weft_buffer_append_text(&writer->block, separator);
        separator = ",";
        if (cell.kind == WEFT_CELL_TEXT) {
            weft_text_append_csv(&writer->block, cell.text, use, &writer->scratch);
        } else if (cell.kind != WEFT_CELL_NULL) {
            weft_quantity_append(&writer->block, cell, WEFT_UNIT_LABEL);
        }
    }
    weft_buffer_append_text(&writer->block, "\n");
}

static enum weft_status write_csv(struct table_writer *writer, struct weft_error **error)
{
    const enum weft_text_use use = writer->text || weft_output_is_terminal(writer->output)
                                       ? WEFT_TEXT_FOR_TERMINAL
                                       : WEFT_TEXT_FOR_JSON;
    for (size_t line = writer->continues; line <= writer->row_count; line++) {
        append_csv_line(writer, line, use);
        TRY(weft_table_end_row(writer, error));
    }
    return WEFT_OK;
}

static enum weft_status write_table(const struct weft_table *table,
                                    const struct weft_table_options *options,
                                    struct weft_output *output, struct buffer *text,
                                    struct weft_error **error)
{
    static enum weft_status (*const formats[])(struct table_writer *, struct weft_error **) = {
        [WEFT_TABLE_ALIGNED] = weft_table_write_aligned,
        [WEFT_TABLE_JSON] = write_json,
        [WEFT_TABLE_CSV] = write_csv,
    };
    struct weft_table_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    if (known.format >= COUNT_OF(formats)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "there is no table format %u", known.format);
    }
    struct table_writer writer = {
        .table = table,
        .row_count = known.limit > 0 ? MINIMUM(known.limit, table->rows.count) : table->rows.count,
        .indent = known.indent,
        .continues = known.continues != 0,
        .output = output,
        .text = text,
    };
    enum weft_status status = formats[known.format](&writer, error);
    if (status == WEFT_OK) {
        status = flush(&writer, error);
    }
    weft_buffer_release(&writer.block);
    weft_buffer_release(&writer.scratch);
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
