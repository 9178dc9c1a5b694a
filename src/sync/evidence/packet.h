/* The headers of an IP packet, whether from a trace's fields or from captured bytes. */
#ifndef WEFT_SYNC_EVIDENCE_PACKET_H
#define WEFT_SYNC_EVIDENCE_PACKET_H

#include "sync/match/sighting.h"
#include "sync/sync.h"

enum ip_protocol {
    IP_ICMP = 1,
    IP_TCP = 6,
    IP_UDP = 17,
    IP_ICMP6 = 58,
};

enum {
    ETHERNET_HEADER_BYTES = 14,
    IP_FRAGMENT_BITS = 0x3fff,
    IPV6_HEADER_BYTES = 40,
};

struct ip_packet {
    struct address source;
    struct address destination;
    uint32_t ports;   /* both; of an ICMP echo, its identifier and number */
    uint16_t id;      /* 0 if it has none */
    uint8_t protocol; /* 0 if the transport header is missing */
    uint8_t icmp_type;

    int64_t length; /* of what follows the IP header, and TCP's */
    uint32_t numbers[TRACKS];
    uint8_t tcp_flags;
    uint16_t checksum;
    uint32_t payload; /* a hash of a datagram's first bytes */
    bool has_payload;
    bool is_payload_blank;
    uint16_t device; /* any hash of the interface */
    bool is_loopback;
};

/* Reads from the IP header on. False unless the bytes start with a whole one. `wire_length`
 * is `length` before the capture cut it, and serves where offload left the header's length 0. */
bool weft_packet_parse(const uint8_t *bytes, size_t length, size_t wire_length,
                       struct ip_packet *packet);

bool weft_is_ipv6_option(uint8_t protocol);

/* Whether it never left its host. */
bool weft_packet_is_local(const struct ip_packet *packet);

/* Adds what the headers say to a sighting that has its host, time and direction, and counts the
 * packet in `counters`, of enum host_counter. False if it cannot be matched. */
bool weft_packet_sight(const struct ip_packet *packet, struct sighting *sighting,
                       uint64_t *counters);

struct address weft_address_from_ipv4(const uint8_t bytes[4]);
bool weft_address_parse(const char *text, struct address *address);

/* Multicast, or IPv4 that ends in .255: a broadcast, unless its network is larger than /24. */
bool weft_address_may_be_group(const struct address *address);

static inline uint64_t weft_address_hash(const struct address *address)
{
    return weft_hash_bytes(address->bytes, sizeof address->bytes);
}

#endif
