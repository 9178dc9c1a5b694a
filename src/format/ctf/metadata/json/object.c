#include "format/ctf/metadata/json/object.h"

#include <string.h>

#include "base/buffer.h"

void weft_json_store_fault(const struct object *object, enum weft_status status, const char *format,
                           ...)
{
    struct buffer cause = {0};
    if (object->member) {
        weft_buffer_printf(&cause, "field `%s`: ", object->member);
    }
    weft_buffer_printf(&cause, "%s: ", object->title);
    va_list arguments;
    va_start(arguments, format);
    weft_buffer_vprintf(&cause, format, arguments);
    va_end(arguments);
    (void)weft_draft_fail_as(object->reader->draft, status, object->reader->offset, "%s",
                             cause.failed ? format : cause.bytes);
    weft_buffer_release(&cause);
}

enum weft_status weft_json_enter(const struct object *outer, struct json_object *json,
                                 const char *title, struct object *inner)
{
    *inner = *outer;
    inner->json = json;
    inner->title = title;
    return json_object_is_type(json, json_type_object) ? WEFT_OK
                                                       : weft_json_fail(inner, "is not an object");
}

static bool is_listed(const char *key, const char *const *list)
{
    while (*list && strcmp(*list, key) != 0) {
        list++;
    }
    return *list != NULL;
}

static enum weft_status allow_common(const struct object *object, const char *key)
{
    const bool is_extensions = strcmp(key, "extensions") == 0;
    if (!is_extensions && strcmp(key, "attributes") != 0) {
        return weft_json_fail(object, "unknown property `%s`", key);
    }
    struct json_object *value = NULL;
    TRY(weft_json_get(object, key, json_type_object, &value));
    if (is_extensions && json_object_object_length(value) > 0) {
        const struct json_object_iterator first = json_object_iter_begin(value);
        return weft_json_fail_as(object, WEFT_ERROR_UNSUPPORTED,
                                 "needs an extension of `%s`, which is not supported",
                                 json_object_iter_peek_name(&first));
    }
    return WEFT_OK;
}

enum weft_status weft_json_allow(const struct object *object, const char *const *properties)
{
    struct json_object_iter property;
    json_object_object_foreachC(object->json, property)
    {
        if (strcmp(property.key, "type") != 0 && !is_listed(property.key, properties)) {
            TRY(allow_common(object, property.key));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_json_require(const struct object *object, const char *key,
                                   struct json_object **value)
{
    return json_object_object_get_ex(object->json, key, value)
               ? WEFT_OK
               : weft_json_fail(object, "`%s` is missing", key);
}

enum weft_status weft_json_get(const struct object *object, const char *key, enum json_type type,
                               struct json_object **value)
{
    static const char *const phrases[] = {
        [json_type_int] = "an integer",
        [json_type_object] = "an object",
        [json_type_array] = "an array",
        [json_type_string] = "a string",
    };
    struct json_object *found = NULL;
    if (!json_object_object_get_ex(object->json, key, &found)) {
        return WEFT_OK;
    }
    if (!json_object_is_type(found, type)) {
        return weft_json_fail(object, "`%s` must be %s", key, phrases[type]);
    }
    *value = found;
    return WEFT_OK;
}

enum weft_status weft_json_get_unsigned(const struct object *object, const char *key,
                                        uint64_t *value)
{
    struct json_object *number = NULL;
    TRY(weft_json_get(object, key, json_type_int, &number));
    if (!number) {
        return WEFT_OK;
    }
    *value = json_object_get_uint64(number);
    return json_object_get_int64(number) >= 0
               ? WEFT_OK
               : weft_json_fail(object, "`%s` must not be negative", key);
}

enum weft_status weft_json_get_name(const struct object *object, const char *key,
                                    struct name **value)
{
    struct json_object *string = NULL;
    TRY(weft_json_get(object, key, json_type_string, &string));
    if (!string) {
        return WEFT_OK;
    }
    const char *text = json_object_get_string(string);
    return weft_draft_name(object->reader->draft, text, strlen(text), value);
}

enum weft_status weft_json_get_text(const struct object *object, const char *key,
                                    const char **value)
{
    struct name *name = NULL;
    TRY(weft_json_get_name(object, key, &name));
    *value = name ? name->text : *value;
    return WEFT_OK;
}
