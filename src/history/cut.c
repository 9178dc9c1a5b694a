/* Replays a host to the end, noting its state at both ends of a window. */
#include "base/error.h"
#include "history/intervals.h"
#include "kernel/cut_format.h"
#include "kernel/machine.h"

#define FIELDS(fields) fields, COUNT_OF(fields)

static const struct cut_field thread_fields[] = {
    {"tid", false},    {"name", true},  {"pid", false},  {"mode", false}, {"submode", true},
    {"status", false}, {"ppid", false}, {"vtid", false}, {"cpu", false},  {"flags", false},
};
static const struct cut_field fate_fields[] = {
    {"tid", false},    {"name", true},    {"pid", false},      {"mode", false},
    {"submode", true}, {"status", false}, {"last_tid", false},
};
static const struct cut_field cpu_fields[] = {{"cpu", false}, {"tid", false}, {"is_idle", false}};
static const struct cut_field edge_fields[] = {{"cpu", false}, {"tid", false}, {"kind", false}};
static const struct cut_field interrupt_fields[] = {
    {"cpu", false}, {"kind", false}, {"number", false}, {"name", true}};
static const struct cut_field hole_fields[] = {{"is_end", false}};

const struct cut_class *weft_cut_classes(void)
{
    static const struct cut_class classes[CUT_CLASS_COUNT] = {
        [CUT_THREAD] = {CUT_CLASS_PREFIX "thread", FIELDS(thread_fields)},
        [CUT_CPU] = {CUT_CLASS_PREFIX "cpu", FIELDS(cpu_fields)},
        [CUT_INTERRUPT] = {CUT_CLASS_PREFIX "interrupt", FIELDS(interrupt_fields)},
        [CUT_HOLE] = {CUT_CLASS_PREFIX "hole", FIELDS(hole_fields)},
        [CUT_EDGE] = {CUT_CLASS_PREFIX "mark", FIELDS(edge_fields)},
        [CUT_FATE] = {CUT_CLASS_PREFIX "fate", FIELDS(fate_fields)},
        [CUT_END] = {CUT_CLASS_PREFIX "end", NULL, 0},
    };
    return classes;
}

/* A thread at the window's end, and how its wait then turned out. */
struct open_end {
    struct weft_thread thread;
    bool holds_tid;
    enum weft_thread_status wait_status;
    int64_t wait_end_ns;
};

struct cutter {
    struct weft_state *state;
    struct state_cut *cut;
    struct weft_window window; /* within the span */
    struct open_end *ends;     /* by thread index, once the end is passed */
    size_t end_count;
    struct map open_runs; /* the CPUs whose run at the end is not yet judged */
};

static void add(struct cutter *cutter, enum cut_class_index class_index, int64_t time_ns,
                const struct cut_value values[CUT_FIELD_LIMIT])
{
    struct state_cut *cut = cutter->cut;
    const struct cut_class *event_class = &cut->classes[class_index];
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

static bool holds_tid(const struct weft_state *state, const struct weft_thread *thread)
{
    return weft_state_find_thread(state, thread->tid) == thread;
}

static void dump_thread(struct cutter *cutter, const struct weft_thread *thread)
{
    const struct weft_state *state = cutter->state;
    const bool is_stale = thread->status != WEFT_THREAD_RUNNING &&
                          thread->submode->mode != WEFT_MODE_KERNEL &&
                          weft_state_hole_since(state, thread->since_ns);
    const struct weft_submode *submode =
        is_stale ? state->plain[WEFT_MODE_UNKNOWN] : thread->submode;
    const int flags = (thread->first_scheduled_ns != WEFT_TIME_UNKNOWN ? CUT_FLAG_SCHEDULED : 0) |
                      (thread->has_status_from_dump ? CUT_FLAG_FROM_DUMP : 0) |
                      (thread->was_woken_early ? CUT_FLAG_WOKEN_EARLY : 0) |
                      (thread->is_away ? CUT_FLAG_AWAY : 0) |
                      (thread->is_uninterruptible ? CUT_FLAG_UNINTERRUPTIBLE : 0);
    ADD(cutter, CUT_THREAD, cutter->window.begin_ns, NUMBER(thread->tid), TEXT(thread->name),
        NUMBER(thread->pid), NUMBER(submode->mode), TEXT(submode->name),
        NUMBER(weft_state_thread_status(state, thread)), NUMBER(thread->parent_pid),
        NUMBER(thread->vtid), NUMBER(thread->cpu), NUMBER(flags));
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
                NUMBER(frame->submode->number), TEXT(frame->submode->name));
        }
    }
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
        if (hole.end_ns > window.begin_ns && hole.begin_ns <= window.end_ns) {
            ADD(cutter, CUT_HOLE, MAXIMUM(hole.begin_ns, window.begin_ns), NUMBER(false));
            ADD(cutter, CUT_HOLE, MINIMUM(hole.end_ns, window.end_ns), NUMBER(true));
        }
    }
}

