/* Batches of rows that wait their turn: in memory while they are few, then in a temporary file. */
#ifndef WEFT_TABLE_ROW_STORE_H
#define WEFT_TABLE_ROW_STORE_H

#include <pthread.h>

#include "base/buffer.h"
#include "io/spill.h"
#include "table/grid.h"
#include "table/histogram.h"

/* Any thread may add to it and read from it. */
struct row_store {
    pthread_mutex_t lock;
    struct spill *spill; /* NULL until there are rows */
};

#define EMPTY_ROW_STORE ((struct row_store){PTHREAD_MUTEX_INITIALIZER, NULL})

struct batch_place {
    uint64_t begin;
    uint64_t end;
};

typedef VECTOR(struct batch_place) batch_places;

struct stored_row {
    const struct weft_cell *cells;
    const struct weft_histogram *histogram; /* or NULL */
};

void weft_row_pack(struct buffer *rows, struct stored_row row, size_t width);

/* Moves packed rows to the store, and adds their place to `ranges` under its lock. */
enum weft_status weft_row_store_add(struct row_store *store, struct buffer *rows,
                                    batch_places *ranges, struct weft_error **error);
void weft_row_store_release(struct row_store *store);

/* Reads sorted batches as one. Rows that tie come in the order of their batches. */
struct row_merge {
    /* Set by the caller; the rest starts as zero. */
    struct row_store *store;
    size_t width;
    const struct sort_key *keys;
    size_t key_count;

    struct stored_row row; /* at hand, and lent until the next; no cells after the last */
    VECTOR(struct batch_reader *) heap;
};

/* Goes to the first row. Release the merge even on failure. */
enum weft_status weft_row_merge_start(struct row_merge *merge, const struct batch_place *ranges,
                                      size_t count, struct weft_error **error);
enum weft_status weft_row_merge_next(struct row_merge *merge, struct weft_error **error);
void weft_row_merge_release(struct row_merge *merge);

#endif
