/* Making an index on all cores. Scouts read legs of the trace side by side, and the caller's thread
 * folds their notes in order. Where notes do not hold, it reads that slice itself. */
#include "base/error.h"
#include "decode/bits.h"
#include "history/legs.h"
#include "history/slices.h"
#include "kernel/scout.h"

enum {
    /* More notes take as long to fold as their events to apply. */
    LEAST_BYTES_PER_NOTED_BYTE = 3,
    FREE_NOTE_BYTES = 1 << 20,
};

struct scouted_slice {
    int64_t begin_ns;
    uint64_t work;
    size_t notes_offset;
    size_t notes_length;
    uint64_t event_count; /* that the scout took */
    bool is_whole;
};

/* The slices that one scout reads in a row. */
struct leg {
    struct weft_window window;
    const struct history *history;
    size_t most_note_bytes;
    struct scout *scout;

    struct buffer notes;
    VECTOR(struct scouted_slice) slices;
    uint64_t earlier_work; /* than the last slice */
    int64_t last_ns;
};

struct scouting {
    struct history *history;
    struct indexing indexing;
    struct merge_request reading;
    struct legs legs;
    struct leg *ring; /* only so many legs have their notes in memory */
    struct fold fold;
    struct buffer last_notes;
    uint64_t work; /* so far */
};

static struct scouted_slice *last_slice(const struct leg *leg)
{
    return leg->slices.count > 0 ? &leg->slices.items[leg->slices.count - 1] : NULL;
}

static void end_slice(struct leg *leg)
{
    struct scouted_slice *slice = last_slice(leg);
    if (slice && slice->is_whole) {
        weft_scout_end(leg->scout);
    }
    if (slice) {
        slice->notes_length = leg->notes.length - slice->notes_offset;
    }
}

/* WEFT_END leaves the rest of the leg to the fold. */
static enum weft_status scout_run(void *context, const struct merge *merge, struct event_run run,
                                  uint64_t work, struct weft_error **error)
{
    (void)merge;
    struct leg *leg = context;
    struct scouted_slice *slice = last_slice(leg);
    const int64_t time_ns = run.events[0]->time_ns;
    const bool is_first = leg->slices.count == 0;
    if (!is_first) {
        slice->work = work - leg->earlier_work;
    }
    if (is_first || (slice->work >= leg->history->slice_bytes && time_ns > leg->last_ns)) {
        end_slice(leg);
        const struct scouted_slice next = {time_ns, 0, leg->notes.length, .is_whole = true};
        if (!VECTOR_PUSH(&leg->slices, next)) {
            return weft_fail_memory(error);
        }
        slice = last_slice(leg);
        leg->earlier_work = work;
        weft_scout_begin(leg->scout, time_ns, &leg->notes);
    }
    leg->last_ns = run.events[run.count - 1]->time_ns;
    const size_t count = weft_scout_feed(leg->scout, run);
    const bool is_fruitless = leg->notes.length > leg->most_note_bytes;
    slice->event_count += count;
    slice->is_whole &= count == run.count && !is_fruitless;
    return is_fruitless ? WEFT_END : WEFT_OK;
}

static enum weft_status scout_leg(void *context, size_t index, uint32_t slot,
                                  struct weft_error **error)
{
    (void)index;
    const struct scouting *scouting = context;
    struct leg *leg = &scouting->ring[slot];
    struct merge_request reading = scouting->reading;
    reading.window = &leg->window;
    reading.pool = NULL;
    TRY(weft_history_read(leg->history, &reading, scout_run, leg, error));
    end_slice(leg);
    return weft_buffer_reserve(&leg->notes, READ_SLACK_BYTES) && !leg->notes.failed
               ? WEFT_OK
               : weft_fail_memory(error);
}

/* A slice whose notes hold only for its first events. */
struct rereading {
    struct scouting *scouting;
    struct scout *scout; /* NULL once it has taken those again */
    uint64_t scouted_count;
    uint64_t earlier_work;
};

/* The fold has had the scout's notes, but not what it did after the last of them. */
static enum weft_status catch_up(struct rereading *rereading, struct event_run *run,
                                 struct weft_error **error)
{
    struct scouting *scouting = rereading->scouting;
    struct buffer *notes = &scouting->last_notes;
    const size_t count = (size_t)MINIMUM(run->count, rereading->scouted_count);
    const bool is_taken =
        weft_scout_feed(rereading->scout, (struct event_run){run->events, count}) == count;
    if (count > 0) {
        /* Or a border could part events of one time. */
        weft_state_advance(scouting->history->state, run->events[count - 1]->time_ns);
    }
    *run = (struct event_run){run->events + count, run->count - count};
    rereading->scouted_count -= count;
    notes->length = 0;
    if (rereading->scouted_count == 0) {
        weft_scout_end(rereading->scout);
        rereading->scout = NULL;
    }
    if (notes->failed) {
        return weft_fail_memory(error);
    }
    return is_taken && weft_fold_notes(&scouting->fold, notes->bytes, notes->length)
               ? WEFT_OK
               : WEFT_ERROR_DAMAGED;
}

