/* Typed access to the properties of a JSON object, with errors that say where it stands. */
#ifndef WEFT_FORMAT_CTF_METADATA_JSON_OBJECT_H
#define WEFT_FORMAT_CTF_METADATA_JSON_OBJECT_H

#include <json-c/json.h>

#include "format/ctf/metadata/draft.h"

struct json_reader {
    struct draft *draft;
    size_t offset;      /* of the fragment */
    struct map aliases; /* types by the number of their name */
};

struct object {
    struct json_reader *reader;
    struct json_object *json;
    const char *title;  /* for messages: its `type`, or what it is */
    const char *member; /* the nearest member or option around it, or NULL */
    size_t depth;       /* of field classes around it */
};

void weft_json_store_fault(const struct object *object, enum weft_status status, const char *format,
                           ...) PRINTF_LIKE(3);
#define weft_json_fail_as(object, status, ...)                                                     \
    (weft_json_store_fault(object, status, __VA_ARGS__), status)
#define weft_json_fail(object, ...) weft_json_fail_as(object, WEFT_ERROR_INVALID, __VA_ARGS__)

/* Makes `inner` of `json`, which lies in `outer` and must be an object. */
enum weft_status weft_json_enter(const struct object *outer, struct json_object *json,
                                 const char *title, struct object *inner);

/* Refuses extensions, and any property but `type`, `attributes` and those listed. */
enum weft_status weft_json_allow(const struct object *object, const char *const *properties);

/* Fails if the property is absent. `value` may be NULL. */
enum weft_status weft_json_require(const struct object *object, const char *key,
                                   struct json_object **value);

/* Each leaves `*value` as it was if the property is absent. */
enum weft_status weft_json_get(const struct object *object, const char *key, enum json_type type,
                               struct json_object **value);
enum weft_status weft_json_get_unsigned(const struct object *object, const char *key,
                                        uint64_t *value);
enum weft_status weft_json_get_name(const struct object *object, const char *key,
                                    struct name **value);
enum weft_status weft_json_get_text(const struct object *object, const char *key,
                                    const char **value); /* kept by the schema */

/* field_class.c. `json` is a field class, or the name of an alias. */
enum weft_status weft_json_read_field_class(const struct object *outer, struct json_object *json,
                                            const struct draft_type **type);

#endif
