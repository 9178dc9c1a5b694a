#include "record/erase.h"

#include <netinet/in.h>

#include "format/perf/state.h"
#include "record/probes.h"
#include "sync/evidence/probes.h"

enum {
    IPV4_HEADER_BYTES = 20,
    TCP_KEPT_BYTES = 14, /* up to the flags; the checksum would tell of the payload */
    DATAGRAM_KEPT_BYTES = 8,
    FRAGMENT_OFFSET_BITS = 0x1fff,
};

/* How many of a packet's first `length` bytes are headers that synchronisation reads. */
static size_t header_bytes(const uint8_t *bytes, size_t length)
{
    size_t at = 0;
    uint8_t protocol = IPPROTO_NONE;
    if (bytes[0] >> 4 == 4 && (size_t)4 * (bytes[0] & 0xf) >= IPV4_HEADER_BYTES) {
        at = (size_t)4 * (bytes[0] & 0xf);
        protocol = (bytes[6] << 8 | bytes[7]) & FRAGMENT_OFFSET_BITS ? IPPROTO_NONE : bytes[9];
    } else if (bytes[0] >> 4 == 6) {
        at = IPV6_HEADER_BYTES;
        for (protocol = bytes[6]; weft_is_ipv6_option(protocol) && at + 2 <= length;) {
            protocol = bytes[at];
            at += (size_t)8 * (bytes[at + 1] + 1);
        }
    }
    const bool is_datagram = protocol == IP_UDP || protocol == IP_ICMP || protocol == IP_ICMP6;
    at += protocol == IP_TCP ? TCP_KEPT_BYTES : is_datagram ? DATAGRAM_KEPT_BYTES : 0;
    return MINIMUM(at, length);
}

/* NULL unless the record holds `size_bytes` there. */
static uint8_t *field_at(const struct tracepoint *tracepoint, const struct sample_tail *tail,
                         const char *name, size_t size_bytes)
{
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        if (strcmp(field->name, name) == 0 &&
            (uint64_t)field->offset_bytes + size_bytes <= tail->raw_bytes) {
            return (uint8_t *)tail->raw + field->offset_bytes;
        }
    }
    return NULL;
}

/* A probe copies a fixed length of a packet, and of a marker up to the next NUL in the program's
 * memory. False if the sample is not as the probe was defined. */
static bool erase_excess(const struct tracepoint *tracepoint, const struct sample_tail *tail,
                         bool big_endian)
{
    const bool is_marker = strcmp(tracepoint->name, MARKER_NAME) == 0;
    size_t copied = PROBE_WORDS * sizeof(uint64_t);
    const uint8_t *length = field_at(tracepoint, tail, "len", sizeof(uint32_t));
    uint8_t *bytes =
        field_at(tracepoint, tail, is_marker ? "buf" : "h0", is_marker ? sizeof(uint32_t) : copied);
    if (!length || !bytes) {
        return false;
    }
    if (is_marker) {
        const uint32_t location = weft_load_32(bytes, big_endian);
        const size_t start = MINIMUM(location & UINT16_MAX, tail->raw_bytes);
        copied = MINIMUM(location >> 16, tail->raw_bytes - start);
        bytes = (uint8_t *)tail->raw + start;
    }
    size_t kept = MINIMUM(weft_load_32(length, big_endian), copied);
    kept = is_marker ? kept - (kept > 0 && bytes[kept - 1] == '\n') : header_bytes(bytes, kept);
    memset(bytes + kept, 0, copied - kept);
    return true;
}

/* The kernel builds a CPU's events in one buffer, which it does not clear. So what no field has set
 * is left from an earlier event, and that may be a probe's copy of a packet or of a write. */
static void erase_slack(const struct tracepoint *tracepoint, const struct sample_tail *tail,
                        bool big_endian)
{
    uint8_t *raw = (uint8_t *)tail->raw;
    size_t fixed_end = sizeof(uint16_t); /* of `common_type` */
    size_t varying_end = 0;
    for (uint32_t i = 0; i < tracepoint->run_count; i++) {
        const struct tracepoint_field *run = &tracepoint->runs[i];
        const size_t start = run->offset_bytes;
        if (start > fixed_end) {
            memset(raw + fixed_end, 0, start - fixed_end);
        }
        fixed_end = MAXIMUM(fixed_end, start + run->size_bytes);
        if (run->place == PLACE_TAIL) {
            varying_end = tail->raw_bytes;
        } else if (run->place != PLACE_FIXED) {
            const uint32_t location = weft_load_32(raw + start, big_endian);
            const size_t base = run->place == PLACE_REL_LOC ? start + sizeof location : 0;
            varying_end = MAXIMUM(varying_end, base + (location & UINT16_MAX) + (location >> 16));
        }
    }
    for (uint32_t i = 0; i < tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        if (field->is_text && field->place == PLACE_FIXED) {
            char *text = (char *)raw + field->offset_bytes;
            const size_t length = strnlen(text, field->size_bytes);
            memset(text + length, 0, field->size_bytes - length);
        }
    }
    const size_t end = MAXIMUM(fixed_end, varying_end);
    if (end < tail->raw_bytes) {
        memset(raw + end, 0, tail->raw_bytes - end);
    }
}

bool weft_erase_payload(const struct piece *sample, bool big_endian)
{
    const struct tracepoint *tracepoint = sample->attribute->tracepoint;
    if (!tracepoint) {
        return sample->attribute->type != ATTRIBUTE_TRACEPOINT;
    }
    struct sample_tail tail;
    if (!weft_sample_tail(sample->attribute, sample->bytes, big_endian, &tail) ||
        tail.raw_bytes < tracepoint->least_bytes) {
        return false;
    }
    erase_slack(tracepoint, &tail, big_endian);
    const bool is_own = tracepoint->system[0] == PROBE_GROUP_PREFIX[0] &&
                        strcmp(weft_probe_group_shown(tracepoint->system), PROBE_GROUP_PREFIX) == 0;
    return !is_own || erase_excess(tracepoint, &tail, big_endian);
}
