/* Appends fields to a packet. No type of a copy is aligned to more than a byte. */
#ifndef WEFT_EXPORT_CTF_ENCODE_H
#define WEFT_EXPORT_CTF_ENCODE_H

#include "decode/bits.h"
#include "decode/walk.h"
#include "export/ctf/copy.h"

/* Zero is empty. */
struct encoder {
    struct buffer bytes;
    unsigned spare_bits; /* of the last byte */
    bool was_big_endian; /* the last number */
    bool has_mixed_byte; /* one byte got numbers of both orders, which no reader takes */
    struct buffer utf8;
};

static ALWAYS_INLINE void weft_encode_bytes(struct encoder *encoder, const void *bytes,
                                            size_t length)
{
    char *room = weft_buffer_reserve(&encoder->bytes, length);
    if (LIKELY(room)) {
        memcpy(room, bytes, length);
        encoder->bytes.length += length;
    }
    encoder->spare_bits = 0;
}

/* A little-endian number of the frame. */
static ALWAYS_INLINE void weft_encode_word(struct encoder *encoder, uint64_t value,
                                           unsigned size_bits)
{
    const uint64_t stored = htole64(value);
    char *room = weft_buffer_reserve(&encoder->bytes, sizeof stored);
    if (LIKELY(room)) {
        memcpy(room, &stored, sizeof stored);
        encoder->bytes.length += size_bits / 8;
    }
    encoder->spare_bits = 0;
}

/* `slots` are the original's, or NULL for zeros. */
void weft_encode_carried(struct encoder *encoder, const struct carried_fields *carried,
                         const uint64_t *slots);

/* Decodes the original of `copied`, which may be NULL, and appends its copy. False on a fault. */
bool weft_encode_copy(struct encoder *encoder, const struct copied_type *copied, struct walk *walk);

void weft_encoder_release(struct encoder *encoder);

#endif
