#include <weft/output.h>

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/error.h"
#include "io/file.h"
#include "io/hidden.h"

struct weft_output {
    struct arena arena;
    const char *name;
    const char *final_path;
    const char *temporary_path; /* NULL when writing directly, and after the commit */
    int descriptor;
    bool owns_descriptor;
};

enum weft_status weft_output_open_descriptor(int descriptor, const char *name,
                                             struct weft_output **output, struct weft_error **error)
{
    struct weft_output *made = calloc(1, sizeof *made);
    if (!made || !(made->name = weft_arena_text(&made->arena, name))) {
        free(made);
        return weft_fail_memory(error);
    }
    made->descriptor = descriptor;
    *output = made;
    return WEFT_OK;
}

static enum weft_status create_temporary(struct weft_output *output, struct weft_error **error)
{
    return weft_hidden_create(&output->arena, output->final_path, output->name, &output->descriptor,
                              &output->temporary_path, error);
}

/* -o /dev/stdout must add to a log that the shell has opened, not replace it. */
static int find_standard_stream(const struct stat *file)
{
    for (int descriptor = STDOUT_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        struct stat stream;
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == file->st_dev &&
            stream.st_ino == file->st_ino) {
            return descriptor;
        }
    }
    return -1;
}

static enum weft_status open_path(struct weft_output *output, struct weft_error **error)
{
    struct stat existing;
    output->final_path = output->name;
    if (stat(output->name, &existing) != 0) {
        return create_temporary(output, error);
    }
    output->descriptor = find_standard_stream(&existing);
    if (output->descriptor >= 0) {
        output->owns_descriptor = false;
        return WEFT_OK;
    }
    if (!S_ISREG(existing.st_mode)) {
        output->descriptor = open(output->name, O_WRONLY | O_CLOEXEC);
        return output->descriptor >= 0 ? WEFT_OK
                                       : weft_fail_errno(error, errno, output->name, "open");
    }
    /* Replace the file behind a link, not the link, and keep its permissions. */
    char *target = realpath(output->name, NULL);
    if (!target) {
        return weft_fail_errno(error, errno, output->name, "open");
    }
    output->final_path = weft_arena_text(&output->arena, target);
    free(target);
    TRY(output->final_path ? create_temporary(output, error) : weft_fail_memory(error));
    (void)fchmod(output->descriptor, existing.st_mode & 0777);
    return WEFT_OK;
}

enum weft_status weft_output_open(const char *path, struct weft_output **output,
                                  struct weft_error **error)
{
    struct weft_output *made = NULL;
    TRY(weft_output_open_descriptor(-1, path, &made, error));
    made->owns_descriptor = true;
    const enum weft_status status = open_path(made, error);
    if (status != WEFT_OK) {
        weft_output_close(made);
        return status;
    }
    *output = made;
    return WEFT_OK;
}

bool weft_output_is_terminal(const struct weft_output *output)
{
    return isatty(output->descriptor);
}

enum weft_status weft_output_write(struct weft_output *output, const void *bytes, size_t length,
                                   struct weft_error **error)
{
    const int failure = weft_write_all(output->descriptor, bytes, length);
    if (failure == EPIPE) {
        return weft_fail_in(error, WEFT_ERROR_CLOSED, output->name, "its reader has gone");
    }
    return failure == 0 ? WEFT_OK : weft_fail_errno(error, failure, output->name, "write");
}

enum weft_status weft_output_commit(struct weft_output *output, struct weft_error **error)
{
    if (!output->temporary_path) {
        return WEFT_OK;
    }
    /* A network file system may report a full disk only on closing. */
    const int closed = close(output->descriptor);
    output->descriptor = -1;
    if (closed != 0 || rename(output->temporary_path, output->final_path) != 0) {
        return weft_fail_errno(error, errno, output->name, "write");
    }
    output->temporary_path = NULL;
    return WEFT_OK;
}

void weft_output_close(struct weft_output *output)
{
    if (!output) {
        return;
    }
    if (output->owns_descriptor && output->descriptor >= 0) {
        close(output->descriptor);
    }
    if (output->temporary_path) {
        unlink(output->temporary_path);
    }
    weft_arena_release(&output->arena);
    free(output);
}
