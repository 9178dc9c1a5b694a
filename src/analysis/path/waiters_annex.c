/* Making the waiters' annex on all cores. A waiter's votes may depend on any earlier wait, so no
 * slice can work them out alone. Legs of slices are replayed side by side for their cues, which are
 * few beside the events, and the caller's thread takes those in order. */
#include "analysis/path/waiters.h"
#include "base/error.h"
#include "history/annex.h"

enum {
    MOST_SLICES_OF_LEG = 4 /* whose cues wait in memory */
};

/* Where the cues and the living threads up to a border end. */
struct slice_end {
    size_t cue_count;
    size_t living_count;
};

/* Replays one leg after another. */
struct cue_reader {
    struct weft_state *state;
    struct history history;
    struct cues cues;
    bool *has_cues; /* by class */
    bool *wanted_classes;
    struct thread_roster roster;

    const struct border *next_border;
    const struct border *last_border;
    int64_t begin_ns;
    VECTOR(struct cue) found;
    VECTOR(uint32_t) living;
    VECTOR(struct slice_end) ends;
    bool out_of_memory;
};

struct annex_maker {
    struct annex *annex;
    const struct history *history;
    struct progress progress;
    size_t leg_count;
    struct cue_reader *readers; /* by slot */
    struct waiters waiters;
    const uint32_t *living; /* at the border at hand */
    size_t living_count;
};

static void add_cue(struct cue_reader *reader, const struct cue *cue)
{
    /* A replay starts earlier if it cannot read its snapshot. */
    if (reader->state->now_ns >= reader->begin_ns) {
        reader->out_of_memory |= !VECTOR_PUSH(&reader->found, *cue);
    }
}

static void take_fact(void *context, const struct weft_fact *fact)
{
    struct cue_reader *reader = context;
    struct cue cue;
    if (weft_cue_of_fact(&reader->cues, fact, &cue)) {
        add_cue(reader, &cue);
    }
}

static void end_slice(struct cue_reader *reader)
{
    /* The pass that made the index may have met an edge at an event that this one skips. */
    weft_state_advance(reader->state, reader->next_border->time_ns);
    bool fits = weft_roster_update(&reader->roster, reader->state);
    for (size_t i = 0; fits && i < reader->roster.living.count; i++) {
        fits = VECTOR_PUSH(&reader->living, reader->roster.living.items[i]);
    }
    const struct slice_end end = {reader->found.count, reader->living.count};
    reader->out_of_memory |= !fits || !VECTOR_PUSH(&reader->ends, end);
    reader->next_border++;
}

