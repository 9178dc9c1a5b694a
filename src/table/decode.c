/* Reading the stored form that result.h describes. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "io/file.h"
#include "table/result.h"

enum {
    LIMIT_RESULT_BYTES = 1 << 30,
    LIMIT_RESULT_LINE_BYTES = 64 << 20,
};

struct decoder {
    const char *name;
    const char *next;
    const char *end;
    uint64_t line_number;
    struct json_object *line;
    struct json_tokener *tokener;
    /* Set by the readers below, which then return a harmless value. It is checked once a line. */
    bool malformed;
};

static enum weft_status check_line(const struct decoder *decoder, struct weft_error **error)
{
    return decoder->malformed
               ? weft_fail_on_line(error, WEFT_ERROR_INVALID, decoder->name, decoder->line_number,
                                   "the partial result is damaged")
               : WEFT_OK;
}

static enum weft_status read_line(struct decoder *decoder, struct weft_error **error)
{
    const char *newline = memchr(decoder->next, '\n', (size_t)(decoder->end - decoder->next));
    decoder->line_number++;
    if (!newline) {
        return weft_fail_on_line(error, WEFT_ERROR_INVALID, decoder->name, decoder->line_number,
                                 "the partial result is cut short");
    }
    const size_t length = (size_t)(newline + 1 - decoder->next);
    if (length > LIMIT_RESULT_LINE_BYTES) {
        return weft_fail_on_line(error, WEFT_ERROR_LIMIT, decoder->name, decoder->line_number,
                                 "it is longer than the limit of %d bytes",
                                 LIMIT_RESULT_LINE_BYTES);
    }
    json_object_put(decoder->line);
    if (!weft_json_parse(decoder->tokener, decoder->next, length, &decoder->line)) {
        return weft_fail_memory(error);
    }
    decoder->next = newline + 1;
    decoder->malformed = !decoder->line;
    return check_line(decoder, error);
}

static bool expect(struct decoder *decoder, const struct json_object *value, enum json_type type)
{
    const bool matches = json_object_is_type(value, type);
    decoder->malformed |= !matches;
    return matches;
}

static struct json_object *member(struct decoder *decoder, const char *key)
{
    return expect(decoder, decoder->line, json_type_object)
               ? json_object_object_get(decoder->line, key)
               : NULL;
}

static size_t length_of(struct decoder *decoder, const struct json_object *array)
{
    return expect(decoder, array, json_type_array) ? json_object_array_length(array) : 0;
}

static struct json_object *element(struct decoder *decoder, const struct json_object *array,
                                   size_t index)
{
    const bool present = index < length_of(decoder, array);
    decoder->malformed |= !present;
    return present ? json_object_array_get_idx(array, index) : NULL;
}

static const char *text_of(struct decoder *decoder, struct json_object *value)
{
    return expect(decoder, value, json_type_string) ? json_object_get_string(value) : "";
}

static struct weft_cell number_of(struct decoder *decoder, const struct json_object *value)
{
    if (!expect(decoder, value, json_type_int)) {
        return weft_cell_signed(0);
    }
    const int64_t number = json_object_get_int64(value);
    return number < 0 ? weft_cell_signed(number)
                      : weft_cell_unsigned(json_object_get_uint64(value));
}

static uint64_t unsigned_of(struct decoder *decoder, const struct json_object *value,
                            uint64_t least, uint64_t greatest)
{
    const struct wide number = weft_cell_widen(number_of(decoder, value));
    const bool fits = number.high == 0 && number.low >= least && number.low <= greatest;
    decoder->malformed |= !fits;
    return fits ? number.low : least;
}

static uint64_t unsigned_at(struct decoder *decoder, const struct json_object *array, size_t index)
{
    return unsigned_of(decoder, element(decoder, array, index), 0, UINT64_MAX);
}

static struct wide wide_of(struct decoder *decoder, const struct json_object *value)
{
    if (json_object_is_type(value, json_type_array)) {
        return (struct wide){unsigned_at(decoder, value, 1), unsigned_at(decoder, value, 0)};
    }
    return weft_cell_widen(number_of(decoder, value));
}

