/* A table as columns: plain arrays, and a stream of Arrow's C data interface. */
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "table/table.h"
#include "table/text.h"

/* These three are laid out as Arrow's ABI fixes. Whoever takes one moves it, child by child if it
 * likes, so each owns its own memory. */
struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t child_count;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *schema);
    void *owned;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t buffer_count;
    int64_t child_count;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *array);
    void *owned;
};

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *stream, struct ArrowSchema *schema);
    int (*get_next)(struct ArrowArrayStream *stream, struct ArrowArray *array);
    const char *(*get_last_error)(struct ArrowArrayStream *stream);
    void (*release)(struct ArrowArrayStream *stream);
    void *owned;
};

enum {
    ARROW_IS_NULLABLE = 2,
    VALIDITY = 0,
    VALUES = 1, /* of text, the offsets */
    CHARACTERS = 2,
    BUFFER_LIMIT = 3,
};

struct export
{
    struct ArrowArray batch; /* until it is taken */
    struct arena arena;
    size_t count;
    struct {
        const char *name;
        const char *format;
    } fields[];
};

static uint32_t code_at(const struct weft_table *table, size_t row, size_t column)
{
    return weft_grid_row(&table->cells, table->rows.items[row])[column];
}

enum weft_cell_kind weft_table_read_column(const struct weft_table *table, size_t column,
                                           int64_t *items, bool *missing)
{
    unsigned kinds = 0;
    bool has_negative = false;
    for (size_t row = 0; row < table->rows.count; row++) {
        const struct weft_cell cell = weft_grid_decode(&table->cells, code_at(table, row, column));
        items[row] = cell.integer;
        missing[row] = cell.kind == WEFT_CELL_NULL;
        kinds |= 1U << cell.kind;
        has_negative |= cell.kind == WEFT_CELL_SIGNED && cell.integer < 0;
    }
    const bool has_unsigned = kinds & 1 << WEFT_CELL_UNSIGNED;
    const bool is_blank =
        kinds <= 1 << WEFT_CELL_NULL && table->columns[column].unit == WEFT_UNIT_LABEL;
    if (!(kinds & 1 << WEFT_CELL_TEXT) && !(has_unsigned && has_negative) && !is_blank) {
        return has_unsigned ? WEFT_CELL_UNSIGNED : WEFT_CELL_SIGNED;
    }
    for (size_t row = 0; row < table->rows.count; row++) {
        items[row] = code_at(table, row, column);
    }
    return WEFT_CELL_TEXT;
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->child_count; i++) {
        if (schema->children[i]->release) {
            schema->children[i]->release(schema->children[i]);
        }
        free(schema->children[i]);
    }
    free(schema->children);
    free(schema->owned);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->child_count; i++) {
        if (array->children[i]->release) {
            array->children[i]->release(array->children[i]);
        }
        free(array->children[i]);
    }
    for (size_t i = 0; array->buffers && i < BUFFER_LIMIT; i++) {
        free((void *)array->buffers[i]);
    }
    free(array->children);
    free(array->buffers);
    array->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    const struct export *export = stream->owned;
    *schema = (struct ArrowSchema){
        "+s", "", .children = calloc(export->count + 1, sizeof(struct ArrowSchema *)),
        .release = release_schema};
    if (!schema->children) {
        schema->release = NULL;
        return ENOMEM;
    }
    for (size_t i = 0; i < export->count; i++) {
        struct ArrowSchema *child = malloc(sizeof *child);
        char *name = child ? strdup(export->fields[i].name) : NULL;
        if (!name) {
            free(child);
            schema->release(schema);
            return ENOMEM;
        }
        *child = (struct ArrowSchema){export->fields[i].format, name, .flags = ARROW_IS_NULLABLE,
                                      .release = release_schema, .owned = name};
        schema->children[schema->child_count++] = child;
    }
    return 0;
}

