/* Turns the state that `weft record` saved beside a recording into records of that recording. */
#include "format/perf/state.h"

#include <inttypes.h>

#include "base/bisect.h"
#include "base/intern.h"
#include "base/json.h"
#include "base/limits.h"
#include "format/perf/records.h"
#include "trace/group.h"

enum {
    LONGEST_TEXT_BYTES = 4096,
    MOST_NUMBERS = 4,
    RAW_CLOCK_ID = 4,
};

/* A member of the state: rows of numbers and then perhaps a text, which are its class's fields. */
static const struct list {
    const char *key;
    enum perf_class class_id;
    uint8_t number_count;
    uint8_t number_bytes;
    bool has_text;
} lists[] = {
    {"threads", PERF_STATE_THREAD, 4, 4, true}, {"cgroups", PERF_STATE_CGROUP, 1, 4, true},
    {"files", PERF_STATE_FILE, 3, 4, true},     {"disks", PERF_STATE_DISK, 1, 8, true},
    {"sent", PERF_STATE_SENT, 2, 8, false},     {"received", PERF_STATE_RECEIVED, 2, 8, false},
};

struct stamp {
    uint64_t time_ns;
    uint64_t key;
    const struct list *list;
    int32_t cpu; /* or -1 */
};

struct state_reader {
    struct perf_recording *recording;
    const char *path;
    struct buffer *records;
    uint32_t first_cpu;
    VECTOR(struct stamp) stamps;
};

static void put(const struct state_reader *reader, uint64_t value, size_t size_bytes)
{
    const bool big_endian = reader->recording->big_endian;
    value = big_endian ? htobe64(value) : htole64(value);
    weft_buffer_append(reader->records,
                       (const char *)&value + (big_endian ? sizeof value - size_bytes : 0),
                       size_bytes);
}

static void put_head(const struct state_reader *reader, const struct list *list,
                     struct record_place place, size_t field_bytes)
{
    put(reader, RECORD_STATE, sizeof(uint32_t));
    put(reader, list->class_id, sizeof(uint16_t));
    put(reader, RECORD_HEADER_BYTES + sizeof place.time_ns + sizeof place.cpu + field_bytes,
        sizeof(uint16_t));
    put(reader, place.time_ns, sizeof place.time_ns);
    put(reader, place.cpu, sizeof place.cpu);
}

/* NULL unless it is there, and of that type. */
static struct json_object *typed(struct json_object *value, enum json_type type)
{
    return json_object_is_type(value, type) ? value : NULL;
}

static struct json_object *member(struct json_object *object, const char *key, enum json_type type)
{
    return typed(typed(object, json_type_object) ? json_object_object_get(object, key) : NULL,
                 type);
}

static enum weft_status take_row(struct state_reader *reader, const struct list *list,
                                 struct json_object *row, size_t index, struct weft_error **error)
{
    uint64_t numbers[MOST_NUMBERS] = {0};
    bool is_sound = typed(row, json_type_array);
    for (size_t i = 0; is_sound && i < list->number_count; i++) {
        struct json_object *number = typed(json_object_array_get_idx(row, i), json_type_int);
        numbers[i] = (uint64_t)json_object_get_int64(number);
        is_sound = number && numbers[i] < (list->number_bytes == 4 ? INT32_MAX : INT64_MAX);
    }
    const char *text =
        !is_sound || !list->has_text
            ? ""
            : json_object_get_string(
                  typed(json_object_array_get_idx(row, list->number_count), json_type_string));
    if (!is_sound || !text || strlen(text) > LONGEST_TEXT_BYTES) {
        return weft_fail_in(error, WEFT_ERROR_DAMAGED, reader->path,
                            "row %zu of \"%s\" is not %u numbers%s", index + 1, list->key,
                            list->number_count, list->has_text ? " and a name" : "");
    }
    if (!list->has_text) {
        const struct stamp stamp = {numbers[0], numbers[1], list, -1};
        return VECTOR_PUSH(&reader->stamps, stamp) ? WEFT_OK : weft_fail_memory(error);
    }
    put_head(reader, list, (struct record_place){0, reader->first_cpu},
             (size_t)list->number_count * list->number_bytes + strlen(text));
    for (size_t i = 0; i < list->number_count; i++) {
        put(reader, numbers[i], list->number_bytes);
    }
    weft_buffer_append_text(reader->records, text);
    return WEFT_OK;
}

static int compare_stamps(const void *left, const void *right)
{
    const struct stamp *a = left;
    const struct stamp *b = right;
    const int order = a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
                                               : COMPARE(b->list->class_id, a->list->class_id);
    return order ? order : COMPARE(a->key, b->key);
}

static void claim_stamps(struct state_reader *reader, const struct perf_extent *extent, int32_t cpu)
{
    const uint64_t begin_ns = MAXIMUM(extent->first_ns, reader->recording->first_ns);
    const uint64_t end_ns = MINIMUM(extent->last_ns, reader->recording->last_ns);
    struct stamp *stamps = reader->stamps.items;
    size_t first = BISECT(i, reader->stamps.count, stamps[i].time_ns <= begin_ns);
    for (; first < reader->stamps.count && stamps[first].time_ns < end_ns && stamps[first].cpu < 0;
         first++) {
        stamps[first].cpu = cpu;
    }
}

/* Each goes to a CPU that has events around it, so that it shortens no loss and lengthens no
 * recording. */
