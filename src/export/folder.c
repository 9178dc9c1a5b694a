#include "export/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"
#include "io/hidden.h"

static enum weft_status check_replaceable(const struct output_folder *folder, int parent,
                                          const char *name, int depth, struct weft_error **error);

static enum weft_status check_entry(const struct output_folder *folder, int parent,
                                    const char *name, int depth, struct weft_error **error)
{
    struct stat entry;
    if (!folder->may_replace) {
        return weft_fail_in(error, WEFT_ERROR_USAGE, folder->name,
                            "the folder exists; choose another name, or --force to replace it");
    }
    if (fstatat(parent, name, &entry, AT_SYMLINK_NOFOLLOW) != 0) {
        return weft_fail_errno(error, errno, folder->name, "list");
    }
    if (S_ISDIR(entry.st_mode) && depth < LIMIT_FOLDER_DEPTH) {
        return check_replaceable(folder, parent, name, depth + 1, error);
    }
    if (!S_ISREG(entry.st_mode) || !folder->owns_file(parent, name)) {
        return weft_fail_in(error, WEFT_ERROR_USAGE, folder->name,
                            "the folder is not replaced, as its file `%s` is not of this format",
                            name);
    }
    return WEFT_OK;
}

/* An empty folder always is. */
static enum weft_status check_replaceable(const struct output_folder *folder, int parent,
                                          const char *name, int depth, struct weft_error **error)
{
    const int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = descriptor >= 0 ? fdopendir(descriptor) : NULL;
    if (!listing) {
        const int number = errno;
        if (descriptor >= 0) {
            close(descriptor);
        }
        return weft_fail_errno(error, number, folder->name, "use as a folder");
    }
    enum weft_status status = WEFT_OK;
    for (const struct dirent *entry = NULL; status == WEFT_OK && (entry = readdir(listing));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0) {
            status = check_entry(folder, descriptor, entry->d_name, depth, error);
        }
    }
    closedir(listing);
    return status;
}

static enum weft_status find_final_path(struct output_folder *folder, struct weft_error **error)
{
    /* Replace the folder behind a link, not the link. */
    char *existing = realpath(folder->name, NULL);
    const bool exists = existing != NULL;
    const char *path = exists ? existing : folder->name;
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') {
        length--;
    }
    folder->final_path = weft_arena_copy(&folder->arena, path, length);
    free(existing);
    if (!folder->final_path) {
        return weft_fail_memory(error);
    }
    return exists ? check_replaceable(folder, AT_FDCWD, folder->final_path, 0, error) : WEFT_OK;
}

static enum weft_status make_hidden_folder(struct output_folder *folder, const char **made,
                                           struct weft_error **error)
{
    return weft_hidden_create(&folder->arena, folder->final_path, folder->name, NULL, made, error);
}

enum weft_status weft_folder_open(struct output_folder *folder, struct weft_error **error)
{
    TRY(find_final_path(folder, error));
    return make_hidden_folder(folder, &folder->working_path, error);
}

/* For a file system that cannot exchange two names at once, such as NFS. */
static enum weft_status exchange_in_steps(struct output_folder *folder, struct weft_error **error)
{
    const char *aside = NULL;
    TRY(make_hidden_folder(folder, &aside, error));
    const bool is_aside = rename(folder->final_path, aside) == 0;
    if (is_aside && rename(folder->working_path, folder->final_path) == 0) {
        folder->working_path = aside;
        return WEFT_OK;
    }
    const int number = errno;
    (void)(is_aside ? rename(aside, folder->final_path) : rmdir(aside));
    return weft_fail_errno(error, number, folder->name, "replace");
}

enum weft_status weft_folder_commit(struct output_folder *folder, struct weft_error **error)
{
    if (rename(folder->working_path, folder->final_path) == 0) {
        folder->working_path = NULL;
        return WEFT_OK;
    }
    if (errno != ENOTEMPTY && errno != EEXIST) {
        return weft_fail_errno(error, errno, folder->name, "create");
    }
    /* It may have changed while the output was written. */
    TRY(check_replaceable(folder, AT_FDCWD, folder->final_path, 0, error));
    return renameat2(AT_FDCWD, folder->working_path, AT_FDCWD, folder->final_path,
                     RENAME_EXCHANGE) == 0
               ? WEFT_OK
               : exchange_in_steps(folder, error);
}

void weft_folder_close(struct output_folder *folder)
{
    weft_hidden_remove(folder->working_path);
    weft_arena_release(&folder->arena);
}

bool weft_folder_file_holds(int folder, const char *name, enum file_side side, const char *mark)
{
    char bytes[16 << 10];
    const int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    const off_t offset = side == FILE_END ? lseek(file, 0, SEEK_END) - (off_t)sizeof bytes : 0;
    const ssize_t length = pread(file, bytes, sizeof bytes, MAXIMUM(offset, 0));
    close(file);
    return length > 0 && memmem(bytes, (size_t)length, mark, strlen(mark));
}

enum weft_status weft_folder_write(struct folder_file file, uint64_t offset_bytes,
                                   const void *bytes, size_t length, struct weft_error **error)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", file.folder, file.name) >= (int)sizeof path) {
        return weft_fail_errno(error, ENAMETOOLONG, file.output_name, "write");
    }
    const int descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    int failure = descriptor < 0 ? errno : 0;
    for (size_t done = 0; failure == 0 && done < length;) {
        const ssize_t count = pwrite(descriptor, (const char *)bytes + done, length - done,
                                     (off_t)(offset_bytes + done));
        done += count > 0 ? (size_t)count : 0;
        failure = count < 0 && errno != EINTR ? errno : 0;
    }
    if (descriptor >= 0 && close(descriptor) != 0 && failure == 0) {
        failure = errno;
    }
    return failure == 0 ? WEFT_OK : weft_fail_errno(error, failure, file.output_name, "write");
}

const char *weft_file_names_take(struct file_names *names, const char *wish)
{
    enum {
        LONGEST_NAME = 120,
        SUFFIX_ROOM = 24,
    };
    char name[LONGEST_NAME + SUFFIX_ROOM] = "_";
    char folded[sizeof name] = "_";
    size_t length = 0;
    for (; wish[length] && length < LONGEST_NAME; length++) {
        const char letter = (char)(wish[length] | 0x20);
        const bool is_letter = letter >= 'a' && letter <= 'z';
        const bool is_safe =
            is_letter || strchr(length > 0 ? "0123456789-." : "0123456789", wish[length]);
        name[length] = (char)(is_safe ? wish[length] : '_');
        folded[length] = (char)(is_letter ? letter : name[length]);
    }
    length = MAXIMUM(length, 1);
    struct interned *first = weft_intern_find(&names->taken, folded, length);
    size_t *uses = first ? first->value : NULL;
    while (uses && weft_intern_find(&names->taken, folded, strlen(folded))) {
        (void)snprintf(folded + length, SUFFIX_ROOM, "-%zu", ++*uses + 1);
        memcpy(name + length, folded + length, SUFFIX_ROOM);
    }
    struct interned *taken = weft_intern(&names->taken, folded, strlen(folded));
    if (!taken || !(taken->value = ARENA_NEW(&names->arena, size_t))) {
        return NULL;
    }
    return weft_arena_text(&names->arena, name);
}

void weft_file_names_release(struct file_names *names)
{
    weft_intern_release(&names->taken);
    weft_arena_release(&names->arena);
}
