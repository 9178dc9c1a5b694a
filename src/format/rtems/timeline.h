/* Dates the items of each CPU. An item has only the low bits of a counter; about once per wrap of
 * those, an anchor (UPTIME_LOW, then UPTIME_HIGH) ties them to the uptime. Items wait for the next
 * anchor at the start, after a loss, and after a step that may have been backwards.
 *
 * An uptime is in units of 2^-32 s. */
#ifndef WEFT_FORMAT_RTEMS_TIMELINE_H
#define WEFT_FORMAT_RTEMS_TIMELINE_H

#include "format/rtems/emitter.h"

/* What the user should know of the times. */
struct timing_doubts {
    uint64_t guessed_items;
    uint64_t steps_back;
    uint64_t unseen_wraps;
    uint64_t largest_adjustment_ns;
};

struct timeline_cpu {
    uint32_t number;
    bool has_base;
    bool is_unbroken; /* nothing was lost since the base */
    bool is_guessed;  /* the base is not from an anchor */
    uint32_t stamp;
    uint64_t base_uptime;
    int64_t ticks; /* from the base to `stamp` */
    uint64_t last_uptime;
    bool follows_low;
    uint32_t uptime_low;
    VECTOR(struct item) held;
    struct dated_item {
        struct item item;
        uint64_t uptime;
    } deferred[2]; /* an anchor that is dated but not yet emitted */
    size_t deferred_count;
};

struct timeline {
    const struct target *target;
    struct emitter *emitter;
    struct timeline_cpu *cpus;
    uint64_t uptime_per_tick;           /* times 2^31 */
    const struct timeline_cpu *witness; /* the CPU with the latest anchor to arrive; or NULL */
    struct timing_doubts doubts;
};

enum weft_status weft_rtems_timeline_start(struct timeline *timeline, const struct target *target,
                                           struct emitter *emitter, struct weft_error **error);

enum weft_status weft_rtems_timeline_add(struct timeline *timeline, uint32_t cpu,
                                         const struct item *item, struct weft_error **error);

enum weft_status weft_rtems_timeline_lose(struct timeline *timeline, uint32_t cpu, uint64_t count,
                                          struct weft_error **error);

/* Dates, as well as can be, what still waits for an anchor. */
enum weft_status weft_rtems_timeline_finish(struct timeline *timeline, struct weft_error **error);

void weft_rtems_timeline_release(struct timeline *timeline);

#endif
