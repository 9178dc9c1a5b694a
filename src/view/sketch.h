/* The first picture of a large trace, kept in the cache beside its index: the overview, and each
 * lane from afar. With it the page appears before the traces are read. */
#ifndef WEFT_VIEW_SKETCH_H
#define WEFT_VIEW_SKETCH_H

#include <weft/view.h>

#include "base/buffer.h"
#include "base/vector.h"
#include "history/key.h"

/* Zero is none. */
struct sketch {
    struct index_key key;
    bool is_wanted; /* the cache lacks it */
    bool is_found;
    int64_t resolution_ns;
    struct buffer bytes; /* the overview and a NUL, then each lane at each level */
    VECTOR(size_t) ends; /* of each of those */
};

/* Only a timeline of one host and no filter has one. */
enum weft_status weft_sketch_find(struct weft_timeline *timeline, struct weft_error **error);

/* Once the timeline is read. Like an index, one that cannot be kept is done without. */
void weft_sketch_keep(struct weft_timeline *timeline);

void weft_sketch_append_overview(const struct sketch *sketch, struct buffer *out);

/* False, and does nothing, if it lacks a lane or is too coarse. */
bool weft_sketch_append_lanes(const struct sketch *sketch, int64_t resolution_ns,
                              const int64_t *lanes, size_t count, struct buffer *out);

void weft_sketch_release(struct sketch *sketch);

#endif
