/* From a JSON field class to a declared type. */
#include <inttypes.h>
#include <string.h>

#include "format/ctf/metadata/json/object.h"
#include "format/ctf/metadata/json/vocabulary.h"

static enum weft_status get_alignment(const struct object *object, const char *key,
                                      struct draft_type *type)
{
    uint64_t alignment_bits = 1;
    TRY(weft_json_get_unsigned(object, key, &alignment_bits));
    return weft_draft_set_alignment(object->reader->draft, type, alignment_bits, type->offset);
}

/* `*is_second` stays as it was if the property is absent. */
static enum weft_status get_either(const struct object *object, const char *key, const char *first,
                                   const char *second, bool *is_second)
{
    struct json_object *string = NULL;
    TRY(weft_json_get(object, key, json_type_string, &string));
    if (!string) {
        return WEFT_OK;
    }
    *is_second = strcmp(json_object_get_string(string), second) == 0;
    return *is_second || strcmp(json_object_get_string(string), first) == 0
               ? WEFT_OK
               : weft_json_fail(object, "`%s` must be `%s` or `%s`", key, first, second);
}

static enum weft_status read_fixed_layout(const struct object *object, struct draft_type *type)
{
    struct weft_type *shape = &type->shape;
    uint64_t bits = 0;
    TRY(weft_json_require(object, "length", NULL));
    TRY(weft_json_get_unsigned(object, "length", &bits));
    const bool is_real = shape->kind == WEFT_KIND_REAL;
    if (is_real ? bits != 16 && bits != 32 && bits != 64 : bits == 0 || bits > 64) {
        return weft_json_fail_as(object, bits > 64 ? WEFT_ERROR_UNSUPPORTED : WEFT_ERROR_INVALID,
                                 "has %" PRIu64 " bits; it must have %s", bits,
                                 is_real ? "16, 32 or 64" : "1 to 64");
    }
    shape->size_bits = (uint8_t)bits;
    TRY(weft_json_require(object, "byte-order", NULL));
    TRY(get_either(object, "byte-order", "little-endian", "big-endian", &shape->big_endian));
    bool is_last_to_first = shape->big_endian;
    TRY(get_either(object, "bit-order", "first-to-last", "last-to-first", &is_last_to_first));
    shape->reversed_bits = is_last_to_first != shape->big_endian;
    return get_alignment(object, "alignment", type);
}

static enum weft_status read_range(const struct object *object, struct json_object *pair,
                                   struct value_range *range, uint8_t *demands)
{
    const bool is_pair =
        json_object_is_type(pair, json_type_array) && json_object_array_length(pair) == 2;
    uint64_t bounds[2];
    bool is_negative[2];
    for (size_t i = 0; i < 2; i++) {
        const struct json_object *bound = is_pair ? json_object_array_get_idx(pair, i) : NULL;
        if (!json_object_is_type(bound, json_type_int)) {
            return weft_json_fail(object, "a range must be an array of two integers");
        }
        is_negative[i] = json_object_get_int64(bound) < 0;
        bounds[i] =
            is_negative[i] ? (uint64_t)json_object_get_int64(bound) : json_object_get_uint64(bound);
        *demands |= is_negative[i] ? DEMAND_SIGNED : 0;
        *demands |= !is_negative[i] && bounds[i] > INT64_MAX ? DEMAND_UNSIGNED : 0;
    }
    *range = (struct value_range){bounds[0], bounds[1]};
    if (is_negative[0] == is_negative[1] ? bounds[0] > bounds[1] : is_negative[1]) {
        return weft_json_fail(object, "a range ends before it begins");
    }
    return WEFT_OK;
}

static enum weft_status read_ranges(const struct object *object, struct json_object *list,
                                    struct range_set *set, uint8_t *demands)
{
    if (!json_object_is_type(list, json_type_array) || json_object_array_length(list) == 0) {
        return weft_json_fail(object, "ranges must be an array that is not empty");
    }
    struct draft *draft = object->reader->draft;
    const size_t count = json_object_array_length(list);
    struct value_range *ranges = weft_arena_array(&draft->schema->arena, count, sizeof *ranges);
    if (!ranges) {
        return weft_fail_memory(draft->error);
    }
    *set = (struct range_set){ranges, count};
    for (size_t i = 0; i < count; i++) {
        TRY(read_range(object, json_object_array_get_idx(list, i), &ranges[i], demands));
    }
    return WEFT_OK;
}

