/* What the bounds assume, and what keeps them from being narrower. */
#include "sync/report/report.h"
#include "sync/solve/graph.h"

/* A link with no round trip is the last that a path would take. */
#define ONE_WAY_WEIGHT 1e15

static void state_model(struct buffer *out, const struct island *island)
{
    if (island->model == MODEL_CONTRADICTED) {
        weft_say(out, "No clock model fits the messages, so there are no bounds.");
    } else if (island->rate_tolerance_ppm > 0) {
        weft_say(
            out,
            "The bounds hold if each clock's rate stays within %g ppm of its map's%s (model: %s).",
            island->rate_tolerance_ppm, island->model == MODEL_STEPPED ? ", between its steps" : "",
            weft_clock_model_names[island->model]);
    } else if (island->model == MODEL_PIECEWISE) {
        weft_say(out,
                 "The bounds hold if each clock's rate is within %.0f ppm of the reference's, and "
                 "changes by at most %.3g ppm a second (model: piecewise).",
                 island->max_drift_ppm, island->max_wander_ppm_per_s);
    } else if (isfinite(island->max_drift_ppm)) {
        weft_say(out,
                 "The bounds hold if each clock keeps a steady rate, within %.0f ppm of the "
                 "reference's%s (model: %s).",
                 island->max_drift_ppm, island->model == MODEL_STEPPED ? ", between its steps" : "",
                 weft_clock_model_names[island->model]);
    }
}

/* On the host's quickest way to its reference. NULL if there is none. */
static const struct link *find_weakest_link(const struct weft_sync *sync, uint32_t host,
                                            bool *failed)
{
    struct graph graph = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < sync->links.count; i++) {
        const struct link *link = &sync->links.items[i];
        const double weight =
            isfinite(link->round_trip_ns) ? fabs(link->round_trip_ns) : ONE_WAY_WEIGHT;
        fits = VECTOR_PUSH(&graph.edges, (struct edge){link->hosts[0], link->hosts[1], weight, i});
    }
    const uint32_t reference = sync->islands.items[sync->hosts.items[host].island].reference;
    fits =
        fits && weft_graph_seal(&graph, sync->hosts.count) && weft_graph_search(&graph, reference);
    const struct edge *weakest = NULL;
    while (fits && host != reference && isfinite(graph.distances[host])) {
        const struct edge *edge = &graph.edges.items[graph.arrivals[host]];
        weakest = !weakest || edge->weight > weakest->weight ? edge : weakest;
        host = weft_edge_other(edge, host);
    }
    const struct link *link = weakest ? &sync->links.items[weakest->tag] : NULL;
    weft_graph_release(&graph);
    *failed |= !fits;
    return link;
}

static void blame_link(struct buffer *out, const struct weft_sync *sync, uint32_t index)
{
    const struct link *link = find_weakest_link(sync, index, &out->failed);
    if (!link) {
        return;
    }
    const char *host = sync->hosts.items[index].name;
    const char *a = sync->hosts.items[link->hosts[0]].name;
    const char *b = sync->hosts.items[link->hosts[1]].name;
    if (link->round_trip_ns >= 0) {
        weft_say(out,
                 "Accuracy is lowest on %s. Its weakest link is %s - %s, whose least round trip is "
                 "%s; only a quicker path can narrow the bounds below that.",
                 host, a, b, QUANTITY(weft_round_ns(link->round_trip_ns), DURATION));
    } else {
        weft_say(out, "Accuracy is lowest on %s. Its weakest link is %s - %s, %s", host, a, b,
                 isnan(link->round_trip_ns)
                     ? "which never carries messages both ways at once; replies would help."
                     : "whose messages fit no single line.");
    }
}

/* Bounds flare where a trace goes on without messages. */
static void blame_silence(struct buffer *out, const struct sync_host *host)
{
    int64_t narrowest_ns = INT64_MAX;
    int64_t ends_ns = 0;
    for (size_t i = 0; i < host->bounds.count; i++) {
        const int64_t width_ns =
            weft_time_minus(host->bounds.items[i].max_ns, host->bounds.items[i].min_ns);
        narrowest_ns = MINIMUM(narrowest_ns, width_ns);
        ends_ns = i == 0 || i + 1 == host->bounds.count ? MAXIMUM(ends_ns, width_ns) : ends_ns;
    }
    if (ends_ns / 2 > narrowest_ns) {
        weft_say(out,
                 "Its bounds are %s wide at best, but %s at an end of its trace: messages from "
                 "start to finish would help.",
                 QUANTITY(narrowest_ns, DURATION), QUANTITY(ends_ns, DURATION));
    }
}

void weft_sync_write_limits(struct buffer *out, const struct weft_sync *sync)
{
    uint32_t worst = NO_HOST;
    uint64_t worst_ns = 0; /* a missing bound is the greatest */
    const struct island *loosest = NULL;
    for (uint32_t i = 0; i < sync->hosts.count; i++) {
        const struct island *island = &sync->islands.items[sync->hosts.items[i].island];
        const uint64_t error_ns = (uint64_t)weft_host_error_ns(&sync->hosts.items[i]);
        if (island->reference != i && error_ns > worst_ns) {
            worst = i;
            worst_ns = error_ns;
        }
        loosest = !loosest || island->model > loosest->model ? island : loosest;
    }
    if (worst == NO_HOST || sync->links.count == 0) {
        return;
    }
    weft_buffer_append_text(out, "\n");
    state_model(out, loosest);
    blame_link(out, sync, worst);
    if (worst_ns != UINT64_MAX) {
        blame_silence(out, &sync->hosts.items[worst]);
    }
}
