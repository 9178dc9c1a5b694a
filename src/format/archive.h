/* Finds traces in archives and compressed files. */
#ifndef WEFT_FORMAT_ARCHIVE_H
#define WEFT_FORMAT_ARCHIVE_H

#include <weft/traces.h>

#include "trace/found.h"

/* Appends the CTF traces in it to `list`; or if there is none, the files of other formats. */
enum weft_status weft_archive_search(const char *path, size_t input_length,
                                     const struct weft_traces_options *options, found_list *list,
                                     struct weft_error **error);

/* The length of `path` without an ending such as .gz; 0 if it has none. */
size_t weft_compressed_stem(const char *path);

/* Makes `file`, which is compressed, stand for its content. `found` keeps that. */
enum weft_status weft_archive_decompress(struct input_file *file,
                                         const struct weft_traces_options *options,
                                         struct found_trace *found, struct weft_error **error);

#endif
