#include "export/parquet/chunk.h"

#include <weft/api.h>

enum {
    CACHE_LINE_BYTES = 64
};

static ALWAYS_INLINE void widen(uint64_t *restrict values, const uint8_t *restrict bytes,
                                size_t size_bytes, bool is_signed, size_t count)
{
    const uint64_t sign = (uint64_t)is_signed << (8 * size_bytes - 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t stored = 0;
        memcpy(&stored, bytes + i * size_bytes, size_bytes);
        values[i] = (le64toh(stored) ^ sign) - sign;
    }
}

static void load_block(uint64_t *values, const struct block *block, struct cell cell)
{
    const uint8_t *bytes = block->bytes + cell.offset_bytes * block->row_count;
    switch (cell.size_bytes) {
    case sizeof(uint8_t):
        widen(values, bytes, sizeof(uint8_t), cell.is_signed, block->row_count);
        break;
    case sizeof(uint16_t):
        widen(values, bytes, sizeof(uint16_t), cell.is_signed, block->row_count);
        break;
    case sizeof(uint32_t):
        widen(values, bytes, sizeof(uint32_t), cell.is_signed, block->row_count);
        break;
    default:
        widen(values, bytes, sizeof(uint64_t), false, block->row_count);
    }
}

static void load_cells(uint64_t *values, const struct row_group *group, struct cell cell)
{
    for (size_t i = 0; i < group->blocks.count; i++) {
        /* The blocks lie too far apart for the processor to foresee. Nearly all are full. */
        const struct block *next = group->blocks.items[MINIMUM(i + 2, group->blocks.count - 1)];
        const uintptr_t start = (uintptr_t)next->bytes + (size_t)cell.offset_bytes * BATCH_ROWS;
        for (size_t at = 0; at < (size_t)cell.size_bytes * BATCH_ROWS; at += CACHE_LINE_BYTES) {
            __builtin_prefetch((const void *)(start + at)); /* NOLINT(performance-no-int-to-ptr) */
        }
        __builtin_prefetch(next);
        load_block(values, group->blocks.items[i], cell);
        values += group->blocks.items[i]->row_count;
    }
}

static bool holds(const uint64_t *values, size_t count, uint64_t value)
{
    size_t i = 0;
    while (i < count && values[i] != value) {
        i++;
    }
    return i < count;
}

static void load_flat(struct chunk *chunk, const struct row_group *group,
                      const struct table_column *column)
{
    const size_t count = chunk->level_count = chunk->values.count = group->row_count;
    uint64_t *values = chunk->values.items;
    uint64_t *definitions = chunk->definitions.items;
    load_cells(values, group, column->cell);
    const uint64_t null_value = (uint64_t)WEFT_TIME_UNKNOWN;
    size_t kept = 0;
    if (column->is_given.size_bytes > 0) {
        load_cells(definitions, group, column->is_given);
        for (size_t i = 0; i < count; i++) {
            values[kept] = values[i];
            kept += (size_t)definitions[i];
        }
    } else if (column->kind == COLUMN_TIME && holds(values, count, null_value)) {
        for (size_t i = 0; i < count; i++) {
            const uint64_t value = values[kept] = values[i];
            definitions[i] = value != null_value;
            kept += value != null_value;
        }
    } else {
        return;
    }
    chunk->values.count = kept;
    chunk->definitions.count = count;
}

/* NULL when memory runs out. */
static const struct keys *find_keys(struct chunk *chunk, const struct row_group *group,
                                    struct cell cell)
{
    struct keys *keys = &chunk->recent_keys[chunk->latest_keys];
    if (keys->by_row.count == 0 || keys->cell.offset_bytes != cell.offset_bytes) {
        keys = &chunk->recent_keys[chunk->latest_keys ^= 1];
    }
    if (keys->by_row.count > 0 && keys->cell.offset_bytes == cell.offset_bytes) {
        return keys;
    }
    const size_t count = group->row_count;
    if (!VECTOR_RESERVE(&keys->by_row, count)) {
        return NULL;
    }
    keys->cell = cell;
    keys->by_row.count = count;
    load_cells(keys->by_row.items, group, cell);
    return weft_dictionary_fill(&keys->dictionary, keys->by_row.items, count, count) ? keys : NULL;
}

static bool load_derived(struct chunk *chunk, const struct row_group *group,
                         const struct table_column *column)
{
    const struct keys *keys = chunk->keys = find_keys(chunk, group, column->cell);
    if (!keys || !VECTOR_RESERVE(&chunk->by_key, keys->dictionary.distinct.count)) {
        return false;
    }
    chunk->level_count = group->row_count;
    chunk->by_key.count = keys->dictionary.distinct.count;
    chunk->values.count = 0;
    for (size_t i = 0; i < chunk->by_key.count; i++) {
        const uint64_t value = column->derive(column->context, keys->dictionary.distinct.items[i]);
        chunk->by_key.items[i] = chunk->values.items[chunk->values.count] = value;
        chunk->values.count += value != DERIVED_NULL;
    }
    return true;
}

