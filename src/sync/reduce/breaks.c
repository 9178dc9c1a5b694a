/* A run is as many consecutive messages as one line fits. A step lies before the end of one run,
 * and after the earliest start that the next could have had. */
#include "sync/reduce/breaks.h"

#include "sync/limits.h"

enum {
    LEAST_RUN = 12,
};

struct range {
    uint64_t first;
    uint64_t end;
};

struct search {
    const struct weft_sync *sync;
    const struct link *link;
    struct hulls hulls;
    enum weft_status status; /* after a failure every question is answered at once */
    struct weft_error **error;
};

static void read_range(const struct search *search, struct range range, struct spool_reader *reader)
{
    weft_spool_read(&search->sync->messages, search->link->first + range.first,
                    search->link->first + range.end, reader);
}

static void add_to_hulls(struct search *search, struct range range)
{
    struct spool_reader reader;
    read_range(search, range, &reader);
    const struct weft_message *message = NULL;
    while (search->status == WEFT_OK && (message = weft_spool_next(&reader))) {
        if (!weft_hulls_add(&search->hulls, message)) {
            search->status = weft_fail_memory(search->error);
        }
    }
    if (search->status == WEFT_OK) {
        search->status = weft_spool_finish(&reader, search->error);
    }
}

static bool hulls_are_apart(const struct search *search)
{
    const struct sync_host *hosts = search->sync->hosts.items;
    const int64_t ticks_ns =
        hosts[search->link->hosts[0]].tick_ns + hosts[search->link->hosts[1]].tick_ns;
    return !(weft_hulls_round_trip_ns(&search->hulls) < (double)-ticks_ns);
}

static bool fits_a_line(struct search *search, struct range range)
{
    weft_hulls_clear(&search->hulls);
    add_to_hulls(search, range);
    return hulls_are_apart(search);
}

/* The longest run that starts at `anchor` or, if `limit` is before that, ends there. */
static struct range longest_run(struct search *search, uint64_t anchor, uint64_t limit)
{
    const bool backward = limit < anchor;
    uint64_t good = 0;
    uint64_t bad = (backward ? anchor - limit : limit - anchor) + 1;
    while (bad - good > 1) {
        const uint64_t length = MINIMUM(2 * good + LEAST_RUN, good + (bad - good) / 2);
        const uint64_t first = backward ? anchor - length : anchor;
        if (fits_a_line(search, (struct range){first, first + length})) {
            good = length;
        } else {
            bad = length;
        }
    }
    return backward ? (struct range){anchor - good, anchor} : (struct range){anchor, anchor + good};
}

/* A line along the run: the middle edge of a hull, which is within a delay of the truth. False
 * unless the run has both directions. */
static bool line_along(struct search *search, struct range run, struct line *line)
{
    if (!fits_a_line(search, run) || isnan(weft_hulls_round_trip_ns(&search->hulls))) {
        return false;
    }
    const message_vector *sides = search->hulls.sides;
    const message_vector *side = &sides[sides[FORWARD].count < sides[BACKWARD].count];
    const int64_t first_x = weft_message_x(&side->items[0]);
    const int64_t middle_x = weft_time_plus(
        first_x, weft_time_minus(weft_message_x(&side->items[side->count - 1]), first_x) / 2);
    size_t edge = 0;
    while (edge + 2 < side->count && weft_message_x(&side->items[edge + 1]) < middle_x) {
        edge++;
    }
    *line = weft_line_through(&side->items[edge], &side->items[edge + 1]);
    line->offset_ns = weft_hulls_round_trip_ns(&search->hulls) / (side == sides ? -2 : 2);
    return true;
}

static void measure_zone(struct search *search, struct range zone, struct link_break *found)
{
    struct spool_reader reader;
    read_range(search, zone, &reader);
    for (const struct weft_message *message; (message = weft_spool_next(&reader));) {
        const int64_t times_ns[2] = {weft_message_x(message), weft_message_y(message)};
        for (size_t side = 0; side < 2; side++) {
            found->after_ns[side] = MINIMUM(found->after_ns[side], times_ns[side]);
            found->before_ns[side] = MAXIMUM(found->before_ns[side], times_ns[side]);
        }
    }
    if (search->status == WEFT_OK) {
        search->status = weft_spool_finish(&reader, search->error);
    }
}

