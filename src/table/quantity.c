/* Numbers as people read them. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "table/text.h"

#define SECOND_NS INT64_C(1000000000)

/* PID_MAX_LIMIT. An RTOS's ids are above it where they are addresses, or made of bit fields. */
#define LINUX_TID_LIMIT (UINT64_C(1) << 22)

struct scale {
    uint64_t step;
    const char *names[5];
};

static void format_count(char *text, size_t room, uint64_t count)
{
    uint64_t power = 1;
    while (count / power >= 1000) {
        power *= 1000;
    }
    int length = snprintf(text, room, "%" PRIu64, count / power);
    for (power /= 1000; power > 0; power /= 1000) {
        length += snprintf(text + length, room - (size_t)length, ",%03u",
                           (unsigned)(count / power % 1000));
    }
}

/* Four significant digits, in the largest unit that leaves a whole part. */
static void format_scaled(char *text, size_t room, uint64_t value, const struct scale *scale)
{
    if (value < scale->step) {
        (void)snprintf(text, room, "%" PRIu64 " %s", value, scale->names[0]);
        return;
    }
    double scaled = (double)value / (double)scale->step;
    size_t unit = 1;
    while (scaled >= (double)scale->step - 0.05 && unit + 1 < COUNT_OF(scale->names) &&
           scale->names[unit + 1]) {
        scaled /= (double)scale->step;
        unit++;
    }
    const int decimals = (scaled < 9.9995) + (scaled < 99.995) + (scaled < 999.95);
    (void)snprintf(text, room, "%.*f %s", decimals, scaled, scale->names[unit]);
}

static bool format_date(char *text, size_t room, int64_t time_ns)
{
    const int64_t rest_ns = (time_ns % SECOND_NS + SECOND_NS) % SECOND_NS;
    const int64_t whole_seconds = time_ns / SECOND_NS - (time_ns % SECOND_NS < 0);
    const time_t seconds = (time_t)whole_seconds;
    const bool counts_from_boot = time_ns >= 0 && whole_seconds < 10 * 365 * 24 * 3600;
    struct tm parts;
    if (counts_from_boot || seconds != whole_seconds || !localtime_r(&seconds, &parts)) {
        return false;
    }
    const size_t length = strftime(text, room, "%Y-%m-%dT%H:%M:%S", &parts);
    (void)snprintf(text + length, room - length, ".%09" PRId64, rest_ns);
    return true;
}

static void format_magnitude(char *text, size_t room, uint64_t value, enum weft_unit unit)
{
    static const struct scale durations = {1000, {"ns", "us", "ms", "s"}};
    static const struct scale sizes = {1024, {"B", "KiB", "MiB", "GiB", "TiB"}};
    switch (unit) {
    case WEFT_UNIT_COUNT:
        format_count(text, room, value);
        break;
    case WEFT_UNIT_DURATION:
        format_scaled(text, room, value, &durations);
        break;
    case WEFT_UNIT_BYTES:
        format_scaled(text, room, value, &sizes);
        break;
    case WEFT_UNIT_INSTANT:
    case WEFT_UNIT_DATE:
        (void)snprintf(text, room, "%" PRIu64 ".%09" PRIu64, value / SECOND_NS, value % SECOND_NS);
        break;
    case WEFT_UNIT_SHARE:
        (void)snprintf(text, room, "%.1f%%", (double)value / 1e4);
        break;
    case WEFT_UNIT_HEXADECIMAL:
        (void)snprintf(text, room, "0x%" PRIx64, value);
        break;
    case WEFT_UNIT_THREAD:
        (void)snprintf(text, room, value > LINUX_TID_LIMIT ? "0x%08" PRIx64 : "%" PRIu64, value);
        break;
    default:
        (void)snprintf(text, room, "%" PRIu64, value);
    }
}

const char *weft_quantity_format(int64_t value, enum weft_unit unit, char text[WEFT_QUANTITY_BYTES])
{
    if (unit == WEFT_UNIT_DATE && format_date(text, WEFT_QUANTITY_BYTES, value)) {
        return text;
    }
    if (value < 0 && unit != WEFT_UNIT_HEXADECIMAL) {
        text[0] = '-';
        format_magnitude(text + 1, WEFT_QUANTITY_BYTES - 1, 0 - (uint64_t)value, unit);
    } else {
        format_magnitude(text, WEFT_QUANTITY_BYTES, (uint64_t)value, unit);
    }
    return text;
}

void weft_quantity_append(struct buffer *buffer, struct weft_cell number, enum weft_unit unit)
{
    char text[WEFT_QUANTITY_BYTES];
    if (number.kind == WEFT_CELL_UNSIGNED) {
        format_magnitude(text, sizeof text, (uint64_t)number.integer, unit);
    } else {
        weft_quantity_format(number.integer, unit, text);
    }
    weft_buffer_append_text(buffer, text);
}
