/* Notes a host's state at both ends of a window, and what becomes of the things open at its end. */
#include "history/cut.h"

#include "base/error.h"
#include "history/history.h"
#include "kernel/machine.h"

/* A thread at the window's end, and how its wait then turned out. */
struct open_end {
    struct weft_thread thread;
    bool holds_tid;
    enum weft_thread_status wait_status;
    int64_t wait_end_ns;
};

struct cutter {
    struct weft_state *state;
    struct history history;
    struct state_cut *cut;
    struct weft_window window; /* within the span */
    struct open_end *ends;     /* by thread index, once the end is passed */
    size_t end_count;
    struct map open_runs;      /* the CPUs whose run at the end is not yet judged */
    struct map open_stretches; /* likewise, where the mode is known */
};

static void add(struct cutter *cutter, enum cut_class_index class_index, int64_t time_ns,
                const struct cut_value values[CUT_FIELD_LIMIT])
{
    struct state_cut *cut = cutter->cut;
    const struct cut_class *event_class = weft_cut_class(class_index);
    struct cut_value *copy =
        weft_arena_array(&cut->arena, event_class->field_count + 1, sizeof *copy);
    bool fits = copy != NULL;
    for (size_t i = 0; fits && i < event_class->field_count; i++) {
        copy[i] = values[i];
        if (event_class->fields[i].is_text) {
            copy[i].text = weft_arena_text(&cut->arena, values[i].text ? values[i].text : "");
            fits = copy[i].text != NULL;
        }
    }
    const struct cut_event event = {class_index, time_ns, copy, cut->events.count};
    cutter->state->out_of_memory |= !fits || !VECTOR_PUSH(&cut->events, event);
}

#define ADD(cutter, class_index, time_ns, ...)                                                     \
    add(cutter, class_index, time_ns, (const struct cut_value[CUT_FIELD_LIMIT]){__VA_ARGS__})
#define NUMBER(value)                                                                              \
    {                                                                                              \
        .integer = (value)                                                                         \
    }
#define TEXT(value)                                                                                \
    {                                                                                              \
        .text = (value)                                                                            \
    }

#define AGE(cutter, begin) NUMBER(weft_cut_age((cutter)->window.begin_ns, begin))

static bool holds_tid(const struct weft_state *state, const struct weft_thread *thread)
{
    return weft_state_find_thread(state, thread->tid) == thread;
}

static void dump_thread(struct cutter *cutter, const struct weft_thread *thread)
{
    const int64_t begin_ns = cutter->window.begin_ns;
    const int flags = (thread->first_scheduled_ns != WEFT_TIME_UNKNOWN ? CUT_FLAG_SCHEDULED : 0) |
                      (thread->has_status_from_dump ? CUT_FLAG_FROM_DUMP : 0) |
                      (thread->was_woken_early ? CUT_FLAG_WOKEN_EARLY : 0) |
                      (thread->is_away ? CUT_FLAG_AWAY : 0) |
                      (thread->is_uninterruptible ? CUT_FLAG_UNINTERRUPTIBLE : 0) |
                      (thread->saw_wait_begin ? CUT_FLAG_SAW_WAIT_BEGIN : 0) |
                      (thread->is_followed ? CUT_FLAG_FOLLOWED : 0) |
                      (thread->is_ending ? CUT_FLAG_ENDING : 0);
    ADD(cutter, CUT_THREAD, begin_ns, NUMBER(thread->tid), TEXT(thread->name), NUMBER(thread->pid),
        NUMBER(thread->submode->mode), TEXT(thread->submode->name), NUMBER(thread->status),
        NUMBER(thread->parent_pid), NUMBER(thread->vtid), NUMBER(thread->cpu), NUMBER(flags),
        AGE(cutter, thread->since_ns), AGE(cutter, thread->call_begin_ns));
    const struct weft_submode *softirq = thread->suspended_softirq;
    if (softirq) {
        ADD(cutter, CUT_INTERRUPT, begin_ns, NUMBER(-1), NUMBER(FRAME_SOFTIRQ),
            NUMBER(softirq->number), TEXT(softirq->name),
            AGE(cutter, thread->suspended_softirq_begin_ns), NUMBER(thread->tid));
    }
}

static void dump_threads(struct cutter *cutter)
{
    const struct weft_state *state = cutter->state;
    for (size_t i = 0; i < state->threads.count; i++) {
        const struct weft_thread *thread = state->threads.items[i];
        if (!holds_tid(state, thread) || thread->status == WEFT_THREAD_DEAD) {
            continue;
        }
        /* A process is named after its leader, which may die first. */
        const struct weft_thread *leader = thread->leader;
        if (leader && leader->status == WEFT_THREAD_DEAD && holds_tid(state, leader)) {
            dump_thread(cutter, leader);
        }
        dump_thread(cutter, thread);
    }
}

