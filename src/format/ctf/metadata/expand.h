/* From declared types to the tree of fields of one scope, with lengths and selectors resolved. */
#ifndef WEFT_FORMAT_CTF_METADATA_EXPAND_H
#define WEFT_FORMAT_CTF_METADATA_EXPAND_H

#include "base/limits.h"
#include "format/ctf/metadata/draft.h"

/* A field, and the declaration that it came from. */
struct expanded {
    const struct draft_type *declared;
    struct weft_type *type;
};

/* A compound whose child number `child` is being expanded. */
struct open_compound {
    struct expanded field;
    uint32_t child;
};

struct expansion {
    struct draft *draft;
    /* Paths may lead into the scopes before the current one, so the caller keeps those right. */
    struct expanded scopes[SCOPE_COUNT];
    enum weft_scope scope;
    struct open_compound open[LIMIT_TYPE_DEPTH + 1];
    size_t depth;

    /* TSDL only */
    bool native_is_big_endian;
    const struct map *env;            /* entries by the number of their name */
    const struct clock_schema *clock; /* the one that the stream's integers are mapped to so far */
};

/* `declared` is NULL for a scope that is absent, and then so is `*type`. */
enum weft_status weft_expand_scope(struct expansion *expansion, enum weft_scope scope,
                                   const struct draft_type *declared, struct weft_type **type);

/* Links the field about to be expanded to the fields that its path leads to, gives it its location,
 * and stores one of them in `source`. */
enum weft_status weft_expand_locate(struct expansion *expansion, struct expanded dependent,
                                    struct expanded *source);

/* "packet header", "payload"... */
const char *weft_scope_phrase(enum weft_scope scope);

#endif
