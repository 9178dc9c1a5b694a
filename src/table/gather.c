/* Merging the results of a team, in pairs up a tree. */
#include <stdlib.h>

#include <weft/result.h>

#include "base/error.h"
#include "base/team.h"

static enum weft_status absorb(struct weft_result *result, const struct buffer *bytes,
                               struct weft_error **error)
{
    struct weft_result *other = NULL;
    TRY(weft_result_decode(bytes->bytes, bytes->length, "another rank", &other, error));
    const enum weft_status status = weft_result_merge(result, other, error);
    weft_result_destroy(other);
    return status;
}

/* Each rank that is an odd multiple of `stride` hands its result to the one `stride` below. */
static enum weft_status fold(struct weft_result *result, const struct weft_sync_team *team,
                             uint64_t stride, struct weft_error **error)
{
    struct buffer *outgoing = calloc(team->rank_count, sizeof *outgoing);
    if (!outgoing) {
        return weft_fail_memory(error);
    }
    const bool sends = team->rank % (2 * stride) == stride;
    struct buffer *sent = &outgoing[sends ? team->rank - stride : 0];
    struct buffer received = {0};
    enum weft_status status =
        sends ? weft_result_encode(result, &sent->bytes, &sent->length, error) : WEFT_OK;
    if (status == WEFT_OK) {
        status = weft_team_send(team, outgoing, &received, error);
    }
    if (status == WEFT_OK && received.length > 0) {
        status = absorb(result, &received, error);
    }
    weft_buffer_release(&received);
    free(sent->bytes);
    free(outgoing);
    return status;
}

enum weft_status weft_result_gather(struct weft_result *result, const struct weft_sync_team *team,
                                    struct weft_error **error)
{
    struct weft_sync_team known;
    TRY(weft_team_copy(&known, team, &team, error));
    for (uint64_t stride = 1; team && stride < team->rank_count; stride *= 2) {
        TRY(fold(result, team, stride, error));
    }
    return WEFT_OK;
}
