/* What perf.data says beside its records: the machine, the events' names and their formats. */
#include "base/limits.h"
#include "format/perf/records.h"

enum {
    FEATURE_HOSTNAME = 3,
    FEATURE_RELEASE = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_FOLDER = 24,
    FEATURE_SIMPLEPERF_META = 129,
};

#define TRACING_MAGIC "\x17\x08\x44tracing"

/* Up to its NUL. Empty on failure. */
static const char *take_terminated(struct perf_bytes *bytes)
{
    const size_t length = strnlen((const char *)bytes->next, bytes->left);
    const char *text = (const char *)weft_perf_take(bytes, length + 1, 1);
    return text ? text : "";
}

/* After its length. NULL when memory runs out. */
static const char *take_counted(struct arena *arena, struct perf_bytes *bytes)
{
    const uint32_t length = weft_perf_take32(bytes);
    const char *text = (const char *)weft_perf_take(bytes, length, 1);
    return text ? weft_arena_copy(arena, text, strnlen(text, length)) : "";
}

struct formats {
    struct perf_recording *recording;
    struct perf_bytes *bytes;
    struct tracepoint_abi abi;
    const uint8_t *start;
    uint64_t offset_bytes;
};

static enum weft_status take_system(const struct formats *formats, const char *system,
                                    struct weft_error **error)
{
    struct perf_recording *recording = formats->recording;
    struct perf_bytes *bytes = formats->bytes;
    struct arena *arena = &recording->found->arena;
    for (uint32_t left = weft_perf_take32(bytes); left > 0; left--) {
        const uint64_t length = weft_perf_take64(bytes);
        const uint8_t *text = weft_perf_take(bytes, length, 1);
        if (!text) {
            break;
        }
        const struct error_place place = {
            recording->found->path, (int64_t)formats->offset_bytes + (text - formats->start), 0};
        struct tracepoint *tracepoint = ARENA_NEW(arena, struct tracepoint);
        TRY(tracepoint ? weft_tracepoint_parse(arena, formats->abi, system, (const char *)text,
                                               (size_t)length, place, tracepoint, error)
                       : weft_fail_memory(error));
        if (!weft_map_put(&recording->tracepoint_by_id, tracepoint->id, tracepoint)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

/* The front of a trace.dat of version 6. */
static enum weft_status take_tracing_data(struct perf_recording *recording,
                                          struct perf_bytes *bytes, uint64_t offset_bytes,
                                          struct weft_error **error)
{
    struct formats formats = {recording, bytes, .start = bytes->next, .offset_bytes = offset_bytes};
    const uint8_t *magic = weft_perf_take(bytes, strlen(TRACING_MAGIC), 1);
    (void)take_terminated(bytes);
    const uint8_t *machine = weft_perf_take(bytes, 2 + sizeof(uint32_t), 1);
    if (!magic || !machine || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0) {
        bytes->failed = true;
        return WEFT_OK;
    }
    formats.abi = (struct tracepoint_abi){machine[0] != 0, machine[1] == 4 ? 4 : 8};
    bytes->big_endian = formats.abi.big_endian;
    for (int header = 0; header < 2; header++) {
        (void)take_terminated(bytes);
        (void)weft_perf_take(bytes, weft_perf_take64(bytes), 1);
    }
    enum weft_status status = take_system(&formats, "ftrace", error);
    for (uint32_t left = weft_perf_take32(bytes); left > 0 && !bytes->failed && status == WEFT_OK;
         left--) {
        status = take_system(&formats, take_terminated(bytes), error);
    }
    weft_perf_link_tracepoints(recording);
    return status;
}

static bool take_event_names(struct perf_recording *recording, struct perf_bytes *bytes)
{
    const uint32_t count = weft_perf_take32(bytes);
    const uint32_t attribute_bytes = weft_perf_take32(bytes);
    for (uint32_t i = 0; i < count && !bytes->failed; i++) {
        (void)weft_perf_take(bytes, attribute_bytes, 1);
        const uint32_t id_count = weft_perf_take32(bytes);
        const char *name = take_counted(&recording->found->arena, bytes);
        (void)weft_perf_take(bytes, id_count, sizeof(uint64_t));
        if (!name) {
            return false;
        }
        if (i < recording->attributes.count) {
            recording->attributes.items[i]->name = name;
        }
    }
    return true;
}

static bool take_simpleperf_meta(struct perf_recording *recording, struct perf_bytes bytes)
{
    while (!bytes.failed) {
        const char *key = take_terminated(&bytes);
        const char *value = take_terminated(&bytes);
        if (strcmp(key, "event_type_info") == 0) {
            recording->event_types = weft_arena_text(&recording->found->arena, value);
            return recording->event_types;
        }
    }
    return true;
}

void weft_perf_write_build_id(const uint8_t *bytes, size_t length, char *text)
{
    for (size_t i = 0; i < length; i++) {
        *text++ = "0123456789abcdef"[bytes[i] >> 4];
        *text++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *text = '\0';
}

bool weft_perf_note_build_id(struct perf_recording *recording, const char *path, size_t length,
                             const char *id)
{
    struct interned *entry = weft_intern(&recording->build_ids, path, length);
    /* Two binaries had that path, and nothing says which mapping is of which. */
    const bool is_ambiguous = entry && entry->value && strcmp(entry->value, id) != 0;
    return entry &&
           (entry->value = weft_arena_text(&recording->found->arena, is_ambiguous ? "?" : id));
}

/* Each is a record: a pid, the id with its length after it, and the path. Events can be read
 * without them, so what makes no sense only ends the list. */
static bool take_build_ids(struct perf_recording *recording, struct perf_bytes bytes)
{
    enum {
        ID_AT = RECORD_HEADER_BYTES + sizeof(int32_t),
        PATH_AT = ID_AT + BUILD_ID_BYTES + sizeof(uint32_t),
    };
    while (bytes.left > PATH_AT) {
        const uint32_t size = weft_record_size(bytes.next, bytes.big_endian);
        const uint8_t *record = size > PATH_AT ? weft_perf_take(&bytes, size, 1) : NULL;
        if (!record) {
            break;
        }
        const bool has_size = weft_record_misc(record, bytes.big_endian) & MISC_HAS_BUILD_ID_SIZE;
        char id[2 * BUILD_ID_BYTES + 1];
        weft_perf_write_build_id(record + ID_AT,
                                 has_size ? MINIMUM(record[ID_AT + BUILD_ID_BYTES], BUILD_ID_BYTES)
                                          : BUILD_ID_BYTES,
                                 id);
        const char *path = (const char *)record + PATH_AT;
        if (!weft_perf_note_build_id(recording, path, strnlen(path, size - PATH_AT), id)) {
            return false;
        }
    }
    return true;
}

static void take_command_line(struct perf_recording *recording, struct perf_bytes bytes)
{
    static const char option[] = "--switch-o"; /* perf takes any unique start of a name */
    weft_perf_hash_run(recording, bytes);
    for (uint32_t left = weft_perf_take32(&bytes); left > 0 && !bytes.failed; left--) {
        const uint32_t length = weft_perf_take32(&bytes);
        const uint8_t *word = weft_perf_take(&bytes, length, 1);
        recording->is_rotated |=
            word && length >= strlen(option) && memcmp(word, option, strlen(option)) == 0;
    }
}

bool weft_perf_wants_feature(uint64_t feature)
{
    return feature == FEATURE_BUILD_IDS || feature == FEATURE_TRACING_DATA ||
           feature == FEATURE_HOSTNAME || feature == FEATURE_RELEASE ||
           feature == FEATURE_ARCHITECTURE || feature == FEATURE_EVENT_NAMES ||
           feature == FEATURE_FOLDER || feature == FEATURE_SIMPLEPERF_META ||
           feature == FEATURE_COMMAND_LINE;
}

enum weft_status weft_perf_take_feature(struct perf_recording *recording, uint64_t feature,
                                        struct perf_bytes bytes, uint64_t offset_bytes,
                                        struct weft_error **error)
{
    struct found_trace *found = recording->found;
    const char **text = feature == FEATURE_HOSTNAME       ? &found->producer.hostname
                        : feature == FEATURE_RELEASE      ? &found->producer.kernel_release
                        : feature == FEATURE_ARCHITECTURE ? &found->producer.architecture
                                                          : NULL;
    bool fits = true;
    if (text && bytes.left > 0) {
        fits = (*text = take_counted(&found->arena, &bytes)) != NULL;
        *text = fits && **text ? *text : NULL;
    } else if (feature == FEATURE_TRACING_DATA) {
        TRY(take_tracing_data(recording, &bytes, offset_bytes, error));
    } else if (feature == FEATURE_BUILD_IDS) {
        fits = take_build_ids(recording, bytes);
    } else if (feature == FEATURE_COMMAND_LINE) {
        take_command_line(recording, bytes);
    } else if (feature == FEATURE_EVENT_NAMES) {
        fits = take_event_names(recording, &bytes);
    } else if (feature == FEATURE_SIMPLEPERF_META) {
        fits = take_simpleperf_meta(recording, bytes);
    }
    recording->is_folder |= feature == FEATURE_FOLDER;
    if (!fits) {
        return weft_fail_memory(error);
    }
    return bytes.failed
               ? weft_fail_at(error, WEFT_ERROR_DAMAGED, found->path, offset_bytes,
                              "%s cannot be parsed",
                              text                              ? "the description of the machine"
                              : feature == FEATURE_TRACING_DATA ? "the list of tracepoint formats"
                                                                : "the list of event names")
               : WEFT_OK;
}
