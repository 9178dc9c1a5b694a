#include "record/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "record/wire.h"

enum {
    COPY_BYTES = 64 << 10,
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
};

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* -1 with errno on failure. */
static int count_entries(int folder)
{
    struct dirent **entries = NULL;
    const int count = scandirat(folder, ".", &entries, is_entry, NULL);
    for (int i = 0; i < count; i++) {
        free(entries[i]);
    }
    free(entries);
    return count;
}

static bool give_to_caller(const struct session *session, int descriptor)
{
    return !session->is_under_sudo ||
           fchown(descriptor, session->caller_uid, session->caller_gid) == 0;
}

enum weft_status weft_store_open(struct session *session, const char *path, struct store *store,
                                 struct weft_error **error)
{
    *store = (struct store){session, path, -1, -1, mkdir(path, S_IRWXU) == 0};
    if (!store->is_new && errno != EEXIST) {
        return weft_fail_errno(error, errno, path, "create");
    }
    struct stat facts;
    store->folder = open(path, FOLDER_FLAGS);
    const int count =
        store->folder < 0 || fstat(store->folder, &facts) != 0 ? -1 : count_entries(store->folder);
    if (count < 0 && errno != ENOTDIR && errno != ELOOP) {
        return weft_fail_errno(error, errno, path, "open");
    }
    if (count != 0 || (!store->is_new && facts.st_uid != session->caller_uid)) {
        return weft_fail_in(error, WEFT_ERROR_USAGE, path,
                            "it exists%s, and a recording replaces nothing; name a new folder",
                            count == 0 ? " and is another user's" : "");
    }
    if (fchmod(store->folder, S_IRWXU) != 0 || !give_to_caller(session, store->folder)) {
        return weft_fail_errno(error, errno, path, "make the folder private to its owner");
    }
    return WEFT_OK;
}

void weft_store_close(struct store *store)
{
    if (store->is_new) {
        (void)rmdir(store->path);
    }
    weft_close_descriptor(&store->folder);
}

/* Opens the folder that holds `path`, and sets `*name` to the rest. -1 with errno on failure. */
static int open_parent(const struct store *store, char *path, bool creates, const char **name)
{
    int folder = openat(store->folder, ".", FOLDER_FLAGS);
    for (*name = strsep(&path, "/"); folder >= 0 && path; *name = strsep(&path, "/")) {
        const bool is_sound = **name && strcmp(*name, ".") != 0 && strcmp(*name, "..") != 0;
        const bool is_made = is_sound && creates && mkdirat(folder, *name, S_IRWXU) == 0;
        int inner = is_sound ? openat(folder, *name, FOLDER_FLAGS) : -1;
        const int failure = is_sound ? errno : EINVAL;
        if (inner >= 0 && is_made) {
            (void)give_to_caller(store->session, inner);
        }
        close(folder);
        folder = inner;
        errno = failure;
    }
    return folder;
}

enum weft_status weft_store_create(const struct store *store, const char *name, int *file,
                                   struct weft_error **error)
{
    char path[PATH_MAX];
    const char *last = NULL;
    errno = ENAMETOOLONG;
    int folder = snprintf(path, sizeof path, "%s", name) < (int)sizeof path
                     ? open_parent(store, path, true, &last)
                     : -1;
    *file = folder < 0
                ? -1
                : openat(folder, last, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    const int failure = errno;
    weft_close_descriptor(&folder);
    if (*file < 0) {
        return weft_fail_errno(error, failure,
                               weft_session_text(store->session, "%s/%s", store->path, name),
                               "create");
    }
    (void)give_to_caller(store->session, *file);
    return WEFT_OK;
}

void weft_store_remove(const struct store *store, const char *name)
{
    int flags = 0;
    for (size_t length = strlen(name); store->folder >= 0 && length > 0; flags = AT_REMOVEDIR) {
        char path[PATH_MAX];
        const char *last = NULL;
        (void)snprintf(path, sizeof path, "%.*s", (int)length, name);
        int folder = open_parent(store, path, false, &last);
        if (folder >= 0) {
            (void)unlinkat(folder, last, flags);
        }
        weft_close_descriptor(&folder);
        const char *slash = memrchr(name, '/', length);
        length = slash ? (size_t)(slash - name) : 0;
    }
}

/* Returns an errno. The size has been announced, so a source that has shrunk is filled up. */
static int copy(struct stored_file file, int descriptor)
{
    if (file.bytes) {
        return weft_write_all(descriptor, file.bytes, (size_t)file.size_bytes);
    }
    int failure = 0;
    for (uint64_t done = 0; failure == 0 && done < file.size_bytes;) {
        char bytes[COPY_BYTES] = "";
        const size_t wanted = (size_t)MINIMUM(sizeof bytes, file.size_bytes - done);
        const ssize_t length = TEMP_FAILURE_RETRY(pread(file.source, bytes, wanted, (off_t)done));
        const size_t given = length > 0 ? (size_t)length : wanted;
        failure = length < 0 ? errno : weft_write_all(descriptor, bytes, given);
        done += given;
    }
    return failure;
}

enum weft_status weft_store_put(const struct store *store, struct stored_file file,
                                struct weft_error **error)
{
    if (store->wire >= 0) {
        struct message message = weft_message_begin("file");
        weft_message_add_text(&message, "name", file.name);
        weft_message_add_number(&message, "bytes", (int64_t)file.size_bytes);
        int failure = weft_message_send(message, store->wire);
        failure = failure ? failure : copy(file, store->wire);
        return failure ? weft_fail_errno(error, failure, file.name, "send") : WEFT_OK;
    }
    int descriptor = -1;
    TRY(weft_store_create(store, file.name, &descriptor, error));
    int failure = copy(file, descriptor);
    failure = close(descriptor) != 0 && failure == 0 ? errno : failure;
    if (failure != 0) {
        weft_store_remove(store, file.name);
        return weft_fail_errno(error, failure,
                               weft_session_text(store->session, "%s/%s", store->path, file.name),
                               "write");
    }
    return WEFT_OK;
}
