/* Who waited for which lock, and who held it. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "analysis/built_in.h"
#include "analysis/kernel/advice.h"
#include "analysis/locks/sites.h"
#include "analysis/locks/watch.h"
#include "base/error.h"
#include "kernel/cgroups.h"

enum {
    LONG_WAIT_NS = 100000000, /* a busy lock has waiters at any moment */
    MOST_OPEN_WAITS = 8,
};

/* How a wait for a lock was slept through. */
struct sleep {
    int64_t left_ns; /* the CPU; or unknown */
    int64_t woken_ns;
    const struct weft_thread *waker; /* or NULL */
    const struct nest *waker_nest;
};

/* The waits of one thread for one lock, that one other ended. */
struct rivalry {
    struct lock_wait longest;
    struct sleep sleep; /* of that */
    const struct nest *nest;
    uint64_t count;
    uint64_t total_ns;
};

struct locks {
    struct weft_run *run;
    struct weft_tally *tally;
    bool is_by_thread;
    bool takes_all;
    struct weft_spans *spans;
    struct lock_watch watch;
    struct sites sites;
    VECTOR(struct sleep) sleeps; /* each thread's latest, by its index */
    struct intern_set rivalries;
    bool out_of_memory;
};

enum column {
    HOST,
    PID,
    LOCK,
    KIND,
    TID,
    HOLDER_TID,
    COUNT,
    TOTAL,
    MAX,
    /* From here on, they are of the longest wait. */
    THREAD,
    FUNCTION,
    HOLDER_THREAD,
    HOLDER_FUNCTION,
    STACK,
    HOLDER_STACK,
    BEGIN,
    WAITER_PID,
    LEAST_PID,
    COLUMN_COUNT,
};