static void put_stamps(struct state_reader *reader)
{
    VECTOR_SORT(&reader->stamps, compare_stamps);
    for (size_t i = 0; i < reader->recording->cpus.count; i++) {
        const struct perf_cpu *cpu = reader->recording->cpus.items[i];
        for (size_t k = 0; cpu && k < cpu->extents.count; k++) {
            claim_stamps(reader, &cpu->extents.items[k], (int32_t)i);
        }
    }
    for (size_t i = 0; i < reader->stamps.count; i++) {
        const struct stamp *stamp = &reader->stamps.items[i];
        if (stamp->cpu >= 0) {
            put_head(reader, stamp->list,
                     (struct record_place){stamp->time_ns, (uint32_t)stamp->cpu},
                     sizeof stamp->key);
            put(reader, stamp->key, sizeof stamp->key);
        }
    }
}

static bool is_of_recording(const struct perf_recording *recording, struct json_object *state)
{
    const char *hostname = json_object_get_string(member(state, "hostname", json_type_string));
    return weft_same_text(hostname, recording->found->producer.hostname) &&
           recording->attributes.count > 0 &&
           recording->attributes.items[0]->clock_id == RAW_CLOCK_ID;
}

static enum weft_status take_state(struct state_reader *reader, struct json_object *state,
                                   struct weft_error **error)
{
    struct perf_recording *recording = reader->recording;
    const char *format = json_object_get_string(member(state, "format", json_type_string));
    const int64_t version = json_object_get_int64(member(state, "version", json_type_int));
    const char *boot_id = json_object_get_string(member(state, "boot_id", json_type_string));
    struct json_object *offset = member(state, "realtime_offset_ns", json_type_int);
    if (weft_same_text(format, STATE_FORMAT_NAME) && version > STATE_VERSION) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, reader->path,
                            "it is of version %" PRId64 ", and this Weft reads up to %d", version,
                            STATE_VERSION);
    }
    if (version < 1 || !boot_id || !offset) {
        return weft_fail_in(error, WEFT_ERROR_DAMAGED, reader->path,
                            "it lacks its version, the boot's id or the wall clock");
    }
    if (!is_of_recording(recording, state)) {
        return weft_found_warn(recording->found, reader->path,
                               "left out, as it is of another recording", error);
    }
    for (const struct list *list = lists; list < lists + COUNT_OF(lists); list++) {
        struct json_object *rows = member(state, list->key, json_type_array);
        for (size_t i = 0; rows && i < json_object_array_length(rows); i++) {
            TRY(take_row(reader, list, json_object_array_get_idx(rows, i), i, error));
        }
    }
    put_stamps(reader);
    recording->realtime_offset_ns = json_object_get_int64(offset);
    recording->boot_id = weft_arena_text(&recording->found->arena, boot_id);
    return recording->boot_id && !reader->records->failed ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status parse(struct state_reader *reader, const struct buffer *text,
                              struct weft_error **error)
{
    struct json_tokener *tokener = json_tokener_new();
    struct json_object *state = NULL;
    enum weft_status status = WEFT_OK;
    if (!tokener || !weft_json_parse(tokener, text->bytes, text->length, &state)) {
        status = weft_fail_memory(error);
    } else if (!state) {
        status =
            weft_fail_at(error, WEFT_ERROR_DAMAGED, reader->path,
                         json_tokener_get_parse_end(tokener), "this is not JSON, or it is cut");
    } else {
        status = take_state(reader, state, error);
    }
    json_object_put(state);
    if (tokener) {
        json_tokener_free(tokener);
    }
    return status;
}

/* Another program may have a file of that name. */
static enum weft_status recognise(struct input_file *file, bool *recognised,
                                  struct weft_error **error)
{
    char head[64] = "";
    size_t length = file->path ? (size_t)MINIMUM(sizeof head - 1, file->size_bytes) : 0;
    TRY(length > 0 ? weft_file_read(NULL, file, 0, head, &length, error) : WEFT_OK);
    *recognised = strstr(head, "\"" STATE_FORMAT_NAME "\"");
    return WEFT_OK;
}

enum weft_status weft_perf_read_state(struct perf_recording *recording, struct buffer *records,
                                      struct weft_error **error)
{
    struct found_trace *found = recording->found;
    if (strcmp(weft_file_name(found->path), RECORDING_FILE_NAME) != 0 ||
        recording->cpus.count == 0) {
        return WEFT_OK;
    }
    struct input_file file;
    bool recognised = false;
    TRY(weft_found_beside(found, STATE_FILE_NAME, &found->arena, &file, error));
    TRY(recognise(&file, &recognised, error));
    if (!recognised) {
        return WEFT_OK;
    }
    struct state_reader reader = {recording, file.path, records, 0, {0}};
    while (reader.first_cpu + 1 < recording->cpus.count &&
           !recording->cpus.items[reader.first_cpu]) {
        reader.first_cpu++;
    }
    struct buffer text = {0};
    struct weft_error *cause = NULL;
    enum weft_status status = weft_file_read_whole(&file, LIMIT_METADATA_BYTES, &text, &cause);
    if (status == WEFT_OK) {
        recording->state_hash = weft_hash_bytes(text.bytes, text.length);
        status = parse(&reader, &text, &cause);
    }
    if (status == WEFT_ERROR_DAMAGED && recording->salvages) {
        records->length = 0;
        status =
            weft_found_warn(found, "the saved state is left out", weft_error_message(cause), error);
    } else if (status != WEFT_OK) {
        status = weft_fail_like(error, cause);
    }
    weft_error_destroy(cause);
    weft_buffer_release(&text);
    VECTOR_RELEASE(&reader.stamps);
    return status;
}
