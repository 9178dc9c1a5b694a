/* Adds time, on the CPUs and off them, to the groups of a grouping. */
#include "analysis/grouping.h"
#include "base/error.h"
#include "filter/filter.h"

static bool sums_by_thread(const struct weft_grouping *grouping)
{
    const unsigned finer =
        1 << WEFT_KEY_CPU | 1 << WEFT_KEY_SUBMODE | 1 << WEFT_KEY_SUBMODE_NUMBER | KINDS_OF_CGROUP;
    return grouping->run->period_ns == 0 && !(grouping->groups.kinds & finer);
}

static void add_periods(struct weft_grouping *grouping, const struct weft_subject *subject,
                        size_t number, struct weft_window span)
{
    const struct weft_run *run = grouping->run;
    while (span.begin_ns < span.end_ns) {
        int64_t *numbers = weft_grouping_numbers(grouping, subject, span.begin_ns);
        const int64_t end_ns = MINIMUM(span.end_ns, grouping->groups.period.end_ns);
        numbers[number] += end_ns - span.begin_ns;
        span.begin_ns = end_ns;
        const int64_t rest_ns =
            grouping->groups.series ? MINIMUM(span.end_ns, run->whole.end_ns) - end_ns : 0;
        if (rest_ns / 2 > run->period_ns) {
            const int64_t count = rest_ns / run->period_ns;
            weft_groups_add_repeated(&grouping->groups, subject, end_ns, count)->numbers[number] =
                run->period_ns;
            span.begin_ns += count * run->period_ns;
        }
    }
}

static void add_span(struct weft_grouping *grouping, const struct weft_subject *subject,
                     size_t number, struct weft_window span)
{
    while (span.begin_ns < span.end_ns) {
        const int64_t moved_ns =
            grouping->groups.kinds & KINDS_OF_CGROUP && grouping->run->state
                ? weft_state_next_move_ns(grouping->run->state, subject->activity.thread,
                                          span.begin_ns)
                : INT64_MAX;
        add_periods(grouping, subject, number,
                    (struct weft_window){span.begin_ns, MINIMUM(span.end_ns, moved_ns)});
        span.begin_ns = moved_ns;
    }
}

void weft_grouping_add_span(struct weft_grouping *grouping, const struct weft_subject *subject,
                            size_t number, struct weft_window span)
{
    if (number < WEFT_GROUP_NUMBERS) {
        add_span(grouping, subject, number, weft_run_clip(grouping->run, span));
    }
}

static NEVER_INLINE void add_by_period(struct weft_grouping *grouping,
                                       const struct weft_activity *activity,
                                       enum weft_group_number number, struct weft_window span)
{
    struct weft_subject subject = {.activity = *activity};
    const struct weft_run *run = grouping->run;
    const unsigned of_names = 1 << WEFT_KEY_SUBMODE | 1 << WEFT_KEY_SUBMODE_NUMBER;
    /* Groups are many fewer by mode alone. */
    if (!(grouping->groups.kinds & of_names) && !run->filter &&
        !activity->submode->is_provisional) {
        subject.activity.submode = weft_state_plain_modes(run->state)[activity->submode->mode];
    }
    add_span(grouping, &subject, number, span);
}

static ALWAYS_INLINE void add_time(struct weft_grouping *grouping, bool by_thread,
                                   const struct weft_activity *activity,
                                   enum weft_group_number number, struct weft_window span)
{
    const struct weft_thread *thread = activity->thread;
    if (LIKELY(by_thread && thread && !activity->submode->is_provisional &&
               VECTOR_REACH(&grouping->times, thread->index, (struct thread_times){0}))) {
        struct thread_times *times = &grouping->times.items[thread->index];
        times->thread = thread;
        times->by_mode_ns[number][activity->submode->mode] += span.end_ns - span.begin_ns;
    } else {
        add_by_period(grouping, activity, number, span);
    }
}

/* It has a row even if it never ran. Where only some threads were recorded, that is not known. */
static void list_thread(struct weft_grouping *grouping, const struct weft_fact *fact)
{
    if (!grouping->run->filter && !weft_keys_have(&grouping->keys, WEFT_KEY_CPU) &&
        weft_run_shows(grouping->run, WEFT_NEED_SWITCHES) &&
        !weft_state_recording(grouping->run->state)->is_partial) {
        const struct weft_subject subject = {.activity = fact->activity};
        weft_grouping_numbers(grouping, &subject, fact->begin_ns)[WEFT_GROUP_IS_LISTED] = true;
    }
}

