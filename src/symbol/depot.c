#include "symbol/depot.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bisect.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"

static enum weft_status check_given(const char *path, bool is_folder, struct weft_error **error)
{
    struct stat facts;
    if (path && stat(path, &facts) != 0) {
        return weft_fail_errno(error, errno, path, "open");
    }
    if (path && (is_folder ? !S_ISDIR(facts.st_mode) : !S_ISREG(facts.st_mode))) {
        return weft_fail_in(error, WEFT_ERROR_USAGE, path, "%s",
                            is_folder ? "--symfs takes a folder" : "--kallsyms takes a file");
    }
    return WEFT_OK;
}

enum weft_status weft_depots_check(const struct weft_traces *traces, struct weft_error **error)
{
    TRY(check_given(traces->options.symfs, true, error));
    return check_given(traces->options.kallsyms, false, error);
}

/* The first member whose path begins so; or NULL. */
static const struct input_file *find_member(const struct depot *depot, const char *start)
{
    const size_t place = BISECT(i, depot->member_count, strcmp(depot->members[i].path, start) < 0);
    return place < depot->member_count && weft_starts_with(depot->members[place].path, start)
               ? &depot->members[place]
               : NULL;
}

struct input_file weft_depot_file(const struct depot *depot, const char *path)
{
    const struct input_file *member = find_member(depot, path);
    return member && strcmp(member->path, path) == 0
               ? *member
               : (struct input_file){.path = path, .descriptor = -1};
}

bool weft_depot_has(const struct depot *depot, const char *path)
{
    struct stat facts;
    struct stat home;
    if (path[strlen(path) - 1] != '/') {
        return weft_depot_file(depot, path).is_member ||
               (stat(path, &facts) == 0 && S_ISREG(facts.st_mode));
    }
    /* Beside a recording in /, that name means something else. */
    return find_member(depot, path) ||
           (stat(path, &facts) == 0 && (stat("/root", &home) != 0 || home.st_ino != facts.st_ino ||
                                        home.st_dev != facts.st_dev));
}

/* Looks from the folder of the recording up to the one that the user named. */
static bool find_beside(struct depots *depots, const struct depot *depot,
                        const struct found_trace *found, const char *name, const char **result)
{
    const size_t input_length = (size_t)(found->path_below_input - found->path);
    size_t length = strlen(found->path);
    while (length > 1 && found->path[length - 1] == '/') {
        length--;
    }
    do {
        while (length > 0 && found->path[length - 1] != '/') {
            length--;
        }
        char *path = weft_arena_printf(&depots->arena, "%.*s%s", (int)length, found->path, name);
        if (!path) {
            return false;
        }
        if (weft_depot_has(depot, path)) {
            path[strlen(path) - (path[strlen(path) - 1] == '/')] = '\0';
            *result = path;
            break;
        }
    } while (length > input_length && --length > 0);
    return true;
}

static bool survey(struct depots *depots, const struct weft_trace *trace, struct depot *depot)
{
    const struct found_trace *found = trace->folders.items[0];
    const char *root = depots->symfs ? depots->symfs : trace->set->options.symfs;
    size_t length = root ? strlen(root) : 0;
    length -= length > 0 && root[length - 1] == '/';
    depot->root = root ? weft_arena_copy(&depots->arena, root, length) : NULL;
    depot->kallsyms = trace->set->options.kallsyms;
    depot->members = found->members;
    depot->member_count = found->member_count;

    char own_name[HOST_NAME_MAX + 1] = "";
    (void)gethostname(own_name, sizeof own_name - 1);
    depot->is_foreign = found->producer.hostname && strcmp(found->producer.hostname, own_name) != 0;
    struct stat facts;
    depot->written = stat(found->path, &facts) == 0 ? facts.st_mtim : (struct timespec){0};
    if (strcmp(found->path, "standard input") == 0) {
        return !root || depot->root;
    }
    depot->folder = weft_arena_copy(&depots->arena, found->path,
                                    (size_t)(weft_file_name(found->path) - found->path));
    return depot->folder &&
           (root ? depot->root != NULL
                 : find_beside(depots, depot, found, "root/", &depot->root)) &&
           (depot->kallsyms || find_beside(depots, depot, found, "kallsyms", &depot->kallsyms));
}

const struct depot *weft_depots_find(struct depots *depots, const struct weft_trace *trace)
{
    struct interned *entry = weft_intern(&depots->by_path, trace->path, strlen(trace->path));
    if (!entry || entry->value) {
        return entry ? entry->value : NULL;
    }
    struct depot *depot = ARENA_NEW(&depots->arena, struct depot);
    if (!depot || !survey(depots, trace, depot)) {
        return NULL;
    }
    depot->number = (uint32_t)entry->number;
    depot->path = entry->bytes;
    return entry->value = depot;
}

bool weft_depots_load(struct depots *depots, const struct depot *depot, const char *path,
                      struct buffer *content, const char **cause)
{
    struct input_file file = weft_depot_file(depot, path);
    struct weft_error *failure = NULL;
    const enum weft_status status =
        file.is_member ? weft_file_read_whole(&file, LIMIT_SYMBOL_LIST_BYTES, content, &failure)
                       : weft_file_load(path, LIMIT_SYMBOL_LIST_BYTES, content, &failure);
    *cause = NULL;
    if (status != WEFT_OK) {
        weft_buffer_release(content);
        *cause = weft_arena_text(&depots->arena, weft_error_cause(failure));
    }
    weft_error_destroy(failure);
    return status == WEFT_OK || (status != WEFT_ERROR_MEMORY && *cause);
}

const char *weft_depots_cached(struct depots *depots, const char *build_id, const char *name)
{
    const char *home = getenv("HOME");
    return home && strlen(build_id) > 2
               ? weft_arena_printf(&depots->arena, "%s/.debug/.build-id/%.2s/%s/%s", home, build_id,
                                   build_id + 2, name)
               : "";
}

/* Threads meet the causes in no fixed order, so the list is kept sorted. */
bool weft_depots_warn(struct depots *depots, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *warning = weft_arena_vprintf(&depots->arena, format, arguments);
    va_end(arguments);
    if (!warning || !VECTOR_RESERVE(&depots->warnings, depots->warnings.count + 1)) {
        return false;
    }
    const char **place = depots->warnings.items;
    const char **end = place + depots->warnings.count;
    while (place < end && strcmp(*place, warning) < 0) {
        place++;
    }
    if (place == end || strcmp(*place, warning) != 0) {
        memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
        *place = warning;
        depots->warnings.count++;
    }
    return true;
}

void weft_depots_release(struct depots *depots)
{
    weft_intern_release(&depots->by_path);

    VECTOR_RELEASE(&depots->warnings);
    weft_arena_release(&depots->arena);
}
