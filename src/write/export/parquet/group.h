/* The values of a row group. One thread gathers them row by row, and any other takes them out
 * column by column. In between they lie in blocks: batches of rows, turned cell by cell. */
#ifndef WEFT_WRITE_EXPORT_PARQUET_GROUP_H
#define WEFT_WRITE_EXPORT_PARQUET_GROUP_H

#include "base/intern.h"
#include "write/export/parquet/column.h"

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

struct block;
struct lists;

/* Zero is empty. */
struct row_group {
    size_t row_count;
    VECTOR(struct block *) blocks;
    VECTOR(struct lists *) lists; /* by column, as far as any has them */
    struct arena copies;
    bool failed;
};

/* The value that stands for a copy of a text or BLOB. */
uint64_t weft_group_copy(struct row_group *group, const void *bytes, size_t length);

/* For a column with lists. `value` is NULL unless the levels promise one. */
void weft_group_put_listed(struct row_group *group, size_t column_index, size_t row,
                           struct levels levels, const uint64_t *value);

void weft_group_take_batch(struct row_group *group, const struct row_batch *batch);

/* Leaves it empty. */
void weft_group_release(struct row_group *group);

/* One column of a group. Zero is ready, and it may be loaded again and again. */
struct chunk {
    VECTOR(uint64_t) values; /* those that are not null; equal texts and BLOBs have one address */
    size_t level_count;
    VECTOR(uint64_t) definitions; /* empty if no list or null is there */
    VECTOR(uint64_t) repetitions;
    struct intern_set strings; /* a text is the address of an entry's bytes, a BLOB of the entry */
};

/* False when memory runs out, or ran out for the group. */
bool weft_chunk_load(struct chunk *chunk, const struct row_group *group,
                     const struct table_column *column, size_t column_index);

void weft_chunk_release(struct chunk *chunk);

#endif
