/* Which of a thread's wake-ups are releases, and whether they keep a period. */
#include "analysis/tasks/schedule.h"

enum {
    MOST_WAKES_OF_PERIOD = 4,
    /* An interval keeps the period if it is within so many hundredths of it. A few intervals, or
     * ones picked from among others, could do so by chance, and are held to more. */
    USUAL_TOLERANCE = 20,
    STRICT_TOLERANCE = 5,
    FEW_INTERVALS = 5,
    SURE_SCORE = 90,
    /* A rare timeout does not make a busy thread periodic. */
    LEAST_SHARE_OF_WAKES = 16,
    CAREFUL_ROUNDS = 24,
};

/* A step that may be a release. */
struct candidate {
    struct step *step;
    int64_t time_ns;
    int64_t rest_ns; /* since the thread last ran */
    size_t stretch;  /* counts the holes before it */
    bool is_picked;
};

struct fit {
    int64_t period_ns; /* 0 if there is none */
    int64_t jitter_ns;
    unsigned score; /* the lesser share, by count and by time, of the intervals that keep it */
};

struct search {
    struct schedule *schedule;
    VECTOR(struct candidate) candidates;
    VECTOR(int64_t) intervals;
    VECTOR(int64_t) sums;
    int64_t recorded_ns;
};

static int64_t distance(int64_t a, int64_t b)
{
    const uint64_t length = a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
    return (int64_t)MINIMUM(length, (uint64_t)INT64_MAX / 2);
}

static bool keeps(int64_t interval_ns, int64_t period_ns, unsigned tolerance)
{
    return distance(interval_ns, period_ns) <= period_ns / (100 / tolerance);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The median time from a candidate to the one `stride` later; 0 if there are too few. */
static int64_t guess_period(struct search *search, size_t stride)
{
    const struct candidate *all = search->candidates.items;
    search->intervals.count = 0;
    for (size_t i = stride; i < search->candidates.count; i++) {
        if (all[i].stretch == all[i - stride].stretch) {
            search->intervals.items[search->intervals.count++] =
                distance(all[i].time_ns, all[i - stride].time_ns);
        }
    }
    VECTOR_SORT(&search->intervals, compare_times);
    return search->intervals.count < 2 * stride
               ? 0
               : search->intervals.items[(search->intervals.count - 1) / 2];
}

/* After a hole, of the next few the release is the one that follows the longest rest. */
static size_t pick_first(const struct search *search, size_t first, size_t stride)
{
    const struct candidate *all = search->candidates.items;
    size_t best = first;
    for (size_t i = first + 1; stride > 1 && i <= first + stride && i < search->candidates.count &&
                               all[i].stretch == all[first].stretch;
         i++) {
        best = all[i].rest_ns > all[best].rest_ns ? i : best;
    }
    return best >= first + stride ? best - stride : best;
}

static bool ends_stretch(const struct search *search, size_t index)
{
    const struct candidate *all = search->candidates.items;
    return index + 1 == search->candidates.count || all[index + 1].stretch != all[index].stretch;
}

/* The one nearest to a period after `last`, unless that only resumes one that is near enough. */
static size_t pick_next(const struct search *search, size_t last, int64_t period_ns)
{
    const struct candidate *all = search->candidates.items;
    size_t next = last + 1;
    for (; !ends_stretch(search, next); next++) {
        const int64_t interval_ns = distance(all[next].time_ns, all[last].time_ns);
        const int64_t longer_ns = distance(all[next + 1].time_ns, all[last].time_ns);
        if (distance(longer_ns, period_ns) > distance(interval_ns, period_ns) ||
            (keeps(interval_ns, period_ns, USUAL_TOLERANCE) &&
             all[next + 1].rest_ns < all[next].rest_ns)) {
            break;
        }
    }
    return next;
}

/* Picks the releases, and lists the intervals between them. */
static void pick(struct search *search, int64_t period_ns, size_t stride)
{
    struct candidate *all = search->candidates.items;
    for (size_t i = 0; i < search->candidates.count; i++) {
        all[i].is_picked = false;
    }
    search->intervals.count = 0;
    for (size_t last = pick_first(search, 0, stride); last < search->candidates.count;) {
        all[last].is_picked = true;
        if (ends_stretch(search, last)) {
            last = pick_first(search, last + 1, stride);
            continue;
        }
        size_t next = pick_next(search, last, period_ns);
        const int64_t interval_ns = distance(all[next].time_ns, all[last].time_ns);
        /* A thread's first runs, which set it up, are out of step; so are any after its last. */
        const bool is_out_of_step = !keeps(interval_ns, period_ns, USUAL_TOLERANCE);
        if (is_out_of_step && search->intervals.count == 0 && last < 2) {
            all[last].is_picked = false;
        } else if (is_out_of_step && ends_stretch(search, next) && interval_ns < period_ns) {
            next = pick_first(search, next + 1, stride);
        } else {
            search->intervals.items[search->intervals.count++] = interval_ns;
        }
        last = next;
    }
}

/* A mean is moved by one late release at either end, and a median by a pattern in the jitter. This
 * is the median of the means of each half of the intervals that keep the period. */
static int64_t refine_period(struct search *search, int64_t guess_ns, unsigned tolerance)
{
    int64_t *sums = search->sums.items;
    size_t count = 0;
    sums[0] = 0;
    for (size_t i = 0; i < search->intervals.count; i++) {
        const int64_t interval_ns = search->intervals.items[i];
        if (keeps(interval_ns, guess_ns, tolerance) && interval_ns < INT64_MAX / 2 - sums[count]) {
            sums[count + 1] = sums[count] + interval_ns;
            count++;
        }
    }
    const size_t half = (count + 1) / 2;
    search->sums.count = count + 1 - half;
    for (size_t i = 0; i < search->sums.count; i++) {
        sums[i] = sums[i + half] - sums[i];
    }
    VECTOR_SORT(&search->sums, compare_times);
    const size_t middle = search->sums.count / 2;
    const int64_t twice_ns = sums[middle] + sums[search->sums.count - 1 - middle];
    return half > 0 ? (twice_ns / (int64_t)half + 1) / 2 : 0;
}

static struct fit judge(struct search *search, int64_t guess_ns, size_t stride)
{
    const size_t count = search->intervals.count;
    const bool is_strict =
        stride > 1 || count < FEW_INTERVALS || 3 * search->candidates.count > 4 * (count + 3);
    const unsigned tolerance = is_strict ? STRICT_TOLERANCE : USUAL_TOLERANCE;
    size_t kept = 0;
    uint64_t kept_ns = 0;
    uint64_t whole_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t interval_ns = search->intervals.items[i];
        whole_ns += (uint64_t)interval_ns;
        if (keeps(interval_ns, guess_ns, tolerance)) {
            kept++;
            kept_ns += (uint64_t)interval_ns;
        }
    }
    if (kept < (stride > 1 ? FEW_INTERVALS : 2) || kept_ns == 0 ||
        (kept < FEW_INTERVALS && kept_ns < (uint64_t)search->recorded_ns / 4)) {
        return (struct fit){0};
    }
    const unsigned by_count = (unsigned)((uint64_t)kept * 100 / count);
    const unsigned by_time = (unsigned)(100 * (double)kept_ns / (double)whole_ns);
    if (by_count < (is_strict ? 85 : 70) || by_time < 50) {
        return (struct fit){0};
    }
    struct fit fit = {refine_period(search, guess_ns, tolerance), 0, MINIMUM(by_count, by_time)};
    for (size_t i = 0; i < count; i++) {
        fit.jitter_ns = MAXIMUM(fit.jitter_ns, distance(search->intervals.items[i], fit.period_ns));
    }
    return fit;
}

