#include "analysis/tasks/schedule.h"

#include <string.h>

#include "base/bisect.h"

struct task *weft_schedule_task(struct schedule *schedule, const struct weft_thread *thread)
{
    struct task *task = weft_map_get(&schedule->tasks_by_thread, (uintptr_t)thread);
    if (task) {
        return task;
    }
    task = malloc(sizeof *task);
    if (!task || !VECTOR_PUSH(&schedule->tasks, task)) {
        free(task);
        return NULL;
    }
    *task = (struct task){thread, .priority = WEFT_NO_NUMBER, .stack_free_bytes = WEFT_NO_NUMBER,
                          .stack_size_bytes = WEFT_NO_NUMBER};
    return weft_map_put(&schedule->tasks_by_thread, (uintptr_t)thread, task) ? task : NULL;
}

static enum gap gap_of(const struct weft_fact *wait)
{
    const enum weft_cause_kind cause = wait->cause ? wait->cause->kind : WEFT_CAUSE_UNKNOWN;
    if (wait->status == WEFT_THREAD_PREEMPTED) {
        return GAP_PREEMPTED;
    }
    if (cause == WEFT_CAUSE_TIMER) {
        return GAP_TIMER;
    }
    if (wait->status == WEFT_THREAD_NEW || cause == WEFT_CAUSE_DISK ||
        wait->flags & WEFT_FACT_IS_UNINTERRUPTIBLE) {
        return GAP_STALL;
    }
    return cause == WEFT_CAUSE_THREAD ? GAP_THREAD : GAP_INTERRUPT;
}

/* A lock's holder borrows priorities now and then, so a thread's own is that of most wake-ups. */
static void vote(struct task *task, int64_t priority)
{
    if (task->priority_votes == 0 || task->priority == priority) {
        task->priority = priority;
        task->priority_votes++;
    } else {
        task->priority_votes--;
    }
}

bool weft_schedule_add(struct schedule *schedule, const struct weft_fact *fact)
{
    const struct weft_thread *thread = fact->activity.thread;
    struct task *task = NULL;
    if (thread && !weft_thread_is_idle(thread) && !(task = weft_schedule_task(schedule, thread))) {
        return false;
    }
    if (fact->kind == WEFT_FACT_RUN) {
        return VECTOR_PUSH(&schedule->runs, (struct task_run){fact->begin_ns, fact->end_ns, task,
                                                              fact->activity.cpu, !thread});
    }
    if (!task) {
        return true;
    }
    struct task_wait wait = {
        fact->begin_ns,
        fact->end_ns,
        fact->activity.submode,
        .status = fact->status,
        .gap = (uint8_t)gap_of(fact),
        .is_whole = (fact->flags & WEFT_FACT_IS_WHOLE) != 0,
        .is_cut = (fact->flags & WEFT_FACT_IS_CUT) != 0,
    };
    const struct weft_cause *cause = fact->cause;
    if (cause && cause->kind == WEFT_CAUSE_THREAD && cause->thread &&
        !weft_thread_is_idle(cause->thread) &&
        !(wait.waker = weft_schedule_task(schedule, cause->thread))) {
        return false;
    }
    const bool is_woken = fact->status == WEFT_THREAD_WOKEN;
    schedule->tells_wakes |= is_woken;
    schedule->tells_states |=
        fact->status == WEFT_THREAD_PREEMPTED || fact->status == WEFT_THREAD_BLOCKED;
    if (fact->next_cpu >= 0 && fact->value != WEFT_NO_NUMBER) {
        if (is_woken) {
            vote(task, fact->value);
        } else if (task->priority_votes == 0) {
            task->priority = MAXIMUM(task->priority, fact->value);
        }
    }
    return VECTOR_PUSH(&task->waits, wait);
}

static int compare_runs(const void *left, const void *right)
{
    const struct task_run *a = left;
    const struct task_run *b = right;
    if (a->cpu != b->cpu || a->begin_ns != b->begin_ns) {
        return a->cpu != b->cpu ? COMPARE(a->cpu, b->cpu) : COMPARE(a->begin_ns, b->begin_ns);
    }
    return a->end_ns != b->end_ns
               ? COMPARE(a->end_ns, b->end_ns)
               : COMPARE(a->task ? weft_thread_tid(a->task->thread) : -a->is_hole,
                         b->task ? weft_thread_tid(b->task->thread) : -b->is_hole);
}

static int compare_steps(const void *left, const void *right)
{
    const struct task_run *a = ((const struct step *)left)->run;
    const struct task_run *b = ((const struct step *)right)->run;
    return a->begin_ns != b->begin_ns ? COMPARE(a->begin_ns, b->begin_ns) : COMPARE(a, b);
}

static int compare_waits(const void *left, const void *right)
{
    const struct task_wait *a = left;
    const struct task_wait *b = right;
    return a->end_ns != b->end_ns       ? COMPARE(a->end_ns, b->end_ns)
           : a->begin_ns != b->begin_ns ? COMPARE(a->begin_ns, b->begin_ns)
                                        : COMPARE(b->status, a->status);
}

/* The first run of a CPU that begins at or after a time; or the next CPU's first. */
static size_t find_run(const struct schedule *schedule, int32_t cpu, int64_t time_ns)
{
    const struct task_run *runs = schedule->runs.items;
    return BISECT(i, schedule->runs.count,
                  runs[i].cpu < cpu || (runs[i].cpu == cpu && runs[i].begin_ns < time_ns));
}

