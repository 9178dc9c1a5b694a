/* From the stamps in pages to the times that `trace-cmd report` prints. */
#ifndef WEFT_FORMAT_FTRACE_CLOCK_H
#define WEFT_FORMAT_FTRACE_CLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From `time` on, a guest's stamp becomes its host's by this scale and offset. */
struct guest_sample {
    uint64_t time;
    uint64_t offset;
    uint64_t scale;
    uint64_t fraction_bits;
};

struct guest_cpu {
    struct guest_sample *samples; /* in the order of their times */
    size_t count;
};

struct dat_clock {
    const char *name; /* or NULL */
    struct guest_cpu *guest_cpus;
    size_t guest_cpu_count;
    bool interpolates;
    uint32_t multiplier; /* from ticks to ns; 0 if the stamps are to be taken as they are */
    uint32_t shift;
    int64_t offset_ns;
    bool has_date;
};

static inline bool weft_dat_clock_converts(const struct dat_clock *clock)
{
    return clock->guest_cpu_count > 0 || clock->multiplier > 0;
}

/* All but `offset_ns`, which is the schema's. */
uint64_t weft_dat_clock_convert(const struct dat_clock *clock, uint32_t cpu, uint64_t stamp);

/* False if what comes out of that is some other count than of nanoseconds. */
bool weft_dat_clock_counts_ns(const struct dat_clock *clock);

#endif
