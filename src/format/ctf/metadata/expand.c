#include "format/ctf/metadata/expand.h"

const char *weft_scope_phrase(enum weft_scope scope)
{
    static const char *const phrases[SCOPE_COUNT] = {
        "packet header",  "packet context",   "event header",
        "common context", "specific context", "payload",
    };
    return phrases[scope];
}

static enum weft_status map_to_clock(struct expansion *expansion, struct expanded field)
{
    const struct name *name = field.declared->clock_name;
    if (!name->clock) {
        return weft_draft_fail(expansion->draft, field.declared->offset,
                               "an integer is mapped to clock `%s`, which is not declared",
                               name->text);
    }
    if (field.type->kind != WEFT_KIND_UNSIGNED || expansion->scope == WEFT_SCOPE_PACKET_HEADER) {
        return WEFT_OK;
    }
    if (expansion->clock && expansion->clock != name->clock) {
        return weft_draft_fail(expansion->draft, field.declared->offset,
                               "one stream uses two clocks, `%s` and `%s`", expansion->clock->name,
                               name->text);
    }
    expansion->clock = name->clock;
    field.type->roles |= ROLE_CLOCK;
    return WEFT_OK;
}

static enum weft_status take_length_from_env(const struct expansion *expansion,
                                             struct expanded field)
{
    const struct name *name = field.declared->env_length;
    const struct env_entry *entry = weft_map_get(expansion->env, name->number);
    if (!entry || entry->text || entry->integer < 0) {
        return weft_draft_fail(expansion->draft, field.declared->offset, "length `env.%s` %s",
                               name->text,
                               entry ? "is not an unsigned integer" : "is not declared");
    }
    expansion->draft->is_unshareable = true;
    field.type->length = (uint64_t)entry->integer;
    return WEFT_OK;
}

static enum weft_status settle_open_attributes(struct expansion *expansion, struct expanded field)
{
    if (field.declared->has_native_order) {
        field.type->big_endian = expansion->native_is_big_endian;
    }
    if (field.declared->clock_name) {
        return map_to_clock(expansion, field);
    }
    return field.declared->env_length ? take_length_from_env(expansion, field) : WEFT_OK;
}

/* In TSDL the label of the tag that has an option's name chooses it. */
static void select_by_labels(const struct draft *draft, struct expanded variant,
                             const struct draft_type *tag)
{
    for (uint32_t i = 0; i < variant.type->child_count; i++) {
        const struct name *name = variant.declared->members[i].name;
        int64_t label = weft_draft_find_member(draft, tag, name);
        if (label < 0 && name->text[0] == '_') {
            /* Some producers escape the option but not its label. */
            const struct name *bare = weft_draft_find_name(draft, name->text + 1);
            if (bare && weft_draft_find_member(draft, variant.declared, bare) < 0) {
                label = weft_draft_find_member(draft, tag, bare);
            }
        }
        if (label >= 0) {
            variant.type->children[i].ranges = tag->members[label].ranges;
        }
    }
}

static enum weft_status expand_type(struct expansion *expansion, const struct draft_type *declared,
                                    struct weft_type **type);

static enum weft_status expand_children(struct expansion *expansion, struct expanded field)
{
    const uint32_t count = field.declared->member_count;
    struct type_child *children =
        weft_arena_array(&expansion->draft->schema->arena, count, sizeof *children);
    if (!children) {
        return weft_fail_memory(expansion->draft->error);
    }
    field.type->children = children;
    field.type->child_count = count;

    struct open_compound *open = &expansion->open[expansion->depth++];
    open->field = field;
    for (open->child = 0; open->child < count; open->child++) {
        const struct draft_member *member = &field.declared->members[open->child];
        struct type_child *child = &children[open->child];
        *child = (struct type_child){.name = member->shown, .ranges = member->ranges};
        TRY(expand_type(expansion, member->type, &child->type));
    }
    expansion->depth--;
    return WEFT_OK;
}

static enum weft_status expand_type(struct expansion *expansion, const struct draft_type *declared,
                                    struct weft_type **type)
{
    struct draft *draft = expansion->draft;
    const enum weft_kind kind = declared->shape.kind;
    TRY(weft_draft_check_depth(draft, expansion->depth, declared->offset));
    TRY(weft_schema_new_type(draft->schema, kind, draft->path, type, draft->error));
    **type = declared->shape;

    const struct expanded field = {declared, *type};
    struct expanded source = {0};
    TRY(settle_open_attributes(expansion, field));
    if (declared->path) {
        TRY(weft_expand_locate(expansion, field, &source));
    } else if (kind == WEFT_KIND_VARIANT) {
        return weft_draft_fail(draft, declared->offset, "a variant is used without a tag");
    }
    if (weft_type_is_compound(*type)) {
        TRY(expand_children(expansion, field));
    }
    if (kind == WEFT_KIND_VARIANT && draft->schema->ctf_version == 1) {
        select_by_labels(draft, field, source.declared);
    }
    return WEFT_OK;
}

enum weft_status weft_expand_scope(struct expansion *expansion, enum weft_scope scope,
                                   const struct draft_type *declared, struct weft_type **type)
{
    *type = NULL;
    expansion->scope = scope;
    expansion->depth = 0;
    if (declared) {
        if (declared->shape.kind != WEFT_KIND_STRUCTURE) {
            return weft_draft_fail(expansion->draft, declared->offset, "the %s is not a structure",
                                   weft_scope_phrase(scope));
        }
        TRY(expand_type(expansion, declared, type));
    }
    expansion->scopes[scope] = (struct expanded){declared, *type};
    return WEFT_OK;
}
