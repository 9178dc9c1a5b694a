/* Which of a result's clocks a host of some traces has. Names will not do: hosts of one hostname
 * are numbered by their paths, and those with none are named after their folders. */
#include <string.h>

#include "sync/sync.h"
#include "trace/group.h"

/* From the weakest evidence to the strongest. */
enum likeness {
    UNLIKE,
    SAME_BOOT,
    SAME_NAME, /* where nothing else is stated */
    SAME_HOSTNAME,
    SAME_TRACES,
};

/* NAME, or NAME-2 and so on. */
static bool is_numbered_from(const char *name, const char *plain)
{
    const size_t length = strlen(plain);
    if (strncmp(name, plain, length) != 0) {
        return false;
    }
    const char *rest = name + length;
    return !*rest || (rest[0] == '-' && rest[1] > '0' &&
                      !rest[1 + strspn(rest + 1, "0123456789")] && strcmp(rest, "-1") != 0);
}

static bool is_a_hostname(const struct weft_traces *traces, const char *name)
{
    for (size_t i = 0; i < traces->hosts.count; i++) {
        if (weft_same_text(traces->hosts.items[i]->clock.hostname, name)) {
            return true;
        }
    }
    return false;
}

/* An old or hand-written file, a capture or a list gives only names. */
static enum likeness compare_names(const struct sync_host *entry, const struct weft_host *host,
                                   const struct weft_traces *traces)
{
    const char *plain = host->plain_name;
    return is_numbered_from(entry->name, plain) &&
                   (strcmp(entry->name, plain) == 0 || !is_a_hostname(traces, entry->name))
               ? SAME_NAME
               : UNLIKE;
}

static enum likeness compare(const struct sync_host *entry, const struct weft_host *host,
                             const struct weft_traces *traces)
{
    const struct clock_identity *known = &entry->identity;
    const struct clock_identity *own = &host->clock;
    if (!entry->has_identity) {
        return compare_names(entry, host, traces);
    }
    if (!weft_same_text(known->uid, own->uid)) {
        return UNLIKE;
    }
    if (!weft_same_text(known->hostname, own->hostname)) {
        return known->is_of_one_boot && own->is_of_one_boot ? SAME_BOOT : UNLIKE;
    }
    if (known->fingerprint == own->fingerprint) {
        return SAME_TRACES;
    }
    return own->hostname ? SAME_HOSTNAME : compare_names(entry, host, traces);
}

static bool have_one_map(const struct sync_host *a, const struct sync_host *b)
{
    return a->points.count == b->points.count && a->island == b->island &&
           memcmp(a->points.items, b->points.items, a->points.count * sizeof *a->points.items) == 0;
}

