/* An annex to the index: what one reader of facts remembers at each border, beyond the machine.
 *
 * Only a replay from the beginning can learn that. It saves it at the borders that it passes, in a
 * file of the cache, and a later one goes on from there.
 */
#ifndef WEFT_HISTORY_ANNEX_H
#define WEFT_HISTORY_ANNEX_H

#include "history/history.h"

enum {
    ANNEX_MARK_BYTES = sizeof(uint64_t) /* the first of its key; the rest are its index's */
};

/* Zero may be released. */
struct annex {
    const struct annex_keeper *keeper; /* or NULL, and then it does nothing */
    struct index saved;
    bool is_saving; /* `saved` is a new file */
    size_t next_border;
    struct buffer bytes;
};

/* `saved.borders` then lists those that it has, if any. */
void weft_annex_open(struct annex *annex, const struct history *history,
                     const struct annex_keeper *keeper);

/* If it is empty and its keeper can fill it on so many threads. The history's state is then spent.
 */
enum weft_status weft_annex_make(struct annex *annex, struct history *history, uint32_t threads,
                                 struct weft_error **error);

/* As weft_host_history_seek, to a border that the annex has too; and the keeper loads it. */
enum weft_status weft_annex_seek(struct annex *annex, struct history *history, int64_t time_ns,
                                 int64_t *from_ns, struct weft_error **error);

/* Before these events: saves the borders that are due. Returns how many precede the next one. */
size_t weft_annex_offer(struct annex *annex, struct history *history, struct event_run run);

/* Saves the border that `next_border` names, and moves that on. */
void weft_annex_save_border(struct annex *annex, const struct history *history,
                            void (*save)(void *context, struct buffer *bytes), void *context);

/* After a replay that went well. */
void weft_annex_keep(struct annex *annex, const struct history *history);
void weft_annex_release(struct annex *annex);

#endif
