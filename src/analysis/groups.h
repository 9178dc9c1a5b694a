/* Finds the numbers of a subject, fast enough for each event. */
#ifndef WEFT_ANALYSIS_GROUPS_H
#define WEFT_ANALYSIS_GROUPS_H

#include "analysis/keys.h"
#include "kernel/cgroups.h"
#include "table/row_store.h"

struct group {
    struct group *same_hash;
    struct weft_subject subject; /* without what is summed over */
    const struct cgroup *cgroup; /* or NULL */
    int64_t period_begin_ns;
    int64_t repeat_count; /* of later periods that it stands for too */
    int64_t numbers[WEFT_GROUP_NUMBERS];
    struct weft_histogram *durations; /* or NULL */
};

struct groups {
    const struct weft_run *run;
    unsigned kinds;            /* a bit for each kind of key that tells groups apart */
    struct weft_window period; /* the last one asked for */
    struct group **buckets;
    unsigned bucket_shift;
    VECTOR(struct group *) all;
    /* Where only threads tell groups apart, they are found by index too, with no hashing. */
    bool is_by_thread;
    VECTOR(struct group *) by_thread;
    struct arena arena;
    struct group spare; /* stands in once memory has run out */
    bool out_of_memory;
    /* With a series, the groups are set aside in its store whenever they get many. */
    struct series *series;
    batch_places set_aside;
    struct buffer batch;
    struct weft_error *failure;
};

/* False when memory runs out. */
bool weft_groups_start(struct groups *groups, const struct weft_run *run, unsigned kinds);
void weft_groups_release(struct groups *groups);

struct group *weft_groups_add(struct groups *groups, struct weft_subject subject,
                              const struct cgroup *cgroup);

/* With a series: a group that stands for each of `count` whole periods from `begin_ns` on, and that
 * is never found again. */
struct group *weft_groups_add_repeated(struct groups *groups, const struct weft_subject *subject,
                                       int64_t begin_ns, int64_t count);

/* Puts the groups at hand in the order of time. */
void weft_groups_sort(struct groups *groups);

/* Replaces them with some that were set aside; WEFT_END if there are no more. */
enum weft_status weft_groups_take_back(struct groups *groups, struct weft_error **error);

static ALWAYS_INLINE size_t weft_groups_bucket(const struct groups *groups,
                                               const struct weft_subject *subject,
                                               int64_t period_begin_ns)
{
    const uint64_t who = (uintptr_t)subject->activity.thread + (uint64_t)subject->activity.cpu;
    const uint64_t what = (uintptr_t)subject->activity.submode + (uint64_t)period_begin_ns;
    const uint64_t rest = (uintptr_t)subject->text + 3 * (uint64_t)(uintptr_t)subject->detail;
    return (size_t)((who * HASH_FACTOR + what * UINT64_C(0xc2b2ae3d27d4eb4f) +
                     rest * UINT64_C(0x165667b19e3779f9) +
                     (uint64_t)subject->number * UINT64_C(0xd6e8feb86659fd93)) >>
                    groups->bucket_shift);
}

static ALWAYS_INLINE struct weft_subject weft_groups_narrow(const struct groups *groups,
                                                            const struct weft_subject *subject)
{
    const unsigned kinds = groups->kinds;
    const unsigned of_value = 1 << WEFT_KEY_VALUE | 1 << WEFT_KEY_INTEGER;
    return (struct weft_subject){
        {kinds & 1 << WEFT_KEY_CPU ? subject->activity.cpu : -1,
         kinds & KINDS_OF_THREAD ? subject->activity.thread : NULL,
         kinds & KINDS_OF_SUBMODE ? subject->activity.submode : NULL},
        kinds & 1 << WEFT_KEY_TEXT ? subject->text : NULL,
        kinds & (1 << WEFT_KEY_DETAIL | of_value | KINDS_OF_CELL) ? subject->detail : NULL,
        kinds & (1 << WEFT_KEY_NUMBER | of_value) ? subject->number : 0,
    };
}

static ALWAYS_INLINE const struct cgroup *
weft_groups_cgroup(const struct groups *groups, const struct weft_subject *subject, int64_t time_ns)
{
    return UNLIKELY(groups->kinds & KINDS_OF_CGROUP) && groups->run->state
               ? weft_state_cgroup_at(groups->run->state, subject->activity.thread, time_ns)
               : NULL;
}

/* Never NULL. With a series a group lasts until the next call, and else until the release. */
static ALWAYS_INLINE struct group *
weft_groups_find(struct groups *groups, const struct weft_subject *subject, int64_t time_ns)
{
    const struct weft_thread *thread = subject->activity.thread;
    if (groups->is_by_thread && thread && thread->index < groups->by_thread.count &&
        groups->by_thread.items[thread->index]) {
        return groups->by_thread.items[thread->index];
    }
    if (UNLIKELY(time_ns < groups->period.begin_ns || time_ns >= groups->period.end_ns)) {
        groups->period = weft_run_period(groups->run, time_ns);
    }
    const struct weft_subject sought = weft_groups_narrow(groups, subject);
    const struct cgroup *cgroup = weft_groups_cgroup(groups, subject, time_ns);
    const int64_t period_begin_ns = groups->period.begin_ns;
    struct group *group = groups->buckets[weft_groups_bucket(groups, &sought, period_begin_ns)];
    for (; LIKELY(group); group = group->same_hash) {
        const struct weft_subject *held = &group->subject;
        if (LIKELY(held->activity.thread == sought.activity.thread &&
                   held->activity.submode == sought.activity.submode &&
                   held->activity.cpu == sought.activity.cpu && held->text == sought.text &&
                   held->detail == sought.detail && held->number == sought.number &&
                   group->period_begin_ns == period_begin_ns && group->cgroup == cgroup)) {
            return group;
        }
    }
    return weft_groups_add(groups, sought, cgroup);
}

#endif
