/* Handing a host's index and its annexes from one rank of a team to others. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/team.h"
#include "history/annex.h"
#include "history/cache.h"
#include "io/scratch.h"
#include "trace/set.h"

enum {
    ROUND_BYTES = 64 << 20
};

struct offer {
    uint64_t giver;
    uint64_t host;
    uint64_t size_bytes;
    struct index_name name;
    struct index_key key;
    int descriptor; /* of the giver's */
};

struct request {
    uint64_t taker;
    uint64_t offer;
    int descriptor; /* of the taker's */
};

struct handover {
    struct weft_traces *traces;
    VECTOR(struct offer) offers;
    VECTOR(struct request) requests;
    VECTOR(int) descriptors; /* to close */
};

static bool hold(struct handover *handover, int descriptor)
{
    const bool is_held = descriptor >= 0 && VECTOR_PUSH(&handover->descriptors, descriptor);
    if (descriptor >= 0 && !is_held) {
        close(descriptor);
    }
    return is_held;
}

/* 0 if it is not to be had here. */
static uint64_t find(struct handover *handover, const struct index_key *key, int *descriptor)
{
    struct stat file;
    *descriptor = weft_cache_find(handover->traces, key);
    return hold(handover, *descriptor) && fstat(*descriptor, &file) == 0 ? (uint64_t)file.st_size
                                                                         : 0;
}

static enum weft_status make_offers(struct handover *handover, const struct weft_host *host,
                                    struct weft_error **error)
{
    const struct weft_traces *traces = handover->traces;
    for (size_t i = 0; host && i < traces->sought_indexes.count; i++) {
        const uint8_t *digest = traces->sought_indexes.items[i].key;
        if (memcmp(digest + ANNEX_MARK_BYTES, host->index_name.key + ANNEX_MARK_BYTES,
                   INDEX_KEY_BYTES - ANNEX_MARK_BYTES) != 0) {
            continue;
        }
        struct offer offer = {traces->team->rank, host->index, 0, host->index_name,
                              .key.is_lasting = host->index_name.is_lasting};
        memcpy(offer.key.digest, digest, INDEX_KEY_BYTES);
        offer.size_bytes = find(handover, &offer.key, &offer.descriptor);
        if (offer.size_bytes > 0 && !VECTOR_PUSH(&handover->offers, offer)) {
            return weft_fail_memory(error);
        }
    }
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(traces->team, &handover->offers, &status, error);
    return status;
}

/* Ranks that see one cache folder need only the name. */
static enum weft_status make_requests(struct handover *handover, const struct weft_host *host,
                                      struct weft_error **error)
{
    const struct weft_traces *traces = handover->traces;
    for (size_t i = 0; host && i < handover->offers.count; i++) {
        const struct offer *offer = &handover->offers.items[i];
        struct request request = {traces->team->rank, i, -1};
        if (offer->host != host->index) {
            continue;
        }
        traces->hosts.items[host->index]->index_name = offer->name;
        traces->hosts.items[host->index]->index_name.is_borrowed = true;
        if (find(handover, &offer->key, &request.descriptor) != offer->size_bytes &&
            weft_scratch_create(&request.descriptor, NULL) == WEFT_OK &&
            !(hold(handover, request.descriptor) && VECTOR_PUSH(&handover->requests, request))) {
            return weft_fail_memory(error);
        }
    }
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(traces->team, &handover->requests, &status, error);
    return status;
}

static size_t length_at(const struct offer *offer, uint64_t offset, size_t most)
{
    return (size_t)MINIMUM(offer->size_bytes - MINIMUM(offset, offer->size_bytes), most);
}

/* An index that is read or written wrongly fails its checksums, and is made again. */
static enum weft_status send_round(const struct handover *handover, uint64_t offset, size_t most,
                                   struct weft_error **error)
{
    const struct weft_sync_team *team = handover->traces->team;
    struct buffer *outgoing = calloc(team->rank_count, sizeof *outgoing);
    if (!outgoing) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < handover->requests.count; i++) {
        const struct request *request = &handover->requests.items[i];
        const struct offer *offer = &handover->offers.items[request->offer];
        const size_t length = offer->giver == team->rank ? length_at(offer, offset, most) : 0;
        char *room = length > 0 ? weft_buffer_reserve(&outgoing[request->taker], length) : NULL;
        if (room && pread(offer->descriptor, room, length, (off_t)offset) != (ssize_t)length) {
            memset(room, 0, length);
        }
        outgoing[request->taker].length += room ? length : 0;
    }
    struct buffer received = {0};
    const enum weft_status status = weft_team_send(team, outgoing, &received, error);
    for (size_t i = 0, taken = 0; status == WEFT_OK && i < handover->requests.count; i++) {
        const struct request *request = &handover->requests.items[i];
        const size_t length = length_at(&handover->offers.items[request->offer], offset, most);
        if (request->taker == team->rank && length > 0 && length <= received.length - taken) {
            (void)weft_scratch_append(request->descriptor, received.bytes + taken, length, NULL);
            taken += length;
        }
    }
    for (uint32_t rank = 0; rank < team->rank_count; rank++) {
        weft_buffer_release(&outgoing[rank]);
    }
    free(outgoing);
    weft_buffer_release(&received);
    return status;
}

static enum weft_status send_all(const struct handover *handover, struct weft_error **error)
{
    const struct request *requests = handover->requests.items;
    const size_t count = handover->requests.count;
    const size_t most = ROUND_BYTES / (count + 1) + 1;
    uint64_t longest_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        longest_bytes =
            MAXIMUM(longest_bytes, handover->offers.items[requests[i].offer].size_bytes);
    }
    for (uint64_t offset = 0; offset < longest_bytes; offset += most) {
        TRY(send_round(handover, offset, most, error));
    }
    for (size_t i = 0; i < count; i++) {
        if (requests[i].taker == handover->traces->team->rank) {
            struct index_key key = handover->offers.items[requests[i].offer].key;
            key.is_lasting = false; /* it names the files as the giver's node does */
            weft_cache_keep(handover->traces, &key, requests[i].descriptor);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_traces_hand_over_index(struct weft_traces *traces,
                                             const struct weft_host *given,
                                             const struct weft_host *wanted,
                                             struct weft_error **error)
{
    if (!traces->team) {
        return WEFT_OK;
    }
    struct handover handover = {.traces = traces};
    enum weft_status status = make_offers(&handover, given, error);
    if (status == WEFT_OK) {
        status = make_requests(&handover, wanted, error);
    }
    if (status == WEFT_OK) {
        status = send_all(&handover, error);
    }
    for (size_t i = 0; i < handover.descriptors.count; i++) {
        close(handover.descriptors.items[i]);
    }
    VECTOR_RELEASE(&handover.descriptors);
    VECTOR_RELEASE(&handover.offers);
    VECTOR_RELEASE(&handover.requests);
    return status;
}
