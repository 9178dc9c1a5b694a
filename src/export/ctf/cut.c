/* Notes a host's state at both ends of a window, and what becomes of the things open at its end. */
#include "export/ctf/cut.h"

#include "base/error.h"
#include "export/ctf/cut_start.h"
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
    struct cut_start start;
    bool names_files;
    struct state_cut *cut;
    struct weft_window window; /* within the span */
    struct open_end *ends;     /* by thread index, once the end is passed */
    size_t end_count;
    struct map open_runs;      /* the CPUs whose run at the end is not yet judged */
    struct map open_stretches; /* likewise, where the mode is known */
};

static void add(void *context, const struct cut_record *record)
{
    struct cutter *cutter = context;
    const enum cut_class_index class_index = record->class_index;
    const struct cut_value *values = record->values;
    if (!cutter->names_files && class_index >= CUT_FILE_TABLE && class_index <= CUT_FILE_OWNER) {
        return;
    }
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
    const struct cut_event event = {class_index, record->time_ns, copy, cut->events.count};
    cutter->state->out_of_memory |= !fits || !VECTOR_PUSH(&cut->events, event);
}

#define ADD(cutter, ...) add(cutter, CUT_RECORD(__VA_ARGS__))
#define AGE(cutter, begin) CUT_NUMBER(weft_cut_age((cutter)->window.begin_ns, begin))

static bool holds_tid(const struct weft_state *state, const struct weft_thread *thread)
{
    return weft_state_find_thread(state, thread->tid) == thread;
}

static int64_t cgroup_id_of(const struct membership *membership)
{
    return membership ? (int64_t)membership->cgroup->id : -1;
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
                      (weft_state_recording(cutter->state)->is_filtered ? CUT_FLAG_FILTERED : 0) |
                      (thread->is_ending ? CUT_FLAG_ENDING : 0) |
                      (weft_thread_is_compat(thread) ? CUT_FLAG_COMPAT : 0);
    ADD(cutter, CUT_THREAD, begin_ns, CUT_NUMBER(thread->tid), CUT_TEXT(thread->name),
        CUT_NUMBER(thread->pid), CUT_NUMBER(thread->submode->mode), CUT_TEXT(thread->submode->name),
        CUT_NUMBER(thread->status), CUT_NUMBER(thread->parent_pid), CUT_NUMBER(thread->vtid),
        CUT_NUMBER(thread->cpu), CUT_NUMBER(flags), AGE(cutter, thread->since_ns),
        AGE(cutter, thread->call_begin_ns), CUT_NUMBER(cgroup_id_of(thread->membership)));
    const struct weft_submode *softirq = thread->suspended_softirq;
    if (softirq) {
        ADD(cutter, CUT_INTERRUPT, begin_ns, CUT_NUMBER(-1), CUT_NUMBER(FRAME_SOFTIRQ),
            CUT_NUMBER(softirq->number), CUT_TEXT(softirq->name),
            AGE(cutter, thread->suspended_softirq_begin_ns), CUT_NUMBER(thread->tid));
    }
}

static void need_thread(bool *is_needed, const struct weft_thread *thread)
{
    is_needed[thread->index] = true;
    if (thread->leader) {
        is_needed[thread->leader->index] = true;
    }
}

/* Of the dead, those after whom a process or a disk request is named. */
static void dump_threads(struct cutter *cutter)
{
    struct weft_state *state = cutter->state;
    bool *is_needed = calloc(state->threads.count + 1, sizeof *is_needed);
    if (!is_needed) {
        state->out_of_memory = true;
        return;
    }
    for (size_t i = 0; i < state->threads.count; i++) {
        if (state->threads.items[i]->status != WEFT_THREAD_DEAD) {
            need_thread(is_needed, state->threads.items[i]);
        }
    }
    const struct map *queues = &state->requests.queue_by_place;
    for (size_t i = 0; i < queues->capacity; i++) {
        for (const struct queued_request *held = queues->entries[i].value; held;
             held = held->next) {
            if (held->request.issuer.thread) {
                need_thread(is_needed, held->request.issuer.thread);
            }
        }
    }
    for (size_t i = 0; i < state->threads.count; i++) {
        if (is_needed[i] && holds_tid(state, state->threads.items[i])) {
            dump_thread(cutter, state->threads.items[i]);
        }
    }
    free(is_needed);
}

