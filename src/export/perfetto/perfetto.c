/* The hosts in turn, and then the packets between them.
 *
 * Perfetto links flows only within a machine, so the first one holds a track for each host's ends.
 */
#include "export/perfetto/perfetto.h"

#include <stdio.h>

#include <weft/sync.h>

#include "base/error.h"
#include "export/perfetto/host.h"
#include "filter/filter.h"
#include "kernel/roles.h"
#include "trace/set.h"

enum {
    FLOW_DRAIN_BYTES = 1 << 16,
    FLOW_NAME_BYTES = 128,
};

#define PACKETS_TRACK (UINT64_C(1) << 62) /* those of the hosts follow it */

struct flows {
    const struct weft_traces *traces;
    const struct weft_selection *selection;
    const struct weft_host **hosts; /* by their number in the messages; NULL if not written */
    struct buffer *out;
    struct weft_output *output;
    uint64_t count;
};

static bool is_selected(const struct flows *flows, uint32_t host, int32_t cpu, int64_t time_ns)
{
    static const struct filter_state nobody = {-1, -1, -1, .mode = "unknown"};
    const struct weft_window *window = flows->selection->window;
    return flows->hosts[host] &&
           (!window || (time_ns >= window->begin_ns && time_ns < window->end_ns)) &&
           weft_filter_test_interval(flows->selection->filter, flows->hosts[host], cpu, &nobody);
}

static void write_flow_end(const struct flows *flows, const struct weft_host *host,
                           const struct weft_host *peer, int64_t time_ns, enum proto_field side)
{
    struct buffer *out = flows->out;
    char name[FLOW_NAME_BYTES];
    (void)snprintf(name, sizeof name, "packet %s %s", side == TRACK_EVENT_FLOW_IDS ? "to" : "from",
                   peer->name);
    const size_t packet = weft_perfetto_open_packet(out, flows->traces->hosts.items[0], time_ns);
    const size_t event = wire_open(out, PACKET_TRACK_EVENT);
    wire_number(out, TRACK_EVENT_TYPE, INSTANT);
    wire_number(out, TRACK_EVENT_TRACK_UUID, PACKETS_TRACK + 1 + host->index);
    weft_perfetto_put_name(out, TRACK_EVENT_NAME, name);
    wire_fixed64(out, side, flows->count);
    wire_close(out, event);
    wire_close(out, packet);
}

static void describe_tracks(const struct flows *flows)
{
    struct sequence sequence = {.out = flows->out, .host = flows->traces->hosts.items[0]};
    weft_sequence_describe_track(&sequence, PACKETS_TRACK, 0, "packets");
    for (size_t i = 0; i < flows->traces->hosts.count; i++) {
        weft_sequence_describe_track(&sequence, PACKETS_TRACK + 1 + i, PACKETS_TRACK,
                                     flows->traces->hosts.items[i]->name);
    }
}

static enum weft_status write_flow(void *context, const struct weft_message *message,
                                   struct weft_error **error)
{
    struct flows *flows = context;
    if (!is_selected(flows, message->sender, message->send_cpu, message->send_ns) ||
        !is_selected(flows, message->receiver, message->receive_cpu, message->receive_ns)) {
        return WEFT_OK;
    }
    const struct weft_host *sender = flows->hosts[message->sender];
    const struct weft_host *receiver = flows->hosts[message->receiver];
    if (flows->count++ == 0) {
        describe_tracks(flows);
    }
    write_flow_end(flows, sender, receiver, message->send_ns, TRACK_EVENT_FLOW_IDS);
    write_flow_end(flows, receiver, sender, message->receive_ns, TRACK_EVENT_TERMINATING_FLOW_IDS);
    return weft_export_drain(flows->out, FLOW_DRAIN_BYTES, flows->output, error);
}

static bool keeps_packets(const struct weft_traces *traces, const struct weft_filter *filter)
{
    for (size_t i = 0; i < traces->class_count; i++) {
        if (weft_class_is_packet_send(&traces->classes[i]) &&
            weft_filter_verdict(filter, i) != FILTER_NEVER) {
            return true;
        }
    }
    return false;
}

static enum weft_status write_flows(struct flows *flows, struct weft_error **error)
{
    const struct weft_traces *traces = flows->traces;
    const struct weft_sync_options options = {.size = sizeof options,
                                              .flags = WEFT_SYNC_MATCH_ONLY};
    struct weft_sync *sync = NULL;
    TRY(weft_sync_run(traces, &options, &sync, error));
    flows->hosts = calloc(weft_sync_host_count(sync) + 1, sizeof(struct weft_host *));
    for (size_t i = 0; flows->hosts && i < traces->hosts.count; i++) {
        size_t number = 0;
        if (weft_sync_find_host(sync, traces->hosts.items[i]->name, &number)) {
            flows->hosts[number] = traces->hosts.items[i];
        }
    }
    const enum weft_status status = flows->hosts
                                        ? weft_sync_visit_messages(sync, write_flow, flows, error)
                                        : weft_fail_memory(error);
    free(flows->hosts);
    weft_sync_destroy(sync);
    return status;
}

static enum weft_status write_all(const struct weft_traces *traces,
                                  const struct weft_selection *selection, struct buffer *out,
                                  struct weft_output *output, struct weft_error **error)
{
    for (size_t i = 0; i < traces->hosts.count; i++) {
        struct weft_selection of_host = *selection;
        of_host.host = traces->hosts.items[i];
        if (!selection->host || selection->host == of_host.host) {
            TRY(weft_export_host(traces, &of_host, out, output, error));
        }
    }
    if (!selection->host && traces->hosts.count > 1 && keeps_packets(traces, selection->filter)) {
        struct flows flows = {
            .traces = traces, .selection = selection, .out = out, .output = output};
        TRY(write_flows(&flows, error));
    }
    return weft_export_drain(out, 1, output, error);
}

enum weft_status weft_perfetto_write(const struct weft_traces *traces,
                                     const struct weft_selection *selection,
                                     struct weft_output *output, struct weft_error **error)
{
    struct buffer out = {0};
    const enum weft_status status = write_all(traces, selection, &out, output, error);
    weft_buffer_release(&out);
    return status;
}
