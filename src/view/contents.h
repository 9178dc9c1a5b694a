/* The answers that a page without a server carries, each under the request that it answers. A
 * request and its deflated answer are packed like two lanes, for viewer/src/packed.js. */
#ifndef WEFT_VIEW_CONTENTS_H
#define WEFT_VIEW_CONTENTS_H

#include "view/timeline.h"

/* Set the first group and zero the rest. */
struct contents {
    struct weft_timeline *timeline;
    size_t most_bytes; /* of the file */

    struct buffer packed;
    size_t room_bytes;             /* that it may reach for now */
    bool has_fitted;               /* the last answer */
    struct intern_set requests;    /* whose answers it holds */
    struct intern_set crowded_out; /* the resources of which some answer did not fit */
};

/* In this order. Each may fill `packed` up to `room_bytes`, and the first beyond. */
enum weft_status weft_contents_add_essentials(struct contents *contents, size_t room_bytes,
                                              struct weft_error **error);
enum weft_status weft_contents_add_chief(struct contents *contents, size_t room_bytes,
                                         bool has_every_interval, struct weft_error **error);
enum weft_status weft_contents_add_details(struct contents *contents, size_t room_bytes,
                                           bool has_every_interval, struct weft_error **error);
void weft_contents_release(struct contents *contents);

/* Adds the answer if it fits, and releases it. */
enum weft_status weft_contents_add(struct contents *contents, const char *request,
                                   struct buffer *answer, struct weft_error **error);

/* Paths: of a table's first rows, which name a host, a tid and a window; of whole lives, which the
 * page cuts to any range; and of the longest waits of the busiest threads. */
enum weft_status weft_contents_explain_rows(struct contents *contents,
                                            const struct weft_table *table, size_t most,
                                            struct weft_error **error);
enum weft_status weft_contents_explain_lives(struct contents *contents, struct weft_error **error);
enum weft_status weft_contents_explain_waits(struct contents *contents, struct weft_error **error);

/* Whose path a row of slow spans or of waits asks for. The thread is NULL if it has no lane. */
struct subject {
    const struct shown_host *host;
    const struct shown_thread *thread;
    struct weft_window window;
};

struct subject weft_subject_of_row(const struct weft_timeline *timeline,
                                   const struct weft_table *table, size_t row);

#endif
