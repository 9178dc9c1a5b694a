#include "sync/reduce/ties.h"

#include "sync/limits.h"

#define WHILE_LOSS 0.06 /* of a message's slack, that the tolerance may add within its while */

enum {
    LEAST_WAY_MESSAGES = 16,
    MOST_WAY_MESSAGES = 1 << 14,
};

/* The ties of one direction of a link. */
struct way {
    tie_vector ties;
    int64_t while_begin_ns; /* of the last tie, on the sender's clock */
    double least_while_ns;
};

static bool keep_tie(const struct outline *outlines, struct way *way, const struct tie *tie)
{
    const double tolerance =
        outlines[tie->clocks[0]].tolerance + outlines[tie->clocks[1]].tolerance;
    bool is_same_while = false;
    for (; way->ties.count > 0; way->ties.count--) {
        const struct tie *last = &way->ties.items[way->ties.count - 1];
        if (last->clocks[0] != tie->clocks[0] || last->clocks[1] != tie->clocks[1]) {
            break;
        }
        const double age_ns = fabs((double)weft_time_minus(tie->local_ns[0], way->while_begin_ns));
        const bool is_near =
            !is_same_while &&
            (age_ns < way->least_while_ns ||
             age_ns * tolerance < WHILE_LOSS * MINIMUM(last->slack_ns, tie->slack_ns));
        /* Of two that differ by more than the tolerance can undo, the slower adds nothing. */
        const double undone_ns =
            is_near
                ? 0
                : tolerance * fabs((double)weft_time_minus(tie->local_ns[0], last->local_ns[0]));
        if (tie->slack_ns >= last->slack_ns + undone_ns) {
            return true;
        }
        if (last->slack_ns < tie->slack_ns + undone_ns) {
            break;
        }
        is_same_while |= is_near;
    }
    way->while_begin_ns = is_same_while ? way->while_begin_ns : tie->local_ns[0];
    return VECTOR_PUSH(&way->ties, *tie);
}

static enum weft_status tie_link(const struct fit *fit, const struct outline *outlines,
                                 const struct link *link, tie_vector *ties,
                                 struct weft_error **error)
{
    const size_t share = LIMIT_BOUNDING_MESSAGES / (DIRECTIONS * fit->cluster->links.count);
    struct way ways[DIRECTIONS] = {0};
    for (size_t way = 0; way < DIRECTIONS; way++) {
        const size_t most = MAXIMUM(LEAST_WAY_MESSAGES, MINIMUM(share, MOST_WAY_MESSAGES));
        const int64_t span_ns = weft_time_minus(link->last_ns[way], link->first_ns[way]);
        ways[way].least_while_ns = link->counts[way] > most ? (double)span_ns / (double)most : 0;
    }
    bool fits = true;
    struct spool_reader reader;
    weft_link_read(fit->cluster->sync, link, &reader);
    for (const struct weft_message *message; fits && (message = weft_spool_next(&reader));) {
        struct constraint own;
        if (weft_fit_constraint(fit, message, &own) &&
            !weft_messages_contain(&fit->dropped, message)) {
            const double slack_ns = weft_fit_slack_us(fit, &own) * NS_PER_US;
            const struct tie tie = {{message->send_ns, message->receive_ns},
                                    {own.from.clock, own.to.clock},
                                    MAXIMUM(slack_ns, 0)};
            fits = keep_tie(outlines, &ways[weft_message_direction(message)], &tie);
        }
    }
    for (size_t way = 0; way < DIRECTIONS; way++) {
        for (size_t i = 0; fits && i < ways[way].ties.count; i++) {
            fits = VECTOR_PUSH(ties, ways[way].ties.items[i]);
        }
        VECTOR_RELEASE(&ways[way].ties);
    }
    return fits ? weft_spool_finish(&reader, error) : weft_fail_memory(error);
}

enum weft_status weft_fit_ties(const struct fit *fit, const struct outline *outlines,
                               tie_vector *ties, struct weft_error **error)
{
    const struct cluster *cluster = fit->cluster;
    for (size_t i = 0; i < cluster->links.count; i++) {
        if (weft_link_is_held(cluster->sync, cluster->links.items[i])) {
            TRY(tie_link(fit, outlines, cluster->links.items[i], ties, error));
        }
    }
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(cluster->sync->team, ties, &status, error);
    return status;
}
