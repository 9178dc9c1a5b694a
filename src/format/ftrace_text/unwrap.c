#include "format/ftrace_text/unwrap.h"

#include <stdlib.h>
#include <strings.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/limits.h"
#include "format/ftrace_text/line.h"
#include "io/scratch.h"

enum {
    BLOCK_BYTES = SAMPLE_BYTES,
    SEARCHED_PAGE_BYTES = 32 << 20, /* the viewer's code comes first, and has about 4 MB */
};

enum page_part {
    PAGE_OUTSIDE,
    PAGE_OPENED, /* a script of data, which need not be ftrace's */
    PAGE_SCRIPT,
    PAGE_STRING, /* the first systrace put the text in a string of JavaScript */
};

struct unwrapper {
    struct unwrapping *unwrapping;
    struct weft_error **error;
    uint64_t offset_bytes; /* of `block` */
    size_t length;
    bool is_last;
    struct buffer out;

    z_stream stream;
    size_t added_returns; /* what `adb shell` put before each LF, even in compressed data */
    bool big_endian;
    enum page_part part;
    struct buffer line;

    char block[BLOCK_BYTES + 1];
};

/* Takes the block. It may leave its last bytes for the next, by lowering `length`. */
typedef enum weft_status block_taker(struct unwrapper *unwrapper);

static enum weft_status read_block(struct unwrapper *unwrapper)
{
    struct input_file *file = unwrapper->unwrapping->file;
    unwrapper->length = (size_t)MINIMUM(BLOCK_BYTES, file->size_bytes - unwrapper->offset_bytes);
    TRY(weft_file_read(NULL, file, unwrapper->offset_bytes, unwrapper->block, &unwrapper->length,
                       unwrapper->error));
    unwrapper->block[unwrapper->length] = '\0';
    unwrapper->is_last = unwrapper->length < BLOCK_BYTES;
    return WEFT_OK;
}

/* WEFT_END once there is enough. */
static enum weft_status flush(struct unwrapper *unwrapper)
{
    struct unwrapping *unwrapping = unwrapper->unwrapping;
    struct buffer *out = &unwrapper->out;
    const size_t length = out->length;
    if (length > 0 && unwrapping->sample.length < SAMPLE_BYTES) {
        weft_buffer_append(&unwrapping->sample, out->bytes, length);
    }
    if (out->failed || unwrapper->line.failed || unwrapping->sample.failed) {
        return weft_fail_memory(unwrapper->error);
    }
    out->length = 0;
    unwrapping->size_bytes += length;
    if (unwrapping->descriptor < 0) {
        return unwrapping->size_bytes >= SAMPLE_BYTES ||
                       unwrapper->offset_bytes > SEARCHED_PAGE_BYTES
                   ? WEFT_END
                   : WEFT_OK;
    }
    if (unwrapping->size_bytes >
        LIMIT_UNPACKED_BYTES + LIMIT_UNPACKED_RATIO * unwrapper->offset_bytes) {
        return weft_fail_in(unwrapper->error, WEFT_ERROR_LIMIT, unwrapping->file->path,
                            "it unpacks to more than the limit of %d times its size",
                            LIMIT_UNPACKED_RATIO);
    }
    return weft_scratch_append(unwrapping->descriptor, out->bytes, length, unwrapper->error);
}

static size_t remove_added_returns(struct unwrapper *unwrapper)
{
    char *block = unwrapper->block;
    const size_t added = unwrapper->added_returns;
    for (size_t i = 0; i < added && !unwrapper->is_last && block[unwrapper->length - 1] == '\r';
         i++) {
        unwrapper->length--;
    }
    size_t kept = 0;
    size_t returns = 0;
    for (size_t i = 0; i < unwrapper->length; i++) {
        kept -= block[i] == '\n' && returns >= added ? added : 0;
        returns = block[i] == '\r' ? returns + 1 : 0;
        block[kept++] = block[i];
    }
    return kept;
}

