/* A small hash table of counts by a key that is not zero. Zero is an empty table. */
#ifndef WEFT_ANALYSIS_KERNEL_COUNTS_H
#define WEFT_ANALYSIS_KERNEL_COUNTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

struct count_slot {
    uint64_t key; /* 0 in a free slot */
    uint64_t count;
};

/* To release it, free `slots`. */
struct counts {
    struct count_slot *slots; /* a key's home is one of the first `home_count` */
    uint32_t home_count;
    uint32_t used;
};

enum {
    COUNTS_SPARE_SLOTS = 1
};

static inline size_t weft_counts_slot_count(const struct counts *counts)
{
    return counts->slots ? counts->home_count + COUNTS_SPARE_SLOTS : 0;
}

static ALWAYS_INLINE struct count_slot *weft_counts_home(struct counts counts, uint64_t key)
{
    return &counts.slots[(key * HASH_FACTOR >> 32) * counts.home_count >> 32];
}

/* Adds one if the key is at home or next door, as most are. It takes no branch. */
static ALWAYS_INLINE bool weft_counts_try(struct count_slot *home, uint64_t key)
{
    struct count_slot *slot = home + (home->key != key);
    const bool is_found = slot->key == key;
    slot->count += is_found;
    return is_found;
}

/* These are false when memory runs out. */
bool weft_counts_grow(struct counts *counts);
bool weft_counts_add(struct counts *counts, uint64_t key, uint64_t count);

#endif
