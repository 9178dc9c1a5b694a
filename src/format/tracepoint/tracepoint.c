#include "format/tracepoint/tracepoint.h"

#include <event-parse.h>
#include <pthread.h>

#include "base/buffer.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "format/tracepoint/tidy.h"

#define PRINT_FORMAT_LABEL "\nprint fmt: "

enum {
    LARGEST_RECORD_BYTES = 1 << 20
};

static pthread_mutex_t traceevent_lock = PTHREAD_MUTEX_INITIALIZER;

void weft_traceevent_lock(void)
{
    pthread_mutex_lock(&traceevent_lock);
}

void weft_traceevent_unlock(void)
{
    pthread_mutex_unlock(&traceevent_lock);
}

static bool is_word_size(uint32_t size_bytes)
{
    return size_bytes == 1 || size_bytes == 2 || size_bytes == 4 || size_bytes == 8;
}

/* For an array that does not state its length. */
static uint8_t element_bytes_of(const char *type, uint8_t long_bytes)
{
    return strstr(type, "64") || strstr(type, "long long")                      ? 8
           : strstr(type, "long") || strchr(type, '*')                          ? long_bytes
           : strstr(type, "16") || strstr(type, "short")                        ? 2
           : strstr(type, "32") || strstr(type, "int ") || strstr(type, "int[") ? 4
                                                                                : 1;
}

static enum field_place place_of(const struct tep_format_field *field, const char *system)
{
    if (field->size == 4 && strncmp(field->type, "__data_loc", strlen("__data_loc")) == 0) {
        return PLACE_DATA_LOC;
    }
    if (field->size == 4 && strncmp(field->type, "__rel_loc", strlen("__rel_loc")) == 0) {
        return PLACE_REL_LOC;
    }
    /* A stack is declared with eight callers, and recorded with as many as it has. */
    const bool is_stack = strcmp(system, "ftrace") == 0 && strcmp(field->name, "caller") == 0;
    return field->size == 0 || is_stack ? PLACE_TAIL : PLACE_FIXED;
}

static bool is_address(const struct tep_format_field *field)
{
    static const char *const names[] = {"ip",   "parent_ip", "caller",
                                        "func", "call_site", "__probe_ip"};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        is_named |= strcmp(field->name, names[i]) == 0;
    }
    return strchr(field->type, '*') || (is_named && strstr(field->type, "unsigned long"));
}

static struct tracepoint_field convert(const struct tep_format_field *field, const char *system,
                                       uint8_t long_bytes)
{
    const uint32_t size = (uint32_t)field->size;
    struct tracepoint_field own = {.place = place_of(field, system),
                                   .offset_bytes = (uint32_t)field->offset,
                                   .size_bytes = size};
    const bool is_fixed = own.place == PLACE_FIXED;
    const bool is_list = !is_fixed || (field->flags & TEP_FIELD_IS_ARRAY) || !is_word_size(size);
    uint32_t element_bytes = !is_list ? size
                             : is_fixed && field->arraylen > 0
                                 ? size / field->arraylen
                                 : element_bytes_of(field->type, long_bytes);
    if (!is_word_size(element_bytes) || (is_fixed && size % element_bytes != 0)) {
        element_bytes = 1;
    }
    own.is_text = is_list && element_bytes == 1 && strstr(field->type, "char") &&
                  !strstr(field->type, "unsigned");
    own.is_array = is_list && !own.is_text;
    own.element = (struct number_shape){(uint8_t)element_bytes, field->flags & TEP_FIELD_IS_SIGNED,
                                        is_address(field)};
    own.size_bytes = own.place == PLACE_TAIL ? 0 : size;
    return own;
}

static void join_runs(struct tracepoint *tracepoint, struct tracepoint_field *runs)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        const bool is_fixed = field->place == PLACE_FIXED;
        struct tracepoint_field *last = count > 0 ? &runs[count - 1] : NULL;
        if (is_fixed && last && last->place == PLACE_FIXED &&
            last->offset_bytes + last->size_bytes == field->offset_bytes) {
            last->size_bytes += field->size_bytes;
        } else {
            runs[count++] = *field;
        }
        tracepoint->varying_count += !is_fixed;
        tracepoint->fixed_bytes += is_fixed ? field->size_bytes : 0;
        tracepoint->least_bytes =
            MAXIMUM(tracepoint->least_bytes, field->offset_bytes + field->size_bytes);
    }
    tracepoint->runs = runs;
    tracepoint->run_count = count;
    tracepoint->is_short =
        count == 1 && tracepoint->varying_count == 0 && runs->size_bytes <= PACK_STEP_BYTES;
    tracepoint->short_offset_bytes = count > 0 ? runs->offset_bytes : 0;
}

