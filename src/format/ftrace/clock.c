#include "format/ftrace/clock.h"

#include <string.h>

#include "base/bisect.h"
#include "base/wide.h"

static uint64_t scale(uint64_t value, uint64_t multiplier, uint64_t shift)
{
    const struct wide product = weft_wide_multiply_unsigned(value, multiplier);
    shift %= 64;
    return shift == 0 ? product.low : product.low >> shift | product.high << (64 - shift);
}

static uint64_t on_host(const struct guest_cpu *cpu, bool interpolates, uint64_t stamp)
{
    if (cpu->count < 2) {
        return stamp + (cpu->count > 0 ? cpu->samples->offset : 0);
    }
    const struct guest_sample *from =
        &cpu->samples[BISECT(i, cpu->count - 2, cpu->samples[i + 1].time <= stamp)];
    const int64_t period = (int64_t)(from[1].time - from->time);
    uint64_t offset = from->offset;
    if (interpolates && period > 0) {
        const uint64_t rise = (stamp - from->time) * (from[1].offset - from->offset);
        offset += (uint64_t)((int64_t)(rise + (uint64_t)period / 2) / period);
    }
    return scale(stamp, from->scale, from->fraction_bits) + offset;
}

uint64_t weft_dat_clock_convert(const struct dat_clock *clock, uint32_t cpu, uint64_t stamp)
{
    if (cpu < clock->guest_cpu_count) {
        stamp = on_host(&clock->guest_cpus[cpu], clock->interpolates, stamp);
    }
    return clock->multiplier > 0 ? scale(stamp, clock->multiplier, clock->shift) : stamp;
}

bool weft_dat_clock_counts_ns(const struct dat_clock *clock)
{
    static const char *const counters[] = {"counter", "uptime", "x86-tsc", "ppc-tb"};
    for (size_t i = 0; clock->name && i < COUNT_OF(counters); i++) {
        if (strcmp(clock->name, counters[i]) == 0) {
            return clock->multiplier > 0;
        }
    }
    return true;
}
