#include "table/row_index.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    LEAST_SLOTS = 16,
    HUGE_PAGE_BYTES = 2 << 20,
};

/* Slots are visited at random, so with small pages most visits would also miss the TLB. */
static struct row_slot *allocate_slots(size_t count)
{
    if (count < HUGE_PAGE_BYTES / sizeof(struct row_slot) ||
        count > SIZE_MAX / sizeof(struct row_slot)) {
        return calloc(count, sizeof(struct row_slot));
    }
    const size_t bytes = count * sizeof(struct row_slot);
    struct row_slot *slots = aligned_alloc(HUGE_PAGE_BYTES, bytes);
    if (slots) {
        (void)madvise(slots, bytes, MADV_HUGEPAGE);
        memset(slots, 0, bytes);
    }
    return slots;
}

bool weft_row_index_reserve(struct row_index *index, size_t row_count)
{
    if (row_count > INT32_MAX / 2) {
        return false;
    }
    const size_t former_count = index->slots ? index->mask + 1 : 0;
    size_t count = former_count > 0 ? former_count : LEAST_SLOTS;
    while (count / 8 * 5 < row_count) {
        count *= 2;
    }
    if (count == former_count) {
        return true;
    }
    const struct row_index grown = {allocate_slots(count), count - 1};
    if (!grown.slots) {
        return false;
    }
    for (size_t i = 0; i < former_count; i++) {
        const struct row_slot held = index->slots[i];
        if (held.row_end != 0) {
            struct row_slot *slot = weft_row_index_seek(&grown, held.hash, held.hash);
            while (slot->row_end != 0) {
                slot = weft_row_index_seek_on(&grown, slot);
            }
            *slot = held;
        }
    }
    free(index->slots);
    *index = grown;
    return true;
}
