/* Splits the text into fragments, and adds what each declares to the schema. */
#include <ctype.h>
#include <string.h>

#include "base/json.h"
#include "format/ctf/metadata/classes.h"
#include "format/ctf/metadata/json/json.h"
#include "format/ctf/metadata/json/object.h"
#include "format/ctf/metadata/json/vocabulary.h"

enum {
    /* A structure takes three levels of JSON; the rest is room for attributes. */
    JSON_DEPTH = 4 * LIMIT_TYPE_DEPTH,
    /* json-c takes up to 800 bytes for a value that is written in two. */
    MOST_VALUES_IN_FRAGMENT = 1 << 19,
};

struct fragments {
    struct json_reader reader;
    struct schema *schema;
    struct json_tokener *tokener;
    struct expansion expansion;
    struct class_list classes;
    bool has_preamble;
    bool has_trace_class;
    bool is_in_body;
};

static enum weft_status read_uuid(const struct object *preamble, struct schema *schema)
{
    struct json_object *uuid = NULL;
    TRY(weft_json_get(preamble, "uuid", json_type_array, &uuid));
    schema->has_uuid = uuid != NULL;
    for (size_t i = 0; uuid && i < sizeof schema->uuid; i++) {
        const struct json_object *byte = json_object_array_get_idx(uuid, i);
        const int64_t value = json_object_get_int64(byte);
        if (json_object_array_length(uuid) != sizeof schema->uuid ||
            !json_object_is_type(byte, json_type_int) || value < 0 || value > UINT8_MAX) {
            return weft_json_fail(preamble, "`uuid` must be 16 integers from 0 to 255");
        }
        schema->uuid[i] = (uint8_t)value;
    }
    return WEFT_OK;
}

static enum weft_status read_preamble(struct fragments *fragments, const struct object *object)
{
    uint64_t version = 0;
    TRY(weft_json_allow(object, PROPERTIES("version", "uuid")));
    TRY(weft_json_get_unsigned(object, "version", &version));
    if (version != 2) {
        return weft_json_fail(object, "`version` must be 2");
    }
    fragments->has_preamble = true;
    return read_uuid(object, fragments->schema);
}

static enum weft_status read_alias(struct fragments *fragments, const struct object *object)
{
    struct name *name = NULL;
    struct json_object *json = NULL;
    const struct draft_type *type = NULL;
    TRY(weft_json_allow(object, PROPERTIES("name", "field-class")));
    TRY(weft_json_get_name(object, "name", &name));
    if (!name) {
        return weft_json_require(object, "name", NULL);
    }
    if (weft_map_get(&fragments->reader.aliases, name->number)) {
        return weft_json_fail(object, "`%s` is declared twice", name->text);
    }
    TRY(weft_json_require(object, "field-class", &json));
    TRY(weft_json_read_field_class(object, json, &type));
    return weft_map_put(&fragments->reader.aliases, name->number, (void *)type)
               ? WEFT_OK
               : weft_fail_memory(fragments->reader.draft->error);
}

/* What `type` lacks to have that role, or NULL. */
static const char *find_unmet_need(const struct fragments *fragments, const struct weft_type *type,
                                   const struct role_word *word)
{
    const struct expansion *expansion = &fragments->expansion;
    if (!(word->scopes & (1U << expansion->scope))) {
        return "belongs in another scope";
    }
    switch (word->role) {
    case ROLE_MAGIC:
        return type->size_bits == 32 &&
                       type == expansion->scopes[expansion->scope].type->children[0].type
                   ? NULL
                   : "needs the first member, with 32 bits";
    case ROLE_METADATA_UUID:
        return fragments->schema->has_uuid ? NULL : "needs a `uuid` in the preamble";
    case ROLE_CLOCK:
    case ROLE_PACKET_END:
        return expansion->clock ? NULL : "needs a `default-clock-class-id`";
    default:
        return NULL;
    }
}

static enum weft_status check_roles(const struct fragments *fragments, const struct object *object,
                                    const struct weft_type *type)
{
    const struct role_word *word = NULL;
    for (size_t i = 0; type->roles && (word = weft_json_role(i)); i++) {
        const char *need = type->roles & word->role ? find_unmet_need(fragments, type, word) : NULL;
        if (need) {
            return weft_json_fail(object, "role `%s` in the %s %s", word->text,
                                  weft_scope_phrase(fragments->expansion.scope), need);
        }
    }
    for (uint32_t i = 0; i < type->child_count; i++) {
        TRY(check_roles(fragments, object, type->children[i].type));
    }
    return WEFT_OK;
}

