/* The table of formats. */
#ifndef WEFT_FORMAT_FORMATS_H
#define WEFT_FORMAT_FORMATS_H

#include "trace/format.h"

/* Ends with NULL. */
extern const struct format *const weft_formats[];

/* Tries each format that is held in one file, and appends to `list` if one knows this. */
enum weft_status weft_formats_open(const struct input_file *file, size_t input_length,
                                   found_list *list, bool *recognised, struct weft_error **error);
enum weft_status weft_formats_recognise(const char *path, bool is_in_folder, bool *recognised,
                                        struct weft_error **error);

/* Makes a set of traces that were found by other means than a search. It takes them over, each from
 * malloc, even on failure. */
enum weft_status weft_traces_assemble(struct found_trace *const *found, size_t found_count,
                                      const struct weft_traces_options *options,
                                      struct weft_traces **traces, struct weft_error **error);

#endif
