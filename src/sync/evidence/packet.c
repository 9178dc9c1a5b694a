#include "sync/evidence/packet.h"

#include <arpa/inet.h>
#include <string.h>

#include "base/bytes.h"

enum {
    IPV4_HEADER_BYTES = 20,
    TCP_NEEDED_BYTES = 14,
    DATAGRAM_HEADER_BYTES = 8,
    HASHED_PAYLOAD_BYTES = 24, /* which `tcpdump -s 96` keeps, even over IPv6 */
    IPV4_PLACE = 12,           /* in a struct address */
};

struct address weft_address_from_ipv4(const uint8_t bytes[4])
{
    struct address address = {.bytes = {[10] = 0xff, [11] = 0xff}};
    memcpy(address.bytes + IPV4_PLACE, bytes, 4);
    return address;
}

bool weft_address_parse(const char *text, struct address *address)
{
    uint8_t bytes[4];
    if (inet_pton(AF_INET, text, bytes) == 1) {
        *address = weft_address_from_ipv4(bytes);
        return true;
    }
    return inet_pton(AF_INET6, text, address->bytes) == 1;
}

static bool is_ipv4(const struct address *address)
{
    const struct address any = weft_address_from_ipv4((const uint8_t[4]){0});
    return memcmp(address->bytes, any.bytes, IPV4_PLACE) == 0;
}

bool weft_address_may_be_group(const struct address *address)
{
    return is_ipv4(address) ? address->bytes[IPV4_PLACE] >= 224 || address->bytes[15] == 255
                            : address->bytes[0] == 0xff;
}

bool weft_packet_is_local(const struct ip_packet *packet)
{
    return packet->is_loopback ||
           memcmp(&packet->source, &packet->destination, sizeof packet->source) == 0 ||
           (packet->source.bytes[IPV4_PLACE] == 127 && is_ipv4(&packet->source));
}

static void parse_transport(const uint8_t *bytes, size_t length, uint8_t protocol,
                            struct ip_packet *packet)
{
    if (length < (protocol == IP_TCP ? TCP_NEEDED_BYTES : DATAGRAM_HEADER_BYTES)) {
        return;
    }
    packet->protocol = protocol;
    packet->ports = weft_load_32(bytes, true);
    if (protocol == IP_TCP) {
        packet->numbers[TRACK_BYTES] = weft_load_32(bytes + 4, true);
        packet->numbers[TRACK_ACKS] = weft_load_32(bytes + 8, true);
        packet->length -= INT64_C(4) * (bytes[12] >> 4);
        packet->tcp_flags = bytes[13];
    } else if (protocol == IP_UDP) {
        const int64_t hashed =
            MINIMUM(packet->length - DATAGRAM_HEADER_BYTES, HASHED_PAYLOAD_BYTES);
        packet->checksum = weft_load_16(bytes + 6, true);
        static const uint8_t zeros[HASHED_PAYLOAD_BYTES];
        packet->has_payload = hashed > 0 && (size_t)hashed <= length - DATAGRAM_HEADER_BYTES;
        packet->is_payload_blank = packet->has_payload && memcmp(bytes + DATAGRAM_HEADER_BYTES,
                                                                 zeros, (size_t)hashed) == 0;
        packet->payload = (uint32_t)weft_hash_bytes(bytes + DATAGRAM_HEADER_BYTES,
                                                    packet->has_payload ? (size_t)hashed : 0);
    } else {
        packet->icmp_type = bytes[0];
        packet->ports = weft_load_32(bytes + 4, true);
    }
}

bool weft_is_ipv6_option(uint8_t protocol)
{
    return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING ||
           protocol == IPPROTO_DSTOPTS;
}

