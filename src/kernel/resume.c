/* Sets up a state from the events that a cut carries, before any other event is applied. */
#include "base/error.h"
#include "kernel/cut_format.h"
#include "kernel/machine.h"
#include "trace/merge.h"

/* Of a thread; or with `cpu`, of the stretch that this is in. */
struct fate {
    int64_t cpu; /* or -1 */
    int64_t tid;
    int64_t last_tid;
    int64_t pid;
    const char *name;
    const struct weft_submode *proved;
    enum weft_thread_status wait_status;
    int64_t wait_end_ns;
    const struct cgroup *cgroup; /* or NULL */
    int64_t cgroup_since_ns;
};

static const struct weft_submode *submode_in(struct weft_state *state,
                                             const struct cut_value *values)
{
    const int64_t mode = values[CUT_THREAD_MODE].integer;
    const char *name = values[CUT_THREAD_SUBMODE].text;
    return mode > WEFT_MODE_UNKNOWN && mode < MODE_COUNT
               ? weft_state_submode_of(state, (enum weft_mode)mode, -1, name, strlen(name))
               : NULL;
}

static enum weft_thread_status status_in(const struct cut_value *values)
{
    const int64_t status = values[CUT_THREAD_STATUS].integer;
    return status > 0 && status <= WEFT_THREAD_DEAD ? (enum weft_thread_status)status
                                                    : WEFT_THREAD_UNKNOWN;
}

static int64_t begin_of(const struct weft_state *state, const struct cut_record *record,
                        size_t field)
{
    return weft_cut_begin_ns(state, record->time_ns, record->values[field].integer);
}

static struct cgroup *cgroup_in(struct weft_state *state, const struct cut_value *id)
{
    return id->integer > 0 ? weft_state_cgroup_by_id(state, (uint64_t)id->integer) : NULL;
}

static void resume_cgroup(struct weft_state *state, const struct cut_value *values)
{
    struct cgroup *cgroup = cgroup_in(state, &values[CUT_CGROUP_ID]);
    if (cgroup) {
        cgroup->path = *values[CUT_CGROUP_PATH].text ? values[CUT_CGROUP_PATH].text : NULL;
        cgroup->container =
            *values[CUT_CGROUP_CONTAINER].text ? values[CUT_CGROUP_CONTAINER].text : NULL;
    }
}

static void resume_power(struct weft_state *state, const struct cut_record *record)
{
    const struct cut_value *values = record->values;
    struct cpu *cpu = weft_state_cpu(state, values[CUT_POWER_CPU].integer);
    const int64_t kind = values[CUT_POWER_KIND].integer;
    const int64_t since_ns = begin_of(state, record, CUT_POWER_AGE);
    if (cpu && kind >= 0 && kind < POWER_KINDS && since_ns != WEFT_TIME_UNKNOWN) {
        cpu->levels[kind] = (struct power_level){values[CUT_POWER_VALUE].integer, since_ns};
    }
}

/* A filter cannot keep an entry that the cut lacks, so each is marked as dropped. */
static void resume_thread(struct weft_state *state, const struct cut_record *record)
{
    const struct cut_value *values = record->values;
    struct weft_thread *thread = weft_state_get_thread(state, values[CUT_THREAD_TID].integer);
    if (!thread) {
        return;
    }
    const char *name = values[CUT_THREAD_NAME].text;
    weft_thread_set_name(state, thread, name, strlen(name));
    weft_thread_set_pid(state, thread, values[CUT_THREAD_PID].integer);
    weft_thread_set_vtid(state, thread, values[CUT_THREAD_VTID].integer);
    weft_thread_join_cgroup(state, thread, cgroup_in(state, &values[CUT_THREAD_CGROUP]), INT64_MIN);
    weft_thread_set_status(state, thread, status_in(values));
    const struct weft_submode *submode = submode_in(state, values);
    if (submode) {
        thread->submode = submode;
        thread->unproved = NULL;
    }
    const int64_t flags = values[CUT_THREAD_FLAGS].integer;
    thread->parent_pid = values[CUT_THREAD_PARENT_PID].integer;
    thread->cpu = (int32_t)values[CUT_THREAD_CPU].integer;
    thread->first_scheduled_ns = flags & CUT_FLAG_SCHEDULED ? INT64_MIN + 1 : WEFT_TIME_UNKNOWN;
    thread->has_status_from_dump = (flags & CUT_FLAG_FROM_DUMP) != 0;
    thread->was_woken_early = (flags & CUT_FLAG_WOKEN_EARLY) != 0;
    thread->is_away = (flags & CUT_FLAG_AWAY) != 0;
    thread->is_uninterruptible = (flags & CUT_FLAG_UNINTERRUPTIBLE) != 0;
    thread->is_followed = (flags & CUT_FLAG_FOLLOWED) != 0;
    if (flags > 0 && flags & CUT_FLAG_FILTERED) {
        state->recording.is_filtered = state->recording.is_partial = true;
    }
    thread->is_ending = (flags & CUT_FLAG_ENDING) != 0;
    weft_thread_set_compat(state, thread, (flags & CUT_FLAG_COMPAT) != 0);
    const int64_t since_ns = begin_of(state, record, CUT_THREAD_STATUS_AGE);
    if (since_ns != WEFT_TIME_UNKNOWN) {
        thread->since_ns = since_ns;
        thread->saw_wait_begin = (flags & CUT_FLAG_SAW_WAIT_BEGIN) != 0;
    }
    if (thread->submode->mode == WEFT_MODE_SYSCALL) {
        thread->call_begin_ns = begin_of(state, record, CUT_THREAD_CALL_AGE);
        thread->is_call_unselected = true;
    }
}

