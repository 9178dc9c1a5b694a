/* Numbers the distinct values of a column, in the order first seen. */
#ifndef WEFT_EXPORT_PARQUET_DICTIONARY_H
#define WEFT_EXPORT_PARQUET_DICTIONARY_H

#include <stdint.h>

#include "base/vector.h"

/* Zero is ready, and it may be filled again and again. */
struct dictionary {
    VECTOR(uint64_t) distinct;
    VECTOR(uint32_t) places; /* a hash table of indexes into those, counted from 1 */
};

/* Fills `distinct`, and turns the values into indexes. Leaves `distinct` empty and the values as
 * they were if it would take more than `most` entries. False when memory runs out. */
bool weft_dictionary_fill(struct dictionary *dictionary, uint64_t *values, size_t count,
                          size_t most);

void weft_dictionary_release(struct dictionary *dictionary);

#endif
