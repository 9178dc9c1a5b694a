/* A critical path, with its causes and those of the waits like it. */
#ifndef WEFT_CLI_REPORT_STORY_H
#define WEFT_CLI_REPORT_STORY_H

#include <weft/path.h>

#include "report/tables.h"

struct story {
    struct weft_history *history;
    struct weft_path *path;
    struct weft_table *causes;
    struct weft_table *kinds; /* the causes summed: kind, total_ns, share_ppm; the greatest first */

    /* Of a wait that has slow ones among its like; else 0 and NULL. */
    size_t slow_count;
    struct weft_table *slow_causes; /* waits, total_ns and max_ns under the main cause of each */
    struct weft_table *slow_kinds;  /* of all their time */
};

enum {
    SLOW_FACTOR = 10,     /* a slow wait takes this many times the median of its like, or more */
    SLOW_LIMIT = 1000000, /* of slow waits that are explained */
};

/* The kind of a step's state: its own name, but for the two that are "wait_cpu". */
const char *weft_cli_kind_of(const char *state);

/* Makes the path's warnings the job's. Close the story even on failure. */
enum weft_status weft_cli_story_open(struct job *job, const struct weft_host *host, int64_t tid,
                                     struct weft_window window, struct story *story,
                                     struct weft_error **error);

/* What to explain beside the first row of a table of weft_path_wait_finder. */
enum story_scope {
    STORY_ALONE,
    STORY_AMONG_ANSWERS, /* its slow like, which are waits for an answer or a disk */
    STORY_AMONG_ALL,     /* the same, where the finder took all waits */
};

enum weft_status weft_cli_story_open_wait(struct job *job, const struct weft_table *waits,
                                          enum story_scope scope, struct story *story,
                                          struct weft_error **error);
void weft_cli_story_close(struct story *story);

#endif
