/* A host's runs, arranged so that each thread's can be cut into activations. */
#ifndef WEFT_ANALYSIS_TASKS_SCHEDULE_H
#define WEFT_ANALYSIS_TASKS_SCHEDULE_H

#include <weft/facts.h>

#include "base/map.h"
#include "base/vector.h"

/* Why a thread was off the CPUs before a run. The first three may end with a release, and each is
 * less likely to than the one before. */
enum gap {
    GAP_TIMER,
    GAP_INTERRUPT, /* or whatever woke it is unknown */
    GAP_THREAD,
    GAP_STALL, /* for a lock or a disk, or before its first run */
    GAP_PREEMPTED,
    GAP_UNTOLD,
};

struct task_run {
    int64_t begin_ns;
    int64_t end_ns;
    struct task *task; /* NULL if the CPU was idle, or events are missing */
    int32_t cpu;
    bool is_hole;
};

struct task_wait {
    int64_t begin_ns;
    int64_t end_ns;
    const struct weft_submode *submode;
    const struct task *waker;
    uint8_t status;
    uint8_t gap;
    bool is_whole;
    bool is_cut;
    bool is_inversion; /* the RTOS said so, by lending the waiter's priority */
};

/* One run of a thread, with what came before it. */
struct step {
    const struct task_run *run;
    const struct task_wait *block; /* or NULL */
    int64_t wake_ns;               /* or WEFT_TIME_UNKNOWN */
    size_t gap_end;                /* the first run, on the CPU that it left, after its return */
    uint8_t gap;
    bool follows_hole;
    bool follows_yield;
    bool is_release;
};

struct task {
    const struct weft_thread *thread;
    VECTOR(struct task_wait) waits;
    VECTOR(struct step) steps;
    int64_t priority; /* that it mostly has; or WEFT_NO_NUMBER. Less is more urgent. */
    size_t priority_votes;
    int64_t stack_free_bytes; /* the least; these two may be WEFT_NO_NUMBER */
    int64_t stack_size_bytes;
    int64_t period_ns; /* 0 if it has none */
    int64_t jitter_ns;
    const struct step *last_release;
};

/* Zero is empty. */
struct schedule {
    VECTOR(struct task *) tasks;
    struct map tasks_by_thread;
    VECTOR(struct task_run) runs; /* once arranged: by CPU, then by time */
    VECTOR(size_t) counts;        /* before each run, of those that were last counted */
    bool tells_states;            /* whether a thread that left could still run */
    bool tells_wakes;
};

/* schedule.c. False or NULL when memory runs out. */
struct task *weft_schedule_task(struct schedule *schedule, const struct weft_thread *thread);
bool weft_schedule_add(struct schedule *schedule, const struct weft_fact *fact);
bool weft_schedule_arrange(struct schedule *schedule);
void weft_schedule_release(struct schedule *schedule);

void weft_schedule_count(struct schedule *schedule, bool (*counts)(const struct task_run *run));

/* Whether a run that was counted came, on the CPU that the thread had left, before this step. */
static inline bool weft_schedule_gap_has(const struct schedule *schedule, const struct step *step)
{
    return schedule->counts.items[step->gap_end] >
           schedule->counts.items[step[-1].run - schedule->runs.items + 1];
}

static inline int64_t weft_step_release_ns(const struct step *step)
{
    return step->wake_ns != WEFT_TIME_UNKNOWN ? step->wake_ns : step->run->begin_ns;
}

/* periods.c: sets each task's period and releases, and leaves no gap untold. */
bool weft_schedule_find_periods(struct schedule *schedule);

/* activations.c */

struct activation {
    int64_t release_ns;
    int64_t end_ns;
    int64_t latency_ns; /* or WEFT_NO_NUMBER */
    int64_t execution_ns;
    int64_t preemptions;
    int64_t inversions;
    int64_t inversion_ns;      /* of them all */
    const struct task *holder; /* in the longest */
};

/* Starts with `*place` 0. False after the last. One that the recording cuts short is as far as it
 * got. */
bool weft_task_next_activation(const struct task *task, size_t *place,
                               struct activation *activation);

#endif
