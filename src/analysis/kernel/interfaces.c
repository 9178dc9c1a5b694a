/* Sums the packets of each network interface, by the one event that sees each of them once.
 *
 * A packet is sent with its link's header, but that is taken off before its reception is traced.
 */
#include <string.h>

#include "analysis/kernel/advice.h"
#include "analysis/kernel/devices.h"
#include "analysis/kernel/finder.h"
#include "base/error.h"
#include "base/text.h"
#include "decode/field.h"

enum {
    RECEIVED_PACKETS = IO_FIGURE_COUNT, /* among a group's numbers */
    ETHERNET_HEADER_BYTES = 14,
    LINK_HEADER_LIMIT_BYTES = 64,
    IPV6_HEADER_BYTES = 40,
};

struct packet_fields {
    struct devices *devices;
    enum io_figure direction;
    const struct weft_field *name;
    const struct weft_field *length;
    const struct weft_field *result;
    const struct weft_field *ipv4_length;
    const struct weft_field *ipv6_length;
};

/* NULL if the event names none. Its value is the length of its link's header, once that is seen. */
static enum weft_status interface_of(const struct packet_fields *fields,
                                     const struct weft_event *event, struct interned **entry,
                                     struct weft_error **error)
{
    const char *name = NULL;
    size_t length = 0;
    if (!weft_event_read_text(event, fields->name, &name, &length)) {
        return WEFT_OK;
    }
    *entry = weft_intern(&fields->devices->interfaces, name, length);
    return *entry ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status measure_header(void *data, const struct weft_event *event,
                                       struct weft_error **error)
{
    const struct packet_fields *fields = data;
    struct interned *entry = NULL;
    TRY(interface_of(fields, event, &entry, error));
    if (!entry || entry->value) {
        return WEFT_OK;
    }
    const uint16_t ipv6_bytes = (uint16_t)weft_event_integer(event, fields->ipv6_length, 0);
    const int64_t ip_bytes = ipv6_bytes > 0
                                 ? IPV6_HEADER_BYTES + ipv6_bytes
                                 : (uint16_t)weft_event_integer(event, fields->ipv4_length, 0);
    const int64_t header_bytes = (uint32_t)weft_event_integer(event, fields->length, 0) - ip_bytes;
    if (ip_bytes == 0 || header_bytes < 0 || header_bytes > LINK_HEADER_LIMIT_BYTES) {
        return WEFT_OK;
    }
    int64_t *kept = entry->value = weft_run_allocate(fields->devices->grouping->run, sizeof *kept);
    if (!kept) {
        return weft_fail_memory(error);
    }
    *kept = header_bytes;
    return WEFT_OK;
}

static int64_t link_header_bytes(const struct devices *devices, const char *name)
{
    static const char *const bare_links[] = {"tun",    "wg",     "ppp",     "sit",
                                             "ip6tnl", "ip_vti", "ip6_vti", "tailscale",
                                             "can",    "vcan",   "rmnet"};
    const struct interned *entry =
        name ? weft_intern_find(&devices->interfaces, name, strlen(name)) : NULL;
    if (entry && entry->value) {
        return *(const int64_t *)entry->value;
    }
    for (size_t i = 0; name && i < COUNT_OF(bare_links); i++) {
        if (weft_starts_with(name, bare_links[i])) {
            return 0;
        }
    }
    return ETHERNET_HEADER_BYTES;
}

void weft_interfaces_convert(const struct devices *devices, const struct weft_subject *subject,
                             const int64_t *numbers, struct weft_cell *figures)
{
    figures[IO_READ] = weft_cell_signed(
        numbers[IO_READ] + numbers[RECEIVED_PACKETS] * link_header_bytes(devices, subject->text));
    figures[IO_WRITTEN] = weft_cell_signed(numbers[IO_WRITTEN]);
}

static enum weft_status on_packet(void *data, const struct weft_event *event,
                                  struct weft_error **error)
{
    const struct packet_fields *fields = data;
    struct weft_grouping *grouping = fields->devices->grouping;
    if (weft_event_integer(event, fields->result, 0) != 0) {
        return WEFT_OK;
    }
    struct interned *entry = NULL;
    TRY(interface_of(fields, event, &entry, error));
    const struct weft_subject subject = {.activity.cpu = weft_cpu_of(event),
                                         .text = entry ? entry->bytes : NULL};
    int64_t *numbers = weft_grouping_numbers(grouping, &subject, event->time_ns);
    numbers[fields->direction] += (uint32_t)weft_event_integer(event, fields->length, 0);
    numbers[RECEIVED_PACKETS] += fields->direction == IO_READ;
    return WEFT_OK;
}

enum weft_status weft_interfaces_bind(struct devices *devices, const struct weft_class *event_class,
                                      struct weft_error **error)
{
    struct weft_run *run = devices->grouping->run;
    const bool is_sent = weft_state_class_is(run->state, event_class, "net_dev_xmit");
    const bool is_received = weft_state_class_is(run->state, event_class, "net_if_receive_skb");
    const bool is_queued = weft_state_class_is(run->state, event_class, "net_dev_queue");
    if (!is_sent && !is_received && !is_queued) {
        return WEFT_OK;
    }
    struct packet_fields *fields = weft_run_allocate(run, sizeof *fields);
    if (!fields) {
        return weft_fail_memory(error);
    }
    devices->has_transmissions |= is_sent;
    devices->has_receptions |= is_received;
    struct finder finder = {run->state, event_class, error, WEFT_OK};
    fields->devices = devices;
    fields->direction = is_sent ? IO_WRITTEN : IO_READ;
    fields->name = weft_find(&finder, "name");
    fields->length = weft_find(&finder, "len");
    fields->result = weft_find(&finder, "rc");
    fields->ipv4_length = weft_find(&finder, "network_header.ipv4.tot_len");
    fields->ipv6_length = weft_find(&finder, "network_header.ipv6.payload_len");
    TRY(finder.status);
    if (is_queued) {
        return fields->ipv4_length || fields->ipv6_length
                   ? weft_run_watch_class(run, event_class, measure_header, fields, error)
                   : WEFT_OK;
    }
    return weft_run_hook_class(run, event_class, WEFT_BEFORE_STATE, on_packet, fields, error);
}

enum weft_status weft_interfaces_finish(struct devices *devices, struct weft_error **error)
{
    struct weft_grouping *grouping = devices->grouping;
    if (!devices->has_receptions) {
        grouping->unknown_figures |= 1 << IO_READ;
        TRY(weft_advise_events(grouping->run, "bytes received are", "net_if_receive_skb", error));
    }
    if (!devices->has_transmissions) {
        grouping->unknown_figures |= 1 << IO_WRITTEN;
        TRY(weft_advise_events(grouping->run, "bytes sent are", "net_dev_xmit", error));
    }
    return WEFT_OK;
}
