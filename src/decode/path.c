/* Resolves the path of a field into a handle. */
#include "base/error.h"
#include "decode/field.h"

struct scope_prefix {
    const char *text;
    enum weft_scope innermost;
    enum weft_scope outermost;
};

/* The empty prefix is first, so that a member called `context` is found before the scope is. */
static const struct scope_prefix prefixes[] = {
    {"", WEFT_SCOPE_PAYLOAD, WEFT_SCOPE_PACKET_CONTEXT},
    {"fields.", WEFT_SCOPE_PAYLOAD, WEFT_SCOPE_PAYLOAD},
    {"context.", WEFT_SCOPE_SPECIFIC_CONTEXT, WEFT_SCOPE_COMMON_CONTEXT},
    {"packet.", WEFT_SCOPE_PACKET_CONTEXT, WEFT_SCOPE_PACKET_CONTEXT},
};

/* The child that the start of `*path` names, or -1. Moves `*path` past the name or index. */
static int64_t take_child(const struct weft_type *type, const char **path)
{
    const char *text = *path;
    if (type->kind == WEFT_KIND_OPTIONAL) {
        return 0;
    }
    if (type->kind != WEFT_KIND_ARRAY) {
        const size_t length = strcspn(text, ".[");
        *path = text + length + (text[length] == '.' && text[length + 1] != '\0');
        return weft_type_find_child(type, text, length);
    }
    if (text[0] != '[' || text[1] < '0' || text[1] > '9') {
        return -1;
    }
    char *end = NULL;
    const long long index = strtoll(text + 1, &end, 10);
    if (*end != ']' || (type->extent == EXTENT_STATIC && (uint64_t)index >= type->length)) {
        return -1;
    }
    *path = end + 1 + (end[1] == '.' && end[2] != '\0');
    return index;
}

/* The type at the end of `path`, or NULL. With a planner, also plans the way there. */
static const struct weft_type *follow(const struct weft_type *type, const char *path,
                                      struct planner *planner)
{
    while (type && (*path != '\0' || type->kind == WEFT_KIND_OPTIONAL)) {
        const int64_t index = take_child(type, &path);
        if (index < 0) {
            return NULL;
        }
        if (planner) {
            weft_planner_enter(planner, type, (uint64_t)index);
        }
        type = type->children[type->kind == WEFT_KIND_ARRAY ? 0 : index].type;
    }
    return type;
}

static void note_fixed_place(struct weft_field *field)
{
    const struct step *step = field->approach.steps;
    const struct weft_type *type = field->type;
    if (field->scope == WEFT_SCOPE_PACKET_CONTEXT || !weft_plan_is_fixed(field->approach) ||
        step->skip_bits > UINT32_MAX) {
        return;
    }
    field->is_fixed = true;
    field->alignment_bits = step->alignment_bits;
    field->offset_bits = (uint32_t)step->skip_bits;
    field->is_plain_integer = weft_type_is_integer(type) && type->kind != WEFT_KIND_BOOLEAN &&
                              type->size_bits > 0 && !type->big_endian && !type->reversed_bits &&
                              step->alignment_bits >= 8 && step->skip_bits % 8 == 0;
    field->is_short_text = type->kind == WEFT_KIND_TEXT && type->unit_bytes == 1 &&
                           type->extent == EXTENT_STATIC && type->length == SHORT_TEXT_BYTES;
    field->is_signed = type->kind == WEFT_KIND_SIGNED;
    field->unused_bits = (uint8_t)(64 - type->size_bits);
}

static struct weft_field *compile(const struct weft_class *event_class, enum weft_scope scope,
                                  const char *path)
{
    struct arena *arena = &event_class->stream_class->fields->arena;
    struct weft_field *field = ARENA_NEW(arena, struct weft_field);
    if (!field) {
        return NULL;
    }
    struct planner planner = weft_planner_begin(arena, false);
    weft_planner_pass_scopes(&planner, event_class, scope);
    field->type = follow(weft_class_scope(event_class, scope), path, &planner);
    weft_planner_align(&planner, field->type->alignment_bits);
    field->scope = scope;
    field->path = weft_arena_text(arena, path);
    if (!weft_planner_finish(&planner, &field->approach) || !field->path) {
        return NULL;
    }
    note_fixed_place(field);
    return field;
}

static const struct weft_field *handle_for(const struct weft_class *event_class,
                                           enum weft_scope scope, const char *path)
{
    struct field_store *store = event_class->stream_class->fields;
    struct weft_field **list =
        &event_class->stream_class->field_lists[weft_class_place(event_class)];
    pthread_mutex_lock(&store->lock);
    struct weft_field *field = *list;
    while (field && (field->scope != scope || strcmp(field->path, path) != 0)) {
        field = field->next;
    }
    if (!field && (field = compile(event_class, scope, path))) {
        field->next = *list;
        *list = field;
    }
    pthread_mutex_unlock(&store->lock);
    return field;
}

enum weft_status weft_class_find_field(const struct weft_class *event_class, const char *path,
                                       const struct weft_field **field, struct weft_error **error)
{
    *field = NULL;
    for (const struct scope_prefix *prefix = prefixes; prefix < prefixes + COUNT_OF(prefixes);
         prefix++) {
        const size_t length = strlen(prefix->text);
        if (strncmp(path, prefix->text, length) != 0 || path[length] == '\0') {
            continue;
        }
        for (enum weft_scope scope = prefix->innermost; scope >= prefix->outermost; scope--) {
            if (scope != WEFT_SCOPE_EVENT_HEADER &&
                follow(weft_class_scope(event_class, scope), path + length, NULL)) {
                *field = handle_for(event_class, scope, path + length);
                return *field ? WEFT_OK : weft_fail_memory(error);
            }
        }
    }
    return WEFT_OK;
}

const struct weft_type *weft_field_type(const struct weft_field *field)
{
    return field->type;
}
