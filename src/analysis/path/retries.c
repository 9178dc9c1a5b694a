#include "analysis/path/retries.h"

#include "base/windows.h"

enum {
    WAIT_PER_RUN = 5 /* at least, for a run to be only the way back to the futex */
};

static bool has_timed_out(struct tracks *tracks, const struct weft_thread *thread,
                          const struct stretch *wait)
{
    return (wait->has_waker && wait->waker.kind == WEFT_CAUSE_TIMER) ||
           weft_tracks_has_timed_out(tracks, thread, wait, wait->span.begin_ns);
}

/* The wait that follows one which timed out, if the thread did little but go back to its futex. */
static bool find_retry(const struct weft_history *history, const struct path_host *host,
                       const struct weft_path_segment *segment, struct stretch *wait)
{
    const struct weft_thread *thread = segment->thread;
    const struct weft_window first = wait->span;
    uint64_t running_ns = 0;
    do {
        const struct weft_window rest = {wait->span.end_ns, segment->end_ns};
        if (rest.begin_ns >= rest.end_ns ||
            !weft_tracks_find_stretch(host->tracks, thread, rest, wait) ||
            wait->span.begin_ns != rest.begin_ns) {
            return false;
        }
        running_ns += wait->status == WEFT_THREAD_RUNNING ? weft_length_ns(wait->span) : 0;
    } while (wait->status != WEFT_THREAD_BLOCKED);
    return running_ns <= weft_length_ns(first) / WAIT_PER_RUN &&
           wait->span.end_ns <= segment->end_ns &&
           history->share_futex(history->lender, host->host, thread->tid, first, wait->span);
}

/* A thread that is idle at a timeout may have been given its work only after that. */
static bool is_occupied(struct tracks *tracks, const struct weft_thread *thread, int64_t time_ns)
{
    struct stretch then;
    return weft_tracks_find_stretch(tracks, thread, (struct weft_window){time_ns - 1, time_ns},
                                    &then) &&
           (then.status != WEFT_THREAD_BLOCKED || then.is_uninterruptible ||
            has_timed_out(tracks, thread, &then));
}

bool weft_retries_follow(struct retries *retries, const struct weft_history *history,
                         const struct path_host *host, const struct weft_path_segment *segment,
                         struct stretch *wait)
{
    struct tracks *tracks = host->tracks;
    const struct weft_thread *thread = segment->thread;
    if (!history->share_futex || wait->status != WEFT_THREAD_BLOCKED ||
        !has_timed_out(tracks, thread, wait)) {
        return false;
    }
    if (wait->span.end_ns > retries->known_ns) {
        struct stretch last = *wait;
        bool is_retry = false;
        do {
            retries->known_ns = last.span.end_ns;
            is_retry = find_retry(history, host, segment, &last);
        } while (is_retry && has_timed_out(tracks, thread, &last));
        retries->releaser = is_retry && last.has_waker ? last.waker : (struct weft_cause){0};
    }
    if (retries->releaser.kind != WEFT_CAUSE_THREAD ||
        !is_occupied(tracks, retries->releaser.thread, wait->span.end_ns)) {
        return false;
    }
    wait->has_waker = true;
    wait->waker = retries->releaser;
    return true;
}
