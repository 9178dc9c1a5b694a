#include "engine/sweep.h"

#include "base/error.h"
#include "base/pool.h"

enum {
    /* Fixed, so that the ranges, and the warnings found in them, do not depend on the threads. */
    RANGE_BYTES = 4 << 20,
    COUNTING_READ_BYTES = 4 * READ_BYTES, /* few events are stored, which leaves the cache free */
};

enum weft_status weft_sweep_add(struct sweep *sweep, const struct stream *stream,
                                struct weft_error **error)
{
    TRY(weft_reader_check_window(stream, sweep->window, error));
    struct reader range = weft_reader_for(stream, sweep->window);
    range.wanted_classes = sweep->wanted_classes;
    sweep->progress.total_bytes += weft_reader_remaining_bytes(&range);
    const size_t end = range.packet_end;
    do {
        range.packet_end = range.packet_index;
        for (uint64_t bytes = 0; range.packet_end < end && bytes < RANGE_BYTES;) {
            bytes += stream->packets.items[range.packet_end++].content_bits / 8;
        }
        if (!VECTOR_PUSH(&sweep->ranges, ((struct sweep_range){.reader = range}))) {
            return weft_fail_memory(error);
        }
        range.packet_index = range.packet_end;
    } while (range.packet_index < end);
    return WEFT_OK;
}

/* A failure of the reading itself is left in the batch. */
static enum weft_status visit_range(struct sweep *sweep, struct sweep_range *range, uint32_t worker,
                                    struct weft_error **error)
{
    struct batch *batch = sweep->batches[worker];
    struct reader reader = range->reader;
    enum weft_status status = WEFT_OK;
    do {
        reader.counts =
            sweep->counts ? sweep->counts[worker] + reader.stream->trace->first_class_index : NULL;
        weft_reader_fill(&reader, batch);
        for (size_t kind = 0; kind < ODDITY_KINDS; kind++) {
            if (!range->oddities[kind].packet) {
                range->oddities[kind] = batch->oddities[kind];
            }
        }
        status = sweep->visit(sweep->context, batch, worker, error);
        if (status == WEFT_OK) {
            status =
                weft_progress_advance(sweep->traces, &sweep->progress, batch->scanned_bytes, error);
        }
    } while (status == WEFT_OK && batch->status == WEFT_OK);
    weft_reader_release(&reader);
    return status;
}

/* Counting checks the times of only some events, so the first that fails may lie earlier. */
static enum weft_status fail_exactly(struct reader reader, struct batch *batch,
                                     struct weft_error **error)
{
    struct weft_error *counted = batch->error;
    batch->error = NULL;
    do {
        weft_reader_fill(&reader, batch);
    } while (batch->status == WEFT_OK);
    weft_reader_release(&reader);
    const enum weft_status status =
        weft_fail_like(error, batch->status == WEFT_END ? counted : batch->error);
    weft_error_destroy(counted);
    return status;
}

static enum weft_status read_range(void *context, size_t index, uint32_t worker,
                                   struct weft_error **error)
{
    struct sweep *sweep = context;
    if (!sweep->batches[worker]) {
        sweep->batches[worker] =
            weft_batch_create(sweep->counts ? COUNTING_READ_BYTES : READ_BYTES);
    }
    struct batch *batch = sweep->batches[worker];
    struct sweep_range *range = &sweep->ranges.items[index];
    enum weft_status status =
        batch ? visit_range(sweep, range, worker, error) : weft_fail_memory(error);
    if (batch && status == WEFT_OK && batch->status != WEFT_END) {
        status = sweep->counts && batch->status == WEFT_ERROR_DAMAGED
                     ? fail_exactly(range->reader, batch, error)
                     : weft_fail_like(error, batch->error);
    }
    range->has_failed = status != WEFT_OK;
    return status;
}

enum weft_status weft_sweep_run(struct sweep *sweep, struct weft_error **error)
{
    const uint32_t threads = sweep->traces->options.threads;
    sweep->batches = calloc(threads, sizeof(struct batch *));
    if (!sweep->batches) {
        return weft_fail_memory(error);
    }
    const enum weft_status status =
        weft_parallel_for(threads, sweep->ranges.count, read_range, sweep, error);
    /* Which ranges after a failure were read depends on the threads. */
    for (size_t i = 0; i < sweep->ranges.count; i++) {
        const struct sweep_range *range = &sweep->ranges.items[i];
        weft_stream_note_oddities(range->reader.stream, range->oddities);
        if (range->has_failed) {
            break;
        }
    }
    return status;
}

void weft_sweep_release(struct sweep *sweep)
{
    for (uint32_t i = 0; sweep->batches && i < sweep->traces->options.threads; i++) {
        weft_batch_destroy(sweep->batches[i]);
    }
    free(sweep->batches);
    VECTOR_RELEASE(&sweep->ranges);
}
