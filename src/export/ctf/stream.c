#include "export/ctf/stream.h"

#include "base/error.h"
#include "decode/kept.h"
#include "filter/filter.h"
#include "format/ctf/format.h"

struct stream_copier weft_stream_copier(const struct trace_copy *copy, const struct stream *stream,
                                        uint64_t stream_id, struct progress *progress)
{
    const struct stream_class *first = copy->trace->decoder.stream_classes;
    const size_t class_index = stream->stream_class ? (size_t)(stream->stream_class - first) : 0;
    struct stream_copier copier = {
        .writer = {.copy = copy,
                   .stream_class = &copy->stream_classes[class_index],
                   .stream_id = stream_id},
        .reader = weft_reader_for(stream, copy->selection->window),
        .progress = progress,
    };
    copier.reader.wanted_classes = weft_filter_wanted_classes(copy->selection->filter);
    progress->total_bytes += weft_reader_remaining_bytes(&copier.reader);
    return copier;
}

/* A time of one of the original's packets on the copy's clock, and inside the window. */
static uint64_t border_cycles(const struct stream_copier *copier, uint64_t cycles)
{
    const struct stream_class_copy *stream_class = copier->writer.stream_class;
    if (!stream_class->counts_ns) {
        return cycles;
    }
    const struct weft_window window = copier->reader.window;
    const int64_t time_ns = weft_stream_time_ns(copier->reader.stream, cycles);
    return weft_copy_cycles(stream_class,
                            MINIMUM(MAXIMUM(time_ns, window.begin_ns), window.end_ns));
}

static bool ends_before_window(const struct stream_copier *copier, const struct packet *packet)
{
    return (packet->roles & ROLE_PACKET_END) &&
           weft_stream_time_ns(copier->reader.stream, packet->end_cycles) <
               copier->reader.window.begin_ns;
}

static bool is_after_window(const struct stream_copier *copier, bool is_known, uint64_t cycles)
{
    return is_known &&
           weft_stream_time_ns(copier->reader.stream, cycles) >= copier->reader.window.end_ns;
}

/* The losses between a packet and the one before it, unless they lie outside the window. */
static void count_losses(struct stream_copier *copier, const struct packet *packet)
{
    const bool is_first = packet <= copier->reader.stream->packets.items;
    const struct packet *before = is_first ? NULL : packet - 1;
    if (is_first && (!(packet->roles & ROLE_CLOCK) ||
                     weft_stream_time_ns(copier->reader.stream, packet->begin_cycles) >
                         copier->reader.window.begin_ns)) {
        copier->writer.number = packet->number;
    }
    if (is_first ? is_after_window(copier, packet->roles & ROLE_CLOCK, packet->begin_cycles)
                 : is_after_window(copier, before->roles & ROLE_PACKET_END, before->end_cycles)) {
        return;
    }
    if (!ends_before_window(copier, packet)) {
        copier->writer.discarded_events += weft_packet_discarded_since(before, packet);
    }
    if (!is_first && copier->packet && (before->skipped || packet->number > before->number)) {
        copier->writer.number += before->skipped ? 1 : packet->number - before->number - 1;
    }
}

static enum weft_status close_packet(struct stream_copier *copier, struct weft_error **error)
{
    const struct packet *packet = copier->packet;
    if (!packet) {
        return WEFT_OK;
    }
    const bool has_end =
        (packet->roles & ROLE_PACKET_END) && !(packet->skipped && packet->skipped->cuts_packet);
    return weft_packet_close(&copier->writer,
                             has_end ? border_cycles(copier, packet->end_cycles) : 0, error);
}

static enum weft_status check_decoded(const struct packet_view *view, bool is_decoded,
                                      struct weft_error **error)
{
    return is_decoded ? WEFT_OK
                      : weft_fail_at(error, WEFT_ERROR_DAMAGED, view->packet->file->path,
                                     view->packet->offset_bytes, "the packet cannot be decoded");
}

static enum weft_status enter_view(struct stream_copier *copier, const struct packet_view *view,
                                   struct weft_error **error)
{
    const struct packet *packet = view->packet;
    if (packet == copier->packet) {
        return WEFT_OK;
    }
    TRY(close_packet(copier, error));
    count_losses(copier, packet);
    copier->packet = packet;
    weft_packet_open(&copier->writer, view->slots,
                     packet->roles & ROLE_CLOCK ? border_cycles(copier, packet->begin_cycles)
                                                : UINT64_MAX);
    struct walk walk; /* not cleared: the slots are many */
    walk.bytes = view->head;
    walk.position_bits = view->context_bits;
    walk.limit_bits = view->head_bits;
    weft_walk_reset_slots(walk.slots, view->stream->trace->schema, view);
    return check_decoded(view,
                         weft_encode_copy(&copier->writer.encoder,
                                          copier->writer.stream_class->packet_context, &walk),
                         error);
}

/* False if the body does not fill whole bytes. */
static bool copy_verbatim(struct encoder *encoder, const struct weft_event *event,
                          struct walk *walk)
{
    const struct plan body = weft_class_of(event)->body;
    weft_walk_begin(walk, event, WEFT_SCOPE_PAYLOAD);
    if (!weft_walk_run(walk, body) || (event->body_bits | walk->position_bits) % 8 != 0) {
        return false;
    }
    weft_encode_bytes(encoder, walk->bytes + event->body_bits / 8,
                      (size_t)(walk->position_bits - event->body_bits) / 8);
    return true;
}

