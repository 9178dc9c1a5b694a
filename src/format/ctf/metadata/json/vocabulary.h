/* CTF 2's words for things of the model, for those who read them and those who write them. */
#ifndef WEFT_FORMAT_CTF_METADATA_JSON_VOCABULARY_H
#define WEFT_FORMAT_CTF_METADATA_JSON_VOCABULARY_H

#include "model/type.h"

#define FRAGMENT_SEPARATOR '\x1e'

/* CTF 2 has no log level and no EMF URI, so babeltrace2 keeps them in attributes of its own. */
#define WEFT_NAMESPACE "weft"
#define BABELTRACE_NAMESPACE "babeltrace.org,2020"

#define PROPERTIES(...) ((const char *const[]){__VA_ARGS__, NULL})

struct role_word {
    const char *text;
    enum field_role role;
    unsigned scopes; /* a bit for each that may hold it */
};

struct class_word {
    const char *text;
    enum weft_kind kind;
    enum type_extent extent; /* for a number, EXTENT_DYNAMIC is LEB128 */
    const char *const *properties;
};

struct encoding_word {
    const char *text;
    uint8_t unit_bytes;
    bool big_endian;
};

/* Each is NULL past the last. */
const struct role_word *weft_json_role(size_t index);
const struct class_word *weft_json_class(size_t index);
const struct encoding_word *weft_json_encoding(size_t index);
const char *weft_json_origin(size_t scope);
const char *weft_json_log_level(size_t level);

/* The property of a fragment that holds a scope. */
const char *weft_json_scope_property(enum weft_scope scope);

#endif
