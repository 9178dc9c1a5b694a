#include "format/live/mirror.h"

#include <string.h>

#include "base/error.h"
#include "base/limits.h"

enum {
    ROUND_BYTES_PER_STREAM = 8 << 20,
    MOST_SESSIONS_SHOWN = 20,
    METADATA_PACKET_HEADER_BYTES = 37,
};

static struct live_trace *find_trace(struct mirror *mirror, const struct relay_stream *stream)
{
    for (size_t index = mirror->traces.count; index > 0; index--) {
        if (mirror->traces.items[index - 1]->id == stream->trace_id) {
            return mirror->traces.items[index - 1];
        }
    }
    struct live_trace *trace = calloc(1, sizeof *trace);
    if (!trace || !VECTOR_PUSH(&mirror->traces, trace)) {
        free(trace);
        return NULL;
    }
    trace->id = stream->trace_id;
    trace->forgotten_ns = INT64_MIN;
    trace->folder = weft_arena_text(&trace->arena, stream->folder);
    trace->path = weft_arena_printf(&trace->arena, "%s/%s", mirror->url.origin, stream->folder);
    return trace->folder && trace->path ? trace : NULL;
}

static enum weft_status add_stream(void *context, const struct relay_stream *offered,
                                   struct weft_error **error)
{
    struct mirror *mirror = context;
    /* While a session closes, the relay may offer again a stream that it has given in full. */
    if (weft_map_get(&mirror->known_streams, offered->id)) {
        return WEFT_OK;
    }
    if (++mirror->stream_count > LIMIT_STREAM_FILES) {
        return weft_fail_in(error, WEFT_ERROR_LIMIT, mirror->relay.name,
                            "the session has more than %d streams", LIMIT_STREAM_FILES);
    }
    struct live_trace *trace = find_trace(mirror, offered);
    if (!trace || !weft_map_put(&mirror->known_streams, offered->id, mirror)) {
        return weft_fail_memory(error);
    }
    if (offered->is_metadata) {
        trace->metadata_stream = offered->id;
        trace->has_metadata_stream = true;
        return WEFT_OK;
    }
    const struct live_stream stream = {
        .id = offered->id,
        .path = weft_arena_printf(&trace->arena, "%s/%s", trace->path, offered->name),
        .next.answer = RELAY_NOT_YET,
    };
    return stream.path && VECTOR_PUSH(&trace->streams, stream) ? WEFT_OK : weft_fail_memory(error);
}

static bool is_wanted(const struct mirror *mirror, const struct relay_session *session)
{
    for (size_t index = 0; index < mirror->sessions.count; index++) {
        if (mirror->sessions.items[index].id == session->id) {
            return false;
        }
    }
    return session->is_live && strcmp(session->hostname, mirror->url.hostname) == 0 &&
           strcmp(session->name, mirror->url.session) == 0;
}

static enum weft_status attach_new_sessions(struct mirror *mirror, bool from_now,
                                            struct weft_error **error)
{
    const struct relay_stream_visitor visitor = {add_stream, mirror};
    TRY(weft_relay_list(&mirror->relay, &mirror->listed, error));
    for (size_t index = 0; index < mirror->listed.count; index++) {
        if (is_wanted(mirror, &mirror->listed.items[index])) {
            struct attached_session session = {.id = mirror->listed.items[index].id};
            TRY(weft_relay_attach(&mirror->relay, session.id, from_now, visitor, &session.is_closed,
                                  error));
            if (!VECTOR_PUSH(&mirror->sessions, session)) {
                return weft_fail_memory(error);
            }
        }
    }
    return WEFT_OK;
}

static enum weft_status fail_listing_sessions(const struct mirror *mirror,
                                              struct weft_error **error)
{
    struct buffer text = {0};
    size_t shown = 0;
    for (size_t index = 0; index < mirror->listed.count && shown < MOST_SESSIONS_SHOWN; index++) {
        const struct relay_session *session = &mirror->listed.items[index];
        if (session->is_live) {
            weft_buffer_printf(&text, "%s%s/host/%s/%s", shown++ > 0 ? ", " : "",
                               mirror->url.origin, session->hostname, session->name);
        }
    }
    const enum weft_status status =
        text.failed
            ? weft_fail_memory(error)
            : weft_fail_in(error, WEFT_ERROR_INVALID, mirror->url.text, "%s; the relay has %s",
                           *mirror->url.session ? "no such live session" : "name a session",
                           shown > 0 ? text.bytes : "none");
    weft_buffer_release(&text);
    return status;
}

