/* What is known of a host before its events are applied: its span, its CPUs, who was running when
 * each stream began, and where data is missing. */
#include "base/error.h"
#include "base/text.h"
#include "base/windows.h"
#include "kernel/cut_format.h"
#include "kernel/machine.h"
#include "trace/merge.h"
#include "trace/steps.h"

/* The time in which one stream shows one CPU's switches. */
struct cover {
    int32_t cpu;
    const struct stream *stream;
    struct weft_window span; /* the end is inclusive */
    int64_t first_switch_ns;
    int64_t first_tid;
};

/* One of a host's kernel traces, with all its chunks. */
struct session {
    const struct weft_trace *trace;
    struct weft_window span; /* of its events; the end is inclusive */
};

struct survey {
    struct weft_state *state;
    VECTOR(struct session) sessions; /* in the order of their beginnings */
    const struct session *session;   /* at hand */
    VECTOR(struct cover) covers;
    struct map covered_cpus; /* of the stream at hand */
    struct progress progress;
};

struct stream_roles {
    bool has_switches;
    bool has_state; /* any event that the state follows */
    bool has_cut;
};

static struct stream_roles roles_in(const struct weft_state *state, const struct stream *stream)
{
    struct stream_roles roles = {0};
    for (size_t i = 0; stream->stream_class && i < stream->stream_class->class_count; i++) {
        const struct weft_class *event_class = &stream->stream_class->classes[i];
        const struct role *role = weft_state_binding(state, event_class->index)->role;
        roles.has_switches |= role && role->handle == weft_on_switch;
        roles.has_state |= role && role->handle && role->topics != TOPIC_CAUSES;
        /* Disk requests need holes too, but their channel is not to spoil the scheduler's. */
        roles.has_state |= !state->recording.has_switches &&
                           weft_state_class_is(state, event_class, "block_rq_issue");
        roles.has_cut |= state->has_cut && weft_is_cut_class(event_class);
    }
    return roles;
}

static int compare_sessions(const void *left, const void *right)
{
    const struct session *a = left;
    const struct session *b = right;
    return a->span.begin_ns != b->span.begin_ns ? COMPARE(a->span.begin_ns, b->span.begin_ns)
                                                : COMPARE(a->trace->index, b->trace->index);
}

static enum weft_status find_sessions(struct survey *survey, struct weft_error **error)
{
    struct weft_state *state = survey->state;
    struct weft_window all = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < state->traces->traces.count; i++) {
        const struct weft_trace *trace = state->traces->traces.items[i];
        if (!weft_state_is_kernel_trace(state, trace)) {
            continue;
        }
        struct weft_window span;
        TRY(weft_trace_event_span(trace, &span, error));
        if (span.begin_ns != WEFT_TIME_UNKNOWN) {
            span.end_ns = MAXIMUM(span.begin_ns, span.end_ns - 1);
            all.begin_ns = MINIMUM(all.begin_ns, span.begin_ns);
            all.end_ns = MAXIMUM(all.end_ns, span.end_ns);
        }
        if (!VECTOR_PUSH(&survey->sessions, (struct session){trace, span})) {
            return weft_fail_memory(error);
        }
    }
    if (all.begin_ns > all.end_ns) {
        all = (struct weft_window){0, 0};
    }
    int64_t length_ns = 0;
    if (__builtin_sub_overflow(all.end_ns, all.begin_ns, &length_ns)) {
        return weft_fail(error, WEFT_ERROR_LIMIT, "the events of %s span more than 292 years",
                         state->host->name);
    }
    state->recording.span = all;
    for (size_t i = 0; i < survey->sessions.count; i++) {
        struct session *session = &survey->sessions.items[i];
        if (session->span.begin_ns == WEFT_TIME_UNKNOWN) {
            session->span = (struct weft_window){all.end_ns, all.end_ns};
        }
    }
    VECTOR_SORT(&survey->sessions, compare_sessions);
    return WEFT_OK;
}

