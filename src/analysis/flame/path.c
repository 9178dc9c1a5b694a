/* Time along critical paths: each waiting thread's stack carries that of the one it waits for. */
#include <string.h>

#include <weft/path.h>

#include "analysis/flame/flame.h"

struct link {
    const struct weft_host *host;
    const struct weft_thread *thread; /* NULL if the path does not show who it was */
};

struct walk {
    struct flame *flame;
    struct weft_history *history;
    VECTOR(struct link) chain; /* by depth */
};

static enum weft_status load_host(struct flame *flame, struct flame_host *host,
                                  struct weft_error **error)
{
    if (!host->is_loaded && weft_flame_uses_spans(flame, host)) {
        TRY(weft_flame_pass(flame, host, error));
    }
    return weft_flame_load(flame, host, error);
}

static void put_label(struct flame *flame, const char *first, const char *second, const char *host)
{
    struct buffer text = {0};
    weft_buffer_printf(&text, "%s%s%s%s", first, second, host ? " on " : "", host ? host : "");
    const struct interned *label =
        text.failed ? NULL : weft_intern(&flame->texts, text.bytes, text.length);
    weft_buffer_release(&text);
    flame->failed |= !label;
    weft_flame_put(flame, PIECE_LABEL, label ? label->bytes : "", 0);
}

static void put_state(struct flame *flame, const struct weft_path_segment *segment)
{
    const char *holder = segment->holder && !weft_thread_is_idle(segment->holder)
                             ? weft_thread_name(segment->holder)
                             : NULL;
    if (holder) {
        put_label(flame, "CPU held by ", holder, NULL);
    } else if (segment->state == WEFT_PATH_PREEMPTED || segment->state == WEFT_PATH_WOKEN) {
        weft_flame_put(flame, PIECE_LABEL, "waiting for a CPU", 0);
    } else {
        weft_flame_put(flame, PIECE_LABEL, weft_path_state_name(segment->state), 0);
    }
}

/* Adds one thread of the chain to the line, and ends `*span` where its spans change. */
static const struct track *put_thread(const struct walk *walk, size_t depth, bool is_running,
                                      struct weft_window *span)
{
    struct flame *flame = walk->flame;
    const struct link *link = &walk->chain.items[depth];
    const struct flame_host *host = &flame->hosts[weft_host_index(link->host)];
    const struct track *track =
        weft_map_get(&host->tracks, (uint64_t)weft_thread_tid(link->thread));
    int64_t until_ns = INT64_MAX;
    const struct nest *nest = weft_track_nest(track, span->begin_ns, &until_ns);
    span->end_ns = MINIMUM(span->end_ns, until_ns);
    const size_t count =
        track && !is_running ? weft_moments_until(&track->switches, span->begin_ns) : 0;
    if (depth > 0) {
        const char *name = weft_thread_name(link->thread);
        put_label(flame, "waiting for ", name ? name : "a thread",
                  link->host != walk->chain.items->host ? weft_host_name(link->host) : NULL);
    } else if (!nest && !host->has_user_chains && flame->key != BY_THREAD) {
        weft_flame_put(flame, PIECE_THREAD, link->thread, 0);
    }
    weft_flame_put(flame, PIECE_NEST, nest, 0);
    weft_flame_put(flame, PIECE_STACK, count > 0 ? track->switches.items[count - 1].what : NULL, 0);
    return track;
}

/* Most runs are too short to have a sample. So the time of all those with one line is pooled, and
 * shared among all their samples. */
static void add_run(struct flame *flame, const struct track *track, struct weft_window span)
{
    weft_flame_put(flame, PIECE_POOL, NULL, 0);
    weft_flame_add(flame, (struct amount){.total_ns = span.end_ns - span.begin_ns});
    const size_t pieces = flame->line.count;
    for (size_t i = track ? weft_moments_until(&track->samples, span.begin_ns - 1) : 0;
         track && i < track->samples.count && track->samples.items[i].time_ns < span.end_ns; i++) {
        weft_flame_put(flame, PIECE_STACK, track->samples.items[i].what, 0);
        weft_flame_add(flame, (struct amount){.samples = 1});
        flame->line.count = pieces;
    }
}

static void add_segment(const struct walk *walk, const struct weft_path_segment *segment)
{
    struct flame *flame = walk->flame;
    const bool is_running = segment->state == WEFT_PATH_RUNNING;
    const int64_t end_ns = MINIMUM(segment->end_ns, flame->window.end_ns);
    for (struct weft_window span = {MAXIMUM(segment->begin_ns, flame->window.begin_ns), end_ns};
         span.begin_ns < end_ns; span = (struct weft_window){span.end_ns, end_ns}) {
        const struct track *track = NULL;
        flame->line.count = 0;
        if (flame->key >= BY_HOST) {
            weft_flame_put(flame, PIECE_ROOT, walk->chain.items->thread, 0);
        }
        for (size_t depth = 0; depth <= segment->depth; depth++) {
            if (walk->chain.items[depth].thread) {
                track = put_thread(walk, depth, is_running && depth == segment->depth, &span);
            }
        }
        if (is_running) {
            add_run(flame, track, span);
            continue;
        }
        if (segment->syscall && (!track || track->switches.count == 0)) {
            weft_flame_put(flame, PIECE_LABEL, segment->syscall, 0);
        }
        put_state(flame, segment);
        weft_flame_add(flame, (struct amount){span.end_ns - span.begin_ns,
                                              span.begin_ns == segment->begin_ns, 0});
    }
}

