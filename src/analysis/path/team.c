/* Paths that a team follows. Each rank holds only a share of the packets, so a path that needs
 * another is put off until all have asked for the packets of the hosts that they have reached. */
#include "analysis/path/history.h"
#include "base/bisect.h"
#include "base/error.h"
#include "filter/filter.h"
#include "trace/set.h"

enum weft_status weft_open_for_reading(const struct weft_traces *traces,
                                       const struct weft_host *host,
                                       const struct weft_filter *filter, struct weft_error **error)
{
    TRY(weft_traces_open_host((struct weft_traces *)traces, host, error));
    return weft_filter_catch_up((struct weft_filter *)filter, traces, error);
}

/* A rank asks for the packets that a host received. */
struct want {
    uint32_t host;
    uint32_t rank;
    uint32_t is_for_more; /* than it was given before */
};

struct dealing {
    VECTOR(struct want) wants; /* by host */
    struct buffer *outgoing;   /* by rank */
};

static int compare_wants(const void *left, const void *right)
{
    return COMPARE(((const struct want *)left)->host, ((const struct want *)right)->host);
}

static enum weft_status deal_packet(void *context, const struct weft_message *packet,
                                    struct weft_error **error)
{
    (void)error;
    const struct dealing *dealing = context;
    const struct want *wants = dealing->wants.items;
    for (size_t i = BISECT(k, dealing->wants.count, wants[k].host < packet->receiver);
         i < dealing->wants.count && wants[i].host == packet->receiver; i++) {
        weft_buffer_append(&dealing->outgoing[wants[i].rank], packet, sizeof *packet);
    }
    return WEFT_OK;
}

static enum weft_status gather_wants(struct weft_history *history, struct dealing *dealing,
                                     struct weft_error **error)
{
    for (uint32_t i = 0; i < history->traces->hosts.count; i++) {
        const struct path_host *host = history->hosts[i];
        if (host && host->wants_packets &&
            !VECTOR_PUSH(&dealing->wants,
                         (struct want){i, history->team->rank, host->has_packets})) {
            return weft_fail_memory(error);
        }
    }
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(history->team, &dealing->wants, &status, error);
    VECTOR_SORT(&dealing->wants, compare_wants);
    return status;
}

/* As for one process, the packets are first sought among those that set the clocks. */
static enum weft_status choose_source(struct weft_history *history, const struct dealing *dealing,
                                      struct weft_error **error)
{
    bool needs_all = !history->clocks;
    for (size_t i = 0; i < dealing->wants.count; i++) {
        needs_all |= dealing->wants.items[i].is_for_more != 0;
    }
    if (!needs_all || history->matched) {
        return WEFT_OK;
    }
    history->packets.count = 0;
    for (size_t i = 0; i < history->traces->hosts.count; i++) {
        if (history->hosts[i]) {
            history->hosts[i]->has_packets = false;
        }
    }
    history->packet_source = PACKETS_ALL;
    return weft_history_match(history, NULL, &history->matched, error);
}

static enum weft_status deal(struct weft_history *history, struct dealing *dealing,
                             struct buffer *received, struct weft_error **error)
{
    TRY(choose_source(history, dealing, error));
    TRY(weft_history_visit_packets(history, history->matched ? history->matched : history->clocks,
                                   deal_packet, dealing, error));
    TRY(weft_team_send(history->team, dealing->outgoing, received, error));
    for (size_t i = 0; i < received->length / sizeof(struct weft_message); i++) {
        if (!VECTOR_PUSH(&history->packets, ((const struct weft_message *)received->bytes)[i])) {
            return weft_fail_memory(error);
        }
    }
    VECTOR_SORT(&history->packets, weft_compare_receptions);
    for (size_t i = 0; i < history->traces->hosts.count; i++) {
        struct path_host *host = history->hosts[i];
        if (host && host->wants_packets) {
            host->wants_packets = false;
            host->has_packets = true;
        }
    }
    return WEFT_OK;
}

/* Sets `*is_done` if no rank wants any. */
static enum weft_status exchange_packets(struct weft_history *history, bool *is_done,
                                         struct weft_error **error)
{
    const uint32_t rank_count = history->team->rank_count;
    struct dealing dealing = {.outgoing = calloc(rank_count, sizeof *dealing.outgoing)};
    struct buffer received = {0};
    enum weft_status status =
        dealing.outgoing ? gather_wants(history, &dealing, error) : weft_fail_memory(error);
    *is_done = dealing.wants.count == 0;
    if (status == WEFT_OK && !*is_done) {
        status = deal(history, &dealing, &received, error);
    }
    for (uint32_t rank = 0; dealing.outgoing && rank < rank_count; rank++) {
        weft_buffer_release(&dealing.outgoing[rank]);
    }
    free(dealing.outgoing);
    VECTOR_RELEASE(&dealing.wants);
    weft_buffer_release(&received);
    return status;
}

enum weft_status weft_history_follow_each(struct weft_history *history, size_t count,
                                          path_follower *follow, void *context,
                                          struct weft_error **error)
{
    bool *is_followed = calloc(count + 1, sizeof *is_followed);
    enum weft_status status = is_followed ? WEFT_OK : weft_fail_memory(error);
    for (bool is_done = false; status == WEFT_OK && !is_done;) {
        for (size_t i = 0; status == WEFT_OK && i < count; i++) {
            status = is_followed[i] ? WEFT_OK : follow(context, i, error);
            is_followed[i] = status == WEFT_OK;
            status = status == PATH_IS_PUT_OFF ? WEFT_OK : status;
        }
        is_done = true;
        if (status == WEFT_OK && history->team) {
            status = exchange_packets(history, &is_done, error);
        }
    }
    free(is_followed);
    return status;
}

void weft_history_join_team(struct weft_history *history, const struct weft_sync_team *team)
{
    /* One host's packets are found as quickly alone, near each path. */
    history->team = history->traces->hosts.count > 1 ? team : NULL;
}
