#include "base/error.h"
#include "io/spill.h"
#include "kernel/checkpoint.h"
#include "trace/merge.h"

static enum weft_status start(struct weft_state *state, unsigned topics, struct weft_error **error)
{
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        state->plain[mode] = weft_state_new_submode(state, (enum weft_mode)mode);
    }
    TRY(weft_state_check(state, error));
    TRY(weft_checkpoint_load(state, topics, error));
    TRY(weft_state_bind(state, error));
    TRY(weft_state_judge_partial(state, error));
    TRY(weft_state_survey(state, error));
    if (state->recording.is_filtered) {
        weft_state_check_contexts(state);
    }
    weft_checkpoint_join(state);
    return weft_state_check(state, error);
}

enum weft_status weft_state_create(const struct weft_traces *traces, const struct weft_host *host,
                                   unsigned topics, struct weft_state **state,
                                   struct weft_error **error)
{
    *state = NULL;
    struct weft_state *made = calloc(1, sizeof *made);
    if (!made) {
        return weft_fail_memory(error);
    }
    made->traces = traces;
    made->host = host;
    made->border_ns = made->start_ns = INT64_MIN;
    made->event_map = traces->event_map;
    made->recording.is_rtos = traces->event_map != NULL;
    const enum weft_status status = start(made, topics, error);
    if (status != WEFT_OK) {
        weft_state_destroy(made);
        return status;
    }
    weft_state_follow(made, topics);
    *state = made;
    return WEFT_OK;
}

void weft_state_destroy(struct weft_state *state)
{
    if (!state) {
        return;
    }
    for (size_t i = 0; i < state->cpu_by_number.count; i++) {
        weft_cpu_destroy(state->cpu_by_number.items[i]);
    }
    weft_spill_destroy(state->spill);
    free(state->final_threads);
    weft_requests_release(&state->requests);
    weft_cgroups_release(&state->cgroups);
    VECTOR_RELEASE(&state->crossings);
    VECTOR_RELEASE(&state->provisional_modes);
    VECTOR_RELEASE(&state->cpu_by_number);
    VECTOR_RELEASE(&state->cpu_numbers);
    weft_state_unsubscribe_all(state);
    VECTOR_RELEASE(&state->threads);
    VECTOR_RELEASE(&state->vacated_tids);
    VECTOR_RELEASE(&state->submode_list);
    VECTOR_RELEASE(&state->edges);
    VECTOR_RELEASE(&state->holes);
    VECTOR_RELEASE(&state->fates);
    VECTOR_RELEASE(&state->cut_streams);
    weft_map_release(&state->cpus_with_streams);
    weft_map_release(&state->thread_by_tid);
    weft_map_release(&state->thread_by_vtid);
    weft_map_release(&state->numbered_calls);
    weft_intern_release(&state->names);
    weft_intern_release(&state->submodes);
    weft_arena_release(&state->arena);
    free(state);
}

bool weft_state_want_classes(const struct weft_state *state, bool *wanted_classes)
{
    bool wants_any = false;
    for (size_t i = 0; i < state->class_count; i++) {
        if (state->bindings[i].handle) {
            wanted_classes[state->first_class + i] = wants_any = true;
        }
    }
    return wants_any;
}

void weft_state_advance(struct weft_state *state, int64_t time_ns)
{
    weft_state_advance_inline(state, time_ns);
}

void weft_state_apply(struct weft_state *state, const struct weft_event *event)
{
    weft_state_apply_inline(state, event);
}

enum weft_status weft_state_check(const struct weft_state *state, struct weft_error **error)
{
    if (state->has_lost_spill) {
        return weft_fail(error, WEFT_ERROR_SYSTEM, "cannot read back a temporary file");
    }
    return state->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

enum weft_status weft_state_finish(struct weft_state *state, struct weft_error **error)
{
    weft_state_advance(state, state->recording.span.end_ns);
    weft_state_meet_fates(state);
    weft_state_advance(state, INT64_MAX);
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        struct cpu *cpu = weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        weft_cpu_end_run(state, cpu, !cpu->is_past_cover && !state->recording.is_partial);
        weft_cpu_abandon_frames(state, cpu, 0);
        weft_cpu_end_levels(state, cpu);
    }
    for (size_t i = 0; i < state->threads.count; i++) {
        /* Its call stays open, for whoever asks. */
        struct weft_thread *thread = state->threads.items[i];
        const int64_t call_begin_ns = thread->call_begin_ns;
        weft_thread_abandon_call(state, thread);
        thread->call_begin_ns = call_begin_ns;
        if (!state->has_cut && !state->recording.is_partial) {
            weft_wait_end_with_trace(state, thread);
        }
    }
    weft_requests_abandon(state);
    return weft_state_check(state, error);
}

