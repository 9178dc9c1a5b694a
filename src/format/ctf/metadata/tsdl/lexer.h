#ifndef WEFT_FORMAT_CTF_METADATA_TSDL_LEXER_H
#define WEFT_FORMAT_CTF_METADATA_TSDL_LEXER_H

#include "format/ctf/metadata/draft.h"

/* A mark of one character is its own kind. */
enum token_kind {
    TOKEN_END = 256,
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_TYPE_ASSIGN, /* := */
    TOKEN_ELLIPSIS,
    TOKEN_TWO_DOTS, /* no rule takes it; it is what a cut leaves of an ellipsis */
};

/* These are the first names of a draft, so a keyword is the number of its name. */
enum keyword {
    KEYWORD_ALIGN,
    KEYWORD_CALLSITE,
    KEYWORD_CLOCK,
    KEYWORD_ENUM,
    KEYWORD_ENV,
    KEYWORD_EVENT,
    KEYWORD_FLOATING_POINT,
    KEYWORD_INTEGER,
    KEYWORD_STREAM,
    KEYWORD_STRING,
    KEYWORD_STRUCT,
    KEYWORD_TRACE,
    KEYWORD_TYPEALIAS,
    KEYWORD_TYPEDEF,
    KEYWORD_VARIANT,
    FIRST_C_TYPE_WORD, /* `int`, `unsigned`...: these may be part of an alias's name */
    KEYWORD_COUNT = FIRST_C_TYPE_WORD + 13,
};

struct token {
    int kind;
    size_t offset;
    struct name *name; /* of a word or a string */
    uint64_t number;
};

struct lexer {
    struct draft *draft;
    size_t next; /* the offset just past the token */
    struct token token;
};

/* Prepares an empty draft. No token is read yet. */
enum weft_status weft_tsdl_lexer_start(struct lexer *lexer, struct draft *draft);

enum weft_status weft_tsdl_advance(struct lexer *lexer);

/* Fails with "expected WANTED, found TOKEN". */
void weft_tsdl_store_unexpected(const struct lexer *lexer, const char *wanted);
#define weft_tsdl_unexpected(lexer, wanted)                                                        \
    (weft_tsdl_store_unexpected(lexer, wanted), WEFT_ERROR_INVALID)

/* Passes a mark of one character, which must be there. */
enum weft_status weft_tsdl_expect(struct lexer *lexer, char mark);

/* The value of a digit of any base up to 16, or 16 for another character. */
unsigned weft_tsdl_digit_value(char character);

static inline bool weft_tsdl_at_keyword(const struct lexer *lexer, enum keyword keyword)
{
    return lexer->token.kind == TOKEN_WORD && lexer->token.name->number == keyword;
}

#endif
