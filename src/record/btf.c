#include "record/btf.h"

#include <string.h>

enum {
    BTF_MAGIC = 0xeb9f,
    HEADER_BYTES = 24,
    TYPE_BYTES = 12,
    MEMBER_BYTES = 12,
    KIND_STRUCT = 4,
    KIND_UNION = 5,
    KIND_FIRST_MODIFIER = 8, /* typedef, volatile and const */
    KIND_LAST_MODIFIER = 10,
    MOST_NESTING = 4,
};

static uint32_t word_at(const char *bytes, size_t index)
{
    uint32_t word = 0;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

static uint32_t kind_of(const char *type)
{
    return word_at(type, 1) >> 24 & 0x1f;
}

static uint32_t count_of(const char *type)
{
    return word_at(type, 1) & 0xffff;
}

bool weft_btf_index(struct btf *btf)
{
    /* By kind: the bytes that follow a type once, and for each of its members. */
    static const uint8_t tails[][2] = {
        [1] = {4, 0},  [3] = {12, 0}, [4] = {0, 12},  [5] = {0, 12}, [6] = {0, 8},
        [13] = {0, 8}, [14] = {4, 0}, [15] = {0, 12}, [17] = {4, 0}, [19] = {0, 12},
    };
    const char *bytes = btf->bytes.bytes;
    uint16_t magic = 0;
    if (btf->bytes.length < HEADER_BYTES) {
        return true;
    }
    memcpy(&magic, bytes, sizeof magic);
    const uint64_t types_at = (uint64_t)word_at(bytes, 1) + word_at(bytes, 2);
    const uint64_t types_end = types_at + word_at(bytes, 3);
    const uint64_t names_at = (uint64_t)word_at(bytes, 1) + word_at(bytes, 4);
    if (magic != BTF_MAGIC ||
        MAXIMUM(types_end, names_at + word_at(bytes, 5)) > btf->bytes.length) {
        return true;
    }
    btf->names = bytes + names_at;
    btf->names_bytes = word_at(bytes, 5);
    for (uint64_t at = types_at; at + TYPE_BYTES <= types_end;) {
        const char *type = bytes + at;
        if (kind_of(type) >= COUNT_OF(tails)) {
            break;
        }
        at += TYPE_BYTES + tails[kind_of(type)][0] + tails[kind_of(type)][1] * count_of(type);
        if (at <= types_end && !VECTOR_PUSH(&btf->types, type)) {
            return false;
        }
    }
    return true;
}

/* The buffer has a NUL after its last byte. */
static const char *name_of(const struct btf *btf, const char *type_or_member)
{
    const uint32_t offset = word_at(type_or_member, 0);
    return offset < btf->names_bytes ? btf->names + offset : "?";
}

static int64_t find_bits(const struct btf *btf, uint32_t id, const char *name, int depth)
{
    if (id == 0 || id > btf->types.count || depth > MOST_NESTING) {
        return -1;
    }
    const char *type = btf->types.items[id - 1];
    const uint32_t kind = kind_of(type);
    if (kind >= KIND_FIRST_MODIFIER && kind <= KIND_LAST_MODIFIER) {
        return find_bits(btf, word_at(type, 2), name, depth + 1);
    }
    /* With this flag, a member's top byte is its width. */
    const uint32_t mask = word_at(type, 1) >> 31 ? 0xffffff : UINT32_MAX;
    for (size_t i = 0; (kind == KIND_STRUCT || kind == KIND_UNION) && i < count_of(type); i++) {
        const char *member = type + TYPE_BYTES + i * MEMBER_BYTES;
        const char *own = name_of(btf, member);
        const int64_t bits = !*own ? find_bits(btf, word_at(member, 1), name, depth + 1)
                             : strcmp(own, name) == 0 ? 0
                                                      : -1;
        if (bits >= 0) {
            return bits + (word_at(member, 2) & mask);
        }
    }
    return -1;
}

int64_t weft_btf_offset(const struct btf *btf, const char *structure, const char *member)
{
    for (size_t i = 0; i < btf->types.count; i++) {
        const char *type = btf->types.items[i];
        if (kind_of(type) == KIND_STRUCT && strcmp(name_of(btf, type), structure) == 0) {
            const int64_t bits = find_bits(btf, (uint32_t)i + 1, member, 0);
            if (bits >= 0) {
                return bits / 8;
            }
        }
    }
    return -1;
}

void weft_btf_release(struct btf *btf)
{
    weft_buffer_release(&btf->bytes);
    VECTOR_RELEASE(&btf->types);
}
