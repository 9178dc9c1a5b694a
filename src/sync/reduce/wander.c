/* Wander can hide in a link's delays, where a line still fits but its bounds are false.
 *
 * It shows in the round trip. Any short stretch of the link leaves room for the whole of it, while
 * one line for all leaves less, by as much as the clocks bend. Congestion cannot do that: it only
 * makes some stretches slower than others.
 */
#include "sync/reduce/fit.h"

enum {
    STRETCHES = 8,
    LEAST_MESSAGES = 6, /* each way in a stretch */
    LEAST_LOSS_NS = 2000,
    LOSS_OVER_SCATTER = 3,
    /* Wander that loses L over a time T is taken to reach this many times L / T^2. A parabola has
     * 8, and two periods of a sine have 79. */
    WANDER_OVER_LOSS = 80,
};

struct link_signs {
    uint32_t hosts[2];
    bool is_tested;
    struct wander_signs signs;
};

static void judge(const struct weft_sync *sync, const struct link *link, double whole_ns,
                  double *round_trips_ns, size_t count, struct link_signs *found)
{
    const double ticks_ns = (double)sync->hosts.items[link->hosts[0]].tick_ns +
                            (double)sync->hosts.items[link->hosts[1]].tick_ns;
    qsort(round_trips_ns, count, sizeof *round_trips_ns, weft_double_order);
    found->signs.has_local_inversions = count > 0 && round_trips_ns[0] < -ticks_ns;
    found->is_tested = count >= STRETCHES - 1;
    if (found->is_tested) {
        const double loss_ns = round_trips_ns[0] - whole_ns;
        const double scatter_ns = round_trips_ns[count - 2] - round_trips_ns[0];
        const double seconds =
            (double)weft_time_minus(link->last_ns[0], link->first_ns[0]) / NS_PER_SECOND;
        found->signs.wanders = loss_ns > LEAST_LOSS_NS + ticks_ns + LOSS_OVER_SCATTER * scatter_ns;
        found->signs.least_ppm_per_s = WANDER_OVER_LOSS * loss_ns / NS_PER_US / (seconds * seconds);
    }
}

static enum weft_status test_link(const struct fit *fit, const struct link *link,
                                  struct link_signs *found, struct weft_error **error)
{
    const uint64_t stretch_size = (weft_link_count(link) + STRETCHES - 1) / STRETCHES;
    struct hulls whole = {0};
    struct hulls stretch = {0};
    double round_trips_ns[STRETCHES];
    size_t count = 0;
    bool fits = true;
    struct spool_reader reader;
    weft_link_read(fit->cluster->sync, link, &reader);
    for (size_t i = 0; fits && i < STRETCHES; i++) {
        uint64_t counts[DIRECTIONS] = {0, 0};
        const struct weft_message *message = NULL;
        weft_hulls_clear(&stretch);
        for (uint64_t n = 0; fits && n < stretch_size && (message = weft_spool_next(&reader));
             n++) {
            if (!weft_messages_contain(&fit->dropped, message)) {
                counts[weft_message_direction(message)]++;
                fits = weft_hulls_add(&stretch, message);
            }
        }
        round_trips_ns[count] = weft_hulls_round_trip_ns(&stretch);
        count += MINIMUM(counts[0], counts[1]) >= LEAST_MESSAGES && !isnan(round_trips_ns[count]);
        fits = fits && weft_hulls_extend(&whole, &stretch);
    }
    judge(fit->cluster->sync, link, weft_hulls_round_trip_ns(&whole), round_trips_ns, count, found);
    weft_hulls_release(&whole);
    weft_hulls_release(&stretch);
    return fits ? weft_spool_finish(&reader, error) : weft_fail_memory(error);
}

/* One link in thousands shows signs by chance, so half of some host's links must agree. */
static enum weft_status conclude(const struct fit *fit, const struct link_signs *links,
                                 size_t count, struct wander_signs *signs,
                                 struct weft_error **error)
{
    int64_t *votes = calloc(fit->clocks.count, sizeof *votes);
    if (!votes) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < 2 * count; i++) {
        const struct link_signs *link = &links[i / 2];
        votes[weft_fit_locate(fit, link->hosts[i % 2], INT64_MIN).clock] +=
            link->signs.wanders ? 1 : -link->is_tested;
    }
    for (size_t i = 0; i < 2 * count; i++) {
        const struct link_signs *link = &links[i / 2];
        signs->has_local_inversions |= link->signs.has_local_inversions;
        if (link->signs.wanders &&
            votes[weft_fit_locate(fit, link->hosts[i % 2], INT64_MIN).clock] >= 0) {
            signs->wanders = true;
            signs->least_ppm_per_s = fmax(signs->least_ppm_per_s, link->signs.least_ppm_per_s);
        }
    }
    free(votes);
    return WEFT_OK;
}

enum weft_status weft_find_wander(const struct fit *fit, struct wander_signs *signs,
                                  struct weft_error **error)
{
    const struct cluster *cluster = fit->cluster;
    VECTOR(struct link_signs) links = {0};
    enum weft_status status = WEFT_OK;
    *signs = (struct wander_signs){0};
    for (size_t i = 0; status == WEFT_OK && i < cluster->links.count; i++) {
        const struct link *link = cluster->links.items[i];
        struct link_signs found = {.hosts = {link->hosts[0], link->hosts[1]}};
        if (weft_link_is_held(cluster->sync, link)) {
            status = VECTOR_PUSH(&links, found)
                         ? test_link(fit, link, &links.items[links.count - 1], error)
                         : weft_fail_memory(error);
        }
    }
    if (status == WEFT_OK) {
        TEAM_GATHER(cluster->sync->team, &links, &status, error);
    }
    if (status == WEFT_OK) {
        status = conclude(fit, links.items, links.count, signs, error);
    }
    VECTOR_RELEASE(&links);
    return status;
}
