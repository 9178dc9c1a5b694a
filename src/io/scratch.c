#include "io/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "io/file.h"

static const char *scratch_folder(void)
{
    const char *folder = secure_getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

enum weft_status weft_scratch_create(int *descriptor, struct weft_error **error)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/weft-XXXXXX", scratch_folder());
    *descriptor = mkostemp(path, O_CLOEXEC);
    if (*descriptor < 0) {
        return weft_fail_errno(error, errno, scratch_folder(),
                               "create a temporary file (TMPDIR chooses the folder)");
    }
    unlink(path);
    return WEFT_OK;
}

enum weft_status weft_scratch_append(int descriptor, const void *bytes, size_t length,
                                     struct weft_error **error)
{
    const int failure = weft_write_all(descriptor, bytes, length);
    return failure == 0 ? WEFT_OK
                        : weft_fail_errno(error, failure, scratch_folder(),
                                          "write a temporary file (TMPDIR chooses the folder)");
}
