#include "io/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/intern.h"
#include "base/limits.h"
#include "io/scratch.h"

/* It is loaded on demand: with libxml2 and ICU, it would add half to the start of every command. */
#define LIBRARY "libarchive.so.13"

/* Formats and filters are named one by one, as some of the others run programs. */
/* clang-format off */
#define FUNCTIONS(X) \
    X(entry_filetype) X(entry_hardlink) X(entry_pathname) X(entry_pathname_utf8) X(entry_size) \
    X(entry_symlink) X(error_string) X(set_error) X(format) X(read_data) X(read_free) \
    X(read_new) X(read_next_header) X(read_open) X(read_open_fd) \
    X(read_support_filter_bzip2) \
    X(read_support_filter_lz4) X(read_support_filter_xz) \
    X(read_support_filter_zstd) X(read_support_format_raw) X(read_support_format_tar) \
    X(read_support_format_zip)
/* clang-format on */

enum {
    BLOCK_BYTES = 128 << 10
};

struct link {
    const char *path;
    const char *target;
};

struct unpacker {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot be bracketed */
#define DECLARE(name) __typeof__(archive_##name) *archive_##name;
    FUNCTIONS(DECLARE)
#undef DECLARE
    const char *path;
    struct unpacking *result;
    struct archive *archive;
    int descriptor;
    gzFile gzip; /* or NULL */
    uint64_t packed_bytes;
    uint64_t room_bytes;      /* left below the limit */
    struct intern_set places; /* the paths of the members, numbered as those are */
    VECTOR(struct link) links;
    struct weft_error **error;
    char block[BLOCK_BYTES];
    char inflated[BLOCK_BYTES];
};

static bool load_library(struct unpacker *unpacker)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
    if (!library) {
        return false;
    }
    size_t missing = 0;
#define FIND(name)                                                                                 \
    missing += !(*(void **)&unpacker->archive_##name = dlsym(library, "archive_" #name));
    FUNCTIONS(FIND)
#undef FIND
    dlclose(library);
    return missing == 0;
}

static enum weft_status fail_reading(const struct unpacker *unpacker)
{
    if (errno == ENOMEM) {
        return weft_fail_memory(unpacker->error);
    }
    const char *cause = unpacker->archive_error_string(unpacker->archive);
    return weft_fail_in(unpacker->error, WEFT_ERROR_DAMAGED, unpacker->path, "cannot unpack: %s",
                        cause ? cause : "it is cut or damaged");
}

static enum weft_status refuse_expansion(const struct unpacker *unpacker)
{
    return weft_fail_in(unpacker->error, WEFT_ERROR_LIMIT, unpacker->path,
                        "it expands past the limit of %d MiB and %d times its size; if you trust "
                        "it, unpack it yourself",
                        LIMIT_UNPACKED_BYTES >> 20, LIMIT_UNPACKED_RATIO);
}

static enum weft_status spend(struct unpacker *unpacker, uint64_t bytes)
{
    if (bytes > unpacker->room_bytes) {
        return refuse_expansion(unpacker);
    }
    unpacker->room_bytes -= bytes;
    return WEFT_OK;
}

/* The first `length` bytes of `folder`, then `name` without `.` and `..`, which cannot leave the
 * archive. NULL when memory runs out. */
static const char *join(const struct unpacker *unpacker, const char *folder, size_t length,
                        const char *name)
{
    const size_t root_length = strlen(unpacker->path);
    char *path = weft_arena_array(unpacker->result->arena, length + strlen(name) + 2, 1);
    if (!path) {
        return NULL;
    }
    memcpy(path, folder, length);
    while (*(name += strspn(name, "/"))) {
        const size_t part = strcspn(name, "/");
        if (part > 2 || strspn(name, ".") < part) {
            path[length++] = '/';
            memcpy(path + length, name, part);
            length += part;
        } else if (part == 2 && length > root_length) {
            length = (size_t)((char *)memrchr(path, '/', length) - path);
        }
        name += part;
    }
    path[length] = '\0';
    return path;
}

/* A later member replaces an earlier one of its name, as with tar. */
static enum weft_status add_member(struct unpacker *unpacker, struct input_file member)
{
    struct unpacking *result = unpacker->result;
    const struct interned *place = weft_intern(&unpacker->places, member.path, strlen(member.path));
    if (place && place->number < result->members.count) {
        result->members.items[place->number] = member;
        return WEFT_OK;
    }
    return place && VECTOR_PUSH(&result->members, member) ? WEFT_OK
                                                          : weft_fail_memory(unpacker->error);
}

