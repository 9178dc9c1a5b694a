/* A column, and where the rows of its table keep its values. */
#ifndef WEFT_WRITE_EXPORT_PARQUET_COLUMN_H
#define WEFT_WRITE_EXPORT_PARQUET_COLUMN_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

enum column_kind {
    COLUMN_INT32,
    COLUMN_INT64,
    COLUMN_UINT64,
    COLUMN_TIME, /* 64 bits, mostly in order */
    COLUMN_BOOLEAN,
    COLUMN_DOUBLE, /* a value is its bits */
    COLUMN_NAME,   /* a value is the address of a string that outlasts the tables */
    COLUMN_TEXT,   /* a value comes from weft_group_copy; neither need be valid UTF-8 */
    COLUMN_BLOB,   /* so does this */
};

/* A little-endian integer in a row. */
struct cell {
    uint32_t offset_bytes;
    uint8_t size_bytes; /* 1, 2, 4 or 8; a cell of 0 holds zero */
    bool is_signed;
};

struct table_column {
    const char *name;
    enum column_kind kind;
    struct cell cell;
    bool has_null_value;
    uint64_t null_value;
    /* If not NULL, turns what the cell holds into values, on any thread. Several columns may so
     * share a cell. */
    void (*derive)(const struct table_column *column, uint64_t *values, size_t count);
    const void *context; /* for `derive` */

    uint8_t depth;        /* how many lists lie around a value; with any, there is no cell */
    struct cell is_given; /* has a size if a row may give the column nothing, which is a null */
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
