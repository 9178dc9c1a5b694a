#include "trace/batch.h"

#include "base/error.h"
#include "trace/set.h"

/* Room for events and packets of usual sizes. Smaller ones fill a batch before its bytes run out.
 */
static size_t events_for(size_t read_bytes)
{
    return read_bytes / 24;
}

static size_t views_for(size_t read_bytes)
{
    return read_bytes / 1024 + 2;
}

size_t weft_batch_footprint(size_t read_bytes)
{
    return sizeof(struct batch) + read_bytes + events_for(read_bytes) * sizeof(struct weft_event) +
           views_for(read_bytes) * sizeof(struct packet_view);
}

struct batch *weft_batch_create(size_t read_bytes)
{
    struct batch *batch = calloc(1, sizeof *batch);
    if (!batch) {
        return NULL;
    }
    batch->read_bytes = read_bytes;
    batch->event_capacity = events_for(read_bytes);
    batch->view_capacity = views_for(read_bytes);
    batch->events = malloc((batch->event_capacity + 1) * sizeof *batch->events);
    batch->views = malloc(batch->view_capacity * sizeof *batch->views);
    if (!batch->events || !batch->views) {
        weft_batch_destroy(batch);
        return NULL;
    }
    return batch;
}

struct packet_view *weft_batch_add_view(struct batch *batch, const struct stream *stream,
                                        const struct packet *packet)
{
    static const uint64_t no_slots[1];
    struct packet_view *view = &batch->views[batch->view_count++];
    *view = (struct packet_view){.cpu = stream->cpu,
                                 .head_bits = packet->head_bits,
                                 .slots = no_slots,
                                 .classes = stream->trace->set->classes,
                                 .stream = stream,
                                 .packet = packet};
    return view;
}

bool weft_batch_open_roll(struct batch *batch)
{
    struct roll *roll = &batch->roll;
    const size_t capacity = batch->event_capacity;
    if (!roll->cycles) {
        roll->cycles = calloc(capacity + ROLL_SLACK, sizeof(uint64_t) + 2 * sizeof(uint32_t));
    }
    if (!roll->cycles) {
        return false;
    }
    uint32_t *ends = (uint32_t *)(roll->cycles + capacity);
    memset(ends, 0, capacity * sizeof *ends);
    *roll = (struct roll){.stored = batch->events,
                          .ends = ends,
                          .class_indexes = ends + capacity,
                          .cycles = roll->cycles};
    return true;
}

void weft_batch_destroy(struct batch *batch)
{
    if (batch) {
        weft_error_destroy(batch->error);
        weft_buffer_release(&batch->bytes);
        VECTOR_RELEASE(&batch->slots);
        free(batch->roll.cycles);
        free(batch->views);
        free(batch->events);
        free(batch);
    }
}

enum weft_status weft_batch_check_machine(const struct batch *batch, struct weft_error **error)
{
    return batch->status > WEFT_END && !weft_is_damage(batch->status)
               ? weft_fail_like(error, batch->error)
               : WEFT_OK;
}
