/* A block is what one read of a CPU's data takes: some pages, or a compressed chunk of them. */
#ifndef WEFT_FORMAT_FTRACE_BLOCKS_H
#define WEFT_FORMAT_FTRACE_BLOCKS_H

#include "format/ftrace/dat.h"

enum {
    CHUNK_COUNT_BYTES = 4, /* before a CPU's first chunk */
};

/* Set the first group, leave the rest zero, and release it at the end. */
struct block {
    struct dat *dat;
    const struct cpu_data *cpu;

    uint64_t offset_bytes;
    uint64_t next_offset_bytes;
    size_t plain_bytes;
    struct buffer pages; /* once loaded, with READ_SLACK_BYTES after them */
};

/* `bytes` has eight that can be read. */
static ALWAYS_INLINE uint64_t weft_dat_load(const uint8_t *bytes, size_t size_bytes,
                                            bool big_endian)
{
    const uint64_t word = weft_load_word(bytes, big_endian);
    return big_endian ? word >> (64 - 8 * size_bytes)
                      : word & weft_low_mask(8 * (unsigned)size_bytes);
}

/* Fails unless there are `length` bytes. */
enum weft_status weft_dat_read(const struct dat *dat, uint64_t offset_bytes, void *bytes,
                               size_t length, struct weft_error **error);

/* `plain` already has the length that must come out. */
enum weft_status weft_dat_unpack(const struct dat *dat, const struct buffer *packed,
                                 uint64_t offset_bytes, struct buffer *plain,
                                 struct weft_error **error);

/* Moves to the block at `next_offset_bytes`, and finds its sizes. If it is not compressed, it has
 * the whole pages that `wanted_bytes` touch, as far as the file has them. */
enum weft_status weft_block_advance(struct block *block, size_t wanted_bytes,
                                    struct weft_error **error);
enum weft_status weft_block_load(struct block *block, struct weft_error **error);

/* Fails as damage, at or near `place` in the loaded pages. */
enum weft_status weft_block_fail(const struct block *block, const uint8_t *place, const char *cause,
                                 struct weft_error **error);

static inline void weft_block_release(struct block *block)
{
    weft_buffer_release(&block->pages);
}

#endif