/* NULL when memory runs out. */
static struct weft_histogram *histogram_of(struct decoder *decoder, const struct json_object *array)
{
    struct weft_histogram *histogram = weft_histogram_create();
    if (!histogram) {
        return NULL;
    }
    histogram->least = unsigned_at(decoder, array, 0);
    histogram->greatest = unsigned_at(decoder, array, 1);
    histogram->total = wide_of(decoder, element(decoder, array, 2));
    const uint32_t first = weft_histogram_bucket_of(histogram->least);
    const uint32_t last = weft_histogram_bucket_of(histogram->greatest);
    for (size_t i = 3; i < length_of(decoder, array); i += 2) {
        const uint64_t bucket = unsigned_of(decoder, element(decoder, array, i), first, last);
        const uint64_t count = unsigned_of(decoder, element(decoder, array, i + 1), 1,
                                           HISTOGRAM_COUNT_LIMIT - histogram->count);
        if (!decoder->malformed &&
            !weft_histogram_fill_bucket(histogram, (uint32_t)bucket, count)) {
            weft_histogram_destroy(histogram);
            return NULL;
        }
    }
    decoder->malformed |= histogram->count == 0;
    return histogram;
}

/* False when memory runs out. */
static bool read_column(struct decoder *decoder, uint32_t aggregate, size_t index,
                        struct loose_row *row)
{
    struct json_object *value = element(decoder, decoder->line, index);
    struct figure *figure = &row->figures[index];
    row->keys[index] = (struct weft_cell){0};
    *figure = (struct figure){.known = value};
    if (!value) {
        return true;
    }
    switch (aggregate) {
    case WEFT_AGGREGATE_KEY:
        row->keys[index] = json_object_is_type(value, json_type_string)
                               ? weft_cell_text(text_of(decoder, value))
                               : number_of(decoder, value);
        return true;
    case WEFT_AGGREGATE_LATEST:
        figure->value = wide_of(decoder, element(decoder, value, 0));
        figure->text = text_of(decoder, element(decoder, value, 1));
        return true;
    case WEFT_AGGREGATE_HISTOGRAM:
        figure->histogram = histogram_of(decoder, value);
        return figure->histogram;
    default:
        figure->value = wide_of(decoder, value);
        return true;
    }
}

static enum weft_status read_row(struct decoder *decoder, struct weft_tally *tally,
                                 struct weft_error **error)
{
    TRY(read_line(decoder, error));
    const size_t count = tally->column_count;
    struct loose_row row;
    bool stored = true;
    for (size_t i = 0; i < count; i++) {
        stored &= read_column(decoder, tally->columns[i].aggregate, i, &row);
    }
    decoder->malformed |= length_of(decoder, decoder->line) != count;
    enum weft_status status = stored ? check_line(decoder, error) : weft_fail_memory(error);
    if (status == WEFT_OK) {
        status = weft_tally_absorb(tally, &row, error);
    }
    for (size_t i = 0; i < count; i++) {
        if (tally->columns[i].aggregate == WEFT_AGGREGATE_HISTOGRAM) {
            weft_histogram_destroy(row.figures[i].histogram);
        }
    }
    return status;
}

/* What the result refuses is damage here, not the caller's mistake. */
static enum weft_status check_accepted(struct decoder *decoder, enum weft_status status,
                                       struct weft_error **error)
{
    decoder->malformed |= status != WEFT_OK;
    return status == WEFT_ERROR_MEMORY ? weft_fail_memory(error) : check_line(decoder, error);
}

static enum weft_status read_tally(struct decoder *decoder, struct weft_result *result,
                                   struct weft_error **error)
{
    TRY(read_line(decoder, error));
    struct weft_tally_column columns[LIMIT_TALLY_COLUMNS];
    const struct json_object *list = member(decoder, "columns");
    const size_t count = length_of(decoder, list);
    for (size_t i = 0; i < MINIMUM(count, LIMIT_TALLY_COLUMNS); i++) {
        const struct json_object *column = element(decoder, list, i);
        columns[i] = (struct weft_tally_column){
            text_of(decoder, element(decoder, column, 0)),
            (uint32_t)unsigned_of(decoder, element(decoder, column, 1), 0, UINT32_MAX),
            (uint32_t)unsigned_of(decoder, element(decoder, column, 2), 0, UINT32_MAX),
        };
    }
    const char *name = text_of(decoder, member(decoder, "name"));
    const size_t keep = (size_t)unsigned_of(decoder, member(decoder, "keep"), 0, SIZE_MAX);
    const uint64_t row_count = unsigned_of(decoder, member(decoder, "rows"), 0, UINT64_MAX);
    struct weft_tally *tally = NULL;
    TRY(check_accepted(
        decoder, weft_result_open_tally(result, name, columns, count, keep, &tally, NULL), error));
    for (uint64_t i = 0; i < row_count; i++) {
        TRY(read_row(decoder, tally, error));
    }
    return WEFT_OK;
}

