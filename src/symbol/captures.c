/* Goes through the events that have stacks. */
#include "base/error.h"
#include "base/options.h"
#include "decode/field.h"
#include "engine/selector.h"
#include "filter/filter.h"
#include "symbol/stacks.h"

enum {
    /* ftrace writes a stack after its event. Interrupts may come between, with their own. */
    FLAG_HARD_INTERRUPT = 0x08,
    FLAG_SOFT_INTERRUPT = 0x10,
    FLAG_NMI = 0x40,
    LONGEST_DELAY_NS = 10000000,
};

/* The last event of one stream at one level of interrupts. */
struct awaited {
    bool is_open; /* it is chosen, and more of its stack may come */
    bool has_kernel_part;
    struct weft_capture capture;
    frame_list frames;
};

struct visit {
    struct weft_stacks *stacks;
    struct weft_selection selection;
    struct weft_window window;
    struct weft_capture_choice choice;
    weft_capture_visitor *visitor;
    void *context;

    struct map tids;
    bool *wanted_classes;
    bool has_followers;
    struct map awaited;
    size_t open_count;
    struct merge *merge;
    struct selector judge; /* where the filter needs the state: the events that it keeps */
    struct event_run kept;
};

/* The kept events are among those that are read, in the same order. */
static enum weft_status ask_judge(struct visit *visit, const struct weft_event *event,
                                  bool *is_kept, struct weft_error **error)
{
    *is_kept = false;
    for (;; visit->kept.events++, visit->kept.count--) {
        while (visit->kept.count == 0) {
            const enum weft_status status = weft_selector_next(&visit->judge, &visit->kept, error);
            if (status != WEFT_OK) {
                visit->kept.count = 0;
                return status == WEFT_END ? WEFT_OK : status;
            }
        }
        const struct weft_event *next = *visit->kept.events;
        if (visit->wanted_classes[next->class_index] && next->time_ns >= event->time_ns) {
            *is_kept = next->time_ns == event->time_ns && next->class_index == event->class_index &&
                       next->view->stream == event->view->stream;
            visit->kept.events += *is_kept;
            visit->kept.count -= *is_kept;
            return WEFT_OK;
        }
    }
}

static enum weft_status deliver(struct visit *visit, const struct weft_capture *capture,
                                struct weft_error **error)
{
    return capture->stack ? visit->visitor(visit->context, capture, error) : WEFT_OK;
}

static enum weft_status close_awaited(struct visit *visit, struct awaited *awaited,
                                      struct weft_error **error)
{
    if (!awaited->is_open) {
        return WEFT_OK;
    }
    awaited->is_open = awaited->has_kernel_part = false;
    visit->open_count--;
    return weft_stacks_intern(visit->stacks, &awaited->frames, &awaited->capture.stack)
               ? deliver(visit, &awaited->capture, error)
               : weft_fail_memory(error);
}

/* NULL when memory runs out. */
static struct awaited *awaited_at(struct visit *visit, const struct code_class *code,
                                  const struct weft_event *event)
{
    const uint64_t level = (uint64_t)weft_event_integer(event, code->flags, 0) &
                           (FLAG_HARD_INTERRUPT | FLAG_SOFT_INTERRUPT | FLAG_NMI);
    const uint64_t key = (uint64_t)event->view->stream->index << 8 | level;
    struct awaited *awaited = weft_map_get(&visit->awaited, key);
    if (!awaited && (awaited = calloc(1, sizeof *awaited)) &&
        !weft_map_put(&visit->awaited, key, awaited)) {
        free(awaited);
        return NULL;
    }
    return awaited;
}

static enum weft_status take_follower(struct visit *visit, struct awaited *awaited,
                                      const struct code_class *code, const struct weft_event *event,
                                      struct weft_error **error)
{
    /* Another thread's, or a second one, follows an event that was lost or filtered out. */
    if (!awaited->is_open || weft_stacks_tid(code, event) != awaited->capture.tid ||
        (awaited->has_kernel_part && !code->is_of_user)) {
        return close_awaited(visit, awaited, error);
    }
    if (!weft_stacks_read(visit->stacks, code, event, visit->choice.flags, &awaited->frames)) {
        return weft_fail_memory(error);
    }
    awaited->has_kernel_part = true;
    return code->is_of_user || !code->trace->has_user_followers
               ? close_awaited(visit, awaited, error)
               : WEFT_OK;
}

static enum weft_status take_event(struct visit *visit, const struct weft_event *event,
                                   struct weft_error **error)
{
    struct weft_stacks *stacks = visit->stacks;
    const struct code_class *code = weft_code_class(stacks, weft_class_of(event));
    bool is_kept = true;
    TRY(visit->judge.merge ? ask_judge(visit, event, &is_kept, error) : WEFT_OK);
    struct awaited *awaited = NULL;
    if (code->trace->has_followers) {
        if (!(awaited = awaited_at(visit, code, event))) {
            return weft_fail_memory(error);
        }
        if (code->is_follower) {
            return take_follower(visit, awaited, code, event, error);
        }
        TRY(close_awaited(visit, awaited, error));
    }
    if (!is_kept || !(code->kind & visit->choice.kinds) ||
        (event->time_ns >= visit->window.end_ns && visit->window.end_ns < INT64_MAX)) {
        return WEFT_OK;
    }
    const int64_t tid = weft_stacks_tid(code, event);
    if ((visit->tids.count > 0 && !weft_map_get(&visit->tids, (uint64_t)tid)) ||
        (!visit->judge.merge && !weft_filter_test(visit->selection.filter, event, NULL))) {
        return WEFT_OK;
    }
    struct weft_capture capture = {
        .time_ns = event->time_ns,
        .kind = code->kind,
        .cpu = weft_cpu_of(event),
        .tid = tid,
        .peer_tid = code->peer_tid ? weft_event_integer(event, code->peer_tid, -1) : -1,
        .period = (uint64_t)weft_event_integer(event, code->period, 1),
        .sampled_ns = weft_event_integer(event, code->sampled_ns, 0),
        .event_class = weft_class_of(event),
    };
    if (awaited && !code->has_stack) {
        awaited->capture = capture;
        awaited->is_open = true;
        visit->open_count++;
        return WEFT_OK;
    }
    return weft_stacks_of(stacks, code, event, visit->choice.flags, &capture.stack)
               ? deliver(visit, &capture, error)
               : weft_fail_memory(error);
}

