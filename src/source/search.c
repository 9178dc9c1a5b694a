#include "source/search.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/intern.h"
#include "base/limits.h"
#include "source/ctf/stray.h"

struct search {
    found_list *found;
    struct intern_set visited; /* devices and inodes, since links can form cycles */
    size_t file_count;
    size_t input_length;
    bool met_trace;
    const char *old_ltt_folder;
    VECTOR(const char *) bare_folders; /* with streams, but no metadata */
    struct arena arena;
    struct weft_error **error;
};

struct folder {
    const char *path;
    struct dirent **entries;
    int entry_count;
    bool names_metadata;
};

static enum weft_status add_found(struct search *search, const char *path,
                                  struct found_trace **added)
{
    if (search->found->count == LIMIT_HOSTS) {
        return weft_fail_in(search->error, WEFT_ERROR_LIMIT, path,
                            "the inputs hold more than the limit of %d hosts or trace folders",
                            LIMIT_HOSTS);
    }
    struct found_trace *found = calloc(1, sizeof *found);
    if (!found || !VECTOR_PUSH(search->found, found)) {
        free(found);
        return weft_fail_memory(search->error);
    }
    found->path = weft_arena_text(&found->arena, path);
    if (!found->path) {
        return weft_fail_memory(search->error);
    }
    found->path_below_input = found->path + search->input_length;
    found->path_below_input += strspn(found->path_below_input, "/");
    *added = found;
    return WEFT_OK;
}

static const char *path_in(struct arena *arena, const struct folder *folder, const char *name)
{
    const bool has_slash = folder->path[strlen(folder->path) - 1] == '/';
    return weft_arena_printf(arena, "%s%s%s", folder->path, has_slash ? "" : "/", name);
}

static enum weft_status add_ctf_folder(struct search *search, const struct folder *folder)
{
    struct found_trace *found = NULL;
    TRY(add_found(search, folder->path, &found));
    search->met_trace = true;
    if (!(found->metadata_path = path_in(&found->arena, folder, "metadata"))) {
        return weft_fail_memory(search->error);
    }
    for (int i = 0; i < folder->entry_count; i++) {
        const struct dirent *entry = folder->entries[i];
        if (entry->d_name[0] == '.' || entry->d_type == DT_DIR ||
            strcmp(entry->d_name, "metadata") == 0) {
            continue;
        }
        if (++search->file_count > LIMIT_STREAM_FILES) {
            return weft_fail_in(search->error, WEFT_ERROR_LIMIT, folder->path,
                                "the inputs hold more than the limit of %d stream files",
                                LIMIT_STREAM_FILES);
        }
        const char *path = path_in(&found->arena, folder, entry->d_name);
        if (!path || !VECTOR_PUSH(&found->files, (struct input_file){path, 0, -1})) {
            return weft_fail_memory(search->error);
        }
    }
    return WEFT_OK;
}

static bool is_dead_link(int cause)
{
    return cause == ENOENT || cause == ELOOP;
}

static enum weft_status warn(struct found_trace *found, const char *path, const char *cause,
                             struct weft_error **error)
{
    const char *warning = weft_arena_printf(&found->arena, "%s: %s", path, cause);
    return warning && VECTOR_PUSH(&found->warnings, warning) ? WEFT_OK : weft_fail_memory(error);
}

/* Comes after all listing, so that input past a limit is refused without a call for each file. */
static enum weft_status keep_files_with_content(struct found_trace *found,
                                                struct weft_error **error)
{
    size_t kept = 0;
    for (size_t i = 0; i < found->files.count; i++) {
        const char *path = found->files.items[i].path;
        struct stat facts;
        if (stat(path, &facts) != 0) {
            const int cause = errno;
            const bool is_stray_link = is_dead_link(cause) && !weft_has_stream_name(path);
            TRY(is_stray_link ? warn(found, path, "ignored, as it is a link to nothing", error)
                              : weft_fail_errno(error, cause, path, "read"));
        } else if (S_ISREG(facts.st_mode) && facts.st_size > 0) {
            found->files.items[kept++] = (struct input_file){path, (uint64_t)facts.st_size, -1};
        }
    }
    found->files.count = kept;
    return WEFT_OK;
}

static enum weft_status search_folder(struct search *search, const char *path,
                                      const struct stat *facts, int depth);

static enum weft_status search_entry(struct search *search, const struct folder *folder,
                                     const struct dirent *entry, int depth)
{
    const char *name = entry->d_name;
    /* LTTng 0.x wrote metadata_0, and the first LTT wrote a folder of XML. */
    if (strcmp(name, "metadata_0") == 0 || strcmp(name, "eventdefs") == 0) {
        search->old_ltt_folder = folder->path;
    }
    const bool is_metadata = strcmp(name, "metadata") == 0;
    /* Beside the metadata, `index` is LTTng's, and a third of all folders. */
    if (name[0] == '.' || (folder->names_metadata && strcmp(name, "index") == 0)) {
        return WEFT_OK;
    }
    if (entry->d_type == DT_REG) {
        return is_metadata ? add_ctf_folder(search, folder) : WEFT_OK;
    }
    const char *path = path_in(&search->arena, folder, name);
    struct stat facts;
    if (!path) {
        return weft_fail_memory(search->error);
    }
    if (stat(path, &facts) != 0) {
        return is_dead_link(errno) && !is_metadata
                   ? WEFT_OK
                   : weft_fail_errno(search->error, errno, path, "read");
    }
    if (S_ISDIR(facts.st_mode)) {
        return search_folder(search, path, &facts, depth + 1);
    }
    return is_metadata && S_ISREG(facts.st_mode) ? add_ctf_folder(search, folder) : WEFT_OK;
}

