#include "engine/selector.h"

#include "base/error.h"
#include "base/options.h"
#include "filter/filter.h"
#include "history/history.h"

struct followed_host {
    struct weft_state *state; /* NULL if the host is not selected */
    int64_t from_ns;          /* it has had the events before this */
};

enum weft_status weft_selection_copy(struct weft_selection *known,
                                     const struct weft_selection *given, struct weft_error **error)
{
    return weft_options_copy(known, sizeof *known, given, error);
}

static enum weft_status seek_state(struct selector *selector, struct followed_host *followed,
                                   struct pool *pool, struct weft_error **error)
{
    struct history history;
    enum weft_status status = weft_host_history_open(&history, followed->state, error);
    if (status == WEFT_OK && selector->needs_hindsight) {
        status = weft_host_history_gain_hindsight(&history, pool, error);
    }
    if (status == WEFT_OK) {
        status =
            weft_host_history_seek(&history, selector->window.begin_ns, &followed->from_ns, error);
    }
    weft_host_history_close(&history);
    return status;
}

/* A state needs the events from its last border on, of classes that the filter may not want. */
static enum weft_status open_states(struct selector *selector, const struct weft_traces *traces,
                                    const struct weft_host *only_host, struct pool *pool,
                                    struct weft_error **error)
{
    selector->hosts = calloc(traces->hosts.count + 1, sizeof *selector->hosts);
    selector->wanted_classes = calloc(traces->class_count + 1, sizeof(bool));
    if (!selector->hosts || !selector->wanted_classes) {
        return weft_fail_memory(error);
    }
    selector->host_count = traces->hosts.count;
    for (size_t i = 0; i < traces->class_count; i++) {
        selector->wanted_classes[i] = weft_filter_verdict(selector->filter, i) != FILTER_NEVER;
    }
    for (size_t i = 0; i < traces->hosts.count; i++) {
        const struct weft_host *host = traces->hosts.items[i];
        struct followed_host *followed = &selector->hosts[i];
        if (only_host && host != only_host) {
            continue;
        }
        TRY(weft_state_create(traces, host, 0, &followed->state, error));
        weft_state_follow_contexts_for(followed->state, selector->wanted_classes);
        TRY(seek_state(selector, followed, pool, error));
        if (weft_state_want_classes(followed->state, selector->wanted_classes)) {
            selector->read_window.begin_ns =
                MINIMUM(selector->read_window.begin_ns, followed->from_ns);
        }
    }
    return WEFT_OK;
}

static enum weft_status open_merge(struct selector *selector, const struct weft_traces *traces,
                                   const struct weft_selection *selection, bool needs_state,
                                   bool needs_hindsight, struct pool *pool,
                                   struct weft_error **error)
{
    const struct weft_window window = selection->window ? *selection->window : ALL_TIME;
    *selector = (struct selector){
        .filter = selection->filter,
        .window = window,
        .read_window = window,
        .needs_hindsight = needs_hindsight || weft_filter_needs_hindsight(selection->filter)};
    TRY(weft_traces_check_open(traces, selection->host, error));
    if (needs_state) {
        TRY(open_states(selector, traces, selection->host, pool, error));
    }
    const struct merge_request request = {
        .host = selection->host,
        .window = &selector->read_window,
        .wanted_classes = selector->hosts ? selector->wanted_classes
                                          : weft_filter_wanted_classes(selector->filter),
        .pool = pool,
    };
    return weft_merge_open(traces, &request, &selector->merge, error);
}

enum weft_status weft_selector_open(struct selector *selector, const struct weft_traces *traces,
                                    const struct weft_selection *selection, struct pool *pool,
                                    struct weft_error **error)
{
    return open_merge(selector, traces, selection, weft_filter_needs_state(selection->filter),
                      false, pool, error);
}

enum weft_status weft_selector_open_stepping(struct selector *selector,
                                             const struct weft_traces *traces,
                                             const struct weft_selection *selection,
                                             bool needs_hindsight, struct pool *pool,
                                             struct weft_error **error)
{
    return open_merge(selector, traces, selection, true, needs_hindsight, pool, error);
}

/* NULL for an event that its host's state has had already. */
static struct weft_state *state_of(const struct selector *selector, const struct weft_event *event)
{
    const struct followed_host *host = &selector->hosts[weft_class_of(event)->trace->host->index];
    return event->time_ns >= host->from_ns ? host->state : NULL;
}

static bool passes_with_state(const struct selector *selector, const struct weft_event *event)
{
    struct weft_state *state = state_of(selector, event);
    if (!state) {
        return false;
    }
    weft_state_advance(state, event->time_ns);
    bool passes = event->time_ns >= selector->window.begin_ns &&
                  weft_filter_verdict(selector->filter, event->class_index) != FILTER_NEVER;
    if (passes) {
        const struct weft_activity activity = weft_state_activity(state, event);
        const struct filter_state before = weft_filter_state_at(state, &activity, event->time_ns);
        passes = weft_filter_test(selector->filter, event, &before);
    }
    return passes;
}

static enum weft_status apply_to_state(const struct selector *selector,
                                       const struct weft_event *event, struct weft_error **error)
{
    struct weft_state *state = state_of(selector, event);
    if (!state) {
        return WEFT_OK;
    }
    weft_state_apply(state, event);
    return weft_state_check(state, error);
}

enum weft_status weft_selector_step(struct selector *selector, struct event_run *run,
                                    struct weft_error **error)
{
    do {
        const struct weft_event *previous = selector->current;
        selector->current = NULL;
        TRY(previous ? apply_to_state(selector, previous, error) : WEFT_OK);
        while (selector->unjudged.count == 0) {
            struct event_run next = {0};
            TRY(weft_merge_next(selector->merge, &next, error));
            selector->unjudged = next;
        }
        selector->unjudged.count--;
        selector->current = *selector->unjudged.events++;
    } while (!passes_with_state(selector, selector->current));
    *run = (struct event_run){&selector->current, 1};
    return WEFT_OK;
}

struct weft_state *weft_selector_state(const struct selector *selector)
{
    return selector->current ? state_of(selector, selector->current) : NULL;
}

enum weft_status weft_selector_next(struct selector *selector, struct event_run *run,
                                    struct weft_error **error)
{
    TRY(weft_merge_next(selector->merge, run, error));
    if (!selector->filter) {
        return WEFT_OK;
    }
    if (!VECTOR_RESERVE(&selector->kept, run->count)) {
        return weft_fail_memory(error);
    }
    size_t count = 0;
    for (size_t i = 0; i < run->count; i++) {
        const struct weft_event *event = run->events[i];
        selector->kept.items[count] = event;
        if (selector->hosts) {
            count += passes_with_state(selector, event);
            TRY(apply_to_state(selector, event, error));
        } else {
            count += weft_filter_test(selector->filter, event, NULL);
        }
    }
    *run = (struct event_run){selector->kept.items, count};
    return WEFT_OK;
}

void weft_selector_release(struct selector *selector)
{
    weft_merge_close(selector->merge);
    for (size_t i = 0; i < selector->host_count; i++) {
        weft_state_destroy(selector->hosts[i].state);
    }
    free(selector->hosts);
    free(selector->wanted_classes);
    VECTOR_RELEASE(&selector->kept);
    *selector = (struct selector){0};
}
