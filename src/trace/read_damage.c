#include "trace/read_damage.h"

#include "base/error.h"
#include "trace/set.h"

/* Pieces of a stream are read in any order, so one range covers all that failed. */
struct read_damage {
    size_t first_packet;
    size_t last_packet;
    uint64_t position_bits; /* in the first */
    uint64_t begin_cycles;
    const char *cause;
};

static bool note_failure(struct stream *stream, const struct reader *reader, const char *cause)
{
    struct read_damage *damage = stream->read_damage;
    const size_t index = reader->packet_index;
    const size_t last_packet = damage ? MAXIMUM(damage->last_packet, index) : index;
    if (!damage || index < damage->first_packet ||
        (index == damage->first_packet && reader->position_bits < damage->position_bits)) {
        const struct read_damage earlier = {
            index, last_packet, reader->position_bits,
            reader->position_bits > 0 ? reader->cycles : stream->packets.items[index].begin_cycles,
            weft_arena_text(&stream->arena, cause)};
        damage = earlier.cause ? weft_arena_copy(&stream->arena, &earlier, sizeof earlier) : NULL;
    }
    if (damage) {
        damage->last_packet = last_packet;
        stream->read_damage = damage;
    }
    return damage;
}

void weft_read_damage_skip(struct reader *reader, struct batch *batch)
{
    struct weft_traces *set = reader->stream->trace->set;
    pthread_mutex_lock(&set->lock);
    const bool is_noted = note_failure(set->streams.items[reader->stream->index], reader,
                                       weft_error_message(batch->error));
    pthread_mutex_unlock(&set->lock);
    weft_error_destroy(batch->error);
    batch->error = NULL;
    batch->status = is_noted ? WEFT_OK : weft_fail_memory(&batch->error);
    reader->packet_index++;
    reader->position_bits = 0;
    weft_reader_release(reader);
}

bool weft_read_damage_loss(const struct stream *stream, struct weft_loss *loss)
{
    pthread_mutex_lock(weft_traces_lock(stream->trace->set));
    const struct read_damage damage =
        stream->read_damage ? *stream->read_damage : (struct read_damage){0};
    pthread_mutex_unlock(weft_traces_lock(stream->trace->set));
    if (!damage.cause) {
        return false;
    }
    const struct packet *first = &stream->packets.items[damage.first_packet];
    const struct packet *last = &stream->packets.items[damage.last_packet];
    uint64_t bits = 0;
    for (const struct packet *packet = first; packet <= last; packet++) {
        bits += packet->content_bits;
    }
    *loss = (struct weft_loss){.kind = WEFT_LOSS_DAMAGE,
                               .cpu = stream->cpu,
                               .count = (bits - damage.position_bits + 7) / 8,
                               .begin_ns = weft_stream_time_ns(stream, damage.begin_cycles),
                               .end_ns = last->roles & ROLE_PACKET_END
                                             ? weft_stream_time_ns(stream, last->end_cycles)
                                             : WEFT_TIME_UNKNOWN,
                               .path = first->file->path,
                               .cause = damage.cause};
    return true;
}

bool weft_read_damage_hits_cpu(const struct weft_traces *traces, const struct weft_host *host,
                               int32_t cpu)
{
    const bool salvages = traces->options.flags & WEFT_TRACES_SALVAGE;
    struct weft_loss loss;
    for (size_t i = 0; salvages && i < traces->streams.count; i++) {
        const struct stream *stream = traces->streams.items[i];
        if (stream->trace->host == host && (stream->cpu == cpu || stream->cpu < 0) &&
            weft_read_damage_loss(stream, &loss)) {
            return true;
        }
    }
    return false;
}
