#include "trace/lane.h"

#include "base/error.h"

static void count_and_drop(const struct lane *lane, struct batch *batch)
{
    const uint32_t first_class = lane->reader.stream->trace->first_class_index;
    uint64_t *counts = lane->counts;
    const bool *kept_classes = lane->reader.kept_classes;
    const struct weft_window counted = lane->reader.counted;
    const bool is_whole = weft_window_is_whole(counted);
    struct weft_event *kept = batch->events;
    for (const struct weft_event *event = kept, *end = event + batch->event_count; event < end;
         event++) {
        const uint32_t class_index = event->class_index;
        counts[class_index - first_class] +=
            is_whole || (event->time_ns >= counted.begin_ns && event->time_ns < counted.end_ns);
        *kept = *event;
        kept += kept_classes[class_index];
    }
    batch->event_count = (size_t)(kept - batch->events);
}

static void fill(struct task *task)
{
    struct lane *lane = (struct lane *)task;
    weft_reader_fill(&lane->reader, lane->coming);
    if (lane->reader.counts) {
        count_and_drop(lane, lane->coming);
    }
}

static enum weft_status begin_read(struct lane *lane, struct supply *supply,
                                   struct weft_error **error)
{
    lane->coming = supply->spare ? supply->spare : weft_batch_create(supply->read_bytes);
    if (!lane->coming) {
        return weft_fail_memory(error);
    }
    supply->spare = supply->spare ? supply->spare->next : NULL;
    lane->task.run = fill;
    if (supply->pool) {
        weft_pool_submit(supply->pool, &lane->task);
    } else {
        fill(&lane->task);
    }
    return WEFT_OK;
}

enum weft_status weft_lane_start(struct lane *lane, struct supply *supply,
                                 struct weft_error **error)
{
    return supply->pool ? begin_read(lane, supply, error) : WEFT_OK;
}

static void retire(struct lane *lane, struct supply *supply)
{
    const bool is_set_aside = supply->sets_aside && lane->current->event_count > 0;
    struct batch **list = is_set_aside ? &supply->spent : &supply->spare;
    supply->spent_count += is_set_aside;
    lane->current->next = *list;
    *list = lane->current;
    lane->current = NULL;
}

enum weft_status weft_lane_advance(struct lane *lane, struct supply *supply,
                                   struct weft_error **error)
{
    do {
        if (lane->current) {
            const enum weft_status status = lane->current->status;
            if (status != WEFT_OK && status != WEFT_END) {
                return weft_fail_like(error, lane->current->error);
            }
            retire(lane, supply);
            if (status == WEFT_END) {
                return WEFT_END;
            }
        }
        if (supply->pool) {
            weft_pool_wait(supply->pool, &lane->task);
        } else {
            TRY(begin_read(lane, supply, error));
        }
        lane->current = lane->coming;
        lane->coming = NULL;
        if (lane->current->status == WEFT_OK) {
            TRY(weft_lane_start(lane, supply, error));
        }
        supply->scanned_bytes += lane->current->scanned_bytes;
        weft_stream_note_oddities(lane->reader.stream, lane->current->oddities);
        TRY(weft_progress_advance(supply->traces, supply->progress, lane->current->scanned_bytes,
                                  error));
    } while (lane->current->event_count == 0);
    return WEFT_OK;
}

void weft_lane_release(struct lane *lane, struct supply *supply)
{
    if (supply->pool) {
        weft_pool_wait(supply->pool, &lane->task);
    }
    const struct weft_trace *trace = lane->counts ? lane->reader.stream->trace : NULL;
    for (size_t i = 0; trace && i < trace->class_count; i++) {
        supply->counts[trace->first_class_index + i] += lane->counts[i];
    }
    free(lane->counts);
    weft_batch_destroy(lane->current);
    weft_batch_destroy(lane->coming);
    weft_reader_release(&lane->reader);
}

static void destroy_list(struct batch *batch)
{
    while (batch) {
        struct batch *next = batch->next;
        weft_batch_destroy(batch);
        batch = next;
    }
}

void weft_supply_release(struct supply *supply)
{
    destroy_list(supply->spare);
    destroy_list(supply->spent);
}
