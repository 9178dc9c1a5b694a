/* Binary search. */
#ifndef WEFT_BASE_BISECT_H
#define WEFT_BASE_BISECT_H

#include <stddef.h>

/* How many of `count` places pass `is_before`, an expression of the place `index`. Those that pass
 * must all come first, so this is also the first place that fails, or `count`. */
#define BISECT(index, count, is_before)                                                            \
    __extension__({                                                                                \
        size_t bisect_low = 0;                                                                     \
        for (size_t bisect_high = (count); bisect_low < bisect_high;) {                            \
            const size_t index = bisect_low + (bisect_high - bisect_low) / 2;                      \
            if (is_before) {                                                                       \
                bisect_low = (index) + 1;                                                          \
            } else {                                                                               \
                bisect_high = (index);                                                             \
            }                                                                                      \
        }                                                                                          \
        bisect_low;                                                                                \
    })

#endif
