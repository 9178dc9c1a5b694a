/* What callers ask of a result. */
#include "sync/sync.h"

#include "base/bisect.h"

size_t weft_sync_host_count(const struct weft_sync *sync)
{
    return sync->hosts.count;
}

const char *weft_sync_host_name(const struct weft_sync *sync, size_t host)
{
    return sync->hosts.items[host].name;
}

size_t weft_sync_island_count(const struct weft_sync *sync)
{
    return sync->islands.count;
}

size_t weft_sync_host_island(const struct weft_sync *sync, size_t host)
{
    return sync->hosts.items[host].island;
}

bool weft_sync_host_is_reference(const struct weft_sync *sync, size_t host)
{
    return sync->islands.items[sync->hosts.items[host].island].reference == host;
}

struct weft_window weft_sync_host_span(const struct weft_sync *sync, size_t host)
{
    const struct sync_host *own = &sync->hosts.items[host];
    return (struct weft_window){
        own->points.items[0].local_ns,
        weft_time_plus(own->points.items[own->points.count - 1].local_ns, 1)};
}

size_t weft_sync_link_count(const struct weft_sync *sync)
{
    return sync->links.count;
}

void weft_sync_link_hosts(const struct weft_sync *sync, size_t link, size_t *first, size_t *second)
{
    *first = sync->links.items[link].hosts[0];
    *second = sync->links.items[link].hosts[1];
}

size_t weft_sync_warning_count(const struct weft_sync *sync)
{
    return sync->warnings.count;
}

const char *weft_sync_warning(const struct weft_sync *sync, size_t index)
{
    return sync->warnings.items[index];
}

static int64_t interpolate(int64_t from_ns, int64_t to_ns, double share, double (*outward)(double))
{
    if (from_ns == WEFT_TIME_UNKNOWN || to_ns == WEFT_TIME_UNKNOWN) {
        return WEFT_TIME_UNKNOWN;
    }
    const double rise_ns = (double)weft_time_minus(to_ns, from_ns);
    return weft_time_plus(from_ns, weft_round_ns(outward(share * rise_ns)));
}

struct clock_bounds weft_bounds_between(const struct clock_bounds ends[2], double share)
{
    return (struct clock_bounds){interpolate(ends[0].min_ns, ends[1].min_ns, share, floor),
                                 interpolate(ends[0].max_ns, ends[1].max_ns, share, ceil)};
}

/* The first piece of a map that ends at or after a time; else the last. */
static size_t find_piece(const struct sync_host *host, int64_t synced_ns)
{
    return BISECT(i, host->points.count - 2, host->points.items[i + 1].synced_ns < synced_ns);
}

void weft_sync_host_bounds(const struct weft_sync *sync, size_t host, int64_t synced_ns,
                           int64_t *min_ns, int64_t *max_ns)
{
    const struct sync_host *own = &sync->hosts.items[host];
    const struct weft_clock_point *points = own->points.items;
    *min_ns = *max_ns = WEFT_TIME_UNKNOWN;
    if (weft_sync_host_is_reference(sync, host) &&
        own->bounds.items[0].min_ns == points[0].synced_ns && own->points.count == 2) {
        *min_ns = *max_ns = synced_ns;
        return;
    }
    /* Bounds do not extrapolate. */
    if (synced_ns < points[0].synced_ns || synced_ns > points[own->points.count - 1].synced_ns) {
        return;
    }
    const size_t i = find_piece(own, synced_ns);
    const double run_ns = (double)weft_time_minus(points[i + 1].synced_ns, points[i].synced_ns);
    const double share = (double)weft_time_minus(synced_ns, points[i].synced_ns) / fmax(run_ns, 1);
    const struct clock_bounds bounds = weft_bounds_between(&own->bounds.items[i], share);
    *min_ns = bounds.min_ns;
    *max_ns = bounds.max_ns;
}

static void stretch(int64_t *error_ns, int64_t bound_ns, int64_t synced_ns, int outward)
{
    int64_t distance_ns = 0;
    if (bound_ns == WEFT_TIME_UNKNOWN ||
        __builtin_sub_overflow(bound_ns, synced_ns, &distance_ns)) {
        *error_ns = WEFT_TIME_UNKNOWN;
    } else if (*error_ns != WEFT_TIME_UNKNOWN && COMPARE(distance_ns, *error_ns) == outward) {
        *error_ns = distance_ns;
    }
}

struct clock_bounds weft_sync_host_errors(const struct weft_sync *sync, size_t host,
                                          struct weft_window window)
{
    struct clock_bounds errors = {0, 0};
    for (size_t end = 0; end < 2; end++) {
        const int64_t synced_ns = end ? window.end_ns : window.begin_ns;
        struct clock_bounds bounds;
        weft_sync_host_bounds(sync, host, synced_ns, &bounds.min_ns, &bounds.max_ns);
        stretch(&errors.min_ns, bounds.min_ns, synced_ns, -1);
        stretch(&errors.max_ns, bounds.max_ns, synced_ns, 1);
    }
    const struct sync_host *own = &sync->hosts.items[host];
    for (size_t i = find_piece(own, window.begin_ns) + 1;
         i < own->points.count && own->points.items[i].synced_ns < window.end_ns; i++) {
        stretch(&errors.min_ns, own->bounds.items[i].min_ns, own->points.items[i].synced_ns, -1);
        stretch(&errors.max_ns, own->bounds.items[i].max_ns, own->points.items[i].synced_ns, 1);
    }
    return errors;
}

enum weft_status weft_sync_visit_messages(const struct weft_sync *sync, weft_message_visitor *visit,
                                          void *context, struct weft_error **error)
{
    struct spool_reader reader;
    weft_spool_read(&sync->messages, 0, sync->messages.count, &reader);
    for (const struct weft_message *local; (local = weft_spool_next(&reader));) {
        if (weft_messages_contain(&sync->outliers, local)) {
            continue;
        }
        struct weft_message synced = *local;
        synced.send_ns = weft_host_synced_ns(&sync->hosts.items[local->sender], local->send_ns);
        synced.receive_ns =
            weft_host_synced_ns(&sync->hosts.items[local->receiver], local->receive_ns);
        TRY(visit(context, &synced, error));
    }
    return weft_spool_finish(&reader, error);
}
