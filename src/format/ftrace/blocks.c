#include "format/ftrace/blocks.h"

#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/limits.h"

enum {
    CHUNK_HEADER_BYTES = 8
};

enum weft_status weft_dat_read(const struct dat *dat, uint64_t offset_bytes, void *bytes,
                               size_t length, struct weft_error **error)
{
    size_t present = length;
    TRY(weft_file_read(dat->files, dat->file, offset_bytes, bytes, &present, error));
    return present == length
               ? WEFT_OK
               : weft_fail_at(error, WEFT_ERROR_TRUNCATED, dat->file->path, offset_bytes + present,
                              "the file shrank while it was being read");
}

enum weft_status weft_dat_unpack(const struct dat *dat, const struct buffer *packed,
                                 uint64_t offset_bytes, struct buffer *plain,
                                 struct weft_error **error)
{
    const char *cause = "the file names no compression";
    size_t length = 0;
    if (dat->compression == COMPRESSION_ZSTD) {
        length = ZSTD_decompress(plain->bytes, plain->length, packed->bytes, packed->length);
        if (ZSTD_getErrorCode(length) == ZSTD_error_memory_allocation) {
            return weft_fail_memory(error);
        }
        cause = ZSTD_isError(length) ? ZSTD_getErrorName(length) : NULL;
    } else if (dat->compression == COMPRESSION_ZLIB) {
        uLongf made = plain->length;
        const int outcome =
            uncompress((Bytef *)plain->bytes, &made, (const Bytef *)packed->bytes, packed->length);
        if (outcome == Z_MEM_ERROR) {
            return weft_fail_memory(error);
        }
        cause = outcome != Z_OK ? zError(outcome) : NULL;
        length = made;
    }
    return !cause && length == plain->length
               ? WEFT_OK
               : weft_fail_at(error, WEFT_ERROR_DAMAGED, dat->file->path, offset_bytes,
                              "compressed data cannot be unpacked: %s",
                              cause ? cause : "it is shorter than it declares");
}

static enum weft_status fail_past_end(const struct block *block, struct weft_error **error)
{
    const struct input_file *file = block->dat->file;
    return block->cpu->end_bytes > file->size_bytes
               ? weft_fail_at(error, WEFT_ERROR_TRUNCATED, file->path, block->offset_bytes,
                              "the file ends within a compressed chunk of CPU %" PRIu32,
                              block->cpu->cpu)
               : weft_fail_at(error, WEFT_ERROR_DAMAGED, file->path, block->offset_bytes,
                              "a compressed chunk runs past the data of CPU %" PRIu32,
                              block->cpu->cpu);
}

enum weft_status weft_block_advance(struct block *block, size_t wanted_bytes,
                                    struct weft_error **error)
{
    const struct dat *dat = block->dat;
    const uint32_t page_bytes = block->cpu->page_bytes;
    const uint64_t end = MINIMUM(block->cpu->end_bytes, dat->file->size_bytes);
    const uint64_t offset = block->offset_bytes = block->next_offset_bytes;
    const uint64_t rest = end - MINIMUM(offset, end);
    block->pages.length = 0;
    if (!block->cpu->is_compressed) {
        block->plain_bytes = (size_t)MINIMUM(weft_align_up(wanted_bytes, page_bytes), rest);
        block->next_offset_bytes += block->plain_bytes;
        return WEFT_OK;
    }
    uint8_t header[CHUNK_HEADER_BYTES + sizeof(uint32_t)] = {0};
    TRY(rest < CHUNK_HEADER_BYTES ? fail_past_end(block, error)
                                  : weft_dat_read(dat, offset, header, CHUNK_HEADER_BYTES, error));
    const uint64_t packed_bytes = weft_dat_load(header, 4, dat->abi.big_endian);
    block->plain_bytes = (size_t)weft_dat_load(header + 4, 4, dat->abi.big_endian);
    if (packed_bytes > rest - CHUNK_HEADER_BYTES) {
        return fail_past_end(block, error);
    }
    if (block->plain_bytes == 0 || block->plain_bytes % page_bytes != 0) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, dat->file->path, offset,
                            "a compressed chunk declares %zu bytes, which are not whole pages",
                            block->plain_bytes);
    }
    if (MAXIMUM(packed_bytes, block->plain_bytes) > LIMIT_FTRACE_CHUNK_BYTES) {
        return weft_fail_at(error, WEFT_ERROR_LIMIT, dat->file->path, offset,
                            "a compressed chunk is larger than the limit of %d MiB",
                            LIMIT_FTRACE_CHUNK_BYTES >> 20);
    }
    block->next_offset_bytes += CHUNK_HEADER_BYTES + packed_bytes;
    return WEFT_OK;
}

static enum weft_status read_into(const struct block *block, uint64_t offset_bytes,
                                  struct buffer *bytes, struct weft_error **error)
{
    const size_t length = (size_t)(block->next_offset_bytes - offset_bytes);
    if (!weft_buffer_reserve(bytes, length)) {
        return weft_fail_memory(error);
    }
    bytes->length = length;
    return weft_dat_read(block->dat, offset_bytes, bytes->bytes, length, error);
}

enum weft_status weft_block_load(struct block *block, struct weft_error **error)
{
    struct buffer *pages = &block->pages;
    if (!weft_buffer_reserve(pages, block->plain_bytes + READ_SLACK_BYTES)) {
        return weft_fail_memory(error);
    }
    memset(pages->bytes + block->plain_bytes, 0, READ_SLACK_BYTES);
    if (!block->cpu->is_compressed) {
        return read_into(block, block->offset_bytes, pages, error);
    }
    struct buffer packed = {0};
    enum weft_status status =
        read_into(block, block->offset_bytes + CHUNK_HEADER_BYTES, &packed, error);
    if (status == WEFT_OK) {
        pages->length = block->plain_bytes;
        status = weft_dat_unpack(block->dat, &packed, block->offset_bytes, pages, error);
    }
    weft_buffer_release(&packed);
    return status;
}

enum weft_status weft_block_fail(const struct block *block, const uint8_t *place, const char *cause,
                                 struct weft_error **error)
{
    const char *path = block->dat->file->path;
    const size_t within = (size_t)(place - (const uint8_t *)block->pages.bytes);
    return block->cpu->is_compressed
               ? weft_fail_at(error, WEFT_ERROR_DAMAGED, path, block->offset_bytes,
                              "%s, at byte %zu of what this chunk unpacks to", cause, within)
               : weft_fail_at(error, WEFT_ERROR_DAMAGED, path, block->offset_bytes + within, "%s",
                              cause);
}
