#include "export/parquet/pages.h"

#include <endian.h>
#include <string.h>

#include "export/parquet/packing.h"
#include "export/parquet/thrift.h"
#include "table/text.h"

/* The numbers of Parquet's PageType, and of the fields of PageHeader and of its two parts. */
enum {
    DATA_PAGE = 0,
    DICTIONARY_PAGE = 2,

    PAGE_TYPE = 1,
    PAGE_RAW_SIZE = 2,
    PAGE_STORED_SIZE = 3,
    PAGE_DATA = 5,
    PAGE_DICTIONARY = 7,

    PART_VALUE_COUNT = 1,
    PART_ENCODING = 2,
    PART_DEFINITION_ENCODING = 3,
    PART_REPETITION_ENCODING = 4,
};

enum {
    USUAL_LEVEL = -1,
    QUICK_LEVEL = -100, /* for packed bits, in which there is little more to find */
};

static void put_page_header(struct page_encoder *encoder, int type, size_t count,
                            enum encoding encoding, size_t stored_bytes)
{
    struct thrift header = {&encoder->out, 0};
    weft_thrift_i32(&header, PAGE_TYPE, type);
    weft_thrift_i32(&header, PAGE_RAW_SIZE, (int64_t)encoder->page.length);
    weft_thrift_i32(&header, PAGE_STORED_SIZE, (int64_t)stored_bytes);
    struct thrift part =
        weft_thrift_struct(&header, type == DATA_PAGE ? PAGE_DATA : PAGE_DICTIONARY);
    weft_thrift_i32(&part, PART_VALUE_COUNT, (int64_t)count);
    weft_thrift_i32(&part, PART_ENCODING, encoding);
    if (type == DATA_PAGE) {
        weft_thrift_i32(&part, PART_DEFINITION_ENCODING, ENCODING_RLE);
        weft_thrift_i32(&part, PART_REPETITION_ENCODING, ENCODING_RLE);
    }
    weft_thrift_end(&part);
    weft_thrift_end(&header);
}

/* Moves `encoder->page` to `encoder->out`. */
static bool close_page(struct page_encoder *encoder, int type, size_t count, enum encoding encoding,
                       struct chunk_summary *summary)
{
    struct buffer *page = &encoder->page;
    const size_t room_bytes = ZSTD_compressBound(page->length);
    char *stored = weft_buffer_reserve(page, room_bytes);
    if (!stored || (!encoder->compressor && !(encoder->compressor = ZSTD_createCCtx()))) {
        return false;
    }
    const int level = encoding == ENCODING_PLAIN ? USUAL_LEVEL : QUICK_LEVEL;
    const size_t stored_bytes = ZSTD_compressCCtx(encoder->compressor, stored, room_bytes,
                                                  page->bytes, page->length, level);
    if (ZSTD_isError(stored_bytes)) {
        return false;
    }
    const size_t start = encoder->out.length;
    put_page_header(encoder, type, count, encoding, stored_bytes);
    summary->raw_bytes += encoder->out.length - start + page->length;
    weft_buffer_append(&encoder->out, stored, stored_bytes);
    summary->stored_bytes += encoder->out.length - start;
    page->length = 0;
    return !encoder->out.failed && !page->failed;
}

static void put_length(struct buffer *page, size_t length)
{
    weft_buffer_append(page, &(uint32_t){htole32((uint32_t)length)}, sizeof(uint32_t));
}

/* Without `levels`, all are the highest. */
static void put_levels(struct buffer *page, const uint64_t *levels, size_t count, unsigned highest)
{
    put_length(page, 0);
    const size_t start = page->length;
    if (levels) {
        weft_pack_runs(page, levels, count, weft_bits_for(highest));
    } else {
        weft_pack_run(page, highest, count, weft_bits_for(highest));
    }
    if (!page->failed) {
        const uint32_t length = htole32((uint32_t)(page->length - start));
        memcpy(page->bytes + start - sizeof length, &length, sizeof length);
    }
}

static void put_plain(struct buffer *page, enum column_kind kind, const uint64_t *values,
                      size_t count)
{
    const size_t value_bytes = kind == COLUMN_INT32 ? sizeof(uint32_t) : sizeof(uint64_t);
    char *room = weft_buffer_reserve(page, (count + 1) * value_bytes);
    for (size_t i = 0; room && i < count; i++) {
        const uint64_t stored = htole64(values[i]);
        memcpy(room + i * value_bytes, &stored, sizeof stored);
    }
    page->length += room ? count * value_bytes : 0;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): these values are addresses */
static const struct interned *intern_value(struct intern_set *strings, struct buffer *clean,
                                           enum column_kind kind, uint64_t value)
{
    if (kind == COLUMN_BLOB) {
        const struct interned *blob = (const struct interned *)(uintptr_t)value;
        return weft_intern(strings, blob->bytes, blob->length);
    }
    const char *text = (const char *)(uintptr_t)value;
    size_t ascii_length = 0;
    while (text[ascii_length] != '\0' && (uint8_t)text[ascii_length] < 0x80) {
        ascii_length++;
    }
    if (text[ascii_length] == '\0') {
        return weft_intern(strings, text, ascii_length);
    }
    clean->length = 0;
    weft_text_append_clean(clean, text, WEFT_TEXT_FOR_JSON);
    return clean->failed ? NULL : weft_intern(strings, clean->bytes, clean->length);
}
/* NOLINTEND(performance-no-int-to-ptr) */

