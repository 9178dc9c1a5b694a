/* The `name = value;` and `name := type;` entries of a block, and what their values mean. */
#ifndef WEFT_FORMAT_CTF_METADATA_TSDL_ATTRIBUTE_H
#define WEFT_FORMAT_CTF_METADATA_TSDL_ATTRIBUTE_H

#include "format/ctf/metadata/draft.h"

enum value_kind {
    VALUE_NUMBER,
    VALUE_STRING,
    VALUE_WORDS, /* one word, or several joined by dots */
    VALUE_TYPE,
};

struct attribute {
    struct name *name;
    size_t offset;
    enum value_kind kind;
    bool is_negative;
    union {
        uint64_t magnitude;
        struct name *text;
        const struct draft_type *type;
    };
};

struct block {
    const struct draft *draft;
    const char *title; /* for messages: "a clock" */
    size_t offset;
    size_t end_offset; /* of the closing brace */
    const struct attribute *attributes;
    size_t count;
};

struct spelling {
    const char *text; /* NULL ends a list */
    int meaning;
};

/* NULL if there is none. Two of one name are an error. */
enum weft_status weft_tsdl_find(const struct block *block, const char *name,
                                const struct attribute **attribute);

bool weft_tsdl_has(const struct block *block, const char *name);
enum weft_status weft_tsdl_require(const struct block *block, const char *name);

/* Fails with "`NAME` of TITLE must be WANTED". */
#define weft_tsdl_wrong_value(block, attribute, wanted)                                            \
    weft_draft_fail((block)->draft, (attribute)->offset, "`%s` of %s must be %s",                  \
                    (attribute)->name->text, (block)->title, wanted)

/* Each leaves `*value` as it was if the attribute is absent. */
enum weft_status weft_tsdl_get_unsigned(const struct block *block, const char *name,
                                        uint64_t *value);
enum weft_status weft_tsdl_get_signed(const struct block *block, const char *name, int64_t *value);
enum weft_status weft_tsdl_get_text(const struct block *block, const char *name,
                                    const char **value);
enum weft_status weft_tsdl_get_type(const struct block *block, const char *name,
                                    const struct draft_type **value);
enum weft_status weft_tsdl_get_boolean(const struct block *block, const char *name, bool *value);

/* A number is matched by its decimal digits. `wanted` describes the choices. */
enum weft_status weft_tsdl_get_choice(const struct block *block, const char *name,
                                      const struct spelling *spellings, const char *wanted,
                                      int *value);

enum tsdl_byte_order {
    ORDER_NATIVE,
    ORDER_LITTLE,
    ORDER_BIG,
};
enum weft_status weft_tsdl_get_byte_order(const struct block *block, int *value);

#endif
