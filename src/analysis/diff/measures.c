/* What one host spent its time on. */
#include <math.h>
#include <string.h>

#include <weft/spans.h>

#include "analysis/diff/diff.h"
#include "base/bisect.h"
#include "base/error.h"

const struct weft_tally_column weft_measure_columns[COLUMN_COUNT] = {
    [COLUMN_MEASURE] = {"measure", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [COLUMN_NAME] = {"name", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [COLUMN_COMMAND] = {"command", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    [COLUMN_SCATTER] = {"scatter_ns", WEFT_UNIT_DURATION, WEFT_AGGREGATE_SUM},
    [COLUMN_PIECES] = {"pieces", WEFT_UNIT_DURATION, WEFT_AGGREGATE_HISTOGRAM},
};

struct account {
    struct account *next; /* of its thread */
    enum measure measure;
    const void *what; /* a span's name, a submode, or NULL */
    struct pieces pieces;
};

struct worker {
    const struct weft_thread *thread; /* NULL for the spans of all */
    struct account *accounts;
    struct map accounts_by_key;
    VECTOR(struct weft_window) spans; /* the times in which it had any open */
    size_t open_count;
    int64_t idle_since_ns; /* it has slept for `idle_ns` since then, in one call */
    int64_t idle_ns;
    int32_t cpu;
    int64_t latest_ns;
};

struct measures {
    struct weft_run *run;
    struct weft_spans *spans;
    struct weft_tally *tally;
    struct map workers_by_thread;
    VECTOR(struct worker *) workers;
    bool shows_waits;
};

bool weft_pieces_add(struct pieces *pieces, int64_t length_ns)
{
    const double step = (double)length_ns - pieces->mean_ns;
    pieces->mean_ns += step / ++pieces->count;
    pieces->squares += step * ((double)length_ns - pieces->mean_ns);
    pieces->lengths = pieces->lengths ? pieces->lengths : weft_histogram_create();
    return pieces->lengths && weft_histogram_add(pieces->lengths, (uint64_t)length_ns);
}

enum weft_status weft_pieces_store(const struct pieces *pieces, enum measure measure,
                                   const char *name, const char *command, struct weft_tally *tally,
                                   struct weft_error **error)
{
    const struct weft_cell cells[COLUMN_COUNT] = {
        weft_cell_signed(measure), weft_cell_text(name), weft_cell_text(command),
        weft_cell_signed((int64_t)fmin(sqrt(fmax(pieces->squares, 0)), 0x1p52))};
    const struct weft_histogram *histograms[COLUMN_COUNT] = {[COLUMN_PIECES] = pieces->lengths};
    return weft_tally_add(tally, cells, histograms, error);
}

/* NULL when memory runs out. */
static struct worker *find_worker(struct measures *measures, const struct weft_thread *thread)
{
    struct worker *worker = weft_map_get(&measures->workers_by_thread, (uintptr_t)thread);
    if (worker) {
        return worker;
    }
    worker = weft_run_allocate(measures->run, sizeof *worker);
    if (!worker || !VECTOR_PUSH(&measures->workers, worker)) {
        return NULL;
    }
    worker->thread = thread;
    return weft_map_put(&measures->workers_by_thread, (uintptr_t)thread, worker) ? worker : NULL;
}

/* False when memory runs out. */
static bool add(struct measures *measures, struct worker *worker, enum measure measure,
                const void *what, int64_t length_ns)
{
    const uint64_t key = (uint64_t)(uintptr_t)what * MEASURE_COUNT + measure;
    struct account *account = weft_map_get(&worker->accounts_by_key, key);
    if (!account) {
        account = weft_run_allocate(measures->run, sizeof *account);
        if (!account || !weft_map_put(&worker->accounts_by_key, key, account)) {
            return false;
        }
        *account = (struct account){worker->accounts, measure, .what = what};
        worker->accounts = account;
    }
    return weft_pieces_add(&account->pieces, length_ns);
}

/* A function such as main is open all the time, so it does not show that its thread has work. */
static bool marks_work(const struct weft_span *span)
{
    return !(span->flags & (WEFT_SPAN_IS_FUNCTION | WEFT_SPAN_IS_ASYNC | WEFT_SPAN_IS_OF_KERNEL));
}

static enum weft_status take_span(void *context, const struct weft_span *span,
                                  struct weft_error **error)
{
    struct measures *measures = context;
    struct worker *all = find_worker(measures, NULL);
    struct worker *own = find_worker(measures, span->activity.thread);
    const int64_t length_ns = span->end_ns - span->begin_ns;
    const bool is_outer = (span->depth == 0 && !(span->flags & WEFT_SPAN_IS_FUNCTION)) ||
                          weft_run_argument(measures->run, "span");
    return all && own && add(measures, all, MEASURE_SPAN, span->name, length_ns) &&
                   (!is_outer || add(measures, own, MEASURE_OUTER_SPAN, span->name, length_ns))
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status take_edge(void *context, const struct weft_span *span,
                                  struct weft_error **error)
{
    if (!marks_work(span)) {
        return WEFT_OK;
    }
    struct worker *worker = find_worker(context, span->activity.thread);
    if (!worker) {
        return weft_fail_memory(error);
    }
    if (span->end_ns == WEFT_TIME_UNKNOWN) {
        return worker->open_count++ > 0 ||
                       VECTOR_PUSH(&worker->spans, (struct weft_window){span->begin_ns, INT64_MAX})
                   ? WEFT_OK
                   : weft_fail_memory(error);
    }
    /* A begin whose end was lost must not make all that follows work. */
    worker->open_count -= worker->open_count > 0;
    if (worker->spans.count > 0 && (worker->open_count == 0 || !span->parent)) {
        struct weft_window *last = &worker->spans.items[worker->spans.count - 1];
        last->end_ns = span->end_ns;
        worker->open_count = 0;
    }
    return WEFT_OK;
}

static bool is_in_span(const struct worker *worker, int64_t time_ns)
{
    const size_t place = BISECT(i, worker->spans.count, worker->spans.items[i].end_ns <= time_ns);
    return place < worker->spans.count && worker->spans.items[place].begin_ns <= time_ns;
}

/* For a trace that does not show who slept. */
static bool may_idle(const char *call)
{
    static const char *const parts[] = {"read",   "recv",  "rcv",    "receive", "poll",   "select",
                                        "wait",   "futex", "accept", "sleep",   "pause",  "suspend",
                                        "events", "uring", "semop",  "timedop", "restart"};
    for (size_t i = 0; call && i < COUNT_OF(parts); i++) {
        if (strstr(call, parts[i])) {
            return true;
        }
    }
    return !call;
}

static bool take_call(struct measures *measures, struct worker *worker,
                      const struct weft_fact *call)
{
    const struct weft_window window = weft_run_window(measures->run);
    const struct weft_submode *submode = call->activity.submode;
    const int64_t idle_ns = worker->idle_since_ns >= call->begin_ns ? worker->idle_ns : 0;
    worker->idle_ns = 0;
    if (call->begin_ns == WEFT_TIME_UNKNOWN || call->end_ns < call->begin_ns ||
        call->begin_ns < window.begin_ns || call->end_ns >= window.end_ns ||
        call->flags & WEFT_FACT_IS_UNSELECTED) {
        return true;
    }
    const int64_t length_ns = call->end_ns - call->begin_ns;
    const bool is_unknown = !measures->shows_waits && !is_in_span(worker, call->begin_ns) &&
                            may_idle(weft_submode_name(submode));
    const int64_t active_ns = is_unknown ? 0 : length_ns - MINIMUM(idle_ns, length_ns);
    return add(measures, worker, MEASURE_CALL, submode, active_ns) &&
           (active_ns == length_ns || add(measures, worker, MEASURE_IDLE_CALL, submode, length_ns));
}

/* A wait is told when it ends, so before the call that it is in. */
static bool take_fact(struct measures *measures, struct worker *worker,
                      const struct weft_fact *fact)
{
    if (fact->kind == WEFT_FACT_SYSCALL) {
        return take_call(measures, worker, fact);
    }
    const struct weft_window window = weft_run_window(measures->run);
    if (fact->kind == WEFT_FACT_SAMPLE) {
        worker->cpu = fact->activity.cpu;
        worker->latest_ns = fact->end_ns;
        return fact->end_ns < window.begin_ns || fact->end_ns >= window.end_ns ||
               fact->value <= 0 || add(measures, worker, MEASURE_CPU, NULL, fact->value);
    }
    const int64_t begin_ns = MAXIMUM(fact->begin_ns, window.begin_ns);
    const int64_t end_ns = MINIMUM(fact->end_ns, window.end_ns);
    enum measure measure = MEASURE_CPU;
    if (fact->begin_ns == WEFT_TIME_UNKNOWN || end_ns <= begin_ns) {
        return true;
    }
    worker->cpu = fact->activity.cpu;
    worker->latest_ns = begin_ns;
    if (fact->kind == WEFT_FACT_WAIT) {
        measure = fact->status != WEFT_THREAD_BLOCKED          ? MEASURE_WAIT_CPU
                  : fact->flags & WEFT_FACT_IS_UNINTERRUPTIBLE ? MEASURE_UNINTERRUPTIBLE
                                                               : MEASURE_BLOCKED_IN_SPAN;
    }
    if (measure == MEASURE_BLOCKED_IN_SPAN && !is_in_span(worker, fact->begin_ns)) {
        worker->idle_since_ns = fact->begin_ns;
        worker->idle_ns += end_ns - begin_ns;
        return true;
    }
    return add(measures, worker, measure, NULL, end_ns - begin_ns);
}

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    for (const struct weft_fact *fact = facts; fact < facts + count; fact++) {
        const struct weft_thread *thread = fact->activity.thread;
        if (!thread || weft_thread_is_idle(thread)) {
            continue;
        }
        struct worker *worker = find_worker(context, thread);
        if (!worker || !take_fact(context, worker, fact)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct measures *measures = context;
    const struct weft_spans_options options = {
        .size = sizeof options,
        .flags = WEFT_SPANS_OF_PROGRAMS | WEFT_SPANS_QUIET,
        .context = measures,
        .on_span = take_span,
        .on_open = take_edge,
        .on_close = take_edge,
    };
    measures->run = run;
    weft_run_use_facts(run,
                       WEFT_FACT_RUN | WEFT_FACT_WAIT | WEFT_FACT_SYSCALL | WEFT_FACT_SAMPLE |
                           WEFT_FACTS_FILTERED,
                       take_facts);
    TRY(weft_spans_create(run, &options, &measures->spans, error));
    return weft_run_open_tally(run, MEASURES_TALLY, weft_measure_columns, COLUMN_COUNT, 0,
                               &measures->tally, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct measures *measures = context;
    measures->shows_waits = weft_run_shows(run, WEFT_NEED_SWITCHES | WEFT_NEED_WAITS);
    return weft_spans_start(measures->spans, error);
}

/* The kernel numbers its threads afresh in each boot. NULL for a tracer's own. */
static const char *command_of(const struct weft_thread *thread, char *name, size_t size)
{
    static const char *const tracers[] = {"perf", "trace-cmd", "lttng-consumerd", "lttng-sessiond"};
    const char *whole = weft_thread_process_name(thread);
    whole = whole ? whole : weft_thread_name(thread);
    whole = whole ? whole : "(unknown)";
    for (size_t i = 0; i < COUNT_OF(tracers); i++) {
        if (strcmp(whole, tracers[i]) == 0) {
            return NULL;
        }
    }
    const size_t length = strcspn(whole, "/");
    const bool is_numbered =
        whole[length] == '/' &&
        (whole[length + 1 + strspn(whole + length + 1, "0123456789")] == '\0' ||
         strncmp(whole, "kworker/", length + 1) == 0);
    if (!is_numbered || length == 0 || length >= size) {
        return whole;
    }
    *(char *)mempcpy(name, whole, length) = '\0';
    return name;
}

static enum weft_status store_worker(struct measures *measures, const struct worker *worker,
                                     struct weft_error **error)
{
    char text[32];
    const struct weft_thread *thread = worker->thread;
    const char *command = thread ? command_of(thread, text, sizeof text) : NULL;
    bool keeps_time = false;
    if (thread) {
        const struct weft_activity activity = {worker->cpu, thread, NULL};
        TRY(weft_run_keeps_time(measures->run, &activity, worker->latest_ns, &keeps_time, error));
    }
    for (const struct account *it = worker->accounts; it && (command || !thread); it = it->next) {
        const bool is_call = it->measure == MEASURE_CALL || it->measure == MEASURE_IDLE_CALL;
        const char *name = is_call ? weft_submode_name(it->what) : it->what;
        if (is_call ? name != NULL : name || keeps_time) {
            TRY(weft_pieces_store(&it->pieces, it->measure, name, command, measures->tally, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct measures *measures = context;
    TRY(weft_spans_finish(measures->spans, error));
    const bool has_spans = weft_spans_are_possible(measures->spans);
    const bool has_calls = weft_run_shows(run, WEFT_NEED_SYSCALLS);
    const bool is_recorded[MEASURE_COUNT] = {
        [MEASURE_SPAN] = has_spans,
        [MEASURE_CALL] = has_calls,
        [MEASURE_IDLE_CALL] = has_calls,
        [MEASURE_CPU] =
            weft_run_shows(run, WEFT_NEED_SWITCHES) || weft_run_shows(run, WEFT_NEED_SAMPLES),
        [MEASURE_WAIT_CPU] = measures->shows_waits,
        [MEASURE_UNINTERRUPTIBLE] = measures->shows_waits,
        [MEASURE_BLOCKED_IN_SPAN] = measures->shows_waits && has_spans,
    };
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (is_recorded[measure]) {
            TRY(weft_pieces_store(&(struct pieces){0}, measure, NULL, NULL, measures->tally,
                                  error));
        }
    }
    for (size_t i = 0; i < measures->workers.count; i++) {
        TRY(store_worker(measures, measures->workers.items[i], error));
    }
    return WEFT_OK;
}

static void release(void *context)
{
    struct measures *measures = context;
    for (size_t i = 0; i < measures->workers.count; i++) {
        struct worker *worker = measures->workers.items[i];
        for (const struct account *it = worker->accounts; it; it = it->next) {
            weft_histogram_destroy(it->pieces.lengths);
        }
        weft_map_release(&worker->accounts_by_key);
        VECTOR_RELEASE(&worker->spans);
    }
    VECTOR_RELEASE(&measures->workers);
    weft_map_release(&measures->workers_by_thread);
    weft_spans_destroy(measures->spans);
}

const struct weft_analysis weft_measures_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "diff",
    .options = weft_diff_options,
    .context_bytes = sizeof(struct measures),
    .prepare = prepare,
    .start = start,
    .finish = finish,
    .release = release,
};
