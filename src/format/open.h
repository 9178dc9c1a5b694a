/* The stages of opening, for share.c, which takes some traces through them later or never. */
#ifndef WEFT_FORMAT_OPEN_H
#define WEFT_FORMAT_OPEN_H

#include "model/schema_cache.h"
#include "trace/set.h"

/* Gives each folder its schema. `cache` may be NULL. */
enum weft_status weft_describe_folders(const struct weft_traces *set, found_list folders,
                                       struct schema_cache *cache, struct weft_error **error);

/* Gives described traces their classes, for which the set has room, and their streams. Each is left
 * with a host of its own that has no name. */
enum weft_status weft_fill_traces(struct weft_traces *set, trace_list traces,
                                  struct weft_error **error);

/* Once their streams are final. */
enum weft_status weft_list_losses(trace_list traces, struct weft_error **error);

/* All that is left once every folder is described. */
enum weft_status weft_open_described(struct weft_traces *set, struct weft_error **error);

#endif