/* Strings at several addresses may be equal, and readers want each entry once. */
static bool put_strings(struct page_encoder *encoder, enum column_kind kind, struct chunk *chunk)
{
    struct intern_set strings = {0};
    struct buffer clean = {0};
    uint64_t *distinct = encoder->dictionary.distinct.items;
    bool fits = true;
    for (size_t i = 0; fits && i < encoder->dictionary.distinct.count; i++) {
        const struct interned *string = intern_value(&strings, &clean, kind, distinct[i]);
        fits = string != NULL;
        distinct[i] = string ? string->number : 0;
    }
    if (fits && strings.by_number.count < encoder->dictionary.distinct.count) {
        for (size_t i = 0; i < chunk->values.count; i++) {
            chunk->values.items[i] = distinct[chunk->values.items[i]];
        }
    }
    encoder->dictionary.distinct.count = strings.by_number.count;
    for (size_t i = 0; i < strings.by_number.count; i++) {
        const struct interned *string = strings.by_number.items[i];
        put_length(&encoder->page, string->length);
        weft_buffer_append(&encoder->page, string->bytes, string->length);
    }
    weft_buffer_release(&clean);
    weft_intern_release(&strings);
    return fits;
}

/* Strings and derived values always get one; other numbers only if they repeat enough. */
static bool try_dictionary(struct page_encoder *encoder, enum column_kind kind, struct chunk *chunk,
                           struct chunk_summary *summary)
{
    const bool has_strings = kind >= COLUMN_NAME;
    const size_t count = chunk->values.count;
    const size_t most = has_strings || chunk->keys ? count : count / 8 + 1;
    if (!weft_dictionary_fill(&encoder->dictionary, chunk->values.items, count, most)) {
        return false;
    }
    if (encoder->dictionary.distinct.count == 0) {
        return true;
    }
    if (!has_strings) {
        put_plain(&encoder->page, kind, encoder->dictionary.distinct.items,
                  encoder->dictionary.distinct.count);
    } else if (!put_strings(encoder, kind, chunk)) {
        return false;
    }
    const bool fits = close_page(encoder, DICTIONARY_PAGE, encoder->dictionary.distinct.count,
                                 ENCODING_PLAIN, summary);
    summary->encoding = ENCODING_RLE_DICTIONARY;
    summary->dictionary_bytes = summary->stored_bytes;
    return fits;
}

static void put_times(struct buffer *page, const uint64_t *values, size_t count,
                      struct chunk_summary *summary)
{
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = MINIMUM(least, (int64_t)values[i]);
        most = MAXIMUM(most, (int64_t)values[i]);
    }
    summary->encoding = ENCODING_DELTA_BINARY_PACKED;
    summary->has_range = true;
    summary->least = least;
    summary->most = most;
    weft_pack_deltas(page, values, count);
}

static void put_values(struct page_encoder *encoder, enum column_kind kind,
                       const struct chunk *chunk, size_t value_count, struct chunk_summary *summary)
{
    const uint64_t *values = chunk->values.items;
    const size_t count = chunk->values.count;
    if (summary->encoding == ENCODING_RLE_DICTIONARY) {
        const uint8_t width_bits =
            (uint8_t)weft_bits_for((encoder->dictionary.distinct.count - 1) | 1);
        weft_buffer_append(&encoder->page, &width_bits, 1);
        if (count < value_count) {
            weft_pack_run(&encoder->page, 0, value_count, width_bits);
        } else {
            weft_pack_runs(&encoder->page, values, count, width_bits);
        }
    } else if (kind == COLUMN_BOOLEAN) {
        weft_pack_bits(&encoder->page, values, count, 1);
    } else if (kind == COLUMN_TIME && count > 0) {
        put_times(&encoder->page, values, count, summary);
    } else {
        put_plain(&encoder->page, kind, values, count);
    }
}

static bool are_all_equal(const uint64_t *values, size_t count)
{
    return memcmp(values, values + 1, (count - 1) * sizeof *values) == 0;
}

bool weft_pages_encode(struct page_encoder *encoder, const struct table_column *column,
                       struct chunk *chunk, struct chunk_summary *summary)
{
    size_t value_count = chunk->values.count;
    *summary = (struct chunk_summary){.level_count = chunk->level_count};
    if (column->kind != COLUMN_TIME && column->kind != COLUMN_BOOLEAN && value_count > 0) {
        if (!chunk->keys && are_all_equal(chunk->values.items, value_count)) {
            chunk->values.count = 1;
        }
        if (!try_dictionary(encoder, column->kind, chunk, summary)) {
            return false;
        }
    }
    if (chunk->keys) {
        value_count = weft_chunk_spread(chunk);
    }
    summary->null_count = chunk->level_count - value_count;
    if (column->depth > 0) {
        put_levels(&encoder->page, chunk->repetitions.items, chunk->level_count, column->depth);
    }
    put_levels(&encoder->page, chunk->definitions.count > 0 ? chunk->definitions.items : NULL,
               chunk->level_count, 2U * column->depth + 1);
    put_values(encoder, column->kind, chunk, value_count, summary);
    return close_page(encoder, DATA_PAGE, summary->level_count, summary->encoding, summary);
}

void weft_page_encoder_release(struct page_encoder *encoder)
{
    weft_buffer_release(&encoder->out);
    weft_buffer_release(&encoder->page);
    ZSTD_freeCCtx(encoder->compressor);
    weft_dictionary_release(&encoder->dictionary);
}