static const struct weft_tally_column tally_columns[COLUMN_COUNT] = {
    {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"pid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"lock", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"kind", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"tid", WEFT_UNIT_THREAD, WEFT_AGGREGATE_KEY},
    {"holder_tid", WEFT_UNIT_THREAD, WEFT_AGGREGATE_KEY},
    {"count", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    {"total_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
    {"max_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_GREATEST},
    {"thread", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"function", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"holder_thread", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"holder_function", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"stack", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"holder_stack", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"begin_ns", WEFT_UNIT_INSTANT, WEFT_AGGREGATE_LATEST},
    {"greatest_pid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_GREATEST},
    {"least_pid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LEAST},
};

static const struct nest *nest_of(struct locks *locks, const struct weft_thread *thread)
{
    return weft_nests_of(&locks->sites.nests, weft_spans_innermost(locks->spans, thread));
}

static void note_sleep(struct locks *locks, const struct weft_fact *wait)
{
    const uint32_t index = wait->activity.thread->index;
    if (!VECTOR_REACH(&locks->sleeps, index, (struct sleep){.left_ns = WEFT_TIME_UNKNOWN})) {
        locks->out_of_memory = true;
        return;
    }
    const struct weft_cause *cause = wait->cause;
    const struct weft_thread *waker =
        cause && cause->kind == WEFT_CAUSE_THREAD ? cause->thread : NULL;
    locks->sleeps.items[index] = (struct sleep){wait->begin_ns, waker ? cause->time_ns : 0, waker,
                                                waker ? nest_of(locks, waker) : NULL};
}

static void watch_fact(void *context, const struct weft_fact *fact)
{
    struct locks *locks = context;
    if (fact->kind != WEFT_FACT_WAIT) {
        weft_lock_watch_take(&locks->watch, fact);
    } else if (fact->status == WEFT_THREAD_BLOCKED) {
        note_sleep(locks, fact);
    }
}

static void take_wait(void *context, const struct lock_wait *wait)
{
    struct locks *locks = context;
    const struct weft_thread *thread = wait->thread;
    if ((!wait->is_as_lock && !locks->takes_all) ||
        !weft_run_covers(locks->run, wait->span.end_ns) ||
        !weft_run_filter_keeps(locks->run, NULL)) {
        return;
    }
    struct sleep sleep = {.left_ns = WEFT_TIME_UNKNOWN};
    if (thread->index < locks->sleeps.count &&
        locks->sleeps.items[thread->index].left_ns >= wait->span.begin_ns) {
        sleep = locks->sleeps.items[thread->index];
    }
    if (wait->is_ended_by_signal) {
        sleep = (struct sleep){.left_ns = sleep.left_ns};
    }
    const void *key[] = {wait->lock, thread, sleep.waker};
    struct interned *entry = weft_intern(&locks->rivalries, (const void *)key, sizeof key);
    if (entry && !entry->value) {
        entry->value = weft_run_allocate(locks->run, sizeof(struct rivalry));
    }
    struct rivalry *rivalry = entry ? entry->value : NULL;
    if (!rivalry) {
        locks->out_of_memory = true;
        return;
    }
    if (rivalry->count++ == 0 ||
        weft_length_ns(wait->span) > weft_length_ns(rivalry->longest.span)) {
        rivalry->longest = *wait;
        rivalry->sleep = sleep;
        rivalry->nest = nest_of(locks, thread);
    }
    rivalry->total_ns += weft_length_ns(wait->span);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct locks *locks = context;
    const char *by = weft_run_argument(run, "by");
    if (by && strcmp(by, "thread") != 0 && strcmp(by, "lock") != 0) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--by takes lock or thread, not '%s'", by);
    }
    locks->run = run;
    locks->is_by_thread = by && strcmp(by, "thread") == 0;
    locks->takes_all = weft_run_argument(run, "all") != NULL;
    locks->watch = (struct lock_watch){run, take_wait, .context = locks};
    const struct weft_spans_options options = {.size = sizeof options,
                                               .flags = WEFT_SPANS_OF_PROGRAMS | WEFT_SPANS_QUIET};
    TRY(weft_spans_create(run, &options, &locks->spans, error));
    weft_run_watch_facts(
        run, LOCK_WATCH_FACTS | WEFT_FACT_WAIT | WEFT_FACTS_WITH_WAKERS | WEFT_FACTS_UNCUT,
        watch_fact);
    return weft_run_open_tally(run, "locks", tally_columns, COLUMN_COUNT, 0, &locks->tally, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct locks *locks = context;
    TRY(weft_sites_open(&locks->sites, run->traces, run->host, error));
    return weft_spans_start(locks->spans, error);
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    (void)run;
    return weft_lock_watch_bind(&((struct locks *)context)->watch, event_class, error);
}

/* NULL if it is not shown. */
static const struct rivalry *rivalry_at(const struct locks *locks, size_t index)
{
    const struct rivalry *rivalry = locks->rivalries.by_number.items[index]->value;
    return locks->takes_all || weft_lock_excludes(rivalry->longest.lock) ? rivalry : NULL;
}

static void want_stacks(struct sites *sites, const struct rivalry *rivalry)
{
    const struct lock_wait *wait = &rivalry->longest;
    const struct sleep *sleep = &rivalry->sleep;
    if (sleep->left_ns != WEFT_TIME_UNKNOWN) {
        weft_sites_want(sites, wait->thread->tid, WEFT_CAPTURE_SWITCH,
                        weft_instant(sleep->left_ns));
    }
    weft_sites_want(sites, wait->thread->tid, WEFT_CAPTURE_OTHER,
                    weft_instant(wait->span.begin_ns));
    if (sleep->waker) {
        weft_sites_want(sites, sleep->waker->tid, WEFT_CAPTURE_WAKING,
                        weft_instant(sleep->woken_ns));
    }
}

static struct weft_cell id_cell(int64_t id)
{
    return id >= 0 ? weft_cell_signed(id) : (struct weft_cell){0};
}

static enum weft_status store(struct locks *locks, const struct rivalry *rivalry,
                              struct weft_error **error)
{
    struct sites *sites = &locks->sites;
    const struct lock_wait *wait = &rivalry->longest;
    const struct sleep *sleep = &rivalry->sleep;
    const struct weft_thread *holder = sleep->waker;
    const int64_t tid = wait->thread->tid;
    const struct weft_stack *stack =
        weft_sites_stack_at(sites, tid, WEFT_CAPTURE_OTHER, wait->span.begin_ns);
    const struct site *site = weft_sites_site(
        sites, stack ? stack : weft_sites_stack_at(sites, tid, WEFT_CAPTURE_SWITCH, sleep->left_ns),
        rivalry->nest);
    const struct site *holder_site = weft_sites_site(
        sites,
        holder ? weft_sites_stack_at(sites, holder->tid, WEFT_CAPTURE_WAKING, sleep->woken_ns)
               : NULL,
        sleep->waker_nest);
    TRY(weft_sites_warn(sites, site, locks->run->result, error));
    TRY(weft_sites_warn(sites, holder_site, locks->run->result, error));
    char address[WEFT_QUANTITY_BYTES];
    char begin[WEFT_QUANTITY_BYTES];
    (void)snprintf(address, sizeof address, "0x%" PRIx64, wait->lock->address);
    (void)snprintf(begin, sizeof begin, "%" PRId64, wait->span.begin_ns);
    struct weft_cell cells[COLUMN_COUNT] = {
        weft_cell_text(weft_host_name(locks->run->host)),
        id_cell(wait->lock->is_kernel ? -1 : wait->thread->pid),
        weft_cell_text(address),
        weft_cell_text(weft_lock_excludes(wait->lock) ? wait->lock->kind : "condition"),
        id_cell(locks->is_by_thread ? tid : -1),
        id_cell(locks->is_by_thread && holder ? holder->tid : -1),
        weft_cell_unsigned(rivalry->count),
        weft_cell_unsigned(rivalry->total_ns),
        weft_cell_unsigned(weft_length_ns(wait->span)),
        [WAITER_PID] = weft_cell_signed(wait->thread->pid),
        weft_cell_signed(wait->thread->pid),
    };
    const char *const texts[] = {wait->thread->name,
                                 site->function,
                                 holder ? holder->name : NULL,
                                 holder_site->function,
                                 site->stack,
                                 holder_site->stack,
                                 begin};
    /* An empty text stands for a null, which would let a shorter wait's text through. */
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        cells[THREAD + i] = weft_cell_text(texts[i] ? texts[i] : "");
        cells[THREAD + i].integer = cells[MAX].integer;
    }
    return weft_tally_add(locks->tally, cells, NULL, error);
}

static enum weft_status advise(const struct locks *locks, struct weft_error **error)
{
    struct weft_run *run = locks->run;
    TRY(weft_run_advise(run, WEFT_NEED_THREADS | WEFT_NEED_WAITS, error));
    if (!locks->watch.has_futex_arguments) {
        TRY(weft_advise_events(run, "waits for futexes are", "--syscall --all", error));
    }
    return locks->watch.has_contention
               ? WEFT_OK
               : weft_advise_contention(run, "waits for the kernel's locks are", error);
}

/* The waits of a deadlock never end, so they are in no row. */
static enum weft_status warn_of_open_waits(const struct locks *locks, struct weft_error **error)
{
    struct weft_run *run = locks->run;
    const struct weft_window all = weft_state_recording(run->state)->span;
    size_t told = 0;
    for (size_t i = 0; i < locks->watch.lockers.count && told < MOST_OPEN_WAITS; i++) {
        const struct weft_thread *thread = weft_state_thread_at(run->state, i);
        const struct weft_activity activity = {-1, thread, thread->submode};
        struct weft_window wait = all;
        const struct lock *lock = weft_lock_watch_awaited(&locks->watch, thread, &wait.begin_ns);
        if (lock && weft_run_covers(run, all.end_ns - 1) && weft_length_ns(wait) >= LONG_WAIT_NS &&
            weft_state_thread_status(run->state, thread) == WEFT_THREAD_BLOCKED &&
            weft_run_filter_keeps_time(run, &activity,
                                       weft_state_cgroup_at(run->state, thread, wait.begin_ns))) {
            told++;
            TRY(weft_run_warn(run, error,
                              "%s: at the end, %s (%" PRId64 ") still waits for %s 0x%" PRIx64
                              ", since %s",
                              weft_host_name(run->host), thread->name ? thread->name : "a thread",
                              thread->tid, lock->kind, lock->address,
                              weft_quantity_format(wait.begin_ns, WEFT_UNIT_INSTANT,
                                                   (char[WEFT_QUANTITY_BYTES]){0})));
        }
    }
    return WEFT_OK;
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    struct locks *locks = context;
    const size_t count = locks->rivalries.by_number.count;
    TRY(weft_spans_finish(locks->spans, error));
    if (locks->out_of_memory || locks->watch.out_of_memory) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        if (rivalry_at(locks, i)) {
            want_stacks(&locks->sites, rivalry_at(locks, i));
        }
    }
    TRY(weft_sites_read(&locks->sites, error));
    for (size_t i = 0; i < count; i++) {
        TRY(rivalry_at(locks, i) ? store(locks, rivalry_at(locks, i), error) : WEFT_OK);
    }
    TRY(warn_of_open_waits(locks, error));
    return weft_sites_have_failed(&locks->sites) ? weft_fail_memory(error) : advise(locks, error);
}

struct presenting {
    struct weft_table *table;
    const enum column *order;
};

static enum weft_status add_row(void *context, const struct weft_tally_row *row,
                                struct weft_error **error)
{
    const struct presenting *presenting = context;
    const struct weft_cell *sums = row->cells;
    struct weft_cell cells[COLUMN_COUNT];
    for (size_t i = 0; i < weft_table_column_count(presenting->table); i++) {
        const enum column column = presenting->order[i];
        cells[i] = sums[column];
        if (column == BEGIN && cells[i].text) {
            cells[i] = weft_cell_time(strtoll(cells[i].text, NULL, 10));
        } else if (column >= THREAD && cells[i].text && !cells[i].text[0]) {
            cells[i] = (struct weft_cell){0};
        } else if (column == PID && sums[LEAST_PID].integer == sums[WAITER_PID].integer) {
            cells[i] = id_cell(sums[LEAST_PID].integer);
        }
    }
    return weft_table_add_row(presenting->table, cells, error);
}

static enum weft_status present(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    (void)run;
    static const enum column all[] = {
        HOST,   PID,      LOCK,       KIND,          COUNT,           TOTAL, MAX,   TID,
        THREAD, FUNCTION, HOLDER_TID, HOLDER_THREAD, HOLDER_FUNCTION, BEGIN, STACK, HOLDER_STACK};
    const struct locks *locks = context;
    enum column order[COUNT_OF(all)];
    struct weft_column columns[COUNT_OF(all)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        const struct weft_tally_column *column = &tally_columns[all[i]];
        if (locks->is_by_thread || (all[i] != TID && all[i] != HOLDER_TID)) {
            order[count] = all[i];
            columns[count++] = (struct weft_column){column->name, column->unit,
                                                    all[i] >= STACK ? WEFT_COLUMN_FOR_SCRIPTS : 0};
        }
    }
    TRY(weft_table_create(columns, count, table, error));
    TRY(weft_tally_visit(locks->tally, add_row, &(struct presenting){*table, order}, error));
    TRY(weft_table_add_footnote(*table,
                                weft_table_row_count(*table) > 0
                                    ? "Threads and functions are those of the longest wait. The "
                                      "holder is who ended it."
                                    : "No wait for a lock is seen to end.",
                                error));
    return weft_table_sort(*table, "total_ns", error);
}

static void release(void *context)
{
    struct locks *locks = context;
    weft_spans_destroy(locks->spans);
    weft_lock_watch_release(&locks->watch);
    weft_sites_close(&locks->sites);
    VECTOR_RELEASE(&locks->sleeps);
    weft_intern_release(&locks->rivalries);
}

static const struct weft_analysis_option options[] = {
    {"by", "lock|thread", "a row for each lock, or for each of its pairs of waiter and holder"},
    {"all", NULL, "also show condition variables, semaphores and other futexes"},
    {0},
};

const struct weft_analysis weft_locks_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "locks",
    .summary = "who waited for which futex or kernel lock, and who held it",
    .description = "A wait is a futex call on a mutex or rwlock, or the time from the kernel's "
                   "contention_begin to its contention_end. It belongs to the window in which it "
                   "ends, and is kept if --filter keeps that last event. A worker that idles on a "
                   "condition variable is no contention.\n"
                   "JSON and CSV also have the stacks of waiter and holder.",
    .examples = "weft locks perf.data\n"
                "weft locks --by thread --filter 'state.process == \"nginx\"' perf.data\n",
    .options = options,
    .context_bytes = sizeof(struct locks),
    .prepare = prepare,
    .start = start,
    .bind = bind,
    .finish = finish,
    .present = present,
    .release = release,
};