static enum weft_status copy_content(struct unpacker *unpacker, struct input_file *member)
{
    const struct weft_traces_options *options = unpacker->result->options;
    for (;;) {
        const la_ssize_t count =
            unpacker->archive_read_data(unpacker->archive, unpacker->block, BLOCK_BYTES);
        if (count <= 0) {
            return count == 0 ? WEFT_OK : fail_reading(unpacker);
        }
        TRY(spend(unpacker, (uint64_t)count));
        TRY(weft_scratch_append(member->descriptor, unpacker->block, (size_t)count,
                                unpacker->error));
        member->size_bytes += (uint64_t)count;
        const uint64_t done_bytes = (uint64_t)lseek(unpacker->descriptor, 0, SEEK_CUR);
        if (options->progress && !options->progress(options->progress_context,
                                                    MINIMUM(done_bytes, unpacker->packed_bytes),
                                                    unpacker->packed_bytes)) {
            return weft_fail(unpacker->error, WEFT_ERROR_CANCELLED, "interrupted");
        }
    }
}

static enum weft_status take_file(struct unpacker *unpacker, struct archive_entry *entry,
                                  const char *path)
{
    if ((uint64_t)unpacker->archive_entry_size(entry) > unpacker->room_bytes) {
        return refuse_expansion(unpacker);
    }
    const int descriptor = unpacker->result->descriptor;
    struct input_file member = {.path = path,
                                .descriptor = descriptor,
                                .is_member = true,
                                .start_bytes = (uint64_t)lseek(descriptor, 0, SEEK_END)};
    const enum weft_status status = copy_content(unpacker, &member);
    TRY(add_member(unpacker, member));
    return status;
}

static enum weft_status take_entry(struct unpacker *unpacker, struct archive_entry *entry)
{
    if (unpacker->archive_format(unpacker->archive) == ARCHIVE_FORMAT_RAW) {
        return take_file(unpacker, entry, unpacker->path);
    }
    const char *name = unpacker->archive_entry_pathname(entry);
    name = name ? name : unpacker->archive_entry_pathname_utf8(entry);
    if (errno == ENOMEM) {
        return weft_fail_memory(unpacker->error);
    }
    if (!name) {
        return weft_fail_in(unpacker->error, WEFT_ERROR_UNSUPPORTED, unpacker->path,
                            "a name in it cannot be written in this locale; try LC_ALL=C.UTF-8");
    }
    /* Names are kept in memory, so they count as content. */
    const size_t root_length = strlen(unpacker->path);
    const char *hard = unpacker->archive_entry_hardlink(entry);
    const char *target = hard ? hard : unpacker->archive_entry_symlink(entry);
    const size_t cost_bytes = 2 * (root_length + strlen(name)) + (target ? strlen(target) : 0);
    TRY(spend(unpacker, cost_bytes));
    const char *path = join(unpacker, unpacker->path, root_length, name);
    if (!path) {
        return weft_fail_memory(unpacker->error);
    }
    if (!target) {
        return unpacker->archive_entry_filetype(entry) == AE_IFREG
                   ? take_file(unpacker, entry, path)
                   : WEFT_OK;
    }
    const size_t folder_length =
        hard || !path[root_length] ? root_length : (size_t)(weft_file_name(path) - 1 - path);
    const struct link link = {path, join(unpacker, path, folder_length, target)};
    return link.target && VECTOR_PUSH(&unpacker->links, link) ? WEFT_OK
                                                              : weft_fail_memory(unpacker->error);
}

/* A link is followed only to another member. */
static enum weft_status follow_links(struct unpacker *unpacker)
{
    for (size_t i = 0; i < unpacker->links.count; i++) {
        const struct link *link = &unpacker->links.items[i];
        const struct interned *place =
            weft_intern_find(&unpacker->places, link->target, strlen(link->target));
        if (place) {
            struct input_file member = unpacker->result->members.items[place->number];
            member.path = link->path;
            TRY(add_member(unpacker, member));
        }
    }
    return WEFT_OK;
}

/* libarchive's own filter does not check gzip's checksum, and CTF has none. */
static la_ssize_t read_gzip(struct archive *archive, void *context, const void **bytes)
{
    struct unpacker *unpacker = context;
    *bytes = unpacker->inflated;
    const int count = gzread(unpacker->gzip, unpacker->inflated, BLOCK_BYTES);
    int failure = Z_OK;
    (void)gzerror(unpacker->gzip, &failure);
    if (count > 0 || failure == Z_OK) {
        return count;
    }
    unpacker->archive_set_error(archive, EIO, "the gzip data is %s",
                                failure == Z_BUF_ERROR ? "cut" : "damaged");
    return -1;
}

