#include "trace/found.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/limits.h"
#include "io/scratch.h"
#include "trace/format.h"

void weft_found_release(struct found_trace *found)
{
    if (found->format_state) {
        found->format->release_found(found->format_state);
    }
    for (size_t i = 0; i < found->descriptors.count; i++) {
        close(found->descriptors.items[i]);
    }
    VECTOR_RELEASE(&found->descriptors);
    VECTOR_RELEASE(&found->files);
    VECTOR_RELEASE(&found->indexes);
    VECTOR_RELEASE(&found->warnings);
    weft_buffer_release(&found->metadata);
    weft_schema_destroy(found->schema);
    weft_error_destroy(found->damage);
    weft_arena_release(&found->arena);
    *found = (struct found_trace){0};
}

enum weft_status weft_found_add(found_list *list, const struct format *format, const char *path,
                                size_t input_length, struct found_trace **added,
                                struct weft_error **error)
{
    if (list->count == LIMIT_HOSTS) {
        return weft_fail_in(error, WEFT_ERROR_LIMIT, path,
                            "the inputs hold more than the limit of %d hosts or trace folders",
                            LIMIT_HOSTS);
    }
    struct found_trace *found = calloc(1, sizeof *found);
    if (!found || !VECTOR_PUSH(list, found)) {
        free(found);
        return weft_fail_memory(error);
    }
    found->format = format;
    found->path = weft_arena_text(&found->arena, path);
    if (!found->path) {
        return weft_fail_memory(error);
    }
    found->path_below_input = found->path + input_length;
    found->path_below_input += strspn(found->path_below_input, "/");
    *added = found;
    return WEFT_OK;
}

enum weft_status weft_found_warn(struct found_trace *found, const char *path, const char *cause,
                                 struct weft_error **error)
{
    const char *warning = weft_arena_printf(&found->arena, "%s: %s", path, cause);
    return warning && VECTOR_PUSH(&found->warnings, warning) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_found_add_scratch(struct found_trace *found, int *descriptor,
                                        struct weft_error **error)
{
    if (!VECTOR_RESERVE(&found->descriptors, found->descriptors.count + 1)) {
        return weft_fail_memory(error);
    }
    TRY(weft_scratch_create(descriptor, error));
    found->descriptors.items[found->descriptors.count++] = *descriptor;
    return WEFT_OK;
}

static int compare_member(const void *path, const void *member)
{
    return strcmp(path, ((const struct input_file *)member)->path);
}

enum weft_status weft_found_beside(const struct found_trace *found, const char *name,
                                   struct arena *arena, struct input_file *file,
                                   struct weft_error **error)
{
    *file = (struct input_file){.descriptor = -1};
    const int folder_length = (int)(weft_file_name(found->path) - found->path);
    const char *path = weft_arena_printf(arena, "%.*s%s", folder_length, found->path, name);
    if (!path) {
        return weft_fail_memory(error);
    }
    struct stat facts;
    if (found->members) {
        const struct input_file *member =
            bsearch(path, found->members, found->member_count, sizeof *member, compare_member);
        *file = member ? *member : *file;
    } else if (found->files.count > 0 && !found->files.items->is_member &&
               stat(path, &facts) == 0 && S_ISREG(facts.st_mode)) {
        file->path = path;
        file->size_bytes = (uint64_t)facts.st_size;
    }
    return WEFT_OK;
}
