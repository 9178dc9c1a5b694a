#include "record/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bisect.h"
#include "base/intern.h"
#include "record/elf.h"
#include "record/host.h"
#include "record/stream.h"

#define CHAIN_USER_MARKER ((uint64_t)-512)
#define CHAIN_FIRST_MARKER ((uint64_t)-4095)

enum {
    STEP_BYTES = 1 << 20,
    PAGE_BITS = 12,
    MAPPING_TAIL_BYTES = 16, /* between the inode and the name */
};

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t inode;
    uint32_t pid;
    struct interned *path; /* its value is the first mapping that a chain touches */
    bool is_saved;
    bool is_ambiguous;
};

/* Pages are not told apart by process. Since addresses are random, that adds few binaries. */
struct survey {
    const struct store *store;
    struct splitter splitter;
    struct intern_set paths;
    VECTOR(struct mapping) mappings;
    struct map seen_pages;
    VECTOR(uint64_t) pages;
};

static bool take_chain(struct survey *survey, const struct piece *piece, bool big_endian)
{
    struct sample_tail tail;
    if (!(piece->attribute->sample_type & SAMPLE_CALLCHAIN) ||
        !weft_sample_tail(piece->attribute, piece->bytes, big_endian, &tail)) {
        return true;
    }
    bool is_user = false;
    for (size_t i = 0; i < tail.callchain_length; i++) {
        const uint64_t address = weft_load_word(tail.callchain + i * sizeof address, big_endian);
        const uint64_t page = address >> PAGE_BITS;
        if (address >= CHAIN_FIRST_MARKER) {
            is_user = address == CHAIN_USER_MARKER;
        } else if (is_user && !weft_map_get(&survey->seen_pages, page) &&
                   !(weft_map_put(&survey->seen_pages, page, survey) &&
                     VECTOR_PUSH(&survey->pages, page))) {
            return false;
        }
    }
    return true;
}

static bool take_mapping(struct survey *survey, const struct piece *piece)
{
    struct perf_bytes body = weft_other_record(survey->splitter.recording, piece->bytes).body;
    struct mapping mapping = {.pid = weft_perf_take32(&body)};
    (void)weft_perf_take32(&body);
    mapping.start = weft_perf_take64(&body);
    mapping.end = mapping.start + weft_perf_take64(&body);
    (void)weft_perf_take(&body, 2, sizeof(uint64_t)); /* the offset, and the device */
    mapping.inode = weft_perf_take64(&body);
    (void)weft_perf_take(&body, MAPPING_TAIL_BYTES, 1);
    const char *path = (const char *)body.next;
    if (body.failed || body.left < 2 || path[0] != '/' || path[1] == '/' || mapping.inode == 0) {
        return true;
    }
    mapping.path = weft_intern(&survey->paths, path, strnlen(path, body.left));
    return mapping.path && VECTOR_PUSH(&survey->mappings, mapping);
}

static enum weft_status read_recording(struct survey *survey, int recording,
                                       struct weft_error **error)
{
    struct splitter *splitter = &survey->splitter;
    for (;; weft_splitter_advance(splitter)) {
        char *room = weft_buffer_reserve(&splitter->pending, STEP_BYTES);
        TRY(room ? WEFT_OK : weft_fail_memory(error));
        const ssize_t length =
            TEMP_FAILURE_RETRY(pread(recording, room, STEP_BYTES,
                                     (off_t)(splitter->offset_bytes + splitter->pending.length)));
        if (length <= 0) {
            return length == 0 ? WEFT_OK : weft_fail_errno(error, errno, splitter->name, "read");
        }
        splitter->pending.length += (size_t)length;
        struct piece piece;
        do {
            TRY(weft_splitter_next(splitter, &piece, error));
            if ((piece.attribute && !take_chain(survey, &piece, splitter->recording->big_endian)) ||
                (piece.type == RECORD_MMAP2 && !take_mapping(survey, &piece))) {
                return weft_fail_memory(error);
            }
        } while (piece.bytes);
    }
}

