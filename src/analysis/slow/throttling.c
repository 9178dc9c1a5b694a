/* Tells a wait for a cgroup's quota from one for a CPU.
 *
 * Throttling has no tracepoint. The thread leaves ready to run, as if preempted, and comes back
 * after the timer that begins the next period. But the scheduler never idles a CPU that has a
 * thread to run, nor prefers an ordinary thread to a real-time one, and no rival's turn ends just
 * after that timer time and again.
 */
#include <string.h>

#include "analysis/slow/slow.h"

enum {
    LONG_WAIT_NS = 8000000,  /* fair turns are shorter */
    NEXT_TURN_NS = 10000000, /* a busy CPU is taken back at a tick or two after the timer */
    RACE_NS = 100000, /* before Linux 5.18, a thread that is woken as it blocks seems preempted */
    TIMER_PARTS = 3,  /* so at most one wait in so many follows a timer by chance */
    HABIT_BITS = 31,  /* a thread's waits are counted over three times 2 s */
};

struct signs {
    int64_t idle_until_ns; /* the CPU was last seen to idle for long; or INT64_MIN */
    bool is_certain;       /* that the thread was on that CPU's queue meanwhile */
    int64_t timer_ns;      /* the last period's timer in the wait; or INT64_MIN */
    bool follows_timer;
};

/* How the long waits of a thread end, around some time. */
struct habit {
    size_t waits;
    size_t after_timer;
    size_t certain;
};

static void read_timers(const struct survey *survey, struct weft_window wait, struct signs *signs)
{
    uint64_t count = 0;
    struct weft_window timer = {.end_ns = wait.begin_ns};
    struct label label;
    while (weft_track_find(&survey->period_timers, timer.end_ns, &timer, &label) &&
           timer.begin_ns <= wait.end_ns) {
        signs->timer_ns = timer.begin_ns;
        count++;
    }
    signs->follows_timer =
        count > 0 && (uint64_t)wait.end_ns - (uint64_t)signs->timer_ns <=
                         MINIMUM(weft_length_ns(wait) / TIMER_PARTS / count, NEXT_TURN_NS);
}

static struct signs read_signs(const struct weft_slow *slow, const struct path_wait *wait,
                               const struct stretch *stretch)
{
    struct signs signs = {.idle_until_ns = INT64_MIN, .timer_ns = INT64_MIN};
    const struct weft_window span = stretch->span;
    const bool was_running = stretch->status == WEFT_THREAD_PREEMPTED;
    struct weft_window run = {.end_ns = span.begin_ns};
    const struct weft_thread *holder = NULL;
    while (weft_tracks_find_run(wait->host->tracks, stretch->cpu, run.end_ns, &run, &holder) &&
           run.begin_ns < span.end_ns) {
        const struct weft_window shared = {MAXIMUM(run.begin_ns, span.begin_ns),
                                           MINIMUM(run.end_ns, span.end_ns)};
        const bool is_first = was_running && run.begin_ns == span.begin_ns;
        if (holder && holder->is_idle &&
            weft_length_ns(shared) > (is_first ? RACE_NS : SLOW_IDLE_EXIT_NS)) {
            signs.idle_until_ns = shared.end_ns;
            signs.is_certain |= is_first;
        }
    }
    /* Else it may have waited for another CPU, even if it came back to this one. */
    const struct survey *survey = weft_slow_survey(slow, wait->host->host);
    struct label label;
    signs.is_certain |=
        was_running && signs.idle_until_ns != INT64_MIN && survey->has_migrations &&
        !weft_survey_find(survey, wait->thread->tid, NOTE_MIGRATION, span, &run, &label);
    read_timers(survey, span, &signs);
    return signs;
}

