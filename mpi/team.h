/* The ranks of a job, and the only ways in which they talk.
 *
 * Every exchange starts with an agreement that all is well, and a rank that fails goes straight to
 * an agreement. So whichever one the others reach next tells them, and nobody waits for ever.
 */
#ifndef WEFT_MPI_TEAM_H
#define WEFT_MPI_TEAM_H

#include <mpi.h>

#include <weft/sync.h>

struct team {
    int rank;
    int size;
    bool disbanded; /* after a failure, nothing more is said */
    uint64_t sent_bytes;
    /* Each has an entry for each rank; `requests` has two. */
    uint64_t *outgoing_lengths;
    uint64_t *incoming_lengths;
    MPI_Request *requests;
};

/* MPI must be initialised. False when memory runs out. */
bool weft_team_open(struct team *team);
void weft_team_close(struct team *team);

/* Returns WEFT_OK if every rank passed that, and else the error of the lowest that failed. */
enum weft_status weft_team_agree(struct team *team, enum weft_status status,
                                 struct weft_error **error);

/* Whether an earlier rank has failed, so that there is no point in working on. */
bool weft_team_alarmed(void);

/* The exchange of struct weft_sync_team; `context` is a team. An empty block arrives as NULL. */
enum weft_status weft_team_exchange(void *context, const struct weft_sync_block *outgoing,
                                    struct weft_sync_block *incoming, struct weft_error **error);

#endif
