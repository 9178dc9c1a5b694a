/* Protobuf's encoding, and the numbers of Perfetto's fields, from protos/perfetto in its source. */
#ifndef WEFT_EXPORT_PERFETTO_WIRE_H
#define WEFT_EXPORT_PERFETTO_WIRE_H

#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/bytes.h"

enum proto_field {
    TRACE_PACKET = 1,

    PACKET_FTRACE_EVENTS = 1,
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_SYSTEM_INFO = 45,
    PACKET_TRACK_DESCRIPTOR = 60,
    PACKET_MACHINE_ID = 98,

    SYSTEM_UTSNAME = 1,
    SYSTEM_MACHINE_NAME = 17,
    UTSNAME_SYSNAME = 1,
    UTSNAME_RELEASE = 3,

    INTERNED_EVENT_NAMES = 2,
    INTERNED_ANNOTATION_NAMES = 3,
    INTERNED_IID = 1,
    INTERNED_NAME = 2,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT_UUID = 5,
    TRACK_OWNER_PID = 1,
    TRACK_THREAD_TID = 2,
    TRACK_THREAD_NAME = 5,
    TRACK_PROCESS_NAME = 6,

    TRACK_EVENT_ANNOTATIONS = 4,
    TRACK_EVENT_TYPE = 9,
    TRACK_EVENT_NAME_IID = 10,
    TRACK_EVENT_TRACK_UUID = 11,
    TRACK_EVENT_NAME = 23,
    TRACK_EVENT_FLOW_IDS = 47,
    TRACK_EVENT_TERMINATING_FLOW_IDS = 48,

    ANNOTATION_NAME_IID = 1,
    ANNOTATION_BOOL = 2,
    ANNOTATION_UINT = 3,
    ANNOTATION_INT = 4,
    ANNOTATION_DOUBLE = 5,
    ANNOTATION_STRING = 6,
    ANNOTATION_DICT_ENTRIES = 11,
    ANNOTATION_ARRAY_VALUES = 12,

    BUNDLE_CPU = 1,
    BUNDLE_EVENT = 2,

    FTRACE_TIMESTAMP = 1,
    FTRACE_PID = 2,
    FTRACE_SCHED_SWITCH = 4,
    FTRACE_COMMON_FLAGS = 5,
    FTRACE_SCHED_WAKING = 20,
    FTRACE_SOFTIRQ_ENTRY = 24,
    FTRACE_SOFTIRQ_EXIT = 25,
    FTRACE_IRQ_ENTRY = 36,
    FTRACE_IRQ_EXIT = 37,
    FTRACE_TASK_NEWTASK = 235,

    SCHED_SWITCH_PREV_COMM = 1, /* the tid and priority follow each of the two */
    SCHED_SWITCH_PREV_STATE = 4,
    SCHED_SWITCH_NEXT_COMM = 5,
    SCHED_WAKING_COMM = 1,
    SCHED_WAKING_PID = 2,
    SCHED_WAKING_TARGET_CPU = 5,
    NEWTASK_PID = 1,
    NEWTASK_COMM = 2,
    NEWTASK_CLONE_FLAGS = 3,
    IRQ_NUMBER = 1, /* or a softirq's vector */
    IRQ_NAME = 2,
    IRQ_EXIT_RET = 2,
};

enum track_event_type {
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    INSTANT = 3,
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
};

static inline void wire_put(struct buffer *buffer, unsigned field, enum wire_type type,
                            uint64_t varint)
{
    char *room = weft_buffer_reserve(buffer, (size_t)2 * VARINT_BYTES);
    if (LIKELY(room)) {
        char *end = weft_put_varint(weft_put_varint(room, field << 3 | type), varint);
        buffer->length += (size_t)(end - room);
    }
}

/* A negative number goes in as its 64 bits. */
static inline void wire_number(struct buffer *buffer, unsigned field, uint64_t value)
{
    wire_put(buffer, field, WIRE_VARINT, value);
}

static inline void wire_fixed64(struct buffer *buffer, unsigned field, uint64_t value)
{
    uint8_t bytes[VARINT_BYTES + sizeof value];
    const uint8_t *end =
        weft_put_64(weft_put_varint((char *)bytes, field << 3 | WIRE_FIXED64), value, false);
    weft_buffer_append(buffer, bytes, (size_t)(end - bytes));
}

/* Starts a nested message, and returns what wire_close needs. */
static inline size_t wire_open(struct buffer *buffer, unsigned field)
{
    wire_put(buffer, field, WIRE_BYTES, 0);
    return buffer->length;
}

/* Most lengths fit the one byte that was left for them; a longer message moves up. */
static inline void wire_close(struct buffer *buffer, size_t start)
{
    const size_t length = buffer->length - start;
    char varint[VARINT_BYTES];
    const size_t extra = (size_t)(weft_put_varint(varint, length) - varint) - 1;
    if (LIKELY(extra == 0 && !buffer->failed)) {
        buffer->bytes[start - 1] = varint[0];
    } else if (weft_buffer_reserve(buffer, extra) && !buffer->failed) {
        memmove(buffer->bytes + start + extra, buffer->bytes + start, length);
        memcpy(buffer->bytes + start - 1, varint, extra + 1);
        buffer->length += extra;
    }
}

/* Adds the fields that `fields` holds. */
static inline void wire_append(struct buffer *buffer, const struct buffer *fields)
{
    if (fields->length > 0) {
        weft_buffer_append(buffer, fields->bytes, fields->length);
    }
    buffer->failed |= fields->failed;
}

#endif