static enum weft_status take_compressed(struct unwrapper *unwrapper)
{
    z_stream *stream = &unwrapper->stream;
    stream->next_in = (Bytef *)unwrapper->block;
    stream->avail_in = (uInt)remove_added_returns(unwrapper);
    int outcome = Z_OK;
    do {
        if (!(stream->next_out = (Bytef *)weft_buffer_reserve(&unwrapper->out, BLOCK_BYTES))) {
            return weft_fail_memory(unwrapper->error);
        }
        stream->avail_out = BLOCK_BYTES;
        outcome = inflate(stream, Z_NO_FLUSH);
        unwrapper->out.length = BLOCK_BYTES - stream->avail_out;
        TRY(flush(unwrapper));
    } while (outcome == Z_OK && stream->avail_out == 0);
    const char *path = unwrapper->unwrapping->file->path;
    const uint64_t offset_bytes = unwrapper->offset_bytes + unwrapper->length - stream->avail_in;
    if (outcome == Z_STREAM_END) {
        return WEFT_END;
    }
    if (outcome == Z_MEM_ERROR) {
        return weft_fail_memory(unwrapper->error);
    }
    if (outcome != Z_OK && outcome != Z_BUF_ERROR) {
        return weft_fail_at(unwrapper->error, WEFT_ERROR_DAMAGED, path, offset_bytes,
                            "the compressed text is corrupt");
    }
    return unwrapper->is_last ? weft_fail_at(unwrapper->error, WEFT_ERROR_TRUNCATED, path,
                                             offset_bytes, "the compressed text ends early")
                              : WEFT_OK;
}

static uint32_t unit_at(const struct unwrapper *unwrapper, size_t offset)
{
    return weft_load_16(unwrapper->block + offset, unwrapper->big_endian);
}

/* As Windows PowerShell saves a command's output. */
static enum weft_status take_utf16(struct unwrapper *unwrapper)
{
    if (!unwrapper->is_last && unit_at(unwrapper, unwrapper->length - 2) >> 10 == 0x36) {
        unwrapper->length -= 2;
    }
    for (size_t i = 0; i + 2 <= unwrapper->length; i += 2) {
        uint32_t point = unit_at(unwrapper, i);
        if (point >> 10 == 0x36 && i + 4 <= unwrapper->length &&
            unit_at(unwrapper, i + 2) >> 10 == 0x37) {
            i += 2;
            point = 0x10000 + ((point & 0x3ff) << 10 | (unit_at(unwrapper, i) & 0x3ff));
        }
        const unsigned more = (point >= 0x80U) + (point >= 0x800U) + (point >= 0x10000U);
        uint8_t bytes[4] = {(uint8_t)(more == 0 ? point : 0xff80U >> more | point >> 6 * more)};
        for (unsigned k = 1; k <= more; k++) {
            bytes[k] = (uint8_t)(0x80 | (point >> 6 * (more - k) & 0x3f));
        }
        weft_buffer_append(&unwrapper->out, bytes, more + 1);
    }
    return flush(unwrapper);
}

static bool cut_ending(struct text_span *line, const char *ending)
{
    const size_t length = strlen(ending);
    const bool has_it =
        weft_span_length(*line) >= length && memcmp(line->end - length, ending, length) == 0;
    line->end -= has_it ? length : 0;
    return has_it;
}

static bool begins_trace(struct text_span line)
{
    struct line_head head;
    return weft_line_read_head(line, &head) || weft_line_read_remark(line).kind == REMARK_HEADER;
}

/* What the line holds of the trace; often nothing. */
static struct text_span follow_page(struct unwrapper *unwrapper, struct text_span line)
{
    const struct text_span nothing = {line.begin, line.begin};
    const char *first = line.begin + strspn(line.begin, " \t");
    if (unwrapper->part == PAGE_OUTSIDE) {
        if (weft_after(first, "var linuxPerfData = \"\\") == line.end) {
            unwrapper->part = PAGE_STRING;
        }
        const char *close = weft_after(first, "<script class=\"trace-data\"")
                                ? memchr(first, '>', (size_t)(line.end - first))
                                : NULL;
        if (!close) {
            return nothing;
        }
        unwrapper->part = PAGE_OPENED;
        first = line.begin = close + 1;
    }
    if (unwrapper->part == PAGE_OPENED && first < line.end) {
        unwrapper->part = begins_trace(line) ? PAGE_SCRIPT : PAGE_OUTSIDE;
    }
    if (unwrapper->part == PAGE_STRING && !cut_ending(&line, "\\n\\") && cut_ending(&line, "\";")) {
        cut_ending(&line, "\\n");
        unwrapper->part = PAGE_OUTSIDE;
        return line;
    }
    if (unwrapper->part == PAGE_SCRIPT && weft_after(first, "</script>")) {
        unwrapper->part = PAGE_OUTSIDE;
    }
    return unwrapper->part == PAGE_OUTSIDE ? nothing : line;
}

