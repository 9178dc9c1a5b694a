/* Takes a record stream out of a console log, base64 and zlib, in that order. */
#ifndef WEFT_FORMAT_RTEMS_UNWRAP_H
#define WEFT_FORMAT_RTEMS_UNWRAP_H

#include <nettle/base64.h>
#define ZLIB_CONST
#include <zlib.h>

#include "format/rtems/records.h"

enum {
    UNWRAP_SNIFF_BYTES = 1024, /* past the largest table that can open zlib data */
    UNWRAP_LINE_BYTES = 4096,
};

enum text_form {
    TEXT_UNDECIDED,
    TEXT_NONE,
    TEXT_BASE64,
    TEXT_LOG,
};

enum compression {
    COMPRESSION_UNDECIDED,
    COMPRESSION_NONE,
    COMPRESSION_ZLIB,
};

struct unwrapper {
    struct records *records;
    enum text_form text;
    enum compression compression;

    char line[UNWRAP_LINE_BYTES]; /* at first, the bytes that decide `text` */
    size_t line_length;
    uint64_t line_number;
    struct base64_decode_ctx base64;

    size_t wanted_dump;
    size_t dump_count;
    bool is_in_dump;       /* the wanted one */
    bool lines_have_label; /* such as the time that a terminal program adds */

    z_stream zlib;
    bool is_inflating;
    bool zlib_has_ended;
    uint64_t bytes_after_zlib;
};

void weft_rtems_unwrap_start(struct unwrapper *unwrapper, const struct weft_rtems_options *options,
                             struct records *records);

enum weft_status weft_rtems_unwrap_feed(struct unwrapper *unwrapper, const uint8_t *bytes,
                                        size_t length, struct weft_error **error);

/* Hands on what is left, and fails if a wrapping is still open. */
enum weft_status weft_rtems_unwrap_finish(struct unwrapper *unwrapper, struct weft_error **error);

/* Nothing so far looked like a capture. */
bool weft_rtems_unwrap_found_nothing(const struct unwrapper *unwrapper);

void weft_rtems_unwrap_release(struct unwrapper *unwrapper);

#endif