static void dump_cpus(struct cutter *cutter)
{
    const struct weft_state *state = cutter->state;
    const int64_t begin_ns = cutter->window.begin_ns;
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        const int32_t number = state->cpu_numbers.items[i];
        const struct cpu *cpu = weft_state_known_cpu(state, number);
        ADD(cutter, CUT_CPU, begin_ns, NUMBER(number), NUMBER(cpu->thread ? cpu->thread->tid : -1),
            NUMBER(cpu->thread == cpu->idle));
        for (uint32_t level = 1; level <= cpu->depth; level++) {
            const struct frame *frame = &cpu->frames[level];
            ADD(cutter, CUT_INTERRUPT, begin_ns, NUMBER(number), NUMBER(frame->kind),
                NUMBER(frame->submode->number), TEXT(frame->submode->name),
                AGE(cutter, frame->begin_ns), NUMBER(-1));
        }
        for (int vector = 0; vector < SOFTIRQ_COUNT; vector++) {
            if (cpu->raised_ns[vector] != WEFT_TIME_UNKNOWN) {
                ADD(cutter, CUT_RAISE, begin_ns, NUMBER(number), NUMBER(vector),
                    AGE(cutter, cpu->raised_ns[vector]));
            }
        }
    }
}

static void copy_hole_side(struct cutter *cutter, int64_t time_ns, bool is_end)
{
    const int64_t inside_ns = MAXIMUM(time_ns, cutter->window.begin_ns);
    ADD(cutter, CUT_HOLE, inside_ns, NUMBER(is_end), NUMBER(weft_cut_age(inside_ns, time_ns)));
}

static void copy_edges_and_holes(struct cutter *cutter)
{
    const struct weft_state *state = cutter->state;
    const struct weft_window window = cutter->window;
    for (size_t i = state->next_edge; i < state->edges.count; i++) {
        const struct edge *edge = &state->edges.items[i];
        if (edge->time_ns <= window.end_ns) {
            ADD(cutter, CUT_EDGE, edge->time_ns, NUMBER(edge->cpu), NUMBER(edge->tid),
                NUMBER(edge->kind));
        }
    }
    for (size_t i = 0; i < state->holes.count; i++) {
        const struct weft_window hole = state->holes.items[i];
        /* The last one before the window says which open waits and calls it has cut. */
        const bool matters =
            i + 1 == state->holes.count || state->holes.items[i + 1].end_ns > window.begin_ns;
        if (matters && hole.begin_ns <= window.end_ns) {
            copy_hole_side(cutter, hole.begin_ns, false);
            copy_hole_side(cutter, MINIMUM(hole.end_ns, window.end_ns), true);
        }
    }
}

static void close_wait(struct cutter *cutter, const struct weft_fact *wait)
{
    const size_t index = wait->activity.thread->index;
    struct open_end *end = index < cutter->end_count ? &cutter->ends[index] : NULL;
    if (end && end->wait_status == WEFT_THREAD_UNKNOWN && weft_status_is_wait(end->thread.status) &&
        wait->begin_ns == end->thread.since_ns) {
        end->wait_status = wait->status;
        end->wait_end_ns = wait->end_ns;
    }
}

/* From the window's end on, so a CPU's first run and first stretch are those that were open. */
static void close_open_end(void *context, const struct weft_fact *fact)
{
    struct cutter *cutter = context;
    const int32_t cpu = fact->activity.cpu;
    if (fact->kind == WEFT_FACT_WAIT) {
        close_wait(cutter, fact);
    } else if (fact->kind == WEFT_FACT_RUN && weft_map_remove(&cutter->open_runs, (uint64_t)cpu)) {
        ADD(cutter, CUT_EDGE, cutter->window.end_ns, NUMBER(cpu), NUMBER(-1),
            NUMBER(fact->peer ? EDGE_COVER_END_VOID : EDGE_COVER_END));
    } else if (fact->kind == WEFT_FACT_MODE &&
               weft_map_remove(&cutter->open_stretches, (uint64_t)cpu) && fact->activity.thread &&
               fact->activity.submode == cutter->state->plain[WEFT_MODE_UNKNOWN]) {
        ADD(cutter, CUT_LOST_EXIT, cutter->window.end_ns, NUMBER(cpu));
    }
}

static bool note_open_ends(struct cutter *cutter)
{
    const struct weft_state *state = cutter->state;
    cutter->ends = calloc(state->threads.count + 1, sizeof *cutter->ends);
    bool fits = cutter->ends != NULL;
    for (size_t i = 0; fits && i < state->threads.count; i++) {
        cutter->ends[i].thread = *state->threads.items[i];
        cutter->ends[i].holds_tid = holds_tid(state, state->threads.items[i]);
        cutter->end_count++;
    }
    for (size_t i = 0; fits && i < state->cpu_numbers.count; i++) {
        const struct cpu *cpu = weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        const uint64_t number = (uint64_t)cpu->activity.cpu;
        fits = weft_map_put(&cutter->open_runs, number, cutter) &&
               (cpu->activity.submode == state->plain[WEFT_MODE_UNKNOWN] ||
                cpu->stretch_begin_ns >= cutter->window.end_ns ||
                weft_map_put(&cutter->open_stretches, number, cutter));
    }
    return fits;
}

