/* Turns selected events into bytes on every thread, and writes those in time order. */
#ifndef WEFT_ENGINE_RENDER_H
#define WEFT_ENGINE_RENDER_H

#include <weft/cursor.h>
#include <weft/output.h>

#include "base/buffer.h"
#include "decode/event.h"

struct moment {
    int64_t time_ns;
    uint64_t cycles;
};

/* Where a block ends is not defined, so the bytes of an event must not depend on it. */
struct event_block {
    const struct weft_event *const *events;
    size_t count;
    struct moment before; /* of the event before the first */
    bool is_scattered;    /* over so many streams that the processor cannot fetch them ahead */
};

struct renderer {
    void *context;
    /* Once for each class that has a selected event, on the caller's thread, before `format` meets
     * that class. Others may be being formatted meanwhile. */
    enum weft_status (*prepare)(void *context, const struct weft_class *event_class,
                                struct weft_error **error);
    /* On any thread. Appends to `bytes`, and sets its `failed` if memory runs out. */
    void (*format)(void *context, const struct event_block *block, struct buffer *bytes);
    struct moment last; /* of the event before the first; then of the last one written */
};

/* Damage is reported once every event before it has been written. */
enum weft_status weft_render(const struct weft_traces *traces,
                             const struct weft_selection *selection, struct renderer *renderer,
                             struct weft_output *output, struct weft_error **error);

#endif
