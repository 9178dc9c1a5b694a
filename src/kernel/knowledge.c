/* What a scout knows: forgetting it at the start of a slice, and noting it for the fold. */
#include "base/bisect.h"
#include "kernel/scout_machine.h"

enum {
    STAND_IN_TID = -2
};

static void append(struct buffer *notes, const void *bytes, size_t size)
{
    const size_t padded = (size_t)weft_align_up(size, 8);
    char *room = weft_buffer_reserve(notes, padded);
    if (room) {
        memcpy(room, bytes, size);
        notes->length += padded;
    }
}

void weft_scout_write(struct scout *scout, enum note_kind kind, uint32_t subject, const void *note,
                      size_t size)
{
    append(scout->notes, &(struct note){kind, subject}, sizeof(struct note));
    append(scout->notes, note, size);
}

static void write_thread(struct scout *scout, struct weft_thread *thread)
{
    struct known_thread *known = weft_scout_thread(scout, thread);
    if (known->blind_sleeps > 0) {
        const struct sleeps_note note = {.sleeps = known->blind_sleeps};
        weft_scout_write(scout, NOTE_BLIND_SLEEPS, thread->index, &note, sizeof note);
    }
    known->blind_sleeps = 0;
    known->has_changed = false;
    if (!thread->unproved && !thread->is_idle) {
        const struct mode_note note = {thread->submode, thread->call_begin_ns, thread->subcall};
        weft_scout_write(scout, NOTE_MODE, thread->index, &note, sizeof note);
    }
    if (!known->has_status) {
        return;
    }
    const struct status_note status = {thread->since_ns,       thread->left_ns,
                                       thread->status,         thread->cpu,
                                       thread->target_cpu,     thread->has_left,
                                       thread->saw_wait_begin, thread->is_uninterruptible,
                                       thread->was_woken_early};
    weft_scout_write(scout, NOTE_STATUS, thread->index, &status, sizeof status);
    if (thread->waker.time_ns != WEFT_TIME_UNKNOWN) {
        const struct waker_note note = {
            thread->waker, thread->waker.thread ? thread->waker.thread->index : NO_THREAD};
        weft_scout_write(scout, NOTE_WAKER, thread->index, &note, sizeof note);
        thread->waker.time_ns = WEFT_TIME_UNKNOWN;
    }
}

void weft_scout_note_thread(struct scout *scout, struct weft_thread *thread)
{
    if (thread && weft_scout_thread(scout, thread)->has_changed) {
        write_thread(scout, thread);
    }
}

static void write_stack(struct scout *scout, const struct cpu *cpu, const struct known_cpu *known)
{
    write_thread(scout, cpu->thread);
    const struct stack_note note = {known->has_switched ? cpu->run_begin_ns : WEFT_TIME_UNKNOWN,
                                    cpu->stretch_begin_ns, cpu->thread->index, cpu->depth};
    weft_scout_write(scout, NOTE_STACK, (uint32_t)cpu->activity.cpu, &note, sizeof note);
    for (uint32_t level = 0; level <= cpu->depth; level++) {
        append(scout->notes, &cpu->frames[level], sizeof *cpu->frames);
    }
}

void weft_scout_note_cpu(struct scout *scout, const struct cpu *cpu)
{
    struct known_cpu *known = cpu ? weft_scout_cpu(scout, cpu) : NULL;
    if (!known || !known->has_changed) {
        return;
    }
    known->has_changed = false;
    const uint32_t number = (uint32_t)cpu->activity.cpu;
    if (known->has_stack) {
        write_stack(scout, cpu, known);
    }
    if (known->raise_vectors != 0) {
        struct raise_note note = {.known_vectors = known->raise_vectors};
        memcpy(note.raised_ns, cpu->raised_ns, sizeof note.raised_ns);
        weft_scout_write(scout, NOTE_RAISES, number, &note, sizeof note);
    }
    for (enum power_kind kind = 0; kind < POWER_KINDS; kind++) {
        if (known->power_kinds >> kind & 1) {
            const struct level_note note = {cpu->levels[kind], kind};
            weft_scout_write(scout, NOTE_LEVEL, number, &note, sizeof note);
        }
    }
}

void weft_scout_note_submodes(struct scout *scout)
{
    const struct weft_state *state = scout->state;
    while (scout->noted_submode_count < state->submode_list.count) {
        const struct submode_note note = {state->submode_list.items[scout->noted_submode_count++]};
        if (!note.submode->is_provisional) {
            weft_scout_write(scout, NOTE_SUBMODE, 0, &note, sizeof note);
        }
    }
}

void weft_scout_end(struct scout *scout)
{
    const struct weft_state *state = scout->state;
    scout->notes->failed |= state->out_of_memory;
    if (scout->notes->failed) {
        return;
    }
    for (size_t i = 0; i < state->threads.count; i++) {
        weft_scout_note_thread(scout, state->threads.items[i]);
    }
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        weft_scout_note_cpu(scout, weft_state_known_cpu(state, state->cpu_numbers.items[i]));
    }
    const struct sleeps_note note = {state->recording.sleeps, state->recording.user_sleeps};
    weft_scout_write(scout, NOTE_SLEEPS, NO_THREAD, &note, sizeof note);
}

bool weft_scout_meet_threads(struct scout *scout)
{
    struct weft_state *state = scout->state;
    state->out_of_memory |=
        !VECTOR_REACH(&scout->threads, state->threads.count, (struct known_thread){0});
    return !state->out_of_memory;
}

