#include "model/schema_cache.h"

static const struct schema nothing_to_share;

bool weft_schema_cache_find(struct schema_cache *cache, const void *key, size_t length,
                            const struct schema **lender, struct interned **claim)
{
    pthread_mutex_lock(&cache->lock);
    const size_t known = cache->keys.by_number.count;
    struct interned *entry = weft_intern(&cache->keys, key, length);
    *claim = entry && entry->number == known ? entry : NULL;
    while (entry && !*claim && !entry->value) {
        pthread_cond_wait(&cache->settled, &cache->lock);
    }
    *lender = entry && entry->value != &nothing_to_share ? entry->value : NULL;
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

void weft_schema_cache_settle(struct schema_cache *cache, struct interned *claim,
                              const struct schema *schema)
{
    pthread_mutex_lock(&cache->lock);
    claim->value = (void *)(schema ? schema : &nothing_to_share);
    pthread_cond_broadcast(&cache->settled);
    pthread_mutex_unlock(&cache->lock);
}

void weft_schema_cache_release(struct schema_cache *cache)
{
    weft_intern_release(&cache->keys);
    pthread_cond_destroy(&cache->settled);
    pthread_mutex_destroy(&cache->lock);
}
