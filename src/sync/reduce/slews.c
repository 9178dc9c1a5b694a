/* Whether a change of rate could explain what contradicts a line. */
#include "sync/reduce/fit.h"

/* Lost events pair a receive with a retransmission, which comes far later than this. */
#define NEAR_MISS_US 1000.0
#define NEIGHBOUR_GAPS 16 /* mean gaps between a link's messages */

/* Each message confines the clocks to one side of it, and a slew undoes that only gradually. */
static enum weft_status test_link(const struct fit *fit, const struct link *link, double ppm,
                                  uint64_t *sudden_count, struct weft_error **error)
{
    const struct weft_sync *sync = fit->cluster->sync;
    const double ticks_ns = (double)sync->hosts.items[link->hosts[0]].tick_ns +
                            (double)sync->hosts.items[link->hosts[1]].tick_ns;
    double rooms_ns[DIRECTIONS] = {INFINITY, INFINITY};
    int64_t last_x = link->first_ns[0];
    struct spool_reader reader;
    weft_link_read(sync, link, &reader);
    for (const struct weft_message *message;
         !*sudden_count && (message = weft_spool_next(&reader));) {
        const enum direction way = weft_message_direction(message);
        const double undone_ns =
            ppm / 1e6 * (double)weft_time_minus(weft_message_x(message), last_x);
        const double height_ns = weft_line_height_ns(&link->chosen, message);
        last_x = weft_message_x(message);
        rooms_ns[1 - way] += undone_ns;
        rooms_ns[way] = fmin(rooms_ns[way] + undone_ns, way == FORWARD ? height_ns : -height_ns);
        *sudden_count += rooms_ns[FORWARD] + rooms_ns[BACKWARD] < -ticks_ns;
    }
    return weft_spool_finish(&reader, error);
}

enum weft_status weft_find_sudden_change(const struct fit *fit, double ppm, bool *is_found,
                                         struct weft_error **error)
{
    const struct cluster *cluster = fit->cluster;
    uint64_t count = 0;
    for (size_t i = 0; i < cluster->links.count; i++) {
        const struct link *link = cluster->links.items[i];
        if (link->round_trip_ns < 0 && link->result <= PAIR_APPROXIMATE &&
            weft_link_is_held(cluster->sync, link)) {
            TRY(test_link(fit, link, ppm, &count, error));
        }
    }
    TRY(weft_team_sum(cluster->sync->team, &count, 1, error));
    *is_found = count > 0;
    return WEFT_OK;
}

double weft_fit_swing_ppm(const struct fit *fit, uint32_t clock)
{
    const struct fit_clock *own = &fit->clocks.items[clock];
    if (own->column == NO_COLUMN) {
        return 0;
    }
    const uint32_t segments = fit->assumed.segments;
    const double *knots_us = &fit->corrections_us[own->column];
    const double mean_us = (knots_us[segments] - knots_us[0]) / segments;
    double most_us = 0;
    for (uint32_t i = 0; i < segments; i++) {
        most_us = fmax(most_us, fabs(knots_us[i + 1] - knots_us[i] - mean_us));
    }
    return most_us * segments * NS_PER_SECOND / (double)own->span_ns;
}

bool weft_fit_drops_near_misses(const struct fit *fit)
{
    const struct weft_message *last = NULL;
    for (size_t i = 0; i < fit->dropped.count; i++) {
        const struct weft_message *message = &fit->dropped.items[i];
        struct constraint constraint;
        if (!weft_fit_constraint(fit, message, &constraint) ||
            weft_fit_slack_us(fit, &constraint) < -NEAR_MISS_US) {
            continue;
        }
        const struct link *link =
            weft_link_of(fit->cluster->sync, message->sender, message->receiver);
        const double gap_ns = (double)weft_time_minus(link->last_ns[0], link->first_ns[0]) /
                              (double)weft_link_count(link);
        if (last && weft_message_pair(last) == weft_message_pair(message) &&
            (double)weft_time_minus(weft_message_x(message), weft_message_x(last)) <
                NEIGHBOUR_GAPS * gap_ns) {
            return true;
        }
        last = message;
    }
    return false;
}
