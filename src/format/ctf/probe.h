/* Checks whether a sound packet starts at an offset of a stream file. */
#ifndef WEFT_FORMAT_CTF_PROBE_H
#define WEFT_FORMAT_CTF_PROBE_H

#include "decode/head.h"
#include "trace/set.h"

/* Start it zeroed but for the first two members, and release `block` at the end. */
struct prober {
    const struct weft_trace *trace;
    struct input_file *file;
    struct buffer block;
    uint64_t block_offset_bytes;
    uint64_t last_size_bytes;
    struct walk walk;
};

struct probed_packet {
    struct packet packet; /* also filled if it is only cut short: then `is_cut` is set */
    bool is_cut;
    bool has_foreign_uuid;
    uint64_t size_bytes;
    uint64_t stream_id; /* if the packet has that role */
    const struct stream_class *stream_class;
    int32_t cpu;
};

/* Lends at least `wanted` bytes from `offset_bytes`, or all that the file has left. */
enum weft_status weft_probe_bytes(struct prober *prober, uint64_t offset_bytes, size_t wanted,
                                  const uint8_t **bytes, size_t *length, struct weft_error **error);

enum weft_status weft_probe_packet(struct prober *prober, uint64_t offset_bytes,
                                   struct probed_packet *probed, struct weft_error **error);

#endif
