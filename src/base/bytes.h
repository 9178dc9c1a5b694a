/* Numbers in bytes of either order, at any alignment. Each `put` returns where it ended. */
#ifndef WEFT_BASE_BYTES_H
#define WEFT_BASE_BYTES_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"

enum {
    VARINT_BYTES = 10 /* at most */
};

static ALWAYS_INLINE uint16_t weft_load_16(const void *bytes, bool big_endian)
{
    uint16_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return big_endian ? be16toh(value) : le16toh(value);
}

static ALWAYS_INLINE uint32_t weft_load_32(const void *bytes, bool big_endian)
{
    uint32_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return big_endian ? be32toh(value) : le32toh(value);
}

static ALWAYS_INLINE uint8_t *weft_put_32(void *out, uint32_t value, bool big_endian)
{
    value = big_endian ? htobe32(value) : htole32(value);
    return (uint8_t *)memcpy(out, &value, sizeof value) + sizeof value;
}

static ALWAYS_INLINE uint8_t *weft_put_64(void *out, uint64_t value, bool big_endian)
{
    value = big_endian ? htobe64(value) : htole64(value);
    return (uint8_t *)memcpy(out, &value, sizeof value) + sizeof value;
}

/* Seven bits a byte, the lowest first. */
static ALWAYS_INLINE char *weft_put_varint(char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *out++ = (char)(value | 0x80);
    }
    *out = (char)value;
    return out + 1;
}

#endif