/* That of its packets, which may last from long before its session starts until after it stops. */
static struct weft_window stream_span(const struct session *session, const struct stream *stream)
{
    const struct weft_window packets = weft_stream_packet_span(stream);
    if (packets.begin_ns == WEFT_TIME_UNKNOWN || packets.end_ns == WEFT_TIME_UNKNOWN) {
        return session->span;
    }
    return (struct weft_window){MAXIMUM(session->span.begin_ns, packets.begin_ns),
                                MINIMUM(session->span.end_ns, packets.end_ns)};
}

static bool add_cover(struct survey *survey, const struct stream *stream, int32_t cpu,
                      int64_t from_ns, int64_t switch_ns, int64_t tid)
{
    struct cover cover = {cpu, stream, stream_span(survey->session, stream), switch_ns,
                          survey->state->recording.is_partial ? -1 : tid};
    const struct steps *steps = survey->state->traces->steps;
    if (steps) {
        /* A live stream that is idle sends no packet. */
        cover.span.end_ns =
            MAXIMUM(cover.span.end_ns, MINIMUM(steps->settled_ns, survey->session->span.end_ns));
    }
    cover.span.begin_ns = MAXIMUM(survey->session->span.begin_ns,
                                  MINIMUM(MAXIMUM(cover.span.begin_ns, from_ns), switch_ns));
    cover.span.end_ns = MAXIMUM(cover.span.begin_ns, cover.span.end_ns);
    return VECTOR_PUSH(&survey->covers, cover) &&
           weft_map_put(&survey->covered_cpus, (uint64_t)cpu, survey);
}

enum weft_status weft_state_walk(const struct weft_state *state,
                                 const struct merge_request *request, event_step *step,
                                 void *context, struct weft_error **error)
{
    struct weft_error *cause = NULL;
    struct merge *merge = NULL;
    enum weft_status status = weft_merge_open(state->traces, request, &merge, &cause);
    struct event_run run = {0};
    while (status == WEFT_OK && (status = weft_merge_next(merge, &run, &cause)) == WEFT_OK) {
        for (size_t i = 0; status == WEFT_OK && i < run.count; i++) {
            status = step(context, run.events[i], &cause);
        }
    }
    weft_merge_close(merge);
    const bool is_fine =
        status == WEFT_END || status == WEFT_ERROR_DAMAGED || status == WEFT_ERROR_TRUNCATED;
    status = is_fine ? WEFT_OK : weft_fail_like(error, cause);
    weft_error_destroy(cause);
    return status;
}

/* A walk over a stream until the first switch of each of its CPUs. */
struct probe {
    struct survey *survey;
    const struct stream *stream;
    bool seeks_switch;
    bool has_events;
    int64_t only_tid;   /* that every event's context names; else -1 */
    int64_t enabled_ns; /* if perf's records of tasks came first, the time of what followed */
    bool is_enabled;
};

static enum weft_status probe_event(void *context, const struct weft_event *event,
                                    struct weft_error **error)
{
    struct probe *probe = context;
    struct survey *survey = probe->survey;
    const struct binding *binding = weft_state_binding(survey->state, event->class_index);
    const struct cpu *cpu = weft_state_event_cpu(survey->state, event);
    const int64_t tid = weft_event_integer(event, binding->context_tid, -1);
    probe->only_tid = !probe->has_events || probe->only_tid == tid ? tid : -1;
    if (!probe->is_enabled) {
        const bool is_of_task = weft_starts_with(weft_class_of(event)->name, "perf_") &&
                                !(binding->role && binding->role->handle == weft_on_switch);
        probe->enabled_ns = probe->has_events ? event->time_ns : INT64_MIN;
        probe->is_enabled = !is_of_task;
    }
    probe->has_events = true;
    const bool is_switch = cpu && binding->role && binding->role->handle == weft_on_switch;
    if (is_switch && !weft_map_get(&survey->covered_cpus, (uint64_t)cpu->activity.cpu)) {
        const int64_t first_tid = weft_event_integer(event, binding->fields[SWITCH_PREV_TID], -1);
        /* An RTOS's idle thread may be known only by its name. */
        struct weft_thread *first =
            survey->state->event_map ? weft_state_get_thread(survey->state, first_tid) : NULL;
        if (first) {
            weft_thread_read_name(survey->state, first, event, binding->fields[SWITCH_PREV_COMM]);
        }
        if (!add_cover(survey, probe->stream, cpu->activity.cpu, probe->enabled_ns, event->time_ns,
                       first_tid)) {
            return weft_fail_memory(error);
        }
    }
    const bool has_one_cpu =
        probe->stream->cpu >= 0 || (weft_cpu_of(event) < 0 && !binding->mapped_cpu);
    return has_one_cpu && (is_switch || !probe->seeks_switch) ? WEFT_END : WEFT_OK;
}

