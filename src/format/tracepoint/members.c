#include "format/tracepoint/members.h"

#include "base/error.h"
#include "base/limits.h"

static struct weft_type *new_type(struct members *members, enum weft_kind kind)
{
    struct weft_type *type = NULL;
    if (weft_schema_new_type(members->schema, kind, NULL, &type, NULL) != WEFT_OK) {
        members->failed = true;
        return NULL;
    }
    type->alignment_bits = 8;
    return type;
}

static struct weft_type *new_number(struct members *members, struct number_shape shape)
{
    struct weft_type *type =
        new_type(members, shape.is_signed ? WEFT_KIND_SIGNED : WEFT_KIND_UNSIGNED);
    if (type) {
        type->size_bits = (uint8_t)(shape.size_bytes * 8);
        type->base = shape.is_hexadecimal ? 16 : 10;
        type->big_endian = members->big_endian;
    }
    return type;
}

static void add(struct members *members, const char *name, struct weft_type *type)
{
    members->failed |=
        !name || !type ||
        !VECTOR_PUSH(&members->children, (struct type_child){.name = name, .type = type});
}

void weft_members_add_number(struct members *members, const char *name, struct number_shape shape)
{
    add(members, name, new_number(members, shape));
}

void weft_members_add_text(struct members *members, const char *name, uint32_t size_bytes)
{
    struct weft_type *type = new_type(members, WEFT_KIND_TEXT);
    if (type) {
        type->extent = size_bytes > 0 ? EXTENT_STATIC : EXTENT_TERMINATED;
        type->length = size_bytes;
    }
    add(members, name, type);
}

static void add_count(struct members *members, const char *array_name, struct weft_type *array,
                      uint8_t size_bytes)
{
    struct arena *arena = &members->schema->arena;
    struct weft_type *count = new_number(members, (struct number_shape){.size_bytes = size_bytes});
    struct field_location *location = ARENA_NEW(arena, struct field_location);
    const char **name = ARENA_NEW(arena, const char *);
    if (!count || !location || !name) {
        members->failed = true;
        return;
    }
    *name = weft_arena_printf(arena, "_%s_length", array_name);
    *location = (struct field_location){members->scope, name, 1};
    array->extent = EXTENT_DYNAMIC;
    array->location = location;
    weft_type_link(array, count);
    add(members, *name, count);
}

void weft_members_add_array(struct members *members, const char *name, struct number_shape element,
                            uint32_t length, uint8_t count_bytes)
{
    struct weft_type *array = new_type(members, WEFT_KIND_ARRAY);
    struct type_child *child = ARENA_NEW(&members->schema->arena, struct type_child);
    if (!name || !array || !child || !(child->type = new_number(members, element))) {
        members->failed = true;
        return;
    }
    array->children = child;
    array->child_count = 1;
    array->length = length;
    if (length == 0) {
        add_count(members, name, array, count_bytes);
    }
    add(members, name, array);
}

enum weft_status weft_members_finish(struct members *members, const char *path,
                                     struct weft_type **structure, struct weft_error **error)
{
    const size_t count = members->children.count;
    struct weft_type *type = count > 0 ? new_type(members, WEFT_KIND_STRUCTURE) : NULL;
    if (type) {
        type->child_count = (uint32_t)count;
        type->children = weft_arena_copy(&members->schema->arena, members->children.items,
                                         count * sizeof *type->children);
        members->failed |= !type->children;
    }
    VECTOR_RELEASE(&members->children);
    *structure = type;
    if (members->schema->type_count > LIMIT_TYPE_COUNT) {
        return weft_fail_in(error, WEFT_ERROR_LIMIT, path,
                            "declares more than the limit of %d fields", LIMIT_TYPE_COUNT);
    }
    return members->failed ? weft_fail_memory(error) : WEFT_OK;
}

enum weft_status weft_schema_add_cpu_stream(struct schema *schema, const char *clock_name,
                                            bool has_cpus, const char *path,
                                            struct stream_schema **stream,
                                            struct weft_error **error)
{
    struct clock_schema *clock = ARENA_NEW(&schema->arena, struct clock_schema);
    *stream = ARENA_NEW(&schema->arena, struct stream_schema);
    if (!clock || !*stream || !VECTOR_PUSH(&schema->clocks, clock) ||
        !VECTOR_PUSH(&schema->streams, *stream)) {
        return weft_fail_memory(error);
    }
    *clock = (struct clock_schema){.name = clock_name, .frequency = NS_PER_SECOND};
    (*stream)->clock = clock;
    schema->ctf_version = 1;
    struct members head = {.schema = schema, .scope = WEFT_SCOPE_PACKET_CONTEXT};
    if (has_cpus) {
        weft_members_add_number(&head, "cpu_id",
                                (struct number_shape){.size_bytes = CPU_HEAD_BYTES});
    }
    return weft_members_finish(&head, path, &(*stream)->packet_context, error);
}
