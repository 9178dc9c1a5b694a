#include "symbol/image.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

enum {
    LONGEST_BUILD_ID_BYTES = 64
};

static void write_build_id(const uint8_t *bytes, size_t length,
                           char text[2 * LONGEST_BUILD_ID_BYTES + 1])
{
    *text = '\0';
    for (size_t index = 0; index < MINIMUM(length, LONGEST_BUILD_ID_BYTES); index++) {
        (void)snprintf(text + 2 * index, 3, "%02x", bytes[index]);
    }
}

/* perf cuts a long one to 20 bytes, and before 5.11 it filled a short one with zeros. */
bool weft_is_build_id(const char *stated, const void *bytes, size_t length)
{
    char own[2 * LONGEST_BUILD_ID_BYTES + 1];
    write_build_id(bytes, length, own);
    const size_t common = strlen(stated) == 40 ? MINIMUM(strlen(own), 40) : strlen(own);
    return length > 0 && strncmp(own, stated, common) == 0 &&
           !stated[common + (strlen(stated) == 40 ? strspn(stated + common, "0") : 0)];
}

static bool has_build_id(const struct binary *binary, const char *build_id)
{
    const void *bytes = NULL;
    const size_t length = weft_binary_build_id(binary, &bytes);
    return weft_is_build_id(build_id, bytes, length);
}

/* `*binary` stays NULL if there is no such file. False when memory runs out. */
static bool try_file(const struct depot *depot, const char *path, struct binary **binary)
{
    if (!path) {
        return false;
    }
    const struct input_file file = weft_depot_file(depot, path);
    return weft_binary_open(&file, binary, NULL) != WEFT_ERROR_MEMORY;
}

/* Takes the file if it is the debug file that `name` asks for. */
static bool try_debug_file(struct image *image, const struct image_name *name, bool is_linked,
                           const char *path)
{
    struct binary *binary = NULL;
    if (weft_binary_has_dwarf(image->debug)) {
        return true;
    }
    if (!try_file(name->depot, path, &binary)) {
        return false;
    }
    if (binary && weft_binary_has_dwarf(binary) &&
        (is_linked ? weft_binary_checksum(binary) == name->link_checksum
                   : has_build_id(binary, name->build_id))) {
        image->debug = binary;
    } else {
        weft_binary_close(binary);
    }
    return true;
}

/* The places, and their order, are GDB's. What the trace does not say, the binary does. */
static bool find_debug_file(const struct images *images, struct image *image,
                            struct image_name name)
{
    struct arena *arena = &images->depots->arena;
    const void *bytes = NULL;
    const size_t length = weft_binary_build_id(image->code, &bytes);
    char build_id[2 * LONGEST_BUILD_ID_BYTES + 1];
    write_build_id(bytes, length, build_id);
    name.build_id = build_id;
    const bool has_link = *name.link_name ||
                          weft_binary_debug_link(image->code, &name.link_name, &name.link_checksum);

    const char *folder = images->debug_folder ? images->debug_folder : SYSTEM_DEBUG_FOLDER;
    const char *root = name.depot->root ? name.depot->root : "";
    const char *const folders[][2] = {{"", folder}, {root, SYSTEM_DEBUG_FOLDER}};
    bool fits = true;
    for (size_t index = 0; fits && *build_id && index < (*root ? 2U : 1U); index++) {
        fits = try_debug_file(image, &name, false,
                              weft_arena_printf(arena, "%s%s/.build-id/%.2s/%s.debug",
                                                folders[index][0], folders[index][1], build_id,
                                                build_id + 2));
    }
    const int length_of_folder = (int)(weft_file_name(name.path) - name.path);
    const char *const around[][4] = {{"", root, "", ""},
                                     {"", root, "", ".debug/"},
                                     {folder, root, "", ""},
                                     {"", root, SYSTEM_DEBUG_FOLDER, ""}};
    for (size_t index = 0; fits && has_link && index < COUNT_OF(around); index++) {
        const char *const *parts = around[index];
        fits = try_debug_file(image, &name, true,
                              weft_arena_printf(arena, "%s%s%s%.*s%s%s", parts[0], parts[1],
                                                parts[2], length_of_folder, name.path, parts[3],
                                                name.link_name));
    }
    return fits;
}

