/* Keeping outputs off inputs. Files are compared by identity, as names can differ through links. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frame.h"

static bool same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino && (S_ISREG(first.st_mode) || S_ISDIR(first.st_mode));
}

/* Whether `inner` is `outer` or lies under it. */
static bool is_within(const char *inner, const char *outer)
{
    char resolved[PATH_MAX];
    char *path = realpath(inner, resolved);
    while (path && !same_file(path, outer)) {
        path = strcmp(path, "/") == 0 ? NULL : dirname(path);
    }
    return path;
}

static bool holds_trace(const char *folder)
{
    char metadata[PATH_MAX + sizeof "/metadata"];
    struct stat found;
    (void)snprintf(metadata, sizeof metadata, "%s/metadata", folder);
    return stat(metadata, &found) == 0 && S_ISREG(found.st_mode);
}

/* A capture in a searched folder is an input, while an earlier report there may be replaced. */
static bool is_binary_file(const char *path)
{
    char start[512];
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    const ssize_t length = pread(descriptor, start, sizeof start, 0);
    close(descriptor);
    return length > 0 && memchr(start, '\0', (size_t)length);
}

static enum weft_status check_against(const char *path, const char *folder, const char *input,
                                      struct weft_error **error)
{
    if (same_file(path, input)) {
        return FAIL(error, WEFT_ERROR_USAGE, "%s: the output would replace an input", path);
    }
    if (is_within(input, path)) {
        return FAIL(error, WEFT_ERROR_USAGE, "%s: the output holds the input %s", path, input);
    }
    const bool searched = is_within(folder, input);
    if (holds_trace(folder) && (searched || is_within(input, folder))) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "%s: the output would be among the files of an input trace", path);
    }
    if (searched && is_binary_file(path)) {
        return FAIL(error, WEFT_ERROR_USAGE, "%s: the output would replace data in the input %s",
                    path, input);
    }
    return WEFT_OK;
}

enum weft_status weft_cli_check_output_path(const struct job *job, const char *path,
                                            struct weft_error **error)
{
    char resolved[PATH_MAX];
    if (!path[0]) {
        return FAIL(error, WEFT_ERROR_USAGE, "the name of the output is empty");
    }
    if (!realpath(path, resolved)) {
        (void)snprintf(resolved, sizeof resolved, "%s", path);
    }
    const char *folder = dirname(resolved);
    for (size_t i = 0; i < job->input_count; i++) {
        TRY(check_against(path, folder, job->inputs[i], error));
    }
    for (size_t i = 0; job->evidence && job->evidence[i]; i++) {
        TRY(check_against(path, folder, job->evidence[i], error));
    }
    for (size_t i = 0; i < job->option_count; i++) {
        const struct given_option *given = &job->options[i];
        if (given->value != path && given->option->argument &&
            strcmp(given->option->argument, "FILE") == 0 && same_file(path, given->value)) {
            return FAIL(error, WEFT_ERROR_USAGE, "%s: the output would replace the file of --%s",
                        path, given->option->name);
        }
    }
    /* A link in a searched folder can lead to a trace anywhere. */
    for (size_t i = 0; job->traces && i < weft_traces_trace_count(job->traces); i++) {
        TRY(check_against(path, folder, weft_trace_path(weft_traces_trace(job->traces, i)), error));
    }
    return weft_traces_check_output(job->traces, path, error);
}
