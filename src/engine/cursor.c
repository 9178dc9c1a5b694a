#include "engine/cursor.h"

#include "base/error.h"
#include "engine/selector.h"

struct weft_cursor {
    struct event_run rest; /* of the current run */
    struct selector selector;
    const struct weft_traces *traces;
    struct weft_selection selection;
    struct pool *pool;
    enum cursor_state state;
};

enum weft_status weft_cursor_open_as(const struct weft_traces *traces,
                                     const struct weft_selection *selection,
                                     enum cursor_state state, struct weft_cursor **cursor,
                                     struct weft_error **error)
{
    struct weft_selection known;
    TRY(weft_selection_copy(&known, selection, error));
    struct weft_cursor *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->traces = traces;
    made->selection = known;
    made->state = state;
    made->pool = weft_pool_create(traces->options.threads);
    const enum weft_status status =
        made->pool ? weft_cursor_seek(made, INT64_MIN, error) : weft_fail_memory(error);
    if (status != WEFT_OK) {
        weft_cursor_close(made);
        return status;
    }
    *cursor = made;
    return WEFT_OK;
}

enum weft_status weft_cursor_open(const struct weft_traces *traces,
                                  const struct weft_selection *selection,
                                  struct weft_cursor **cursor, struct weft_error **error)
{
    return weft_cursor_open_as(traces, selection, CURSOR_STATELESS, cursor, error);
}

enum weft_status weft_cursor_open_with_state(const struct weft_traces *traces,
                                             const struct weft_selection *selection,
                                             struct weft_cursor **cursor, struct weft_error **error)
{
    return weft_cursor_open_as(traces, selection, CURSOR_WITH_STATE, cursor, error);
}

struct weft_state *weft_cursor_state(const struct weft_cursor *cursor)
{
    return weft_selector_state(&cursor->selector);
}

static NEVER_INLINE enum weft_status refill(struct weft_cursor *cursor, struct weft_error **error)
{
    if (!cursor->selector.merge) {
        return WEFT_END;
    }
    struct event_run run = {0};
    while (run.count == 0) {
        TRY(cursor->state != CURSOR_STATELESS ? weft_selector_step(&cursor->selector, &run, error)
                                              : weft_selector_next(&cursor->selector, &run, error));
    }
    cursor->rest = run;
    return WEFT_OK;
}

enum weft_status weft_cursor_next(struct weft_cursor *cursor, const struct weft_event **event,
                                  struct weft_error **error)
{
    if (UNLIKELY(cursor->rest.count == 0)) {
        TRY(refill(cursor, error));
    }
    cursor->rest.count--;
    *event = *cursor->rest.events++;
    return WEFT_OK;
}

enum weft_status weft_cursor_seek(struct weft_cursor *cursor, int64_t time_ns,
                                  struct weft_error **error)
{
    struct weft_selection onward = cursor->selection;
    struct weft_window window = onward.window ? *onward.window : ALL_TIME;
    window.begin_ns = MAXIMUM(window.begin_ns, time_ns);
    onward.window = &window;
    cursor->rest.count = 0;
    weft_selector_release(&cursor->selector);
    if (cursor->state != CURSOR_STATELESS) {
        return weft_selector_open_stepping(&cursor->selector, cursor->traces, &onward,
                                           cursor->state == CURSOR_WITH_HINDSIGHT, cursor->pool,
                                           error);
    }
    return weft_selector_open(&cursor->selector, cursor->traces, &onward, cursor->pool, error);
}

void weft_cursor_close(struct weft_cursor *cursor)
{
    if (cursor) {
        weft_selector_release(&cursor->selector);
        weft_pool_destroy(cursor->pool);
        free(cursor);
    }
}
