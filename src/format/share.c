#include "format/share.h"

#include "base/error.h"
#include "format/open.h"
#include "format/origin.h"
#include "format/outline.h"
#include "trace/group.h"

struct sharing {
    struct schema_cache cache;
    struct wire folders; /* holds the texts of their outlines */
    struct weft_class *classes;
    size_t class_room;
};

void weft_sharing_destroy(struct sharing *sharing)
{
    if (sharing) {
        weft_schema_cache_release(&sharing->cache);
        weft_buffer_release(&sharing->folders.buffer);
        free(sharing->classes);
        free(sharing);
    }
}

static size_t first_folder_of(const struct weft_traces *set, uint32_t rank)
{
    return (size_t)((uint64_t)set->found.count * rank / set->team->rank_count);
}

static enum weft_status share_folders(struct weft_traces *set, struct weft_error **error)
{
    struct sharing *sharing = set->sharing;
    const size_t first = first_folder_of(set, set->team->rank);
    const size_t count = first_folder_of(set, set->team->rank + 1) - first;
    /* A rank without a share opens the next one meanwhile, as its work is likely to lie there. */
    const found_list own = {set->found.items + first,
                            .count = MINIMUM(MAXIMUM(count, 1), set->found.count)};
    TRY(weft_describe_folders(set, own, &sharing->cache, error));
    struct map kinds = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < count; i++) {
        own.items[i]->outline.opener = set->team->rank;
        status = weft_outline_write(&sharing->folders, own.items[i], &kinds, error);
    }
    weft_map_release(&kinds);
    TRY(status);
    size_t found_count = 0;
    TRY(weft_wire_share(&sharing->folders, set->team, TO_ALL, error));
    for (; found_count < set->found.count && weft_wire_has_more(&sharing->folders); found_count++) {
        TRY(weft_outline_read(&sharing->folders, set->found.items[found_count], error));
    }
    return found_count == set->found.count && !weft_wire_has_more(&sharing->folders)
               ? WEFT_OK
               : weft_fail(error, WEFT_ERROR_INVALID,
                           "the ranks found different traces; all must see the same inputs");
}

/* Whether two folders may hold the same events or be one trace, which only their files can show. */
static enum weft_status seek_repeats(const struct weft_traces *set, bool *may_repeat,
                                     struct weft_error **error)
{
    struct map seen = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < set->found.count; i++) {
        struct found_trace *found = set->found.items[i];
        const uint64_t likeness = found->outline.likeness;
        *may_repeat |= weft_schema_env(found->schema, COPY_ENV_ENTRY) ||
                       (likeness != 0 && weft_map_get(&seen, likeness));
        fits = weft_map_put(&seen, likeness, found);
    }
    weft_map_release(&seen);
    return fits ? WEFT_OK : weft_fail_memory(error);
}

static bool add_outlined(found_list *folders, struct found_trace *const *candidates, size_t count)
{
    bool fits = true;
    for (size_t i = 0; fits && i < count; i++) {
        fits = !candidates[i]->is_outlined || VECTOR_PUSH(folders, candidates[i]);
    }
    return fits;
}

/* Releases the list, which lacks some unless `fits`. */
static enum weft_status describe_outlined(struct weft_traces *set, found_list *folders, bool fits,
                                          struct weft_error **error)
{
    for (size_t i = 0; fits && i < folders->count; i++) {
        weft_schema_destroy(folders->items[i]->schema);
        folders->items[i]->schema = NULL;
        folders->items[i]->is_outlined = false;
    }
    const enum weft_status status =
        fits ? weft_describe_folders(set, *folders, &set->sharing->cache, error)
             : weft_fail_memory(error);
    VECTOR_RELEASE(folders);
    return status;
}

/* Ties in time go by this order, which must not be that of opening. */
static void order_streams(struct weft_traces *set)
{
    size_t count = 0;
    for (size_t i = 0; i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        for (size_t k = 0; k < trace->streams.count; k++) {
            trace->streams.items[k].index = count;
            set->streams.items[count++] = &trace->streams.items[k];
        }
    }
}

static enum weft_status fill(struct weft_traces *set, trace_list traces, struct weft_error **error)
{
    found_list folders = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < traces.count; i++) {
        fits =
            add_outlined(&folders, traces.items[i]->folders.items, traces.items[i]->folders.count);
    }
    TRY(describe_outlined(set, &folders, fits, error));
    for (size_t i = 0; i < traces.count; i++) {
        struct weft_trace *trace = traces.items[i];
        const struct found_trace *fullest = trace->fullest;
        trace->schema = fullest->schema;
        trace->outline = NULL;
        if (weft_schema_class_count(trace->schema) != fullest->outline.class_count) {
            return weft_fail_in(error, WEFT_ERROR_INVALID, fullest->path,
                                "its metadata changed while it was being read");
        }
    }
    TRY(weft_fill_traces(set, traces, error));
    order_streams(set);
    return weft_list_losses(traces, error);
}

/* What is asked of all classes, such as whether a filter names one, must get the same answer on
 * every rank. So each also opens the first trace of every kind. */
