#include <string.h>

#include "base/text.h"
#include "filter/syntax.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct spelling {
    const char *text;
    enum token_kind kind;
    unsigned outcomes;
};

/* A longer symbol stands before one that it starts with. */
static const struct spelling symbols[] = {
    {"||", TOKEN_OR, 0},
    {"&&", TOKEN_AND, 0},
    {"<<", TOKEN_SHIFT_LEFT, 0},
    {">>", TOKEN_SHIFT_RIGHT, 0},
    {"==", TOKEN_COMPARISON, OUTCOME_EQUAL},
    {"!=", TOKEN_COMPARISON, OUTCOME_UNEQUAL},
    {"<=", TOKEN_COMPARISON, OUTCOME_LESS | OUTCOME_EQUAL},
    {">=", TOKEN_COMPARISON, OUTCOME_GREATER | OUTCOME_EQUAL},
    {"=", TOKEN_COMPARISON, OUTCOME_EQUAL},
    {"<", TOKEN_COMPARISON, OUTCOME_LESS},
    {">", TOKEN_COMPARISON, OUTCOME_GREATER},
    {"!", TOKEN_NOT, 0},
    {"|", TOKEN_BAR, 0},
    {"^", TOKEN_CARET, 0},
    {"&", TOKEN_AMPERSAND, 0},
    {"~", TOKEN_TILDE, 0},
    {"(", TOKEN_OPEN, 0},
    {")", TOKEN_CLOSE, 0},
    {",", TOKEN_COMMA, 0},
};

static const struct spelling keywords[] = {
    {"or", TOKEN_OR, 0},
    {"and", TOKEN_AND, 0},
    {"not", TOKEN_NOT, 0},
    {"in", TOKEN_IN, 0},
};

static bool is_one_of(char byte, const char *set)
{
    return byte != '\0' && strchr(set, byte);
}

static size_t number_length(const char *text)
{
    size_t length = 1;
    while (is_one_of(text[length], DIGITS LETTERS ".:+-") ||
           strncmp(text + length, "\xc2\xb5", 2) == 0) {
        length += text[length] == '\xc2' ? 2 : 1;
    }
    return length;
}

static void scan_word(const char *text, struct token *token)
{
    token->kind = TOKEN_WORD;
    token->length = strspn(text, LETTERS DIGITS "$*?.:[]");
    for (size_t index = 0; index < COUNT_OF(keywords); index++) {
        if (strlen(keywords[index].text) == token->length &&
            strncasecmp(text, keywords[index].text, token->length) == 0) {
            token->kind = keywords[index].kind;
        }
    }
}

static enum weft_status scan_quoted(const struct compilation *compilation, const char *text,
                                    struct token *token)
{
    size_t length = 1;
    for (; text[length] != text[0]; length++) {
        length += text[length] == '\\';
        if (text[length] == '\0') {
            return weft_fail_mistake(compilation, token->offset, NULL,
                                     "this text has no closing %c", text[0]);
        }
    }
    token->kind = TOKEN_QUOTED;
    token->length = length + 1;
    return WEFT_OK;
}

static enum weft_status scan_symbol(const struct compilation *compilation, const char *text,
                                    struct token *token)
{
    if (strncmp(text, "=~", 2) == 0 || strncmp(text, "~=", 2) == 0) {
        return weft_fail_mistake(compilation, token->offset, NULL,
                                 "there are no regular expressions; == takes * and ? in text");
    }
    for (size_t index = 0; index < COUNT_OF(symbols); index++) {
        const struct spelling *symbol = &symbols[index];
        if (weft_starts_with(text, symbol->text)) {
            *token =
                (struct token){symbol->kind, symbol->outcomes, token->offset, strlen(symbol->text)};
            return WEFT_OK;
        }
    }
    return weft_fail_mistake(compilation, token->offset, NULL,
                             "unexpected character; text goes between straight quotes");
}

enum weft_status weft_token_advance(const struct compilation *compilation, struct token *token)
{
    size_t offset = token->offset + token->length;
    offset += strspn(compilation->expression + offset, " \t\r\n");
    *token = (struct token){TOKEN_END, 0, offset, 0};

    const char *text = compilation->expression + offset;
    const char *digits = text + is_one_of(*text, "+-");
    if (is_one_of(digits[*digits == '.'], DIGITS)) {
        token->kind = TOKEN_NUMBER;
        token->length = number_length(text);
    } else if (is_one_of(*text, LETTERS "$*?")) {
        scan_word(text, token);
    } else if (is_one_of(*text, "\"'")) {
        return scan_quoted(compilation, text, token);
    } else if (*text != '\0') {
        return scan_symbol(compilation, text, token);
    }
    return WEFT_OK;
}
