/* Cuts a span's path into pieces, each with what held up the span's own thread. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/slow/slow.h"
#include "base/error.h"

enum {
    DETAIL_BYTES = 64,
    KTHREADD_PID = 2,
};

/* What is known of one wait of the path, once a segment has needed it. */
struct verdict {
    bool is_known;
    enum cause cause; /* CAUSE_COUNT if the path beneath it tells */
    const struct lock *lock;
    bool hides_holder; /* a signal ended it, and any thread may send one */
    const char *detail;
    uint32_t lacks;
    int64_t left_ns;
    int64_t throttled_until_ns;
};

struct cutting {
    struct weft_slow *slow;
    struct pick *pick;
    const struct weft_path *path;
    struct verdict *verdicts;               /* by wait */
    VECTOR(const struct path_wait *) chain; /* of the segment at hand, from the outermost in */
};

const char *weft_cause_name(enum cause cause)
{
    static const char *const names[CAUSE_COUNT] = {"running", "preempted", "throttled",
                                                   "lock",    "disk",      "network",
                                                   "timer",   "interrupt", "unknown"};
    return names[cause];
}

static const char *syscall_of(const struct path_wait *wait)
{
    const struct weft_submode *submode = wait->stretch.submode;
    return submode && submode->mode == WEFT_MODE_SYSCALL && submode->native ? submode->native->name
                                                                            : NULL;
}

static bool is_any_of(const char *name, const char *const *names)
{
    while (name && *names && strcmp(name, *names) != 0) {
        names++;
    }
    return name && *names;
}

static bool is_of_kernel(const struct weft_slow *slow, const struct path_host *host,
                         const struct weft_thread *thread)
{
    const struct notes *notes = weft_survey_notes(weft_slow_survey(slow, host->host), thread->tid);
    if (notes && notes->has_called) {
        return false;
    }
    const char *name = thread->name ? thread->name : "";
    return thread->submode->mode == WEFT_MODE_KERNEL || thread->parent_pid == KTHREADD_PID ||
           strchr(name, '/') ||
           (host->recording->has_syscalls && !host->recording->has_few_syscalls);
}

static bool is_in_span(const struct nest *nest, const char *name)
{
    while (nest && strcmp(nest->name, name) != 0) {
        nest = nest->outer;
    }
    return nest != NULL;
}

/* Databases and runtimes build their locks of semaphores, condition variables and signals. What
 * gives those away is the waker: it is serving another request, not this one. */
static bool is_held_by_peer(const struct cutting *cutting, const struct path_wait *wait)
{
    const struct survey *survey = weft_slow_survey(cutting->slow, wait->host->host);
    const struct weft_cause *waker = &wait->stretch.waker;
    const struct weft_window then = {waker->time_ns - 1, weft_instant(waker->time_ns).end_ns};
    const char *name = cutting->pick->kind->name;
    struct weft_window call;
    struct label label;
    return (weft_call_is_futex(syscall_of(wait)) ||
            weft_survey_find(survey, waker->thread->tid, NOTE_SIGNAL, then, &call, &label)) &&
           is_in_span(weft_survey_nest_at(survey, waker->thread->tid, then.begin_ns), name) &&
           is_in_span(weft_survey_nest_at(survey, wait->thread->tid, then.begin_ns), name);
}

static const char *describe_lock(struct weft_slow *slow, const struct lock *lock)
{
    char text[DETAIL_BYTES];
    (void)snprintf(text, sizeof text, "%s 0x%" PRIx64, lock->kind, lock->address);
    return weft_slow_keep(slow, text);
}

