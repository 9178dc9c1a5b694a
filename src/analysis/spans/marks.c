/* Reading the keys and fields of marks. */
#include "analysis/spans/marks.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "decode/field.h"
#include "filter/names.h"

enum weft_status weft_class_find_value(const struct weft_class *event_class, const char *name,
                                       const struct weft_field **field, struct weft_error **error)
{
    TRY(weft_class_find_field(event_class, name, field, error));
    if (*field && weft_type_is_compound((*field)->type)) {
        *field = NULL;
    }
    return WEFT_OK;
}

bool weft_names_an_id(const char *name, size_t length)
{
    static const char *const words[] = {"id", "uuid", "cookie", "seq", "seqno", "xid"};
    static const char *const places[] = {"cpu_id", "thread_id", "process_id", "core_id"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (length == strlen(places[i]) && strncasecmp(name, places[i], length) == 0) {
            return false;
        }
    }
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        const size_t size = strlen(words[i]);
        if (length < size || strncasecmp(name + length - size, words[i], size) != 0) {
            continue;
        }
        const unsigned char *word = (const unsigned char *)name + length - size;
        if (length == size || !isalnum(word[-1]) || (isupper(word[0]) && islower(word[-1]))) {
            return true;
        }
    }
    return false;
}

const char *weft_class_id_name(const struct weft_class *event_class)
{
    const struct weft_type *payload = weft_class_scope(event_class, WEFT_SCOPE_PAYLOAD);
    for (size_t i = 0; payload && i < weft_type_child_count(payload); i++) {
        const char *name = weft_type_child_name(payload, i);
        if (name && weft_names_an_id(name, strlen(name)) &&
            !weft_type_is_compound(weft_type_child(payload, i))) {
            return name;
        }
    }
    return NULL;
}

static void append_part(struct buffer *key, enum value_kind kind, uint64_t bits)
{
    const uint64_t words[] = {kind, bits};
    weft_buffer_append(key, words, sizeof words);
}

void weft_key_append_integer(struct buffer *key, uint64_t bits)
{
    append_part(key, VALUE_INTEGER, bits);
}

void weft_key_append_field(struct buffer *key, const struct weft_event *event,
                           const struct weft_field *field)
{
    uint64_t bits = 0;
    double real = 0;
    const char *text = NULL;
    size_t length = 0;
    if (weft_event_read_unsigned(event, field, &bits)) {
        append_part(key, VALUE_INTEGER, bits);
    } else if (weft_event_read_bytes(event, field, &text, &length)) {
        append_part(key, VALUE_TEXT, length);
        weft_buffer_append(key, text, length);
    } else if (weft_event_read_real(event, field, &real)) {
        memcpy(&bits, &real, sizeof bits);
        append_part(key, VALUE_REAL, bits);
    } else {
        append_part(key, VALUE_ABSENT, 0);
    }
}

struct weft_cell weft_cell_of_field(const struct weft_event *event, const struct weft_field *field,
                                    struct buffer *texts)
{
    const struct weft_cell cell = {WEFT_CELL_TEXT, (int64_t)texts->length, NULL};
    const char *text = NULL;
    size_t length = 0;
    uint64_t bits = 0;
    double real = 0;
    if (weft_event_read_unsigned(event, field, &bits)) {
        text = weft_type_label(field->type, bits);
        if (!text) {
            return field->type->kind == WEFT_KIND_SIGNED ? weft_cell_signed((int64_t)bits)
                                                         : weft_cell_unsigned(bits);
        }
        weft_buffer_append_text(texts, text);
    } else if (weft_event_read_real(event, field, &real)) {
        weft_buffer_printf(texts, "%g", real);
    } else if (weft_event_read_text(event, field, &text, &length)) {
        weft_buffer_append(texts, text, length);
    } else {
        return (struct weft_cell){0};
    }
    weft_buffer_append(texts, "", 1);
    return cell;
}
