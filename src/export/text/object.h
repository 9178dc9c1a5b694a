/* What a line of JSON holds. */
#ifndef WEFT_EXPORT_TEXT_OBJECT_H
#define WEFT_EXPORT_TEXT_OBJECT_H

#include "export/text/program.h"

#define OBJECT_START "{\"time_ns\":"

/* All of a line that follows the time. NULL when memory runs out. */
const struct operation *weft_object_compile(const struct weft_class *event_class,
                                            struct arena *arena);

/* Only the value of the key `context`, or of `fields`. */
const struct operation *weft_object_compile_context(const struct weft_class *event_class,
                                                    struct arena *arena);
const struct operation *weft_object_compile_fields(const struct weft_class *event_class,
                                                   struct arena *arena);

#endif
