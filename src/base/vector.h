/* Arrays that grow. Zero is an empty vector. The macros evaluate `vector` more than once. */
#ifndef WEFT_BASE_VECTOR_H
#define WEFT_BASE_VECTOR_H

#include <stdbool.h>
#include <stdlib.h>

#include "base/compiler.h"

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type cannot be bracketed */          \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Returns the items, moved if they had to be. On failure `*capacity` stays below `wanted`. */
void *weft_vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Copies the item at `*count` until there are `wanted`. */
void weft_vector_fill(void *items, size_t *count, size_t wanted, size_t item_size);

/* These are false when memory runs out, and then leave the vector as it was. */
#define VECTOR_RESERVE(vector, wanted)                                                             \
    ((vector)->capacity >= (wanted) ||                                                             \
     ((vector)->items = weft_vector_grow((vector)->items, &(vector)->capacity, wanted,             \
                                         sizeof(__typeof__(*(vector)->items))),                    \
      (vector)->items && (vector)->capacity >= (wanted)))
#define VECTOR_PUSH(vector, ...)                                                                   \
    (VECTOR_RESERVE(vector, (vector)->count + 1) &&                                                \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true))

/* Makes the item at `index` exist, with the last argument in each new place. */
#define VECTOR_REACH(vector, index, ...)                                                           \
    (LIKELY((index) < (vector)->count) ||                                                          \
     (VECTOR_RESERVE(vector, (size_t)(index) + 1) &&                                               \
      ((vector)->items[(vector)->count] = (__VA_ARGS__),                                           \
       weft_vector_fill((vector)->items, &(vector)->count, (size_t)(index) + 1,                    \
                        sizeof(__typeof__(*(vector)->items))),                                     \
       true)))

#define VECTOR_SORT(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)  \
         : (void)0)

#define VECTOR_RELEASE(vector)                                                                     \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

#endif
