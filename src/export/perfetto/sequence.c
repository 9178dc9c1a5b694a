#include "export/perfetto/sequence.h"

#include <weft/table.h>

enum sequence_flag {
    SEQUENCE_STARTS = 1,
    SEQUENCE_NEEDS_NAMES = 2,
};

/* Tracks are unique in the file. */
static uint64_t track_of(const struct weft_host *host, uint32_t number)
{
    return (uint64_t)weft_host_index(host) << 32 | number;
}

uint64_t weft_perfetto_host_track(const struct weft_host *host)
{
    return track_of(host, 1);
}

size_t weft_perfetto_open_packet(struct buffer *out, const struct weft_host *host, int64_t time_ns)
{
    const size_t index = weft_host_index(host);
    const size_t packet = wire_open(out, TRACE_PACKET);
    if (time_ns != WEFT_TIME_UNKNOWN) {
        wire_number(out, PACKET_TIMESTAMP, (uint64_t)time_ns);
    }
    /* Perfetto's own service has sequence 1. */
    wire_number(out, PACKET_SEQUENCE_ID, index + 2);
    if (index > 0) {
        wire_number(out, PACKET_MACHINE_ID, index);
    }
    return packet;
}

void weft_perfetto_put_text(struct buffer *buffer, unsigned field, const char *text, size_t length)
{
    unsigned bits = 0;
    for (size_t i = 0; i < length; i++) {
        bits |= (unsigned char)text[i];
    }
    char *clean = NULL;
    if (UNLIKELY(bits >= 0x80)) {
        char *copy = strndup(text, length);
        clean = copy ? weft_text_clean(copy, WEFT_TEXT_FOR_JSON) : NULL;
        free(copy);
        buffer->failed |= !clean;
        text = clean;
        length = clean ? strlen(clean) : 0;
    }
    wire_put(buffer, field, WIRE_BYTES, length);
    if (length > 0) {
        weft_buffer_append(buffer, text, length);
    }
    free(clean);
}

void weft_perfetto_put_name(struct buffer *buffer, unsigned field, const char *name)
{
    if (name) {
        weft_perfetto_put_text(buffer, field, name, strlen(name));
    }
}

void weft_sequence_start(struct sequence *sequence)
{
    struct buffer *out = sequence->out;
    const size_t packet = weft_perfetto_open_packet(out, sequence->host, WEFT_TIME_UNKNOWN);
    wire_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_STARTS);
    const size_t system = wire_open(out, PACKET_SYSTEM_INFO);
    /* This says how to read `prev_state`, so it is the same whatever the host ran. */
    const size_t kernel = wire_open(out, SYSTEM_UTSNAME);
    weft_perfetto_put_name(out, UTSNAME_SYSNAME, "Linux");
    weft_perfetto_put_name(out, UTSNAME_RELEASE, "4.14.0-weft-export");
    wire_close(out, kernel);
    weft_perfetto_put_name(out, SYSTEM_MACHINE_NAME, weft_host_name(sequence->host));
    wire_close(out, system);
    wire_close(out, packet);
    (void)weft_sequence_add_track(sequence, 0, weft_host_name(sequence->host));
}

void weft_sequence_release(struct sequence *sequence)
{
    for (size_t i = 0; i < COUNT_OF(sequence->names); i++) {
        weft_intern_release(&sequence->names[i]);
        weft_map_release(&sequence->by_address[i]);
    }
}

static void write_name(const struct sequence *sequence, enum proto_field kind,
                       const struct interned *entry)
{
    struct buffer *out = sequence->out;
    const size_t packet = weft_perfetto_open_packet(out, sequence->host, WEFT_TIME_UNKNOWN);
    const size_t data = wire_open(out, PACKET_INTERNED_DATA);
    const size_t name = wire_open(out, kind);
    wire_number(out, INTERNED_IID, entry->number + 1);
    weft_perfetto_put_name(out, INTERNED_NAME, entry->bytes);
    wire_close(out, name);
    wire_close(out, data);
    wire_close(out, packet);
}

