#include "format/rtems/unwrap.h"

#include "base/utf8.h"

enum {
    INFLATED_BYTES = 32 << 10
};

static const char begin_marker[] = "*** BEGIN OF RECORDS BASE64";
static const char end_marker[] = "*** END OF RECORDS BASE64";

void weft_rtems_unwrap_start(struct unwrapper *unwrapper, const struct weft_rtems_options *options,
                             struct records *records)
{
    const size_t flags = options->flags;
    *unwrapper = (struct unwrapper){
        .records = records,
        .text = flags & WEFT_RTEMS_LOG               ? TEXT_LOG
                : flags & WEFT_RTEMS_BASE64          ? TEXT_BASE64
                : flags != 0 || !options->input_path ? TEXT_NONE
                                                     : TEXT_UNDECIDED,
        .compression = flags & WEFT_RTEMS_ZLIB ? COMPRESSION_ZLIB : COMPRESSION_UNDECIDED,
        .line_number = 1,
        .wanted_dump = MAXIMUM(options->dump, 1),
    };
    base64_decode_init(&unwrapper->base64);
}

/* No format word starts like this. */
static bool starts_zlib(uint8_t first)
{
    return (first & 0x8f) == Z_DEFLATED;
}

static enum weft_status inflate_bytes(struct unwrapper *unwrapper, const uint8_t *bytes,
                                      size_t length, struct weft_error **error)
{
    z_stream *zlib = &unwrapper->zlib;
    if (!unwrapper->is_inflating && inflateInit(zlib) != Z_OK) {
        return weft_fail_memory(error);
    }
    unwrapper->is_inflating = true;
    zlib->next_in = bytes;
    zlib->avail_in = (uInt)length;
    for (bool has_more = !unwrapper->zlib_has_ended; has_more;) {
        uint8_t inflated[INFLATED_BYTES];
        zlib->next_out = inflated;
        zlib->avail_out = sizeof inflated;
        const int outcome = inflate(zlib, Z_NO_FLUSH);
        TRY(weft_rtems_records_feed(unwrapper->records, inflated, sizeof inflated - zlib->avail_out,
                                    error));
        if (outcome == Z_MEM_ERROR) {
            return weft_fail_memory(error);
        }
        if (outcome != Z_OK && outcome != Z_BUF_ERROR && outcome != Z_STREAM_END) {
            return weft_fail_in(error, WEFT_ERROR_DAMAGED, unwrapper->records->path,
                                "byte %lu of the zlib data: %s", zlib->total_in,
                                zlib->msg ? zlib->msg : "it needs a dictionary");
        }
        unwrapper->zlib_has_ended = outcome == Z_STREAM_END;
        has_more = !unwrapper->zlib_has_ended && zlib->avail_out == 0;
    }
    unwrapper->bytes_after_zlib += zlib->avail_in;
    return WEFT_OK;
}

static enum weft_status feed_binary(struct unwrapper *unwrapper, const uint8_t *bytes,
                                    size_t length, struct weft_error **error)
{
    if (length == 0) {
        return WEFT_OK;
    }
    if (unwrapper->compression == COMPRESSION_UNDECIDED) {
        unwrapper->compression = starts_zlib(bytes[0]) ? COMPRESSION_ZLIB : COMPRESSION_NONE;
    }
    const bool is_zlib = unwrapper->compression == COMPRESSION_ZLIB;
    unwrapper->records->is_wrapped = is_zlib || unwrapper->text != TEXT_NONE;
    return is_zlib ? inflate_bytes(unwrapper, bytes, length, error)
                   : weft_rtems_records_feed(unwrapper->records, bytes, length, error);
}

static enum weft_status decode_line(struct unwrapper *unwrapper, const char *text,
                                    struct weft_error **error)
{
    uint8_t decoded[UNWRAP_LINE_BYTES];
    size_t length = 0;
    if (!base64_decode_update(&unwrapper->base64, &length, decoded, strlen(text), text)) {
        return weft_fail_on_line(error, WEFT_ERROR_DAMAGED, unwrapper->records->path,
                                 unwrapper->line_number, "%s: \"%.40s\"",
                                 unwrapper->text == TEXT_BASE64 && strstr(text, begin_marker)
                                     ? "this is a console log, not bare base64"
                                     : "not base64",
                                 text);
    }
    return feed_binary(unwrapper, decoded, length, error);
}

static const char *after_label(const char *line)
{
    const char *start = line;
    for (const char *letter = line; *letter; letter++) {
        if (*letter == ']' || (strchr(" \t", *letter) && !strchr(" \t", letter[1]))) {
            start = letter + 1;
        }
    }
    return start;
}

static enum weft_status read_log_line(struct unwrapper *unwrapper, const char *line,
                                      struct weft_error **error)
{
    const char *marker = strstr(line, begin_marker);
    if (marker && unwrapper->is_in_dump) {
        return weft_fail_on_line(error, WEFT_ERROR_TRUNCATED, unwrapper->records->path,
                                 unwrapper->line_number,
                                 "a new dump begins before the end marker of the last");
    }
    unwrapper->dump_count += marker != NULL;
    if (marker && unwrapper->dump_count == unwrapper->wanted_dump) {
        unwrapper->is_in_dump = true;
        unwrapper->lines_have_label = marker > line;
        return WEFT_OK;
    }
    unwrapper->is_in_dump = unwrapper->is_in_dump && !strstr(line, end_marker);
    if (!unwrapper->is_in_dump) {
        return WEFT_OK;
    }
    return decode_line(unwrapper, unwrapper->lines_have_label ? after_label(line) : line, error);
}