/* One without a release marks the end. */
static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    struct export *export = stream->owned;
    *array = export->batch;
    export->batch.release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    struct export *export = stream->owned;
    if (export->batch.release) {
        release_array(&export->batch);
    }
    weft_arena_release(&export->arena);
    free(export);
    stream->release = NULL;
}

static bool fill_texts(const struct weft_table *table, size_t column, struct ArrowArray *array)
{
    int64_t *offsets = (int64_t *)array->buffers[VALUES];
    struct buffer characters = {0};
    weft_buffer_append(&characters, "", 0);
    for (size_t row = 0; row < table->rows.count; row++) {
        const struct weft_cell cell = weft_table_cell(table, row, column);
        offsets[row] = (int64_t)characters.length;
        if (cell.kind == WEFT_CELL_TEXT) {
            weft_text_append_clean(&characters, cell.text, WEFT_TEXT_FOR_JSON);
        } else if (cell.kind != WEFT_CELL_NULL) {
            weft_quantity_append(&characters, cell, WEFT_UNIT_LABEL);
        }
    }
    offsets[table->rows.count] = (int64_t)characters.length;
    array->buffers[CHARACTERS] = characters.bytes;
    array->buffer_count = BUFFER_LIMIT;
    return !characters.failed;
}

/* Gives the column's format; NULL when memory runs out. */
static const char *fill_column(const struct weft_table *table, size_t column, bool *missing,
                               struct ArrowArray *array)
{
    const size_t count = table->rows.count;
    *array = (struct ArrowArray){(int64_t)count, .buffer_count = VALUES + 1,
                                 .buffers = calloc(BUFFER_LIMIT, sizeof(void *)),
                                 .release = release_array};
    if (!array->buffers) {
        return NULL;
    }
    uint8_t *validity = calloc(count / 8 + 1, 1);
    int64_t *values = reallocarray(NULL, count + 1, sizeof *values);
    array->buffers[VALIDITY] = validity;
    array->buffers[VALUES] = values;
    if (!validity || !values) {
        return NULL;
    }
    const enum weft_cell_kind kind = weft_table_read_column(table, column, values, missing);
    for (size_t row = 0; row < count; row++) {
        validity[row / 8] |= (uint8_t)(!missing[row] << row % 8);
        array->null_count += missing[row];
    }
    if (kind == WEFT_CELL_TEXT) {
        return fill_texts(table, column, array) ? "U" : NULL;
    }
    return kind == WEFT_CELL_UNSIGNED ? "L" : "l";
}

static bool fill_batch(const struct weft_table *table, bool *missing, struct export *export)
{
    struct ArrowArray *batch = &export->batch;
    *batch = (struct ArrowArray){(int64_t)table->rows.count, .buffer_count = 1,
                                 .buffers = calloc(BUFFER_LIMIT, sizeof(void *)),
                                 .children =
                                     calloc(table->column_count + 1, sizeof(struct ArrowArray *)),
                                 .release = release_array};
    bool fits = missing && batch->buffers && batch->children;
    for (size_t i = 0; fits && i < table->column_count; i++) {
        if (table->columns[i].flags & WEFT_COLUMN_FOR_PEOPLE) {
            continue;
        }
        struct ArrowArray *child = batch->children[export->count] = malloc(sizeof *child);
        batch->child_count += child != NULL;
        export->fields[export->count].format = child ? fill_column(table, i, missing, child) : NULL;
        export->fields[export->count].name =
            weft_arena_text(&export->arena, table->columns[i].name);
        fits = export->fields[export->count].format && export->fields[export->count].name;
        export->count++;
    }
    return fits;
}

enum weft_status weft_table_export_arrow(const struct weft_table *table,
                                         struct ArrowArrayStream *stream, struct weft_error **error)
{
    struct export *export =
        calloc(1, sizeof *export + table->column_count * sizeof export->fields[0]);
    if (!export) {
        return weft_fail_memory(error);
    }
    *stream =
        (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, export};
    bool *missing = malloc(table->rows.count + 1);
    const bool fits = fill_batch(table, missing, export);
    free(missing);
    if (!fits) {
        release_stream(stream);
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}
