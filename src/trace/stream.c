#include "trace/stream.h"

#include "base/error.h"
#include "decode/bits.h"
#include "trace/set.h"

int64_t weft_stream_local_ns(const struct stream *stream, uint64_t cycles)
{
    const struct clock_schema *clock =
        stream->stream_class ? stream->stream_class->schema->clock : NULL;
    int64_t time_ns = 0;
    if (!clock || !weft_clock_to_ns(clock, cycles, &time_ns) ||
        __builtin_add_overflow(time_ns, stream->trace->set->shift_ns, &time_ns) ||
        __builtin_add_overflow(time_ns, stream->trace->shift_ns, &time_ns) ||
        time_ns == INT64_MAX) {
        return WEFT_TIME_UNKNOWN;
    }
    return time_ns;
}

int64_t weft_stream_time_ns(const struct stream *stream, uint64_t cycles)
{
    return weft_clock_map_apply(stream->trace->host->map, weft_stream_local_ns(stream, cycles));
}

static int64_t time_if(const struct stream *stream, bool is_known, uint64_t cycles)
{
    return is_known ? weft_stream_time_ns(stream, cycles) : WEFT_TIME_UNKNOWN;
}

struct weft_window weft_stream_packet_span(const struct stream *stream)
{
    if (stream->packets.count == 0) {
        return (struct weft_window){WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
    }
    const struct packet *first = stream->packets.items;
    const struct packet *last = first + stream->packets.count - 1;
    return (struct weft_window){time_if(stream, first->roles & ROLE_CLOCK, first->begin_cycles),
                                time_if(stream, last->roles & ROLE_PACKET_END, last->end_cycles)};
}

struct weft_loss weft_stream_loss(const struct stream *stream, size_t index)
{
    const struct stream_loss *loss = &stream->losses.items[index];
    return (struct weft_loss){.kind = loss->kind,
                              .cpu = loss->is_of_all_cpus ? -1 : stream->cpu,
                              .count = loss->count,
                              .begin_ns = time_if(stream, loss->has_begin, loss->begin_cycles),
                              .end_ns = time_if(stream, loss->has_end, loss->end_cycles),
                              .path = loss->path,
                              .cause = loss->cause};
}

/* A loss that starts where `before` ends, or where the first packet begins if that is NULL. */
static struct stream_loss loss_after(const struct packet *before, const struct packet *packet)
{
    return (struct stream_loss){.has_begin = before ? before->roles & ROLE_PACKET_END
                                                    : packet->roles & ROLE_CLOCK,
                                .begin_cycles = before ? before->end_cycles : packet->begin_cycles,
                                .path = packet->file->path};
}

/* The total runs on from packets that may be absent, so a first packet counts only if it is the
 * first that the tracer wrote. A narrow total wraps; a wide one that falls was reset. */
uint64_t weft_packet_discarded_since(const struct packet *before, const struct packet *packet)
{
    if (!(packet->roles & ROLE_DISCARDED_EVENTS)) {
        return 0;
    }
    if (!before) {
        const bool is_first = (packet->roles & ROLE_PACKET_NUMBER) && packet->number == 0;
        return is_first ? packet->discarded_events : 0;
    }
    const uint64_t mask = weft_low_mask(packet->discarded_size_bits);
    const uint64_t count = (packet->discarded_events - before->discarded_events) & mask;
    return packet->discarded_events >= before->discarded_events || count <= mask / 2 ? count : 0;
}

static bool note_tracer_losses(struct stream *stream, const struct packet *before,
                               const struct packet *packet)
{
    struct stream_loss events = loss_after(before, packet);
    events.kind = WEFT_LOSS_EVENTS;
    events.count = weft_packet_discarded_since(before, packet);
    events.has_end = packet->roles & ROLE_PACKET_END;
    events.end_cycles = packet->end_cycles;

    struct stream_loss packets = loss_after(before, packet);
    packets.kind = WEFT_LOSS_PACKETS;
    if (before && !before->skipped && packet->number > before->number) {
        packets.count = packet->number - before->number - 1;
    }
    packets.has_end = packet->roles & ROLE_CLOCK;
    packets.end_cycles = packet->begin_cycles;

    return (events.count == 0 || VECTOR_PUSH(&stream->losses, events)) &&
           (packets.count == 0 || VECTOR_PUSH(&stream->losses, packets));
}

static bool note_skipped(struct stream *stream, const struct packet *packet,
                         const struct packet *next)
{
    const struct skipped *skipped = packet->skipped;
    struct stream_loss loss = loss_after(packet, packet);
    loss.kind = WEFT_LOSS_DAMAGE;
    loss.count = skipped->bytes;
    loss.cause = skipped->cause;
    if (skipped->cuts_packet) {
        loss.has_end = loss.has_begin;
        loss.end_cycles = loss.begin_cycles;
        loss.has_begin = true;
        loss.begin_cycles = skipped->last_cycles;
    }
    if (next) {
        loss.has_end = next->roles & ROLE_CLOCK;
        loss.end_cycles = next->begin_cycles;
    }
    return VECTOR_PUSH(&stream->losses, loss);
}

/* A ring has overwritten them, or they are in another chunk. They are not counted, since the trace
 * never claimed to hold them. A live session drops its own past on purpose. */
static bool note_earlier_packets(struct stream *stream)
{
    const struct packet *first = stream->packets.items;
    if (stream->packets.count == 0 || first->number == 0 || !(first->roles & ROLE_CLOCK) ||
        stream->trace->folders.items[0]->is_live) {
        return true;
    }
    for (size_t i = 0; i < stream->losses.count; i++) {
        const struct stream_loss *known = &stream->losses.items[i];
        if (known->has_end && known->end_cycles <= first->begin_cycles &&
            (!known->has_begin || known->count >= first->number)) {
            return true;
        }
    }
    const struct stream_loss loss = {.kind = WEFT_LOSS_PACKETS,
                                     .has_end = true,
                                     .end_cycles = first->begin_cycles,
                                     .path = first->file->path,
                                     .cause = "earlier packets were overwritten or are elsewhere"};
    return VECTOR_PUSH(&stream->losses, loss);
}

static bool belongs_after(const struct stream_loss *loss, const struct stream_loss *other)
{
    return loss->kind == WEFT_LOSS_PACKETS && loss->cause && loss->has_begin &&
           loss->begin_cycles > (other->has_begin ? other->begin_cycles : 0);
}

/* Only those that were known before the packets were walked can be out of place. */
static void order_losses(struct stream *stream)
{
    struct stream_loss *losses = stream->losses.items;
    for (size_t i = 1; i < stream->losses.count; i++) {
        const struct stream_loss loss = losses[i];
        size_t place = i;
        for (; place > 0 && belongs_after(&losses[place - 1], &loss); place--) {
            losses[place] = losses[place - 1];
        }
        losses[place] = loss;
    }
}

enum weft_status weft_stream_summarise(struct stream *stream, struct weft_error **error)
{
    if (!note_earlier_packets(stream)) {
        return weft_fail_memory(error);
    }
    stream->is_seekable = stream->stream_class && stream->stream_class->schema->clock;
    for (size_t i = 0; i < stream->packets.count; i++) {
        const struct packet *packet = &stream->packets.items[i];
        const struct packet *before = i > 0 ? packet - 1 : NULL;
        const struct packet *next = i + 1 < stream->packets.count ? packet + 1 : NULL;
        stream->content_bytes += packet->content_bits / 8;
        stream->is_seekable &= (packet->roles & ROLE_CLOCK) &&
                               (!before || before->begin_cycles <= packet->begin_cycles);
        if (!note_tracer_losses(stream, before, packet) ||
            (packet->skipped && !note_skipped(stream, packet, next))) {
            return weft_fail_memory(error);
        }
    }
    order_losses(stream);
    for (size_t i = 0; i < stream->losses.count; i++) {
        stream->losses.items[i].stream = stream;
    }
    return WEFT_OK;
}

void weft_stream_note_oddities(const struct stream *stream, const struct oddity *oddities)
{
    struct weft_traces *set = stream->trace->set;
    for (int kind = 0; kind < ODDITY_KINDS; kind++) {
        const struct oddity *met = &oddities[kind];
        if (met->packet) {
            pthread_mutex_lock(&set->lock);
            struct oddity *kept = &set->streams.items[stream->index]->oddities[kind];
            if (!kept->packet || met->packet < kept->packet ||
                (met->packet == kept->packet && met->position_bits < kept->position_bits)) {
                *kept = *met;
            }
            pthread_mutex_unlock(&set->lock);
        }
    }
}

void weft_stream_release(struct stream *stream)
{
    VECTOR_RELEASE(&stream->packets);
    VECTOR_RELEASE(&stream->losses);
    weft_error_destroy(stream->damage);
    weft_arena_release(&stream->arena);
}
