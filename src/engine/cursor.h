#ifndef WEFT_ENGINE_CURSOR_H
#define WEFT_ENGINE_CURSOR_H

#include <weft/cursor.h>

enum cursor_state {
    CURSOR_STATELESS,
    CURSOR_WITH_STATE,
    CURSOR_WITH_HINDSIGHT, /* so modes and cgroups are right from the first event on */
};

enum weft_status weft_cursor_open_as(const struct weft_traces *traces,
                                     const struct weft_selection *selection,
                                     enum cursor_state state, struct weft_cursor **cursor,
                                     struct weft_error **error);

#endif