static enum weft_status read_head(struct decoder *decoder, struct weft_result *result)
{
    struct json_object *settings = member(decoder, "settings");
    if (expect(decoder, settings, json_type_object)) {
        struct json_object_iter setting;
        json_object_object_foreachC(settings, setting)
        {
            TRY(weft_result_set(result, setting.key, text_of(decoder, setting.val), NULL));
        }
    }
    const struct json_object *pieces = member(decoder, "pieces");
    for (size_t i = 0; i < length_of(decoder, pieces); i++) {
        const struct json_object *triple = element(decoder, pieces, i);
        const struct weft_piece piece = {
            text_of(decoder, element(decoder, triple, 0)),
            {number_of(decoder, element(decoder, triple, 1)).integer,
             number_of(decoder, element(decoder, triple, 2)).integer},
        };
        TRY(weft_result_cover(result, piece, NULL));
    }
    const struct json_object *warnings = member(decoder, "warnings");
    for (size_t i = 0; i < length_of(decoder, warnings); i++) {
        TRY(weft_result_warn(result, text_of(decoder, element(decoder, warnings, i)), NULL));
    }
    return WEFT_OK;
}

static enum weft_status read_version(struct decoder *decoder, struct weft_error **error)
{
    static const char magic[] = "{\"weft_partial\":";
    if ((size_t)(decoder->end - decoder->next) < strlen(magic) ||
        memcmp(decoder->next, magic, strlen(magic)) != 0) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, decoder->name,
                            "this is not a partial result; a command writes one with --partial");
    }
    TRY(read_line(decoder, error));
    const uint64_t version = unsigned_of(decoder, member(decoder, "weft_partial"), 0, UINT64_MAX);
    if (version != RESULT_VERSION) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, decoder->name,
                            "the partial result has version %" PRIu64
                            ", but this Weft reads version %d",
                            version, RESULT_VERSION);
    }
    return WEFT_OK;
}

static enum weft_status read_result(struct decoder *decoder, struct weft_result *result,
                                    struct weft_error **error)
{
    TRY(read_version(decoder, error));
    const uint64_t tally_count = unsigned_of(decoder, member(decoder, "tallies"), 0, UINT64_MAX);
    TRY(check_accepted(decoder, read_head(decoder, result), error));
    for (uint64_t i = 0; i < tally_count; i++) {
        TRY(read_tally(decoder, result, error));
    }
    if (decoder->next != decoder->end) {
        return weft_fail_on_line(error, WEFT_ERROR_INVALID, decoder->name, decoder->line_number + 1,
                                 "something follows the partial result; each needs its own file");
    }
    return WEFT_OK;
}

enum weft_status weft_result_decode(const char *bytes, size_t length, const char *name,
                                    struct weft_result **result, struct weft_error **error)
{
    struct weft_result *made = NULL;
    TRY(weft_result_create(&made, error));
    struct decoder decoder = {
        .name = name, .next = bytes, .end = bytes + length, .tokener = json_tokener_new()};
    enum weft_status status = WEFT_OK;
    if (decoder.tokener) {
        json_tokener_set_flags(decoder.tokener, JSON_TOKENER_STRICT);
        status = read_result(&decoder, made, error);
        json_object_put(decoder.line);
        json_tokener_free(decoder.tokener);
    } else {
        status = weft_fail_memory(error);
    }
    if (status != WEFT_OK) {
        weft_result_destroy(made);
        return status;
    }
    *result = made;
    return WEFT_OK;
}

enum weft_status weft_result_load(const char *path, struct weft_result **result,
                                  struct weft_error **error)
{
    struct buffer content = {0};
    enum weft_status status = weft_file_load(path, LIMIT_RESULT_BYTES, &content, error);
    if (status == WEFT_OK) {
        status = weft_result_decode(content.bytes, content.length, path, result, error);
    }
    weft_buffer_release(&content);
    return status;
}