static enum weft_status open_own(struct weft_traces *set, struct weft_error **error)
{
    struct sharing *sharing = set->sharing;
    struct map kinds = {0};
    trace_list own = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        const struct folder_outline *outline = &trace->fullest->outline;
        const bool is_own =
            !trace->folders.items[0]->is_outlined || !weft_map_get(&kinds, outline->kind);
        sharing->class_room += outline->class_count;
        fits = weft_map_put(&kinds, outline->kind, trace) && (!is_own || VECTOR_PUSH(&own, trace));
    }
    weft_map_release(&kinds);
    /* Classes never move. The room of those that are not opened is never touched. */
    set->classes = sharing->classes = calloc(sharing->class_room + 1, sizeof *set->classes);
    const enum weft_status status =
        fits && set->classes ? fill(set, own, error) : weft_fail_memory(error);
    VECTOR_RELEASE(&own);
    return status;
}

/* One process might not have read these events, so what is odd about them is not kept. */
static enum weft_status measure_events(struct weft_trace *trace, struct weft_window *span,
                                       struct weft_error **error)
{
    struct oddity(*known)[ODDITY_KINDS] = calloc(trace->streams.count + 1, sizeof *known);
    if (!known) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < trace->streams.count; i++) {
        memcpy(known[i], trace->streams.items[i].oddities, sizeof *known);
    }
    const enum weft_status status = weft_trace_event_span(trace, span, error);
    for (size_t i = 0; i < trace->streams.count; i++) {
        memcpy(trace->streams.items[i].oddities, known[i], sizeof *known);
    }
    free(known);
    return status;
}

static uint32_t opener_of(const struct weft_trace *trace)
{
    return (uint32_t)trace->folders.items[0]->outline.opener;
}

static enum weft_status share_traces(struct weft_traces *set, struct wire *wire,
                                     struct weft_error **error)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        if (opener_of(trace) == set->team->rank) {
            struct trace_outline outline = {weft_trace_packet_count(trace),
                                            weft_trace_fingerprint(trace),
                                            .packet_span = weft_trace_packet_span(trace)};
            TRY(measure_events(trace, &outline.event_span, error));
            WIRE(wire, i);
            WIRE(wire, outline);
        }
    }
    TRY(weft_wire_share(wire, set->team, TO_ALL, error));
    while (weft_wire_has_more(wire)) {
        size_t index = 0;
        struct trace_outline outline;
        WIRE(wire, index);
        WIRE(wire, outline);
        struct weft_trace *trace = set->traces.items[index];
        if (!trace->classes) {
            trace->outline = weft_arena_copy(&trace->arena, &outline, sizeof outline);
            trace->host = ARENA_NEW(&trace->arena, struct weft_host);
            TRY(trace->outline && trace->host ? WEFT_OK : weft_fail_memory(error));
        }
    }
    return WEFT_OK;
}

/* What opening a trace must neither use nor change. */
struct placing {
    struct weft_host *host;
    int64_t shift_ns;
};

static enum weft_status open_late(struct weft_traces *set, trace_list traces,
                                  struct weft_error **error)
{
    struct placing *placings = calloc(traces.count, sizeof *placings);
    if (!placings) {
        return weft_fail_memory(error);
    }
    const int64_t shift_ns = set->shift_ns;
    set->shift_ns = 0;
    for (size_t i = 0; i < traces.count; i++) {
        placings[i] = (struct placing){traces.items[i]->host, traces.items[i]->shift_ns};
        traces.items[i]->shift_ns = 0;
    }
    const enum weft_status status = fill(set, traces, error);
    for (size_t i = 0; i < traces.count; i++) {
        traces.items[i]->host = placings[i].host;
        traces.items[i]->shift_ns = placings[i].shift_ns;
    }
    set->shift_ns = shift_ns;
    free(placings);
    return status;
}

/* Those of `host`, or of all. With `only_own`, of the hosts that this rank answers for. */
static enum weft_status open_outlined(struct weft_traces *set, const struct weft_host *host,
                                      bool only_own, struct weft_error **error)
{
    trace_list traces = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        const bool is_wanted = trace->outline && (!host || trace->host == host) &&
                               (!only_own || trace->host->opener == set->team->rank);
        fits = !is_wanted || VECTOR_PUSH(&traces, trace);
    }
    const enum weft_status status = !fits              ? weft_fail_memory(error)
                                    : traces.count > 0 ? open_late(set, traces, error)
                                                       : WEFT_OK;
    VECTOR_RELEASE(&traces);
    return status;
}

enum weft_status weft_traces_open_host(struct weft_traces *traces, const struct weft_host *host,
                                       struct weft_error **error)
{
    return traces->has_openers ? open_outlined(traces, host, false, error) : WEFT_OK;
}

enum weft_status weft_open_shared(struct weft_traces *set, struct weft_error **error)
{
    if (!(set->sharing = malloc(sizeof *set->sharing))) {
        return weft_fail_memory(error);
    }
    *set->sharing = (struct sharing){.cache = SCHEMA_CACHE_EMPTY};
    bool may_repeat = false;
    TRY(share_folders(set, error));
    TRY(seek_repeats(set, &may_repeat, error));
    if (may_repeat) {
        found_list rest = {0};
        const bool fits = add_outlined(&rest, set->found.items, set->found.count);
        TRY(describe_outlined(set, &rest, fits, error));
        return weft_open_described(set, error);
    }
    TRY(weft_group_traces(set, error));
    TRY(open_own(set, error));
    struct wire wire = {0};
    const enum weft_status status = share_traces(set, &wire, error);
    weft_buffer_release(&wire.buffer);
    TRY(status);
    TRY(weft_group_hosts(set, error));
    for (size_t i = set->traces.count; i-- > 0;) {
        set->traces.items[i]->host->opener = opener_of(set->traces.items[i]);
    }
    set->has_openers = true;
    return open_outlined(set, NULL, true, error);
}
