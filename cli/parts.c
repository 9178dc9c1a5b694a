/* Cutting a job into parts. The hosts stand end to end on a line, each as long as its packets are
 * many, and each part takes an equal stretch. A host longer than a stretch is cut in time; any
 * other goes whole to the part that holds its middle. */
#include <stdlib.h>

#include "frame.h"

enum {
    MOST_PARTS = 1 << 20
};

struct stretch {
    uint64_t begin;
    uint64_t end;
};

enum weft_status weft_cli_read_part(const struct job *job, struct part *part,
                                    struct weft_error **error)
{
    const char *text = weft_cli_value(job, "part");
    char *rest = NULL;
    const long number = strtol(text ? text : "1/1", &rest, 10);
    const long count = *rest == '/' ? strtol(rest + 1, &rest, 10) : 0;
    if (*rest || number < 1 || number > count || count > MOST_PARTS) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "--part takes K/N, with K from 1 to N and N at most %d, not '%s'", MOST_PARTS,
                    text);
    }
    *part = (struct part){(uint32_t)number - 1, (uint32_t)count};
    return WEFT_OK;
}

/* Unknown if any of its traces has no times, since no window would then select those events. */
static enum weft_status find_span(const struct weft_traces *traces, const struct weft_host *host,
                                  struct weft_window *span, struct weft_error **error)
{
    *span = (struct weft_window){INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < weft_traces_trace_count(traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(traces, i);
        if (weft_trace_host(trace) == host) {
            struct weft_window own;
            TRY(weft_trace_event_span(trace, &own, error));
            span->begin_ns = own.begin_ns < span->begin_ns ? own.begin_ns : span->begin_ns;
            span->end_ns = own.end_ns > span->end_ns ? own.end_ns : span->end_ns;
        }
    }
    return WEFT_OK;
}

static int64_t time_at(struct weft_window span, struct stretch host, uint64_t position)
{
    const uint64_t length_ns = (uint64_t)span.end_ns - (uint64_t)span.begin_ns;
    const uint64_t step_ns = length_ns / (host.end - host.begin);
    return (int64_t)((uint64_t)span.begin_ns + step_ns * (position - host.begin));
}

/* Narrows `window` to the part's share of a host; it may become empty. */
static enum weft_status narrow(const struct job *job, const struct weft_host *host,
                               struct stretch own, struct stretch taken, struct weft_window *window,
                               struct weft_error **error)
{
    struct weft_window span = {WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
    if ((job->command->uses & USES_WINDOW) && own.end - own.begin > taken.end - taken.begin) {
        TRY(find_span(job->traces, host, &span, error));
    }
    const bool timed = span.begin_ns != WEFT_TIME_UNKNOWN;
    span.begin_ns = window->begin_ns > span.begin_ns ? window->begin_ns : span.begin_ns;
    span.end_ns = window->end_ns < span.end_ns ? window->end_ns : span.end_ns;
    if (!timed || span.begin_ns >= span.end_ns) {
        const uint64_t middle = own.begin + (own.end - own.begin) / 2;
        if (middle < taken.begin || middle >= taken.end) {
            window->end_ns = window->begin_ns;
        }
        return WEFT_OK;
    }
    if (taken.begin > own.begin) {
        window->begin_ns = time_at(span, own, taken.begin);
    }
    if (taken.end < own.end) {
        window->end_ns = time_at(span, own, taken.end);
    }
    return WEFT_OK;
}

/* What a part has of one host. */
struct share {
    const struct weft_host *host;
    struct weft_window window;
};

struct shares {
    struct share *items;
    size_t count;
};

static enum weft_status collect_share(struct job *job, struct share share,
                                      struct weft_result *result, struct weft_error **error)
{
    if (share.window.begin_ns >= share.window.end_ns) {
        return WEFT_OK;
    }
    struct weft_selection piece = job->selection;
    piece.host = share.host;
    if (share.window.begin_ns != INT64_MIN || share.window.end_ns != INT64_MAX) {
        piece.window = &share.window;
    }
    TRY(weft_result_cover(result, (struct weft_piece){weft_host_name(share.host), share.window},
                          error));
    return job->command->collect(job, &piece, result, error);
}

static enum weft_status collect_shares(struct job *job, struct shares shares,
                                       struct weft_result *result, struct weft_error **error)
{
    for (size_t i = 0; i < shares.count; i++) {
        TRY(collect_share(job, shares.items[i], result, error));
    }
    return WEFT_OK;
}

/* The caller frees the items, even on failure. */
static enum weft_status list_shares(const struct job *job, struct part part, struct shares *shares,
                                    struct weft_error **error)
{
    const size_t host_count = weft_traces_host_count(job->traces);
    shares->items = calloc(host_count + 1, sizeof *shares->items);
    uint64_t *weights = shares->items ? calloc(host_count + 1, sizeof *weights) : NULL;
    if (!weights) {
        return FAIL_MEMORY(error);
    }
    uint64_t total = 0;
    for (size_t i = 0; i < weft_traces_trace_count(job->traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(job->traces, i);
        const uint64_t weight = weft_trace_packet_count(trace) + 1;
        weights[weft_host_index(weft_trace_host(trace))] += weight;
        total += weight;
    }
    /* Lengths are multiplied by the number of parts, so that every border is a whole number. */
    const struct stretch taken = {total * part.index, total * (part.index + 1)};
    struct stretch own = {0};
    enum weft_status status = WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < host_count; i++) {
        own = (struct stretch){own.end, own.end + weights[i] * part.count};
        if (own.begin < taken.end && own.end > taken.begin) {
            struct share share = {weft_traces_host(job->traces, i), job->window};
            status = narrow(job, share.host, own, taken, &share.window, error);
            shares->items[shares->count] = share;
            shares->count += share.window.begin_ns < share.window.end_ns;
        }
    }
    free(weights);
    return status;
}

static enum weft_status open_hosts(struct job *job, struct shares shares, struct weft_error **error)
{
    const size_t class_count = weft_traces_class_count(job->traces);
    for (size_t i = 0; i < shares.count; i++) {
        TRY(weft_traces_open_host(job->traces, shares.items[i].host, error));
    }
    return weft_traces_class_count(job->traces) > class_count ? weft_cli_compile_filter(job, error)
                                                              : WEFT_OK;
}

/* Some questions lead from a rank's own hosts to others. It then opens them all, and starts again.
 */
static enum weft_status collect_anew(struct job *job, struct shares shares,
                                     struct weft_result **result, struct weft_error **error)
{
    TRY(weft_result_create(result, error));
    struct weft_error *cause = NULL;
    const enum weft_status status = collect_shares(job, shares, *result, &cause);
    if (status != WEFT_ERROR_UNSUPPORTED) {
        *error = cause;
        return status;
    }
    weft_error_destroy(cause);
    weft_result_destroy(*result);
    TRY(weft_result_create(result, error));
    TRY(open_hosts(job, (struct shares){&(struct share){0}, 1}, error));
    return collect_shares(job, shares, *result, error);
}

/* Without an index, every share of a host would read all of it. So the rank that has its beginning
 * first takes only an instant, which makes the index if there is none, and hands that over. */
static enum weft_status start_cut_host(struct job *job, struct shares shares,
                                       struct weft_result **result, struct weft_error **error)
{
    struct share *last = &shares.items[shares.count > 0 ? shares.count - 1 : 0];
    const bool gives = shares.count > 0 && last->window.begin_ns == job->window.begin_ns &&
                       last->window.end_ns < job->window.end_ns && !weft_cli_has(job, "salvage");
    const bool wants = shares.count > 0 && shares.items[0].window.begin_ns > job->window.begin_ns;
    struct share instant = *last;
    if (gives) {
        struct weft_window span;
        TRY(find_span(job->traces, last->host, &span, error));
        const int64_t first_ns =
            span.begin_ns > job->window.begin_ns ? span.begin_ns : job->window.begin_ns;
        instant.window.end_ns = last->window.begin_ns =
            first_ns < last->window.end_ns ? first_ns + 1 : first_ns;
    }
    struct weft_error *cause = NULL;
    const enum weft_status status =
        collect_anew(job, (struct shares){&instant, gives}, result, &cause);
    weft_error_destroy(cause);
    if (status != WEFT_OK) {
        /* The shares will meet the fault again, unless they meet an earlier one. */
        last->window.begin_ns = instant.window.begin_ns;
        weft_result_destroy(*result);
        TRY(weft_result_create(result, error));
    }
    return weft_traces_hand_over_index(job->traces, gives ? last->host : NULL,
                                       wants ? shares.items[0].host : NULL, error);
}

enum weft_status weft_cli_collect_in_team(struct job *job, struct weft_result **result,
                                          struct weft_error **error)
{
    const struct part part = {job->sync_team->rank, job->sync_team->rank_count};
    struct shares shares = {0};
    struct weft_result *start = NULL;
    enum weft_status status = list_shares(job, part, &shares, error);
    if (status == WEFT_OK) {
        status = open_hosts(job, shares, error);
    }
    if (status == WEFT_OK) {
        status = start_cut_host(job, shares, &start, error);
    }
    if (status == WEFT_OK) {
        status = collect_anew(job, shares, result, error);
    }
    if (status == WEFT_OK) {
        status = weft_result_merge(*result, start, error);
    }
    weft_result_destroy(start);
    free(shares.items);
    return status;
}

enum weft_status weft_cli_collect(struct job *job, struct part part, struct weft_result *result,
                                  struct weft_error **error)
{
    if (part.count > 1) {
        struct shares shares = {0};
        enum weft_status status = list_shares(job, part, &shares, error);
        if (status == WEFT_OK) {
            status = collect_shares(job, shares, result, error);
        }
        free(shares.items);
        return status;
    }
    for (size_t i = 0; i < weft_traces_host_count(job->traces); i++) {
        const char *host = weft_host_name(weft_traces_host(job->traces, i));
        TRY(weft_result_cover(result, (struct weft_piece){host, job->window}, error));
    }
    return job->command->collect(job, &job->selection, result, error);
}