static void add_fate(struct cutter *cutter, const struct open_end *end)
{
    const struct weft_thread *last = cutter->state->threads.items[end->thread.index];
    const struct weft_submode *proved = end->thread.unproved ? end->thread.unproved->proved : NULL;
    const bool has_wait =
        end->wait_status != WEFT_THREAD_UNKNOWN && end->wait_end_ns > cutter->window.begin_ns;
    if (has_wait || proved || last->name != end->thread.name || last->pid != end->thread.pid ||
        last->tid != end->thread.tid) {
        ADD(cutter, CUT_FATE,
            MINIMUM(has_wait ? end->wait_end_ns : INT64_MAX, cutter->window.end_ns),
            NUMBER(end->thread.tid), TEXT(last->name), NUMBER(last->pid),
            NUMBER(proved ? proved->mode : WEFT_MODE_UNKNOWN), TEXT(proved ? proved->name : NULL),
            NUMBER(has_wait ? end->wait_status : WEFT_THREAD_UNKNOWN), NUMBER(last->tid));
    }
    /* A process is named after its leader, which only a later dump may show. */
    if (last->leader && last->leader->index >= cutter->end_count && last->leader->name) {
        ADD(cutter, CUT_FATE, cutter->window.end_ns, NUMBER(last->pid), TEXT(last->leader->name),
            NUMBER(last->pid), NUMBER(WEFT_MODE_UNKNOWN), TEXT(NULL), NUMBER(WEFT_THREAD_UNKNOWN),
            NUMBER(last->pid));
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct cut_event *a = left;
    const struct cut_event *b = right;
    if (a->time_ns != b->time_ns) {
        return COMPARE(a->time_ns, b->time_ns);
    }
    return a->class_index != b->class_index ? COMPARE(a->class_index, b->class_index)
                                            : COMPARE(a->serial, b->serial);
}

static enum weft_status replay(struct cutter *cutter, struct weft_window asked,
                               struct weft_error **error)
{
    struct weft_state *state = cutter->state;
    struct history *history = &cutter->history;
    TRY(weft_host_history_open(history, state, error));
    TRY(history->is_large ? weft_host_history_gain_hindsight(history, NULL, error) : WEFT_OK);
    struct replay step = {.window = {cutter->window.begin_ns, cutter->window.begin_ns}};
    TRY(weft_host_history_replay(history, &step, error));
    weft_state_advance(state, cutter->window.begin_ns);
    dump_threads(cutter);
    dump_cpus(cutter);
    copy_edges_and_holes(cutter);

    step = (struct replay){{asked.end_ns, asked.end_ns}, .goes_on = true};
    TRY(weft_host_history_replay(history, &step, error));
    weft_state_advance(state, cutter->window.end_ns);
    TRY(note_open_ends(cutter) ? WEFT_OK : weft_fail_memory(error));
    TRY(weft_state_subscribe(state, WEFT_FACT_RUN | WEFT_FACT_MODE | WEFT_FACT_WAIT, close_open_end,
                             cutter, error));
    step.tells_all = true;
    TRY(weft_host_history_replay(history, &step, error));
    TRY(weft_host_history_conclude(history, error));
    for (size_t i = 0; i < cutter->end_count; i++) {
        if (cutter->ends[i].holds_tid) {
            add_fate(cutter, &cutter->ends[i]);
        }
    }
    ADD(cutter, CUT_END, cutter->window.end_ns, NUMBER(0));
    VECTOR_SORT(&cutter->cut->events, compare_events);
    return weft_state_check(state, error);
}

enum weft_status weft_state_cut(const struct weft_traces *traces, const struct weft_host *host,
                                struct weft_window window, struct state_cut *cut,
                                struct weft_error **error)
{
    struct cutter cutter = {.cut = cut};
    TRY(weft_state_create(traces, host, TOPIC_RAISES, &cutter.state, error));
    const struct weft_window span = cutter.state->recording.span;
    cutter.window.begin_ns = MAXIMUM(window.begin_ns, span.begin_ns);
    cutter.window.end_ns = MINIMUM(window.end_ns, span.end_ns);
    enum weft_status status = WEFT_OK;
    if (cutter.state->recording.has_switches && cutter.window.begin_ns < cutter.window.end_ns) {
        status = replay(&cutter, window, error);
    }
    weft_map_release(&cutter.open_runs);
    weft_map_release(&cutter.open_stretches);
    free(cutter.ends);
    weft_host_history_close(&cutter.history);
    weft_state_destroy(cutter.state);
    return status;
}

void weft_state_cut_release(struct state_cut *cut)
{
    VECTOR_RELEASE(&cut->events);
    weft_arena_release(&cut->arena);
}
