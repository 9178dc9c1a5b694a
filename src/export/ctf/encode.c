#include "export/ctf/encode.h"

#include "decode/unicode.h"

static void put_zeros(struct encoder *encoder, size_t length)
{
    char *room = weft_buffer_reserve(&encoder->bytes, length);
    if (room) {
        memset(room, 0, length);
        encoder->bytes.length += length;
    }
    encoder->spare_bits = 0;
}

static void align(struct encoder *encoder, const struct weft_type *type)
{
    encoder->spare_bits &= ~(type->alignment_bits - 1);
}

static void put_bits(struct encoder *encoder, uint64_t value, unsigned size_bits, bool big_endian)
{
    encoder->has_mixed_byte |= encoder->spare_bits > 0 && encoder->was_big_endian != big_endian;
    encoder->was_big_endian = big_endian;
    for (unsigned done = 0; done < size_bits;) {
        if (encoder->spare_bits == 0) {
            put_zeros(encoder, 1);
            encoder->spare_bits = 8;
        }
        if (encoder->bytes.failed) {
            return;
        }
        const unsigned count = MINIMUM(size_bits - done, encoder->spare_bits);
        const uint64_t part =
            value >> (big_endian ? size_bits - done - count : done) & weft_low_mask(count);
        const unsigned shift = big_endian ? encoder->spare_bits - count : 8 - encoder->spare_bits;
        ((uint8_t *)encoder->bytes.bytes)[encoder->bytes.length - 1] |= (uint8_t)(part << shift);
        encoder->spare_bits -= count;
        done += count;
    }
}

static void put_leb128(struct encoder *encoder, uint64_t value, bool is_signed)
{
    for (bool is_last = false; !is_last;) {
        const uint64_t group = value & 0x7f;
        value = is_signed ? (uint64_t)((int64_t)value >> 7) : value >> 7;
        is_last = value == (is_signed && (group & 0x40) ? UINT64_MAX : 0);
        weft_encode_word(encoder, is_last ? group : group | 0x80, 8);
    }
}

static void put_number(struct encoder *encoder, const struct weft_type *type, uint64_t value)
{
    align(encoder, type);
    if (type->size_bits == 0) {
        put_leb128(encoder, value, type->kind == WEFT_KIND_SIGNED);
        return;
    }
    if (type->reversed_bits) {
        value = weft_reverse_bits(value) >> (64 - type->size_bits);
    }
    if (!type->big_endian && encoder->spare_bits == 0 && type->size_bits % 8 == 0) {
        weft_encode_word(encoder, value, type->size_bits);
    } else {
        put_bits(encoder, value, type->size_bits, type->big_endian);
    }
}

void weft_encode_carried(struct encoder *encoder, const struct carried_fields *carried,
                         const uint64_t *slots)
{
    for (size_t i = 0; i < carried->types.count; i++) {
        const struct copied_type *copied = carried->types.items[i];
        put_number(encoder, &copied->type, slots ? slots[copied->original->slot] : 0);
    }
}

static uint64_t widen_half_float(uint64_t bits)
{
    const float real = (float)weft_real_from_bits(bits, 16);
    uint32_t widened = 0;
    memcpy(&widened, &real, sizeof widened);
    return widened;
}

static bool read_number(struct walk *walk, const struct weft_type *type, uint64_t *value)
{
    walk->position_bits = weft_align_up(walk->position_bits, type->alignment_bits);
    if (walk->position_bits > walk->limit_bits || !weft_walk_number(walk, type, value)) {
        return false;
    }
    walk->slots[type->slot] = *value;
    return true;
}

static bool copy_number(struct encoder *encoder, const struct copied_type *copied,
                        struct walk *walk)
{
    uint64_t value = 0;
    if (!read_number(walk, copied->original, &value)) {
        return false;
    }
    if (copied->type.kind == WEFT_KIND_REAL &&
        copied->type.size_bits != copied->original->size_bits) {
        value = widen_half_float(value);
    }
    put_number(encoder, &copied->type, copied->is_blank ? 0 : value);
    return true;
}

static bool copy_bytes(struct encoder *encoder, const struct copied_type *copied, struct walk *walk)
{
    const struct weft_type *type = &copied->type;
    const uint8_t *bytes = NULL;
    size_t length = 0;
    if (!weft_walk_bytes(walk, copied->original, &bytes, &length)) {
        return false;
    }
    length = copied->is_blank ? 0 : length;
    if (length > 0 && type->unit_bytes != copied->original->unit_bytes) {
        if (weft_text_to_utf8(copied->original, bytes, length, &encoder->utf8, NULL) != WEFT_OK) {
            encoder->bytes.failed = true;
            return true;
        }
        bytes = (const uint8_t *)encoder->utf8.bytes;
        length = encoder->utf8.length;
    }
    weft_encode_bytes(encoder, bytes, length);
    put_zeros(encoder, type->extent == EXTENT_TERMINATED
                           ? type->unit_bytes
                           : (size_t)weft_type_length(type, walk->slots) - length);
    return true;
}

static bool copy_parts(struct encoder *encoder, const struct copied_type *copied, struct walk *walk)
{
    const struct weft_type *original = copied->original;
    bool is_sound = true;
    if (original->kind == WEFT_KIND_ARRAY) {
        for (uint64_t left = weft_type_length(original, walk->slots); is_sound && left > 0;
             left--) {
            is_sound = weft_encode_copy(encoder, copied->parts[0], walk);
        }
    } else if (original->kind == WEFT_KIND_STRUCTURE) {
        for (uint32_t i = 0; is_sound && i < original->child_count; i++) {
            uint64_t left_out = 0;
            is_sound = copied->parts[i] ? weft_encode_copy(encoder, copied->parts[i], walk)
                                        : read_number(walk, original->children[i].type, &left_out);
        }
    } else {
        const int64_t chosen = weft_type_select(original, walk->slots[original->source->slot]);
        is_sound = chosen < 0 || weft_encode_copy(encoder, copied->parts[chosen], walk);
    }
    return is_sound;
}

bool weft_encode_copy(struct encoder *encoder, const struct copied_type *copied, struct walk *walk)
{
    if (!copied) {
        return true;
    }
    if (copied->type.kind <= WEFT_KIND_REAL) {
        return copy_number(encoder, copied, walk);
    }
    walk->position_bits = weft_align_up(walk->position_bits, copied->original->alignment_bits);
    align(encoder, &copied->type);
    return walk->position_bits <= walk->limit_bits &&
           (weft_type_is_compound(&copied->type) ? copy_parts(encoder, copied, walk)
                                                 : copy_bytes(encoder, copied, walk));
}

void weft_encoder_release(struct encoder *encoder)
{
    weft_buffer_release(&encoder->bytes);
    weft_buffer_release(&encoder->utf8);
}
