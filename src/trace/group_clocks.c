/* Which hosts and traces read one clock, and what tells that clock from all others. */
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/intern.h"
#include "trace/group.h"

enum {
    NOTABLE_SKEW_NS = 1000 /* LTTng measures each trace's offset anew, to some tens of ns */
};

/* A copy's cycles may have been mapped, and so need not be the machine's. */
static bool is_copy(const struct weft_trace *trace)
{
    for (size_t i = 0; i < trace->schema->env.count; i++) {
        if (strcmp(trace->schema->env.items[i].name, "weft_copy") == 0) {
            return true;
        }
    }
    return false;
}

static int64_t origin_of(const struct weft_trace *trace)
{
    int64_t origin_ns = 0;
    return trace->producer->boot_id &&
                   weft_clock_to_ns(weft_schema_clock(trace->schema), 0, &origin_ns)
               ? origin_ns
               : WEFT_TIME_UNKNOWN;
}

uint64_t weft_trace_fingerprint(const struct weft_trace *trace)
{
    uint64_t sum = trace->outline ? trace->outline->fingerprint : 0;
    for (size_t i = 0; i < trace->streams.count; i++) {
        const struct stream *stream = &trace->streams.items[i];
        for (size_t end = 0; end < 2 && stream->packets.count > 0; end++) {
            const struct packet *packet = &stream->packets.items[end * (stream->packets.count - 1)];
            const uint64_t facts[] = {packet->begin_cycles, packet->end_cycles,
                                      packet->content_bits,
                                      (uint64_t)weft_stream_local_ns(stream, 0)};
            uint64_t mixed = stream->packets.count;
            for (size_t k = 0; k < COUNT_OF(facts); k++) {
                mixed = (mixed ^ mixed >> 29 ^ facts[k]) * UINT64_C(0x9e3779b97f4a7c15);
            }
            sum += mixed;
        }
    }
    return sum;
}

static void describe_hosts(struct weft_traces *set)
{
    for (size_t i = 0; i < set->hosts.count; i++) {
        struct weft_host *host = set->hosts.items[i];
        host->clock = (struct clock_identity){.origin_ns = WEFT_TIME_UNKNOWN, .is_raw = true};
        host->clock_owner = host;
    }
    for (size_t i = 0; i < set->traces.count; i++) {
        const struct weft_trace *trace = set->traces.items[i];
        const struct clock_schema *clock = weft_schema_clock(trace->schema);
        struct clock_identity *identity = &trace->host->clock;
        identity->uid = clock ? clock->uid : NULL;
        identity->hostname = trace->producer->hostname;
        identity->fingerprint += weft_trace_fingerprint(trace);
        identity->is_raw &= trace->producer->has_raw_clock;
        trace->host->has_kernel |= weft_trace_is_kernel(trace);
    }
}

static bool ran_at_once(const struct weft_trace *a, const struct weft_trace *b)
{
    const struct weft_window first = weft_trace_packet_span(a);
    const struct weft_window second = weft_trace_packet_span(b);
    const uint64_t skew_ns = (uint64_t)origin_of(a) - (uint64_t)origin_of(b);
    return (first.begin_ns < second.end_ns && second.begin_ns < first.end_ns) ||
           (first.begin_ns < (int64_t)((uint64_t)second.end_ns + skew_ns) &&
            (int64_t)((uint64_t)second.begin_ns + skew_ns) < first.end_ns);
}

/* Machines restored from one snapshot keep its boot id, but one kernel has one name at a time. */
static bool are_clones(struct weft_trace *const *traces, size_t count)
{
    for (size_t i = 1; i < count && weft_trace_is_kernel(traces[i]); i++) {
        for (size_t k = 0; k < i; k++) {
            if (!weft_same_text(traces[i]->producer->hostname, traces[k]->producer->hostname) &&
                ran_at_once(traces[i], traces[k])) {
                return true;
            }
        }
    }
    return false;
}

/* By boot, and first the trace whose offset the others take. */
static int compare_traces(const void *first, const void *second)
{
    const struct weft_trace *a = *(struct weft_trace *const *)first;
    const struct weft_trace *b = *(struct weft_trace *const *)second;
    int order = strcmp(a->producer->boot_id, b->producer->boot_id);
    order = order ? order : COMPARE(is_copy(a), is_copy(b));
    order = order ? order : COMPARE(weft_trace_is_kernel(b), weft_trace_is_kernel(a));
    order = order ? order
                  : COMPARE(weft_trace_packet_span(a).begin_ns, weft_trace_packet_span(b).begin_ns);
    return order ? order : COMPARE(origin_of(a), origin_of(b));
}

static void share_clock(struct weft_trace *const *traces, size_t count)
{
    const bool is_shared = !are_clones(traces, count);
    for (size_t i = 0; i < count; i++) {
        struct weft_trace *trace = traces[i];
        size_t leader = 0;
        while (!is_shared && traces[leader]->host != trace->host) {
            leader++;
        }
        if (__builtin_sub_overflow(origin_of(traces[leader]), origin_of(trace), &trace->skew_ns)) {
            trace->skew_ns = 0;
        }
        struct weft_host *host = trace->host;
        if (host->clock.origin_ns == WEFT_TIME_UNKNOWN) {
            host->clock.origin_ns = is_copy(trace) ? WEFT_TIME_UNKNOWN : origin_of(traces[leader]);
            host->clock.is_of_one_boot = is_shared;
            host->clock_owner = traces[leader]->host->clock_owner;
        }
    }
}

enum weft_status weft_group_clocks(struct weft_traces *set, struct weft_error **error)
{
    describe_hosts(set);
    VECTOR(struct weft_trace *) booted = {0};
    if (!VECTOR_RESERVE(&booted, set->traces.count)) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < set->traces.count; i++) {
        if (origin_of(set->traces.items[i]) != WEFT_TIME_UNKNOWN) {
            booted.items[booted.count++] = set->traces.items[i];
        }
    }
    VECTOR_SORT(&booted, compare_traces);
    for (size_t first = 0, end = 0; first < booted.count; first = end) {
        const struct weft_trace *leader = booted.items[first];
        while (end < booted.count &&
               strcmp(booted.items[end]->producer->boot_id, leader->producer->boot_id) == 0 &&
               is_copy(booted.items[end]) == is_copy(leader)) {
            end++;
        }
        share_clock(booted.items + first, end - first);
    }
    VECTOR_RELEASE(&booted);
    return WEFT_OK;
}

int64_t weft_trace_skew_ns(const struct weft_trace *trace, int64_t origin_ns)
{
    int64_t skew_ns = 0;
    return origin_ns == WEFT_TIME_UNKNOWN || origin_of(trace) == WEFT_TIME_UNKNOWN ||
                   is_copy(trace) || __builtin_sub_overflow(origin_ns, origin_of(trace), &skew_ns)
               ? trace->skew_ns
               : skew_ns;
}

void weft_trace_describe_skew(const struct weft_trace *trace, struct buffer *text)
{
    if (!trace->is_aligned &&
        (trace->skew_ns > NOTABLE_SKEW_NS || trace->skew_ns < -NOTABLE_SKEW_NS)) {
        const uint64_t size_ns =
            trace->skew_ns < 0 ? -(uint64_t)trace->skew_ns : (uint64_t)trace->skew_ns;
        weft_buffer_printf(
            text,
            "%s: another trace has the same clock but another offset, so these events "
            "show %" PRIu64 ".%09" PRIu64 " s too %s beside it; --sync corrects that",
            trace->path, size_ns / NS_PER_SECOND, size_ns % NS_PER_SECOND,
            trace->skew_ns < 0 ? "late" : "early");
    }
}
