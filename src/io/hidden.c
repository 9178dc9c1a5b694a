#include "io/hidden.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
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

/* Returns 0, or an errno. A folder in a file's place is the one failure to be foreseen. */
static int move_files(DIR *listing, int folder)
{
    struct stat facts;
    for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' &&
            fstatat(folder, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISDIR(facts.st_mode)) {
            return EISDIR;
        }
    }
    rewinddir(listing);
    for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' &&
            renameat(dirfd(listing), entry->d_name, folder, entry->d_name) != 0) {
            return errno;
        }
    }
    return 0;
}

enum weft_status weft_hidden_move_files(const char *hidden, const char *folder,
                                        struct weft_error **error)
{
    DIR *listing = opendir(hidden);
    if (!listing) {
        return weft_fail_errno(error, errno, folder, "write");
    }
    const int descriptor = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    const int failure = descriptor < 0 ? errno : move_files(listing, descriptor);
    if (descriptor >= 0) {
        close(descriptor);
    }
    closedir(listing);
    return failure == 0 ? WEFT_OK : weft_fail_errno(error, failure, folder, "write");
}

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *place)
{
    (void)entry;
    (void)kind;
    (void)place;
    (void)remove(path);
    return 0;
}

void weft_hidden_remove(const char *hidden)
{
    enum {
        MOST_OPEN_FOLDERS = 8
    };
    if (hidden) {
        nftw(hidden, remove_entry, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    }
}
