/* Converts a capture into the files of a folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/output.h>

#include "base/options.h"
#include "base/text.h"
#include "base/vector.h"
#include "format/ctf/file_kind.h"
#include "format/rtems/capture.h"
#include "format/rtems/metadata.h"

struct folder {
    const char *path;
    const char *input_path;
    DIR *listing;
    struct arena arena;
    struct weft_output *metadata;
    VECTOR(struct weft_output *) streams; /* by CPU; NULL until its first packet */
};

/* An empty file is what a killed rtems-record-lttng may leave. */
static bool is_converted_stream(int folder, const char *name)
{
    const int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return false;
    }
    uint8_t start[RTEMS_SIGNATURE_BYTES];
    const ssize_t length = pread(file, start, sizeof start, 0);
    close(file);
    return length >= 0 && memcmp(start, weft_rtems_signature, (size_t)length) == 0;
}

static bool is_converted_metadata(const char *path)
{
    char start[4096];
    const size_t length = weft_file_peek(path, start, sizeof start);
    return length == 0 || memmem(start, length, RTEMS_TRACE_UUID, strlen(RTEMS_TRACE_UUID));
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat file;
    struct stat other;
    return stat(path, &file) == 0 && stat(other_path, &other) == 0 && file.st_dev == other.st_dev &&
           file.st_ino == other.st_ino;
}

/* Only an earlier conversion may be replaced, and no other trace's streams may be joined. */
static enum weft_status check_entry(struct folder *folder, const char *name,
                                    struct weft_error **error)
{
    const char *path = weft_arena_printf(&folder->arena, "%s/%s", folder->path, name);
    if (!path) {
        return weft_fail_memory(error);
    }
    const bool is_metadata = strcmp(name, "metadata") == 0;
    const bool is_replaced = is_metadata || fnmatch("stream_+([0-9])", name, FNM_EXTMATCH) == 0;
    if (is_replaced && folder->input_path && is_same_file(path, folder->input_path)) {
        return weft_fail_in(error, WEFT_ERROR_USAGE, path, "the output would replace the input");
    }
    const bool is_foreign = is_metadata ? !is_converted_metadata(path)
                                        : (is_replaced || weft_starts_with_magic(path)) &&
                                              !is_converted_stream(AT_FDCWD, path);
    return is_foreign ? weft_fail_in(error, WEFT_ERROR_USAGE, path,
                                     "this is of another recording, not of an earlier conversion; "
                                     "choose another folder")
                      : WEFT_OK;
}

static enum weft_status check_folder(struct folder *folder, struct weft_error **error)
{
    folder->listing = opendir(folder->path);
    if (!folder->listing) {
        return weft_fail_errno(error, errno, folder->path, "list");
    }
    for (const struct dirent *entry = NULL; (entry = readdir(folder->listing));) {
        TRY(check_entry(folder, entry->d_name, error));
    }
    rewinddir(folder->listing);
    return WEFT_OK;
}

static enum weft_status create_file(const char *path, struct weft_output **output,
                                    struct weft_error **error)
{
    return path ? weft_output_open(path, output, error) : weft_fail_memory(error);
}

static enum weft_status write_packet(void *context, uint32_t cpu, const void *bytes, size_t length,
                                     struct weft_error **error)
{
    struct folder *folder = context;
    if (!VECTOR_REACH(&folder->streams, cpu, NULL)) {
        return weft_fail_memory(error);
    }
    struct weft_output **stream = &folder->streams.items[cpu];
    if (!*stream) {
        TRY(create_file(weft_arena_printf(&folder->arena, "%s/stream_%u", folder->path, cpu),
                        stream, error));
    }
    return weft_output_write(*stream, bytes, length, error);
}

/* The first rtems-record-lttng named its streams event_N. */
static bool is_stale_name(const char *name, uint32_t cpu_count)
{
    const char *digits = strchr(name, '_');
    if (!digits || !*++digits || digits[strspn(digits, "0123456789")] != '\0') {
        return false;
    }
    return weft_starts_with(name, "event_") ||
           (weft_starts_with(name, "stream_") && strtoul(digits, NULL, 10) >= cpu_count);
}

