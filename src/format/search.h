/* Finds the traces that a user's paths hold. */
#ifndef WEFT_FORMAT_SEARCH_H
#define WEFT_FORMAT_SEARCH_H

#include <weft/traces.h>

#include "trace/found.h"

/* Appends to `found`, whose items are the caller's even on failure. A path that holds no trace is
 * an error. A folder that is reached twice counts once. */
enum weft_status weft_search(const char *const *paths, size_t path_count,
                             const struct weft_traces_options *options, found_list *found,
                             struct weft_error **error);

#endif
