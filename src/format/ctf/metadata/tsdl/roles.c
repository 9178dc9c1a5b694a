/* CTF 1.8 has no roles: the reader knows its own fields by their names. */
#include <string.h>

#include "format/ctf/metadata/tsdl/parser.h"
#include "format/ctf/metadata/tsdl/special.h"

enum field_role weft_tsdl_role_of_name(enum weft_scope scope, const char *name)
{
    static const struct {
        const char *name;
        enum weft_scope scope;
        enum field_role role;
    } names[] = {
        {"magic", WEFT_SCOPE_PACKET_HEADER, ROLE_MAGIC},
        {"uuid", WEFT_SCOPE_PACKET_HEADER, ROLE_METADATA_UUID},
        {"stream_id", WEFT_SCOPE_PACKET_HEADER, ROLE_STREAM_CLASS_ID},
        {"stream_instance_id", WEFT_SCOPE_PACKET_HEADER, ROLE_STREAM_ID},
        {"timestamp_begin", WEFT_SCOPE_PACKET_CONTEXT, ROLE_CLOCK},
        {"timestamp_end", WEFT_SCOPE_PACKET_CONTEXT, ROLE_PACKET_END},
        {"content_size", WEFT_SCOPE_PACKET_CONTEXT, ROLE_CONTENT_SIZE},
        {"packet_size", WEFT_SCOPE_PACKET_CONTEXT, ROLE_PACKET_SIZE},
        {"packet_seq_num", WEFT_SCOPE_PACKET_CONTEXT, ROLE_PACKET_NUMBER},
        {"events_discarded", WEFT_SCOPE_PACKET_CONTEXT, ROLE_DISCARDED_EVENTS},
        {"id", WEFT_SCOPE_EVENT_HEADER, ROLE_EVENT_CLASS_ID},
        {"timestamp", WEFT_SCOPE_EVENT_HEADER, ROLE_CLOCK},
    };
    for (size_t i = 0; name && i < COUNT_OF(names); i++) {
        if (names[i].scope == scope && strcmp(names[i].name, name) == 0) {
            return names[i].role;
        }
    }
    return 0;
}

/* A time that is mapped to no clock belongs to the only one, which is implied if need be. */
static enum weft_status attach_to_only_clock(struct expansion *expansion, size_t offset)
{
    struct draft *draft = expansion->draft;
    struct schema *schema = draft->schema;
    if (schema->clocks.count > 1) {
        return weft_draft_fail(draft, offset,
                               "a timestamp is mapped to no clock, and there are several");
    }
    if (schema->clocks.count == 0) {
        struct clock_schema *clock = ARENA_NEW(&schema->arena, struct clock_schema);
        if (!clock || !VECTOR_PUSH(&schema->clocks, clock)) {
            return weft_fail_memory(draft->error);
        }
        *clock = (struct clock_schema){.name = "default", .frequency = NS_PER_SECOND};
    }
    expansion->clock = schema->clocks.items[0];
    return WEFT_OK;
}

static void make_uuid(const struct schema *schema, struct weft_type *type)
{
    if (type->kind != WEFT_KIND_ARRAY || type->extent != EXTENT_STATIC || type->length != 16) {
        return;
    }
    const struct weft_type *byte = type->children[0].type;
    if (weft_type_is_integer(byte) && byte->size_bits == 8 && byte->alignment_bits == 8) {
        type->kind = WEFT_KIND_BLOB;
        type->roles = schema->has_uuid ? ROLE_METADATA_UUID : 0;
        type->child_count = 0;
    }
}

static enum weft_status give_role(struct expansion *expansion, const struct draft_member *member,
                                  struct weft_type *type, enum field_role role)
{
    if (role == ROLE_METADATA_UUID) {
        make_uuid(expansion->draft->schema, type);
        return WEFT_OK;
    }
    if (!weft_type_is_integer(type)) {
        return WEFT_OK;
    }
    if (type->kind == WEFT_KIND_SIGNED) {
        return weft_draft_fail(expansion->draft, member->offset, "`%s` of the %s must be unsigned",
                               member->shown, weft_scope_phrase(expansion->scope));
    }
    if ((role == ROLE_CLOCK || role == ROLE_PACKET_END) && !(type->roles & ROLE_CLOCK)) {
        TRY(attach_to_only_clock(expansion, member->offset));
    }
    type->roles = role == ROLE_PACKET_END ? role : type->roles | role;
    return WEFT_OK;
}

static enum weft_status assign_in(struct expansion *expansion, struct expanded compound)
{
    for (uint32_t i = 0; i < compound.type->child_count; i++) {
        const struct draft_member *member = &compound.declared->members[i];
        struct weft_type *type = compound.type->children[i].type;
        const enum field_role role = weft_tsdl_role_of_name(expansion->scope, member->shown);
        if (role == ROLE_MAGIC && weft_type_is_integer(type) && (i > 0 || type->size_bits != 32)) {
            return weft_draft_fail(expansion->draft, member->offset,
                                   "`magic` must come first in the packet header, with 32 bits");
        }
        if (role) {
            TRY(give_role(expansion, member, type, role));
        }
        if (expansion->scope == WEFT_SCOPE_EVENT_HEADER) {
            TRY(assign_in(expansion, (struct expanded){member->type, type}));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_tsdl_assign_roles(struct expansion *expansion)
{
    const struct expanded root = expansion->scopes[expansion->scope];
    return root.type && expansion->scope <= WEFT_SCOPE_EVENT_HEADER ? assign_in(expansion, root)
                                                                    : WEFT_OK;
}