static enum weft_status read_labels(const struct object *object, const char *key,
                                    struct weft_type *shape)
{
    struct draft *draft = object->reader->draft;
    struct json_object *table = NULL;
    TRY(weft_json_get(object, key, json_type_object, &table));
    if (!table) {
        return WEFT_OK;
    }
    struct type_label *labels = weft_arena_array(
        &draft->schema->arena, (size_t)json_object_object_length(table), sizeof *labels);
    if (!labels) {
        return weft_fail_memory(draft->error);
    }
    uint8_t demands = 0;
    struct json_object_iter entry;
    json_object_object_foreachC(table, entry)
    {
        struct type_label *label = &labels[shape->label_count++];
        struct name *name = NULL;
        TRY(weft_draft_name(draft, entry.key, strlen(entry.key), &name));
        label->name = name->text;
        TRY(read_ranges(object, entry.val, &label->ranges, &demands));
    }
    shape->labels = labels;
    return demands & (shape->kind == WEFT_KIND_SIGNED ? DEMAND_UNSIGNED : DEMAND_SIGNED)
               ? weft_json_fail(object, "`%s` has a value that the field cannot hold", key)
               : WEFT_OK;
}

static enum weft_status read_flags(const struct object *object, struct weft_type *shape)
{
    TRY(read_labels(object, "flags", shape));
    if (shape->label_count == 0) {
        return weft_json_fail(object, "has no `flags`");
    }
    for (uint32_t i = 0; i < shape->label_count; i++) {
        const struct type_label *flag = &shape->labels[i];
        for (size_t j = 0; j < flag->ranges.count; j++) {
            if (flag->ranges.items[j].high >= shape->size_bits) {
                return weft_json_fail(object, "flag `%s` lies past the last bit", flag->name);
            }
        }
    }
    return WEFT_OK;
}

static enum weft_status read_roles(const struct object *object, struct weft_type *shape)
{
    struct json_object *roles = NULL;
    TRY(weft_json_get(object, "roles", json_type_array, &roles));
    for (size_t i = 0; roles && i < json_object_array_length(roles); i++) {
        const char *text = json_object_get_string(json_object_array_get_idx(roles, i));
        const struct role_word *word = NULL;
        size_t index = 0;
        while (text && (word = weft_json_role(index)) && strcmp(word->text, text) != 0) {
            index++;
        }
        const bool is_uuid = shape->kind == WEFT_KIND_BLOB && shape->length == 16;
        if (!word ||
            (word->role == ROLE_METADATA_UUID ? !is_uuid : shape->kind != WEFT_KIND_UNSIGNED)) {
            return weft_json_fail(object, "cannot have the role `%s`", text ? text : "null");
        }
        shape->roles |= word->role;
    }
    return WEFT_OK;
}

static enum weft_status read_number(const struct object *object, const struct class_word *word,
                                    struct draft_type *type)
{
    if (word->extent == EXTENT_STATIC) {
        TRY(read_fixed_layout(object, type));
    }
    if (word->kind == WEFT_KIND_BITS && strstr(word->text, "bit-map")) {
        return read_flags(object, &type->shape);
    }
    uint64_t base = 10;
    TRY(weft_json_get_unsigned(object, "preferred-display-base", &base));
    if (base != 2 && base != 8 && base != 10 && base != 16) {
        return weft_json_fail(object, "`preferred-display-base` must be 2, 8, 10 or 16");
    }
    type->shape.base = (uint8_t)base;
    TRY(read_labels(object, "mappings", &type->shape));
    return read_roles(object, &type->shape);
}