enum weft_status weft_mirror_attach(struct mirror *mirror, struct weft_error **error)
{
    TRY(weft_relay_greet(&mirror->relay, error));
    TRY(attach_new_sessions(mirror, mirror->from_now, error));
    return mirror->sessions.count > 0 ? WEFT_OK : fail_listing_sessions(mirror, error);
}

/* Leaves `stream->next` as RELAY_DATA if the relay does not yet have all of the packet. */
static enum weft_status fetch_packet(struct mirror *mirror, struct live_trace *trace,
                                     struct live_stream *stream, struct weft_error **error)
{
    struct backlog *backlog = &stream->backlog;
    while (backlog->partial_bytes < stream->next.size_bytes) {
        uint32_t length =
            (uint32_t)MINIMUM(stream->next.size_bytes - backlog->partial_bytes, MIRROR_READ_BYTES);
        TRY(weft_relay_read(&mirror->relay, stream->id,
                            stream->next.offset_bytes + backlog->partial_bytes, mirror->bytes,
                            &length, error));
        if (length == 0) {
            return WEFT_OK;
        }
        TRY(weft_backlog_append(backlog, mirror->bytes, length, error));
    }
    return weft_live_trace_add_packet(trace, stream, error);
}

static enum weft_status fetch_packets(struct mirror *mirror, struct live_trace *trace,
                                      struct live_stream *stream, struct weft_error **error)
{
    const uint64_t last_bytes = stream->backlog.size_bytes + ROUND_BYTES_PER_STREAM;
    while (stream->backlog.size_bytes < last_bytes) {
        if (stream->next.answer != RELAY_DATA) {
            TRY(weft_relay_next_index(&mirror->relay, stream->id, &stream->next, error));
        }
        if (stream->next.answer == RELAY_IDLE) {
            stream->arrived_cycles = MAXIMUM(stream->arrived_cycles, stream->next.end_cycles);
        }
        stream->is_closed = stream->next.answer == RELAY_CLOSED;
        if (stream->next.answer != RELAY_DATA) {
            return WEFT_OK;
        }
        const uint64_t size_bytes = stream->backlog.size_bytes;
        TRY(fetch_packet(mirror, trace, stream, error));
        if (stream->backlog.size_bytes == size_bytes) {
            return WEFT_OK;
        }
    }
    mirror->is_behind = true;
    return WEFT_OK;
}

/* Once a session is cleared, the relay sends its metadata again from the top. */
static void drop_repeated_metadata(struct live_trace *trace, size_t old_length)
{
    static const char top[] = "/* CTF 1.8";
    struct buffer *metadata = &trace->metadata;
    const size_t new_length = metadata->length - old_length;
    if (old_length > 0 && new_length >= METADATA_PACKET_HEADER_BYTES + strlen(top) &&
        memcmp(metadata->bytes + old_length + METADATA_PACKET_HEADER_BYTES, top, strlen(top)) ==
            0) {
        memmove(metadata->bytes, metadata->bytes + old_length, new_length);
        metadata->length = new_length;
        trace->checked_length = 0;
        trace->described_length = 0;
    }
}

static enum weft_status fetch_metadata(struct mirror *mirror, struct live_trace *trace,
                                       struct weft_error **error)
{
    for (enum relay_answer answer = RELAY_DATA;
         trace->has_metadata_stream && answer == RELAY_DATA;) {
        const size_t old_length = trace->metadata.length;
        TRY(weft_relay_metadata(&mirror->relay, trace->metadata_stream, &trace->metadata, &answer,
                                error));
        drop_repeated_metadata(trace, old_length);
        trace->has_metadata_stream = answer != RELAY_CLOSED;
    }
    return weft_live_trace_describe(trace, error);
}

static enum weft_status fetch_new_streams(struct mirror *mirror, struct weft_error **error)
{
    const struct relay_stream_visitor visitor = {add_stream, mirror};
    bool is_open = false;
    for (size_t index = 0; index < mirror->sessions.count; index++) {
        struct attached_session *session = &mirror->sessions.items[index];
        if (!session->is_closed) {
            TRY(weft_relay_new_streams(&mirror->relay, session->id, visitor, &session->is_closed,
                                       error));
        }
        is_open = is_open || !session->is_closed;
    }
    return is_open ? attach_new_sessions(mirror, false, error) : WEFT_OK;
}