/* Streams of an earlier conversion would pass for part of this one. Other files are left. */
static enum weft_status remove_stale_streams(const struct folder *folder, uint32_t cpu_count,
                                             struct weft_error **error)
{
    DIR *listing = folder->listing;
    for (const struct dirent *entry = NULL; (entry = readdir(listing));) {
        if (is_stale_name(entry->d_name, cpu_count) &&
            is_converted_stream(dirfd(listing), entry->d_name) &&
            unlinkat(dirfd(listing), entry->d_name, 0) != 0) {
            return weft_fail_errno(error, errno, folder->path,
                                   "remove a stream of an earlier conversion");
        }
    }
    return WEFT_OK;
}

static enum weft_status commit(struct folder *folder, const struct conversion *conversion,
                               struct weft_error **error)
{
    TRY(weft_output_write(folder->metadata, conversion->metadata.bytes, conversion->metadata.length,
                          error));
    for (size_t cpu = 0; cpu < folder->streams.count; cpu++) {
        TRY(weft_output_commit(folder->streams.items[cpu], error));
    }
    TRY(remove_stale_streams(folder, conversion->cpu_count, error));
    return weft_output_commit(folder->metadata, error);
}

static void warn_of_gaps(const struct weft_rtems_options *options,
                         const struct conversion *conversion)
{
    if (conversion->lost_items > 0) {
        char text[128];
        (void)snprintf(text, sizeof text,
                       "%" PRIu64 " items were lost, since the target's rings overflowed",
                       conversion->lost_items);
        options->warn(options->context, text);
    }
    if (conversion->damage) {
        options->warn(options->context, "the trace was written, up to the damage in the input");
    }
}

static enum weft_status convert(const struct weft_rtems_options *options, struct folder *folder,
                                struct renaming *renaming, struct conversion *conversion,
                                struct weft_error **error)
{
    if (options->config_path) {
        TRY(weft_rtems_config_load(options->config_path, renaming, error));
    }
    /* First, so that a folder that cannot be written costs no capture. */
    TRY(create_file(weft_arena_printf(&folder->arena, "%s/metadata", folder->path),
                    &folder->metadata, error));
    TRY(check_folder(folder, error));
    TRY(weft_rtems_capture_convert(options, NULL, renaming,
                                   (struct packet_sink){write_packet, folder}, conversion, error));
    TRY(commit(folder, conversion, error));
    if (options->warn) {
        warn_of_gaps(options, conversion);
    }
    return conversion->damage ? weft_fail_like(error, conversion->damage) : WEFT_OK;
}

enum weft_status weft_rtems_convert(const struct weft_rtems_options *options, const char *folder,
                                    struct weft_error **error)
{
    struct weft_rtems_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_RTEMS_LOG, error));
    if (known.flags & WEFT_RTEMS_LOG && known.flags != WEFT_RTEMS_LOG) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "a log says itself how it is encoded: leave out base64 and zlib");
    }
    if (known.port > UINT16_MAX || *folder == '\0') {
        return weft_fail(error, WEFT_ERROR_USAGE, "%s",
                         *folder ? "a port is at most 65535" : "the output folder has no name");
    }
    struct folder files = {.path = folder, .input_path = known.input_path};
    struct renaming renaming = {0};
    struct conversion conversion = {0};
    const enum weft_status status = convert(&known, &files, &renaming, &conversion, error);
    for (size_t cpu = 0; cpu < files.streams.count; cpu++) {
        weft_output_close(files.streams.items[cpu]);
    }
    VECTOR_RELEASE(&files.streams);
    weft_output_close(files.metadata);
    if (files.listing) {
        closedir(files.listing);
    }
    weft_arena_release(&files.arena);
    weft_arena_release(&renaming.arena);
    weft_rtems_conversion_release(&conversion);
    return status;
}
