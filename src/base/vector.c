#include "base/vector.h"

#include <string.h>

void *weft_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    const size_t grown = MAXIMUM(wanted, *capacity * 2 + 4);
    void *moved = reallocarray(items, grown, item_size);
    if (!moved) {
        return items;
    }
    *capacity = grown;
    return moved;
}

void weft_vector_fill(void *items, size_t *count, size_t wanted, size_t item_size)
{
    char *first = (char *)items + *count * item_size;
    for (size_t i = 1; i < wanted - *count; i++) {
        memcpy(first + i * item_size, first, item_size);
    }
    *count = wanted;
}
