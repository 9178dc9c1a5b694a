/* Where the members of the kernel's structures lie, from its BPF Type Format. */
#ifndef WEFT_RECORD_BTF_H
#define WEFT_RECORD_BTF_H

#include <stdint.h>

#include "base/buffer.h"
#include "base/vector.h"

/* Zero is empty. */
struct btf {
    struct buffer bytes; /* of the file, in this machine's byte order */
    const char *names;
    size_t names_bytes;
    VECTOR(const char *) types; /* by id, less one */
};

/* False when memory runs out. Bytes that are no BTF leave it without types. */
bool weft_btf_index(struct btf *btf);

/* In bytes; -1 if there is no such member. */
int64_t weft_btf_offset(const struct btf *btf, const char *structure, const char *member);

void weft_btf_release(struct btf *btf);

#endif
