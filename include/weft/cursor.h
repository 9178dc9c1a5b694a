/* weft/cursor.h: the events of a trace set, in time order. One thread uses a cursor at a time. */
#ifndef WEFT_CURSOR_H
#define WEFT_CURSOR_H

#include <weft/event.h>

struct weft_cursor;
struct weft_filter; /* see weft/filter.h */
struct weft_state;  /* see weft/state.h */

/* Which events a piece of work is about. What it points to must outlive the work. */
struct weft_selection {
    size_t size;
    const struct weft_window *window; /* NULL is all time */
    const struct weft_filter *filter; /* NULL keeps every event */
    const struct weft_host *host;     /* NULL is every host */
};

/* `traces` must outlive the cursor. */
WEFT_API enum weft_status weft_cursor_open(const struct weft_traces *traces,
                                           const struct weft_selection *selection,
                                           struct weft_cursor **cursor, struct weft_error **error);

/* The same, but it also follows each host's kernel state. For that it reads from the last border of
 * an index, or else from the start of the traces, on opening and after each seek. */
WEFT_API enum weft_status weft_cursor_open_with_state(const struct weft_traces *traces,
                                                      const struct weft_selection *selection,
                                                      struct weft_cursor **cursor,
                                                      struct weft_error **error);

/* That of the current event's host, as it was before the event; lent until the next seek. NULL if
 * there is no current event, or the cursor follows no state. */
WEFT_API struct weft_state *weft_cursor_state(const struct weft_cursor *cursor);

/* Lends `*event` until the next call on this cursor. Returns WEFT_END after the last event. Damage
 * is reported once every event before it has been delivered. */
WEFT_API enum weft_status weft_cursor_next(struct weft_cursor *cursor,
                                           const struct weft_event **event,
                                           struct weft_error **error);

/* Moves, in either direction, to the first selected event at or after `time_ns`. */
WEFT_API enum weft_status weft_cursor_seek(struct weft_cursor *cursor, int64_t time_ns,
                                           struct weft_error **error);

WEFT_API void weft_cursor_close(struct weft_cursor *cursor);

/* Walks every selected event, in no order. `counts` has an entry for each class of the set. */
WEFT_API enum weft_status weft_count(const struct weft_traces *traces,
                                     const struct weft_selection *selection, uint64_t *counts,
                                     struct weft_error **error);

#endif
