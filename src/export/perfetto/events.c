/* System calls and spans as slices, and every other event as an instant, each with its fields. */
#include "base/error.h"
#include "base/text.h"
#include "export/perfetto/host.h"
#include "trace/set.h"

enum {
    LTTNG_PRIORITY_OFFSET = 100
};

/* How the two events of a span are usually named. */
static const char *const span_endings[][2] = {
    {"_begin", "_end"}, {"_entry", "_exit"}, {"_enter", "_exit"},
    {"_start", "_end"}, {"_start", "_stop"}, {"_start", "_finish"},
};

/* `names` holds those of the host's classes that may be part of a span. */
static bool find_span(struct host_export *exporter, const struct intern_set *names,
                      const char *name, struct exported_class *exported)
{
    struct buffer *partner = &exporter->annotations;
    const size_t length = strlen(name);
    for (size_t i = 0; i < 2 * COUNT_OF(span_endings); i++) {
        const char *ending = span_endings[i / 2][i % 2];
        const size_t stem = length - strlen(ending);
        if (length <= strlen(ending) || strcmp(name + stem, ending) != 0) {
            continue;
        }
        partner->length = 0;
        weft_buffer_append(partner, name, stem);
        weft_buffer_append_text(partner, span_endings[i / 2][1 - i % 2]);
        if (!partner->failed && weft_intern_find(names, partner->bytes, partner->length)) {
            exported->form = i % 2 == 0 ? FORM_SPAN_BEGIN : FORM_SPAN_END;
            exported->span = weft_intern(&exporter->span_names, name, stem);
            return exported->span != NULL;
        }
    }
    return !partner->failed;
}

static enum class_form form_of_role(const char *role)
{
    static const struct {
        const char *role;
        enum class_form form;
    } forms[] = {
        {"sched_switch", FORM_SWITCH},         {"syscall_entry", FORM_SYSCALL_ENTRY},
        {"syscall_exit", FORM_SYSCALL_EXIT},   {"sched_waking", FORM_STATE},
        {"sched_wakeup", FORM_STATE},          {"sched_wakeup_new", FORM_STATE},
        {"irq_handler_entry", FORM_STATE},     {"irq_handler_exit", FORM_STATE},
        {"irq_softirq_entry", FORM_STATE},     {"irq_softirq_exit", FORM_STATE},
        {"x86_irq_vectors_entry", FORM_STATE}, {"x86_irq_vectors_exit", FORM_STATE},
    };
    for (size_t i = 0; role && i < COUNT_OF(forms); i++) {
        if (strcmp(forms[i].role, role) == 0) {
            return forms[i].form;
        }
    }
    return FORM_INSTANT;
}

static enum weft_status sort_class(struct host_export *exporter, const struct intern_set *names,
                                   const struct weft_class *event_class,
                                   struct exported_class *exported, struct weft_error **error)
{
    exported->form = form_of_role(weft_state_class_role(exporter->state, event_class));
    if (exported->form == FORM_STATE && weft_starts_with(event_class->name, "sched") &&
        !weft_state_recording(exporter->state)->has_switches) {
        exported->form = FORM_INSTANT;
    }
    /* An RTOS has no such convention: its `ret` is a constant. */
    if (weft_state_class_is(exporter->state, event_class, "irq_handler_exit") &&
        !weft_state_recording(exporter->state)->is_rtos) {
        return weft_class_find_field(event_class, "ret", &exported->irq_result, error);
    }
    if (exported->form == FORM_SWITCH) {
        exported->priority_offset =
            event_class->trace->producer->dialect == DIALECT_LINUX ? 0 : LTTNG_PRIORITY_OFFSET;
        return weft_class_find_field(event_class, "next_prio", &exported->priority, error);
    }
    if (exported->form == FORM_INSTANT && event_class->trace->producer->domain != DOMAIN_KERNEL &&
        (!find_span(exporter, names, event_class->name, exported) ||
         (exported->span && !weft_holes_add_class(&exporter->holes, event_class)))) {
        return weft_fail_memory(error);
    }
    return WEFT_OK;
}

static enum weft_status sort_classes(struct host_export *exporter, struct intern_set *names,
                                     struct weft_error **error)
{
    const struct weft_class *classes = &exporter->traces->classes[exporter->class_range.first];
    const struct weft_host *host = exporter->sequence.host;
    for (size_t i = 0; i < exporter->class_range.count; i++) {
        if (classes[i].trace->host == host &&
            !weft_intern(names, classes[i].name, strlen(classes[i].name))) {
            return weft_fail_memory(error);
        }
    }
    for (size_t i = 0; i < exporter->class_range.count; i++) {
        if (classes[i].trace->host == host) {
            TRY(sort_class(exporter, names, &classes[i], &exporter->classes[i], error));
        }
    }
    return WEFT_OK;
}

