/* The records that the recorder adds: names, formats, features and compressed data. */
#include "base/limits.h"
#include "format/perf/walker.h"
#include "io/scratch.h"

enum {
    UPDATE_OF_NAME = 2
};

static enum weft_status take_name(struct perf_recording *recording, uint32_t type,
                                  struct perf_bytes body, struct weft_error **error)
{
    const uint64_t first = weft_perf_take64(&body);
    struct perf_attribute *attribute = NULL;
    if (type == RECORD_EVENT_UPDATE && first == UPDATE_OF_NAME) {
        attribute = weft_map_get(&recording->attribute_by_id, weft_perf_take64(&body));
    }
    for (size_t i = 0; type == RECORD_EVENT_TYPE && i < recording->attributes.count; i++) {
        struct perf_attribute *other = recording->attributes.items[i];
        attribute =
            other->type == ATTRIBUTE_TRACEPOINT && other->config == first ? other : attribute;
    }
    if (!attribute || attribute->name) {
        return WEFT_OK;
    }
    attribute->name = weft_arena_copy(&recording->found->arena, body.next, body.left);
    return attribute->name ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status take_ids(struct perf_recording *recording, struct perf_bytes body,
                                 struct weft_error **error)
{
    for (uint64_t left = weft_perf_take64(&body); left > 0 && !body.failed; left--) {
        const uint64_t index = weft_perf_take64(&body);
        const uint64_t id = weft_perf_take64(&body);
        TRY(index < recording->attributes.count && !body.failed
                ? weft_perf_add_id(recording, recording->attributes.items[index], id, error)
                : WEFT_OK);
    }
    return WEFT_OK;
}

static enum weft_status take_formats(struct walker *walker, struct perf_bytes body,
                                     struct weft_error **error)
{
    const uint32_t size = weft_perf_take32(&body);
    body.left = MINIMUM(body.left, size);
    return weft_perf_take_feature(walker->recording, FEATURE_TRACING_DATA, body,
                                  walker->offset_bytes, error);
}

/* simpleperf cuts a long record into pieces. */
static enum weft_status take_piece(struct walker *walker, uint32_t type, struct perf_bytes body,
                                   struct weft_error **error)
{
    struct buffer *joined = &walker->long_record;
    if (type == RECORD_SIMPLEPERF_SPLIT) {
        weft_buffer_append(joined, body.next,
                           joined->length < LIMIT_METADATA_BYTES ? body.left : 0);
        return joined->failed ? weft_fail_memory(error) : WEFT_OK;
    }
    body = (struct perf_bytes){(uint8_t *)joined->bytes, joined->length, body.big_endian, false};
    joined->length = 0;
    type = weft_perf_take32(&body);
    (void)weft_perf_take32(&body);
    return type == RECORD_SIMPLEPERF_TRACING_DATA || type == RECORD_TRACING_DATA
               ? take_formats(walker, body, error)
               : WEFT_OK;
}

/* Two kinds of record are followed by bytes that their size leaves out. */
static enum weft_status take_appendix(struct walker *walker, uint32_t type, struct perf_bytes body,
                                      uint64_t *size, struct weft_error **error)
{
    const uint64_t start = walker->offset_bytes + *size;
    const uint64_t length =
        type == RECORD_AUXTRACE ? weft_perf_take64(&body) : weft_perf_take32(&body);
    if (length > walker->end_bytes - start) {
        return weft_walker_fail(walker, WEFT_ERROR_TRUNCATED,
                                "the records end inside the data that follows this one", error);
    }
    *size += length;
    walker->barrier_bytes = start + length;
    if (type == RECORD_AUXTRACE) {
        return WEFT_OK;
    }
    if (length > LIMIT_METADATA_BYTES) {
        return weft_walker_fail(walker, WEFT_ERROR_LIMIT,
                                "the tracepoints' formats exceed the limit", error);
    }
    body.left = (size_t)length;
    char *room = weft_buffer_reserve(&walker->long_record, body.left);
    TRY(room ? weft_file_read(walker->files, weft_walker_file(walker), start, room, &body.left,
                              error)
             : weft_fail_memory(error));
    body.next = (const uint8_t *)room;
    return weft_perf_take_feature(walker->recording, FEATURE_TRACING_DATA, body, start, error);
}

static enum weft_status begin_inner(struct walker *walker, struct weft_error **error)
{
    struct found_trace *found = walker->recording->found;
    struct input_file *file = ARENA_NEW(&found->arena, struct input_file);
    if (!file || !(walker->zstd = ZSTD_createDCtx()) ||
        !(walker->inner = malloc(sizeof *walker->inner))) {
        return weft_fail_memory(error);
    }
    *walker->inner = (struct walker){walker->recording, walker->files, .may_grow = true,
                                     .is_continued = walker->is_continued, .outer = walker};
    file->path = weft_walker_file(walker)->path;
    TRY(weft_found_add_scratch(found, &file->descriptor, error));
    return weft_walker_begin(walker->inner, file, error);
}

/* All these records are one zstd stream, which can be entered only at its start. So what they hold
 * goes to a scratch file. */
static enum weft_status take_compressed(struct walker *walker, uint32_t type,
                                        struct perf_bytes body, struct weft_error **error)
{
    const uint64_t size = type == RECORD_COMPRESSED2 ? weft_perf_take64(&body) : body.left;
    if (walker->outer || size > body.left) {
        return weft_walker_fail(walker, WEFT_ERROR_DAMAGED,
                                "a compressed record has an impossible form", error);
    }
    TRY(walker->inner ? WEFT_OK : begin_inner(walker, error));
    struct walker *inner = walker->inner;
    struct input_file *file = weft_walker_file(inner);
    ZSTD_inBuffer in = {body.next, (size_t)size, 0};
    ZSTD_outBuffer out = {inner->window, WINDOW_BYTES, 0};
    inner->window_begin_bytes = inner->window_end_bytes = 0;
    do {
        out.pos = 0;
        if (ZSTD_isError(ZSTD_decompressStream(walker->zstd, &out, &in))) {
            return weft_walker_fail(walker, WEFT_ERROR_DAMAGED, "a record cannot be decompressed",
                                    error);
        }
        file->size_bytes += out.pos;
        if (file->size_bytes > LIMIT_UNPACKED_BYTES + LIMIT_UNPACKED_RATIO * walker->end_bytes) {
            return weft_walker_fail(walker, WEFT_ERROR_LIMIT,
                                    "the records unpack to more than the limit", error);
        }
        TRY(weft_scratch_append(file->descriptor, out.dst, out.pos, error));
    } while (in.pos < in.size || out.pos == out.size);
    inner->end_bytes = file->size_bytes;
    return weft_walker_run(inner, error);
}

enum weft_status weft_walker_take_own(struct walker *walker, uint32_t type, struct perf_bytes body,
                                      uint64_t *size, struct weft_error **error)
{
    struct perf_recording *recording = walker->recording;
    uint64_t feature = 0;
    switch (type) {
    case RECORD_ATTRIBUTE:
        return recording->is_pipe
                   ? weft_perf_take_attribute(recording, body, walker->offset_bytes, error)
                   : WEFT_OK;
    case RECORD_EVENT_TYPE:
    case RECORD_EVENT_UPDATE:
        return take_name(recording, type, body, error);
    case RECORD_BUILD_ID:
        body.next -= RECORD_HEADER_BYTES;
        body.left += RECORD_HEADER_BYTES;
        return weft_perf_take_feature(recording, FEATURE_BUILD_IDS, body, walker->offset_bytes,
                                      error);
    case RECORD_FEATURE:
        feature = weft_perf_take64(&body);
        return weft_perf_take_feature(recording, feature, body, walker->offset_bytes, error);
    case RECORD_TRACING_DATA:
        return body.left > sizeof(uint64_t) ? take_formats(walker, body, error)
                                            : take_appendix(walker, type, body, size, error);
    case RECORD_AUXTRACE:
        return take_appendix(walker, type, body, size, error);
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2:
        return take_compressed(walker, type, body, error);
    case RECORD_SIMPLEPERF_SPLIT:
    case RECORD_SIMPLEPERF_SPLIT_END:
        return take_piece(walker, type, body, error);
    case RECORD_SIMPLEPERF_IDS:
        return take_ids(recording, body, error);
    case RECORD_SIMPLEPERF_TRACING_DATA:
        return take_formats(walker, body, error);
    default:
        return WEFT_OK;
    }
}
