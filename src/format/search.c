#include "format/search.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/intern.h"
#include "base/limits.h"
#include "base/text.h"
#include "format/archive.h"
#include "format/ctf/file_kind.h"
#include "format/ctf/folder.h"
#include "format/ctf/format.h"
#include "format/formats.h"
#include "format/share.h"
#include "io/scratch.h"
#include "io/unpack.h"

struct search {
    found_list *found;
    const struct weft_traces_options *options;
    struct intern_set visited; /* devices and inodes, since links can form cycles */
    size_t file_count;
    size_t input_length;
    bool met_trace;
    const char *old_ltt_folder;
    VECTOR(const char *) bare_folders; /* with streams, but no metadata */
    VECTOR(const char *) archives;     /* in the input at hand */
    struct arena arena;
    struct weft_error **error;
};

struct folder {
    const char *path;
    struct dirent **entries;
    int entry_count;
    const char *metadata_name; /* or NULL */
};

static const char *path_in(struct arena *arena, const struct folder *folder, const char *name)
{
    const bool has_slash = folder->path[strlen(folder->path) - 1] == '/';
    return weft_arena_printf(arena, "%s%s%s", folder->path, has_slash ? "" : "/", name);
}

static enum weft_status check_file_count(const struct search *search, size_t count,
                                         const char *path)
{
    return count <= LIMIT_STREAM_FILES
               ? WEFT_OK
               : weft_fail_in(search->error, WEFT_ERROR_LIMIT, path,
                              "the inputs hold more than the limit of %d stream files",
                              LIMIT_STREAM_FILES);
}

static enum weft_status add_ctf_folder(struct search *search, const struct folder *folder)
{
    struct found_trace *found = NULL;
    TRY(weft_found_add(search->found, &weft_ctf_format, folder->path, search->input_length, &found,
                       search->error));
    search->met_trace = true;
    if (!(found->metadata_path = path_in(&found->arena, folder, folder->metadata_name))) {
        return weft_fail_memory(search->error);
    }
    for (int i = 0; i < folder->entry_count; i++) {
        const struct dirent *entry = folder->entries[i];
        if (entry->d_name[0] == '.' || entry->d_type == DT_DIR ||
            strcmp(entry->d_name, folder->metadata_name) == 0) {
            continue;
        }
        TRY(check_file_count(search, ++search->file_count, folder->path));
        const char *path = path_in(&found->arena, folder, entry->d_name);
        if (!path ||
            !VECTOR_PUSH(&found->files, (struct input_file){.path = path, .descriptor = -1})) {
            return weft_fail_memory(search->error);
        }
    }
    return WEFT_OK;
}

static enum weft_status add_if_recording(struct search *search, const char *path)
{
    bool recognised = false;
    struct stat facts;
    TRY(weft_formats_recognise(path, true, &recognised, search->error));
    if (!recognised) {
        return WEFT_OK;
    }
    if (stat(path, &facts) != 0) {
        return weft_fail_errno(search->error, errno, path, "read");
    }
    const struct input_file file = {
        .path = path, .size_bytes = (uint64_t)facts.st_size, .descriptor = -1};
    TRY(weft_formats_open(&file, search->input_length, search->found, &recognised, search->error));
    search->met_trace |= recognised;
    return WEFT_OK;
}

static enum weft_status search_file(struct search *search, const struct folder *folder,
                                    const char *name)
{
    if (folder->metadata_name && strcmp(name, folder->metadata_name) == 0) {
        return add_ctf_folder(search, folder);
    }
    const bool is_archive = fnmatch("*.@(tar|tar.*|tgz|tbz2|txz|zip)", name, FNM_EXTMATCH) == 0;
    /* perf moves the recording before the last to perf.data.old. */
    if (is_archive ? search->met_trace : folder->metadata_name || fnmatch("*.old", name, 0) == 0) {
        return WEFT_OK;
    }
    const char *path = path_in(&search->arena, folder, name);
    if (path && !is_archive) {
        return add_if_recording(search, path);
    }
    return path && (!weft_is_packed(path) || VECTOR_PUSH(&search->archives, path))
               ? WEFT_OK
               : weft_fail_memory(search->error);
}

