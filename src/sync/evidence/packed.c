/* An archive or compressed file that holds captures and no trace stands for those captures. */
#include <string.h>
#include <unistd.h>

#include "io/scratch.h"
#include "io/unpack.h"
#include "sync/evidence/evidence.h"

enum {
    GLANCE_BLOCKS = 16
};

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct input_file *)a)->path, ((const struct input_file *)b)->path);
}

/* Whatever the status, this appends the captures that were met. */
static enum weft_status unpack_captures(const char *path, const struct weft_traces_options *options,
                                        struct evidence_files *files, struct weft_error **error)
{
    if (!files->has_scratch) {
        TRY(weft_scratch_create(&files->scratch, error));
        files->has_scratch = true;
    }
    struct unpacking unpacking = {
        .descriptor = files->scratch, .arena = &files->arena, .options = options};
    enum weft_status status = weft_unpack(path, &unpacking, error);
    VECTOR_SORT(&unpacking.members, compare_files);
    const size_t first = files->all.count;
    for (size_t i = 0; i < unpacking.members.count; i++) {
        const struct input_file *member = &unpacking.members.items[i];
        if (strcmp(weft_file_name(member->path), "metadata") == 0) {
            files->all.count = first;
            break;
        }
        if (!strstr(member->path + strlen(path), "/.") && weft_is_capture(*member) &&
            !VECTOR_PUSH(&files->all, *member) && status == WEFT_OK) {
            status = weft_fail_memory(error);
        }
    }
    VECTOR_RELEASE(&unpacking.members);
    return status;
}

static bool goes_on(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    (void)done_bytes;
    (void)total_bytes;
    int *blocks_left = context;
    return --*blocks_left != 0;
}

/* Up to so many blocks; 0 is all. */
static bool meets_captures(const char *path, int block_count)
{
    const struct weft_traces_options options = {.progress = block_count > 0 ? goes_on : NULL,
                                                .progress_context = &block_count};
    struct evidence_files files = {0};
    (void)unpack_captures(path, &options, &files, NULL);
    const bool has_captures = files.all.count > 0;
    weft_evidence_files_release(&files);
    return has_captures;
}

/* A glance first, so that an archive of traces is not unpacked twice. */
bool weft_is_packed_capture(const char *path)
{
    return weft_is_packed(path) && meets_captures(path, GLANCE_BLOCKS) && meets_captures(path, 0);
}

enum weft_status weft_evidence_files_add(struct evidence_files *files, const char *path,
                                         struct weft_error **error)
{
    const size_t count = files->all.count;
    if (weft_is_packed(path)) {
        TRY(unpack_captures(path, &(struct weft_traces_options){0}, files, error));
    }
    return files->all.count > count || VECTOR_PUSH(&files->all, weft_evidence_file(path))
               ? WEFT_OK
               : weft_fail_memory(error);
}

void weft_evidence_files_release(struct evidence_files *files)
{
    if (files->has_scratch) {
        close(files->scratch);
    }
    VECTOR_RELEASE(&files->all);
    weft_arena_release(&files->arena);
}