static void take_page_line(struct unwrapper *unwrapper)
{
    static const char ending[READ_SLACK_BYTES] = "\n";
    struct buffer *line = &unwrapper->line;
    const size_t length = line->length;
    weft_buffer_append(line, ending, sizeof ending);
    line->length = 0;
    if (line->failed) {
        return;
    }
    const struct text_span kept =
        follow_page(unwrapper, weft_line_until(line->bytes, line->bytes + length));
    if (kept.begin == kept.end && unwrapper->unwrapping->size_bytes + unwrapper->out.length == 0) {
        unwrapper->unwrapping->lines_before++;
        return;
    }
    weft_buffer_append(&unwrapper->out, kept.begin, weft_span_length(kept));
    weft_buffer_append_text(&unwrapper->out, "\n");
}

static enum weft_status take_page(struct unwrapper *unwrapper)
{
    const char *end = unwrapper->block + unwrapper->length;
    for (const char *next = unwrapper->block; next < end;) {
        const char *newline = memchr(next, '\n', (size_t)(end - next));
        if (unwrapper->line.length <= LIMIT_FTRACE_TEXT_EVENT_BYTES) {
            weft_buffer_append(&unwrapper->line, next, (size_t)((newline ? newline : end) - next));
        }
        if (newline) {
            take_page_line(unwrapper);
        }
        next = newline ? newline + 1 : end;
    }
    TRY(flush(unwrapper));
    const struct buffer *last = &unwrapper->line;
    const bool is_cut = unwrapper->is_last && unwrapper->part >= PAGE_SCRIPT &&
                        !(last->length > 0 && memmem(last->bytes, last->length, "</script>", 9));
    return is_cut ? weft_fail_at(unwrapper->error, WEFT_ERROR_TRUNCATED,
                                 unwrapper->unwrapping->file->path,
                                 unwrapper->offset_bytes + unwrapper->length,
                                 "the page ends inside its trace")
                  : WEFT_OK;
}

static bool is_zlib(const char *bytes)
{
    return bytes[0] == 0x78 && (0x7800 | (uint8_t)bytes[1]) % 31 == 0 && !(bytes[1] & 0x20);
}

/* By the first block. NULL for plain text. */
static block_taker *choose_taker(struct unwrapper *unwrapper)
{
    const char *block = unwrapper->block;
    unwrapper->big_endian = weft_after(block, "\xfe\xff");
    if (unwrapper->big_endian || weft_after(block, "\xff\xfe")) {
        return take_utf16;
    }
    if (is_zlib(block)) {
        return take_compressed;
    }
    const char *label = strstr(block, "TRACE:");
    const size_t returns = label ? strspn(label + strlen("TRACE:"), "\r") : 0;
    const char *data = label ? weft_after(label + strlen("TRACE:") + returns, "\n") : NULL;
    if (data && returns <= 2 && is_zlib(data)) {
        unwrapper->added_returns = returns;
        unwrapper->offset_bytes = (uint64_t)(data - block);
        return take_compressed;
    }
    const char *first = block + strspn(block, "\xef\xbb\xbf \t\r\n");
    return strncasecmp(first, "<!doctype html", 14) == 0 || strncasecmp(first, "<html", 5) == 0
               ? take_page
               : NULL;
}

static enum weft_status unwrap(struct unwrapper *unwrapper)
{
    struct unwrapping *unwrapping = unwrapper->unwrapping;
    TRY(read_block(unwrapper));
    block_taker *take = choose_taker(unwrapper);
    unwrapping->is_wrapped = take;
    if (!take) {
        weft_buffer_append(&unwrapping->sample, unwrapper->block, unwrapper->length);
        return unwrapping->sample.failed ? weft_fail_memory(unwrapper->error) : WEFT_OK;
    }
    if (take == take_compressed && inflateInit(&unwrapper->stream) != Z_OK) {
        return weft_fail_memory(unwrapper->error);
    }
    do {
        TRY(read_block(unwrapper));
        TRY(take(unwrapper));
        unwrapper->offset_bytes += unwrapper->length;
    } while (!unwrapper->is_last);
    return WEFT_OK;
}

enum weft_status weft_text_unwrap(struct unwrapping *unwrapping, struct weft_error **error)
{
    struct unwrapper *unwrapper = calloc(1, sizeof *unwrapper);
    if (!unwrapper) {
        return weft_fail_memory(error);
    }
    unwrapper->unwrapping = unwrapping;
    unwrapper->error = error;
    const enum weft_status status = unwrap(unwrapper);
    inflateEnd(&unwrapper->stream);
    weft_buffer_release(&unwrapper->out);
    weft_buffer_release(&unwrapper->line);
    free(unwrapper);
    return status == WEFT_END ? WEFT_OK : status;
}
