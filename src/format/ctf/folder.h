/* The files in one trace's folder. */
#ifndef WEFT_FORMAT_CTF_FOLDER_H
#define WEFT_FORMAT_CTF_FOLDER_H

#include <weft/traces.h>

#include "trace/found.h"

/* Sizes the listed files, drops the empty ones, decompresses, and lists the indexes. It comes after
 * all listing, so that input past a limit is refused without a call for each file. */
enum weft_status weft_ctf_folder_inspect(struct found_trace *found,
                                         const struct weft_traces_options *options,
                                         struct weft_error **error);

bool weft_is_called_metadata(const char *path);

/* By the errno of stat. */
bool weft_is_dead_link(int cause);

#endif