static enum weft_status feed(void *context, const struct merge *merge, struct event_run run,
                             struct weft_error **error)
{
    (void)merge;
    struct cue_reader *reader = context;
    for (size_t i = 0; i < run.count; i++) {
        const struct weft_event *event = run.events[i];
        weft_event_run_prefetch(run, i);
        while (UNLIKELY(event->time_ns >= reader->next_border->time_ns) &&
               reader->next_border < reader->last_border) {
            end_slice(reader);
        }
        weft_state_advance_inline(reader->state, event->time_ns);
        struct cue cue;
        if (reader->has_cues[event->class_index] && weft_cue_of_event(&reader->cues, event, &cue)) {
            add_cue(reader, &cue);
        }
        weft_state_apply_inline(reader->state, event);
    }
    return reader->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

static enum weft_status open_reader(struct cue_reader *reader, const struct weft_state *like,
                                    struct weft_error **error)
{
    const struct weft_traces *traces = like->traces;
    TRY(weft_state_create(traces, like->host, like->topics, &reader->state, error));
    TRY(weft_host_history_open(&reader->history, reader->state, error));
    reader->cues.state = reader->state;
    reader->has_cues = calloc(traces->class_count + 1, sizeof(bool));
    reader->wanted_classes = calloc(traces->class_count + 1, sizeof(bool));
    if (!reader->has_cues || !reader->wanted_classes) {
        return weft_fail_memory(error);
    }
    for (size_t i = like->first_class; i < like->first_class + like->class_count; i++) {
        if (traces->classes[i].trace->host == like->host) {
            TRY(weft_cues_bind(&reader->cues, &traces->classes[i], &reader->has_cues[i], error));
            reader->wanted_classes[i] = reader->has_cues[i];
        }
    }
    return weft_state_subscribe(reader->state, FACTS_OF_CUES, take_fact, reader, error);
}

static void close_reader(struct cue_reader *reader)
{
    weft_host_history_close(&reader->history);
    weft_state_destroy(reader->state);
    weft_cues_release(&reader->cues);
    weft_roster_release(&reader->roster);
    free(reader->has_cues);
    free(reader->wanted_classes);
    VECTOR_RELEASE(&reader->found);
    VECTOR_RELEASE(&reader->living);
    VECTOR_RELEASE(&reader->ends);
}

/* The one that ends its first slice. */
static size_t first_border_of(const struct annex_maker *maker, size_t leg)
{
    return leg * maker->history->index.borders.count / maker->leg_count;
}

static enum weft_status read_leg(void *context, size_t leg, uint32_t slot,
                                 struct weft_error **error)
{
    struct annex_maker *maker = context;
    struct cue_reader *reader = &maker->readers[slot];
    TRY(reader->state ? WEFT_OK : open_reader(reader, maker->history->state, error));
    /* If the index was deleted meanwhile, each leg would read from the start. */
    if (reader->history.index.borders.count == 0) {
        return WEFT_ERROR_UNSUPPORTED;
    }
    const struct border *borders = maker->history->index.borders.items;
    reader->next_border = &borders[first_border_of(maker, leg)];
    reader->last_border = &borders[first_border_of(maker, leg + 1) - 1];
    reader->begin_ns = leg > 0 ? reader->next_border[-1].time_ns : INT64_MIN;
    reader->found.count = reader->living.count = reader->ends.count = 0;
    const struct replay replay = {
        {reader->begin_ns, reader->last_border->time_ns},
        .reading = {.wanted_classes = reader->wanted_classes, .progress = &maker->progress},
        .feed = feed,
        .context = reader};
    TRY(weft_host_history_replay(&reader->history, &replay, error));
    while (reader->next_border <= reader->last_border) {
        end_slice(reader);
    }
    return reader->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

static void save(void *context, struct buffer *bytes)
{
    const struct annex_maker *maker = context;
    weft_waiters_save(&maker->waiters, maker->living, maker->living_count, bytes);
}

static enum weft_status take_leg(void *context, size_t leg, uint32_t slot,
                                 struct weft_error **error)
{
    struct annex_maker *maker = context;
    const struct cue_reader *reader = &maker->readers[slot];
    const struct weft_state *state = maker->history->state;
    struct slice_end done = {0};
    for (size_t i = 0; i < reader->ends.count; i++) {
        const struct slice_end end = reader->ends.items[i];
        for (size_t k = done.cue_count; k < end.cue_count; k++) {
            struct cue cue = reader->found.items[k];
            if (cue.submode && cue.submode->index >= state->submode_list.count) {
                return WEFT_ERROR_DAMAGED;
            }
            cue.submode = cue.submode ? state->submode_list.items[cue.submode->index] : NULL;
            weft_waiters_take(&maker->waiters, &cue);
        }
        maker->living = &reader->living.items[done.living_count];
        maker->living_count = end.living_count - done.living_count;
        if (maker->annex->next_border == first_border_of(maker, leg) + i) {
            weft_annex_save_border(maker->annex, maker->history, save, maker);
        }
        done = end;
    }
    return maker->waiters.out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

enum weft_status weft_waiters_make_annex(struct annex *annex, struct history *history,
                                         uint32_t threads)
{
    const struct weft_state *state = history->state;
    const size_t border_count = history->index.borders.count;
    struct annex_maker maker = {
        annex,
        history,
        {0, weft_traces_content_bytes(state->traces, state->host)},
        MINIMUM(border_count, MAXIMUM(threads - 1, border_count / MOST_SLICES_OF_LEG)),
        .readers = calloc(threads, sizeof *maker.readers),
    };
    weft_waiters_start(&maker.waiters, history->state);
    struct pool *pool = weft_pool_create(threads);
    const struct relay relay = {maker.leg_count, threads, NULL, read_leg, take_leg, &maker};
    const enum weft_status status =
        pool && maker.readers ? weft_pool_relay(pool, &relay) : WEFT_ERROR_MEMORY;
    weft_pool_destroy(pool);
    for (size_t i = 0; maker.readers && i < threads; i++) {
        close_reader(&maker.readers[i]);
    }
    free(maker.readers);
    weft_waiters_release(&maker.waiters);
    return status;
}
