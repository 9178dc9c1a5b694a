/* What a writer asks of a weft_debug_info. Any number of threads may ask at once. */
#ifndef WEFT_SYMBOL_DEBUG_INFO_H
#define WEFT_SYMBOL_DEBUG_INFO_H

#include <weft/event.h>
#include <weft/symbols.h>

/* Each is empty if unknown, and lasts as long as the debug info. */
struct annotation {
    const char *bin;  /* "app+0x1234", or "app@0x401234" if not position independent */
    const char *func; /* "main+0x12" */
    const char *src;  /* "app.c:4" */
};

enum annotation_part {
    ANNOTATION_BIN,
    ANNOTATION_FUNC,
    ANNOTATION_SRC,
    ANNOTATION_STACK,
};

/* Whether the events of this class have an annotation. */
bool weft_debug_info_covers(const struct weft_debug_info *info,
                            const struct weft_class *event_class);

/* For an event of such a class. False when memory runs out. */
bool weft_debug_info_find(struct weft_debug_info *info, const struct weft_event *event,
                          struct annotation *annotation);

/* The same for the stack that an event holds, as text. NULL when memory runs out. */
bool weft_debug_info_has_stack(const struct weft_debug_info *info,
                               const struct weft_class *event_class);
const char *weft_debug_info_stack(struct weft_debug_info *info, const struct weft_event *event);

#endif
