/* A hash map from 64-bit integers to pointers that are not NULL. Zero is an empty map. */
#ifndef WEFT_BASE_MAP_H
#define WEFT_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/compiler.h"

struct map_entry {
    uint64_t key;
    void *value; /* NULL in a free entry */
};

struct map {
    struct map_entry *entries;
    size_t capacity; /* a power of two */
    size_t count;
};

static inline uint64_t weft_hash_integer(uint64_t key)
{
    const uint64_t mixed = (key ^ (key >> 32)) * HASH_FACTOR;
    return mixed ^ (mixed >> 32);
}

/* The entry that holds `key`, or the free one where it would go. The map must have entries. */
static inline struct map_entry *weft_map_probe(const struct map *map, uint64_t key)
{
    size_t index = (size_t)weft_hash_integer(key) & (map->capacity - 1);
    while (map->entries[index].value && map->entries[index].key != key) {
        index = (index + 1) & (map->capacity - 1);
    }
    return &map->entries[index];
}

static inline void *weft_map_get(const struct map *map, uint64_t key)
{
    return map->count > 0 ? weft_map_probe(map, key)->value : NULL;
}

/* Adds or replaces. False when memory runs out. */
bool weft_map_put(struct map *map, uint64_t key, void *value);

/* Returns the value that was there, or NULL. */
void *weft_map_remove(struct map *map, uint64_t key);

void weft_map_release(struct map *map);

#endif