static void resume_cpu(struct weft_state *state, const struct cut_value *values)
{
    struct cpu *cpu = weft_state_cpu(state, values[CUT_CPU_NUMBER].integer);
    if (!cpu) {
        return;
    }
    cpu->is_covered = true;
    cpu->thread = values[CUT_CPU_IS_IDLE].integer
                      ? cpu->idle
                      : weft_state_get_thread(state, values[CUT_CPU_TID].integer);
    weft_cpu_refresh(state, cpu);
}

static void resume_interrupt(struct weft_state *state, const struct cut_record *record)
{
    const struct cut_value *values = record->values;
    const int64_t kind = values[CUT_INTERRUPT_KIND].integer;
    if (kind < FRAME_SOFTIRQ || kind > FRAME_VECTOR) {
        return;
    }
    struct cpu *cpu = weft_state_cpu(state, values[CUT_INTERRUPT_CPU].integer);
    struct weft_thread *thread = weft_state_get_thread(state, values[CUT_INTERRUPT_TID].integer);
    const char *name = values[CUT_INTERRUPT_NAME].text;
    const struct weft_submode *submode =
        weft_state_submode_of(state, kind == FRAME_SOFTIRQ ? WEFT_MODE_SOFTIRQ : WEFT_MODE_IRQ,
                              values[CUT_INTERRUPT_NUMBER].integer, name, strlen(name));
    const int64_t begin_ns = begin_of(state, record, CUT_INTERRUPT_AGE);
    if (thread) {
        thread->suspended_softirq = submode;
        thread->suspended_softirq_begin_ns = begin_ns;
    } else if (cpu) {
        weft_cpu_push_frame(cpu, (enum frame_kind)kind, submode, begin_ns)->is_unselected = true;
        weft_cpu_refresh(state, cpu);
    }
}

static void resume_raise(struct weft_state *state, const struct cut_record *record)
{
    struct cpu *cpu = weft_state_cpu(state, record->values[CUT_RAISE_CPU].integer);
    const int64_t vector = record->values[CUT_RAISE_VECTOR].integer;
    if (cpu && vector >= 0 && vector < SOFTIRQ_COUNT) {
        cpu->raised_ns[vector] = begin_of(state, record, CUT_RAISE_AGE);
    }
}

static void resume_request(struct weft_state *state, const struct cut_record *record)
{
    const struct cut_value *values = record->values;
    const int64_t kind = values[CUT_REQUEST_KIND].integer;
    const struct cpu *cpu = weft_state_known_cpu(state, (int32_t)values[CUT_REQUEST_CPU].integer);
    const struct request request = {
        .issuer = {cpu ? cpu->activity.cpu : -1,
                   weft_state_find_thread(state, values[CUT_REQUEST_TID].integer), NULL},
        .issued_ns = begin_of(state, record, CUT_REQUEST_AGE),
        .sector = (uint64_t)values[CUT_REQUEST_SECTOR].integer,
        .sectors = (uint32_t)values[CUT_REQUEST_SECTORS].integer,
        .device = (uint32_t)values[CUT_REQUEST_DEVICE].integer,
        .kind = kind >= 0 && kind < WEFT_REQUEST_OTHER ? (enum weft_request_kind)kind
                                                       : WEFT_REQUEST_OTHER,
        .has_failed = values[CUT_REQUEST_HAS_FAILED].integer > 0,
        .is_unselected = true,
    };
    if (request.issued_ns != WEFT_TIME_UNKNOWN) {
        weft_requests_add(state, &request);
    }
}