void weft_schedule_count(struct schedule *schedule, bool (*counts)(const struct task_run *run))
{
    size_t *before = schedule->counts.items;
    before[0] = 0;
    for (size_t i = 0; i < schedule->runs.count; i++) {
        before[i + 1] = before[i] + counts(&schedule->runs.items[i]);
    }
}

static bool is_hole(const struct task_run *run)
{
    return run->is_hole;
}

static void find_holes(const struct schedule *schedule, struct step *step, bool is_first)
{
    const struct task_run *runs = schedule->runs.items;
    const struct task_run *run = step->run;
    const size_t index = (size_t)(run - runs);
    step->follows_hole = index == 0 || run[-1].cpu != run->cpu || run[-1].is_hole;
    if (is_first) {
        return;
    }
    const struct task_run *last = step[-1].run;
    step->gap_end = last->cpu == run->cpu ? index : find_run(schedule, last->cpu, run->begin_ns);
    step->follows_hole |= weft_schedule_gap_has(schedule, step) ||
                          schedule->counts.items[index] >
                              schedule->counts.items[find_run(schedule, run->cpu, last->end_ns)];
}

static bool is_in_call(const struct task_wait *wait, const char *name)
{
    const char *call = wait->submode ? weft_submode_name(wait->submode) : NULL;
    return call && strstr(call, name);
}

static void take_wait(struct step *step, const struct task_wait *wait)
{
    step->follows_hole |= wait->is_cut;
    step->follows_yield = wait->gap == GAP_PREEMPTED && is_in_call(wait, "sched_yield");
    if (wait->status == WEFT_THREAD_WOKEN) {
        step->wake_ns = wait->is_whole && !wait->is_cut ? wait->begin_ns : WEFT_TIME_UNKNOWN;
        step->gap = step->block ? step->gap : GAP_INTERRUPT;
    } else {
        step->block = wait->status == WEFT_THREAD_PREEMPTED ? NULL : wait;
        step->gap = wait->gap;
    }
    if (step->gap < GAP_STALL && is_in_call(wait, "nanosleep")) {
        step->gap = GAP_TIMER;
    }
}

static void arrange_task(const struct schedule *schedule, struct task *task)
{
    VECTOR_SORT(&task->steps, compare_steps);
    VECTOR_SORT(&task->waits, compare_waits);
    size_t next = 0;
    for (size_t i = 0; i < task->steps.count; i++) {
        struct step *step = &task->steps.items[i];
        find_holes(schedule, step, i == 0);
        /* No fact tells of a block whose wake-up was not recorded, nor of what an RTOS preempts. */
        step->gap = schedule->tells_states  ? GAP_INTERRUPT
                    : schedule->tells_wakes ? GAP_PREEMPTED
                                            : GAP_UNTOLD;
        for (; next < task->waits.count && task->waits.items[next].end_ns <= step->run->begin_ns;
             next++) {
            take_wait(step, &task->waits.items[next]);
        }
        /* Where wake-ups are recorded, a run without one began with the recording or a hole. */
        if (step->gap < GAP_STALL && schedule->tells_wakes && step->wake_ns == WEFT_TIME_UNKNOWN &&
            (i == 0 || step->follows_hole)) {
            step->gap = GAP_STALL;
        }
        /* Nothing says what the first wake-up ended, and most end a sleep. */
        if (i == 0 && step->gap == GAP_INTERRUPT && !step->block) {
            step->gap = GAP_TIMER;
        }
    }
}

static bool is_idle(const struct task_run *run)
{
    return !run->task && !run->is_hole;
}

/* Under SCHED_DEADLINE a thread ends its work with sched_yield, and gets its next budget with no
 * wake-up. Its priority is -1, which LTTng gives as -101. */
static void find_replenishments(const struct schedule *schedule, const struct task *task)
{
    for (size_t i = 1; (task->priority == -1 || task->priority == -101) && i < task->steps.count;
         i++) {
        struct step *step = &task->steps.items[i];
        if (step->gap == GAP_PREEMPTED &&
            (step->follows_yield ||
             (step[-1].run->cpu == step->run->cpu && weft_schedule_gap_has(schedule, step)))) {
            step->gap = GAP_TIMER;
        }
    }
}

bool weft_schedule_arrange(struct schedule *schedule)
{
    VECTOR_SORT(&schedule->runs, compare_runs);
    if (!VECTOR_RESERVE(&schedule->counts, schedule->runs.count + 1)) {
        return false;
    }
    for (size_t i = 0; i < schedule->runs.count; i++) {
        const struct task_run *run = &schedule->runs.items[i];
        if (run->task &&
            !VECTOR_PUSH(&run->task->steps, (struct step){run, .wake_ns = WEFT_TIME_UNKNOWN})) {
            return false;
        }
    }
    weft_schedule_count(schedule, is_hole);
    for (size_t i = 0; i < schedule->tasks.count; i++) {
        arrange_task(schedule, schedule->tasks.items[i]);
    }
    weft_schedule_count(schedule, is_idle);
    for (size_t i = 0; i < schedule->tasks.count; i++) {
        find_replenishments(schedule, schedule->tasks.items[i]);
    }
    return true;
}

void weft_schedule_release(struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->tasks.count; i++) {
        struct task *task = schedule->tasks.items[i];
        VECTOR_RELEASE(&task->waits);
        VECTOR_RELEASE(&task->steps);
        free(task);
    }
    VECTOR_RELEASE(&schedule->tasks);
    VECTOR_RELEASE(&schedule->runs);
    VECTOR_RELEASE(&schedule->counts);
    weft_map_release(&schedule->tasks_by_thread);
}