/* A probe may call an argument as another is called. */
static const char *distinct_name(struct arena *arena, const struct tracepoint *tracepoint,
                                 const char *name)
{
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        if (strcmp(tracepoint->fields[i].name, name) == 0) {
            return weft_arena_printf(arena, "%s_%u", name, tracepoint->field_count);
        }
    }
    return weft_arena_text(arena, name);
}

static enum weft_status take_event(struct arena *arena, struct tracepoint_abi abi,
                                   const struct tep_event *event, struct error_place place,
                                   struct tracepoint *tracepoint, struct weft_error **error)
{
    const size_t count = (size_t)event->format.nr_common + (size_t)event->format.nr_fields;
    if (count > LIMIT_TRACEPOINT_FIELDS) {
        return weft_fail_at(error, WEFT_ERROR_LIMIT, place.path, place.offset_bytes,
                            "a tracepoint has more than the limit of %d fields",
                            LIMIT_TRACEPOINT_FIELDS);
    }
    struct tracepoint_field *fields = weft_arena_array(arena, 2 * count + 1, sizeof *fields);
    if (!fields || !tracepoint->name) {
        return weft_fail_memory(error);
    }
    tracepoint->id = (uint32_t)event->id;
    tracepoint->fields = fields;
    const struct tep_format_field *lists[] = {event->format.common_fields, event->format.fields};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const struct tep_format_field *field = lists[i]; field; field = field->next) {
            if (!field->name || !field->type || field->offset < 0 || field->size < 0 ||
                (int64_t)field->offset + field->size > LARGEST_RECORD_BYTES) {
                return weft_fail_at(error, WEFT_ERROR_DAMAGED, place.path, place.offset_bytes,
                                    "a tracepoint's format has a field that no record could hold");
            }
            if (strcmp(field->name, "common_type") == 0) {
                continue;
            }
            struct tracepoint_field own = convert(field, tracepoint->system, abi.long_bytes);
            own.is_common = i == 0;
            if (!(own.name = distinct_name(arena, tracepoint, field->name))) {
                return weft_fail_memory(error);
            }
            fields[tracepoint->field_count++] = own;
        }
    }
    join_runs(tracepoint, fields + count);
    return WEFT_OK;
}

static enum weft_status fail_format(struct error_place place, struct weft_error **error)
{
    return weft_fail_at(error, WEFT_ERROR_DAMAGED, place.path, place.offset_bytes,
                        "a tracepoint's format cannot be parsed");
}

static enum weft_status parse_fields(struct arena *arena, struct tracepoint_abi abi,
                                     const struct buffer *text, struct error_place place,
                                     struct tracepoint *tracepoint, struct weft_error **error)
{
    struct tep_handle *handle = text->failed ? NULL : tep_alloc();
    if (!handle) {
        return weft_fail_memory(error);
    }
    tep_set_long_size(handle, abi.long_bytes);
    struct tep_event *event = NULL;
    /* Under its own name, libtraceevent would treat some of ftrace's events apart. */
    const enum tep_errno outcome = tep_parse_format(handle, &event, text->bytes, text->length, "");
    const enum weft_status status = outcome == TEP_ERRNO__MEM_ALLOC_FAILED ? weft_fail_memory(error)
                                    : outcome == 0 && event
                                        ? take_event(arena, abi, event, place, tracepoint, error)
                                        : fail_format(place, error);
    tep_free(handle);
    return status;
}

