#include "export/parquet/footer.h"

#include <endian.h>

#include "export/parquet/thrift.h"

/* The numbers of parquet.thrift: values of its enumerations, then the fields of each struct. */
enum {
    TYPE_BOOLEAN = 0,
    TYPE_INT32 = 1,
    TYPE_INT64 = 2,
    TYPE_DOUBLE = 5,
    TYPE_BYTE_ARRAY = 6,
    MEANING_NONE = -1,
    MEANING_UTF8 = 0,
    MEANING_LIST = 3,
    MEANING_UINT64 = 14,
    REPETITION_OPTIONAL = 1,
    REPETITION_REPEATED = 2,
    CODEC_ZSTD = 6,

    FILE_VERSION = 1,
    FILE_SCHEMA = 2,
    FILE_ROW_COUNT = 3,
    FILE_ROW_GROUPS = 4,
    FILE_PAIRS = 5,
    FILE_CREATED_BY = 6,
    FILE_COLUMN_ORDERS = 7,

    PAIR_KEY = 1,
    PAIR_VALUE = 2,

    ORDER_OF_TYPE = 1,

    SCHEMA_TYPE = 1,
    SCHEMA_REPETITION = 3,
    SCHEMA_NAME = 4,
    SCHEMA_CHILD_COUNT = 5,
    SCHEMA_MEANING = 6,

    GROUP_CHUNKS = 1,
    GROUP_RAW_SIZE = 2,
    GROUP_ROW_COUNT = 3,

    CHUNK_OFFSET = 2,
    CHUNK_FACTS = 3,

    FACT_TYPE = 1,
    FACT_ENCODINGS = 2,
    FACT_PATH = 3,
    FACT_CODEC = 4,
    FACT_VALUE_COUNT = 5,
    FACT_RAW_SIZE = 6,
    FACT_STORED_SIZE = 7,
    FACT_DATA_OFFSET = 9,
    FACT_DICTIONARY_OFFSET = 11,
    FACT_STATISTICS = 12,

    STATISTIC_NULL_COUNT = 3,
    STATISTIC_MOST = 5,
    STATISTIC_LEAST = 6,
};

static const struct {
    int type;
    int meaning;
} storage[] = {
    [COLUMN_INT32] = {TYPE_INT32, MEANING_NONE},
    [COLUMN_INT64] = {TYPE_INT64, MEANING_NONE},
    [COLUMN_UINT64] = {TYPE_INT64, MEANING_UINT64},
    [COLUMN_TIME] = {TYPE_INT64, MEANING_NONE},
    [COLUMN_BOOLEAN] = {TYPE_BOOLEAN, MEANING_NONE},
    [COLUMN_DOUBLE] = {TYPE_DOUBLE, MEANING_NONE},
    [COLUMN_NAME] = {TYPE_BYTE_ARRAY, MEANING_UTF8},
    [COLUMN_TEXT] = {TYPE_BYTE_ARRAY, MEANING_UTF8},
    [COLUMN_BLOB] = {TYPE_BYTE_ARRAY, MEANING_NONE},
};

/* Each list adds two steps to the way from a column's name to its values. */
static size_t path_length(const struct table_column *column)
{
    return 2U * column->depth + 1;
}

static const char *path_step(const struct table_column *column, size_t step)
{
    return step == 0 ? column->name : step % 2 == 1 ? "list" : "element";
}

static void put_encodings(struct thrift *facts, enum encoding encoding)
{
    const bool has_dictionary = encoding == ENCODING_RLE_DICTIONARY;
    weft_thrift_list(facts, FACT_ENCODINGS, THRIFT_I32, 2U + has_dictionary);
    weft_thrift_i32(facts, THRIFT_ELEMENT, ENCODING_RLE);
    weft_thrift_i32(facts, THRIFT_ELEMENT, encoding);
    if (has_dictionary) {
        weft_thrift_i32(facts, THRIFT_ELEMENT, ENCODING_PLAIN);
    }
}

static void put_statistics(struct thrift *facts, const struct chunk_summary *chunk)
{
    struct thrift statistics = weft_thrift_struct(facts, FACT_STATISTICS);
    weft_thrift_i64(&statistics, STATISTIC_NULL_COUNT, (int64_t)chunk->null_count);
    const uint64_t most = htole64((uint64_t)chunk->most);
    const uint64_t least = htole64((uint64_t)chunk->least);
    weft_thrift_binary(&statistics, STATISTIC_MOST, &most, sizeof most);
    weft_thrift_binary(&statistics, STATISTIC_LEAST, &least, sizeof least);
    weft_thrift_end(&statistics);
}

static void put_chunk(struct thrift *group, const struct table_column *column,
                      const struct chunk_summary *chunk, uint64_t offset_bytes)
{
    struct thrift entry = weft_thrift_struct(group, THRIFT_ELEMENT);
    weft_thrift_i64(&entry, CHUNK_OFFSET, 0); /* required, but no longer used */
    struct thrift facts = weft_thrift_struct(&entry, CHUNK_FACTS);
    weft_thrift_i32(&facts, FACT_TYPE, storage[column->kind].type);
    put_encodings(&facts, chunk->encoding);
    weft_thrift_list(&facts, FACT_PATH, THRIFT_BINARY, path_length(column));
    for (size_t step = 0; step < path_length(column); step++) {
        weft_thrift_text(&facts, THRIFT_ELEMENT, path_step(column, step));
    }
    weft_thrift_i32(&facts, FACT_CODEC, CODEC_ZSTD);
    weft_thrift_i64(&facts, FACT_VALUE_COUNT, (int64_t)chunk->level_count);
    weft_thrift_i64(&facts, FACT_RAW_SIZE, (int64_t)chunk->raw_bytes);
    weft_thrift_i64(&facts, FACT_STORED_SIZE, (int64_t)chunk->stored_bytes);
    weft_thrift_i64(&facts, FACT_DATA_OFFSET, (int64_t)(offset_bytes + chunk->dictionary_bytes));
    if (chunk->dictionary_bytes > 0) {
        weft_thrift_i64(&facts, FACT_DICTIONARY_OFFSET, (int64_t)offset_bytes);
    }
    if (chunk->has_range) {
        put_statistics(&facts, chunk);
    }
    weft_thrift_end(&facts);
    weft_thrift_end(&entry);
}

