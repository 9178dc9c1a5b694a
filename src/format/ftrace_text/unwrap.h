/* Text that is compressed by atrace, part of a systrace page, or in UTF-16. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_UNWRAP_H
#define WEFT_FORMAT_FTRACE_TEXT_UNWRAP_H

#include "io/file.h"

enum {
    SAMPLE_BYTES = 64 << 10
};

/* Set the first two members and zero the rest. The caller releases `sample`. */
struct unwrapping {
    struct input_file *file;
    int descriptor; /* takes the text, if that is wrapped; with -1, only a sample is made */

    bool is_wrapped;
    struct buffer sample;  /* about SAMPLE_BYTES from the text's start */
    uint64_t size_bytes;   /* written */
    uint64_t lines_before; /* in a page. Later lines that are left out stay as empty ones. */
};

/* After damage, the text is what came before it. */
enum weft_status weft_text_unwrap(struct unwrapping *unwrapping, struct weft_error **error);

#endif
