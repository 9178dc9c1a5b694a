/* A recording of some threads only, as by perf without -a or by LTTng with a tracker. It shows them
 * leave a CPU but seldom get one, so each event must say for itself who is running. */
#include "base/error.h"
#include "kernel/machine.h"
#include "trace/set.h"

enum {
    SAMPLE_SWITCHES = 64,
    SAMPLE_EVENTS = 1 << 14,
    /* Without contexts, a few may be the work of lost events. */
    LEAST_BARE_DENIALS = 16,
    CONFIRMED_RUN_NS = 1000000,
};

/* The first switches of some streams. One is denied if the next event is of another thread. */
struct sample {
    struct weft_state *state;
    size_t event_count;
    size_t switch_count;
    size_t denial_count;
    bool has_contexts;
    bool is_of_all; /* or cannot be told */
    int32_t cpu;    /* of the switch that is next to be judged */
    int64_t next_tid;
};

static enum weft_status sample_event(void *context, const struct weft_event *event,
                                     struct weft_error **error)
{
    (void)error;
    struct sample *sample = context;
    const struct binding *binding = weft_state_binding(sample->state, event->class_index);
    const bool is_switch = binding->role && binding->role->handle == weft_on_switch;
    int64_t tid = weft_event_integer(event, binding->context_tid, -1);
    if (is_switch) {
        const int64_t prev_tid = weft_event_integer(event, binding->fields[SWITCH_PREV_TID], -1);
        /* Nobody follows the idle thread. And in a container, contexts have other numbers. */
        sample->is_of_all |= prev_tid == 0 || (tid != -1 && tid != prev_tid);
        sample->has_contexts |= tid != -1;
        tid = prev_tid;
    }
    /* A stack, a function or a flush of the TLB may follow a switch in the thread that leaves. */
    const bool may_lag = binding->context_flags && !binding->role;
    if (sample->next_tid != -1 && tid != -1 && !may_lag && weft_cpu_of(event) == sample->cpu) {
        sample->switch_count++;
        sample->denial_count += tid != sample->next_tid;
        sample->next_tid = -1;
    }
    if (is_switch) {
        sample->cpu = weft_cpu_of(event);
        sample->next_tid = weft_event_integer(event, binding->fields[SWITCH_NEXT_TID], -1);
    }
    return sample->is_of_all || sample->switch_count >= SAMPLE_SWITCHES ||
                   ++sample->event_count >= SAMPLE_EVENTS
               ? WEFT_END
               : WEFT_OK;
}

static void follow_context(struct weft_state *state, const struct binding *binding,
                           const struct weft_event *event)
{
    struct cpu *cpu = weft_state_event_cpu(state, event);
    const int64_t tid = weft_event_integer(event, binding->context_tid, -1);
    if (!cpu || tid < 0) {
        return;
    }
    if (!cpu->thread || !weft_cpu_goes_by(state, cpu, tid)) {
        struct weft_thread *thread = weft_cpu_thread(state, cpu, tid);
        weft_cpu_lose_run(state, cpu);
        weft_cpu_begin_run(state, cpu, thread);
    } else if (state->now_ns - cpu->run_begin_ns >= CONFIRMED_RUN_NS) {
        /* A thread's last switch is not recorded, and must not take all of its run with it. */
        weft_cpu_end_run(state, cpu, true);
    }
    if (cpu->thread && !cpu->thread->is_followed) {
        cpu->thread->is_followed = true;
        weft_thread_set_pid(state, cpu->thread,
                            weft_event_integer(event, binding->context_pid, -1));
    }
}

void weft_on_context(struct weft_state *state, const struct binding *binding,
                     const struct weft_event *event)
{
    /* Asking makes the thread, and the state must be the same whether or not anyone else asks. */
    (void)weft_state_activity(state, event);
    if (binding->names_thread) {
        follow_context(state, binding, event);
    } else if (binding->checks_thread) {
        weft_check_context(state, binding, event);
    }
    if (binding->then_handle) {
        binding->then_handle(state, binding, event);
    }
}

enum weft_status weft_state_judge_partial(struct weft_state *state, struct weft_error **error)
{
    struct progress progress = {0};
    struct sample sample = {.state = state,
                            .is_of_all = state->recording.is_rtos ||
                                         !state->recording.has_switches ||
                                         state->earlier.has_switches};
    for (size_t i = 0; i < state->traces->traces.count; i++) {
        const struct weft_trace *trace = state->traces->traces.items[i];
        if (!weft_state_is_kernel_trace(state, trace)) {
            continue;
        }
        for (size_t k = 0;
             k < trace->streams.count && !sample.is_of_all && sample.switch_count < SAMPLE_SWITCHES;
             k++) {
            const struct merge_request request = {.stream = &trace->streams.items[k],
                                                  .progress = &progress};
            progress.total_bytes += request.stream->content_bytes;
            sample.event_count = 0;
            sample.next_tid = -1;
            TRY(weft_state_walk(state, &request, sample_event, &sample, error));
        }
    }
    state->may_be_partial = !sample.is_of_all && sample.switch_count < SAMPLE_SWITCHES;
    state->recording.is_partial = state->earlier.is_partial;
    state->recording.is_partial |=
        !sample.is_of_all && 4 * sample.denial_count >= sample.switch_count &&
        sample.denial_count >= (sample.has_contexts ? 1 : LEAST_BARE_DENIALS);
    for (size_t i = 0; state->recording.is_partial && i < state->class_count; i++) {
        struct binding *binding = &state->bindings[i];
        if (binding->is_kernel && binding->context_tid) {
            binding->names_thread = true;
            binding->is_plain = false;
            weft_binding_follow_context(binding);
        }
    }
    return weft_state_judge_filtered(state, error);
}
