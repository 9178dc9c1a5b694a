/* Turns a chunk into compressed pages: perhaps a dictionary, then one page of data. */
#ifndef WEFT_EXPORT_PARQUET_PAGES_H
#define WEFT_EXPORT_PARQUET_PAGES_H

#include <zstd.h>

#include "base/buffer.h"
#include "export/parquet/chunk.h"

enum encoding {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_RLE_DICTIONARY = 8,
};

/* What a file's footer says of a chunk. */
struct chunk_summary {
    enum encoding encoding;
    size_t level_count;
    size_t null_count;
    size_t dictionary_bytes;
    size_t stored_bytes; /* with the dictionary */
    size_t raw_bytes;
    bool has_range; /* of times, so that a query can pass over a row group */
    int64_t least;
    int64_t most;
};

/* One thread's working memory. Zero is ready. */
struct page_encoder {
    struct buffer out;
    struct buffer page;
    ZSTD_CCtx *compressor;
    struct dictionary dictionary;
};

/* Appends to `encoder->out`, and uses the chunk up. False when memory runs out. */
bool weft_pages_encode(struct page_encoder *encoder, const struct table_column *column,
                       struct chunk *chunk, struct chunk_summary *summary);

void weft_page_encoder_release(struct page_encoder *encoder);

#endif