static void dump_cpus(struct cutter *cutter)
{
    const struct weft_state *state = cutter->state;
    const int64_t begin_ns = cutter->window.begin_ns;
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        const int32_t number = state->cpu_numbers.items[i];
        const struct cpu *cpu = weft_state_known_cpu(state, number);
        ADD(cutter, CUT_CPU, begin_ns, CUT_NUMBER(number),
            CUT_NUMBER(cpu->thread ? cpu->thread->tid : -1), CUT_NUMBER(cpu->thread == cpu->idle));
        for (int kind = 0; kind < POWER_KINDS; kind++) {
            const struct power_level *level = &cpu->levels[kind];
            if (level->value != WEFT_NO_NUMBER) {
                ADD(cutter, CUT_POWER, begin_ns, CUT_NUMBER(number), CUT_NUMBER(kind),
                    CUT_NUMBER(level->value), AGE(cutter, level->since_ns));
            }
        }
        for (uint32_t level = 1; level <= cpu->depth; level++) {
            const struct frame *frame = &cpu->frames[level];
            ADD(cutter, CUT_INTERRUPT, begin_ns, CUT_NUMBER(number), CUT_NUMBER(frame->kind),
                CUT_NUMBER(frame->submode->number), CUT_TEXT(frame->submode->name),
                AGE(cutter, frame->begin_ns), CUT_NUMBER(-1));
        }
    }
}

static void copy_hole_side(struct cutter *cutter, int64_t time_ns, bool is_end)
{
    const int64_t inside_ns = MAXIMUM(time_ns, cutter->window.begin_ns);
    ADD(cutter, CUT_HOLE, inside_ns, CUT_NUMBER(is_end),
        CUT_NUMBER(weft_cut_age(inside_ns, time_ns)));
}

