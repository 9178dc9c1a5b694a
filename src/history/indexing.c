/* Making an index on the way. Whatever goes wrong only leaves the history without one. */
#include "base/error.h"
#include "history/cache.h"
#include "history/slices.h"

static void give_up(struct history *history, struct indexing *indexing)
{
    indexing->is_going = false;
    weft_index_close(&history->index);
    history->state->border_ns = INT64_MIN;
}

void weft_indexing_start(struct history *history, struct indexing *indexing)
{
    *indexing = (struct indexing){.next_work = history->slice_bytes};
    indexing->is_going = history->is_large && history->index.descriptor < 0 &&
                         weft_index_create(&history->index, history->state->topics);
}

void weft_indexing_offer(struct history *history, struct indexing *indexing, int64_t time_ns,
                         uint64_t work)
{
    struct weft_state *state = history->state;
    /* A seek to the border must find exactly the events that have not been applied. */
    if (!indexing->is_going || work < indexing->next_work || time_ns <= state->now_ns ||
        time_ns >= state->next_edge_ns || time_ns > state->recording.span.end_ns) {
        return;
    }
    weft_state_advance(state, time_ns);
    struct border border = {.time_ns = time_ns};
    indexing->bytes.length = 0;
    weft_snapshot_save(state, &indexing->roster, &indexing->bytes);
    if (!weft_index_append(&history->index, &indexing->bytes, &border.snapshot) ||
        !VECTOR_PUSH(&history->index.borders, border)) {
        give_up(history, indexing);
        return;
    }
    state->border_ns = time_ns;
    state->border_count = history->index.borders.count;
    indexing->next_work = work + weft_history_slice_after(history, border.snapshot.length);
}

/* Time that goes back cannot be sought, and a later window would not warn of any oddity. */
bool weft_history_has_oddities(const struct history *history)
{
    const struct weft_state *state = history->state;
    bool has_any = false;
    pthread_mutex_lock(weft_traces_lock(state->traces));
    for (size_t i = 0; i < state->traces->streams.count; i++) {
        const struct stream *stream = state->traces->streams.items[i];
        for (int kind = 0; stream->trace->host == state->host && kind < ODDITY_KINDS; kind++) {
            has_any |= stream->oddities[kind].packet != NULL;
        }
    }
    pthread_mutex_unlock(weft_traces_lock(state->traces));
    return has_any;
}

/* From the last border back, a fact is open from where it became final to where it began. */
static bool write_crossings(struct history *history, struct buffer *open)
{
    struct weft_state *state = history->state;
    size_t unseen = state->crossings.count;
    open->length = 0;
    for (size_t count = history->index.borders.count; count > 0; count--) {
        struct border *border = &history->index.borders.items[count - 1];
        struct crossing *crossings = (struct crossing *)open->bytes;
        size_t kept = 0;
        for (size_t i = 0; i < open->length / sizeof *crossings; i++) {
            crossings[kept] = crossings[i];
            kept += crossings[i].fact.begin_ns < border->time_ns;
        }
        open->length = kept * sizeof *crossings;
        for (; unseen > 0 && state->crossings.items[unseen - 1].border_count == count; unseen--) {
            weft_crossing_pack(state, &state->crossings.items[unseen - 1]);
            weft_buffer_append(open, &state->crossings.items[unseen - 1], sizeof *crossings);
        }
        if (!weft_index_append(&history->index, open, &border->crossings)) {
            return false;
        }
    }
    return true;
}

static void keep_index(struct history *history, struct indexing *indexing)
{
    if (history->hindsight.length == 0) {
        weft_hindsight_save(history->state, &history->hindsight);
    }
    const struct index_key key = weft_index_key(history->state, history->slice_bytes);
    struct index *index = &history->index;
    if (memcmp(key.digest, history->key.digest, sizeof key.digest) == 0 &&
        write_crossings(history, &indexing->bytes) &&
        weft_index_append(index, &history->hindsight, &index->hindsight) &&
        weft_index_finish(index, &key)) {
        indexing->is_going = false;
        weft_cache_keep(history->state->traces, &key, index->descriptor);
    }
}

enum weft_status weft_history_finish(struct history *history, struct indexing *indexing,
                                     struct weft_error **error)
{
    if (indexing->is_going && (weft_history_has_oddities(history) ||
                               !weft_roster_holds(&indexing->roster, history->state))) {
        give_up(history, indexing);
    }
    TRY(weft_state_finish(history->state, error));
    history->is_at_end = true;
    if (indexing->is_going) {
        keep_index(history, indexing);
    }
    return history->hindsight.failed ? weft_fail_memory(error) : WEFT_OK;
}

void weft_indexing_release(struct history *history, struct indexing *indexing)
{
    if (indexing->is_going) {
        give_up(history, indexing);
    }
    history->state->border_ns = INT64_MIN;
    VECTOR_RELEASE(&history->state->crossings);
    weft_roster_release(&indexing->roster);
    weft_buffer_release(&indexing->bytes);
}
