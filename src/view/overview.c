/* What the page needs before it can ask for anything else: hosts, lanes, names, losses. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "view/timeline.h"
#include "view/values.h"

static void add_names(struct buffer *out, struct json_object *host, const char *key,
                      const struct intern_set *names)
{
    struct json_object *list = add_array(out, host, key);
    for (size_t i = 0; i < names->by_number.count; i++) {
        add_text(out, list, NULL, names->by_number.items[i]->bytes);
    }
}

static void add_thread(struct buffer *out, struct json_object *list,
                       const struct shown_thread *thread)
{
    const struct track *track = &thread->lane.track;
    struct json_object *entry = add_object(out, list, NULL);
    add_number(out, entry, "tid", thread->tid);
    add_number(out, entry, "pid", thread->pid);
    add_text(out, entry, "name", thread->name);
    add_text(out, entry, "process", thread->process);
    add_text(out, entry, "cgroup", thread->cgroup);
    add_number(out, entry, "lane", (int64_t)thread->lane.number);
    add_number(out, entry, "begin", track->begin_ns);
    add_number(out, entry, "end", track->end.time_ns);
    add_number(out, entry, "cpuTime", thread->cpu_ns);
}

static void add_lanes(struct buffer *out, struct json_object *entry, const struct shown_host *host)
{
    struct json_object *list = add_array(out, entry, "cpus");
    for (size_t i = 0; i < host->cpus.count; i++) {
        const struct shown_cpu *shown = host->cpus.items[i];
        struct json_object *cpu = add_object(out, list, NULL);
        add_number(out, cpu, "cpu", shown->cpu);
        add_number(out, cpu, "runs", (int64_t)shown->runs.number);
        add_number(out, cpu, "modes", (int64_t)shown->modes.number);
    }
    list = add_array(out, entry, "events");
    for (size_t i = 0; i < host->events.count; i++) {
        const struct shown_events *shown = host->events.items[i];
        struct json_object *events = add_object(out, list, NULL);
        add_number(out, events, "cpu", shown->cpu);
        add_number(out, events, "lane", (int64_t)shown->lane.number);
        add_number(out, events, "count", (int64_t)shown->lane.track.end.index);
    }
    list = add_array(out, entry, "threads");
    for (size_t i = 0; i < host->threads.count; i++) {
        add_thread(out, list, &host->threads.items[i]);
    }
}

static void add_losses(struct buffer *out, struct json_object *list,
                       const struct weft_timeline *timeline, const struct weft_trace *trace)
{
    static const char *const units[] = {[WEFT_LOSS_EVENTS] = "events",
                                        [WEFT_LOSS_PACKETS] = "packets",
                                        [WEFT_LOSS_DAMAGE] = "damaged bytes"};
    for (size_t i = 0; i < weft_trace_loss_count(trace); i++) {
        const struct weft_loss loss = weft_trace_loss(trace, i);
        const int64_t end_ns = loss.end_ns == WEFT_TIME_UNKNOWN ? INT64_MAX : loss.end_ns;
        if (end_ns < timeline->window.begin_ns || loss.begin_ns >= timeline->window.end_ns) {
            continue;
        }
        struct json_object *entry = add_object(out, list, NULL);
        add_number(out, entry, "cpu", loss.cpu);
        add_number(out, entry, "begin", weft_timeline_offset(timeline, loss.begin_ns));
        add_number(out, entry, "end", weft_timeline_offset(timeline, end_ns));
        weft_json_add_cell(out, entry, "count", weft_cell_unsigned(loss.count));
        add_text(out, entry, "unit", units[loss.kind]);
    }
}

static void add_host(struct buffer *out, struct json_object *list,
                     const struct weft_timeline *timeline, const struct shown_host *host)
{
    struct json_object *entry = add_object(out, list, NULL);
    add_text(out, entry, "name", weft_host_name(host->host));
    add_names(out, entry, "names", &host->names);
    add_names(out, entry, "eventNames", &host->event_names);
    add_lanes(out, entry, host);
    weft_timeline_describe_spans(host, out, entry);
    add_number(out, entry, "stackKinds", weft_stacks_kinds(timeline->stacks, host->host));
    weft_timeline_describe_clock(timeline, host, out, entry);
    struct json_object *losses = add_array(out, entry, "losses");
    for (size_t i = 0; i < weft_traces_trace_count(timeline->traces); i++) {
        const struct weft_trace *trace = weft_traces_trace(timeline->traces, i);
        if (weft_trace_host(trace) == host->host) {
            add_losses(out, losses, timeline, trace);
        }
    }
}

struct warnings {
    struct buffer *out;
    struct json_object *list;
};

static void add_warning(void *context, const char *warning)
{
    const struct warnings *warnings = context;
    add_text(warnings->out, warnings->list, NULL, warning);
}

enum weft_status weft_timeline_describe(const struct weft_timeline *timeline, struct buffer *out,
                                        struct weft_error **error)
{
    const struct weft_sync *clocks = timeline->options.clocks;
    const char *filter = timeline->options.filter_text;
    char origin[24];
    (void)snprintf(origin, sizeof origin, "%" PRId64, timeline->window.begin_ns);

    struct json_object *overview = json_object_new_object();
    add_text(out, overview, "title", timeline->options.title ? timeline->options.title : "");
    add_text(out, overview, "filter", timeline->filter ? filter ? filter : "" : NULL);
    add_text(out, overview, "operands", timeline->operands);
    add_text(out, overview, "origin", origin);
    add_number(out, overview, "length", weft_timeline_whole(timeline).end_ns);
    add_number(out, overview, "chartPeriod", weft_timeline_chart_period(timeline));
    add_number(out, overview, "undatedCount", (int64_t)timeline->undated_count);
    add_number(out, overview, "arrowCount", (int64_t)timeline->arrows.count);
    struct json_object *hosts = add_array(out, overview, "hosts");
    for (size_t i = 0; i < timeline->host_count; i++) {
        add_host(out, hosts, timeline, &timeline->hosts[i]);
    }
    struct warnings warnings = {out, add_array(out, overview, "warnings")};
    for (size_t i = 0; clocks && i < weft_sync_warning_count(clocks); i++) {
        add_warning(&warnings, weft_sync_warning(clocks, i));
    }
    const enum weft_status status =
        weft_traces_visit_warnings(timeline->traces, add_warning, &warnings, error);
    weft_json_append(out, overview);
    return status;
}
