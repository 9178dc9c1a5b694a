/* Shares out a selection, to a pass for each host or for some slices of an indexed one. */
#include "engine/analysis/collect.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "engine/analysis/pass.h"
#include "history/history.h"
#include "table/result.h"

enum {
    PERIOD_LIMIT = 1000000,
    LEAST_SLICES_OF_PASS = 4, /* fewer would not repay its start */
};

struct collection {
    struct pass_request request;
    struct weft_result *result;
    pthread_mutex_t lock;
    bool may_cut;         /* every question's windows add up */
    bool is_uncut;        /* no question's do */
    VECTOR(int64_t) cuts; /* of the one host's window, with both its ends */
};

static enum weft_status collect_piece(void *context, size_t index, uint32_t worker,
                                      struct weft_error **error)
{
    (void)worker;
    struct collection *collection = context;
    struct pass_request request = collection->request;
    if (request.host) {
        request.window =
            (struct weft_window){collection->cuts.items[index], collection->cuts.items[index + 1]};
    } else {
        request.host = request.traces->hosts.items[index];
    }
    struct weft_result *own = NULL;
    TRY(weft_result_create(&own, error));
    own->series = collection->result->series;
    /* Hosts have no class in common, but pieces do. */
    const size_t class_count =
        request.counts && collection->request.host ? request.traces->class_count : 0;
    uint64_t *counts = calloc(class_count + 1, sizeof *counts);
    request.counts = class_count > 0 ? counts : request.counts;
    enum weft_status status =
        counts ? weft_pass_host(&request, own, error) : weft_fail_memory(error);
    if (status == WEFT_OK) {
        pthread_mutex_lock(&collection->lock);
        for (size_t i = 0; i < class_count; i++) {
            collection->request.counts[i] += counts[i];
        }
        status = weft_result_merge(collection->result, own, error);
        pthread_mutex_unlock(&collection->lock);
    }
    free(counts);
    weft_result_destroy(own);
    return status;
}

/* A time series ends with the events, and starts with them unless it is told where. */
static enum weft_status close_series(struct pass_request *request, int64_t period_ns,
                                     struct weft_error **error)
{
    struct weft_window span = {0};
    TRY(weft_traces_event_span(request->traces, &span, error));
    if (span.begin_ns == WEFT_TIME_UNKNOWN) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED, "--every needs events that have times");
    }
    struct weft_window *whole = &request->whole;
    whole->begin_ns = whole->begin_ns == INT64_MIN ? span.begin_ns : whole->begin_ns;
    whole->end_ns = whole->end_ns == INT64_MAX ? span.end_ns : whole->end_ns;
    const int64_t begin_ns = MAXIMUM(whole->begin_ns, span.begin_ns);
    const int64_t end_ns = MAXIMUM(begin_ns, MINIMUM(whole->end_ns, span.end_ns));
    const uint64_t periods = ((uint64_t)end_ns - (uint64_t)begin_ns) / (uint64_t)period_ns;
    if (periods > PERIOD_LIMIT) {
        return weft_fail(error, WEFT_ERROR_LIMIT,
                         "--every would make %" PRIu64 " periods, and the limit is %d; choose a "
                         "longer period, or a window with --begin and --end",
                         periods, PERIOD_LIMIT);
    }
    return WEFT_OK;
}

/* So that a wrong argument is refused before any reading. */
static enum weft_status check_questions(struct collection *collection, struct weft_error **error)
{
    struct pass_request *request = &collection->request;
    for (size_t i = 0, keeper_count = 0; i < request->question_count; i++) {
        struct weft_run run = {.traces = request->traces};
        const enum weft_status status =
            weft_run_prepare(&run, &request->questions[i], collection->result, error);
        collection->may_cut &= (run.kinds & WEFT_FACTS_ADD_UP) != 0;
        collection->is_uncut &= (run.kinds & WEFT_FACTS_UNCUT) != 0;
        keeper_count += run.keeper != NULL;
        collection->may_cut &= keeper_count <= 1;
        const int64_t period_ns = run.period_ns;
        weft_run_release(&run);
        TRY(status);
        if (period_ns > 0) {
            TRY(close_series(request, period_ns, error));
        }
    }
    return WEFT_OK;
}