enum weft_status weft_tracepoint_parse(struct arena *arena, struct tracepoint_abi abi,
                                       const char *system, const char *text, size_t length,
                                       struct error_place place, struct tracepoint *tracepoint,
                                       struct weft_error **error)
{
    if (length > LIMIT_TRACEPOINT_FORMAT_BYTES) {
        return weft_fail_at(error, WEFT_ERROR_LIMIT, place.path, place.offset_bytes,
                            "a tracepoint's format is longer than the limit of %d bytes",
                            LIMIT_TRACEPOINT_FORMAT_BYTES);
    }
    /* The print format is C, of which libtraceevent knows a part. Fields must not depend on it. */
    const char *label = memmem(text, length, PRINT_FORMAT_LABEL, strlen(PRINT_FORMAT_LABEL));
    const char *print = label ? label + strlen(PRINT_FORMAT_LABEL) : text + length;
    *tracepoint = (struct tracepoint){
        .system = weft_arena_text(arena, system),
        .big_endian = abi.big_endian,
        .print_format = weft_arena_copy(arena, print, (size_t)(text + length - print))};
    if (!tracepoint->system || !tracepoint->print_format) {
        return weft_fail_memory(error);
    }
    struct buffer fields = {0};
    struct buffer tidy = {0};
    weft_buffer_append(&fields, text, label ? (size_t)(label - text) : length);
    enum weft_status status = fields.failed ? weft_fail_memory(error) : WEFT_OK;
    if (status == WEFT_OK && (!fields.bytes || !weft_format_tidy(fields.bytes, &tidy))) {
        status = fail_format(place, error);
    }
    if (status == WEFT_OK) {
        const char *name = strchr(fields.bytes, ' ') + 1;
        tracepoint->name = weft_arena_copy(arena, name, strcspn(name, "\n"));
        weft_traceevent_lock();
        status = parse_fields(arena, abi, &tidy, place, tracepoint, error);
        weft_traceevent_unlock();
    }
    weft_buffer_release(&tidy);
    weft_buffer_release(&fields);
    return status;
}

void weft_tracepoint_declare(const struct tracepoint *tracepoint, struct members *context,
                             struct members *payload)
{
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        struct members *members = field->is_common ? context : payload;
        const uint32_t size_bytes = field->place == PLACE_FIXED ? field->size_bytes : 0;
        members->big_endian = tracepoint->big_endian;
        if (field->is_text) {
            weft_members_add_text(members, field->name, size_bytes);
        } else if (field->is_array) {
            weft_members_add_array(members, field->name, field->element,
                                   size_bytes / field->element.size_bytes, sizeof(uint32_t));
        } else {
            weft_members_add_number(members, field->name, field->element);
        }
    }
}

static bool locate(const struct tracepoint_field *field, bool big_endian, const uint8_t *record,
                   size_t size_bytes, size_t *start, size_t *length)
{
    *start = field->offset_bytes;
    *length = size_bytes - *start;
    if (field->place != PLACE_TAIL) {
        const uint32_t location = weft_load_32(record + *start, big_endian);
        *start =
            (location & 0xffff) + (field->place == PLACE_REL_LOC ? *start + sizeof location : 0);
        *length = location >> 16;
    }
    return *start <= size_bytes && *length <= size_bytes - *start;
}

bool weft_tracepoint_varying_fit(const struct tracepoint *tracepoint, const uint8_t *record,
                                 size_t size_bytes)
{
    size_t start = 0;
    size_t length = 0;
    for (uint32_t i = 0; i < tracepoint->run_count; i++) {
        const struct tracepoint_field *run = &tracepoint->runs[i];
        if (run->place != PLACE_FIXED &&
            !locate(run, tracepoint->big_endian, record, size_bytes, &start, &length)) {
            return false;
        }
    }
    return true;
}

uint8_t *weft_tracepoint_pack_varying(const struct tracepoint_field *field, bool big_endian,
                                      const uint8_t *record, size_t size_bytes, uint8_t *out)
{
    size_t start = 0;
    size_t length = 0;
    if (!locate(field, big_endian, record, size_bytes, &start, &length)) {
        return NULL;
    }
    if (field->is_text) {
        length = weft_find_zero(record + start, length);
        memcpy(out, record + start, length);
        out[length] = '\0';
        return out + length + 1;
    }
    const uint32_t count = (uint32_t)(length / field->element.size_bytes);
    length = (size_t)count * field->element.size_bytes;
    return mempcpy(weft_put_32(out, count, big_endian), record + start, length);
}
