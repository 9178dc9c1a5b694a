/* Building JSON values with json-c, so that one check at the end covers every allocation. */
#ifndef WEFT_TABLE_JSON_H
#define WEFT_TABLE_JSON_H

#include <json-c/json.h>

#include <weft/table.h>

#include "base/buffer.h"

/* Each of these sets `out->failed` when memory runs out, and does nothing of note afterwards. */

/* Takes `value`, and returns it if it was added. `key` is NULL for an array, and must outlive
 * `parent`. */
struct json_object *weft_json_add(struct buffer *out, struct json_object *parent, const char *key,
                                  struct json_object *value);
void weft_json_add_cell(struct buffer *out, struct json_object *parent, const char *key,
                        struct weft_cell cell);

static inline struct json_object *weft_json_add_object(struct buffer *out,
                                                       struct json_object *parent, const char *key)
{
    return weft_json_add(out, parent, key, json_object_new_object());
}

static inline struct json_object *weft_json_add_array(struct buffer *out,
                                                      struct json_object *parent, const char *key)
{
    return weft_json_add(out, parent, key, json_object_new_array());
}

/* Appends `value` as text on one line, and releases it. */
void weft_json_append(struct buffer *out, struct json_object *value);

#endif
