/* Follows wakes from thread to thread, and packets from host to host.
 *
 * Chains are long, so the work is a stack of errands, with the earliest on top.
 */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/path/history.h"
#include "base/error.h"

enum {
    DETAIL_BYTES = 256,
    HANDOFF_NS = 50000,
    HANDOFF_PARTS = 5,
};

/* With a timeline, it asks for the path of the segment's thread over the segment's time. Without
 * one, the segment is final. */
struct errand {
    struct weft_path_segment segment;
    struct timeline *timeline;
};

struct walk {
    struct weft_path *path;
    struct weft_history *history;
    VECTOR(struct errand) errands;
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
    walk->out_of_memory |= !VECTOR_PUSH(&walk->errands, (struct errand){segment, NULL});
}

static void note_reached(struct walk *walk, const struct timeline *timeline)
{
    for (size_t i = 0; i < walk->path->timelines.count; i++) {
        if (walk->path->timelines.items[i] == timeline) {
            return;
        }
    }
    walk->out_of_memory |= !VECTOR_PUSH(&walk->path->timelines, timeline);
}

static void enter_thread(struct walk *walk, struct timeline *timeline,
                         const struct weft_thread *thread, struct weft_window span, uint32_t depth)
{
    const struct weft_path_segment segment = {
        .begin_ns = span.begin_ns,
        .end_ns = span.end_ns,
        .host = timeline->host,
        .thread = thread,
        .depth = depth,
        .uncertainty_ns = WEFT_TIME_UNKNOWN,
        .sector = -1,
    };
    const bool pushed = VECTOR_PUSH(&walk->errands, (struct errand){segment, timeline});
    timeline->threads.items[thread->index].is_being_explained = pushed;
    walk->out_of_memory |= !pushed;
}

static void hand_over(struct walk *walk, struct weft_path_segment wait, struct timeline *timeline,
                      const struct weft_thread *thread)
{
    if (timeline->threads.items[thread->index].is_being_explained) {
        settle(walk, wait, WEFT_PATH_UNKNOWN, "wake-ups contradict each other");
    } else {
        enter_thread(walk, timeline, thread, (struct weft_window){wait.begin_ns, wait.end_ns},
                     wait.depth + 1);
    }
}

