/* The packets of one CPU's CTF stream. Only whole packets are written. */
#ifndef WEFT_FORMAT_RTEMS_PACKETS_H
#define WEFT_FORMAT_RTEMS_PACKETS_H

#include <endian.h>
#include <string.h>

#include "base/bytes.h"
#include "base/error.h"

enum {
    RTEMS_PACKET_HEAD_BYTES = 84,
    RTEMS_PACKET_HEADER_BYTES = 32, /* the part before the context */
    RTEMS_SIGNATURE_BYTES = 20,
    RTEMS_EVENT_HEADER_BYTES = 13,
    RTEMS_LARGEST_PAYLOAD_BYTES = 2048,
};

/* How every packet starts: CTF's magic number, and the UUID that all conversions share. */
extern const uint8_t weft_rtems_signature[RTEMS_SIGNATURE_BYTES];

struct packet_sink {
    enum weft_status (*write)(void *context, uint32_t cpu, const void *bytes, size_t length,
                              struct weft_error **error);
    void *context;
};

struct packet_writer {
    struct packet_sink sink;
    uint32_t cpu;
    uint8_t *bytes;
    size_t length; /* 0 between packets */
    size_t capacity;
    uint64_t begin_ns;
    uint64_t now_ns; /* of the CPU's latest item, whether or not that gave an event */
    uint64_t packet_count;
    uint64_t discarded_events;
};

void weft_rtems_packets_prepare(struct packet_writer *writer, struct packet_sink sink, uint32_t cpu,
                                uint32_t cpu_count);

/* Writes the open packet, if there is one. */
enum weft_status weft_rtems_packets_flush(struct packet_writer *writer, struct weft_error **error);

/* Flushes, and opens a packet at `time_ns`. */
enum weft_status weft_rtems_packets_begin(struct packet_writer *writer, uint64_t time_ns,
                                          struct weft_error **error);

/* Declares that `count` events were lost between the latest item and `time_ns`. */
enum weft_status weft_rtems_packets_lose(struct packet_writer *writer, uint64_t time_ns,
                                         uint64_t count, struct weft_error **error);

void weft_rtems_packets_release(struct packet_writer *writer);

/* Moves on to `time_ns`, and makes room for any one event. */
static inline enum weft_status weft_rtems_packets_advance(struct packet_writer *writer,
                                                          uint64_t time_ns,
                                                          struct weft_error **error)
{
    const size_t room = RTEMS_EVENT_HEADER_BYTES + RTEMS_LARGEST_PAYLOAD_BYTES;
    if (UNLIKELY(writer->length == 0 || writer->capacity - writer->length < room)) {
        return weft_rtems_packets_begin(writer, time_ns, error);
    }
    writer->now_ns = time_ns;
    return WEFT_OK;
}

/* Adds an event at the present time. Returns the place of its payload. */
static inline uint8_t *weft_rtems_packets_add(struct packet_writer *writer, uint32_t id,
                                              size_t payload_bytes)
{
    const uint8_t extended_header = 31;
    uint8_t *place = writer->bytes + writer->length;
    writer->length += RTEMS_EVENT_HEADER_BYTES + payload_bytes;
    *place = extended_header;
    return weft_put_64(weft_put_32(place + 1, id, false), writer->now_ns, false);
}

#endif
