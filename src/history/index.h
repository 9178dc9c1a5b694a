/* The file of an index: sections with checksums, a list of borders, and a trailer that finds them.
 * It is a cache for one build on one machine, so numbers are stored as they are in memory. */
#ifndef WEFT_HISTORY_INDEX_H
#define WEFT_HISTORY_INDEX_H

#include "base/buffer.h"
#include "base/vector.h"
#include "history/key.h"

struct section {
    uint64_t offset_bytes;
    uint64_t length;
    uint64_t checksum;
};

/* Where one slice ends and the next begins: after all events before `time_ns`. */
struct border {
    int64_t time_ns;
    struct section snapshot;
    struct section crossings; /* the facts that were open there, as they turned out */
};

struct index {
    int descriptor;      /* -1 if there is no index */
    uint64_t size_bytes; /* so far */
    unsigned topics;
    struct section hindsight;
    VECTOR(struct border) borders;
};

/* Each is false if the file is not as it should be, or cannot be written, or memory runs out. */

/* Takes the descriptor. Close the index even on failure. */
bool weft_index_open(struct index *index, int descriptor, const struct index_key *key);

/* Replaces the content of `bytes`. */
bool weft_index_read(const struct index *index, struct section section, struct buffer *bytes);

/* A new one is a file without a name. */
bool weft_index_create(struct index *index, unsigned topics);
bool weft_index_append(struct index *index, const struct buffer *bytes, struct section *section);
bool weft_index_finish(struct index *index, const struct index_key *key);

/* Leaves no index. */
void weft_index_close(struct index *index);

#endif
