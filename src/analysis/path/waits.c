/* Finds the waits that are worth explaining.
 *
 * The longest wait in a trace is nearly always a daemon's with nothing to do. So waits for an
 * answer are kept apart: those for a disk, and those that follow a request, which is a wake or a
 * packet.
 */
#include <stdio.h>
#include <string.h>

#include <weft/filter.h>
#include <weft/path.h>

#include "analysis/path/calls.h"
#include "analysis/path/tracer.h"
#include "analysis/path/waiters.h"
#include "base/error.h"
#include "decode/field.h"
#include "sync/evidence/probes.h"

enum {
    VOTES_OF_A_WAKE = 3, /* a server may be busy at three requests in four */
    VOTES_FOR_A_HABIT = 4 * VOTES_OF_A_WAKE,
};

struct waits {
    struct weft_run *run;
    const struct recording *recording;
    struct wait_ranking ranking;
    int64_t tid;         /* asked about; or -1 */
    const char *syscall; /* likewise; or NULL */
    const char *name;    /* of the threads; likewise */
    int64_t least_ns;
    bool takes_all;
    bool takes_only_replies;
    bool has_probe; /* of sent packets, which knows their ports where net_dev_queue does not */
    struct slow_calls calls; /* without a tally if they are not wanted */
    struct waiters waiters;
    bool out_of_memory;
};

static fact_taker watch_fact;

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct waits *waits = context;
    const char *tid = weft_run_argument(run, "tid");
    char *rest = NULL;
    waits->run = run;
    waits->syscall = weft_run_argument(run, "syscall");
    waits->takes_all = weft_run_argument(run, "all") != NULL;
    waits->takes_only_replies = weft_run_argument(run, "replies") != NULL;
    waits->tid = tid ? strtoll(tid, &rest, 10) : -1;
    if (tid && (rest == tid || *rest || waits->tid < 0)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "'%s' is not a tid", tid);
    }
    waits->name = weft_run_argument(run, "thread");
    const char *least = weft_run_argument(run, "least");
    TRY(least ? weft_duration_parse(least, &waits->least_ns, error) : WEFT_OK);
    weft_run_watch_facts(run,
                         WEFT_FACT_RUN | WEFT_FACT_WAIT | WEFT_FACT_SYSCALL |
                             WEFT_FACTS_WITH_WAKERS | WEFT_FACTS_ADD_UP,
                         watch_fact);
    weft_waiters_open(&waits->waiters, run);
    TRY(weft_ranking_open(&waits->ranking, run, error));
    return weft_run_argument(run, "calls") ? weft_slow_calls_open(&waits->calls, run, error)
                                           : WEFT_OK;
}

static bool is_tracer(struct waiter *waiter, const struct weft_thread *thread)
{
    const char *process_name = weft_thread_process_name(thread);
    if (UNLIKELY(waiter->judged_name != thread->name ||
                 waiter->judged_process_name != process_name)) {
        waiter->judged_name = thread->name;
        waiter->judged_process_name = process_name;
        waiter->is_tracer = weft_thread_is_tracer(thread);
    }
    return waiter->is_tracer;
}

static const struct weft_submode *call_of(const struct waiter *waiter)
{
    return waiter->submode && waiter->submode->mode == WEFT_MODE_SYSCALL && waiter->submode->name
               ? waiter->submode
               : NULL;
}

static bool is_uninterruptible(const struct weft_fact *wait)
{
    return wait->flags & WEFT_FACT_IS_UNINTERRUPTIBLE;
}

/* A request to a server that is busy wakes nobody, and those are the slow ones. So a thread that
 * often asks in a call is taken to have asked. Boyer and Moore's vote finds that call. */
static bool has_asked(struct waiter *waiter, const struct weft_fact *wait, bool is_for_exit)
{
    const struct weft_submode *call = wait->activity.submode;
    const int64_t pid = wait->cause->thread->pid;
    if (waiter->has_woken_another) {
        if (waiter->asking_votes == 0 || waiter->asking_call == call) {
            waiter->asking_call = call;
            waiter->answering_pid = pid;
            waiter->asking_votes += VOTES_OF_A_WAKE;
        } else {
            waiter->asking_votes -= MINIMUM(waiter->asking_votes, VOTES_OF_A_WAKE);
        }
        return true;
    }
    if (waiter->asking_call != call || waiter->asking_votes == 0) {
        return false;
    }
    return waiter->asking_votes-- >= VOTES_FOR_A_HABIT && waiter->answering_pid == pid &&
           !is_for_exit;
}