/* What file systems keep at their root, and only for the administrator. */
static bool is_system_folder(const char *name)
{
    return strcmp(name, "lost+found") == 0 || strcmp(name, "System Volume Information") == 0;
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
    if (name[0] == '.' || (folder->metadata_name && strcmp(name, "index") == 0)) {
        return WEFT_OK;
    }
    if (entry->d_type == DT_REG) {
        return search_file(search, folder, name);
    }
    const char *path = path_in(&search->arena, folder, name);
    struct stat facts;
    if (!path) {
        return weft_fail_memory(search->error);
    }
    if (stat(path, &facts) != 0) {
        return weft_is_dead_link(errno) && !is_metadata
                   ? WEFT_OK
                   : weft_fail_errno(search->error, errno, path, "read");
    }
    if (S_ISDIR(facts.st_mode)) {
        const bool is_closed = is_system_folder(name) && access(path, R_OK | X_OK) != 0;
        return is_closed ? WEFT_OK : search_folder(search, path, &facts, depth + 1);
    }
    return S_ISREG(facts.st_mode) ? search_file(search, folder, name) : WEFT_OK;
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
    for (int i = 0; i < folder.entry_count && !folder.metadata_name; i++) {
        const char *name = folder.entries[i]->d_name;
        const size_t stem = weft_compressed_stem(name);
        if (weft_starts_with(name, "metadata") &&
            (stem > 0 ? stem : strlen(name)) == strlen("metadata")) {
            folder.metadata_name = name;
        }
    }
    enum weft_status status = check_breadth(search, &folder);
    for (int i = 0; i < folder.entry_count && status == WEFT_OK; i++) {
        status = search_entry(search, &folder, folder.entries[i], depth);
    }
    if (status == WEFT_OK && !folder.metadata_name) {
        status = note_if_bare(search, &folder);
    }
    for (int i = 0; i < folder.entry_count; i++) {
        free(folder.entries[i]);
    }
    free(folder.entries);
    return status;
}

static enum weft_status search_whole_folder(struct search *search, const char *path)
{
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return weft_fail_errno(search->error, errno, path, "open");
    }
    search->input_length = strlen(path);
    search->met_trace = false;
    search->old_ltt_folder = NULL;
    search->archives.count = 0;
    TRY(search_folder(search, path, &facts, 0));
    /* Beside a trace, an archive is most often that trace again. */
    for (size_t i = 0; !search->met_trace && i < search->archives.count; i++) {
        TRY(weft_archive_search(search->archives.items[i], search->input_length, search->options,
                                search->found, search->error));
    }
    if (search->met_trace || search->archives.count > 0) {
        return WEFT_OK;
    }
    if (search->old_ltt_folder) {
        return weft_fail_in(search->error, WEFT_ERROR_UNSUPPORTED, search->old_ltt_folder,
                            "this is a trace in LTTV's format from before CTF (LTTng 0.x), which "
                            "Weft does not read; record it again with LTTng 2");
    }
    return weft_fail_in(search->error, WEFT_ERROR_INVALID, path,
                        "no trace found: no folder here or below has a file called `metadata`, "
                        "or a recording by perf or ftrace");
}

/* A trace's file stands for the trace. `*folder` becomes that of `path` if it holds one. */
static enum weft_status find_trace_around(struct search *search, const char *path,
                                          const char **folder)
{
    const int length = (int)(weft_file_name(path) - path);
    const char *metadata = weft_arena_printf(&search->arena, "%.*smetadata", length, path);
    const char *parent =
        length == 0 ? "." : weft_arena_copy(&search->arena, path, (size_t)MAXIMUM(length - 1, 1));
    *folder = metadata && access(metadata, F_OK) == 0 ? parent : NULL;
    return metadata && parent ? WEFT_OK : weft_fail_memory(search->error);
}

static enum weft_status save_standard_input(struct input_file *file, struct weft_error **error)
{
    char bytes[16 << 10];
    for (ssize_t length = 0; (length = read(STDIN_FILENO, bytes, sizeof bytes)) != 0;) {
        if (length < 0 && errno != EINTR) {
            return weft_fail_errno(error, errno, file->path, "read");
        }
        if (length > 0) {
            TRY(weft_scratch_append(file->descriptor, bytes, (size_t)length, error));
            file->size_bytes += (uint64_t)length;
        }
    }
    return WEFT_OK;
}

