/* Making histories, and choosing the thread and window of a path. */
#include "analysis/path/history.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/path/calls.h"
#include "base/bisect.h"
#include "base/error.h"
#include "base/options.h"
#include "history/lives.h"
#include "kernel/machine.h"

enum weft_status weft_history_create(const struct weft_traces *traces,
                                     const struct weft_history_options *options,
                                     struct weft_history **history, struct weft_error **error)
{
    *history = NULL;
    struct weft_history_options chosen = {0};
    TRY(weft_options_copy(&chosen, sizeof chosen, options, error));
    const size_t window_count = chosen.window ? MAXIMUM(chosen.window_count, 1) : 1;
    for (size_t i = 1; i < window_count; i++) {
        if (chosen.window[i].begin_ns < chosen.window[i - 1].end_ns) {
            return weft_fail(error, WEFT_ERROR_USAGE, "a history's windows must be in order");
        }
    }
    struct weft_window *windows = calloc(window_count, sizeof *windows);
    struct weft_history *made = calloc(1, sizeof *made);
    struct path_host **hosts = calloc(traces->hosts.count + 1, sizeof(struct path_host *));
    struct spill *spill = weft_spill_create(TRACKS_MEMORY_BYTES);
    if (!windows || !made || !hosts || !spill) {
        free(windows);
        free(made);
        free(hosts);
        weft_spill_destroy(spill);
        return weft_fail_memory(error);
    }
    memcpy(windows, chosen.window ? chosen.window : &ALL_TIME, window_count * sizeof *windows);
    *made = (struct weft_history){
        .traces = traces,
        .windows = {windows, window_count},
        .messages = chosen.messages,
        .clocks = chosen.clocks,
        .hosts = hosts,
        .spill = spill,
    };
    *history = made;
    return WEFT_OK;
}

static void destroy_host(struct path_host *host)
{
    if (host) {
        weft_tracks_close(&host->own_tracks);
        weft_map_release(&host->being_explained);
        VECTOR_RELEASE(&host->holders);
        free(host);
    }
}

void weft_history_destroy(struct weft_history *history)
{
    if (!history) {
        return;
    }
    for (size_t i = 0; i < history->traces->hosts.count; i++) {
        destroy_host(history->hosts[i]);
    }
    VECTOR_RELEASE(&history->packets);
    VECTOR_RELEASE(&history->searched);
    weft_sync_destroy(history->matched);
    free(history->hosts);
    weft_spill_destroy(history->spill);
    free(history->windows.items);
    free(history);
}

static void add_host(struct weft_history *history, struct path_host *host, struct tracks *tracks)
{
    host->host = tracks->state->host;
    host->tracks = tracks;
    host->recording = weft_state_recording(tracks->state);
    history->hosts[host->host->index] = host;
}

enum weft_status weft_history_borrow(struct weft_history *history, struct tracks *tracks,
                                     struct weft_error **error)
{
    struct path_host *host = calloc(1, sizeof *host);
    if (!host) {
        return weft_fail_memory(error);
    }
    add_host(history, host, tracks);
    return WEFT_OK;
}

enum weft_status weft_history_reach(struct weft_history *history, size_t index,
                                    struct path_host **host, struct weft_error **error)
{
    const struct weft_host *reached = history->traces->hosts.items[index];
    if (!history->hosts[index] && history->lend) {
        TRY(history->lend(history->lender, reached, error));
    }
    if (!history->hosts[index]) {
        TRY(history->team ? weft_open_for_reading(history->traces, reached, NULL, error)
                          : weft_traces_check_open(history->traces, reached, error));
        struct path_host *made = calloc(1, sizeof *made);
        const enum weft_status status =
            made ? weft_tracks_open(&made->own_tracks, history->traces, reached, history->spill,
                                    weft_call_has_timeout_result, error)
                 : weft_fail_memory(error);
        if (status != WEFT_OK) {
            destroy_host(made);
            return status;
        }
        add_host(history, made, &made->own_tracks);
    }
    *host = history->hosts[index];
    return WEFT_OK;
}

/* Whether one of the windows holds all of `span`. */
static bool windows_hold(struct windows windows, struct weft_window span)
{
    const size_t place = BISECT(i, windows.count - 1, windows.items[i].end_ns <= span.begin_ns);
    return span.begin_ns == span.end_ns ||
           (span.begin_ns < span.end_ns && windows.items[place].begin_ns <= span.begin_ns &&
            span.end_ns <= windows.items[place].end_ns);
}

