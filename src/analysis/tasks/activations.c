/* An activation lasts from a release to the end of the last run before the next. */
#include <string.h>

#include "analysis/tasks/schedule.h"

static const char *call_of(const struct step *step)
{
    return step->block && step->block->submode ? weft_submode_name(step->block->submode) : NULL;
}

/* Back in the call where it waits for work, a thread has done, whatever wakes it next. A futex may
 * be a lock as well. */
static bool is_other_work(const struct step *step, const struct step *release)
{
    const char *call = call_of(step);
    return step->gap < GAP_STALL && call && call_of(release) &&
           strcmp(call, call_of(release)) == 0 && !strstr(call, "futex");
}

static bool is_inversion(const struct task *task, const struct task_wait *block)
{
    const struct task *waker = block ? block->waker : NULL;
    return waker && (block->is_inversion ||
                     (task->priority != WEFT_NO_NUMBER && waker->priority > task->priority));
}

/* After half a period's rest, a run goes on with the activation only if something shows that the
 * thread had stalled. After its last release it has other things to do, such as to exit. */
static bool follows_rest(const struct task *task, const struct step *step,
                         const struct step *release)
{
    const bool may_have_stalled =
        step->block && (step->block->gap == GAP_STALL || release != task->last_release ||
                        is_inversion(task, step->block));
    return task->period_ns > 0 && step->gap != GAP_PREEMPTED && !may_have_stalled &&
           weft_step_release_ns(step) - step[-1].run->end_ns > task->period_ns / 2;
}

bool weft_task_next_activation(const struct task *task, size_t *place,
                               struct activation *activation)
{
    while (*place < task->steps.count && !task->steps.items[*place].is_release) {
        ++*place;
    }
    if (*place == task->steps.count) {
        return false;
    }
    const struct step *release = &task->steps.items[*place];
    *activation = (struct activation){
        .release_ns = weft_step_release_ns(release),
        .end_ns = release->run->end_ns,
        .latency_ns = release->wake_ns == WEFT_TIME_UNKNOWN
                          ? WEFT_NO_NUMBER
                          : release->run->begin_ns - release->wake_ns,
        .execution_ns = release->run->end_ns - release->run->begin_ns,
    };
    int64_t longest_ns = -1;
    for (++*place; *place < task->steps.count; ++*place) {
        const struct step *step = &task->steps.items[*place];
        if (step->is_release || step->follows_hole || is_other_work(step, release) ||
            follows_rest(task, step, release)) {
            break;
        }
        if (is_inversion(task, step->block)) {
            const int64_t blocked_ns = MAXIMUM(weft_step_release_ns(step) - activation->end_ns, 0);
            activation->inversions++;
            activation->inversion_ns += blocked_ns;
            activation->holder = blocked_ns > longest_ns ? step->block->waker : activation->holder;
            longest_ns = MAXIMUM(longest_ns, blocked_ns);
        }
        activation->preemptions += step->gap == GAP_PREEMPTED;
        activation->execution_ns += step->run->end_ns - step->run->begin_ns;
        activation->end_ns = MAXIMUM(activation->end_ns, step->run->end_ns);
    }
    return true;
}
