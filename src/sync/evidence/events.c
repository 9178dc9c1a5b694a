/* One sweep over the traces, which hands each event to the modules that bound its class. */
#include <string.h>

#include "decode/field.h"
#include "engine/sweep.h"
#include "sync/evidence/evidence.h"

enum {
    OWNED_ADDRESSES = 16 /* a router sends from any number */
};

/* What one batch held. */
struct harvest {
    VECTOR(struct sighting) sightings;
    owner_vector owners;
    uint64_t counters[HOST_COUNTERS];
};

struct event_reader {
    struct gathering *gathering;
    const struct event_binding **bindings; /* by class */
    struct harvest *harvests;              /* by worker */
    owner_vector *owners;                  /* by the set's host */
    pthread_mutex_t lock;                  /* for those, and for the gathering */
    struct arena arena;
};

bool weft_binder_add(struct binder *binder, struct event_binding binding)
{
    binding.next = binder->bindings;
    binder->bindings = weft_arena_copy(binder->arena, &binding, sizeof binding);
    return binder->bindings != NULL;
}

/* Keeps the lowest few of one host, so that the order of reading does not matter. */
static bool note_owner(owner_vector *owners, struct address_owner owner)
{
    struct address_owner *highest = NULL;
    for (size_t i = 0; i < owners->count; i++) {
        const struct address *known = &owners->items[i].address;
        if (memcmp(known, &owner.address, sizeof *known) == 0) {
            return true;
        }
        if (!highest || memcmp(known, &highest->address, sizeof *known) > 0) {
            highest = &owners->items[i];
        }
    }
    if (owners->count < OWNED_ADDRESSES) {
        return VECTOR_PUSH(owners, owner);
    }
    if (memcmp(&owner.address, &highest->address, sizeof owner.address) < 0) {
        *highest = owner;
    }
    return true;
}

static bool harvest_event(const struct event_reader *reader, const struct weft_event *event,
                          uint32_t host, struct harvest *harvest)
{
    const struct gathering *gathering = reader->gathering;
    const struct weft_window *window = gathering->options->window;
    if (window && (event->time_ns < window->begin_ns || event->time_ns >= window->end_ns)) {
        return true;
    }
    const int64_t skew_ns =
        gathering->sync->traces.items[event->view->stream->trace->index].skew_ns;
    for (const struct event_binding *binding = reader->bindings[event->class_index]; binding;
         binding = binding->next) {
        struct sighting sighting = {.time_ns = weft_time_plus(event->time_ns, skew_ns),
                                    .host = host,
                                    .cpu = weft_cpu_of(event),
                                    .flags = binding->is_send ? SIGHTING_SENT : 0};
        struct ip_packet packet = {0};
        harvest->counters[HOST_PACKETS]++;
        if (!binding->sight(binding, event, &sighting, &packet, harvest->counters) ||
            !weft_gathering_wants(gathering, packet.protocol ? &packet : NULL)) {
            continue;
        }
        if (!VECTOR_PUSH(&harvest->sightings, sighting) ||
            (binding->is_send && packet.protocol &&
             !note_owner(&harvest->owners, (struct address_owner){packet.source, host, false}))) {
            return false;
        }
    }
    return true;
}

static enum weft_status store(struct event_reader *reader, const struct batch *batch,
                              const struct harvest *harvest, struct weft_error **error)
{
    struct gathering *gathering = reader->gathering;
    const struct weft_trace *trace = batch->events->view->stream->trace;
    struct trace_count *count = &gathering->sync->traces.items[trace->index];
    struct sync_host *host = &gathering->sync->hosts.items[count->host];
    count->events += batch->event_count;
    const struct weft_event *first = batch->events;
    const struct weft_event *last = first + batch->event_count - 1;
    while (first <= last && trace->producer->has_undated_events && first->cycles == 0) {
        first++;
    }
    if (first <= last && first->time_ns != WEFT_TIME_UNKNOWN) {
        weft_host_cover(host, weft_time_plus(first->time_ns, count->skew_ns));
        weft_host_cover(host, weft_time_plus(last->time_ns, count->skew_ns));
    }
    for (size_t i = 0; i < HOST_COUNTERS; i++) {
        host->counters[i] += harvest->counters[i];
    }
    for (size_t i = 0; i < harvest->owners.count; i++) {
        if (!note_owner(&reader->owners[trace->host->index], harvest->owners.items[i])) {
            return weft_fail_memory(error);
        }
    }
    return weft_spool_add(&gathering->sightings, harvest->sightings.items, harvest->sightings.count,
                          error);
}

static enum weft_status visit(void *context, const struct batch *batch, uint32_t worker,
                              struct weft_error **error)
{
    struct event_reader *reader = context;
    if (batch->event_count == 0) {
        return WEFT_OK;
    }
    struct harvest harvest = reader->harvests[worker];
    harvest.sightings.count = harvest.owners.count = 0;
    memset(harvest.counters, 0, sizeof harvest.counters);
    const size_t trace = batch->events->view->stream->trace->index;
    const uint32_t host = reader->gathering->sync->traces.items[trace].host;
    const struct event_binding *const *bindings = reader->bindings;
    const struct weft_event *end = batch->events + batch->event_count;
    bool fits = true;
    for (const struct weft_event *event = batch->events; event < end; event++) {
        if (UNLIKELY(bindings[event->class_index]) && event->time_ns != WEFT_TIME_UNKNOWN) {
            fits &= harvest_event(reader, event, host, &harvest);
        }
    }
    reader->harvests[worker] = harvest;
    pthread_mutex_lock(&reader->lock);
    const enum weft_status status =
        fits ? store(reader, batch, &harvest, error) : weft_fail_memory(error);
    pthread_mutex_unlock(&reader->lock);
    return status;
}

