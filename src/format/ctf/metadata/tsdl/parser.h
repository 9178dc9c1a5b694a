/* What the parts of the TSDL parser share. Each parsing function starts at the current token and
 * leaves the lexer on the first token after its phrase. */
#ifndef WEFT_FORMAT_CTF_METADATA_TSDL_PARSER_H
#define WEFT_FORMAT_CTF_METADATA_TSDL_PARSER_H

#include "base/buffer.h"
#include "format/ctf/metadata/expand.h"
#include "format/ctf/metadata/tsdl/attribute.h"
#include "format/ctf/metadata/tsdl/lexer.h"

/* `struct a`, `enum a`, `variant a` and plain `a` are four different types. */
enum type_family {
    FAMILY_ALIAS,
    FAMILY_STRUCT,
    FAMILY_VARIANT,
    FAMILY_ENUM,
    FAMILY_COUNT,
};

struct binding {
    uint64_t key;
    const struct draft_type *type;
    size_t depth;
    struct binding *hidden;   /* of the same name, in an outer scope */
    struct binding *previous; /* the one declared before it */
};

struct root_block {
    enum keyword keyword;
    struct block block;
};

struct parser {
    struct draft *draft;
    struct lexer lexer;
    size_t depth; /* of braces */
    struct map bindings;
    struct binding *newest_binding;
    struct intern_set integers; /* their types, by the text between the braces */
    struct buffer joined;       /* a name of several words */

    /* Stacks for the phrases that are open */
    VECTOR(struct attribute) attributes;
    VECTOR(struct draft_member) members;
    VECTOR(struct name *) words;

    VECTOR(struct root_block) roots;
    bool is_in_body;
    size_t keyed_offset; /* up to here the text is in the draft's key, or is left out of it */
};

/* blocks.c */
enum weft_status weft_tsdl_open_scope(struct parser *parser);
enum weft_status weft_tsdl_close_scope(struct parser *parser);
enum weft_status weft_tsdl_bind(struct parser *parser, enum type_family family,
                                const struct name *name, const struct draft_type *type,
                                size_t offset);
enum weft_status weft_tsdl_look_up(const struct parser *parser, enum type_family family,
                                   const struct name *name, size_t offset,
                                   const struct draft_type **type);
enum weft_status weft_tsdl_parse_block(struct parser *parser, const char *title,
                                       struct block *block);
enum weft_status weft_tsdl_parse_number(struct parser *parser, bool *is_negative,
                                        uint64_t *magnitude);

/* Pushes a word, which must be there. */
enum weft_status weft_tsdl_push_word(struct parser *parser, const char *wanted);
enum weft_status weft_tsdl_push_dotted_words(struct parser *parser, const char *wanted);

/* Pops the words from `first` on, and makes one name of them. */
enum weft_status weft_tsdl_join_words(struct parser *parser, size_t first, char separator,
                                      struct name **name);

/* compounds.c */
enum weft_status weft_tsdl_parse_type(struct parser *parser, const struct draft_type **type);

/* A `typedef` or `typealias`, up to its semicolon. */
enum weft_status weft_tsdl_parse_alias(struct parser *parser);

static inline bool weft_tsdl_at_alias(const struct parser *parser)
{
    return weft_tsdl_at_keyword(&parser->lexer, KEYWORD_TYPEDEF) ||
           weft_tsdl_at_keyword(&parser->lexer, KEYWORD_TYPEALIAS);
}

/* The name after `struct`, `variant` or `enum`, or NULL if there is none. */
enum weft_status weft_tsdl_parse_tag_name(struct parser *parser, struct name **name);

/* scalars.c */
enum weft_status weft_tsdl_parse_integer(struct parser *parser, const struct draft_type **type);
enum weft_status weft_tsdl_parse_real(struct parser *parser, const struct draft_type **type);
enum weft_status weft_tsdl_parse_string(struct parser *parser, const struct draft_type **type);
enum weft_status weft_tsdl_parse_enum(struct parser *parser, const struct draft_type **type);

/* lower.c: fills the schema from the root blocks. */
enum weft_status weft_tsdl_lower(struct draft *draft, const struct root_block *roots, size_t count);

/* roles.c: gives roles to the members with special names in the scope just expanded. */
enum weft_status weft_tsdl_assign_roles(struct expansion *expansion);

#endif
