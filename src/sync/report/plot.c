#include "sync/report/plot.h"

#include "sync/pair/pair.h"

enum {
    SHOWN_MESSAGES = 2500, /* each way */
    CURVE_INTERVALS = 64,
};

struct plotter {
    const struct weft_sync *sync;
    const struct link *link;
    struct plot *plot;
    struct hulls hulls;
    bool uses_maps; /* the hosts' final maps are the chosen line; else `baseline` is */
    struct line baseline;
};

static bool add_point(const struct plotter *plotter, enum series series, int64_t x_ns, int64_t y_ns)
{
    const struct link *link = plotter->link;
    const struct weft_message message = {x_ns, y_ns, link->hosts[0], link->hosts[1], -1, -1};
    const double height_ns = plotter->uses_maps
                                 ? (double)weft_synced_delay_ns(plotter->sync, &message)
                                 : weft_line_residual_ns(&plotter->baseline, x_ns, y_ns);
    const double seconds = (double)weft_time_minus(x_ns, link->first_ns[0]) / NS_PER_SECOND;
    return VECTOR_PUSH(&plotter->plot->series[series],
                       (struct plot_point){seconds, height_ns / 1e3});
}

static bool add_message(const struct plotter *plotter, enum series series,
                        const struct weft_message *message)
{
    return add_point(plotter, series, weft_message_x(message), weft_message_y(message));
}

static enum weft_status plot_messages(struct plotter *plotter, struct weft_error **error)
{
    const struct link *link = plotter->link;
    uint64_t seen[DIRECTIONS] = {0, 0};
    bool fits = true;
    struct spool_reader reader;
    weft_link_read(plotter->sync, link, &reader);
    for (const struct weft_message *message; fits && (message = weft_spool_next(&reader));) {
        const enum direction way = weft_message_direction(message);
        if (weft_messages_contain(&plotter->sync->outliers, message)) {
            fits = add_message(plotter, SERIES_OUTLIERS, message);
            continue;
        }
        const bool is_shown = seen[way]++ % (link->counts[way] / SHOWN_MESSAGES + 1) == 0;
        fits = weft_hulls_add(&plotter->hulls, message) &&
               (!is_shown || add_message(plotter, SERIES_FORWARD + way, message));
    }
    for (size_t way = 0; way < DIRECTIONS; way++) {
        const message_vector *hull = &plotter->hulls.sides[way];
        for (size_t i = 0; fits && i < hull->count; i++) {
            fits = add_message(plotter, SERIES_FORWARD_HULL + way, &hull->items[i]);
        }
    }
    return fits ? weft_spool_finish(&reader, error) : weft_fail_memory(error);
}

/* The band's edge follows the extreme lines, and between them the edges of a hull. */
static int64_t band_edge_ns(const struct plotter *plotter, const struct link *lines,
                            enum direction way, int64_t x_ns)
{
    const int side = way == FORWARD ? 1 : -1;
    const int64_t flattest_ns = weft_line_y_ns(&lines->flattest, x_ns);
    const int64_t steepest_ns = weft_line_y_ns(&lines->steepest, x_ns);
    int64_t edge_ns = COMPARE(flattest_ns, steepest_ns) == side ? flattest_ns : steepest_ns;
    const message_vector *hull = &plotter->hulls.sides[way];
    for (size_t i = 1; i < hull->count; i++) {
        const struct line line = weft_line_through(&hull->items[i - 1], &hull->items[i]);
        const int64_t y_ns = weft_line_y_ns(&line, x_ns);
        if (line.drift >= lines->flattest.drift && line.drift <= lines->steepest.drift &&
            COMPARE(y_ns, edge_ns) == side) {
            edge_ns = y_ns;
        }
    }
    return edge_ns;
}

