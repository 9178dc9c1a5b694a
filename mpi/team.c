/* MPI's default handler ends the job when a call fails, so no call here checks its result. */
#include "team.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "command.h"

enum {
    TAG_ALARM = 1,
    TAG_BLOCK = 2,
    MESSAGE_BYTES = 8192,
    FIRST_POLL_NS = 20000,
    LONGEST_POLL_NS = 2000000,
};

bool weft_team_open(struct team *team)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &team->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &team->size);
    team->outgoing_lengths = calloc((size_t)team->size, sizeof(uint64_t));
    team->incoming_lengths = calloc((size_t)team->size, sizeof(uint64_t));
    team->requests = calloc(2 * (size_t)team->size, sizeof(MPI_Request));
    return team->outgoing_lengths && team->incoming_lengths && team->requests;
}

void weft_team_close(struct team *team)
{
    free(team->outgoing_lengths);
    free(team->incoming_lengths);
    free(team->requests);
}

bool weft_team_alarmed(void)
{
    int arrived = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
    return arrived;
}

/* Earlier ranks go on, since a fault in their shares is the one to tell. */
static void raise_alarm(struct team *team)
{
    for (int i = 0; i < team->size - team->rank; i++) {
        MPI_Isend(NULL, 0, MPI_BYTE, team->rank + i, TAG_ALARM, MPI_COMM_WORLD, &team->requests[i]);
    }
}

/* MPI may not be finalised with messages under way. */
static void silence_alarms(struct team *team, bool raised)
{
    const int own = raised;
    int count = 0;
    MPI_Scan(&own, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    for (int i = 0; i < count; i++) {
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_ALARM, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(raised ? team->size - team->rank : 0, team->requests, MPI_STATUSES_IGNORE);
}

/* A blocking call would spin on a CPU that a slower rank may need, and would not notice a signal.
 * False if one came. */
static bool wait_for_all(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int done = 0;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (long poll_ns = FIRST_POLL_NS; !weft_cli_interrupted();
         poll_ns += poll_ns < LONGEST_POLL_NS ? poll_ns / 8 : 0) {
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        if (done) {
            return true;
        }
        (void)nanosleep(&(struct timespec){.tv_nsec = poll_ns}, NULL);
    }
    return false;
}

static enum weft_status share_error(const struct team *team, int culprit, enum weft_status status,
                                    struct weft_error **error)
{
    int shared_status = (int)status;
    char message[MESSAGE_BYTES] = "";
    if (error && *error) {
        (void)snprintf(message, sizeof message, "%s", weft_error_message(*error));
    }
    MPI_Bcast(&shared_status, 1, MPI_INT, culprit, MPI_COMM_WORLD);
    MPI_Bcast(message, sizeof message, MPI_CHAR, culprit, MPI_COMM_WORLD);
    if (team->rank == culprit) {
        return status;
    }
    if (error) {
        weft_error_destroy(*error);
        *error = NULL;
    }
    return weft_fail(error, (enum weft_status)shared_status, "%s", message);
}

enum weft_status weft_team_agree(struct team *team, enum weft_status status,
                                 struct weft_error **error)
{
    if (team->disbanded) {
        return status;
    }
    /* A rank that only stopped at an alarm has no error of its own to tell. */
    const bool failed =
        status != WEFT_OK && !(status == WEFT_ERROR_CANCELLED && weft_team_alarmed());
    if (failed) {
        raise_alarm(team);
    }
    if (!wait_for_all()) {
        team->disbanded = true;
        return FAIL(error, WEFT_ERROR_CANCELLED, "interrupted");
    }
    const int own = failed ? team->rank : team->size;
    int culprit = 0;
    MPI_Allreduce(&own, &culprit, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (culprit == team->size) {
        return status;
    }
    team->disbanded = true;
    silence_alarms(team, failed);
    return share_error(team, culprit, status, error);
}

static enum weft_status make_room(const struct team *team, struct weft_sync_block *incoming,
                                  struct weft_error **error)
{
    for (int rank = 0; rank < team->size; rank++) {
        const uint64_t length = team->incoming_lengths[rank];
        if (length > INT_MAX) {
            return FAIL(error, WEFT_ERROR_LIMIT,
                        "one rank has more than 2 GiB for another; use more ranks");
        }
        incoming[rank] =
            (struct weft_sync_block){length > 0 ? malloc((size_t)length) : NULL, (size_t)length};
        if (length > 0 && !incoming[rank].bytes) {
            return FAIL_MEMORY(error);
        }
    }
    return WEFT_OK;
}

static void transfer(struct team *team, const struct weft_sync_block *outgoing,
                     const struct weft_sync_block *incoming)
{
    int count = 0;
    for (int rank = 0; rank < team->size; rank++) {
        if (incoming[rank].length > 0) {
            MPI_Irecv(incoming[rank].bytes, (int)incoming[rank].length, MPI_BYTE, rank, TAG_BLOCK,
                      MPI_COMM_WORLD, &team->requests[count++]);
        }
        if (outgoing[rank].length > 0) {
            MPI_Isend(outgoing[rank].bytes, (int)outgoing[rank].length, MPI_BYTE, rank, TAG_BLOCK,
                      MPI_COMM_WORLD, &team->requests[count++]);
            team->sent_bytes += rank != team->rank ? outgoing[rank].length : 0;
        }
    }
    MPI_Waitall(count, team->requests, MPI_STATUSES_IGNORE);
}

enum weft_status weft_team_exchange(void *context, const struct weft_sync_block *outgoing,
                                    struct weft_sync_block *incoming, struct weft_error **error)
{
    struct team *team = context;
    for (int rank = 0; rank < team->size; rank++) {
        team->outgoing_lengths[rank] = outgoing[rank].length;
        incoming[rank] = (struct weft_sync_block){0};
    }
    TRY(weft_team_agree(team, WEFT_OK, error));
    MPI_Alltoall(team->outgoing_lengths, 1, MPI_UINT64_T, team->incoming_lengths, 1, MPI_UINT64_T,
                 MPI_COMM_WORLD);
    const enum weft_status status = weft_team_agree(team, make_room(team, incoming, error), error);
    if (status == WEFT_OK) {
        transfer(team, outgoing, incoming);
        return WEFT_OK;
    }
    for (int rank = 0; rank < team->size; rank++) {
        free(incoming[rank].bytes);
        incoming[rank] = (struct weft_sync_block){0};
    }
    return status;
}