/* An untold gap is a candidate if a run that was counted lies in it. */
static void list_candidates(struct search *search, struct task *task, enum gap last_gap)
{
    size_t stretch = 0;
    search->candidates.count = 0;
    for (size_t i = 0; i < task->steps.count; i++) {
        struct step *step = &task->steps.items[i];
        stretch += step->follows_hole;
        const bool is_candidate =
            step->gap == GAP_UNTOLD
                ? (step->follows_hole ? i > 0 && !step->run[-1].is_hole
                                      : i == 0 || weft_schedule_gap_has(search->schedule, step))
                : step->gap <= last_gap;
        if (is_candidate) {
            const int64_t time_ns = weft_step_release_ns(step);
            search->candidates.items[search->candidates.count++] = (struct candidate){
                step, time_ns, i == 0 ? 0 : distance(time_ns, step[-1].run->end_ns), stretch, true};
        }
    }
}

static struct fit fit_candidates(struct search *search, size_t most_stride)
{
    for (size_t stride = 1; stride <= most_stride; stride++) {
        const int64_t guess_ns = guess_period(search, stride);
        if (guess_ns > 0) {
            pick(search, guess_ns, stride);
            const struct fit fit = judge(search, guess_ns, stride);
            if (fit.period_ns > 0) {
                return fit;
            }
        }
    }
    return (struct fit){0};
}

