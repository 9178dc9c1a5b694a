/* From the reception of a packet to its sending. */
#include "analysis/path/history.h"
#include "base/error.h"
#include "base/windows.h"
#include "trace/set.h"

#define NO_HOST UINT32_MAX

enum {
    MARGIN_NS = 20000000, /* for the sending of a loopback packet */
    LEAST_PARTS = 4, /* a search of more than one such part of the recording saves too little */
};

struct renumbering {
    const struct weft_history *history;
    uint32_t *hosts; /* the traces' number for each host of a synchronisation */
    weft_message_visitor *visit;
    void *context;
};

struct gathering {
    struct weft_history *history;
    const struct weft_window *near; /* takes only loopback packets received in it; or NULL */
    size_t kept_count;              /* of earlier searches, whose matches stand */
};

static bool holds(struct weft_window window, int64_t time_ns)
{
    return window.begin_ns <= time_ns && time_ns < window.end_ns;
}

static enum weft_status renumber(void *context, const struct weft_message *message,
                                 struct weft_error **error)
{
    const struct renumbering *renumbering = context;
    struct weft_message packet = *message;
    packet.sender = renumbering->hosts[message->sender];
    packet.receiver = renumbering->hosts[message->receiver];
    return packet.sender == NO_HOST || packet.receiver == NO_HOST ||
                   packet.receive_ns < renumbering->history->windows.items[0].begin_ns
               ? WEFT_OK
               : renumbering->visit(renumbering->context, &packet, error);
}

static const struct weft_message *find_among(const struct weft_message *packets, size_t count,
                                             const struct weft_message *packet)
{
    return count > 0 ? bsearch(packet, packets, count, sizeof *packet, weft_compare_receptions)
                     : NULL;
}

static enum weft_status gather_packet(void *context, const struct weft_message *packet,
                                      struct weft_error **error)
{
    const struct gathering *gathering = context;
    const struct weft_window *near = gathering->near;
    if ((near && (packet->sender != packet->receiver || !holds(*near, packet->receive_ns))) ||
        find_among(gathering->history->packets.items, gathering->kept_count, packet)) {
        return WEFT_OK;
    }
    return VECTOR_PUSH(&gathering->history->packets, *packet) ? WEFT_OK : weft_fail_memory(error);
}

int weft_compare_receptions(const void *left, const void *right)
{
    const struct weft_message *a = left;
    const struct weft_message *b = right;
    if (a->receiver != b->receiver) {
        return COMPARE(a->receiver, b->receiver);
    }
    return a->receive_ns != b->receive_ns ? COMPARE(a->receive_ns, b->receive_ns)
                                          : COMPARE(a->receive_cpu, b->receive_cpu);
}

enum weft_status weft_history_visit_packets(const struct weft_history *history,
                                            const struct weft_sync *sync,
                                            weft_message_visitor *visit, void *context,
                                            struct weft_error **error)
{
    const size_t host_count = weft_sync_host_count(sync);
    uint32_t *hosts = calloc(host_count + 1, sizeof *hosts);
    if (!hosts) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < host_count; i++) {
        hosts[i] = NO_HOST;
    }
    for (size_t i = 0; i < history->traces->hosts.count; i++) {
        size_t host = 0;
        if (weft_sync_find_host(sync, history->traces->hosts.items[i]->name, &host)) {
            hosts[host] = (uint32_t)i;
        }
    }
    struct renumbering renumbering = {history, hosts, visit, context};
    const enum weft_status status = weft_sync_visit_messages(sync, renumber, &renumbering, error);
    free(hosts);
    return status;
}

static enum weft_status gather_packets(struct weft_history *history, const struct weft_sync *sync,
                                       const struct weft_window *near, struct weft_error **error)
{
    history->packets.count = history->searched.count > 0 ? history->packets.count : 0;
    struct gathering gathering = {history, near, history->packets.count};
    const enum weft_status status =
        weft_history_visit_packets(history, sync, gather_packet, &gathering, error);
    VECTOR_SORT(&history->packets, weft_compare_receptions);
    return status;
}

static struct weft_window widened(struct weft_window window)
{
    return (struct weft_window){MAXIMUM(window.begin_ns, INT64_MIN + MARGIN_NS) - MARGIN_NS,
                                MINIMUM(window.end_ns, INT64_MAX - MARGIN_NS) + MARGIN_NS};
}

enum weft_status weft_history_match(const struct weft_history *history,
                                    const struct weft_window *window, struct weft_sync **sync,
                                    struct weft_error **error)
{
    const struct weft_sync_options options = {
        .size = sizeof options,
        .flags = WEFT_SYNC_MATCH_ONLY | WEFT_SYNC_LOOPBACK,
        .team = history->team,
        .window = window,
    };
    return weft_sync_run(history->traces, &options, sync, error);
}

static enum weft_status match_packets(struct weft_history *history, const struct weft_window *near,
                                      struct weft_error **error)
{
    const struct weft_window read = near ? widened(*near) : ALL_TIME;
    struct weft_sync *sync = NULL;
    TRY(weft_history_match(history, near ? &read : NULL, &sync, error));
    const enum weft_status status = gather_packets(history, sync, near, error);
    weft_sync_destroy(sync);
    return status;
}