static enum awaited awaited_in(const struct waits *waits, struct waiter *waiter,
                               const struct weft_fact *wait, bool is_for_exit)
{
    const enum weft_cause_kind waker = wait->cause->kind;
    if (is_uninterruptible(wait)) {
        return AWAITS_ANSWER;
    }
    /* A completion also wakes the idle worker that is to finish it. */
    if (waker == WEFT_CAUSE_DISK) {
        return wait->activity.submode->mode == WEFT_MODE_SYSCALL ? AWAITS_ANSWER : AWAITS_WORK;
    }
    if (waker == WEFT_CAUSE_NETWORK) {
        /* A server's event loop may send something off, and then be woken by its next client. */
        if (waiter->has_called_server && !waiter->has_served) {
            return AWAITS_REPLY;
        }
        return waiter->has_sent_request ? AWAITS_ANSWER : AWAITS_WORK;
    }
    if (waker != WEFT_CAUSE_THREAD) {
        return AWAITS_OTHER;
    }
    /* Where the call is not known, an exit is what gives a wait4 away. */
    if (is_for_exit && !call_of(waiter)) {
        return AWAITS_WORK;
    }
    /* Another thread may pass on the reply, but an untraced timer looks just the same. */
    const bool may_be_relayed = waiter->has_sent_request && waits->recording->has_timers;
    return has_asked(waiter, wait, is_for_exit) || may_be_relayed ? AWAITS_ANSWER : AWAITS_WORK;
}

static NEVER_INLINE void note_wait(struct waits *waits, const struct weft_fact *wait)
{
    const struct weft_cause *waker = wait->status == WEFT_THREAD_BLOCKED ? wait->cause : NULL;
    bool is_for_tracer = false;
    bool is_for_exit = false;
    if (waker && waker->kind == WEFT_CAUSE_THREAD) {
        struct waiter *other = weft_waiter_of(&waits->waiters, waker->thread);
        other->has_woken_another = true;
        /* An early wake may outlast its waker, and an annex does not keep the dead. */
        is_for_exit = other->is_exiting || waker->thread->status == WEFT_THREAD_DEAD;
        /* It may hold a lock of the kernel's like any other, and then delays a program. */
        is_for_tracer = !is_uninterruptible(wait) && is_tracer(other, waker->thread);
    }
    struct waiter *waiter = weft_waiter_of(&waits->waiters, wait->activity.thread);
    waiter->submode = wait->activity.submode;
    if (wait->flags & WEFT_FACT_IS_CUT) {
        waiter->left_ns = WEFT_TIME_UNKNOWN;
    }
    bool is_active = wait->status != WEFT_THREAD_BLOCKED;
    if (waker) {
        waiter->awaited =
            is_for_tracer ? AWAITS_OTHER : awaited_in(waits, waiter, wait, is_for_exit);
        /* Between two threads, a reply and the next request look just alike. */
        is_active = waiter->awaited >= AWAITS_ANSWER &&
                    (waiter->has_sent_request || waker->kind != WEFT_CAUSE_THREAD ||
                     is_uninterruptible(wait));
        waiter->has_woken_another = waiter->has_sent_request = waiter->has_called_server = false;
    }
    if (is_active) {
        weft_call_progress_add(&waiter->progress, wait->activity.thread, wait->begin_ns,
                               wait->end_ns);
    }
}

static void note_call(struct waits *waits, const struct weft_fact *call)
{
    if (!call->activity.thread || call->begin_ns == WEFT_TIME_UNKNOWN ||
        call->end_ns == WEFT_TIME_UNKNOWN) {
        return;
    }
    if (UNLIKELY(weft_call_timed_out(waits->recording, call))) {
        weft_waiter_of(&waits->waiters, call->activity.thread)->awaited = AWAITS_OTHER;
    }
    if (waits->calls.tally && UNLIKELY(weft_slow_calls_may_take(&waits->calls, call))) {
        waits->out_of_memory |= !weft_slow_calls_offer(
            &waits->calls, call, &weft_waiter_of(&waits->waiters, call->activity.thread)->progress);
    }
}

static const char *const port_holders[] = {
    "ipv4.transport_header.tcp",
    "ipv6.transport_header.tcp",
    "ipv4.transport_header.udp",
    "ipv6.transport_header.udp",
};

/* The data of one class's hook. */
struct sends {
    struct waits *waits;
    struct packet_probe probe;
    const struct weft_field *source_ports[COUNT_OF(port_holders)];
    const struct weft_field *destination_ports[COUNT_OF(port_holders)];
};

enum sent {
    SENT_REPLY,
    SENT_REQUEST,
    SENT_PERHAPS_REQUEST,
    SENT_UNTOLD, /* another event tells of the same packet */
};

/* A server waits for its next request just as a client does for its reply. Only the ports tell
 * them apart: a client's is taken from the top of the range. */
