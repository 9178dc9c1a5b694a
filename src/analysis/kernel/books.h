/* Counts of events by thread, CPU, submode and class.
 *
 * The keys are many more than a cache holds. So each thread has a small table for each CPU, which
 * stays in the cache while it runs there.
 */
#ifndef WEFT_ANALYSIS_KERNEL_BOOKS_H
#define WEFT_ANALYSIS_KERNEL_BOOKS_H

#include "analysis/kernel/counts.h"
#include "base/map.h"
#include "engine/analysis/sightings.h"

enum {
    RECENT_BOOKS = 256,
    /* A key has one of these in its upper half, and its class's place in the range below. */
    BOOK_NO_SUBMODE = 1,
    BOOK_FIRST_SUBMODE, /* plus its index */
};

struct book {
    const struct weft_thread *thread;
    int32_t cpu;
    struct counts counts;
};

/* Set the first group, leave the rest zero, and release it at the end. */
struct books {
    unsigned kinds; /* of key; what none of them tells apart is counted together */
    struct class_range classes;

    VECTOR(struct book *) all;
    struct map by_owner;
    struct book *recent[RECENT_BOOKS]; /* by CPU */
    struct arena arena;
};

/* Makes the book if it is new. NULL when memory runs out. */
struct book *weft_books_find(struct books *books, const struct weft_thread *thread, int32_t cpu);

/* False when memory runs out. */
bool weft_books_count(struct books *books, const struct sighting *sightings, size_t count,
                      const uint32_t *class_indexes);

void weft_books_release(struct books *books);

#endif
