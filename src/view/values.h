/* Short forms of result/json.h. `key` is NULL for an element of an array. */
#ifndef WEFT_VIEW_VALUES_H
#define WEFT_VIEW_VALUES_H

#include "table/json.h"

/* The page's decoder replaces bad UTF-8, so text goes as it is. NULL becomes null. */
static inline void add_text(struct buffer *out, struct json_object *parent, const char *key,
                            const char *text)
{
    weft_json_add_cell(out, parent, key, weft_cell_text(text));
}

/* WEFT_TIME_UNKNOWN becomes null. */
static inline void add_number(struct buffer *out, struct json_object *parent, const char *key,
                              int64_t number)
{
    weft_json_add_cell(out, parent, key, weft_cell_time(number));
}

static inline struct json_object *add_array(struct buffer *out, struct json_object *parent,
                                            const char *key)
{
    return weft_json_add(out, parent, key, json_object_new_array());
}

static inline struct json_object *add_object(struct buffer *out, struct json_object *parent,
                                             const char *key)
{
    return weft_json_add(out, parent, key, json_object_new_object());
}

#endif