/* Not alphasort, which depends on the locale. */
static int compare_entries(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static enum weft_status note_visit(struct search *search, const struct stat *facts, bool *is_new)
{
    const uint64_t identity[] = {facts->st_dev, facts->st_ino};
    const size_t known = search->visited.by_number.count;
    const struct interned *entry = weft_intern(&search->visited, identity, sizeof identity);
    *is_new = entry && entry->number == known;
    return entry ? WEFT_OK : weft_fail_memory(search->error);
}

/* A crash can take the metadata, and a whole trace would then be left out in silence. */
static enum weft_status note_if_bare(struct search *search, const struct folder *folder)
{
    for (int i = 0; i < folder->entry_count; i++) {
        const struct dirent *entry = folder->entries[i];
        if (entry->d_type != DT_REG || !weft_has_stream_name(entry->d_name)) {
            continue;
        }
        const char *path = path_in(&search->arena, folder, entry->d_name);
        if (!path) {
            return weft_fail_memory(search->error);
        }
        if (weft_starts_with_magic(path)) {
            return VECTOR_PUSH(&search->bare_folders, folder->path)
                       ? WEFT_OK
                       : weft_fail_memory(search->error);
        }
    }
    return WEFT_OK;
}

/* A folder for each of too many hosts shows in the listing, long before all could be entered. */
static enum weft_status check_breadth(const struct search *search, const struct folder *folder)
{
    int count = 0;
    for (int i = 0; i < folder->entry_count; i++) {
        const struct dirent *entry = folder->entries[i];
        count += entry->d_type == DT_DIR && entry->d_name[0] != '.';
    }
    if (count > LIMIT_HOSTS) {
        return weft_fail_in(search->error, WEFT_ERROR_LIMIT, folder->path,
                            "it holds more folders than the limit of %d hosts", LIMIT_HOSTS);
    }
    return WEFT_OK;
}

static enum weft_status search_folder(struct search *search, const char *path,
                                      const struct stat *facts, int depth)
{
    bool is_new = false;
    TRY(note_visit(search, facts, &is_new));
    if (!is_new) {
        /* Whatever it holds is already found. */
        search->met_trace |= search->found->count > 0;
        return WEFT_OK;
    }
    if (depth > LIMIT_FOLDER_DEPTH) {
        return weft_fail_in(search->error, WEFT_ERROR_LIMIT, path,
                            "folders nest deeper than the limit of %d", LIMIT_FOLDER_DEPTH);
    }
    struct folder folder = {.path = path};
    folder.entry_count = scandir(path, &folder.entries, NULL, compare_entries);
    if (folder.entry_count < 0) {
        return weft_fail_errno(search->error, errno, path, "list");
    }
    for (int i = 0; i < folder.entry_count; i++) {
        folder.names_metadata |= strcmp(folder.entries[i]->d_name, "metadata") == 0;
    }
    enum weft_status status = check_breadth(search, &folder);
    for (int i = 0; i < folder.entry_count && status == WEFT_OK; i++) {
        status = search_entry(search, &folder, folder.entries[i], depth);
    }
    if (status == WEFT_OK && !folder.names_metadata) {
        status = note_if_bare(search, &folder);
    }
    for (int i = 0; i < folder.entry_count; i++) {
        free(folder.entries[i]);
    }
    free(folder.entries);
    return status;
}

static enum weft_status search_input(struct search *search, const char *path, bool salvage)
{
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return weft_fail_errno(search->error, errno, path, "open");
    }
    search->input_length = strlen(path);
    if (!S_ISDIR(facts.st_mode)) {
        struct found_trace *found = NULL;
        TRY(add_found(search, path, &found));
        return weft_formats_open(path, salvage, found, search->error);
    }
    search->met_trace = false;
    search->old_ltt_folder = NULL;
    TRY(search_folder(search, path, &facts, 0));
    if (search->met_trace) {
        return WEFT_OK;
    }
    if (search->old_ltt_folder) {
        return weft_fail_in(search->error, WEFT_ERROR_UNSUPPORTED, search->old_ltt_folder,
                            "this is a trace in LTTV's format from before CTF (LTTng 0.x), which "
                            "Weft does not read; record it again with LTTng 2");
    }
    return weft_fail_in(search->error, WEFT_ERROR_INVALID, path,
                        "no trace found: no folder here or below has a file called `metadata`");
}

enum weft_status weft_search(const char *const *paths, size_t path_count, bool salvage,
                             found_list *found, struct weft_error **error)
{
    struct search search = {.found = found, .error = error};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; i < path_count && status == WEFT_OK; i++) {
        status = search_input(&search, paths[i], salvage);
    }
    for (size_t i = 0; i < found->count && status == WEFT_OK; i++) {
        if (!found->items[i]->format) {
            status = keep_files_with_content(found->items[i], error);
        }
    }
    for (size_t i = 0; i < search.bare_folders.count && status == WEFT_OK; i++) {
        status = warn(found->items[0], search.bare_folders.items[i],
                      "left out, as it has CTF streams but no file called `metadata`", error);
    }
    VECTOR_RELEASE(&search.bare_folders);
    weft_intern_release(&search.visited);
    weft_arena_release(&search.arena);
    return status;
}