static uint64_t shared_ns(struct weft_window a, struct weft_window b)
{
    const int64_t begin_ns = MAXIMUM(a.begin_ns, b.begin_ns);
    const int64_t end_ns = MINIMUM(a.end_ns, b.end_ns);
    return begin_ns < end_ns ? (uint64_t)end_ns - (uint64_t)begin_ns : 0;
}

static int compare_holders(const void *left, const void *right)
{
    const struct tid_holder *a = left;
    const struct tid_holder *b = right;
    return a->tid != b->tid ? COMPARE(a->tid, b->tid) : COMPARE(a->thread->index, b->thread->index);
}

static bool list_holders(struct path_host *host)
{
    bool fits = true;
    for (size_t i = 0; fits && i < weft_state_thread_count(host->tracks->state); i++) {
        const struct weft_thread *thread = weft_state_thread_at(host->tracks->state, i);
        fits = thread->is_idle ||
               (VECTOR_PUSH(&host->holders, (struct tid_holder){thread->tid, thread}) &&
                (thread->first_tid == thread->tid ||
                 VECTOR_PUSH(&host->holders, (struct tid_holder){thread->first_tid, thread})));
    }
    host->holders.count = fits ? host->holders.count : 0;
    VECTOR_SORT(&host->holders, compare_holders);
    return fits;
}

enum weft_status weft_history_find_thread(struct path_host *host, int64_t tid,
                                          struct weft_window window,
                                          const struct weft_thread **thread,
                                          struct weft_error **error)
{
    *thread = NULL;
    weft_tracks_load(host->tracks, window);
    TRY(weft_tracks_check(host->tracks, error));
    if (host->holders.count == 0 && !list_holders(host)) {
        return weft_fail_memory(error);
    }
    const struct tid_holder *holders = host->holders.items;
    const size_t place = BISECT(i, host->holders.count, holders[i].tid < tid);
    uint64_t longest_ns = 0;
    for (size_t i = place; i < host->holders.count && holders[i].tid == tid; i++) {
        const uint64_t length_ns =
            shared_ns(weft_thread_life(host->tracks->state, holders[i].thread), window);
        if (!*thread || length_ns > longest_ns) {
            *thread = holders[i].thread;
            longest_ns = length_ns;
        }
    }
    return WEFT_OK;
}

static struct weft_window close_window(struct weft_window window, struct weft_window life)
{
    if (window.begin_ns == INT64_MIN) {
        window.begin_ns = MINIMUM(life.begin_ns, window.end_ns);
    }
    if (window.end_ns == INT64_MAX) {
        window.end_ns = MAXIMUM(life.end_ns, window.begin_ns);
    }
    return window;
}

enum weft_status weft_path_create(struct weft_history *history, const struct weft_host *host,
                                  int64_t tid, struct weft_window window, struct weft_path **path,
                                  struct weft_error **error)
{
    *path = NULL;
    if (!windows_hold(history->windows, window)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "a path must lie inside its history's window");
    }
    struct path_host *reached = NULL;
    TRY(weft_history_reach(history, host->index, &reached, error));
    if (!reached->recording->has_switches) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         "%s: the trace does not show threads waiting; record the kernel's "
                         "sched_switch and sched_waking",
                         host->name);
    }
    const struct weft_thread *thread = NULL;
    TRY(weft_history_find_thread(reached, tid, window, &thread, error));
    if (!thread) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         tid == 0 ? "%s: thread %" PRId64 " is the idle thread, which never waits"
                                  : "%s: there is no thread %" PRId64 "; 'weft top' lists them",
                         host->name, tid);
    }
    struct weft_path *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->window = close_window(window, weft_thread_life(reached->tracks->state, thread));
    const enum weft_status status = weft_path_walk(made, history, reached, thread, error);
    if (status != WEFT_OK) {
        weft_path_destroy(made);
        return status;
    }
    *path = made;
    return WEFT_OK;
}

void weft_path_destroy(struct weft_path *path)
{
    if (path) {
        VECTOR_RELEASE(&path->segments);
        VECTOR_RELEASE(&path->hosts);
        VECTOR_RELEASE(&path->waits);
        VECTOR_RELEASE(&path->innermost_waits);
        weft_intern_release(&path->details);
        free(path);
    }
}

size_t weft_path_segment_count(const struct weft_path *path)
{
    return path->segments.count;
}

const struct weft_path_segment *weft_path_segment(const struct weft_path *path, size_t index)
{
    return &path->segments.items[index];
}

const char *weft_path_state_name(enum weft_path_state state)
{
    static const char *const names[] = {
        "unknown", "running", "preempted", "woken", "timer", "disk", "network", "interrupt",
    };
    return (size_t)state < COUNT_OF(names) ? names[state] : NULL;
}
