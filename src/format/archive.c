#include "format/archive.h"

#include <elf.h>
#include <string.h>

#include "base/error.h"
#include "base/intern.h"
#include "base/text.h"
#include "format/ctf/file_kind.h"
#include "format/ctf/format.h"
#include "format/formats.h"
#include "io/unpack.h"

struct archive_search {
    const char *path;
    size_t input_length;
    found_list *list;
    struct found_trace holder; /* of the unpacked bytes and their paths, until a trace is found */
    struct unpacking unpacking;
    struct intern_set folders; /* each to its trace */
    struct weft_error **error;
};

static int compare_members(const void *left, const void *right)
{
    return strcmp(((const struct input_file *)left)->path,
                  ((const struct input_file *)right)->path);
}

static bool is_hidden(const struct archive_search *search, const struct input_file *member)
{
    return strstr(member->path + strlen(search->path), "/.");
}

/* Of the folder `levels` above it; 0 if that is outside the archive. */
static size_t folder_length(const struct archive_search *search, const char *path, int levels)
{
    size_t length = strlen(path);
    for (; levels > 0 && length > strlen(search->path); levels--) {
        length = (size_t)((const char *)memrchr(path, '/', length) - path);
    }
    return levels == 0 ? length : 0;
}

static enum weft_status take_metadata(struct archive_search *search, struct input_file *member)
{
    const size_t length = folder_length(search, member->path, 1);
    if (length == 0 || strcmp(weft_file_name(member->path), "metadata") != 0) {
        return WEFT_OK;
    }
    struct interned *folder = weft_intern(&search->folders, member->path, length);
    struct found_trace *found = NULL;
    TRY(folder ? weft_found_add(search->list, &weft_ctf_format, folder->bytes, search->input_length,
                                &found, search->error)
               : weft_fail_memory(search->error));
    folder->value = found;
    found->metadata_path = member->path;
    found->metadata_member = *member;
    return WEFT_OK;
}

static struct found_trace *trace_above(const struct archive_search *search, const char *path,
                                       int levels)
{
    const struct interned *folder =
        weft_intern_find(&search->folders, path, folder_length(search, path, levels));
    return folder ? folder->value : NULL;
}

static enum weft_status take_other(struct archive_search *search, struct input_file *member)
{
    struct found_trace *found = trace_above(search, member->path, 1);
    if (found) {
        return member->path == found->metadata_path || member->size_bytes == 0 ||
                       VECTOR_PUSH(&found->files, *member)
                   ? WEFT_OK
                   : weft_fail_memory(search->error);
    }
    found = trace_above(search, member->path, 2);
    if (found && weft_starts_with(member->path + strlen(found->path), "/index/")) {
        return VECTOR_PUSH(&found->indexes, *member) ? WEFT_OK : weft_fail_memory(search->error);
    }
    uint8_t start[4];
    size_t length = weft_has_stream_name(member->path) ? sizeof start : 0;
    TRY(weft_file_read(NULL, member, 0, start, &length, search->error));
    return weft_is_packet_start(start, length)
               ? weft_found_warn(&search->holder, member->path,
                                 "left out, as no file called `metadata` is beside it",
                                 search->error)
               : WEFT_OK;
}

static enum weft_status take_capture(struct archive_search *search, struct input_file *member)
{
    /* A binary that was saved for its symbols may hold the words that mark a capture. */
    char magic[SELFMAG] = "";
    size_t length = (size_t)MINIMUM(sizeof magic, member->size_bytes);
    TRY(weft_file_read(NULL, member, 0, magic, &length, search->error));
    if (memcmp(magic, ELFMAG, SELFMAG) == 0) {
        return WEFT_OK;
    }
    bool recognised = false;
    return weft_formats_open(member, search->input_length, search->list, &recognised,
                             search->error);
}

static enum weft_status visit_members(struct archive_search *search,
                                      enum weft_status (*visit)(struct archive_search *search,
                                                                struct input_file *member))
{
    for (size_t i = 0; i < search->unpacking.members.count; i++) {
        struct input_file *member = &search->unpacking.members.items[i];
        TRY(is_hidden(search, member) ? WEFT_OK : visit(search, member));
    }
    return WEFT_OK;
}