uint64_t weft_sequence_intern(struct sequence *sequence, enum proto_field kind, const char *name)
{
    const size_t set = kind == INTERNED_ANNOTATION_NAMES;
    struct interned *entry = weft_map_get(&sequence->by_address[set], (uintptr_t)name);
    if (UNLIKELY(!entry)) {
        const size_t known = sequence->names[set].by_number.count;
        entry = weft_intern(&sequence->names[set], name, strlen(name));
        if (!entry || !weft_map_put(&sequence->by_address[set], (uintptr_t)name, entry)) {
            sequence->out->failed = true;
            return 0;
        }
        if (entry->number == known) {
            write_name(sequence, kind, entry);
        }
    }
    return entry->number + 1;
}

/* `fields` are the rest of the descriptor, and are released. */
static void describe(const struct sequence *sequence, uint64_t track, int64_t time_ns,
                     struct buffer *fields)
{
    struct buffer *out = sequence->out;
    const size_t packet = weft_perfetto_open_packet(out, sequence->host, time_ns);
    const size_t descriptor = wire_open(out, PACKET_TRACK_DESCRIPTOR);
    wire_number(out, TRACK_UUID, track);
    wire_append(out, fields);
    wire_close(out, descriptor);
    wire_close(out, packet);
    weft_buffer_release(fields);
}

static uint64_t add_track(struct sequence *sequence, int64_t time_ns, struct buffer *fields)
{
    const uint64_t track = track_of(sequence->host, ++sequence->track_count);
    describe(sequence, track, time_ns, fields);
    return track;
}

void weft_sequence_describe_track(const struct sequence *sequence, uint64_t track, uint64_t parent,
                                  const char *name)
{
    struct buffer fields = {0};
    weft_perfetto_put_name(&fields, TRACK_NAME, name);
    if (parent != 0) {
        wire_number(&fields, TRACK_PARENT_UUID, parent);
    }
    describe(sequence, track, WEFT_TIME_UNKNOWN, &fields);
}

uint64_t weft_sequence_add_track(struct sequence *sequence, uint64_t parent, const char *name)
{
    const uint64_t track = track_of(sequence->host, ++sequence->track_count);
    weft_sequence_describe_track(sequence, track, parent, name);
    return track;
}

uint64_t weft_sequence_add_process(struct sequence *sequence, int64_t time_ns, uint32_t pid,
                                   const char *name)
{
    struct buffer fields = {0};
    const size_t process = wire_open(&fields, TRACK_PROCESS);
    wire_number(&fields, TRACK_OWNER_PID, pid);
    weft_perfetto_put_name(&fields, TRACK_PROCESS_NAME, name);
    wire_close(&fields, process);
    return add_track(sequence, time_ns, &fields);
}

uint64_t weft_sequence_add_thread(struct sequence *sequence, int64_t time_ns, uint32_t pid,
                                  uint32_t tid, const char *name)
{
    struct buffer fields = {0};
    const size_t thread = wire_open(&fields, TRACK_THREAD);
    wire_number(&fields, TRACK_OWNER_PID, pid);
    wire_number(&fields, TRACK_THREAD_TID, tid);
    weft_perfetto_put_name(&fields, TRACK_THREAD_NAME, name);
    wire_close(&fields, thread);
    return add_track(sequence, time_ns, &fields);
}

void weft_sequence_write(struct sequence *sequence, struct track_event event)
{
    struct buffer *out = sequence->out;
    const uint64_t name =
        event.name ? weft_sequence_intern(sequence, INTERNED_EVENT_NAMES, event.name) : 0;
    const size_t packet = weft_perfetto_open_packet(out, sequence->host, event.time_ns);
    wire_number(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_NAMES);
    const size_t body = wire_open(out, PACKET_TRACK_EVENT);
    wire_number(out, TRACK_EVENT_TYPE, event.type);
    wire_number(out, TRACK_EVENT_TRACK_UUID, event.track);
    if (name != 0) {
        wire_number(out, TRACK_EVENT_NAME_IID, name);
    }
    if (event.annotations) {
        wire_append(out, event.annotations);
    }
    wire_close(out, body);
    wire_close(out, packet);
}
