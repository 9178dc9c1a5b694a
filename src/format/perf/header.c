/* The sections of perf.data that lie before and after its records. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "format/perf/recording.h"

enum {
    PIPE_HEADER_BYTES = 16,
    FILE_HEADER_BYTES = 104,
    SECTION_BYTES = 16,
    FEATURE_COUNT = 256,
};

struct section {
    uint64_t offset_bytes;
    uint64_t size_bytes;
};

static struct section take_section(struct perf_bytes *bytes)
{
    const uint64_t offset_bytes = weft_perf_take64(bytes);
    return (struct section){offset_bytes, weft_perf_take64(bytes)};
}

static bool is_first_version(const void *bytes)
{
    return memcmp(bytes, "PERFFILE", PERF_MAGIC_BYTES) == 0 ||
           memcmp(bytes, "ELIFFREP", PERF_MAGIC_BYTES) == 0;
}

bool weft_perf_has_magic(const void *bytes)
{
    return memcmp(bytes, "PERFILE2", PERF_MAGIC_BYTES) == 0 ||
           memcmp(bytes, "2ELIFREP", PERF_MAGIC_BYTES) == 0 || is_first_version(bytes);
}

struct loader {
    struct perf_recording *recording;
    struct buffer table;
    struct buffer part; /* that the table points to */
};

static enum weft_status load(const struct perf_recording *recording, struct section section,
                             const char *what, struct buffer *buffer, struct perf_bytes *bytes,
                             struct weft_error **error)
{
    struct input_file *file = recording->found->files.items;
    if (section.offset_bytes > file->size_bytes ||
        section.size_bytes > file->size_bytes - section.offset_bytes) {
        return weft_fail_at(error, WEFT_ERROR_TRUNCATED, file->path, file->size_bytes,
                            "the file ends before the end of %s, %" PRIu64
                            " bytes from byte %" PRIu64,
                            what, section.size_bytes, section.offset_bytes);
    }
    if (section.size_bytes > LIMIT_METADATA_BYTES) {
        return weft_fail_at(error, WEFT_ERROR_LIMIT, file->path, section.offset_bytes,
                            "%s: more than the limit of %d bytes", what, LIMIT_METADATA_BYTES);
    }
    size_t length = (size_t)section.size_bytes;
    char *room = weft_buffer_reserve(buffer, length);
    TRY(room ? weft_file_read(NULL, file, section.offset_bytes, room, &length, error)
             : weft_fail_memory(error));
    *bytes = (struct perf_bytes){(const uint8_t *)room, length, recording->big_endian, false};
    return WEFT_OK;
}

static enum weft_status read_attributes(struct loader *loader, struct section section,
                                        uint64_t entry_bytes, struct weft_error **error)
{
    struct perf_recording *recording = loader->recording;
    if (entry_bytes <= SECTION_BYTES || entry_bytes > section.size_bytes) {
        return weft_fail_at(error, WEFT_ERROR_DAMAGED, recording->found->path, PIPE_HEADER_BYTES,
                            "the header declares %" PRIu64 " bytes of events, of %" PRIu64 " each",
                            section.size_bytes, entry_bytes);
    }
    struct perf_bytes table;
    TRY(load(recording, section, "the list of events", &loader->table, &table, error));
    for (; table.left >= entry_bytes; section.offset_bytes += entry_bytes) {
        struct perf_bytes bytes = table;
        bytes.left = (size_t)entry_bytes - SECTION_BYTES;
        (void)weft_perf_take(&table, bytes.left, 1);
        weft_perf_hash_run(recording, bytes);
        TRY(weft_perf_add_attribute(recording, bytes, section.offset_bytes, error));
        struct perf_attribute *added = recording->attributes.items[recording->attributes.count - 1];
        TRY(load(recording, take_section(&table), "an event's ids", &loader->part, &bytes, error));
        weft_perf_hash_run(recording, bytes);
        while (bytes.left >= sizeof(uint64_t)) {
            TRY(weft_perf_add_id(recording, added, weft_perf_take64(&bytes), error));
        }
    }
    return WEFT_OK;
}

/* The bits are in longs. Those of a big-endian machine of 32 bits show in the first being empty. */
static bool has_feature(const uint8_t *bits, bool big_endian, unsigned feature)
{
    const bool has_short_words = big_endian && weft_load_32(bits + 4, true) == 0;
    const unsigned flip = !big_endian ? 0 : has_short_words ? 3 : 7;
    return bits[feature / 8 ^ flip] >> feature % 8 & 1;
}

static enum weft_status read_features(struct loader *loader, const uint8_t *bits,
                                      struct weft_error **error)
{
    struct perf_recording *recording = loader->recording;
    struct section entry = {recording->data_end_bytes, SECTION_BYTES};
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
        if (!has_feature(bits, recording->big_endian, feature)) {
            continue;
        }
        struct perf_bytes bytes;
        TRY(load(recording, entry, "the table of features", &loader->table, &bytes, error));
        entry.offset_bytes += SECTION_BYTES;
        struct section section = take_section(&bytes);
        const bool is_wanted = weft_perf_wants_feature(feature);
        if (!is_wanted && section.size_bytes > 0) {
            section = (struct section){section.offset_bytes + section.size_bytes - 1, 1};
        }
        TRY(load(recording, section, "a feature", &loader->part, &bytes, error));
        TRY(is_wanted
                ? weft_perf_take_feature(recording, feature, bytes, section.offset_bytes, error)
                : WEFT_OK);
    }
    return WEFT_OK;
}