/* The order matters. A stream reaches the relay before its first event, so asking for new ones
 * after the packets leaves none unknown that has events before those packets' ends. Likewise the
 * metadata of a packet is there before the packet is. */
enum weft_status weft_mirror_update(struct mirror *mirror, struct weft_error **error)
{
    mirror->is_behind = false;
    for (size_t index = 0; index < mirror->traces.count; index++) {
        struct live_trace *trace = mirror->traces.items[index];
        for (size_t place = 0; place < trace->streams.count; place++) {
            struct live_stream *stream = &trace->streams.items[place];
            TRY(stream->is_closed ? WEFT_OK : fetch_packets(mirror, trace, stream, error));
        }
        TRY(fetch_metadata(mirror, trace, error));
    }
    const size_t stream_count = mirror->stream_count;
    TRY(fetch_new_streams(mirror, error));
    mirror->is_behind = mirror->is_behind || mirror->stream_count > stream_count;
    return WEFT_OK;
}

bool weft_mirror_has_ended(const struct mirror *mirror)
{
    bool has_ended = true;
    for (size_t index = 0; index < mirror->sessions.count; index++) {
        has_ended = has_ended && mirror->sessions.items[index].is_closed;
    }
    for (size_t index = 0; index < mirror->traces.count; index++) {
        has_ended = has_ended && weft_live_trace_is_closed(mirror->traces.items[index]);
    }
    return has_ended;
}

enum weft_status weft_mirror_check_described(const struct mirror *mirror, struct weft_error **error)
{
    for (size_t index = 0; index < mirror->traces.count; index++) {
        const struct live_trace *trace = mirror->traces.items[index];
        for (size_t place = 0; place < trace->streams.count; place++) {
            if (!weft_live_stream_is_complete(&trace->streams.items[place])) {
                return weft_fail_in(error, WEFT_ERROR_INVALID, trace->path,
                                    "the session ended before the relay had sent the metadata of "
                                    "its last packets, which are left out");
            }
        }
    }
    return WEFT_OK;
}

/* With no stream open, time stands at the end of the last packet. */
int64_t weft_mirror_settled_ns(const struct mirror *mirror)
{
    int64_t earliest_open_ns = INT64_MAX;
    int64_t latest_ns = INT64_MIN;
    for (size_t index = 0; index < mirror->traces.count; index++) {
        const struct live_trace *trace = mirror->traces.items[index];
        for (size_t place = 0; place < trace->streams.count; place++) {
            const struct live_stream *stream = &trace->streams.items[place];
            const int64_t time_ns = weft_live_stream_settled_ns(trace, stream);
            latest_ns = MAXIMUM(latest_ns, time_ns);
            if (!stream->is_closed ||
                (trace->has_metadata_stream && !weft_live_stream_is_complete(stream))) {
                earliest_open_ns = MINIMUM(earliest_open_ns, time_ns);
            }
        }
    }
    return MINIMUM(earliest_open_ns, latest_ns);
}

static bool has_twin(const struct mirror *mirror, const struct live_trace *trace)
{
    for (size_t index = 0; index < mirror->traces.count; index++) {
        const struct live_trace *other = mirror->traces.items[index];
        if (other != trace && other->names_digest == trace->names_digest) {
            return true;
        }
    }
    return false;
}

/* With a trace for each process, most traces are soon spent. One of each kind stays, so that a
 * filter that names its events goes on making sense. */
enum weft_status weft_mirror_trim(struct mirror *mirror, int64_t given_ns, int64_t time_ns,
                                  struct weft_error **error)
{
    for (size_t index = mirror->traces.count; index > 0; index--) {
        struct live_trace **trace = &mirror->traces.items[index - 1];
        bool is_spent = false;
        (*trace)->forgotten_ns = given_ns;
        TRY(weft_live_trace_trim(*trace, time_ns, &is_spent, error));
        if (is_spent && has_twin(mirror, *trace)) {
            mirror->stream_count -= (*trace)->streams.count + 1;
            weft_live_trace_destroy(*trace);
            *trace = mirror->traces.items[--mirror->traces.count];
        }
    }
    return WEFT_OK;
}

void weft_mirror_release(struct mirror *mirror)
{
    for (size_t index = 0; index < mirror->traces.count; index++) {
        weft_live_trace_destroy(mirror->traces.items[index]);
    }
    VECTOR_RELEASE(&mirror->traces);
    VECTOR_RELEASE(&mirror->sessions);
    VECTOR_RELEASE(&mirror->listed);
    weft_map_release(&mirror->known_streams);
}
