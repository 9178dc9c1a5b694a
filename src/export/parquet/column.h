/* A column, and where the rows of its table keep its values. */
#ifndef WEFT_EXPORT_PARQUET_COLUMN_H
#define WEFT_EXPORT_PARQUET_COLUMN_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

enum column_kind {
    COLUMN_INT32,
    COLUMN_INT64,
    COLUMN_UINT64,
    COLUMN_TIME, /* 64 bits, mostly in order; an unknown one is null */
    COLUMN_BOOLEAN,
    COLUMN_DOUBLE, /* a value is its bits */
    COLUMN_NAME,   /* a value is the address of a string that outlasts the tables */
    COLUMN_TEXT,   /* a value comes from weft_group_copy; neither need be valid UTF-8 */
    COLUMN_BLOB,   /* so does this */
};

/* A little-endian integer in a row. */
struct cell {
    uint32_t offset_bytes;
    uint8_t size_bytes; /* 1, 2, 4 or 8; or 0 for no cell */
    bool is_signed;
};

#define DERIVED_NULL UINT64_MAX

struct table_column {
    const char *name;
    enum column_kind kind;
    struct cell cell;
    struct cell is_given; /* has a size if a row may give the column nothing, which is a null */
    uint8_t depth;        /* how many lists lie around a value; with any, there is no cell */

    /* If not NULL, the cell holds a key that several columns may share, and this gives its value
     * or DERIVED_NULL. It is called on any thread, once for each key of a row group. */
    uint64_t (*derive)(const void *context, uint64_t key);
    const void *context;
};

static ALWAYS_INLINE void weft_cell_put(uint8_t *row, struct cell cell, uint64_t value)
{
    const uint64_t stored = htole64(value);
    uint8_t *place = row + cell.offset_bytes;
    if (cell.size_bytes == sizeof(uint64_t)) {
        memcpy(place, &stored, sizeof(uint64_t));
    } else if (cell.size_bytes == sizeof(uint32_t)) {
        memcpy(place, &stored, sizeof(uint32_t));
    } else {
        place[cell.size_bytes - 1] = (uint8_t)(value >> 8);
        place[0] = (uint8_t)value;
    }
}

#endif
