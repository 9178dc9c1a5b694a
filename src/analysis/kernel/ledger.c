#include "analysis/kernel/ledger.h"

#include <string.h>

#include "analysis/kernel/advice.h"
#include "base/error.h"
#include "filter/filter.h"
#include "trace/stream.h"

struct charge {
    struct group *group;
    int64_t time_ns;
};

/* The time since a CPU's last switch, which the next one may yet deny. */
struct open_run {
    int64_t by_mode_ns[MODE_COUNT];
    VECTOR(struct charge) charges;
};

enum {
    RECENT_CHARGES = 4
};

void weft_ledger_prepare(struct ledger *ledger, struct weft_grouping *grouping, unsigned topics,
                         unsigned kinds)
{
    struct weft_run *run = grouping->run;
    ledger->grouping = grouping;
    ledger->sums_by_mode =
        !run->filter && run->period_ns == 0 && !weft_keys_have(&grouping->keys, WEFT_KEY_SUBMODE);
    grouping->groups.kinds |= kinds;
    if (run->filter) {
        grouping->groups.kinds |= 1 << WEFT_KEY_CPU | 1 << WEFT_KEY_THREAD | 1 << WEFT_KEY_MODE;
    }
    ledger->uses_accounts = ledger->sums_by_mode && !(grouping->groups.kinds & 1 << WEFT_KEY_CPU);
    run->uses_state = run->needs_hindsight = true;
    run->topics |= topics;
}

static NEVER_INLINE struct open_run *add_run(struct ledger *ledger, size_t cpu)
{
    bool fits = true;
    while (fits && ledger->runs.count <= cpu) {
        fits = VECTOR_PUSH(&ledger->runs, NULL);
    }
    struct open_run *run = fits ? weft_run_allocate(ledger->grouping->run, sizeof *run) : NULL;
    if (!run) {
        ledger->grouping->groups.out_of_memory = true;
        return NULL;
    }
    return ledger->runs.items[cpu] = run;
}

/* NULL when memory runs out. */
static ALWAYS_INLINE struct open_run *run_on(struct ledger *ledger, int32_t cpu)
{
    const size_t index = (size_t)cpu;
    return LIKELY(index < ledger->runs.count && ledger->runs.items[index])
               ? ledger->runs.items[index]
               : add_run(ledger, index);
}

static NEVER_INLINE bool add_accounts(struct ledger *ledger, size_t count)
{
    while (ledger->accounts.count < count) {
        if (!VECTOR_PUSH(&ledger->accounts, (struct account){0})) {
            return false;
        }
    }
    return true;
}

/* NULL if the time must go straight to its groups. */
static ALWAYS_INLINE struct account *account_of(struct ledger *ledger,
                                                const struct weft_thread *thread)
{
    return ledger->uses_accounts && thread &&
                   (thread->index < ledger->accounts.count ||
                    add_accounts(ledger, thread->index + 1))
               ? &ledger->accounts.items[thread->index]
               : NULL;
}

/* If no part is in the window, it does not end after it begins. */
static ALWAYS_INLINE struct weft_window clip(const struct ledger *ledger, int64_t begin_ns,
                                             int64_t end_ns)
{
    return (struct weft_window){MAXIMUM(begin_ns, ledger->window.begin_ns),
                                MINIMUM(end_ns, ledger->window.end_ns)};
}

/* The group of the first period of `*span`, which loses that part. */
static ALWAYS_INLINE struct charge
take_charge(struct ledger *ledger, const struct weft_activity *activity, struct weft_window *span)
{
    struct groups *groups = &ledger->grouping->groups;
    struct group *group =
        weft_groups_find(groups, &(struct weft_subject){.activity = *activity}, span->begin_ns);
    const int64_t begin_ns = span->begin_ns;
    span->begin_ns = MINIMUM(span->end_ns, groups->period.end_ns);
    return (struct charge){group, span->begin_ns - begin_ns};
}

static int compare_charges(const void *left, const void *right)
{
    const struct charge *a = left;
    const struct charge *b = right;
    return COMPARE((uintptr_t)a->group, (uintptr_t)b->group);
}

/* So that a long run needs room for its groups, and not for its slices. */
static bool make_room(struct open_run *run)
{
    VECTOR_SORT(&run->charges, compare_charges);
    struct charge *charges = run->charges.items;
    size_t count = 0;
    for (size_t i = 0; i < run->charges.count; i++) {
        if (count > 0 && charges[count - 1].group == charges[i].group) {
            charges[count - 1].time_ns += charges[i].time_ns;
        } else {
            charges[count++] = charges[i];
        }
    }
    run->charges.count = count;
    return VECTOR_RESERVE(&run->charges, 2 * count + 256);
}

static NEVER_INLINE void hold_charges(struct ledger *ledger, struct open_run *run,
                                      const struct weft_activity *activity, struct weft_window span)
{
    while (span.begin_ns < span.end_ns) {
        const struct charge charge = take_charge(ledger, activity, &span);
        size_t i = run->charges.count - MINIMUM(run->charges.count, RECENT_CHARGES);
        while (i < run->charges.count && run->charges.items[i].group != charge.group) {
            i++;
        }
        if (i < run->charges.count) {
            run->charges.items[i].time_ns += charge.time_ns;
        } else if (run->charges.count < run->charges.capacity || make_room(run)) {
            run->charges.items[run->charges.count++] = charge;
        } else {
            ledger->grouping->groups.out_of_memory = true;
        }
    }
}