static bool is_inside(const struct host_export *exporter, int64_t time_ns)
{
    return time_ns >= exporter->window.begin_ns && time_ns < exporter->window.end_ns;
}

static uint64_t track_of(struct host_export *exporter, const struct weft_activity *activity,
                         int64_t time_ns)
{
    const enum weft_mode mode = activity->submode->mode;
    return activity->thread && !activity->thread->is_idle && mode != WEFT_MODE_IRQ &&
                   mode != WEFT_MODE_SOFTIRQ
               ? weft_export_thread_track(exporter, activity->thread, time_ns)
               : weft_export_cpu_track(exporter, activity->cpu);
}

/* `written` lacks its time and annotations. */
static enum weft_status write_event(struct host_export *exporter, const struct weft_event *event,
                                    struct track_event written, struct weft_error **error)
{
    TRY(weft_sequence_annotate(&exporter->sequence, event, &exporter->annotations, error));
    written.time_ns = event->time_ns;
    written.annotations = &exporter->annotations;
    weft_sequence_write(&exporter->sequence, written);
    return WEFT_OK;
}

static enum weft_status write_instant(struct host_export *exporter, const struct weft_event *event,
                                      const struct weft_activity *activity,
                                      struct weft_error **error)
{
    if (!exporter->is_event_kept || !is_inside(exporter, event->time_ns)) {
        return WEFT_OK;
    }
    return write_event(exporter, event,
                       (struct track_event){.track = track_of(exporter, activity, event->time_ns),
                                            .type = INSTANT,
                                            .name = weft_class_of(event)->name},
                       error);
}

/* Writes the entry that a thread has pending, as an instant or as the beginning of its call, and
 * returns the track. */
static uint64_t write_entry(struct host_export *exporter, const struct weft_thread *thread,
                            enum track_event_type type)
{
    struct exported_thread *exported = &exporter->threads.items[thread->index];
    const int64_t time_ns = MAXIMUM(exported->entry_ns, exporter->window.begin_ns);
    const uint64_t track = weft_export_thread_track(exporter, thread, time_ns);
    const bool is_named = type == SLICE_BEGIN && exported->call->name;
    weft_sequence_write(&exporter->sequence,
                        (struct track_event){track, time_ns, type,
                                             is_named ? exported->call->name : exported->entry_name,
                                             &exported->arguments});
    return track;
}

/* Its exit was lost, or it has none. */
static void abandon_entry(struct host_export *exporter, const struct weft_thread *thread,
                          struct exported_thread *exported)
{
    if (exported->call && exported->is_entry_kept && is_inside(exporter, exported->entry_ns)) {
        (void)write_entry(exporter, thread, INSTANT);
    }
    exported->call = NULL;
}

static enum weft_status enter_call(struct host_export *exporter, const struct weft_event *event,
                                   struct exported_thread *exported, struct weft_error **error)
{
    abandon_entry(exporter, exporter->call.activity.thread, exported);
    /* Before the window, only the entry of a call that is known to reach it. */
    if (event->time_ns < exporter->window.begin_ns && event->time_ns != exported->entry_ns) {
        return WEFT_OK;
    }
    exported->call = exporter->call.activity.submode;
    exported->entry_name = weft_class_of(event)->name;
    exported->entry_ns = event->time_ns;
    exported->is_entry_kept = exporter->is_event_kept;
    return weft_sequence_annotate(&exporter->sequence, event, &exported->arguments, error);
}

static enum weft_status leave_call(struct host_export *exporter, const struct weft_event *event,
                                   struct exported_thread *exported, struct weft_error **error)
{
    const struct weft_fact *call = &exporter->call;
    if (!exported->call || call->begin_ns == WEFT_TIME_UNKNOWN) {
        abandon_entry(exporter, call->activity.thread, exported);
        return write_instant(exporter, event, &call->activity, error);
    }
    enum weft_status status = WEFT_OK;
    if (exported->is_entry_kept || exporter->is_event_kept) {
        const uint64_t track = write_entry(exporter, call->activity.thread, SLICE_BEGIN);
        status = write_event(exporter, event,
                             (struct track_event){.track = track, .type = SLICE_END}, error);
    }
    exported->call = NULL;
    return status;
}

/* Slices on a track must nest, and those of one name on one thread do. NULL: out of memory. */
static struct span_track *span_track_of(struct host_export *exporter, uint64_t parent,
                                        const struct interned *name)
{
    const uint64_t key[] = {parent, name->number};
    struct interned *entry = weft_intern(&exporter->span_tracks, key, sizeof key);
    if (entry && !entry->value) {
        struct span_track *spans = ARENA_NEW(&exporter->span_tracks.arena, struct span_track);
        if (spans) {
            spans->track = weft_sequence_add_track(&exporter->sequence, parent, name->bytes);
        }
        entry->value = spans;
    }
    return entry ? entry->value : NULL;
}