static void resume_subcall(struct weft_state *state, const struct cut_value *values)
{
    struct weft_thread *thread =
        weft_map_get(&state->thread_by_tid, (uint64_t)values[CUT_CALL_TID].integer);
    if (thread) {
        weft_thread_set_subcall(thread, values[CUT_CALL_FIRST].integer);
    }
}

static bool resume_hole(struct weft_state *state, const struct cut_record *record)
{
    const int64_t earlier_ns = begin_of(state, record, CUT_HOLE_AGE);
    const int64_t time_ns = earlier_ns != WEFT_TIME_UNKNOWN ? earlier_ns : record->time_ns;
    if (!record->values[CUT_HOLE_IS_END].integer) {
        return VECTOR_PUSH(&state->holes, (struct weft_window){time_ns, INT64_MAX});
    }
    if (state->holes.count > 0) {
        state->holes.items[state->holes.count - 1].end_ns = time_ns;
    }
    return true;
}

static bool resume_edge(struct weft_state *state, const struct cut_record *record)
{
    const int64_t kind = record->values[CUT_EDGE_KIND].integer;
    if (kind < 0 || kind > EDGE_COVER_END_VOID) {
        return true;
    }
    const struct edge edge = {record->time_ns, (enum edge_kind)kind,
                              (int32_t)record->values[CUT_CPU_NUMBER].integer,
                              record->values[CUT_CPU_TID].integer};
    return VECTOR_PUSH(&state->edges, edge);
}

static bool add_fate(struct weft_state *state, struct fate fate)
{
    struct fate *kept = weft_arena_copy(&state->arena, &fate, sizeof fate);
    return kept && VECTOR_PUSH(&state->fates, kept);
}

static bool resume_fate(struct weft_state *state, const struct cut_record *record)
{
    const struct cut_value *values = record->values;
    const struct fate fate = {
        .cpu = -1,
        .tid = values[CUT_THREAD_TID].integer,
        .last_tid = values[CUT_FATE_LAST_TID].integer,
        .pid = values[CUT_THREAD_PID].integer,
        .name = values[CUT_THREAD_NAME].text,
        .proved = submode_in(state, values),
        .wait_status = status_in(values),
        .wait_end_ns = record->time_ns,
        .cgroup = cgroup_in(state, &values[CUT_FATE_CGROUP]),
        .cgroup_since_ns = begin_of(state, record, CUT_FATE_CGROUP_AGE),
    };
    return add_fate(state, fate);
}

static enum weft_status read_record(struct weft_state *state, const struct cut_class *cut_class,
                                    const struct weft_event *event, struct cut_record *record,
                                    struct weft_error **error)
{
    record->time_ns = event->time_ns;
    for (size_t i = 0; i < CUT_FIELD_LIMIT; i++) {
        record->values[i].text = "";
    }
    for (size_t i = 0; i < cut_class->field_count; i++) {
        const struct weft_field *field = NULL;
        TRY(weft_state_find_field(state, weft_class_of(event), cut_class->fields[i].name, &field,
                                  error));
        record->values[i].integer = weft_event_integer(event, field, -1);
        const char *text = NULL;
        size_t length = 0;
        if (weft_event_read_text(event, field, &text, &length)) {
            const struct interned *entry = weft_intern(&state->names, text, length);
            if (!entry) {
                return weft_fail_memory(error);
            }
            record->values[i].text = entry->bytes;
        }
    }
    return WEFT_OK;
}

/* Nothing is known from the end of one cut to the beginning of the next. */
static bool end_cut(struct weft_state *state, int64_t end_ns)
{
    struct weft_window hole = {end_ns, INT64_MAX};
    for (size_t i = 0; i < state->traces->traces.count; i++) {
        const struct weft_trace *trace = state->traces->traces.items[i];
        const int64_t begin_ns = weft_trace_packet_span(trace).begin_ns;
        if (trace->host == state->host && begin_ns >= end_ns) {
            hole.end_ns = MINIMUM(hole.end_ns, begin_ns);
        }
    }
    if (end_ns >= state->recording.span.end_ns || hole.end_ns - 1 <= end_ns) {
        return true;
    }
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        const struct edge edge = {end_ns, EDGE_COVER_END, state->cpu_numbers.items[i], -1};
        if (!VECTOR_PUSH(&state->edges, edge)) {
            return false;
        }
    }
    return VECTOR_PUSH(&state->holes, hole);
}

