#include "io/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <nettle/base16.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/vector.h"
#include "io/hidden.h"

struct cache_path {
    char text[PATH_MAX];
    size_t folder_length;
};

/* False if there is no folder. */
static bool find_path(const uint8_t *key, struct cache_path *path)
{
    const char *cache = secure_getenv("XDG_CACHE_HOME");
    const bool is_chosen = cache && cache[0] == '/';
    const char *root = is_chosen ? cache : secure_getenv("HOME");
    if (!root || root[0] != '/') {
        return false;
    }
    char name[BASE16_ENCODE_LENGTH(INDEX_KEY_BYTES) + 1] = {0};
    base16_encode_update(name, INDEX_KEY_BYTES, key);
    const int length = snprintf(path->text, sizeof path->text, "%s%s/weft/%s.index", root,
                                is_chosen ? "" : "/.cache", name);
    path->folder_length = (size_t)(strrchr(path->text, '/') - path->text);
    return length < (int)sizeof path->text;
}

int weft_cache_folder_open(const uint8_t *key)
{
    struct cache_path path;
    if (!find_path(key, &path)) {
        return -1;
    }
    const int descriptor = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat file;
    if (descriptor >= 0 &&
        (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode) || file.st_uid != geteuid())) {
        close(descriptor);
        return -1;
    }
    if (descriptor >= 0) {
        (void)futimens(descriptor, NULL);
    }
    return descriptor;
}

struct entry {
    struct timespec used;
    off_t size_bytes;
    char name[NAME_MAX + 1];
};

static int compare_latest_first(const void *left, const void *right)
{
    const struct timespec a = ((const struct entry *)left)->used;
    const struct timespec b = ((const struct entry *)right)->used;
    return a.tv_sec != b.tv_sec ? COMPARE(b.tv_sec, a.tv_sec) : COMPARE(b.tv_nsec, a.tv_nsec);
}

/* An index, or what a killed process left of one. */
static bool is_ours(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && (strcmp(suffix, ".index") == 0 || strncmp(name, ".weft-", 6) == 0);
}

static void drop_least_used(const char *path)
{
    DIR *folder = opendir(path);
    VECTOR(struct entry) entries = {0};
    for (const struct dirent *each = NULL; folder && (each = readdir(folder));) {
        struct stat file;
        if (is_ours(each->d_name) &&
            fstatat(dirfd(folder), each->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            VECTOR_PUSH(&entries, (struct entry){file.st_mtim, file.st_size, {0}})) {
            memcpy(entries.items[entries.count - 1].name, each->d_name, strlen(each->d_name));
        }
    }
    VECTOR_SORT(&entries, compare_latest_first);
    uint64_t total_bytes = 0;
    for (size_t i = 0; i < entries.count; i++) {
        total_bytes += (uint64_t)entries.items[i].size_bytes;
        if (total_bytes > LIMIT_CACHE_BYTES) {
            (void)unlinkat(dirfd(folder), entries.items[i].name, 0);
        }
    }
    VECTOR_RELEASE(&entries);
    if (folder) {
        closedir(folder);
    }
}

/* Under sudo, HOME may be another user's, who could not remove what root makes there. */
static void make_folders(char *path)
{
    bool is_in_own = false;
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat folder;
        *slash = '\0';
        is_in_own = stat(path, &folder) == 0
                        ? folder.st_uid == geteuid() || folder.st_mode & S_ISVTX
                        : is_in_own && mkdir(path, S_IRWXU) == 0;
        *slash = '/';
    }
}

static bool copy_all(int from, int to)
{
    off_t offset = 0;
    ssize_t count = 0;
    do {
        count = sendfile(to, from, &offset, INT_MAX / 2);
    } while (count > 0);
    return count == 0;
}

bool weft_cache_folder_store(const uint8_t *key, int descriptor)
{
    struct cache_path path;
    if (!find_path(key, &path)) {
        return false;
    }
    make_folders(path.text);
    struct arena arena = {0};
    const char *hidden = NULL;
    int copy = -1;
    bool is_stored = false;
    if (weft_hidden_create(&arena, path.text, path.text, &copy, &hidden, NULL) == WEFT_OK) {
        is_stored = fchmod(copy, S_IRUSR | S_IWUSR) == 0 && copy_all(descriptor, copy);
        is_stored = close(copy) == 0 && is_stored && rename(hidden, path.text) == 0;
        if (!is_stored) {
            (void)unlink(hidden);
        }
        path.text[path.folder_length] = '\0';
        drop_least_used(path.text);
    }
    weft_arena_release(&arena);
    return is_stored;
}

void weft_cache_folder_remove(const uint8_t *key)
{
    struct cache_path path;
    if (find_path(key, &path)) {
        (void)unlink(path.text);
    }
}
