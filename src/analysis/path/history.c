/* Making histories, and choosing the thread and window of a path. */
#include "analysis/path/history.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"
#include "trace/set.h"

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
    struct timeline **timelines = calloc(traces->hosts.count + 1, sizeof(struct timeline *));
    if (!windows || !made || !timelines) {
        free(windows);
        free(made);
        free(timelines);
        return weft_fail_memory(error);
    }
    memcpy(windows, chosen.window ? chosen.window : &ALL_TIME, window_count * sizeof *windows);
    *made = (struct weft_history){
        .traces = traces,
        .windows = {windows, window_count},
        .messages = chosen.messages,
        .clocks = chosen.clocks,
        .timelines = timelines,
    };
    *history = made;
    return WEFT_OK;
}

static void forget_timeline(struct weft_history *history, size_t host)
{
    if (history->timelines[host]) {
        weft_timeline_release(history->timelines[host]);
        free(history->timelines[host]);
        history->timelines[host] = NULL;
    }
}

void weft_history_destroy(struct weft_history *history)
{
    if (!history) {
        return;
    }
    for (size_t i = 0; i < history->traces->hosts.count; i++) {
        forget_timeline(history, i);
    }
    VECTOR_RELEASE(&history->packets);
    free(history->timelines);
    free(history->windows.items);
    free(history);
}

enum weft_status weft_history_timeline(struct weft_history *history, size_t host,
                                       struct timeline **timeline, struct weft_error **error)
{
    if (!history->timelines[host]) {
        history->timelines[host] = calloc(1, sizeof(struct timeline));
        if (!history->timelines[host]) {
            return weft_fail_memory(error);
        }
        const enum weft_status status =
            weft_timeline_read(history->timelines[host], history->traces,
                               history->traces->hosts.items[host], history->windows, error);
        if (status != WEFT_OK) {
            forget_timeline(history, host);
            return status;
        }
    }
    *timeline = history->timelines[host];
    return WEFT_OK;
}

static uint64_t shared_ns(struct weft_window a, struct weft_window b)
{
    const int64_t begin_ns = MAXIMUM(a.begin_ns, b.begin_ns);
    const int64_t end_ns = MINIMUM(a.end_ns, b.end_ns);
    return begin_ns < end_ns ? (uint64_t)end_ns - (uint64_t)begin_ns : 0;
}

/* They are kept, since many paths of one thread tend to be asked for. */
static enum weft_status find_holders(struct timeline *timeline, int64_t tid,
                                     struct weft_error **error)
{
    if (timeline->holders.count > 0 && timeline->held_tid == tid) {
        return WEFT_OK;
    }
    timeline->holders.count = 0;
    timeline->held_tid = tid;
    for (size_t i = 0; i < weft_state_thread_count(timeline->state); i++) {
        const struct weft_thread *thread = weft_state_thread_at(timeline->state, i);
        if ((thread->tid == tid || thread->first_tid == tid) && !thread->is_idle &&
            !VECTOR_PUSH(&timeline->holders, thread)) {
            timeline->holders.count = 0;
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static const struct weft_thread *choose_holder(const struct timeline *timeline,
                                               struct weft_window window)
{
    const struct weft_thread *chosen = NULL;
    uint64_t longest_ns = 0;
    for (size_t i = 0; i < timeline->holders.count; i++) {
        const struct weft_thread *thread = timeline->holders.items[i];
        const uint64_t length_ns = shared_ns(weft_timeline_life(timeline, thread), window);
        if (!chosen || length_ns > longest_ns) {
            chosen = thread;
            longest_ns = length_ns;
        }
    }
    return chosen;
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
    if (!weft_windows_hold(history->windows, window)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "a path must lie inside its history's window");
    }
    struct timeline *timeline = NULL;
    TRY(weft_history_timeline(history, host->index, &timeline, error));
    if (!weft_state_recording(timeline->state)->has_switches) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         "%s: the trace does not show threads waiting; record the kernel's "
                         "sched_switch and sched_waking",
                         host->name);
    }
    TRY(find_holders(timeline, tid, error));
    const struct weft_thread *thread = choose_holder(timeline, window);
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
    made->window = close_window(window, weft_timeline_life(timeline, thread));
    const enum weft_status status = weft_path_walk(made, history, timeline, thread, error);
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
        VECTOR_RELEASE(&path->timelines);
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
