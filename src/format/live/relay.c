#include "format/live/relay.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/limits.h"

/* The numbers of lttng-viewer-abi.h. All integers travel big-endian, with no padding. */
enum command {
    COMMAND_CONNECT = 1,
    COMMAND_LIST_SESSIONS = 2,
    COMMAND_ATTACH_SESSION = 3,
    COMMAND_GET_NEXT_INDEX = 4,
    COMMAND_GET_PACKET = 5,
    COMMAND_GET_METADATA = 6,
    COMMAND_GET_NEW_STREAMS = 7,
    COMMAND_CREATE_SESSION = 8,
};

enum {
    PROTOCOL_MAJOR = 2,
    PROTOCOL_MINOR = 15, /* the first to list sessions in CTF 2; older relays answer in their own */
    COMMAND_CONNECTION = 1,
    SEEK_BEGINNING = 1,
    SEEK_LAST = 2,

    REPLY_OK = 1,
    REPLY_NOT_YET = 2,
    ATTACH_ALREADY = 2,
    ATTACH_UNKNOWN = 3,
    STREAMS_HUNG_UP = 4,
    INDEX_HUNG_UP = 3,
    INDEX_INACTIVE = 5,
    INDEX_END = 6,
    METADATA_ERROR = 3,
    METADATA_HUNG_UP = 4,
    FLAG_NEW_METADATA = 1,
    FLAG_NEW_STREAM = 2,

    REQUEST_HEADER_BYTES = 16,
    LARGEST_REQUEST_BYTES = 20,
    PADDED_HOSTNAME_BYTES = 64,
    MOST_SESSIONS = 1 << 16,
    PATIENCE_MS = 3000, /* for a reply, once the user has asked to stop */
};

static uint64_t load(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t index = 0; index < size; index++) {
        value = value << 8 | bytes[index];
    }
    return value;
}

static void store(uint8_t *bytes, size_t size, uint64_t value)
{
    for (size_t index = size; index > 0; index--, value >>= 8) {
        bytes[index - 1] = (uint8_t)value;
    }
}

/* After a transfer that gave `count`, which is not positive. */
static enum weft_status await(const struct relay *relay, ssize_t count, short events,
                              struct weft_error **error)
{
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        return count == 0 ? weft_fail_in(error, WEFT_ERROR_SYSTEM, relay->name,
                                         "the relay closed the connection")
                          : weft_fail_errno(error, errno, relay->name, "reach the relay any more");
    }
    struct pollfd watched = {.fd = relay->descriptor, .events = events};
    if (poll(&watched, 1, PATIENCE_MS) != 0 ||
        weft_descriptor_wait(relay->descriptor, events, relay->stop)) {
        return WEFT_OK;
    }
    return weft_fail_in(error, WEFT_ERROR_CANCELLED, relay->name, "the relay does not answer");
}

static enum weft_status receive(const struct relay *relay, void *bytes, size_t length,
                                struct weft_error **error)
{
    for (size_t done = 0; done < length;) {
        const ssize_t count = recv(relay->descriptor, (char *)bytes + done, length - done, 0);
        if (count > 0) {
            done += (size_t)count;
        } else {
            TRY(await(relay, count, POLLIN, error));
        }
    }
    return WEFT_OK;
}

/* A request's body is the first `length` bytes of these three. */
struct request {
    enum command command;
    size_t length;
    uint64_t first;
    uint64_t second;
    uint32_t third;
};

static enum weft_status ask(const struct relay *relay, struct request request, uint8_t *reply,
                            size_t reply_length, struct weft_error **error)
{
    uint8_t bytes[REQUEST_HEADER_BYTES + LARGEST_REQUEST_BYTES] = {0};
    store(bytes, 8, request.length);
    store(bytes + 8, 4, request.command);
    store(bytes + REQUEST_HEADER_BYTES, 8, request.first);
    store(bytes + REQUEST_HEADER_BYTES + 8, 8, request.second);
    store(bytes + REQUEST_HEADER_BYTES + 16, 4, request.third);
    const size_t length = REQUEST_HEADER_BYTES + request.length;
    for (size_t done = 0; done < length;) {
        const ssize_t count = send(relay->descriptor, bytes + done, length - done, MSG_NOSIGNAL);
        if (count > 0) {
            done += (size_t)count;
        } else {
            TRY(await(relay, count, POLLOUT, error));
        }
    }
    return receive(relay, reply, reply_length, error);
}

static enum weft_status refused(const struct relay *relay, const char *wish, uint64_t status,
                                struct weft_error **error)
{
    return weft_fail_in(error, WEFT_ERROR_INVALID, relay->name,
                        "the relay would not %s (status %" PRIu64 ")", wish, status);
}