static enum weft_status reread_run(void *context, const struct merge *merge, struct event_run run,
                                   uint64_t work, struct weft_error **error)
{
    (void)merge;
    struct rereading *rereading = context;
    struct scouting *scouting = rereading->scouting;
    scouting->work = MAXIMUM(scouting->work, rereading->earlier_work + work);
    if (rereading->scout) {
        TRY(catch_up(rereading, &run, error));
    } else {
        weft_indexing_offer(scouting->history, &scouting->indexing, run.events[0]->time_ns,
                            rereading->earlier_work + work);
    }
    weft_state_feed_run(scouting->history->state, run, NULL);
    return WEFT_OK;
}

static enum weft_status fold_slice(struct scouting *scouting, const struct leg *leg, size_t index)
{
    struct history *history = scouting->history;
    struct fold *fold = &scouting->fold;
    const struct scouted_slice *slice = &leg->slices.items[index];
    weft_indexing_offer(history, &scouting->indexing, slice->begin_ns, scouting->work);
    scouting->work += slice->work;
    weft_state_advance(history->state, slice->begin_ns);
    const bool holds =
        weft_fold_begin(fold) &&
        weft_fold_notes(fold, leg->notes.bytes + slice->notes_offset, slice->notes_length);
    if (holds && slice->is_whole) {
        return WEFT_OK;
    }
    struct rereading rereading = {scouting, leg->scout,
                                  holds ? slice->event_count : fold->event_count,
                                  scouting->work - slice->work};
    const struct weft_window window = {
        slice->begin_ns, slice == last_slice(leg) ? leg->window.end_ns : slice[1].begin_ns};
    struct merge_request reading = scouting->reading;
    reading.window = &window;
    weft_scout_begin(leg->scout, slice->begin_ns, &scouting->last_notes);
    TRY(weft_history_read(history, &reading, reread_run, &rereading, NULL));
    return rereading.scout ? WEFT_ERROR_DAMAGED : WEFT_OK;
}

static enum weft_status fold_leg(void *context, size_t index, uint32_t slot,
                                 struct weft_error **error)
{
    (void)index;
    struct scouting *scouting = context;
    const struct leg *leg = &scouting->ring[slot];
    if (!scouting->indexing.is_going || weft_history_has_oddities(scouting->history)) {
        return WEFT_ERROR_UNSUPPORTED;
    }
    for (size_t i = 0; i < leg->slices.count; i++) {
        TRY(fold_slice(scouting, leg, i));
    }
    return weft_state_check(scouting->history->state, error);
}

static enum weft_status begin_leg(void *context, size_t index, uint32_t slot,
                                  struct weft_error **error)
{
    const struct scouting *scouting = context;
    const struct legs *legs = &scouting->legs;
    struct leg *leg = &scouting->ring[slot];
    weft_scout_destroy(leg->scout);
    leg->scout = weft_scout_create(scouting->history->state);
    leg->window = (struct weft_window){legs->ends_ns.items[index], legs->ends_ns.items[index + 1]};
    leg->history = scouting->history;
    leg->most_note_bytes = FREE_NOTE_BYTES + (size_t)(legs->bytes / LEAST_BYTES_PER_NOTED_BYTE);
    leg->notes.length = leg->slices.count = 0;
    return leg->scout ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status scout_all(struct scouting *scouting, uint32_t threads)
{
    struct history *history = scouting->history;
    const struct weft_state *state = history->state;
    struct progress progress = {0, weft_traces_content_bytes(state->traces, state->host)};
    bool *wanted_classes = calloc(state->traces->class_count + 1, sizeof(bool));
    struct pool *pool = weft_pool_create(threads);
    enum weft_status status = WEFT_ERROR_MEMORY;
    if (wanted_classes && pool && weft_legs_plan(&scouting->legs, history, threads - 1)) {
        (void)weft_state_want_classes(state, wanted_classes);
        scouting->reading = (struct merge_request){.host = state->host,
                                                   .wanted_classes = wanted_classes,
                                                   .pool = pool,
                                                   .progress = &progress};
        const struct relay relay = {
            scouting->legs.ends_ns.count - 1, threads, begin_leg, scout_leg, fold_leg, scouting};
        status = weft_pool_relay(pool, &relay);
    }
    weft_pool_destroy(pool);
    free(wanted_classes);
    return status == WEFT_OK ? weft_history_finish(history, &scouting->indexing, NULL) : status;
}

enum weft_status weft_host_history_scout(struct history *history, uint32_t threads,
                                         struct weft_error **error)
{
    if (threads < LEAST_THREADS_TO_READ_AGAIN || !weft_state_can_be_scouted(history->state)) {
        return WEFT_OK;
    }
    struct scouting scouting = {history, .fold.state = history->state};
    weft_indexing_start(history, &scouting.indexing);
    scouting.ring = scouting.indexing.is_going ? calloc(threads, sizeof *scouting.ring) : NULL;
    const enum weft_status status = scouting.ring ? scout_all(&scouting, threads) : WEFT_OK;
    for (size_t i = 0; scouting.ring && i < threads; i++) {
        weft_scout_destroy(scouting.ring[i].scout);
        weft_buffer_release(&scouting.ring[i].notes);
        VECTOR_RELEASE(&scouting.ring[i].slices);
    }
    free(scouting.ring);
    VECTOR_RELEASE(&scouting.legs.ends_ns);
    weft_indexing_release(history, &scouting.indexing);
    weft_fold_release(&scouting.fold);
    weft_buffer_release(&scouting.last_notes);
    return weft_history_excuse(status, error);
}
