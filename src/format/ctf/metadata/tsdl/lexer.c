#include "format/ctf/metadata/tsdl/lexer.h"

#include <string.h>

#include "base/buffer.h"
#include "format/ctf/metadata/tsdl/special.h"

static const char *const keywords[KEYWORD_COUNT] = {
    "align",   "callsite", "clock",    "enum",   "env",   "event",     "floating_point",
    "integer", "stream",   "string",   "struct", "trace", "typealias", "typedef",
    "variant", "char",     "const",    "double", "float", "int",       "long",
    "short",   "signed",   "unsigned", "void",   "_Bool", "_Complex",  "_Imaginary",
};

bool weft_tsdl_is_keyword(const char *word)
{
    for (size_t i = 0; i < KEYWORD_COUNT; i++) {
        if (strcmp(keywords[i], word) == 0) {
            return true;
        }
    }
    return false;
}

enum weft_status weft_tsdl_lexer_start(struct lexer *lexer, struct draft *draft)
{
    *lexer = (struct lexer){.draft = draft};
    for (size_t i = 0; i < KEYWORD_COUNT; i++) {
        struct name *name = NULL;
        TRY(weft_draft_name(draft, keywords[i], strlen(keywords[i]), &name));
    }
    return WEFT_OK;
}

/* NUL past the end. */
static char peek(const struct lexer *lexer, size_t ahead)
{
    const struct draft *draft = lexer->draft;
    return (char)(lexer->next + ahead < draft->length ? draft->text[lexer->next + ahead] : '\0');
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool is_word_character(char character)
{
    return (unsigned)((character | 0x20) - 'a') < 26 || character == '_' || is_digit(character);
}

unsigned weft_tsdl_digit_value(char character)
{
    if (is_digit(character)) {
        return (unsigned)(character - '0');
    }
    const unsigned letter = (unsigned)((character | 0x20) - 'a');
    return letter < 6 ? 10 + letter : 16;
}

static enum weft_status skip_comment(struct lexer *lexer)
{
    const struct draft *draft = lexer->draft;
    const size_t start = lexer->token.offset = lexer->next;
    const bool is_block = peek(lexer, 1) == '*';
    const char *closer = is_block ? "*/" : "\n";
    const char *end =
        memmem(draft->text + start + 2, draft->length - start - 2, closer, strlen(closer));
    lexer->next = end ? (size_t)(end - draft->text) + strlen(closer) : draft->length;
    return end || !is_block ? WEFT_OK : weft_draft_fail(draft, start, "a comment is never closed");
}

static enum weft_status skip_blanks(struct lexer *lexer)
{
    for (;;) {
        const char character = peek(lexer, 0);
        if (character == ' ' || (character >= '\t' && character <= '\r')) {
            lexer->next++;
        } else if (character == '/' && (peek(lexer, 1) == '*' || peek(lexer, 1) == '/')) {
            TRY(skip_comment(lexer));
        } else {
            return WEFT_OK;
        }
    }
}

static enum weft_status read_word(struct lexer *lexer)
{
    struct draft *draft = lexer->draft;
    const size_t start = lexer->next;
    size_t end = start;
    while (end < draft->length && is_word_character(draft->text[end])) {
        end++;
    }
    lexer->next = end;
    lexer->token.kind = TOKEN_WORD;
    return weft_draft_name(draft, draft->text + start, end - start, &lexer->token.name);
}

static unsigned read_base_prefix(struct lexer *lexer)
{
    if (peek(lexer, 0) != '0') {
        return 10;
    }
    const int letter = peek(lexer, 1) | 0x20;
    const unsigned base = letter == 'x' ? 16 : 2;
    if ((letter == 'x' || letter == 'b') && weft_tsdl_digit_value(peek(lexer, 2)) < base) {
        lexer->next += 2;
        return base;
    }
    return 8;
}

static enum weft_status read_number(struct lexer *lexer)
{
    const unsigned base = read_base_prefix(lexer);
    uint64_t number = 0;
    for (unsigned digit; (digit = weft_tsdl_digit_value(peek(lexer, 0))) < base; lexer->next++) {
        if (__builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number)) {
            return weft_draft_fail(lexer->draft, lexer->next, "a number does not fit in 64 bits");
        }
    }
    while ((peek(lexer, 0) | 0x20) == 'u' || (peek(lexer, 0) | 0x20) == 'l') {
        lexer->next++;
    }
    if (is_word_character(peek(lexer, 0)) || (peek(lexer, 0) == '.' && is_digit(peek(lexer, 1)))) {
        lexer->next++;
        return weft_draft_fail(lexer->draft, lexer->token.offset, "a number is not an integer");
    }
    lexer->token.kind = TOKEN_NUMBER;
    lexer->token.number = number;
    return WEFT_OK;
}