/* Leaves the releases picked: without a period, every candidate. */
static struct fit fit_task(struct search *search, struct task *task)
{
    /* If all its wake-ups keep a period, their causes do not matter, and may be mistaken. */
    list_candidates(search, task, GAP_THREAD);
    const size_t wake_count = search->candidates.count;
    struct fit fit = fit_candidates(search, 1);
    if (fit.score >= SURE_SCORE && search->intervals.count + 1 >= wake_count - wake_count / 16) {
        return fit;
    }
    size_t tried_count = 0;
    for (enum gap gap = GAP_TIMER; gap <= GAP_THREAD; gap++) {
        list_candidates(search, task, gap);
        const size_t count = search->candidates.count;
        if (count > tried_count && count >= wake_count / LEAST_SHARE_OF_WAKES &&
            (fit = fit_candidates(search, MOST_WAKES_OF_PERIOD)).period_ns > 0) {
            return fit;
        }
        tried_count = count;
    }
    list_candidates(search, task, GAP_THREAD);
    return (struct fit){0};
}

static void settle(struct search *search, struct task *task)
{
    const struct fit fit = fit_task(search, task);
    task->period_ns = fit.period_ns;
    task->jitter_ns = fit.jitter_ns;
    for (size_t i = 0; i < search->candidates.count; i++) {
        const struct candidate *candidate = &search->candidates.items[i];
        candidate->step->is_release = candidate->is_picked;
        task->last_release = candidate->is_picked ? candidate->step : task->last_release;
    }
}

static bool is_idle(const struct task_run *run)
{
    return !run->task;
}

static bool is_not_periodic(const struct task_run *run)
{
    return !run->task || run->task->period_ns == 0;
}

/* A thread that another preempts resumes to the other's period, but less evenly. */
static bool is_more_urgent(struct fit a, struct fit b)
{
    if (b.period_ns == 0 || distance(a.score, b.score) > STRICT_TOLERANCE) {
        return a.score > b.score;
    }
    return keeps(a.period_ns, b.period_ns, STRICT_TOLERANCE) ? a.jitter_ns < b.jitter_ns
                                                             : a.period_ns < b.period_ns;
}

/* RTEMS records switches alone. Under fixed priorities nothing preempts the most urgent thread, so
 * each of its runs is a release. Another was only preempted if all that ran meanwhile was already
 * found to be periodic. So the threads are settled one by one, from the most regular down. */
static void settle_by_urgency(struct search *search)
{
    const struct schedule *schedule = search->schedule;
    for (size_t round = 0; round < CAREFUL_ROUNDS; round++) {
        struct task *best = NULL;
        struct fit best_fit = {0};
        weft_schedule_count(search->schedule, is_not_periodic);
        for (size_t i = 0; i < schedule->tasks.count; i++) {
            struct task *task = schedule->tasks.items[i];
            const struct fit fit = task->period_ns == 0 ? fit_task(search, task) : (struct fit){0};
            if (fit.period_ns > 0 && is_more_urgent(fit, best_fit)) {
                best = task;
                best_fit = fit;
            }
        }
        if (!best) {
            return;
        }
        settle(search, best);
    }
}

/* No thread that can run lets its CPU go idle. */
static void tell_gaps(struct schedule *schedule)
{
    weft_schedule_count(schedule, is_idle);
    for (size_t i = 0; i < schedule->tasks.count; i++) {
        const struct task *task = schedule->tasks.items[i];
        for (size_t k = 0; k < task->steps.count; k++) {
            struct step *step = &task->steps.items[k];
            step->gap = k == 0 || weft_schedule_gap_has(schedule, step) ? GAP_STALL : GAP_PREEMPTED;
        }
    }
}

bool weft_schedule_find_periods(struct schedule *schedule)
{
    struct search search = {.schedule = schedule};
    struct weft_window span = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < schedule->runs.count; i++) {
        span.begin_ns = MINIMUM(span.begin_ns, schedule->runs.items[i].begin_ns);
        span.end_ns = MAXIMUM(span.end_ns, schedule->runs.items[i].end_ns);
    }
    search.recorded_ns = distance(span.end_ns, span.begin_ns);
    size_t most = 1;
    for (size_t i = 0; i < schedule->tasks.count; i++) {
        most = MAXIMUM(most, schedule->tasks.items[i]->steps.count);
    }
    const bool fits = VECTOR_RESERVE(&search.candidates, most) &&
                      VECTOR_RESERVE(&search.intervals, most) &&
                      VECTOR_RESERVE(&search.sums, most + 1);
    const bool is_untold = !schedule->tells_states && !schedule->tells_wakes;
    if (fits && is_untold) {
        settle_by_urgency(&search);
    }
    for (size_t i = 0; fits && i < schedule->tasks.count; i++) {
        if (schedule->tasks.items[i]->period_ns == 0) {
            settle(&search, schedule->tasks.items[i]);
        }
    }
    if (is_untold) {
        tell_gaps(schedule);
    }
    VECTOR_RELEASE(&search.candidates);
    VECTOR_RELEASE(&search.intervals);
    VECTOR_RELEASE(&search.sums);
    return fits;
}
