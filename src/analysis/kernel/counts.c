#include "analysis/kernel/counts.h"

#include <stdlib.h>

enum {
    LEAST_HOMES = 31
};

/* The key's slot, or the free one where it would go. */
static struct count_slot *seek(const struct counts *counts, uint64_t key)
{
    struct count_slot *end = counts->slots + weft_counts_slot_count(counts);
    struct count_slot *slot = weft_counts_home(*counts, key);
    while (slot->key != key && slot->key != 0) {
        slot = slot + 1 < end ? slot + 1 : counts->slots;
    }
    return slot;
}

bool weft_counts_grow(struct counts *counts)
{
    if (counts->home_count > UINT32_MAX / 2) {
        return false;
    }
    struct counts grown = {NULL, MAXIMUM(2 * counts->home_count + 1, LEAST_HOMES), counts->used};
    grown.slots = calloc((size_t)grown.home_count + COUNTS_SPARE_SLOTS, sizeof *grown.slots);
    if (!grown.slots) {
        return false;
    }
    for (size_t i = 0; i < weft_counts_slot_count(counts); i++) {
        if (counts->slots[i].key != 0) {
            *seek(&grown, counts->slots[i].key) = counts->slots[i];
        }
    }
    free(counts->slots);
    *counts = grown;
    return true;
}

bool weft_counts_add(struct counts *counts, uint64_t key, uint64_t count)
{
    if (counts->used >= counts->home_count / 4 * 3 && !weft_counts_grow(counts)) {
        return false;
    }
    struct count_slot *slot = seek(counts, key);
    counts->used += slot->key == 0;
    *slot = (struct count_slot){key, slot->count + count};
    /* Any key between a home and its own key's slot may be moved on to that slot. */
    struct count_slot *next_door = weft_counts_home(*counts, key) + 1;
    if (slot > next_door) {
        next_door -= next_door[-1].count < next_door->count;
        if (next_door->count < slot->count) {
            const struct count_slot rarer = *next_door;
            *next_door = *slot;
            *slot = rarer;
        }
    }
    return true;
}
