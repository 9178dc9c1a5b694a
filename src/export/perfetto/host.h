/* The export of one host. Perfetto sorts what it reads, so each thing is written when it ends. */
#ifndef WEFT_EXPORT_PERFETTO_HOST_H
#define WEFT_EXPORT_PERFETTO_HOST_H

#include <weft/cursor.h>
#include <weft/output.h>

#include "analysis/spans/holes.h"
#include "export/perfetto/sequence.h"
#include "history/history.h"

enum {
    NORMAL_PRIORITY = 120
};

enum class_form {
    FORM_INSTANT,
    FORM_SWITCH,
    FORM_STATE, /* a fact says what it stands for */
    FORM_SYSCALL_ENTRY,
    FORM_SYSCALL_EXIT,
    FORM_SPAN_BEGIN,
    FORM_SPAN_END,
};

struct exported_class {
    enum class_form form;
    const struct interned *span; /* its name */
    const struct weft_field *priority;
    int32_t priority_offset;
    const struct weft_field *irq_result;
};

struct exported_thread {
    uint64_t track; /* 0 until it is described */
    /* The system call that it has entered, which is written once its end is known. */
    const struct weft_submode *call;
    const char *entry_name;
    int64_t entry_ns;
    bool is_entry_kept;
    struct buffer arguments;
};

/* One side of a switch. */
struct occupant {
    const struct weft_thread *thread; /* NULL is the idle thread */
    int32_t priority;
};

struct exported_cpu {
    uint64_t track;
    struct buffer bundle;
    struct occupant shown; /* by the last switch written */
    int64_t shown_until_ns;
    uint32_t shown_state; /* in which it left */
    bool is_state_due;    /* once the event at hand has been applied */
    /* Of the last switch. */
    int64_t switch_ns;
    int32_t priority;
    bool is_switch_kept;
};

/* The spans of one name on one thread. */
struct span_track {
    uint64_t track;
    int64_t last_ns;
    size_t depth;
};

/* Running out of memory sets `sequence.out->failed`. */
struct host_export {
    const struct weft_traces *traces;
    const struct weft_filter *filter;
    struct weft_window window;
    struct sequence sequence;
    struct weft_state *state;
    struct history history;
    struct weft_output *output;
    VECTOR(int64_t)
    moments_ns; /* at which the runs and calls began that are open as the window begins */

    struct class_range class_range;
    struct exported_class *classes;
    VECTOR(struct exported_thread) threads; /* by index */
    VECTOR(struct exported_cpu) cpus;       /* by number */
    struct map processes;                   /* that have been described, by pid */
    struct intern_set span_names;
    struct intern_set span_tracks; /* by parent track and name */
    struct holes holes;

    /* Of the event at hand. */
    bool is_event_kept; /* by the filter */
    bool is_irq_unhandled;
    struct weft_fact call; /* that it entered or left; without a submode if there is none */
    struct buffer annotations;
};

/* Appends to `out`, and empties that into `output` whenever it has grown. */
enum weft_status weft_export_host(const struct weft_traces *traces,
                                  const struct weft_selection *selection, struct buffer *out,
                                  struct weft_output *output, struct weft_error **error);
enum weft_status weft_export_drain(struct buffer *out, size_t least_bytes,
                                   struct weft_output *output, struct weft_error **error);

/* Lent until the next call. NULL when memory runs out, and for a CPU that is not known. */
struct exported_thread *weft_export_thread(struct host_export *exporter,
                                           const struct weft_thread *thread);
struct exported_cpu *weft_export_cpu(struct host_export *exporter, int32_t number);

/* Each describes its track on first use. Without a CPU, it is the host's. */
uint64_t weft_export_thread_track(struct host_export *exporter, const struct weft_thread *thread,
                                  int64_t time_ns);
uint64_t weft_export_cpu_track(struct host_export *exporter, int32_t number);

/* As Perfetto knows the thread: by the tid that it has last. NULL is the idle thread. */
uint32_t weft_export_tid(const struct host_export *exporter, const struct weft_thread *thread);

static inline struct weft_window weft_export_clip(const struct host_export *exporter,
                                                  int64_t begin_ns, int64_t end_ns)
{
    return (struct weft_window){MAXIMUM(begin_ns, exporter->window.begin_ns),
                                MINIMUM(end_ns, exporter->window.end_ns)};
}

/* schedule.c: switches, wakes, forks and interrupts, as ftrace events. */
enum weft_status weft_schedule_subscribe(struct host_export *exporter, struct weft_error **error);
void weft_schedule_note_switch(struct host_export *exporter, const struct weft_event *event,
                               const struct exported_class *exported);
void weft_schedule_finish(struct host_export *exporter);

/* events.c: system calls, spans and instants, as track events. `activity` is from before the event,
 * which has since been applied. */
enum weft_status weft_events_start(struct host_export *exporter, struct weft_error **error);
enum weft_status weft_events_write(struct host_export *exporter, const struct weft_event *event,
                                   const struct weft_activity *activity, struct weft_error **error);
void weft_events_finish(struct host_export *exporter);

#endif