void weft_state_resume_record(void *context, const struct cut_record *record)
{
    struct weft_state *state = context;
    const struct cut_value *values = record->values;
    bool fits = true;
    switch (record->class_index) {
    case CUT_CGROUP:
        resume_cgroup(state, values);
        break;
    case CUT_POWER:
        resume_power(state, record);
        break;
    case CUT_THREAD:
        resume_thread(state, record);
        break;
    case CUT_CPU:
        resume_cpu(state, values);
        break;
    case CUT_INTERRUPT:
        resume_interrupt(state, record);
        break;
    case CUT_RAISE:
        resume_raise(state, record);
        break;
    case CUT_REQUEST:
        resume_request(state, record);
        break;
    case CUT_DISK:
        weft_state_name_disk(state, (uint32_t)values[CUT_DISK_DEVICE].integer,
                             values[CUT_DISK_NAME].text, strlen(values[CUT_DISK_NAME].text));
        break;
    case CUT_FILE_CALL:
        resume_subcall(state, values);
        break;
    case CUT_HOLE:
        fits = resume_hole(state, record);
        break;
    case CUT_EDGE:
        fits = resume_edge(state, record);
        break;
    case CUT_FATE:
        fits = resume_fate(state, record);
        break;
    case CUT_LOST_EXIT:
        fits = record->time_ns < state->recording.span.end_ns ||
               values[CUT_CPU_NUMBER].integer < 0 ||
               add_fate(state, (struct fate){.cpu = values[CUT_CPU_NUMBER].integer});
        break;
    case CUT_END:
        fits = end_cut(state, record->time_ns);
        break;
    default:
        break;
    }
    state->out_of_memory |= !fits;
}

struct record_reader {
    struct weft_state *state;
    enum cut_class_index class_limit;
    cut_taker *take;
    void *context;
};

static enum weft_status read_event(void *context, const struct weft_event *event,
                                   struct weft_error **error)
{
    const struct record_reader *reader = context;
    struct cut_record record = {.class_index = weft_cut_class_of(weft_class_of(event))};
    /* Of several cuts, only the first can set up the state. */
    if (record.class_index >= reader->class_limit ||
        (record.class_index < CUT_HOLE &&
         event->time_ns > reader->state->recording.span.begin_ns)) {
        return WEFT_OK;
    }
    TRY(read_record(reader->state, weft_cut_class(record.class_index), event, &record, error));
    reader->take(reader->context, &record);
    return WEFT_OK;
}

enum weft_status weft_state_resume(struct weft_state *state, const struct stream *stream,
                                   struct weft_error **error)
{
    const struct merge_request request = {.stream = stream};
    struct record_reader reader = {state, CUT_CLASS_COUNT, weft_state_resume_record, state};
    return VECTOR_PUSH(&state->cut_streams, stream)
               ? weft_state_walk(state, &request, read_event, &reader, error)
               : weft_fail_memory(error);
}

enum weft_status weft_cut_read_beginning(struct weft_state *state, cut_taker *take, void *context,
                                         struct weft_error **error)
{
    struct record_reader reader = {state, CUT_HOLE, take, context};
    for (size_t i = 0; i < state->cut_streams.count; i++) {
        const struct merge_request request = {.stream = state->cut_streams.items[i]};
        TRY(weft_state_walk(state, &request, read_event, &reader, error));
    }
    return WEFT_OK;
}

static void meet_fate(struct weft_state *state, const struct fate *fate)
{
    struct weft_thread *thread = weft_map_get(&state->thread_by_tid, (uint64_t)fate->tid);
    if (!thread) {
        return;
    }
    weft_thread_set_name(state, thread, fate->name, strlen(fate->name));
    weft_thread_set_pid(state, thread, fate->pid);
    thread->pid = fate->pid;
    thread->tid = fate->last_tid;
    thread->leader = thread->pid == thread->tid ? thread : thread->leader; /* as after an exec */
    weft_thread_join_cgroup(state, thread, fate->cgroup, fate->cgroup_since_ns);
    if (fate->proved) {
        weft_thread_prove_mode(thread, fate->proved);
    }
    if (weft_status_is_wait(thread->status) && weft_status_is_wait(fate->wait_status) &&
        fate->wait_end_ns > thread->since_ns) {
        struct weft_fact wait = weft_wait_of(state, thread, fate->wait_end_ns);
        wait.status = (uint8_t)fate->wait_status;
        weft_state_tell(state, &wait);
    }
}

void weft_state_meet_fates(struct weft_state *state)
{
    for (size_t i = 0; i < state->fates.count; i++) {
        const struct fate *fate = state->fates.items[i];
        struct cpu *cpu = weft_state_known_cpu(state, (int32_t)fate->cpu);
        if (cpu) {
            weft_cpu_doubt_stretch(state, cpu);
        } else if (fate->cpu < 0) {
            meet_fate(state, fate);
        }
    }
}
