/* Joins the indexed files of a trace into streams. */
#ifndef WEFT_FORMAT_CTF_STREAMS_H
#define WEFT_FORMAT_CTF_STREAMS_H

#include "format/ctf/index.h"

/* Takes the packets and the damage out of `files`, which it reorders. */
enum weft_status weft_join_streams(struct weft_trace *trace, struct file_index *files, size_t count,
                                   struct weft_error **error);

#endif
