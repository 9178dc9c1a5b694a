#include "sync/store/team.h"

#include <stdlib.h>

enum {
    DEAL_RECORDS = 1 << 18 /* in one round, so that memory stays bounded */
};

static enum weft_status deal_round(const struct weft_sync_team *team, struct spool_reader *reader,
                                   uint64_t (*key)(const void *record), struct spool *dealt,
                                   struct weft_error **error)
{
    struct buffer *outgoing = calloc(team->rank_count, sizeof *outgoing);
    if (!outgoing) {
        return weft_fail_memory(error);
    }
    const void *record = NULL;
    for (size_t i = 0; i < DEAL_RECORDS && (record = weft_spool_next(reader)); i++) {
        weft_buffer_append(&outgoing[key(record) % team->rank_count], record, dealt->record_bytes);
    }
    struct buffer received = {0};
    enum weft_status status = weft_spool_finish(reader, error);
    if (status == WEFT_OK) {
        status = weft_team_send(team, outgoing, &received, error);
    }
    if (status == WEFT_OK) {
        status =
            weft_spool_add(dealt, received.bytes, received.length / dealt->record_bytes, error);
    }
    for (uint32_t rank = 0; rank < team->rank_count; rank++) {
        weft_buffer_release(&outgoing[rank]);
    }
    free(outgoing);
    weft_buffer_release(&received);
    return status;
}

enum weft_status weft_team_deal(const struct weft_sync_team *team, struct spool *spool,
                                uint64_t (*key)(const void *record), struct weft_error **error)
{
    TRY(weft_spool_sort(spool, error));
    if (!team) {
        return WEFT_OK;
    }
    struct spool dealt = weft_spool_make(spool->record_bytes, spool->order);
    dealt.bucket = spool->bucket;
    struct spool_reader reader;
    weft_spool_read(spool, 0, spool->count, &reader);
    enum weft_status status = WEFT_OK;
    for (uint64_t done = 0; status == WEFT_OK; done += DEAL_RECORDS) {
        uint64_t unfinished = done < spool->count;
        status = weft_team_sum(team, &unfinished, 1, error);
        if (status != WEFT_OK || unfinished == 0) {
            break;
        }
        status = deal_round(team, &reader, key, &dealt, error);
    }
    weft_spool_empty(spool);
    *spool = dealt;
    return status == WEFT_OK ? weft_spool_sort(spool, error) : status;
}
