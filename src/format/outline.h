/* What the ranks of a team tell each other of a folder: its metadata without the classes. */
#ifndef WEFT_FORMAT_OUTLINE_H
#define WEFT_FORMAT_OUTLINE_H

#include "base/map.h"
#include "base/team.h"
#include "trace/found.h"

/* For a described folder. `kinds` is by schema, and saves work on those that share their types. */
enum weft_status weft_outline_write(struct wire *wire, struct found_trace *found, struct map *kinds,
                                    struct weft_error **error);

/* Sets `outline`; and if the folder has no schema, gives it one that declares no class. The wire
 * must outlive it. */
enum weft_status weft_outline_read(struct wire *wire, struct found_trace *found,
                                   struct weft_error **error);

#endif