static enum weft_status read_after_data(struct loader *loader, struct section data,
                                        const uint8_t *bits, struct weft_error **error)
{
    struct perf_recording *recording = loader->recording;
    const struct input_file *file = recording->found->files.items;
    recording->data_end_bytes = file->size_bytes;
    if (data.size_bytes == 0) {
        return weft_fail_at(error, WEFT_ERROR_TRUNCATED, file->path, data.offset_bytes,
                            "the header gives the records no size, and the events' formats are "
                            "missing: the recorder was killed, or is still running");
    }
    if (data.size_bytes > file->size_bytes - data.offset_bytes) {
        return weft_fail_at(error, WEFT_ERROR_TRUNCATED, file->path, file->size_bytes,
                            "the file ends inside its %" PRIu64
                            " bytes of records, and the events' formats were after them",
                            data.size_bytes);
    }
    recording->data_end_bytes = data.offset_bytes + data.size_bytes;
    return read_features(loader, bits, error);
}

static enum weft_status read_sections(struct loader *loader, struct weft_error **error)
{
    struct perf_recording *recording = loader->recording;
    struct found_trace *found = recording->found;
    struct perf_bytes bytes;
    TRY(load(recording, (struct section){0, FILE_HEADER_BYTES}, "the header", &loader->table,
             &bytes, error));
    (void)weft_perf_take(&bytes, PIPE_HEADER_BYTES, 1);
    const uint64_t entry_bytes = weft_perf_take64(&bytes);
    const struct section attributes = take_section(&bytes);
    const struct section data = take_section(&bytes);
    (void)take_section(&bytes);
    uint8_t bits[FEATURE_COUNT / 8] = {0};
    memcpy(bits, bytes.next, MINIMUM(bytes.left, sizeof bits));
    TRY(read_attributes(loader, attributes, entry_bytes, error));
    TRY(load(recording, (struct section){data.offset_bytes, 0}, "the header", &loader->table,
             &bytes, error));
    recording->data_begin_bytes = data.offset_bytes;

    struct weft_error *cause = NULL;
    enum weft_status status = read_after_data(loader, data, bits, &cause);
    if (recording->salvages && weft_is_damage(status)) {
        found->damage = cause;
        return WEFT_OK;
    }
    status = status == WEFT_OK ? WEFT_OK : weft_fail_like(error, cause);
    weft_error_destroy(cause);
    return status;
}

/* With --threads, each writes data.N beside `data`. */
static enum weft_status find_thread_files(struct found_trace *found, struct weft_error **error)
{
    for (unsigned number = 0; number < LIMIT_CPUS; number++) {
        struct stat facts;
        const char *path = weft_arena_printf(&found->arena, "%s.%u", found->path, number);
        if (path && (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode))) {
            break;
        }
        if (!path ||
            !VECTOR_PUSH(&found->files, ((struct input_file){.path = path,
                                                             .size_bytes = (uint64_t)facts.st_size,
                                                             .descriptor = -1}))) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status read_header(struct loader *loader, struct weft_error **error)
{
    struct perf_recording *recording = loader->recording;
    struct found_trace *found = recording->found;
    struct perf_bytes bytes;
    TRY(load(recording, (struct section){0, PIPE_HEADER_BYTES}, "the header", &loader->table,
             &bytes, error));
    const uint8_t *magic = weft_perf_take(&bytes, PERF_MAGIC_BYTES, 1);
    if (!magic || is_first_version(magic)) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, found->path,
                            "this is perf's format from before 2012 (PERFFILE), which Weft does "
                            "not read");
    }
    bytes.big_endian = recording->big_endian = magic[0] == '2';
    recording->is_pipe = weft_perf_take64(&bytes) == PIPE_HEADER_BYTES;
    if (recording->is_pipe) {
        recording->data_begin_bytes = PIPE_HEADER_BYTES;
        recording->data_end_bytes = found->files.items->size_bytes;
        return WEFT_OK;
    }
    TRY(read_sections(loader, error));
    const bool may_be_folder = found->damage && strcmp(weft_file_name(found->path), "data") == 0;
    if ((recording->is_folder || may_be_folder) && !found->files.items->is_member) {
        TRY(find_thread_files(found, error));
    }
    return recording->is_folder && found->files.count == 1
               ? weft_fail_in(error, WEFT_ERROR_INVALID, found->path,
                              "perf record --threads put its samples in data.0 and so on; give "
                              "the whole folder, unpacked")
               : WEFT_OK;
}

enum weft_status weft_perf_read_header(struct perf_recording *recording, struct weft_error **error)
{
    struct loader loader = {.recording = recording};
    const enum weft_status status = read_header(&loader, error);
    weft_buffer_release(&loader.table);
    weft_buffer_release(&loader.part);
    return status;
}
