/* Lets traces that declare the same classes share them. The key is whatever bytes a format builds
 * its classes from. Any thread may call these. */
#ifndef WEFT_MODEL_SCHEMA_CACHE_H
#define WEFT_MODEL_SCHEMA_CACHE_H

#include <pthread.h>

#include "base/intern.h"
#include "model/schema.h"

struct schema_cache {
    pthread_mutex_t lock;
    pthread_cond_t settled;
    struct intern_set keys;
};

#define SCHEMA_CACHE_EMPTY                                                                         \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .settled = PTHREAD_COND_INITIALIZER                     \
    }

/* The first to ask for a key gets `*claim`, and must settle it. The others wait for that, and get
 * `*lender` if there is one. False when memory runs out. */
bool weft_schema_cache_find(struct schema_cache *cache, const void *key, size_t length,
                            const struct schema **lender, struct interned **claim);

/* `schema` is sealed, or NULL if there is nothing to share. */
void weft_schema_cache_settle(struct schema_cache *cache, struct interned *claim,
                              const struct schema *schema);

/* Leaves the schemas alone. */
void weft_schema_cache_release(struct schema_cache *cache);

#endif
