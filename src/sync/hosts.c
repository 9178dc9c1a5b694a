/* What a synchronisation knows of its hosts from their traces and from the options. */
#include "sync/sync.h"
#include "trace/set.h"

static uint32_t index_of(const struct weft_sync *sync, const struct weft_host *host)
{
    size_t index = 0;
    weft_sync_find_host(sync, host->name, &index);
    return (uint32_t)index;
}

static enum weft_status find_priors(struct weft_sync *sync, const struct weft_traces *traces,
                                    const struct weft_sync *clocks, struct weft_error **error)
{
    const size_t count = traces ? traces->hosts.count : 0;
    const struct sync_host **entries = weft_arena_array(&sync->arena, count + 1, sizeof(void *));
    TRY(entries ? WEFT_OK : weft_fail_memory(error));
    TRY(traces ? weft_sync_identify(clocks, traces, entries, error) : WEFT_OK);
    for (size_t i = 0; i < count; i++) {
        sync->hosts.items[index_of(sync, traces->hosts.items[i])].prior = entries[i];
    }
    for (size_t i = 0; i < sync->hosts.count; i++) {
        struct sync_host *host = &sync->hosts.items[i];
        size_t index = 0;
        if (!host->prior && !weft_sync_find_host(clocks, host->name, &index)) {
            return weft_fail_in(error, WEFT_ERROR_INVALID, clocks->path,
                                "there is no clock for host \"%s\": the clocks are of other traces",
                                host->name);
        }
        host->prior = host->prior ? host->prior : &clocks->hosts.items[index];
    }
    return WEFT_OK;
}

enum weft_status weft_sync_choose_hosts(struct weft_sync *sync, const struct weft_traces *traces,
                                        const struct weft_sync_options *options,
                                        struct weft_error **error)
{
    for (size_t i = 0; traces && i < traces->hosts.count; i++) {
        const struct weft_host *host = traces->hosts.items[i];
        if (!weft_host_set_identity(sync, &sync->hosts.items[index_of(sync, host)], host->clock)) {
            return weft_fail_memory(error);
        }
    }
    for (const char *const *name = options->references; name && *name; name++) {
        uint32_t host = 0;
        TRY(weft_sync_require_host(sync, *name, &host, error));
        sync->hosts.items[host].is_wanted_reference = true;
    }
    return options->clocks ? find_priors(sync, traces, options->clocks, error) : WEFT_OK;
}

bool weft_host_set_identity(struct weft_sync *sync, struct sync_host *host,
                            struct clock_identity identity)
{
    host->has_identity = true;
    host->identity = identity;
    return (!identity.uid || (host->identity.uid = weft_arena_text(&sync->arena, identity.uid))) &&
           (!identity.hostname ||
            (host->identity.hostname = weft_arena_text(&sync->arena, identity.hostname)));
}

/* Two kernels that exchange packets are two machines, even if cloning gave them one boot id. */
static bool are_two_machines(const struct weft_sync *sync, const struct weft_host *a,
                             const struct weft_host *b)
{
    return a->has_kernel && b->has_kernel &&
           weft_link_of(sync, index_of(sync, a), index_of(sync, b));
}

static void lend_times(struct sync_host *owner, const struct sync_host *host)
{
    owner->tick_ns = MAXIMUM(owner->tick_ns, host->tick_ns);
    owner->first_ns = MINIMUM(owner->first_ns, host->first_ns);
    owner->last_ns = MAXIMUM(owner->last_ns, host->last_ns);
    owner->first_message_ns = MINIMUM(owner->first_message_ns, host->first_message_ns);
    owner->last_message_ns = MAXIMUM(owner->last_message_ns, host->last_message_ns);
    owner->clock_message_count += host->message_count;
    owner->is_wanted_reference |= host->is_wanted_reference;
    owner->identity.is_raw &= host->identity.is_raw;
}

void weft_sync_share_clocks(struct weft_sync *sync, const struct weft_traces *traces)
{
    for (size_t i = 0; i < sync->hosts.count; i++) {
        sync->hosts.items[i].clock_message_count = sync->hosts.items[i].message_count;
    }
    for (size_t i = 0; traces && sync->reduction && i < traces->hosts.count; i++) {
        const struct weft_host *host = traces->hosts.items[i];
        if (host->clock_owner != host && !are_two_machines(sync, host, host->clock_owner)) {
            struct sync_host *own = &sync->hosts.items[index_of(sync, host)];
            own->owner = index_of(sync, host->clock_owner);
            lend_times(&sync->hosts.items[own->owner], own);
        }
    }
}
