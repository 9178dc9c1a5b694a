/* Keeps the newest records in memory, and of the older ones those that still describe a task. */
#ifndef WEFT_RECORD_NEWEST_H
#define WEFT_RECORD_NEWEST_H

#include "record/stream.h"

/* Zero but for `size_bytes` is empty. */
struct newest {
    uint64_t size_bytes;
    struct buffer head; /* what declares the events */
    struct chunk *oldest;
    struct chunk *latest;
    uint64_t held_bytes; /* in the chunks */
    uint64_t round_bytes;
    uint64_t largest_round_bytes;
    uint64_t cut_ns;   /* of the latest sample that was dropped */
    uint64_t first_ns; /* of all samples */
    uint64_t last_ns;
    VECTOR(struct task_record) tasks;
    size_t pruned_count;
    uint64_t next_serial;
};

/* False when memory runs out. */
bool weft_newest_add(struct newest *newest, const struct perf_recording *recording,
                     const struct piece *piece);

typedef enum weft_status byte_taker(void *context, const void *bytes, size_t length,
                                    struct weft_error **error);

/* Gives a stream in which all CPUs begin at the same time. */
enum weft_status weft_newest_give(struct newest *newest, const struct perf_recording *recording,
                                  byte_taker *take, void *context, int64_t *duration_ns,
                                  struct weft_error **error);
void weft_newest_release(struct newest *newest);

#endif