static enum weft_status read_scope(struct fragments *fragments, const struct object *object,
                                   enum weft_scope scope, struct weft_type **type)
{
    struct json_object *json = NULL;
    const struct draft_type *declared = NULL;
    if (json_object_object_get_ex(object->json, weft_json_scope_property(scope), &json)) {
        TRY(weft_json_read_field_class(object, json, &declared));
    }
    TRY(weft_expand_scope(&fragments->expansion, scope, declared, type));
    return *type ? check_roles(fragments, object, *type) : WEFT_OK;
}

static enum weft_status read_environment(const struct object *object, struct schema *schema)
{
    struct json_object *environment = NULL;
    TRY(weft_json_get(object, "environment", json_type_object, &environment));
    if (!environment) {
        return WEFT_OK;
    }
    struct object table;
    struct json_object_iter property;
    TRY(weft_json_enter(object, environment, "the environment", &table));
    json_object_object_foreachC(environment, property)
    {
        struct env_entry entry = {.name = weft_arena_text(&schema->arena, property.key)};
        if (json_object_is_type(property.val, json_type_int)) {
            entry.integer = json_object_get_int64(property.val);
            if (entry.integer == INT64_MAX) {
                entry.integer = (int64_t)json_object_get_uint64(property.val);
            }
        } else {
            TRY(weft_json_get_text(&table, property.key, &entry.text));
        }
        if (!entry.name || !VECTOR_PUSH(&schema->env, entry)) {
            return weft_fail_memory(object->reader->draft->error);
        }
    }
    return WEFT_OK;
}

#define IDENTITY "namespace", "name", "uid"

static enum weft_status read_trace_class(struct fragments *fragments, const struct object *object)
{
    struct schema *schema = fragments->schema;
    if (fragments->has_trace_class || schema->streams.count > 0) {
        return weft_json_fail(object, "there can be only one, before any data stream class");
    }
    fragments->has_trace_class = true;
    TRY(weft_json_allow(object, PROPERTIES(IDENTITY, "environment", "packet-header-field-class")));
    TRY(weft_json_get_text(object, "namespace", &schema->name_space));
    TRY(weft_json_get_text(object, "name", &schema->name));
    TRY(weft_json_get_text(object, "uid", &schema->uid));
    TRY(read_environment(object, schema));
    return read_scope(fragments, object, WEFT_SCOPE_PACKET_HEADER, &schema->packet_header);
}

static enum weft_status read_clock_offset(const struct object *outer, struct clock_schema *clock)
{
    struct json_object *json = NULL;
    if (!json_object_object_get_ex(outer->json, "offset-from-origin", &json)) {
        return WEFT_OK;
    }
    struct object offset;
    struct json_object *seconds = NULL;
    TRY(weft_json_enter(outer, json, "offset-from-origin", &offset));
    TRY(weft_json_allow(&offset, PROPERTIES("seconds", "cycles")));
    TRY(weft_json_get(&offset, "seconds", json_type_int, &seconds));
    clock->offset_seconds = json_object_get_int64(seconds);
    TRY(weft_json_get_unsigned(&offset, "cycles", &clock->offset_cycles));
    return clock->offset_cycles < clock->frequency
               ? WEFT_OK
               : weft_json_fail(&offset, "`cycles` must be below the frequency");
}

/* Clocks of one named origin agree with each other, so that origin is their identity. */
static enum weft_status read_clock_origin(const struct object *outer, struct clock_schema *clock)
{
    struct json_object *json = NULL;
    if (!json_object_object_get_ex(outer->json, "origin", &json)) {
        return WEFT_OK;
    }
    if (json_object_is_type(json, json_type_string)) {
        clock->from_unix_epoch = strcmp(json_object_get_string(json), "unix-epoch") == 0;
        return clock->from_unix_epoch
                   ? WEFT_OK
                   : weft_json_fail(outer, "`origin` must be `unix-epoch` or an object");
    }
    struct object origin;
    TRY(weft_json_enter(outer, json, "the origin of a clock", &origin));
    TRY(weft_json_allow(&origin, PROPERTIES(IDENTITY)));
    TRY(weft_json_require(&origin, "name", NULL));
    TRY(weft_json_require(&origin, "uid", NULL));
    return weft_json_get_text(&origin, "uid", &clock->uid);
}

