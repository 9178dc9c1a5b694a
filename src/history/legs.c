#include "history/legs.h"

#include "kernel/machine.h"

enum {
    /* A leg starts in the middle of each stream's packet, whose first part it reads in vain. */
    USUAL_PACKETS_PER_STREAM = 8,
    USUAL_SLICES = 8,
    MOST_SLICES = 64, /* whose notes wait in memory */
};

struct timed_packet {
    int64_t begin_ns;
    uint64_t bytes;
};

struct timed_packets {
    VECTOR(struct timed_packet) all;
    uint64_t total_bytes;
    uint64_t round_bytes; /* of a mean packet of each stream */
};

static int compare_packets(const void *left, const void *right)
{
    return COMPARE(((const struct timed_packet *)left)->begin_ns,
                   ((const struct timed_packet *)right)->begin_ns);
}

static bool add_stream(struct timed_packets *packets, const struct stream *stream)
{
    if (!VECTOR_RESERVE(&packets->all, packets->all.count + stream->packets.count)) {
        return false;
    }
    for (size_t i = 0; i < stream->packets.count; i++) {
        const struct packet *packet = &stream->packets.items[i];
        packets->all.items[packets->all.count++] = (struct timed_packet){
            weft_stream_time_ns(stream, packet->begin_cycles), packet->content_bits / 8};
    }
    packets->total_bytes += stream->content_bytes;
    packets->round_bytes += stream->content_bytes / MAXIMUM(stream->packets.count, 1);
    return true;
}

/* Those that have begun at a cut are taken to be half over. */
static bool cut(struct legs *legs, const struct timed_packets *packets)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < packets->all.count; i++) {
        const struct timed_packet *packet = &packets->all.items[i];
        const size_t count = legs->ends_ns.count;
        bytes += packet->bytes;
        if (bytes >= count * legs->bytes + packets->round_bytes / 2 &&
            packet->begin_ns >= legs->ends_ns.items[count - 1] &&
            packet->begin_ns < INT64_MAX - 1 &&
            !VECTOR_PUSH(&legs->ends_ns, packet->begin_ns + 1)) {
            return false;
        }
    }
    return VECTOR_PUSH(&legs->ends_ns, INT64_MAX);
}

bool weft_legs_plan(struct legs *legs, const struct history *history, size_t scout_count)
{
    const struct weft_traces *traces = history->state->traces;
    struct timed_packets packets = {0};
    bool fits = VECTOR_PUSH(&legs->ends_ns, INT64_MIN);
    for (size_t i = 0; fits && i < traces->streams.count; i++) {
        const struct stream *stream = traces->streams.items[i];
        fits = stream->trace->host != history->state->host || add_stream(&packets, stream);
    }
    VECTOR_SORT(&packets.all, compare_packets);
    const uint64_t fair_bytes = MAXIMUM(USUAL_SLICES * history->slice_bytes,
                                        USUAL_PACKETS_PER_STREAM * packets.round_bytes);
    const uint64_t usual_bytes =
        MAXIMUM(MINIMUM(fair_bytes, MOST_SLICES * history->slice_bytes), 1);
    const uint64_t round_count =
        (packets.total_bytes / scout_count + usual_bytes - 1) / usual_bytes;
    legs->bytes = packets.total_bytes / scout_count / MAXIMUM(round_count, 1) + 1;
    fits = fits && cut(legs, &packets);
    VECTOR_RELEASE(&packets.all);
    return fits;
}