static void judge_sleep(const struct cutting *cutting, const struct path_wait *wait,
                        struct verdict *verdict)
{
    static const char *const locking[] = {"flock", "fcntl", "fcntl64", "semop", "semtimedop", NULL};
    static const char *const awaiting[] = {"vfork",  "clone",      "clone3",
                                           "execve", "exit_group", NULL};
    const struct survey *survey = weft_slow_survey(cutting->slow, wait->host->host);
    const struct stretch *stretch = &wait->stretch;
    const char *syscall = syscall_of(wait);
    const bool is_by_program = stretch->has_waker && stretch->waker.kind == WEFT_CAUSE_THREAD &&
                               !is_of_kernel(cutting->slow, wait->host, stretch->waker.thread);
    struct weft_window span;
    struct label label;
    const struct lock *lock = NULL;
    if (weft_survey_find(survey, wait->thread->tid, NOTE_CONTENTION, stretch->span, &span,
                         &label) ||
        weft_survey_find(survey, wait->thread->tid, NOTE_FUTEX, stretch->span, &span, &label)) {
        lock = survey->locks.locks.items[label.name];
    }
    const bool excludes = lock && label.state == FUTEX_AS_LOCK && weft_lock_excludes(lock);
    verdict->hides_holder =
        (excludes || is_any_of(syscall, locking)) &&
        weft_survey_find(survey, wait->thread->tid, NOTE_SIGNALLED, stretch->span, &span, &label);
    verdict->cause = CAUSE_LOCK;
    if (excludes || (lock && is_by_program && is_held_by_peer(cutting, wait))) {
        verdict->lock = lock;
        verdict->detail = describe_lock(cutting->slow, lock);
    } else if (is_any_of(syscall, locking) ||
               (weft_call_is_futex(syscall) && !survey->locks.has_futex_arguments)) {
        verdict->detail = syscall;
    } else if (is_by_program && stretch->is_uninterruptible && !is_any_of(syscall, awaiting)) {
        /* One program ends another's deep sleep by unlocking something: if no mutex, a page. */
        verdict->cause = survey->locks.has_contention ? CAUSE_LOCK : CAUSE_UNKNOWN;
        verdict->detail =
            survey->locks.has_contention ? "in the kernel" : "perhaps a lock in the kernel";
        verdict->lacks = 1U << LACKS_CONTENTION;
    } else if (is_by_program && is_held_by_peer(cutting, wait)) {
        verdict->detail = "of the program's own";
    } else if (is_by_program && !wait->host->recording->has_syscalls) {
        verdict->cause = CAUSE_UNKNOWN;
        verdict->detail = "a lock, or work for it";
        verdict->lacks = 1U << LACKS_SYSCALLS;
    } else {
        verdict->cause = CAUSE_COUNT;
    }
}

static const struct verdict *verdict_of(const struct cutting *cutting, const struct path_wait *wait)
{
    struct verdict *verdict = &cutting->verdicts[wait - cutting->path->waits.items];
    const struct stretch *stretch = &wait->stretch;
    if (verdict->is_known) {
        return verdict;
    }
    *verdict = (struct verdict){true, CAUSE_COUNT, .left_ns = stretch->span.begin_ns,
                                .throttled_until_ns = INT64_MIN};
    if (stretch->status == WEFT_THREAD_BLOCKED) {
        judge_sleep(cutting, wait, verdict);
        return verdict;
    }
    struct stretch before;
    if (stretch->status == WEFT_THREAD_WOKEN &&
        weft_tracks_find_stretch(wait->host->tracks, wait->thread,
                                 weft_instant(stretch->span.begin_ns - 1), &before) &&
        before.status == WEFT_THREAD_BLOCKED) {
        verdict->left_ns = before.span.begin_ns;
    }
    verdict->throttled_until_ns = weft_slow_throttled_until(cutting->slow, wait);
    return verdict;
}