static enum weft_status probe_stream(struct survey *survey, const struct stream *stream,
                                     bool seeks_switch, struct weft_error **error)
{
    const struct merge_request request = {.stream = stream, .progress = &survey->progress};
    struct probe probe = {survey, stream, seeks_switch, .only_tid = -1};
    TRY(weft_state_walk(survey->state, &request, probe_event, &probe, error));
    /* One thread kept the CPU throughout. perf may see a CPU only while its program is there. */
    struct cpu *cpu = weft_state_known_cpu(survey->state, stream->cpu);
    const bool is_kept = seeks_switch && survey->covered_cpus.count == 0 && cpu &&
                         (probe.only_tid >= 0 || cpu->is_in_cover) &&
                         stream->trace->producer->dialect != DIALECT_LINUX;
    if (is_kept && !add_cover(survey, stream, stream->cpu, INT64_MIN, INT64_MAX, probe.only_tid)) {
        return weft_fail_memory(error);
    }
    if (cpu && seeks_switch) {
        cpu->has_only_tasks = probe.has_events && !probe.is_enabled;
    }
    weft_map_release(&survey->covered_cpus);
    return WEFT_OK;
}

static bool add_edge(struct weft_state *state, int64_t time_ns, enum edge_kind kind, int32_t cpu)
{
    return time_ns == WEFT_TIME_UNKNOWN ||
           VECTOR_PUSH(&state->edges, (struct edge){time_ns, kind, cpu, -1});
}

static bool add_hole(struct weft_state *state, int64_t begin_ns, int64_t end_ns)
{
    return VECTOR_PUSH(&state->holes, (struct weft_window){begin_ns, MAXIMUM(begin_ns, end_ns)});
}

static enum weft_status widen_to_event(void *context, const struct weft_event *event,
                                       struct weft_error **error)
{
    (void)error;
    struct weft_window *events = context;
    events->begin_ns = MINIMUM(events->begin_ns, event->time_ns);
    events->end_ns = MAXIMUM(events->end_ns, event->time_ns);
    return WEFT_OK;
}

/* The tracer drops events when it cannot open the next packet. So of the time that a loss is said
 * to lie in, only the parts before its first event and after its last are holes. */