static enum weft_status end_line(struct unwrapper *unwrapper, struct weft_error **error)
{
    unwrapper->line[unwrapper->line_length] = '\0';
    unwrapper->line_length = 0;
    const char *line = weft_skip_mark(unwrapper->line);
    return unwrapper->text == TEXT_LOG ? read_log_line(unwrapper, line, error)
                                       : decode_line(unwrapper, line, error);
}

/* A long line is taken in pieces. NULs, which serial lines leave in logs, are dropped. */
static enum weft_status feed_text(struct unwrapper *unwrapper, const uint8_t *bytes, size_t length,
                                  struct weft_error **error)
{
    for (size_t index = 0; index < length; index++) {
        const char letter = (char)bytes[index];
        if (letter == '\n' || letter == '\r' || unwrapper->line_length == UNWRAP_LINE_BYTES - 1) {
            TRY(end_line(unwrapper, error));
            unwrapper->line_number += letter == '\n';
        }
        if (letter != '\n' && letter != '\r' && letter != '\0') {
            unwrapper->line[unwrapper->line_length++] = letter;
        }
    }
    return WEFT_OK;
}

static bool starts_capture(const uint8_t *bytes, size_t length)
{
    uint8_t inflated[RTEMS_PREAMBLE_BYTES] = {0};
    uLongf inflated_length = sizeof inflated;
    /* It fails for want of room, having filled what there is. */
    (void)uncompress(inflated, &inflated_length, bytes, length);
    return weft_rtems_is_preamble(inflated) ||
           (length >= RTEMS_PREAMBLE_BYTES && weft_rtems_is_preamble(bytes));
}

static bool starts_base64_capture(const char *text)
{
    struct base64_decode_ctx base64;
    base64_decode_init(&base64);
    uint8_t decoded[UNWRAP_SNIFF_BYTES];
    size_t length = 0;
    for (int count = 0; *text && count >= 0; text++) {
        count = base64_decode_single(&base64, decoded + length, *text);
        length += count > 0;
    }
    return starts_capture(decoded, length);
}

static enum weft_status feed_decided(struct unwrapper *unwrapper, const uint8_t *bytes,
                                     size_t length, struct weft_error **error)
{
    return unwrapper->text == TEXT_NONE ? feed_binary(unwrapper, bytes, length, error)
                                        : feed_text(unwrapper, bytes, length, error);
}

static enum weft_status decide_text(struct unwrapper *unwrapper, struct weft_error **error)
{
    uint8_t start[UNWRAP_SNIFF_BYTES + 1] = {0};
    const size_t length = unwrapper->line_length;
    memcpy(start, unwrapper->line, length);
    unwrapper->line_length = 0;
    unwrapper->text = starts_capture(start, length)                          ? TEXT_NONE
                      : starts_base64_capture(weft_skip_mark((char *)start)) ? TEXT_BASE64
                                                                             : TEXT_LOG;
    return feed_decided(unwrapper, start, length, error);
}

enum weft_status weft_rtems_unwrap_feed(struct unwrapper *unwrapper, const uint8_t *bytes,
                                        size_t length, struct weft_error **error)
{
    size_t taken = 0;
    if (unwrapper->text == TEXT_UNDECIDED) {
        taken = MINIMUM(length, UNWRAP_SNIFF_BYTES - unwrapper->line_length);
        memcpy(unwrapper->line + unwrapper->line_length, bytes, taken);
        unwrapper->line_length += taken;
        if (unwrapper->line_length < UNWRAP_SNIFF_BYTES) {
            return WEFT_OK;
        }
        TRY(decide_text(unwrapper, error));
    }
    return feed_decided(unwrapper, bytes + taken, length - taken, error);
}

bool weft_rtems_unwrap_found_nothing(const struct unwrapper *unwrapper)
{
    return unwrapper->text == TEXT_UNDECIDED ||
           (unwrapper->text == TEXT_LOG && unwrapper->dump_count == 0);
}

enum weft_status weft_rtems_unwrap_finish(struct unwrapper *unwrapper, struct weft_error **error)
{
    const char *path = unwrapper->records->path;
    if (unwrapper->text == TEXT_UNDECIDED) {
        TRY(decide_text(unwrapper, error));
    }
    if (unwrapper->text != TEXT_NONE) {
        TRY(end_line(unwrapper, error));
    }
    if (weft_rtems_unwrap_found_nothing(unwrapper)) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, path,
                            "not RTEMS records, nor a console log with a line \"%s ***\"",
                            begin_marker);
    }
    if (MAXIMUM(unwrapper->dump_count, 1) < unwrapper->wanted_dump) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, path,
                            "there is no dump %zu; the last is %zu", unwrapper->wanted_dump,
                            MAXIMUM(unwrapper->dump_count, 1));
    }
    if (unwrapper->is_in_dump) {
        return weft_fail_on_line(error, WEFT_ERROR_TRUNCATED, path, unwrapper->line_number,
                                 "the log ends before the end marker of its dump");
    }
    if (unwrapper->is_inflating && !unwrapper->zlib_has_ended) {
        return weft_fail_in(error, WEFT_ERROR_TRUNCATED, path,
                            "the zlib data is cut off after %lu bytes", unwrapper->zlib.total_in);
    }
    return WEFT_OK;
}

void weft_rtems_unwrap_release(struct unwrapper *unwrapper)
{
    if (unwrapper->is_inflating) {
        inflateEnd(&unwrapper->zlib);
    }
}
