/* The clocks of a fit, and the places of times on them. */
#include "sync/reduce/fit.h"

#include "base/bisect.h"

enum {
    LEAST_SPAN_NS = 1000000,
    MAX_REACH = 4096, /* how many times its span a clock may have to be extrapolated */
};

static bool add_clock(struct fit *fit, uint32_t host, int64_t from_ns, int64_t to_ns)
{
    const struct sync_host *own = &fit->cluster->sync->hosts.items[host];
    const bool is_reference = host == fit->assumed.reference && from_ns == INT64_MIN;
    const int64_t first_ns = MAXIMUM(own->first_message_ns, from_ns);
    const int64_t span_ns = weft_time_minus(MINIMUM(own->last_message_ns, to_ns), first_ns);
    const int64_t least_ns =
        MAXIMUM(LEAST_SPAN_NS, weft_time_minus(own->last_ns, own->first_ns) / MAX_REACH);
    const struct fit_clock clock = {.host = host,
                                    .column =
                                        is_reference ? NO_COLUMN : (uint32_t)fit->unknown_count,
                                    .from_ns = from_ns,
                                    .to_ns = to_ns,
                                    .first_ns = first_ns,
                                    .span_ns = MAXIMUM(span_ns, least_ns)};
    fit->unknown_count += is_reference ? 0 : fit->assumed.segments + 1;
    return VECTOR_PUSH(&fit->clocks, clock);
}

enum weft_status weft_fit_reset(struct fit *fit, const struct cluster *cluster,
                                struct clock_assumptions assumed, struct weft_error **error)
{
    weft_fit_release(fit);
    *fit = (struct fit){.cluster = cluster, .assumed = assumed};
    const size_t step_count = assumed.steps ? assumed.steps->count : 0;
    size_t next_step = 0;
    for (size_t i = 0; i < cluster->hosts.count; i++) {
        const uint32_t host = cluster->hosts.items[i];
        int64_t from_ns = INT64_MIN;
        while (next_step < step_count && assumed.steps->items[next_step].host == host) {
            const struct clock_step *step = &assumed.steps->items[next_step++];
            if (!add_clock(fit, host, from_ns, step->after_ns)) {
                return weft_fail_memory(error);
            }
            from_ns = step->before_ns;
        }
        if (!add_clock(fit, host, from_ns, INT64_MAX)) {
            return weft_fail_memory(error);
        }
    }
    fit->corrections_us = calloc(fit->unknown_count + 1, sizeof *fit->corrections_us);
    return fit->corrections_us ? WEFT_OK : weft_fail_memory(error);
}

void weft_fit_release(struct fit *fit)
{
    VECTOR_RELEASE(&fit->clocks);
    VECTOR_RELEASE(&fit->dropped);
    VECTOR_RELEASE(&fit->constraints);
    weft_graph_release(&fit->ways);
    free(fit->corrections_us);
    fit->corrections_us = NULL;
}

struct clock_place weft_fit_place(const struct fit *fit, uint32_t clock, int64_t local_ns)
{
    const struct fit_clock *own = &fit->clocks.items[clock];
    const double at = (double)weft_time_minus(local_ns, own->first_ns) / (double)own->span_ns *
                      fit->assumed.segments;
    const double last = fit->assumed.segments - 1;
    const uint32_t segment = at > 0 ? (uint32_t)MINIMUM(at, last) : 0;
    return (struct clock_place){clock, segment, at - segment};
}

struct clock_place weft_fit_locate(const struct fit *fit, uint32_t host, int64_t local_ns)
{
    const struct fit_clock *clocks = fit->clocks.items;
    host = weft_clock_owner(fit->cluster->sync, host);
    const size_t first =
        BISECT(i, fit->clocks.count - 1,
               clocks[i].host < host || (clocks[i].host == host && clocks[i].to_ns < local_ns));
    return local_ns >= clocks[first].from_ns ? weft_fit_place(fit, (uint32_t)first, local_ns)
                                             : (struct clock_place){NO_CLOCK, 0, 0};
}

bool weft_fit_constraint(const struct fit *fit, const struct weft_message *message,
                         struct constraint *constraint)
{
    constraint->message = *message;
    constraint->from = weft_fit_locate(fit, message->sender, message->send_ns);
    constraint->to = weft_fit_locate(fit, message->receiver, message->receive_ns);
    if (constraint->from.clock == NO_CLOCK || constraint->to.clock == NO_CLOCK) {
        return false;
    }
    const int64_t delay_ns = weft_time_minus(
        weft_time_plus(message->receive_ns, fit->clocks.items[constraint->to.clock].shift_ns),
        weft_time_plus(message->send_ns, fit->clocks.items[constraint->from.clock].shift_ns));
    /* A stamp is cut down to its clock's tick, so the message may have come that much later. */
    const int64_t tick_ns = fit->cluster->sync->hosts.items[message->receiver].tick_ns;
    constraint->slack_us = ((double)delay_ns + (double)tick_ns) / NS_PER_US;
    return true;
}

void weft_fit_add_terms(const struct fit *fit, struct clock_place place, double sign,
                        struct row *row)
{
    const uint32_t column = fit->clocks.items[place.clock].column;
    if (column != NO_COLUMN) {
        weft_row_add(row, column + place.segment, sign * (1 - place.share));
        weft_row_add(row, column + place.segment + 1, sign * place.share);
    }
}

struct row weft_fit_row(const struct fit *fit, const struct constraint *constraint)
{
    struct row row = {.constant = constraint->slack_us};
    weft_fit_add_terms(fit, constraint->to, 1, &row);
    weft_fit_add_terms(fit, constraint->from, -1, &row);
    return row;
}

static double correction_us(const struct fit *fit, struct clock_place place)
{
    const uint32_t column = fit->clocks.items[place.clock].column;
    if (column == NO_COLUMN) {
        return 0;
    }
    const double *knots_us = &fit->corrections_us[column + place.segment];
    return (1 - place.share) * knots_us[0] + place.share * knots_us[1];
}

double weft_fit_slack_us(const struct fit *fit, const struct constraint *constraint)
{
    return constraint->slack_us + correction_us(fit, constraint->to) -
           correction_us(fit, constraint->from);
}

int64_t weft_fit_synced_ns(const struct fit *fit, uint32_t clock, int64_t local_ns)
{
    const double correction_ns =
        NS_PER_US * correction_us(fit, weft_fit_place(fit, clock, local_ns));
    return weft_time_plus(weft_time_plus(local_ns, fit->clocks.items[clock].shift_ns),
                          weft_round_ns(correction_ns));
}

static double segment_seconds(const struct fit *fit, uint32_t clock)
{
    return (double)fit->clocks.items[clock].span_ns / NS_PER_SECOND / fit->assumed.segments;
}

double weft_fit_max_rise_us(const struct fit *fit, uint32_t clock)
{
    return fit->assumed.max_drift_ppm * segment_seconds(fit, clock);
}

double weft_fit_max_bend_us(const struct fit *fit, uint32_t clock)
{
    const double seconds = segment_seconds(fit, clock);
    return fit->clocks.items[clock].column == NO_COLUMN
               ? 0
               : fit->assumed.max_wander_ppm_per_s * seconds * seconds;
}