static int compare_pages(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_touched(const struct survey *survey, const struct mapping *mapping)
{
    const size_t first =
        BISECT(i, survey->pages.count, survey->pages.items[i] < mapping->start >> PAGE_BITS);
    return first < survey->pages.count && survey->pages.items[first] << PAGE_BITS < mapping->end;
}

static bool is_wanted(const struct stat *facts, uint64_t inode)
{
    return S_ISREG(facts->st_mode) && (!inode || facts->st_ino == inode);
}

/* -1 unless it is a regular file, and if `inode` is not 0 that one. The path is any user's, and may
 * lead elsewhere by the time that it is opened. */
static int open_file(const char *path, uint64_t inode, struct stat *facts)
{
    int file = stat(path, facts) == 0 && is_wanted(facts, inode)
                   ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                   : -1;
    if (file >= 0 && !(fstat(file, facts) == 0 && is_wanted(facts, inode))) {
        weft_close_descriptor(&file);
    }
    return file;
}

static enum weft_status put(const struct store *store, const char *path, int source,
                            const struct stat *facts, struct weft_error **error)
{
    const char *name = weft_session_text(store->session, BINARIES_FOLDER_NAME "%s", path);
    return weft_store_put(store, (struct stored_file){name, NULL, source, (uint64_t)facts->st_size},
                          error);
}

static enum weft_status save_separate_symbols(struct survey *survey, const char *path,
                                              struct weft_error **error)
{
    struct stat facts;
    if (!path || weft_intern_find(&survey->paths, path, strlen(path))) {
        return WEFT_OK;
    }
    TRY(weft_intern(&survey->paths, path, strlen(path)) ? WEFT_OK : weft_fail_memory(error));
    int source = open_file(path, 0, &facts);
    const enum weft_status status =
        source < 0 ? WEFT_OK : put(survey->store, path, source, &facts, error);
    weft_close_descriptor(&source);
    return status;
}

/* A container's binary, or one that has been replaced, is reached through a process that runs it.
 */
static enum weft_status save_binary(struct survey *survey, const struct mapping *mapping,
                                    struct weft_error **error)
{
    struct session *session = survey->store->session;
    const char *path = mapping->path->bytes;
    struct stat facts;
    int source = open_file(path, mapping->inode, &facts);
    if (source < 0) {
        char link[128];
        (void)snprintf(link, sizeof link, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64,
                       mapping->pid, mapping->start, mapping->end);
        source = open_file(link, mapping->inode, &facts);
    }
    if (source < 0) {
        return WEFT_OK;
    }
    struct binary_facts binary;
    const bool is_data = weft_binary_examine(session, source, NULL, &binary) && !binary.is_elf;
    weft_binary_facts_release(&binary);
    const enum weft_status status =
        is_data ? WEFT_OK : put(survey->store, path, source, &facts, error);
    close(source);
    ((struct mapping *)mapping->path->value)->is_saved = true;
    return status == WEFT_OK ? save_separate_symbols(survey, binary.debug_path, error) : status;
}

static enum weft_status save_binaries(struct survey *survey, struct weft_error **error)
{
    VECTOR_SORT(&survey->pages, compare_pages);
    struct mapping *mappings = survey->mappings.items;
    for (size_t i = 0; i < survey->mappings.count; i++) {
        if (is_touched(survey, &mappings[i])) {
            struct interned *path = mappings[i].path;
            struct mapping *first = path->value = path->value ? path->value : &mappings[i];
            first->is_ambiguous |= first->inode != mappings[i].inode;
        }
    }
    for (size_t i = 0; i < survey->mappings.count; i++) {
        const struct mapping *first = mappings[i].path->value;
        if (first && !first->is_saved && !first->is_ambiguous &&
            first->inode == mappings[i].inode) {
            TRY(save_binary(survey, &mappings[i], error));
        }
    }
    for (size_t i = 0; i < survey->mappings.count; i++) {
        if (mappings[i].path->value == &mappings[i] && !mappings[i].is_saved) {
            weft_session_warn(
                survey->store->session, "%s is not saved, as %s", mappings[i].path->bytes,
                mappings[i].is_ambiguous
                    ? "different files ran under that name, and one would give the other wrong "
                      "names"
                    : "it is gone or cannot be read; its functions will have no names");
        }
    }
    return WEFT_OK;
}

static enum weft_status save_kernel(const struct store *store, struct weft_error **error)
{
    struct buffer text = {0};
    const char *next = weft_host_read(store->session, &text, "/proc/kallsyms");
    while (next && strtoull(next, NULL, 16) == 0) {
        next = *next ? strchr(next + 1, '\n') : NULL;
    }
    enum weft_status status = WEFT_OK;
    if (next) {
        status = weft_store_put(
            store, (struct stored_file){KALLSYMS_FILE_NAME, text.bytes, -1, text.length}, error);
    } else {
        weft_session_warn(
            store->session,
            "the kernel's functions will have no names, as /proc/kallsyms hides their "
            "addresses; that needs root, and `sysctl kernel.kptr_restrict=1`");
    }
    weft_buffer_release(&text);
    return status;
}

enum weft_status weft_save_symbols(const struct store *store, int recording,
                                   struct weft_error **error)
{
    struct survey survey = {.store = store, .splitter = {.name = "the recording"}};
    enum weft_status status = save_kernel(store, error);
    status = status == WEFT_OK ? read_recording(&survey, recording, error) : status;
    status = status == WEFT_OK ? save_binaries(&survey, error) : status;
    weft_splitter_release(&survey.splitter);
    weft_intern_release(&survey.paths);
    weft_map_release(&survey.seen_pages);
    VECTOR_RELEASE(&survey.mappings);
    VECTOR_RELEASE(&survey.pages);
    return status;
}
