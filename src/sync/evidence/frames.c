#include "sync/evidence/frames.h"

#include <errno.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>

#include "sync/limits.h"

enum {
    NOWHERE = -1,
    ETHER_IPV4 = 0x0800,
    ETHER_IPV6 = 0x86dd,
    VLAN_TAG_BYTES = 4,
    HARDWARE_LOOPBACK = 772,
};

/* Where a link's header has what, in bytes. */
struct link_layer {
    int type;
    int header_bytes;
    int ether_type;
    int packet_type;
    int hardware_type;
    int interface;
};

static const struct link_layer link_layers[] = {
    {DLT_EN10MB, 14, 12, NOWHERE, NOWHERE, NOWHERE},
    {DLT_LINUX_SLL, 16, 14, 1, 2, NOWHERE},
    {DLT_LINUX_SLL2, 20, 0, 10, 8, 6},
    {DLT_RAW, 0, NOWHERE, NOWHERE, NOWHERE, NOWHERE},
    {DLT_IPV4, 0, NOWHERE, NOWHERE, NOWHERE, NOWHERE},
    {DLT_IPV6, 0, NOWHERE, NOWHERE, NOWHERE, NOWHERE},
    {DLT_NULL, 4, NOWHERE, NOWHERE, NOWHERE, NOWHERE},
    {DLT_LOOP, 4, NOWHERE, NOWHERE, NOWHERE, NOWHERE},
};

static unsigned read_field(const uint8_t *bytes, int place, unsigned absent)
{
    return place == NOWHERE ? absent : (unsigned)bytes[place] << 8 | bytes[place + 1];
}

static bool is_vlan(unsigned ether_type)
{
    return ether_type == 0x8100 || ether_type == 0x88a8 || ether_type == 0x9100;
}

static void parse_frame(const struct link_layer *layer, const uint8_t *bytes, size_t length,
                        size_t wire_length, struct frame *frame)
{
    size_t start = (size_t)layer->header_bytes;
    if (length < start) {
        return;
    }
    unsigned ether_type = read_field(bytes, layer->ether_type, ETHER_IPV4);
    for (; is_vlan(ether_type) && start + VLAN_TAG_BYTES <= length; start += VLAN_TAG_BYTES) {
        ether_type = read_field(bytes + start, 2, 0);
    }
    if (layer->packet_type != NOWHERE) {
        frame->way = bytes[layer->packet_type] == LINUX_SLL_OUTGOING ? FRAME_SENT : FRAME_RECEIVED;
    }
    frame->packet.device = (uint16_t)read_field(bytes, layer->interface, 0);
    frame->packet.is_loopback = read_field(bytes, layer->hardware_type, 0) == HARDWARE_LOOPBACK;
    frame->is_ip =
        (ether_type == ETHER_IPV4 || ether_type == ETHER_IPV6) &&
        weft_packet_parse(bytes + start, length - start, wire_length - start, &frame->packet);
}

static enum weft_status visit_all(pcap_t *capture, const char *path, frame_visitor *visit,
                                  void *context, bool *is_cut, struct weft_error **error)
{
    const struct link_layer *layer = link_layers;
    while (layer->type != pcap_datalink(capture)) {
        if (++layer == link_layers + COUNT_OF(link_layers)) {
            return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, path,
                                "link type %d is not Ethernet, Linux cooked or raw IP",
                                pcap_datalink(capture));
        }
    }
    for (uint64_t number = 1;; number++) {
        struct pcap_pkthdr *header = NULL;
        const uint8_t *bytes = NULL;
        const int outcome = pcap_next_ex(capture, &header, &bytes);
        *is_cut = outcome == PCAP_ERROR && feof(pcap_file(capture));
        if (outcome == PCAP_ERROR_BREAK || *is_cut) {
            return WEFT_OK;
        }
        /* libpcap reads a pcap file's unsigned seconds as signed. */
        const int64_t seconds = outcome != 1            ? -1
                                : header->ts.tv_sec < 0 ? (int64_t)(uint32_t)header->ts.tv_sec
                                                        : (int64_t)header->ts.tv_sec;
        if (seconds < 0 || seconds >= LIMIT_TIME_NS / NS_PER_SECOND) {
            return weft_fail_in(error, WEFT_ERROR_DAMAGED, path, "packet %" PRIu64 ": %s", number,
                                outcome == 1 ? "its time is out of range" : pcap_geterr(capture));
        }
        struct frame frame = {.time_ns = seconds * NS_PER_SECOND + (uint32_t)header->ts.tv_usec};
        parse_frame(layer, bytes, header->caplen, MAXIMUM(header->len, header->caplen), &frame);
        TRY(visit(context, &frame, error));
    }
}

struct member {
    struct input_file file;
    uint64_t offset_bytes;
};

static ssize_t read_member(void *context, char *bytes, size_t length)
{
    struct member *member = context;
    if (weft_file_read(NULL, &member->file, member->offset_bytes, bytes, &length, NULL) !=
        WEFT_OK) {
        return -1;
    }
    member->offset_bytes += length;
    return (ssize_t)length;
}

enum weft_status weft_visit_frames(const struct input_file *input, frame_visitor *visit,
                                   void *context, bool *is_cut, struct weft_error **error)
{
    const char *path = input->path;
    struct member member = {.file = *input};
    /* Given a name, libpcap would take "-" for standard input. */
    FILE *file = input->is_member
                     ? fopencookie(&member, "r", (cookie_io_functions_t){.read = read_member})
                     : fopen(path, "rbe");
    if (!file) {
        return weft_fail_errno(error, errno, path, "open");
    }
    char cause[PCAP_ERRBUF_SIZE] = "";
    pcap_t *capture =
        pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, cause);
    if (!capture) {
        (void)fclose(file);
        return weft_fail_in(error, WEFT_ERROR_INVALID, path, "%s", cause);
    }
    const enum weft_status status = visit_all(capture, path, visit, context, is_cut, error);
    pcap_close(capture);
    return status;
}
