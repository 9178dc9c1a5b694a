#include "io/unpack.h"

#include "base/error.h"

enum weft_status weft_unpack(const char *path, struct unpacking *unpacking,
                             struct weft_error **error)
{
    (void)unpacking;
    return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, path,
                        "unpack it first: this Weft was built without libarchive");
}
