#include "export/text/quote.h"

#include "table/text.h"

static void quote_ascii(struct buffer *out, uint8_t character, bool is_json)
{
    const char *escaped = is_json ? "\\\"\b\f\n\r\t" : "\\\"\b\f\n\r\t'?\a\v\033";
    const char *found = strchr(escaped, character);
    if (found) {
        weft_buffer_append(out, (char[]){'\\', "\\\"bfnrt'?ave"[found - escaped]}, 2);
    } else if (character < ' ' || character == 0x7f) {
        weft_buffer_printf(out, is_json ? "\\u%04x" : "\\x%02x", character);
    } else {
        weft_buffer_append(out, &character, 1);
    }
}

/* Takes the bytes from 0x80 on that `text` starts with, and returns their number. */
static size_t quote_beyond_ascii(struct buffer *out, const uint8_t *text, size_t length,
                                 enum quoting quoting, struct buffer *scratch)
{
    size_t count = 0;
    while (count < length && text[count] >= 0x80) {
        count++;
    }
    if (quoting == QUOTE_AS_C) {
        weft_buffer_append(out, text, count);
        return count;
    }
    scratch->length = 0;
    weft_buffer_append(scratch, text, count);
    out->failed |= scratch->failed;
    if (!scratch->failed) {
        weft_text_append_clean(out, scratch->bytes,
                               quoting == QUOTE_AS_JSON ? WEFT_TEXT_FOR_JSON
                                                        : WEFT_TEXT_FOR_TERMINAL);
    }
    return count;
}

void weft_quote(struct buffer *out, const char *text, size_t length, enum quoting quoting,
                struct buffer *scratch)
{
    const uint8_t *next = (const uint8_t *)text;
    const uint8_t *end = next + length;
    char *room = NULL;
    while (next < end && (room = weft_buffer_reserve(out, QUOTE_CHUNK_BYTES))) {
        uint8_t last_chunk[QUOTE_CHUNK_BYTES] = {0};
        const bool is_last = end - next < QUOTE_CHUNK_BYTES;
        const size_t plain = weft_copy_plain_chunk(
            room, is_last ? memcpy(last_chunk, next, (size_t)(end - next)) : next);
        out->length += plain;
        next += plain;
        if (plain == QUOTE_CHUNK_BYTES || next == end) {
            continue;
        }
        if (*next < 0x80) {
            quote_ascii(out, *next++, quoting == QUOTE_AS_JSON);
        } else {
            next += quote_beyond_ascii(out, next, (size_t)(end - next), quoting, scratch);
        }
    }
}
