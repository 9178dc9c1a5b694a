/* No tracepoint of a stock kernel identifies a packet, so two dynamic probes copy its first bytes,
 * from the IP header on, into words `h0` to `h7`. */
#include <string.h>

#include "decode/field.h"
#include "sync/evidence/evidence.h"

enum {
    WORDS = 8
};

struct layout {
    const struct weft_field *words[WORDS];
    const struct weft_field *length;
    uint64_t link_header_bytes; /* within that length */
};

static bool sight(const struct event_binding *binding, const struct weft_event *event,
                  struct sighting *sighting, struct ip_packet *packet, uint64_t *counters)
{
    const struct layout *layout = binding->data;
    uint64_t words[WORDS];
    uint64_t length = 0;
    for (size_t i = 0; i < WORDS; i++) {
        if (!weft_event_read_unsigned(event, layout->words[i], &words[i])) {
            return false;
        }
        words[i] = layout->words[i]->type->big_endian ? htobe64(words[i]) : htole64(words[i]);
    }
    if (!weft_event_read_unsigned(event, layout->length, &length)) {
        return false;
    }
    /* What lies past the packet's end is junk, as is all that a probe with a wrong offset copies.
     */
    length = (uint32_t)length;
    const size_t wire_length = (size_t)(length - MINIMUM(length, layout->link_header_bytes));
    return weft_packet_parse((const uint8_t *)words, (size_t)MINIMUM(length, sizeof words),
                             wire_length, packet) &&
           packet->length < (int64_t)length && weft_packet_sight(packet, sighting, counters);
}

static enum weft_status bind(struct binder *binder, struct weft_error **error)
{
    const struct weft_class *event_class = binder->event_class;
    const char *name = weft_class_name(event_class);
    name += strncmp(name, "weft:", strlen("weft:")) == 0 ? strlen("weft:") : 0;
    const bool is_send = strcmp(name, "packet_out") == 0;
    if (!is_send && strcmp(name, "packet_in") != 0) {
        return WEFT_OK;
    }
    struct layout layout = {0};
    for (size_t i = 0; i < WORDS; i++) {
        char path[] = "fields.h0";
        path[strlen(path) - 1] = (char)('0' + i);
        TRY(weft_class_find_field(event_class, path, &layout.words[i], error));
        if (!layout.words[i]) {
            return WEFT_OK;
        }
    }
    /* A kprobe sits in the IP layer. An event probe on net_dev_queue sees the whole frame. */
    const struct weft_field *code = NULL;
    TRY(weft_class_find_field(event_class, "fields.__probe_ip", &code, error));
    TRY(weft_class_find_field(event_class, "fields.len", &layout.length, error));
    layout.link_header_bytes = is_send && !code ? ETHERNET_HEADER_BYTES : 0;
    const struct layout *kept = weft_arena_copy(binder->arena, &layout, sizeof layout);
    return kept && weft_binder_add(binder, (struct event_binding){sight, kept, is_send, NULL})
               ? WEFT_OK
               : weft_fail_memory(error);
}

const struct evidence_module weft_probe_evidence = {
    .name = "probes",
    .summary = "the probes weft:packet_out and weft:packet_in, by perf or ftrace",
    .bind = bind,
};
