/* Runs programs over events. The scan has checked those, so nothing here can run out of bounds. */
#ifndef WEFT_EXPORT_TEXT_LINE_H
#define WEFT_EXPORT_TEXT_LINE_H

#include "decode/walk.h"
#include "export/text/stamp.h"
#include "symbol/debug_info.h"

enum {
    /* More than a literal's padding and any number or time. */
    LINE_SPARE_BYTES = STAMP_BYTES
};

/* One thread's state while it writes a block. */
struct line_writer {
    struct buffer *text;
    enum quoting quoting;
    struct weft_debug_info *debug_info;

    const struct weft_event *event;
    const struct weft_type *last_type; /* of the last PUT_VALUE, with its value */
    uint64_t last_value;
    struct annotation annotation;
    struct buffer utf8;
    struct buffer scratch;
    struct walk walk;
};

void weft_line_writer_begin(struct line_writer *writer, struct buffer *text, enum quoting quoting,
                            struct weft_debug_info *debug_info);
void weft_line_writer_release(struct line_writer *writer);

/* Appends the text of `writer->event`. */
void weft_line_run(struct line_writer *writer, const struct operation *program);

/* Appends a stamp and the text of each event. `programs` is by class. */
void weft_line_put_block(struct line_writer *writer, const struct event_block *block,
                         struct stamper *stamper, const struct operation *const *programs);

/* For the rare operations: runs a part of a program from where the walk stands. */
void weft_line_run_part(struct line_writer *writer, const struct operation *part);

/* The operations that are too rare to be worth inlining. */
void weft_line_run_rare(struct line_writer *writer, const struct operation *operation);
void weft_line_put_value(struct line_writer *writer, const struct weft_type *type);
void weft_line_put_labels(struct line_writer *writer, const struct operation *operation);
void weft_line_put_flags(struct line_writer *writer, const struct operation *operation);

#endif
