/* Follows wakes from thread to thread, and packets from host to host.
 *
 * Chains are long, so the work is a stack, with the earliest on top.
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/path/history.h"
#include "analysis/path/retries.h"
#include "base/error.h"
#include "history/lives.h"
#include "kernel/requests.h"

enum {
    DETAIL_BYTES = 256,
    HANDOFF_NS = 50000,
    HANDOFF_PARTS = 5,
};

/* With a host, it asks for the path of the segment's thread over the segment's time. Without
 * one, the segment is final. */
struct work {
    struct weft_path_segment segment;
    struct path_host *host;
    size_t wait; /* that it explains */
    struct retries retries;
};

struct walk {
    struct weft_path *path;
    struct weft_history *history;
    VECTOR(struct work) stack;
    size_t wait; /* that is being explained */
    bool out_of_memory;
};

static const char *describe(struct walk *walk, const char *format, ...) PRINTF_LIKE(2);

static const char *describe(struct walk *walk, const char *format, ...)
{
    char text[DETAIL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const struct interned *entry = weft_intern(&walk->path->details, text, strlen(text));
    walk->out_of_memory |= !entry;
    return entry ? entry->bytes : NULL;
}

static void settle(struct walk *walk, struct weft_path_segment segment, enum weft_path_state state,
                   const char *detail)
{
    segment.state = state;
    segment.detail = detail;
    walk->out_of_memory |= !VECTOR_PUSH(&walk->stack, (struct work){segment, .wait = walk->wait});
}

static void note_reached(struct walk *walk, const struct path_host *host)
{
    for (size_t i = 0; i < walk->path->hosts.count; i++) {
        if (walk->path->hosts.items[i] == host) {
            return;
        }
    }
    walk->out_of_memory |= !VECTOR_PUSH(&walk->path->hosts, host);
}

static void enter_thread(struct walk *walk, struct path_host *host,
                         const struct weft_thread *thread, struct weft_window span, uint32_t depth)
{
    const struct weft_path_segment segment = {
        .begin_ns = span.begin_ns,
        .end_ns = span.end_ns,
        .host = host->host,
        .thread = thread,
        .depth = depth,
        .uncertainty_ns = WEFT_TIME_UNKNOWN,
        .sector = -1,
    };
    walk->out_of_memory |= !VECTOR_PUSH(&walk->stack, (struct work){segment, host, walk->wait,
                                                                    .retries = NO_RETRIES}) ||
                           !weft_map_put(&host->being_explained, thread->index, (void *)thread);
}

static void hand_over(struct walk *walk, struct weft_path_segment wait, struct path_host *host,
                      const struct weft_thread *thread)
{
    if (weft_map_get(&host->being_explained, thread->index)) {
        settle(walk, wait, WEFT_PATH_UNKNOWN, "wake-ups contradict each other");
    } else {
        enter_thread(walk, host, thread, (struct weft_window){wait.begin_ns, wait.end_ns},
                     wait.depth + 1);
    }
}

static bool is_doubtful(const struct path_host *host, const struct weft_cause *cause)
{
    struct weft_window run;
    const struct weft_thread *thread = NULL;
    return weft_tracks_find_run(host->tracks, cause->cpu, cause->time_ns, &run, &thread) &&
           !thread && run.begin_ns <= cause->time_ns;
}

/* The kernel takes a moment to pass a packet up, or the next request down. That is part of the work
 * of the network or the disk, as long as it is brief, and little of the whole wait. */
static bool is_handoff(const struct stretch *blocked, int64_t begin_ns, int64_t end_ns)
{
    const uint64_t whole_ns = (uint64_t)blocked->span.end_ns - (uint64_t)blocked->span.begin_ns;
    return end_ns <= begin_ns || (uint64_t)end_ns - (uint64_t)begin_ns <=
                                     MINIMUM((uint64_t)HANDOFF_NS, whole_ns / HANDOFF_PARTS);
}

/* Gives a cause what `*wait` has from `begin_ns` on, and leaves it the time before. */
static void settle_end(struct walk *walk, struct weft_path_segment *wait, int64_t begin_ns,
                       enum weft_path_state state, const char *detail)
{
    struct weft_path_segment end = *wait;
    end.begin_ns = wait->end_ns = MAXIMUM(wait->begin_ns, MINIMUM(begin_ns, wait->end_ns));
    end.sector = state == WEFT_PATH_DISK ? end.sector : -1;
    if (end.begin_ns < end.end_ns) {
        settle(walk, end, state, detail);
    }
}

/* The disk gets only the time in which it had requests. A thread that waits for I/O may need
 * several in a row. Any other only happened to be woken by the last, as an idle worker is. */
static void blame_disk(struct walk *walk, struct weft_path_segment wait,
                       const struct path_host *host, const struct weft_cause *cause,
                       const struct stretch *blocked)
{
    if (cause->source_ns == WEFT_TIME_UNKNOWN) {
        walk->path->has_unseen_request = true;
        settle(walk, wait, WEFT_PATH_DISK, NULL);
        return;
    }
    const char *name = describe(
        walk, "%s",
        weft_disk_label(host->tracks->state, cause->device, (char[WEFT_QUANTITY_BYTES]){0}));
    wait.sector = cause->sector <= INT64_MAX ? (int64_t)cause->sector : -1;
    if (!host->recording->has_disk_issues || !name) {
        walk->path->has_unseen_request = true;
        settle(walk, wait, WEFT_PATH_DISK, name);
        return;
    }
    const char *idle = describe(walk,
                                blocked->is_uninterruptible ? "disk %s had no request"
                                                            : "before a request to disk %s",
                                name);
    /* Backwards, each turn taking a busy time and the pause before it. */
    int64_t busy_ns = cause->source_ns;
    while (wait.begin_ns < wait.end_ns) {
        settle_end(walk, &wait, busy_ns, WEFT_PATH_DISK, name);
        /* What ends well before this makes no difference. */
        const int64_t from_ns =
            blocked->is_uninterruptible ? MINIMUM(wait.begin_ns, busy_ns) : busy_ns;
        const struct weft_window sought = {MAXIMUM(from_ns, INT64_MIN + HANDOFF_NS) - HANDOFF_NS,
                                           busy_ns};
        struct weft_window earlier = {INT64_MIN, INT64_MIN};
        (void)weft_tracks_find_busy(host->tracks, cause->device, sought, &earlier);
        const int64_t pause_ns = MAXIMUM(earlier.end_ns, blocked->span.begin_ns);
        if (!is_handoff(blocked, pause_ns, busy_ns)) {
            settle_end(walk, &wait, blocked->is_uninterruptible ? pause_ns : INT64_MIN,
                       WEFT_PATH_UNKNOWN, idle);
        }
        busy_ns = earlier.begin_ns;
    }
}

/* For any cause but a packet. */
static void blame(struct walk *walk, struct weft_path_segment wait, struct path_host *host,
                  const struct weft_cause *cause, const struct stretch *blocked)
{
    const bool is_remote = host->host != wait.host;
    if (cause->kind == WEFT_CAUSE_TIMER) {
        settle(walk, wait, WEFT_PATH_TIMER,
               is_remote ? describe(walk, "on %s", weft_host_name(host->host)) : NULL);
    } else if (cause->kind == WEFT_CAUSE_DISK) {
        blame_disk(walk, wait, host, cause, blocked);
    } else if (cause->kind == WEFT_CAUSE_INTERRUPT && cause->interrupt) {
        settle(walk, wait, WEFT_PATH_INTERRUPT, cause->interrupt->name);
    } else if (cause->kind == WEFT_CAUSE_UNKNOWN && cause->thread) {
        settle(walk, wait, WEFT_PATH_UNKNOWN,
               "woken by an interrupt or a fault that was not traced");
    } else if (cause->kind == WEFT_CAUSE_UNKNOWN || is_doubtful(host, cause)) {
        settle(walk, wait, WEFT_PATH_UNKNOWN, "woken by an unknown thread");
    } else if (cause->kind == WEFT_CAUSE_INTERRUPT) {
        settle(walk, wait, WEFT_PATH_INTERRUPT,
               host->recording->has_timers ? "not traced" : "not traced, perhaps a timer");
    } else {
        hand_over(walk, wait, host, cause->thread);
    }
}

static const char *describe_route(struct walk *walk, const struct weft_path_segment *flight,
                                  const struct weft_host *receiver)
{
    const char *sender = weft_host_name(flight->sender);
    if (receiver != flight->host) {
        return describe(walk, "from %s to %s", sender, weft_host_name(receiver));
    }
    return flight->sender == receiver ? "within the host" : describe(walk, "from %s", sender);
}

/* Once a packet is in, the time goes to whatever is taking it up the stack. */
static void blame_reception(struct walk *walk, struct weft_path_segment *wait,
                            const struct path_host *host, const struct weft_cause *reception,
                            const struct stretch *blocked)
{
    const char *name = reception->interrupt && reception->interrupt->name
                           ? reception->interrupt->name
                           : "a packet's reception";
    if (reception->source_ns != WEFT_TIME_UNKNOWN &&
        !is_handoff(blocked, reception->source_ns, reception->time_ns)) {
        settle_end(walk, wait, reception->source_ns, WEFT_PATH_INTERRUPT,
                   host->host == wait->host
                       ? name
                       : describe(walk, "%s on %s", name, weft_host_name(host->host)));
    }
}

/* Gives the end of `*wait` to the packet that `*cause` received. If some of it is left, the
 * host and cause become those of the sending; else `*host` is NULL. */
static enum weft_status cross_network(struct walk *walk, struct weft_path_segment *wait,
                                      struct path_host **host, struct weft_cause *cause,
                                      struct weft_error **error)
{
    const struct weft_host *receiver = (*host)->host;
    struct weft_message packet;
    struct weft_path_segment flight = *wait;
    *host = NULL;
    TRY(weft_history_find_packet(walk->history, weft_host_index(receiver), cause,
                                 walk->path->window, &packet, error));
    if (packet.send_ns == WEFT_TIME_UNKNOWN) {
        walk->path->has_unmatched_packet = true;
        settle(walk, flight, WEFT_PATH_NETWORK, "from an unknown sender");
        return WEFT_OK;
    }
    flight.sender = weft_traces_host(walk->history->traces, packet.sender);
    const char *sender = weft_host_name(flight.sender);
    if (!weft_history_relate_clocks(walk->history, &packet, &flight.uncertainty_ns)) {
        settle(walk, flight, WEFT_PATH_NETWORK,
               describe(walk, "from %s, on an unrelated clock", sender));
        return WEFT_OK;
    }
    flight.begin_ns = MAXIMUM(wait->begin_ns, MINIMUM(packet.send_ns, wait->end_ns));
    settle(walk, flight, WEFT_PATH_NETWORK, describe_route(walk, &flight, receiver));
    wait->end_ns = flight.begin_ns;
    if (wait->begin_ns == wait->end_ns) {
        return WEFT_OK;
    }
    TRY(weft_history_reach(walk->history, packet.sender, host, error));
    note_reached(walk, *host);
    if (!(*host)->recording->has_switches ||
        !weft_tracks_find_send((*host)->tracks, packet.send_cpu, packet.send_ns, cause)) {
        *host = NULL;
        settle(walk, *wait, WEFT_PATH_UNKNOWN,
               describe(walk, "sent by an unknown thread on %s", sender));
    }
    return WEFT_OK;
}

static enum weft_status follow_wake(struct walk *walk, struct weft_path_segment wait,
                                    struct path_host *host, const struct stretch *stretch,
                                    struct weft_error **error)
{
    struct weft_cause cause = stretch->waker;
    /* A packet may be sent in answer to another. Time cannot show that such a chain ends, as wrong
     * clocks let it stand still, but one that is longer than the packets are many is a circle. */
    for (size_t hops = 0; host && cause.kind == WEFT_CAUSE_NETWORK; hops++) {
        if (hops > walk->history->packets.count) {
            settle(walk, wait, WEFT_PATH_UNKNOWN, "packets contradict each other");
            return WEFT_OK;
        }
        blame_reception(walk, &wait, host, &cause, stretch);
        if (wait.begin_ns == wait.end_ns) {
            return WEFT_OK;
        }
        TRY(cross_network(walk, &wait, &host, &cause, error));
    }
    if (host) {
        blame(walk, wait, host, &cause, stretch);
    }
    return WEFT_OK;
}

/* Takes as much of the wait as one thread held the CPU for, and returns where that ends. */
static int64_t blame_holder(struct walk *walk, struct weft_path_segment wait,
                            const struct path_host *host, const struct stretch *stretch)
{
    struct weft_window run;
    const struct weft_thread *holder = NULL;
    const char *detail = NULL;
    if (weft_tracks_find_run(host->tracks, stretch->cpu, wait.begin_ns, &run, &holder)) {
        const bool has_begun = run.begin_ns <= wait.begin_ns;
        wait.end_ns = MINIMUM(wait.end_ns, has_begun ? run.end_ns : run.begin_ns);
        wait.holder = has_begun ? holder : NULL;
    }
    if (wait.holder && wait.holder->is_idle) {
        detail = "CPU still idle";
    } else if (wait.holder) {
        detail = describe(walk, "CPU held by %s (%s)", wait.holder->name ? wait.holder->name : "?",
                          weft_quantity_format(wait.holder->tid, WEFT_UNIT_THREAD,
                                               (char[WEFT_QUANTITY_BYTES]){0}));
    }
    settle(walk, wait,
           stretch->status == WEFT_THREAD_PREEMPTED ? WEFT_PATH_PREEMPTED : WEFT_PATH_WOKEN,
           detail);
    return wait.end_ns;
}

/* Takes the start of a time for which the thread has no stretch, and returns where that ends. */
static int64_t explain_gap(struct walk *walk, struct weft_path_segment gap, struct path_host *host)
{
    const struct weft_thread *thread = gap.thread;
    const struct recording *recording = host->recording;
    const struct weft_window life = weft_thread_life(host->tracks->state, thread);
    const char *detail = NULL;
    if (gap.begin_ns < life.begin_ns) {
        gap.end_ns = MINIMUM(gap.end_ns, life.begin_ns);
        if (thread->parent) {
            hand_over(walk, gap, host, thread->parent);
            return gap.end_ns;
        }
        detail = "before its trace";
    } else if (gap.begin_ns >= life.end_ns) {
        detail = thread->status == WEFT_THREAD_DEAD ? "after its exit" : "after its trace";
    } else {
        gap.end_ns = MINIMUM(gap.end_ns, life.end_ns);
        if (gap.begin_ns < thread->first_scheduled_ns) {
            gap.end_ns = MINIMUM(gap.end_ns, thread->first_scheduled_ns);
            detail = "not yet seen";
        } else {
            detail = recording->has_wakes && recording->has_wait_reasons ? "events are missing"
                                                                         : "off the CPU";
        }
    }
    settle(walk, gap, WEFT_PATH_UNKNOWN, detail);
    return gap.end_ns;
}

static const char *syscall_of(const struct stretch *stretch)
{
    const struct weft_submode *submode = stretch->submode;
    return submode && submode->mode == WEFT_MODE_SYSCALL ? submode->name : NULL;
}

static void enter_wait(struct walk *walk, const struct work *work, const struct stretch *stretch)
{
    struct weft_path *path = walk->path;
    const struct path_wait wait = {work->wait, work->host, work->segment.thread, *stretch};
    bool goes_on = false;
    if (path->waits.count > 0) {
        const struct path_wait *last = &path->waits.items[path->waits.count - 1];
        goes_on = last->outer == wait.outer && last->thread == wait.thread &&
                  last->stretch.span.begin_ns == stretch->span.begin_ns;
    }
    walk->out_of_memory |= !goes_on && !VECTOR_PUSH(&path->waits, wait);
    walk->wait = path->waits.count;
}

/* Pushes the work for the start of what `work` asks about, and sets how far they reach. */
static enum weft_status explain_start(struct walk *walk, struct work work, int64_t *reached_ns,
                                      struct weft_error **error)
{
    struct weft_path_segment part = work.segment;
    struct tracks *tracks = work.host->tracks;
    const struct weft_window span = {part.begin_ns, part.end_ns};
    struct stretch found;
    walk->wait = work.wait;
    const struct stretch *stretch =
        weft_tracks_find_stretch(tracks, part.thread, span, &found) ? &found : NULL;
    if (!stretch || stretch->span.begin_ns > part.begin_ns) {
        part.end_ns = stretch ? MINIMUM(part.end_ns, stretch->span.begin_ns) : part.end_ns;
        *reached_ns = explain_gap(walk, part, work.host);
        return WEFT_OK;
    }
    *reached_ns = part.end_ns = MINIMUM(part.end_ns, stretch->span.end_ns);
    part.syscall = syscall_of(stretch);
    const bool is_retried = weft_retries_follow(&walk->stack.items[walk->stack.count - 1].retries,
                                                walk->history, work.host, &work.segment, &found);
    if (walk->history->keeps_waits && stretch->status != WEFT_THREAD_RUNNING) {
        enter_wait(walk, &work, stretch);
    }
    if (stretch->status == WEFT_THREAD_RUNNING) {
        settle(walk, part, WEFT_PATH_RUNNING, NULL);
    } else if (stretch->status == WEFT_THREAD_PREEMPTED || stretch->status == WEFT_THREAD_WOKEN) {
        *reached_ns = blame_holder(walk, part, work.host, stretch);
    } else if (!is_retried &&
               weft_tracks_has_timed_out(tracks, part.thread, stretch, part.begin_ns)) {
        settle(walk, part, WEFT_PATH_TIMER, NULL);
    } else if (stretch->has_waker) {
        return follow_wake(walk, part, work.host, stretch, error);
    } else {
        settle(walk, part, WEFT_PATH_UNKNOWN, "no wake-up was traced");
    }
    return WEFT_OK;
}

static bool continues(const struct weft_path_segment *last, const struct weft_path_segment *next)
{
    return last->thread == next->thread && last->depth == next->depth &&
           last->state == next->state && last->state != WEFT_PATH_NETWORK &&
           last->detail == next->detail && last->syscall == next->syscall &&
           last->holder == next->holder && last->sector == next->sector;
}

static void append(struct walk *walk, const struct work *work)
{
    const struct weft_path_segment *segment = &work->segment;
    struct weft_path *path = walk->path;
    const size_t count = path->segments.count;
    if (segment->begin_ns == segment->end_ns) {
        return;
    }
    if (walk->history->keeps_waits) {
        walk->out_of_memory |= !VECTOR_PUSH(&path->segments, *segment) ||
                               !VECTOR_PUSH(&path->innermost_waits, work->wait);
    } else if (count > 0 && continues(&path->segments.items[count - 1], segment)) {
        path->segments.items[count - 1].end_ns = segment->end_ns;
    } else {
        walk->out_of_memory |= !VECTOR_PUSH(&path->segments, *segment);
    }
}

static void pop(struct walk *walk)
{
    const struct work *work = &walk->stack.items[--walk->stack.count];
    if (work->host) {
        (void)weft_map_remove(&work->host->being_explained, work->segment.thread->index);
    }
}

enum weft_status weft_path_walk(struct weft_path *path, struct weft_history *history,
                                struct path_host *host, const struct weft_thread *thread,
                                struct weft_error **error)
{
    struct walk walk = {.path = path, .history = history};
    note_reached(&walk, host);
    enter_thread(&walk, host, thread, path->window, 0);
    enum weft_status status = WEFT_OK;
    while (status == WEFT_OK && !walk.out_of_memory && walk.stack.count > 0) {
        const size_t top = walk.stack.count - 1;
        const struct work work = walk.stack.items[top];
        if (work.host && work.segment.begin_ns < work.segment.end_ns) {
            int64_t reached_ns = 0;
            status = explain_start(&walk, work, &reached_ns, error);
            walk.stack.items[top].segment.begin_ns = reached_ns;
        } else {
            append(&walk, &work);
            pop(&walk);
        }
    }
    while (walk.stack.count > 0) {
        pop(&walk);
    }
    VECTOR_RELEASE(&walk.stack);
    for (size_t i = 0; status == WEFT_OK && i < path->hosts.count; i++) {
        status = weft_tracks_check(path->hosts.items[i]->tracks, error);
    }
    return walk.out_of_memory && status == WEFT_OK ? weft_fail_memory(error) : status;
}