/* The thread at a level of the chain; past its end, that of the segment. */
static struct place place_at(const struct cutting *cutting, const struct weft_path_segment *segment,
                             size_t level)
{
    if (level >= cutting->chain.count) {
        return (struct place){segment->host, segment->thread, segment->thread->tid,
                              WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
    }
    const struct path_wait *wait = cutting->chain.items[level];
    return (struct place){wait->host->host, wait->thread, wait->thread->tid,
                          verdict_of(cutting, wait)->left_ns, WEFT_TIME_UNKNOWN};
}

static void set_culprit(struct piece *piece, struct place by)
{
    piece->by = by;
    piece->cgroup = weft_thread_cgroup(by.thread, piece->window.begin_ns);
}

static void add_piece(const struct cutting *cutting, const struct piece *piece)
{
    cutting->pick->ns[piece->cause] += piece->ns;
    cutting->slow->out_of_memory |= piece->ns > 0 && !VECTOR_PUSH(&cutting->slow->pieces, *piece);
}

/* Gives `piece` the cause that the segment has by itself, but for throttling. */
static void read_state(const struct cutting *cutting, const struct weft_path_segment *segment,
                       const struct path_wait *wait, struct piece *piece)
{
    static const enum cause causes[] = {
        [WEFT_PATH_UNKNOWN] = CAUSE_UNKNOWN,     [WEFT_PATH_RUNNING] = CAUSE_RUNNING,
        [WEFT_PATH_PREEMPTED] = CAUSE_PREEMPTED, [WEFT_PATH_WOKEN] = CAUSE_PREEMPTED,
        [WEFT_PATH_TIMER] = CAUSE_TIMER,         [WEFT_PATH_DISK] = CAUSE_DISK,
        [WEFT_PATH_NETWORK] = CAUSE_NETWORK,     [WEFT_PATH_INTERRUPT] = CAUSE_INTERRUPT,
    };
    const struct recording *recording =
        cutting->slow->history->hosts[weft_host_index(segment->host)]->recording;
    const struct weft_cause *waker = wait && wait->stretch.has_waker ? &wait->stretch.waker : NULL;
    const bool is_deep = wait && wait->stretch.is_uninterruptible;
    piece->cause = causes[segment->state];
    piece->is_unmatched = piece->cause == CAUSE_NETWORK && !segment->sender;
    piece->detail =
        piece->cause == CAUSE_PREEMPTED ? NULL : weft_slow_keep(cutting->slow, segment->detail);
    if (piece->cause == CAUSE_UNKNOWN && is_deep && waker && waker->kind == WEFT_CAUSE_DISK) {
        piece->cause = CAUSE_DISK;
        piece->detail = "in the block layer, before the disk had the request";
    } else if (piece->cause == CAUSE_INTERRUPT && waker && waker->kind == WEFT_CAUSE_INTERRUPT &&
               (!waker->interrupt ||
                (is_deep ? !recording->has_disk_completions : !recording->has_timers))) {
        piece->cause = CAUSE_UNKNOWN;
        piece->detail = "woken by an interrupt";
    } else if (piece->cause == CAUSE_PREEMPTED && segment->holder && segment->holder->is_idle) {
        const bool is_brief = piece->ns <= SLOW_IDLE_EXIT_NS;
        piece->cause = is_brief ? CAUSE_PREEMPTED : CAUSE_UNKNOWN;
        piece->detail =
            is_brief ? "it was waking from idle" : "ready to run, but its CPU stayed idle";
    }
    if (piece->cause == CAUSE_UNKNOWN) {
        piece->lacks =
            1U << LACKS_WAKES | (wait ? 1U << (is_deep ? LACKS_DISKS : LACKS_TIMERS) : 0);
    }
}

/* Moves to another piece the time that a track's notes take of a running one. */
static void carve(const struct cutting *cutting, const struct weft_path_segment *segment,
                  enum note_kind kind, struct piece *running)
{
    const struct survey *survey = weft_slow_survey(cutting->slow, segment->host);
    struct piece piece = *running;
    struct weft_window rest = running->window;
    struct weft_window span;
    struct label label;
    uint64_t longest_ns = 0;
    uint32_t name = 0;
    piece.ns = 0;
    while (weft_survey_find(survey, segment->thread->tid, kind, rest, &span, &label)) {
        const uint64_t ns = weft_length_ns((struct weft_window){
            MAXIMUM(span.begin_ns, rest.begin_ns), MINIMUM(span.end_ns, rest.end_ns)});
        piece.ns += ns;
        name = ns > longest_ns ? label.name : name;
        longest_ns = MAXIMUM(longest_ns, ns);
        rest.begin_ns = span.end_ns;
    }
    if (piece.ns > 0) {
        piece.ns = MINIMUM(piece.ns, running->ns);
        running->ns -= piece.ns;
        piece.cause = kind == NOTE_INTERRUPT ? CAUSE_INTERRUPT : CAUSE_LOCK;
        piece.detail = kind == NOTE_INTERRUPT
                           ? survey->sites.texts.by_number.items[name]->bytes
                           : describe_lock(cutting->slow, survey->locks.locks.items[name]);
        add_piece(cutting, &piece);
    }
}

/* The wait at `level` has a cause of its own, whatever lies beneath it. */
static void cut_at_wait(const struct cutting *cutting, const struct weft_path_segment *segment,
                        size_t level, struct piece piece)
{
    const struct path_wait *const *chain = cutting->chain.items;
    const struct verdict *verdict = verdict_of(cutting, chain[level]);
    const enum cause beneath = piece.cause;
    piece.host = chain[level]->host->host;
    piece.cause = verdict->cause;
    piece.detail = verdict->detail;
    piece.lacks = verdict->lacks;
    piece.syscall = syscall_of(chain[level]);
    /* In a queue for a lock, the waker held it only once it had stopped waiting too. */
    while (verdict->lock && !verdict_of(cutting, chain[level])->hides_holder &&
           level + 1 < cutting->chain.count &&
           verdict_of(cutting, chain[level + 1])->lock == verdict->lock &&
           place_at(cutting, segment, level + 2).thread != chain[level + 1]->thread) {
        level++;
    }
    struct place by = place_at(cutting, segment, level + 1);
    piece.hides_holder = verdict_of(cutting, chain[level])->hides_holder;
    if (by.thread != chain[level]->thread && !piece.hides_holder) {
        const struct verdict *own =
            level + 1 < cutting->chain.count ? verdict_of(cutting, chain[level + 1]) : NULL;
        by.waking_ns = chain[level]->stretch.waker.time_ns;
        set_culprit(&piece, by);
        piece.behind = weft_cause_name(own && own->cause != CAUSE_COUNT ? own->cause : beneath);
    }
    add_piece(cutting, &piece);
}

/* The innermost other program on the path; or a kernel thread, if it is that which takes long. */
static void blame_helper(const struct cutting *cutting, const struct weft_path_segment *segment,
                         struct piece *piece)
{
    for (size_t level = cutting->chain.count; level > 0; level--) {
        const struct place place = place_at(cutting, segment, level);
        const struct path_host *host = cutting->slow->history->hosts[weft_host_index(place.host)];
        const bool is_waiting = level < cutting->chain.count;
        if (place.thread != piece->own.thread &&
            (is_waiting || place.thread != cutting->chain.items[level - 1]->thread) &&
            (piece->cause == CAUSE_RUNNING || !is_of_kernel(cutting->slow, host, place.thread))) {
            set_culprit(piece, place);
            piece->syscall = is_waiting ? syscall_of(cutting->chain.items[level]) : NULL;
            return;
        }
    }
}

/* Any sleep that a program asks for can be interrupted. */
static bool is_imposed(const struct weft_slow *slow, const struct path_wait *wait)
{
    return wait && wait->stretch.is_uninterruptible &&
           !is_of_kernel(slow, wait->host, wait->thread);
}

static void cut_segment(const struct cutting *cutting, const struct weft_path_segment *segment,
                        struct place own)
{
    const size_t count = cutting->chain.count;
    const struct path_wait *last = count > 0 ? cutting->chain.items[count - 1] : NULL;
    const struct path_wait *wait = last && last->thread == segment->thread ? last : NULL;
    struct piece piece = {
        .window = {segment->begin_ns, segment->end_ns}, .host = segment->host, .own = own};
    piece.ns = weft_length_ns(piece.window);
    if (count > 0 && cutting->chain.items[0]->thread == own.thread) {
        piece.own = place_at(cutting, segment, 0);
        piece.syscall = syscall_of(cutting->chain.items[0]);
    }
    read_state(cutting, segment, wait, &piece);
    if (piece.cause == CAUSE_TIMER && !piece.detail && is_imposed(cutting->slow, wait)) {
        piece.detail = "a pause that the kernel imposed";
    }
    const int64_t until_ns = wait ? verdict_of(cutting, wait)->throttled_until_ns : INT64_MIN;
    for (size_t level = 0; level < count; level++) {
        if (verdict_of(cutting, cutting->chain.items[level])->cause != CAUSE_COUNT) {
            piece.cause = until_ns > segment->begin_ns ? CAUSE_THROTTLED : piece.cause;
            cut_at_wait(cutting, segment, level, piece);
            return;
        }
    }
    if (piece.cause != CAUSE_NETWORK) {
        blame_helper(cutting, segment, &piece);
    }
    if (until_ns > segment->begin_ns) {
        struct piece throttled = piece;
        piece.window.begin_ns = throttled.window.end_ns = MINIMUM(until_ns, segment->end_ns);
        piece.ns -= throttled.ns = weft_length_ns(throttled.window);
        throttled.cause = CAUSE_THROTTLED;
        const bool is_real_time = weft_slow_gave_way(cutting->slow, wait);
        throttled.cgroup =
            is_real_time ? NULL : weft_thread_cgroup(segment->thread, segment->begin_ns);
        throttled.detail = is_real_time ? "real-time budget" : NULL;
        throttled.lacks = 0;
        add_piece(cutting, &throttled);
    }
    if (piece.cause == CAUSE_PREEMPTED && segment->holder && !segment->holder->is_idle) {
        set_culprit(&piece, (struct place){segment->host, segment->holder, segment->holder->tid,
                                           WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN});
    } else if (piece.cause == CAUSE_RUNNING) {
        carve(cutting, segment, NOTE_INTERRUPT, &piece);
        carve(cutting, segment, NOTE_CONTENTION, &piece);
    }
    add_piece(cutting, &piece);
}

static bool list_chain(struct cutting *cutting, size_t innermost)
{
    const struct path_wait *waits = cutting->path->waits.items;
    size_t count = 0;
    for (size_t wait = innermost; wait > 0; wait = waits[wait - 1].outer) {
        count++;
    }
    if (!VECTOR_RESERVE(&cutting->chain, count)) {
        return false;
    }
    cutting->chain.count = count;
    for (size_t wait = innermost; wait > 0; wait = waits[wait - 1].outer) {
        cutting->chain.items[--count] = &waits[wait - 1];
    }
    return true;
}

static enum weft_status cut_path(struct cutting *cutting, struct place own,
                                 struct weft_error **error)
{
    const struct weft_path *path = cutting->path;
    cutting->verdicts = calloc(path->waits.count + 1, sizeof *cutting->verdicts);
    bool fits = cutting->verdicts != NULL;
    for (size_t i = 0; fits && i < path->segments.count; i++) {
        fits = list_chain(cutting, path->innermost_waits.items[i]);
        if (fits) {
            cut_segment(cutting, &path->segments.items[i], own);
        }
    }
    free(cutting->verdicts);
    VECTOR_RELEASE(&cutting->chain);
    for (size_t i = 0; i < path->hosts.count; i++) {
        TRY(weft_tracks_check(path->hosts.items[i]->tracks, error));
    }
    return fits ? WEFT_OK : weft_fail_memory(error);
}

/* After a signal the thread goes back to its lock, and that wait shows the holder. */
static void find_hidden_holders(struct piece *pieces, size_t count)
{
    const struct piece *later = NULL;
    while (count-- > 0) {
        struct piece *piece = &pieces[count];
        if (piece->hides_holder && later && later->detail == piece->detail) {
            struct place by = later->by;
            by.left_ns = WEFT_TIME_UNKNOWN;
            set_culprit(piece, by);
        } else if (piece->cause == CAUSE_LOCK && piece->by.thread) {
            later = piece;
        }
    }
}

enum weft_status weft_slow_cut(struct weft_slow *slow, struct pick *pick, struct weft_error **error)
{
    const struct weft_slow_span *span = &pick->path;
    struct cutting cutting = {.slow = slow, .pick = pick};
    struct place own = {span->host, NULL, span->tid, WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
    struct path_host *host = NULL;
    TRY(weft_history_reach(slow->history, weft_host_index(span->host), &host, error));
    if (host->recording->has_switches) {
        TRY(weft_history_find_thread(host, span->tid, span->window, &own.thread, error));
    }
    pick->first_piece = slow->pieces.count;
    if (own.thread) {
        struct weft_path *path = NULL;
        TRY(weft_path_create(slow->history, span->host, span->tid, span->window, &path, error));
        cutting.path = path;
        const enum weft_status status = cut_path(&cutting, own, error);
        weft_path_destroy(path);
        TRY(status);
    } else {
        add_piece(&cutting,
                  &(struct piece){span->window, weft_length_ns(span->window), CAUSE_UNKNOWN, false,
                                  1U << LACKS_SWITCHES, span->host, own,
                                  .detail = host->recording->has_switches
                                                ? "the scheduler never names its thread"
                                                : NULL});
    }
    pick->piece_count = slow->pieces.count - pick->first_piece;
    if (pick->piece_count > 0) {
        find_hidden_holders(&slow->pieces.items[pick->first_piece], pick->piece_count);
    }
    return slow->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}
