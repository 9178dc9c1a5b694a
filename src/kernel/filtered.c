/* A recording that keeps only the switches to and from some threads, as by trace-cmd -F or a filter
 * on sched_switch. No format says so. The other threads, and idle, come and go unseen. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "kernel/machine.h"
#include "trace/set.h"

enum {
    STREAM_RUNS = 128,
    STREAM_EVENTS = 1 << 13,
    SAMPLE_RUNS = 512,
    /* Whole recordings lack a switch now and then. */
    LEAST_DENIALS = 2,
    RUNS_PER_DENIAL = 32,
    FIRST_FAIR_PRIORITY = 100,
    SHORTEST_ACCOUNTED_NS = 5000,
    LONGEST_UNACCOUNTED_NS = 100000000, /* ten ticks or more */
};

/* The first runs of a stream. One is denied if it cannot be that of a whole recording. */
struct runs {
    const struct weft_state *state;
    size_t event_count;
    size_t count;
    size_t denial_count;
    size_t idle_denial_count;
    bool leaves_idle;
    bool has_accounts; /* sched_stat_runtime */
    bool has_calls;

    /* The one at hand. */
    int64_t tid; /* -1 if it is not to be judged */
    int64_t begin_ns;
    bool owes_account;
};

/* The kernel also records these for the sake of the thread that they name. */
static bool may_be_of_bystander(const struct weft_class *event_class)
{
    return strstr(event_class->name, "sched_") && !strstr(event_class->name, "sched_process_") &&
           !strstr(event_class->name, "sched_stat_runtime");
}

/* Others, such as a stack or a function's, may follow a switch in the thread that leaves. */
static bool names_running(const struct binding *binding)
{
    return binding->role && binding->context_flags;
}

/* They leave themselves out. */
static bool is_recorder(const struct weft_event *event, const struct weft_field *field)
{
    const char *name = NULL;
    size_t length = 0;
    return weft_event_read_text(event, field, &name, &length) &&
           (weft_is_text(name, length, "perf") || weft_is_text(name, length, "trace-cmd"));
}

static void judge_switch(struct runs *runs, const struct binding *binding,
                         const struct weft_event *event)
{
    const struct weft_field *const *fields = binding->fields;
    /* A thread that goes to sleep has its time accounted first. A preempted one need not. */
    const bool sleeps = weft_event_integer(event, fields[SWITCH_PREV_STATE], 0) & UINT8_MAX;
    runs->denial_count += runs->tid > 0 && runs->owes_account && sleeps &&
                          event->time_ns - runs->begin_ns >= SHORTEST_ACCOUNTED_NS;
    runs->leaves_idle |= weft_event_integer(event, fields[SWITCH_PREV_TID], -1) == 0;
    runs->count++;
    runs->tid = is_recorder(event, fields[SWITCH_NEXT_COMM])
                    ? -1
                    : weft_event_integer(event, fields[SWITCH_NEXT_TID], -1);
    runs->begin_ns = event->time_ns;
    runs->owes_account =
        runs->tid > 0 && runs->has_accounts && !runs->state->has_cut &&
        weft_event_integer(event, fields[SWITCH_NEXT_PRIORITY], 0) >= FIRST_FAIR_PRIORITY;
}

static bool is_enough(const struct runs *runs)
{
    return runs->count >= STREAM_RUNS || runs->event_count >= STREAM_EVENTS;
}

static enum weft_status judge_event(void *context, const struct weft_event *event,
                                    struct weft_error **error)
{
    (void)error;
    struct runs *runs = context;
    const struct binding *binding = weft_state_binding(runs->state, event->class_index);
    const int64_t tid = weft_event_integer(event, binding->context_tid, -1);
    if (names_running(binding) && tid >= 0 && runs->tid >= 0 && tid != runs->tid) {
        ++*(runs->tid == 0 ? &runs->idle_denial_count : &runs->denial_count);
        runs->tid = -1;
    }
    if (binding->role && binding->role->handle == weft_on_switch) {
        judge_switch(runs, binding, event);
    } else if (binding->role && weft_role_is_syscall(binding->role)) {
        runs->has_calls = true;
    } else if (strstr(weft_class_of(event)->name, "sched_stat_runtime")) {
        runs->has_accounts = true;
        runs->owes_account = false;
    }
    runs->event_count++;
    return is_enough(runs) ? WEFT_END : WEFT_OK;
}

void weft_check_context(struct weft_state *state, const struct binding *binding,
                        const struct weft_event *event)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    const int64_t tid = weft_event_integer(event, binding->context_tid, -1);
    if (!cpu || !cpu->thread || tid < 0) {
        return;
    }
    if (weft_cpu_goes_by(state, cpu, tid)) {
        cpu->thread->is_followed |= binding->shows_followed;
    } else if (names_running(binding)) {
        weft_cpu_lose_run(state, cpu);
    }
}

static enum weft_status judge_stream(const struct stream *stream, struct runs *all,
                                     struct weft_error **error)
{
    struct progress progress = {.total_bytes = stream->content_bytes};
    const struct merge_request request = {.stream = stream, .progress = &progress};
    struct runs runs = {.state = all->state, .tid = -1};
    TRY(weft_state_walk(all->state, &request, judge_event, &runs, error));
    /* On some machines perf sees nothing that the idle thread does. */
    runs.denial_count += runs.leaves_idle ? runs.idle_denial_count : 0;
    if (runs.owes_account && !is_enough(&runs) && stream->losses.count == 0) {
        struct weft_window span;
        TRY(weft_trace_event_span(stream->trace, &span, error));
        const bool misses_ticks = span.end_ns - LONGEST_UNACCOUNTED_NS > runs.begin_ns;
        runs.denial_count += misses_ticks ? LEAST_DENIALS : 0;
    }
    all->denial_count += runs.denial_count - MINIMUM(runs.denial_count, stream->losses.count);
    all->count += runs.count;
    all->has_accounts |= runs.has_accounts;
    all->has_calls |= runs.has_calls;
    return WEFT_OK;
}

enum weft_status weft_state_judge_filtered(struct weft_state *state, struct weft_error **error)
{
    struct recording *recording = &state->recording;
    if (recording->is_partial || !recording->has_switches) {
        return WEFT_OK;
    }
    struct runs all = {.state = state};
    for (size_t i = 0; i < state->traces->traces.count; i++) {
        const struct weft_trace *trace = state->traces->traces.items[i];
        const bool is_judged =
            weft_state_is_kernel_trace(state, trace) && trace->producer->dialect == DIALECT_LINUX;
        for (size_t k = 0; is_judged && k < trace->streams.count && all.count < SAMPLE_RUNS; k++) {
            const struct stream *stream = &trace->streams.items[k];
            TRY(stream->cpu >= 0 ? judge_stream(stream, &all, error) : WEFT_OK);
        }
    }
    recording->is_filtered = recording->is_partial =
        all.denial_count >= LEAST_DENIALS && RUNS_PER_DENIAL * all.denial_count >= all.count;
    state->shows_own_events = all.has_accounts || all.has_calls;
    return WEFT_OK;
}

void weft_state_check_contexts(struct weft_state *state)
{
    for (size_t i = 0; i < state->class_count; i++) {
        struct binding *binding = &state->bindings[i];
        if (binding->is_kernel && binding->context_flags) {
            binding->checks_thread = true;
            binding->shows_followed =
                !state->shows_own_events ||
                !may_be_of_bystander(&state->traces->classes[state->first_class + i]);
            binding->is_plain = false;
            weft_binding_follow_context(binding);
        }
    }
}
