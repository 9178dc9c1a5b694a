/* The real-time figures of each periodic thread. */
#include <stdlib.h>
#include <string.h>

#include <weft/filter.h>

#include "analysis/built_in.h"
#include "analysis/tasks/records.h"
#include "base/error.h"

enum {
    WORST_LIMIT = 1000000,
    OWN_PERIOD = -1, /* as a deadline */
};

#define KEY(name, unit)                                                                            \
    {                                                                                              \
        name, WEFT_UNIT_##unit, WEFT_AGGREGATE_KEY                                                 \
    }

/* A row is of one host and all its time, so nothing is ever summed. */
static const struct weft_tally_column task_columns[] = {
    KEY("host", LABEL),
    KEY("tid", THREAD),
    KEY("thread", LABEL),
    KEY("priority", LABEL),
    KEY("activations", COUNT),
    KEY("period_ns", DURATION),
    KEY("jitter_ns", DURATION),
    KEY("mean_latency_ns", DURATION),
    KEY("max_latency_ns", DURATION),
    KEY("mean_execution_ns", DURATION),
    KEY("max_execution_ns", DURATION),
    KEY("mean_response_ns", DURATION),
    KEY("max_response_ns", DURATION),
    KEY("misses", COUNT),
    KEY("preemptions", COUNT),
    KEY("inversions", COUNT),
    KEY("max_inversion_ns", DURATION),
    KEY("holder_thread", LABEL),
    KEY("stack_free_bytes", BYTES),
    KEY("stack_size_bytes", BYTES),
    KEY("first_release_ns", INSTANT),
};

static const struct weft_tally_column activation_columns[] = {
    KEY("response_ns", DURATION), KEY("begin_ns", INSTANT),
    KEY("end_ns", INSTANT),       KEY("host", LABEL),
    KEY("tid", THREAD),           KEY("thread", LABEL),
    KEY("latency_ns", DURATION),  KEY("execution_ns", DURATION),
    KEY("preemptions", COUNT),    KEY("inversion_ns", DURATION),
    KEY("holder_thread", LABEL),
};

struct deadline {
    const char *thread; /* a name or a tid; NULL for every other */
    int64_t length_ns;
    bool is_used;
};