static void on_slice(void *context, const struct weft_activity *activity, int64_t begin_ns,
                     int64_t end_ns)
{
    struct ledger *ledger = context;
    const struct weft_window span = clip(ledger, begin_ns, end_ns);
    struct open_run *run = run_on(ledger, activity->cpu);
    if (UNLIKELY(!run || span.end_ns <= span.begin_ns)) {
        return;
    }
    if (LIKELY(ledger->sums_by_mode && activity->submode->unknown_serial == 0)) {
        run->by_mode_ns[activity->submode->mode] += span.end_ns - span.begin_ns;
    } else {
        hold_charges(ledger, run, activity, span);
    }
}

static void charge_now(struct ledger *ledger, const struct weft_activity *activity, int number,
                       int64_t begin_ns, int64_t end_ns)
{
    struct weft_window span = clip(ledger, begin_ns, end_ns);
    while (span.begin_ns < span.end_ns) {
        const struct charge charge = take_charge(ledger, activity, &span);
        charge.group->numbers[number] += charge.time_ns;
    }
}

static void on_run(void *context, int32_t cpu, const struct weft_thread *thread, int64_t begin_ns,
                   int64_t end_ns, bool is_trusted)
{
    struct ledger *ledger = context;
    struct open_run *run = run_on(ledger, cpu);
    if (UNLIKELY(!run)) {
        return;
    }
    if (ledger->takes_sums) {
        memcpy(run->by_mode_ns, weft_state_run_times(ledger->grouping->run->state, cpu),
               sizeof run->by_mode_ns);
    }
    if (UNLIKELY(!is_trusted)) {
        *run = (struct open_run){.charges = {run->charges.items, 0, run->charges.capacity}};
        charge_now(ledger, &(struct weft_activity){cpu, NULL, ledger->plain[WEFT_MODE_UNKNOWN]},
                   LEDGER_ON_CPU, begin_ns, end_ns);
    }
    for (size_t i = 0; i < run->charges.count; i++) {
        run->charges.items[i].group->numbers[LEDGER_ON_CPU] += run->charges.items[i].time_ns;
    }
    run->charges.count = 0;
    struct account *account = account_of(ledger, thread);
    for (int mode = 0; account && mode < MODE_COUNT; mode++) {
        account->numbers[LEDGER_ON_CPU][mode] += run->by_mode_ns[mode];
    }
    for (int mode = 0; !account && mode < MODE_COUNT; mode++) {
        if (run->by_mode_ns[mode] > 0) {
            const struct weft_subject subject = {.activity = {cpu, thread, ledger->plain[mode]}};
            weft_grouping_numbers(ledger->grouping, &subject, begin_ns)[LEDGER_ON_CPU] +=
                run->by_mode_ns[mode];
        }
    }
    memset(run->by_mode_ns, 0, sizeof run->by_mode_ns);
}

static void on_wait(void *context, const struct wait *wait)
{
    struct ledger *ledger = context;
    const struct weft_window span = clip(ledger, wait->begin_ns, wait->end_ns);
    if (wait->status == WEFT_THREAD_NEW || span.end_ns <= span.begin_ns) {
        return;
    }
    const int number = wait->status == WEFT_THREAD_BLOCKED ? LEDGER_BLOCKED : LEDGER_WAIT_CPU;
    struct account *account =
        wait->submode->unknown_serial == 0 ? account_of(ledger, wait->thread) : NULL;
    if (account) {
        account->numbers[number][wait->submode->mode] += span.end_ns - span.begin_ns;
    } else {
        charge_now(ledger, &(struct weft_activity){wait->left_cpu, wait->thread, wait->submode},
                   number, span.begin_ns, span.end_ns);
    }
}

enum weft_status weft_ledger_start(struct ledger *ledger, struct weft_error **error)
{
    struct weft_run *run = ledger->grouping->run;
    const bool has_waits =
        run->topics & TOPIC_WAITS && weft_shows_waits(weft_state_recording(run->state));
    ledger->takes_sums = ledger->sums_by_mode && weft_window_is_whole(run->window);
    const struct state_observer observer = {ledger, on_slice, on_run,
                                            .wait = has_waits ? on_wait : NULL,
                                            .uses_run_times = ledger->takes_sums};
    ledger->window = run->window;
    ledger->plain = weft_state_plain_modes(run->state);
    return weft_state_observe(run->state, &observer, error);
}

bool weft_ledger_keeps(const struct ledger *ledger, const struct group *group)
{
    const int64_t *numbers = group->numbers;
    return (numbers[LEDGER_ON_CPU] | numbers[LEDGER_WAIT_CPU] | numbers[LEDGER_BLOCKED]) != 0 &&
           weft_run_filter_keeps_time(ledger->grouping->run, &group->subject.activity);
}

static void close_account(struct ledger *ledger, const struct weft_thread *thread)
{
    const struct account *account = &ledger->accounts.items[thread->index];
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        const struct weft_subject subject = {.activity = {-1, thread, ledger->plain[mode]}};
        for (int number = 0; number < LEDGER_NUMBERS; number++) {
            if (account->numbers[number][mode] > 0) {
                weft_grouping_numbers(ledger->grouping, &subject, 0)[number] +=
                    account->numbers[number][mode];
            }
        }
    }
}

enum weft_status weft_ledger_finish(struct ledger *ledger, struct weft_error **error)
{
    struct weft_run *run = ledger->grouping->run;
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        close_account(ledger, weft_state_thread_at(run->state, i));
    }
    return weft_filter_tests_events(run->filter)
               ? weft_run_warn(run, error,
                               "of --filter, only the tests of host, cpu and state apply to time; "
                               "--begin and --end choose a window")
               : WEFT_OK;
}

void weft_ledger_release(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->runs.count; i++) {
        if (ledger->runs.items[i]) {
            VECTOR_RELEASE(&ledger->runs.items[i]->charges);
        }
    }
    VECTOR_RELEASE(&ledger->runs);
    VECTOR_RELEASE(&ledger->accounts);
}
