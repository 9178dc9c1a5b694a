#include "sync/evidence/lines.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "sync/limits.h"

/* A line may end in LF, CR or both. WEFT_END after the last. */
static enum weft_status read_line(FILE *file, struct text_line *line, struct weft_error **error)
{
    size_t length = 0;
    int byte = 0;
    line->number++;
    while ((byte = getc_unlocked(file)) > '\r' || (byte > 0 && byte != '\n' && byte != '\r')) {
        if (length == LIMIT_LINE_BYTES) {
            return weft_fail_on_line(error, WEFT_ERROR_LIMIT, line->path, line->number,
                                     "the line is longer than %d bytes", LIMIT_LINE_BYTES);
        }
        line->text[length++] = (char)byte;
    }
    line->text[length] = '\0';
    if (byte == '\0') {
        return weft_fail_line(error, line, "a zero byte: if this is UTF-16, save it as UTF-8");
    }
    if (byte == '\r' && (byte = getc_unlocked(file)) != '\n') {
        (void)ungetc(byte, file);
    }
    if (byte == EOF && ferror(file)) {
        return weft_fail_errno(error, errno, line->path, "read");
    }
    return byte == EOF && length == 0 ? WEFT_END : WEFT_OK;
}

enum weft_status weft_visit_lines(const char *path, line_visitor *visit, void *context,
                                  struct weft_error **error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return weft_fail_errno(error, errno, path, "open");
    }
    struct text_line line = {path, 0, malloc(LIMIT_LINE_BYTES + 1)};
    enum weft_status status = line.text ? WEFT_OK : weft_fail_memory(error);
    while (status == WEFT_OK && (status = read_line(file, &line, error)) == WEFT_OK) {
        struct text_line bare = line;
        bare.text += line.number == 1 ? weft_skip_mark(line.text) - line.text : 0;
        const char first = bare.text[strspn(bare.text, " \t")];
        status = first && first != '#' ? visit(context, &bare, error) : WEFT_OK;
    }
    free(line.text);
    (void)fclose(file);
    return status == WEFT_END ? WEFT_OK : status;
}

size_t weft_split_words(char *text, char **words, size_t most)
{
    size_t count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(text, " \t", &rest); word && word[0] != '#';
         word = strtok_r(NULL, " \t", &rest), count++) {
        if (count < most) {
            words[count] = word;
        }
    }
    return count;
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static bool add_digit(int64_t *value, char digit)
{
    if (*value >= LIMIT_TIME_NS / 10) {
        return false;
    }
    *value = *value * 10 + (digit - '0');
    return true;
}

bool weft_parse_decimal(const char *text, unsigned places, int64_t *value)
{
    const bool is_negative = *text == '-';
    text += is_negative || *text == '+';
    bool is_sound = is_digit(text[*text == '.']);
    for (*value = 0; is_sound && is_digit(*text); text++) {
        is_sound = add_digit(value, *text);
    }
    text += *text == '.';
    for (; is_sound && places > 0; places--) {
        is_sound = add_digit(value, (char)(is_digit(*text) ? *text++ : '0'));
    }
    *value = is_negative ? -*value : *value;
    return is_sound && text[strspn(text, "0")] == '\0';
}
