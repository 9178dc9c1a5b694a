/* Which system calls count: those that end in the window, if the filter keeps either event. */
#ifndef WEFT_ANALYSIS_KERNEL_SELECTION_H
#define WEFT_ANALYSIS_KERNEL_SELECTION_H

#include "analysis/grouping.h"

struct call_selection {
    VECTOR(bool) by_thread; /* whether the entry of its last call was kept */
};

static inline void weft_selection_enter(struct call_selection *selection,
                                        struct weft_grouping *grouping,
                                        const struct weft_activity *activity)
{
    const uint32_t index = activity->thread->index;
    while (selection->by_thread.count <= index) {
        if (!VECTOR_PUSH(&selection->by_thread, false)) {
            grouping->groups.out_of_memory = true;
            return;
        }
    }
    selection->by_thread.items[index] = weft_run_filter_keeps(grouping->run, activity);
}

static inline bool weft_selection_keeps(const struct call_selection *selection,
                                        const struct weft_run *run, const struct call *call)
{
    if (!weft_run_covers(run, call->end_ns)) {
        return false;
    }
    const bool is_paired = call->begin_ns != WEFT_TIME_UNKNOWN;
    return !run->filter ||
           (is_paired && call->activity.thread->index < selection->by_thread.count &&
            selection->by_thread.items[call->activity.thread->index]) ||
           weft_run_filter_keeps(run, &call->activity);
}

#endif
