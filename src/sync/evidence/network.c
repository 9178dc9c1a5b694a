/* LTTng's network events, which hold a packet's headers in nested variants.
 *
 * Walking to each of a dozen fields would cost more than reading the rest of the trace, so only a
 * header is walked to, and its members are read at offsets that were worked out once.
 */
#include <string.h>

#include "decode/field.h"
#include "sync/evidence/evidence.h"
#include "trace/set.h"

enum member_name {
    MEMBER_SADDR,
    MEMBER_DADDR,
    MEMBER_IHL,
    MEMBER_TOT_LEN,
    MEMBER_PAYLOAD_LEN,
    MEMBER_ID,
    MEMBER_FRAG_OFF,
    MEMBER_SOURCE_PORT,
    MEMBER_DEST_PORT,
    MEMBER_SEQ,
    MEMBER_ACK_SEQ,
    MEMBER_DATA_OFFSET,
    MEMBER_FLAGS,
    MEMBER_CHECK,
    MEMBER_TYPE,
    MEMBER_GATEWAY,
    MEMBER_NAMES
};

static const char *const member_names[MEMBER_NAMES] = {
    "saddr",    "daddr",       "ihl",       "tot_len", "payload_len", "id",
    "frag_off", "source_port", "dest_port", "seq",     "ack_seq",     "data_offset",
    "flags",    "check",       "type",      "gateway",
};

#define BIT(name) (1U << MEMBER_##name)

struct header_kind {
    const char *option;
    uint8_t protocol;
    uint32_t needed_members;
};

static const struct header_kind networks[] = {
    {"ipv4", 0, BIT(SADDR) | BIT(DADDR) | BIT(IHL) | BIT(TOT_LEN)},
    {"ipv6", 0, BIT(SADDR) | BIT(DADDR) | BIT(PAYLOAD_LEN)},
};

static const struct header_kind transports[] = {
    {"tcp", IP_TCP,
     BIT(SOURCE_PORT) | BIT(DEST_PORT) | BIT(SEQ) | BIT(ACK_SEQ) | BIT(DATA_OFFSET) | BIT(FLAGS)},
    {"udp", IP_UDP, BIT(SOURCE_PORT) | BIT(DEST_PORT)},
    {"icmp", IP_ICMP, BIT(TYPE) | BIT(GATEWAY)},
};

struct header {
    const struct weft_field *field; /* NULL if the class lacks it, or a member that is needed */
    const struct weft_type *types[MEMBER_NAMES];
    uint32_t offsets_bits[MEMBER_NAMES];
};

struct layout {
    const struct weft_field *device;
    const struct weft_field *length;
    int64_t link_header_bytes; /* within that length */
    struct header networks[COUNT_OF(networks)];
    struct header transports[COUNT_OF(networks)][COUNT_OF(transports)];
};

/* A header in one event. */
struct found_header {
    const struct header *header;
    const uint8_t *bytes;
    uint64_t position_bits;
};

/* Of a number, an address or padding; -1 for anything else. */
static int64_t size_bits(const struct weft_type *type)
{
    const bool is_short = type->extent == EXTENT_STATIC && type->length <= sizeof(struct address);
    if (type->kind == WEFT_KIND_ARRAY && is_short) {
        const struct weft_type *element = type->children[0].type;
        return (element->size_bits == 8 || element->size_bits == 16 || element->size_bits == 32) &&
                       element->size_bits % element->alignment_bits == 0
                   ? (int64_t)type->length * element->size_bits
                   : -1;
    }
    if (type->kind == WEFT_KIND_BLOB && is_short) {
        return (int64_t)type->length * 8;
    }
    if (type->kind == WEFT_KIND_STRUCTURE && type->child_count == 0) {
        return 0;
    }
    return weft_type_is_integer(type) && type->size_bits > 0 ? type->size_bits : -1;
}

static bool suits(const struct weft_type *type, enum member_name name)
{
    if (name > MEMBER_DADDR) {
        return weft_type_is_integer(type);
    }
    return !weft_type_is_integer(type) && (size_bits(type) == 32 || size_bits(type) == 128);
}

static enum weft_status bind_header(const struct binder *binder, const char *path,
                                    const struct header_kind *kind, struct header *header,
                                    struct weft_error **error)
{
    const struct weft_field *field = NULL;
    TRY(path ? weft_class_find_field(binder->event_class, path, &field, error)
             : weft_fail_memory(error));
    if (!field || field->type->kind != WEFT_KIND_STRUCTURE) {
        return WEFT_OK;
    }
    uint32_t missing = kind->needed_members;
    uint64_t offset_bits = 0;
    for (size_t i = 0; i < field->type->child_count; i++) {
        const struct type_child *child = &field->type->children[i];
        if (size_bits(child->type) < 0) {
            break;
        }
        offset_bits = weft_align_up(offset_bits, child->type->alignment_bits);
        for (enum member_name name = 0; child->name && name < MEMBER_NAMES; name++) {
            if (strcmp(child->name, member_names[name]) == 0 && suits(child->type, name)) {
                header->types[name] = child->type;
                header->offsets_bits[name] = (uint32_t)offset_bits;
                missing &= ~(1U << name);
            }
        }
        offset_bits += (uint64_t)size_bits(child->type);
    }
    header->field = missing == 0 ? field : NULL;
    return WEFT_OK;
}

/* The one of `count` options that the event holds; `count` if none. */
static size_t find_header(const struct weft_event *event, const struct header *options,
                          size_t count, struct found_header *found)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t position_bits = 0;
        if (weft_event_locate(event, options[i].field, &position_bits)) {
            *found = (struct found_header){
                &options[i], event->view->bytes,
                weft_align_up(position_bits, options[i].field->type->alignment_bits)};
            return i;
        }
    }
    return count;
}