/* `*is_any` says whether there is anything to read. */
static enum weft_status want_classes(struct visit *visit, bool *is_any, struct weft_error **error)
{
    struct weft_stacks *stacks = visit->stacks;
    if (!(visit->wanted_classes = calloc(stacks->traces->class_count + 1, sizeof(bool)))) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < stacks->trace_count; i++) {
        const struct weft_trace *trace = stacks->traces->traces.items[i];
        if (visit->selection.host && trace->host != visit->selection.host) {
            continue;
        }
        TRY(weft_stacks_bind(stacks, trace, error));
        const struct code_trace *bound = stacks->code_traces[i];
        if (!(bound->kinds & visit->choice.kinds)) {
            continue;
        }
        TRY(weft_stacks_learn(stacks, trace->host, NULL, error));
        *is_any = true;
        visit->has_followers |= bound->has_followers;
        for (size_t k = 0; k < trace->class_count; k++) {
            const struct code_class *code = &bound->classes[k];
            visit->wanted_classes[trace->first_class_index + k] =
                bound->has_followers || (code->has_stack && code->kind & visit->choice.kinds);
        }
    }
    return WEFT_OK;
}

static enum weft_status read_events(struct visit *visit, struct weft_error **error)
{
    for (;;) {
        struct event_run run = {0};
        const enum weft_status status = weft_merge_next(visit->merge, &run, error);
        if (status != WEFT_OK) {
            return status == WEFT_END ? WEFT_OK : status;
        }
        for (size_t i = 0; i < run.count; i++) {
            if (visit->has_followers && run.events[i]->time_ns >= visit->window.end_ns &&
                visit->open_count == 0) {
                return WEFT_OK;
            }
            TRY(take_event(visit, run.events[i], error));
        }
    }
}

static enum weft_status run_visit(struct visit *visit, struct weft_window *read_window,
                                  struct weft_error **error)
{
    const struct weft_traces *traces = visit->stacks->traces;
    bool is_any = false;
    TRY(want_classes(visit, &is_any, error));
    if (!is_any) {
        return WEFT_OK;
    }
    for (size_t i = 0; i < visit->choice.tid_count; i++) {
        if (!weft_map_put(&visit->tids, (uint64_t)visit->choice.tids[i], visit)) {
            return weft_fail_memory(error);
        }
    }
    if (weft_filter_needs_state(visit->selection.filter)) {
        TRY(weft_selector_open(&visit->judge, traces, &visit->selection, NULL, error));
    }
    if (visit->has_followers) {
        read_window->end_ns =
            MINIMUM(read_window->end_ns, INT64_MAX - LONGEST_DELAY_NS) + LONGEST_DELAY_NS;
    }
    const struct merge_request request = {.host = visit->selection.host,
                                          .window = read_window,
                                          .wanted_classes = visit->wanted_classes};
    TRY(weft_merge_open(traces, &request, &visit->merge, error));
    TRY(read_events(visit, error));
    for (size_t i = 0; i < visit->awaited.capacity; i++) {
        struct awaited *awaited = visit->awaited.entries[i].value;
        TRY(awaited ? close_awaited(visit, awaited, error) : WEFT_OK);
    }
    return WEFT_OK;
}

enum weft_status weft_stacks_visit(struct weft_stacks *stacks,
                                   const struct weft_selection *selection,
                                   const struct weft_capture_choice *choice,
                                   weft_capture_visitor *visit, void *context,
                                   struct weft_error **error)
{
    struct visit own = {.stacks = stacks, .visitor = visit, .context = context};
    TRY(weft_selection_copy(&own.selection, selection, error));
    TRY(weft_options_copy(&own.choice, sizeof own.choice, choice, error));
    TRY(weft_options_check_flags(own.choice.flags, WEFT_CAPTURE_NO_INLINED, error));
    own.choice.kinds = own.choice.kinds ? own.choice.kinds : UINT32_MAX;
    struct weft_window read_window = own.window =
        own.selection.window ? *own.selection.window : ALL_TIME;
    const enum weft_status status = run_visit(&own, &read_window, error);
    for (size_t i = 0; i < own.awaited.capacity; i++) {
        struct awaited *awaited = own.awaited.entries[i].value;
        if (awaited) {
            VECTOR_RELEASE(&awaited->frames);
            free(awaited);
        }
    }
    weft_map_release(&own.awaited);
    weft_map_release(&own.tids);
    weft_selector_release(&own.judge);
    weft_merge_close(own.merge);
    free(own.wanted_classes);
    return status == WEFT_END ? WEFT_OK : status;
}
