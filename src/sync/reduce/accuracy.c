/* LTTV's reduction: the lines of pairs, composed along the shortest paths from the reference. */
#include "sync/reduce/fit.h"

/* A host's way to the reference. */
struct branch {
    struct line line; /* from its clock to the reference's */
    bool is_bounded;  /* no link on the way has an inversion */
};

double weft_accuracy_weigh(const struct link *link)
{
    const bool runs_forward = link->chosen.drift > -1;
    return link->result <= PAIR_APPROXIMATE && runs_forward ? link->accuracy : INFINITY;
}

static struct line invert(struct line line)
{
    const double slope = 1 + line.drift;
    return (struct line){line.y_ns, line.x_ns, -line.offset_ns / slope, -line.drift / slope};
}

static struct line compose(struct line outer, struct line inner)
{
    const int64_t run_ns = weft_time_minus(inner.y_ns, outer.x_ns);
    return (struct line){inner.x_ns, weft_time_plus(outer.y_ns, run_ns),
                         outer.offset_ns + outer.drift * (double)run_ns +
                             (1 + outer.drift) * inner.offset_ns,
                         outer.drift + inner.drift + outer.drift * inner.drift};
}

static bool write_line(struct sync_host *host, const struct line *line)
{
    const int64_t ends_ns[2] = {host->first_ns, MAXIMUM(host->last_ns, host->first_ns + 1)};
    for (size_t i = 0; i < 2; i++) {
        const int64_t synced_ns = weft_line_y_ns(line, ends_ns[i]);
        if (!weft_host_add_point(host, (struct weft_clock_point){ends_ns[i], synced_ns},
                                 (struct clock_bounds){WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN})) {
            return false;
        }
    }
    return true;
}

/* Hosts with bounds go into `tree`, and the others get their points at once. */
static bool grow(const struct graph *paths, struct branch *branches, struct cluster *tree)
{
    struct weft_sync *sync = tree->sync;
    const uint32_t root = paths->order[0];
    const int64_t origin_ns = sync->hosts.items[root].first_ns;
    branches[root] = (struct branch){{origin_ns, origin_ns, 0, 0}, true};
    bool fits = VECTOR_PUSH(&tree->hosts, root);
    for (size_t i = 1; fits && i < paths->reached; i++) {
        const uint32_t host = paths->order[i];
        const struct edge *edge = &paths->edges.items[paths->arrivals[host]];
        const struct link *link = &sync->links.items[edge->tag];
        const uint32_t nearer = weft_edge_other(edge, host);
        struct branch *branch = &branches[host];
        branch->line = compose(branches[nearer].line,
                               edge->from == host ? link->chosen : invert(link->chosen));
        branch->is_bounded = branches[nearer].is_bounded && link->result != PAIR_APPROXIMATE;
        sync->hosts.items[host].predecessor = nearer;
        if (branch->is_bounded) {
            tree->island->max_drift_ppm =
                fmax(tree->island->max_drift_ppm, ceil(2e6 * fabs(branch->line.drift)));
            fits = VECTOR_PUSH(&tree->hosts, host) && VECTOR_PUSH(&tree->links, link);
        } else {
            fits = write_line(&sync->hosts.items[host], &branch->line);
        }
    }
    weft_cluster_sort(tree);
    return fits;
}

static enum weft_status bound_tree(const struct cluster *tree, const struct branch *branches,
                                   struct fit *fit, struct weft_error **error)
{
    const struct clock_assumptions assumed = {.reference = tree->island->reference,
                                              .segments = 1,
                                              .max_drift_ppm = tree->island->max_drift_ppm};
    TRY(weft_fit_reset(fit, tree, assumed, error));
    TRY(weft_fit_gather(fit, false, error));
    for (size_t i = 0; i < fit->clocks.count; i++) {
        const struct fit_clock *clock = &fit->clocks.items[i];
        for (int64_t knot = 0; clock->column != NO_COLUMN && knot < 2; knot++) {
            const int64_t local_ns = weft_time_plus(clock->first_ns, knot * clock->span_ns);
            fit->corrections_us[clock->column + knot] =
                -weft_line_residual_ns(&branches[clock->host].line, local_ns,
                                       weft_time_plus(local_ns, clock->shift_ns)) /
                NS_PER_US;
        }
    }
    return weft_fit_write_points(fit, error);
}

enum weft_status weft_accuracy_reduce(const struct cluster *cluster, const struct graph *paths,
                                      struct weft_error **error)
{
    cluster->island->model = MODEL_LINEAR;
    cluster->island->max_drift_ppm = cluster->sync->max_drift_ppm;
    struct cluster tree = {.sync = cluster->sync, .island = cluster->island};
    struct fit fit = {0};
    struct branch *branches = calloc(paths->node_count, sizeof *branches);
    const enum weft_status status = branches && grow(paths, branches, &tree)
                                        ? bound_tree(&tree, branches, &fit, error)
                                        : weft_fail_memory(error);
    weft_fit_release(&fit);
    weft_cluster_release(&tree);
    free(branches);
    return status;
}
