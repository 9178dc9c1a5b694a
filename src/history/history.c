/* Finding a host's index, and moving its state between borders. */
#include "base/bisect.h"
#include "base/error.h"
#include "history/cache.h"
#include "history/slices.h"

enum {
    SLICE_BYTES = 4 << 20,
    LEAST_SLICES = 8,
    LEAST_BYTES_PER_SAVED_BYTE = 32,
};

static uint64_t slice_bytes_of(const struct weft_traces *traces)
{
    return traces->options.slice_bytes > 0 ? traces->options.slice_bytes : SLICE_BYTES;
}

bool weft_host_is_large(const struct weft_traces *traces, const struct weft_host *host)
{
    for (size_t i = 0; i < traces->streams.count; i++) {
        const struct stream *stream = traces->streams.items[i];
        if (stream->trace->host != host) {
            continue;
        }
        if (stream->damage || traces->options.flags & WEFT_TRACES_SALVAGE ||
            (stream->stream_class && !stream->stream_class->schema->clock)) {
            return false;
        }
    }
    return !traces->steps &&
           weft_traces_content_bytes(traces, host) / LEAST_SLICES >= slice_bytes_of(traces);
}

static void drop_index(struct history *history)
{
    weft_index_close(&history->index);
    weft_cache_drop(history->state->traces, &history->key);
}

static void find_index(struct history *history)
{
    struct weft_state *state = history->state;
    struct index *index = &history->index;
    history->key = weft_index_key(state, history->slice_bytes);
    const bool is_open =
        weft_index_open(index, weft_cache_find(state->traces, &history->key), &history->key);
    const bool lacks_topics = (state->topics & ~index->topics) != 0;
    if (is_open && lacks_topics) {
        weft_state_follow(state, index->topics & ~TOPIC_CONTEXTS);
    }
    if (!is_open || lacks_topics ||
        !weft_index_read(index, index->hindsight, &history->hindsight)) {
        weft_index_close(index);
        weft_buffer_release(&history->hindsight);
    }
}

enum weft_status weft_host_history_open(struct history *history, struct weft_state *state,
                                        struct weft_error **error)
{
    *history = (struct history){
        .state = state,
        .slice_bytes = slice_bytes_of(state->traces),
        .is_large = state->recording.span.begin_ns < state->recording.span.end_ns &&
                    weft_host_is_large(state->traces, state->host),
        .index.descriptor = -1,
    };
    if (history->is_large) {
        weft_cache_keep_packet_lists(state->traces);
        find_index(history);
    }
    weft_snapshot_save(state, NULL, &history->beginning);
    return history->beginning.failed ? weft_fail_memory(error) : WEFT_OK;
}

void weft_host_history_close(struct history *history)
{
    if (history->state) {
        weft_index_close(&history->index);
    }
    weft_buffer_release(&history->beginning);
    weft_buffer_release(&history->hindsight);
    history->state = NULL;
}

enum weft_status weft_history_excuse(enum weft_status status, struct weft_error **error)
{
    return status == WEFT_ERROR_CANCELLED ? weft_fail(error, status, "interrupted") : WEFT_OK;
}

/* The bytes had the right checksum, so this is no mere accident. */
static enum weft_status fail_unfit(struct history *history, struct weft_error **error)
{
    TRY(weft_state_check(history->state, error));
    drop_index(history);
    return weft_fail(error, WEFT_ERROR_DAMAGED,
                     "%s: the index did not fit the traces, and was removed; try again",
                     history->state->host->name);
}

static enum weft_status load_hindsight(struct history *history, struct weft_error **error)
{
    if (!history->has_loaded_hindsight) {
        history->has_loaded_hindsight = true;
        if (!weft_hindsight_load(history->state, &history->hindsight)) {
            return fail_unfit(history, error);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_host_history_gain_hindsight(struct history *history, struct pool *pool,
                                                  struct weft_error **error)
{
    struct weft_state *state = history->state;
    if (history->hindsight.length == 0) {
        const struct replay whole = {ALL_TIME, .tells_all = true, .reading.pool = pool};
        TRY(weft_host_history_replay(history, &whole, error));
    }
    if (history->hindsight.length == 0) {
        weft_hindsight_save(state, &history->hindsight);
    }
    return history->hindsight.failed ? weft_fail_memory(error) : load_hindsight(history, error);
}

size_t weft_history_borders_until(const struct history *history, int64_t time_ns)
{
    return BISECT(i, history->index.borders.count,
                  history->index.borders.items[i].time_ns <= time_ns);
}

uint64_t weft_history_slice_after(const struct history *history, uint64_t saved_bytes)
{
    const bool is_chosen = history->state->traces->options.slice_bytes > 0;
    return MAXIMUM(history->slice_bytes, is_chosen ? 0 : LEAST_BYTES_PER_SAVED_BYTE * saved_bytes);
}

static enum weft_status read_section(struct history *history, struct section section,
                                     struct buffer *bytes, bool *is_read, struct weft_error **error)
{
    *is_read = weft_index_read(&history->index, section, bytes);
    if (bytes->failed) {
        return weft_fail_memory(error);
    }
    if (!*is_read) {
        drop_index(history);
    }
    return load_hindsight(history, error);
}

enum weft_status weft_history_read_crossings(struct history *history, size_t border,
                                             struct buffer *crossings, bool *is_read,
                                             struct weft_error **error)
{
    TRY(read_section(history, history->index.borders.items[border].crossings, crossings, is_read,
                     error));
    for (size_t i = 0; *is_read && i < crossings->length / sizeof(struct crossing); i++) {
        if (!weft_crossing_unpack(history->state, (struct crossing *)crossings->bytes + i)) {
            return fail_unfit(history, error);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_host_history_seek(struct history *history, int64_t time_ns, int64_t *from_ns,
                                        struct weft_error **error)
{
    const size_t count = weft_history_borders_until(history, time_ns);
    const struct border border =
        count > 0 ? history->index.borders.items[count - 1] : (struct border){.time_ns = INT64_MIN};
    struct buffer snapshot = {0};
    bool is_read = false;
    enum weft_status status =
        count > 0 ? read_section(history, border.snapshot, &snapshot, &is_read, error) : WEFT_OK;
    if (status == WEFT_OK && (is_read || history->has_moved)) {
        status = load_hindsight(history, error);
        if (status == WEFT_OK &&
            !weft_snapshot_restore(history->state, is_read ? &snapshot : &history->beginning)) {
            status = fail_unfit(history, error);
        }
    }
    weft_buffer_release(&snapshot);
    *from_ns = is_read ? border.time_ns : history->state->start_ns;
    history->has_moved = true;
    history->is_at_end = false;
    return status;
}

enum weft_status weft_host_history_conclude(struct history *history, struct weft_error **error)
{
    if (!history->is_at_end && !weft_hindsight_restore(history->state, &history->hindsight)) {
        return fail_unfit(history, error);
    }
    history->is_at_end = true;
    return WEFT_OK;
}
