#include "format/ftrace/bprint.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "format/ftrace/blocks.h"

enum {
    WIDEST = 1024
};

struct arguments {
    const struct dat *dat;
    const uint8_t *bytes;
    size_t size_bytes;
    size_t position;
    bool ran_out;
};

struct conversion {
    bool is_left, has_zeros, has_base;
    char sign; /* of a number that is not negative; or 0 */
    int width;
    int precision; /* or -1 */
    size_t size_bytes;
};

/* Each is aligned to its size, but to no more than four bytes. */
static uint64_t take_number(struct arguments *arguments, size_t size_bytes)
{
    const size_t start = (size_t)weft_align_up(arguments->position, MINIMUM(size_bytes, 4));
    if (start + size_bytes > arguments->size_bytes) {
        arguments->ran_out = true;
        return 0;
    }
    arguments->position = start + size_bytes;
    return weft_dat_load(arguments->bytes + start, size_bytes, arguments->dat->abi.big_endian);
}

/* Digits, or `*`. */
static int take_amount(const char **format, struct arguments *arguments)
{
    int amount = 0;
    if (**format == '*') {
        ++*format;
        amount = (int32_t)take_number(arguments, sizeof(int32_t));
        return MAXIMUM(-WIDEST, MINIMUM(amount, WIDEST));
    }
    for (; isdigit((unsigned char)**format); ++*format) {
        amount = MINIMUM(amount * 10 + (**format - '0'), WIDEST);
    }
    return amount;
}

/* From after the `%` up to the letter. */
static struct conversion take_conversion(const char **format, struct arguments *arguments)
{
    struct conversion conversion = {.precision = -1, .size_bytes = sizeof(int32_t)};
    const char *at = *format;
    for (; *at && strchr("-0#+ ", *at); at++) {
        conversion.is_left |= *at == '-';
        conversion.has_zeros |= *at == '0';
        conversion.has_base |= *at == '#';
        if (*at == '+' || (*at == ' ' && !conversion.sign)) {
            conversion.sign = *at;
        }
    }
    const int width = take_amount(&at, arguments);
    conversion.is_left |= width < 0;
    conversion.width = abs(width);
    if (*at == '.') {
        at++;
        conversion.precision = take_amount(&at, arguments);
    }
    if (*at && strchr("hlLzZt", *at)) {
        const bool is_doubled = at[1] == *at;
        conversion.size_bytes = *at == 'h'                 ? 2U - is_doubled
                                : *at == 'L' || is_doubled ? sizeof(uint64_t)
                                                           : arguments->dat->abi.long_bytes;
        at += 1 + is_doubled;
    }
    *format = at;
    return conversion;
}

static void append_padded(const struct conversion *conversion, const char *bytes, size_t length,
                          struct buffer *text)
{
    const int width = conversion->is_left ? -conversion->width : conversion->width;
    weft_buffer_printf(text, "%*.*s", width, (int)length, bytes);
}

static void append_number(const struct conversion *conversion, char letter, uint64_t value,
                          struct buffer *text)
{
    const unsigned unused_bits = 64 - 8 * (unsigned)conversion->size_bytes;
    const int64_t signed_value = (int64_t)(value << unused_bits) >> unused_bits;
    char prefix[3] = "";
    if (letter == 'd' || letter == 'i') {
        prefix[0] = (char)(signed_value < 0 ? '-' : conversion->sign);
        value = signed_value < 0 ? -(uint64_t)signed_value : value;
    } else if (conversion->has_base && letter != 'u' && value != 0) {
        prefix[0] = '0';
        prefix[1] = (char)(letter == 'o' ? '\0' : letter);
    }
    const bool fills = conversion->has_zeros && !conversion->is_left && conversion->precision < 0;
    const int digits = fills ? conversion->width - (int)strlen(prefix) : conversion->precision;
    char number[WIDEST + 32];
    const int length = snprintf(number, sizeof number,
                                letter == 'x'   ? "%s%.*" PRIx64
                                : letter == 'X' ? "%s%.*" PRIX64
                                : letter == 'o' ? "%s%.*" PRIo64
                                                : "%s%.*" PRIu64,
                                prefix, MAXIMUM(digits, 1), value);
    append_padded(conversion, number, (size_t)length, text);
}

static void append_string(const struct conversion *conversion, struct arguments *arguments,
                          struct buffer *text)
{
    const char *string = (const char *)arguments->bytes + arguments->position;
    const size_t rest = arguments->size_bytes - arguments->position;
    const size_t length = strnlen(string, rest);
    arguments->ran_out |= length == rest;
    arguments->position += MINIMUM(length + 1, rest);
    append_padded(
        conversion, string,
        conversion->precision < 0 ? length : MINIMUM(length, (size_t)conversion->precision), text);
}

/* The kernel prints at once whatever it would have to follow the pointer for. */
static void append_pointer(struct conversion conversion, char extension,
                           struct arguments *arguments, struct buffer *text)
{
    if (extension && !strchr("SsFfxKe", extension)) {
        append_string(&(struct conversion){.precision = -1}, arguments, text);
        return;
    }
    conversion.size_bytes = arguments->dat->abi.long_bytes;
    conversion.has_base = true;
    const uint64_t address = take_number(arguments, conversion.size_bytes);
    if (extension && strchr("SsFf", extension)) {
        weft_addresses_append_symbol(&arguments->dat->symbols, address,
                                     extension == 'S' || extension == 'F', text);
    } else {
        append_number(&conversion, extension == 'e' ? 'd' : 'x', address, text);
    }
}

/* Returns what follows the conversion, or NULL. */
static const char *convert(const char *format, struct arguments *arguments, struct buffer *text)
{
    const struct conversion conversion = take_conversion(&format, arguments);
    const char letter = *format++;
    if (letter == '%') {
        weft_buffer_append_text(text, "%");
    } else if (letter == 'c') {
        append_padded(&conversion, &(char){(char)take_number(arguments, 1)}, 1, text);
    } else if (letter == 's') {
        append_string(&conversion, arguments, text);
    } else if (letter == 'p') {
        append_pointer(conversion, (char)(isalnum((unsigned char)*format) ? *format : '\0'),
                       arguments, text);
        while (isalnum((unsigned char)*format)) {
            format++;
        }
    } else if (letter && strchr("diuxXo", letter)) {
        append_number(&conversion, letter, take_number(arguments, conversion.size_bytes), text);
    } else {
        return NULL;
    }
    return arguments->ran_out ? NULL : format;
}

void weft_bprint_append(const struct dat *dat, const char *format, const uint8_t *arguments,
                        size_t size_bytes, struct buffer *text)
{
    struct arguments rest = {.dat = dat, .bytes = arguments, .size_bytes = size_bytes};
    const size_t limit = text->length + LIMIT_FTRACE_MESSAGE_BYTES;
    while (*format && text->length < limit && !text->failed) {
        const size_t plain = strcspn(format, "%");
        weft_buffer_append(text, format, plain);
        format += plain;
        const size_t length = text->length;
        const char *next = *format ? convert(format + 1, &rest, text) : format;
        if (!next) {
            text->length = length;
            weft_buffer_append_text(text, format);
            break;
        }
        format = next;
    }
    text->length = MINIMUM(text->length, limit);
}