/* Why a file is not to be taken for the one that was mapped; or NULL. */
static const char *doubt_of(const struct image *image, const struct image_name *name)
{
    const struct depot *depot = name->depot;
    if (*name->build_id) {
        return has_build_id(image->code, name->build_id)
                   ? NULL
                   : "its build id is not that of the binary that was traced";
    }
    /* LTTng gives the id of any binary that has one, but perf often does not. */
    if (depot->root || name->addressing != BY_FILE_OFFSET) {
        return NULL;
    }
    if (depot->is_foreign) {
        return "the recording is of another host, and has no build id for it; give --symfs";
    }
    struct stat facts;
    const struct timespec written = depot->written;
    const bool is_newer =
        written.tv_sec != 0 && stat(image->path, &facts) == 0 &&
        (facts.st_ctim.tv_sec != written.tv_sec ? facts.st_ctim.tv_sec > written.tv_sec
                                                : facts.st_ctim.tv_nsec > written.tv_nsec);
    return is_newer ? "it has changed since the recording, which has no build id for it" : NULL;
}

static bool try_cached_file(const struct images *images, struct image *image,
                            const struct image_name *name)
{
    const char *kind = strcmp(name->path, "[vdso]") == 0 ? "vdso" : "elf";
    if (!try_file(name->depot, weft_depots_cached(images->depots, name->build_id, kind),
                  &image->code)) {
        return false;
    }
    if (image->code && !has_build_id(image->code, name->build_id)) {
        weft_binary_close(image->code);
        image->code = NULL;
    }
    return true;
}

static bool find_files(struct images *images, struct image *image, const struct image_name *name)
{
    const struct input_file file = weft_depot_file(name->depot, image->path);
    struct weft_error *failure = NULL;
    bool fits = weft_binary_open(&file, &image->code, &failure) != WEFT_ERROR_MEMORY;
    const char *doubt = image->code ? doubt_of(image, name) : weft_error_cause(failure);
    if (fits && doubt) {
        weft_binary_close(image->code);
        image->code = NULL;
        fits = name->depot->root || name->addressing != BY_FILE_OFFSET ||
               try_cached_file(images, image, name);
    }
    image->debug = image->code;
    image->is_unconfirmed = !image->code && *name->build_id;
    if (fits && image->code) {
        fits = find_debug_file(images, image, *name);
    } else if (fits && *name->path != '[') {
        fits = weft_depots_warn(images->depots, "%s: no %s: %s", image->path, images->lack, doubt);
    }
    weft_error_destroy(failure);
    return fits;
}

struct image *weft_images_find(struct images *images, const struct image_name *name)
{
    const char *root = name->depot->root ? name->depot->root : "";
    struct buffer key = {0};
    weft_buffer_printf(&key, "%d %d %" PRIu32 " %s %s%c%s%s%s", name->addressing,
                       name->depot->is_foreign, name->link_checksum, name->build_id,
                       name->link_name, 0, root, *root && *name->path != '/' ? "/" : "",
                       name->path);
    struct interned *entry =
        key.failed ? NULL : weft_intern(&images->by_name, key.bytes, key.length);
    weft_buffer_release(&key);
    if (!entry || entry->value) {
        return entry ? entry->value : NULL;
    }
    struct image *image = entry->value = ARENA_NEW(&images->depots->arena, struct image);
    if (!image) {
        return NULL;
    }
    image->path = entry->bytes + strlen(entry->bytes) + 1;
    return find_files(images, image, name) ? image : NULL;
}

void weft_images_release(struct images *images)
{
    for (size_t index = 0; index < images->by_name.by_number.count; index++) {
        struct image *image = images->by_name.by_number.items[index]->value;
        if (image) {
            weft_binary_close(image->debug != image->code ? image->debug : NULL);
            weft_binary_close(image->code);
            weft_map_release(&image->sites);
            weft_map_release(&image->annotations);
        }
    }
    weft_intern_release(&images->by_name);
}