size_t weft_chunk_spread(struct chunk *chunk)
{
    uint64_t *by_key = chunk->by_key.items;
    uint64_t *values = chunk->values.items;
    const uint64_t *keys = chunk->keys->by_row.items;
    const size_t row_count = chunk->level_count;
    uint64_t varying_bits = 0;
    for (size_t i = 0, next = 0; i < chunk->by_key.count; i++) {
        by_key[i] = by_key[i] == DERIVED_NULL ? DERIVED_NULL : values[next++];
        varying_bits |= by_key[i] ^ by_key[0];
    }
    if (chunk->values.count == chunk->by_key.count) {
        chunk->values.count = varying_bits == 0 ? 1 : row_count;
        for (size_t i = 0, count = chunk->values.count; i < count; i++) {
            values[i] = by_key[keys[i]];
        }
        return row_count;
    }
    uint64_t *definitions = chunk->definitions.items;
    size_t kept = 0;
    for (size_t i = 0; i < row_count; i++) {
        const uint64_t value = values[kept] = by_key[keys[i]];
        definitions[i] = value != DERIVED_NULL;
        kept += value != DERIVED_NULL;
    }
    chunk->definitions.count = row_count;
    return chunk->values.count = kept;
}

static bool load_lists(struct chunk *chunk, const struct lists *lists, size_t row_count)
{
    const size_t count = chunk->level_count = lists->levels.count + row_count - lists->row_count;
    if (!VECTOR_RESERVE(&chunk->values, lists->values.count) ||
        !VECTOR_RESERVE(&chunk->definitions, count) ||
        !VECTOR_RESERVE(&chunk->repetitions, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        const struct levels levels =
            i < lists->levels.count ? lists->levels.items[i] : (struct levels){0};
        chunk->definitions.items[i] = levels.definition;
        chunk->repetitions.items[i] = levels.repetition;
    }
    for (size_t i = 0; i < lists->values.count; i++) {
        chunk->values.items[i] = lists->values.items[i];
    }
    chunk->values.count = lists->values.count;
    chunk->definitions.count = chunk->repetitions.count = count;
    return true;
}

static bool unite_copies(struct chunk *chunk, enum column_kind kind)
{
    uint64_t *values = chunk->values.items;
    for (size_t i = 0; i < chunk->values.count; i++) {
        /* NOLINTBEGIN(performance-no-int-to-ptr): these values are addresses */
        __builtin_prefetch(
            (const void *)(uintptr_t)values[MINIMUM(i + 8, chunk->values.count - 1)]);
        const struct copy *copy = (const struct copy *)(uintptr_t)values[i];
        /* NOLINTEND(performance-no-int-to-ptr) */
        const struct interned *string = weft_intern(&chunk->strings, copy->bytes, copy->length);
        if (!string) {
            return false;
        }
        values[i] = kind == COLUMN_TEXT ? (uintptr_t)string->bytes : (uintptr_t)string;
    }
    return true;
}

bool weft_chunk_load(struct chunk *chunk, const struct row_group *group,
                     const struct table_column *column, size_t column_index)
{
    weft_intern_release(&chunk->strings);
    chunk->definitions.count = chunk->repetitions.count = 0;
    chunk->keys = NULL;
    if (column_index == 0) {
        chunk->recent_keys[0].by_row.count = chunk->recent_keys[1].by_row.count = 0;
    }
    if (group->failed || !VECTOR_RESERVE(&chunk->values, group->row_count) ||
        !VECTOR_RESERVE(&chunk->definitions, group->row_count)) {
        return false;
    }
    if (column->derive) {
        return load_derived(chunk, group, column);
    }
    const struct lists *lists = weft_group_lists(group, column_index);
    if (column->depth == 0) {
        load_flat(chunk, group, column);
    } else if (!load_lists(chunk, lists ? lists : &(const struct lists){0}, group->row_count)) {
        return false;
    }
    return column->kind < COLUMN_TEXT || unite_copies(chunk, column->kind);
}

void weft_chunk_release(struct chunk *chunk)
{
    VECTOR_RELEASE(&chunk->values);
    VECTOR_RELEASE(&chunk->definitions);
    VECTOR_RELEASE(&chunk->repetitions);
    VECTOR_RELEASE(&chunk->by_key);
    for (size_t i = 0; i < COUNT_OF(chunk->recent_keys); i++) {
        weft_dictionary_release(&chunk->recent_keys[i].dictionary);
        VECTOR_RELEASE(&chunk->recent_keys[i].by_row);
    }
    weft_intern_release(&chunk->strings);
}
