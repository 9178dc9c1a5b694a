#include "io/hidden.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/intern.h"

static bool create(const char *path, int *descriptor)
{
    if (!descriptor) {
        return mkdir(path, 0777) == 0;
    }
    *descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return *descriptor >= 0;
}

enum weft_status weft_hidden_create(struct arena *arena, const char *final_path, const char *name,
                                    int *descriptor, const char **path, struct weft_error **error)
{
    const char *slash = strrchr(final_path, '/');
    const int parent_length = slash ? (int)(slash + 1 - final_path) : 0;
    /* The outputs of one folder start apart, or each would try the names of all the others. */
    for (unsigned attempt = (unsigned)weft_hash_bytes(final_path, strlen(final_path));; attempt++) {
        const char *tried = weft_arena_printf(arena, "%.*s.weft-%d-%u", parent_length, final_path,
                                              (int)getpid(), attempt);
        if (!tried) {
            return weft_fail_memory(error);
        }
        if (create(tried, descriptor)) {
            *path = tried;
            return WEFT_OK;
        }
        if (errno != EEXIST) {
            return weft_fail_errno(error, errno, name, "create");
        }
    }
}
