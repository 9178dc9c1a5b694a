/* From dated items to the events of an LTTng kernel trace. */
#ifndef WEFT_FORMAT_RTEMS_EMITTER_H
#define WEFT_FORMAT_RTEMS_EMITTER_H

#include "base/arena.h"
#include "base/map.h"
#include "format/rtems/item.h"
#include "format/rtems/packets.h"

enum {
    RTEMS_SCHED_SWITCH_ID = WEFT_RTEMS_EVENT_COUNT,
    RTEMS_IRQ_ENTRY_ID,
    RTEMS_IRQ_EXIT_ID,
    RTEMS_COMM_BYTES = 16,
};

struct emitter {
    /* Set by the caller; the rest starts as zero. */
    const struct weft_rtems_options *options;
    struct packet_sink sink;

    const struct target *target;
    struct emitter_cpu *cpus;
    struct map names; /* RTEMS_COMM_BYTES for each thread */
    struct arena arena;
    bool names_are_reversed;
    uint64_t lost_items;
};

enum weft_status weft_rtems_emitter_start(struct emitter *emitter, const struct target *target,
                                          struct weft_error **error);

/* Takes an item of kind ITEM_THREAD or ITEM_THREAD_NAME, which needs no time. */
enum weft_status weft_rtems_emitter_name(struct emitter *emitter, uint32_t cpu,
                                         const struct item *item, struct weft_error **error);

/* The times of one CPU must not decrease. */
enum weft_status weft_rtems_emitter_put(struct emitter *emitter, uint32_t cpu, uint64_t time_ns,
                                        const struct item *item, struct weft_error **error);

/* Every CPU has at least one packet afterwards. */
enum weft_status weft_rtems_emitter_finish(struct emitter *emitter, struct weft_error **error);

void weft_rtems_emitter_release(struct emitter *emitter);

#endif
