/* Knows the files of recordings, so that no output replaces one. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "format/ctf/file_kind.h"
#include "format/ctf/folder.h"
#include "format/formats.h"
#include "io/unpack.h"
#include "trace/set.h"

enum {
    SNIFFED_BYTES = 512
};

static bool has_mark(const uint8_t *start, size_t length)
{
    static const char *const marks[] = {
        "\x57\x1d\xd1\x75",
        "\x75\xd1\x1d\x57", /* CTF metadata in packets */
        "/* CTF 1",
        "\x1e{",            /* and as text */
        "\xc1\xf1\xdc\xc1", /* LTTng's index */
        "\xd4\xc3\xb2\xa1",
        "\xa1\xb2\xc3\xd4", /* pcap */
        "\x4d\x3c\xb2\xa1",
        "\xa1\xb2\x3c\x4d", /* pcap in nanoseconds */
        "\n\r\r\n",         /* pcapng */
        "PERFILE2",
        "2ELIFREP", /* perf.data */
        "\x17\x08\x44tracing",
        "# tracer: ", /* ftrace */
    };
    bool is_marked = weft_is_packet_start(start, length);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        is_marked |= length >= strlen(marks[i]) && memcmp(start, marks[i], strlen(marks[i])) == 0;
    }
    return is_marked;
}

/* Metadata and streams need no mark, but then they are found together. */
static bool is_in_trace_folder(const char *path, const uint8_t *start, size_t length)
{
    char metadata[PATH_MAX + sizeof "metadata"];
    struct stat facts;
    (void)snprintf(metadata, sizeof metadata, "%.*smetadata", (int)(weft_file_name(path) - path),
                   path);
    return stat(metadata, &facts) == 0 && S_ISREG(facts.st_mode) &&
           (weft_is_called_metadata(path) || weft_has_stream_name(path) ||
            (!weft_has_unrelated_name(path) && !weft_looks_unrelated(path, start, length)));
}

static bool is_file_of(const struct weft_traces *traces, const struct stat *file)
{
    for (size_t i = 0; traces && i < traces->found.count; i++) {
        const struct found_trace *found = traces->found.items[i];
        for (size_t k = 0; k <= found->files.count; k++) {
            const char *path =
                k < found->files.count ? found->files.items[k].path : found->metadata_path;
            struct stat other;
            if (path && stat(path, &other) == 0 && other.st_dev == file->st_dev &&
                other.st_ino == file->st_ino) {
                return true;
            }
        }
    }
    return false;
}

enum weft_status weft_traces_check_output(const struct weft_traces *traces, const char *path,
                                          struct weft_error **error)
{
    char resolved[PATH_MAX];
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || !realpath(path, resolved)) {
        return WEFT_OK;
    }
    if (is_file_of(traces, &file)) {
        return weft_fail_in(error, WEFT_ERROR_USAGE, path, "the output would replace an input");
    }
    if (weft_is_packed(path)) {
        return weft_fail_in(error, WEFT_ERROR_USAGE, path,
                            "the output would replace an archive, which may hold a recording");
    }
    uint8_t start[SNIFFED_BYTES];
    const size_t length = weft_file_peek(path, start, sizeof start);
    bool is_recording = has_mark(start, length) || is_in_trace_folder(path, start, length) ||
                        is_in_trace_folder(resolved, start, length);
    TRY(is_recording ? WEFT_OK : weft_formats_recognise(path, false, &is_recording, error));
    return is_recording ? weft_fail_in(error, WEFT_ERROR_USAGE, path,
                                       "the output would replace a recording; choose another name")
                        : WEFT_OK;
}
