/* Evidence, from outside the streams, of packets that they should hold and do not. */
#ifndef WEFT_FORMAT_CTF_MISSING_H
#define WEFT_FORMAT_CTF_MISSING_H

#include "format/ctf/index.h"

/* A copy's environment states each gap that no two of its packets enclose, as the text
 * "CLASS STREAM CPU COUNT BEGIN END". The times are cycles, or `-` if unknown. */
#define GAP_ENV_PREFIX "weft_gap_"

/* Adds losses to the trace's streams, which `files` have become, and an empty stream for each that
 * is missing whole. */
enum weft_status weft_note_missing(struct weft_trace *trace, const struct file_index *files,
                                   size_t count, struct weft_error **error);

#endif