/* The checksum comes after the end of a tar archive. */
static enum weft_status finish_gzip(struct unpacker *unpacker)
{
    const void *bytes = NULL;
    for (la_ssize_t count = 0;
         unpacker->gzip && (count = read_gzip(unpacker->archive, unpacker, &bytes));) {
        TRY(count < 0 ? fail_reading(unpacker) : spend(unpacker, (uint64_t)count));
    }
    return WEFT_OK;
}

static enum weft_status open_archive(struct unpacker *unpacker)
{
    struct archive *archive = unpacker->archive;
    int (*const supports[])(struct archive *) = {
        unpacker->archive_read_support_filter_bzip2, unpacker->archive_read_support_filter_lz4,
        unpacker->archive_read_support_filter_xz,    unpacker->archive_read_support_filter_zstd,
        unpacker->archive_read_support_format_raw,   unpacker->archive_read_support_format_tar,
        unpacker->archive_read_support_format_zip,
    };
    for (size_t i = 0; i < COUNT_OF(supports); i++) {
        if (supports[i](archive) == ARCHIVE_FATAL) {
            return weft_fail_memory(unpacker->error);
        }
    }
    char start[2] = "";
    const bool is_gzip =
        pread(unpacker->descriptor, start, 2, 0) == 2 && memcmp(start, "\x1f\x8b", 2) == 0;
    if (is_gzip && !(unpacker->gzip = gzdopen(unpacker->descriptor, "rb"))) {
        return weft_fail_memory(unpacker->error);
    }
    const int outcome =
        is_gzip ? unpacker->archive_read_open(archive, unpacker, NULL, read_gzip, NULL)
                : unpacker->archive_read_open_fd(archive, unpacker->descriptor, BLOCK_BYTES);
    return outcome == ARCHIVE_OK ? WEFT_OK : fail_reading(unpacker);
}

static enum weft_status take_entries(struct unpacker *unpacker)
{
    TRY(open_archive(unpacker));
    for (int count = 0; count <= LIMIT_ARCHIVE_MEMBERS; count++) {
        struct archive_entry *entry = NULL;
        const int outcome = unpacker->archive_read_next_header(unpacker->archive, &entry);
        if (outcome == ARCHIVE_EOF) {
            TRY(follow_links(unpacker));
            return finish_gzip(unpacker);
        }
        TRY(outcome == ARCHIVE_OK || outcome == ARCHIVE_WARN ? take_entry(unpacker, entry)
                                                             : fail_reading(unpacker));
    }
    return weft_fail_in(unpacker->error, WEFT_ERROR_LIMIT, unpacker->path,
                        "it holds more than the limit of %d files", LIMIT_ARCHIVE_MEMBERS);
}

static enum weft_status unpack(struct unpacker *unpacker)
{
    struct stat facts;
    if (unpacker->descriptor < 0 || fstat(unpacker->descriptor, &facts) != 0) {
        return weft_fail_errno(unpacker->error, errno, unpacker->path, "open");
    }
    errno = 0;
    if (!load_library(unpacker)) {
        return errno == ENOMEM
                   ? weft_fail_memory(unpacker->error)
                   : weft_fail_in(unpacker->error, WEFT_ERROR_UNSUPPORTED, unpacker->path,
                                  "unpack it first, or install libarchive: cannot load " LIBRARY);
    }
    unpacker->packed_bytes = (uint64_t)facts.st_size;
    unpacker->room_bytes = LIMIT_UNPACKED_BYTES + LIMIT_UNPACKED_RATIO * unpacker->packed_bytes;
    unpacker->archive = unpacker->archive_read_new();
    if (!unpacker->archive) {
        return weft_fail_memory(unpacker->error);
    }
    const enum weft_status status = take_entries(unpacker);
    unpacker->archive_read_free(unpacker->archive);
    return status;
}

enum weft_status weft_unpack(const char *path, struct unpacking *unpacking,
                             struct weft_error **error)
{
    struct unpacker *unpacker = calloc(1, sizeof *unpacker);
    if (!unpacker) {
        return weft_fail_memory(error);
    }
    unpacker->path = path;
    unpacker->result = unpacking;
    unpacker->error = error;
    unpacker->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    const enum weft_status status = unpack(unpacker);
    if (unpacker->gzip) {
        (void)gzclose(unpacker->gzip);
    } else if (unpacker->descriptor >= 0) {
        close(unpacker->descriptor);
    }
    weft_intern_release(&unpacker->places);
    VECTOR_RELEASE(&unpacker->links);
    free(unpacker);
    return status;
}
