#include "model/clock.h"

#include "base/bisect.h"
#include "base/wide.h"

static struct wide scale_to_ns(uint64_t cycles, uint64_t frequency)
{
    if (frequency == NS_PER_SECOND) {
        return (struct wide){cycles, 0};
    }
    return weft_wide_divide(weft_wide_multiply_unsigned(cycles, NS_PER_SECOND), frequency);
}

bool weft_clock_to_ns(const struct clock_schema *clock, uint64_t cycles, int64_t *time_ns)
{
    struct wide time = weft_wide_multiply(clock->offset_seconds, NS_PER_SECOND);
    time = weft_wide_add(time, scale_to_ns(clock->offset_cycles, clock->frequency));
    time = weft_wide_add(time, scale_to_ns(cycles, clock->frequency));
    return weft_wide_to_signed(time, time_ns) && *time_ns != INT64_MIN && *time_ns != INT64_MAX;
}

static size_t find_piece(struct clock_map map, int64_t local_ns)
{
    return BISECT(i, map.count - 2, map.points[i + 1].local_ns <= local_ns);
}

int64_t weft_clock_map_follow(struct clock_map map, int64_t local_ns, size_t *piece)
{
    if (map.count == 0 || local_ns == WEFT_TIME_UNKNOWN) {
        return local_ns;
    }
    if (local_ns < map.points[*piece].local_ns || local_ns >= map.points[*piece + 1].local_ns) {
        *piece = find_piece(map, local_ns);
    }
    const struct weft_clock_point from = map.points[*piece];
    const struct weft_clock_point to = map.points[*piece + 1];
    const uint64_t run = (uint64_t)to.local_ns - (uint64_t)from.local_ns;
    const int64_t rise = (int64_t)((uint64_t)to.synced_ns - (uint64_t)from.synced_ns);

    struct wide scaled = weft_wide_subtract(weft_wide_multiply(local_ns, rise),
                                            weft_wide_multiply(from.local_ns, rise));
    scaled = weft_wide_divide(weft_wide_add(scaled, (struct wide){run / 2, 0}), run);
    const struct wide synced = weft_wide_add(scaled, weft_wide_from_signed(from.synced_ns));

    int64_t synced_ns = 0;
    if (!weft_wide_to_signed(synced, &synced_ns)) {
        synced_ns = (int64_t)synced.high < 0 ? INT64_MIN : INT64_MAX;
    }
    return MAXIMUM(INT64_MIN + 1, MINIMUM(synced_ns, INT64_MAX - 1));
}