void weft_footer_add_row_group(struct footer *footer, const struct chunk_summary *chunks,
                               size_t row_count, uint64_t offset_bytes)
{
    struct thrift group = {&footer->row_groups, 0};
    uint64_t raw_bytes = 0;
    weft_thrift_list(&group, GROUP_CHUNKS, THRIFT_STRUCT, footer->columns.count);
    for (size_t i = 0; i < footer->columns.count; i++) {
        put_chunk(&group, &footer->columns.items[i], &chunks[i], offset_bytes);
        offset_bytes += chunks[i].stored_bytes;
        raw_bytes += chunks[i].raw_bytes;
    }
    weft_thrift_i64(&group, GROUP_RAW_SIZE, (int64_t)raw_bytes);
    weft_thrift_i64(&group, GROUP_ROW_COUNT, (int64_t)row_count);
    weft_thrift_end(&group);
    footer->row_group_count++;
    footer->row_count += row_count;
}

static void put_schema_element(struct thrift *file, const struct table_column *column, size_t step)
{
    const bool is_leaf = step + 1 == path_length(column);
    const bool is_repeated = step % 2 == 1;
    const int meaning = is_leaf       ? storage[column->kind].meaning
                        : is_repeated ? MEANING_NONE
                                      : MEANING_LIST;
    struct thrift element = weft_thrift_struct(file, THRIFT_ELEMENT);
    if (is_leaf) {
        weft_thrift_i32(&element, SCHEMA_TYPE, storage[column->kind].type);
    }
    weft_thrift_i32(&element, SCHEMA_REPETITION,
                    is_repeated ? REPETITION_REPEATED : REPETITION_OPTIONAL);
    weft_thrift_text(&element, SCHEMA_NAME, path_step(column, step));
    if (!is_leaf) {
        weft_thrift_i32(&element, SCHEMA_CHILD_COUNT, 1);
    }
    if (meaning != MEANING_NONE) {
        weft_thrift_i32(&element, SCHEMA_MEANING, meaning);
    }
    weft_thrift_end(&element);
}

static void put_schema(struct thrift *file, const struct footer *footer)
{
    size_t count = 1;
    for (size_t i = 0; i < footer->columns.count; i++) {
        count += path_length(&footer->columns.items[i]);
    }
    weft_thrift_list(file, FILE_SCHEMA, THRIFT_STRUCT, count);
    struct thrift root = weft_thrift_struct(file, THRIFT_ELEMENT);
    weft_thrift_text(&root, SCHEMA_NAME, "schema");
    weft_thrift_i32(&root, SCHEMA_CHILD_COUNT, (int64_t)footer->columns.count);
    weft_thrift_end(&root);
    for (size_t i = 0; i < footer->columns.count; i++) {
        for (size_t step = 0; step < path_length(&footer->columns.items[i]); step++) {
            put_schema_element(file, &footer->columns.items[i], step);
        }
    }
}

/* Without these a reader may not trust the statistics. */
static void put_orders(struct thrift *file, size_t column_count)
{
    weft_thrift_list(file, FILE_COLUMN_ORDERS, THRIFT_STRUCT, column_count);
    for (size_t i = 0; i < column_count; i++) {
        struct thrift order = weft_thrift_struct(file, THRIFT_ELEMENT);
        struct thrift of_type = weft_thrift_struct(&order, ORDER_OF_TYPE);
        weft_thrift_end(&of_type);
        weft_thrift_end(&order);
    }
}

void weft_footer_write(const struct footer *footer, struct buffer *out)
{
    const size_t start = out->length;
    struct thrift file = {out, 0};
    weft_thrift_i32(&file, FILE_VERSION, 1);
    put_schema(&file, footer);
    weft_thrift_i64(&file, FILE_ROW_COUNT, (int64_t)footer->row_count);
    weft_thrift_list(&file, FILE_ROW_GROUPS, THRIFT_STRUCT, footer->row_group_count);
    weft_buffer_append(out, footer->row_groups.bytes, footer->row_groups.length);
    out->failed |= footer->row_groups.failed;

    weft_thrift_list(&file, FILE_PAIRS, THRIFT_STRUCT, 1);
    struct thrift pair = weft_thrift_struct(&file, THRIFT_ELEMENT);
    weft_thrift_text(&pair, PAIR_KEY, EXPORT_KEY);
    weft_thrift_text(&pair, PAIR_VALUE, "1");
    weft_thrift_end(&pair);
    weft_thrift_text(&file, FILE_CREATED_BY, "weft version " WEFT_VERSION);
    put_orders(&file, footer->columns.count);
    weft_thrift_end(&file);

    const uint32_t length = htole32((uint32_t)(out->length - start));
    weft_buffer_append(out, &length, sizeof length);
    weft_buffer_append_text(out, PARQUET_MAGIC);
}

void weft_footer_release(struct footer *footer)
{
    VECTOR_RELEASE(&footer->columns);
    weft_buffer_release(&footer->row_groups);
}