static bool is_doubtful(const struct timeline *timeline, const struct weft_cause *cause)
{
    const struct tenure *tenure = weft_timeline_tenure(timeline, cause->cpu, cause->time_ns);
    return tenure && !tenure->thread && tenure->span.begin_ns <= cause->time_ns;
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
                       const struct timeline *timeline, const struct weft_cause *cause,
                       const struct stretch *blocked)
{
    if (cause->source_ns == WEFT_TIME_UNKNOWN) {
        walk->path->has_unseen_request = true;
        settle(walk, wait, WEFT_PATH_DISK, NULL);
        return;
    }
    const struct disk_line *disk = weft_disk_line(&timeline->disks, cause->device);
    const char *name =
        describe(walk, "%s",
                 weft_disk_label(timeline->state, cause->device, (char[WEFT_QUANTITY_BYTES]){0}));
    wait.sector = cause->sector <= INT64_MAX ? (int64_t)cause->sector : -1;
    if (!timeline->recording->has_disk_issues || !name) {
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
    size_t count = weft_disk_line_count_before(disk, busy_ns);
    while (wait.begin_ns < wait.end_ns) {
        settle_end(walk, &wait, busy_ns, WEFT_PATH_DISK, name);
        const struct weft_window *earlier = count > 0 ? &disk->busy.items[--count] : NULL;
        const int64_t pause_ns =
            MAXIMUM(earlier ? earlier->end_ns : INT64_MIN, blocked->span.begin_ns);
        if (!is_handoff(blocked, pause_ns, busy_ns)) {
            settle_end(walk, &wait, blocked->is_uninterruptible ? pause_ns : INT64_MIN,
                       WEFT_PATH_UNKNOWN, idle);
        }
        busy_ns = earlier ? earlier->begin_ns : INT64_MIN;
    }
}

/* For any cause but a packet. */
static void blame(struct walk *walk, struct weft_path_segment wait, struct timeline *timeline,
                  const struct weft_cause *cause, const struct stretch *blocked)
{
    const bool is_remote = timeline->host != wait.host;
    if (cause->kind == WEFT_CAUSE_TIMER) {
        settle(walk, wait, WEFT_PATH_TIMER,
               is_remote ? describe(walk, "on %s", weft_host_name(timeline->host)) : NULL);
    } else if (cause->kind == WEFT_CAUSE_DISK) {
        blame_disk(walk, wait, timeline, cause, blocked);
    } else if (cause->kind == WEFT_CAUSE_INTERRUPT && cause->interrupt) {
        settle(walk, wait, WEFT_PATH_INTERRUPT, cause->interrupt->name);
    } else if (cause->kind == WEFT_CAUSE_UNKNOWN && cause->thread) {
        settle(walk, wait, WEFT_PATH_UNKNOWN,
               "woken by an interrupt or a fault that was not traced");
    } else if (cause->kind == WEFT_CAUSE_UNKNOWN || is_doubtful(timeline, cause)) {
        settle(walk, wait, WEFT_PATH_UNKNOWN, "woken by an unknown thread");
    } else if (cause->kind == WEFT_CAUSE_INTERRUPT) {
        settle(walk, wait, WEFT_PATH_INTERRUPT,
               timeline->recording->has_timers ? "not traced" : "not traced, perhaps a timer");
    } else {
        hand_over(walk, wait, timeline, cause->thread);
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
                            const struct timeline *timeline, const struct weft_cause *reception,
                            const struct stretch *blocked)
{
    const char *name = reception->interrupt && reception->interrupt->name
                           ? reception->interrupt->name
                           : "a packet's reception";
    if (reception->source_ns != WEFT_TIME_UNKNOWN &&
        !is_handoff(blocked, reception->source_ns, reception->time_ns)) {
        settle_end(walk, wait, reception->source_ns, WEFT_PATH_INTERRUPT,
                   timeline->host == wait->host
                       ? name
                       : describe(walk, "%s on %s", name, weft_host_name(timeline->host)));
    }
}

/* Gives the end of `*wait` to the packet that `*cause` received. If some of it is left, the
 * timeline and cause become those of the sending; else `*cause` is NULL. */
static enum weft_status cross_network(struct walk *walk, struct weft_path_segment *wait,
                                      struct timeline **timeline, const struct weft_cause **cause,
                                      struct weft_error **error)
{
    const struct weft_cause *reception = *cause;
    struct weft_message packet;
    struct weft_path_segment flight = *wait;
    *cause = NULL;
    TRY(weft_history_find_packet(walk->history, weft_host_index((*timeline)->host), reception,
                                 &packet, error));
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
    settle(walk, flight, WEFT_PATH_NETWORK, describe_route(walk, &flight, (*timeline)->host));
    wait->end_ns = flight.begin_ns;
    if (wait->begin_ns == wait->end_ns) {
        return WEFT_OK;
    }
    TRY(weft_history_timeline(walk->history, packet.sender, timeline, error));
    note_reached(walk, *timeline);
    *cause = weft_timeline_send(*timeline, packet.send_cpu, packet.send_ns);
    if (!*cause) {
        settle(walk, *wait, WEFT_PATH_UNKNOWN,
               describe(walk, "sent by an unknown thread on %s", sender));
    }
    return WEFT_OK;
}

static enum weft_status follow_wake(struct walk *walk, struct weft_path_segment wait,
                                    struct timeline *timeline, const struct stretch *stretch,
                                    struct weft_error **error)
{
    const struct weft_cause *cause = &timeline->wakes.items[stretch->wake - 1];
    /* A packet may be sent in answer to another. Time cannot show that such a chain ends, as wrong
     * clocks let it stand still, but one that is longer than the packets are many is a circle. */
    for (size_t hops = 0; cause && cause->kind == WEFT_CAUSE_NETWORK; hops++) {
        if (hops > walk->history->packets.count) {
            settle(walk, wait, WEFT_PATH_UNKNOWN, "packets contradict each other");
            return WEFT_OK;
        }
        blame_reception(walk, &wait, timeline, cause, stretch);
        if (wait.begin_ns == wait.end_ns) {
            return WEFT_OK;
        }
        TRY(cross_network(walk, &wait, &timeline, &cause, error));
    }
    if (cause) {
        blame(walk, wait, timeline, cause, stretch);
    }
    return WEFT_OK;
}

/* Takes as much of the wait as one thread held the CPU for, and returns where that ends. */
static int64_t blame_holder(struct walk *walk, struct weft_path_segment wait,
                            const struct timeline *timeline, const struct stretch *stretch)
{
    const struct tenure *tenure = weft_timeline_tenure(timeline, stretch->cpu, wait.begin_ns);
    const char *detail = NULL;
    if (tenure && tenure->span.begin_ns > wait.begin_ns) {
        wait.end_ns = MINIMUM(wait.end_ns, tenure->span.begin_ns);
    } else if (tenure) {
        wait.end_ns = MINIMUM(wait.end_ns, tenure->span.end_ns);
        wait.holder = tenure->thread;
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
static int64_t explain_gap(struct walk *walk, struct weft_path_segment gap,
                           struct timeline *timeline)
{
    const struct weft_thread *thread = gap.thread;
    const struct recording *recording = timeline->recording;
    const struct weft_window life = weft_timeline_life(timeline, thread);
    const char *detail = NULL;
    if (gap.begin_ns < life.begin_ns) {
        gap.end_ns = MINIMUM(gap.end_ns, life.begin_ns);
        if (thread->parent) {
            hand_over(walk, gap, timeline, thread->parent);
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
    const struct weft_submode *submode =
        stretch->submode ? weft_submode_settled(stretch->submode) : NULL;
    return submode && submode->mode == WEFT_MODE_SYSCALL ? submode->name : NULL;
}

/* Pushes the errands for the start of what `errand` asks about, and sets how far they reach. */
static enum weft_status explain_start(struct walk *walk, struct errand errand, int64_t *reached_ns,
                                      struct weft_error **error)
{
    struct weft_path_segment part = errand.segment;
    const struct stretch *stretch =
        weft_timeline_stretch(errand.timeline, part.thread, part.begin_ns);
    if (!stretch || stretch->span.begin_ns > part.begin_ns) {
        part.end_ns = stretch ? MINIMUM(part.end_ns, stretch->span.begin_ns) : part.end_ns;
        *reached_ns = explain_gap(walk, part, errand.timeline);
        return WEFT_OK;
    }
    *reached_ns = part.end_ns = MINIMUM(part.end_ns, stretch->span.end_ns);
    part.syscall = syscall_of(stretch);
    if (stretch->status == WEFT_THREAD_RUNNING) {
        settle(walk, part, WEFT_PATH_RUNNING, NULL);
    } else if (stretch->status == WEFT_THREAD_PREEMPTED || stretch->status == WEFT_THREAD_WOKEN) {
        *reached_ns = blame_holder(walk, part, errand.timeline, stretch);
    } else if (stretch->has_timed_out) {
        settle(walk, part, WEFT_PATH_TIMER, NULL);
    } else if (stretch->wake > 0) {
        return follow_wake(walk, part, errand.timeline, stretch, error);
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

static void append(struct walk *walk, const struct weft_path_segment *segment)
{
    struct weft_path *path = walk->path;
    const size_t count = path->segments.count;
    if (segment->begin_ns == segment->end_ns) {
        return;
    }
    if (count > 0 && continues(&path->segments.items[count - 1], segment)) {
        path->segments.items[count - 1].end_ns = segment->end_ns;
    } else {
        walk->out_of_memory |= !VECTOR_PUSH(&path->segments, *segment);
    }
}

static void pop(struct walk *walk)
{
    const struct errand *errand = &walk->errands.items[--walk->errands.count];
    if (errand->timeline) {
        errand->timeline->threads.items[errand->segment.thread->index].is_being_explained = false;
    }
}

enum weft_status weft_path_walk(struct weft_path *path, struct weft_history *history,
                                struct timeline *timeline, const struct weft_thread *thread,
                                struct weft_error **error)
{
    struct walk walk = {.path = path, .history = history};
    note_reached(&walk, timeline);
    enter_thread(&walk, timeline, thread, path->window, 0);
    enum weft_status status = WEFT_OK;
    while (status == WEFT_OK && !walk.out_of_memory && walk.errands.count > 0) {
        const size_t top = walk.errands.count - 1;
        const struct errand errand = walk.errands.items[top];
        if (errand.timeline && errand.segment.begin_ns < errand.segment.end_ns) {
            int64_t reached_ns = 0;
            status = explain_start(&walk, errand, &reached_ns, error);
            walk.errands.items[top].segment.begin_ns = reached_ns;
        } else {
            append(&walk, &errand.segment);
            pop(&walk);
        }
    }
    while (walk.errands.count > 0) {
        pop(&walk);
    }
    VECTOR_RELEASE(&walk.errands);
    return walk.out_of_memory ? weft_fail_memory(error) : status;
}
