#include "format/ctf/folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"
#include "format/archive.h"
#include "format/ctf/file_kind.h"
#include "io/unpack.h"

bool weft_is_dead_link(int cause)
{
    return cause == ENOENT || cause == ELOOP;
}

/* Sizes are taken before those of the streams, to which a running tracer adds first. */
static enum weft_status list_indexes(struct found_trace *found, struct weft_error **error)
{
    const int folder_length = (int)(weft_file_name(found->metadata_path) - found->metadata_path);
    const char *path =
        weft_arena_printf(&found->arena, "%.*sindex", folder_length, found->metadata_path);
    DIR *listing = path ? opendir(path) : NULL;
    bool fits = path && (listing || errno != ENOMEM);
    for (const struct dirent *entry = NULL; listing && fits && (entry = readdir(listing));) {
        struct stat facts;
        if (entry->d_name[0] != '.' && fstatat(dirfd(listing), entry->d_name, &facts, 0) == 0 &&
            S_ISREG(facts.st_mode)) {
            const struct input_file file = {
                .path = weft_arena_printf(&found->arena, "%s/%s", path, entry->d_name),
                .size_bytes = (uint64_t)facts.st_size,
                .descriptor = -1};
            fits = file.path && VECTOR_PUSH(&found->indexes, file);
        }
    }
    if (listing) {
        closedir(listing);
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}

/* As `gzip -r` leaves it: a file with such a name, in place of the one that it holds. */
static bool stands_for(const char *path, bool (*has_name)(const char *path))
{
    char plain[PATH_MAX];
    const size_t stem = weft_compressed_stem(path);
    (void)snprintf(plain, sizeof plain, "%.*s", (int)stem, path);
    return stem > 0 && has_name(plain) && access(plain, F_OK) != 0 && weft_is_packed(path);
}

bool weft_is_called_metadata(const char *path)
{
    return strcmp(weft_file_name(path), "metadata") == 0;
}

static bool may_be_stream(const char *path)
{
    return !weft_has_unrelated_name(path);
}

static enum weft_status decompress_metadata(struct found_trace *found,
                                            const struct weft_traces_options *options,
                                            struct weft_error **error)
{
    found->metadata_member = (struct input_file){.path = found->metadata_path, .descriptor = -1};
    return weft_archive_decompress(&found->metadata_member, options, found, error);
}

enum weft_status weft_ctf_folder_inspect(struct found_trace *found,
                                         const struct weft_traces_options *options,
                                         struct weft_error **error)
{
    TRY(list_indexes(found, error));
    TRY(weft_is_called_metadata(found->metadata_path) ? WEFT_OK
                                                      : decompress_metadata(found, options, error));
    size_t kept = 0;
    for (size_t i = 0; i < found->files.count; i++) {
        struct input_file file = found->files.items[i];
        struct stat facts;
        if (stat(file.path, &facts) != 0) {
            const int cause = errno;
            const bool is_unrelated_link =
                weft_is_dead_link(cause) && !weft_has_stream_name(file.path);
            TRY(is_unrelated_link ? weft_found_warn(found, file.path,
                                                    "ignored, as it is a link to nothing", error)
                                  : weft_fail_errno(error, cause, file.path, "read"));
            continue;
        }
        file.size_bytes = S_ISREG(facts.st_mode) ? (uint64_t)facts.st_size : 0;
        if (stands_for(file.path, weft_has_stream_name) ||
            (found->metadata_member.path && stands_for(file.path, may_be_stream))) {
            TRY(weft_archive_decompress(&file, options, found, error));
        }
        if (file.size_bytes > 0) {
            found->files.items[kept++] = file;
        }
    }
    found->files.count = kept;
    return WEFT_OK;
}
