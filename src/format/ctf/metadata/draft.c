#include "format/ctf/metadata/draft.h"

#include <inttypes.h>
#include <string.h>

#include "base/limits.h"

enum {
    MOST_MEMBERS_TO_SCAN = 16,
    LARGEST_ALIGNMENT_BITS = 1 << 30,
};

uint64_t weft_draft_line(const struct draft *draft, size_t offset)
{
    uint64_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        line += draft->text[i] == '\n';
    }
    return line;
}

enum weft_status weft_draft_name(struct draft *draft, const char *text, size_t length,
                                 struct name **name)
{
    struct interned *entry = weft_intern(&draft->names, text, length);
    if (!entry) {
        return weft_fail_memory(draft->error);
    }
    if (!entry->value) {
        struct name *added = ARENA_NEW(&draft->arena, struct name);
        const char *kept = weft_arena_copy(&draft->schema->arena, text, length);
        if (!added || !kept) {
            return weft_fail_memory(draft->error);
        }
        *added = (struct name){.text = kept, .number = (uint32_t)entry->number};
        entry->value = added;
    }
    *name = entry->value;
    return WEFT_OK;
}

struct name *weft_draft_find_name(const struct draft *draft, const char *text)
{
    const struct interned *entry = weft_intern_find(&draft->names, text, strlen(text));
    return entry ? entry->value : NULL;
}

enum weft_status weft_draft_new_type(struct draft *draft, enum weft_kind kind, size_t offset,
                                     struct draft_type **type)
{
    if (draft->last_serial == LIMIT_TYPE_COUNT) {
        return weft_draft_fail_as(draft, WEFT_ERROR_LIMIT, offset,
                                  "declares more than the limit of %d types", LIMIT_TYPE_COUNT);
    }
    *type = ARENA_NEW(&draft->arena, struct draft_type);
    if (!*type) {
        return weft_fail_memory(draft->error);
    }
    (*type)->shape =
        (struct weft_type){.kind = kind, .alignment_bits = 1, .base = 10, .unit_bytes = 1};
    (*type)->serial = ++draft->last_serial;
    (*type)->offset = offset;
    return WEFT_OK;
}

enum weft_status weft_draft_check_depth(const struct draft *draft, size_t depth, size_t offset)
{
    if (depth > LIMIT_TYPE_DEPTH) {
        return weft_draft_fail_as(draft, WEFT_ERROR_LIMIT, offset,
                                  "types nest deeper than the limit of %d", LIMIT_TYPE_DEPTH);
    }
    return WEFT_OK;
}

enum weft_status weft_draft_set_alignment(const struct draft *draft, struct draft_type *type,
                                          uint64_t alignment_bits, size_t offset)
{
    if (alignment_bits == 0 || (alignment_bits & (alignment_bits - 1)) != 0) {
        return weft_draft_fail(draft, offset, "alignment %" PRIu64 " is not a power of two",
                               alignment_bits);
    }
    if (alignment_bits > LARGEST_ALIGNMENT_BITS) {
        return weft_draft_fail_as(draft, WEFT_ERROR_LIMIT, offset,
                                  "alignment %" PRIu64 " is above the limit of %d bits",
                                  alignment_bits, LARGEST_ALIGNMENT_BITS);
    }
    type->shape.alignment_bits = (uint32_t)alignment_bits;
    return WEFT_OK;
}

static uint64_t member_key(const struct draft_type *type, const struct name *name)
{
    return (uint64_t)type->serial << 32 | name->number;
}

enum weft_status weft_draft_set_members(struct draft *draft, struct draft_type *type,
                                        const struct draft_member *members, size_t count)
{
    type->members = weft_arena_array(&draft->arena, count, sizeof *members);
    if (!type->members) {
        return weft_fail_memory(draft->error);
    }
    type->member_count = (uint32_t)count;
    for (uint32_t i = 0; i < count; i++) {
        type->members[i] = members[i];
        struct name *name = members[i].name;
        if (!name) {
            continue;
        }
        if (name->seen_in == type->serial && name->seen_at != i) {
            return weft_draft_fail(draft, members[i].offset, "two %s are named `%s`",
                                   type->shape.kind == WEFT_KIND_VARIANT ? "options" : "members",
                                   name->text);
        }
        name->seen_in = type->serial;
        name->seen_at = i;
        if (count > MOST_MEMBERS_TO_SCAN &&
            !weft_map_put(&draft->members, member_key(type, name), &type->members[i])) {
            return weft_fail_memory(draft->error);
        }
    }
    return WEFT_OK;
}

int64_t weft_draft_find_member(const struct draft *draft, const struct draft_type *type,
                               const struct name *name)
{
    if (type->member_count > MOST_MEMBERS_TO_SCAN) {
        const struct draft_member *member = weft_map_get(&draft->members, member_key(type, name));
        return member ? member - type->members : -1;
    }
    for (uint32_t i = 0; i < type->member_count; i++) {
        if (type->members[i].name == name) {
            return i;
        }
    }
    return -1;
}

enum weft_status weft_draft_find_lender(struct draft *draft, size_t body_offset)
{
    struct buffer *key = &draft->key;
    if (!draft->cache) {
        return WEFT_OK;
    }
    weft_buffer_append(key, draft->text + body_offset, draft->length - body_offset);
    weft_buffer_printf(key, " %zu %d", draft->length - body_offset, draft->schema->ctf_version);
    return !key->failed && weft_schema_cache_find(draft->cache, key->bytes, key->length,
                                                  &draft->lender, &draft->claim)
               ? WEFT_OK
               : weft_fail_memory(draft->error);
}

void weft_draft_release(struct draft *draft)
{
    weft_buffer_release(&draft->key);
    weft_map_release(&draft->members);
    weft_intern_release(&draft->names);
    weft_arena_release(&draft->arena);
}