static enum sent classify(const struct sends *sends, const struct weft_event *event)
{
    struct ip_packet packet = {0};
    if (sends->probe.length && weft_probe_read(&sends->probe, event, &packet)) {
        const bool has_ports = packet.protocol == IP_TCP || packet.protocol == IP_UDP;
        if (has_ports && packet.ports >> 16 < (uint16_t)packet.ports) {
            return SENT_REPLY;
        }
        return has_ports && packet.length > 0 ? SENT_REQUEST : SENT_PERHAPS_REQUEST;
    }
    for (size_t i = 0; i < COUNT_OF(port_holders); i++) {
        const int64_t source = weft_event_integer(event, sends->source_ports[i], -1);
        if (source >= 0) {
            return source >= weft_event_integer(event, sends->destination_ports[i], -1)
                       ? SENT_REQUEST
                       : SENT_REPLY;
        }
    }
    return sends->waits->has_probe ? SENT_UNTOLD : SENT_PERHAPS_REQUEST;
}

static enum weft_status note_send(void *data, const struct weft_event *event,
                                  struct weft_error **error)
{
    (void)error;
    const struct sends *sends = data;
    const struct weft_cause cause =
        weft_state_cause(sends->waits->run->state, weft_event_cpu(event));
    if (cause.kind == WEFT_CAUSE_THREAD) {
        struct waiter *sender = weft_waiter_of(&sends->waits->waiters, cause.thread);
        const enum sent sent = classify(sends, event);
        sender->has_sent_request |= sent == SENT_REQUEST || sent == SENT_PERHAPS_REQUEST;
        sender->has_called_server |= sent == SENT_REQUEST;
        sender->has_served |= sent == SENT_REPLY;
    }
    return WEFT_OK;
}

static enum weft_status note_exit(void *data, const struct weft_event *event,
                                  struct weft_error **error)
{
    (void)error;
    struct waits *waits = data;
    const struct weft_thread *thread = weft_state_thread(waits->run->state, event);
    if (thread) {
        weft_waiter_of(&waits->waiters, thread)->is_exiting = true;
    }
    return WEFT_OK;
}

static bool is_wanted(const struct waits *waits, const struct weft_thread *thread,
                      const struct waiter *waiter)
{
    const struct weft_submode *call = call_of(waiter);
    const enum awaited least = waits->takes_only_replies        ? AWAITS_REPLY
                               : waits->ranking.worst_count > 0 ? AWAITS_ANSWER
                                                                : AWAITS_WORK;
    return (waits->takes_all || waiter->awaited >= least) &&
           (waits->tid < 0 || thread->tid == waits->tid) &&
           (!waits->syscall || strcmp(waits->syscall, call ? call->name : "") == 0);
}

static bool add_to_series(struct waits *waits, struct waiter *waiter, struct weft_window span)
{
    const struct weft_submode *call = call_of(waiter);
    const bool is_for_work = !waits->takes_all && waiter->awaited == AWAITS_WORK;
    const bool is_for_reply = !waits->takes_all && waiter->awaited == AWAITS_REPLY && call &&
                              weft_call_is_poll(call->name);
    struct series *series = waiter->series;
    while (series && (series->call != call || series->is_for_work != is_for_work ||
                      series->is_for_reply != is_for_reply)) {
        series = series->next;
    }
    if (!series) {
        series = weft_run_allocate(waits->run, sizeof *series);
        if (!series) {
            return false;
        }
        *series = (struct series){call, is_for_work,   is_for_reply, false, weft_histogram_create(),
                                  span, waiter->series};
        waiter->series = series;
    }
    series->is_of_server |= waiter->has_served;
    const uint64_t length_ns = (uint64_t)span.end_ns - (uint64_t)span.begin_ns;
    if (length_ns > (uint64_t)series->longest.end_ns - (uint64_t)series->longest.begin_ns) {
        series->longest = span;
    }
    return series->durations && weft_histogram_add(series->durations, length_ns);
}