static enum weft_status check_limit(const struct relay *relay, uint64_t count, uint64_t limit,
                                    const char *things, struct weft_error **error)
{
    return count <= limit ? WEFT_OK
                          : weft_fail_in(error, WEFT_ERROR_LIMIT, relay->name,
                                         "the relay offers %" PRIu64 " %s; the limit is %" PRIu64,
                                         count, things, limit);
}

enum weft_status weft_relay_greet(struct relay *relay, struct weft_error **error)
{
    const uint64_t version = (uint64_t)PROTOCOL_MAJOR << 32 | PROTOCOL_MINOR;
    uint8_t reply[20];
    TRY(ask(relay, (struct request){COMMAND_CONNECT, 20, UINT64_MAX, version, COMMAND_CONNECTION},
            reply, sizeof reply, error));
    if (load(reply + 8, 4) != PROTOCOL_MAJOR) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, relay->name,
                            "this is not the live port of an LTTng 2 relay daemon");
    }
    relay->has_sized_names = load(reply + 12, 4) >= PROTOCOL_MINOR;
    TRY(ask(relay, (struct request){.command = COMMAND_CREATE_SESSION}, reply, 4, error));
    const uint64_t status = load(reply, 4);
    return status == REPLY_OK ? WEFT_OK : refused(relay, "accept a viewer", status, error);
}

/* From 2.15 on, two lengths and the trace format come first. The metadata tells the format too. */
static enum weft_status receive_names(const struct relay *relay, struct relay_session *session,
                                      struct weft_error **error)
{
    uint64_t hostname_bytes = PADDED_HOSTNAME_BYTES;
    uint64_t name_bytes = RELAY_NAME_BYTES;
    if (relay->has_sized_names) {
        uint8_t head[12];
        TRY(receive(relay, head, sizeof head, error));
        hostname_bytes = load(head, 4);
        name_bytes = load(head + 4, 4);
        TRY(check_limit(relay, MAXIMUM(hostname_bytes, name_bytes), RELAY_NAME_BYTES,
                        "bytes of a name", error));
    }
    TRY(receive(relay, session->hostname, (size_t)hostname_bytes, error));
    return receive(relay, session->name, (size_t)name_bytes, error);
}

