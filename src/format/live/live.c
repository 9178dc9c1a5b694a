#include <weft/live.h>

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/options.h"
#include "format/ctf/format.h"
#include "format/formats.h"
#include "format/live/mirror.h"
#include "trace/set.h"
#include "trace/steps.h"

enum {
    PAUSE_MS = 50,
    ROUNDS_AFTER_STOP = 4, /* for new streams and a short backlog; a long one is left */
};

struct weft_live {
    struct arena arena;
    bool has_ended;
    bool is_in_steps;
    struct steps steps;
    struct mirror mirror;
};

static enum weft_status attach(struct weft_live *live, const char *url, struct weft_error **error)
{
    struct mirror *mirror = &live->mirror;
    TRY(weft_live_url_parse(url, &live->arena, &mirror->url, error));
    mirror->relay.name = mirror->url.text;
    TRY(weft_socket_connect(mirror->url.relay, mirror->url.port, mirror->relay.name,
                            mirror->relay.stop, &mirror->relay.descriptor, error));
    return weft_mirror_attach(mirror, error);
}

enum weft_status weft_live_open(const char *url, const struct weft_live_options *options,
                                struct weft_live **live, struct weft_error **error)
{
    struct weft_live_options known;
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_LIVE_FROM_NOW | WEFT_LIVE_IN_STEPS, error));
    struct weft_live *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->mirror.relay =
        (struct relay){.descriptor = -1, .stop = {known.should_stop, known.context}};
    made->mirror.from_now = known.flags & WEFT_LIVE_FROM_NOW;
    made->is_in_steps = known.flags & WEFT_LIVE_IN_STEPS;
    made->steps.first_event_ns = WEFT_TIME_UNKNOWN;
    made->steps.begin_ns = INT64_MIN;
    const enum weft_status status = attach(made, url, error);
    if (status != WEFT_OK) {
        weft_live_close(made);
        return status;
    }
    *live = made;
    return WEFT_OK;
}

static enum weft_status catch_up(struct mirror *mirror, struct weft_error **error)
{
    int rounds = 0;
    do {
        TRY(weft_mirror_update(mirror, error));
    } while (mirror->is_behind && ++rounds < ROUNDS_AFTER_STOP);
    return WEFT_END;
}

static enum weft_status receive(struct mirror *mirror, int64_t after_ns, struct weft_error **error)
{
    while (!weft_stop_requested(mirror->relay.stop)) {
        TRY(weft_mirror_update(mirror, error));
        if (weft_mirror_has_ended(mirror)) {
            TRY(weft_mirror_check_described(mirror, error));
            return WEFT_END;
        }
        if (weft_mirror_settled_ns(mirror) > after_ns) {
            return WEFT_OK;
        }
        if (!mirror->is_behind) {
            (void)poll(NULL, 0, PAUSE_MS);
        }
    }
    return catch_up(mirror, error);
}

enum weft_status weft_live_wait(struct weft_live *live, int64_t after_ns, int64_t *settled_ns,
                                struct weft_error **error)
{
    if (live->has_ended) {
        return WEFT_END;
    }
    const enum weft_status status = receive(&live->mirror, after_ns, error);
    live->has_ended = status != WEFT_OK;
    if (status == WEFT_OK) {
        *settled_ns = weft_mirror_settled_ns(&live->mirror);
    }
    return status;
}

static int compare_files(const void *left, const void *right)
{
    return strcmp(((const struct input_file *)left)->path,
                  ((const struct input_file *)right)->path);
}

/* False when memory runs out. */
static bool present(const struct live_trace *trace, struct found_trace *found)
{
    found->format = &weft_ctf_format;
    found->is_live = true;
    found->path = trace->path;
    found->path_below_input = trace->folder;
    weft_buffer_append(&found->metadata, trace->metadata.bytes, trace->described_length);
    for (size_t index = 0; index < trace->streams.count; index++) {
        const struct live_stream *stream = &trace->streams.items[index];
        const struct input_file file = {.path = stream->path,
                                        .size_bytes = stream->described_bytes,
                                        .descriptor = stream->backlog.descriptor};
        if (file.size_bytes > 0 && !VECTOR_PUSH(&found->files, file)) {
            return false;
        }
    }
    for (size_t index = 0; index < trace->warnings.count; index++) {
        if (!VECTOR_PUSH(&found->warnings, trace->warnings.items[index])) {
            return false;
        }
    }
    VECTOR_SORT(&found->files, compare_files);
    return !found->metadata.failed;
}

