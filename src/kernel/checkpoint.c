/* A checkpoint is hindsight as of its time, then the holes so far, then their count. */
#include "kernel/checkpoint.h"

#include "base/error.h"
#include "kernel/snapshot.h"
#include "trace/steps.h"

static struct host_steps *steps_of(const struct weft_state *state)
{
    return weft_steps_host(state->traces->steps, state->host->name);
}

void weft_checkpoint_save(struct weft_state *state, int64_t time_ns)
{
    struct buffer bytes = {0};
    const size_t next_edge = state->next_edge;
    state->next_edge = 0;
    weft_hindsight_save(state, &bytes);
    state->next_edge = next_edge;
    size_t count = 0;
    for (; count < state->holes.count && state->holes.items[count].begin_ns < time_ns; count++) {
        weft_buffer_append(&bytes, &state->holes.items[count], sizeof(struct weft_window));
    }
    weft_buffer_append(&bytes, &count, sizeof count);
    state->out_of_memory |= bytes.failed;
    pthread_mutex_lock(weft_traces_lock(state->traces));
    struct checkpoint *next = &steps_of(state)->next;
    weft_buffer_release(&next->bytes);
    *next = (struct checkpoint){bytes.failed ? INT64_MIN : time_ns, bytes};
    pthread_mutex_unlock(weft_traces_lock(state->traces));
}

/* By index, what anything alive still refers to. */
struct uses {
    bool *threads;
    bool *submodes;
};

static void use(struct uses uses, const struct weft_thread *thread,
                const struct weft_submode *submode)
{
    if (thread) {
        uses.threads[thread->index] = true;
    }
    if (submode) {
        uses.submodes[submode->index] = true;
    }
}

static void find_uses(const struct weft_state *state, struct uses uses)
{
    for (size_t i = 0; i < state->threads.count; i++) {
        const struct weft_thread *thread = state->threads.items[i];
        if (thread->status != WEFT_THREAD_DEAD) {
            use(uses, thread, NULL);
            use(uses, thread->leader, NULL);
            use(uses, thread->parent, NULL);
            use(uses, thread->waker.thread, NULL);
        }
    }
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        const struct cpu *cpu = weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        use(uses, cpu->thread, NULL);
        use(uses, cpu->idle, NULL);
        use(uses, cpu->activity.thread, cpu->activity.submode);
    }
    const struct map *queues = &state->requests.queue_by_place;
    for (size_t i = 0; i < queues->capacity; i++) {
        for (const struct queued_request *held = queues->entries[i].value; held;
             held = held->next) {
            use(uses, held->request.issuer.thread, held->request.issuer.submode);
        }
    }
}

static const struct weft_thread *if_used(struct uses uses, const struct weft_thread *thread)
{
    return thread && uses.threads[thread->index] ? thread : NULL;
}

static void drop_from_map(struct weft_state *state, struct map *threads, struct uses uses)
{
    struct map kept = {0};
    for (size_t i = 0; i < threads->capacity; i++) {
        const struct map_entry entry = threads->entries[i];
        state->out_of_memory |=
            if_used(uses, entry.value) && !weft_map_put(&kept, entry.key, entry.value);
    }
    weft_map_release(threads);
    *threads = kept;
}

static void drop_threads(struct weft_state *state, struct uses uses)
{
    drop_from_map(state, &state->thread_by_tid, uses);
    drop_from_map(state, &state->thread_by_vtid, uses);
    size_t count = 0;
    for (size_t i = 0; i < state->threads.count; i++) {
        struct weft_thread *thread = state->threads.items[i];
        if (uses.threads[i]) {
            thread->leader = if_used(uses, thread->leader);
            thread->parent = if_used(uses, thread->parent);
            thread->waker.thread = if_used(uses, thread->waker.thread);
            use(uses, NULL, thread->submode);
            use(uses, NULL, thread->unproved);
            state->threads.items[count++] = thread;
        }
    }
    state->threads.count = state->made_thread_count = count;
    for (size_t i = 0; i < count; i++) {
        state->threads.items[i]->index = (uint32_t)i;
    }
}

static void drop_provisional_modes(struct weft_state *state, struct uses uses)
{
    size_t count = 0;
    state->provisional_count = 0;
    for (size_t i = 0; i < state->submode_list.count; i++) {
        struct weft_submode *submode = (struct weft_submode *)state->submode_list.items[i];
        if (submode->is_provisional && !uses.submodes[i]) {
            continue;
        }
        if (submode->is_provisional) {
            state->provisional_modes.items[state->provisional_count++] = submode;
        }
        submode->index = (uint32_t)count;
        state->submode_list.items[count++] = submode;
    }
    state->submode_list.count = count;
    state->provisional_modes.count = state->provisional_count;
}