static NEVER_INLINE void note_run(struct waits *waits, const struct weft_fact *run)
{
    const struct weft_thread *thread = run->activity.thread ? run->activity.thread : run->peer;
    const int32_t cpu = run->activity.cpu;
    const int64_t begin_ns = run->begin_ns;
    const int64_t end_ns = run->end_ns;
    if (!thread || thread->is_idle) {
        return;
    }
    struct waiter *waiter = weft_waiter_of(&waits->waiters, thread);
    const struct weft_activity activity = {cpu, thread,
                                           waiter->submode ? waiter->submode : thread->submode};
    if (is_wanted(waits, thread, waiter) && waiter->left_ns != WEFT_TIME_UNKNOWN &&
        waiter->left_ns < begin_ns &&
        (uint64_t)begin_ns - (uint64_t)waiter->left_ns >= (uint64_t)waits->least_ns &&
        weft_run_covers(waits->run, begin_ns) &&
        weft_run_filter_keeps_time(waits->run, &activity,
                                   weft_state_cgroup_at(waits->run->state, thread, begin_ns))) {
        const struct weft_window span = {waiter->left_ns, begin_ns};
        waits->out_of_memory |= waits->ranking.worst_count > 0
                                    ? !weft_ranking_add_wait(&waits->ranking, thread, span)
                                    : !add_to_series(waits, waiter, span);
    }
    weft_call_progress_add(&waiter->progress, thread, begin_ns, end_ns);
    waiter->left_ns = run->activity.thread ? end_ns : WEFT_TIME_UNKNOWN;
    waiter->submode = NULL;
    waiter->awaited = AWAITS_OTHER;
}

static void watch_fact(void *context, const struct weft_fact *fact)
{
    if (fact->kind == WEFT_FACT_SYSCALL) {
        note_call(context, fact);
    } else if (fact->kind == WEFT_FACT_WAIT) {
        note_wait(context, fact);
    } else {
        note_run(context, fact);
    }
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)error;
    ((struct waits *)context)->recording = weft_state_recording(run->state);
    return WEFT_OK;
}

static enum weft_status find_port(const struct weft_class *event_class, const char *holder,
                                  const char *name, const struct weft_field **field,
                                  struct weft_error **error)
{
    char path[64];
    (void)snprintf(path, sizeof path, "network_header.%s.%s", holder, name);
    return weft_class_find_field(event_class, path, field, error);
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    const char *name = weft_class_name(event_class);
    if (strcmp(name, "sched_process_exit") == 0 || strcmp(name, "sched:sched_process_exit") == 0) {
        return weft_run_watch_class(run, event_class, note_exit, context, error);
    }
    if (!weft_class_is_packet_send(event_class)) {
        return WEFT_OK;
    }
    struct sends *sends = weft_run_allocate(run, sizeof *sends);
    if (!sends) {
        return weft_fail_memory(error);
    }
    sends->waits = context;
    TRY(weft_probe_bind(event_class, &sends->probe, error));
    sends->waits->has_probe |= sends->probe.length != NULL;
    for (size_t i = 0; i < COUNT_OF(port_holders); i++) {
        TRY(find_port(event_class, port_holders[i], "source_port", &sends->source_ports[i], error));
        TRY(find_port(event_class, port_holders[i], "dest_port", &sends->destination_ports[i],
                      error));
    }
    return weft_run_watch_class(run, event_class, note_send, sends, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct waits *waits = context;
    if (waits->out_of_memory || waits->waiters.out_of_memory) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < waits->waiters.all.count; i++) {
        const struct weft_thread *thread = weft_state_thread_at(run->state, i);
        if (waits->name && (!thread->name || strcmp(thread->name, waits->name) != 0)) {
            continue;
        }
        for (const struct series *each = waits->waiters.all.items[i].series; each;
             each = each->next) {
            TRY(weft_ranking_add_series(&waits->ranking, thread, each, error));
        }
    }
    return waits->calls.tally ? weft_slow_calls_store(&waits->calls, error) : WEFT_OK;
}

static enum weft_status present(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    (void)run;
    const struct waits *waits = context;
    return waits->calls.tally
               ? weft_slow_calls_tabulate(&waits->calls, table, error)
               : weft_ranking_tabulate(&waits->ranking, waits->takes_all, table, error);
}

static void release(void *context)
{
    struct waits *waits = context;
    weft_waiters_release(&waits->waiters);
    weft_slow_calls_release(&waits->calls);
}

const struct weft_analysis *weft_path_wait_finder(void)
{
    static const struct weft_analysis_option options[] = {
        {"all", NULL, "take every wait, sleeps included, and rank them by length"},
        {"replies", NULL, "take only a client's waits for a packet"},
        {"tid", "TID", "take only the waits of this thread"},
        {"syscall", "NAME", "take only the waits in this system call"},
        {"thread", "NAME", "take only the series of threads with this name"},
        {"least", "DURATION", "take only waits that last so long"},
        {"calls", NULL, "also collect the slowest system calls, and present those"},
        {"worst", "N", "list the N longest waits"},
        {0},
    };
    static const struct weft_analysis analysis = {
        .size = sizeof analysis,
        .name = "waits",
        .summary = "the waits that are worth explaining",
        .options = options,
        .context_bytes = sizeof(struct waits),
        .prepare = prepare,
        .start = start,
        .bind = bind,
        .finish = finish,
        .present = present,
        .release = release,
    };
    return &analysis;
}
