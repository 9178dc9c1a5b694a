/* pprof's profile.proto, in gzip. Each name is one string, one function and one location. */
#include <limits.h>
#include <zlib.h>

#include "base/intern.h"
#include "export/flame/profile.h"
#include "export/perfetto/wire.h"
#include "table/text.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRINGS = 6,
    TYPE_NAME = 1,
    TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    ENTRY_ID = 1,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION = 1,
    FUNCTION_NAME = 2,

    FIXED_STRINGS = 5,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

static void put_string(struct buffer *out, const char *text)
{
    const size_t start = wire_open(out, PROFILE_STRINGS);
    weft_text_append_clean(out, text, WEFT_TEXT_FOR_JSON);
    wire_close(out, start);
}

static void put_head(const struct profile *profile, struct buffer *out)
{
    const char *const strings[FIXED_STRINGS] = {"", "samples", "count",
                                                profile->is_untimed ? "events" : "time",
                                                profile->is_untimed ? "count" : "nanoseconds"};
    for (size_t i = 0; i < FIXED_STRINGS; i++) {
        put_string(out, strings[i]);
    }
    for (size_t i = 1; i < FIXED_STRINGS; i += 2) {
        const size_t type = wire_open(out, PROFILE_SAMPLE_TYPE);
        wire_number(out, TYPE_NAME, i);
        wire_number(out, TYPE_UNIT, i + 1);
        wire_close(out, type);
    }
    /* Or else pprof looks for a binary to name them from. */
    const size_t mapping = wire_open(out, PROFILE_MAPPING);
    wire_number(out, ENTRY_ID, 1);
    wire_number(out, MAPPING_HAS_FUNCTIONS, true);
    wire_close(out, mapping);
}

static void put_sample(const struct profile_row *row, struct intern_set *names, struct buffer *out)
{
    const size_t sample = wire_open(out, PROFILE_SAMPLE);
    for (size_t end = strlen(row->stack); end > 0;) {
        const char *separator = memrchr(row->stack, ';', end);
        const size_t start = separator ? (size_t)(separator - row->stack) + 1 : 0;
        const struct interned *name = weft_intern(names, row->stack + start, end - start);
        out->failed |= !name;
        wire_number(out, SAMPLE_LOCATIONS, name ? name->number + 1 : 0);
        end = start - (start > 0);
    }
    wire_number(out, SAMPLE_VALUES, row->after.samples - row->before.samples);
    wire_number(out, SAMPLE_VALUES, row->after.weight - row->before.weight);
    wire_close(out, sample);
}

static void put_name(const struct interned *name, struct buffer *out)
{
    put_string(out, name->bytes);
    const size_t function = wire_open(out, PROFILE_FUNCTION);
    wire_number(out, ENTRY_ID, name->number + 1);
    wire_number(out, FUNCTION_NAME, name->number + FIXED_STRINGS);
    wire_close(out, function);
    const size_t location = wire_open(out, PROFILE_LOCATION);
    wire_number(out, ENTRY_ID, name->number + 1);
    wire_number(out, LOCATION_MAPPING, 1);
    const size_t line = wire_open(out, LOCATION_LINE);
    wire_number(out, LINE_FUNCTION, name->number + 1);
    wire_close(out, line);
    wire_close(out, location);
}

static void gzip(const struct buffer *plain, struct buffer *out)
{
    z_stream stream = {0};
    if (plain->failed || plain->length > INT_MAX ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        out->failed = true;
        return;
    }
    stream.next_in = (Bytef *)plain->bytes;
    stream.avail_in = (uInt)plain->length;
    stream.avail_out = (uInt)deflateBound(&stream, plain->length);
    stream.next_out = (Bytef *)weft_buffer_reserve(out, stream.avail_out);
    out->failed = !stream.next_out || deflate(&stream, Z_FINISH) != Z_STREAM_END;
    out->length += stream.total_out;
    (void)deflateEnd(&stream);
}

void weft_profile_write_pprof(const struct profile *profile, struct buffer *out)
{
    struct buffer plain = {0};
    struct intern_set names = {0};
    put_head(profile, &plain);
    for (size_t i = 0; i < profile->rows.count; i++) {
        put_sample(&profile->rows.items[i], &names, &plain);
    }
    for (size_t i = 0; i < names.by_number.count; i++) {
        put_name(names.by_number.items[i], &plain);
    }
    gzip(&plain, out);
    weft_intern_release(&names);
    weft_buffer_release(&plain);
}