static enum weft_status bind_class(struct event_reader *reader,
                                   const struct weft_class *event_class, struct weft_error **error)
{
    struct binder binder = {reader->gathering->options, event_class, &reader->arena, NULL};
    for (size_t i = 0; weft_evidence_module(i); i++) {
        if (weft_evidence_module(i)->bind) {
            TRY(weft_evidence_module(i)->bind(&binder, error));
        }
    }
    reader->bindings[weft_class_index(event_class)] = binder.bindings;
    return WEFT_OK;
}

static enum weft_status add_trace(struct event_reader *reader, const struct weft_trace *trace,
                                  struct sweep *sweep, struct weft_error **error)
{
    struct weft_sync *sync = reader->gathering->sync;
    /* The set's hosts were the first to be named. */
    const uint32_t index = reader->gathering->indexes.items[trace->host->index];
    const struct sync_host *entry = sync->hosts.items[index].prior;
    entry = !entry && sync->reduction ? &sync->hosts.items[index] : entry;
    const struct trace_count count = {
        weft_arena_text(&sync->arena, trace->path), index, 0,
        entry ? weft_time_minus(weft_sync_skew_ns(entry, trace), trace->shift_ns) : 0};
    if (!count.path || !VECTOR_PUSH(&sync->traces, count)) {
        return weft_fail_memory(error);
    }
    if (!weft_team_owns(sync->team, trace->set->has_openers ? trace->host->opener : index)) {
        return WEFT_OK;
    }
    TRY(trace->outline ? weft_traces_check_open(trace->set, trace->host, error) : WEFT_OK);
    struct sync_host *host = &sync->hosts.items[index];
    for (size_t i = 0; i < trace->schema->clocks.count; i++) {
        const uint64_t frequency = trace->schema->clocks.items[i]->frequency;
        host->tick_ns = MAXIMUM(host->tick_ns, (int64_t)((NS_PER_SECOND - 1) / frequency) + 1);
    }
    for (size_t i = 0; i < trace->class_count; i++) {
        TRY(bind_class(reader, &trace->classes[i], error));
    }
    for (size_t i = 0; i < trace->streams.count; i++) {
        TRY(weft_sweep_add(sweep, &trace->streams.items[i], error));
    }
    return WEFT_OK;
}

static enum weft_status share_findings(const struct event_reader *reader, struct weft_error **error)
{
    struct weft_sync *sync = reader->gathering->sync;
    for (size_t host = 0; host < reader->gathering->traces->hosts.count; host++) {
        for (size_t i = 0; i < reader->owners[host].count; i++) {
            if (!VECTOR_PUSH(&sync->owners, reader->owners[host].items[i])) {
                return weft_fail_memory(error);
            }
        }
    }
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(sync->team, &sync->owners, &status, error);
    for (size_t i = 0; (sync->flags & WEFT_SYNC_STATISTICS) && i < sync->traces.count; i++) {
        TRY(status);
        status = weft_team_sum(sync->team, &sync->traces.items[i].events, 1, error);
    }
    return status;
}

static enum weft_status read_all(struct event_reader *reader, struct sweep *sweep,
                                 struct weft_error **error)
{
    for (size_t i = 0; i < sweep->traces->traces.count; i++) {
        TRY(add_trace(reader, sweep->traces->traces.items[i], sweep, error));
    }
    TRY(weft_sweep_run(sweep, error));
    return share_findings(reader, error);
}

enum weft_status weft_gather_events(struct gathering *gathering, struct weft_error **error)
{
    const struct weft_traces *traces = gathering->traces;
    struct event_reader reader = {.gathering = gathering, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct arena *arena = &reader.arena;
    reader.bindings = weft_arena_array(arena, traces->class_count + 1, sizeof(void *));
    reader.harvests = weft_arena_array(arena, traces->options.threads, sizeof *reader.harvests);
    reader.owners = weft_arena_array(arena, traces->hosts.count + 1, sizeof *reader.owners);
    struct sweep sweep = {
        .traces = traces, .window = gathering->options->window, .visit = visit, .context = &reader};
    const enum weft_status status = reader.bindings && reader.harvests && reader.owners
                                        ? read_all(&reader, &sweep, error)
                                        : weft_fail_memory(error);
    for (size_t i = 0; reader.harvests && i < traces->options.threads; i++) {
        VECTOR_RELEASE(&reader.harvests[i].sightings);
        VECTOR_RELEASE(&reader.harvests[i].owners);
    }
    for (size_t i = 0; reader.owners && i < traces->hosts.count; i++) {
        VECTOR_RELEASE(&reader.owners[i]);
    }
    weft_sweep_release(&sweep);
    weft_arena_release(arena);
    pthread_mutex_destroy(&reader.lock);
    return status;
}
