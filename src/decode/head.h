/* The head of a packet: its header and its context. */
#ifndef WEFT_DECODE_HEAD_H
#define WEFT_DECODE_HEAD_H

#include "decode/walk.h"

#define PACKET_MAGIC UINT32_C(0xC1FC1FC1)

enum head_outcome {
    HEAD_READ,
    HEAD_FAULT, /* the walk says which */
    HEAD_WRONG_MAGIC,
    HEAD_UNDECLARED_CLASS,
};

struct packet_head {
    const struct stream_class *stream_class;
    uint32_t context_bits; /* where the header ends */
    uint32_t size_bits;
    int32_t cpu;
};

/* Leaves the values of the roles and slots in `walk`. */
enum head_outcome weft_head_read(const struct decoder *decoder, const uint8_t *bytes, size_t length,
                                 struct walk *walk, struct packet_head *head);

#endif
