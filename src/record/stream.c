#include "record/stream.h"

#include "base/limits.h"
#include "format/perf/format.h"

enum {
    STREAM_HEADER_BYTES = 16,
    ID_SLACK_BYTES = 128, /* a sample's id is loaded before its size is checked */
};

static enum weft_status refuse(const struct splitter *splitter, const char *cause,
                               struct weft_error **error)
{
    return weft_fail_at(error, WEFT_ERROR_INVALID, splitter->name,
                        splitter->offset_bytes + splitter->whole_bytes, "%s", cause);
}

static enum weft_status take_header(struct splitter *splitter, const uint8_t *bytes,
                                    struct weft_error **error)
{
    const bool big_endian = bytes[0] == '2';
    if (!weft_perf_has_magic(bytes) ||
        weft_load_word(bytes + PERF_MAGIC_BYTES, big_endian) != STREAM_HEADER_BYTES) {
        return refuse(splitter, "this is not what `perf record -o -` writes", error);
    }
    if (!(splitter->recording = calloc(1, sizeof *splitter->recording))) {
        return weft_fail_memory(error);
    }
    splitter->found.path = splitter->name;
    splitter->found.format = &weft_perf_format;
    splitter->found.format_state = splitter->recording;
    splitter->recording->found = &splitter->found;
    splitter->recording->big_endian = big_endian;
    return WEFT_OK;
}

static enum weft_status learn(struct splitter *splitter, struct piece *piece, size_t own_bytes,
                              struct weft_error **error)
{
    struct perf_recording *recording = splitter->recording;
    const uint64_t offset_bytes = splitter->offset_bytes + splitter->whole_bytes;
    const size_t start = piece->type == RECORD_TRACING_DATA ? own_bytes : RECORD_HEADER_BYTES;
    const struct perf_bytes body = {piece->bytes + start, piece->size - start,
                                    recording->big_endian, false};
    switch (piece->type) {
    case RECORD_SAMPLE:
        piece->attribute =
            weft_sample_attribute(recording, piece->bytes, (uint32_t)piece->size, body.big_endian);
        return piece->attribute ? WEFT_OK
                                : refuse(splitter, "a sample is of no known event", error);
    case RECORD_ATTRIBUTE:
        return weft_perf_take_attribute(recording, body, offset_bytes, error);
    case RECORD_TRACING_DATA:
        return weft_perf_take_feature(recording, FEATURE_TRACING_DATA, body, offset_bytes, error);
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2:
        return refuse(splitter, "the records are compressed", error);
    default:
        return WEFT_OK;
    }
}

enum weft_status weft_splitter_next(struct splitter *splitter, struct piece *piece,
                                    struct weft_error **error)
{
    *piece = (struct piece){0};
    if (splitter->whole_bytes == 0 && !weft_buffer_reserve(&splitter->pending, ID_SLACK_BYTES)) {
        return weft_fail_memory(error);
    }
    uint8_t *bytes = (uint8_t *)splitter->pending.bytes + splitter->whole_bytes;
    const size_t left = splitter->pending.length - splitter->whole_bytes;
    if (left < (splitter->recording ? RECORD_HEADER_BYTES : STREAM_HEADER_BYTES)) {
        return WEFT_OK;
    }
    struct piece next = {bytes, STREAM_HEADER_BYTES, RECORD_ATTRIBUTE, NULL};
    if (!splitter->recording) {
        TRY(take_header(splitter, bytes, error));
    } else {
        const bool big_endian = splitter->recording->big_endian;
        const size_t own_bytes = weft_record_size(bytes, big_endian);
        next.type = weft_load_32(bytes, big_endian);
        const bool has_appendix = next.type == RECORD_TRACING_DATA && own_bytes <= left &&
                                  own_bytes >= RECORD_HEADER_BYTES + sizeof(uint32_t);
        const size_t appendix_bytes =
            has_appendix ? weft_load_32(bytes + RECORD_HEADER_BYTES, big_endian) : 0;
        if (own_bytes < RECORD_HEADER_BYTES || appendix_bytes > LIMIT_METADATA_BYTES) {
            return refuse(splitter, "no record starts here", error);
        }
        next.size = own_bytes + appendix_bytes;
        if (next.size > left) {
            return WEFT_OK;
        }
        TRY(learn(splitter, &next, own_bytes, error));
    }
    splitter->whole_bytes += next.size;
    *piece = next;
    return WEFT_OK;
}

void weft_splitter_cut(struct splitter *splitter, const struct piece *piece)
{
    memmove(piece->bytes, piece->bytes + piece->size,
            splitter->pending.length - splitter->whole_bytes);
    splitter->pending.length -= piece->size;
    splitter->whole_bytes -= piece->size;
}

void weft_splitter_advance(struct splitter *splitter)
{
    struct buffer *pending = &splitter->pending;
    if (splitter->whole_bytes > 0) {
        pending->length -= splitter->whole_bytes;
        memmove(pending->bytes, pending->bytes + splitter->whole_bytes, pending->length);
        splitter->offset_bytes += splitter->whole_bytes;
        splitter->whole_bytes = 0;
    }
}

void weft_splitter_release(struct splitter *splitter)
{
    weft_found_release(&splitter->found);
    weft_buffer_release(&splitter->pending);
    splitter->recording = NULL;
}
