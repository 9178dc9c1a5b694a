/* Finds rows by a hash of their keys. The caller keeps the rows, and compares the keys:
 *
 *     struct row_slot *slot = weft_row_index_seek(index, hash, hash);
 *     while (slot->row_end && !same_keys(slot->row_end - 1))
 *         slot = weft_row_index_seek_on(index, slot);
 */
#ifndef WEFT_TABLE_ROW_INDEX_H
#define WEFT_TABLE_ROW_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct row_slot {
    uint32_t hash;
    uint32_t row_end; /* the row's number plus one; 0 in a free slot, which the caller may fill */
};

/* Zero is empty. To release it, free `slots`. */
struct row_index {
    struct row_slot *slots;
    size_t mask;
};

/* Makes room for so many rows in all, which seeking needs. False when memory runs out. */
bool weft_row_index_reserve(struct row_index *index, size_t row_count);

/* The first slot from `start` on that has this hash or is free. */
static inline struct row_slot *weft_row_index_seek(const struct row_index *index, size_t start,
                                                   uint32_t hash)
{
    struct row_slot *slot = &index->slots[start & index->mask];
    while (slot->hash != hash && slot->row_end != 0) {
        slot = &index->slots[++start & index->mask];
    }
    return slot;
}

static inline struct row_slot *weft_row_index_seek_on(const struct row_index *index,
                                                      const struct row_slot *slot)
{
    return weft_row_index_seek(index, (size_t)(slot - index->slots) + 1, slot->hash);
}

#endif
