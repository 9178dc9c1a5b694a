#include "write/export/parquet/group.h"

enum {
    CACHE_LINE_BYTES = 64
};

/* The cell at offset N of the rows has its values at N * row_count. */
struct block {
    size_t row_count;
    uint8_t bytes[];
};

struct lists {
    VECTOR(uint64_t) values;
    VECTOR(struct levels) levels;
    size_t row_count;
};

struct copy {
    uint32_t length;
    char bytes[];
};

uint64_t weft_group_copy(struct row_group *group, const void *bytes, size_t length)
{
    struct copy *copy = weft_arena_array(&group->copies, 1, sizeof *copy + length);
    group->failed |= !copy;
    if (copy && length > 0) {
        copy->length = (uint32_t)length;
        memcpy(copy->bytes, bytes, length);
    }
    return (uintptr_t)copy;
}

static NEVER_INLINE struct lists *add_lists(struct row_group *group, size_t column_index)
{
    while (group->lists.count <= column_index) {
        if (!VECTOR_PUSH(&group->lists, NULL)) {
            return NULL;
        }
    }
    return group->lists.items[column_index] = calloc(1, sizeof(struct lists));
}

static struct lists *lists_of(const struct row_group *group, size_t column_index)
{
    return column_index < group->lists.count ? group->lists.items[column_index] : NULL;
}

void weft_group_put_listed(struct row_group *group, size_t column_index, size_t row,
                           struct levels levels, const uint64_t *value)
{
    struct lists *lists = lists_of(group, column_index);
    if (UNLIKELY(!lists) && !(lists = add_lists(group, column_index))) {
        group->failed = true;
        return;
    }
    for (; lists->row_count < row; lists->row_count++) {
        group->failed |= !VECTOR_PUSH(&lists->levels, (struct levels){0});
    }
    lists->row_count = row + 1;
    group->failed |=
        !VECTOR_PUSH(&lists->levels, levels) || (value && !VECTOR_PUSH(&lists->values, *value));
}

static ALWAYS_INLINE void gather(uint8_t *out, const uint8_t *cell, size_t size_bytes,
                                 size_t row_bytes, size_t row_count)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < row_count; i++) {
        memcpy(out + i * size_bytes, cell + i * row_bytes, size_bytes);
    }
}

void weft_group_take_batch(struct row_group *group, const struct row_batch *batch)
{
    const size_t count = batch->row_count;
    const size_t row_bytes = batch->row_bytes;
    group->row_count += count;
    struct block *block = malloc(sizeof *block + count * row_bytes);
    if (!block || !VECTOR_PUSH(&group->blocks, block)) {
        free(block);
        group->failed = true;
        return;
    }
    block->row_count = count;
    for (size_t offset = 0; offset < row_bytes; offset += batch->cell_sizes[offset]) {
        uint8_t *out = block->bytes + offset * count;
        const uint8_t *cell = batch->rows + offset;
        switch (batch->cell_sizes[offset]) {
        case sizeof(uint8_t):
            gather(out, cell, sizeof(uint8_t), row_bytes, count);
            break;
        case sizeof(uint16_t):
            gather(out, cell, sizeof(uint16_t), row_bytes, count);
            break;
        case sizeof(uint32_t):
            gather(out, cell, sizeof(uint32_t), row_bytes, count);
            break;
        default:
            gather(out, cell, sizeof(uint64_t), row_bytes, count);
        }
    }
}

void weft_group_release(struct row_group *group)
{
    for (size_t i = 0; i < group->blocks.count; i++) {
        free(group->blocks.items[i]);
    }
    for (size_t i = 0; i < group->lists.count; i++) {
        if (group->lists.items[i]) {
            VECTOR_RELEASE(&group->lists.items[i]->values);
            VECTOR_RELEASE(&group->lists.items[i]->levels);
            free(group->lists.items[i]);
        }
    }
    VECTOR_RELEASE(&group->blocks);
    VECTOR_RELEASE(&group->lists);
    weft_arena_release(&group->copies);
    *group = (struct row_group){0};
}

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
    case sizeof(uint64_t):
        widen(values, bytes, sizeof(uint64_t), false, block->row_count);
        break;
    default:
        memset(values, 0, block->row_count * sizeof *values);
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

static bool load_flat(struct chunk *chunk, const struct row_group *group,
                      const struct table_column *column)
{
    const size_t count = chunk->level_count = chunk->values.count = group->row_count;
    if (!VECTOR_RESERVE(&chunk->values, count) || !VECTOR_RESERVE(&chunk->definitions, count)) {
        return false;
    }
    uint64_t *values = chunk->values.items;
    uint64_t *definitions = chunk->definitions.items;
    load_cells(values, group, column->cell);
    if (column->derive) {
        column->derive(column, values, count);
    }
    const uint64_t null_value = column->null_value;
    size_t kept = 0;
    if (column->is_given.size_bytes > 0) {
        load_cells(definitions, group, column->is_given);
        for (size_t i = 0; i < count; i++) {
            values[kept] = values[i];
            kept += (size_t)definitions[i];
        }
    } else if (column->has_null_value && holds(values, count, null_value)) {
        for (size_t i = 0; i < count; i++) {
            const uint64_t value = values[kept] = values[i];
            definitions[i] = value != null_value;
            kept += value != null_value;
        }
    } else {
        return true;
    }
    chunk->values.count = kept;
    chunk->definitions.count = count;
    return true;
}

/* The rows that gave nothing at the end are null. */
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
    const struct lists *lists = lists_of(group, column_index);
    return !group->failed &&
           (column->depth > 0
                ? load_lists(chunk, lists ? lists : &(const struct lists){0}, group->row_count)
                : load_flat(chunk, group, column)) &&
           (column->kind < COLUMN_TEXT || unite_copies(chunk, column->kind));
}

void weft_chunk_release(struct chunk *chunk)
{
    VECTOR_RELEASE(&chunk->values);
    VECTOR_RELEASE(&chunk->definitions);
    VECTOR_RELEASE(&chunk->repetitions);
    weft_intern_release(&chunk->strings);
}
