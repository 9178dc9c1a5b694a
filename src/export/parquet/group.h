/* The values of a row group. One thread gathers them row by row, and any other takes them out
 * column by column. In between they lie in blocks: batches of rows, turned cell by cell. */
#ifndef WEFT_EXPORT_PARQUET_GROUP_H
#define WEFT_EXPORT_PARQUET_GROUP_H

#include "base/arena.h"
#include "base/vector.h"
#include "export/parquet/column.h"

/* Every list and every value may be null. So inside `depth` lists Parquet's definition level is
 * 2 * depth for a null, and one more for an empty list or a value. */
struct levels {
    uint8_t repetition; /* the depth of the list that goes on here; 0 starts a row */
    uint8_t definition;
};

enum {
    BATCH_ROWS = 128
};

/* The latest rows of a table, laid out row by row so that an event touches little memory. */
struct row_batch {
    uint8_t *rows;
    size_t row_count;
    size_t row_bytes;
    uint8_t *cell_sizes; /* by offset; the cells tile a row */
};

/* The cell at offset N of the rows has its values at N * row_count. */
struct block {
    size_t row_count;
    uint8_t bytes[];
};

/* What a column with lists holds. The rows after `row_count` are null. */
struct lists {
    VECTOR(uint64_t) values;
    VECTOR(struct levels) levels;
    size_t row_count;
};

struct copy {
    uint32_t length;
    char bytes[];
};

/* Zero is empty. */
struct row_group {
    size_t row_count;
    VECTOR(struct block *) blocks;
    VECTOR(struct lists *) lists; /* by column, as far as any has them */
    struct arena copies;
    bool failed;
};

/* Or NULL. */
static inline struct lists *weft_group_lists(const struct row_group *group, size_t column_index)
{
    return column_index < group->lists.count ? group->lists.items[column_index] : NULL;
}

/* Copies a text or BLOB, and gives the address of its `struct copy`. */
uint64_t weft_group_copy(struct row_group *group, const void *bytes, size_t length);

/* For a column with lists. `value` is NULL unless the levels promise one. */
void weft_group_put_listed(struct row_group *group, size_t column_index, size_t row,
                           struct levels levels, const uint64_t *value);

void weft_group_take_batch(struct row_group *group, const struct row_batch *batch);

/* Leaves it empty. */
void weft_group_release(struct row_group *group);

#endif