/* A packet that recurs may be matched nearby, and not in the whole trace. So this goes by times
 * alone, for the same answer with an index or without; and where ranks may share the paths, it does
 * not depend on which were followed before. */
static bool choose_search(const struct weft_history *history, const struct weft_message *packet,
                          struct weft_window window, struct weft_window *near)
{
    if (history->traces->hosts.count > 1) {
        return false;
    }
    const uint64_t longest_ns =
        weft_length_ns(history->hosts[packet->receiver]->recording->span) / LEAST_PARTS;
    const struct weft_window *windows = history->windows.items;
    if (history->windows.count > MOST_PACKET_SEARCHES) {
        *near = widened(
            (struct weft_window){windows[0].begin_ns, windows[history->windows.count - 1].end_ns});
        return history->searched.count == 0 && weft_length_ns(widened(*near)) < longest_ns;
    }
    for (size_t i = 0; i < history->searched.count; i++) {
        if (holds(history->searched.items[i], packet->receive_ns)) {
            return false;
        }
    }
    *near = widened(window);
    if (!holds(*near, packet->receive_ns)) {
        *near = widened((struct weft_window){packet->receive_ns, packet->receive_ns});
    }
    return history->searched.count < MOST_PACKET_SEARCHES &&
           weft_length_ns(widened(*near)) < longest_ns;
}

static enum weft_status seek_more_packets(struct weft_history *history,
                                          const struct weft_message *packet,
                                          struct weft_window window, struct weft_error **error)
{
    enum packet_source source = PACKETS_ALL;
    struct weft_window near;
    if (history->messages) {
        TRY(gather_packets(history, history->messages, NULL, error));
    } else if (history->clocks && history->packet_source == PACKETS_NONE) {
        TRY(gather_packets(history, history->clocks, NULL, error));
        source = PACKETS_OF_CLOCKS;
    } else if (choose_search(history, packet, window, &near)) {
        TRY(match_packets(history, &near, error));
        return VECTOR_PUSH(&history->searched, near) ? WEFT_OK : weft_fail_memory(error);
    } else {
        TRY(match_packets(history, NULL, error));
    }
    history->packet_source = source;
    return WEFT_OK;
}

enum weft_status weft_history_find_packet(struct weft_history *history, size_t receiver,
                                          const struct weft_cause *reception,
                                          struct weft_window window, struct weft_message *packet,
                                          struct weft_error **error)
{
    *packet = (struct weft_message){
        .send_ns = WEFT_TIME_UNKNOWN,
        .receive_ns = reception->source_ns,
        .receiver = (uint32_t)receiver,
        .receive_cpu = reception->cpu,
    };
    while (reception->source_ns != WEFT_TIME_UNKNOWN) {
        const struct weft_message *found =
            find_among(history->packets.items, history->packets.count, packet);
        if (found) {
            *packet = *found;
        }
        struct path_host *host = history->hosts[receiver];
        if (found ||
            (history->packet_source == PACKETS_ALL && (!history->team || host->has_packets))) {
            break;
        }
        if (history->team) {
            host->wants_packets = true;
            return PATH_IS_PUT_OFF;
        }
        TRY(seek_more_packets(history, packet, window, error));
    }
    return WEFT_OK;
}

bool weft_history_relate_clocks(const struct weft_history *history,
                                const struct weft_message *packet, int64_t *uncertainty_ns)
{
    const struct weft_sync *clocks = history->clocks;
    struct weft_host *const *hosts = history->traces->hosts.items;
    size_t sender = 0;
    size_t receiver = 0;
    *uncertainty_ns = packet->sender == packet->receiver ? 0 : WEFT_TIME_UNKNOWN;
    if (packet->sender == packet->receiver || !clocks ||
        !weft_sync_find_host(clocks, hosts[packet->sender]->name, &sender) ||
        !weft_sync_find_host(clocks, hosts[packet->receiver]->name, &receiver)) {
        return true;
    }
    if (weft_sync_host_island(clocks, sender) != weft_sync_host_island(clocks, receiver)) {
        return false;
    }
    /* Both are asked about one instant, so a shift of the whole island cancels out. */
    int64_t sender_ns[2];
    int64_t receiver_ns[2];
    weft_sync_host_bounds(clocks, sender, packet->send_ns, &sender_ns[0], &sender_ns[1]);
    weft_sync_host_bounds(clocks, receiver, packet->send_ns, &receiver_ns[0], &receiver_ns[1]);
    int64_t greatest_ns = 0;
    for (int side = 0; side < 2; side++) {
        const int64_t high_ns = side == 0 ? sender_ns[1] : receiver_ns[1];
        const int64_t low_ns = side == 0 ? receiver_ns[0] : sender_ns[0];
        int64_t apart_ns = 0;
        if (high_ns == WEFT_TIME_UNKNOWN || low_ns == WEFT_TIME_UNKNOWN ||
            __builtin_sub_overflow(high_ns, low_ns, &apart_ns)) {
            return true;
        }
        greatest_ns = MAXIMUM(greatest_ns, apart_ns);
    }
    *uncertainty_ns = greatest_ns;
    return true;
}
