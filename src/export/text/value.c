/* Every kind of number, text and BLOB, for the fields that the hot loop does not take. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "decode/unicode.h"
#include "export/text/digits.h"
#include "export/text/line.h"

static char *put_binary(char *out, uint64_t value, unsigned size_bits)
{
    out = mempcpy(out, "0b", 2);
    while (size_bits-- > 0) {
        *out++ = (char)('0' + (value >> size_bits & 1));
    }
    return out;
}

/* A negative number shows as many digits as its size takes. */
static uint64_t cut_to_digits(uint64_t value, unsigned size_bits, unsigned digit_bits)
{
    const unsigned shown_bits = (size_bits + digit_bits - 1) / digit_bits * digit_bits;
    return value & weft_low_mask(MINIMUM(shown_bits, 64));
}

static char *put_integer(char *out, const struct weft_type *type, uint64_t value, bool is_json)
{
    const unsigned size_bits = type->size_bits > 0 ? type->size_bits : 64;
    const unsigned base = type->kind == WEFT_KIND_BITS ? 16 : type->base;
    switch (is_json ? 10 : base) {
    case 2:
        return put_binary(out, value, size_bits);
    case 8:
        return out +
               snprintf(out, LINE_SPARE_BYTES, "0%" PRIo64, cut_to_digits(value, size_bits, 3));
    case 16:
        return weft_put_hexadecimal(mempcpy(out, "0x", 2), cut_to_digits(value, size_bits, 4));
    default:
        return type->kind == WEFT_KIND_SIGNED ? weft_put_signed(out, (int64_t)value)
                                              : weft_put_unsigned(out, value);
    }
}

/* JSON gets the fewest digits that give the same number back, and has no word for the others. */
static char *put_real(char *out, double value, bool is_json)
{
    if (is_json && !isfinite(value)) {
        return stpcpy(out, isnan(value) ? "\"NaN\"" : value > 0 ? "\"Infinity\"" : "\"-Infinity\"");
    }
    int digits = is_json ? 15 : 6;
    int length = 0;
    do {
        length = snprintf(out, LINE_SPARE_BYTES, "%.*g", digits, value);
    } while (is_json && ++digits <= 17 && strtod(out, NULL) != value);
    char *comma = strchr(out, ','); /* from the locale of a program that uses the library */
    if (comma) {
        *comma = '.';
    }
    return out + length;
}

static void put_number(struct line_writer *writer, const struct weft_type *type)
{
    uint64_t value = 0;
    weft_walk_number(&writer->walk, type, &value);
    writer->walk.slots[type->slot] = writer->last_value = value;
    writer->last_type = type;
    const bool is_json = writer->quoting == QUOTE_AS_JSON;
    char *out = weft_buffer_reserve(writer->text, LINE_SPARE_BYTES);
    if (!out) {
        return;
    }
    if (type->kind == WEFT_KIND_REAL) {
        out = put_real(out, weft_real_from_bits(value, type->size_bits), is_json);
    } else if (type->kind == WEFT_KIND_BOOLEAN) {
        out = stpcpy(out, value != 0 ? "true" : "false");
    } else {
        out = put_integer(out, type, value, is_json);
    }
    writer->text->length = (size_t)(out - writer->text->bytes);
}

static void put_blob(struct line_writer *writer, const uint8_t *bytes, size_t length)
{
    static const char digits[] = "0123456789abcdef";
    const bool is_json = writer->quoting == QUOTE_AS_JSON;
    char *out = weft_buffer_reserve(writer->text, 3 * length + LINE_SPARE_BYTES);
    if (!out) {
        return;
    }
    *out++ = is_json ? '"' : '{';
    for (size_t i = 0; i < length; i++) {
        *out = ' ';
        out += !is_json;
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 0xf];
    }
    writer->text->length = (size_t)(stpcpy(out, is_json ? "\"" : " }") - writer->text->bytes);
}

void weft_line_put_value(struct line_writer *writer, const struct weft_type *type)
{
    if (type->kind <= WEFT_KIND_REAL) {
        put_number(writer, type);
        return;
    }
    const uint8_t *bytes = NULL;
    size_t length = 0;
    weft_walk_bytes(&writer->walk, type, &bytes, &length);
    if (type->kind == WEFT_KIND_BLOB) {
        put_blob(writer, bytes, length);
    } else if (type->unit_bytes == 1) {
        weft_quote(writer->text, (const char *)bytes, length, writer->quoting, &writer->scratch);
    } else if (weft_text_to_utf8(type, bytes, length, &writer->utf8, NULL) == WEFT_OK) {
        weft_quote(writer->text, writer->utf8.bytes, writer->utf8.length, writer->quoting,
                   &writer->scratch);
    } else {
        writer->text->failed = true;
    }
}

static void put_label(struct line_writer *writer, struct literal label)
{
    char *out = weft_buffer_reserve(writer->text, label.length + LINE_SPARE_BYTES);
    if (out) {
        weft_put_literal(out, label);
        writer->text->length += label.length;
    }
}

/* The first label from `start` on that covers `value`, or the number of labels. */
static uint32_t find_label(const struct weft_type *type, uint32_t start, uint64_t value)
{
    while (start < type->label_count && !weft_ranges_contain(type->labels[start].ranges, value,
                                                             type->kind == WEFT_KIND_SIGNED)) {
        start++;
    }
    return start;
}

void weft_line_put_labels(struct line_writer *writer, const struct operation *operation)
{
    const struct weft_type *type = operation->type;
    const uint64_t position_bits = writer->walk.position_bits;
    uint64_t value = 0;
    weft_walk_number(&writer->walk, type, &value);
    writer->walk.position_bits = position_bits;

    const uint32_t first = find_label(type, 0, value);
    if (find_label(type, first + 1, value) >= type->label_count) {
        put_label(writer, operation->labels[first]);
        return;
    }
    for (uint32_t i = first; i < type->label_count; i = find_label(type, i + 1, value)) {
        weft_buffer_append_text(writer->text, i == first ? "{ " : ", ");
        put_label(writer, operation->labels[i]);
    }
    weft_buffer_append_text(writer->text, " }");
}

static bool has_bit_in(struct range_set positions, uint64_t value)
{
    for (const struct value_range *range = positions.items;
         range < positions.items + positions.count; range++) {
        if (range->low < 64 &&
            (value & weft_low_mask((unsigned)MINIMUM(range->high, 63) + 1)) >> range->low != 0) {
            return true;
        }
    }
    return false;
}

/* The flag that is set and whose name is the next after `previous`, or -1. */
static int64_t next_flag(const struct weft_type *type, uint64_t value, int64_t previous)
{
    const struct type_label *flags = type->labels;
    int64_t next = -1;
    for (uint32_t i = 0; i < type->label_count; i++) {
        if (has_bit_in(flags[i].ranges, value) &&
            (previous < 0 || strcmp(flags[i].name, flags[previous].name) > 0) &&
            (next < 0 || strcmp(flags[i].name, flags[next].name) < 0)) {
            next = i;
        }
    }
    return next;
}

void weft_line_put_flags(struct line_writer *writer, const struct operation *operation)
{
    const int64_t first = next_flag(writer->last_type, writer->last_value, -1);
    for (int64_t i = first; i >= 0; i = next_flag(writer->last_type, writer->last_value, i)) {
        weft_buffer_append_text(writer->text, i == first ? " { " : ", ");
        put_label(writer, operation->labels[i]);
    }
    weft_buffer_append_text(writer->text, first >= 0 ? " }" : "");
}