void weft_state_feed_run(struct weft_state *state, struct event_run run,
                         const struct weft_event **at_hand)
{
    const struct weft_event *unwatched = NULL;
    at_hand = at_hand ? at_hand : &unwatched;
    for (size_t i = 0; i < run.count; i++) {
        const struct weft_event *event = *at_hand = run.events[i];
        weft_event_run_prefetch(run, i);
        weft_state_advance_inline(state, event->time_ns);
        weft_state_apply_inline(state, event);
    }
}

struct weft_activity weft_state_cpu_activity(const struct weft_state *state, int32_t number)
{
    const struct cpu *cpu = weft_state_known_cpu(state, number);
    if (cpu && cpu->thread) {
        return cpu->activity;
    }
    return (struct weft_activity){number, NULL,
                                  cpu && cpu->depth > 0 ? cpu->frames[cpu->depth].submode
                                                        : state->plain[WEFT_MODE_UNKNOWN]};
}

/* Only where the state itself follows contexts may asking teach it anything. */
static const struct weft_thread *named_thread(struct weft_state *state,
                                              const struct binding *binding,
                                              const struct weft_event *event)
{
    if (binding->handle == weft_on_context || !binding->context_tid) {
        return weft_state_context_thread(state, binding, event);
    }
    const int64_t tid = weft_event_integer(event, binding->context_tid, -1);
    return tid > 0 ? weft_state_find_thread(state, tid) : NULL;
}

struct weft_activity weft_state_activity(struct weft_state *state, const struct weft_event *event)
{
    const struct binding *binding = weft_state_binding(state, event->class_index);
    const int32_t number = weft_state_cpu_number(state, event);
    const struct weft_submode *unknown = state->plain[WEFT_MODE_UNKNOWN];
    if (!binding->is_kernel) {
        const struct weft_thread *thread = named_thread(state, binding, event);
        return (struct weft_activity){number, thread,
                                      thread ? state->plain[WEFT_MODE_USER] : unknown};
    }
    struct weft_activity activity = weft_state_cpu_activity(state, number);
    if (binding->names_thread) {
        const int64_t tid = weft_event_integer(event, binding->context_tid, -1);
        struct cpu *cpu = weft_state_known_cpu(state, number);
        if (tid > 0 && activity.thread && !weft_cpu_goes_by(state, cpu, tid)) {
            activity = (struct weft_activity){number, NULL, unknown};
        }
    }
    if (!activity.thread) {
        activity.thread = named_thread(state, binding, event);
        if (activity.thread && activity.submode == unknown) {
            activity.submode = activity.thread->submode;
        }
    }
    activity.submode = binding->is_trap ? binding->submode : activity.submode;
    return activity;
}

const struct weft_thread *weft_state_thread(struct weft_state *state,
                                            const struct weft_event *event)
{
    return weft_state_activity(state, event).thread;
}

enum weft_mode weft_state_mode(struct weft_state *state, const struct weft_event *event)
{
    return weft_state_activity(state, event).submode->mode;
}

const char *weft_state_submode(struct weft_state *state, const struct weft_event *event)
{
    return weft_state_activity(state, event).submode->name;
}

const struct weft_thread *weft_state_find_thread(const struct weft_state *state, int64_t tid)
{
    return weft_map_get(&state->thread_by_tid, (uint64_t)tid);
}

const char *weft_state_class_role(const struct weft_state *state,
                                  const struct weft_class *event_class)
{
    const struct role *role = weft_state_binding(state, event_class->index)->role;
    return role ? role->name : NULL;
}

bool weft_state_class_is(const struct weft_state *state, const struct weft_class *event_class,
                         const char *role)
{
    const char *own = weft_state_class_role(state, event_class);
    return own && strcmp(own, role) == 0;
}

const struct weft_submode *const *weft_state_plain_modes(const struct weft_state *state)
{
    return (const struct weft_submode *const *)state->plain;
}

const struct recording *weft_state_recording(const struct weft_state *state)
{
    return &state->recording;
}

size_t weft_state_thread_count(const struct weft_state *state)
{
    return state->threads.count;
}

const struct weft_thread *weft_state_thread_at(const struct weft_state *state, size_t index)
{
    return state->threads.items[index];
}

size_t weft_state_cpu_count(const struct weft_state *state)
{
    return state->cpu_numbers.count;
}

int32_t weft_state_cpu_at(const struct weft_state *state, size_t index)
{
    return state->cpu_numbers.items[index];
}
