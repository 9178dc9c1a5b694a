#include "export/parquet/thrift.h"

#include <string.h>

#include "export/parquet/packing.h"

static void put_nibbles(const struct thrift *thrift, size_t high, unsigned low)
{
    weft_buffer_append(thrift->out, &(uint8_t){(uint8_t)(high << 4 | low)}, 1);
}

static void put_field(struct thrift *thrift, unsigned id, enum thrift_type type)
{
    if (id != THRIFT_ELEMENT) {
        put_nibbles(thrift, id - thrift->last_id, type);
        thrift->last_id = id;
    }
}

void weft_thrift_i32(struct thrift *thrift, unsigned id, int64_t value)
{
    put_field(thrift, id, THRIFT_I32);
    weft_pack_zigzag(thrift->out, value);
}

void weft_thrift_i64(struct thrift *thrift, unsigned id, int64_t value)
{
    put_field(thrift, id, THRIFT_I64);
    weft_pack_zigzag(thrift->out, value);
}

void weft_thrift_binary(struct thrift *thrift, unsigned id, const void *bytes, size_t length)
{
    put_field(thrift, id, THRIFT_BINARY);
    weft_pack_varint(thrift->out, length);
    weft_buffer_append(thrift->out, bytes, length);
}

void weft_thrift_text(struct thrift *thrift, unsigned id, const char *text)
{
    weft_thrift_binary(thrift, id, text, strlen(text));
}

void weft_thrift_list(struct thrift *thrift, unsigned id, enum thrift_type type, size_t count)
{
    enum {
        LONG_LIST = 15
    };
    put_field(thrift, id, THRIFT_LIST);
    put_nibbles(thrift, MINIMUM(count, LONG_LIST), type);
    if (count >= LONG_LIST) {
        weft_pack_varint(thrift->out, count);
    }
}

struct thrift weft_thrift_struct(struct thrift *thrift, unsigned id)
{
    put_field(thrift, id, THRIFT_STRUCT);
    return (struct thrift){thrift->out, 0};
}

void weft_thrift_end(struct thrift *thrift)
{
    put_nibbles(thrift, 0, 0);
}