static void on_run(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                   int64_t end_ns, bool is_trusted)
{
    (void)thread, (void)begin_ns, (void)end_ns;
    struct cutter *cutter = context;
    if (weft_map_remove(&cutter->open_runs, (uint64_t)cpu)) {
        ADD(cutter, CUT_EDGE, cutter->window.end_ns, NUMBER(cpu), NUMBER(-1),
            NUMBER(is_trusted ? EDGE_COVER_END : EDGE_COVER_END_VOID));
    }
}

static void on_wait(void *context, const struct wait *wait)
{
    struct cutter *cutter = context;
    struct open_end *end =
        wait->thread->index < cutter->end_count ? &cutter->ends[wait->thread->index] : NULL;
    if (end && end->wait_status == WEFT_THREAD_UNKNOWN && weft_status_is_wait(end->thread.status) &&
        wait->begin_ns == end->thread.since_ns) {
        end->wait_status = wait->status;
        end->wait_end_ns = wait->end_ns;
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
        fits = weft_map_put(&cutter->open_runs, (uint64_t)state->cpu_numbers.items[i], cutter);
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

static enum weft_status feed_event(void *state, const struct weft_event *event,
                                   struct weft_error **error)
{
    weft_state_advance(state, event->time_ns);
    weft_state_apply(state, event);
    return weft_state_check(state, error);
}

static enum weft_status weft_state_feed(struct weft_state *state, const struct weft_window *window,
                                        struct weft_error **error)
{
    const struct merge_request request = {.host = state->host, .window = window};
    return weft_state_walk(state, &request, feed_event, state, error);
}

static enum weft_status replay(struct cutter *cutter, struct weft_window asked,
                               struct weft_error **error)
{
    struct weft_state *state = cutter->state;
    const struct state_observer observer = {cutter, .run = on_run, .wait = on_wait};
    TRY(weft_state_observe(state, &observer, error));
    TRY(weft_state_feed(state, &(struct weft_window){INT64_MIN, cutter->window.begin_ns}, error));
    weft_state_advance(state, cutter->window.begin_ns);
    dump_threads(cutter);
    dump_cpus(cutter);
    copy_edges_and_holes(cutter);

    TRY(weft_state_feed(state, &(struct weft_window){cutter->window.begin_ns, asked.end_ns},
                        error));
    weft_state_advance(state, cutter->window.end_ns);
    if (!note_open_ends(cutter)) {
        return weft_fail_memory(error);
    }
    TRY(weft_state_feed(state, &(struct weft_window){asked.end_ns, INT64_MAX}, error));
    TRY(weft_state_finish(state, error));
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
    cut->classes = weft_cut_classes();
    cut->class_count = CUT_CLASS_COUNT;
    struct cutter cutter = {.cut = cut};
    TRY(weft_state_create(traces, host, 0, &cutter.state, error));
    const struct weft_window span = cutter.state->recording.span;
    cutter.window.begin_ns = MAXIMUM(window.begin_ns, span.begin_ns);
    cutter.window.end_ns = MINIMUM(window.end_ns, span.end_ns);
    enum weft_status status = WEFT_OK;
    if (cutter.state->recording.has_switches && cutter.window.begin_ns < cutter.window.end_ns) {
        status = replay(&cutter, window, error);
    }
    weft_map_release(&cutter.open_runs);
    free(cutter.ends);
    weft_state_destroy(cutter.state);
    return status;
}

void weft_state_cut_release(struct state_cut *cut)
{
    VECTOR_RELEASE(&cut->events);
    weft_arena_release(&cut->arena);
}
