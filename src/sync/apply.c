/* Puts a trace set on the clocks of a result. */
#include <string.h>

#include "sync/sync.h"
#include "trace/set.h"

/* `*entries` is by the set's host, and the caller frees it even on failure. */
static enum weft_status apply(const struct weft_sync *sync, struct weft_traces *traces,
                              const struct sync_host ***entries, struct weft_error **error)
{
    *entries = calloc(traces->hosts.count + 1, sizeof(struct sync_host *));
    TRY(*entries ? weft_sync_identify(sync, traces, *entries, error) : weft_fail_memory(error));
    for (size_t i = 0; i < traces->hosts.count; i++) {
        const struct sync_host *entry = (*entries)[i];
        TRY(weft_traces_map_clock(traces, i, entry->points.items, entry->points.count, error));
    }
    for (size_t i = 0; (sync->reduction || sync->path) && i < traces->traces.count; i++) {
        struct weft_trace *trace = traces->traces.items[i];
        const struct sync_host *entry = (*entries)[trace->host->index];
        trace->shift_ns = weft_sync_skew_ns(entry, trace);
        trace->is_aligned = entry->has_identity;
    }
    return WEFT_OK;
}

enum weft_status weft_sync_apply(const struct weft_sync *sync, struct weft_traces *traces,
                                 struct weft_error **error)
{
    const struct sync_host **entries = NULL;
    const enum weft_status status = apply(sync, traces, &entries, error);
    free(entries);
    return status;
}

/* `owner` holds each host's old index, through the sorting. */
static bool renumber(struct weft_sync *sync)
{
    uint32_t *indexes = calloc(sync->hosts.count, sizeof *indexes);
    if (!indexes) {
        return false;
    }
    for (uint32_t i = 0; i < sync->hosts.count; i++) {
        sync->hosts.items[i].owner = i;
    }
    weft_sync_order_hosts(sync);
    for (uint32_t i = 0; i < sync->hosts.count; i++) {
        indexes[sync->hosts.items[i].owner] = i;
        sync->hosts.items[i].owner = NO_HOST;
    }
    for (size_t i = 0; i < sync->islands.count; i++) {
        sync->islands.items[i].reference = indexes[sync->islands.items[i].reference];
    }
    for (size_t i = 0; i < sync->links.count; i++) {
        struct link *link = &sync->links.items[i];
        const struct link old = *link;
        const bool is_swapped = indexes[old.hosts[0]] > indexes[old.hosts[1]];
        for (size_t side = 0; side < 2; side++) {
            link->hosts[side ^ is_swapped] = indexes[old.hosts[side]];
            link->counts[side ^ is_swapped] = old.counts[side];
        }
    }
    VECTOR_SORT(&sync->links, weft_host_pair_order);
    free(indexes);
    return true;
}

/* There is room for the new host. */
static bool add_twin(struct weft_sync *sync, const struct sync_host *entry, const char *name)
{
    struct sync_host *twin = &sync->hosts.items[sync->hosts.count++];
    *twin = (struct sync_host){.name = name,
                               .island = entry->island,
                               .has_identity = entry->has_identity,
                               .identity = entry->identity};
    return weft_host_copy_points(twin, entry);
}

static int compare_name(const void *name, const void *host)
{
    return strcmp(name, (*(struct weft_host *const *)host)->name);
}

static bool rename_hosts(struct weft_sync *sync, const struct weft_traces *traces,
                         const struct sync_host *const *entries, bool *is_taken)
{
    const size_t count = sync->hosts.count;
    for (size_t i = 0; i < traces->hosts.count; i++) {
        const size_t index = (size_t)(entries[i] - sync->hosts.items);
        const char *name = weft_arena_text(&sync->arena, traces->hosts.items[i]->name);
        if (!name || (is_taken[index] && !add_twin(sync, entries[i], name))) {
            return false;
        }
        sync->hosts.items[index].name = is_taken[index] ? entries[i]->name : name;
        is_taken[index] = true;
    }
    for (size_t i = 0; i < count; i++) {
        struct sync_host *other = &sync->hosts.items[i];
        while (!is_taken[i] && bsearch(other->name, traces->hosts.items, traces->hosts.count,
                                       sizeof(struct weft_host *), compare_name)) {
            if (!(other->name = weft_arena_printf(&sync->arena, "%s-other", other->name))) {
                return false;
            }
        }
    }
    sync->clock_file = NULL;
    return renumber(sync);
}

/* Callers find a host's bounds by the name that it has in their set. */
static enum weft_status take_names(struct weft_sync *sync, const struct weft_traces *traces,
                                   const struct sync_host *const *entries,
                                   struct weft_error **error)
{
    size_t same = 0;
    while (same < traces->hosts.count &&
           strcmp(entries[same]->name, traces->hosts.items[same]->name) == 0) {
        same++;
    }
    if (same == traces->hosts.count) {
        return WEFT_OK;
    }
    bool *is_taken = calloc(sync->hosts.count, sizeof *is_taken);
    const bool is_done = is_taken && rename_hosts(sync, traces, entries, is_taken);
    free(is_taken);
    return is_done ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_sync_apply_file(const char *path, struct weft_traces *traces,
                                      struct weft_sync **sync, struct weft_error **error)
{
    struct weft_sync *loaded = NULL;
    const struct sync_host **entries = NULL;
    TRY(weft_sync_load(path, &loaded, error));
    /* Twins must not move the hosts that `entries` point to. */
    enum weft_status status =
        VECTOR_RESERVE(&loaded->hosts, loaded->hosts.count + traces->hosts.count)
            ? apply(loaded, traces, &entries, error)
            : weft_fail_memory(error);
    if (status == WEFT_OK) {
        status = take_names(loaded, traces, entries, error);
    }
    for (size_t i = 0; status == WEFT_OK && i < loaded->warnings.count; i++) {
        status = weft_traces_warn(traces, error, "%s", loaded->warnings.items[i]);
    }
    free(entries);
    if (status != WEFT_OK || !sync) {
        weft_sync_destroy(loaded);
        loaded = NULL;
    }
    if (sync) {
        *sync = loaded;
    }
    return status;
}
