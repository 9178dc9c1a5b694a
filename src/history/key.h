/* What an index depends on, as one digest. */
#ifndef WEFT_HISTORY_KEY_H
#define WEFT_HISTORY_KEY_H

#include "io/cache_folder.h"
#include "kernel/state.h"

struct index_key {
    uint8_t digest[INDEX_KEY_BYTES];
    bool is_lasting; /* it means the same to another process, so the index may be cached */
};

/* Of the build, the host's files, blocks and clock, and the options that shape its state. */
struct index_key weft_index_key(const struct weft_state *state, uint64_t slice_bytes);

#endif