static void copy_edges_and_holes(struct cutter *cutter)
{
    const struct weft_state *state = cutter->state;
    const struct weft_window window = cutter->window;
    for (size_t i = state->next_edge; i < state->edges.count; i++) {
        const struct edge *edge = &state->edges.items[i];
        if (edge->time_ns <= window.end_ns) {
            ADD(cutter, CUT_EDGE, edge->time_ns, CUT_NUMBER(edge->cpu), CUT_NUMBER(edge->tid),
                CUT_NUMBER(edge->kind));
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
        ADD(cutter, CUT_EDGE, cutter->window.end_ns, CUT_NUMBER(cpu), CUT_NUMBER(-1),
            CUT_NUMBER(fact->peer ? EDGE_COVER_END_VOID : EDGE_COVER_END));
    } else if (fact->kind == WEFT_FACT_MODE &&
               weft_map_remove(&cutter->open_stretches, (uint64_t)cpu) && fact->activity.thread &&
               fact->activity.submode == cutter->state->plain[WEFT_MODE_UNKNOWN]) {
        ADD(cutter, CUT_LOST_EXIT, cutter->window.end_ns, CUT_NUMBER(cpu));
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
    /* A later sample may show where the thread had been all along, or since its run began. */
    const struct membership *shown = last->membership;
    while (shown && shown->since_ns >= cutter->window.end_ns) {
        shown = shown->previous;
    }
    shown = shown != end->thread.membership ? shown : NULL;
    const int64_t time_ns = MINIMUM(has_wait ? end->wait_end_ns : INT64_MAX, cutter->window.end_ns);
    if (has_wait || proved || shown || last->name != end->thread.name ||
        last->pid != end->thread.pid || last->tid != end->thread.tid) {
        ADD(cutter, CUT_FATE, time_ns, CUT_NUMBER(end->thread.tid), CUT_TEXT(last->name),
            CUT_NUMBER(last->pid), CUT_NUMBER(proved ? proved->mode : WEFT_MODE_UNKNOWN),
            CUT_TEXT(proved ? proved->name : NULL),
            CUT_NUMBER(has_wait ? end->wait_status : WEFT_THREAD_UNKNOWN), CUT_NUMBER(last->tid),
            CUT_NUMBER(cgroup_id_of(shown)),
            CUT_NUMBER(shown ? weft_cut_age(time_ns, shown->since_ns) : -1));
    }
    /* A process is named after its leader, which only a later dump may show. */
    if (last->leader && last->leader->index >= cutter->end_count && last->leader->name) {
        ADD(cutter, CUT_FATE, cutter->window.end_ns, CUT_NUMBER(last->pid),
            CUT_TEXT(last->leader->name), CUT_NUMBER(last->pid), CUT_NUMBER(WEFT_MODE_UNKNOWN),
            CUT_TEXT(NULL), CUT_NUMBER(WEFT_THREAD_UNKNOWN), CUT_NUMBER(last->pid));
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct cut_event *a = left;
    const struct cut_event *b = right;
    if (a->time_ns != b->time_ns) {
        return COMPARE(a->time_ns, b->time_ns);
    }
    if (a->class_index != b->class_index) {
        return COMPARE(a->class_index, b->class_index);
    }
    /* These come out of hash tables, and begin with their keys. */
    const size_t key_count =
        a->class_index == CUT_REQUEST ? CUT_REQUEST_KIND + 1 : a->class_index == CUT_FILE_OWNER;
    for (size_t i = 0; i < key_count; i++) {
        if (a->values[i].integer != b->values[i].integer) {
            return COMPARE(a->values[i].integer, b->values[i].integer);
        }
    }
    return COMPARE(a->serial, b->serial);
}

static enum weft_status replay(struct cutter *cutter, struct weft_window asked,
                               struct weft_error **error)
{
    struct weft_state *state = cutter->state;
    struct history *history = &cutter->history;
    TRY(weft_host_history_open(history, state, error));
    TRY(history->is_large ? weft_host_history_gain_hindsight(history, NULL, error) : WEFT_OK);
    TRY(weft_cut_start_reach(&cutter->start, history, cutter->window.begin_ns, add, cutter, error));
    dump_threads(cutter);
    dump_cpus(cutter);
    copy_edges_and_holes(cutter);

    struct replay step = {{asked.end_ns, asked.end_ns}, .goes_on = true};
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
    for (size_t i = 0; i < state->requests.disks.count; i++) {
        const struct disk_name *disk = &state->requests.disks.items[i];
        ADD(cutter, CUT_DISK, cutter->window.begin_ns, CUT_NUMBER((int64_t)disk->device),
            CUT_TEXT(disk->name));
    }
    for (size_t i = 0; i < state->cgroups.all.count; i++) {
        const struct cgroup *cgroup = state->cgroups.all.items[i];
        ADD(cutter, CUT_CGROUP, cutter->window.begin_ns, CUT_NUMBER((int64_t)cgroup->id),
            CUT_TEXT(cgroup->path), CUT_TEXT(cgroup->container));
    }
    ADD(cutter, CUT_END, cutter->window.end_ns, CUT_NUMBER(0));
    VECTOR_SORT(&cutter->cut->events, compare_events);
    return weft_state_check(state, error);
}

enum weft_status weft_state_cut(const struct weft_traces *traces, const struct weft_host *host,
                                struct weft_window window, bool names_files, struct state_cut *cut,
                                struct weft_error **error)
{
    struct cutter cutter = {.cut = cut, .names_files = names_files};
    TRY(weft_state_create(traces, host, 0, &cutter.state, error));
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
    weft_cut_start_release(&cutter.start);
    weft_host_history_close(&cutter.history);
    weft_state_destroy(cutter.state);
    return status;
}

void weft_state_cut_release(struct state_cut *cut)
{
    VECTOR_RELEASE(&cut->events);
    weft_arena_release(&cut->arena);
}
