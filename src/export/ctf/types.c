/* Copies the types of a scope: packed to bytes, without the fields that the frame replaces, and for
 * CTF 1.8 in forms that it has. */
#include <string.h>

#include "base/error.h"
#include "export/ctf/copy.h"

struct type_copier {
    struct trace_copy *copy;
    struct stream_class_copy *stream_class;
    struct arena *arena;
    struct buffer path; /* of the field at hand, as a user names it */
    struct weft_error **error;
};

static void lower_for_ctf1(struct weft_type *type)
{
    type->reversed_bits = false;
    if (weft_type_is_integer(type) && type->size_bits == 0) {
        type->size_bits = 64;
    } else if (type->kind == WEFT_KIND_REAL && type->size_bits == 16) {
        type->size_bits = 32;
    } else if (type->unit_bytes > 1) {
        *type = (struct weft_type){.kind = WEFT_KIND_TEXT,
                                   .alignment_bits = 8,
                                   .extent = EXTENT_TERMINATED,
                                   .unit_bytes = 1};
    } else if (type->kind == WEFT_KIND_ARRAY) {
        type->alignment_bits = MINIMUM(type->children[0].type->alignment_bits, 8);
    }
}

static struct copied_type *copy_shape(const struct type_copier *copier,
                                      const struct weft_type *original)
{
    struct copied_type *copied = ARENA_NEW(copier->arena, struct copied_type);
    if (!copied) {
        return NULL;
    }
    struct weft_type *type = &copied->type;
    *type = *original;
    type->roles = 0;
    type->alignment_bits = MINIMUM(type->alignment_bits, 8);
    if (copier->copy->ctf_version == 1) {
        lower_for_ctf1(type);
    }
    copied->original = original;
    copied->is_changed = type->alignment_bits != original->alignment_bits ||
                         type->size_bits != original->size_bits ||
                         type->reversed_bits != original->reversed_bits ||
                         type->unit_bytes != original->unit_bytes;
    return copied;
}

static enum weft_status refuse(const struct type_copier *copier, const char *cause)
{
    return weft_fail_in(copier->error, WEFT_ERROR_UNSUPPORTED, copier->copy->trace->path,
                        "cannot be copied, as the field `%s` %s", copier->path.bytes, cause);
}

static struct field_location *carry(const struct type_copier *copier,
                                    struct carried_fields *carried, enum weft_scope header,
                                    const struct weft_type *source)
{
    struct copied_type *copied = copy_shape(copier, source);
    struct field_location *location = ARENA_NEW(copier->arena, struct field_location);
    const char **name = ARENA_NEW(copier->arena, const char *);
    if (!copied || !location || !name ||
        !(*name = weft_arena_printf(copier->arena, "carried_%zu", carried->types.count)) ||
        !VECTOR_PUSH(&carried->types, copied) ||
        !weft_map_put(&carried->locations, (uintptr_t)source, location)) {
        return NULL;
    }
    copied->type.alignment_bits = 8;
    *location = (struct field_location){header, name, 1};
    return location;
}

static enum weft_status relocate_source(const struct type_copier *copier, struct weft_type *type)
{
    const enum weft_scope scope = type->location->scope;
    if (scope != WEFT_SCOPE_PACKET_HEADER && scope != WEFT_SCOPE_EVENT_HEADER &&
        !type->source->roles) {
        return WEFT_OK;
    }
    if (scope > WEFT_SCOPE_EVENT_HEADER) {
        return refuse(copier, "takes its length or its form from a timestamp");
    }
    const bool is_per_event = scope == WEFT_SCOPE_EVENT_HEADER;
    struct carried_fields *carried =
        is_per_event ? &copier->stream_class->carried : &copier->copy->carried;
    type->location = weft_map_get(&carried->locations, (uintptr_t)type->source);
    if (!type->location) {
        type->location =
            carry(copier, carried, is_per_event ? scope : WEFT_SCOPE_PACKET_HEADER, type->source);
    }
    return type->location ? WEFT_OK : weft_fail_memory(copier->error);
}

static enum weft_status copy_type(struct type_copier *copier, const struct weft_type *original,
                                  bool is_blank, struct copied_type **result);

static enum weft_status copy_part(struct type_copier *copier, const struct type_child *child,
                                  bool is_blank, struct copied_type **part)
{
    const size_t path_length = copier->path.length;
    if (child->name) {
        weft_buffer_printf(&copier->path, ".%s", child->name);
        if (copier->path.failed) {
            return weft_fail_memory(copier->error);
        }
        is_blank |=
            weft_redaction_covers(copier->copy->redaction, copier->path.bytes,
                                  child->type->is_source ? PATTERN_MET_SOURCE : PATTERN_USED);
    }
    TRY(copy_type(copier, child->type, is_blank, part));
    copier->path.bytes[copier->path.length = path_length] = '\0';
    return WEFT_OK;
}

static enum weft_status copy_parts(struct type_copier *copier, struct copied_type *copied)
{
    const struct weft_type *original = copied->original;
    struct weft_type *type = &copied->type;
    type->children = weft_arena_array(copier->arena, original->child_count, sizeof *type->children);
    copied->parts =
        weft_arena_array(copier->arena, original->child_count, sizeof(struct copied_type *));
    if (!type->children || !copied->parts) {
        return weft_fail_memory(copier->error);
    }
    type->child_count = 0;
    for (uint32_t i = 0; i < original->child_count; i++) {
        const struct type_child *child = &original->children[i];
        if (child->type->roles && original->kind == WEFT_KIND_STRUCTURE) {
            copied->is_changed = true;
            continue;
        }
        TRY(copy_part(copier, child, copied->is_blank, &copied->parts[i]));
        copied->is_changed |= copied->parts[i]->is_changed;
        type->children[type->child_count++] =
            (struct type_child){child->name, &copied->parts[i]->type, child->ranges};
    }
    return WEFT_OK;
}

static enum weft_status copy_type(struct type_copier *copier, const struct weft_type *original,
                                  bool is_blank, struct copied_type **result)
{
    struct copied_type *copied = copy_shape(copier, original);
    if (!copied) {
        return weft_fail_memory(copier->error);
    }
    *result = copied;
    copied->is_blank = is_blank && !original->is_source;
    copied->is_changed |= copied->is_blank;
    if (copied->type.source) {
        TRY(relocate_source(copier, &copied->type));
    }
    return weft_type_is_compound(original) ? copy_parts(copier, copied) : WEFT_OK;
}

enum weft_status weft_copy_scope(struct trace_copy *copy, struct stream_class_copy *stream_class,
                                 enum weft_scope scope, const struct weft_type *original,
                                 struct copied_type **copied, struct weft_error **error)
{
    static const char *const prefixes[SCOPE_COUNT] = {
        [WEFT_SCOPE_PACKET_CONTEXT] = "packet",
        [WEFT_SCOPE_COMMON_CONTEXT] = "context",
        [WEFT_SCOPE_SPECIFIC_CONTEXT] = "context",
        [WEFT_SCOPE_PAYLOAD] = "fields",
    };
    *copied = NULL;
    if (!original) {
        return WEFT_OK;
    }
    struct type_copier copier = {copy, stream_class, &copy->schema->arena, {0}, error};
    weft_buffer_append_text(&copier.path, prefixes[scope]);
    const enum weft_status status =
        copier.path.failed ? weft_fail_memory(error) : copy_type(&copier, original, false, copied);
    weft_buffer_release(&copier.path);
    return status;
}