/* Else each step would take longer for every thread that has ever lived. */
static void drop_the_dead(struct weft_state *state)
{
    const struct uses uses = {calloc(state->threads.count + 1, sizeof(bool)),
                              calloc(state->submode_list.count, sizeof(bool))};
    if (uses.threads && uses.submodes) {
        find_uses(state, uses);
        drop_threads(state, uses);
        drop_provisional_modes(state, uses);
    } else {
        state->out_of_memory = true;
    }
    free(uses.threads);
    free(uses.submodes);
}

static bool load_holes(struct weft_state *state, const struct buffer *bytes)
{
    size_t count = 0;
    const char *end = bytes->bytes + bytes->length - sizeof count;
    memcpy(&count, end, sizeof count);
    if (!VECTOR_RESERVE(&state->holes, count + 1)) {
        return false;
    }
    const size_t length = count * sizeof(struct weft_window);
    memcpy(state->holes.items, end - length, length);
    state->holes.count = count;
    return true;
}

enum weft_status weft_checkpoint_load(struct weft_state *state, unsigned topics,
                                      struct weft_error **error)
{
    const struct host_steps *steps = steps_of(state);
    if (!steps || steps->start.time_ns == INT64_MIN) {
        return WEFT_OK;
    }
    const struct recording fresh = state->recording;
    const struct buffer *bytes = &steps->start.bytes;
    state->topics = topics;
    /* This very process wrote the bytes, so only memory can be lacking. */
    if (!weft_hindsight_load(state, bytes) || !weft_hindsight_restore(state, bytes) ||
        !load_holes(state, bytes)) {
        return weft_fail_memory(error);
    }
    free(state->final_threads);
    state->final_threads = NULL;
    state->final_count = state->topics = 0;
    state->start_ns = steps->start.time_ns;
    state->earlier = state->recording;
    state->recording = fresh;
    drop_the_dead(state);
    return weft_state_check(state, error);
}

/* An edge from before the checkpoint may have become known only since. It still counts if nothing
 * has happened on its CPU after it. */
static bool is_pending(const struct weft_state *state, const struct edge *edge)
{
    const struct cpu *cpu = weft_state_known_cpu(state, edge->cpu);
    if (cpu && edge->kind == EDGE_COVER_BEGIN) {
        return !cpu->is_in_cover;
    }
    return edge->time_ns >= state->start_ns || (cpu && cpu->stretch_begin_ns < edge->time_ns);
}

static void go_on(struct weft_state *state)
{
    struct recording *recording = &state->recording;
    const struct recording *earlier = &state->earlier;
    recording->contradicted_switches = earlier->contradicted_switches;
    recording->sleeps = earlier->sleeps;
    recording->user_sleeps = earlier->user_sleeps;
    recording->has_unified_cgroups = earlier->has_unified_cgroups;
    recording->first_contradiction_ns = earlier->first_contradiction_ns;
    if (earlier->span.begin_ns < earlier->span.end_ns) {
        recording->span.begin_ns = earlier->span.begin_ns;
        recording->span.end_ns = MAXIMUM(recording->span.end_ns, earlier->span.end_ns);
        state->now_ns = MINIMUM(state->start_ns - 1, recording->span.end_ns);
    }
    size_t count = 0;
    for (size_t i = 0; i < state->edges.count; i++) {
        state->edges.items[count] = state->edges.items[i];
        count += is_pending(state, &state->edges.items[i]);
    }
    state->edges.count = count;
}

void weft_checkpoint_join(struct weft_state *state)
{
    struct host_steps *host = steps_of(state);
    if (!host) {
        return;
    }
    pthread_mutex_lock(weft_traces_lock(state->traces));
    host->has_state = true;
    pthread_mutex_unlock(weft_traces_lock(state->traces));
    if (state->start_ns != INT64_MIN) {
        go_on(state);
    }
    /* Past the last event, the runs at hand have been ended for want of more. */
    const int64_t time_ns = state->traces->steps->begin_ns;
    if (time_ns <= state->start_ns || state->has_cut || state->may_be_partial ||
        (state->cpu_numbers.count > 0 && time_ns > state->recording.span.end_ns)) {
        return;
    }
    const struct edge edge = {time_ns - 1, EDGE_CHECKPOINT, -1, -1};
    if (!VECTOR_PUSH(&state->edges, edge)) {
        state->out_of_memory = true;
        return;
    }
    struct edge *edges = state->edges.items;
    for (size_t i = state->edges.count - 1; i > 0 && edges[i - 1].time_ns >= time_ns; i--) {
        edges[i] = edges[i - 1];
        edges[i - 1] = edge;
    }
}