enum weft_status weft_relay_list(const struct relay *relay, relay_sessions *sessions,
                                 struct weft_error **error)
{
    uint8_t reply[20];
    TRY(ask(relay, (struct request){.command = COMMAND_LIST_SESSIONS}, reply, 4, error));
    const uint64_t count = load(reply, 4);
    TRY(check_limit(relay, count, MOST_SESSIONS, "sessions", error));
    for (sessions->count = 0; sessions->count < count;) {
        TRY(receive(relay, reply, sizeof reply, error));
        struct relay_session session = {.id = load(reply, 8), .is_live = load(reply + 8, 4) != 0};
        TRY(receive_names(relay, &session, error));
        if (!VECTOR_PUSH(sessions, session)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status receive_streams(const struct relay *relay, uint64_t count,
                                        struct relay_stream_visitor visitor,
                                        struct weft_error **error)
{
    TRY(check_limit(relay, count, LIMIT_STREAM_FILES, "streams", error));
    for (uint64_t index = 0; index < count; index++) {
        uint8_t reply[20];
        TRY(receive(relay, reply, sizeof reply, error));
        struct relay_stream stream = {
            .id = load(reply, 8),
            .trace_id = load(reply + 8, 8),
            .is_metadata = load(reply + 16, 4) != 0,
        };
        TRY(receive(relay, stream.folder, RELAY_PATH_BYTES, error));
        TRY(receive(relay, stream.name, RELAY_NAME_BYTES, error));
        TRY(visitor.visit(visitor.context, &stream, error));
    }
    return WEFT_OK;
}

enum weft_status weft_relay_attach(const struct relay *relay, uint64_t session, bool from_now,
                                   struct relay_stream_visitor visitor, bool *is_closed,
                                   struct weft_error **error)
{
    const uint32_t seek = from_now ? SEEK_LAST : SEEK_BEGINNING;
    uint8_t reply[8];
    TRY(ask(relay, (struct request){COMMAND_ATTACH_SESSION, 20, session, 0, seek}, reply,
            sizeof reply, error));
    const uint64_t status = load(reply, 4);
    /* Older relays answer for a closed session with the status of another command. */
    *is_closed = status == ATTACH_UNKNOWN || status == STREAMS_HUNG_UP;
    if (status == REPLY_OK) {
        return receive_streams(relay, load(reply + 4, 4), visitor, error);
    }
    if (status == ATTACH_ALREADY) {
        return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, relay->name,
                            "another viewer is attached, and the relay allows only one");
    }
    return *is_closed ? WEFT_OK : refused(relay, "attach to the session", status, error);
}

enum weft_status weft_relay_new_streams(const struct relay *relay, uint64_t session,
                                        struct relay_stream_visitor visitor, bool *is_closed,
                                        struct weft_error **error)
{
    uint8_t reply[8];
    TRY(ask(relay, (struct request){COMMAND_GET_NEW_STREAMS, 8, session, 0, 0}, reply, sizeof reply,
            error));
    const uint64_t status = load(reply, 4);
    *is_closed = status == STREAMS_HUNG_UP;
    if (status == REPLY_OK) {
        return receive_streams(relay, load(reply + 4, 4), visitor, error);
    }
    return *is_closed || status == REPLY_NOT_YET ? WEFT_OK
                                                 : refused(relay, "list streams", status, error);
}

enum weft_status weft_relay_next_index(const struct relay *relay, uint64_t stream,
                                       struct relay_index *index, struct weft_error **error)
{
    uint8_t reply[64];
    TRY(ask(relay, (struct request){COMMAND_GET_NEXT_INDEX, 8, stream, 0, 0}, reply, sizeof reply,
            error));
    *index = (struct relay_index){
        .offset_bytes = load(reply, 8),
        .size_bytes = load(reply + 8, 8) / 8,
        .begin_cycles = load(reply + 24, 8),
        .end_cycles = load(reply + 32, 8),
    };
    const uint64_t status = load(reply + 56, 4);
    switch (status) {
    case REPLY_OK:
        index->answer = RELAY_DATA;
        return WEFT_OK;
    case REPLY_NOT_YET:
        index->answer = RELAY_NOT_YET;
        return WEFT_OK;
    case INDEX_INACTIVE:
        index->answer = RELAY_IDLE;
        return WEFT_OK;
    case INDEX_HUNG_UP:
    case INDEX_END:
        index->answer = RELAY_CLOSED;
        return WEFT_OK;
    default:
        return refused(relay, "give the next packet of a stream", status, error);
    }
}

enum weft_status weft_relay_read(const struct relay *relay, uint64_t stream, uint64_t offset_bytes,
                                 void *bytes, uint32_t *length, struct weft_error **error)
{
    uint8_t reply[12];
    TRY(ask(relay, (struct request){COMMAND_GET_PACKET, 20, stream, offset_bytes, *length}, reply,
            sizeof reply, error));
    const uint64_t status = load(reply, 4);
    if (status != REPLY_OK) {
        /* A relay may withhold a packet until its news is fetched, which each round does. */
        const bool has_news = load(reply + 8, 4) & (FLAG_NEW_METADATA | FLAG_NEW_STREAM);
        *length = 0;
        return status == REPLY_NOT_YET || has_news ? WEFT_OK
                                                   : refused(relay, "send a packet", status, error);
    }
    TRY(check_limit(relay, load(reply + 4, 4), *length, "bytes of a packet", error));
    *length = (uint32_t)load(reply + 4, 4);
    return receive(relay, bytes, *length, error);
}

enum weft_status weft_relay_metadata(const struct relay *relay, uint64_t stream,
                                     struct buffer *metadata, enum relay_answer *answer,
                                     struct weft_error **error)
{
    uint8_t reply[12];
    TRY(ask(relay, (struct request){COMMAND_GET_METADATA, 8, stream, 0, 0}, reply, sizeof reply,
            error));
    const uint64_t length = load(reply, 8);
    const uint64_t status = load(reply + 8, 4);
    /* Most relays tell of a metadata stream's end by no longer knowing it. */
    const bool is_closed = status == METADATA_ERROR || status == METADATA_HUNG_UP;
    *answer = is_closed ? RELAY_CLOSED : RELAY_NOT_YET;
    if (status == REPLY_NOT_YET || (length == 0 && (is_closed || status == REPLY_OK))) {
        return WEFT_OK;
    }
    if (status != REPLY_OK) {
        return refused(relay, "send metadata", status, error);
    }
    TRY(check_limit(relay, length, LIMIT_METADATA_BYTES - metadata->length,
                    "more bytes of metadata", error));
    char *room = weft_buffer_reserve(metadata, (size_t)length);
    TRY(room ? receive(relay, room, (size_t)length, error) : weft_fail_memory(error));
    metadata->length += (size_t)length;
    *answer = RELAY_DATA;
    return WEFT_OK;
}
