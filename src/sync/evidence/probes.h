/* No tracepoint of a stock kernel identifies a packet, so two dynamic probes copy its first bytes,
 * from the IP header on, into words `h0` to `h7`. */
#ifndef WEFT_SYNC_EVIDENCE_PROBES_H
#define WEFT_SYNC_EVIDENCE_PROBES_H

#include <weft/event.h>

#include "sync/evidence/packet.h"

enum {
    PROBE_WORDS = 8
};

struct packet_probe {
    const struct weft_field *length; /* NULL if the class is no such probe */
    const struct weft_field *words[PROBE_WORDS];
    uint64_t link_header_bytes; /* within that length */
    bool is_send;
};

enum weft_status weft_probe_bind(const struct weft_class *event_class, struct packet_probe *probe,
                                 struct weft_error **error);

/* `packet` starts as zeros. False unless the event holds an IP packet. */
bool weft_probe_read(const struct packet_probe *probe, const struct weft_event *event,
                     struct ip_packet *packet);

#endif
