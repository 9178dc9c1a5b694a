/* perf reads the head of a CPU's buffer twice, copies up to the second reading, and goes on from
 * the first. So what came between the two is written again at the start of its next round. */
#ifndef WEFT_RECORD_REPEATS_H
#define WEFT_RECORD_REPEATS_H

#include "record/stream.h"

/* Zero is empty. */
struct repeats {
    VECTOR(struct cpu_history *) cpus;
    uint64_t round;
    bool out_of_memory;
};

/* Is asked of every record, in order. */
bool weft_is_repeat(struct repeats *repeats, const struct perf_recording *recording,
                    const struct piece *piece);
void weft_repeats_release(struct repeats *repeats);

#endif
