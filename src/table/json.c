#include "table/json.h"

#include "base/json.h"
#include "table/cell.h"

static bool attach(struct json_object *parent, const char *key, struct json_object *value)
{
    return parent &&
           (key ? json_object_object_add_ex(parent, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT)
                : json_object_array_add(parent, value)) == 0;
}

struct json_object *weft_json_add(struct buffer *out, struct json_object *parent, const char *key,
                                  struct json_object *value)
{
    if (!value || !attach(parent, key, value)) {
        json_object_put(value);
        out->failed = true;
        return NULL;
    }
    return value;
}

void weft_json_add_cell(struct buffer *out, struct json_object *parent, const char *key,
                        struct weft_cell cell)
{
    switch (cell.kind) {
    case WEFT_CELL_SIGNED:
        weft_json_add(out, parent, key, json_object_new_int64(cell.integer));
        break;
    case WEFT_CELL_UNSIGNED:
        weft_json_add(out, parent, key, json_object_new_uint64((uint64_t)cell.integer));
        break;
    case WEFT_CELL_TEXT:
        weft_json_add(out, parent, key, json_object_new_string(cell.text));
        break;
    default:
        out->failed |= !attach(parent, key, NULL);
    }
}

void weft_json_append(struct buffer *out, struct json_object *value)
{
    const char *text = weft_json_text(value, JSON_C_TO_STRING_NOSLASHESCAPE);
    if (text) {
        weft_buffer_append_text(out, text);
    } else {
        out->failed = true;
    }
    json_object_put(value);
}
