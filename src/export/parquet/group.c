#include "export/parquet/group.h"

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
    if (!VECTOR_REACH(&group->lists, column_index, NULL)) {
        return NULL;
    }
    return group->lists.items[column_index] = calloc(1, sizeof(struct lists));
}

void weft_group_put_listed(struct row_group *group, size_t column_index, size_t row,
                           struct levels levels, const uint64_t *value)
{
    struct lists *lists = weft_group_lists(group, column_index);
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