static enum weft_status add_holes_at_ends(struct survey *survey, const struct stream *stream,
                                          struct weft_window range, struct weft_error **error)
{
    const struct weft_window inside = {range.begin_ns + 1, range.end_ns};
    const struct merge_request request = {
        .stream = stream, .window = &inside, .progress = &survey->progress};
    struct weft_window events = {range.end_ns, range.begin_ns};
    TRY(weft_state_walk(survey->state, &request, widen_to_event, &events, error));
    return add_hole(survey->state, range.begin_ns, events.begin_ns) &&
                   add_hole(survey->state, events.end_ns, range.end_ns)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static bool add_loss_edges(struct weft_state *state, const struct weft_loss *loss,
                           enum edge_kind kind, int32_t cpu)
{
    /* Damage begins after the last whole event, which has the same time. */
    const bool follows_event = loss->kind == WEFT_LOSS_DAMAGE &&
                               loss->begin_ns != WEFT_TIME_UNKNOWN &&
                               loss->begin_ns != loss->end_ns;
    return add_edge(state, loss->begin_ns + follows_event, kind, cpu) &&
           add_edge(state, loss->end_ns, kind, cpu);
}

/* Such as the zeros after a whole recording. */
static bool is_past_span(const struct weft_state *state, const struct weft_loss *loss)
{
    return loss->kind == WEFT_LOSS_DAMAGE && loss->begin_ns >= state->recording.span.end_ns;
}

/* The stream's covers are those from `first_cover` on. */
static enum weft_status note_loss(struct survey *survey, const struct stream *stream,
                                  const struct weft_loss *loss, size_t first_cover,
                                  struct weft_error **error)
{
    struct weft_state *state = survey->state;
    bool fits = true;
    for (size_t i = first_cover; i < survey->covers.count; i++) {
        fits &= add_loss_edges(state, loss, EDGE_VOID, survey->covers.items[i].cpu);
    }
    if (first_cover == survey->covers.count) {
        fits &= add_loss_edges(state, loss, EDGE_FORGET, stream->cpu);
    }
    const bool has_begin = loss->begin_ns != WEFT_TIME_UNKNOWN;
    const bool has_end = loss->end_ns != WEFT_TIME_UNKNOWN;
    if (fits && has_begin && has_end && loss->kind == WEFT_LOSS_EVENTS && stream->is_seekable &&
        loss->begin_ns < loss->end_ns) {
        return add_holes_at_ends(survey, stream, (struct weft_window){loss->begin_ns, loss->end_ns},
                                 error);
    }
    if (has_begin || has_end) {
        fits &= add_hole(state, loss->begin_ns, has_end ? loss->end_ns : INT64_MAX);
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status survey_stream(struct survey *survey, const struct stream *stream,
                                      struct weft_error **error)
{
    struct weft_state *state = survey->state;
    const struct stream_roles roles = roles_in(state, stream);
    const size_t first_cover = survey->covers.count;
    if (!weft_map_put(&state->cpus_with_streams, (uint64_t)stream->cpu, state)) {
        return weft_fail_memory(error);
    }
    /* A cut states its own covers and losses, which its packets may no longer show. */
    if (roles.has_cut) {
        TRY(weft_state_resume(state, stream, error));
    } else if (!state->has_cut) {
        TRY(probe_stream(survey, stream, roles.has_switches, error));
    }
    for (size_t i = 0; roles.has_state && i < stream->losses.count; i++) {
        const struct weft_loss loss = weft_stream_loss(stream, i);
        /* A CPU whose whole stream is missing is still a CPU. */
        if (stream->packets.count == 0 && stream->cpu >= 0) {
            (void)weft_state_cpu(state, stream->cpu);
        }
        if ((state->has_cut && loss.kind != WEFT_LOSS_DAMAGE) || is_past_span(state, &loss)) {
            continue;
        }
        if (state->has_cut && !add_loss_edges(state, &loss, EDGE_VOID, stream->cpu)) {
            return weft_fail_memory(error);
        }
        TRY(note_loss(survey, stream, &loss, first_cover, error));
    }
    return WEFT_OK;
}

static int compare_covers(const void *left, const void *right)
{
    const struct cover *a = left;
    const struct cover *b = right;
    if (a->cpu != b->cpu) {
        return COMPARE(a->cpu, b->cpu);
    }
    return a->span.begin_ns != b->span.begin_ns ? COMPARE(a->span.begin_ns, b->span.begin_ns)
                                                : COMPARE(a->stream->index, b->stream->index);
}

static bool loses_data_after(const struct weft_state *state, const struct stream *stream,
                             int64_t time_ns)
{
    for (size_t i = 0; i < stream->losses.count; i++) {
        const struct weft_loss loss = weft_stream_loss(stream, i);
        if ((loss.begin_ns > time_ns || loss.end_ns > time_ns) && !is_past_span(state, &loss)) {
            return true;
        }
    }
    return false;
}

/* Joins the covers of one CPU that overlap, from `*next` on, and edges the whole. */
static bool add_cover_edges(struct survey *survey, size_t *next)
{
    struct weft_state *state = survey->state;
    const struct cover *covers = survey->covers.items;
    struct cover whole = covers[(*next)++];
    const struct stream *last = whole.stream;
    for (; *next < survey->covers.count && covers[*next].cpu == whole.cpu; (*next)++) {
        const struct cover *other = &covers[*next];
        if (other->span.begin_ns > whole.span.end_ns) {
            break;
        }
        if (other->first_switch_ns < whole.first_switch_ns) {
            whole.first_switch_ns = other->first_switch_ns;
            whole.first_tid = other->first_tid;
        }
        last = other->span.end_ns > whole.span.end_ns ? other->stream : last;
        whole.span.end_ns = MAXIMUM(whole.span.end_ns, other->span.end_ns);
    }
    if (*next < survey->covers.count && covers[*next].cpu == whole.cpu) {
        if (!add_hole(state, whole.span.end_ns, covers[*next].span.begin_ns)) {
            return false;
        }
    } else {
        state->first_cover_end_ns = MINIMUM(state->first_cover_end_ns, whole.span.end_ns);
    }
    weft_state_known_cpu(state, whole.cpu)->is_covered = true;
    const struct edge begin = {whole.span.begin_ns, EDGE_COVER_BEGIN, whole.cpu, whole.first_tid};
    return VECTOR_PUSH(&state->edges, begin) &&
           add_edge(state, whole.span.end_ns,
                    state->recording.is_partial || loses_data_after(state, last, whole.span.end_ns)
                        ? EDGE_COVER_END_VOID
                        : EDGE_COVER_END,
                    whole.cpu);
}

static int compare_edges(const void *left, const void *right)
{
    const struct edge *a = left;
    const struct edge *b = right;
    if (a->time_ns != b->time_ns) {
        return COMPARE(a->time_ns, b->time_ns);
    }
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->cpu, b->cpu);
}

static enum weft_status survey_streams(struct survey *survey, struct weft_error **error)
{
    struct weft_state *state = survey->state;
    int64_t reached_ns = state->recording.span.begin_ns;
    for (size_t i = 0; i < survey->sessions.count; i++) {
        const struct session *session = survey->session = &survey->sessions.items[i];
        if (session->span.begin_ns > reached_ns && !state->has_cut &&
            !add_hole(state, reached_ns, session->span.begin_ns)) {
            return weft_fail_memory(error);
        }
        reached_ns = MAXIMUM(reached_ns, session->span.end_ns);
        for (size_t k = 0; k < session->trace->streams.count; k++) {
            survey->progress.total_bytes += session->trace->streams.items[k].content_bytes;
            TRY(survey_stream(survey, &session->trace->streams.items[k], error));
        }
    }
    TRY(weft_state_check(state, error));
    VECTOR_SORT(&survey->covers, compare_covers);
    for (size_t next = 0; next < survey->covers.count;) {
        if (!add_cover_edges(survey, &next)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_state_survey(struct weft_state *state, struct weft_error **error)
{
    struct survey survey = {.state = state};
    enum weft_status status = find_sessions(&survey, error);
    state->now_ns = state->recording.span.begin_ns;
    state->first_cover_end_ns = state->recording.span.end_ns;
    status = status == WEFT_OK ? survey_streams(&survey, error) : status;
    VECTOR_RELEASE(&survey.sessions);
    VECTOR_RELEASE(&survey.covers);
    weft_map_release(&survey.covered_cpus);
    VECTOR_SORT(&state->edges, compare_edges);
    state->holes.count = weft_windows_join(state->holes.items, state->holes.count, true);
    state->next_edge_ns = INT64_MIN;
    return status;
}
