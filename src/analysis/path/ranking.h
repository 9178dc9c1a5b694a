/* The waits that were found, kept so that pieces merge exactly, and put in order. */
#ifndef WEFT_ANALYSIS_PATH_RANKING_H
#define WEFT_ANALYSIS_PATH_RANKING_H

#include "engine/analysis/run.h"

/* The waits of one thread in one system call. */
struct series {
    const struct weft_submode *call; /* or NULL */
    bool is_for_work;                /* rather than for an answer */
    bool is_for_reply;               /* a client's, in a poll */
    bool is_of_server;               /* its thread had replied to a packet by one of them */
    struct weft_histogram *durations;
    struct weft_window longest;
    struct series *next;
};

struct wait_ranking {
    const struct weft_run *run;
    struct weft_tally *tally;
    size_t worst_count; /* of single waits to keep; 0 if it takes series */
};

enum weft_status weft_ranking_open(struct wait_ranking *ranking, struct weft_run *run,
                                   struct weft_error **error);

/* False when memory runs out. */
bool weft_ranking_add_wait(const struct wait_ranking *ranking, const struct weft_thread *thread,
                           struct weft_window span);
enum weft_status weft_ranking_add_series(const struct wait_ranking *ranking,
                                         const struct weft_thread *thread,
                                         const struct series *series, struct weft_error **error);

/* Series go by their longest wait if `by_length`, else by how much they are likely to tell. */
enum weft_status weft_ranking_tabulate(const struct wait_ranking *ranking, bool by_length,
                                       struct weft_table **table, struct weft_error **error);

#endif