/* Of a host's events, on its own clock. The span is empty if there are none. */
static enum weft_status measure_host(const struct weft_traces *traces, const struct weft_host *host,
                                     struct weft_window *span, struct weft_error **error)
{
    *span = (struct weft_window){INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < traces->traces.count; i++) {
        struct weft_window own = {WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
        TRY(traces->traces.items[i]->host == host
                ? weft_trace_event_span(traces->traces.items[i], &own, error)
                : WEFT_OK);
        if (own.begin_ns != WEFT_TIME_UNKNOWN) {
            span->begin_ns = MINIMUM(span->begin_ns, own.begin_ns);
            span->end_ns = MAXIMUM(span->end_ns, own.end_ns);
        }
    }
    return WEFT_OK;
}

/* A map runs from its host's first event to its last, which may single it out. */
static enum weft_status break_tie(const struct weft_sync *sync, const struct weft_traces *traces,
                                  const struct weft_host *host, enum likeness likeness,
                                  const struct sync_host **found, struct weft_error **error)
{
    struct weft_window span;
    TRY(measure_host(traces, host, &span, error));
    size_t count = 0;
    for (size_t i = 0; i < sync->hosts.count; i++) {
        const struct sync_host *entry = &sync->hosts.items[i];
        const struct weft_window known = weft_sync_host_span(sync, i);
        if (compare(entry, host, traces) == likeness && known.begin_ns == span.begin_ns &&
            known.end_ns == span.end_ns) {
            *found = entry;
            count++;
        }
    }
    return count == 1 ? WEFT_OK
                      : weft_fail_in(
                            error, WEFT_ERROR_INVALID, sync->path,
                            "more than one of the clocks could be that of host \"%s\", and nothing "
                            "tells which; synchronise these traces again",
                            host->name);
}

static enum weft_status find_clock(const struct weft_sync *sync, const struct weft_traces *traces,
                                   const struct weft_host *host, const struct sync_host **found,
                                   struct weft_error **error)
{
    size_t named = 0;
    const bool has_name = weft_sync_find_host(sync, host->name, &named);
    *found = has_name ? &sync->hosts.items[named] : NULL;
    enum likeness best = has_name ? compare(*found, host, traces) : UNLIKE;
    if (best == SAME_TRACES) {
        return WEFT_OK;
    }
    bool is_tied = false;
    for (size_t i = 0; i < sync->hosts.count; i++) {
        const struct sync_host *entry = &sync->hosts.items[i];
        const enum likeness likeness = compare(entry, host, traces);
        if (likeness > best) {
            *found = entry;
            best = likeness;
            is_tied = false;
        }
        is_tied |= likeness == best && best != UNLIKE && !have_one_map(entry, *found);
    }
    if (best == UNLIKE) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, sync->path,
                            "there is no clock for host \"%s\": the clocks are of %s", host->name,
                            has_name ? "another recording, made on another machine or boot"
                                     : "other traces");
    }
    /* Two hosts of one name cannot both be the file's only one. */
    const bool is_contested =
        host->has_namesake && best != SAME_TRACES && !((*found)->has_identity && host->clock.uid);
    return is_tied || is_contested ? break_tie(sync, traces, host, best, found, error) : WEFT_OK;
}

static bool meets(struct weft_window span, int64_t skew_ns, struct weft_window known)
{
    return span.begin_ns != WEFT_TIME_UNKNOWN && span.end_ns != WEFT_TIME_UNKNOWN &&
           weft_time_plus(span.end_ns, skew_ns) > known.begin_ns &&
           weft_time_plus(span.begin_ns, skew_ns) < known.end_ns;
}

/* Refuses a trace that shares no instant with its host's points. */
static enum weft_status check_time(const struct weft_sync *sync, const struct weft_trace *trace,
                                   const struct sync_host *entry, struct weft_error **error)
{
    if (sync->is_hand_written || trace->host->map.count > 0 || trace->is_aligned ||
        (!sync->path && entry->identity.fingerprint == trace->host->clock.fingerprint)) {
        return WEFT_OK;
    }
    const struct weft_window known = weft_sync_host_span(sync, (size_t)(entry - sync->hosts.items));
    const int64_t skew_ns = weft_sync_skew_ns(entry, trace);
    struct weft_window span = weft_trace_packet_span(trace);
    if (meets(span, skew_ns, known)) {
        return WEFT_OK;
    }
    /* The points cover only events, which a trace may lack. */
    TRY(weft_trace_event_span(trace, &span, error));
    return span.begin_ns == WEFT_TIME_UNKNOWN || meets(span, skew_ns, known)
               ? WEFT_OK
               : weft_fail_in(error, WEFT_ERROR_INVALID, sync->path,
                              "the clocks are of another recording: a trace of %s lies outside the "
                              "time that they cover; synchronise these traces themselves",
                              trace->host->name);
}

int64_t weft_sync_skew_ns(const struct sync_host *entry, const struct weft_trace *trace)
{
    return entry->has_identity ? weft_trace_skew_ns(trace, entry->identity.origin_ns) : 0;
}

enum weft_status weft_sync_identify(const struct weft_sync *sync, const struct weft_traces *traces,
                                    const struct sync_host **entries, struct weft_error **error)
{
    for (size_t i = 0; i < traces->hosts.count; i++) {
        TRY(find_clock(sync, traces, traces->hosts.items[i], &entries[i], error));
    }
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        TRY(check_time(sync, trace, entries[trace->host->index], error));
    }
    return WEFT_OK;
}