static char read_coded_byte(struct lexer *lexer, unsigned base, int most_digits)
{
    unsigned value = 0;
    for (int i = 0; i < most_digits && weft_tsdl_digit_value(peek(lexer, 0)) < base; i++) {
        value = value * base + weft_tsdl_digit_value(peek(lexer, 0));
        lexer->next++;
    }
    return (char)value;
}

/* Reads what follows a backslash. */
static enum weft_status read_escape(struct lexer *lexer, char *byte)
{
    static const char letters[] = "abfnrtv\\'\"?";
    static const char meanings[] = "\a\b\f\n\r\t\v\\'\"?";
    const char first = peek(lexer, 0);
    const char *letter = first ? strchr(letters, first) : NULL;
    if (letter) {
        lexer->next++;
        *byte = meanings[letter - letters];
    } else if (weft_tsdl_digit_value(first) < 8) {
        *byte = read_coded_byte(lexer, 8, 3);
    } else if ((first | 0x20) == 'x' && weft_tsdl_digit_value(peek(lexer, 1)) < 16) {
        lexer->next++;
        *byte = read_coded_byte(lexer, 16, 3);
    } else {
        lexer->next += lexer->next < lexer->draft->length;
        return weft_draft_fail(lexer->draft, lexer->token.offset,
                               "a string has an unknown escape sequence");
    }
    return WEFT_OK;
}

/* Passes characters that stand for themselves. */
static void skip_plain(struct lexer *lexer, char quote)
{
    for (char next; (next = peek(lexer, 0)) && next != quote && next != '\\' && next != '\n';) {
        lexer->next++;
    }
}

static enum weft_status read_string_into(struct lexer *lexer, struct buffer *text)
{
    const struct draft *draft = lexer->draft;
    const char quote = draft->text[lexer->next++];
    for (;;) {
        const size_t start = lexer->next;
        skip_plain(lexer, quote);
        weft_buffer_append(text, draft->text + start, lexer->next - start);
        const char stop = peek(lexer, 0);
        if (stop != quote && stop != '\\') {
            return weft_draft_fail(draft, lexer->token.offset, "a string is never closed");
        }
        lexer->next++;
        if (stop == quote) {
            return text->failed ? weft_fail_memory(draft->error) : WEFT_OK;
        }
        char byte = 0;
        TRY(read_escape(lexer, &byte));
        weft_buffer_append(text, &byte, 1);
    }
}

static enum weft_status read_string(struct lexer *lexer)
{
    struct buffer text = {0};
    enum weft_status status = read_string_into(lexer, &text);
    if (status == WEFT_OK) {
        const char *bytes = text.bytes ? text.bytes : "";
        lexer->token.kind = TOKEN_STRING;
        status = weft_draft_name(lexer->draft, bytes, strlen(bytes), &lexer->token.name);
    }
    weft_buffer_release(&text);
    return status;
}

static enum weft_status read_mark(struct lexer *lexer)
{
    const unsigned char mark = (unsigned char)peek(lexer, 0);
    if (mark == ':' && peek(lexer, 1) == '=') {
        lexer->token.kind = TOKEN_TYPE_ASSIGN;
        lexer->next += 2;
    } else if (mark == '.' && peek(lexer, 1) == '.') {
        lexer->token.kind = peek(lexer, 2) == '.' ? TOKEN_ELLIPSIS : TOKEN_TWO_DOTS;
        lexer->next += peek(lexer, 2) == '.' ? 3 : 2;
    } else if (mark > ' ' && mark <= '~') {
        lexer->token.kind = mark;
        lexer->next++;
    } else {
        return weft_draft_fail(lexer->draft, lexer->next, "byte 0x%02X has no place in TSDL", mark);
    }
    return WEFT_OK;
}

enum weft_status weft_tsdl_advance(struct lexer *lexer)
{
    lexer->token.kind = TOKEN_END;
    TRY(skip_blanks(lexer));
    lexer->token.offset = lexer->next;
    if (lexer->next == lexer->draft->length) {
        return WEFT_OK;
    }
    const char first = peek(lexer, 0);
    if (is_word_character(first)) {
        return is_digit(first) ? read_number(lexer) : read_word(lexer);
    }
    return first == '"' || first == '\'' ? read_string(lexer) : read_mark(lexer);
}

void weft_tsdl_store_unexpected(const struct lexer *lexer, const char *wanted)
{
    enum {
        MOST_BYTES_SHOWN = 60
    };
    const struct draft *draft = lexer->draft;
    const size_t offset = lexer->token.offset;
    (void)weft_draft_fail(draft, offset, "expected %s, found `%.*s`", wanted,
                          (int)MINIMUM(lexer->next - offset, MOST_BYTES_SHOWN),
                          draft->text + offset);
}

enum weft_status weft_tsdl_expect(struct lexer *lexer, char mark)
{
    if (lexer->token.kind != mark) {
        const char wanted[] = {'`', mark, '`', '\0'};
        return weft_tsdl_unexpected(lexer, wanted);
    }
    return weft_tsdl_advance(lexer);
}
