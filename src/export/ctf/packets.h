/* Writes one stream file in the frame of frame.c, in memory that does not follow packet size. */
#ifndef WEFT_EXPORT_CTF_PACKETS_H
#define WEFT_EXPORT_CTF_PACKETS_H

#include "export/ctf/encode.h"

/* Set the first group and zero the rest. */
struct packet_writer {
    const struct trace_copy *copy;
    const struct stream_class_copy *stream_class;
    uint64_t stream_id;

    struct encoder encoder; /* the caller appends the packet's own context, and events' bodies */
    uint64_t written_bytes;
    uint64_t packet_offset_bytes;
    uint64_t context_offset_bytes;
    bool has_events;
    uint64_t begin_cycles;
    uint64_t cycles;
    uint64_t latest_cycles;
    uint64_t number; /* of the open packet; the caller skips those that were lost */
    uint64_t discarded_events;
};

/* The packet is widened to hold its events, so a side that is unknown may be given as the far end
 * of time. `slots` are as for weft_encode_carried. */
void weft_packet_open(struct packet_writer *writer, const uint64_t *slots, uint64_t begin_cycles);
enum weft_status weft_packet_close(struct packet_writer *writer, uint64_t end_cycles,
                                   struct weft_error **error);

/* Appends an event's header, up to its carried fields. */
void weft_packet_begin_event(struct packet_writer *writer, uint64_t id, uint64_t cycles);

/* Call these between events only. The first writes only once there is enough. */
enum weft_status weft_packet_writer_drain(struct packet_writer *writer, struct weft_error **error);
enum weft_status weft_packet_writer_flush(struct packet_writer *writer, struct weft_error **error);

#endif
