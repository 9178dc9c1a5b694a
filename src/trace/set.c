/* The facts of an open set, and its clocks. */
#include "trace/set.h"

#include <string.h>

#include "base/error.h"
#include "trace/read_damage.h"

size_t weft_traces_host_count(const struct weft_traces *traces)
{
    return traces->hosts.count;
}

const struct weft_host *weft_traces_host(const struct weft_traces *traces, size_t index)
{
    return index < traces->hosts.count ? traces->hosts.items[index] : NULL;
}

const struct weft_host *weft_traces_find_host(const struct weft_traces *traces, const char *name)
{
    for (size_t i = 0; i < weft_traces_host_count(traces); i++) {
        if (strcmp(weft_host_name(weft_traces_host(traces, i)), name) == 0) {
            return weft_traces_host(traces, i);
        }
    }
    return NULL;
}

size_t weft_traces_trace_count(const struct weft_traces *traces)
{
    return traces->traces.count;
}

const struct weft_trace *weft_traces_trace(const struct weft_traces *traces, size_t index)
{
    return index < traces->traces.count ? traces->traces.items[index] : NULL;
}

size_t weft_traces_class_count(const struct weft_traces *traces)
{
    return traces->class_count;
}

const struct weft_class *weft_traces_class(const struct weft_traces *traces, size_t index)
{
    return index < traces->class_count ? &traces->classes[index] : NULL;
}

enum weft_status weft_traces_check(const struct weft_traces *traces, struct weft_error **error)
{
    for (size_t i = 0; i < traces->streams.count; i++) {
        if (traces->streams.items[i]->damage) {
            return weft_fail_like(error, traces->streams.items[i]->damage);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_traces_check_open(const struct weft_traces *traces,
                                        const struct weft_host *host, struct weft_error **error)
{
    for (size_t i = 0; traces->has_openers && i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        if (trace->outline && (!host || trace->host == host)) {
            return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, trace->path,
                                "only another rank has opened it; call weft_traces_open_host");
        }
    }
    return WEFT_OK;
}

const char *weft_host_name(const struct weft_host *host)
{
    return host->name;
}

size_t weft_host_index(const struct weft_host *host)
{
    return host->index;
}

const struct weft_host *weft_event_host(const struct weft_event *event)
{
    return event->view->stream->trace->host;
}

static bool is_valid_map(const struct weft_clock_point *points, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        int64_t rise_ns = 0;
        if (points[i].local_ns <= points[i - 1].local_ns ||
            __builtin_sub_overflow(points[i].synced_ns, points[i - 1].synced_ns, &rise_ns) ||
            rise_ns < 0) {
            return false;
        }
    }
    return count != 1;
}

enum weft_status weft_traces_map_clock(struct weft_traces *traces, size_t host_index,
                                       const struct weft_clock_point *points, size_t count,
                                       struct weft_error **error)
{
    if (host_index >= traces->hosts.count) {
        return weft_fail(error, WEFT_ERROR_USAGE, "there is no host numbered %zu", host_index);
    }
    struct weft_host *host = traces->hosts.items[host_index];
    if (!is_valid_map(points, count)) {
        return weft_fail(error, WEFT_ERROR_INVALID,
                         "the clock map of %s needs two or more points in increasing order",
                         host->name);
    }
    bool is_identity = true;
    for (size_t i = 0; i < count; i++) {
        is_identity &= points[i].local_ns == points[i].synced_ns;
    }
    const struct weft_clock_point *copy =
        weft_arena_copy(&traces->arena, points, count * sizeof *points);
    if (!copy) {
        return weft_fail_memory(error);
    }
    host->map = (struct clock_map){copy, is_identity ? 0 : count};
    return WEFT_OK;
}

void weft_traces_shift_clocks(struct weft_traces *traces, int64_t offset_ns)
{
    traces->shift_ns = offset_ns;
}

const char *weft_trace_path(const struct weft_trace *trace)
{
    return trace->path;
}

const char *weft_trace_format(const struct weft_trace *trace)
{
    return trace->format;
}

const struct weft_host *weft_trace_host(const struct weft_trace *trace)
{
    return trace->host;
}

size_t weft_trace_stream_count(const struct weft_trace *trace)
{
    return trace->streams.count;
}

uint64_t weft_trace_packet_count(const struct weft_trace *trace)
{
    uint64_t count = trace->outline ? trace->outline->packet_count : 0;
    for (size_t i = 0; i < trace->streams.count; i++) {
        count += trace->streams.items[i].packets.count;
    }
    return count;
}

const char *weft_trace_env_text(const struct weft_trace *trace, const char *name)
{
    return weft_schema_env_text(trace->schema, name);
}

const char *weft_trace_kernel_release(const struct weft_trace *trace)
{
    return trace->producer->kernel_release;
}

bool weft_trace_env_integer(const struct weft_trace *trace, const char *name, int64_t *value)
{
    const struct env_entry *entry = weft_schema_env(trace->schema, name);
    if (!entry || entry->text) {
        return false;
    }
    *value = entry->integer;
    return true;
}

size_t weft_trace_loss_count(const struct weft_trace *trace)
{
    size_t count = trace->losses.count;
    struct weft_loss damage;
    for (size_t i = 0; i < trace->streams.count; i++) {
        count += weft_read_damage_loss(&trace->streams.items[i], &damage);
    }
    return count;
}

struct weft_loss weft_trace_loss(const struct weft_trace *trace, size_t index)
{
    if (index < trace->losses.count) {
        const struct stream_loss *loss = trace->losses.items[index];
        return weft_stream_loss(loss->stream, (size_t)(loss - loss->stream->losses.items));
    }
    struct weft_loss damage = {0};
    for (size_t i = 0, count = trace->losses.count; count <= index; i++) {
        count += weft_read_damage_loss(&trace->streams.items[i], &damage);
    }
    return damage;
}

uint64_t weft_traces_content_bytes(const struct weft_traces *traces, const struct weft_host *host)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < traces->streams.count; i++) {
        const struct stream *stream = traces->streams.items[i];
        bytes += !host || stream->trace->host == host ? stream->content_bytes : 0;
    }
    return bytes;
}

enum weft_status weft_progress_advance(const struct weft_traces *traces, struct progress *progress,
                                       uint64_t bytes, struct weft_error **error)
{
    if (!traces->options.progress) {
        return WEFT_OK;
    }
    pthread_mutex_lock(weft_traces_lock(traces));
    progress->done_bytes += bytes;
    const bool goes_on = traces->options.progress(
        traces->options.progress_context, MINIMUM(progress->done_bytes, progress->total_bytes),
        progress->total_bytes);
    pthread_mutex_unlock(weft_traces_lock(traces));
    return goes_on ? WEFT_OK : weft_fail(error, WEFT_ERROR_CANCELLED, "interrupted");
}

bool weft_progress_until_flag(void *flag, uint64_t done_bytes, uint64_t total_bytes)
{
    (void)done_bytes;
    (void)total_bytes;
    return __atomic_load_n((const int *)flag, __ATOMIC_RELAXED) == 0;
}