static enum weft_status read_origin(const struct object *location, struct draft_path *path)
{
    const char *origin = NULL;
    TRY(weft_json_get_text(location, "origin", &origin));
    for (size_t scope = 0; origin && scope < SCOPE_COUNT; scope++) {
        if (strcmp(weft_json_origin(scope), origin) == 0) {
            path->is_absolute = true;
            path->scope = (enum weft_scope)scope;
        }
    }
    return !origin || path->is_absolute ? WEFT_OK
                                        : weft_json_fail(location, "unknown origin `%s`", origin);
}

static enum weft_status read_location(const struct object *object, const char *key,
                                      struct draft_type *type)
{
    struct draft *draft = object->reader->draft;
    struct json_object *json = NULL;
    struct object location;
    TRY(weft_json_require(object, key, &json));
    TRY(weft_json_enter(object, json, key, &location));
    TRY(weft_json_allow(&location, PROPERTIES("origin", "path")));
    TRY(weft_json_require(&location, "path", NULL));
    TRY(weft_json_get(&location, "path", json_type_array, &json));

    const size_t count = json_object_array_length(json);
    struct draft_path *path = ARENA_NEW(&draft->arena, struct draft_path);
    struct name **steps = weft_arena_array(&draft->arena, count, sizeof(struct name *));
    if (!path || !steps) {
        return weft_fail_memory(draft->error);
    }
    for (size_t i = 0; i < count; i++) {
        struct json_object *step = json_object_array_get_idx(json, i);
        if (json_object_is_type(step, json_type_string)) {
            const char *text = json_object_get_string(step);
            TRY(weft_draft_name(draft, text, strlen(text), &steps[i]));
        } else if (step) {
            return weft_json_fail(&location, "`path` may hold only strings and nulls");
        }
    }
    if (count == 0 || !steps[count - 1]) {
        return weft_json_fail(&location, "`path` must end with a name");
    }
    *path = (struct draft_path){.steps = steps, .step_count = count, .offset = type->offset};
    type->path = path;
    return read_origin(&location, path);
}

static enum weft_status read_extent(const struct object *object, const struct class_word *word,
                                    struct draft_type *type)
{
    type->shape.extent = word->extent;
    if (word->extent == EXTENT_STATIC) {
        TRY(weft_json_require(object, "length", NULL));
        return weft_json_get_unsigned(object, "length", &type->shape.length);
    }
    return word->extent == EXTENT_DYNAMIC ? read_location(object, "length-field-location", type)
                                          : WEFT_OK;
}

static enum weft_status read_encoding(const struct object *object, struct weft_type *shape)
{
    const char *text = "utf-8";
    TRY(weft_json_get_text(object, "encoding", &text));
    const struct encoding_word *word = NULL;
    for (size_t i = 0; (word = weft_json_encoding(i)); i++) {
        if (strcmp(word->text, text) == 0) {
            shape->unit_bytes = word->unit_bytes;
            shape->big_endian = word->big_endian;
            return shape->length % word->unit_bytes == 0
                       ? WEFT_OK
                       : weft_json_fail(object, "`length` is not a whole number of code units");
        }
    }
    return weft_json_fail(object, "unknown encoding `%s`", text);
}

/* Fills the type of a member, and its ranges if `object` has any. */
static enum weft_status read_content(const struct object *object, const char *key,
                                     struct draft_type *compound, struct draft_member *member)
{
    struct json_object *json = NULL;
    member->offset = compound->offset;
    if (json_object_object_get_ex(object->json, "selector-field-ranges", &json)) {
        TRY(read_ranges(object, json, &member->ranges, &compound->range_demands));
    }
    TRY(weft_json_require(object, key, &json));
    return weft_json_read_field_class(object, json, &member->type);
}

static enum weft_status read_only_child(const struct object *object, const char *key,
                                        struct draft_type *type)
{
    struct draft_member child = {0};
    TRY(read_content(object, key, type, &child));
    return weft_draft_set_members(object->reader->draft, type, &child, 1);
}