/* Backwards, as a thread shows on the path only after those that it waited for. */
static enum weft_status add_segments(struct walk *walk, const struct weft_path *path,
                                     struct weft_error **error)
{
    struct flame *flame = walk->flame;
    const size_t count = weft_path_segment_count(path);
    struct link root = {0};
    for (size_t i = 0; i < count; i++) {
        const struct weft_path_segment *segment = weft_path_segment(path, i);
        TRY(load_host(flame, &flame->hosts[weft_host_index(segment->host)], error));
        root = segment->depth == 0 ? (struct link){segment->host, segment->thread} : root;
    }
    walk->chain.count = 0;
    flame->failed |= !VECTOR_PUSH(&walk->chain, root);
    for (size_t left = count; left > 0 && !flame->failed; left--) {
        const struct weft_path_segment *segment = weft_path_segment(path, left - 1);
        if (!VECTOR_RESERVE(&walk->chain, (size_t)segment->depth + 1)) {
            return weft_fail_memory(error);
        }
        while (walk->chain.count < segment->depth) {
            walk->chain.items[walk->chain.count++] = (struct link){0};
        }
        walk->chain.items[segment->depth] = (struct link){segment->host, segment->thread};
        walk->chain.count = (size_t)segment->depth + 1;
        add_segment(walk, segment);
    }
    return flame->failed ? weft_fail_memory(error) : WEFT_OK;
}

static enum weft_status add_path(struct walk *walk, const struct weft_host *host, int64_t tid,
                                 struct weft_window window, struct weft_error **error)
{
    const struct flame *flame = walk->flame;
    if (window.end_ns <= flame->window.begin_ns || window.begin_ns >= flame->window.end_ns) {
        return WEFT_OK;
    }
    struct weft_path *path = NULL;
    struct weft_error *failure = NULL;
    enum weft_status status = weft_path_create(walk->history, host, tid, window, &path, &failure);
    /* Another host may have that thread, or the events that this one lacks. */
    if (status == WEFT_ERROR_UNSUPPORTED &&
        (flame->is_chosen || weft_traces_host_count(flame->inquiry->traces) > 1)) {
        status = weft_result_warn(flame->result, weft_error_message(failure), error);
    } else {
        status =
            status == WEFT_OK ? add_segments(walk, path, error) : weft_fail_like(error, failure);
    }
    weft_error_destroy(failure);
    weft_path_destroy(path);
    return status;
}

struct root {
    int64_t tid;
    struct weft_window window;
};

static int compare_roots(const void *left, const void *right)
{
    return COMPARE(((const struct root *)left)->window.begin_ns,
                   ((const struct root *)right)->window.begin_ns);
}

/* In time order, which is how the history is best read. */
static enum weft_status add_host(struct walk *walk, const struct flame_host *host,
                                 struct weft_error **error)
{
    struct flame *flame = walk->flame;
    VECTOR(struct root) roots = {0};
    bool fits = flame->is_chosen ||
                VECTOR_PUSH(&roots, ((struct root){flame->tid, {INT64_MIN, INT64_MAX}}));
    for (size_t i = 0; i < host->tracks.capacity; i++) {
        const struct track *track = host->tracks.entries[i].value;
        for (size_t k = 0; fits && track && k < track->chosen.count; k++) {
            fits = VECTOR_PUSH(&roots, ((struct root){track->tid, track->chosen.items[k]}));
        }
    }
    VECTOR_SORT(&roots, compare_roots);
    enum weft_status status = fits ? WEFT_OK : weft_fail_memory(error);
    for (size_t i = 0; status == WEFT_OK && i < roots.count; i++) {
        status = add_path(walk, host->host, roots.items[i].tid, roots.items[i].window, error);
    }
    VECTOR_RELEASE(&roots);
    return status == WEFT_OK ? weft_flame_store(flame, host->host, NULL, error) : status;
}

enum weft_status weft_flame_add_paths(struct flame *flame, struct weft_error **error)
{
    const struct weft_traces *traces = flame->inquiry->traces;
    const struct weft_history_options options = {.size = sizeof options,
                                                 .clocks = flame->inquiry->clocks};
    struct walk walk = {.flame = flame};
    if (flame->selection.filter) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "along a path --filter chooses spans, so it needs --span or --slow");
    }
    enum weft_status status = weft_history_create(traces, &options, &walk.history, error);
    for (size_t i = 0; status == WEFT_OK && i < weft_traces_host_count(traces); i++) {
        if (!flame->selection.host || flame->selection.host == flame->hosts[i].host) {
            status = add_host(&walk, &flame->hosts[i], error);
        }
    }
    weft_history_destroy(walk.history);
    VECTOR_RELEASE(&walk.chain);
    return status;
}