static enum weft_status begin_step(struct weft_live *live, struct weft_traces *traces,
                                   struct weft_error **error)
{
    struct steps *steps = traces->steps = &live->steps;
    steps->settled_ns = live->has_ended ? INT64_MIN : weft_mirror_settled_ns(&live->mirror);
    for (size_t i = 0; i < traces->hosts.count; i++) {
        const char *name = traces->hosts.items[i]->name;
        if (!weft_steps_host(steps, name)) {
            const struct host_steps host = {weft_arena_text(&live->arena, name),
                                            .start.time_ns = INT64_MIN, .next.time_ns = INT64_MIN};
            if (!host.name || !VECTOR_PUSH(&steps->hosts, host)) {
                return weft_fail_memory(error);
            }
        }
    }
    struct weft_window span = {.begin_ns = steps->first_event_ns};
    TRY(steps->begin_ns == INT64_MIN ? weft_traces_event_span(traces, &span, error) : WEFT_OK);
    steps->first_event_ns = span.begin_ns;
    return WEFT_OK;
}

/* Returns the time from which the next step needs events. */
static int64_t end_step(struct steps *steps, int64_t time_ns)
{
    steps->begin_ns = time_ns;
    if (steps->needs_all) {
        return INT64_MIN;
    }
    for (size_t i = 0; i < steps->hosts.count; i++) {
        struct host_steps *host = &steps->hosts.items[i];
        if (host->next.time_ns != INT64_MIN) {
            weft_buffer_release(&host->start.bytes);
            host->start = host->next;
            host->next = (struct checkpoint){.time_ns = INT64_MIN};
        }
        time_ns = host->has_state ? MINIMUM(time_ns, host->start.time_ns) : time_ns;
    }
    return time_ns;
}

enum weft_status weft_live_open_traces(struct weft_live *live,
                                       const struct weft_traces_options *options,
                                       struct weft_traces **traces, struct weft_error **error)
{
    *traces = NULL;
    VECTOR(struct found_trace *) found = {0};
    bool is_whole = VECTOR_RESERVE(&found, live->mirror.traces.count);
    for (size_t index = 0; is_whole && index < live->mirror.traces.count; index++) {
        const struct live_trace *trace = live->mirror.traces.items[index];
        if (trace->described_length > 0) {
            struct found_trace *made = calloc(1, sizeof *made);
            is_whole = made && present(trace, made);
            found.items[found.count] = made;
            found.count += made != NULL;
        }
    }
    enum weft_status status = WEFT_OK;
    if (!is_whole) {
        status = weft_fail_memory(error);
        for (size_t index = 0; index < found.count; index++) {
            weft_found_release(found.items[index]);
            free(found.items[index]);
        }
    } else if (found.count > 0) {
        status = weft_traces_assemble(found.items, found.count, options, traces, error);
    }
    VECTOR_RELEASE(&found);
    if (status == WEFT_OK && *traces && live->is_in_steps &&
        (status = begin_step(live, *traces, error)) != WEFT_OK) {
        weft_traces_close(*traces);
        *traces = NULL;
    }
    return status;
}

enum weft_status weft_live_forget(struct weft_live *live, int64_t time_ns,
                                  struct weft_error **error)
{
    return weft_mirror_trim(&live->mirror, time_ns, end_step(&live->steps, time_ns), error);
}

void weft_live_close(struct weft_live *live)
{
    if (!live) {
        return;
    }
    if (live->mirror.relay.descriptor >= 0) {
        close(live->mirror.relay.descriptor);
    }
    for (size_t i = 0; i < live->steps.hosts.count; i++) {
        weft_buffer_release(&live->steps.hosts.items[i].start.bytes);
        weft_buffer_release(&live->steps.hosts.items[i].next.bytes);
    }
    VECTOR_RELEASE(&live->steps.hosts);
    weft_mirror_release(&live->mirror);
    weft_arena_release(&live->arena);
    free(live);
}
