/* Archives and compressed files. Their content goes into one temporary file that has no name, so no
 * name in an archive is ever a path to write to, and nothing is left however the process ends. */
#ifndef WEFT_IO_UNPACK_H
#define WEFT_IO_UNPACK_H

#include <weft/traces.h>

#include "base/arena.h"
#include "base/vector.h"
#include "io/file.h"

/* Set the first three members and zero the rest. The caller releases `members`. */
struct unpacking {
    int descriptor;                            /* of a scratch file, which is added to */
    struct arena *arena;                       /* for paths */
    const struct weft_traces_options *options; /* for progress */

    /* Each is called ARCHIVE/NAME. The one of a file that is only compressed has that file's path.
     */
    VECTOR(struct input_file) members;
};

/* By its first bytes. */
bool weft_is_packed(const char *path);

/* After WEFT_ERROR_DAMAGED, the members are what came before the damage. */
enum weft_status weft_unpack(const char *path, struct unpacking *unpacking,
                             struct weft_error **error);

#endif
