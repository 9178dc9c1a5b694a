/* What a CPU is doing changes with the events of its own stream that the state handles. So the
 * events between two of those need no merging: they wait in a roll, and are logged with the next
 * stored event. Before the few things that change a CPU from outside, all rolls are brought up to
 * date. */
#include "engine/analysis/sightings.h"

#include "kernel/machine.h"
#include "trace/batch.h"

/* The caller has put the class indexes in place. */
static ALWAYS_INLINE void log_sighting(struct sighting_log *log,
                                       const struct weft_activity *activity, uint32_t event_count)
{
    *log->next++ =
        (struct sighting){activity->thread, activity->submode, activity->cpu, event_count};
    log->next_class += event_count;
    if (UNLIKELY(log->next == log->end) || UNLIKELY(log->next_class >= log->class_end)) {
        log->turn_page(log);
    }
}

NEVER_INLINE void weft_log_event(struct sighting_log *log, struct weft_state *state,
                                 const struct weft_event *event)
{
    const struct weft_activity activity = state ? weft_state_activity(state, event)
                                                : (struct weft_activity){.cpu = weft_cpu_of(event)};
    *log->next_class = event->class_index;
    log_sighting(log, &activity, 1);
}

static ALWAYS_INLINE void log_listed(struct sighting_log *log, const struct weft_activity *activity,
                                     struct roll *roll, uint32_t end)
{
    const uint32_t *class_indexes = roll->class_indexes + roll->listed_done;
    const uint32_t count = end - roll->listed_done;
    uint32_t done = 0;
    do {
        memcpy(log->next_class + done, class_indexes + done, ROLL_SLACK * sizeof *class_indexes);
        done += ROLL_SLACK;
    } while (UNLIKELY(done < count));
    roll->listed_done = end;
    log_sighting(log, activity, count);
}

static void log_listed_on_cpu(struct sighting_log *log, const struct weft_state *state, int32_t cpu,
                              struct roll *roll, uint32_t end)
{
    if (end > roll->listed_done) {
        const struct weft_activity activity = weft_state_cpu_activity(state, cpu);
        log_listed(log, &activity, roll, end);
    }
}

/* Logs the listed events that a merge would put before one of that time and stream. */
static NEVER_INLINE void catch_up(struct sighting_log *log, const struct weft_state *state,
                                  const struct merge *merge, int64_t time_ns, size_t stream_index)
{
    for (size_t i = 0; i < weft_merge_lane_count(merge); i++) {
        struct batch *batch = weft_merge_lane_batch(merge, i);
        if (!batch || batch->roll.count == 0 || batch->roll.stored_done == batch->event_count) {
            continue;
        }
        struct roll *roll = &batch->roll;
        const struct stream *stream = batch->views->stream;
        uint32_t end = roll->listed_done;
        for (; end + 1 < roll->ends[roll->stored_done]; end++) {
            const int64_t listed_ns = weft_stream_time_ns(stream, roll->cycles[end]);
            if (listed_ns > time_ns || (listed_ns == time_ns && stream->index >= stream_index)) {
                break;
            }
        }
        log_listed_on_cpu(log, state, stream->cpu, roll, end);
    }
}

static ALWAYS_INLINE void log_stored(struct sighting_log *log, struct weft_state *state,
                                     const struct weft_event *event)
{
    struct roll *roll = event->view->roll;
    const uint32_t end = roll ? roll->ends[event - roll->stored] : 0;
    const struct weft_activity *activity = weft_state_plain_activity(state, event);
    if (LIKELY(activity && end > 0)) {
        log_listed(log, activity, roll, end);
    } else if (activity) {
        *log->next_class = event->class_index;
        log_sighting(log, activity, 1);
    } else {
        if (end > 0) {
            log_listed_on_cpu(log, state, event->view->cpu, roll, end - 1);
            roll->listed_done = end;
        }
        weft_log_event(log, state, event);
    }
    if (roll) {
        roll->stored_done = (uint32_t)(event + 1 - roll->stored);
    }
}

void weft_log_run(struct sighting_log *log, struct weft_state *state, const struct merge *merge,
                  struct event_run run, struct weft_window window,
                  const struct weft_event **at_hand)
{
    const bool has_rolls = weft_merge_keeps_rolls(merge);
    for (size_t i = 0; i < run.count; i++) {
        const struct weft_event *event = *at_hand = run.events[i];
        weft_event_run_prefetch(run, i);
        while (UNLIKELY(event->time_ns >= state->next_edge_ns) && has_rolls &&
               state->next_edge < state->edges.count) {
            catch_up(log, state, merge, state->next_edge_ns, 0);
            weft_state_pass_edges(state, state->next_edge_ns);
        }
        weft_state_advance_inline(state, event->time_ns);
        log->latest_ns = MAXIMUM(log->latest_ns, event->time_ns);
        const struct binding *binding = weft_state_binding(state, event->class_index);
        if (UNLIKELY(binding->reaches_other_cpus || !event->view->roll) && has_rolls &&
            binding->handle) {
            catch_up(log, state, merge, log->latest_ns, event->view->stream->index);
        }
        if (LIKELY(event->time_ns >= window.begin_ns && event->time_ns < window.end_ns)) {
            log_stored(log, state, event);
        }
        weft_state_apply_inline(state, event);
    }
}

static bool has_one_stream_for_each_cpu(const struct weft_state *state)
{
    struct map cpus = {0};
    bool is_so = true;
    for (size_t i = 0; i < state->traces->streams.count && is_so; i++) {
        struct stream *stream = state->traces->streams.items[i];
        const struct stream_class *stream_class = stream->stream_class;
        if (stream->trace->host == state->host && stream_class && stream_class->class_count > 0 &&
            weft_state_binding(state, stream_class->classes->index)->is_kernel) {
            is_so = stream->cpu >= 0 && weft_window_is_whole(stream->trace->kept) &&
                    !weft_map_get(&cpus, (uint64_t)stream->cpu) &&
                    weft_map_put(&cpus, (uint64_t)stream->cpu, stream);
        }
    }
    weft_map_release(&cpus);
    return is_so;
}

bool weft_log_want_few_classes(const struct weft_state *state, bool *wanted_classes)
{
    if (state->event_map || state->recording.has_thread_contexts ||
        !has_one_stream_for_each_cpu(state)) {
        return false;
    }
    for (size_t i = 0; i < state->class_count; i++) {
        const struct binding *binding = &state->bindings[i];
        wanted_classes[state->first_class + i] =
            binding->handle || !binding->is_kernel || binding->is_trap || binding->context_tid;
    }
    return true;
}
