/* A folder of packet captures stands for them all. */
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/search.h"
#include "sync/evidence/evidence.h"

enum {
    FOLDER_DEPTH = 3
};

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool is_folder(const char *path)
{
    struct stat found;
    return stat(path, &found) == 0 && S_ISDIR(found.st_mode);
}

static bool holds_captures(const char *path)
{
    return weft_is_capture(weft_evidence_file(path)) || weft_is_packed_capture(path);
}

struct walk {
    struct arena *arena;
    path_vector *paths;
    bool has_trace; /* which ends the walk early */
};

static enum weft_status walk_folder(struct walk *walk, const char *folder, int depth,
                                    struct weft_error **error)
{
    DIR *listing = opendir(folder);
    if (!listing) {
        return errno == ENOMEM ? weft_fail_memory(error) : WEFT_OK;
    }
    walk->has_trace = faccessat(dirfd(listing), "metadata", F_OK, 0) == 0;
    enum weft_status status = WEFT_OK;
    for (const struct dirent *entry;
         status == WEFT_OK && !walk->has_trace && (entry = readdir(listing));) {
        if (entry->d_name[0] == '.') {
            continue;
        }
        const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
        const char *path = weft_arena_printf(walk->arena, "%s%s%s", folder, slash, entry->d_name);
        if (path && is_folder(path)) {
            status = depth > 1 ? walk_folder(walk, path, depth - 1, error) : WEFT_OK;
        } else if (!path || (holds_captures(path) && !VECTOR_PUSH(walk->paths, path))) {
            status = weft_fail_memory(error);
        }
    }
    closedir(listing);
    return status;
}

static enum weft_status find_traces(const char *folder, bool *has_trace, struct weft_error **error)
{
    found_list found = {0};
    const enum weft_status status =
        weft_search(&folder, 1, &(struct weft_traces_options){0}, &found, NULL);
    *has_trace = found.count > 0;
    for (size_t i = 0; i < found.count; i++) {
        weft_found_release(found.items[i]);
        free(found.items[i]);
    }
    VECTOR_RELEASE(&found);
    return status == WEFT_ERROR_MEMORY ? weft_fail_memory(error) : WEFT_OK;
}

enum weft_status weft_list_captures(const char *folder, struct arena *arena, path_vector *paths,
                                    struct weft_error **error)
{
    const size_t first = paths->count;
    struct walk walk = {arena, paths, false};
    TRY(walk_folder(&walk, folder, FOLDER_DEPTH, error));
    if (!walk.has_trace && paths->count > first) {
        qsort(paths->items + first, paths->count - first, sizeof *paths->items, compare_paths);
        TRY(find_traces(folder, &walk.has_trace, error));
    }
    paths->count = walk.has_trace ? first : paths->count;
    return WEFT_OK;
}