static enum weft_status read_clock_class(struct fragments *fragments, const struct object *object)
{
    struct clock_schema *clock = ARENA_NEW(&fragments->schema->arena, struct clock_schema);
    if (!clock || !VECTOR_PUSH(&fragments->schema->clocks, clock)) {
        return weft_fail_memory(fragments->reader.draft->error);
    }
    struct name *id = NULL;
    TRY(weft_json_allow(object, PROPERTIES(IDENTITY, "id", "frequency", "offset-from-origin",
                                           "origin", "precision", "accuracy", "description")));
    TRY(weft_json_get_name(object, "id", &id));
    if (!id) {
        return weft_json_require(object, "id", NULL);
    }
    if (id->clock) {
        return weft_json_fail(object, "`%s` is declared twice", id->text);
    }
    id->clock = clock;
    clock->name = id->text;
    TRY(weft_json_get_unsigned(object, "frequency", &clock->frequency));
    if (clock->frequency == 0) {
        return weft_json_fail(object, "needs a `frequency` above 0");
    }
    TRY(weft_json_get_text(object, "uid", &clock->uid));
    TRY(weft_json_get_text(object, "description", &clock->description));
    TRY(weft_json_get_unsigned(object, "precision", &clock->precision_cycles));
    TRY(read_clock_offset(object, clock));
    return read_clock_origin(object, clock);
}

static enum weft_status read_stream_class(struct fragments *fragments, const struct object *object)
{
    uint64_t id = 0;
    struct name *clock_id = NULL;
    TRY(weft_json_allow(object,
                        PROPERTIES(IDENTITY, "id", "default-clock-class-id",
                                   "packet-context-field-class", "event-record-header-field-class",
                                   "event-record-common-context-field-class")));
    TRY(weft_json_get_unsigned(object, "id", &id));
    TRY(weft_json_get_name(object, "default-clock-class-id", &clock_id));
    if (clock_id && !clock_id->clock) {
        return weft_json_fail(object, "no clock class `%s` is declared before it", clock_id->text);
    }
    fragments->expansion.clock = clock_id ? clock_id->clock : NULL;
    struct weft_type *type = NULL;
    struct draft_stream *stream = NULL;
    TRY(read_scope(fragments, object, WEFT_SCOPE_PACKET_CONTEXT, &type));
    TRY(read_scope(fragments, object, WEFT_SCOPE_EVENT_HEADER, &type));
    TRY(read_scope(fragments, object, WEFT_SCOPE_COMMON_CONTEXT, &type));
    return weft_classes_add_stream(&fragments->classes, &fragments->expansion, id,
                                   fragments->reader.offset, &stream);
}

/* Attributes are free-form, so one of another shape is not an error. */
static enum weft_status read_event_attributes(const struct object *object,
                                              struct event_schema *event)
{
    static const char *const namespaces[] = {"lttng.org,2009", BABELTRACE_NAMESPACE};
    const struct json_object *attributes = json_object_object_get(object->json, "attributes");
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        struct object known = *object;
        known.json = json_object_object_get(attributes, namespaces[i]);
        const char *level = json_object_get_string(json_object_object_get(known.json, "log-level"));
        for (size_t number = 0; level && weft_json_log_level(number); number++) {
            if (strcmp(weft_json_log_level(number), level) == 0) {
                event->log_level = (int)number;
            }
        }
        if (json_object_is_type(json_object_object_get(known.json, "emf-uri"), json_type_string)) {
            TRY(weft_json_get_text(&known, "emf-uri", &event->emf_uri));
        }
    }
    return WEFT_OK;
}