static enum weft_status read_member(const struct object *outer, struct json_object *json,
                                    struct draft_type *compound, struct draft_member *member)
{
    const bool is_option = compound->shape.kind == WEFT_KIND_VARIANT;
    struct object object;
    TRY(weft_json_enter(outer, json, is_option ? "an option" : "a member", &object));
    TRY(weft_json_get_name(&object, "name", &member->name));
    if (member->name) {
        object.member = member->shown = member->name->text;
    }
    /* A copy that Weft wrote names an option after its label, and keeps the true name aside. */
    struct object aside = object;
    aside.json = json_object_object_get(json_object_object_get(json, "attributes"), WEFT_NAMESPACE);
    if (is_option && json_object_is_type(aside.json, json_type_object)) {
        TRY(weft_json_get_text(&aside, "name", &member->shown));
    }
    const char *ranges = is_option ? "selector-field-ranges" : NULL;
    TRY(weft_json_allow(&object, PROPERTIES("name", "field-class", ranges)));
    TRY(weft_json_require(&object, is_option ? ranges : "name", NULL));
    return read_content(&object, "field-class", compound, member);
}

static enum weft_status read_members(const struct object *object, const char *key,
                                     struct draft_type *type)
{
    struct draft *draft = object->reader->draft;
    struct json_object *list = NULL;
    TRY(weft_json_get(object, key, json_type_array, &list));
    const size_t count = list ? json_object_array_length(list) : 0;
    struct draft_member *members = weft_arena_array(&draft->arena, count, sizeof *members);
    if (!members) {
        return weft_fail_memory(draft->error);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(read_member(object, json_object_array_get_idx(list, i), type, &members[i]));
    }
    return weft_draft_set_members(draft, type, members, count);
}

static enum weft_status read_properties(const struct object *object, const struct class_word *word,
                                        struct draft_type *type)
{
    struct json_object *media_type = NULL;
    switch (word->kind) {
    case WEFT_KIND_TEXT:
        TRY(read_extent(object, word, type));
        return read_encoding(object, &type->shape);
    case WEFT_KIND_BLOB:
        TRY(read_extent(object, word, type));
        TRY(weft_json_get(object, "media-type", json_type_string, &media_type));
        return read_roles(object, &type->shape);
    case WEFT_KIND_ARRAY:
        TRY(read_extent(object, word, type));
        TRY(get_alignment(object, "minimum-alignment", type));
        return read_only_child(object, "element-field-class", type);
    case WEFT_KIND_STRUCTURE:
        TRY(get_alignment(object, "minimum-alignment", type));
        return read_members(object, "member-classes", type);
    case WEFT_KIND_OPTIONAL:
        TRY(read_location(object, "selector-field-location", type));
        return read_only_child(object, "field-class", type);
    case WEFT_KIND_VARIANT:
        TRY(read_location(object, "selector-field-location", type));
        TRY(read_members(object, "options", type));
        return type->member_count > 0 ? WEFT_OK : weft_json_fail(object, "has no `options`");
    default:
        return read_number(object, word, type);
    }
}

static enum weft_status look_up_alias(const struct object *outer, const char *text,
                                      const struct draft_type **type)
{
    const struct name *name = weft_draft_find_name(outer->reader->draft, text);
    *type = name ? weft_map_get(&outer->reader->aliases, name->number) : NULL;
    return *type ? WEFT_OK : weft_json_fail(outer, "no alias `%s` is declared before it", text);
}

enum weft_status weft_json_read_field_class(const struct object *outer, struct json_object *json,
                                            const struct draft_type **type)
{
    if (json_object_is_type(json, json_type_string)) {
        return look_up_alias(outer, json_object_get_string(json), type);
    }
    struct json_reader *reader = outer->reader;
    struct object object;
    TRY(weft_json_enter(outer, json, "a field class", &object));
    TRY(weft_draft_check_depth(reader->draft, object.depth++, reader->offset));
    TRY(weft_json_require(&object, "type", NULL));
    TRY(weft_json_get_text(&object, "type", &object.title));
    const struct class_word *word = NULL;
    for (size_t i = 0; (word = weft_json_class(i)); i++) {
        if (strcmp(word->text, object.title) == 0) {
            struct draft_type *made = NULL;
            TRY(weft_json_allow(&object, word->properties));
            TRY(weft_draft_new_type(reader->draft, word->kind, reader->offset, &made));
            *type = made;
            return read_properties(&object, word, made);
        }
    }
    return weft_json_fail(&object, "CTF 2 has no such type of field class");
}