/* The first time from which events meet an edge or a hole. */
static int64_t calm_until_ns(const struct weft_state *truth, int64_t time_ns)
{
    const size_t edge =
        BISECT(i, truth->edges.count, weft_edge_due_ns(&truth->edges.items[i]) <= time_ns);
    const size_t hole = BISECT(i, truth->holes.count, truth->holes.items[i].end_ns <= time_ns);
    return MINIMUM(edge < truth->edges.count ? weft_edge_due_ns(&truth->edges.items[edge])
                                             : INT64_MAX,
                   hole < truth->holes.count ? truth->holes.items[hole].begin_ns : INT64_MAX);
}

static void forget_cpu(struct scout *scout, struct cpu *cpu)
{
    struct weft_state *state = scout->state;
    struct known_cpu *known = weft_scout_cpu(scout, cpu);
    *known = (struct known_cpu){.shown_until_ns = known->shown_until_ns};
    cpu->idle = weft_state_new_idle_thread(state, cpu->activity.cpu);
    weft_cpu_clear_stack(cpu);
    cpu->stretch_begin_ns = state->now_ns;
    weft_cpu_begin_run(state, cpu, weft_state_new_thread(state, STAND_IN_TID));
}

/* The true state may not have made those of an earlier slice, whose notes did not hold. */
static void forget_submodes(struct scout *scout)
{
    struct weft_state *state = scout->state;
    for (size_t i = scout->shared_submode_count; i < state->submodes.by_number.count; i++) {
        state->submodes.by_number.items[i]->value = NULL;
    }
    weft_map_release(&state->numbered_calls);
    memset(state->recent_calls, 0, sizeof state->recent_calls);
    memset(state->softirqs, 0, sizeof state->softirqs);
    scout->noted_submode_count = state->submode_list.count;
}

void weft_scout_begin(struct scout *scout, int64_t time_ns, struct buffer *notes)
{
    struct weft_state *state = scout->state;
    scout->notes = notes;
    scout->stop_ns = calm_until_ns(scout->truth, time_ns);
    scout->event_count = 0;
    forget_submodes(scout);
    state->has_compat_callers = false;
    state->now_ns = state->recording.span.begin_ns;
    state->recording.sleeps = state->recording.user_sleeps = 0;
    scout->threads.count = state->threads.count = state->provisional_count = 0;
    weft_map_release(&state->thread_by_tid);
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        forget_cpu(scout, weft_state_known_cpu(state, state->cpu_numbers.items[i]));
    }
    (void)weft_scout_meet_threads(scout);
}

static bool share_submodes(struct weft_state *state, const struct weft_state *truth)
{
    memcpy(state->plain, truth->plain, sizeof state->plain);
    for (size_t i = 0; i < truth->submodes.by_number.count; i++) {
        const struct interned *shared = truth->submodes.by_number.items[i];
        struct interned *entry = weft_intern(&state->submodes, shared->bytes, shared->length);
        if (!entry) {
            return false;
        }
        entry->value = shared->value;
    }
    return true;
}

static bool copy_cpus(struct scout *scout)
{
    const struct weft_state *truth = scout->truth;
    for (size_t i = 0; i < truth->cpu_numbers.count; i++) {
        const int32_t number = truth->cpu_numbers.items[i];
        if (!weft_state_cpu(scout->state, number)) {
            return false;
        }
        scout->cpus[number].shown_until_ns =
            weft_state_lacks_cpu(truth, number) ? INT64_MIN : INT64_MAX;
    }
    for (size_t i = 0; i < truth->edges.count; i++) {
        const struct edge *edge = &truth->edges.items[i];
        if ((uint32_t)edge->cpu < truth->cpu_by_number.count && edge->kind >= EDGE_COVER_END) {
            int64_t *until_ns = &scout->cpus[edge->cpu].shown_until_ns;
            *until_ns = MINIMUM(*until_ns, MAXIMUM(edge->time_ns, truth->first_cover_end_ns));
        }
    }
    return true;
}

static void copy_rules(struct scout *scout)
{
    const struct weft_state *truth = scout->truth;
    *scout->state = (struct weft_state){
        .next_edge_ns = INT64_MAX,
        .bindings = truth->bindings,
        .first_class = truth->first_class,
        .border_ns = INT64_MIN,
        .recording = truth->recording,
        .traces = truth->traces,
        .host = truth->host,
        .class_count = truth->class_count,
        .topics = truth->topics,
        .has_late_wakes = truth->has_late_wakes,
        .has_cut = truth->has_cut,
        .shares_call_numbers = truth->shares_call_numbers,
        .first_cover_end_ns = INT64_MAX,
    };
    for (size_t i = 0; i < truth->class_count; i++) {
        scout->reaches[i] = (uint8_t)weft_binding_reach(&truth->bindings[i]);
    }
    scout->shared_submode_count = truth->submodes.by_number.count;
}

struct scout *weft_scout_create(const struct weft_state *state)
{
    struct scout *scout = calloc(1, sizeof *scout);
    if (!scout) {
        return NULL;
    }
    scout->truth = state;
    scout->state = calloc(1, sizeof *scout->state);
    scout->reaches = malloc(state->class_count + 1);
    scout->cpus = calloc(state->cpu_by_number.count + 1, sizeof *scout->cpus);
    if (scout->state && scout->reaches && scout->cpus) {
        copy_rules(scout);
        if (share_submodes(scout->state, state) && copy_cpus(scout)) {
            return scout;
        }
    }
    weft_scout_destroy(scout);
    return NULL;
}

void weft_scout_destroy(struct scout *scout)
{
    if (scout) {
        weft_state_destroy(scout->state);
        free(scout->reaches);
        VECTOR_RELEASE(&scout->threads);
        free(scout->cpus);
        free(scout);
    }
}
