#include "table/text.h"

#include <csv.h>
#include <string.h>
#include <wchar.h>

/* The length of the UTF-8 sequence at `bytes`, or 0 if it is not a valid one. */
static size_t decode_character(const unsigned char *bytes, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = bytes[0];
    if (bytes[0] < 0x80) {
        return 1;
    }
    const size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4) {
        return 0;
    }
    *character &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        *character = *character << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character >= least[length] && *character <= 0x10ffff && !surrogate ? length : 0;
}

/* Those that reverse the direction of text count too, as they would rearrange the rest of a row. */
static bool is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

size_t weft_text_append_clean(struct buffer *buffer, const char *text, enum weft_text_use use)
{
    size_t width = 0;
    weft_buffer_append_text(buffer, "");
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        uint32_t character = 0;
        const size_t length = decode_character(next, &character);
        if (use == WEFT_TEXT_FOR_TERMINAL && (length == 0 || is_control(character))) {
            weft_buffer_printf(buffer, "\\x%02x", *next++);
            width += 4;
        } else if (length == 0) {
            weft_buffer_append_text(buffer, "\xef\xbf\xbd");
            next++;
            width++;
        } else {
            const int columns = wcwidth((wchar_t)character);
            weft_buffer_append(buffer, next, length);
            next += length;
            width += columns < 0 ? 1 : (size_t)columns;
        }
    }
    return width;
}

void weft_text_append_csv(struct buffer *buffer, const char *text, enum weft_text_use use,
                          struct buffer *scratch)
{
    const char first = text[strspn(text, " \n")];
    scratch->length = 0;
    weft_buffer_append_text(scratch, first && strchr("=+-@\t\r", first) ? "'" : "");
    weft_text_append_clean(scratch, text, use);
    if (scratch->failed) {
        buffer->failed = true;
        return;
    }
    /* A spreadsheet may split at a semicolon or a tab too, and find a formula after it. */
    if (scratch->length > 0 && !strpbrk(scratch->bytes, ",;\"\t\r\n ")) {
        weft_buffer_append(buffer, scratch->bytes, scratch->length);
        return;
    }
    const size_t most_bytes = 2 * scratch->length + 2;
    char *room = weft_buffer_reserve(buffer, most_bytes);
    if (room) {
        buffer->length += csv_write(room, most_bytes, scratch->bytes, scratch->length);
    }
}

char *weft_text_clean(const char *text, enum weft_text_use use)
{
    struct buffer clean = {0};
    weft_text_append_clean(&clean, text, use);
    if (clean.failed) {
        weft_buffer_release(&clean);
        return NULL;
    }
    return clean.bytes;
}
