#include "export/parquet/dictionary.h"

#include <string.h>

#include "base/compiler.h"

enum {
    FIRST_PLACE_BITS = 8
};

static ALWAYS_INLINE uint32_t *find_place(uint32_t *places, unsigned place_bits,
                                          const uint64_t *distinct, uint64_t value)
{
    const uint64_t hash = (value ^ value >> 29) * HASH_FACTOR;
    size_t place = (size_t)(hash >> (64 - place_bits));
    while (UNLIKELY(places[place] == 0 || distinct[places[place] - 1] != value)) {
        if (places[place] == 0) {
            break;
        }
        place = (place + 1) & (((size_t)1 << place_bits) - 1);
    }
    return &places[place];
}

/* Makes the table afresh. NULL when memory runs out. */
static uint32_t *lay_out_places(struct dictionary *dictionary, unsigned place_bits, size_t found)
{
    const size_t capacity = (size_t)1 << place_bits;
    if (!VECTOR_RESERVE(&dictionary->places, capacity)) {
        return NULL;
    }
    uint32_t *places = memset(dictionary->places.items, 0, capacity * sizeof *places);
    const uint64_t *distinct = dictionary->distinct.items;
    for (size_t i = 0; i < found; i++) {
        *find_place(places, place_bits, distinct, distinct[i]) = (uint32_t)i + 1;
    }
    return places;
}

/* The table starts small, for the cache, and stays so empty that the first place tried is nearly
 * always the right one. */
bool weft_dictionary_fill(struct dictionary *dictionary, uint64_t *values, size_t count,
                          size_t most)
{
    unsigned place_bits = FIRST_PLACE_BITS;
    uint32_t *places = VECTOR_RESERVE(&dictionary->distinct, most)
                           ? lay_out_places(dictionary, place_bits, 0)
                           : NULL;
    uint64_t *distinct = dictionary->distinct.items;
    size_t found = dictionary->distinct.count = 0;
    for (size_t i = 0; places && i < count; i++) {
        uint32_t *place = find_place(places, place_bits, distinct, values[i]);
        if (LIKELY(*place != 0)) {
            values[i] = *place - 1;
            continue;
        }
        if (found == most) {
            while (i-- > 0) {
                values[i] = distinct[values[i]];
            }
            return true;
        }
        distinct[found] = values[i];
        values[i] = found++;
        *place = (uint32_t)found;
        if (found > (size_t)1 << (place_bits - 3)) {
            place_bits += 2;
            places = lay_out_places(dictionary, place_bits, found);
        }
    }
    dictionary->distinct.count = found;
    return places != NULL;
}

void weft_dictionary_release(struct dictionary *dictionary)
{
    VECTOR_RELEASE(&dictionary->distinct);
    VECTOR_RELEASE(&dictionary->places);
}