/* Most answers take more than one pass, so it is saved first. */
static enum weft_status search_standard_input(struct search *search)
{
    struct input_file file = {.path = "standard input", .is_member = true};
    if (isatty(STDIN_FILENO)) {
        return weft_fail_in(search->error, WEFT_ERROR_USAGE, file.path,
                            "it is a terminal; pipe a recording into `-`");
    }
    TRY(weft_scratch_create(&file.descriptor, search->error));
    bool recognised = false;
    enum weft_status status = save_standard_input(&file, search->error);
    if (status == WEFT_OK) {
        status =
            weft_formats_open(&file, strlen(file.path), search->found, &recognised, search->error);
    }
    if (status == WEFT_OK && !recognised) {
        status = weft_fail_in(search->error, WEFT_ERROR_INVALID, file.path,
                              "not a recording by perf or ftrace, nor an RTEMS capture");
    }
    if (status == WEFT_OK &&
        !VECTOR_PUSH(&search->found->items[search->found->count - 1]->descriptors,
                     file.descriptor)) {
        status = weft_fail_memory(search->error);
    }
    if (status != WEFT_OK) {
        close(file.descriptor);
    }
    return status;
}

static enum weft_status search_input(struct search *search, const char *path)
{
    if (strcmp(path, "-") == 0) {
        return search_standard_input(search);
    }
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return weft_fail_errno(search->error, errno, path, "open");
    }
    const char *folder = NULL;
    TRY(find_trace_around(search, path, &folder));
    if (S_ISDIR(facts.st_mode)) {
        const bool is_index = folder && strcmp(weft_file_name(path), "index") == 0;
        return search_whole_folder(search, is_index ? folder : path);
    }
    /* A pipe can be read only once, and a device may never end. */
    if (!S_ISREG(facts.st_mode)) {
        return weft_fail_in(search->error, WEFT_ERROR_INVALID, path,
                            "not a trace: a pipe or device must be saved to a file first");
    }
    if (folder && (weft_is_called_metadata(path) || weft_starts_with_magic(path))) {
        return search_whole_folder(search, folder);
    }
    if (weft_is_packed(path)) {
        return weft_archive_search(path, strlen(path), search->options, search->found,
                                   search->error);
    }
    const struct input_file file = {
        .path = path, .size_bytes = (uint64_t)facts.st_size, .descriptor = -1};
    bool recognised = false;
    TRY(weft_formats_open(&file, strlen(path), search->found, &recognised, search->error));
    if (recognised) {
        return WEFT_OK;
    }
    if (folder && !weft_has_unrelated_name(path)) {
        return search_whole_folder(search, folder);
    }
    return weft_fail_in(search->error, WEFT_ERROR_INVALID, path, "%s",
                        weft_starts_with_magic(path)
                            ? "a CTF stream cannot be read without the file `metadata` beside it"
                            : "not a trace, nor an archive, an RTEMS capture or a log that holds "
                              "one; for CTF, give the folder that holds `metadata`");
}

static enum weft_status search_inputs(struct search *search, const char *const *paths,
                                      size_t path_count)
{
    const found_list *found = search->found;
    for (size_t i = 0; i < path_count; i++) {
        TRY(search_input(search, paths[i]));
    }
    size_t file_count = 0;
    for (size_t i = 0; i < found->count; i++) {
        const bool is_on_disk =
            found->items[i]->metadata_path && !found->items[i]->metadata_member.path;
        found->items[i]->awaits_inspection = is_on_disk && weft_shares_opening(search->options);
        TRY(is_on_disk && !found->items[i]->awaits_inspection
                ? weft_ctf_folder_inspect(found->items[i], search->options, search->error)
                : WEFT_OK);
        file_count += found->items[i]->files.count;
        TRY(check_file_count(search, file_count, found->items[i]->path));
    }
    for (size_t i = 0; i < search->bare_folders.count; i++) {
        TRY(weft_found_warn(found->items[0], search->bare_folders.items[i],
                            "left out, as it has CTF streams but no file called `metadata`",
                            search->error));
    }
    return WEFT_OK;
}

enum weft_status weft_search(const char *const *paths, size_t path_count,
                             const struct weft_traces_options *options, found_list *found,
                             struct weft_error **error)
{
    struct search search = {.found = found, .options = options, .error = error};
    const enum weft_status status = search_inputs(&search, paths, path_count);
    VECTOR_RELEASE(&search.archives);
    VECTOR_RELEASE(&search.bare_folders);
    weft_intern_release(&search.visited);
    weft_arena_release(&search.arena);
    return status;
}