static bool copy_by_fields(struct packet_writer *writer, const struct class_copy *copied,
                           const struct weft_event *event, struct walk *walk)
{
    const struct stream_class *original = weft_class_of(event)->stream_class;
    struct encoder *encoder = &writer->encoder;
    weft_walk_begin(walk, event, WEFT_SCOPE_PAYLOAD);
    if (original->body_has_header && !weft_walk_run(walk, original->event_header)) {
        return false;
    }
    weft_encode_carried(encoder, &writer->stream_class->carried, walk->slots);
    return weft_encode_copy(encoder, writer->stream_class->common_context, walk) &&
           weft_encode_copy(encoder, copied->specific_context, walk) &&
           weft_encode_copy(encoder, copied->payload, walk);
}

static enum weft_status copy_event(struct stream_copier *copier, const struct weft_event *event,
                                   struct weft_error **error)
{
    struct packet_writer *writer = &copier->writer;
    const struct trace_copy *copy = writer->copy;
    const struct class_copy *copied =
        &copy->classes[event->class_index - copy->trace->first_class_index];
    if (!copied->is_kept) {
        return WEFT_OK;
    }
    weft_packet_begin_event(writer, weft_class_of(event)->schema->id,
                            writer->stream_class->counts_ns
                                ? weft_copy_cycles(writer->stream_class, event->time_ns)
                                : event->cycles);
    struct walk walk;
    return check_decoded(event->view,
                         (copied->is_verbatim && copy_verbatim(&writer->encoder, event, &walk)) ||
                             copy_by_fields(writer, copied, event, &walk),
                         error);
}

static enum weft_status read_batch(struct stream_copier *copier, struct weft_error **error)
{
    const struct stream *stream = copier->reader.stream;
    if (!copier->batch && !(copier->batch = weft_batch_create(READ_BYTES))) {
        return weft_fail_memory(error);
    }
    struct batch *batch = copier->batch;
    if (batch->status != WEFT_OK) {
        return batch->status == WEFT_END ? WEFT_END : weft_fail_like(error, batch->error);
    }
    TRY(weft_packet_writer_drain(&copier->writer, error));
    weft_reader_fill(&copier->reader, batch);
    weft_stream_note_oddities(stream, batch->oddities);
    copier->next_view = copier->next_event = 0;
    return weft_progress_advance(stream->trace->set, copier->progress, batch->scanned_bytes, error);
}

/* Opens each packet on the way, with or without events. Returns WEFT_END after the last. */
static enum weft_status next_event(struct stream_copier *copier, const struct weft_event **event,
                                   struct weft_error **error)
{
    for (;;) {
        const struct batch *batch = copier->batch;
        if (batch && copier->next_event < batch->event_count &&
            batch->events[copier->next_event].view < batch->views + copier->next_view) {
            *event = &batch->events[copier->next_event++];
            return WEFT_OK;
        }
        TRY(batch && copier->next_view < batch->view_count
                ? enter_view(copier, &batch->views[copier->next_view++], error)
                : read_batch(copier, error));
    }
}

/* Of two readers. Where a format makes up its bytes, their place says nothing. */
static bool is_same_event(const struct weft_event *a, const struct weft_event *b)
{
    if (a->view->packet != b->view->packet || a->class_index != b->class_index ||
        a->cycles != b->cycles) {
        return false;
    }
    if (weft_format_of(a->view->stream->trace) == &weft_ctf_format) {
        return a->view->origin_bits + a->body_bits == b->view->origin_bits + b->body_bits;
    }
    const uint64_t size_bits = weft_event_body_size_bits(a);
    return size_bits == weft_event_body_size_bits(b) &&
           memcmp(a->view->bytes + a->body_bits / 8, b->view->bytes + b->body_bits / 8,
                  (size_t)size_bits / 8) == 0;
}

enum weft_status weft_stream_copy_event(struct stream_copier *copier,
                                        const struct weft_event *event, struct weft_error **error)
{
    const struct weft_event *own = NULL;
    do {
        const enum weft_status status = next_event(copier, &own, error);
        TRY(status == WEFT_END ? check_decoded(event->view, false, error) : status);
    } while (!is_same_event(own, event));
    return copy_event(copier, own, error);
}

enum weft_status weft_stream_copy_rest(struct stream_copier *copier, bool selects,
                                       struct weft_error **error)
{
    const struct weft_filter *filter = copier->writer.copy->selection->filter;
    const struct weft_event *event = NULL;
    enum weft_status status = WEFT_OK;
    while ((status = next_event(copier, &event, error)) == WEFT_OK) {
        if (selects && (!filter || weft_filter_test(filter, event, NULL))) {
            TRY(copy_event(copier, event, error));
        }
    }
    TRY(status == WEFT_END ? close_packet(copier, error) : status);
    return weft_packet_writer_flush(&copier->writer, error);
}

void weft_stream_copier_release(struct stream_copier *copier)
{
    weft_batch_destroy(copier->batch);
    copier->batch = NULL;
    weft_reader_release(&copier->reader);
    weft_encoder_release(&copier->writer.encoder);
}
