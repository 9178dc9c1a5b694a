/* From the bytes of a `metadata` file, of either CTF version, plain or in packets, to a schema. */
#ifndef WEFT_FORMAT_CTF_METADATA_METADATA_H
#define WEFT_FORMAT_CTF_METADATA_METADATA_H

#include "model/schema_cache.h"

struct metadata_input {
    const char *path;
    const char *bytes;
    size_t length;
    /* NULL makes metadata that is cut short an error. Otherwise the whole declarations before the
     * cut are kept, and the error is stored here instead. */
    struct weft_error **cut;
    struct schema_cache *cache; /* or NULL. Its schemas must be destroyed together. */
};

/* The schema is sealed, and refers to nothing of the input. */
enum weft_status weft_metadata_parse(const struct metadata_input *input, struct schema **schema,
                                     struct weft_error **error);

#endif
