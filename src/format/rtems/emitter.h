/* From dated items to the events of an LTTng kernel trace. */
#ifndef WEFT_FORMAT_RTEMS_EMITTER_H
#define WEFT_FORMAT_RTEMS_EMITTER_H

#include "base/arena.h"
#include "base/map.h"
#include "format/rtems/item.h"
#include "format/rtems/notes.h"
#include "format/rtems/packets.h"

enum {
    RTEMS_SCHED_SWITCH_ID = WEFT_RTEMS_EVENT_COUNT,
    RTEMS_IRQ_ENTRY_ID,
    RTEMS_IRQ_EXIT_ID,
};

enum {
    RTEMS_SCHED_SWITCH_BYTES = 2 * (RTEMS_COMM_BYTES + 8) + 8,
    RTEMS_IRQ_ENTRY_BYTES = 5,
    RTEMS_WORD_BYTES = 8, /* any other payload, but for the text of ITEM_CODE */
    RTEMS_IDLE_NAME_BYTES = 4,
};

struct emitter_cpu {
    struct packet_writer packets;
    char idle_suffix[RTEMS_COMM_BYTES - RTEMS_IDLE_NAME_BYTES];
    char *name; /* that the next ITEM_THREAD_NAME continues; or NULL */
    size_t name_length;
    bool is_switching;
    uint32_t leaving_thread;
    uint32_t leaving_stamp;
    uint64_t switch_count;
    size_t noted_time_count;
};

struct emitter {
    /* Set by the caller; the rest starts as zero. */
    const struct weft_rtems_options *options;
    struct packet_sink sink;
    struct cpu_notes *notes; /* for each CPU; or NULL */
    bool is_replay;          /* it follows the notes, rather than takes them */

    const struct target *target;
    struct emitter_cpu *cpus;
    struct map names;       /* RTEMS_COMM_BYTES for each thread */
    struct map noted_names; /* the last, for each CPU and thread */
    struct arena arena;
    bool names_are_reversed;
    uint64_t lost_items;
};

enum weft_status weft_rtems_emitter_start(struct emitter *emitter, const struct target *target,
                                          struct weft_error **error);

/* Takes an item of kind ITEM_THREAD or ITEM_THREAD_NAME, which needs no time. */
enum weft_status weft_rtems_emitter_name(struct emitter *emitter, uint32_t cpu,
                                         const struct item *item, struct weft_error **error);

/* For a time that depends on other CPUs. A replay gets the one of the first reading instead. */
enum weft_status weft_rtems_emitter_note_time(struct emitter *emitter, uint32_t cpu, uint64_t *time,
                                              struct weft_error **error);

/* The times of one CPU must not decrease. */
enum weft_status weft_rtems_emitter_put(struct emitter *emitter, uint32_t cpu, uint64_t time_ns,
                                        const struct item *item, struct weft_error **error);

/* Every CPU has at least one packet afterwards. */
enum weft_status weft_rtems_emitter_finish(struct emitter *emitter, struct weft_error **error);

void weft_rtems_emitter_release(struct emitter *emitter);

#endif
