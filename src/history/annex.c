#include "history/annex.h"

#include "base/bisect.h"
#include "base/error.h"
#include "history/cache.h"
#include "history/slices.h"

/* An index that is made anew may have other borders. */
static struct index_key key_of(const struct annex *annex, const struct history *history)
{
    uint64_t mark = weft_hash_bytes(annex->keeper->name, strlen(annex->keeper->name));
    for (size_t i = 0; i < history->index.borders.count; i++) {
        mark = weft_hash_integer(mark + (uint64_t)history->index.borders.items[i].time_ns);
    }
    struct index_key key = history->key;
    memcpy(key.digest, &mark, ANNEX_MARK_BYTES);
    return key;
}

void weft_annex_open(struct annex *annex, const struct history *history,
                     const struct annex_keeper *keeper)
{
    *annex = (struct annex){keeper, .saved.descriptor = -1};
    if (history->index.borders.count > 0) {
        const struct index_key key = key_of(annex, history);
        if (!weft_index_open(&annex->saved, weft_cache_find(history->state->traces, &key), &key)) {
            weft_index_close(&annex->saved);
        }
    }
}

/* Where there is much to remember, fewer borders are saved. */
static void skip_borders(struct annex *annex, const struct history *history, int64_t time_ns)
{
    annex->next_border =
        weft_history_borders_until(history, time_ns) +
        (size_t)(weft_history_slice_after(history, annex->bytes.length) - 1) / history->slice_bytes;
}

enum weft_status weft_annex_seek(struct annex *annex, struct history *history, int64_t time_ns,
                                 int64_t *from_ns, struct weft_error **error)
{
    const struct index *saved = &annex->saved;
    const size_t count =
        BISECT(i, saved->borders.count, saved->borders.items[i].time_ns <= time_ns);
    const struct border *border = count > 0 ? &saved->borders.items[count - 1] : NULL;
    const bool is_read = border && weft_index_read(saved, border->snapshot, &annex->bytes);
    TRY(weft_host_history_seek(history, is_read ? border->time_ns : INT64_MIN, from_ns, error));
    const bool is_reached = is_read && *from_ns == border->time_ns;
    if (border && !is_reached) {
        weft_index_close(&annex->saved);
        annex->bytes.length = 0;
    }
    skip_borders(annex, history, *from_ns);
    annex->next_border = count < saved->borders.count ? SIZE_MAX : annex->next_border;
    return annex->keeper->load(annex->keeper->context, is_reached ? &annex->bytes : NULL, error);
}

/* A file in the cache is never changed, so a longer one starts as its copy. */
static bool start_saving(struct annex *annex)
{
    struct index longer;
    bool is_copied = weft_index_create(&longer, 0);
    for (size_t i = 0; is_copied && i < annex->saved.borders.count; i++) {
        struct border border = annex->saved.borders.items[i];
        is_copied = weft_index_read(&annex->saved, border.snapshot, &annex->bytes) &&
                    weft_index_append(&longer, &annex->bytes, &border.snapshot) &&
                    VECTOR_PUSH(&longer.borders, border);
    }
    weft_index_close(&annex->saved);
    annex->saved = longer;
    return is_copied;
}

void weft_annex_save_border(struct annex *annex, const struct history *history,
                            void (*save)(void *context, struct buffer *bytes), void *context)
{
    const int64_t time_ns = history->index.borders.items[annex->next_border].time_ns;
    struct border border = {.time_ns = time_ns};
    annex->is_saving = annex->is_saving || start_saving(annex);
    annex->bytes.length = 0;
    save(context, &annex->bytes);
    annex->is_saving = annex->is_saving &&
                       weft_index_append(&annex->saved, &annex->bytes, &border.snapshot) &&
                       VECTOR_PUSH(&annex->saved.borders, border);
    skip_borders(annex, history, time_ns);
    annex->next_border = annex->is_saving ? annex->next_border : SIZE_MAX;
}

size_t weft_annex_offer(struct annex *annex, struct history *history, struct event_run run)
{
    while (annex->keeper && annex->next_border < history->index.borders.count) {
        const int64_t border_ns = history->index.borders.items[annex->next_border].time_ns;
        if (run.events[0]->time_ns < border_ns) {
            return BISECT(i, run.count, run.events[i]->time_ns < border_ns);
        }
        weft_state_advance(history->state, border_ns);
        weft_annex_save_border(annex, history, annex->keeper->save, annex->keeper->context);
    }
    return run.count;
}

void weft_annex_keep(struct annex *annex, const struct history *history)
{
    if (annex->is_saving && history->index.borders.count > 0) {
        const struct index_key key = key_of(annex, history);
        if (weft_index_finish(&annex->saved, &key)) {
            weft_cache_keep(history->state->traces, &key, annex->saved.descriptor);
        }
    }
}

enum weft_status weft_annex_make(struct annex *annex, struct history *history, uint32_t threads,
                                 struct weft_error **error)
{
    if (!annex->keeper->make || threads < LEAST_THREADS_TO_READ_AGAIN ||
        annex->saved.borders.count > 0 || history->index.borders.count == 0) {
        return WEFT_OK;
    }
    enum weft_status status =
        history->is_at_end ? WEFT_OK : weft_host_history_gain_hindsight(history, NULL, NULL);
    status = status == WEFT_OK ? annex->keeper->make(annex, history, threads) : status;
    if (status == WEFT_OK && annex->is_saving) {
        weft_annex_keep(annex, history);
    } else {
        weft_index_close(&annex->saved);
    }
    return weft_history_excuse(status, error);
}

void weft_annex_release(struct annex *annex)
{
    if (annex->keeper) {
        weft_index_close(&annex->saved);
    }
    weft_buffer_release(&annex->bytes);
}