static bool cut_at_borders(struct collection *collection, const border_times *borders_ns)
{
    const struct weft_window window = collection->request.window;
    size_t first = 0;
    size_t end = 0;
    for (size_t i = 0; i < borders_ns->count; i++) {
        first += borders_ns->items[i] <= window.begin_ns;
        end += borders_ns->items[i] < window.end_ns;
    }
    const size_t inside = end - MINIMUM(first, end);
    const size_t count = MINIMUM(collection->request.threads, inside / LEAST_SLICES_OF_PASS);
    bool fits = VECTOR_PUSH(&collection->cuts, window.begin_ns);
    for (size_t i = 1; fits && i < count; i++) {
        fits = VECTOR_PUSH(&collection->cuts, borders_ns->items[first + inside * i / count]);
    }
    return fits && VECTOR_PUSH(&collection->cuts, window.end_ns);
}

static enum weft_status find_cuts(struct collection *collection, struct weft_error **error)
{
    border_times borders_ns = {0};
    enum weft_status status = weft_pass_find_borders(&collection->request, &borders_ns, error);
    if (status == WEFT_OK && !cut_at_borders(collection, &borders_ns)) {
        status = weft_fail_memory(error);
    }
    VECTOR_RELEASE(&borders_ns);
    return status;
}

static enum weft_status share_out(struct collection *collection, struct weft_error **error)
{
    struct pass_request *request = &collection->request;
    const uint32_t threads = request->threads;
    size_t count = request->traces->hosts.count;
    if (request->host) {
        const bool may_cut = collection->may_cut && threads > 1 &&
                             weft_host_is_large(request->traces, request->host);
        TRY(may_cut ? find_cuts(collection, error) : WEFT_OK);
        if (collection->cuts.count <= 2) {
            return weft_pass_host(request, collection->result, error);
        }
        count = collection->cuts.count - 1;
        request->row_limit = 0;
    }
    /* Threads that no piece would keep busy help with reading. */
    request->threads = (uint32_t)(threads / MAXIMUM(count, 1));
    return weft_parallel_for(threads, count, collect_piece, collection, error);
}

enum weft_status weft_collect_and_count(const struct weft_traces *traces,
                                        const struct weft_question *questions,
                                        size_t question_count,
                                        const struct weft_selection *selection,
                                        const struct weft_window *whole, struct weft_result *result,
                                        uint64_t *counts, struct weft_error **error)
{
    struct weft_selection chosen = {0};
    TRY(weft_options_copy(&chosen, sizeof chosen, selection, error));
    const struct weft_window window =
        chosen.window ? *chosen.window : (struct weft_window){INT64_MIN, INT64_MAX};
    const struct weft_host *host = traces->hosts.count == 1 ? traces->hosts.items[0] : chosen.host;
    if (counts && (chosen.filter || !weft_window_is_whole(window))) {
        TRY(weft_count(traces, selection, counts, error));
        counts = NULL;
    } else if (counts) {
        memset(counts, 0, traces->class_count * sizeof *counts);
    }
    struct progress progress = {0, weft_traces_content_bytes(traces, host)};
    const uint32_t threads = traces->options.threads;
    struct collection collection = {
        .request = {traces, host, questions, question_count, chosen.filter, window,
                    whole ? *whole : window, threads, &progress, result->row_limit, counts},
        .result = result,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .may_cut = true,
        .is_uncut = !counts && whole,
    };
    TRY(check_questions(&collection, error));
    if (collection.is_uncut) {
        if (window.begin_ns > whole->begin_ns) {
            return WEFT_OK;
        }
        collection.request.window = *whole;
    }
    const enum weft_status status = share_out(&collection, error);
    VECTOR_RELEASE(&collection.cuts);
    pthread_mutex_destroy(&collection.lock);
    return status;
}

enum weft_status weft_analysis_collect(const struct weft_traces *traces,
                                       const struct weft_question *questions, size_t question_count,
                                       const struct weft_selection *selection,
                                       const struct weft_window *whole, struct weft_result *result,
                                       struct weft_error **error)
{
    struct weft_analysis analysis = {0};
    TRY(question_count == 1 ? weft_question_check(questions, &analysis, error) : WEFT_OK);
    if (analysis.collect) {
        struct weft_selection chosen;
        TRY(weft_options_copy(&chosen, sizeof chosen, selection, error));
        chosen.size = sizeof chosen;
        const struct weft_inquiry piece = {sizeof piece, traces, .selection = &chosen};
        return analysis.collect(questions, &piece, result, error);
    }
    return weft_collect_and_count(traces, questions, question_count, selection, whole, result, NULL,
                                  error);
}