struct tasks {
    struct rtos_records records;
    struct weft_run *run;
    struct weft_tally *rows;
    struct deadline *deadlines;
    size_t deadline_count;
    size_t worst_count;
};

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    struct tasks *tasks = context;
    for (size_t i = 0; i < count; i++) {
        if (!weft_schedule_add(&tasks->records.schedule, &facts[i])) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status read_deadlines(struct tasks *tasks, struct weft_error **error)
{
    const char *list = weft_run_argument(tasks->run, "deadline");
    if (!list) {
        return WEFT_OK;
    }
    char *rest = weft_run_allocate(tasks->run, strlen(list) + 1);
    tasks->deadlines = weft_run_allocate(tasks->run, (strlen(list) + 1) * sizeof(struct deadline));
    if (!rest || !tasks->deadlines) {
        return weft_fail_memory(error);
    }
    memcpy(rest, list, strlen(list) + 1);
    while (rest) {
        char *text = strsep(&rest, ",");
        char *sign = strrchr(text, '=');
        struct deadline *deadline = &tasks->deadlines[tasks->deadline_count++];
        *deadline = (struct deadline){sign ? text : NULL, OWN_PERIOD, false};
        if (sign) {
            *sign = '\0';
            text = sign + 1;
        }
        TRY(strcmp(text, "period") == 0 ? WEFT_OK
                                        : weft_duration_parse(text, &deadline->length_ns, error));
    }
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct tasks *tasks = context;
    tasks->run = run;
    TRY(read_deadlines(tasks, error));
    weft_run_use_facts(run,
                       WEFT_FACT_RUN | WEFT_FACT_WAIT | WEFT_FACTS_WITH_WAKERS | WEFT_FACTS_UNCUT,
                       take_facts);
    const char *worst = weft_run_argument(run, "worst");
    if (!worst) {
        return weft_run_open_tally(run, "tasks", task_columns, COUNT_OF(task_columns), 0,
                                   &tasks->rows, error);
    }
    char *end = NULL;
    const long long count = strtoll(worst, &end, 10);
    if (*end != '\0' || count < 1 || count > WORST_LIMIT) {
        return weft_fail(error, WEFT_ERROR_USAGE, "--worst takes a number from 1 to %d, not '%s'",
                         WORST_LIMIT, worst);
    }
    tasks->worst_count = (size_t)count;
    return weft_run_open_tally(run, "activations", activation_columns, COUNT_OF(activation_columns),
                               tasks->worst_count, &tasks->rows, error);
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    return weft_rtos_records_bind(&((struct tasks *)context)->records, run, event_class, error);
}

/* RTEMS fills a name up with spaces. */
static bool names(const char *text, const struct weft_thread *thread)
{
    const char *name = weft_thread_name(thread);
    const size_t length = strlen(text);
    char *end = NULL;
    return (name && strncmp(name, text, length) == 0 &&
            name[length + strspn(name + length, " ")] == '\0') ||
           (strtoll(text, &end, 0) == weft_thread_tid(thread) && end > text && *end == '\0');
}

static int64_t deadline_of(struct tasks *tasks, const struct task *task)
{
    struct deadline *chosen = NULL;
    for (size_t i = 0; i < tasks->deadline_count; i++) {
        struct deadline *deadline = &tasks->deadlines[i];
        if (deadline->thread ? names(deadline->thread, task->thread) : !chosen || !chosen->thread) {
            chosen = deadline;
            chosen->is_used = true;
        }
    }
    if (!chosen || (chosen->length_ns == OWN_PERIOD && task->period_ns == 0)) {
        return WEFT_NO_NUMBER;
    }
    return chosen->length_ns == OWN_PERIOD ? task->period_ns : chosen->length_ns;
}

static struct weft_cell cell_if(bool is_known, int64_t value)
{
    return is_known && value != WEFT_NO_NUMBER ? weft_cell_signed(value) : (struct weft_cell){0};
}

static struct weft_cell name_of(const struct task *task)
{
    return weft_cell_text(task ? weft_thread_name(task->thread) : NULL);
}

static bool shows_inversions(const struct tasks *tasks, const struct task *task)
{
    const struct rtos_records *records = &tasks->records;
    return records->has_mutexes ||
           (records->schedule.tells_states && records->schedule.tells_wakes &&
            task->priority != WEFT_NO_NUMBER);
}

static enum weft_status list_activations(struct tasks *tasks, const struct task *task,
                                         struct weft_error **error)
{
    struct activation it;
    for (size_t place = 0; weft_task_next_activation(task, &place, &it);) {
        const struct weft_cell cells[COUNT_OF(activation_columns)] = {
            weft_cell_signed(it.end_ns - it.release_ns),
            weft_cell_signed(it.release_ns),
            weft_cell_signed(it.end_ns),
            weft_cell_text(weft_host_name(weft_run_host(tasks->run))),
            weft_cell_signed(weft_thread_tid(task->thread)),
            name_of(task),
            cell_if(true, it.latency_ns),
            weft_cell_signed(it.execution_ns),
            weft_cell_signed(it.preemptions),
            cell_if(shows_inversions(tasks, task), it.inversion_ns),
            name_of(it.holder),
        };
        TRY(weft_tally_add(tasks->rows, cells, NULL, error));
    }
    return WEFT_OK;
}

struct spread {
    int64_t count;
    uint64_t total_ns; /* of times that do not overlap */
    int64_t max_ns;
};

static void spread_add(struct spread *spread, int64_t length_ns)
{
    if (length_ns != WEFT_NO_NUMBER) {
        *spread = (struct spread){spread->count + 1, spread->total_ns + (uint64_t)length_ns,
                                  MAXIMUM(spread->max_ns, length_ns)};
    }
}

static struct weft_cell mean_of(struct spread spread)
{
    return cell_if(spread.count > 0,
                   (int64_t)(spread.total_ns / (uint64_t)MAXIMUM(spread.count, 1)));
}

static enum weft_status sum_activations(struct tasks *tasks, const struct task *task,
                                        struct weft_error **error)
{
    const int64_t deadline_ns = deadline_of(tasks, task);
    struct spread latency = {0};
    struct spread execution = {0};
    struct spread response = {0};
    struct activation all = {0};
    struct activation it;
    int64_t misses = 0;
    for (size_t place = 0; weft_task_next_activation(task, &place, &it);) {
        all.release_ns = response.count == 0 ? it.release_ns : all.release_ns;
        spread_add(&latency, it.latency_ns);
        spread_add(&execution, it.execution_ns);
        spread_add(&response, it.end_ns - it.release_ns);
        misses += it.end_ns - it.release_ns > deadline_ns;
        all.preemptions += it.preemptions;
        all.inversions += it.inversions;
        if (it.holder && (!all.holder || it.inversion_ns > all.inversion_ns)) {
            all.inversion_ns = it.inversion_ns;
            all.holder = it.holder;
        }
    }
    const bool is_periodic = task->period_ns > 0;
    const struct weft_cell cells[COUNT_OF(task_columns)] = {
        weft_cell_text(weft_host_name(weft_run_host(tasks->run))),
        weft_cell_signed(weft_thread_tid(task->thread)),
        name_of(task),
        cell_if(true, task->priority),
        weft_cell_signed(response.count),
        cell_if(is_periodic, task->period_ns),
        cell_if(is_periodic, task->jitter_ns),
        mean_of(latency),
        cell_if(latency.count > 0, latency.max_ns),
        mean_of(execution),
        cell_if(execution.count > 0, execution.max_ns),
        mean_of(response),
        cell_if(response.count > 0, response.max_ns),
        cell_if(deadline_ns != WEFT_NO_NUMBER, misses),
        weft_cell_signed(all.preemptions),
        cell_if(shows_inversions(tasks, task), all.inversions),
        cell_if(all.holder != NULL, all.inversion_ns),
        name_of(all.holder),
        cell_if(!tasks->records.has_false_stacks, task->stack_free_bytes),
        cell_if(true, task->stack_size_bytes),
        cell_if(response.count > 0, all.release_ns),
    };
    return weft_tally_add(tasks->rows, cells, NULL, error);
}

static enum weft_status warn(struct tasks *tasks, size_t left_out_count, struct weft_error **error)
{
    struct weft_run *run = tasks->run;
    const struct schedule *schedule = &tasks->records.schedule;
    const char *host = weft_host_name(weft_run_host(run));
    TRY(weft_run_advise(run, WEFT_NEED_SWITCHES, error));
    if (schedule->tasks.count > 0 && !schedule->tells_wakes) {
        TRY(weft_run_warn(run, error,
                          "%s: no wake-ups were recorded, so latency is unknown, and a response "
                          "counts from the first run%s",
                          host,
                          schedule->tells_states
                              ? ""
                              : "; preemptions are worked out from the order of the switches"));
    }
    if (left_out_count > 0 && left_out_count == schedule->tasks.count) {
        TRY(weft_run_warn(run, error, "%s: no thread keeps a period; --all lists the others",
                          host));
    }
    if (tasks->records.has_false_stacks) {
        TRY(weft_run_warn(run, error,
                          "%s: its records of stacks are of the wrong thread, and are left out",
                          host));
    }
    for (size_t i = 0; i < tasks->deadline_count && tasks->worst_count == 0; i++) {
        if (tasks->deadlines[i].thread && !tasks->deadlines[i].is_used) {
            TRY(weft_run_warn(run, error, "%s: --deadline names '%s', which is no thread listed",
                              host, tasks->deadlines[i].thread));
        }
    }
    return WEFT_OK;
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct tasks *tasks = context;
    struct schedule *schedule = &tasks->records.schedule;
    if (!weft_schedule_arrange(schedule) || !weft_schedule_find_periods(schedule)) {
        return weft_fail_memory(error);
    }
    size_t left_out_count = 0;
    for (size_t i = 0; i < schedule->tasks.count; i++) {
        const struct task *task = schedule->tasks.items[i];
        if (task->steps.count == 0 || (task->period_ns == 0 && !weft_run_argument(run, "all"))) {
            left_out_count++;
            continue;
        }
        const struct task_run *last = task->steps.items[task->steps.count - 1].run;
        const struct weft_activity activity = {last->cpu, task->thread, NULL};
        bool is_kept = false;
        TRY(weft_run_keeps_time(run, &activity, last->begin_ns, &is_kept, error));
        if (is_kept) {
            TRY(tasks->worst_count > 0 ? list_activations(tasks, task, error)
                                       : sum_activations(tasks, task, error));
        }
    }
    return warn(tasks, left_out_count, error);
}

/* People are spared the columns that say nothing in this trace. */
static bool is_for_scripts(const struct weft_table *table, size_t column)
{
    const char *name = weft_table_column(table, column)->name;
    const bool is_host = strcmp(name, "host") == 0;
    const size_t row_count = weft_table_row_count(table);
    if (strcmp(name, "first_release_ns") == 0 || strcmp(name, "mean_response_ns") == 0) {
        return true;
    }
    for (size_t row = 0; row < row_count; row++) {
        const struct weft_cell cell = weft_table_cell(table, row, column);
        const char *first = weft_table_cell(table, 0, column).text;
        if (is_host && cell.text && first ? strcmp(cell.text, first) != 0
                                          : cell.kind != WEFT_CELL_NULL) {
            return false;
        }
    }
    return row_count > 0;
}

static enum weft_status present(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    (void)run;
    const struct tasks *tasks = context;
    TRY(weft_tally_to_table(tasks->rows, table, error));
    for (size_t i = 0; i < weft_table_column_count(*table); i++) {
        struct weft_column column = *weft_table_column(*table, i);
        column.flags = is_for_scripts(*table, i) ? WEFT_COLUMN_FOR_SCRIPTS : 0;
        weft_table_restyle(*table, &column);
    }
    return tasks->worst_count > 0 ? WEFT_OK
                                  : weft_table_sort(*table, "host,priority,period_ns:asc", error);
}

static void release(void *context)
{
    weft_rtos_records_release(&((struct tasks *)context)->records);
}

static const struct weft_analysis_option options[] = {
    {"deadline", "[THREAD=]T,...", "count the responses longer than T, which may be `period`"},
    {"worst", "N", "list the N activations with the longest responses"},
    {"all", NULL, "also the threads that keep no period"},
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_tasks_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "tasks",
    .summary = "period, jitter, latency and response of each periodic thread",
    .description =
        "An activation lasts from the wake-up that keeps the period, its release, to the end of "
        "the last run before the next; waits for locks and disks are inside it. Latency is from "
        "the release to the first run, execution is time on a CPU, and response is the whole. "
        "Jitter is the most that the time between two releases strayed from the period. An "
        "inversion is a wait inside an activation for a less urgent thread.",
    .examples = "weft tasks --deadline 2ms TRACE\n"
                "weft tasks --map zephyr --deadline period --fail-if 'misses > 0' TRACE\n"
                "weft tasks --worst 5 capture.bin\n",
    .options = options,
    .context_bytes = sizeof(struct tasks),
    .prepare = prepare,
    .bind = bind,
    .finish = finish,
    .present = present,
    .release = release,
};