static struct habit habit_of(struct weft_slow *slow, const struct path_wait *wait)
{
    const int64_t era = wait->stretch.span.begin_ns / (INT64_C(1) << HABIT_BITS);
    const int64_t key[] = {(int64_t)weft_host_index(wait->host->host), wait->thread->index, era};
    struct interned *entry = weft_intern(&slow->habits, key, sizeof key);
    if (entry && entry->value) {
        return *(const struct habit *)entry->value;
    }
    const int64_t last_era = INT64_MAX >> HABIT_BITS;
    struct weft_window rest = {MAXIMUM(era - 1, -last_era) * (INT64_C(1) << HABIT_BITS),
                               MINIMUM(era + 2, last_era) * (INT64_C(1) << HABIT_BITS)};
    struct habit habit = {0};
    struct stretch stretch;
    while (weft_tracks_find_stretch(wait->host->tracks, wait->thread, rest, &stretch)) {
        if (stretch.cpu >= 0 && weft_length_ns(stretch.span) >= LONG_WAIT_NS) {
            const struct signs signs = read_signs(slow, wait, &stretch);
            /* Where quotas come and go, the waits of other times say nothing. */
            habit.waits += signs.timer_ns != INT64_MIN;
            habit.after_timer += signs.follows_timer;
            habit.certain += signs.is_certain;
        }
        rest.begin_ns = stretch.span.end_ns;
    }
    slow->out_of_memory |=
        !entry || !(entry->value = weft_arena_copy(&slow->arena, &habit, sizeof habit));
    return habit;
}

/* A rival that blocks leaves the CPU of its own accord. */
static bool rival_blocked(const struct path_wait *wait)
{
    struct tracks *tracks = wait->host->tracks;
    const int64_t end_ns = wait->stretch.span.end_ns;
    struct weft_window run;
    const struct weft_thread *rival = NULL;
    struct stretch next;
    return weft_tracks_find_run(tracks, wait->stretch.cpu, end_ns - 1, &run, &rival) && rival &&
           run.begin_ns <= wait->stretch.span.begin_ns &&
           !(weft_tracks_find_stretch(tracks, rival, weft_instant(end_ns), &next) &&
             next.status == WEFT_THREAD_PREEMPTED);
}

static bool is_throttled_beside_rivals(struct weft_slow *slow, const struct path_wait *wait)
{
    const char *cgroup = weft_thread_cgroup(wait->thread, wait->stretch.span.begin_ns);
    if (weft_length_ns(wait->stretch.span) < LONG_WAIT_NS || (cgroup && strcmp(cgroup, "/") == 0) ||
        rival_blocked(wait)) {
        return false;
    }
    const struct habit habit = habit_of(slow, wait);
    return habit.after_timer >= 2 && 3 * habit.after_timer >= 2 * habit.waits;
}

bool weft_slow_gave_way(const struct weft_slow *slow, const struct path_wait *wait)
{
    const struct stretch *stretch = &wait->stretch;
    struct weft_window span;
    struct label label;
    return stretch->status == WEFT_THREAD_PREEMPTED && weft_length_ns(stretch->span) > RACE_NS &&
           weft_survey_find(weft_slow_survey(slow, wait->host->host), wait->thread->tid,
                            NOTE_GIVING_WAY, weft_instant(stretch->span.begin_ns), &span, &label);
}

int64_t weft_slow_throttled_until(struct weft_slow *slow, const struct path_wait *wait)
{
    if (wait->stretch.cpu < 0 || wait->host->recording->is_rtos) {
        return INT64_MIN;
    }
    const struct signs signs = read_signs(slow, wait, &wait->stretch);
    if (weft_slow_gave_way(slow, wait)) {
        return signs.follows_timer ? signs.timer_ns : wait->stretch.span.end_ns;
    }
    if (signs.is_certain) {
        return MAXIMUM(signs.idle_until_ns, signs.follows_timer ? signs.timer_ns : INT64_MIN);
    }
    if (signs.idle_until_ns == INT64_MIN) {
        return signs.follows_timer && is_throttled_beside_rivals(slow, wait) ? signs.timer_ns
                                                                             : INT64_MIN;
    }
    /* A thread that is woken onto an idle CPU may also wait for a hypervisor. */
    if (weft_slow_survey(slow, wait->host->host)->names_timers) {
        return signs.follows_timer ? MAXIMUM(signs.idle_until_ns, signs.timer_ns) : INT64_MIN;
    }
    return habit_of(slow, wait).certain > 0 ? signs.idle_until_ns : INT64_MIN;
}
