/* What the stages of a conversion hand on. Bytes go through unwrap.h and records.h, items through
 * timeline.h and emitter.h, and CTF events through packets.h. */
#ifndef WEFT_FORMAT_RTEMS_ITEM_H
#define WEFT_FORMAT_RTEMS_ITEM_H

#include "format/rtems/names.h"

struct item {
    uint64_t data;
    uint32_t stamp; /* the low 22 bits of the CPU's counter */
    uint16_t event;
    uint8_t kind;
    bool is_timed;
};

/* What a capture's header says. */
struct target {
    struct vocabulary vocabulary;
    uint32_t word_bytes;
    uint32_t cpu_count;
    uint32_t ring_items;
    uint32_t frequency_hz;
};

#endif
