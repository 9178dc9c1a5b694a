#include "analysis/path/cues.h"

#include <stdio.h>
#include <string.h>

#include "analysis/path/tracer.h"
#include "base/error.h"
#include "kernel/roles.h"
#include "sync/evidence/probes.h"

static const char *const port_holders[] = {
    "ipv4.transport_header.tcp",
    "ipv6.transport_header.tcp",
    "ipv4.transport_header.udp",
    "ipv6.transport_header.udp",
};

/* Of one class. */
struct sends {
    struct packet_probe probe;
    const struct weft_field *source_ports[COUNT_OF(port_holders)];
    const struct weft_field *destination_ports[COUNT_OF(port_holders)];
};

/* A server waits for its next request just as a client does for its reply. Only the ports tell
 * them apart: a client's is taken from the top of the range. False if it has no ports to show. */
static bool classify(const struct sends *sends, const struct weft_event *event, enum cue_kind *kind)
{
    struct ip_packet packet = {0};
    if (sends->probe.length && weft_probe_read(&sends->probe, event, &packet)) {
        const bool has_ports = packet.protocol == IP_TCP || packet.protocol == IP_UDP;
        if (has_ports && packet.ports >> 16 < (uint16_t)packet.ports) {
            *kind = CUE_REPLY;
        } else if (has_ports && packet.length > 0) {
            *kind = CUE_REQUEST;
        }
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(port_holders); i++) {
        const int64_t source = weft_event_integer(event, sends->source_ports[i], -1);
        if (source >= 0) {
            *kind = source >= weft_event_integer(event, sends->destination_ports[i], -1)
                        ? CUE_REQUEST
                        : CUE_REPLY;
            return true;
        }
    }
    return false;
}

static enum weft_status find_port(const struct weft_class *event_class, const char *holder,
                                  const char *name, const struct weft_field **field,
                                  struct weft_error **error)
{
    char path[64];
    (void)snprintf(path, sizeof path, "network_header.%s.%s", holder, name);
    return weft_class_find_field(event_class, path, field, error);
}

enum weft_status weft_cues_bind(struct cues *cues, const struct weft_class *event_class,
                                bool *is_wanted, struct weft_error **error)
{
    const char *name = weft_class_name(event_class);
    *is_wanted =
        strcmp(name, "sched_process_exit") == 0 || strcmp(name, "sched:sched_process_exit") == 0;
    if (*is_wanted || !weft_class_is_packet_send(event_class)) {
        return WEFT_OK;
    }
    struct sends *sends = ARENA_NEW(&cues->arena, struct sends);
    if (!sends || !weft_map_put(&cues->sends_by_class, event_class->index, sends)) {
        return weft_fail_memory(error);
    }
    TRY(weft_probe_bind(event_class, &sends->probe, error));
    cues->has_probe |= sends->probe.length != NULL;
    for (size_t i = 0; i < COUNT_OF(port_holders); i++) {
        TRY(find_port(event_class, port_holders[i], "source_port", &sends->source_ports[i], error));
        TRY(find_port(event_class, port_holders[i], "dest_port", &sends->destination_ports[i],
                      error));
    }
    *is_wanted = true;
    return WEFT_OK;
}

void weft_cues_release(struct cues *cues)
{
    weft_map_release(&cues->sends_by_class);
    VECTOR_RELEASE(&cues->names);
    weft_arena_release(&cues->arena);
}

bool weft_cue_of_event(const struct cues *cues, const struct weft_event *event, struct cue *cue)
{
    const struct sends *sends = weft_map_get(&cues->sends_by_class, event->class_index);
    if (!sends) {
        const struct weft_thread *thread = weft_state_thread(cues->state, event);
        *cue = (struct cue){.kind = CUE_EXIT, .thread = thread ? thread->index : 0};
        return thread != NULL;
    }
    const struct weft_cause cause = weft_state_cause(cues->state, weft_event_cpu(event));
    enum cue_kind kind = CUE_PERHAPS_REQUEST;
    /* With a probe, another event tells of the same packet. */
    if (cause.kind != WEFT_CAUSE_THREAD || (!classify(sends, event, &kind) && cues->has_probe)) {
        return false;
    }
    *cue = (struct cue){.kind = (uint8_t)kind, .thread = cause.thread->index};
    return true;
}

static bool is_tracer(struct cues *cues, const struct weft_thread *thread)
{
    if (!VECTOR_REACH(&cues->names, thread->index, (struct judged_name){0})) {
        return weft_thread_is_tracer(thread);
    }
    struct judged_name *judged = &cues->names.items[thread->index];
    const char *process_name = weft_thread_process_name(thread);
    if (UNLIKELY(judged->name != thread->name || judged->process_name != process_name)) {
        *judged = (struct judged_name){thread->name, process_name, weft_thread_is_tracer(thread)};
    }
    return judged->is_tracer;
}

static void read_wait(struct cues *cues, const struct weft_fact *wait, struct cue *cue)
{
    cue->kind = CUE_WAIT;
    cue->submode = wait->activity.submode;
    cue->is_blocked = wait->status == WEFT_THREAD_BLOCKED;
    cue->is_cut = wait->flags & WEFT_FACT_IS_CUT;
    cue->is_uninterruptible = wait->flags & WEFT_FACT_IS_UNINTERRUPTIBLE;
    cue->was_woken = cue->is_blocked && wait->cause;
    cue->cause = cue->was_woken ? (uint8_t)wait->cause->kind : WEFT_CAUSE_UNKNOWN;
    if (cue->cause == WEFT_CAUSE_THREAD) {
        const struct weft_thread *waker = wait->cause->thread;
        cue->waker = waker->index;
        cue->waker_pid = waker->pid;
        cue->is_waker_dead = waker->status == WEFT_THREAD_DEAD;
        cue->is_waker_tracer = is_tracer(cues, waker);
    }
}

bool weft_cue_of_fact(struct cues *cues, const struct weft_fact *fact, struct cue *cue)
{
    const bool is_run = fact->kind == WEFT_FACT_RUN;
    const struct weft_thread *thread =
        is_run && !fact->activity.thread ? fact->peer : fact->activity.thread;
    if (!thread || (is_run && thread->is_idle) ||
        (fact->kind == WEFT_FACT_SYSCALL &&
         (fact->end_ns == WEFT_TIME_UNKNOWN ||
          !weft_call_timed_out(weft_state_recording(cues->state), fact)))) {
        return false;
    }
    *cue = (struct cue){fact->begin_ns, fact->end_ns, thread->call_begin_ns, thread->index,
                        .kind = CUE_TIMEOUT};
    if (is_run) {
        cue->kind = fact->activity.thread ? CUE_RUN : CUE_LOST_RUN;
    } else if (fact->kind == WEFT_FACT_WAIT) {
        read_wait(cues, fact, cue);
    }
    return true;
}