void weft_grouping_add_times(struct weft_grouping *grouping, const struct weft_fact *facts,
                             size_t count)
{
    const bool by_thread = sums_by_thread(grouping);
    const bool shows_waits = weft_run_shows(grouping->run, WEFT_NEED_WAITS);
    const int64_t first_ns = weft_state_recording(grouping->run->state)->span.begin_ns;
    for (const struct weft_fact *fact = facts; fact < facts + count; fact++) {
        struct weft_window span = {fact->begin_ns, fact->end_ns};
        if (LIKELY(fact->kind & (WEFT_FACT_RUN | WEFT_FACT_MODE))) {
            add_time(grouping, by_thread, &fact->activity, WEFT_GROUP_ON_CPU, span);
        } else if (fact->kind == WEFT_FACT_WAIT) {
            span = weft_run_clip(grouping->run, span);
            span.begin_ns = MAXIMUM(span.begin_ns, first_ns); /* in a cut it may be earlier */
            if (shows_waits && fact->status != WEFT_THREAD_NEW && span.begin_ns < span.end_ns) {
                add_time(grouping, by_thread, &fact->activity,
                         fact->status == WEFT_THREAD_BLOCKED ? WEFT_GROUP_BLOCKED
                                                             : WEFT_GROUP_WAIT_CPU,
                         span);
                if (UNLIKELY(fact->flags & WEFT_FACT_IS_UNINTERRUPTIBLE) &&
                    fact->status == WEFT_THREAD_BLOCKED) {
                    add_time(grouping, by_thread, &fact->activity, WEFT_GROUP_UNINTERRUPTIBLE,
                             span);
                }
            }
        } else if (fact->kind == WEFT_FACT_SAMPLE) {
            const struct weft_subject subject = {.activity = fact->activity};
            weft_grouping_numbers(grouping, &subject, fact->begin_ns)[WEFT_GROUP_ON_CPU] +=
                fact->value;
        } else if (fact->kind == WEFT_FACT_THREAD) {
            list_thread(grouping, fact);
        }
    }
}

enum weft_status weft_grouping_take_times(void *context, const struct weft_fact *facts,
                                          size_t count, struct weft_error **error)
{
    (void)error;
    weft_grouping_add_times(context, facts, count);
    return WEFT_OK;
}

static void add_thread_times(struct weft_grouping *grouping, const struct thread_times *times)
{
    const struct weft_submode *const *plain = weft_state_plain_modes(grouping->run->state);
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        const struct weft_subject subject = {.activity = {-1, times->thread, plain[mode]}};
        for (size_t number = 0; number < COUNT_OF(times->by_mode_ns); number++) {
            if (times->by_mode_ns[number][mode] > 0) {
                weft_grouping_numbers(grouping, &subject, 0)[number] +=
                    times->by_mode_ns[number][mode];
            }
        }
    }
}

static enum weft_status warn_of_event_tests(struct weft_run *run, struct weft_error **error)
{
    return weft_filter_tests_events(run->filter) && weft_state_cpu_count(run->state) > 0
               ? weft_run_warn(run, error,
                               "of --filter, only the tests of host, cpu and state apply to time; "
                               "--begin and --end choose a window")
               : WEFT_OK;
}

int64_t weft_run_judges_alike_until(const struct weft_run *run, const struct weft_thread *thread,
                                    int64_t time_ns)
{
    return weft_filter_tests_cgroups(run->filter)
               ? weft_state_next_move_ns(run->state, thread, time_ns)
               : INT64_MAX;
}

enum weft_status weft_run_keeps_time(struct weft_run *run, const struct weft_activity *activity,
                                     int64_t time_ns, bool *is_kept, struct weft_error **error)
{
    struct weft_activity whole = *activity;
    whole.submode =
        whole.submode ? whole.submode : weft_state_plain_modes(run->state)[WEFT_MODE_UNKNOWN];
    *is_kept = weft_run_filter_keeps_time(run, &whole,
                                          weft_state_cgroup_at(run->state, whole.thread, time_ns));
    return warn_of_event_tests(run, error);
}

enum weft_status weft_grouping_close_times(struct weft_grouping *grouping,
                                           struct weft_error **error)
{
    struct weft_run *run = grouping->run;
    for (size_t i = 0; i < grouping->times.count; i++) {
        add_thread_times(grouping, &grouping->times.items[i]);
    }
    return warn_of_event_tests(run, error);
}

bool weft_grouping_filter_times(const struct weft_grouping *grouping, struct group *group)
{
    int64_t *numbers = group->numbers;
    const bool has_time =
        numbers[WEFT_GROUP_ON_CPU] | numbers[WEFT_GROUP_WAIT_CPU] | numbers[WEFT_GROUP_BLOCKED];
    if (has_time &&
        !weft_run_filter_keeps_time(grouping->run, &group->subject.activity, group->cgroup)) {
        memset(numbers, 0, WEFT_GROUP_IS_LISTED * sizeof *numbers);
    }
    bool has_any = false;
    for (int number = 0; number < WEFT_GROUP_NUMBERS; number++) {
        has_any |= numbers[number] != 0;
    }
    return has_any;
}
