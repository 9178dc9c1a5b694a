/* Thrift's compact protocol, in which Parquet describes its pages and files. */
#ifndef WEFT_EXPORT_PARQUET_THRIFT_H
#define WEFT_EXPORT_PARQUET_THRIFT_H

#include <stdint.h>

#include "base/buffer.h"

enum thrift_type {
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BINARY = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12,
};

enum {
    THRIFT_ELEMENT = 0 /* in place of a field's id, for an element of a list */
};

/* A struct that is being written; set `out` and zero the rest. Ids must rise, by 15 at most. */
struct thrift {
    struct buffer *out;
    unsigned last_id;
};

void weft_thrift_i32(struct thrift *thrift, unsigned id, int64_t value);
void weft_thrift_i64(struct thrift *thrift, unsigned id, int64_t value);
void weft_thrift_binary(struct thrift *thrift, unsigned id, const void *bytes, size_t length);
void weft_thrift_text(struct thrift *thrift, unsigned id, const char *text);

/* Its elements must follow. */
void weft_thrift_list(struct thrift *thrift, unsigned id, enum thrift_type type, size_t count);

struct thrift weft_thrift_struct(struct thrift *thrift, unsigned id);
void weft_thrift_end(struct thrift *thrift);

#endif
