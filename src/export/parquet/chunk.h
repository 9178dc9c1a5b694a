/* One column of a row group, taken out of it to be encoded. */
#ifndef WEFT_EXPORT_PARQUET_CHUNK_H
#define WEFT_EXPORT_PARQUET_CHUNK_H

#include "base/intern.h"
#include "export/parquet/dictionary.h"
#include "export/parquet/group.h"

/* What a cell holds for derived columns. */
struct keys {
    struct cell cell;
    struct dictionary dictionary;
    VECTOR(uint64_t) by_row; /* indexes into the dictionary */
};

/* Zero is ready, and it may be loaded again and again. */
struct chunk {
    VECTOR(uint64_t) values; /* those that are not null; equal texts and BLOBs have one address */
    size_t level_count;
    VECTOR(uint64_t) definitions; /* empty if no list or null is there */
    VECTOR(uint64_t) repetitions;
    struct intern_set strings; /* a text is the address of an entry's bytes, a BLOB of the entry */

    /* Not NULL for a derived column. Until it is spread, its values are by key and not by row. */
    const struct keys *keys;
    VECTOR(uint64_t) by_key; /* with the nulls */
    struct keys recent_keys[2];
    size_t latest_keys;
};

/* A group's columns must be loaded in order. False when memory runs out, or ran out for it. */
bool weft_chunk_load(struct chunk *chunk, const struct row_group *group,
                     const struct table_column *column, size_t column_index);

/* Gives each row the value that its key has now, and returns how many are not null. If one value
 * serves every row, it is left alone. */
size_t weft_chunk_spread(struct chunk *chunk);

void weft_chunk_release(struct chunk *chunk);

#endif
