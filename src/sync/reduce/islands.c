/* Parts the hosts into islands, chooses their references, and has each island reduced. */
#include "sync/reduce/reduce.h"

enum {
    MAX_CANDIDATES = 1024
};

/* Lookup, help and the message for an unknown name all read this. */
static const struct reduction reductions[] = {
    {"global", "all hosts at once, from every link", weft_global_weigh, weft_global_reduce},
    {"accuracy", "pair by pair, along the most accurate links", weft_accuracy_weigh,
     weft_accuracy_reduce},
};

const struct reduction *weft_reduction(size_t index)
{
    return index < COUNT_OF(reductions) ? &reductions[index] : NULL;
}

static int compare_hosts(const void *a, const void *b)
{
    return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_links(const void *a, const void *b)
{
    return COMPARE(*(const struct link *const *)a, *(const struct link *const *)b);
}

void weft_cluster_sort(struct cluster *cluster)
{
    VECTOR_SORT(&cluster->hosts, compare_hosts);
    VECTOR_SORT(&cluster->links, compare_links);
}

void weft_cluster_release(struct cluster *cluster)
{
    VECTOR_RELEASE(&cluster->hosts);
    VECTOR_RELEASE(&cluster->links);
}

static bool collect(struct cluster *cluster, struct graph *graph, uint32_t first_host)
{
    struct weft_sync *sync = cluster->sync;
    if (!weft_graph_search(graph, first_host)) {
        return false;
    }
    for (size_t i = 0; i < graph->reached; i++) {
        const uint32_t host = graph->order[i];
        sync->hosts.items[host].island = (uint32_t)(cluster->island - sync->islands.items);
        if (!VECTOR_PUSH(&cluster->hosts, host)) {
            return false;
        }
        for (size_t at = graph->starts[host]; at < graph->starts[host + 1]; at++) {
            const struct edge *edge = &graph->edges.items[graph->incident[at]];
            if (edge->from == host &&
                !VECTOR_PUSH(&cluster->links, &sync->links.items[edge->tag])) {
                return false;
            }
        }
    }
    weft_cluster_sort(cluster);
    return true;
}

/* The host nearest to the others. In a large island only some are tried, and every hub. */
static bool find_centre(const struct cluster *cluster, struct graph *graph, uint32_t *centre)
{
    const size_t count = cluster->hosts.count;
    const size_t stride = (count + MAX_CANDIDATES - 1) / MAX_CANDIDATES;
    double least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const uint32_t host = cluster->hosts.items[i];
        const size_t degree = graph->starts[host + 1] - graph->starts[host];
        if (i % stride != 0 && degree * MAX_CANDIDATES < 4 * cluster->links.count) {
            continue;
        }
        if (!weft_graph_search(graph, host)) {
            return false;
        }
        double sum = 0;
        for (size_t j = 0; j < graph->reached; j++) {
            sum += graph->distances[graph->order[j]];
        }
        if (sum < least) {
            least = sum;
            *centre = host;
        }
    }
    return true;
}

static enum weft_status choose_reference(const struct cluster *cluster, struct graph *graph,
                                         struct weft_error **error)
{
    const struct sync_host *hosts = cluster->sync->hosts.items;
    uint32_t *reference = &cluster->island->reference;
    bool is_chosen = false;
    for (size_t i = 0; i < cluster->hosts.count; i++) {
        const uint32_t host = cluster->hosts.items[i];
        if (!hosts[host].is_wanted_reference) {
            continue;
        }
        if (is_chosen) {
            return weft_fail(error, WEFT_ERROR_USAGE,
                             "\"%s\" and \"%s\" are in one island, which has only one reference",
                             hosts[*reference].name, hosts[host].name);
        }
        is_chosen = true;
        *reference = host;
    }
    return (is_chosen || find_centre(cluster, graph, reference)) &&
                   weft_graph_search(graph, *reference)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status reduce_island(struct weft_sync *sync, const struct reduction *reduction,
                                      struct graph *graph, uint32_t first_host,
                                      struct weft_error **error)
{
    if (!VECTOR_PUSH(&sync->islands, (struct island){.reference = first_host, .segments = 1})) {
        return weft_fail_memory(error);
    }
    struct cluster cluster = {.sync = sync,
                              .island = &sync->islands.items[sync->islands.count - 1]};
    enum weft_status status = collect(&cluster, graph, first_host)
                                  ? choose_reference(&cluster, graph, error)
                                  : weft_fail_memory(error);
    if (status == WEFT_OK && reduction && cluster.hosts.count > 1) {
        status = reduction->reduce(&cluster, graph, error);
    }
    weft_cluster_release(&cluster);
    return status;
}

static bool build_graph(const struct weft_sync *sync, const struct reduction *reduction,
                        struct graph *graph)
{
    for (size_t i = 0; reduction && i < sync->links.count; i++) {
        const struct link *link = &sync->links.items[i];
        const struct edge edge = {weft_clock_owner(sync, link->hosts[0]),
                                  weft_clock_owner(sync, link->hosts[1]), reduction->weigh(link),
                                  i};
        if (edge.from != edge.to && isfinite(edge.weight) && !VECTOR_PUSH(&graph->edges, edge)) {
            return false;
        }
    }
    return weft_graph_seal(graph, sync->hosts.count);
}

enum weft_status weft_reduce(struct weft_sync *sync, const struct reduction *reduction,
                             struct weft_error **error)
{
    struct graph graph = {0};
    enum weft_status status =
        build_graph(sync, reduction, &graph) ? WEFT_OK : weft_fail_memory(error);
    for (size_t host = 0; host < sync->hosts.count; host++) {
        sync->hosts.items[host].island = UINT32_MAX;
    }
    for (uint32_t host = 0; status == WEFT_OK && host < sync->hosts.count; host++) {
        if (sync->hosts.items[host].island == UINT32_MAX &&
            sync->hosts.items[host].owner == NO_HOST) {
            status = reduce_island(sync, reduction, &graph, host, error);
        }
    }
    weft_graph_release(&graph);
    return status == WEFT_OK ? weft_reduce_finish(sync, error) : status;
}