/* 0 for a member that the header lacks. */
static ALWAYS_INLINE uint32_t member(const struct found_header *found, enum member_name name)
{
    const struct weft_type *type = found->header->types[name];
    return type ? (uint32_t)weft_load_number(
                      type, found->bytes, found->position_bits + found->header->offsets_bits[name])
                : 0;
}

static struct address read_address(const struct found_header *found, enum member_name name)
{
    const struct weft_type *type = found->header->types[name];
    const struct weft_type *element = type->child_count > 0 ? type->children[0].type : NULL;
    const size_t element_bytes = element ? element->size_bits / 8 : 1;
    const size_t length = (size_t)type->length * element_bytes;
    struct address address = {{0}};
    const uint8_t *bytes =
        found->bytes + (found->position_bits + found->header->offsets_bits[name]) / 8;
    const size_t swap = element && !element->big_endian ? element_bytes - 1 : 0;
    for (size_t i = 0; i < length; i++) {
        address.bytes[i] = bytes[i ^ swap];
    }
    return length == sizeof address ? address : weft_address_from_ipv4(address.bytes);
}

static void read_transport(const struct found_header *found, struct ip_packet *packet)
{
    packet->ports = member(found, MEMBER_SOURCE_PORT) << 16 | member(found, MEMBER_DEST_PORT) |
                    member(found, MEMBER_GATEWAY);
    packet->numbers[TRACK_BYTES] = member(found, MEMBER_SEQ);
    packet->numbers[TRACK_ACKS] = member(found, MEMBER_ACK_SEQ);
    packet->length -= INT64_C(4) * member(found, MEMBER_DATA_OFFSET);
    packet->tcp_flags = (uint8_t)member(found, MEMBER_FLAGS);
    packet->checksum = (uint16_t)member(found, MEMBER_CHECK);
    packet->icmp_type = (uint8_t)member(found, MEMBER_TYPE);
}

/* Of what follows the IP header. Offload leaves 0 there, and then the event's own length serves. */
static int64_t read_length(const struct layout *layout, const struct weft_event *event,
                           const struct found_header *found)
{
    int64_t length = (int64_t)member(found, MEMBER_PAYLOAD_LEN) + member(found, MEMBER_TOT_LEN);
    uint64_t whole = 0;
    if (length == 0 && weft_event_read_unsigned(event, layout->length, &whole)) {
        length = (int64_t)(uint32_t)whole - layout->link_header_bytes -
                 (found->header->types[MEMBER_PAYLOAD_LEN] ? IPV6_HEADER_BYTES : 0);
    }
    return length - INT64_C(4) * member(found, MEMBER_IHL);
}

static bool sight(const struct event_binding *binding, const struct weft_event *event,
                  struct sighting *sighting, struct ip_packet *packet, uint64_t *counters)
{
    const struct layout *layout = binding->data;
    struct found_header found;
    const size_t network = find_header(event, layout->networks, COUNT_OF(networks), &found);
    if (network == COUNT_OF(networks)) {
        return false;
    }
    packet->source = read_address(&found, MEMBER_SADDR);
    packet->destination = read_address(&found, MEMBER_DADDR);
    packet->id = (uint16_t)member(&found, MEMBER_ID);
    packet->length = read_length(layout, event, &found);
    const size_t transport =
        member(&found, MEMBER_FRAG_OFF) & IP_FRAGMENT_BITS
            ? COUNT_OF(transports)
            : find_header(event, layout->transports[network], COUNT_OF(transports), &found);
    if (transport < COUNT_OF(transports)) {
        packet->protocol = transports[transport].protocol;
        read_transport(&found, packet);
    }
    const char *device = NULL;
    size_t length = 0;
    if (weft_event_read_text(event, layout->device, &device, &length)) {
        packet->device = (uint16_t)weft_hash_bytes(device, length);
        packet->is_loopback = length == 2 && memcmp(device, "lo", 2) == 0;
    }
    return weft_packet_sight(packet, sighting, counters);
}

static enum weft_status bind(struct binder *binder, struct weft_error **error)
{
    const char *name = weft_class_name(binder->event_class);
    const bool is_send = strcmp(name, "net_dev_queue") == 0;
    if (!is_send && strcmp(name, "net_if_receive_skb") != 0 &&
        strcmp(name, "netif_receive_skb") != 0) {
        return WEFT_OK;
    }
    /* Linux's own events of these names have no headers. */
    if (binder->event_class->trace->producer->dialect == DIALECT_LINUX) {
        return WEFT_OK;
    }
    struct layout *layout = ARENA_NEW(binder->arena, struct layout);
    if (!layout || !weft_binder_add(binder, (struct event_binding){sight, layout, is_send, NULL})) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < COUNT_OF(networks); i++) {
        const char *path =
            weft_arena_printf(binder->arena, "fields.network_header.%s", networks[i].option);
        TRY(bind_header(binder, path, &networks[i], &layout->networks[i], error));
        for (size_t j = 0; j < COUNT_OF(transports); j++) {
            TRY(bind_header(binder,
                            weft_arena_printf(binder->arena, "%s.transport_header.%s", path,
                                              transports[j].option),
                            &transports[j], &layout->transports[i][j], error));
        }
    }
    layout->link_header_bytes = is_send ? ETHERNET_HEADER_BYTES : 0;
    TRY(weft_class_find_field(binder->event_class, "fields.len", &layout->length, error));
    return weft_class_find_field(binder->event_class, "fields.name", &layout->device, error);
}

const struct evidence_module weft_network_evidence = {
    .name = "network",
    .summary = "LTTng's net_dev_queue and net_if_receive_skb",
    .bind = bind,
};