/* How far the second line is above the first, at an end of the zone. */
static double parting_ns(const struct line lines[2], const int64_t at_ns[2])
{
    return weft_line_residual_ns(&lines[0], at_ns[0], at_ns[1]) -
           weft_line_residual_ns(&lines[1], at_ns[0], at_ns[1]);
}

/* Where a slew starts or ends, the lines meet. A short one leaves messages between them. */
static bool may_be_slew(const struct line lines[2], const struct link_break *found, bool has_ramp)
{
    const double first_ns = parting_ns(lines, found->after_ns);
    const double last_ns = parting_ns(lines, found->before_ns);
    const double zone_ns = (double)weft_time_minus(found->before_ns[0], found->after_ns[0]);
    return first_ns * last_ns <= 0 ||
           fmin(fabs(first_ns), fabs(last_ns)) < fabs(first_ns - last_ns) ||
           (has_ramp && fabs(first_ns) < FASTEST_SLEW_PPM / 1e6 * zone_ns);
}

static bool find_break(struct search *search, struct range earlier, struct range later,
                       struct link_break *found)
{
    later = longest_run(search, later.end, earlier.first);
    const uint64_t first = MINIMUM(earlier.end, later.first);
    const uint64_t last = MAXIMUM(earlier.end, later.first);
    if (first < earlier.first + LEAST_RUN / 2 || last + LEAST_RUN / 2 > later.end) {
        return false;
    }
    /* Two lines fit a smooth bend too, but then they overlap for long. */
    const uint64_t shorter = MINIMUM(first - earlier.first, later.end - last);
    if (later.first < earlier.end && last - first > LEAST_RUN + shorter / 4) {
        return false;
    }
    const bool has_ramp = later.first > earlier.end;
    earlier.end = first;
    later.first = last;
    struct line lines[2];
    if (!line_along(search, later, &lines[1]) || !line_along(search, earlier, &lines[0])) {
        return false;
    }
    /* A false match ends a run too, but the same line goes on after it. */
    weft_hulls_clear(&search->hulls);
    add_to_hulls(search, (struct range){earlier.first, earlier.end - 1});
    add_to_hulls(search, (struct range){later.first + 1, later.end});
    if (hulls_are_apart(search)) {
        return false;
    }
    *found = (struct link_break){{weft_clock_owner(search->sync, search->link->hosts[0]),
                                  weft_clock_owner(search->sync, search->link->hosts[1])},
                                 {INT64_MAX, INT64_MAX},
                                 {INT64_MIN, INT64_MIN},
                                 0};
    measure_zone(search, (struct range){first - 1, last + 1}, found);
    found->size_ns = weft_round_ns(parting_ns(lines, found->after_ns));
    return (search->sync->flags & WEFT_SYNC_STEADY_CLOCKS) || !may_be_slew(lines, found, has_ramp);
}

enum weft_status weft_find_breaks(const struct weft_sync *sync, const struct link *link,
                                  break_vector *breaks, struct weft_error **error)
{
    struct search search = {.sync = sync, .link = link, .error = error};
    const uint64_t count = weft_link_count(link);
    struct range earlier = {0, 0};
    uint64_t skip = 1;
    for (uint64_t next = 0, runs = 0;
         search.status == WEFT_OK && next < count && runs < LIMIT_LINK_BREAKS; runs++) {
        const struct range run = longest_run(&search, next, count);
        if (run.end - run.first < LEAST_RUN) {
            /* Where a clock set back repeats its times, two lines are interleaved. */
            next += skip;
            skip *= 2;
            continue;
        }
        struct link_break found;
        if (earlier.end > 0 && find_break(&search, earlier, run, &found) &&
            !VECTOR_PUSH(breaks, found)) {
            search.status = weft_fail_memory(error);
        }
        earlier = run;
        next = run.end;
        skip = 1;
    }
    weft_hulls_release(&search.hulls);
    return search.status;
}