static bool share_members(struct archive_search *search, size_t first)
{
    const size_t count = search->unpacking.members.count;
    const struct input_file *members = weft_arena_copy(
        &search->holder.arena, search->unpacking.members.items, count * sizeof *members);
    for (size_t i = first; i < search->list->count; i++) {
        search->list->items[i]->members = members;
        search->list->items[i]->member_count = count;
    }
    return members;
}

static bool hand_over(struct found_trace *holder, struct found_trace *heir)
{
    weft_arena_adopt(&heir->arena, &holder->arena);
    if (holder->damage && !heir->damage) {
        heir->damage = holder->damage;
        holder->damage = NULL;
    }
    for (size_t i = 0; i < holder->warnings.count; i++) {
        if (!VECTOR_PUSH(&heir->warnings, holder->warnings.items[i])) {
            return false;
        }
    }
    if (!VECTOR_PUSH(&heir->descriptors, holder->descriptors.items[0])) {
        return false;
    }
    holder->descriptors.count = 0;
    return true;
}

/* With salvage, damage to the packing becomes that of `found`. */
static enum weft_status unpack_into(const char *path, struct found_trace *found,
                                    struct unpacking *unpacking, struct weft_error **error)
{
    unpacking->arena = &found->arena;
    if (found->descriptors.count == 0) {
        TRY(weft_found_add_scratch(found, &unpacking->descriptor, error));
    }
    unpacking->descriptor = found->descriptors.items[0];
    struct weft_error *cause = NULL;
    enum weft_status status = weft_unpack(path, unpacking, &cause);
    if (status == WEFT_ERROR_DAMAGED && (unpacking->options->flags & WEFT_TRACES_SALVAGE)) {
        (void)weft_fail_like(&found->damage, cause);
        status = WEFT_OK;
    }
    status = status == WEFT_OK ? WEFT_OK : weft_fail_like(error, cause);
    weft_error_destroy(cause);
    return status;
}

static enum weft_status search_members(struct archive_search *search)
{
    struct found_trace *holder = &search->holder;
    const size_t first = search->list->count;
    TRY(unpack_into(search->path, holder, &search->unpacking, search->error));
    VECTOR_SORT(&search->unpacking.members, compare_members);
    TRY(visit_members(search, take_metadata));
    TRY(visit_members(search, search->list->count > first ? take_other : take_capture));
    if (search->list->count > first) {
        return share_members(search, first) && hand_over(holder, search->list->items[first])
                   ? WEFT_OK
                   : weft_fail_memory(search->error);
    }
    return holder->damage ? weft_fail_like(search->error, holder->damage)
                          : weft_fail_in(search->error, WEFT_ERROR_INVALID, search->path,
                                         "no trace found: unpacked, it holds neither a file called "
                                         "`metadata` nor an RTEMS capture");
}

enum weft_status weft_archive_search(const char *path, size_t input_length,
                                     const struct weft_traces_options *options, found_list *list,
                                     struct weft_error **error)
{
    struct archive_search search = {.path = path,
                                    .input_length = input_length,
                                    .list = list,
                                    .unpacking = {.options = options},
                                    .error = error};
    const enum weft_status status = search_members(&search);
    VECTOR_RELEASE(&search.unpacking.members);
    weft_intern_release(&search.folders);
    weft_found_release(&search.holder);
    return status;
}

size_t weft_compressed_stem(const char *path)
{
    static const char *const endings[] = {".gz", ".bz2", ".xz", ".zst", ".lz4"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(endings); i++) {
        if (strcmp(dot, endings[i]) == 0) {
            return (size_t)(dot - path);
        }
    }
    return 0;
}

enum weft_status weft_archive_decompress(struct input_file *file,
                                         const struct weft_traces_options *options,
                                         struct found_trace *found, struct weft_error **error)
{
    struct unpacking unpacking = {.options = options};
    enum weft_status status = unpack_into(file->path, found, &unpacking, error);
    const char *path = weft_arena_copy(&found->arena, file->path, weft_compressed_stem(file->path));
    if (unpacking.members.count == 1) {
        *file = unpacking.members.items[0];
    } else if (status == WEFT_OK && !found->damage) {
        status = weft_fail_in(error, WEFT_ERROR_INVALID, file->path,
                              "it does not unpack to one file; unpack it yourself");
    } else {
        file->size_bytes = 0;
    }
    VECTOR_RELEASE(&unpacking.members);
    file->path = path;
    return path ? status : weft_fail_memory(error);
}
