#include "format/ctf/first_event.h"

#include <string.h>

#include "base/error.h"
#include "trace/reader.h"
#include "trace/set.h"

enum {
    SEARCH_BYTES = 4096,
    CONVINCING_EVENTS = 32,
    LEAST_EVENTS = 3, /* for a chain that ends in zeros or in a cut event */
    ZERO_BYTES = 16,
};

/* The events that follow from a guessed start. */
struct chain {
    uint64_t borders[CONVINCING_EVENTS + 1]; /* the start, then each event's end */
    size_t event_count;
    uint64_t largest_bytes;
    uint64_t first_cycles;
    bool fits;
    size_t doubts; /* steps of time that look like steps back, and a last event that is cut */
};

static void move_start(const struct stream *stream, uint64_t offset_bytes)
{
    struct packet *packet = stream->packets.items;
    packet->offset_bytes = offset_bytes;
    packet->content_bits = (packet->file->size_bytes - offset_bytes) * 8;
}

static enum weft_status judge(const struct stream *stream, struct chain *chain,
                              struct weft_error **error)
{
    struct input_file *file = stream->packets.items->file;
    const uint64_t end_bytes = chain->borders[chain->event_count];
    chain->fits = chain->event_count == CONVINCING_EVENTS ||
                  (chain->event_count > 1 && end_bytes == file->size_bytes);
    if (chain->fits || chain->event_count < LEAST_EVENTS) {
        return WEFT_OK;
    }
    static const char zeros[ZERO_BYTES];
    char rest[ZERO_BYTES];
    size_t length = sizeof rest;
    TRY(weft_file_read(stream->trace->set->files, file, end_bytes, rest, &length, error));
    const bool ends_in_zeros = memcmp(rest, zeros, length) == 0;
    chain->fits = ends_in_zeros || file->size_bytes - end_bytes < chain->largest_bytes;
    chain->doubts += !ends_in_zeros;
    return WEFT_OK;
}

/* Moves the stream's start there. `batch` takes one event at a time. */
static enum weft_status follow(const struct stream *stream, uint64_t start_bytes,
                               struct batch *batch, struct chain *chain, struct weft_error **error)
{
    move_start(stream, start_bytes);
    *chain = (struct chain){.borders = {start_bytes}};
    struct reader reader = {.stream = stream, .packet_end = 1, .window = ALL_TIME};
    const struct common_header *header = &stream->stream_class->common_header;
    uint64_t cycles = 0;
    do {
        weft_reader_fill(&reader, batch);
        if (batch->event_count == 0) {
            continue;
        }
        if (batch->events->cycles < cycles) {
            break;
        }
        chain->doubts += chain->event_count > 0 && header->exists &&
                         batch->events->cycles - cycles > header->stamp.mask / 2;
        cycles = batch->events->cycles;
        chain->first_cycles = chain->event_count == 0 ? cycles : chain->first_cycles;
        const uint64_t end_bytes = reader.packet_index > 0 ? stream->packets.items->file->size_bytes
                                                           : start_bytes + reader.position_bits / 8;
        chain->largest_bytes =
            MAXIMUM(chain->largest_bytes, end_bytes - chain->borders[chain->event_count]);
        chain->borders[++chain->event_count] = end_bytes;
    } while (batch->status == WEFT_OK && chain->event_count < CONVINCING_EVENTS);
    weft_reader_release(&reader);
    TRY(weft_batch_check_machine(batch, error));
    return judge(stream, chain, error);
}

/* The index of the first event of `chain`, from `first` on, that `other` has too; or their count.
 */
static size_t first_shared(const struct chain *chain, size_t first, const struct chain *other)
{
    for (size_t k = 0; first < chain->event_count; first++) {
        while (k < other->event_count && other->borders[k] < chain->borders[first]) {
            k++;
        }
        if (other->borders[k] == chain->borders[first]) {
            break;
        }
    }
    return first;
}

/* Leaves `*start_bytes` 0 unless a later start is certain. */
static enum weft_status find_start(const struct stream *stream, struct batch *batch,
                                   uint64_t *start_bytes, struct weft_error **error)
{
    const uint64_t end_bytes = MINIMUM(stream->packets.items->file->size_bytes, SEARCH_BYTES);
    struct chain chain;
    TRY(follow(stream, 0, batch, &chain, error));
    const bool starts_with_event = chain.event_count > 0;
    uint64_t offset_bytes = 1;
    for (; !chain.fits && offset_bytes < end_bytes; offset_bytes++) {
        TRY(follow(stream, offset_bytes, batch, &chain, error));
    }
    /* Further in than an event is long, it is what follows damage to a stream that began well. */
    const uint64_t found_bytes = chain.borders[0];
    if (!chain.fits || found_bytes == 0 ||
        (starts_with_event && found_bytes >= chain.largest_bytes)) {
        return WEFT_OK;
    }
    size_t first = 0;
    for (; offset_bytes < MINIMUM(chain.largest_bytes, end_bytes); offset_bytes++) {
        struct chain rival;
        TRY(follow(stream, offset_bytes, batch, &rival, error));
        if (rival.fits && rival.doubts < chain.doubts) {
            chain = rival;
            first = 0;
        } else if (rival.fits && rival.doubts == chain.doubts) {
            first = first_shared(&chain, first, &rival);
        }
    }
    *start_bytes = first < chain.event_count ? chain.borders[first] : 0;
    return WEFT_OK;
}

static enum weft_status skip_start(struct stream *stream, struct batch *batch,
                                   struct weft_error **error)
{
    uint64_t start_bytes = 0;
    TRY(find_start(stream, batch, &start_bytes, error));
    struct chain chain;
    TRY(follow(stream, start_bytes, batch, &chain, error));
    if (start_bytes == 0) {
        return WEFT_OK;
    }
    const char *path = stream->packets.items->file->path;
    const struct stream_loss loss = {
        .kind = WEFT_LOSS_DAMAGE,
        .count = start_bytes,
        .has_end = true,
        .end_cycles = chain.first_cycles,
        .path = path,
        .cause = weft_arena_printf(&stream->arena, "%s: byte 0: no whole event starts here", path)};
    return loss.cause && VECTOR_PUSH(&stream->losses, loss) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_skip_to_first_event(struct stream *stream, struct weft_error **error)
{
    if (stream->packets.count != 1 || stream->packets.items->head_bits > 0) {
        return WEFT_OK;
    }
    struct batch *batch = weft_batch_create(SEARCH_BYTES);
    if (!batch) {
        return weft_fail_memory(error);
    }
    batch->event_capacity = 1;
    const enum weft_status status = skip_start(stream, batch, error);
    weft_batch_destroy(batch);
    return status;
}
