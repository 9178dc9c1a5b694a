/* From cycles to nanoseconds, and from one host's nanoseconds to the common clock. All exact. */
#ifndef WEFT_MODEL_CLOCK_H
#define WEFT_MODEL_CLOCK_H

#include <weft/traces.h>

#define NS_PER_SECOND INT64_C(1000000000)

struct clock_schema {
    const char *name;        /* TSDL's name, or CTF 2's id */
    const char *uid;         /* its identity, such as a UUID in lower case; or NULL */
    const char *description; /* or NULL */
    uint64_t frequency;      /* in Hz; never 0 */
    int64_t offset_seconds;
    uint64_t offset_cycles; /* below the frequency */
    uint64_t precision_cycles;
    bool from_unix_epoch;
};

/* What tells a host's clock from others. */
struct clock_identity {
    const char *uid;      /* or NULL */
    const char *hostname; /* or NULL */
    uint64_t fingerprint; /* of the host's traces, for when those two do not */
    int64_t origin_ns;    /* the offset that its traces are aligned to; or WEFT_TIME_UNKNOWN */
    bool is_of_one_boot;  /* whatever has this `uid` reads this clock */
    bool is_raw;          /* nothing slews it */
};

/* The offset and the value are each rounded down, as other readers do. False if the time does not
 * lie strictly between INT64_MIN and INT64_MAX. */
bool weft_clock_to_ns(const struct clock_schema *clock, uint64_t cycles, int64_t *time_ns);

/* A narrow stamp replaces the low bits of a clock, and has wrapped once if it is below them. */
static inline uint64_t weft_clock_advance(uint64_t cycles, uint64_t stamp, uint64_t stamp_mask)
{
    return cycles + ((stamp - cycles) & stamp_mask);
}

/* With no points, the identity. */
struct clock_map {
    const struct weft_clock_point *points;
    size_t count;
};

/* Rounds to the nearest nanosecond, halves up, and saturates. WEFT_TIME_UNKNOWN stays. `*piece`
 * starts at 0, and saves the search for a time near the last. */
int64_t weft_clock_map_follow(struct clock_map map, int64_t local_ns, size_t *piece);

static inline int64_t weft_clock_map_apply(struct clock_map map, int64_t local_ns)
{
    return weft_clock_map_follow(map, local_ns, &(size_t){0});
}

#endif
