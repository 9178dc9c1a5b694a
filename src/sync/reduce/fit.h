/* One model of a cluster's clocks, and the attempt to fit it to the messages.
 *
 * A host is one clock, or one more for each time that it was set. A clock is cut into equal
 * segments, and reads on the common clock as: local time + shift + a correction that is linear
 * within each segment. The shift is an exact integer that takes up nearly all, so the corrections,
 * which are the unknowns, are small enough for doubles. They are in microseconds.
 */
#ifndef WEFT_SYNC_REDUCE_FIT_H
#define WEFT_SYNC_REDUCE_FIT_H

#include "sync/reduce/reduce.h"
#include "sync/solve/program.h"

#define NS_PER_US 1e3
#define NO_CLOCK UINT32_MAX
#define NO_COLUMN UINT32_MAX

struct fit_clock {
    uint32_t host;
    uint32_t column; /* of its first knot; NO_COLUMN for the reference */
    int64_t from_ns; /* the local times that are surely this clock's, both included */
    int64_t to_ns;
    int64_t first_ns; /* what the segments cover */
    int64_t span_ns;
    int64_t shift_ns;
};

struct clock_place {
    uint32_t clock;
    uint32_t segment;
    double share; /* of the segment; below 0 or above 1 beyond the ends */
};

/* The message arrives after it leaves: slack + the correction at `to` - that at `from` >= 0. */
struct constraint {
    struct weft_message message;
    struct clock_place from;
    struct clock_place to;
    double slack_us;
};

struct clock_assumptions {
    uint32_t reference;
    uint32_t segments;
    double max_drift_ppm;
    double max_wander_ppm_per_s; /* with several segments */
    const step_vector *steps;    /* by host, then time; or NULL */
};

struct fit {
    const struct cluster *cluster;
    struct clock_assumptions assumed;
    VECTOR(struct fit_clock) clocks; /* by host, then time */
    size_t unknown_count;
    double *corrections_us;
    message_vector dropped;                /* in the order of weft_message_order */
    VECTOR(struct constraint) constraints; /* those from one clock to another are together */
    struct graph ways;   /* an edge for each such group, tagged with its first constraint */
    bool is_connected;   /* else nothing can be solved */
    double violation_us; /* the worst under the corrections */
};

/* Starts afresh, from zero or from an earlier attempt. */
enum weft_status weft_fit_reset(struct fit *fit, const struct cluster *cluster,
                                struct clock_assumptions assumed, struct weft_error **error);
void weft_fit_release(struct fit *fit);

/* The clock is NO_CLOCK at a time when the host was being set. */
struct clock_place weft_fit_locate(const struct fit *fit, uint32_t host, int64_t local_ns);
struct clock_place weft_fit_place(const struct fit *fit, uint32_t clock, int64_t local_ns);

/* False for a message that constrains nothing, since a host was being set. */
bool weft_fit_constraint(const struct fit *fit, const struct weft_message *message,
                         struct constraint *constraint);

/* Adds `sign` times the correction at `place`. */
void weft_fit_add_terms(const struct fit *fit, struct clock_place place, double sign,
                        struct row *row);
struct row weft_fit_row(const struct fit *fit, const struct constraint *constraint);

/* Under the corrections. */
double weft_fit_slack_us(const struct fit *fit, const struct constraint *constraint);
int64_t weft_fit_synced_ns(const struct fit *fit, uint32_t clock, int64_t local_ns);

static inline bool weft_fit_allows_slews(const struct fit *fit)
{
    return !(fit->cluster->sync->flags & WEFT_SYNC_STEADY_CLOCKS);
}

/* The most that a clock may rise over a segment, and that one rise may differ from the last. */
double weft_fit_max_rise_us(const struct fit *fit, uint32_t clock);
double weft_fit_max_bend_us(const struct fit *fit, uint32_t clock);

/* Sets the constraints from the hulls of the messages not dropped, and then the shifts. With
 * `with_samples`, some ordinary messages are added to outweigh false ones on the hulls. */
enum weft_status weft_fit_gather(struct fit *fit, bool with_samples, struct weft_error **error);

/* Just past the last constraint of a way. */
static inline size_t weft_fit_way_end(const struct fit *fit, size_t way)
{
    return way + 1 < fit->ways.edges.count ? fit->ways.edges.items[way + 1].tag
                                           : fit->constraints.count;
}

/* A row for each constraint, in their order, then the limits on drift and wander. */
bool weft_fit_build_program(const struct fit *fit, struct program *program);

/* Gathers, and finds corrections that violate the constraints least in sum. */
enum weft_status weft_fit_try(struct fit *fit, bool with_samples, struct weft_error **error);

static inline bool weft_fit_holds(const struct fit *fit)
{
    return fit->is_connected && fit->violation_us < 1e-4;
}

/* Moves corrections that hold to the best estimate. */
enum weft_status weft_fit_centre(struct fit *fit, struct weft_error **error);

/* Drops messages until the fit holds, unless too many would have to go. */
enum weft_status weft_fit_drop_outliers(struct fit *fit, struct weft_error **error);

/* Gives each host but the reference its points, with bounds if the fit holds. */
enum weft_status weft_fit_write_points(const struct fit *fit, struct weft_error **error);

/* A clock that is set just before its last message, or after its first, seems only to have a few
 * outliers there. Takes away the bounds of such an end, once the points are written. */
enum weft_status weft_fit_doubt_ends(const struct fit *fit, struct weft_error **error);

/* What each link shows by itself, when short stretches of it are compared with the whole. */
struct wander_signs {
    bool wanders;
    bool has_local_inversions; /* which no smooth clock can explain */
    double least_ppm_per_s;    /* a limit that would suit what was seen */
};

enum weft_status weft_find_wander(const struct fit *fit, struct wander_signs *signs,
                                  struct weft_error **error);

/* Whether some link contradicts itself faster than a slew of `ppm` could make it. */
enum weft_status weft_find_sudden_change(const struct fit *fit, double ppm, bool *is_found,
                                         struct weft_error **error);

/* The most that the rate of a clock's map departs from its mean. */
double weft_fit_swing_ppm(const struct fit *fit, uint32_t clock);

/* Whether neighbours were dropped that miss by so little that a slew is the likelier cause. */
bool weft_fit_drops_near_misses(const struct fit *fit);

/* A clock that is set back shows some times twice. */
static inline struct clock_step weft_step_with_repeats(struct clock_step step)
{
    if (step.size_ns < 0) {
        step.after_ns = weft_time_plus(step.after_ns, step.size_ns);
        step.before_ns = weft_time_minus(step.before_ns, step.size_ns);
    }
    return step;
}

/* Where hosts seem to have been set. Blames the fit's reference last. */
enum weft_status weft_find_steps(const struct fit *fit, step_vector *steps,
                                 struct weft_error **error);

#endif
