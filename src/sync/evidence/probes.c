#include "sync/evidence/probes.h"

#include <string.h>

#include "base/text.h"
#include "decode/field.h"
#include "sync/evidence/evidence.h"

enum weft_status weft_probe_bind(const struct weft_class *event_class, struct packet_probe *probe,
                                 struct weft_error **error)
{
    const char *name = weft_class_name(event_class);
    name = weft_skip_start(name, "weft:");
    *probe = (struct packet_probe){.is_send = strcmp(name, "packet_out") == 0};
    if (!probe->is_send && strcmp(name, "packet_in") != 0) {
        return WEFT_OK;
    }
    for (size_t i = 0; i < PROBE_WORDS; i++) {
        char path[] = "fields.h0";
        path[strlen(path) - 1] = (char)('0' + i);
        TRY(weft_class_find_field(event_class, path, &probe->words[i], error));
        if (!probe->words[i]) {
            return WEFT_OK;
        }
    }
    /* A kprobe sits in the IP layer. An event probe on net_dev_queue sees the whole frame. */
    const struct weft_field *code = NULL;
    TRY(weft_class_find_field(event_class, "fields.__probe_ip", &code, error));
    probe->link_header_bytes = probe->is_send && !code ? ETHERNET_HEADER_BYTES : 0;
    return weft_class_find_field(event_class, "fields.len", &probe->length, error);
}

bool weft_probe_read(const struct packet_probe *probe, const struct weft_event *event,
                     struct ip_packet *packet)
{
    uint64_t words[PROBE_WORDS];
    for (size_t i = 0; i < PROBE_WORDS; i++) {
        if (!weft_event_read_unsigned(event, probe->words[i], &words[i])) {
            return false;
        }
        words[i] = probe->words[i]->type->big_endian ? htobe64(words[i]) : htole64(words[i]);
    }
    /* What lies past the packet's end is junk, as is all that a probe with a wrong offset copies.
     */
    const uint32_t length = (uint32_t)weft_event_integer(event, probe->length, 0);
    const size_t wire_length = (size_t)(length - MINIMUM(length, probe->link_header_bytes));
    return weft_packet_parse((const uint8_t *)words, MINIMUM(length, sizeof words), wire_length,
                             packet) &&
           packet->length < (int64_t)length;
}

static bool sight(const struct event_binding *binding, const struct weft_event *event,
                  struct sighting *sighting, struct ip_packet *packet, uint64_t *counters)
{
    if (!weft_probe_read(binding->data, event, packet)) {
        return false;
    }
    /* `weft record` leaves zeros in its place, which must not tell against a capture's. */
    packet->has_payload &= !packet->is_payload_blank;
    return weft_packet_sight(packet, sighting, counters);
}

static enum weft_status bind(struct binder *binder, struct weft_error **error)
{
    struct packet_probe probe;
    TRY(weft_probe_bind(binder->event_class, &probe, error));
    if (!probe.length) {
        return WEFT_OK;
    }
    const struct packet_probe *kept = weft_arena_copy(binder->arena, &probe, sizeof probe);
    return kept && weft_binder_add(binder, (struct event_binding){sight, kept, probe.is_send, NULL})
               ? WEFT_OK
               : weft_fail_memory(error);
}

const struct evidence_module weft_probe_evidence = {
    .name = "probes",
    .summary = "the probes weft:packet_out and weft:packet_in, by perf or ftrace",
    .bind = bind,
};