void weft_plot_widen_band(const struct weft_sync *sync, const struct link *link, struct plot *plot)
{
    double ppm = 0;
    for (size_t side = 0; side < 2; side++) {
        ppm += sync->hosts.items[weft_clock_owner(sync, link->hosts[side])].rate_tolerance_ppm;
    }
    for (size_t way = 0; ppm > 0 && way < DIRECTIONS; way++) {
        const double sign = way == FORWARD ? 1 : -1;
        const point_vector *messages = &plot->series[SERIES_FORWARD + way];
        const point_vector *band = &plot->series[SERIES_BAND_TOP + way];
        for (size_t i = 0; messages->count > 0 && i < band->count; i++) {
            struct plot_point *edge = &band->items[i];
            double reach_us = INFINITY;
            for (const struct plot_point *at = messages->items;
                 at < messages->items + messages->count; at++) {
                reach_us = fmin(reach_us, sign * at->y + ppm * fabs(at->x - edge->x));
            }
            edge->y = sign * fmax(sign * edge->y, reach_us);
        }
    }
}

/* The link's own lines will not do: they may be another analysis's, or bent by outliers. */
static bool plot_lines(const struct plotter *plotter)
{
    struct link lines = {0};
    weft_chull_analyse(&(struct pair_task){.link = &lines, .hulls = &plotter->hulls}, NULL);
    const struct link *link = plotter->link;
    const int64_t step_ns = weft_time_minus(link->last_ns[0], link->first_ns[0]) / CURVE_INTERVALS;
    bool fits = true;
    for (int64_t i = 0; fits && i <= CURVE_INTERVALS; i++) {
        const int64_t x_ns = weft_time_plus(link->first_ns[0], i * step_ns);
        fits = (!lines.has_flattest ||
                add_point(plotter, SERIES_FLATTEST, x_ns, weft_line_y_ns(&lines.flattest, x_ns))) &&
               (!lines.has_steepest ||
                add_point(plotter, SERIES_STEEPEST, x_ns, weft_line_y_ns(&lines.steepest, x_ns)));
        for (size_t way = 0; lines.has_flattest && lines.has_steepest && way < DIRECTIONS; way++) {
            fits = fits && add_point(plotter, SERIES_BAND_TOP + way, x_ns,
                                     band_edge_ns(plotter, &lines, way, x_ns));
        }
    }
    return fits;
}

/* Room for the quicker messages. The slow ones bind nothing, and would flatten the rest. */
static double choose_reach(const struct plot *plot)
{
    double heights[SHOWN_MESSAGES + 1];
    double reach = 1e-3;
    for (size_t way = 0; way < DIRECTIONS; way++) {
        const point_vector *points = &plot->series[SERIES_FORWARD + way];
        const size_t count = MINIMUM(points->count, COUNT_OF(heights));
        for (size_t i = 0; i < count; i++) {
            heights[i] = fabs(points->items[i].y);
        }
        qsort(heights, count, sizeof *heights, weft_double_order);
        reach = count > 0 ? fmax(reach, 1.5 * heights[count * 2 / 3]) : reach;
    }
    return reach;
}

enum weft_status weft_plot_link(const struct weft_sync *sync, const struct link *link,
                                struct plot *plot, struct weft_error **error)
{
    const struct sync_host *hosts = sync->hosts.items;
    struct plotter plotter = {
        .sync = sync,
        .link = link,
        .plot = plot,
        .uses_maps = hosts[link->hosts[0]].island == hosts[link->hosts[1]].island,
        .baseline = link->result <= PAIR_APPROXIMATE
                        ? link->chosen
                        : (struct line){link->first_ns[0], link->first_ns[1], 0, 0}};
    const int64_t span_ns = weft_time_minus(link->last_ns[0], link->first_ns[0]);
    *plot = (struct plot){.width = fmax(1, (double)span_ns) / NS_PER_SECOND};
    enum weft_status status = plot_messages(&plotter, error);
    if (status == WEFT_OK && !plot_lines(&plotter)) {
        status = weft_fail_memory(error);
    }
    plot->reach = choose_reach(plot);
    weft_hulls_release(&plotter.hulls);
    return status;
}

void weft_plot_release(struct plot *plot)
{
    for (size_t i = 0; i < SERIES_COUNT; i++) {
        VECTOR_RELEASE(&plot->series[i]);
    }
}

void weft_append_fixed(struct buffer *out, double value, unsigned decimals)
{
    const long long scale = llround(pow(10, decimals));
    const long long units = llabs(weft_round_ns(value * (double)scale));
    weft_buffer_printf(out, "%s%lld.%0*lld", value < 0 && units > 0 ? "-" : "", units / scale,
                       (int)decimals, units % scale);
}