static enum weft_status read_event_class(struct fragments *fragments, const struct object *object)
{
    const size_t offset = fragments->reader.offset;
    struct event_schema event = {.log_level = -1};
    uint64_t stream_id = 0;
    struct draft_stream *stream = NULL;
    TRY(weft_json_allow(object, PROPERTIES(IDENTITY, "id", "data-stream-class-id",
                                           "specific-context-field-class", "payload-field-class")));
    TRY(weft_json_get_unsigned(object, "id", &event.id));
    TRY(weft_json_get_unsigned(object, "data-stream-class-id", &stream_id));
    TRY(weft_json_get_text(object, "name", &event.name));
    TRY(read_event_attributes(object, &event));
    TRY(weft_classes_enter_stream(&fragments->classes, &fragments->expansion, stream_id, offset,
                                  &stream));
    TRY(read_scope(fragments, object, WEFT_SCOPE_SPECIFIC_CONTEXT, &event.specific_context));
    TRY(read_scope(fragments, object, WEFT_SCOPE_PAYLOAD, &event.payload));
    return weft_classes_add_event(fragments->reader.draft, stream, &event, offset);
}

static enum weft_status read_fragment(struct fragments *fragments, struct json_object *json)
{
    static const struct {
        const char *type;
        enum weft_status (*read)(struct fragments *, const struct object *);
    } kinds[] = {
        {"preamble", read_preamble},
        {"field-class-alias", read_alias},
        {"trace-class", read_trace_class},
        {"clock-class", read_clock_class},
        {"data-stream-class", read_stream_class},
        {"event-record-class", read_event_class},
    };
    const struct object outside = {.reader = &fragments->reader};
    struct object object;
    TRY(weft_json_enter(&outside, json, "a fragment", &object));
    TRY(weft_json_require(&object, "type", NULL));
    TRY(weft_json_get_text(&object, "type", &object.title));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(kinds[i].type, object.title) != 0) {
            continue;
        }
        if (fragments->has_preamble == (kinds[i].read == read_preamble)) {
            return weft_json_fail(&object, "the first fragment, and no other, is the preamble");
        }
        return kinds[i].read(fragments, &object);
    }
    return weft_json_fail(&object, "CTF 2 has no such type of fragment");
}

static size_t skip_blanks(const struct draft *draft, size_t offset)
{
    while (offset < draft->length && isspace((unsigned char)draft->text[offset])) {
        offset++;
    }
    return offset;
}

static enum weft_status check_fragment_size(const struct draft *draft, size_t begin, size_t end)
{
    size_t values = 0;
    for (size_t i = begin; end - begin > MOST_VALUES_IN_FRAGMENT && i < end; i++) {
        values += draft->text[i] == ',' || draft->text[i] == '{' || draft->text[i] == '[';
    }
    return values <= MOST_VALUES_IN_FRAGMENT
               ? WEFT_OK
               : weft_draft_fail_as(draft, WEFT_ERROR_LIMIT, begin,
                                    "a fragment has more than the limit of %d values",
                                    MOST_VALUES_IN_FRAGMENT);
}

/* json-c gives the nearest integer of 64 bits for a larger one, and no sign that it did. The
 * fragment is known to be JSON, so a bracket ends every number. */
static enum weft_status check_integers_fit(const struct draft *draft, size_t begin, size_t end)
{
    bool in_string = false;
    for (const char *next = draft->text + begin; next < draft->text + end; next++) {
        in_string ^= *next == '"';
        if (in_string) {
            next += *next == '\\';
        } else if (*next == '-' || isdigit((unsigned char)*next)) {
            const size_t length = strspn(next, "+-.0123456789Ee");
            char *stop = NULL;
            errno = 0;
            (void)(*next == '-' ? (uint64_t)strtoll(next, &stop, 10) : strtoull(next, &stop, 10));
            if (errno == ERANGE && stop == next + length) {
                return weft_draft_fail_as(draft, WEFT_ERROR_LIMIT, (size_t)(next - draft->text),
                                          "an integer is past the limit of 64 bits");
            }
            next += length - 1;
        }
    }
    return WEFT_OK;
}

/* Of the head's fragments, the classes depend on aliases, the packet header, clocks' ids, and on
 * whether there is a UUID. */
static enum weft_status key_fragment(const struct fragments *fragments, struct json_object *json)
{
    struct draft *draft = fragments->reader.draft;
    const char *type = json_object_get_string(json_object_object_get(json, "type"));
    const char *part = strcmp(type, "trace-class") == 0   ? "packet-header-field-class"
                       : strcmp(type, "clock-class") == 0 ? "id"
                                                          : NULL;
    if (!draft->cache || fragments->is_in_body) {
        draft->is_unshareable |= part != NULL;
        return WEFT_OK;
    }
    draft->is_unshareable |= fragments->schema->streams.count > 0;
    const char *text =
        strcmp(type, "preamble") == 0
            ? (fragments->schema->has_uuid ? "uuid" : "")
            : json_object_to_json_string(part ? json_object_object_get(json, part) : json);
    if (!text) {
        return weft_fail_memory(draft->error);
    }
    weft_buffer_printf(&draft->key, "%s %s\n", type, text);
    return WEFT_OK;
}