static enum weft_status write_span_edge(struct host_export *exporter,
                                        const struct weft_event *event,
                                        const struct weft_activity *activity,
                                        const struct exported_class *exported,
                                        struct weft_error **error)
{
    if (!exporter->is_event_kept || !is_inside(exporter, event->time_ns)) {
        return WEFT_OK;
    }
    struct span_track *spans =
        span_track_of(exporter, track_of(exporter, activity, event->time_ns), exported->span);
    if (!spans) {
        return weft_fail_memory(error);
    }
    /* Nothing pairs across a hole: what was open ends where it was last known to be. */
    if (spans->depth > 0 &&
        weft_holes_interrupt(&exporter->holes, spans->last_ns, event->time_ns)) {
        for (; spans->depth > 0; spans->depth--) {
            weft_sequence_write(
                &exporter->sequence,
                (struct track_event){spans->track, spans->last_ns, SLICE_END, NULL, NULL});
        }
    }
    spans->last_ns = event->time_ns;
    struct track_event written = {.track = spans->track, .type = SLICE_END};
    if (exported->form == FORM_SPAN_BEGIN) {
        spans->depth++;
        written.type = SLICE_BEGIN;
        written.name = exported->span->bytes;
    } else if (spans->depth > 0) {
        spans->depth--;
    } else {
        written.type = INSTANT;
        written.name = weft_class_of(event)->name;
    }
    return write_event(exporter, event, written, error);
}

enum weft_status weft_events_write(struct host_export *exporter, const struct weft_event *event,
                                   const struct weft_activity *activity, struct weft_error **error)
{
    const struct exported_class *exported =
        &exporter->classes[event->class_index - exporter->class_range.first];
    if (exported->form == FORM_SWITCH || exported->form == FORM_STATE) {
        return WEFT_OK;
    }
    if (exported->span) {
        return write_span_edge(exporter, event, activity, exported, error);
    }
    if (!exporter->call.activity.submode || !exporter->call.activity.thread) {
        return write_instant(exporter, event, activity, error);
    }
    struct exported_thread *caller = weft_export_thread(exporter, exporter->call.activity.thread);
    if (!caller) {
        return weft_fail_memory(error);
    }
    return exported->form == FORM_SYSCALL_ENTRY ? enter_call(exporter, event, caller, error)
                                                : leave_call(exporter, event, caller, error);
}

static void take_call(void *context, const struct weft_fact *call)
{
    struct host_export *exporter = context;
    const struct weft_thread *thread = call->activity.thread;
    if (call->end_ns < exporter->window.end_ns) {
        exporter->call = call->end_ns != WEFT_TIME_UNKNOWN ? *call : exporter->call;
        return;
    }
    /* It outlasts the window, so its exit may never be read. */
    struct exported_thread *exported = thread && thread->index < exporter->threads.count
                                           ? &exporter->threads.items[thread->index]
                                           : NULL;
    if (call->kind == WEFT_FACT_SYSCALL && exported && exported->call &&
        exported->entry_ns == call->begin_ns) {
        if (exported->is_entry_kept || exporter->is_event_kept) {
            const uint64_t track = write_entry(exporter, thread, SLICE_BEGIN);
            weft_sequence_write(
                &exporter->sequence,
                (struct track_event){track, exporter->window.end_ns, SLICE_END, NULL, NULL});
        }
        exported->call = NULL;
    }
}

enum weft_status weft_events_start(struct host_export *exporter, struct weft_error **error)
{
    exporter->classes = calloc(exporter->class_range.count + 1, sizeof *exporter->classes);
    if (!exporter->classes) {
        return weft_fail_memory(error);
    }
    struct intern_set names = {0};
    const enum weft_status status =
        exporter->class_range.count > 0 ? sort_classes(exporter, &names, error) : WEFT_OK;
    weft_intern_release(&names);
    TRY(status);
    return weft_state_subscribe(exporter->state, FACT_CALL_ENTRY | WEFT_FACT_SYSCALL, take_call,
                                exporter, error);
}

/* A call that outlasts the trace has a beginning and no end, which Perfetto shows as such. */
void weft_events_finish(struct host_export *exporter)
{
    for (size_t i = 0; i < exporter->threads.count; i++) {
        struct exported_thread *exported = &exporter->threads.items[i];
        const struct weft_thread *thread = weft_state_thread_at(exporter->state, i);
        const enum weft_thread_status status = weft_state_thread_status(exporter->state, thread);
        if (exported->call && exported->is_entry_kept &&
            thread->call_begin_ns == exported->entry_ns && status != WEFT_THREAD_DEAD &&
            status != WEFT_THREAD_UNKNOWN &&
            exporter->window.begin_ns <= weft_state_recording(exporter->state)->span.end_ns) {
            (void)write_entry(exporter, thread, SLICE_BEGIN);
        } else {
            abandon_entry(exporter, thread, exported);
        }
    }
}