bool weft_packet_parse(const uint8_t *bytes, size_t length, size_t wire_length,
                       struct ip_packet *packet)
{
    size_t header_bytes = 0;
    uint8_t protocol = 0;
    if (length >= IPV4_HEADER_BYTES && bytes[0] >> 4 == 4) {
        header_bytes = (size_t)4 * (bytes[0] & 0xf);
        protocol = weft_load_16(bytes + 6, true) & IP_FRAGMENT_BITS ? 0 : bytes[9];
        packet->length = weft_load_16(bytes + 2, true);
        packet->id = weft_load_16(bytes + 4, true);
        packet->source = weft_address_from_ipv4(bytes + 12);
        packet->destination = weft_address_from_ipv4(bytes + 16);
    } else if (length >= IPV6_HEADER_BYTES && bytes[0] >> 4 == 6) {
        header_bytes = IPV6_HEADER_BYTES;
        for (protocol = bytes[6]; weft_is_ipv6_option(protocol) && header_bytes + 2 <= length;) {
            protocol = bytes[header_bytes];
            header_bytes += (size_t)8 * (bytes[header_bytes + 1] + 1);
        }
        packet->length =
            weft_load_16(bytes + 4, true) ? weft_load_16(bytes + 4, true) + IPV6_HEADER_BYTES : 0;
        memcpy(packet->source.bytes, bytes + 8, sizeof packet->source);
        memcpy(packet->destination.bytes, bytes + 24, sizeof packet->destination);
    } else {
        return false;
    }
    packet->length =
        (packet->length ? packet->length : (int64_t)wire_length) - (int64_t)header_bytes;
    if (header_bytes >= IPV4_HEADER_BYTES && header_bytes <= length) {
        parse_transport(bytes + header_bytes, length - header_bytes, protocol, packet);
    }
    return true;
}

static bool is_echo(const struct ip_packet *packet)
{
    return packet->protocol == IP_ICMP
               ? packet->icmp_type == 0 || packet->icmp_type == 8
               : packet->protocol == IP_ICMP6 && (packet->icmp_type | 1) == 129;
}

static void sight_segment(const struct ip_packet *packet, struct sighting *sighting)
{
    const uint8_t flags = packet->tcp_flags;
    sighting->matcher = MATCHER_TCP;
    sighting->flags |= flags & (SIGHTING_FIN | SIGHTING_SYN | SIGHTING_RST | SIGHTING_ACK);
    sighting->flags |= packet->id ? SIGHTING_HAS_ID : 0;
    sighting->id = packet->id;
    sighting->length =
        (uint32_t)packet->length + ((flags & SIGHTING_SYN) != 0) + ((flags & SIGHTING_FIN) != 0);
    memcpy(sighting->numbers, packet->numbers, sizeof sighting->numbers);
}

bool weft_packet_sight(const struct ip_packet *packet, struct sighting *sighting,
                       uint64_t *counters)
{
    /* Every host has the same loopback addresses. */
    const uint64_t local_host = weft_packet_is_local(packet) ? sighting->host + 1 : 0;
    uint64_t name[] = {weft_address_hash(&packet->source), weft_address_hash(&packet->destination),
                       local_host << 32 | packet->ports, 0};
    counters[HOST_IP]++;
    if (packet->protocol == IP_TCP) {
        counters[HOST_TCP]++;
        sight_segment(packet, sighting);
    } else if (packet->protocol == IP_UDP || is_echo(packet)) {
        counters[packet->protocol == IP_UDP ? HOST_UDP : HOST_ICMP]++;
        name[3] = (uint64_t)packet->length << 32 | (uint64_t)packet->id << 16 |
                  (uint64_t)packet->icmp_type << 8 | packet->protocol;
        sighting->matcher = MATCHER_DATAGRAM;
        sighting->flags |= packet->has_payload ? SIGHTING_HAS_PAYLOAD : 0;
        sighting->checksum = packet->checksum;
        sighting->payload = packet->payload;
        sighting->device = packet->device;
    } else {
        return false;
    }
    sighting->flow = weft_hash_bytes(name, sizeof name);
    return packet->length >= 0;
}