static enum weft_status parse_fragment(struct fragments *fragments, size_t begin, size_t end,
                                       struct weft_error **cut)
{
    const struct draft *draft = fragments->reader.draft;
    TRY(check_fragment_size(draft, begin, end));
    json_tokener_reset(fragments->tokener);
    struct json_object *json = NULL;
    if (!weft_json_parse(fragments->tokener, draft->text + begin, end - begin, &json)) {
        return weft_fail_memory(draft->error);
    }
    const enum json_tokener_error fault = json_tokener_get_error(fragments->tokener);
    const size_t stop = begin + json_tokener_get_parse_end(fragments->tokener);
    if (fault == json_tokener_continue && end == draft->length) {
        (void)weft_fail_on_line(cut, WEFT_ERROR_TRUNCATED, draft->path, weft_draft_line(draft, end),
                                "the metadata ends inside a fragment");
        return WEFT_OK;
    }
    if (fault != json_tokener_success) {
        return weft_draft_fail(draft, stop, "a fragment is not valid JSON: %s",
                               fault == json_tokener_continue ? "it is never closed"
                                                              : json_tokener_error_desc(fault));
    }
    fragments->reader.offset = begin;
    enum weft_status status =
        skip_blanks(draft, stop) == end
            ? WEFT_OK
            : weft_draft_fail(draft, stop, "text follows a fragment without a byte 0x1E before it");
    if (status == WEFT_OK && json_object_is_type(json, json_type_object)) {
        status = check_integers_fit(draft, begin, end);
    }
    status = status == WEFT_OK ? read_fragment(fragments, json) : status;
    status = status == WEFT_OK ? key_fragment(fragments, json) : status;
    json_object_put(json);
    return status;
}

static enum weft_status parse_fragments(struct fragments *fragments, struct weft_error **cut)
{
    static const char first_class[] = "\"data-stream-class\"";
    struct draft *draft = fragments->reader.draft;
    for (size_t begin = 0, end = 0; begin < draft->length; begin = end + 1) {
        begin = skip_blanks(draft, begin);
        const char *next = memchr(draft->text + begin, FRAGMENT_SEPARATOR, draft->length - begin);
        end = next ? (size_t)(next - draft->text) : draft->length;
        if (!fragments->is_in_body &&
            memmem(draft->text + begin, end - begin, first_class, strlen(first_class))) {
            fragments->is_in_body = true;
            TRY(weft_draft_find_lender(draft, begin));
            if (draft->lender) {
                return WEFT_OK;
            }
        }
        if (begin < end) {
            TRY(parse_fragment(fragments, begin, end, cut));
        }
    }
    if (fragments->schema->streams.count > 0) {
        return WEFT_OK;
    }
    if (!fragments->has_trace_class) {
        return weft_draft_fail(draft, draft->length - 1,
                               "the metadata has no trace class and no data stream class");
    }
    /* As in CTF 1.8, one that has no events is implied. */
    struct draft_stream *stream = NULL;
    return weft_classes_add_stream(&fragments->classes, &fragments->expansion, 0, 0, &stream);
}

bool weft_json_is_metadata(const struct draft *draft)
{
    const size_t first = skip_blanks(draft, 0);
    return first < draft->length &&
           (draft->text[first] == FRAGMENT_SEPARATOR || draft->text[first] == '{');
}

enum weft_status weft_json_read(struct draft *draft, struct weft_error **cut)
{
    struct fragments fragments = {
        .reader = {.draft = draft},
        .schema = draft->schema,
        .tokener = json_tokener_new_ex(JSON_DEPTH),
        .expansion = {.draft = draft},
    };
    if (!fragments.tokener) {
        return weft_fail_memory(draft->error);
    }
    draft->schema->ctf_version = 2;
    const enum weft_status status = parse_fragments(&fragments, cut);
    json_tokener_free(fragments.tokener);
    weft_classes_release(&fragments.classes);
    weft_map_release(&fragments.reader.aliases);
    return status;
}
