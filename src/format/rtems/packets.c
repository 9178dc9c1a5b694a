#include "format/rtems/packets.h"

#include <stdlib.h>

enum {
    ALL_PACKETS_BYTES = 4 << 20,
    SMALLEST_PACKET_BYTES = 8 << 10,
    LARGEST_PACKET_BYTES = 256 << 10,
};

const uint8_t weft_rtems_signature[RTEMS_SIGNATURE_BYTES] = {
    0xc1, 0x1f, 0xfc, 0xc1, 0x6a, 0x77, 0x15, 0xd0, 0xb5, 0x02,
    0x4c, 0x65, 0x86, 0x78, 0x67, 0x77, 0xac, 0x7f, 0x75, 0x5a,
};

void weft_rtems_packets_prepare(struct packet_writer *writer, struct packet_sink sink, uint32_t cpu,
                                uint32_t cpu_count)
{
    const size_t share = MAXIMUM(ALL_PACKETS_BYTES / cpu_count, SMALLEST_PACKET_BYTES);
    *writer = (struct packet_writer){
        .sink = sink,
        .cpu = cpu,
        .capacity = MINIMUM(share, LARGEST_PACKET_BYTES),
    };
}

enum weft_status weft_rtems_packets_flush(struct packet_writer *writer, struct weft_error **error)
{
    const size_t length = writer->length;
    if (!writer->bytes || length == 0) {
        return WEFT_OK;
    }
    memcpy(writer->bytes, weft_rtems_signature, RTEMS_SIGNATURE_BYTES);
    uint8_t *place = weft_put_32(writer->bytes + RTEMS_SIGNATURE_BYTES, 0, false);
    place = weft_put_64(place, writer->cpu, false);
    place = weft_put_64(place, writer->begin_ns, false);
    place = weft_put_64(place, writer->now_ns, false);
    place = weft_put_64(place, (uint64_t)length * 8, false);
    place = weft_put_64(place, (uint64_t)length * 8, false);
    place = weft_put_64(place, writer->packet_count++, false);
    place = weft_put_64(place, writer->discarded_events, false);
    weft_put_32(place, writer->cpu, false);
    writer->length = 0;
    return writer->sink.write(writer->sink.context, writer->cpu, writer->bytes, length, error);
}

enum weft_status weft_rtems_packets_begin(struct packet_writer *writer, uint64_t time_ns,
                                          struct weft_error **error)
{
    TRY(weft_rtems_packets_flush(writer, error));
    if (!writer->bytes && !(writer->bytes = malloc(writer->capacity))) {
        return weft_fail_memory(error);
    }
    writer->length = RTEMS_PACKET_HEAD_BYTES;
    writer->begin_ns = time_ns;
    writer->now_ns = time_ns;
    return WEFT_OK;
}

/* CTF places a loss between the end of one packet and the end of the next, so an empty packet
 * keeps that range tight. It needs a packet before it, since only a difference gives a count. */
enum weft_status weft_rtems_packets_lose(struct packet_writer *writer, uint64_t time_ns,
                                         uint64_t count, struct weft_error **error)
{
    if (!writer->bytes) {
        TRY(weft_rtems_packets_begin(writer, time_ns, error));
    }
    /* The latest item is known to precede the loss, and so is a run that it ends. */
    writer->now_ns += writer->now_ns < time_ns;
    TRY(weft_rtems_packets_begin(writer, time_ns, error));
    writer->discarded_events += count;
    return weft_rtems_packets_flush(writer, error);
}

void weft_rtems_packets_release(struct packet_writer *writer)
{
    free(writer->bytes);
}
