#include "sync/sync.h"

#include <string.h>

enum {
    LISTED_HOSTS = 12,
};

const char *const weft_pair_result_names[PAIR_RESULTS] = {
    "exact", "accurate", "approximate", "incomplete", "absent", "fail",
};

const char *const weft_clock_model_names[CLOCK_MODELS] = {
    "none", "linear", "stepped", "piecewise", "contradicted",
};

struct weft_sync *weft_sync_create(void)
{
    struct weft_sync *sync = calloc(1, sizeof *sync);
    if (sync) {
        sync->messages = weft_spool_make(sizeof(struct weft_message), weft_message_order);
        sync->broadcasts = sync->messages;
    }
    return sync;
}

void weft_sync_destroy(struct weft_sync *sync)
{
    if (!sync) {
        return;
    }
    for (size_t i = 0; i < sync->hosts.count; i++) {
        VECTOR_RELEASE(&sync->hosts.items[i].points);
        VECTOR_RELEASE(&sync->hosts.items[i].bounds);
    }
    VECTOR_RELEASE(&sync->hosts);
    VECTOR_RELEASE(&sync->traces);
    VECTOR_RELEASE(&sync->owners);
    VECTOR_RELEASE(&sync->links);
    VECTOR_RELEASE(&sync->evaluations);
    VECTOR_RELEASE(&sync->spreads);
    VECTOR_RELEASE(&sync->round_trips);
    VECTOR_RELEASE(&sync->islands);
    VECTOR_RELEASE(&sync->steps);
    VECTOR_RELEASE(&sync->outliers);
    VECTOR_RELEASE(&sync->warnings);
    weft_spool_empty(&sync->messages);
    weft_spool_empty(&sync->broadcasts);
    weft_arena_release(&sync->arena);
    free(sync);
}

enum weft_status weft_sync_warn(struct weft_sync *sync, struct weft_error **error,
                                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *kept = weft_arena_vprintf(&sync->arena, format, arguments);
    va_end(arguments);
    return kept && VECTOR_PUSH(&sync->warnings, kept) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_sync_add_host(struct weft_sync *sync, const char *name,
                                    struct weft_error **error)
{
    const struct sync_host host = {.name = weft_arena_text(&sync->arena, name),
                                   .tick_ns = 1,
                                   .first_ns = INT64_MAX,
                                   .last_ns = INT64_MIN,
                                   .first_message_ns = INT64_MAX,
                                   .last_message_ns = INT64_MIN,
                                   .owner = NO_HOST,
                                   .predecessor = NO_HOST};
    return host.name && VECTOR_PUSH(&sync->hosts, host) ? WEFT_OK : weft_fail_memory(error);
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const struct sync_host *)a)->name, ((const struct sync_host *)b)->name);
}

void weft_sync_order_hosts(struct weft_sync *sync)
{
    VECTOR_SORT(&sync->hosts, compare_hosts);
}

bool weft_sync_find_host(const struct weft_sync *sync, const char *name, size_t *host)
{
    const struct sync_host wanted = {.name = name};
    const struct sync_host *found =
        sync->hosts.count > 0
            ? bsearch(&wanted, sync->hosts.items, sync->hosts.count, sizeof wanted, compare_hosts)
            : NULL;
    if (found) {
        *host = (size_t)(found - sync->hosts.items);
    }
    return found != NULL;
}

bool weft_host_add_point(struct sync_host *host, struct weft_clock_point point,
                         struct clock_bounds bounds)
{
    if (host->points.count > 0) {
        const struct weft_clock_point last = host->points.items[host->points.count - 1];
        if (point.local_ns <= last.local_ns) {
            return true;
        }
        point.synced_ns = MAXIMUM(point.synced_ns, last.synced_ns);
    }
    return VECTOR_PUSH(&host->bounds, bounds) && VECTOR_PUSH(&host->points, point);
}

bool weft_host_copy_points(struct sync_host *host, const struct sync_host *from)
{
    for (size_t i = 0; i < from->points.count; i++) {
        if (!weft_host_add_point(host, from->points.items[i], from->bounds.items[i])) {
            return false;
        }
    }
    return true;
}

enum weft_status weft_sync_require_host(const struct weft_sync *sync, const char *name,
                                        uint32_t *host, struct weft_error **error)
{
    size_t found = 0;
    if (weft_sync_find_host(sync, name, &found)) {
        *host = (uint32_t)found;
        return WEFT_OK;
    }
    struct buffer names = {0};
    for (size_t i = 0; i < MINIMUM(sync->hosts.count, LISTED_HOSTS); i++) {
        weft_buffer_printf(&names, "%s%s", i > 0 ? ", " : "; there are ",
                           sync->hosts.items[i].name);
    }
    const enum weft_status status = weft_fail(
        error, WEFT_ERROR_USAGE, "there is no host \"%s\"%s%s", name,
        names.bytes ? names.bytes : "", sync->hosts.count > LISTED_HOSTS ? " and more" : "");
    weft_buffer_release(&names);
    return status;
}

enum weft_status weft_sync_add_message(struct weft_sync *sync, struct spool *spool,
                                       struct weft_message message, struct weft_error **error)
{
    const struct sync_host *hosts = sync->hosts.items;
    if (hosts[message.sender].prior) {
        message.send_ns = weft_host_synced_ns(hosts[message.sender].prior, message.send_ns);
        message.receive_ns = weft_host_synced_ns(hosts[message.receiver].prior, message.receive_ns);
    }
    return weft_spool_add(spool, &message, 1, error);
}

int weft_host_pair_order(const void *first, const void *second)
{
    const uint32_t *a = first;
    const uint32_t *b = second;
    return a[0] != b[0] ? COMPARE(a[0], b[0]) : COMPARE(a[1], b[1]);
}

const struct link *weft_link_of(const struct weft_sync *sync, uint32_t host, uint32_t other)
{
    const uint32_t hosts[2] = {MINIMUM(host, other), MAXIMUM(host, other)};
    return sync->links.count > 0 ? bsearch(hosts, sync->links.items, sync->links.count,
                                           sizeof *sync->links.items, weft_host_pair_order)
                                 : NULL;
}

int weft_step_order(const void *first, const void *second)
{
    const struct clock_step *a = first;
    const struct clock_step *b = second;
    return a->host != b->host ? COMPARE(a->host, b->host) : COMPARE(a->after_ns, b->after_ns);
}

int weft_double_order(const void *first, const void *second)
{
    return COMPARE(*(const double *)first, *(const double *)second);
}

double weft_rate_tolerance_ppm(const struct weft_sync *sync, uint32_t host, uint32_t reference)
{
    if (sync->rate_tolerance_ppm > 0 || (sync->flags & WEFT_SYNC_STEADY_CLOCKS)) {
        return sync->rate_tolerance_ppm;
    }
    return sync->hosts.items[host].identity.is_raw && sync->hosts.items[reference].identity.is_raw
               ? RAW_TOLERANCE_PPM
               : USUAL_TOLERANCE_PPM;
}
